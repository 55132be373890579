//! The addresses that code computes from the program counter.

use crate::values::Line;
use crate::{Program, Region, Step};

/// An instruction that holds the distance to an address, or a part of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reference {
    /// The instruction's offset in its section.
    pub site: u64,
    /// The offset in that section that the distance counts from.
    pub base: u64,
    /// The address that is reached.
    pub target: u64,
    /// How the instruction holds the distance.
    pub form: Form,
}

/// How an instruction holds `target - base`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Form {
    /// As a 16-bit count of words.
    Branch,
    /// Its literal is the distance, or the low half of it, less `bias`.
    Low {
        /// What the code adds to the literal.
        bias: i64,
    },
    /// Its literal is the high half.
    High,
    /// Its literal is the low half of `base - target`.
    NegatedLow,
    /// Its literal is the high half of `base - target`.
    NegatedHigh,
    /// As an inline constant, which cannot follow a change.
    Fixed,
}

/// What [`Region::references`] finds.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct References {
    /// In the order of their sites.
    pub found: Vec<Reference>,
}

impl References {
    /// The reference of the instruction at this offset.
    pub fn at(&self, site: u64) -> Option<&Reference> {
        self.found.binary_search_by_key(&site, |reference| reference.site).ok().map(|index| &self.found[index])
    }
}

impl Step<'_> {
    /// The reference of a branch.
    #[inline(always)]
    pub fn branch(&self) -> Option<Reference> {
        let target = self.address.wrapping_add_signed(self.decoded.as_ref().ok()?.branch_distance()?);
        Some(Reference { site: self.offset, base: self.end(), target, form: Form::Branch })
    }
}

impl<'a> Region<'a> {
    /// Its branches, and the sums that follow each `s_getpc`. Relocations are not looked at.
    pub fn references(&self) -> References {
        self.find_references(true)
    }

    /// The addresses that all the code computes from the program counter, and if asked its branches.
    pub fn find_references(&self, with_branches: bool) -> References {
        self.references_and(with_branches, |_| ())
    }

    /// As [`Region::find_references`]. `look` gets each step, which saves decoding it again.
    #[inline]
    pub fn references_and(&self, with_branches: bool, mut look: impl FnMut(&Step<'a>)) -> References {
        let (mut found, mut line) = (Vec::new(), Line::new(self));
        for step in self.steps() {
            look(&step);
            found.extend(with_branches.then(|| step.branch()).flatten());
            line.pass(&step);
        }
        found.extend(line.finish());
        found.sort_by_key(|reference| reference.site);
        References { found }
    }
}

impl Program<'_> {
    /// As [`Region::references`], without those whose bits a relocation has yet to fill in.
    pub fn references(&self, region: &Region) -> References {
        let mut references = region.references();
        references.found.retain(|reference| self.is_settled(region, reference));
        references
    }

    /// Whether no relocation has yet to fill in the reference's bits.
    #[inline]
    pub fn is_settled(&self, region: &Region, reference: &Reference) -> bool {
        let field = reference.site + if reference.form == Form::Branch { 0 } else { 4 };
        !self.object().is_relocatable() || self.relocations_in(region.section, field, field + 4).is_empty()
    }
}
