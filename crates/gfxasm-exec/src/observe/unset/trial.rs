//! Finds which bits of a result depend on unset bits: it runs the instruction on a stand-in for the wave, with other
//! values in those bits. So it needs no rule for each operation, and never blames a bit that does not depend on them.

use gfxasm_isa::{Operation, Role};

use super::Shadows;
use super::shadow::{Cause, Unset};
use crate::observe::Event;
use crate::observe::site::{BOTH, Reach, Use};
use crate::step::{self, Step, Surroundings};
use crate::wave::{Wave, lanes_of};

/// What a trial puts in the unset bits.
#[derive(Clone, Copy)]
enum Fill {
    /// What they hold.
    Own,
    Each(u32),
    /// Ones in the first register that has any, and zeros in the others.
    First,
    /// Another pattern in each register, and perhaps its inverse.
    Mixed(u32),
    /// What the other source of a comparison holds, turned by so many bits.
    Rival(u32),
}

const FILLS: [Fill; 6] =
    [Fill::Own, Fill::Each(0), Fill::Each(u32::MAX), Fill::First, Fill::Mixed(0), Fill::Mixed(u32::MAX)];
/// Only a few values make a comparison come out the other way.
const FILLS_OF_COMPARISONS: [Fill; 4] =
    [Fill::Rival(0), Fill::Rival(16), Fill::Each(0x7f80_0000), Fill::Each(0xff80_0000)];

type Words = [u32; 64];

#[derive(Default)]
pub(in crate::observe) struct Trials {
    stand_in: Option<Wave>,
    /// The unset bits of each register that is used.
    unset: Vec<Words>,
    /// Each result of the first trial, and the bits in which others differ from it.
    results: Vec<(Words, Words)>,
}

impl Trials {
    pub(super) fn follow(&mut self, shadows: &mut Shadows, event: &Event, around: &mut Surroundings, steps: &[Step]) {
        let (wave, uses) = (event.wave, event.uses);
        self.unset.clear();
        self.unset.extend(uses.all().map(|used| {
            let (shadow, mut bits) = (shadows.of(used), [0; 64]);
            lanes_of(shadow.lanes(BOTH)).for_each(|lane| bits[lane] = shadow.get(lane).bits);
            bits
        }));
        self.results.clear();
        self.results.resize(uses.writes.len(), ([0; 64], [0; 64]));
        let first = uses.all().find(|used| shadows.unset_lanes(used, event) != 0).map(|used| used.number);
        let stand_in = self.stand_in.get_or_insert_with(|| Wave { scratch: Default::default(), ..wave.clone() });
        (stand_in.scalars, stand_in.mode) = (wave.scalars, wave.mode);
        let compares = matches!(event.site.operation, Operation::Compare(..) | Operation::CompareToExec(..));
        for &fill in FILLS.iter().chain(FILLS_OF_COMPARISONS.iter().filter(|_| compares)) {
            for (used, unset) in uses.all().zip(&self.unset) {
                let (own, words) = (used.words(wave), used.words_mut(stand_in));
                let all = match fill {
                    Fill::Each(bits) => bits,
                    Fill::First => {
                        if Some(used.number) == first {
                            u32::MAX
                        } else {
                            0
                        }
                    }
                    Fill::Mixed(flip) => (u32::from(used.number) + 1).wrapping_mul(0x9e37_79b1) ^ flip,
                    Fill::Own | Fill::Rival(_) => 0,
                };
                words
                    .iter_mut()
                    .zip(own)
                    .zip(unset)
                    .for_each(|((word, own), unset)| *word = own & !unset | all & unset);
                match fill {
                    Fill::Own => words.copy_from_slice(own),
                    Fill::Rival(turn) => (0..words.len())
                        .filter(|&lane| unset[lane] != 0)
                        .for_each(|lane| words[lane] |= rival(used, lane, event).rotate_left(turn) & unset[lane]),
                    _ => {}
                }
            }
            if step::run(stand_in, around, steps).is_err() {
                continue;
            }
            for (used, (first, changed)) in uses.writes.iter().zip(&mut self.results) {
                let words = used.words(stand_in);
                match fill {
                    Fill::Own => first[..words.len()].copy_from_slice(words),
                    _ => changed.iter_mut().zip(&*first).zip(words).for_each(|((it, first), word)| *it |= first ^ word),
                }
            }
        }
        self.record(shadows, event);
    }

    fn record(&self, shadows: &mut Shadows, event: &Event) {
        let (mut causes, mut any): ([Cause; 64], Cause) = ([None; 64], None);
        for used in event.uses.reads.iter().rev() {
            for lane in lanes_of(shadows.unset_lanes(used, event)) {
                causes[lane] = shadows.read(used, lane, event).cause;
                any = causes[lane];
            }
        }
        for (used, (_, changed)) in event.uses.writes.iter().zip(&self.results) {
            let shadow = shadows.of_mut(used);
            for lane in lanes_of(used.among(event.lanes)) {
                let (bits, old) = (changed[lane], shadow.get(lane));
                // A bit of a mask stands for a lane.
                let from = match used.role {
                    _ if used.is_vector() => lane,
                    Some(Role::MaskResult) | None => (32 * u32::from(used.word) + bits.trailing_zeros()) as usize % 64,
                    _ => 0,
                };
                let is_active = !used.is_vector() || event.wave.exec() >> lane & 1 != 0;
                let is_kept = old.bits != 0 && (causes[from].is_none() || !is_active && event.site.reach == Reach::Any);
                let is_old = is_kept && (any.is_none() || used.is_vector() && bits & !old.bits == 0);
                shadow.put(lane, Unset { bits, cause: if is_old { old.cause } else { causes[from].or(any) } });
            }
        }
    }
}

/// The word of a comparison's other source that this one is compared with.
fn rival(used: &Use, lane: usize, event: &Event) -> u32 {
    let role = Role::Source(u8::from(used.role == Some(Role::Source(0))));
    let register = event.uses.reads.iter().find(|other| other.role == Some(role) && other.word == used.word);
    match register.map(|other| other.words(event.wave)) {
        Some(words) => words[lane % words.len()],
        None => {
            let constant = event.site.codec.view(&event.site.instruction).value(role);
            constant.unwrap_or(0).unbounded_shr(32 * u32::from(used.word)) as u32
        }
    }
}
