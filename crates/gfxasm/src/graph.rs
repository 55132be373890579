//! Control flow, loops and register pressure, with findings and a run's counts.

use std::io;

use gfxasm_analysis::check;
use gfxasm_analysis::graph::{Evidence, Format, Writer};
use gfxasm_analysis::listing::Filter;
use gfxasm_code::triage::Triage;
use gfxasm_code::{Finding, Lines, Program};
use gfxasm_exec::{Launch, LaunchError, LoadError, Report, Settings};
use gfxasm_object::link::link_alone;
use gfxasm_object::{CodeObject, ReadError, write};
use gfxasm_support::Pattern;

use crate::file::filter;
use crate::{Error, Object};

pub(crate) const NO_CODE: &str = "it has no code to draw";

/// What `gfxasm graph` writes, of all functions or of those that fit a pattern.
///
/// ```
/// use gfxasm::{File, Options, analysis::graph::Format};
///
/// let objects = File::open("../../examples/saxpy.s", &Options::strict(None))?.objects_for(None)?;
/// assert!(gfxasm::graph(&objects, Format::Dot, Some("saxpy"))?.starts_with("digraph"));
/// # Ok::<(), gfxasm::Error>(())
/// ```
pub fn graph<'a>(
    objects: impl IntoIterator<Item = &'a Object>,
    format: Format,
    functions: Option<&str>,
) -> Result<String, Error> {
    let pattern = functions.map(Pattern::new);
    document(format, |writer| {
        objects.into_iter().try_for_each(|object| {
            let (program, lines) = (object.program()?, object.lines());
            let subject = Subject { lines: &lines, bundle_entry: &object.bundle_entry, index: object.index };
            subject.draw(writer, format, &program, filter(pattern.as_ref()), None).expect(INFALLIBLE);
            Ok(())
        })
    })
}

impl Object {
    /// What `gfxasm graph --launch` writes, and the run that it shows. That has the sanitizers on, and saves nothing.
    pub fn graph_run(&self, launch: &Launch, settings: &Settings, format: Format) -> Result<(String, Report), Error> {
        refuse_counts_in(format)?;
        let run = Profiled::new(&self.bytes, self.lines.as_ref(), launch, settings)?;
        let draw = |writer: &mut Writer| {
            run.draw(writer, format, &self.bundle_entry, self.index)?.expect(INFALLIBLE);
            Ok(())
        };
        Ok((document(format, draw)?, run.report))
    }
}

const INFALLIBLE: &str = "memory takes everything";

fn document(format: Format, draw: impl FnOnce(&mut Writer) -> Result<(), Error>) -> Result<String, Error> {
    let mut text = Vec::new();
    let mut writer = Writer::new(format, &mut text);
    draw(&mut writer)?;
    match writer.finish().expect(INFALLIBLE) {
        0 => Err(Error::Usage(NO_CODE.into())),
        _ => Ok(String::from_utf8_lossy(&text).into_owned()),
    }
}

pub(crate) fn refuse_counts_in(format: Format) -> Result<(), Error> {
    match format {
        Format::Dot => Err(Error::Usage("DOT has no place for a run's counts; use --format html or json".into())),
        _ => Ok(()),
    }
}

/// What is known of a code object besides its code.
pub(crate) struct Subject<'a> {
    pub lines: &'a Lines,
    pub bundle_entry: &'a [u8],
    /// Its number in its container.
    pub index: usize,
}

impl Subject<'_> {
    pub fn draw(
        &self,
        writer: &mut Writer,
        format: Format,
        program: &Program,
        filter: Filter,
        run: Option<&Report>,
    ) -> io::Result<()> {
        let findings = if format == Format::Dot { Vec::new() } else { self.findings(program, filter) };
        let mut evidence = Evidence::default();
        (evidence.lines, evidence.findings, evidence.run) = (Some(self.lines), &findings, run);
        writer.add(program, filter, self.index, evidence)
    }

    /// What `check` finds, but for what comments allow.
    fn findings(&self, program: &Program, filter: Filter) -> Vec<Finding> {
        let mut options = check::Options::default();
        (options.filter, options.lines, options.bundle_entry) = (filter, Some(self.lines), self.bundle_entry);
        let mut findings = check::check(program, options).findings;
        Triage::default().apply(&mut findings);
        findings
    }
}

/// A run with its counts. They go by the addresses of the linked file, so that is what is drawn.
pub(crate) struct Profiled {
    linked: Vec<u8>,
    lines: Lines,
    pub report: Report,
}

impl Profiled {
    pub fn new(
        object: &[u8],
        lines: Option<&Lines>,
        launch: &Launch,
        settings: &Settings,
    ) -> Result<Profiled, LaunchError> {
        let link = || {
            let is_unlinked = CodeObject::parse(object)?.is_relocatable();
            let linked = if is_unlinked { link_alone(&write::Object::parse(object)?) } else { object.to_vec() };
            let parsed = CodeObject::parse(&linked)?;
            let lines = lines.cloned().unwrap_or_else(|| Lines::from_dwarf(&parsed).unwrap_or_default());
            Ok((linked, lines))
        };
        let (linked, lines) = link().map_err(LoadError::Format)?;
        let (mut launch, mut settings) = (launch.clone(), settings.clone());
        launch.save_nothing();
        (settings.sanitizes, settings.profiles) = (true, true);
        let mut report = launch.run(&linked, Some(&lines), &settings)?;
        report.waive(|findings| Triage::default().apply(findings));
        Ok(Profiled { linked, lines, report })
    }

    pub fn draw(
        &self,
        writer: &mut Writer,
        format: Format,
        bundle_entry: &[u8],
        index: usize,
    ) -> Result<io::Result<()>, ReadError> {
        let program = Program::new(CodeObject::parse(&self.linked)?, None, None)?;
        let subject = Subject { lines: &self.lines, bundle_entry, index };
        Ok(subject.draw(writer, format, &program, Filter::default(), Some(&self.report)))
    }
}
