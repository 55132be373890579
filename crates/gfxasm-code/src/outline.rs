//! A rough set of registers, which tells in one test that an instruction has none of them.

use std::ops::{BitOr, BitOrAssign};

use gfxasm_isa::RegisterRange;

use crate::slots::{self, Slot};

/// A word for the scalar registers and one for the vector registers, in which several registers share each bit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Outline {
    scalars: u64,
    vectors: u64,
}

impl Outline {
    /// That of a range.
    #[inline]
    pub fn of(registers: RegisterRange) -> Outline {
        let start = slots::of_file(registers.file).0;
        Outline::at(start, slots::ones(registers.count.min(64)).rotate_left(registers.first.into()))
    }

    /// That of some slots. `chosen` has a bit for each, from `first` on.
    #[inline]
    pub fn at(first: Slot, chosen: u64) -> Outline {
        let bits = chosen.rotate_left(first.into());
        let vectors = std::hint::select_unpredictable(slots::is_vector(first), bits, 0);
        Outline { scalars: bits ^ vectors, vectors }
    }

    /// False only if the two have no register in common.
    #[inline]
    pub fn may_meet(self, other: Outline) -> bool {
        self.scalars & other.scalars | self.vectors & other.vectors != 0
    }

    /// Whether it has a register that the whole wave shares.
    #[inline]
    pub fn has_scalars(self) -> bool {
        self.scalars != 0
    }

    /// Whether it has a vector or an accumulation register.
    #[inline]
    pub fn has_vectors(self) -> bool {
        self.vectors != 0
    }
}

impl BitOr for Outline {
    type Output = Outline;

    #[inline]
    fn bitor(self, other: Outline) -> Outline {
        Outline { scalars: self.scalars | other.scalars, vectors: self.vectors | other.vectors }
    }
}

impl BitOrAssign for Outline {
    #[inline]
    fn bitor_assign(&mut self, other: Outline) {
        *self = *self | other;
    }
}

impl FromIterator<Outline> for Outline {
    #[inline]
    fn from_iter<I: IntoIterator<Item = Outline>>(parts: I) -> Outline {
        parts.into_iter().fold(Outline::default(), BitOr::bitor)
    }
}

#[cfg(test)]
mod tests {
    use gfxasm_isa::RegisterFile::*;

    use super::*;
    use crate::slots::Span;

    #[test]
    fn a_range_meets_each_of_its_registers_and_slots_but_not_the_next() {
        for (file, size) in [(Scalar, 106), (Vector, 1024), (Accumulator, 256), (Trap, 16), (Vcc, 2), (FlatScratch, 2)]
        {
            for (first, count) in (0..size).flat_map(|first| [1, 2, 32].map(|count| (first, count.min(size - first)))) {
                let range = RegisterRange::new(file, first, count);
                let meets = |number| Outline::of(range).may_meet(Outline::of(RegisterRange::new(file, number, 1)));
                assert!((first..range.end()).all(meets) && !meets(range.end()), "{range}");
                assert!(
                    Span::of(range).slots().all(|slot| Outline::at(slot, 1).may_meet(Outline::of(range))),
                    "{range}"
                );
            }
        }
    }
}
