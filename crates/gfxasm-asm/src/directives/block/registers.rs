//! The registers that a kernel's code uses, read from its final bytes.
//!
//! The names in the text are not enough: an instruction may be written as `.long`, a kernel may call code outside its
//! block, and on gfx125x `s_set_vgpr_msb` adds high bits to the numbers.

use gfxasm_isa::{Codec, Control, HardwareBits, Operation, RegisterFile, Role, View};
use hashbrown::HashSet;

/// A section's index and an offset in it.
pub(super) type Place = (usize, u64);

/// The code of one source, as one kernel sees it.
pub(super) struct Code<'a> {
    pub codec: Codec,
    pub sections: &'a [&'a [u8]],
    /// Where the kernels start. Code that runs off its end does not count the next kernel's registers.
    pub entries: &'a HashSet<Place>,
    /// The labels that a jump to an unknown place may reach.
    pub labels: &'a dyn Fn() -> Vec<Place>,
    /// The branches whose distance is left to the linker.
    pub far_branches: &'a HashSet<Place>,
}

#[derive(Default)]
pub(super) struct Used {
    /// One past the highest scalar, vector and accumulation register.
    pub counts: [u16; 3],
    pub flat_scratch: bool,
    /// Whether it calls or jumps to a place that is not known.
    pub is_open: bool,
    /// An instruction that picks registers by an index.
    pub indexing: Option<&'static str>,
}

impl Code<'_> {
    /// Follows every path from `entry`, with each setting of the high bits that can hold there.
    pub fn used_from(&self, entry: Place) -> Used {
        let (mut used, mut seen, mut jumped_with) = (Used::default(), HashSet::new(), HashSet::new());
        let mut pending = vec![(entry, 0)];
        while let Some((place @ (section, offset), high_bits)) = pending.pop() {
            let bytes = self.sections[section].get(offset as usize..).filter(|_| seen.insert((place, high_bits)));
            let Some(instruction) = bytes.and_then(|bytes| self.codec.decode(bytes).ok()) else { continue };
            let codec = if high_bits == 0 { self.codec } else { self.codec.with_vgpr_msb(high_bits) };
            codec.accesses(&instruction, &mut |access| {
                let files = [RegisterFile::Scalar, RegisterFile::Vector, RegisterFile::Accumulator];
                if let Some(file) = files.iter().position(|&file| file == access.registers.file) {
                    used.counts[file] = used.counts[file].max(access.registers.end());
                }
                used.flat_scratch |= access.registers.file == RegisterFile::FlatScratch;
            });
            used.indexing = used.indexing.or(instruction.indexes_registers().then(|| instruction.mnemonic()));
            let high_bits = high_bits_set_by(codec.view(&instruction), &codec).unwrap_or(high_bits);
            let (control, next) = (Control::of(&instruction), (section, offset + instruction.size() as u64));
            pending.extend((control.continues() && !self.entries.contains(&next)).then_some((next, high_bits)));
            match instruction.branch_distance().filter(|_| !self.far_branches.contains(&place)) {
                Some(distance) => pending.push(((section, offset.wrapping_add_signed(distance)), high_bits)),
                None if matches!(control, Control::Next | Control::Stop) || !jumped_with.insert(high_bits) => {}
                None => pending.extend((self.labels)().into_iter().map(|label| (label, high_bits))),
            }
        }
        Used { is_open: !jumped_with.is_empty(), ..used }
    }
}

fn high_bits_set_by(view: View, codec: &Codec) -> Option<u8> {
    match view.operation() {
        Operation::SetHighRegisters => Some(view.value(Role::Source(0))? as u8),
        Operation::SetHardwareRegister if codec.target().processor().has(gfxasm_isa::Feature::Gfx1250) => {
            let is_mode = view.hardware_bits()?.id == HardwareBits::MODE;
            is_mode.then_some(((view.value(Role::Source(1))? >> 12) as u8).rotate_right(2))
        }
        _ => None,
    }
}
