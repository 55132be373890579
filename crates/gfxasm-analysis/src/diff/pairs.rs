//! Which function of the second build stands for which of the first.

use std::collections::{BTreeSet, VecDeque};
use std::fmt;
use std::str::FromStr;

use gfxasm_isa::Processor;
use gfxasm_support::{Escaped, Pattern};
use hashbrown::HashMap;

use super::snapshot::Snapshot;

/// Two names for one function, from `OLD=NEW`. Each is a [`Pattern`].
#[derive(Clone, Debug)]
pub struct Rename([Pattern; 2]);

impl FromStr for Rename {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Rename, &'static str> {
        let names = text.split_once('=').filter(|(old, new)| !old.is_empty() && !new.is_empty());
        let (old, new) = names.ok_or("write the name in the first build, =, and the name in the second")?;
        Ok(Rename([old, new].map(Pattern::new)))
    }
}

/// Why a [`Rename`] cannot be followed.
#[derive(Clone, Debug)]
pub struct PairError(String);

impl fmt::Display for PairError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for PairError {}

pub(super) struct Pair<'s> {
    pub before: Option<&'s Snapshot>,
    pub after: Option<&'s Snapshot>,
    /// Whether the user has said that the name changes.
    pub is_renamed: bool,
}

/// In the order of the first build, then those that only the second has. Namesakes are matched in order.
pub(super) fn pairs<'s>(
    sides: [&[&'s Snapshot]; 2],
    renames: &[Rename],
    by_processor: bool,
) -> Result<Vec<Pair<'s>>, PairError> {
    // A function is known by its name, or by the number of its rename.
    let mut numbers = [HashMap::new(), HashMap::new()];
    for (number, Rename(patterns)) in renames.iter().enumerate() {
        for (side, which) in ["first", "second"].into_iter().enumerate() {
            let name = only_name(sides[side], &patterns[side], which)?;
            if numbers[side].insert(name, number).is_some() {
                return Err(PairError(format!("{} of the {which} build is paired twice", Escaped(name.as_bytes()))));
            }
        }
    }
    let group = |it: &Snapshot| by_processor.then(|| it.processor());
    let kernels = sides.map(|side| {
        let mut counts: HashMap<Option<Processor>, usize> = HashMap::new();
        side.iter().filter(|it| it.size.kernel).for_each(|it| *counts.entry(group(it)).or_default() += 1);
        counts
    });
    let key = |side: usize, it: &'s Snapshot| {
        let is_lone = it.size.kernel && renames.is_empty() && kernels.iter().all(|it2| it2.get(&group(it)) == Some(&1));
        let name = it.size.name.as_deref();
        let identity = match name.and_then(|name| numbers[side].get(name)) {
            Some(&number) => Identity::Renamed(number),
            None if is_lone => Identity::LoneKernel,
            None => Identity::Named(name),
        };
        (identity, group(it))
    };
    let [before, after] = sides;
    let mut unmatched: HashMap<_, VecDeque<usize>> = HashMap::new();
    after.iter().enumerate().for_each(|(index, it)| unmatched.entry(key(1, it)).or_default().push_back(index));
    let pair = |&old: &&'s Snapshot| {
        let key = key(0, old);
        let partner = unmatched.get_mut(&key).and_then(VecDeque::pop_front).map(|index| after[index]);
        Pair { before: Some(old), after: partner, is_renamed: matches!(key.0, Identity::Renamed(_)) }
    };
    let mut pairs: Vec<_> = before.iter().map(pair).collect();
    let added: BTreeSet<_> = unmatched.into_values().flatten().collect();
    pairs.extend(added.into_iter().map(|index| Pair { before: None, after: Some(after[index]), is_renamed: false }));
    Ok(pairs)
}

#[derive(PartialEq, Eq, Hash)]
enum Identity<'s> {
    Named(Option<&'s str>),
    Renamed(usize),
    LoneKernel,
}

fn only_name<'s>(side: &[&'s Snapshot], pattern: &Pattern, which: &str) -> Result<&'s str, PairError> {
    let names = side.iter().filter_map(|it| it.size.name.as_deref());
    let fitting: BTreeSet<_> = names.filter(|name| pattern.matches_symbol(name.as_bytes())).collect();
    let exact = fitting.get(&pattern.to_string()[..]).or(fitting.first().filter(|_| fitting.len() == 1));
    exact.copied().ok_or_else(|| {
        PairError(match fitting.len() {
            0 => format!("no function of the {which} build is called '{pattern}'"),
            count => format!("{count} functions of the {which} build fit '{pattern}'; name one by its symbol"),
        })
    })
}
