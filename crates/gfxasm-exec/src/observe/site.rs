//! What observers know of one instruction before it runs.

use std::sync::OnceLock;

use gfxasm_isa::{Codec, Instruction, Operation, Queue, Queues, RegisterRange, Role, Type, Wait};

use super::traffic::Traffic;
use crate::fault::Outcome;
use crate::semantics::low_bits;
use crate::wave::Wave;
use crate::wave::operand::{Index, Origin};

/// The scalar registers come first among the numbers that observers give registers.
pub(super) const SCALARS: usize = 256;
/// A bit for each half of a register.
pub(crate) const BOTH: u8 = 3;

/// One register that an instruction reads or writes.
#[derive(Clone, Copy)]
pub(crate) struct Use {
    pub number: u16,
    pub name: RegisterRange,
    pub halves: u8,
    /// `None` if the text does not name it.
    pub role: Option<Role>,
    pub ty: Type,
    /// Its place among its operand's registers.
    pub word: u16,
    pub index: Option<Index>,
}

pub(crate) fn number_of(origin: Origin) -> Option<u16> {
    match origin {
        Origin::Scalar(slot) => Some(slot.into()),
        Origin::Vector(register) => Some(SCALARS as u16 + register),
        Origin::Constant(_) | Origin::IsZero(_) => None,
    }
}

impl Use {
    pub fn is_vector(&self) -> bool {
        usize::from(self.number) >= SCALARS
    }

    pub fn origin(&self) -> Origin {
        self.number.checked_sub(SCALARS as u16).map_or(Origin::Scalar(self.number as u8), Origin::Vector)
    }

    /// Of these lanes, the ones that it has. A scalar register has only lane 0.
    pub fn among(&self, lanes: u64) -> u64 {
        if self.is_vector() { lanes } else { 1 }
    }

    /// Its value in each lane.
    pub fn words<'a>(&self, wave: &'a Wave) -> &'a [u32] {
        match usize::from(self.number).checked_sub(SCALARS) {
            Some(register) => &wave.vectors[register].lanes()[..wave.lanes()],
            None => &wave.scalars[self.number.into()..][..1],
        }
    }

    pub fn words_mut<'a>(&self, wave: &'a mut Wave) -> &'a mut [u32] {
        let lanes = wave.lanes();
        match usize::from(self.number).checked_sub(SCALARS) {
            Some(register) => &mut wave.vectors[register].lanes_mut()[..lanes],
            None => &mut wave.scalars[self.number.into()..][..1],
        }
    }

    fn indexed(&self, wave: &Wave) -> Outcome<Use> {
        let number = number_of(Index::applied(self.index, self.origin(), wave)?).unwrap_or(self.number);
        let name = RegisterRange::new(self.name.file, self.name.first + number - self.number, 1);
        Ok(Use { number, name, index: None, ..*self })
    }
}

#[derive(Clone, Default)]
pub(crate) struct Uses {
    pub reads: Vec<Use>,
    pub writes: Vec<Use>,
}

impl Uses {
    pub fn all(&self) -> impl Iterator<Item = &Use> {
        self.reads.iter().chain(&self.writes)
    }

    /// With M0 added to the numbers of the registers that it indexes.
    pub(super) fn indexed(&self, wave: &Wave) -> Outcome<Uses> {
        let indexed = |uses: &[Use]| uses.iter().map(|used| used.indexed(wave)).collect::<Outcome<_>>();
        Ok(Uses { reads: indexed(&self.reads)?, writes: indexed(&self.writes)? })
    }
}

/// Which lanes of its vector registers an instruction uses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    /// It has no lanes.
    Scalar,
    /// Each active lane uses its own.
    Own,
    /// It can read any lane, and can leave any lane of its result alone.
    Any,
    /// `v_readlane` and `v_writelane` use this one, and `v_readfirstlane` the first active one.
    One(Option<Origin>),
}

pub(crate) struct Site {
    /// On the device.
    pub address: u64,
    pub codec: Codec,
    pub instruction: Instruction,
    pub operation: Operation,
    pub uses: Uses,
    pub is_indexed: bool,
    pub reach: Reach,
    /// Whether a result can keep other bits of its old value than a half that it does not name.
    pub merges: bool,
    /// Whether it has no modifier that changes a value, and is not dual.
    pub is_plain: bool,
    /// Whether it can change the wave's PC, MODE or state.
    pub turns: bool,
    pub queues: Queues,
    /// Whether its result can arrive before that of an earlier load of the same queue.
    pub overtakes: bool,
    pub waits: Vec<Wait>,
    pub traffic: Option<Traffic>,
    /// The queue that it leaves once it has used LDS.
    pub lds_queue: Queue,
    /// Its place among the sites that its thread has run.
    pub id: OnceLock<u32>,
}

impl Site {
    pub fn text(&self) -> String {
        let mut text = Vec::new();
        self.codec.print(&self.instruction, &mut text);
        String::from_utf8_lossy(&text).into_owned()
    }

    /// The lanes that it uses in this wave.
    pub(super) fn lanes(&self, wave: &Wave) -> u64 {
        match self.reach {
            Reach::Scalar | Reach::Own => wave.exec(),
            Reach::Any => low_bits(wave.lanes() as u32),
            Reach::One(Some(lane)) => 1 << (lane.read(wave, 0, false) as usize % wave.lanes()),
            Reach::One(None) => 1 << (wave.exec().trailing_zeros() % 64),
        }
    }

    /// gfx125x finishes translating addresses before some instructions.
    pub(super) fn ends_translations(&self) -> bool {
        (self.turns || self.queues.has(Queue::Scalar) || self.operation == Operation::GetHardwareRegister)
            && self.codec.target().processor().has(gfxasm_isa::Feature::Gfx1250)
    }

    /// Whether the sanitizers care only for its registers and its waits.
    pub(super) fn only_computes(&self) -> bool {
        let is_simple = !self.turns || matches!(self.operation, Operation::Jump | Operation::Branch(_));
        is_simple && !self.ends_translations() && !self.is_indexed && self.queues.is_empty() && self.traffic.is_none()
    }
}
