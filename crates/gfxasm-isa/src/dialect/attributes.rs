//! LLVM's `-mattr` names.

use crate::{Codec, Feature, Setting, Wave};
use alloc::vec::Vec;

impl Codec {
    /// Applies a comma-separated `-mattr` list, in any letter case, and gives the entries that LLVM does not know.
    /// The wave size, `real-true16`, `xnack` and `sramecc` take effect. LLVM's other names change nothing: the
    /// processor alone decides which instructions there are.
    pub fn with_llvm_attributes(self, list: &str) -> (Codec, Vec<&str>) {
        let (mut target, mut dialect) = (self.target(), self.dialect);
        let (mut unknown, mut wave32, mut wave64) = (Vec::new(), None, false);
        for entry in list.split(',').map(str::trim).filter(|entry| !entry.is_empty()) {
            let (name, on) =
                entry.strip_prefix('-').map_or((entry.trim_start_matches('+'), true), |name| (name, false));
            let setting = if on { Setting::On } else { Setting::Off };
            match Self::llvm_attribute_names().find(|known| known.eq_ignore_ascii_case(name)) {
                Some("wavefrontsize32") => wave32 = Some(on),
                Some("wavefrontsize64") => wave64 = on,
                Some("real-true16") => dialect = dialect.with_halves(on),
                Some("xnack") => target = target.with_xnack(setting),
                Some("sramecc") => target = target.with_sramecc(setting),
                Some(_) => {}
                None => unknown.push(entry),
            }
        }
        if wave64 || wave32 == Some(true) {
            target = target.with_any_wave(if wave32 == Some(true) { Wave::W32 } else { Wave::W64 });
            dialect.either_wave = wave64 && wave32.unwrap_or(!self.has(Feature::Wave64)) && self.has(Feature::Gfx10);
        }
        (Codec::new(target, dialect), unknown)
    }

    /// The names that [`Self::with_llvm_attributes`] knows.
    pub fn llvm_attribute_names() -> impl Iterator<Item = &'static str> {
        include_str!("../../tables/llvm-attributes.txt").split_ascii_whitespace()
    }
}
