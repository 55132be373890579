//! A file's data in pieces that can be compared wherever they lie.

use std::collections::HashMap;

use gfxasm_code::{Content, Place, Program};
use gfxasm_object::elf::{Section, consts};
use gfxasm_object::layout::comes_from_source;
use gfxasm_object::relocation;
use gfxasm_support::Escaped;

use super::facts::{Facts, summary};
use crate::landmarks::{Landmarks, with_offset};

/// A symbol's bytes, or those between two symbols.
pub(super) struct Piece {
    pub name: String,
    pub is_named: bool,
    section: usize,
    start: u64,
    end: u64,
    /// Where its contents start. Zeros around data with no symbol may be alignment, which depends on the neighbours.
    origin: u64,
    contents_end: u64,
}

pub(super) struct Data<'p> {
    program: &'p Program<'p>,
    /// In the order of their places.
    pub pieces: Vec<Piece>,
}

/// The section that a linker puts this one into.
fn family<'a>(section: &Section<'a>) -> &'a [u8] {
    let families = [&b".text"[..], b".rodata", b".data.rel.ro", b".data", b".bss"];
    let fits = |family: &&[u8]| section.name.strip_prefix(*family).is_some_and(|rest| rest.starts_with(b"."));
    families.into_iter().find(fits).unwrap_or(section.name)
}

fn is_writable(section: &Section) -> bool {
    section.flags & u64::from(consts::SHF_WRITE) != 0
}

impl<'p> Data<'p> {
    pub fn new(program: &'p Program<'p>) -> Data<'p> {
        let object = program.object();
        let is_data = |section: &&Section| {
            comes_from_source(object, section)
                && !section.is_code()
                && section.kind != consts::SHT_NOTE
                && !matches!(section.name, b".comment" | b".got")
        };
        let mut ranges: Vec<_> = object.sections().iter().filter(is_data).map(|it| (it.index, 0, it.size)).collect();
        let in_code = program.regions().iter().filter(|region| region.content == Content::Data);
        ranges.extend(in_code.map(|region| (region.section, region.offset, region.end())));
        ranges.sort_unstable();
        let descriptors: HashMap<_, _> =
            object.kernels().iter().map(|kernel| (kernel.descriptor_place, kernel.descriptor.len() as u64)).collect();
        let named = object.symbols().iter().filter(|it| !it.name.is_empty() && it.kind != consts::STT_SECTION);
        let mut symbols: Vec<_> =
            named.filter_map(|it| object.place(it).map(|(home, at)| ((home.index, at), it.size, it.name))).collect();
        symbols.sort_unstable_by_key(|&(place, size, name)| (place, std::cmp::Reverse(size), name));

        let (mut data, mut counts) = (Data { program, pieces: Vec::new() }, HashMap::new());
        for (section, mut done, end) in ranges {
            let own = &symbols[symbols.partition_point(|symbol| symbol.0 < (section, done))..];
            let own = &own[..own.partition_point(|symbol| symbol.0 < (section, end))];
            for &(place @ (_, start), size, name) in own {
                if start < done {
                    continue;
                }
                data.add_unnamed(section, done, start, &mut counts);
                let next = own.get(own.partition_point(|symbol| symbol.0 <= place)).map_or(end, |next| next.0.1);
                let stated = descriptors.get(&place).copied().or((size > 0).then_some(size));
                done = stated.map_or(next, |size| start.saturating_add(size).min(end));
                if !descriptors.contains_key(&place) {
                    let contents_end = if size > 0 { done } else { data.without_zeros(section, start, done).1 };
                    let name = Escaped(name).to_string();
                    data.pieces.push(Piece {
                        name,
                        is_named: true,
                        section,
                        start,
                        end: done,
                        origin: start,
                        contents_end,
                    });
                }
            }
            data.add_unnamed(section, done, end, &mut counts);
        }
        data
    }

    /// The part of a range that cannot be alignment.
    fn without_zeros(&self, section: usize, start: u64, end: u64) -> (u64, u64) {
        let header = &self.program.object().sections()[section];
        let bytes = header.data.get(start as usize..end as usize).unwrap_or_default();
        // Zeros that can be written are room, of which the amount matters.
        if is_writable(header) && end - start >= header.align {
            return (start, end);
        }
        let filled = [bytes.iter().position(|&byte| byte != 0), bytes.iter().rposition(|&byte| byte != 0)];
        let relocations = self.program.relocations_in(section, start, end);
        let relocated = relocations.first().into_iter().chain(relocations.last()).map(|entry| entry.0.offset);
        let offsets = filled.into_iter().flatten().map(|index| start + index as u64).chain(relocated);
        let whole_words =
            |(first, last): (u64, u64)| ((first & !3).max(start), (last + 1).next_multiple_of(4).min(end));
        offsets.clone().min().zip(offsets.max()).map_or((start, start), whole_words)
    }

    fn add_unnamed(&mut self, section: usize, start: u64, end: u64, counts: &mut HashMap<&'p [u8], usize>) {
        let (origin, contents_end) = self.without_zeros(section, start, end);
        if origin < contents_end {
            let family = family(&self.program.object().sections()[section]);
            let number = counts.entry(family).and_modify(|count| *count += 1).or_insert(1);
            let name = format!("{}#{number}", Escaped(family));
            self.pieces.push(Piece { name, is_named: false, section, start, end, origin, contents_end });
        }
    }

    /// The piece that holds a place, or that a table entry there points to.
    pub fn index_of(&self, place: Place) -> Option<usize> {
        let is_entry = self.program.object().sections()[place.0].name == b".got";
        let entry = self.program.relocations_in(place.0, place.1, place.1.saturating_add(1)).first();
        let place = entry.filter(|_| is_entry).and_then(|entry| self.program.pointee(entry)).unwrap_or(place);
        let index = self.pieces.partition_point(|piece| (piece.section, piece.start) <= place).checked_sub(1)?;
        (self.pieces[index].section == place.0 && place.1 < self.pieces[index].end).then_some(index)
    }

    /// An exact name for a place that no symbol holds.
    pub fn unnamed(&self, place: Place) -> Option<String> {
        let Some(piece) = self.index_of(place).map(|index| &self.pieces[index]).filter(|it| it.section == place.0)
        else {
            let region = &self.program.regions()[self.program.region_index(place)?];
            return region.function.is_none().then(|| with_offset(b"unnamed code", (place.1 - region.offset) as i64));
        };
        (!piece.is_named).then(|| format!("{}{:+}", piece.name, place.1.wrapping_sub(piece.origin) as i64))
    }

    /// The pieces that a piece points to.
    pub fn reached_from(&self, index: usize) -> impl Iterator<Item = usize> {
        let piece = &self.pieces[index];
        let pointers = self.program.relocations_in(piece.section, piece.start, piece.end).iter();
        pointers.filter_map(|entry| self.index_of(self.program.pointee(entry)?))
    }

    /// Adds a piece's contents and pointers as names and values.
    pub fn describe(&self, piece: &Piece, landmarks: &Landmarks, facts: &mut Facts) {
        let section = &self.program.object().sections()[piece.section];
        let mut bytes =
            section.data.get(piece.origin as usize..piece.contents_end as usize).unwrap_or_default().to_vec();
        let mut pointers = Vec::new();
        for entry @ (relocated, symbol) in self.program.relocations_in(piece.section, piece.origin, piece.contents_end)
        {
            let at = relocated.offset - piece.origin;
            bytes
                .iter_mut()
                .skip(at as usize)
                .take(relocation::size(relocated.kind).unwrap_or(0))
                .for_each(|byte| *byte = 0);
            let target = match self.program.pointee(entry) {
                Some(place) => self.unnamed(place).unwrap_or_else(|| landmarks.name(place)),
                None => with_offset(symbol.map_or(&[], |symbol| symbol.name), relocated.addend.unwrap_or(0)),
            };
            // A linker turns the one into the other.
            let kind = if relocated.kind == relocation::RELATIVE64 { relocation::ABS64 } else { relocated.kind };
            let kind = relocation::name(kind).map_or_else(|| format!("type {kind}"), str::to_owned);
            pointers.push((format!("relocation {}+{at:#x}", piece.name), format!("{kind} {target}").into()));
        }
        let size = piece.contents_end - piece.origin;
        let contents = if section.kind == consts::SHT_NOBITS { format!("{size} zeros") } else { summary(&bytes) };
        let access = if is_writable(section) { ", writable" } else { "" };
        facts.push((format!("data {}", piece.name), format!("{contents}{access}").into()));
        facts.append(&mut pointers);
    }
}
