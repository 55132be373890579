//! The code objects in a `FILE` argument.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use gfxasm_analysis::listing::Filter;
use gfxasm_analysis::{Lines, Pattern, Program};
use gfxasm_asm::{Options, Source};
use gfxasm_object::container::{self, Embedded, Package};
use gfxasm_object::link::{LinkOptions, link};
use gfxasm_object::{CodeObject, Escaped, ReadError, file};

use crate::arguments::TargetArguments;
use crate::failure::{Exit, Failure, Outcome, to_stderr};
use crate::files::{self, shown};
use crate::progress::Progress;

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

/// A file that has been read.
pub struct Input {
    pub path: PathBuf,
    pub bytes: file::Contents,
    /// The source's own lines, if it was source and they were asked for.
    lines: Option<Lines>,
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

    /// The target ID, for messages and file names. It comes from our tables, never from the file's text.
    pub fn target_name(&self) -> String {
        self.object().target().map_or("unknown".to_owned(), |target| target.to_string())
    }

    /// `object 3 (gfx942) at offset 0x1000`.
    pub fn describe(&self) -> String {
        format!("object {} ({}) at offset {:#x}", self.index, self.target_name(), self.embedded.offset)
    }

    /// The lines of the source that was given, or else those of the object's DWARF.
    pub fn lines(&self) -> Result<Cow<'a, Lines>, ReadError> {
        self.input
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

    fn chooses(&self, found: &Found) -> bool {
        let object = found.object();
        let TargetArguments { target, wave } = self.target;
        let target_fits = target.is_none_or(|wanted| object.target().is_ok_and(|built| container::fits(built, wanted)));
        let wave_fits = || wave.is_none_or(|wave| object.kernels().iter().any(|kernel| kernel.wave == wave));
        let has = |pattern: &Pattern| object.functions().iter().any(|function| pattern.matches_symbol(function.name));
        self.index.is_none_or(|index| index == found.index)
            && (!found.in_container || (target_fits && wave_fits()))
            && self.kernel.as_ref().is_none_or(has)
    }

    fn describe(&self) -> String {
        let parts = [
            self.index.map(|index| format!("--index {index}")),
            self.target.target.map(|target| format!("--target {target}")),
            self.target.wave.map(|wave| format!("--wave {}", wave.lanes())),
            self.kernel.as_ref().map(|pattern| format!("--kernel '{pattern}'")),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }
}

impl Input {
    pub fn read(path: &Path) -> Outcome<Input> {
        Ok(Input { path: path.to_owned(), bytes: files::read(path)?, lines: None })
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
        let input = Input::read(path)?;
        let start = &input.bytes[..input.bytes.len().min(4096)];
        let has_mark = encoding_rs::Encoding::for_bom(start).is_some();
        if start.is_empty() || start.starts_with(b"!<") || (start.contains(&0) && !has_mark) {
            return Ok(input);
        }
        let (bytes, lines) = assemble(&Source::from_file(path, input.bytes), selection.target, with_lines)?;
        Ok(Input { path: input.path, bytes: bytes.into(), lines })
    }

    /// Calls `visit` for each chosen object. Damage is reported as it is met, and fails the run at the end.
    pub fn for_each(&self, selection: &Selection, mut visit: impl FnMut(Found) -> Outcome) -> Outcome {
        let (mut count, mut chosen, mut damaged, mut targets) = (0, 0, false, BTreeSet::new());
        let mut progress = Progress::new(&self.path, self.bytes.len());
        for package in container::packages(&self.bytes) {
            let range = package.as_ref().map_or_else(|damage| damage.offset..self.bytes.len(), Package::range);
            let is_lone = range == (0..self.bytes.len()) && CodeObject::has_magic(&self.bytes);
            let objects: Vec<_> = match &package {
                Ok(package) => package.objects().map(|object| object.map(|object| (package, object))).collect(),
                Err(damage) if is_lone => return Err(Failure::in_file(&self.path, &damage.cause)),
                Err(damage) => vec![Err(damage.clone())],
            };
            for object in objects {
                let (package, embedded) = match object {
                    Ok(object) => object,
                    Err(damage) => {
                        progress.clear();
                        to_stderr(format_args!("{}: error: {damage}", shown(&self.path)));
                        damaged = true;
                        continue;
                    }
                };
                progress.show(embedded.offset);
                let found = Found { input: self, package, embedded, index: count, in_container: !is_lone };
                count += 1;
                targets.insert(found.target_name());
                if selection.chooses(&found) {
                    chosen += 1;
                    if io::stdout().is_terminal() {
                        progress.clear();
                    }
                    visit(found)?;
                }
            }
        }
        progress.clear();
        match (count, chosen) {
            (0, _) if !damaged => Err(Failure::in_file(&self.path, self.why_empty())),
            (1.., 0) => {
                let (wanted, targets) = (selection.describe(), Vec::from_iter(targets).join(", "));
                let objects = if count == 1 { "1 code object".to_owned() } else { format!("{count} code objects") };
                Err(Failure::in_file(
                    &self.path,
                    format_args!("nothing matches {wanted}; the file holds {objects}, for {targets}"),
                ))
            }
            _ if damaged => Err(Failure::reported(Exit::BadInput)),
            _ => Ok(()),
        }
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
                let package = Package::at(&self.bytes, start).map_err(damaged)?;
                let embedded = package.objects().flatten().find(|embedded| embedded.entry == entry);
                let embedded =
                    embedded.ok_or_else(|| Failure::in_file(&self.path, "the file changed while it was read"))?;
                visit(Found { input: self, package: &package, embedded, index, in_container })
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

    fn why_empty(&self) -> String {
        if let Err(cause) = container::archive_members(&self.bytes) {
            return cause.to_string();
        }
        match (container::packages(&self.bytes).next(), CodeObject::parse(&self.bytes)) {
            (Some(_), _) => {
                "its bundles hold no AMDGPU machine code, only bitcode or code for other devices".to_owned()
            }
            (None, Err(cause)) if self.bytes.is_empty() => cause.to_string(),
            (None, Err(cause)) if self.bytes.starts_with(b"\x7fELF") => format!("{cause}, and it holds none"),
            _ => "not a code object, and it holds none; for bare machine code, use `disasm --raw`".to_owned(),
        }
    }
}

/// The code object that source gives, or the relocatable object if it needs others to link.
fn assemble(source: &Source, target: TargetArguments, with_lines: bool) -> Outcome<(Vec<u8>, Option<Lines>)> {
    let mut options = Options::strict(target.given()?);
    (options.wave, options.record_instructions) = (target.wave, with_lines);
    let mut assembly = gfxasm_asm::assemble(source, &options);
    let laid_out = assembly.write_with_layout();
    if assembly.target.is_none() {
        let cause = "not a code object, and as source it names no processor; give one, as in --target gfx942";
        return Err(Failure::in_file(Path::new(source.name()), cause));
    }
    crate::commands::report(&assembly.diagnostics)?;
    let object = assembly.object.as_ref().ok_or(Failure::reported(Exit::No))?;
    let linked = laid_out.or_else(|| link(std::slice::from_ref(object), &LinkOptions::strict()).0);
    let bytes = linked.unwrap_or_else(|| object.to_bytes());
    let made = CodeObject::parse(&bytes).ok().filter(|_| with_lines);
    let lines = made.map(|made| Lines::from_assembly(&assembly, &made));
    Ok((bytes, lines))
}
