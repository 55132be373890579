//! Two functions' instructions, lined up.

use hashbrown::HashMap;

use super::snapshot::{Aim, Line, Snapshot};
use super::{Hunk, Row, align};

/// The unchanged instructions that are shown on each side of a change.
const CONTEXT: usize = 2;

pub(super) fn hunks(before: &Snapshot, after: &Snapshot) -> Vec<Hunk> {
    if (before.codec.target(), &before.bytes, &before.aims) == (after.codec.target(), &after.bytes, &after.aims) {
        return Vec::new();
    }
    let (old, new) = (before.lines(), after.lines());
    let pairs = matched([before, after], &old, &new);
    let row = |side: &Snapshot, line: &Line, change| Row {
        change,
        address: side.size.address.wrapping_add(line.offset),
        text: side.shown(line),
    };
    let (mut hunks, mut done, mut shown_to) = (Vec::<Hunk>::new(), (0, 0), None);
    for (index, &pair) in pairs.iter().chain([&(old.len(), new.len())]).enumerate() {
        if pair != done {
            let start = index.saturating_sub(CONTEXT);
            if shown_to.is_none_or(|shown_to| shown_to < start) {
                hunks.push(Hunk::default());
            }
            let mut rows = Vec::new();
            let lead = &pairs[start.max(shown_to.unwrap_or(0))..index];
            rows.extend(lead.iter().map(|pair| row(after, &new[pair.1], ' ')));
            rows.extend(old[done.0..pair.0].iter().map(|line| row(before, line, '-')));
            rows.extend(new[done.1..pair.1].iter().map(|line| row(after, line, '+')));
            let runs_on = |(ahead, next): &(usize, &(usize, usize))| **next == (pair.0 + ahead, pair.1 + ahead);
            let trail: Vec<_> = pairs[index..].iter().take(CONTEXT).enumerate().take_while(runs_on).collect();
            rows.extend(trail.iter().map(|(_, next)| row(after, &new[next.1], ' ')));
            shown_to = Some(index + trail.len());
            hunks.last_mut().into_iter().for_each(|hunk| hunk.rows.append(&mut rows));
        }
        done = (pair.0 + 1, pair.1 + 1);
    }
    hunks
}

/// Lines that read the same have the same one.
#[derive(PartialEq, Eq, Hash)]
enum Identity<'s> {
    /// Strict text loses no bit, so within one codec the bits will do.
    Bits {
        bytes: &'s [u8],
        has_label: bool,
    },
    Text(String),
}

/// The pairs of instructions that are the same. Two branches are if they go to corresponding places.
fn matched([before, after]: [&Snapshot; 2], old: &[Line], new: &[Line]) -> Vec<(usize, usize)> {
    let (mut numbers, has_one_codec) = (HashMap::with_capacity(old.len()), before.codec == after.codec);
    let [old_numbers, new_numbers] = [(before, old), (after, new)].map(|(side, lines)| {
        let number = |line: &Line<'_>| {
            let identity = match line.aim {
                None | Some(Aim::Local(_)) if has_one_codec && line.is_decoded => {
                    let bytes = &side.bytes[line.offset as usize..][..line.size];
                    Identity::Bits { bytes, has_label: line.aim.is_some() }
                }
                _ => Identity::Text(side.text(line)),
            };
            let next = numbers.len() as u32;
            *numbers.entry(identity).or_insert(next)
        };
        lines.iter().map(number).collect::<Vec<_>>()
    });
    let pairs = align::common(&old_numbers, &new_numbers);
    let corresponds = |from: u64, to: u64| {
        // A target is known by the unchanged instructions around it.
        let next = pairs.partition_point(|pair| old[pair.0].offset < from);
        let is_between = next.checked_sub(1).is_none_or(|last| new[pairs[last].1].offset < to)
            && pairs.get(next).is_none_or(|pair| to <= new[pair.1].offset);
        let starts = |lines: &[Line], offset| lines.binary_search_by_key(&offset, |line| line.offset).is_ok();
        is_between && starts(old, from) == starts(new, to)
    };
    let is_same = |pair: &(usize, usize)| {
        old[pair.0].target().zip(new[pair.1].target()).is_none_or(|(from, to)| corresponds(from, to))
    };
    pairs.iter().copied().filter(is_same).collect()
}
