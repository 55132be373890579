//! Runs one launch on two builds of a kernel, and compares every buffer.

use std::fmt::{self, Display};

use gfxasm_code::Lines;
use gfxasm_isa::Type;
use gfxasm_object::CodeObject;
use serde::Serialize;

use super::data::{PIECE, pieces};
use super::{Argument, ArgumentReport, Launch, LaunchError, Report};
use crate::memory::little_endian;
use crate::number::type_named;
use crate::{Finding, Number, Rule, Settings, Whereabouts};

/// One of two builds.
#[derive(Clone, Copy)]
pub struct Rival<'a> {
    /// The code object.
    pub object: &'a [u8],
    /// Its lines, if they are not in its DWARF.
    pub lines: Option<&'a Lines>,
    /// Its kernel's symbol, in place of the launch's.
    pub kernel: Option<&'a str>,
}

/// What one launch did on two builds. Everything in pairs has the first build's part first.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RunDifferences {
    /// Whether both ran to their ends, and left the same bits in every buffer.
    pub same: bool,
    /// The buffers that differ. None is compared unless both runs ended.
    pub buffers: Vec<BufferDifference>,
    /// What either run found, but for a mismatch with `expect`.
    pub findings: [Vec<Finding>; 2],
    /// The wave instructions that each ran.
    pub instructions: [u64; 2],
}

/// How two runs left one buffer. `Display` gives that in words.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct BufferDifference {
    /// Its place among the launch's arguments, from 0.
    pub argument: usize,
    /// What messages call it.
    pub name: String,
    /// How many elements it has.
    pub elements: u64,
    /// How many of them differ.
    pub different: u64,
    /// The index of the first of those.
    pub index: u64,
    /// What that holds.
    pub values: [Number; 2],
    /// The same as bits.
    pub bits: [u64; 2],
    /// For the first buffer that differs, what last stored that element in each run. `None` where nothing did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stores: Option<[Option<Store>; 2]>,
    /// The first byte that differs.
    #[serde(skip)]
    offset: u64,
}

/// The lane that last stored a byte.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Store {
    /// Its wave and instruction.
    #[serde(flatten)]
    pub place: Whereabouts,
    /// Its number in the wave.
    pub lane: u32,
}

impl Launch {
    /// Runs on both builds, on one thread, and saves nothing. An error comes with the index of its build.
    pub fn compare(&self, rivals: [Rival; 2], settings: &Settings) -> Result<RunDifferences, (usize, LaunchError)> {
        let (mut launch, mut settings) = (self.clone(), settings.clone());
        (settings.jobs, settings.trace) = (std::num::NonZeroUsize::MIN, Default::default());
        for argument in &mut launch.arguments {
            if let Argument::Buffer(buffer) = argument {
                buffer.save = None;
            }
        }
        let run = |side: usize, watched| {
            let Rival { object, lines, kernel } = rivals[side];
            // A lone kernel is the one that is meant, whatever it is called now.
            let is_alone = CodeObject::parse(object).is_ok_and(|object| object.kernels().len() == 1);
            let kernel = kernel.map(str::to_owned).or(launch.kernel.clone()).filter(|_| side == 0 || !is_alone);
            let launch = Launch { kernel, ..launch.clone() };
            launch.run_watching(object, lines, &settings, watched).map_err(|error| (side, error))
        };
        let reports = [run(0, None)?, run(1, None)?];
        let have_ended = reports.iter().all(|report| report.has_ended);
        let pairs = reports[0].arguments.iter().zip(&reports[1].arguments).enumerate().filter(|_| have_ended);
        let mut buffers: Vec<_> = pairs.filter_map(|(index, (a, b))| self.difference(index, [a, b])).collect();
        let instructions = reports.each_ref().map(|report| report.instructions);
        let findings = reports.map(|Report { findings, .. }| {
            findings.into_iter().filter(|finding| finding.rule != Rule::Mismatch).collect()
        });
        if let Some(first) = buffers.first_mut() {
            let watched = Some((first.argument, first.offset));
            first.stores = Some([run(0, watched)?.last_store, run(1, watched)?.last_store]);
        }
        Ok(RunDifferences { same: have_ended && buffers.is_empty(), buffers, findings, instructions })
    }

    fn difference(&self, argument: usize, [a, b]: [&ArgumentReport; 2]) -> Option<BufferDifference> {
        let (buffers, ty) = ([a.buffer.as_ref()?, b.buffer.as_ref()?], type_named(a.type_name?).unwrap_or(Type::U8));
        let (size, mut first, mut different) = (ty.bits() as usize / 8, None, 0);
        let mut parts = [vec![0; PIECE as usize], vec![0; PIECE as usize]];
        for (offset, length) in pieces(buffers[0].size()) {
            (0..2).for_each(|side| buffers[side].read(offset, &mut parts[side][..length]));
            let pairs = parts[0][..length].chunks(size).zip(parts[1].chunks(size)).zip(offset / size as u64..);
            for ((a, b), index) in pairs.filter(|((a, b), _)| a != b) {
                first.get_or_insert((index, [a, b].map(little_endian)));
                different += 1;
            }
        }
        let (index, bits) = first?;
        let named = a.name.as_ref().map(|name| format!(" ({})", gfxasm_support::Escaped(name.as_bytes())));
        Some(BufferDifference {
            argument,
            name: self.entry_name(argument) + &named.unwrap_or_default(),
            elements: a.count?,
            different,
            index,
            values: bits.map(|bits| Number::of(ty, bits)),
            bits,
            stores: None,
            offset: index * size as u64 + u64::from((bits[0] ^ bits[1]).trailing_zeros() / 8),
        })
    }
}

impl Display for BufferDifference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let BufferDifference { name, elements, different, index, values, bits, .. } = self;
        let verb = if *different == 1 { "differs" } else { "differ" };
        write!(f, "{name}: {different} of {elements} elements {verb}. The first is element {index}:")?;
        for (side, name) in ["A", "B"].into_iter().enumerate() {
            write!(f, "\n  {name} has {} ({:#x})", values[side], bits[side])?;
            match self.stores.as_ref().map(|stores| &stores[side]) {
                Some(Some(Store { place, lane })) => write!(f, ", stored {place}, lane {lane}")?,
                Some(None) => f.write_str(", and never stored it")?,
                None => {}
            }
        }
        Ok(())
    }
}
