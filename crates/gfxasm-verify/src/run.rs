//! One verification, from the files that the user names to the report.

use std::fmt::Write as _;
use std::path::Path;

use gfxasm_analysis::listing as disassembly;
use gfxasm_code::Program;
use gfxasm_isa::Codec;
use gfxasm_object::CodeObject;
use gfxasm_object::container::{Candidate, Lack};
use gfxasm_support::Escaped;

use crate::compare::expected::Expected;
use crate::compare::provenance::Claims;
use crate::compare::{Comparison, Question, sequence, write_oracle_sources};
use crate::input::code::Code;
use crate::input::listing::{self, Listing};
use crate::input::request::{folder_of, for_each_object};
use crate::input::symbols::Symbols;
use crate::input::{self, code_object, comments, source};
use crate::packet::{Workspace, table};
use crate::report::gaps::{self, UnstatedWidths};
use crate::report::unproven::Unproven;
use crate::report::{Counts, Expectation, evidence};
use crate::witness::{Linked, Session, Witness};
use crate::{Error, Oracle, Report, Request, Selection, Verdict};

/// Compares the artifact's bytes with LLVM's, and writes the packet if one is asked for, whatever the verdict.
pub fn verify(request: &Request) -> Result<Report, Error> {
    let path = &request.artifact;
    if request.inputs().filter(|path| gfxasm_support::file::is_standard_stream(path)).count() > 1 {
        return Err(Error::Usage("standard input can be only one of the files".into()));
    }
    if request.adjacent && request.expect.is_none() {
        return Err(Error::Usage("--adjacent is about the text that --expect gives, and there is none".into()));
    }
    let (bytes, name) = (input::read(path)?, input::name_of(path));
    let expected = request.expect.as_deref().map(|path| Ok((path, input::read(path)?))).transpose()?;
    let workspace = Workspace::new(request.packet.as_deref())?;
    request.inputs().try_for_each(|input| workspace.refuse_replacing(input))?;
    let (claims, provenance) = Claims::read(&request.offer, &workspace)?;
    let launches = (1..).zip(&request.launches).map(|(number, path)| Witness::read(number, path, &workspace));
    let launches = launches.collect::<Result<_, _>>()?;
    let oracles = Oracle::find(&request.search)?;
    let report = Report {
        gfxasm_version: env!("CARGO_PKG_VERSION").into(),
        verdict: Verdict::Failed,
        statement: String::new(),
        allow_unused_bits: request.allow_unused_bits,
        oracles_named: !request.search.paths.is_empty(),
        evidence: Vec::new(),
        first_unavailable: None,
        unproven: Vec::new(),
        counts: Counts::default(),
        artifact: workspace.attach(path, &bytes, "artifact")?,
        selection: request.selection.describe(),
        settings: Some(request.settings()),
        expectation: None,
        execution: None,
        provenance,
        oracles: oracles.iter().map(|oracle| oracle.identity().clone()).collect(),
        objects: Vec::new(),
        source_warnings: String::new(),
        warnings: Vec::new(),
    };
    let mut run = Run {
        request,
        workspace,
        oracles,
        claims,
        launches,
        expected_file: expected.as_ref().map(|(path, bytes)| (*path, &**bytes)),
        report,
        unproven: Unproven::default(),
        widths: UnstatedWidths::default(),
        unmatched: request.selection.clone(),
        unused_any: request.any_symbols.clone(),
        has_repeats: false,
    };
    run.unproven
        .add(if request.launches.is_empty() { gaps::LIMIT_OF_THE_CLAIM } else { gaps::LIMIT_WITH_LAUNCHES }, "");
    let text = input::text_of(&bytes);
    let is_a_container = text.is_none() && !CodeObject::has_magic(&bytes);
    if let Some(index) = request.index.filter(|&index| index > 0 && !is_a_container) {
        return Err(Error::nothing_selected(
            &name,
            format_args!("nothing matches --index {index}; the file holds only object 0"),
        ));
    }
    match text {
        None if is_a_container => run.container(&name, &bytes)?,
        None => run.object(name.clone(), "", &request.program_of(&name, &bytes)?)?,
        Some(text) => match Listing::parse(&name, &text)? {
            Some(listing) => run.listing(&name, listing)?,
            None => run.source(&name, &bytes, &text)?,
        },
    }
    run.finish(&name)
}

struct Run<'a> {
    request: &'a Request,
    workspace: Workspace,
    oracles: Vec<Oracle>,
    claims: Claims,
    launches: Vec<Witness>,
    expected_file: Option<(&'a Path, &'a [u8])>,
    report: Report,
    unproven: Unproven,
    widths: UnstatedWidths,
    /// The patterns and ranges that have selected nothing so far.
    unmatched: Selection,
    /// The names given with `--any` that no text has used so far.
    unused_any: Vec<String>,
    /// Whether one line of an oracle's source stands for several instructions.
    has_repeats: bool,
}

impl Run<'_> {
    fn object(&mut self, name: String, folder: &str, program: &Program) -> Result<(), Error> {
        let code = code_object::selected_code(program, &self.request.selection, |_| None);
        self.judge(name, folder, code, Expected::default(), Some(program))
    }

    fn container(&mut self, name: &str, bytes: &[u8]) -> Result<(), Error> {
        let lack = for_each_object(name, bytes, self.request.choice(), |candidate, object| {
            let (&Candidate { index, offset, .. }, judged) = (candidate, self.report.objects.len());
            if candidate.is_chosen {
                let label = format!("object {index} at offset {offset:#x}");
                let program = Program::new(object, None, None);
                let program = program.map_err(|error| Error::file(name, format_args!("{label}: {error}")))?;
                self.object(label, &folder_of(index), &program)?;
            }
            if judged == self.report.objects.len() {
                self.unproven.add("The code objects with no selected instruction", format_args!("object {index}"));
            }
            Ok(())
        })?;
        match lack {
            Some(Lack::NoObject(_)) => {
                Err(Error::file(name, "it is neither an AMDGPU code object, a file that holds one, nor text"))
            }
            Some(Lack::NoMatch(held)) => {
                Err(Error::nothing_selected(name, format_args!("nothing matches the choice; the file holds {held}")))
            }
            _ => Ok(()),
        }
    }

    fn listing(&mut self, name: &str, listing: Listing) -> Result<(), Error> {
        if !self.launches.is_empty() {
            return Err(Error::file(name, "a listing has no kernel for --launch to run: give the code object"));
        }
        let target = self.request.target_of_listing(name, &listing)?;
        let (code, expected) = listing::selected_code(listing, target, self.request);
        self.judge(name.into(), "", code, expected, None)
    }

    fn source(&mut self, name: &str, bytes: &[u8], text: &str) -> Result<(), Error> {
        let request = self.request;
        let options = request.assembler_options(request.target, request.wave);
        let mut assembled = source::assemble(&request.artifact, bytes, options)?;
        self.report.source_warnings += &assembled.warnings;
        self.report.provenance.lacks.retain(|lacking| lacking != "source");
        let mut statements = std::mem::take(&mut assembled.statements);
        comments::add_commented_words(name, text, assembled.target, &mut statements, &mut self.unproven);
        let program = assembled.program(name, request.wave)?;
        let mut code = code_object::selected_code(&program, &request.selection, |offset| assembled.wave_at(offset));
        let mut expected = Expected::default();
        for index in 0..code.items.len() {
            let (offset, size) = (code.items[index].offset, usize::from(code.items[index].size));
            if let Some(statement) = assembled.statement_at(offset) {
                expected.pair(&mut code, index, &statements[statement], None, None);
            }
            let next = assembled.places.partition_point(|place| place.0 <= offset);
            if assembled.places.get(next).is_some_and(|place| place.0 < offset + size) {
                let what = "Each instruction that the data before it makes a part of another, on line";
                self.unproven.add(what, statements[next].line);
            }
        }
        drop(statements);
        self.judge(name.into(), "", code, expected, Some(&program))
    }

    fn expect(&mut self, code: &mut Code, expected: &mut Expected, program: Option<&Program>) -> Result<(), Error> {
        let Some((path, bytes)) = self.expected_file else { return Ok(()) };
        let mut expectation = Expectation::of(self.workspace.attach(path, bytes, "expected")?);
        let target = code.configuration(&code.items[0]).target;
        match self.request.expected_statements((path, bytes), target, &mut self.unproven) {
            Ok(statements) => {
                let symbols = Symbols::new(program, &self.request.any_symbols);
                expectation.instructions = statements.len();
                (expectation.missing, expectation.apart) =
                    sequence::find(code, &statements, &symbols, self.request.adjacent, expected);
            }
            // That the compiler meant something invalid is a result, and worth a packet.
            Err(Error::Source(diagnostics)) => {
                let errors = diagnostics.lines().filter(|line| line.contains(": error: "));
                expectation.errors = errors.map(str::to_owned).collect();
                expectation.errors.extend(expectation.errors.is_empty().then(|| diagnostics.clone()));
                let _ = writeln!(self.report.source_warnings, "{}", diagnostics.trim_end());
            }
            Err(error) => return Err(error),
        }
        self.report.expectation = Some(expectation);
        Ok(())
    }

    fn launch(&mut self, name: &str, code: &Code) -> Result<(), Error> {
        if self.launches.is_empty() {
            return Ok(());
        }
        let (linked, limits) = (Linked::new(name, &code.image)?, self.request.limits);
        if linked.size > limits.max_memory {
            let cause = format_args!("it loads {} bytes, and the limit is {}", linked.size, limits.max_memory);
            return Err(Error::file(name, format_args!("{cause}; --max-memory raises it")));
        }
        let mut session = Session::new(&linked, &self.request.selection);
        session.progress = self.request.progress.clone();
        for witness in &self.launches {
            let result = session.run(witness, limits)?;
            result.files = witness.attach_inputs(&self.workspace)?;
        }
        self.report.execution.insert(session.finish(code, limits.max_steps)).add_gaps(&mut self.unproven);
        Ok(())
    }

    /// `folder` is where a packet keeps the code's files: empty, or ending in a slash.
    fn judge(
        &mut self,
        name: String,
        folder: &str,
        mut code: Code,
        mut expected: Expected,
        program: Option<&Program>,
    ) -> Result<(), Error> {
        if code.items.is_empty() {
            return Ok(());
        }
        let is_of_one = self.expected_file.is_some() || !self.launches.is_empty() || self.claims.are_of_one_object();
        if !self.report.objects.is_empty() && is_of_one {
            let flags =
                "--launch, --expect, --manifest and --report are about one code object, and several are selected";
            return Err(Error::Usage(format!("{flags}: narrow the choice with --target, --kernel or --index")));
        }
        self.unmatched.remove_what_selects(&code);
        self.claims.check(&code, program, &mut self.report.provenance.checks)?;
        self.expect(&mut code, &mut expected, program)?;
        self.launch(&name, &code)?;
        self.unused_any.retain(|name| !expected.symbols.contains(name.as_bytes()));
        self.widths.add(&code);
        self.unproven.append(std::mem::take(&mut code.unproven));
        gaps::of_target(self.request, &code, program, &mut self.unproven);

        let (root, selection, is_kept) = (&self.workspace.root(), &self.request.selection, self.workspace.is_kept());
        let is_the_artifact =
            folder.is_empty() && crate::packet::digest::of_bytes(&code.image) == self.report.artifact.sha256;
        let code_file = match program {
            _ if is_the_artifact => self.report.artifact.file.clone(),
            Some(_) => format!("{folder}code.elf"),
            None => format!("{folder}code.bin"),
        };
        self.workspace.write(&code_file, |out| out.write_all(&code.image))?;
        let oracle_sources = write_oracle_sources(&code, selection, root, folder)?;
        self.has_repeats |= oracle_sources.iter().any(|oracle_source| !oracle_source.repeats.is_empty());
        let abi = Some(self.request).filter(|_| program.is_some() && selection.is_of_functions());
        let mut comparison = Comparison::default();
        let question = Question {
            code: &code,
            oracle_sources: &oracle_sources,
            root,
            folder,
            code_file: &code_file,
            abi,
            wants_listing: is_kept,
        };
        comparison.ask_oracles(&self.oracles, 0, &question);
        let alone = !comparison.has_llvm() && !self.report.oracles_named;
        if let Some(request) = abi.filter(|_| alone || comparison.has_llvm()) {
            comparison.check_descriptors_if_no_oracle_did(&code, request);
        }
        expected.all_results(&code, alone).into_iter().for_each(|results| _ = comparison.add(&code, results));

        let table_file = format!("{folder}comparison.tsv");
        if is_kept {
            self.workspace
                .write(&table_file, |out| table::write(&code, &oracle_sources, &comparison.all_results, out))?;
            self.workspace.write(&format!("{folder}disassembly.txt"), |out| match program {
                Some(program) => disassembly::Listing::new(program, disassembly::Filter::default()).write(out),
                None => disassembly::loose(&code.image, Codec::strict(code.target), out),
            })?;
            if let Some(program) = program {
                self.workspace.write(&format!("{folder}headers.txt"), |out| {
                    crate::compare::abi::write_reading(program.object(), code.target, out)
                })?;
            }
        } else if !folder.is_empty() {
            // LLVM's answers are many times the size of a library's code.
            let _ = std::fs::remove_dir_all(root.join(folder));
        }
        let object = comparison.report(&code, name, code_file, table_file);
        gaps::of_oracles(&object, abi.is_some(), is_kept, &mut self.unproven);
        if program.is_some() && abi.is_none() {
            self.unproven
                .add("The header, symbols, metadata and descriptors: --mnemonic and --range leave them out", "");
        }
        self.report.objects.push(object);
        Ok(())
    }

    /// Warns of an option that had no effect, and lists it as unproven.
    fn warn(&mut self, cause: &str, what: &str, place: impl std::fmt::Display) {
        self.report.warnings.push(format!("{cause} {place}"));
        self.unproven.add(what, place);
    }

    fn finish(mut self, name: &str) -> Result<Report, Error> {
        let selection = self.report.selection.join(", ");
        if self.report.objects.is_empty() {
            return Err(match &*selection {
                "" => Error::file(name, "it holds no instruction"),
                some => Error::nothing_selected(name, format_args!("no instruction is selected by {some}")),
            });
        }
        self.claims.finish(&mut self.report.provenance.checks);
        self.widths.sentence().iter().for_each(|sentence| self.unproven.add(sentence, ""));
        if !selection.is_empty() {
            self.unproven.add("All code outside the selection", "");
        }
        for choice in self.unmatched.describe() {
            self.warn("no instruction is selected by", "Each choice that selects no instruction", choice);
        }
        for name in &self.unused_any {
            let name = Escaped(name.as_bytes());
            self.report.warnings.push(format!("--any {name} names no undefined symbol of the text"));
        }
        if let Some(path) = self.report.provenance.absent_compiler().map(|path| Escaped(path.as_bytes()).to_string()) {
            self.warn(
                "--compiler is recorded without a hash, as there is no file",
                "The compiler, which is no file",
                path,
            );
        }
        gaps::of_provenance(&self.report, self.workspace.is_kept(), &mut self.unproven);
        self.report.unproven = self.unproven.sentences().collect();
        evidence::conclude(&mut self.report);
        self.workspace.finish(&self.report, self.has_repeats).map(|()| self.report)
    }
}
