//! The processors of `tables/processors.tbl`.

use super::{TargetError, suggest};
use alloc::{format, string::String, vec::Vec};
use core::fmt;

struct Row {
    name: &'static str,
    aliases: &'static str,
    elf_machine: u8,
    version: [u8; 3],
    derived_from: Option<u8>,
    features: u64,
    class: u8,
}

include!(concat!(env!("OUT_DIR"), "/processors.rs"));

impl Feature {
    /// The name in the tables, such as `gfx90a` or `wave32`.
    pub fn name(self) -> &'static str {
        FEATURES[self as usize].1
    }
}

/// One processor or generic target. `Display` gives the name.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Processor(u8);

impl Processor {
    /// Every processor from oldest to newest, then the generic targets.
    pub fn all() -> impl Iterator<Item = Processor> {
        (0..PROCESSORS.len() as u8).map(Processor).filter(|processor| processor.elf_machine() != 0)
    }

    /// Takes any letter case, and old names such as `tahiti`. The error suggests the nearest name.
    pub fn from_name(name: &str) -> Result<Processor, TargetError> {
        let names = |processor: Processor| processor.aliases().chain([processor.name()]);
        Self::all().find(|&known| names(known).any(|known| known.eq_ignore_ascii_case(name))).ok_or_else(|| {
            TargetError::UnknownProcessor {
                name: name.into(),
                nearest: suggest::nearest(name, Self::all().flat_map(names)),
            }
        })
    }

    /// What LLVM assembles for with no `-mcpu`, or with `generic` or `generic-hsa`. These are not in [`Self::all`].
    pub fn unspecified(hsa: bool) -> Processor {
        Processor(PROCESSORS.len() as u8 - 2 + u8::from(hsa))
    }

    /// The one that the architecture of a triple names: gfx942 for `amdgpu9.42`, and gfx9-4-generic for `amdgpu9.4`.
    pub fn from_architecture(architecture: &str) -> Option<Processor> {
        let version = architecture.strip_prefix("amdgpu")?;
        let name = match version.split_once('.') {
            Some((major, rest)) if rest.len() > 1 => format!("gfx{major}{rest}"),
            _ => format!("gfx{}-generic", version.replace('.', "-")),
        };
        Self::all().find(|processor| processor.name() == name)
    }

    /// Whether a triple's architecture allows it. `amdgcn` and `amdgpu` allow all, and `amdgpu9` allows that family.
    pub fn fits_architecture(self, architecture: &str) -> bool {
        let (major, minor, stepping) = self.version();
        let own = [format!("{major}"), format!("{major}.{minor}"), format!("{major}.{minor}{stepping:x}")];
        // A letter can follow the number, for a variant of the same version.
        let is_variant = |version: &str| self.derived_from().is_some() && version.starts_with(&own[2]);
        match architecture.strip_prefix("amdgpu") {
            Some(version) => version.is_empty() || own.iter().any(|own| own == version) || is_variant(version),
            None => architecture == "amdgcn",
        }
    }

    /// The processors that pass a test, as runs: `gfx801 to gfx950, gfx1250`. Generic targets are left out.
    pub fn runs(test: impl Fn(Processor) -> bool) -> String {
        let all: Vec<_> = Processor::all().filter(|it| !it.is_generic()).map(|it| (it, test(it))).collect();
        let runs = all.chunk_by(|a, b| a.1 == b.1).filter(|run| run[0].1).map(|run| match run {
            [(first, _), .., (last, _)] => format!("{first} to {last}"),
            _ => run[0].0.name().into(),
        });
        runs.collect::<Vec<_>>().join(", ")
    }

    /// From the low byte of `e_flags`.
    pub fn from_elf_machine(machine: u8) -> Option<Processor> {
        Self::all().find(|processor| processor.elf_machine() == machine)
    }

    fn row(self) -> &'static Row {
        &PROCESSORS[usize::from(self.0)]
    }

    /// Processors of one class have the same instructions.
    pub(crate) fn class(self) -> u8 {
        self.row().class
    }

    pub(crate) fn feature_bits(self) -> u64 {
        self.row().features
    }

    /// The name, such as `gfx942`.
    pub fn name(self) -> &'static str {
        self.row().name
    }

    /// Old names, such as `tahiti`.
    pub fn aliases(self) -> impl Iterator<Item = &'static str> {
        self.row().aliases.split_ascii_whitespace()
    }

    /// The low byte of `e_flags`.
    pub fn elf_machine(self) -> u8 {
        self.row().elf_machine
    }

    /// Major, minor and stepping: gfx90a is (9, 0, 10), and gfx1250 is (12, 5, 0).
    pub fn version(self) -> (u8, u8, u8) {
        self.row().version.into()
    }

    /// Whether this stands for a family, as `gfx11-generic` does.
    pub fn is_generic(self) -> bool {
        self.name().ends_with("-generic")
    }

    /// Whether the processor has the feature.
    #[inline]
    pub fn has(self, feature: Feature) -> bool {
        self.row().features >> feature as u32 & 1 != 0
    }

    /// Every feature that the processor has.
    pub fn features(self) -> impl Iterator<Item = Feature> {
        FEATURES.iter().map(|&(feature, _)| feature).filter(move |&feature| self.has(feature))
    }

    /// The relative that the tables were copied from, where no oracle has confirmed them.
    pub fn derived_from(self) -> Option<Processor> {
        self.row().derived_from.map(Processor)
    }
}

impl fmt::Display for Processor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Processor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
