//! The registers that an instruction reads and writes, whether or not its text names them.

use crate::operand::register::Register;
use crate::operand::{Kind, Slot, Type, export, flag, image, source};
use crate::tables::{Encoding, Form, Known, effect, traits};
use crate::{Codec, Feature, Instruction, RegisterFile, RegisterRange, Unit};

/// The number of the mode register in `hwreg(...)`.
const HWREG_MODE: u32 = 1;
const MESSAGE_DEALLOC_VGPRS: u32 = 3;
/// SDWA's selectors of the low and the high 16 bits, and of all 32. Those before them select bytes.
const WORD_0: u32 = 4;
const WORD_1: u32 = 5;
const DWORD: u32 = 6;
const UNUSED_PRESERVE: u32 = 2;

/// What is done to a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action {
    /// It is read.
    Read,
    /// It is overwritten: a vector register in the lanes that `exec` enables.
    Write,
    /// It is written, but some of its old value can remain, as after `v_writelane` or `s_cmov`.
    Merge,
}

/// 16 bits of a vector register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Half {
    /// Bits 0 to 15.
    Low,
    /// Bits 16 to 31.
    High,
}

impl Half {
    /// `.l` or `.h`.
    pub fn suffix(self) -> &'static str {
        if self == Half::High { ".h" } else { ".l" }
    }
}

/// One use of a range of registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Access {
    /// The registers. [`Codec::with_vgpr_msb`] gives gfx1250's their full numbers.
    pub registers: RegisterRange,
    /// What is done to them.
    pub action: Action,
    /// The half, where the other one is left alone.
    pub half: Option<Half>,
    /// The operand's position in the text, from 0, and on through a dual instruction. `None` if it is implicit.
    pub operand: Option<u8>,
}

impl Instruction {
    /// The name of the field that holds an operand, such as `src0` or `vdata`. `None` where no field does.
    pub fn operand_field(&self, operand: u8) -> Option<&'static str> {
        let slot = self.forms().flat_map(|form| form.layout().operands()).nth(operand.into())?;
        slot.field.exists().then(|| slot.keyword.as_str())
    }

    /// Whether an operand holds a bit for each lane: a carry, a choice or the result of a comparison.
    pub fn operand_is_mask(&self, operand: u8) -> bool {
        let slot = self.forms().flat_map(|form| form.layout().operands()).nth(operand.into());
        slot.is_some_and(|slot| slot.kind == Kind::Vcc || slot.has(flag::MASK))
    }

    /// Whether it picks registers by an index at run time, or turns that on, so that its accesses are not the truth.
    #[inline]
    pub fn indexes_registers(&self) -> bool {
        let effects = self.form().effects();
        (effects.reads | effects.writes) & effect::INDEXED != 0
    }
}

impl Codec {
    /// Calls `visit` for each read and write: those of the operands in their order, then the implicit ones. All reads
    /// take place before any write. The image address of [`Codec::registers`] has the same limit here. Use a
    /// strict codec: LLVM's dialects do not always see halves.
    ///
    /// ```
    /// use gfxasm_isa::{Action, Codec};
    ///
    /// let codec = Codec::strict("gfx942".parse()?);
    /// let instruction = codec.decode(&[0x6a, 0x20, 0x86, 0xbe])?; // s_and_saveexec_b64 s[6:7], vcc
    /// let mut written = Vec::new();
    /// codec.accesses(&instruction, &mut |access| {
    ///     if access.action == Action::Write {
    ///         written.push(access.registers.to_string());
    ///     }
    /// });
    /// assert_eq!(written, ["s[6:7]", "exec", "scc"]);
    /// # Ok::<(), Box<dyn core::error::Error>>(())
    /// ```
    pub fn accesses(&self, instruction: &Instruction, visit: &mut dyn FnMut(Access)) {
        let mut walk = Walk { codec: self, instruction, form: instruction.form(), operand: 0, visit };
        let (mut reads, mut writes) = (0, 0);
        for form in instruction.forms() {
            walk.form = form;
            let names_vcc = walk.operands();
            let implied = |of, effect| if form.layout().has(of) { effect } else { 0 };
            reads |= form.effects().reads | implied(traits::READS_M0, effect::M0);
            reads |= if names_vcc { 0 } else { implied(traits::READS_VCC, effect::VCC) };
            writes |= form.effects().writes;
        }
        reads |= if instruction.field(Known::Gds) != 0 { effect::M0 } else { 0 };
        if reads & effect::M0 != 0 && self.has(Feature::Gfx11) && frees_registers(instruction) {
            reads &= !effect::M0;
        }
        walk.implicit(reads, Action::Read);
        walk.implicit(writes, Action::Write);
    }
}

struct Walk<'a> {
    codec: &'a Codec,
    instruction: &'a Instruction,
    form: &'static Form,
    operand: u8,
    visit: &'a mut dyn FnMut(Access),
}

impl Walk<'_> {
    /// Returns whether one of them is `vcc` as a source.
    fn operands(&mut self) -> bool {
        let mut names_vcc = false;
        for (position, slot) in self.form.layout().operands().iter().enumerate() {
            match slot.kind {
                Kind::Source => self.register_operand(position, slot),
                Kind::Vcc => {
                    let action = if slot.has(flag::WRITE) { Action::Write } else { Action::Read };
                    names_vcc |= action == Action::Read;
                    let registers = RegisterRange::new(RegisterFile::Vcc, 0, self.codec.mask_registers());
                    (self.visit)(Access { registers, action, half: None, operand: Some(self.operand) });
                }
                Kind::ImageAddress => {
                    for part in image::address(self.codec, self.instruction, slot) {
                        self.report(slot, part, Action::Read, None);
                    }
                }
                Kind::ExportSource => {
                    if let Some(register) = export::source(self.instruction, slot) {
                        self.report(slot, register, Action::Read, None);
                    }
                }
                _ => {}
            }
            self.operand += 1;
        }
        names_vcc
    }

    fn register_operand(&mut self, position: usize, slot: &Slot) {
        let (register, effects) = (source::read(self.codec, self.instruction, slot), self.form.effects());
        if slot.has(flag::WRITE) {
            let (action, half) = self.result(slot, register);
            let accumulates = effects.reads & effect::RESULT != 0 || self.form.layout().has(traits::ACCUMULATES);
            if accumulates || slot.has(flag::UPDATED) {
                self.report(slot, register, Action::Read, half.or(is_short(slot).then_some(Half::Low)));
            }
            return self.report(slot, register, action, half);
        }
        let half = self.source_half(slot, register);
        self.report(slot, register, Action::Read, half);
        if position == 1 && effects.writes & effect::SOURCE != 0 {
            self.report(slot, register, Action::Write, half);
        } else if position == 0 && effects.writes & (effect::RETURNED | effect::RETURNED_HALF) != 0 && self.returns() {
            let count = register.count >> u8::from(effects.writes & effect::RETURNED_HALF != 0);
            self.report(slot, Register { count, ..register }, Action::Write, None);
        }
    }

    /// Whether an atomic gives back the old value.
    fn returns(&self) -> bool {
        let format = self.instruction.format();
        [Known::Glc, Known::Sc0, Known::Th].iter().any(|&name| self.instruction.words.get(format.field(name)) & 1 != 0)
    }

    fn result(&self, slot: &Slot, register: Register) -> (Action, Option<Half>) {
        let (layout, writes) = (self.form.layout(), self.form.effects().writes);
        let field = |name| self.instruction.field(name);
        let mut keeps = writes & (effect::PART | effect::INDEXED) != 0;
        if !register.is_vector() {
            return (if keeps { Action::Merge } else { Action::Write }, None);
        }
        // A fault writes only the status word, and DPP skips the lanes that are masked or have no source.
        keeps |= field(Known::Tfe) != 0;
        keeps |= layout.format().field(Known::RowMask).exists()
            && (field(Known::RowMask) & field(Known::BankMask) != 15 || field(Known::Bc) == 0);
        let selected = field(Known::DstSel);
        let half = match register.half {
            Some(is_high) => Some(is_high),
            None if writes & (effect::LOW | effect::HIGH) != 0 => Some(writes & effect::HIGH != 0),
            None if field(Known::DstUnused) == UNUSED_PRESERVE && selected != DWORD => {
                keeps |= selected < WORD_0;
                Some(selects_high(selected))
            }
            // Before gfx10, a 16-bit result clears the high half unless the instruction has `op_sel`.
            None if is_short(slot) && layout.encoding != Encoding::Sdwa => {
                let selects = layout.used.get(layout.format().field(Known::Opsel)) != 0;
                (selects || self.codec.has(Feature::Gfx10)).then(|| field(Known::Opsel) & 8 != 0)
            }
            None => None,
        };
        (if keeps { Action::Merge } else { Action::Write }, half.map(half_of))
    }

    fn source_half(&self, slot: &Slot, register: Register) -> Option<Half> {
        if register.half.is_some() || !register.is_vector() || register.count != 1 {
            return register.half.map(half_of);
        }
        let index = || ["src0", "src1", "src2"].iter().position(|name| slot.keyword.as_str().ends_with(name));
        if self.form.layout().encoding == Encoding::Sdwa {
            let selected = self.instruction.field(if index()? == 0 { Known::Src0Sel } else { Known::Src1Sel });
            return (selected != DWORD || is_short(slot)).then(|| half_of(selects_high(selected)));
        }
        let selected = || self.instruction.field(Known::Opsel) >> index().unwrap_or(0) & 1 != 0;
        if slot.has(flag::MIXED) {
            let is_half = |slot: &Slot| self.instruction.words.get(slot.bit(index().unwrap_or(0))) != 0;
            let widths = self.form.layout().modifiers().iter().find(|slot| slot.keyword.is(b"op_sel_hi"));
            return widths.is_some_and(is_half).then(|| half_of(selected()));
        }
        is_short(slot).then(|| half_of(selected()))
    }

    fn report(&mut self, slot: &Slot, register: Register, action: Action, half: Option<Half>) {
        let operand = Some(self.operand);
        if !register.is_vector() {
            let visit = |registers| (self.visit)(Access { registers, action, half: None, operand });
            return register.scalar_ranges(self.codec, visit);
        }
        if let Some(mut registers) = register.general(self.codec) {
            if self.codec.vgpr_msb != 0 {
                registers.first += 256 * source::high_bits(self.codec, self.form, slot);
            }
            (self.visit)(Access { registers, action, half, operand });
        }
    }

    fn implicit(&mut self, mut effects: u16, action: Action) {
        if effects & effect::HWREG != 0 && self.instruction.words()[0] & 63 == HWREG_MODE {
            effects |= effect::MODE;
        }
        // `s_and_saveexec_b32` and its kin work on as much of `exec` as their result holds.
        let exec = match self.form.layout().operands().first() {
            Some(result) if self.form.effects().unit == Unit::Scalar => result.registers[0].into(),
            _ => self.codec.mask_registers(),
        };
        let files = [
            (effect::EXEC, RegisterFile::Exec, exec),
            (effect::VCC, RegisterFile::Vcc, self.codec.mask_registers()),
            (effect::SCC, RegisterFile::Scc, 1),
            (effect::M0, RegisterFile::M0, 1),
            (effect::MODE, RegisterFile::Mode, 1),
            (effect::FLAT_SCRATCH, RegisterFile::FlatScratch, 2),
        ];
        for (effect, file, count) in files {
            if effects & effect != 0 {
                let action = if effect == effect::MODE && action == Action::Write { Action::Merge } else { action };
                (self.visit)(Access {
                    registers: RegisterRange::new(file, 0, count),
                    action,
                    half: None,
                    operand: None,
                });
            }
        }
    }
}

/// Whether it sends `MSG_DEALLOC_VGPRS`, which has no payload.
fn frees_registers(instruction: &Instruction) -> bool {
    let first = instruction.layout().operands().first();
    first.is_some_and(|slot| slot.kind == Kind::Message && slot.read(&instruction.words) == MESSAGE_DEALLOC_VGPRS)
}

/// Whether the operand is one 16-bit value.
fn is_short(slot: &Slot) -> bool {
    matches!(slot.ty, Type::I16 | Type::F16 | Type::Bf16) && slot.registers == [1, 1]
}

fn selects_high(selector: u32) -> bool {
    matches!(selector, 2 | 3 | WORD_1)
}

fn half_of(is_high: bool) -> Half {
    if is_high { Half::High } else { Half::Low }
}
