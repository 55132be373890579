//! Runs a launch from its files to its report.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gfxasm_code::Lines;
use gfxasm_isa::{Instruction, Type};
use gfxasm_support::file;
use serde::Serialize;

use super::arguments::{Layout, title};
use super::data::{Opened, PIECE, named, pieces};
use super::npy::{Header, is_npy};
use super::{Argument, Buffer, Comparison, Data, Launch, LaunchError, Placement, Profile, Store, Trace};
use crate::locator::Locator;
use crate::memory::little_endian;
use crate::observe::{Requests, Seen};
use crate::{Allocation, Fault, Finding, Grid, GridError, LoadError, Memory, Module, Number, Rule, Settings, Snapshot};

/// The elements of a buffer that a report shows.
const SHOWN: u64 = 8;

/// One argument after the run.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct ArgumentReport {
    /// Its name in the metadata.
    pub name: Option<String>,
    /// The type of the value, or of the buffer's elements.
    #[serde(rename = "type")]
    pub type_name: Option<&'static str>,
    /// For a buffer, its size in bytes.
    pub bytes: Option<u64>,
    /// For a buffer, how many elements it has.
    pub count: Option<u64>,
    /// The value, or the buffer's first elements.
    pub values: Vec<Number>,
    /// How the buffer compares with its `expect`, if the run ended.
    pub expect: Option<Comparison>,
    /// Where it was saved.
    #[serde(serialize_with = "path_as_text")]
    pub saved: Option<PathBuf>,
    /// The buffer itself.
    #[serde(skip)]
    pub buffer: Option<Arc<Allocation>>,
}

fn path_as_text<S: serde::Serializer>(path: &Option<PathBuf>, serializer: S) -> Result<S::Ok, S::Error> {
    path.as_deref().map(Path::to_string_lossy).serialize(serializer)
}

/// What a launch did.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// What the sanitizers found, and then the fault that ended the run or each buffer that is not as expected.
    pub findings: Vec<Finding>,
    /// The wave instructions that ran.
    pub instructions: u64,
    /// One for each argument of the launch.
    pub arguments: Vec<ArgumentReport>,
    /// The kernel's symbol.
    pub kernel: String,
    /// As [`Ending::executed`](crate::Ending::executed), by the addresses of the linked file.
    #[serde(skip)]
    pub executed: BTreeMap<u64, Instruction>,
    /// With [`Settings::profiles`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<Profile>,
    /// If the run came to [`Trace::stop`](crate::Trace::stop).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stopped: Option<Snapshot>,
    /// Whether the trace has reached its limit.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub trace_is_cut: bool,
    #[serde(skip)]
    pub(super) has_ended: bool,
    #[serde(skip)]
    pub(super) last_store: Option<Store>,
}

impl Report {
    /// Lets `triage` take away findings of the sanitizers. A fault that ends the run, or a wrong result, stays.
    pub fn waive<T>(&mut self, triage: impl FnOnce(&mut Vec<Finding>) -> T) -> T {
        let faults: Vec<_> = self.findings.extract_if(.., |it| !Rule::SANITIZERS.contains(&it.rule)).collect();
        let outcome = triage(&mut self.findings);
        self.findings.extend(faults);
        outcome
    }
}

/// A buffer whose files are open and agree.
struct Prepared<'a> {
    index: usize,
    buffer: &'a Buffer,
    contents: Opened<'a>,
    wanted: Option<Opened<'a>>,
}

impl Launch {
    /// Loads a code object, runs the kernel, and compares and saves its buffers. Findings take their lines from `lines`,
    /// or else from the object's DWARF.
    pub fn run(&self, object: &[u8], lines: Option<&Lines>, settings: &Settings) -> Result<Report, LaunchError> {
        self.run_watching(object, lines, settings, None)
    }

    /// `watched` is an argument, and the byte of its buffer whose last store is wanted.
    pub(super) fn run_watching(
        &self,
        object: &[u8],
        lines: Option<&Lines>,
        settings: &Settings,
        watched: Option<(usize, u64)>,
    ) -> Result<Report, LaunchError> {
        let mut memory = Memory::default();
        memory.padding = self.padding.into();
        let module = Module::load_at(object, self.code_address, &mut memory)?;
        let kernel = module.kernel(self.kernel.as_deref()).map_err(|error| match error {
            LoadError::Kernel(cause) => self.key_error("kernel", cause),
            error => error.into(),
        })?;
        let mut layout = Layout::new(self, &kernel)?;
        let grid = Grid { lds: layout.lds, ..self.grid };
        kernel.check(&grid).map_err(|error| self.grid_error(error))?;
        settings.trace.check(&kernel, &grid)?;
        let mut buffers = self.prepare(settings)?;
        let mut arguments: Vec<_> =
            self.arguments.iter().zip(&layout.places).map(|(argument, place)| report_of(argument, place.1)).collect();
        // Those that can lie anywhere keep clear of the others.
        buffers.sort_by_key(|prepared| prepared.buffer.placement == Placement::Anywhere);
        for prepared in &mut buffers {
            let (offset, parameter) = layout.places[prepared.index];
            let filled = prepared.fill(&module, &mut memory, title(self, prepared.index, parameter));
            let allocation = filled.map_err(|cause| self.argument_error(prepared.index, cause))?;
            if let Some(pointer) = prepared.buffer.placement.pointer(&allocation) {
                layout.bytes[offset..][..8].copy_from_slice(&pointer.to_le_bytes());
            }
            arguments[prepared.index].buffer = Some(allocation);
        }
        buffers.sort_by_key(|prepared| prepared.index);
        let locator = LazyCell::new(|| Arc::new(Locator::new(&module, lines)));
        let watched = watched.and_then(|(index, byte)| Some(arguments[index].buffer.as_ref()?.address() + byte));
        let dispatch = |requests| kernel.dispatch_with(&memory, &grid, &layout.bytes, settings, &requests);
        let (ending, trace_is_cut) = match settings.trace == Trace::default() {
            true => (dispatch(Requests { watched, ..Requests::default() }), false),
            false => settings.trace.around((&locator, &memory, &settings.progress), watched, dispatch)?,
        };
        let ending = ending.map_err(|error| self.grid_error(error))?;
        let has_ended = ending.fault.is_none();
        let faults = ending.noticed.into_iter().chain(ending.fault.filter(|fault| fault.rule != Rule::Stopped));
        let mut findings = module.findings(faults, &kernel, lines);
        for prepared in &mut buffers {
            let (index, report) = (prepared.index, &mut arguments[prepared.index]);
            report.buffer.iter().for_each(|buffer| module.copy_out(buffer));
            prepared.finish(report, has_ended).map_err(|cause| self.argument_error(index, cause))?;
            if let Some(comparison) = report.expect.as_ref().filter(|comparison| comparison.wrong > 0) {
                let message = format!("{}: {comparison}", title(self, index, layout.places[index].1));
                let fault = Fault::new(Rule::Mismatch, message, Vec::new());
                findings.push(Finding::new(fault, Some(&kernel.name), |_| (None, None)));
            }
        }
        let executed = ending.executed.iter().filter_map(|(&at, &it)| Some((module.file_address(at)?, it))).collect();
        let Seen { counts, last_store, snapshot } = ending.seen;
        Ok(Report {
            findings,
            executed,
            instructions: ending.instructions,
            arguments,
            profile: settings.profiles.then(|| Profile::new(counts, &locator, kernel.target().processor())),
            stopped: snapshot,
            trace_is_cut,
            has_ended,
            last_store: last_store.map(|(place, lane)| Store { place: locator.whereabouts(&place), lane }),
            kernel: kernel.name,
        })
    }

    fn grid_error(&self, error: GridError) -> LaunchError {
        match error {
            GridError::OutOfRange { key, cause } => self.key_error(key, cause),
            GridError::Memory(error) => LoadError::Memory(error).into(),
        }
    }

    /// `total` is the size of the buffers, with that of the argument at `index`.
    pub(super) fn check_size(&self, index: usize, total: u64, settings: &Settings) -> Result<(), LaunchError> {
        if total > settings.max_memory {
            let cause = format_args!(
                "the buffers come to {total} bytes, and the limit is {}; --max-memory raises it",
                settings.max_memory
            );
            return Err(self.argument_error(index, cause));
        }
        Ok(())
    }

    /// Every fault of the files that can be found before the run is found here.
    fn prepare(&self, settings: &Settings) -> Result<Vec<Prepared<'_>>, LaunchError> {
        let (mut all, mut total) = (Vec::new(), 0u64);
        for (index, argument) in self.arguments.iter().enumerate() {
            let Argument::Buffer(buffer) = argument else { continue };
            let prepared =
                Prepared::new(index, buffer, settings.seed).map_err(|cause| self.argument_error(index, cause))?;
            total = total.saturating_add(prepared.contents.size);
            self.check_size(index, total, settings)?;
            all.push(prepared);
        }
        for prepared in &all {
            let refusal = prepared
                .buffer
                .save
                .as_ref()
                .and_then(|path| Some(named(path, refusal_to_save(path, Some(prepared.index), &all)?)));
            refusal.map_or(Ok(()), |cause| Err(self.argument_error(prepared.index, format_args!("save: {cause}"))))?;
        }
        let trace = settings.trace.file.as_ref().filter(|path| !file::is_standard_stream(path));
        match trace.and_then(|path| Some(named(path, refusal_to_save(path, None, &all)?))) {
            Some(cause) => Err(LaunchError::Request(cause)),
            None => Ok(all),
        }
    }
}

fn report_of(argument: &Argument, parameter: Option<&crate::Parameter>) -> ArgumentReport {
    let name = parameter.and_then(|parameter| parameter.name.clone());
    match *argument {
        Argument::Number(ty, number) => {
            ArgumentReport { name, type_name: ty.map(Type::name), values: vec![number], ..Default::default() }
        }
        _ => ArgumentReport { name, ..Default::default() },
    }
}

/// A buffer may replace its own input, and no other file of the launch.
fn refusal_to_save(path: &Path, own: Option<usize>, all: &[Prepared]) -> Option<&'static str> {
    let real = |path: &Path| {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        path.canonicalize().ok().or_else(|| Some(folder.canonicalize().ok()?.join(path.file_name()?)))
    };
    let Some(target) = real(path) else { return Some("its folder does not exist") };
    let is_target = |data: &Data| matches!(data, Data::File(other) if real(other).as_ref() == Some(&target));
    let mut others = all.iter().filter(|other| Some(other.index) != own).map(|other| other.buffer);
    if target.is_dir() {
        Some("it is a folder")
    } else if file::is_input(path) || others.clone().any(|other| is_target(&other.data)) {
        Some("it is an input of this run")
    } else if all.iter().filter_map(|any| any.buffer.expect.as_ref()).any(|expect| is_target(&expect.data)) {
        Some("it holds what the run is expected to give")
    } else {
        others.any(|other| other.save.as_deref().and_then(real).as_ref() == Some(&target)).then_some(if own.is_some() {
            "another buffer is saved there too"
        } else {
            "a buffer is saved there"
        })
    }
}

impl<'a> Prepared<'a> {
    fn new(index: usize, buffer: &'a Buffer, seed: u64) -> Result<Prepared<'a>, String> {
        let contents = Opened::new(&buffer.data, buffer.ty, seed.wrapping_mul(1 << 20).wrapping_add(index as u64))?;
        let wanted = buffer.expect.as_ref().map(|expect| {
            let wanted = Opened::new(&expect.data, contents.ty, 0)?;
            let count = |size: u64| {
                wanted.ty.map_or(format!("{size} bytes"), |ty| format!("{} elements", size * 8 / u64::from(ty.bits())))
            };
            match (&expect.data, wanted.ty) {
                _ if wanted.size != contents.size => {
                    Err(format!("it has {}, and the buffer has {}", count(wanted.size), count(contents.size)))
                }
                (_, None) if expect.tolerance.is_some() => Err("a tolerance needs the elements' `type`".into()),
                (Data::Values(values), Some(ty)) => {
                    values.iter().try_for_each(|value| value.bits(ty).map(drop)).map(|()| wanted)
                }
                _ => Ok(wanted),
            }
        });
        Ok(Prepared {
            index,
            buffer,
            contents,
            wanted: wanted.transpose().map_err(|cause| format!("expect: {cause}"))?,
        })
    }

    fn fill(&mut self, module: &Module, memory: &mut Memory, name: String) -> Result<Arc<Allocation>, String> {
        let allocation = self.buffer.placement.allocate(name, self.contents.size, module, memory)?;
        let mut piece = vec![0; PIECE.min(allocation.size()) as usize];
        for (offset, length) in pieces(if self.contents.is_zero() { 0 } else { allocation.size() }) {
            self.contents.read(offset, &mut piece[..length])?;
            allocation.write(offset, &piece[..length]);
        }
        module.copy_in(&allocation);
        Ok(allocation)
    }

    fn finish(&mut self, report: &mut ArgumentReport, has_ended: bool) -> Result<(), String> {
        let Some(allocation) = report.buffer.clone() else { return Ok(()) };
        let known = self.contents.ty.or(self.wanted.as_ref().and_then(|wanted| wanted.ty));
        let (ty, size) = (known.unwrap_or(Type::U8), known.map_or(1, |ty| ty.bits() as usize / 8));
        let mut first = vec![0; allocation.size().min(SHOWN * size as u64) as usize];
        allocation.read(0, &mut first);
        (report.type_name, report.bytes) = (Some(ty.name()), Some(allocation.size()));
        report.count = Some(allocation.size() / size as u64);
        report.values = first.chunks(size).map(|bytes| Number::of(ty, little_endian(bytes))).collect();
        if let (Some(wanted), Some(expect), true) = (&mut self.wanted, &self.buffer.expect, has_ended) {
            report.expect = Some(Comparison::of(&allocation, wanted, expect.tolerance)?);
        }
        if let (Some(path), true) = (&self.buffer.save, has_ended) {
            let header = is_npy(path)
                .then(|| self.contents.header.clone().unwrap_or_else(|| Header::of(known, allocation.size())));
            file::write_with(path, |out| save(&allocation, header.as_ref(), out))
                .map_err(|error| named(path, file::describe(&error)))?;
            report.saved = Some(path.clone());
        }
        Ok(())
    }
}

fn save(allocation: &Allocation, header: Option<&Header>, out: &mut dyn Write) -> std::io::Result<()> {
    header.map_or(Ok(()), |header| header.write(out))?;
    let mut piece = vec![0; PIECE as usize];
    pieces(allocation.size()).try_for_each(|(offset, length)| {
        allocation.read(offset, &mut piece[..length]);
        out.write_all(&piece[..length])
    })
}
