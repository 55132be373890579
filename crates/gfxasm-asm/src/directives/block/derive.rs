//! The descriptors and the metadata of `.kernel` blocks, worked out once the code has its final bytes.

use gfxasm_isa::{Codec, Feature, Setting, Wave};
use gfxasm_object::descriptor::Directive::{self, *};
use gfxasm_object::descriptor::{Descriptor, Settings, extra_sgprs, least_initial_sgprs};
use gfxasm_object::elf::consts::SHF_EXECINSTR;
use gfxasm_object::elf::{self, Note};
use gfxasm_object::metadata::Value;
use gfxasm_support::Escaped;
use hashbrown::HashSet;

use super::registers::{Code, Place, Used};
use super::{Block, LARGEST_GROUP};
use crate::assembler::Assembler;
use crate::assembler::symbols::{Definition, SymbolId};
use crate::diagnostic::Fault;
use crate::directives::notes::metadata_note;
use crate::expressions::expression::Operand;

/// What the source leaves to the linker.
#[derive(Default)]
pub(crate) struct Unsettled {
    pub branches: HashSet<Place>,
    /// A symbol that another file must define.
    pub undefined: Option<SymbolId>,
}

pub(super) fn text(text: impl AsRef<[u8]>) -> Value {
    Value::String(text.as_ref().to_vec())
}

pub(super) fn map<const N: usize>(entries: [(&str, Option<Value>); N]) -> Value {
    Value::Map(entries.into_iter().filter_map(|(key, value)| Some((text(key), value?))).collect())
}

impl Assembler<'_> {
    pub fn finish_blocks(&mut self, unsettled: impl FnOnce(&Self) -> Unsettled) {
        if self.blocks.closed.is_empty() {
            return;
        }
        let (unsettled, mut entries) = (unsettled(self), Vec::new());
        let all_used = self.registers_of_blocks(&unsettled);
        for ((mut block, _, place), used) in std::mem::take(&mut self.blocks.closed).into_iter().zip(all_used) {
            if !self.settle_values(&block.kernel) {
                continue;
            }
            self.refuse_unknown_counts(&block, &used, unsettled.undefined);
            self.derive_settings(&mut block, &used);
            let descriptor = self.descriptor(&block.kernel, None);
            self.bytes_at(place, Descriptor::SIZE).into_iter().for_each(|bytes| bytes.copy_from_slice(&descriptor.0));
            let settings = self.settings(&block.kernel);
            entries.push(self.block_metadata(&block, &settings, &used));
        }
        self.append_metadata(entries);
    }

    fn registers_of_blocks(&self, unsettled: &Unsettled) -> Vec<Used> {
        let blocks = &self.blocks.closed;
        let mut spans: Vec<_> = blocks.iter().map(|it| self.place_of(it.0.start)..self.place_of(it.1)).collect();
        spans.sort_by_key(|span| span.start);
        let holder = |place: Place| {
            spans[..spans.partition_point(|span| span.start <= place)].last().filter(|span| span.contains(&place))
        };
        let is_code = |place: &Place| self.sections[place.0].header.flags & u64::from(SHF_EXECINSTR) != 0;
        let labels = self.symbols.ids().filter_map(|id| match self.symbols[id].definition {
            Definition::Label(position) => Some(self.place_of(position)).filter(is_code),
            _ => None,
        });
        let sections: Vec<_> = self.sections.iter().map(|section| &section.header.data[..]).collect();
        let entries = spans.iter().map(|span| span.start).collect();
        let used_by = |block: &Block| {
            let entry = self.place_of(block.start);
            let is_no_other_kernels = |&label: &Place| holder(label).is_none_or(|span| span.start == entry);
            let labels = || labels.clone().filter(is_no_other_kernels).collect();
            let (codec, far_branches) = (Codec::strict(block.kernel.target), &unsettled.branches);
            let mut used =
                Code { codec, sections: &sections, entries: &entries, labels: &labels, far_branches }.used_from(entry);
            // Before gfx10, only its text says how many address registers an image instruction reads.
            let outside = if used.is_open { self.blocks.named_outside } else { [0; 3] };
            used.counts = std::array::from_fn(|file| used.counts[file].max(block.named[file]).max(outside[file]));
            used
        };
        blocks.iter().map(|(block, ..)| used_by(block)).collect()
    }

    fn refuse_unknown_counts(&mut self, block: &Block, used: &Used, undefined: Option<SymbolId>) {
        let (vgprs, sgprs) = (block.states(NextFreeVgpr), block.states(NextFreeSgpr));
        let (cause, lines) = match (used.indexing, undefined.filter(|_| used.is_open)) {
            (_, Some(id)) if !(vgprs && sgprs) => {
                (format!("it may call '{}', which another file defines", Escaped(self.symbols.name(id))), "and")
            }
            (Some(mnemonic), _) if !(vgprs || sgprs) => (format!("its {mnemonic} picks registers by an index"), "or"),
            _ => return,
        };
        let fault = Fault::at(0, format!("this kernel's registers cannot be counted, since {cause}"));
        let hint = format!("state {} {lines} {} in the block", NextFreeVgpr.name(), NextFreeSgpr.name());
        self.error_at(&block.kernel.location, fault.hint(hint));
    }

    /// Adds a value for each setting that the block does not state.
    fn derive_settings(&mut self, block: &mut Block, used: &Used) {
        let processor = block.kernel.target.processor();
        let derive = |block: &mut Block, values: &[(Directive, i64)]| {
            for &(directive, value) in values {
                if !block.states(directive) && directive.refusal(processor).is_none() {
                    block.kernel.given.push((directive, Operand::Number(value), block.kernel.location.clone()));
                }
            }
        };
        let plain = [
            (KernargSize, block.argument_end().next_multiple_of(4) as i64),
            (GroupSegmentSize, block.lds.unwrap_or(0).into()),
            (PrivateSegmentSize, block.scratch.unwrap_or(0).into()),
            (SgprKernargPointer, 1),
            (WorkgroupIdY, 1),
            (WorkgroupIdZ, 1),
            (WorkitemId, 2),
            // Denormals are kept, as in HIP.
            (DenormMode32, 3),
        ];
        derive(block, &plain);
        let settings = self.settings(&block.kernel);
        let has_scratch = i64::from(settings.value(PrivateSegmentSize) > 0 || settings.value(DynamicStack) != 0);
        let flat_scratch = has_scratch | i64::from(used.flat_scratch);
        derive(
            block,
            &[(PrivateSegment, has_scratch), (PrivateSegmentOffset, has_scratch), (ReserveFlatScratch, flat_scratch)],
        );

        let settings = self.settings(&block.kernel);
        let wave = if settings.value(Wave32) != 0 { Wave::W32 } else { Wave::W64 };
        let system = [WorkgroupIdX, WorkgroupIdY, WorkgroupIdZ, WorkgroupInfo].map(|id| settings.value(id).clamp(0, 1));
        let padded = i64::from(least_initial_sgprs(processor, wave)) - system.iter().sum::<i64>();
        if settings.value(UserSgprCount) < padded {
            derive(block, &[(UserSgprCount, padded)]);
        }

        // The hardware writes the IDs, whether or not the code names their registers.
        let settings = self.settings(&block.kernel);
        let preset = [UserSgprCount, WorkgroupIdX, WorkgroupIdY, WorkgroupIdZ, WorkgroupInfo, PrivateSegmentOffset];
        let preset = preset.map(|directive| settings.value(directive)).into_iter().fold(0, i64::saturating_add);
        let packs_ids = processor.has(Feature::Gfx90a) || processor.has(Feature::Gfx11);
        let [sgprs, vgprs, agprs] = used.counts.map(i64::from);
        let vgprs = vgprs.max(if packs_ids { 1 } else { settings.value(WorkitemId).clamp(0, 2) + 1 });
        let below_offset = settings.given(NextFreeVgpr).filter(|_| agprs == 0).unwrap_or(vgprs);
        let offset = settings.given(AccumOffset).unwrap_or((below_offset.clamp(1, 256) + 3) / 4 * 4);
        let total = match processor.has(Feature::Gfx90a) {
            true if agprs > 0 || block.states(AccumOffset) => offset.saturating_add(agprs).max(vgprs),
            _ => vgprs.max(agprs),
        };
        derive(block, &[(NextFreeSgpr, sgprs.max(preset)), (NextFreeVgpr, total), (AccumOffset, offset)]);
    }

    fn block_metadata(&self, block: &Block, settings: &Settings, used: &Used) -> Value {
        let (target, name) = (block.kernel.target, &block.kernel.name);
        let (processor, is_on) = (target.processor(), |directive| settings.value(directive) != 0);
        let (number, value) = (|number| Some(Value::Unsigned(number)), |directive| settings.value(directive) as u64);
        let may_replay = matches!(target.xnack(), Setting::On | Setting::Any);
        let extra = extra_sgprs(processor, is_on(ReserveVcc), is_on(ReserveFlatScratch), may_replay);
        let wave = if is_on(Wave32) { Wave::W32 } else { Wave::W64 };
        let is_recent = self.code_object_version >= 5;
        let has_modes = is_recent && WorkgroupProcessorMode.refusal(processor).is_none();
        map([
            (".name", Some(text(name))),
            (".symbol", Some(text([name, &b".kd"[..]].concat()))),
            (".args", Some(Value::Array(block.arguments.iter().map(|argument| argument.metadata()).collect()))),
            (".kernarg_segment_size", number(value(KernargSize).max(block.argument_end()))),
            (".kernarg_segment_align", number(block.argument_alignment())),
            (".group_segment_fixed_size", number(value(GroupSegmentSize))),
            (".private_segment_fixed_size", number(value(PrivateSegmentSize))),
            (".uses_dynamic_stack", is_recent.then(|| Value::Boolean(is_on(DynamicStack)))),
            (".workgroup_processor_mode", number(value(WorkgroupProcessorMode)).filter(|_| has_modes)),
            (".wavefront_size", number(wave.lanes().into())),
            (".sgpr_count", number(value(NextFreeSgpr).saturating_add(extra.into()))),
            (".vgpr_count", number(value(NextFreeVgpr))),
            (".agpr_count", number(used.counts[2].into()).filter(|_| processor.has(Feature::Mai))),
            (".max_flat_workgroup_size", number(block.group_size.map_or(LARGEST_GROUP, |it| it.iter().product()))),
            (".reqd_workgroup_size", block.group_size.map(|sizes| Value::Array(sizes.map(Value::Unsigned).into()))),
        ])
    }

    /// A kernel that the source's own metadata describes keeps that entry.
    fn append_metadata(&mut self, mut entries: Vec<Value>) {
        let section = self.note_section(true);
        let notes = elf::notes(&self.sections[section].header.data, 4).flatten().filter(Note::is_metadata);
        let written: Vec<_> = notes.filter_map(|note| Value::from_message_pack(note.data).ok()).collect();
        let described = written.iter().filter_map(|note| note.get("amdhsa.kernels")).flat_map(Value::elements);
        let described: HashSet<_> = described.filter_map(|entry| entry.get(".symbol")?.as_bytes()).collect();
        entries.retain(|entry| entry.get(".symbol").and_then(Value::as_bytes).is_none_or(|it| !described.contains(it)));
        if entries.is_empty() {
            return;
        }
        // ROCm drops a note whose version is not the first one's.
        let version = written.iter().find_map(|note| note.get("amdhsa.version").cloned());
        let own_version = [1, if self.code_object_version >= 5 { 2 } else { 1 }].map(Value::Unsigned);
        let mut document = map([
            ("amdhsa.version", version.or(Some(Value::Array(own_version.into())))),
            ("amdhsa.target", Some(text(self.target_id()))),
            ("amdhsa.kernels", Some(Value::Array(entries))),
        ]);
        document.sort_keys();
        let header = &mut self.sections[section].header;
        header.align = header.align.max(4);
        header.data.resize(header.data.len().next_multiple_of(4), 0);
        header.data.extend(metadata_note(&document));
    }
}
