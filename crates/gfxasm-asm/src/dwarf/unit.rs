//! The compilation unit that `-g` makes for source with no debug information of its own.

use gfxasm_object::elf::consts::SHF_EXECINSTR;

use super::Table;
use crate::assembler::Assembler;
use crate::assembler::sections::Position;
use crate::assembler::symbols::SymbolId;
use crate::diagnostic::Outcome;
use crate::read::source::Origin;

/// DWARF has no other number for an assembly language.
const LANGUAGE_MIPS_ASSEMBLER: u64 = 0x8001;

pub(super) struct Label {
    symbol: SymbolId,
    position: Position,
    file: u32,
    line: u32,
}

impl Assembler<'_> {
    pub fn note_own_label(&mut self, symbol: SymbolId) {
        if self.current_section().flags & u64::from(SHF_EXECINSTR) != 0
            && let Some((file, line)) = self.own_line()
        {
            self.dwarf.labels.push(Label { symbol, position: self.position(), file, line });
        }
    }

    pub(super) fn write_unit(&mut self) -> Outcome {
        let code = self.sections_with_rows();
        if self.dwarf.lines.is_given || code.is_empty() {
            return Ok(());
        }
        let spans: Vec<(usize, u64)> = code.into_iter().map(|section| (section, self.section_size(section))).collect();
        let version = self.dwarf_version();
        let [unit_at, forms_at, addresses_at] =
            [".debug_info", ".debug_abbrev", ".debug_aranges"].map(|name| self.end_of(name));
        let ranges_at = (spans.len() > 1 && version >= 3).then(|| self.write_ranges(&spans, version)).transpose()?;
        let lines_at = self.end_of(".debug_line");

        // A unit with its line table, extent, name, folder, producer and language; and a label with its name and place.
        let (mut forms, offset_form) = (Table::default(), if version >= 4 { 0x17 } else { 0x06 });
        forms.put(&[1, 0x11, 1, 0x10, offset_form]);
        if ranges_at.is_some() {
            forms.put(&[0x55, offset_form])
        } else {
            forms.put(&[0x11, 0x01, 0x12, 0x01])
        };
        forms.put(&[0x03, 0x08, 0x1b, 0x08, 0x25, 0x08, 0x13, 0x05, 0, 0]);
        forms.put(&[2, 0x0a, 0, 0x03, 0x08, 0x3a, 0x06, 0x3b, 0x06, 0x11, 0x01, 0, 0, 0]);

        let mut unit = Table::default();
        unit.measured(|unit| {
            unit.number(version.into(), 2);
            if version >= 5 {
                unit.put(&[1, 8]).pointer(forms_at, 4)
            } else {
                unit.pointer(forms_at, 4).put(&[8])
            };
            unit.put(&[1]).pointer(lines_at, 4);
            match ranges_at {
                Some(ranges_at) => unit.pointer(ranges_at, 4),
                None => unit.pointer((spans[0].0, 0), 8).pointer(spans[0], 8),
            };
            let name = if let Origin::File { source, .. } = &self.frame.buffer.origin { source.name() } else { "" };
            unit.string(&self.mapped(name.as_bytes())).string(&self.mapped(&self.compilation_folder()));
            unit.string(concat!("gfxasm ", env!("CARGO_PKG_VERSION")).as_bytes()).number(LANGUAGE_MIPS_ASSEMBLER, 2);
            for label in &self.dwarf.labels {
                unit.put(&[2]).string(self.symbols.name(label.symbol)).number(label.file.into(), 4);
                unit.number(label.line.into(), 4).pointer(self.place_of(label.position), 8);
            }
            unit.put(&[0]);
        });

        let mut addresses = Table::default();
        addresses.measured(|table| {
            table.number(2, 2).pointer(unit_at, 4).put(&[8, 0]).pad(16);
            spans.iter().for_each(|&(section, size)| _ = table.pointer((section, 0), 8).number(size, 8));
            table.put(&[0; 16]);
        });
        [(unit_at, unit), (forms_at, forms), (addresses_at, addresses)]
            .into_iter()
            .try_for_each(|((section, _), table)| self.append_table(section, table))
    }

    /// The list of code sections, each with its size. Gives where the list starts.
    fn write_ranges(&mut self, spans: &[(usize, u64)], version: u16) -> Outcome<(usize, u64)> {
        let (section, start) = self.end_of(if version >= 5 { ".debug_rnglists" } else { ".debug_ranges" });
        let mut table = Table::default();
        if version >= 5 {
            table.measured(|table| {
                table.number(5, 2).put(&[8, 0]).number(0, 4);
                spans.iter().for_each(|&(section, size)| _ = table.put(&[7]).pointer((section, 0), 8).uleb(size));
                table.put(&[0]);
            });
        } else {
            for &(section, size) in spans {
                table.number(u64::MAX, 8).pointer((section, 0), 8).number(0, 8).number(size, 8);
            }
            table.put(&[0; 16]);
        }
        self.append_table(section, table)?;
        Ok((section, start + if version >= 5 { 12 } else { 0 }))
    }
}
