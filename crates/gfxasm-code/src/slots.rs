//! A number for each register, and sets of them that take a whole operand in one step.

use gfxasm_isa::{RegisterFile, RegisterRange};

/// The number of one register.
pub type Slot = u16;

/// That of `exec_lo`.
pub const EXEC: Slot = 126;
const ACCUMULATORS: Slot = 128;
const VECTORS: Slot = ACCUMULATORS + 256;
/// One past the last slot.
pub const END: Slot = VECTORS + 1024;
/// With one to spare, so that a span can always touch two.
const WORDS: usize = END as usize / 64 + 1;

/// A file's first slot, and how many it has.
#[inline(always)]
pub(crate) fn of_file(file: RegisterFile) -> (Slot, u16) {
    // Files cannot be predicted, so this is a table and no `match`.
    const FILES: [(Slot, u16); 16] = {
        let mut files = [(124, 0); _];
        files[RegisterFile::Scalar as usize] = (0, 106);
        files[RegisterFile::Vcc as usize] = (106, 2);
        files[RegisterFile::Trap as usize] = (108, 16);
        files[RegisterFile::M0 as usize] = (124, 1);
        files[RegisterFile::Scc as usize] = (125, 1);
        files[RegisterFile::Exec as usize] = (EXEC, 2);
        files[RegisterFile::Accumulator as usize] = (ACCUMULATORS, 256);
        files[RegisterFile::Vector as usize] = (VECTORS, 1024);
        files
    };
    FILES[file as usize]
}

#[inline(always)]
pub(crate) fn is_vector(slot: Slot) -> bool {
    slot >= ACCUMULATORS
}

/// Up to 64 consecutive slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    /// The first.
    pub first: Slot,
    /// How many there are.
    pub count: u16,
}

impl Span {
    /// Empty for `mode`, `flat_scratch` and the other registers that no analysis follows.
    #[inline]
    pub fn of(registers: RegisterRange) -> Span {
        let (start, size) = of_file(registers.file);
        let first = registers.first.min(size - u16::from(size > 0));
        Span { first: start + first, count: registers.count.min(size - first).min(64) }
    }

    /// That of one slot.
    pub fn one(slot: Slot) -> Span {
        Span { first: slot, count: 1 }
    }

    /// Its slots.
    pub fn slots(self) -> std::ops::Range<Slot> {
        self.first..self.first + self.count
    }

    /// A bit for each of its slots that `other` has too.
    #[inline]
    pub fn shared_with(self, other: Span) -> u64 {
        let (first, end) = (self.first.max(other.first), self.slots().end.min(other.slots().end));
        if first < end { ones(end - first) << (first - self.first) } else { 0 }
    }

    /// A bit for each of its slots.
    #[inline]
    pub fn all(self) -> u64 {
        ones(self.count)
    }
}

#[inline]
pub(crate) fn ones(count: u16) -> u64 {
    !u64::MAX.unbounded_shl(count.into())
}

/// A set of slots.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Slots([u64; WORDS]);

impl Slots {
    /// The empty set.
    pub const NONE: Slots = Slots([0; WORDS]);
    /// The full set.
    pub const ALL: Slots = Slots([u64::MAX; WORDS]);

    /// A bit for each slot of the span that the set has.
    #[inline]
    pub fn among(&self, span: Span) -> u64 {
        let word = usize::from(span.first / 64);
        let pair = u128::from(self.0[word + 1]) << 64 | u128::from(self.0[word]);
        (pair >> (span.first % 64)) as u64 & span.all()
    }

    /// Adds the slots of the span that have their bit in `chosen`.
    #[inline]
    pub fn insert_some(&mut self, span: Span, chosen: u64) {
        let (word, pair) = (usize::from(span.first / 64), u128::from(chosen) << (span.first % 64));
        self.0[word] |= pair as u64;
        self.0[word + 1] |= (pair >> 64) as u64;
    }

    /// Adds the span's slots.
    #[inline]
    pub fn insert(&mut self, span: Span) {
        self.insert_some(span, span.all());
    }

    /// Takes the span's slots out.
    #[inline]
    pub fn remove(&mut self, span: Span) {
        let (word, pair) = (usize::from(span.first / 64), u128::from(span.all()) << (span.first % 64));
        self.0[word] &= !(pair as u64);
        self.0[word + 1] &= !((pair >> 64) as u64);
    }

    /// Whether the slot is in it.
    #[inline]
    pub fn has(&self, slot: Slot) -> bool {
        self.among(Span::one(slot)) != 0
    }

    /// Adds the other's slots, and gives whether it has grown.
    #[inline]
    pub fn include(&mut self, other: &Slots) -> bool {
        let grows = !self.includes(other);
        self.0.iter_mut().zip(&other.0).for_each(|(word, more)| *word |= more);
        grows
    }

    /// Whether it has all of the other's slots.
    #[inline]
    pub fn includes(&self, other: &Slots) -> bool {
        self.0.iter().zip(&other.0).fold(0, |missing, (word, more)| missing | more & !word) == 0
    }
}

/// A value for each of a few registers.
#[derive(Clone)]
pub struct Holdings<V>(Vec<(Slot, V)>);

impl<V: Copy + PartialEq> Holdings<V> {
    /// With no value.
    pub const NONE: Holdings<V> = Holdings(Vec::new());

    /// In the order of their slots.
    pub fn all(&self) -> &[(Slot, V)] {
        &self.0
    }

    #[inline]
    fn positions(&self, span: Span) -> std::ops::Range<usize> {
        let start = self.0.partition_point(|entry| entry.0 < span.first);
        start..start + self.0[start..].iter().take_while(|entry| entry.0 < span.slots().end).count()
    }

    /// Those of the span.
    pub fn within(&self, span: Span) -> &[(Slot, V)] {
        &self.0[self.positions(span)]
    }

    /// The value of one slot.
    pub fn get(&self, slot: Slot) -> Option<V> {
        self.within(Span::one(slot)).first().map(|entry| entry.1)
    }

    /// Gives a slot its value.
    pub fn set(&mut self, slot: Slot, value: V) {
        match self.0.binary_search_by_key(&slot, |entry| entry.0) {
            Ok(index) => self.0[index].1 = value,
            Err(index) => self.0.insert(index, (slot, value)),
        }
    }

    /// Forgets the span's values.
    #[inline]
    pub fn remove(&mut self, span: Span) {
        let positions = self.positions(span);
        if !positions.is_empty() {
            self.0.drain(positions);
        }
    }

    /// Forgets the values that are not to be kept.
    pub fn retain(&mut self, keep: impl Fn(Slot, V) -> bool) {
        self.0.retain(|&(slot, value)| keep(slot, value));
    }

    /// The values that the other does not have in the same slot.
    pub fn without<'a>(&'a self, other: &'a Holdings<V>) -> impl Iterator<Item = (Slot, V)> {
        let mut others = other.0.iter().peekable();
        self.0.iter().copied().filter(move |own| {
            while others.next_if(|entry| entry.0 < own.0).is_some() {}
            others.next_if(|entry| entry.0 == own.0) != Some(own)
        })
    }

    /// Keeps what the other has too, and gives whether anything has gone.
    pub fn meet(&mut self, other: &Holdings<V>) -> bool {
        let before = self.0.len();
        self.0.retain(|&(slot, own)| other.get(slot) == Some(own));
        self.0.len() < before
    }
}
