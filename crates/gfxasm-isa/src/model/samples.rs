//! Every instruction that a processor has.

use crate::tables::{Form, MNEMONICS, traits};
use crate::{Codec, Instruction, Operation};
use alloc::{collections::BTreeSet, vec::Vec};

impl Codec {
    /// One instruction for each encoding of each instruction of the processor, with zeros in its operands. Those need
    /// not be legal. A half of a dual instruction is paired with a move.
    ///
    /// ```
    /// let codec = gfxasm_isa::Codec::strict("gfx900".parse()?);
    /// assert_eq!(codec.samples().iter().filter(|it| it.mnemonic() == "v_mul_f32").count(), 4);
    /// # Ok::<(), gfxasm_isa::TargetError>(())
    /// ```
    pub fn samples(&self) -> Vec<Instruction> {
        let forms: BTreeSet<u16> = MNEMONICS.iter().flat_map(|name| name.forms(self.class)).collect();
        let sample = |&index: &u16| {
            let layout = Form::at(index).layout();
            let partner = |side| {
                forms.iter().copied().find(|&other| {
                    let other = Form::at(other);
                    let is_move = matches!(other.meaning().operation, Operation::Move(_));
                    is_move && other.layout().has(side) && core::ptr::eq(other.layout().format(), layout.format())
                })
            };
            let (form, second) = match (layout.has(traits::DUAL_X), layout.has(traits::DUAL_Y)) {
                (true, _) => (index, partner(traits::DUAL_Y)),
                (_, true) => (partner(traits::DUAL_X)?, Some(index)),
                _ => (index, None),
            };
            let mut sample = Instruction { words: Default::default(), form, second, length: 0 };
            for form in sample.forms() {
                sample.words = sample.words | form.base();
                sample.length = sample.length.max(layout.format().words + form.layout().constant_words);
            }
            Some(sample)
        };
        forms.iter().filter_map(sample).collect()
    }
}

/// Every sample of every processor, with other bits in its operands and modifiers, and any high register bits.
#[cfg(test)]
pub(super) fn for_each_varied(mut test: impl FnMut(&Codec, &Instruction)) {
    let random = &mut fastrand::Rng::with_seed(1);
    for codec in crate::Processor::all().map(|processor| Codec::strict(crate::Target::new(processor))) {
        for mut instruction in codec.samples() {
            let used = instruction.layout().used;
            for (word, used) in instruction.words.0.iter_mut().zip(used.0) {
                *word ^= random.u32(..) & (random.u32(..) | random.u32(..) >> 16) & used;
            }
            test(&codec.with_vgpr_msb(random.u8(..)), &instruction);
        }
    }
}
