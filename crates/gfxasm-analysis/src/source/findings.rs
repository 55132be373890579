//! Tells each finding where it is by the label that a listing has before it.

use std::collections::HashMap;

use gfxasm_code::{Finding, Program, Region};
use gfxasm_support::text::name_as_text;

use super::labels::Labels;

/// Sets `label` on each finding whose function has a label at or before its instruction.
pub fn add_labels(program: &Program, findings: &mut [Finding]) {
    if findings.iter().all(|finding| finding.address.is_none()) {
        return;
    }
    let labels = Labels::new(program.object());
    let mut by_name = HashMap::<_, Vec<&Region>>::new();
    program.code().for_each(|region| by_name.entry(region.function.map(name_as_text)).or_default().push(region));
    let mut known = HashMap::new();
    for finding in findings {
        let Some((address, regions)) = finding.address.zip(by_name.get(&finding.kernel)) else { continue };
        let holds = |region: &&&Region| address.wrapping_sub(region.address) < region.bytes.len() as u64;
        let Some(region) = regions.iter().find(holds) else { continue };
        let offsets: &Vec<u64> =
            known.entry((region.section, region.offset)).or_insert_with(|| labelled(region, program, &labels));
        let offset = region.offset + (address - region.address);
        finding.label = offsets[..offsets.partition_point(|&at| at <= offset)].last().map(|&at| {
            let name = labels.name((region.section, at));
            if at == offset { name } else { format!("{name}+{:#x}", offset - at) }
        });
    }
}

/// The offsets of a function's branch targets, and of the file's own labels inside it.
fn labelled(region: &Region, program: &Program, labels: &Labels) -> Vec<u64> {
    let branches = region.steps().filter_map(|step| step.branch()).filter(|it| program.is_settled(region, it));
    let targets = branches.filter_map(|branch| Some(region.offset + branch.target.checked_sub(region.address)?));
    let marks = labels.marks.range((region.section, region.offset + 1)..(region.section, region.end()));
    let own = marks.filter(|(_, mark)| labels.own_label(mark).is_some()).map(|(place, _)| place.1);
    let mut offsets: Vec<_> = targets.chain(own).collect();
    offsets.sort_unstable();
    offsets
}
