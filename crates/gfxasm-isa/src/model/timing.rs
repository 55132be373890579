//! When results are ready: the pipe that makes them, and the counters that an instruction waits for.

use crate::operand::{Kind, Width, counters, source};
use crate::tables::Known;
use crate::{Action, Codec, Control, Counter, Extension, Family, Feature, Instruction, Modifier, Operation};
use crate::{RegisterFile, RegisterRange, Role, Unit, View};

/// What an instruction waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    /// Until the counter is at most this.
    Until(Counter, u32),
    /// Until all the wave's work is done.
    Everything,
}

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
    /// Whether it is arithmetic and no more: it waits for nothing, and outside expert scheduling enters no queue.
    #[doc(hidden)]
    #[inline]
    pub fn only_computes(&self) -> bool {
        matches!(Unit::of(self), Unit::Vector | Unit::Matrix | Unit::Scalar)
            & (Control::of(self) == Control::Next)
            & !matches!(self.family(), Family::Vinterp | Family::LdsDirect)
    }
}

impl View<'_> {
    /// Whether a vector instruction selects a part of its result with SDWA, or with `op_sel` puts it in another byte
    /// or half than the lowest. CDNA3 does not forward such a result.
    #[inline]
    pub fn shifts_result(&self) -> bool {
        const WHOLE: i64 = 6;
        let instruction = self.instruction;
        let result = || self.operand(Role::Result).filter(|it| it.place.registers().is_some_and(is_vector));
        match (instruction.family(), instruction.extension()) {
            (_, Some(Extension::Sdwa)) => self.modifier(Modifier::DstSel) != Some(WHOLE) && result().is_some(),
            // An instruction that writes one byte gives its number in the two highest bits.
            (Family::Vop3, None) => match instruction.words.get(instruction.format().field(Known::Opsel)) >> 2 {
                0 => false,
                bits => result().is_some_and(|it| bits > 1 || it.write == Some(Action::Merge)),
            },
            _ => false,
        }
    }
}

fn is_vector(registers: RegisterRange) -> bool {
    registers.file == RegisterFile::Vector
}

/// Whether gfx125x translates all earlier addresses before it goes on from this instruction.
fn ends_translations(instruction: &Instruction) -> bool {
    use Operation::*;
    let operation = instruction.operation();
    Control::of(instruction) != Control::Next
        || matches!(operation, BarrierSignal | BarrierSignalFirst | BarrierWait | SendMessage | SendRequest(_))
        || matches!(operation, GetHardwareRegister | SetHardwareRegister)
}

impl Codec {
    /// How long a matrix instruction of CDNA or gfx125x runs, in the steps that its hazards count. Zero for any other.
    #[inline]
    pub fn passes(&self, instruction: &Instruction) -> u8 {
        if instruction.form().effects().passes == 0 { 0 } else { self.matrix_passes(instruction) }
    }

    fn matrix_passes(&self, instruction: &Instruction) -> u8 {
        let (passes, operands) = (instruction.form().effects().passes, instruction.layout().operands());
        let mut factors = operands.iter().filter(|slot| slot.width == Width::ElementFormat).peekable();
        let is_narrow = factors.peek().is_some()
            && factors.all(|slot| u32::from(source::read(self, instruction, slot).count) < slot.registers[0].into());
        passes >> u8::from(is_narrow)
    }

    /// Calls `visit` with each thing that the instruction waits for. `s_waitcnt` names all three of its counters, and
    /// gives the largest count to those that it does not wait for.
    pub fn waits(&self, instruction: &Instruction, visit: &mut dyn FnMut(Wait)) {
        let number = || instruction.layout().operands().last().map_or(0, |slot| slot.read(&instruction.words));
        let mut until = |counter, count| visit(Wait::Until(counter, count));
        match instruction.operation() {
            _ if self.has(Feature::Gfx1250) && ends_translations(instruction) => until(Counter::Xcnt, 0),
            Operation::WaitIdle => visit(Wait::Everything),
            Operation::WaitCounts => counters::counts(self, Kind::Counters, number(), &mut until),
            Operation::WaitDependencies => counters::counts(self, Kind::Dependencies, number(), &mut until),
            Operation::Wait(counter) => until(counter, number()),
            Operation::WaitBoth(high, low) => {
                until(high, number() >> 8 & 63);
                until(low, number() & 63);
            }
            _ if matches!(instruction.family(), Family::Vinterp | Family::LdsDirect) => {
                for (modifier, count) in self.view(instruction).modifiers() {
                    match modifier {
                        Modifier::WaitExp => until(Counter::Expcnt, count as u32),
                        Modifier::WaitVdst | Modifier::WaitVaVdst => until(Counter::DepctrVaVdst, count as u32),
                        // This field is one bit, and 1 waits for nothing.
                        Modifier::WaitVmVsrc => until(Counter::DepctrVmVsrc, 7 * count as u32),
                        _ => {}
                    }
                }
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::{Codec, Operation, Processor, Target};

    #[test]
    fn what_only_computes_takes_no_part_in_waits() {
        for codec in Processor::all().map(|processor| Codec::strict(Target::new(processor))) {
            for instruction in codec.samples().iter().filter(|it| it.only_computes()) {
                let name = instruction.mnemonic();
                codec.waits(instruction, &mut |wait| panic!("{name} waits for {wait:?}"));
                assert!(codec.queues(instruction).is_empty(), "{name}");
                let operation = instruction.operation();
                let steers =
                    matches!(operation, Operation::SetHardwareRegister | Operation::Clause | Operation::BarrierWait);
                assert!(!steers, "{name}");
            }
        }
    }
}
