//! gfx1250's `s_set_vgpr_msb`, followed through a function's control flow.

use gfxasm_isa::{Codec, Feature, Instruction};

use crate::references::References;
use crate::{Control, Region};

/// The high bits of VGPR numbers that an instruction runs with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum HighBits {
    Known(u8),
    /// Paths with different settings meet here.
    Mixed,
}

impl HighBits {
    /// The codec that shows these bits beside each register.
    pub fn apply(self, codec: Codec) -> Codec {
        match self {
            HighBits::Known(bits @ 1..) => codec.with_vgpr_msb(bits),
            _ => codec,
        }
    }
}

/// The bits that an `s_set_vgpr_msb` sets.
pub fn vgpr_msb_set_by(instruction: &Instruction) -> Option<u8> {
    (instruction.mnemonic() == "s_set_vgpr_msb").then(|| instruction.words()[0] as u8)
}

/// The setting before each step of the region. Empty where there is none but zero.
pub(crate) fn follow(region: &Region, references: &References) -> Vec<HighBits> {
    let sets = |step: crate::Step| step.decoded.ok().as_ref().and_then(vgpr_msb_set_by);
    if !region.codec.target().processor().has(Feature::Gfx1250) || region.steps().filter_map(sets).next().is_none() {
        return Vec::new();
    }
    let steps: Vec<_> = region.steps().collect();
    let index_of = |address| steps.binary_search_by_key(&address, |step| step.address).ok();
    let mut states = vec![None; steps.len()];
    // The ABI has zero at a function's entry. Code that no known path reaches starts with zero too.
    for root in 0..steps.len() {
        let mut pending = if states[root].is_none() { vec![(root, HighBits::Known(0))] } else { Vec::new() };
        while let Some((index, arriving)) = pending.pop() {
            let state = match states[index] {
                Some(known) if known == arriving || known == HighBits::Mixed || index < root => continue,
                Some(_) => HighBits::Mixed,
                None => arriving,
            };
            states[index] = Some(state);
            let step = steps[index];
            let after = sets(step).map_or(state, HighBits::Known);
            let control = step.decoded.map_or(Control::Next, |instruction| Control::of(&instruction));
            // A jump through registers goes where the sum just before it points.
            let sites = steps[index.saturating_sub(if control == Control::Jump { 4 } else { 0 })..=index].iter().rev();
            let mut sites = sites.filter_map(|near| {
                references
                    .at(near.offset)
                    .filter(|found| near.offset == step.offset || found.form != crate::Form::Branch)
            });
            if let (Control::Branch | Control::Jump, Some(reference)) = (control, sites.next()) {
                pending.extend(index_of(reference.target).map(|target| (target, after)));
            }
            if control.continues() && index + 1 < steps.len() {
                pending.push((index + 1, after));
            }
        }
    }
    states.into_iter().map(|state| state.unwrap_or(HighBits::Mixed)).collect()
}
