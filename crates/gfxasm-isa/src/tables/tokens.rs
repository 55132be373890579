//! How the texts of common operands are numbered and described. The table generator uses this file too.

/// A row has every operand of one size: the 512 source codes, and again with AGPRs in place of the VGPRs.
pub(crate) const ROW: u16 = 1024;
pub(crate) const TOKEN_BYTES: u32 = 16;
/// A form with more operands has no plan.
pub(crate) const STEPS: usize = 5;

/// The word that describes a token. A step keeps some of its bits, and the steps' words are added up. So one sum has the
/// length of the text, the count of scalar sources, and whether any token is out of place.
pub(crate) mod fact {
    /// With the comma and the blank.
    pub const LENGTH: u32 = 15;
    /// Where these start: one past the last register that it names in 9 bits, and the registers' file in 2.
    pub const END: u32 = 4;
    pub const FILE: u32 = 13;
    /// It reaches the lanes over the constant bus.
    pub const SCALAR: u32 = 1 << 15;
    /// Its text is only a comma, and the literal is still to be written.
    pub const UNFINISHED: u32 = 1 << 18;
}

/// What a token is, in the top bits of its word. An operand takes some of these.
pub(crate) mod sort {
    pub const ANY: u32 = !0 << 21;
    /// A VGPR or an AGPR, by the number of its first register.
    pub const EVEN: u32 = 1 << 21;
    pub const ODD: u32 = 1 << 22;
    /// Aligned, and among those that every processor has.
    pub const SGPR: u32 = 1 << 23;
    pub const INTEGER: u32 = 1 << 24;
    pub const FLOAT: u32 = 1 << 25;
    pub const LITERAL: u32 = 1 << 26;
    /// The generator has a few more sorts above this one.
    pub const OFF: u32 = 1 << 27;

    pub const NUMBERED: u32 = EVEN | ODD | SGPR;
    /// These are in every row, with the same text.
    pub const CONSTANT: u32 = INTEGER | FLOAT | LITERAL;
}
