//! Which lines of two sequences are the same, in time that grows in step with their length.
//!
//! Myers' algorithm gives the shortest difference, but its time grows with the square of that difference. So it only
//! gets a window at a time, between stretches that occur once on each side.

use std::hash::Hash;
use std::ops::Range;

use hashbrown::HashMap;
use imara_diff::{Algorithm, Diff, InternedInput, Interner};

/// The most lines of each side that are compared at once.
const WINDOW: usize = 1024;
/// The length of a stretch. Single instructions repeat too often to tell places apart.
const STRETCH: usize = 8;

/// The indices of the lines that correspond, in order.
pub(super) fn common<T: Copy + Eq + Hash>(old: &[T], new: &[T]) -> Vec<(usize, usize)> {
    let anchors = if old.len().max(new.len()) > WINDOW { anchors(old, new) } else { Vec::new() };
    let (mut pairs, mut done) = (Vec::new(), (0, 0));
    for anchor in anchors {
        between(old, new, done.0..anchor.0, done.1..anchor.1, &mut pairs);
        pairs.push(anchor);
        done = (anchor.0 + 1, anchor.1 + 1);
    }
    between(old, new, done.0..old.len(), done.1..new.len(), &mut pairs);
    pairs
}

/// The longest series of unique stretches that have the same order on both sides.
fn anchors<T: Copy + Eq + Hash>(old: &[T], new: &[T]) -> Vec<(usize, usize)> {
    let mut seen = HashMap::<_, [(usize, usize); 2]>::with_capacity(old.len());
    for (side, lines) in [old, new].into_iter().enumerate() {
        for (index, stretch) in lines.windows(STRETCH).enumerate() {
            let (count, at) = &mut seen.entry(stretch).or_default()[side];
            (*count, *at) = (*count + 1, index);
        }
    }
    let mut unique: Vec<_> =
        seen.into_values().filter(|[a, b]| a.0 == 1 && b.0 == 1).map(|[a, b]| (a.1, b.1)).collect();
    unique.sort_unstable();
    // `ends[n]` ends the best series of n + 1 so far.
    let (mut ends, mut previous) = (Vec::<usize>::new(), Vec::new());
    for (index, pair) in unique.iter().enumerate() {
        let length = ends.partition_point(|&end| unique[end].1 < pair.1);
        previous.push(length.checked_sub(1).map(|shorter| ends[shorter]));
        if length == ends.len() { ends.push(index) } else { ends[length] = index }
    }
    let series = std::iter::successors(ends.last().copied(), |&index| previous[index]);
    let mut series: Vec<_> = series.map(|index| unique[index]).collect();
    series.reverse();
    series
}

fn between<T: Copy + Eq + Hash>(
    old: &[T],
    new: &[T],
    mut a: Range<usize>,
    mut b: Range<usize>,
    pairs: &mut Vec<(usize, usize)>,
) {
    let same_end = a.clone().rev().zip(b.clone().rev()).take_while(|&(i, j)| old[i] == new[j]).count();
    (a.end, b.end) = (a.end - same_end, b.end - same_end);
    while !a.is_empty() && !b.is_empty() {
        let is_last = a.len().max(b.len()) <= WINDOW;
        let found = shortest(&old[a.clone()][..a.len().min(WINDOW)], &new[b.clone()][..b.len().min(WINDOW)]);
        // Near the window's end, a line may have a better partner beyond it.
        let (start, first) = ((a.start, b.start), pairs.len());
        let sure = found.iter().enumerate().take_while(|&(n, &(i, j))| is_last || n == 0 || i.max(j) < WINDOW * 3 / 4);
        pairs.extend(sure.map(|(_, (i, j))| (start.0 + i, start.1 + j)));
        match pairs[first..].last() {
            _ if is_last => break,
            Some(&(i, j)) if i - start.0 + j - start.1 >= WINDOW / 4 => (a.start, b.start) = (i + 1, j + 1),
            // The rest of the window has next to nothing in common, so the longer side has more to lose.
            last => {
                (a.start, b.start) = last.map_or(start, |&(i, j)| (i + 1, j + 1));
                let longer = if a.len() > b.len() { &mut a } else { &mut b };
                longer.start = longer.end.min(longer.start + WINDOW / 4);
            }
        }
    }
    pairs.extend((0..same_end).map(|index| (a.end + index, b.end + index)));
}

fn shortest<T: Copy + Eq + Hash>(old: &[T], new: &[T]) -> Vec<(usize, usize)> {
    let mut input = InternedInput { before: Vec::new(), after: Vec::new(), interner: Interner::new(old.len()) };
    input.update_before(old.iter().copied());
    input.update_after(new.iter().copied());
    let diff = Diff::compute(Algorithm::Myers, &input);
    let kept_old = (0..old.len()).filter(|&index| !diff.is_removed(index as u32));
    kept_old.zip((0..new.len()).filter(|&index| !diff.is_added(index as u32))).collect()
}

#[cfg(test)]
mod tests {
    use super::common;

    #[test]
    fn long_sequences_of_few_kinds_keep_all_but_their_edits() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut lines = |count| (0..count).map(|_| ["a", "b", "c", "d"][random.usize(..4)]).collect::<Vec<_>>();
        for old in [lines(6000), ["a", "b", "c"].repeat(2000)] {
            let mut new = old.clone();
            [5900, 3000, 10].into_iter().for_each(|at| new.insert(at, "new"));
            new.splice(2000..2000, ["block"; 1500]);
            assert_eq!(common(&old, &new).len(), old.len());
            let other = lines(5000);
            let pairs = common(&old, &other);
            assert!(pairs.iter().all(|&(i, j)| old[i] == other[j]));
            assert!(pairs.windows(2).all(|two| two[0].0 < two[1].0 && two[0].1 < two[1].1));
        }
    }
}
