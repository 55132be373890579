//! The general way to run a formula: on each active lane, or once for a scalar instruction.

use super::operand::{Destination, Index, Origin, Source};
use super::{Wave, lanes_of, slot};
use crate::fault::Outcome;
use crate::lanes::Permutation;
use crate::semantics::{Float, Formula, Inputs, low_bits};

/// What is done to a float result after it is rounded.
#[derive(Clone, Copy)]
pub(crate) struct Finish {
    pub float: Float,
    /// The bits that hold results: more than one where they are packed.
    pub width: u32,
    /// What `omod` multiplies by.
    pub factor: Option<f64>,
    pub clamps: bool,
    pub clamps_nans: bool,
}

impl Finish {
    fn applied(&self, results: u64) -> u64 {
        let size = self.float.format.sign().ilog2() + 1;
        (0..self.width).step_by(size as usize).map(|at| self.of_one(results >> at & low_bits(size)) << at).sum()
    }

    fn of_one(&self, mut bits: u64) -> u64 {
        let (float, format) = (self.float.flushing(true), self.float.format);
        if let Some(factor) = self.factor {
            // A zero or a denormal becomes +0, but what the factor makes too small keeps its sign.
            bits = if float.read(bits) == 0.0 { 0 } else { float.multiply(float.read(bits), factor) };
        }
        match format.value(bits) {
            _ if !self.clamps => bits,
            number if number.is_nan() && !self.clamps_nans => bits,
            number if number.is_nan() || number <= 0.0 => 0,
            number if number > 1.0 => float.write(1.0),
            _ => bits,
        }
    }
}

/// Where an operation's values come from and go.
#[derive(Clone)]
pub(crate) struct Wiring {
    pub sources: [Source; 3],
    /// The sources of a packed result's high element, and that element's first bit.
    pub high: Option<([Source; 3], u32)>,
    /// The mask that is read, or SCC.
    pub flag_source: Option<u8>,
    pub result: Option<Destination>,
    /// The masks that are written, or SCC. `v_cmpx` can have two.
    pub flag_results: [Option<u8>; 2],
    pub finish: Option<Finish>,
    /// Which lane the first source comes from.
    pub permutation: Option<Box<Permutation>>,
    /// As a wave's.
    pub rows: u8,
}

pub(crate) struct Arithmetic {
    pub formula: Formula,
    pub wiring: Wiring,
}

impl Arithmetic {
    pub fn run_scalar(&self, wave: &mut Wave) -> Outcome {
        let (origins, result) = self.places(wave)?;
        let flag = self.wiring.flag_source.is_some_and(|slot| wave.scalar(slot) & 1 != 0);
        let (value, flag) = self.compute(self.read(wave, origins, 0), flag, 0);
        result.inspect(|result| result.write(wave, 0, value));
        self.wiring.flag_results.iter().flatten().for_each(|&slot| wave.set_scalar(slot, flag.into()));
        Ok(())
    }

    /// Every lane is read before any is written. A mask gets 0 for the lanes that are left out.
    pub fn run(&self, wave: &mut Wave, mut lanes: u64) -> Outcome {
        let (wiring, (origins, result)) = (&self.wiring, self.places(wave)?);
        let (exec, flags_in) = (wave.mask(slot::EXEC), wiring.flag_source.map_or(0, |slot| wave.mask(slot)));
        let (mut values, mut flags) = ([0; 64], 0);
        for lane in lanes_of(lanes) {
            let mut words = self.read(wave, origins, lane);
            if let Some(permutation) = &wiring.permutation {
                let Some(moved) =
                    permutation.read(lane, exec, |from| origins[0].read(wave, from, wiring.sources[0].is_wide))
                else {
                    lanes &= !(1 << lane);
                    continue;
                };
                words[0] = moved;
            }
            let (value, flag) = self.compute(words, flags_in >> lane & 1 != 0, lane);
            (values[lane], flags) = (value, flags | u64::from(flag) << lane);
        }
        result.inspect(|result| lanes_of(lanes).for_each(|lane| result.write(wave, lane, values[lane])));
        wiring.flag_results.iter().flatten().for_each(|&slot| wave.set_mask(slot, flags));
        Ok(())
    }

    /// The registers, with any index added.
    fn places(&self, wave: &Wave) -> Outcome<([Origin; 3], Option<Destination>)> {
        let [a, b, c] = self.wiring.sources.each_ref().map(|source| Index::applied(source.index, source.origin, wave));
        let moved =
            |it: Destination| Index::applied(it.index, it.origin, wave).map(|origin| Destination { origin, ..it });
        Ok(([a?, b?, c?], self.wiring.result.map(moved).transpose()?))
    }

    #[inline]
    fn read(&self, wave: &Wave, origins: [Origin; 3], lane: usize) -> [u64; 3] {
        std::array::from_fn(|index| origins[index].read(wave, lane, self.wiring.sources[index].is_wide))
    }

    #[inline]
    fn compute(&self, [a, b, c]: [u64; 3], flag: bool, lane: usize) -> (u64, bool) {
        let element = |[x, y, z]: &[Source; 3]| {
            (self.formula)(Inputs { a: x.shaped(a), b: y.shaped(b), c: z.shaped(c), flag, lane: lane as u32 })
        };
        let (low, flag) = element(&self.wiring.sources);
        let value = low | self.wiring.high.as_ref().map_or(0, |(sources, first)| element(sources).0 << first);
        (self.wiring.finish.as_ref().map_or(value, |finish| finish.applied(value)), flag)
    }
}
