//! The code objects in a `FILE` argument.

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use gfxasm_analysis::listing::Filter;
use gfxasm_asm::Options;
use gfxasm_code::{Lines, Program};
use gfxasm_object::container::{self, Candidate, Choice, Embedded, Package};
use gfxasm_object::{CodeObject, ReadError};
use gfxasm_support::text::Output;
use gfxasm_support::{Escaped, Pattern, parallel};

use crate::cli::arguments::TargetArguments;
use crate::cli::failure::{Exit, Failure, Outcome, warn};
use crate::cli::files;
use crate::cli::search::Search;
use crate::{Error, File};

/// The functions of an object of this size are shared among the threads. Smaller objects go to one thread each.
const SHARED_FROM: usize = 512 << 10;

/// What chooses among the code objects of a container. Use with `#[command(flatten)]`.
#[derive(clap::Args, Clone, Debug)]
pub struct Selection {
    #[command(flatten)]
    pub target: TargetArguments,
    /// Only kernels and functions with this name, raw or demangled; `*` and `?` are wildcards
    #[arg(long, value_name = "PATTERN")]
    pub kernel: Option<Pattern>,
    /// In a container, only the code object with this number, as `extract` counts them
    #[arg(long, value_name = "N")]
    pub index: Option<usize>,
}

/// The arguments of a command that only describes a file.
#[derive(clap::Args)]
pub struct Question {
    /// A code object, a file that holds some, or assembly source
    pub file: PathBuf,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub selection: Selection,
}

/// A file that has been read.
pub struct Input {
    pub path: PathBuf,
    pub file: File,
}

/// A code object that the selection chose.
pub struct Found<'a> {
    pub input: &'a Input,
    pub package: &'a Package<'a>,
    pub embedded: Embedded<'a>,
    /// Its number among all the file's objects, chosen or not.
    pub index: usize,
    /// Whether the file holds more than just this object.
    pub in_container: bool,
}

impl<'a> Found<'a> {
    pub fn object(&self) -> &CodeObject<'a> {
        &self.embedded.object
    }

    pub fn target_name(&self) -> String {
        container::target_name(self.object())
    }

    /// `object 3 (gfx942) at offset 0x1000`.
    pub fn describe(&self) -> String {
        format!("object {} ({}) at offset {:#x}", self.index, self.target_name(), self.embedded.offset)
    }

    /// The lines of the source that was given, or else those of the object's DWARF.
    pub fn lines(&self) -> Result<Cow<'a, Lines>, ReadError> {
        self.input
            .file
            .lines
            .as_ref()
            .map_or_else(|| Lines::from_dwarf(self.object()).map(Cow::Owned), |own| Ok(Cow::Borrowed(own)))
    }

    /// Finds the code. For a lone object `--target` and `--wave` override the file; in a container they only select.
    pub fn program(&self, selection: &Selection) -> Outcome<Program<'a>> {
        let given = Some(selection.target).filter(|_| !self.in_container);
        let program = Program::new(self.object().clone(), given.and_then(|g| g.target), given.and_then(|g| g.wave));
        program.map_err(|cause| match self.in_container {
            true => Failure::in_file(&self.input.path, format_args!("{}: {cause}", self.describe())),
            false => Failure::in_file(&self.input.path, cause),
        })
    }
}

impl Selection {
    /// What chooses among one object's functions.
    pub fn filter(&self) -> Filter<'_> {
        let mut filter = Filter::default();
        (filter.name, filter.wave) = (self.kernel.as_ref(), self.target.wave);
        filter
    }

    /// What chooses among a file's objects.
    pub fn choice(&self) -> Choice<'_> {
        let TargetArguments { target, wave } = self.target;
        Choice { index: self.index, target, wave, kernel: self.kernel.as_ref() }
    }
}

impl Input {
    pub fn read(path: &Path) -> Outcome<Input> {
        Ok(Input { path: path.to_owned(), file: File::binary(files::read(path)?) })
    }

    /// As `read`, but source is assembled first.
    pub fn read_or_assemble(path: &Path, selection: &Selection) -> Outcome<Input> {
        Input::open(path, selection, false)
    }

    /// As `read_or_assemble`, and keeps the line of each instruction.
    pub fn read_with_lines(path: &Path, selection: &Selection) -> Outcome<Input> {
        Input::open(path, selection, true)
    }

    fn open(path: &Path, selection: &Selection, with_lines: bool) -> Outcome<Input> {
        let mut options = Options::strict(selection.target.given()?);
        (options.wave, options.record_instructions) = (selection.target.wave, with_lines);
        let file = File::open(path, &options).map_err(|error| match error {
            Error::Source(diagnostics) => {
                crate::cli::commands::report(&diagnostics).err().unwrap_or(Failure::reported(Exit::No))
            }
            Error::NoTarget => Failure::in_file(
                path,
                "not a code object, and as source it names no processor; give one, as in --target gfx942",
            ),
            Error::Format(cause) => Failure::in_file(path, cause),
            Error::Io(_, error) => Failure::unread(path, error),
            error => Failure::usage(error),
        })?;
        crate::cli::commands::report(file.warnings())?;
        Ok(Input { path: path.to_owned(), file })
    }

    fn found<'f>(&'f self, chosen: &'f Candidate) -> Outcome<Found<'f>> {
        let embedded = chosen.embedded().map_err(|cause| Failure::in_file(&self.path, cause))?;
        Ok(Found {
            input: self,
            package: &chosen.package,
            embedded,
            index: chosen.index,
            in_container: chosen.in_container,
        })
    }

    /// Calls `visit` for each chosen object. Damage is reported as it is met, and fails the run at the end.
    pub fn for_each(&self, selection: &Selection, mut visit: impl FnMut(Found) -> Outcome) -> Outcome {
        let mut search = Search::new(self, selection);
        search.by_ref().try_for_each(|chosen| visit(self.found(&chosen)?))?;
        search.outcome()
    }

    /// As `for_each`, on several cores. `work` is also told how many objects were chosen before its own. What it
    /// writes reaches `out` in their order, as what it gives reaches `keep`.
    fn in_parallel<R: Send>(
        &self,
        selection: &Selection,
        out: &mut Output,
        work: impl Fn(Found, usize, &mut Output) -> Outcome<R> + Sync,
        mut keep: impl FnMut(R) -> Outcome,
    ) -> Outcome {
        let mut search = Search::new(self, selection);
        let mut chosen = search.by_ref().zip(0..).peekable();
        let work = |(chosen, number): (Candidate, usize), out: &mut Output| work(self.found(&chosen)?, number, out);
        let is_small = |next: &(Candidate, usize)| next.0.size < SHARED_FROM;
        while let Some(first) = chosen.next() {
            if is_small(&first) && chosen.peek().is_some_and(is_small) {
                let run = std::iter::once(first).chain(std::iter::from_fn(|| chosen.next_if(is_small)));
                parallel::stream(run, out, || &work, |result| keep(result?))?;
            } else {
                keep(work(first, out)?)?;
            }
        }
        drop(chosen);
        search.outcome()
    }

    /// Prints what `print` writes for each chosen object, from several cores, and then `end`, unless there was none.
    /// `print` is told how many objects came before its own, and gives warnings.
    pub fn print_each(
        &self,
        selection: &Selection,
        end: &str,
        print: impl Fn(Found, usize, &mut Output) -> Outcome<Vec<String>> + Sync,
    ) -> Outcome {
        let (stdout, mut has_printed) = (&mut files::stdout(), false);
        let out = &mut Output::new(stdout);
        // Once nobody reads, only a damaged object can change the exit code.
        let print = |found: Found, number, out: &mut Output| match gfxasm_support::file::stdout_is_closed() {
            true => found.program(selection).map(|_| Vec::new()),
            false => print(found, number, out),
        };
        let outcome = self.in_parallel(selection, out, print, |warnings| {
            warnings.iter().for_each(|warning| warn(&self.path, warning));
            has_printed = true;
            Ok(())
        });
        out.put(if has_printed { end } else { "" });
        out.flush()?;
        outcome
    }

    /// The result of `work` for each chosen object, from several cores, and how the search ended.
    pub fn map<R: Send>(&self, selection: &Selection, work: impl Fn(Found) -> Outcome<R> + Sync) -> (Vec<R>, Outcome) {
        let mut results = Vec::new();
        let keep = |result| {
            results.push(result);
            Ok(())
        };
        let outcome = self.in_parallel(selection, &mut Output::new(&mut io::sink()), |found, _, _| work(found), keep);
        (results, outcome)
    }

    /// Calls `visit` for the one chosen object that `rank` puts highest. Damage elsewhere in the file is only reported.
    pub fn with_only<R: Ord>(
        &self,
        selection: &Selection,
        rank: impl Fn(&Found) -> R,
        visit: impl FnOnce(Found) -> Outcome,
    ) -> Outcome {
        let mut candidates = Vec::new();
        let searched = self.for_each(selection, |found| {
            let name = found.object().kernels().first().map(|kernel| format!(", with {}", Escaped(kernel.name)));
            let place = (found.package.range().start, found.embedded.entry, found.index, found.in_container);
            candidates.push((rank(&found), place, found.describe() + &name.unwrap_or_default()));
            Ok(())
        });
        candidates.sort_by(|a, b| b.0.cmp(&a.0));
        match candidates.chunk_by(|a, b| a.0 == b.0).next() {
            None => searched,
            Some(&[(_, (start, entry, index, in_container), _)]) => {
                let damaged = |damage| Failure::in_file(&self.path, damage);
                let package = Package::at(&self.file.bytes, start).map_err(damaged)?;
                let package = package.into();
                let chosen = Candidate { package, entry, index, in_container, is_chosen: true, offset: start, size: 0 };
                visit(self.found(&chosen)?)
            }
            Some(best) => {
                let listed: String =
                    best.iter().take(20).map(|candidate| format!("\n  {:.150}", candidate.2)).collect();
                let count = best.len();
                Err(Failure::in_file(
                    &self.path,
                    format_args!("{count} code objects match; choose one with --target, --kernel or --index{listed}"),
                ))
            }
        }
    }
}
