//! Whether an instruction's operands are plain enough for a short way, and their words if so.

use std::array::from_fn;
use std::sync::Arc;

use super::rows::{Lanes, Word};
use super::words::Words;
use crate::step::{Step, wave_step};
use crate::wave::arithmetic::Arithmetic;
use crate::wave::operand::{Origin, Source};
use crate::wave::slot;

/// The steps, or the general way back.
pub(super) type Lowered = Result<Vec<Step>, Arithmetic>;

/// `neg` and `abs` on one word.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Signs {
    kept: u32,
    flipped: u32,
}

impl Signs {
    const NONE: Signs = Signs { kept: u32::MAX, flipped: 0 };

    #[inline(always)]
    pub fn on_word(self, word: u32) -> u32 {
        word & self.kept ^ self.flipped
    }

    #[inline(always)]
    pub fn on<W: Words>(self, words: W) -> W {
        words & W::all(self.kept) ^ W::all(self.flipped)
    }
}

/// An instruction's words: those of each source in turn, low word first, and for a packed one then those of the high
/// element.
pub(super) struct Plan {
    pub general: Arithmetic,
    words: Vec<(Origin, Signs)>,
    results: Vec<u16>,
    /// Whether the function has taken the signs, and so applies them.
    applies_signs: bool,
}

impl Plan {
    pub fn new(general: Arithmetic, count: usize) -> Result<Plan, Arithmetic> {
        let wiring = &general.wiring;
        let words_of = |source: &Source| {
            let signs = |word: u16| Signs {
                kept: !(source.cleared >> (32 * word)) as u32,
                flipped: (source.flipped >> (32 * word)) as u32,
            };
            match source.field {
                _ if source.index.is_some() || source.high_half.is_some() => None,
                None => {
                    Some((0..=u16::from(source.is_wide)).map(|word| (source.origin.word(word), signs(word))).collect())
                }
                Some(field) if field.count == 32 => Some(vec![(source.origin.word(field.first as u16 / 32), signs(0))]),
                Some(_) => None,
            }
        };
        let sources = wiring.sources[..count].iter().chain(wiring.high.iter().flat_map(|high| &high.0[..count]));
        let words: Option<Vec<Vec<_>>> = sources.map(words_of).collect();
        let results =
            wiring.result.map_or(Some(Vec::new()), |result| match (result.origin, result.field, result.index) {
                (Origin::Vector(first), None, None) => Some((first..=first + u16::from(result.is_wide)).collect()),
                _ => None,
            });
        match words.zip(results).filter(|_| wiring.finish.is_none() && wiring.permutation.is_none()) {
            Some((words, results)) => Ok(Plan { words: words.concat(), results, general, applies_signs: false }),
            None => Err(general),
        }
    }

    pub fn signs<const I: usize>(&mut self) -> [Signs; I] {
        self.applies_signs = true;
        from_fn(|index| self.words.get(index).map_or(Signs::NONE, |word| word.1))
    }

    pub fn has_signs(&self) -> bool {
        self.words.iter().any(|word| word.1 != Signs::NONE)
    }

    pub fn step<W: Words, const FLAG: u8, const I: usize, const O: usize>(
        self,
        function: impl Fn([W; I], W) -> ([W; O], W) + Copy + Send + 'static,
    ) -> Lowered {
        let held = self.held_mask();
        let rows: Option<Vec<_>> = (0..self.general.wiring.rows).map(|row| self.lanes(row, held)).collect();
        let Some(rows) = rows.filter(|_| self.applies_signs || !self.has_signs()) else { return Err(self.general) };
        let general = Arc::new(self.general);
        let steps = rows.into_iter().map(|lanes| lanes.step::<W, FLAG>(&general, function));
        Ok(steps.chain(held.map(delivery)).collect())
    }

    /// Whether anything reads the mask that is written.
    pub fn keeps_mask(&self) -> bool {
        self.general.wiring.flag_results.into_iter().flatten().any(|slot| slot != slot::SINK)
    }

    /// The masks that must wait in spare registers, since the second row reads what the first would replace.
    fn held_mask(&self) -> Option<[u8; 2]> {
        let wiring = &self.general.wiring;
        let is_read_later = |written: u8| {
            [wiring.flag_source, Some(slot::EXEC)].contains(&Some(written.wrapping_sub(1)))
                || self.words.iter().any(|word| word.0 == Origin::Scalar(written))
        };
        (wiring.rows == 2 && wiring.flag_results.into_iter().flatten().any(is_read_later))
            .then(|| wiring.flag_results.map(|slot| slot.unwrap_or(slot::SINK)))
    }

    fn lanes<const I: usize, const O: usize>(&self, row: u8, held: Option<[u8; 2]>) -> Option<Lanes<I, O>> {
        let words: Option<Vec<_>> = self.words.iter().map(|word| Word::new(word.0, row)).collect();
        let wiring = &self.general.wiring;
        let results: [u16; O] = self.results.as_slice().try_into().ok()?;
        Some(Lanes {
            words: words?.try_into().ok()?,
            results: results.map(|register| 2 * register + u16::from(row)),
            exec: slot::EXEC + row,
            mask_source: wiring.flag_source.unwrap_or(slot::ZERO).wrapping_add(row),
            mask_results: match held {
                Some(_) => [slot::HELD + row; 2],
                None => wiring.flag_results.map(|slot| slot.unwrap_or(slot::SINK).wrapping_add(row)),
            },
        })
    }
}

fn delivery(masks: [u8; 2]) -> Step {
    wave_step(move |wave| masks.into_iter().for_each(|slot| wave.set_pair(slot, wave.pair(slot::HELD))))
}
