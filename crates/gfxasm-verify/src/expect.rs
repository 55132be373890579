//! Finds the expected instructions in the artifact, in their order.

use std::collections::HashMap;
use std::ops::Range;

use gfxasm_isa::Codec;
use gfxasm_object::Escaped;
use imara_diff::{Algorithm, Diff, Token};

use crate::case::{Case, decode_whole};
use crate::compare::{Outcome, used_bits};
use crate::encoding::Encoding;
use crate::meant::{Meant, Statement};
use crate::report::{Agreement, Missing};
use crate::subject::BRANCH_HOLE;

/// How many instructions are searched for the one that a statement was meant to be.
const REACH: usize = 4096;
/// Beyond this many differing bits, an instruction with another mnemonic is no attempt at the same one.
const NEAR: u32 = 3;

/// For each statement, the index of its item.
type Places = Vec<Option<usize>>;

/// Pairs each statement with its item, and gives those that have none.
pub(crate) fn find(case: &mut Case, statements: &[Statement], meant: &mut Meant) -> Vec<Missing> {
    let (earliest, latest) = Search::new(case, statements).places();
    pair_all(case, statements, &earliest, &latest, meant);
    let missing = statements.iter().zip(earliest).filter(|(_, place)| place.is_none());
    missing.map(|(lost, _)| Missing { line: lost.line, text: Escaped(lost.text.as_bytes()).to_string() }).collect()
}

/// A label may be anywhere from the earliest end of the statement before it to the latest start of the one after.
pub(crate) fn pair_all(
    case: &mut Case,
    statements: &[Statement],
    earliest: &Places,
    latest: &Places,
    meant: &mut Meant,
) {
    let lands_in = |case: &Case, next: usize| {
        let from = next.checked_sub(1).map_or(Some(0), |before| Some(case.items[earliest[before]?].end()))?;
        let to = match latest.get(next) {
            Some(place) => case.items[(*place)?].address,
            None => case.items.last()?.end(),
        };
        Some(from..to.saturating_add(1))
    };
    for (statement, place) in statements.iter().zip(earliest) {
        if let Some(index) = *place {
            let lands_in = statement.lands_before.and_then(|next| lands_in(case, next));
            meant.pair(case, index, statement, lands_in);
        }
    }
}

struct Search<'a> {
    case: &'a Case<'a>,
    statements: &'a [Statement],
    /// Equal for instructions that differ only in unused bits, or in what a label decides.
    expected: Vec<Token>,
    found: Vec<Token>,
    kinds: u32,
}

fn bytes_of(statement: &Statement) -> Encoding {
    statement.words.or(statement.encoded.as_ref().ok().map(|encoded| encoded.bytes)).unwrap_or_default()
}

impl<'a> Search<'a> {
    fn new(case: &'a Case<'a>, statements: &'a [Statement]) -> Search<'a> {
        let codec = Codec::strict(case.target);
        let (mut by_bytes, mut by_meaning) = (HashMap::new(), HashMap::new());
        let mut token = |mut bytes: Encoding, open: &Range<u8>| {
            bytes.iter_mut().take(open.end.into()).skip(open.start.into()).for_each(|byte| *byte = 0);
            *by_bytes.entry(bytes).or_insert_with(|| {
                if decode_whole(&codec, &bytes).is_some_and(|branch| branch.branch_distance().is_some()) {
                    bytes[..BRANCH_HOLE.len()].fill(0);
                }
                let next = Token(by_meaning.len() as u32);
                *by_meaning.entry(used_bits(&codec, &bytes).unwrap_or(bytes)).or_insert(next)
            })
        };
        let open_in = |statement: &Statement| statement.encoded.as_ref().map_or(0..0, |encoded| encoded.open.clone());
        let expected = statements.iter().map(|statement| token(bytes_of(statement), &open_in(statement))).collect();
        let found =
            case.items.iter().map(|item| token(Encoding::new(case.bytes(item)).unwrap_or_default(), &item.hole));
        Search { case, statements, expected, found: found.collect(), kinds: by_meaning.len() as u32 }
    }

    fn wanted(&self, statement: usize, index: usize) -> Encoding {
        let original = self.case.bytes(&self.case.items[index]);
        match &self.statements[statement] {
            Statement { words: None, encoded: Ok(encoded), .. } => encoded.filled_from(original),
            listed => bytes_of(listed),
        }
    }

    /// Unless `exactly`, unused bits may differ.
    fn fits(&self, statement: usize, index: usize, exactly: bool) -> bool {
        let (item, wanted) = (&self.case.items[index], self.wanted(statement, index));
        let means_the_same = || Outcome::of(self.case, item, wanted).agreement == Agreement::UnusedBits;
        *wanted == *self.case.bytes(item)
            || (!exactly && self.expected[statement] == self.found[index] && means_the_same())
    }

    /// The earliest and the latest place of each statement.
    fn places(&self) -> (Places, Places) {
        for exactly in [true, false] {
            let (mut forwards, mut backwards) = (0..self.found.len(), (0..self.found.len()).rev());
            let statements = 0..self.expected.len();
            let earliest: Places = statements.clone().map(|s| forwards.find(|&i| self.fits(s, i, exactly))).collect();
            if earliest.iter().all(Option::is_some) {
                let mut latest: Places =
                    statements.rev().map(|s| backwards.find(|&i| self.fits(s, i, exactly))).collect();
                latest.reverse();
                return (earliest, latest);
            }
        }
        let places = self.nearest_places();
        (places.clone(), places)
    }

    /// The sequence is not there. Aligns what is, so that each of the rest can be shown beside what stands in its place.
    fn nearest_places(&self) -> Places {
        let mut diff = Diff::default();
        diff.compute_with(Algorithm::Myers, &self.expected, &self.found, self.kinds);
        let (mut places, mut next) = (Places::new(), 0);
        for hunk in diff.hunks() {
            let (lost, spare) = (
                hunk.before.start as usize..hunk.before.end as usize,
                hunk.after.start as usize..hunk.after.end as usize,
            );
            places.extend((next..spare.start).map(Some));
            next = spare.end;
            if lost.len() == spare.len() {
                places.extend(spare.map(Some));
                continue;
            }
            let mut from = spare.start;
            for statement in lost {
                let candidates =
                    (from..spare.end).take(REACH).filter_map(|index| Some((self.distance(statement, index)?, index)));
                let nearest = candidates.min().map(|(_, index)| index);
                from = nearest.map_or(from, |index| index + 1);
                places.push(nearest);
            }
        }
        places.extend((next..self.found.len()).map(Some));
        places
    }

    /// The number of differing bits, if the item could be an attempt at the statement.
    fn distance(&self, statement: usize, index: usize) -> Option<u32> {
        let (item, wanted) = (&self.case.items[index], self.wanted(statement, index));
        let bits = wanted.iter().zip(self.case.bytes(item)).map(|(a, b)| (a ^ b).count_ones()).sum();
        let same_mnemonic = || {
            let meant = decode_whole(&self.case.codec(item), &wanted);
            meant.zip(self.case.instruction(item)).is_some_and(|(a, b)| a.mnemonic() == b.mnemonic())
        };
        (bits <= NEAR || same_mnemonic()).then_some(bits)
    }
}
