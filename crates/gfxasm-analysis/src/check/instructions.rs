//! Instructions that the processor forbids, and those that hide their registers.

use gfxasm_code::Severity;
use gfxasm_code::flow::{Flow, HighBits};
use gfxasm_isa::{DecodeError, Feature, Rule, Unit};

use super::{Legal, Notes};

const RULE: &str = "illegal-instruction";
/// Kernels that ship break these rules, and run.
const RUN_ANYWAY: [Rule; 1] = [Rule::PackedScalar];
/// So many instructions take as long as a read from memory.
const LOOK_AHEAD: usize = 16;

pub(super) fn check(flow: &Flow, legal: &Legal, notes: &mut Notes) {
    let (codec, mut fault_of) = (flow.region.codec, legal.judge(flow.region.codec));
    let processor = codec.target().processor();
    if !flow.region.address.is_multiple_of(4) {
        let here = Some((flow.region.section, flow.region.offset));
        notes.error("alignment", here, "the code is not aligned to 4 bytes; put .p2align 2 before it");
    }
    for block in &flow.blocks {
        if !block.is_reachable {
            let is_padding =
                |step: &gfxasm_code::Step| step.bytes.as_chunks().0.iter().all(gfxasm_code::program::is_padding);
            if !flow.steps[block.steps.clone()].iter().all(is_padding) {
                notes.not_checked(RULE, flow.place(block.steps.start), "code that no known path reaches");
            }
            continue;
        }
        // After a word that is no instruction, the next ones may be its operands.
        let mut is_lost = false;
        for index in block.steps.clone() {
            if let Some(Ok(later)) = flow.steps.get(index + LOOK_AHEAD).map(|step| &step.decoded) {
                legal.expect(later);
            }
            let (here, decoded) = (flow.place(index), &flow.steps[index].decoded);
            match decoded {
                Err(_) if is_lost => {}
                Err(DecodeError::Truncated { .. }) => {
                    notes.error(RULE, here, "the function ends inside this instruction; correct its .size");
                }
                Err(_) if is_left_over_image_routine(flow, index) => {
                    let cause = format!("{processor} has no image instructions, such as `{}`", flow.text(index));
                    notes.warning(RULE, here, format_args!("{cause}; do not call this function there"));
                }
                Err(_) => {
                    let cause = format!("`{}` is no instruction on {processor}", flow.text(index));
                    notes.error(RULE, here, format_args!("{cause}; replace it, or branch around it if it is data"));
                }
                Ok(instruction) => {
                    if let Some(fault) = fault_of(instruction) {
                        let hint = fault.hint().map_or(String::new(), |hint| format!("; {hint}"));
                        let message = format!("{processor} forbids `{}`: {fault}{hint}", flow.text(index));
                        let runs = RUN_ANYWAY.iter().any(|rule| Some(rule.name()) == fault.rule());
                        notes.add(if runs { Severity::Warning } else { Severity::Error }, RULE, here, message);
                    }
                    if instruction.indexes_registers() {
                        notes.not_checked("register-count", here, "registers that an index picks at run time");
                    }
                    let is_scalar = !matches!(
                        Unit::of(instruction),
                        Unit::Vector | Unit::Matrix | Unit::VectorMemory | Unit::DataShare
                    );
                    if flow.high_bits(index) == HighBits::Mixed && !is_scalar {
                        notes.not_checked("register-count", here, "VGPRs whose high bits differ by path");
                    }
                }
            }
            is_lost = decoded.is_err();
        }
    }
}

/// ROCm's device library keeps its image routines on CDNA3 and later, where no program can have an image to pass.
fn is_left_over_image_routine(flow: &Flow, step: usize) -> bool {
    const MIMG: u8 = 60;
    let (region, is_image) = (&flow.region, flow.steps[step].bytes.get(3).is_some_and(|top| top >> 2 == MIMG));
    is_image && region.function.is_some() && !region.is_kernel && region.codec.target().processor().has(Feature::Gfx940)
}
