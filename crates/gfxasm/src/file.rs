//! A file that is or holds code objects, or source that gives one.

use std::borrow::Cow;
use std::path::Path;

use gfxasm_analysis::check::{self, Report};
use gfxasm_analysis::lift::{self, Lifted};
use gfxasm_analysis::listing::{Filter, Listing};
use gfxasm_analysis::{info, size};
use gfxasm_asm::{Diagnostic, Options, Source};
use gfxasm_code::{Lines, Program};
use gfxasm_exec as exec;
use gfxasm_isa::{Target, Wave};
use gfxasm_object::CodeObject;
use gfxasm_object::container::{self, Choice, Lack, Search};
use gfxasm_object::link::link_alone;
use gfxasm_object::metadata::Value;
use gfxasm_support::{Pattern, file, input};

use crate::Error;
use crate::assemble::{take_warnings, text_of};

/// A code object, an offload bundle, a host library, an executable, an archive, or assembled source.
///
/// ```
/// use gfxasm::{File, Options};
///
/// let file = File::open("../../examples/saxpy.s", &Options::strict(None))?;
/// for object in file.objects() {
///     let object = object?;
///     assert_eq!(object.target()?.to_string(), "gfx942");
///     assert_eq!(object.info()?.kernels[0].name, "saxpy");
///     assert!(object.check()?.findings.is_empty());
///     assert!(object.listing(Some("saxpy"))?.contains("v_fmac_f32_e32 v2, s5, v1"));
/// }
/// # Ok::<(), gfxasm::Error>(())
/// ```
pub struct File {
    pub(crate) bytes: file::Contents,
    /// The source's own lines, if it was source and they were asked for.
    pub(crate) lines: Option<Lines>,
    /// The wave size that source was assembled with, if one was asked for.
    wave: Option<Wave>,
    warnings: Vec<Diagnostic>,
}

/// One code object, copied out of its file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Object {
    /// The ELF file.
    pub bytes: Vec<u8>,
    /// Its ID in a bundle, such as `hipv4-amdgcn-amd-amdhsa--gfx942`. Empty for any other.
    pub bundle_entry: Vec<u8>,
    /// Where it starts in the file, or where its compressed bundle does.
    pub offset: usize,
    /// Its number among the objects of its file.
    pub index: usize,
    pub(crate) lines: Option<Lines>,
    wave: Option<Wave>,
}

impl File {
    /// Reads a file. Source is assembled with `options`, whose `record_instructions` gives findings their lines.
    pub fn open(path: impl AsRef<Path>, options: &Options) -> Result<File, Error> {
        let path = path.as_ref();
        File::read(path, file::read(path).map_err(|error| Error::Io(path.to_owned(), error))?, options)
    }

    /// As [`File::open`], for contents in memory.
    pub fn from_bytes(bytes: Vec<u8>, options: &Options) -> Result<File, Error> {
        File::read(Path::new("<bytes>"), bytes.into(), options)
    }

    pub(crate) fn binary(bytes: file::Contents) -> File {
        File { bytes, lines: None, wave: None, warnings: Vec::new() }
    }

    pub(crate) fn is_source(bytes: &[u8]) -> bool {
        // An archive starts as text does.
        !bytes.is_empty() && !bytes.starts_with(b"!<") && input::is_text(bytes)
    }

    fn read(path: &Path, bytes: file::Contents, options: &Options) -> Result<File, Error> {
        if !File::is_source(&bytes) {
            return Ok(File::binary(bytes));
        }
        let mut assembly = gfxasm_asm::assemble(&Source::from_file(path, bytes), options);
        let laid_out = assembly.write_with_layout();
        let warnings = take_warnings(&mut assembly)?;
        let Some(object) = &assembly.object else { return Err(Error::Source(warnings)) };
        let bytes = laid_out.unwrap_or_else(|| link_alone(object));
        let made = CodeObject::parse(&bytes).ok().filter(|_| options.record_instructions);
        let lines = made.map(|made| Lines::from_assembly(&assembly, &made));
        Ok(File { lines, bytes: bytes.into(), wave: options.wave, warnings })
    }

    /// The warnings from assembling, if it was source.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// Its code objects, in order. Damage is an error in its place, and a file with no object gives one error.
    pub fn objects(&self) -> impl Iterator<Item = Result<Object, Error>> {
        let copy = |embedded: container::Embedded, index| Object {
            bytes: embedded.object.bytes().to_vec(),
            bundle_entry: embedded.id.to_vec(),
            offset: embedded.offset,
            index,
            lines: self.lines.clone(),
            wave: self.wave,
        };
        let mut search = Some(Search::new(&self.bytes, Choice::default()));
        std::iter::from_fn(move || {
            let object = match search.as_mut()?.next() {
                Some(Ok(candidate)) => candidate.embedded().map(|embedded| copy(embedded, candidate.index)),
                Some(Err(damage)) => Err(damage.cause.kind().because(&damage)),
                None => match search.take()?.lack()? {
                    Lack::NoObject(cause) => Err(cause),
                    Lack::NoMatch(_) => return None,
                },
            };
            Some(object.map_err(Error::from))
        })
    }

    /// Its code objects for a target, or all of them. It is an error if there is none.
    pub fn objects_for(&self, target: Option<Target>) -> Result<Vec<Object>, Error> {
        let fits = |object: &Object| target.is_none_or(|target| object.is_for(target));
        let chosen: Vec<_> = self.objects().filter(|it| it.as_ref().map_or(true, fits)).collect::<Result<_, _>>()?;
        match target.filter(|_| chosen.is_empty()) {
            Some(target) => Err(Error::Usage(format!("the file holds no code object for {target}"))),
            None => Ok(chosen),
        }
    }
}

impl Object {
    /// The processor that its ELF flags name.
    pub fn target(&self) -> Result<Target, Error> {
        Ok(CodeObject::parse(&self.bytes)?.target()?)
    }

    /// Whether it is built for `target`. A mode that either leaves open, such as `xnack`, fits any.
    pub fn is_for(&self, target: Target) -> bool {
        CodeObject::parse(&self.bytes).is_ok_and(|object| container::is_for(&object, target))
    }

    /// Its functions and their instructions.
    pub fn program(&self) -> Result<Program<'_>, Error> {
        Ok(Program::new(CodeObject::parse(&self.bytes)?, None, self.wave)?)
    }

    /// Its kernels, with their arguments and resources.
    pub fn info(&self) -> Result<info::Object, Error> {
        Ok(info::describe(&self.program()?, Filter::default()))
    }

    /// Each metadata note. An object that was linked from several has one for each.
    pub fn metadata(&self) -> Result<Vec<Value>, Error> {
        Ok(CodeObject::parse(&self.bytes)?.metadata_notes().map(Value::from_message_pack).collect::<Result<_, _>>()?)
    }

    /// What `gfxasm disasm` prints, of all of it or of the functions that fit a pattern.
    pub fn listing(&self, functions: Option<&str>) -> Result<String, Error> {
        let (program, pattern) = (self.program()?, functions.map(Pattern::new));
        Ok(text_of(|out| Listing::new(&program, filter(pattern.as_ref())).write(out)))
    }

    /// What `gfxasm size` counts, in all functions or in those that fit a pattern.
    pub fn size(&self, functions: Option<&str>) -> Result<Vec<size::Function>, Error> {
        Ok(size::of(&self.program()?, filter(functions.map(Pattern::new).as_ref())))
    }

    /// Source from which [`build`](crate::build) makes this file again.
    pub fn lift(&self) -> Result<Lifted, Error> {
        lift::exact(&self.program()?).map_err(Error::Lift)
    }

    /// Source that llvm-mc takes. It gives the same code, but not the same file.
    pub fn lift_portable(&self) -> Result<Lifted, Error> {
        lift::portable(&self.program()?).map_err(Error::Lift)
    }

    /// One side of [`Launch::compare`](exec::Launch::compare). `kernel` is a symbol, in place of the launch's.
    pub fn as_rival<'a>(&'a self, kernel: Option<&'a str>) -> exec::Rival<'a> {
        exec::Rival { object: &self.bytes, lines: self.lines.as_ref(), kernel }
    }

    /// What `gfxasm run` does: it runs a kernel on the CPU, and compares and saves its buffers.
    pub fn run(&self, launch: &exec::Launch, settings: &exec::Settings) -> Result<exec::Report, exec::LaunchError> {
        launch.run(&self.bytes, self.lines.as_ref(), settings)
    }

    /// What `gfxasm check` finds.
    pub fn check(&self) -> Result<Report, Error> {
        let (program, lines, mut options) = (self.program()?, self.lines(), check::Options::default());
        (options.lines, options.bundle_entry) = (Some(&*lines), &self.bundle_entry);
        Ok(check::check(&program, options))
    }

    /// Those of its source, or else of its DWARF. If that is damaged, there are none.
    pub(crate) fn lines(&self) -> Cow<'_, Lines> {
        let from_dwarf = || CodeObject::parse(&self.bytes).and_then(|object| Lines::from_dwarf(&object));
        self.lines.as_ref().map_or_else(|| Cow::Owned(from_dwarf().unwrap_or_default()), Cow::Borrowed)
    }
}

pub(crate) fn filter(name: Option<&Pattern>) -> Filter<'_> {
    let mut filter = Filter::default();
    filter.name = name;
    filter
}
