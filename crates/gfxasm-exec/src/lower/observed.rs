//! Lowers an instruction for the observers: the registers, counters and memory that it uses.

use gfxasm_isa::Operation::*;
use gfxasm_isa::{Action, Feature, Half, Modifier, Queue, RegisterRange, Role, Space, Type, Unit};

use super::{Flow, Lowering, control};
use crate::fault::{Outcome, lacks};
use crate::memory::access::{Piece, Transfer};
use crate::observe::site::{BOTH, Reach, Site, Use, Uses, number_of};
use crate::observe::traffic::{Direction, Route, Traffic};

impl Lowering<'_> {
    /// `flow` is what its own steps have given. One that changes nothing uses no register.
    pub(super) fn site(&self, flow: Flow, has_steps: bool) -> Outcome<Site> {
        let (codec, operation) = (self.machine.codec_in(self.mode.bits), self.view.operation());
        let (uses, merges) = if has_steps { self.uses()? } else { Default::default() };
        let (mut waits, queues) = (Vec::new(), codec.queues(self.instruction));
        codec.waits(self.instruction, &mut |wait| waits.push(wait));
        let has_signs = self.view.operands().any(|it| it.neg || it.abs || it.half.is_some());
        let is_indexed = uses.all().any(|used| used.index.is_some());
        let is_flat = self.view.space() == Some(Space::Flat) && self.has(Feature::Gfx9);
        Ok(Site {
            address: self.next - self.instruction.size() as u64,
            codec,
            instruction: *self.instruction,
            operation,
            is_indexed,
            uses,
            reach: self.reach()?,
            merges,
            is_plain: !has_signs && self.view.second().is_none() && self.instruction.extension().is_none(),
            turns: flow == Flow::Turns,
            queues,
            overtakes: is_flat || self.has(Feature::Gfx12) && Unit::of(self.instruction) == Unit::VectorMemory,
            waits,
            traffic: if has_steps && !control::changes_nothing(operation) { self.traffic()? } else { None },
            lds_queue: codec.lds_access(self.instruction).map_or(Queue::Lds, |access| access.queue),
            id: Default::default(),
        })
    }

    /// Also whether a result can keep a part of its old value that is not just its other half.
    fn uses(&self) -> Outcome<(Uses, bool)> {
        let (mut accesses, mut uses, mut merges) = (Vec::new(), Uses::default(), false);
        self.machine.codec_in(self.mode.bits).accesses(self.instruction, &mut |access| accesses.push(access));
        for access in accesses {
            let (range, is_read) = (access.registers, access.action == Action::Read);
            let operand = access.operand.and_then(|position| self.view.operand_at(position));
            // Nothing can unset EXEC or load it, and MODE is no register of the model.
            let is_exec = operand.is_none() && is_read && range.file == gfxasm_isa::RegisterFile::Exec;
            let Some((first, _)) = self.machine.registers.locate(range).ok().filter(|_| !is_exec) else { continue };
            let index = operand.map(|operand| self.index(&operand)).transpose()?.flatten();
            merges |= access.action == Action::Merge && access.half.is_none();
            let words = (0..range.count).filter_map(|word| {
                Some(Use {
                    number: number_of(first.word(word))?,
                    name: RegisterRange::new(range.file, range.first + word, 1),
                    halves: access.half.map_or(BOTH, |half| if half == Half::Low { 1 } else { 2 }),
                    role: operand.map(|operand| operand.role),
                    ty: operand.map_or(Type::B32, |operand| operand.ty),
                    word,
                    index,
                })
            });
            if is_read { uses.reads.extend(words) } else { uses.writes.extend(words) }
        }
        Ok((uses, merges))
    }

    fn reach(&self) -> Outcome<Reach> {
        let has_dpp = [Modifier::Dpp, Modifier::Dpp8].into_iter().any(|it| self.view.modifier(it).is_some());
        Ok(match (self.view.operation(), Unit::of(self.instruction)) {
            (ReadLane | WriteLane, _) => Reach::One(Some(self.uniform(Role::Source(1))?)),
            (ReadFirstLane, _) => Reach::One(None),
            (PermuteRow | PermuteAcrossRows | PermuteRowByLane | PermuteAcrossRowsByLane | ReadOtherHalf, _)
            | (SwapRows(_) | Shuffle(_) | Swizzle | PushLanes | PullLanes | PullAnyLanes, _)
            | (ConvertBlockScaled(..) | LoadTransposed(..), _)
            | (_, Unit::Matrix) => Reach::Any,
            _ if has_dpp => Reach::Any,
            (TensorToLds | TensorFromLds, _) => Reach::Scalar,
            (_, Unit::Vector) if self.is_scalar() => Reach::Scalar,
            (_, Unit::Vector | Unit::VectorMemory | Unit::DataShare) => Reach::Own,
            _ => Reach::Scalar,
        })
    }

    fn traffic(&self) -> Outcome<Option<Traffic>> {
        use Direction::{Atomic as Changes, Load as Loads, Store as Stores};
        let operation = self.view.operation();
        let converted = |size: u32, furthers: &[u32]| {
            let pieces = furthers.iter().map(|&further| Piece::whole(further, size, 0)).collect();
            Outcome::Ok(Route::Converted(Transfer { address: self.address(size)?, pieces }))
        };
        let copy = |ty| self.lane_copy_of(ty).map(Route::Copy);
        let (route, direction) = match operation {
            Load(_) | Store(_) | Atomic(..) if Unit::of(self.instruction) == Unit::ScalarMemory => {
                let direction = if let Load(_) = operation { Loads } else { Stores };
                (Route::Scalar(self.scalar_access()?), direction)
            }
            Load(ty) if self.view.is_set(Modifier::Lds) => (copy(ty)?, Loads),
            LoadToLds(ty) | CopyToLds(ty) | CopyMulticastToLds(ty) => (copy(ty)?, Loads),
            LoadByLaneToLds | LoadFormattedToLds(..) => (copy(Type::B32)?, Loads),
            LoadFormatted(..) if self.view.is_set(Modifier::Lds) => (copy(Type::B32)?, Loads),
            CopyFromLds(ty) => (copy(ty)?, Stores),
            TensorToLds => (Route::Tensor(self.tensor_groups()?), Loads),
            TensorFromLds => (Route::Tensor(self.tensor_groups()?), Stores),
            LoadTransposed(_, whole) => (converted(whole.bits() / 8, &[0])?, Loads),
            // The descriptor has the size of an element, so this is only its first byte.
            LoadFormatted(..) | LoadFormattedHigh => (converted(1, &[0])?, Loads),
            StoreFormatted(..) | StoreFormattedHigh => (converted(1, &[0])?, Stores),
            Atomic(_, ty) => (converted(ty.bits() / 8, &[0])?, Changes),
            SwapPair(ty, stride) => (converted(ty.bits() / 8, &self.pair_offsets(ty, stride))?, Changes),
            BarrierArrive | BarrierArriveAsync => (converted(8, &[0])?, Changes),
            Append | Consume => (converted(4, &[0])?, Changes),
            AtomicFromLds(..) => return lacks("sanitizers, traces and profiles of atomics with their data in LDS"),
            _ => match self.transfer()? {
                Some((transfer, stores)) => (Route::Registers(transfer), if stores { Stores } else { Loads }),
                None => return Ok(None),
            },
        };
        Ok(Some(Traffic { route, direction }))
    }
}
