//! What each register holds at one point of a function.

use gfxasm_isa::{RegisterFile, RegisterRange};

use crate::Place;

const VECTORS: u32 = 256;
const ACCUMULATORS: u32 = VECTORS + 1024;
const LANES: u32 = ACCUMULATORS + 256;

/// One 32-bit register, or one lane of a vector register, where compilers spill scalars.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Location(u32);

impl Location {
    pub const SCC: Location = Location(VECTORS - 1);

    /// The first register of a range.
    pub fn of(registers: RegisterRange) -> Location {
        let start = match registers.file {
            RegisterFile::Scalar => 0,
            RegisterFile::Trap => 128,
            RegisterFile::Vector => VECTORS,
            RegisterFile::Accumulator => ACCUMULATORS,
            RegisterFile::Scc => return Location::SCC,
            named => 160 + 2 * named as u32,
        };
        Location(start).plus(registers.first)
    }

    pub fn each(registers: RegisterRange) -> impl Iterator<Item = Location> {
        (0..registers.count).map(move |index| Location::of(registers).plus(index))
    }

    pub fn plus(self, count: u16) -> Location {
        Location(self.0 + u32::from(count))
    }

    pub fn lane(self, lane: u32) -> Location {
        Location(LANES + 64 * (self.0 + 1) + lane)
    }

    pub fn is_vector(self) -> bool {
        (VECTORS..LANES).contains(&self.0)
    }
}

/// A constant, with the instruction that holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Term {
    pub site: u64,
    pub value: i64,
    /// What the code has added to the literal. `None` for an inline constant.
    pub bias: Option<i64>,
    /// Whether the register holds `value` without its sign.
    pub is_absolute: bool,
}

/// A constant that has been added to the program counter, or subtracted from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Sum {
    pub term: Term,
    /// The offset that the program counter had.
    pub base: u64,
    pub is_subtracted: bool,
    /// Whether the instruction that adds holds the constant itself.
    pub is_direct: bool,
}

/// Literals of which each path has brought one. They are in order, each as its instruction's offset and its bias.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Literals {
    all: [(u32, i32); Literals::MOST],
    count: u8,
}

impl Literals {
    const MOST: usize = 8;

    fn of(term: Term) -> Option<Literals> {
        let only = (term.site.try_into().ok()?, term.bias.filter(|_| !term.is_absolute)?.try_into().ok()?);
        Some(Literals { all: [only; Literals::MOST], count: 1 })
    }

    /// Each instruction's offset, and what the code has added to its literal.
    pub fn each(self) -> impl Iterator<Item = (u64, i64)> {
        self.all.into_iter().take(self.count.into()).map(|(site, bias)| (site.into(), bias.into()))
    }

    fn with(self, other: Literals) -> Option<Literals> {
        let mut both = [&self.all[..self.count.into()], &other.all[..other.count.into()]].concat();
        both.sort_unstable();
        both.dedup();
        let all = std::array::from_fn(|index| *both.get(index).unwrap_or(&both[0]));
        (both.len() <= Literals::MOST).then_some(Literals { all, count: both.len() as u8 })
    }
}

/// Of an address, only the low half is followed: no edit is large enough to change the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Value {
    /// Given to the function, or loaded. If it is an address of code, it is a whole one.
    Opaque,
    /// A result of arithmetic, on at least one path.
    Computed,
    Number(Term),
    OneOf(Literals),
    /// The high word of the 64-bit number that the constant at this offset stands for.
    HighOf(u64),
    /// What the `s_getpc` that ends at this offset gave.
    Pc(u64),
    /// In SCC: the carry out of a sum's low half.
    Carry(Sum),
    /// The same for one of several literals, each added to what the `s_getpc` that ends at this offset gave.
    Carries(u64, Literals),
    /// An address that is not in this file's code, by the offset of the instruction that holds its distance; or what
    /// was loaded from there.
    Outside {
        site: u64,
        is_loaded: bool,
    },
    /// The start of a function.
    Function(Place),
    /// Another place in the code, or with `None` one of several. It is spent once a jump has gone through it.
    Label {
        place: Option<Place>,
        is_spent: bool,
    },
    /// What a call left for its return.
    Return {
        is_local: bool,
    },
    /// An address of code on one path, and something else on another.
    Mixed,
}

impl Value {
    pub fn is_code_address(self) -> bool {
        matches!(self, Value::Pc(_) | Value::Function(_) | Value::Label { .. } | Value::Return { .. } | Value::Mixed)
    }

    /// A literal that the code has added to may be an absolute address, so that counts too.
    pub fn is_computed(self) -> bool {
        self == Value::Computed || self.literals().is_some_and(|literals| literals.each().any(|(_, bias)| bias != 0))
    }

    fn literals(self) -> Option<Literals> {
        match self {
            Value::Number(term) => Literals::of(term),
            Value::OneOf(literals) => Some(literals),
            _ => None,
        }
    }

    fn carries(self) -> Option<(u64, Literals)> {
        match self {
            Value::Carry(sum) if !sum.is_subtracted => Some((sum.base, Literals::of(sum.term)?)),
            Value::Carries(base, literals) => Some((base, literals)),
            _ => None,
        }
    }

    /// Whether it is an address that only makes sense to code that knows what lies around it. Pointers to functions
    /// and return addresses are made to be handed on, and compilers leave spent labels behind.
    pub fn must_stay_in_sight(self) -> bool {
        matches!(self, Value::Pc(_) | Value::Label { is_spent: false, .. } | Value::Mixed)
    }

    /// What a register holds where two paths meet.
    pub fn join(self, other: Value) -> Value {
        use Value::*;
        match (self, other) {
            _ if self == other => self,
            (Carry(_) | Carries(..), _) | (_, Carry(_) | Carries(..)) => {
                let both = self.carries().zip(other.carries()).filter(|(own, more)| own.0 == more.0);
                both.and_then(|((base, own), (_, more))| Some(Carries(base, own.with(more)?))).unwrap_or(Mixed)
            }
            (Mixed | Pc(_), _) | (_, Mixed | Pc(_)) => Mixed,
            (Label { place, is_spent }, Label { place: second, is_spent: also }) => {
                Label { place: place.filter(|_| place == second), is_spent: is_spent && also }
            }
            (Label { is_spent: false, .. }, rest) | (rest, Label { is_spent: false, .. }) => match rest {
                _ if rest.is_computed() => Mixed,
                _ => Label { place: None, is_spent: false },
            },
            _ => match self.literals().zip(other.literals()).and_then(|(own, more)| own.with(more)) {
                Some(literals) => OneOf(literals),
                None if self.is_computed() || other.is_computed() => Computed,
                None => Opaque,
            },
        }
    }
}

/// Most registers are opaque or computed, and take one bit.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct State {
    computed: [u64; LANES as usize / 64],
    /// In order.
    others: Vec<(Location, Value)>,
}

impl State {
    fn find(&self, location: Location) -> Result<usize, usize> {
        self.others.binary_search_by_key(&location, |entry| entry.0)
    }

    pub fn get(&self, location: Location) -> Value {
        let word = self.computed.get(location.0 as usize / 64).unwrap_or(&0);
        let plain = if word >> (location.0 % 64) & 1 == 1 { Value::Computed } else { Value::Opaque };
        self.find(location).map_or(plain, |index| self.others[index].1)
    }

    /// Leaves the lanes of a vector register as they are.
    pub fn set(&mut self, location: Location, value: Value) {
        let mut needs_entry = value != Value::Opaque;
        if let Some(word) = self.computed.get_mut(location.0 as usize / 64) {
            let is_computed = value == Value::Computed;
            *word = *word & !(1 << (location.0 % 64)) | u64::from(is_computed) << (location.0 % 64);
            needs_entry &= !is_computed;
        }
        match (self.find(location), needs_entry) {
            (Ok(index), true) => self.others[index].1 = value,
            (Ok(index), false) => drop(self.others.remove(index)),
            (Err(index), true) => self.others.insert(index, (location, value)),
            (Err(_), false) => {}
        }
    }

    /// Sets a register with all its lanes.
    pub fn overwrite(&mut self, register: Location, value: Value) {
        self.others.drain(self.lane_entries(register));
        self.set(register, value);
    }

    fn lane_entries(&self, register: Location) -> std::ops::Range<usize> {
        let start = |lane| self.others.partition_point(|entry| entry.0 < register.lane(lane));
        start(0)..start(64)
    }

    pub fn lanes(&self, register: Location) -> impl Iterator<Item = Value> {
        self.others[self.lane_entries(register)].iter().map(|entry| entry.1)
    }

    /// Whether a register holds a value that is neither opaque nor computed, and that `test` accepts.
    pub fn holds(&self, test: impl Fn(Value) -> bool) -> bool {
        self.others.iter().any(|&(location, value)| location != Location::SCC && test(value))
    }

    /// As `holds`, for the vector registers and their lanes.
    pub fn vectors_hold(&self, test: impl Fn(Value) -> bool) -> bool {
        self.others.iter().any(|&(location, value)| location.0 >= VECTORS && test(value))
    }

    /// Whether a register holds the program counter, or a sum with it lacks its high half.
    pub fn is_in_sum(&self) -> bool {
        self.others.iter().any(|entry| matches!(entry.1, Value::Pc(_) | Value::Carry(_) | Value::Carries(..)))
    }

    /// A callee may leave its results in any vector register.
    pub fn forget_vectors(&mut self) {
        self.computed[VECTORS as usize / 64..].fill(0);
        self.others.retain(|entry| !entry.0.is_vector());
    }

    /// Takes in another path, and gives whether anything changed.
    pub fn join(&mut self, other: &State) -> bool {
        if self == other {
            return false;
        }
        let before = self.clone();
        self.computed.iter_mut().zip(other.computed).for_each(|(word, more)| *word |= more);
        for &(location, _) in before.others.iter().chain(&other.others) {
            self.set(location, before.get(location).join(other.get(location)));
        }
        *self != before
    }
}
