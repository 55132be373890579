//! The table of counters: the queues that a memory operation enters, and the counter of each on each generation.

use crate::{Codec, Counter, Family, Feature, Instruction, Operation, Pipe, Processor, Role, Space, Unit};

/// Operations that one counter counts. Each raises it by one until it is over. Several queues can share a counter, and
/// then finish in any order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Queue {
    /// Vector memory loads, into registers or into LDS. Before gfx10, stores too.
    Load,
    /// Vector memory stores from gfx10 on, and atomics that return nothing.
    Store,
    /// gfx12's image samples.
    Sample,
    /// gfx12's ray intersections.
    Ray,
    /// LDS instructions, and from gfx10 on the LDS side of flat ones.
    Lds,
    /// GDS instructions.
    Gds,
    /// Scalar memory, and questions to a barrier. A load of several words counts more than once, which no wait can use.
    Scalar,
    /// Messages.
    Message,
    /// gfx9's flat operations, under `vmcnt`.
    FlatMemory,
    /// gfx9's flat operations, under `lgkmcnt`.
    FlatLds,
    /// `lds_param_load` and its kin.
    Parameter,
    /// Asynchronous copies to LDS, and the arrivals at a barrier that follow them.
    CopyIn,
    /// Asynchronous copies from LDS.
    CopyOut,
    /// Tensor copies in either direction.
    Tensor,
    /// Exports, until their sources are read. Only those of one [kind](crate::ExportTarget::kind) stay in order.
    Export,
    /// GDS instructions, until their sources are read.
    GdsData,
    /// gfx6's stores, until their data is read.
    StoreData,
    /// gfx125x's vector loads and stores, until their addresses are translated.
    VectorAddress,
    /// gfx125x's scalar memory operations, until their addresses are translated.
    ScalarAddress,
    /// In expert scheduling mode: vector arithmetic. Only that of one [`Pipe`] stays in order.
    Arithmetic,
    /// In expert scheduling mode: vector memory operations, until their vector sources are read.
    MemorySources,
    /// In expert scheduling mode: LDS and flat operations, until their vector sources are read.
    LdsSources,
}

use Queue::*;

impl Queue {
    /// Every queue, by its number.
    pub const ALL: [Queue; 22] = [
        Load,
        Store,
        Sample,
        Ray,
        Lds,
        Gds,
        Scalar,
        Message,
        FlatMemory,
        FlatLds,
        Parameter,
        CopyIn,
        CopyOut,
        Tensor,
        Export,
        GdsData,
        StoreData,
        VectorAddress,
        ScalarAddress,
        Arithmetic,
        MemorySources,
        LdsSources,
    ];

    /// Whether its operations leave in the order in which they came. If not, only a wait for 0 says that one is over.
    pub fn is_ordered(self) -> bool {
        !matches!(self, Scalar | FlatMemory | FlatLds | ScalarAddress)
    }

    /// Whether it holds an operation's sources, which must not be overwritten yet, rather than its result.
    pub fn holds_sources(self) -> bool {
        matches!(self, Export | GdsData | StoreData | VectorAddress | ScalarAddress | MemorySources | LdsSources)
    }

    /// The counter, and the most that it can hold. A wait for that most waits for nothing. From gfx12 on, a wave stalls
    /// where a counter would overflow.
    pub fn counter(self, processor: Processor) -> (Counter, u8) {
        let from = |feature, later, earlier| if processor.has(feature) { later } else { earlier };
        match (self, processor.has(Feature::Gfx12)) {
            (Parameter | Export | GdsData | StoreData, _) => (Counter::Expcnt, 7),
            (VectorAddress | ScalarAddress, _) => (Counter::Xcnt, 63),
            (Arithmetic, _) => (Counter::DepctrVaVdst, 15),
            (MemorySources | LdsSources, _) => (Counter::DepctrVmVsrc, 7),
            (CopyIn | CopyOut, _) => (Counter::Asynccnt, 63),
            (Tensor, _) => (Counter::Tensorcnt, 63),
            (Store, false) => (Counter::Vscnt, 63),
            (Load | Sample | Ray | FlatMemory, false) => (Counter::Vmcnt, from(Feature::Gfx9, 63, 15)),
            (Lds | Gds | FlatLds | Scalar | Message, false) => (Counter::Lgkmcnt, from(Feature::Gfx10, 63, 15)),
            (Load | FlatMemory, true) => (Counter::Loadcnt, 63),
            (Store, true) => (Counter::Storecnt, 63),
            (Sample, true) => (Counter::Samplecnt, 63),
            (Ray, true) => (Counter::Bvhcnt, 7),
            (Lds | Gds | FlatLds, true) => (Counter::Dscnt, 63),
            (Scalar | Message, true) => (Counter::Kmcnt, 31),
        }
    }
}

/// A set of [`Queue`]s.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Queues(u32);

impl Queues {
    /// With one more, if the condition holds.
    #[inline]
    pub fn with(self, queue: Queue, condition: bool) -> Queues {
        Queues(self.0 | u32::from(condition) << queue as u8)
    }

    /// Whether the queue is in it.
    #[inline]
    pub fn has(self, queue: Queue) -> bool {
        self.0 >> queue as u8 & 1 != 0
    }

    /// Whether it has none.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Its queues, in the order of [`Queue::ALL`].
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = Queue> {
        let rest = |bits: u32| (bits != 0).then_some(bits);
        core::iter::successors(rest(self.0), move |bits| rest(bits & (bits - 1)))
            .map(|bits| Queue::ALL[bits.trailing_zeros() as usize])
    }
}

/// What an instruction does to the bytes of LDS.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LdsAccess {
    /// It has been done once the instruction has left this queue.
    pub queue: Queue,
    /// Whether it reads them.
    pub reads: bool,
    /// Whether it writes them.
    pub writes: bool,
}

impl Codec {
    /// The queues that an instruction enters.
    pub fn queues(&self, instruction: &Instruction) -> Queues {
        let none = Queues::default();
        match (Unit::of(instruction), instruction.operation()) {
            (Unit::VectorMemory, _) => self.vector_memory_queues(instruction),
            (Unit::ScalarMemory, _) => none.with(Scalar, true).with(ScalarAddress, self.has(Feature::Gfx1250)),
            (Unit::DataShare, Operation::BarrierArriveAsync) => none.with(CopyIn, true),
            (Unit::DataShare, _) if instruction.family() == Family::LdsDirect => none.with(Parameter, true),
            (Unit::DataShare, _) => {
                let is_global = self.view(instruction).space() == Some(Space::Gds);
                none.with(Lds, !is_global).with(Gds, is_global).with(GdsData, is_global)
            }
            (Unit::Export, _) => none.with(Export, true),
            (_, Operation::SendMessage | Operation::SendMessageHalt | Operation::SendRequest(_)) => {
                none.with(Message, true)
            }
            // They answer as a scalar load does, the second in SCC.
            (_, Operation::BarrierState | Operation::BarrierSignalFirst) => none.with(Scalar, true),
            _ => none,
        }
    }

    /// As [`Codec::queues`] in gfx12's expert scheduling mode, where vector and memory instructions are not interlocked.
    pub fn expert_queues(&self, instruction: &Instruction) -> Queues {
        let (queues, unit, family) = (self.queues(instruction), Unit::of(instruction), instruction.family());
        queues
            .with(Arithmetic, matches!(unit, Unit::Vector | Unit::Matrix))
            .with(MemorySources, unit == Unit::VectorMemory && !queues.has(Tensor))
            .with(LdsSources, matches!(family, Family::Ds | Family::Flat))
    }

    fn vector_memory_queues(&self, instruction: &Instruction) -> Queues {
        let (none, pipe, view) = (Queues::default(), Pipe::of(instruction), self.view(instruction));
        // gfx7 and gfx8 have no global instructions, and code that knows its address is not in LDS uses flat ones instead.
        let may_be_lds = instruction.family() == Family::Flat && self.has(Feature::Gfx9);
        if may_be_lds && !self.has(Feature::Gfx10) {
            return none.with(FlatMemory, true).with(FlatLds, true);
        }
        let fills_lds = fills_lds(instruction.operation());
        let returns = || view.operands().any(|operand| operand.write.is_some());
        let queue = match (instruction.operation(), pipe) {
            _ if !self.has(Feature::Gfx10) => Some(Load),
            (Operation::CopyFromLds(_), _) => Some(CopyOut),
            (Operation::TensorToLds | Operation::TensorFromLds, _) => Some(Tensor),
            (_, Pipe::Async) => Some(CopyIn),
            (_, Pipe::Sampler) if self.has(Feature::Gfx12) => Some(Sample),
            (_, Pipe::Ray) if self.has(Feature::Gfx12) => Some(Ray),
            _ if fills_lds || pipe == Pipe::Invalidate || returns() => Some(Load),
            (Operation::Invalidate(_) | Operation::Prefetch(_) | Operation::TensorSave | Operation::TensorStop, _) => {
                None
            }
            _ => Some(Store),
        };
        let controls_cache = matches!(
            instruction.operation(),
            Operation::Invalidate(_) | Operation::WriteBack(_) | Operation::WriteBackInvalidate(_)
        );
        none.with(queue.unwrap_or(Load), queue.is_some())
            .with(Lds, may_be_lds && queue.is_some())
            .with(StoreData, !self.has(Feature::Gfx7) && view.operand(Role::Data).is_some())
            .with(VectorAddress, self.has(Feature::Gfx1250) && pipe != Pipe::Async && !controls_cache)
    }

    /// What an instruction does to LDS, if it is sure to touch it. A flat one may, which only its address tells.
    pub fn lds_access(&self, instruction: &Instruction) -> Option<LdsAccess> {
        use Operation::*;
        let (queue, reads, writes) = match instruction.operation() {
            operation if fills_lds(operation) => (Queue::Load, false, true),
            StoreFromLds => (Queue::Load, true, false),
            CopyToLds(_) | CopyMulticastToLds(_) => (CopyIn, false, true),
            CopyFromLds(_) => (CopyOut, true, false),
            TensorToLds => (Tensor, false, true),
            TensorFromLds => (Tensor, true, false),
            _ if instruction.family() != Family::Ds || self.view(instruction).space() != Some(Space::Lds) => {
                return None;
            }
            // These go through LDS's wiring, and leave its bytes alone.
            Nop | Swizzle | PushLanes | PullLanes | PullAnyLanes => return None,
            BarrierArriveAsync => (CopyIn, true, true),
            Load(_) | LoadHalf(..) | LoadPair(..) | LoadByLane | LoadTransposed(..) => (Lds, true, false),
            Store(_) | StoreHigh(_) | StorePair(..) | StoreByLane => (Lds, false, true),
            _ => (Lds, true, true),
        };
        Some(LdsAccess { queue, reads, writes })
    }
}

fn fills_lds(operation: Operation) -> bool {
    use Operation::*;
    matches!(operation, LoadToLds(_) | LoadByLaneToLds | LoadMulticastToLds(_) | LoadFormattedToLds(..))
}
