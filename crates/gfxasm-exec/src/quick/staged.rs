//! Lets the short ways serve DPP, SDWA, halves and pairs of halves.
//!
//! One step before copies each such source into a spare register, as the operation would see it. The operation writes
//! another, and one step after puts that where it belongs.

use super::loops::all_if;
use super::words::{Host, Job, Words};
use crate::lanes::Permutation;
use crate::semantics::low_bits;
use crate::step::{Step, run, wave_step};
use crate::wave::arithmetic::Wiring;
use crate::wave::operand::{Destination, Field, Origin, Rest, Source};
use crate::wave::{lanes_of, slot, spare};

const WHOLE: Field = Field { first: 0, count: 32 };

/// `plain` gives the short way of the operation with another wiring, if it has one.
pub(super) fn lower(host: Host, wiring: &Wiring, plain: impl Fn(Wiring) -> Option<Vec<Step>>) -> Option<Vec<Step>> {
    let mut flags = wiring.flag_results.into_iter().flatten();
    let has_field = wiring.result.is_some_and(|result| result.field.is_some());
    let is_held = has_field || wiring.permutation.is_some() || wiring.high.is_some();
    if is_held && flags.any(|slot| slot == slot::EXEC || !has_field || wiring.permutation.is_some()) {
        return None;
    }
    let pass = |sources: &[Source; 3], held: u16| {
        let (mut steps, mut sources, mut word) = (Vec::new(), *sources, 0);
        for (index, source) in sources.iter_mut().enumerate() {
            let (spare, permutation) = (spare::SOURCES + word, wiring.permutation.as_deref().filter(|_| index == 0));
            word += 1 + u16::from(source.is_wide);
            if source.field.is_none() && permutation.is_none() {
                continue;
            }
            if source.is_wide || source.index.is_some() {
                return None;
            }
            if let Some(permutation) = permutation {
                steps.push(gather(source.origin, spare, permutation.clone()));
                source.origin = Origin::Vector(spare);
            }
            if source.field.is_some() {
                steps.push(host.run(Shaping(*source, spare))?);
                *source = Source::plain(Origin::Vector(spare), false);
            }
        }
        let result = if is_held { Some(Destination::plain(Origin::Vector(held), false)) } else { wiring.result };
        steps.extend(plain(Wiring { sources, result, high: None, permutation: None, ..wiring.clone() })?);
        Some(steps)
    };
    let mut steps = pass(&wiring.sources, spare::RESULT)?;
    if let Some((sources, first)) = &wiring.high {
        steps.extend(pass(sources, spare::RESULT + 1).filter(|_| *first == 16)?);
    }
    if is_held {
        steps.push(host.run(Delivery(wiring))?);
    }
    Some(steps)
}

/// Leaves the lanes that take part in `slot::HELD`.
fn gather(origin: Origin, spare: u16, permutation: Permutation) -> Step {
    wave_step(move |wave| {
        let (exec, mut values, mut taking_part) = (wave.exec(), [0; 64], 0);
        for lane in lanes_of(exec) {
            let value = permutation.read(lane, exec, |from| origin.read(wave, from, false));
            (values[lane], taking_part) = (value.unwrap_or(0) as u32, taking_part | u64::from(value.is_some()) << lane);
        }
        wave.vectors[usize::from(spare)].lanes_mut().copy_from_slice(&values);
        wave.set_pair(slot::HELD, taking_part);
    })
}

/// A field's bits, with its sign above them if `top` is that bit.
#[inline(always)]
fn extended<W: Words>(words: W, all: u32, top: u32) -> W {
    (words & W::all(all) ^ W::all(top)) - W::all(top)
}

/// Copies the field of a source into a spare register.
struct Shaping(Source, u16);

impl Job for Shaping {
    type Output = Option<Step>;

    fn with<W: Words>(self) -> Option<Step> {
        let Shaping(source, spare) = self;
        let Field { first, count } = source.field?;
        let (all, top) = (low_bits(count) as u32, u32::from(source.extends_sign) << (count - 1));
        let (second, upper) = (source.high_half.unwrap_or(0), all_if(source.high_half.is_some()));
        let (kept, flipped) = (!source.cleared as u32, source.flipped as u32);
        Some(W::step(
            #[inline(always)]
            move |wave, around, rest| {
                for row in 0..wave.rows {
                    let words = match source.origin {
                        Origin::Vector(register) => W::of(&wave.vectors[usize::from(register)].0[row]),
                        uniform => W::all(uniform.read(wave, 0, false) as u32),
                    };
                    let joined =
                        extended(words.right_by(first), all, top) | words.right_by(second).left_by(16) & W::all(upper);
                    wave.vectors[usize::from(spare)].0[row] = (joined & W::all(kept) ^ W::all(flipped)).row();
                }
                run(wave, around, rest)
            },
        ))
    }
}

/// Puts the result that was held where it belongs.
struct Delivery<'a>(&'a Wiring);

impl Job for Delivery<'_> {
    type Output = Option<Step>;

    fn with<W: Words>(self) -> Option<Step> {
        let Delivery(wiring) = self;
        let Destination { origin: Origin::Vector(register), is_wide: false, index: None, field } = wiring.result?
        else {
            return None;
        };
        let (Field { first, count }, rest) = field.unwrap_or((WHOLE, Rest::Zeroed));
        let (all, top) = (low_bits(count) as u32, u32::from(rest == Rest::Signed) << (count - 1));
        let (kept, upper) = (!(all << first) & all_if(rest == Rest::Kept), all_if(wiring.high.is_some()));
        let lanes = if wiring.permutation.is_some() { slot::HELD } else { slot::EXEC };
        Some(W::step(
            #[inline(always)]
            move |wave, around, rest| {
                for row in 0..wave.rows {
                    let held = &wave.vectors[spare::RESULT.into()..];
                    let joined = W::of(&held[0].0[row]) | W::of(&held[1].0[row]).left_by(16) & W::all(upper);
                    let (mask, own) = (wave.scalar(lanes + row as u8), &mut wave.vectors[usize::from(register)].0[row]);
                    (extended(joined, all, top).left_by(first) | W::of(own) & W::all(kept)).write(own, mask);
                }
                run(wave, around, rest)
            },
        ))
    }
}
