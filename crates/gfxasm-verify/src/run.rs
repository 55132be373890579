//! One verification, from the files that the user names to the report.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use gfxasm_analysis::{Program, listing as disassembly};
use gfxasm_asm::Options;
use gfxasm_isa::{Codec, Target, Wave};
use gfxasm_object::CodeObject;
use gfxasm_object::container::{self, Embedded};

use crate::case::Case;
use crate::findings::{Panel, Question, add_unstated_widths, write_sheets};
use crate::listing::{self, Listing};
use crate::meant::{Meant, Statement};
use crate::packet::Workspace;
use crate::provenance::{Claims, Offer};
use crate::report::{Counts, Expectation, Report, Verdict};
use crate::source::Assembled;
use crate::{Error, Oracle, Search, Selection, counted, evidence, expect, input, source, subject, table};

const LIMIT_OF_THE_CLAIM: &str = "Semantics, numerics, scheduling and speed: identical bytes prove only target \
    selection and encoding.";

/// What to verify, and how.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Request {
    /// A code object, a file that holds some, assembly source, or a listing of `text ; WORDS` lines. `-` is
    /// standard input.
    pub artifact: PathBuf,
    /// The target of source or a listing. In a container, it selects.
    pub target: Option<Target>,
    /// Replaces each kernel's own wave size. In a container, it selects.
    pub wave: Option<Wave>,
    /// In a container, the number of the one code object to verify, counted from 0.
    pub index: Option<usize>,
    /// The instructions in question.
    pub selection: Selection,
    /// Assembly text or a listing that must be found in the selection, in its order.
    pub expect: Option<PathBuf>,
    /// Where source looks for the files that it includes.
    pub include_folders: Vec<PathBuf>,
    /// Symbols that are defined before the first line of source.
    pub definitions: Vec<(String, i64)>,
    /// The oracles.
    pub search: Search,
    /// Lets differences pass that are only in bits which the instruction does not use.
    pub allow_unused_bits: bool,
    /// What the producer offers beside the artifact.
    pub offer: Offer,
    /// The folder to write a packet to.
    pub packet: Option<PathBuf>,
}

impl Request {
    /// Everything in the artifact, judged by every LLVM that is found.
    pub fn new(artifact: impl Into<PathBuf>) -> Request {
        Request { artifact: artifact.into(), ..Request::default() }
    }

    fn assembler_options(&self, target: Option<Target>, wave: Option<Wave>) -> Options {
        let mut options = Options::strict(target);
        (options.include_folders, options.definitions) = (self.include_folders.clone(), self.definitions.clone());
        options.wave = wave;
        options
    }

    /// The target of text that may name one itself.
    fn target_of_text(&self, name: &str, stated: Option<Target>) -> Result<Target, Error> {
        let target = match (stated, self.target) {
            (Some(stated), Some(given)) if !container::fits(stated, given) => {
                return Err(Error::file(name, format_args!("it is written for {stated}, and not for {given}")));
            }
            (stated, given) => given.or(stated).ok_or_else(|| Error::no_target(name))?,
        };
        self.wave.map_or(Ok(target), |wave| target.with_wave(wave)).map_err(|error| Error::Usage(error.to_string()))
    }
}

/// Compares the artifact's bytes with LLVM's, and writes the packet if one is asked for, whatever the verdict.
pub fn verify(request: &Request) -> Result<Report, Error> {
    let path = &request.artifact;
    let (bytes, name) = (input::read(path)?, input::name_of(path));
    let expected = request.expect.as_deref().map(|path| Ok((path, input::read(path)?))).transpose()?;
    let workspace = Workspace::new(request.packet.as_deref())?;
    let (claims, provenance) = Claims::read(&request.offer, &workspace)?;
    let oracles = request.search.oracles()?;
    let report = Report {
        gfxasm_version: env!("CARGO_PKG_VERSION").into(),
        verdict: Verdict::Failed,
        statement: String::new(),
        allow_unused_bits: request.allow_unused_bits,
        oracles_named: !request.search.paths.is_empty(),
        evidence: Vec::new(),
        first_unavailable: None,
        unproven: vec![LIMIT_OF_THE_CLAIM.into()],
        counts: Counts::default(),
        artifact: workspace.attach(path, &bytes, "artifact")?,
        selection: request.selection.describe(),
        expectation: None,
        provenance,
        oracles: oracles.iter().map(|oracle| oracle.identity().clone()).collect(),
        objects: Vec::new(),
        source_warnings: String::new(),
    };
    let expected = expected.as_ref().map(|(path, bytes)| (*path, &**bytes));
    let mut run = Run { request, workspace, oracles, claims, expected, report, unstated: (0, BTreeSet::new()) };
    match input::text_of(&bytes) {
        None => run.binary(&name, &bytes)?,
        Some(text) => match Listing::parse(&name, &text)? {
            Some(listing) => run.listing(&name, listing)?,
            None => run.source(&name, &bytes)?,
        },
    }
    run.finish(&name)
}

struct Run<'a> {
    request: &'a Request,
    workspace: Workspace,
    oracles: Vec<Oracle>,
    claims: Claims,
    expected: Option<(&'a Path, &'a [u8])>,
    report: Report,
    /// The number and the mnemonics of the instructions whose register widths nobody stated.
    unstated: (usize, BTreeSet<String>),
}

impl Run<'_> {
    fn binary(&mut self, name: &str, bytes: &[u8]) -> Result<(), Error> {
        let (selection, wanted) = (&self.request.selection, self.request.target);
        if CodeObject::has_magic(bytes) {
            let object = CodeObject::parse(bytes).map_err(|error| Error::file(name, error))?;
            // To judge it as another processor's code would hide that the wrong target was selected.
            let target = match (object.target(), wanted) {
                (Ok(built), Some(wanted)) if container::fits(built, wanted) => None,
                (Ok(built), Some(wanted)) if !built.processor().is_generic() => {
                    return Err(Error::file(name, format_args!("it is built for {built}, and not for {wanted}")));
                }
                _ => wanted,
            };
            let program = Program::new(object, target, self.request.wave).map_err(|error| Error::file(name, error))?;
            return self.judge(
                name.into(),
                "",
                subject::case_of(&program, selection, |_| None),
                Meant::default(),
                Some(&program),
            );
        }
        let (mut targets, mut count, mut chosen) = (BTreeSet::new(), 0, 0);
        for package in container::packages(bytes) {
            let package = package.map_err(|damage| Error::file(name, damage))?;
            for embedded in package.objects() {
                let Embedded { object, offset, .. } = embedded.map_err(|damage| Error::file(name, damage))?;
                let (index, built) = (count, object.target());
                count += 1;
                targets.extend(built.iter().map(Target::to_string));
                if self.request.index.is_some_and(|wanted| wanted != index)
                    || wanted.is_some_and(|wanted| !built.is_ok_and(|built| container::fits(built, wanted)))
                    || self.request.wave.is_some_and(|wave| object.kernels().iter().all(|kernel| kernel.wave != wave))
                {
                    continue;
                }
                chosen += 1;
                let label = format!("object {index} at offset {offset:#x}");
                let program = Program::new(object, None, None);
                let program = program.map_err(|error| Error::file(name, format_args!("{label}: {error}")))?;
                let case = subject::case_of(&program, selection, |_| None);
                self.judge(label, &format!("object-{index}/"), case, Meant::default(), Some(&program))?;
            }
        }
        let held = format!("{}, for {}", counted(count, "code object"), Vec::from_iter(targets).join(", "));
        match (count, chosen) {
            (0, _) => Err(Error::file(name, "it is neither an AMDGPU code object, a file that holds one, nor text")),
            (_, 0) => Err(Error::file(name, format_args!("nothing matches the choice; the file holds {held}"))),
            _ => Ok(()),
        }
    }

    fn listing(&mut self, name: &str, listing: Listing) -> Result<(), Error> {
        let target = self.request.target_of_text(name, listing.target)?;
        let statements = listing.statements(target);
        let (mut case, places) = listing::case_of(target, &statements, &self.request.selection);
        let mut meant = Meant::default();
        expect::pair_all(&mut case, &statements, &places, &places, &mut meant);
        drop(statements);
        self.judge(name.into(), "", case, meant, None)
    }

    fn source(&mut self, name: &str, bytes: &[u8]) -> Result<(), Error> {
        let request = self.request;
        let options = request.assembler_options(request.target, request.wave);
        let Assembled { object, target, statements, places, warnings } =
            source::assemble(&request.artifact, bytes, options)?;
        self.report.source_warnings += &warnings;
        let program = CodeObject::parse(&object).and_then(|object| Program::new(object, Some(target), request.wave));
        let program = program.map_err(|error| Error::file(name, error))?;
        let statement_at = |offset| places.binary_search_by_key(&offset, |place| place.0).ok();
        let mut case =
            subject::case_of(&program, &request.selection, |offset| statement_at(offset).map(|at| places[at].1));
        let mut meant = Meant::default();
        for index in 0..case.items.len() {
            if let Some(statement) = statement_at(case.items[index].offset) {
                meant.pair(&mut case, index, &statements[statement], None);
            }
        }
        drop(statements);
        self.judge(name.into(), "", case, meant, Some(&program))
    }

    fn expectation(&self, path: &Path, bytes: &[u8], target: Target) -> Result<Vec<Statement>, Error> {
        let name = input::name_of(path);
        let text = input::text_of(bytes).ok_or_else(|| Error::file(&name, "--expect takes text, and this is not"))?;
        let statements = match Listing::parse(&name, &text)? {
            Some(listing) => {
                let request = Request { target: Some(target), ..Request::default() };
                let target = request.target_of_text(&name, listing.target)?;
                listing.statements(target)
            }
            None => {
                let mut options = self.request.assembler_options(Some(target), Some(target.wave()));
                options.expect_excerpt();
                source::assemble(path, bytes, options)?.statements
            }
        };
        if statements.is_empty() { Err(Error::file(name, "it holds no instruction to expect")) } else { Ok(statements) }
    }

    /// `folder` is where a packet keeps the case's files: empty, or ending in a slash.
    fn judge(
        &mut self,
        name: String,
        folder: &str,
        mut case: Case,
        mut meant: Meant,
        program: Option<&Program>,
    ) -> Result<(), Error> {
        let Some(first) = case.items.first() else { return Ok(()) };
        if !self.report.objects.is_empty() && (self.expected.is_some() || self.claims.are_of_one_object()) {
            let flags = "--expect, --manifest and --report are about one code object, and several are selected";
            return Err(Error::Usage(format!("{flags}: narrow the choice with --target, --kernel or --index")));
        }
        if let Some((path, bytes)) = self.expected {
            let statements = self.expectation(path, bytes, case.configuration(first).target)?;
            let missing = expect::find(&mut case, &statements, &mut meant);
            let listing = self.workspace.attach(path, bytes, "expected")?;
            self.report.expectation = Some(Expectation { listing, instructions: statements.len(), missing });
        }
        self.claims.check(&case, program, &mut self.report.provenance.checks)?;
        self.unstated.0 += add_unstated_widths(&case, &mut self.unstated.1);

        let (root, selection) = (&self.workspace.root(), &self.request.selection);
        let is_the_artifact = folder.is_empty() && crate::digest::of_bytes(&case.image) == self.report.artifact.sha256;
        let code = match program {
            _ if is_the_artifact => self.report.artifact.file.clone(),
            Some(_) => format!("{folder}code.elf"),
            None => format!("{folder}code.bin"),
        };
        self.workspace.write(&code, |out| out.write_all(&case.image))?;
        let sheets = write_sheets(&case, root, folder)?;
        let abi = program.filter(|_| selection.is_of_functions()).map(|_| (&*code, selection));
        let mut panel = Panel::default();
        panel.hear(&self.oracles, 0, &Question { case: &case, sheets: &sheets, root, folder, abi });
        let alone = !panel.has_llvm() && !self.report.oracles_named;
        meant.testimonies(&case, alone).into_iter().for_each(|testimony| _ = panel.add(&case, testimony));

        let comparison = format!("{folder}comparison.tsv");
        if self.workspace.is_kept() {
            self.workspace.write(&comparison, |out| table::write(&case, &sheets, &panel.testimonies, out))?;
            self.workspace.write(&format!("{folder}disassembly.txt"), |out| match program {
                Some(program) => disassembly::Listing::new(program, disassembly::Filter::default()).write(out),
                None => disassembly::loose(&case.image, Codec::strict(case.target), out),
            })?;
            if let Some(program) = program {
                self.workspace.write(&format!("{folder}headers.txt"), |out| {
                    crate::abi::write_reading(program.object(), case.target, out)
                })?;
            }
        } else if !folder.is_empty() {
            // LLVM's answers are many times the size of a library's code.
            let _ = std::fs::remove_dir_all(root.join(folder));
        }
        self.report.objects.push(panel.report(&case, name, code, comparison));
        Ok(())
    }

    fn finish(mut self, name: &str) -> Result<Report, Error> {
        if self.report.objects.is_empty() {
            return Err(match self.report.selection.join(", ") {
                all if all.is_empty() => Error::file(name, "it holds no instruction"),
                some => Error::file(name, format_args!("no instruction is selected by {some}")),
            });
        }
        self.claims.finish(&mut self.report.provenance.checks);
        if let (count @ 1.., mnemonics) = self.unstated {
            const NAMED: usize = 4;
            let mut mnemonics: Vec<_> = mnemonics.into_iter().collect();
            // A matrix instruction's widths are the ones that change between processors.
            mnemonics
                .sort_by_key(|name| !["wmma", "mfma", "mmac", "smfmac"].iter().any(|family| name.contains(family)));
            let more = if mnemonics.len() > NAMED { " and more" } else { "" };
            mnemonics.truncate(NAMED);
            self.report.unproven.push(format!(
                "The register widths of {} ({}{more}): bytes hold only the first register of a range. --expect states them.",
                counted(count, "instruction"),
                mnemonics.join(", "),
            ));
        }
        evidence::conclude(&mut self.report);
        self.workspace.finish(&self.report).map(|()| self.report)
    }
}
