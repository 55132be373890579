//! Two functions' instructions, lined up.

use super::snapshot::{LABEL, Line, Snapshot};
use super::{Hunk, Row, align};

/// The unchanged instructions that are shown on each side of a change.
const CONTEXT: usize = 2;

pub(super) fn hunks(before: &Snapshot, after: &Snapshot) -> Vec<Hunk> {
    if (before.codec.target(), &before.bytes, &before.aims) == (after.codec.target(), &after.bytes, &after.aims) {
        return Vec::new();
    }
    let (old, new) = (before.lines(), after.lines());
    let pairs = matched(&old, &new);
    let row = |side: &Snapshot, line: &Line, change| {
        let address = |offset| side.size.address.wrapping_add(offset);
        let aimed = |target| line.text.replacen(LABEL, &side.labels[&target], 1);
        Row { change, address: address(line.offset), text: line.target.map_or_else(|| line.text.clone(), aimed) }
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

/// The pairs of instructions that are the same. Two branches are if they go to corresponding places.
fn matched(old: &[Line], new: &[Line]) -> Vec<(usize, usize)> {
    let [old_texts, new_texts] = [old, new].map(|side| side.iter().map(|line| &line.text[..]).collect::<Vec<_>>());
    let pairs = align::common(&old_texts, &new_texts);
    let corresponds = |from: u64, to: u64| {
        // A target is known by the unchanged instructions around it.
        let next = pairs.partition_point(|pair| old[pair.0].offset < from);
        let is_between = next.checked_sub(1).is_none_or(|last| new[pairs[last].1].offset < to)
            && pairs.get(next).is_none_or(|pair| to <= new[pair.1].offset);
        let starts = |lines: &[Line], offset| lines.binary_search_by_key(&offset, |line| line.offset).is_ok();
        is_between && starts(old, from) == starts(new, to)
    };
    let is_same = |pair: &(usize, usize)| {
        old[pair.0].target.zip(new[pair.1].target).is_none_or(|(from, to)| corresponds(from, to))
    };
    pairs.iter().copied().filter(is_same).collect()
}
