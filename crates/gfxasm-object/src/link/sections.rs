//! Gathers input sections into output sections.

use std::collections::HashMap;

use gfxasm_support::Escaped;
use gfxasm_support::memory::grow_to;

use super::{Link, SIGNATURE};
use crate::elf::consts::*;
use crate::write::{Home, Row, Section};

const SIZE_LIMIT: u64 = 2 << 30;
/// The zeros that no input holds, within all sections and again between them. One number in a header can ask for them.
pub(super) const PADDING_LIMIT: u64 = 64 << 20;
/// An input section whose name starts with one of these and a dot joins the output section of that name.
const FAMILIES: [&str; 10] = [
    ".data.rel.ro",
    ".data",
    ".rodata",
    ".bss.rel.ro",
    ".bss",
    ".text",
    ".init_array",
    ".fini_array",
    ".ctors",
    ".dtors",
];

pub(super) struct Output {
    pub name: Vec<u8>,
    pub row: Row,
    /// As long as `row.size`, but for `SHT_NOBITS`.
    pub data: Vec<u8>,
    pub padding_left: u64,
}

impl Output {
    pub fn has(&self, flag: u32) -> bool {
        self.row.flags & u64::from(flag) != 0
    }

    /// Whether the loader may protect it once its relocations are applied.
    pub fn is_relro(&self) -> bool {
        let names: [&[u8]; 7] =
            [b".data.rel.ro", b".bss.rel.ro", b".ctors", b".dtors", b".dynamic", b".got", b".relro_padding"];
        let is_array = matches!(self.row.kind, SHT_INIT_ARRAY | SHT_FINI_ARRAY | SHT_PREINIT_ARRAY);
        self.has(SHF_ALLOC) && self.has(SHF_WRITE) && (is_array || names.contains(&&self.name[..]))
    }

    /// Makes room for `size` more bytes, and gives their offset.
    fn reserve(&mut self, size: u64, align: u64) -> Result<u64, String> {
        let start = self.row.size.checked_next_multiple_of(align.max(1)).filter(|_| align <= SIZE_LIMIT);
        let end = start.and_then(|start| start.checked_add(size)).filter(|&end| end <= SIZE_LIMIT);
        let message = || format!("section '{}' would be larger than 2 GiB", Escaped(&self.name));
        self.row.size = end.ok_or_else(message)?;
        self.row.align = self.row.align.max(align);
        Ok(self.row.size - size)
    }

    fn append(&mut self, bytes: &[u8], align: u64) -> Result<u64, String> {
        let offset = self.reserve(bytes.len() as u64, align)?;
        self.pad_to(offset)?;
        grow_to(&mut self.data, self.row.size)?;
        self.data[offset as usize..].copy_from_slice(bytes);
        Ok(offset)
    }

    fn pad_to(&mut self, length: u64) -> Result<(), String> {
        let padding = length.saturating_sub(self.data.len() as u64);
        self.padding_left = self.padding_left.checked_sub(padding).ok_or_else(|| self.too_much_padding())?;
        grow_to(&mut self.data, length)
    }

    pub fn too_much_padding(&self) -> String {
        let (name, align, limit) = (Escaped(&self.name), self.row.align, PADDING_LIMIT >> 20);
        format!("section '{name}', aligned to {align} bytes, would need more than the limit of {limit} MiB of padding")
    }
}

/// Where an input section's bytes go.
pub(super) struct Placement {
    pub output: usize,
    offset: u64,
    /// For merged strings or constants: each one's offset in the input and in the output.
    pieces: Vec<(u64, u64)>,
}

impl Placement {
    pub fn is_merged(&self) -> bool {
        !self.pieces.is_empty()
    }

    pub fn offset_of(&self, input: u64) -> u64 {
        let piece = self.pieces.partition_point(|piece| piece.0 <= input).checked_sub(1);
        let (from, to) = piece.map_or((0, self.offset), |piece| self.pieces[piece]);
        to.wrapping_add(input - from)
    }
}

fn output_name(name: &[u8]) -> &[u8] {
    let is_family =
        |family: &&str| name.strip_prefix(family.as_bytes()).is_some_and(|rest| matches!(rest, [] | [b'.', ..]));
    FAMILIES.into_iter().find(is_family).map_or(name, str::as_bytes)
}

/// Equal strings or constants of such a section are kept once.
fn is_mergeable(section: &Section) -> bool {
    let is_whole = section.entry_size > 0 && (section.data.len() as u64).is_multiple_of(section.entry_size);
    section.flags & u64::from(SHF_MERGE | SHF_WRITE) == u64::from(SHF_MERGE)
        && is_whole
        && section.relocations.is_empty()
        && section.size() > section.reserved
}

fn pieces(section: &Section) -> Vec<&[u8]> {
    let (size, is_text) = (section.entry_size as usize, section.flags & u64::from(SHF_STRINGS) != 0);
    let (mut pieces, mut start) = (Vec::new(), 0);
    for (index, unit) in section.data.chunks(size).enumerate() {
        let end = (index + 1) * size;
        if !is_text || end == section.data.len() || unit.iter().all(|&byte| byte == 0) {
            pieces.push(&section.data[std::mem::replace(&mut start, end)..end]);
        }
    }
    pieces
}

/// An input section, with its place in the objects if it has one.
type Input<'a> = (&'a Section, Option<(usize, usize)>);

impl Link<'_> {
    pub fn drop_sections(&mut self) {
        let mut owners: HashMap<&[u8], usize> = HashMap::new();
        for (index, object) in self.objects.iter().enumerate() {
            let dropped = object.sections.iter().map(|section| {
                let signature =
                    section.group.filter(|group| group.comdat).map(|group| match &object.symbols[group.signature] {
                        crate::write::Symbol { kind: STT_SECTION, home: Home::Section(named), .. } => {
                            &object.sections[*named].name
                        }
                        symbol => &symbol.name,
                    });
                signature.is_some_and(|signature| *owners.entry(signature).or_insert(index) != index)
                    || section.flags & u64::from(SHF_EXCLUDE) != 0
                    || section.name == b".note.GNU-stack"
                    || self.options.strips_debug && section.name.starts_with(b".debug")
            });
            self.dropped.push(dropped.collect());
            self.placements.push(object.sections.iter().map(|_| None).collect());
        }
    }

    pub fn find_output(&self, name: &str) -> Option<usize> {
        self.outputs.iter().position(|output| output.name == name.as_bytes())
    }

    /// Lifted source has the signature of the release that linked its file, and must give that file again.
    fn signature(&self) -> Vec<u8> {
        let comments = self.objects.iter().flat_map(|object| &object.sections).filter(|it| it.name == b".comment");
        let mut texts = comments.flat_map(|comment| comment.data.split(|&byte| byte == 0));
        let own = format!("{SIGNATURE}{}", env!("CARGO_PKG_VERSION"));
        [texts.find(|text| text.starts_with(SIGNATURE.as_bytes())).unwrap_or(own.as_bytes()), b"\0"].concat()
    }

    pub fn gather_sections(&mut self) -> Result<(), String> {
        let comment = Section {
            entry_size: 1,
            data: self.signature(),
            ..Section::new(".comment", SHT_PROGBITS, (SHF_MERGE | SHF_STRINGS).into())
        };
        let common = Section::new(".bss", SHT_NOBITS, (SHF_ALLOC | SHF_WRITE).into());
        let is_common = |global: &super::resolve::Global| global.is_defined && global.symbol.home == Home::Common;
        let mut inputs: Vec<Input> =
            Vec::from_iter(self.symbols.globals.iter().any(is_common).then_some((&common, None)));
        for (object, each) in self.objects.iter().enumerate() {
            let kept = each.sections.iter().enumerate().filter(|(index, _)| !self.dropped[object][*index]);
            inputs.extend(kept.map(|(index, section)| (section, Some((object, index)))));
        }
        inputs.push((&comment, None));

        let (mut by_name, mut members) = (HashMap::new(), Vec::<Vec<Input>>::new());
        for input in inputs {
            let index = *by_name.entry(output_name(&input.0.name)).or_insert(members.len());
            members.resize_with(members.len().max(index + 1), Vec::new);
            members[index].push(input);
        }
        let mut padding_left = PADDING_LIMIT;
        for mut inputs in members {
            let mut output = header_for(&inputs, padding_left);
            if matches!(output.row.kind, SHT_INIT_ARRAY | SHT_FINI_ARRAY) {
                let suffix = |name: &[u8]| String::from_utf8_lossy(name).rsplit('.').next()?.parse::<u32>().ok();
                inputs.sort_by_key(|input| suffix(&input.0.name).unwrap_or(1 << 16));
            }
            if output.name == b".bss" {
                for global in self.symbols.globals.iter_mut().filter(|global| is_common(global)) {
                    global.common.2 = output.reserve(global.common.0, global.common.1)?;
                }
            }
            self.fill(&mut output, &inputs)?;
            output.pad_to(if output.row.kind == SHT_NOBITS { 0 } else { output.row.size })?;
            padding_left = output.padding_left;
            self.outputs.push(output);
        }
        Ok(())
    }

    fn fill(&mut self, output: &mut Output, inputs: &[Input]) -> Result<(), String> {
        let kind = |section: &Section| {
            let is_text = section.flags & u64::from(SHF_STRINGS) != 0;
            is_mergeable(section).then_some((section.entry_size, is_text.then_some(section.align)))
        };
        let mut unmerged: HashMap<_, Vec<Input>> = HashMap::new();
        inputs.iter().for_each(|&input| unmerged.entry(kind(input.0)).or_default().push(input));
        for &(section, place) in inputs {
            if kind(section).is_none() {
                let offset = match section.kind {
                    SHT_NOBITS => output.reserve(section.size(), section.align)?,
                    _ => output.append(&section.data, section.align)?,
                };
                self.place(place, offset, Vec::new());
            } else if let Some(alike) = unmerged.remove(&kind(section)) {
                self.merge_pieces(output, &alike)?;
            }
        }
        Ok(())
    }

    fn place(&mut self, place: Option<(usize, usize)>, offset: u64, pieces: Vec<(u64, u64)>) {
        if let Some((object, section)) = place {
            self.placements[object][section] = Some(Placement { output: self.outputs.len(), offset, pieces });
        }
    }

    fn merge_pieces(&mut self, output: &mut Output, inputs: &[Input]) -> Result<(), String> {
        let align = inputs.iter().map(|input| input.0.align).max().unwrap_or(1);
        let terminator =
            if inputs[0].0.flags & u64::from(SHF_STRINGS) != 0 { inputs[0].0.entry_size as usize } else { 0 };
        let mut all: Vec<&[u8]> = inputs.iter().flat_map(|input| pieces(input.0)).collect();
        // lld's order, so that code which points at a string has the same bytes.
        all.sort_by_cached_key(|piece| xxhash_rust::xxh3::xxh3_64(&piece[..piece.len() - terminator]) as u32 >> 27);
        let mut offsets = HashMap::new();
        for piece in all {
            if !offsets.contains_key(piece) {
                offsets.insert(piece, output.append(piece, align)?);
            }
        }
        for &(section, place) in inputs {
            let mut end = 0;
            let moves = pieces(section).into_iter().map(|piece| {
                end += piece.len() as u64;
                (end - piece.len() as u64, offsets[piece])
            });
            self.place(place, 0, moves.collect());
        }
        Ok(())
    }
}

fn header_for(inputs: &[Input], padding_left: u64) -> Output {
    let (first, all) = (inputs[0].0, || inputs.iter().map(|input| input.0));
    let row = Row {
        kind: if all().all(|section| section.kind == first.kind) { first.kind } else { SHT_PROGBITS },
        flags: all().fold(0, |flags, section| flags | section.flags) & !u64::from(SHF_GROUP | SHF_LINK_ORDER),
        entry_size: if all().all(|section| section.entry_size == first.entry_size) { first.entry_size } else { 0 },
        align: 1,
        ..Row::default()
    };
    Output { name: output_name(&first.name).to_vec(), row, data: Vec::new(), padding_left }
}
