//! What to verify, and how each kind of input is read under those options.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use gfxasm_asm::Options;
use gfxasm_code::Program;
use gfxasm_exec::Progress;
use gfxasm_isa::{Target, Wave};
use gfxasm_object::CodeObject;
use gfxasm_object::container::{self, Candidate, Choice, Lack};

use crate::input::listing::{self, Listing};
use crate::input::offer::Offer;
use crate::input::statement::Statement;
use crate::input::{self, comments, source};
use crate::report::Settings;
use crate::report::unproven::Unproven;
use crate::{Error, Limits, Report, Search, Selection};

/// Raise this when a change makes `verify` refuse what it passed, so that stored packets keep their verdict.
pub(crate) const RULES: u32 = 1;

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
    /// Allows nothing between the expected instructions.
    pub adjacent: bool,
    /// Undefined symbols in the expected text or in a listing that may have any value.
    pub any_symbols: Vec<String>,
    /// Where source looks for the files that it includes.
    pub include_folders: Vec<PathBuf>,
    /// Symbols that are defined before the first line of source.
    pub definitions: Vec<(String, i64)>,
    /// The oracles.
    pub search: Search,
    /// Lets differences pass that are only in bits which the instruction does not use, or that a descriptor reserves.
    pub allow_unused_bits: bool,
    /// What the producer offers beside the artifact.
    pub offer: Offer,
    /// Launch files, each with an `expect`, to run on the model. Their `save` is ignored.
    pub launches: Vec<PathBuf>,
    /// What each of those may use.
    pub limits: Limits,
    /// For another thread to interrupt those, which ends the whole request with an error.
    pub progress: Arc<Progress>,
    /// The folder to write a packet to.
    pub packet: Option<PathBuf>,
    /// Whether the source is from a packet, and so must not open other files.
    is_from_a_packet: bool,
}

impl Request {
    /// Everything in the artifact, judged by every LLVM that is found.
    pub fn new(artifact: impl Into<PathBuf>) -> Request {
        Request { artifact: artifact.into(), ..Request::default() }
    }

    pub(crate) fn for_target(target: Target) -> Request {
        Request { target: Some(target), ..Request::default() }
    }

    pub(crate) fn settings(&self) -> Settings {
        Settings {
            rules: RULES,
            target: self.target.map(|target| target.to_string()),
            wave: self.wave.map(Wave::lanes).map(Into::into),
            index: self.index,
            adjacent: self.adjacent,
            any_symbols: self.any_symbols.clone(),
            definitions: self.definitions.clone(),
        }
    }

    /// The request that a report records, as far as it decides how the files are read.
    pub(crate) fn recorded_in(report: &Report) -> Option<Request> {
        let Settings { target, wave, index, adjacent, any_symbols, definitions, .. } =
            report.settings.clone().unwrap_or_default();
        Some(Request {
            target: target.map(|target| Target::parse(&target)).transpose().ok()?,
            wave: wave.map(|lanes| if lanes == 32 { Wave::W32 } else { Wave::W64 }),
            selection: Selection::described_as(&report.selection)?,
            allow_unused_bits: report.allow_unused_bits,
            is_from_a_packet: true,
            index,
            adjacent,
            any_symbols,
            definitions,
            ..Request::default()
        })
    }

    /// Every file that the user names as input.
    pub(crate) fn inputs(&self) -> impl Iterator<Item = &PathBuf> {
        let offer = &self.offer;
        let logs = [&offer.execution, &offer.timing].into_iter().flatten().map(|outcome| &outcome.log);
        let optional = [&self.expect, &offer.manifest, &offer.report].into_iter().chain(logs).flatten();
        optional.chain(&offer.witness_sources).chain(&self.launches).chain([&self.artifact])
    }

    pub(crate) fn assembler_options(&self, target: Option<Target>, wave: Option<Wave>) -> Options {
        let mut options = Options::strict(target);
        (options.include_folders, options.definitions) = (self.include_folders.clone(), self.definitions.clone());
        (options.wave, options.opens_files) = (wave, !self.is_from_a_packet);
        options
    }

    /// The options for text that is a part of a kernel.
    pub(crate) fn excerpt_options(&self, target: Target) -> Options {
        let mut options = self.assembler_options(Some(target), Some(target.wave()));
        options.expect_excerpt();
        options
    }

    /// The target of a listing, which may name one itself.
    pub(crate) fn target_of_listing(&self, name: &str, listing: &Listing) -> Result<Target, Error> {
        self.target.iter().try_for_each(|&given| refuse_other_target(name, listing.target, given))?;
        let target = self.target.or(listing.target).ok_or_else(|| Error::no_target(name))?;
        self.wave.map_or(Ok(target), |wave| target.with_wave(wave)).map_err(|error| Error::Usage(error.to_string()))
    }

    /// The code of an object that is the whole artifact.
    pub(crate) fn program_of<'a>(&self, name: &str, bytes: &'a [u8]) -> Result<Program<'a>, Error> {
        let object = CodeObject::parse(bytes).map_err(|error| Error::file(name, error))?;
        // To judge it as another processor's code would hide that the wrong target was selected.
        let target = match (object.target(), self.target) {
            (Ok(built), Some(wanted)) if container::fits(built, wanted) => None,
            (Ok(built), Some(wanted)) if !built.processor().is_generic() => {
                return Err(Error::OtherTarget { file: name.into(), is_text: false, found: built, wanted });
            }
            _ => self.target,
        };
        Program::new(object, target, self.wave).map_err(|error| Error::file(name, error))
    }

    /// Which objects of a container are in question.
    pub(crate) fn choice(&self) -> Choice<'static> {
        Choice { index: self.index, target: self.target, wave: self.wave, kernel: None }
    }

    /// What the file given with `--expect` states.
    pub(crate) fn expected_statements(
        &self,
        (path, bytes): (&Path, &[u8]),
        target: Target,
        unproven: &mut Unproven,
    ) -> Result<Vec<Statement>, Error> {
        let name = input::name_of(path);
        let text = input::text_of(bytes).ok_or_else(|| Error::file(&name, "--expect takes text, and this is not"))?;
        let statements = match Listing::parse(&name, &text)? {
            Some(listing) => {
                refuse_other_target(&name, listing.target, target)?;
                listing.statements(target, &self.excerpt_options(target), unproven)
            }
            None => {
                refuse_other_target(&name, listing::stated_target(&text), target)?;
                let mut assembled = source::assemble(path, bytes, self.excerpt_options(target))?;
                comments::add_commented_words(&name, &text, target, &mut assembled.statements, unproven);
                assembled.into_expected(&name, unproven)?
            }
        };
        if statements.is_empty() { Err(Error::file(name, "it holds no instruction to expect")) } else { Ok(statements) }
    }
}

fn refuse_other_target(name: &str, stated: Option<Target>, wanted: Target) -> Result<(), Error> {
    match stated.filter(|&stated| !container::fits(stated, wanted)) {
        Some(found) => Err(Error::OtherTarget { file: name.into(), is_text: true, found, wanted }),
        None => Ok(()),
    }
}

/// Gives each code object of a container to `visit`, chosen or not. If none was chosen, it says why. Damage is an error.
pub(crate) fn for_each_object(
    name: &str,
    bytes: &[u8],
    choice: Choice,
    mut visit: impl FnMut(&Candidate, CodeObject) -> Result<(), Error>,
) -> Result<Option<Lack>, Error> {
    let mut search = container::Search::new(bytes, choice);
    for candidate in &mut search {
        let candidate = candidate.map_err(|damage| Error::file(name, damage))?;
        visit(&candidate, candidate.embedded().map_err(|cause| Error::file(name, cause))?.object)?;
    }
    Ok(search.lack())
}

/// Where a packet keeps the files of a container's object.
pub(crate) fn folder_of(index: usize) -> String {
    format!("object-{index}/")
}
