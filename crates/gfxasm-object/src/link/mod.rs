//! Links relocatable objects into a code object that ROCm can load. The layout is that of `ld.lld -shared`.

mod collect;
mod image;
mod notes;
mod relocate;
mod resolve;
mod sections;
mod tables;

use crate::CodeObject;
use crate::write::Object;

/// Every linked file has this in its `.comment`, followed by a version.
const SIGNATURE: &str = "Linker: gfxasm ";

/// How to link.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LinkOptions {
    /// Adds `.note.gnu.build-id`.
    pub build_id: Option<BuildId>,
    /// What a reference to a symbol that no object defines leads to.
    pub undefined: Undefined,
    /// Lets code count from itself to an exported symbol, which lld refuses since another library could replace it.
    pub binds_relative_references: bool,
    /// Binds references to a defined symbol that has no type now. ROCm's loader would take its address for 0.
    pub binds_untyped_symbols: bool,
    /// Refuses metadata of different versions, of which ROCm reads only the first.
    pub refuses_mixed_metadata: bool,
    /// Where only the code is asked for, a reference to data is a warning and no error.
    pub allows_missing_data: bool,
    /// Binds every reference to a defined symbol now, as `-Bsymbolic` does.
    pub binds_all_references: bool,
    /// Asks the loader to bind every symbol at once, as `-z now` does.
    pub binds_at_load: bool,
    /// Leaves out the loaded sections that nothing exported can reach, as `--gc-sections` does.
    pub drops_unreached_sections: bool,
    /// The name that the file gives itself.
    pub soname: Option<Vec<u8>>,
    /// Leaves out the `.debug_*` sections.
    pub strips_debug: bool,
    /// Leaves out `.symtab`.
    pub strips_symbols: bool,
}

impl LinkOptions {
    /// As `gfxasm asm` links. The default is as lld does.
    pub fn strict() -> LinkOptions {
        LinkOptions {
            binds_relative_references: true,
            binds_untyped_symbols: true,
            refuses_mixed_metadata: true,
            ..LinkOptions::default()
        }
    }
}

/// What identifies a build.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BuildId {
    /// So many bytes, at most 32, of the file's SHA-256.
    Hash(usize),
    /// These bytes.
    Given(Vec<u8>),
}

impl BuildId {
    /// Reads a value of ld.lld's `--build-id`. The names choose only the length, and `none` gives `Ok(None)`.
    pub fn parse(style: &str) -> Result<Option<BuildId>, String> {
        let hex = |digits: &str| {
            let pairs = (0..digits.len()).step_by(2).map(|at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok());
            pairs.collect::<Option<Vec<u8>>>().filter(|bytes| !bytes.is_empty())
        };
        Ok(Some(match style {
            "none" => return Ok(None),
            "" | "sha1" | "tree" => BuildId::Hash(20),
            "md5" | "uuid" => BuildId::Hash(16),
            "fast" => BuildId::Hash(8),
            _ => BuildId::Given(style.strip_prefix("0x").and_then(hex).ok_or_else(|| {
                format!(
                    "unknown --build-id style '{}'; use sha1, md5, fast, none or 0x and digits",
                    style.escape_debug()
                )
            })?),
        }))
    }
}

/// What the linker does about an undefined symbol.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Undefined {
    /// Fails.
    #[default]
    Error,
    /// Leaves it to the loader, with a warning.
    Warning,
    /// Leaves it to the loader.
    Allowed,
}

/// What a [`Problem`] is about. The numbers are indices into the objects and their tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Site {
    /// The linked file as a whole.
    Output,
    /// One input.
    Object(usize),
    /// A symbol of an input.
    Symbol {
        /// The input.
        object: usize,
        /// Among its symbols.
        symbol: usize,
    },
    /// A relocation of an input.
    Relocation {
        /// The input.
        object: usize,
        /// Among its sections.
        section: usize,
        /// Among that section's relocations.
        index: usize,
    },
}

/// One error or warning of a link.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Problem {
    /// Where.
    pub site: Site,
    /// What it conflicts with.
    pub earlier: Option<Site>,
    /// The cause.
    pub message: String,
    /// What would be right.
    pub hint: Option<String>,
    /// The name, if the cause is an undefined symbol.
    pub undefined: Option<Vec<u8>>,
    /// Whether there is no output because of it.
    pub is_fatal: bool,
}

impl Problem {
    fn new(site: Site, message: impl Into<String>) -> Problem {
        Problem { site, earlier: None, message: message.into(), hint: None, undefined: None, is_fatal: true }
    }
}

/// The state of one link.
struct Link<'a> {
    objects: &'a [Object],
    options: &'a LinkOptions,
    problems: Vec<Problem>,
    /// For each object and section: whether it is left out, and else where it goes.
    dropped: Vec<Vec<bool>>,
    placements: Vec<Vec<Option<sections::Placement>>>,
    symbols: resolve::Symbols<'a>,
    outputs: Vec<sections::Output>,
    /// The outputs from this one on have no inputs.
    first_made: usize,
    /// The outputs `.bss` and `.got`, which many relocations ask for.
    bss: Option<usize>,
    got: Option<usize>,
    dynamic: relocate::Dynamic,
}

/// The code object that one object gives, or the object itself if it needs others to link.
pub fn link_alone(object: &Object) -> Vec<u8> {
    link(std::slice::from_ref(object), &LinkOptions::strict()).0.unwrap_or_else(|| object.to_bytes())
}

/// Whether `gfxasm asm` links the object into just this file. Another linker's file is known by its comment alone.
pub fn links_to(object: &Object, file: &CodeObject) -> bool {
    let mut comments = file.sections().iter().filter(|section| section.name == b".comment");
    comments.any(|comment| memchr::memmem::find(comment.data, SIGNATURE.as_bytes()).is_some())
        && !file.is_relocatable()
        && link(std::slice::from_ref(object), &LinkOptions::strict()).0.is_some_and(|bytes| bytes == file.bytes())
}

/// The code object, unless a problem is fatal. The same objects always give the same bytes.
///
/// # Panics
/// If an object has an index that is out of range. None from [`Object::parse`] or the assembler has.
pub fn link(objects: &[Object], options: &LinkOptions) -> (Option<Vec<u8>>, Vec<Problem>) {
    let mut link = Link {
        objects,
        options,
        problems: Vec::new(),
        dropped: Vec::new(),
        placements: Vec::new(),
        symbols: resolve::Symbols::default(),
        outputs: Vec::new(),
        first_made: 0,
        bss: None,
        got: None,
        dynamic: relocate::Dynamic::default(),
    };
    let file = link.run();
    (file.filter(|_| !link.has_failed()), link.problems)
}

impl Link<'_> {
    fn has_failed(&self) -> bool {
        self.problems.iter().any(|problem| problem.is_fatal)
    }

    fn run(&mut self) -> Option<Vec<u8>> {
        let header = self.common_header().map_err(|problem| self.problems.push(*problem)).ok()?;
        self.drop_sections();
        if self.options.drops_unreached_sections {
            self.drop_unreached_sections();
        }
        if self.options.refuses_mixed_metadata {
            self.check_metadata_versions();
        }
        self.resolve_symbols();
        self.scan_relocations();
        self.gather_sections().map_err(|cause| self.problems.push(Problem::new(Site::Output, cause))).ok()?;
        (!self.has_failed()).then(|| self.write(&header))
    }

    /// An empty object with the header that suits all inputs. A mode that one leaves open takes another's setting.
    fn common_header(&self) -> Result<Object, Box<Problem>> {
        let first = self.objects.first().ok_or_else(|| Problem::new(Site::Output, "no input files"))?;
        let mut header =
            Object { os_abi: first.os_abi, abi_version: first.abi_version, flags: first.flags, ..Object::default() };
        for (index, object) in self.objects.iter().enumerate() {
            let conflict = |what: String| {
                Box::new(Problem {
                    earlier: Some(Site::Object(0)),
                    ..Problem::new(Site::Object(index), format!("incompatible {what}"))
                })
            };
            if object.flags as u8 != header.flags as u8 {
                let name = |flags: u32| {
                    gfxasm_isa::Processor::from_elf_machine(flags as u8).map_or("an unknown one", |each| each.name())
                };
                return Err(conflict(format!("processor: {} after {}", name(object.flags), name(header.flags))));
            } else if object.os_abi != header.os_abi {
                return Err(conflict("operating system".to_owned()));
            } else if object.abi_version != header.abi_version {
                let [this, that] = [object, &header].map(|each| u32::from(each.abi_version) + 2);
                return Err(conflict(format!("code object version: {this} after {that}")));
            }
            for (mode, shift) in [("xnack", 8), ("sramecc", 10)] {
                match (header.flags >> shift & 3, object.flags >> shift & 3) {
                    (so_far, this) if so_far == this => {}
                    (1, this @ 2..) if header.abi_version >= 2 => {
                        header.flags = header.flags & !(3 << shift) | this << shift
                    }
                    (2.., 1) if header.abi_version >= 2 => {}
                    _ => return Err(conflict(format!("{mode} mode"))),
                }
            }
        }
        Ok(header)
    }
}
