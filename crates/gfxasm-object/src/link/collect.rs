//! `--gc-sections`: leaves out the loaded sections that nothing exported can reach.

use std::collections::{HashMap, HashSet};

use super::Link;
use crate::elf::consts::*;
use crate::write::{Home, Section};

/// Whether a section stays though nothing refers to it.
fn is_root(section: &Section) -> bool {
    matches!(section.kind, SHT_NOTE | SHT_INIT_ARRAY | SHT_FINI_ARRAY | SHT_PREINIT_ARRAY)
        || section.flags & u64::from(SHF_GNU_RETAIN) != 0
        || [&b".init"[..], b".fini", b".ctors", b".dtors", b".eh_frame"]
            .iter()
            .any(|name| section.name.starts_with(name))
}

impl Link<'_> {
    pub fn drop_unreached_sections(&mut self) {
        let (objects, dropped) = (self.objects, &mut self.dropped);
        let (mut homes, mut hidden) = (HashMap::<&[u8], Vec<_>>::new(), HashSet::new());
        let mut pending = Vec::new();
        for (index, object) in objects.iter().enumerate() {
            for symbol in object.symbols.iter().filter(|symbol| symbol.binding != STB_LOCAL) {
                hidden.extend(matches!(symbol.other & 3, STV_HIDDEN | STV_INTERNAL).then_some(&symbol.name[..]));
                if let Home::Section(section) = symbol.home {
                    homes.entry(&symbol.name).or_default().push((index, section));
                }
            }
            let roots = object.sections.iter().enumerate().filter(|(_, section)| is_root(section));
            pending.extend(roots.map(|(section, _)| (index, section)));
        }
        pending.extend(homes.iter().filter(|(name, _)| !hidden.contains(*name)).flat_map(|(_, homes)| homes));
        let mut reached = HashSet::new();
        while let Some((index, section)) = pending.pop() {
            if dropped[index][section] || !reached.insert((index, section)) {
                continue;
            }
            let object = &objects[index];
            for symbol in object.sections[section].relocations.iter().filter_map(|it| Some(&object.symbols[it.symbol?]))
            {
                match (symbol.binding, symbol.home) {
                    (STB_LOCAL, Home::Section(section)) => pending.push((index, section)),
                    _ => pending.extend(homes.get(&symbol.name[..]).into_iter().flatten()),
                }
            }
        }
        for (index, object) in objects.iter().enumerate() {
            for (section, each) in object.sections.iter().enumerate() {
                dropped[index][section] |=
                    each.flags & u64::from(SHF_ALLOC) != 0 && !reached.contains(&(index, section));
            }
        }
    }
}
