//! When results are ready: the pipe that makes them, and the counters that an instruction waits for.

use crate::operand::{Kind, Width, counters, source};
use crate::{Codec, Feature, Instruction, Unit};

/// A path through an execution unit that has its own timing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Pipe {
    /// The unit's usual one.
    Ordinary,
    /// Reciprocals, roots, logarithms and the like.
    Transcendental,
    /// Dot products of packed values.
    Dot,
    /// Matrix products of narrow elements.
    Xdl,
    /// Matrix products of `f32`, where they have their own pipe.
    Sgemm,
    /// Matrix products of `f64`.
    Dgemm,
    /// Image operations that go through the sampler.
    Sampler,
    /// Ray intersection.
    Ray,
    /// A cache invalidation that counts as a load.
    Invalidate,
    /// Copies between memory and LDS that have their own counter.
    Async,
}

impl Pipe {
    /// Classifies one instruction.
    #[inline]
    pub fn of(instruction: &Instruction) -> Pipe {
        instruction.form().effects().pipe
    }
}

impl Instruction {
    /// What the format's field of this name holds, if there is one.
    pub fn field_value(&self, name: &str) -> Option<u32> {
        let (_, bits) = self.format().fields().iter().find(|(known, _)| known.is(name.as_bytes()))?;
        Some(self.words.get(*bits))
    }
}

impl Codec {
    /// How long a matrix instruction of CDNA or gfx125x runs, in the steps that its hazards count. Zero for any other.
    pub fn passes(&self, instruction: &Instruction) -> u8 {
        let (passes, operands) = (instruction.form().effects().passes, instruction.layout().operands());
        let mut factors = operands.iter().filter(|slot| passes != 0 && slot.width == Width::ElementFormat).peekable();
        let is_narrow = factors.peek().is_some()
            && factors.all(|slot| u32::from(source::read(self, instruction, slot).count) < slot.registers[0].into());
        passes >> u8::from(is_narrow)
    }

    /// Calls `visit` with each counter that the instruction waits for, named as in source (`vmcnt`, `dscnt`,
    /// `depctr_va_vdst`), and the most that it may then hold. A wait for everything is `idle`.
    pub fn waits(&self, instruction: &Instruction, visit: &mut dyn FnMut(&'static str, u32)) {
        let (name, count) = (instruction.mnemonic(), instruction.words()[0] & 0xffff);
        if Unit::of(instruction) != Unit::Wait {
            if self.has(Feature::Gfx11) && matches!(instruction.format_name(), "VINTERP" | "LDSDIR" | "VDSDIR") {
                for (field, counter) in WAITING_FIELDS {
                    // This field is one bit, and 1 waits for nothing.
                    let widened = |count| if field == "wait_vm_vsrc" { 7 * count } else { count };
                    instruction.field_value(field).into_iter().for_each(|count| visit(counter, widened(count)));
                }
            }
            return;
        }
        match instruction.layout().operands().first().map(|slot| slot.kind) {
            None => visit("idle", 0),
            // gfx12 keeps `s_waitcnt` only as another name of `s_wait_idle`.
            Some(Kind::Counters) if self.has(Feature::Gfx12) => visit("idle", 0),
            Some(kind @ (Kind::Counters | Kind::Dependencies)) => counters::counts(self, kind, count, visit),
            _ => {
                let mut named = name.split('_').skip(2).filter(|word| word.ends_with("cnt"));
                match (named.next(), named.next()) {
                    (Some(high), Some(low)) => {
                        visit(high, count >> 8 & 63);
                        visit(low, count & 63);
                    }
                    (Some(only), None) => visit(only, count),
                    _ => {}
                }
            }
        }
    }
}

const WAITING_FIELDS: [(&str, &str); 4] = [
    ("waitexp", "expcnt"),
    ("wait_vdst", "depctr_va_vdst"),
    ("wait_va_vdst", "depctr_va_vdst"),
    ("wait_vm_vsrc", "depctr_vm_vsrc"),
];
