//! Lets the short ways serve DPP, SDWA, halves and pairs of halves.
//!
//! One step before copies each such source into a spare register, as the operation would see it. The operation writes
//! another, and one step after puts that where it belongs.

use super::host::vectorised;
use super::rows::{all_if, merge};
use crate::lanes::Permutation;
use crate::semantics::low_bits;
use crate::step::{Step, wave_step};
use crate::wave::arithmetic::Wiring;
use crate::wave::operand::{Destination, Field, Origin, Rest, Source};
use crate::wave::{Wave, lanes_of, slot, spare};

const WHOLE: Field = Field { first: 0, count: 32 };

/// `plain` gives the short way of the operation with another wiring, if it has one.
pub(super) fn lower(wiring: &Wiring, plain: impl Fn(Wiring) -> Option<Vec<Step>>) -> Option<Vec<Step>> {
    let mut flags = wiring.flag_results.into_iter().flatten();
    let has_field = wiring.result.is_some_and(|result| result.field.is_some());
    let is_held = has_field || wiring.permutation.is_some() || wiring.high.is_some();
    if is_held && flags.any(|slot| slot == slot::EXEC || !has_field || wiring.permutation.is_some()) {
        return None;
    }
    let pass = |sources: &[Source; 3], held: u16| {
        let (mut steps, mut sources, mut word) = (Vec::new(), *sources, 0);
        for (index, source) in sources.iter_mut().enumerate() {
            let (spare, permutation) = (spare::UNIFORM + word, wiring.permutation.as_deref().filter(|_| index == 0));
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
                steps.push(shape(*source, spare)?);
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
        steps.push(delivery(wiring)?);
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
fn extended(word: u32, all: u32, top: u32) -> u32 {
    (word & all ^ top).wrapping_sub(top)
}

fn shape(source: Source, spare: u16) -> Option<Step> {
    let Field { first, count } = source.field?;
    let (all, top) = (low_bits(count) as u32, u32::from(source.extends_sign) << (count - 1));
    let (second, upper) = (source.high_half.unwrap_or(0), 0xffff_0000 & all_if(source.high_half.is_some()));
    let (kept, flipped) = (!source.cleared as u32, source.flipped as u32);
    Some(vectorised(
        #[inline(always)]
        move |wave, _| {
            for row in 0..wave.rows {
                let mut words = match source.origin {
                    Origin::Vector(register) => wave.vectors[usize::from(register)].0[row],
                    uniform => [uniform.read(wave, 0, false) as u32; 32],
                };
                for word in &mut words {
                    *word = (extended(*word >> first, all, top) | *word >> second << 16 & upper) & kept ^ flipped;
                }
                wave.vectors[usize::from(spare)].0[row] = words;
            }
            Ok(())
        },
    ))
}

fn delivery(wiring: &Wiring) -> Option<Step> {
    let Destination { origin: Origin::Vector(register), is_wide: false, index: None, field } = wiring.result? else {
        return None;
    };
    let (Field { first, count }, rest) = field.unwrap_or((WHOLE, Rest::Zeroed));
    let (all, top) = (low_bits(count) as u32, u32::from(rest == Rest::Signed) << (count - 1));
    let (kept, upper) = (!(all << first) & all_if(rest == Rest::Kept), all_if(wiring.high.is_some()));
    let lanes = if wiring.permutation.is_some() { slot::HELD } else { slot::EXEC };
    Some(vectorised(
        #[inline(always)]
        move |wave: &mut Wave, _| {
            for row in 0..wave.rows {
                let [low, high] = [spare::RESULT, spare::RESULT + 1].map(|held| wave.vectors[usize::from(held)].0[row]);
                let mask = wave.scalar(lanes + row as u8);
                let (own, mut values) = (&mut wave.vectors[usize::from(register)].0[row], [0; 32]);
                for lane in 0..32 {
                    values[lane] = extended(low[lane] | high[lane] << 16 & upper, all, top) << first | own[lane] & kept;
                }
                merge(own, &values, mask);
            }
            Ok(())
        },
    ))
}
