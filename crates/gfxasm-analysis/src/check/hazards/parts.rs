//! Which hazards each kind of instruction can take part in.

use gfxasm_code::flow::Touched;
use gfxasm_code::outline::Outline;
use gfxasm_code::slots::EXEC;
use gfxasm_isa::hazards::{Class, Counts, Distance, Hazard, Kind, Property, Relation, role};
use gfxasm_isa::{Control, Instruction, Operation, RegisterFile, Target, Unit};

use super::properties::kind_of;
use crate::check::in_flight::{Code, State, VECTOR_FILES, file_bit};

/// A bit for each hazard of a target.
pub(super) type Rows = u128;

/// Most hazards are over after this many instructions, whichever they are.
pub(super) const BRIEF: usize = 5;

/// The part that one kind of instruction can play in each hazard.
#[derive(Clone, Copy, Default)]
pub(super) struct Parts {
    pub first: Rows,
    pub second: Rows,
    pub ends: Rows,
    pub ends_twice: Rows,
    pub use_ends: Rows,
    pub primes: Rows,
    pub unprimes: Rows,
    pub via: Rows,
    pub rewrite_ends: Rows,
    pub is_valu: bool,
    pub is_nop: bool,
    pub is_call: bool,
    pub writes_sgpr: bool,
}

/// The hazards of one target, and what has been learnt of its instructions.
pub(super) struct Table {
    pub hazards: Vec<Hazard>,
    pub gaps: Vec<&'static str>,
    /// Each hazard's place in `State::primed`.
    pub slots: Vec<usize>,
    pub parts: Vec<Parts>,
    /// The hazards that a call or a return does not outlast.
    pub lasting: Rows,
    /// Those that are over within [`BRIEF`] instructions.
    pub brief: Rows,
    /// Those whose first instruction can have its registers, by the [`shape`] of what it touches.
    by_shape: [Rows; 16],
    /// Those that start only with a write to `exec`, which few instructions do.
    of_exec: Rows,
    /// For each form, the kinds that have been met, with their positions in `parts`.
    known: Vec<Vec<(Kind, u32)>>,
}

/// Whether what has come before the hazard's first instruction counts for ever, and so in other functions too.
pub(super) fn outlives_calls(hazard: &Hazard) -> bool {
    hazard.after.is_some() && hazard.after_ends.is_none()
}

fn is_brief(hazard: &Hazard) -> bool {
    matches!((hazard.distance, hazard.counts), (Distance::Fixed(distance), Counts::WaitStates) if usize::from(distance) <= BRIEF)
        && hazard.relation != Relation::SameInstruction
}

/// A bit for each of four things that are done: reading scalar and vector registers, then writing them.
#[inline]
fn shape([read_scalars, read_vectors, written_scalars, written_vectors]: [bool; 4]) -> usize {
    usize::from(read_scalars)
        | usize::from(read_vectors) << 1
        | usize::from(written_scalars) << 2
        | usize::from(written_vectors) << 3
}

/// Whether an instruction of this shape can have the registers that start the hazard.
fn can_start(hazard: &Hazard, own: usize) -> bool {
    const WRITES: u16 = role::WRITE | role::RESULT;
    let (reads, writes) = (hazard.first.roles & !WRITES != 0, hazard.first.roles & WRITES != 0);
    let (scalars, vectors) = (hazard.files & !VECTOR_FILES != 0, hazard.files & VECTOR_FILES != 0);
    hazard.first.roles == 0
        || own & shape([reads && scalars, reads && vectors, writes && scalars, writes && vectors]) != 0
}

fn rows(hazards: &[Hazard], is_chosen: impl Fn(&Hazard) -> bool) -> Rows {
    hazards.iter().enumerate().map(|(bit, hazard)| Rows::from(is_chosen(hazard)) << bit).sum()
}

impl Table {
    pub fn new(target: Target) -> Table {
        let hazards = Hazard::on(target);
        let mut earlier: Vec<_> = hazards.iter().filter_map(|hazard| hazard.after).collect();
        earlier.dedup();
        assert!(
            hazards.len() <= Rows::BITS as usize && earlier.len() <= State::default().primed.len(),
            "a test tries each target"
        );
        let slot = |hazard: &Hazard| earlier.iter().position(|&side| Some(side) == hazard.after).unwrap_or(0);
        let slots = hazards.iter().map(slot).collect();
        let lasts = |hazard: &Hazard| outlives_calls(hazard) || matches!(hazard.distance, Distance::Passes(_));
        let (lasting, brief) = (rows(&hazards, lasts), rows(&hazards, is_brief));
        let by_shape = std::array::from_fn(|shape| rows(&hazards, |hazard| can_start(hazard, shape)));
        let is_of_exec =
            |hazard: &Hazard| hazard.files == file_bit(RegisterFile::Exec) && hazard.first.roles == role::WRITE;
        let of_exec = rows(&hazards, is_of_exec);
        let (gaps, parts) = (Hazard::gaps_on(target), vec![Parts::default()]);
        Table { hazards, gaps, slots, parts, lasting, brief, by_shape, of_exec, known: Vec::new() }
    }

    /// The hazards that an instruction has the registers to start.
    #[inline]
    pub fn startable(&self, Touched { read, written }: Touched) -> Rows {
        let own = shape([read.has_scalars(), read.has_vectors(), written.has_scalars(), written.has_vectors()]);
        self.by_shape[own] & if written.may_meet(Outline::at(EXEC, 0b11)) { !0 } else { !self.of_exec }
    }

    /// The position in `parts` of a step, or 0 if it is no instruction.
    #[inline]
    pub fn position_of(&mut self, code: &Code, step: usize) -> u32 {
        code.instruction(step).map_or(0, |instruction| self.classify(instruction, kind_of(code, step, instruction)))
    }

    fn classify(&mut self, instruction: &Instruction, kind: Kind) -> u32 {
        let Table { hazards, parts, known, .. } = self;
        if known.len() <= kind.form() {
            known.resize(kind.form() + 1, Vec::new());
        }
        let found = known[kind.form()].iter().find(|it| it.0 == kind).map(|it| it.1);
        found.unwrap_or_else(|| {
            let those = |class: fn(&Hazard) -> Option<Class>| {
                rows(hazards, |hazard| class(hazard).is_some_and(|class| class.holds(kind)))
            };
            parts.push(Parts {
                first: those(|hazard| Some(hazard.first.class)),
                second: those(|hazard| Some(hazard.second.class)),
                ends: those(|hazard| hazard.ends),
                ends_twice: those(|hazard| hazard.ends_twice),
                use_ends: those(|hazard| hazard.use_ends.map(|side| side.class)),
                primes: those(|hazard| hazard.after.map(|side| side.class)),
                unprimes: those(|hazard| hazard.after_ends),
                via: those(|hazard| hazard.via),
                rewrite_ends: those(|hazard| hazard.rewrite_ends),
                is_nop: matches!(instruction.operation(), Operation::Nop),
                is_call: Control::of(instruction) == Control::Call,
                writes_sgpr: kind.has(Property::WritesSgpr),
                is_valu: matches!(Unit::of(instruction), Unit::Vector | Unit::Matrix),
            });
            known[kind.form()].push((kind, parts.len() as u32 - 1));
            parts.len() as u32 - 1
        })
    }
}

#[cfg(test)]
mod tests {
    use gfxasm_isa::Processor;

    use super::*;

    #[test]
    fn the_rows_of_each_processor_fit() {
        for processor in Processor::all() {
            let target = Target::parse(processor.name()).unwrap();
            assert!(!Table::new(target).hazards.is_empty(), "{processor}");
        }
    }
}
