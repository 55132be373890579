//! Operands whose number has parts or a meaning of its own: hardware registers, messages and export targets.

use super::View;
use crate::operand::{Kind, hwreg, message};

/// The bits of a hardware register that `hwreg(...)` names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HardwareBits {
    /// The register's number.
    pub id: u8,
    /// The lowest of the bits.
    pub offset: u8,
    /// How many bits there are, from 1 to 32.
    pub size: u8,
}

impl HardwareBits {
    /// The `id` of the mode register.
    pub const MODE: u8 = 1;
    /// The `id` of the status register.
    pub const STATUS: u8 = 2;
    /// The `id` of the trap status register, before gfx12.
    pub const TRAP_STATUS: u8 = 3;
    /// The `id` of the register that has the wave's priority and halt bit, from gfx12 on.
    pub const STATE: u8 = 4;
    /// The `id`s of the registers that gather exceptions, from gfx12 on.
    pub const EXCEPTIONS: [u8; 2] = [17, 18];
    /// The `id` of the scheduling mode, from gfx12 on.
    pub const SCHEDULING: u8 = 26;

    /// Ones in the bits that it names.
    pub fn mask(self) -> u32 {
        (((1u64 << self.size) - 1) << self.offset) as u32
    }
}

/// What `sendmsg(...)` names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message {
    /// The message's number, whose meaning depends on the processor.
    pub id: u8,
    /// Its operation, before gfx11.
    pub operation: u8,
    /// Its stream, before gfx11.
    pub stream: u8,
    /// Whether it is `MSG_DEALLOC_VGPRS`, which gives up the wave's vector registers.
    pub frees_registers: bool,
}

/// Where an export goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ExportTarget {
    /// `mrt0` to `mrt7`.
    Colour(u8),
    /// `mrtz`.
    Depth,
    /// `null`.
    Null,
    /// `pos0` to `pos4`.
    Position(u8),
    /// `prim`.
    Primitive,
    /// `dual_src_blend0` and `dual_src_blend1`.
    Blend(u8),
    /// `param0` to `param31`.
    Parameter(u8),
    /// A code that no processor has a target for.
    Reserved(u8),
}

impl ExportTarget {
    /// Exports stay in order among colours (0), among positions (1), and among the rest (2).
    pub fn kind(self) -> u8 {
        match self {
            ExportTarget::Colour(_) | ExportTarget::Depth | ExportTarget::Null | ExportTarget::Reserved(..12) => 0,
            ExportTarget::Position(_) | ExportTarget::Reserved(12..20) => 1,
            _ => 2,
        }
    }
}

impl View<'_> {
    fn number_of(&self, kind: Kind) -> Option<u32> {
        let slot = self.form.layout().operands().iter().find(|slot| slot.kind == kind)?;
        Some(slot.read(&self.instruction.words))
    }

    /// The bits that `s_getreg` reads or `s_setreg` writes.
    pub fn hardware_bits(&self) -> Option<HardwareBits> {
        let [id, offset, size] = hwreg::parts(self.number_of(Kind::Hwreg)?).map(|part| part as u8);
        Some(HardwareBits { id, offset, size })
    }

    /// The message that it sends.
    pub fn message(&self) -> Option<Message> {
        let field = self.number_of(Kind::Message)?;
        let [id, operation, stream] = message::parts(self.codec, field).map(|part| part as u8);
        Some(Message { id, operation, stream, frees_registers: message::frees_registers(self.codec, field) })
    }

    /// Where it exports to.
    pub fn export_target(&self) -> Option<ExportTarget> {
        Some(match self.number_of(Kind::ExportTarget)? as u8 {
            code @ 0..8 => ExportTarget::Colour(code),
            8 => ExportTarget::Depth,
            9 => ExportTarget::Null,
            code @ 12..17 => ExportTarget::Position(code - 12),
            20 => ExportTarget::Primitive,
            code @ 21..23 => ExportTarget::Blend(code - 21),
            code @ 32.. => ExportTarget::Parameter(code - 32),
            code => ExportTarget::Reserved(code),
        })
    }
}
