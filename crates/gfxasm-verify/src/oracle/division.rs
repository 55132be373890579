//! Which instructions an oracle is asked about, and in which source file.

use std::borrow::Cow;
use std::fmt::Write as _;
use std::ops::Range;

use hashbrown::HashMap;
use hashbrown::hash_map::Entry;

use crate::Selection;
use crate::input::code::{Code, Item};
use crate::oracle::assembly::{OracleSource, mode_name, next_label};

/// Up to this many instructions take LLVM little longer than its start, so the source may as well read as the code does.
const MOST_WITH_REPEATS: usize = 10_000;
/// Each file is a job for one core. The size is fixed, so that a packet does not depend on the number of cores.
const MOST_IN_ONE_FILE: usize = 50_000;

/// All that an oracle's answer and its comparison depend on. Items that have the same share one line.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Likeness<'a> {
    bytes: &'a [u8],
    /// With each label as its distance from the instruction.
    text: Cow<'a, str>,
    hole: Range<u8>,
    mode: &'static str,
}

impl<'a> Likeness<'a> {
    /// `None` for an item that needs a line of its own: a relocation is at one place, and stated text is a sequence.
    pub fn of(code: &'a Code, item: &Item) -> Option<Likeness<'a>> {
        (item.relocation.is_none() && item.expected_line == 0).then(|| {
            let text = code.text(item);
            let text = if item.hole.is_empty() { text.into() } else { with_distances(text, item.address).into() };
            Likeness { bytes: code.bytes(item), text, hole: item.hole.clone(), mode: mode_name(item) }
        })
    }
}

fn with_distances(mut text: &str, from: u64) -> String {
    let mut relative = String::with_capacity(text.len());
    while let Some((before, address, after)) = next_label(text) {
        let _ = write!(relative, "{before}(.{:+})", address.wrapping_sub(from) as i64);
        text = after;
    }
    relative + text
}

/// Divides the items that have a text among source files. The caller fills in `lines` from [`OracleSource::write`].
pub(crate) fn divide(code: &Code, selection: &Selection) -> Vec<OracleSource> {
    // A range is how a sequence is asked about.
    let shares_lines = code.items.len() > MOST_WITH_REPEATS && selection.addresses.is_empty();
    let (mut oracle_sources, mut asked) = (Vec::<OracleSource>::new(), HashMap::<_, (usize, usize)>::new());
    for (index, item) in code.items.iter().enumerate().filter(|(_, item)| !code.text(item).is_empty()) {
        match shares_lines.then(|| Likeness::of(code, item)).flatten().map(|likeness| asked.entry(likeness)) {
            Some(Entry::Occupied(earlier)) => {
                let &(file, member) = earlier.get();
                oracle_sources[file].repeats.push((index, member));
            }
            Some(Entry::Vacant(first)) => _ = first.insert(add_member(&mut oracle_sources, code, index)),
            None => _ = add_member(&mut oracle_sources, code, index),
        }
    }
    oracle_sources
}

/// Gives the item's file, and its position among the members of that.
fn add_member(oracle_sources: &mut Vec<OracleSource>, code: &Code, index: usize) -> (usize, usize) {
    let item = &code.items[index];
    let configuration = code.configuration(item);
    let fits = |oracle_source: &OracleSource| oracle_source.configuration == configuration;
    let latest = oracle_sources.iter().rposition(fits);
    let file = latest.filter(|&file| oracle_sources[file].members.len() < MOST_IN_ONE_FILE).unwrap_or_else(|| {
        let mode =
            if oracle_sources.first().is_none_or(fits) { String::new() } else { format!("-{}", mode_name(item)) };
        let stem = match oracle_sources.iter().filter(|earlier| fits(earlier)).count() {
            0 => format!("oracle{mode}"),
            earlier => format!("oracle{mode}-{}", earlier + 1),
        };
        oracle_sources.push(OracleSource::new(stem, configuration));
        oracle_sources.len() - 1
    });
    oracle_sources[file].members.push(index);
    (file, oracle_sources[file].members.len() - 1)
}
