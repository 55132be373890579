//! Finds the properties of an instruction that the classes of hazards ask about.

use gfxasm_isa::hazards::{Kind, Property, Property::*, role};
use gfxasm_isa::{
    Codec, Counter, Family, Feature, HardwareBits, Instruction, Modifier, Operation, Place, RegisterFile,
};
use gfxasm_isa::{RegisterRange, Role, Space, Special, Unit, View, Wait, Wave};

use crate::check::in_flight::{Code, Use, VECTOR_FILES, file_bit};

const WAITS: [(Counter, Property); 9] = [
    (Counter::DepctrVaVdst, NoVaVdst),
    (Counter::DepctrVaSdst, NoVaSdst),
    (Counter::DepctrVaVcc, NoVaVcc),
    (Counter::DepctrSaSdst, NoSaSdst),
    (Counter::DepctrVmVsrc, NoVmVsrc),
    (Counter::Vmcnt, NoVmcnt),
    (Counter::Expcnt, NoExpcnt),
    (Counter::Lgkmcnt, NoLgkmcnt),
    (Counter::Vscnt, NoVscnt),
];
const STORES_BEFORE: usize = 4;
/// In the mode register.
const VSKIP: u32 = 1 << 28;
/// On gfx125x, a write to this scalar register or the next disturbs reads of the scratch base.
const SCRATCH_BASE: u16 = 102;

pub(super) fn kind_of(code: &Code, index: usize, instruction: &Instruction) -> Kind {
    let (mut kind, codec) = (Kind::new(instruction), code.codec());
    match Unit::of(instruction) {
        Unit::Vector | Unit::Matrix => {
            vector(&mut kind, codec, instruction, code.uses_in(index, !file_bit(RegisterFile::Vector), !0))
        }
        Unit::VectorMemory | Unit::ScalarMemory | Unit::DataShare => {
            memory(&mut kind, codec, instruction, code.uses(index));
            kind.set(OverwritesSource, overwrites_source(code, index));
        }
        Unit::Control => control(&mut kind, codec.view(instruction)),
        _ => {}
    }
    if code.flow.touched(index).written.has_scalars() || code.processor().has(Feature::Gfx1250) {
        scalar_results(&mut kind, code, instruction, code.uses_in(index, !VECTOR_FILES, role::WRITE));
    }
    if instruction.only_computes() {
        return kind;
    }
    codec.waits(instruction, &mut |wait| {
        for (counter, property) in WAITS {
            kind.set(property, wait == Wait::Until(counter, 0) || wait == Wait::Everything);
        }
    });
    kind
}

fn scalar_results(kind: &mut Kind, code: &Code, instruction: &Instruction, written: impl Iterator<Item = Use>) {
    let (codec, is_gfx1250) = (code.codec(), code.processor().has(Feature::Gfx1250));
    let is_arithmetic = matches!(Unit::of(instruction), Unit::Vector | Unit::Matrix | Unit::Scalar);
    for used in written {
        let RegisterRange { file, count, .. } = used.registers;
        let is_half = count == 1 && codec.target().wave() == Wave::W64;
        kind.set(WritesSgpr, is_arithmetic && file != RegisterFile::Scc);
        kind.set(if is_half { WritesVccHalf } else { WritesVcc }, file == RegisterFile::Vcc);
        kind.set(WritesExec, file == RegisterFile::Exec);
        for (property, number) in [(SetsScratchLow, SCRATCH_BASE), (SetsScratchHigh, SCRATCH_BASE + 1)] {
            kind.set(
                property,
                is_gfx1250 && used.registers.overlaps(RegisterRange::new(RegisterFile::Scalar, number, 1)),
            );
        }
    }
    if is_gfx1250 && is_arithmetic {
        for operand in codec.view(instruction).halves().flat_map(|half| half.operands()) {
            let is_low = operand.place == Place::Special(Special::ScratchBaseLow);
            kind.set(ReadsScratchLow, is_low);
            kind.set(
                ReadsScratchHigh,
                operand.place == Place::Special(Special::ScratchBaseHigh) || is_low && operand.ty.bits() == 64,
            );
        }
    }
}

/// `uses` need not have the VGPRs.
fn vector(kind: &mut Kind, codec: &Codec, instruction: &Instruction, uses: impl Iterator<Item = Use>) {
    let view = codec.view(instruction);
    let reads = |special| view.operands().any(|operand| operand.place == Place::Special(special));
    kind.set(TwoPasses, codec.passes(instruction) == 2);
    kind.set(ShiftsResult, view.shifts_result());
    kind.set(ReadsScalar, instruction.literal().is_some());
    for used in uses {
        let (file, is_named) = (used.registers.file, used.plays(role::OPERAND));
        kind.set(WritesAgpr, file == RegisterFile::Accumulator && used.plays(role::WRITE));
        if !used.is_vector() {
            kind.set(ReadsScalar, is_named && file != RegisterFile::Exec || used.plays(role::MASK));
            kind.set(ReadsLds, file == RegisterFile::M0 && reads(Special::LdsDirect));
            let may_be_flag = used.plays(role::CONSTANT) && matches!(file, RegisterFile::Vcc | RegisterFile::Exec);
            kind.set(ZeroFlag, may_be_flag && (reads(Special::VccZero) || reads(Special::ExecZero)));
        }
    }
}

fn memory(kind: &mut Kind, codec: &Codec, instruction: &Instruction, uses: impl Iterator<Item = Use>) {
    let (view, family) = (codec.view(instruction), instruction.family());
    let (is_buffer, is_image) = (family == Family::Buffer, family == Family::Image);
    kind.set(Gds, view.space() == Some(Space::Gds));
    kind.set(LongImage, is_image && instruction.size() >= 16);
    kind.set(OddBufferOffset, is_buffer && view.modifier(Modifier::Offset).is_some_and(|offset| offset & 6 != 0));
    let has_scalar_offset = || view.operand(Role::ScalarOffset).is_some_and(|it| it.place.registers().is_some());
    for used in uses {
        let is_wide = used.plays(role::DATA) && used.registers.count > 2 && Unit::of(instruction) == Unit::VectorMemory;
        kind.set(Loads, used.plays(role::WRITE));
        kind.set(Stores, used.plays(role::DATA));
        if is_wide && !is_image {
            kind.set(if has_scalar_offset() { LateWideStore } else { WideStore }, true);
        }
    }
}

fn control(kind: &mut Kind, view: View) {
    kind.set(
        Deallocates,
        view.operation() == Operation::SendMessage && view.message().is_some_and(|it| it.frees_registers),
    );
    if let Some(bits) = view.hardware_bits() {
        kind.set(HwregMode, bits.id == HardwareBits::MODE);
        kind.set(HwregTrapsts, bits.id == HardwareBits::TRAP_STATUS);
        kind.set(HwregState, [HardwareBits::STATUS, HardwareBits::STATE].contains(&bits.id));
        kind.set(HwregExceptions, HardwareBits::EXCEPTIONS.contains(&bits.id));
        kind.set(HwregVskip, bits.id == HardwareBits::MODE && bits.mask() & VSKIP != 0);
    }
}

fn overwrites_source(code: &Code, index: usize) -> bool {
    let (written, read) = (|step| code.uses_in(step, !0, role::WRITE), |step| code.uses_in(step, !0, role::READ));
    let is_written = |source: Use| written(index).any(|used| used.registers.overlaps(source.registers));
    let unit = |step| code.instruction(step).map(Unit::of);
    let is_store = |&step: &usize| unit(step) == unit(index) && written(step).next().is_none();
    let run = (index.saturating_sub(STORES_BEFORE)..index).rev().take_while(is_store).chain([index]);
    written(index).next().is_some() && run.flat_map(read).any(is_written)
}
