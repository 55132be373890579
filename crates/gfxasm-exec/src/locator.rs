//! Turns addresses on the device into the places that users know, and back.

use std::ops::{Range, RangeInclusive};

use gfxasm_code::{Line, Lines};

use crate::fault::Position;
use crate::{Module, Whereabouts};

pub(crate) struct Locator {
    pub module: Module,
    lines: Lines,
    /// The addresses of each section of code in the file, and its index.
    sections: Vec<(Range<u64>, usize)>,
}

impl Locator {
    /// Lines come from `lines`, or else from the module's DWARF. If that is damaged, places only lack their lines.
    pub fn new(module: &Module, lines: Option<&Lines>) -> Locator {
        let object = module.object().ok();
        let lines = lines.cloned().or_else(|| Lines::from_dwarf(object.as_ref()?).ok()).unwrap_or_default();
        let code = object.iter().flat_map(|object| object.sections()).filter(|section| section.is_code());
        let sections = code.map(|it| (it.address..it.address.saturating_add(it.size), it.index)).collect();
        Locator { module: module.clone(), lines, sections }
    }

    /// The address in the file, and the line.
    pub fn locate(&self, address: u64) -> (Option<u64>, Option<Line>) {
        let address = self.module.file_address(address);
        let line = |address: u64| {
            let (range, index) = self.sections.iter().find(|section| section.0.contains(&address))?;
            self.lines.at((*index, address - range.start)).cloned()
        };
        (address, address.and_then(line))
    }

    pub fn whereabouts(&self, position: &Position) -> Whereabouts {
        Whereabouts::new(position, 1, |address| self.locate(address))
    }

    /// The addresses on the device of a place, as a [`Trace`](crate::Trace) gives one. Only a line has several.
    pub fn find(&self, place: &str) -> Result<RangeInclusive<u64>, String> {
        let on_device = |address: u64| self.module.device_address(address);
        let of_place = |(section, offset): gfxasm_code::Place| {
            Some(on_device(self.sections.iter().find(|it| it.1 == section)?.0.start.wrapping_add(offset)))
        };
        let number = |text: &str| match text.parse() {
            Ok(crate::Number::Integer(number)) => u64::try_from(number).ok(),
            _ => None,
        };
        let label = |name: &str| {
            let object = self.module.object().ok()?;
            let symbol = object.symbols().iter().find(|it| it.name == name.as_bytes() && it.section.is_some());
            let symbol = symbol.map(|symbol| on_device(symbol.value));
            // Listings call a place that has no symbol `.L` and its address.
            let listed = || Some(on_device(u64::from_str_radix(name.strip_prefix(".L")?, 16).ok()?));
            let own = || of_place(self.lines.label(name)?);
            symbol.or_else(own).or_else(listed).or_else(|| number(name).map(on_device))
        };
        let offset = || place.rsplit_once('+').and_then(|(name, sum)| label(name)?.checked_add(number(sum)?));
        if let Some(address) = label(place).or_else(offset) {
            return Ok(address..=address);
        }
        match place.rsplit_once(':').and_then(|(file, line)| Some((file, number(line)?))) {
            Some((file, line)) => {
                let found = self.lines.first_run(file, line).and_then(|run| Some((of_place(run.0)?, run.1)));
                found.map(|(start, size)| start..=start + size - 1).ok_or("no instruction comes from that line".into())
            }
            None => {
                Err("the code has no such label; give a label, an address such as 0x1610, or a line such as :12".into())
            }
        }
    }
}
