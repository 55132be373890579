//! What a caller decides about assembling.

use std::fmt;
use std::path::PathBuf;

use gfxasm_isa::{Codec, Dialect, Filler, Processor, Target, Wave};
use gfxasm_object::link::{LinkOptions, Undefined};

use crate::assembler::sections::SECTION_LIMIT;

/// The strict errors of the source language that [`Options::allow`] can turn into warnings.
pub(crate) mod rule {
    pub const VALUE_RANGE: &str = "value-range";
    pub const USER_SGPR_COUNT: &str = "user-sgpr-count";
    pub const UNDEFINED_SYMBOL: &str = "undefined-symbol";
    pub const METADATA: &str = "metadata";
    pub const CODE_SECTION: &str = "code-section";
    pub const MISSING_DATA: &str = "missing-data";
    pub const ALL: [&str; 6] = [METADATA, VALUE_RANGE, USER_SGPR_COUNT, UNDEFINED_SYMBOL, CODE_SECTION, MISSING_DATA];
}

/// What will load the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum System {
    /// ROCm.
    Hsa,
    /// AMD's Platform Abstraction Library.
    Pal,
    /// Mesa.
    Mesa,
    /// Nothing in particular.
    Other,
}

/// A target triple with the architecture `amdgcn`, or a newer name such as `amdgpu9.42`. `Display` gives all four parts,
/// with `amdgcn`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Triple([String; 3], String);

impl Triple {
    /// Reads `amdgcn-amd-amdhsa`, or a shorter form such as `amdgcn-amdhsa` or `amdgcn`.
    pub fn parse(text: &str) -> Option<Triple> {
        let mut parts: Vec<&str> = text.splitn(4, '-').collect();
        let architecture = parts.remove(0);
        if !Processor::all().any(|processor| processor.fits_architecture(architecture)) {
            return None;
        }
        if matches!(parts.first(), Some(&("amdhsa" | "amdpal" | "mesa3d"))) {
            parts.insert(0, "");
        }
        let part = |index: usize| match parts.get(index) {
            Some(&"") => "unknown".to_owned(),
            other => other.copied().unwrap_or_default().to_owned(),
        };
        // The newer triples spell out an environment that is not there.
        let environment = Some(part(2)).filter(|it| architecture == "amdgcn" || it != "unknown").unwrap_or_default();
        Some(Triple([part(0), part(1), environment], architecture.to_owned()))
    }

    /// The first part, as it was given.
    pub fn architecture(&self) -> &str {
        &self.1
    }

    /// What the third part names.
    pub fn system(&self) -> System {
        match self.0[1].as_str() {
            "amdhsa" => System::Hsa,
            "amdpal" => System::Pal,
            "mesa3d" => System::Mesa,
            _ => System::Other,
        }
    }
}

impl Default for Triple {
    fn default() -> Triple {
        Triple(["amd", "amdhsa", ""].map(str::to_owned), "amdgcn".to_owned())
    }
}

impl fmt::Display for Triple {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "amdgcn-{}", self.0.join("-"))
    }
}

/// Text in place of an object, as llvm-mc prints it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Listing {
    /// The statements, after macros and conditionals.
    Plain,
    /// The same, with each instruction's bytes.
    Encodings,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Manner {
    Strict(Option<Target>),
    Llvm(Codec),
}

/// How to assemble. Start from [`Options::strict`] or [`Options::llvm`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    pub(crate) manner: Manner,
    pub(crate) allowed: Vec<String>,
    pub(crate) is_excerpt: bool,
    /// In the strict manner, `.amdgcn_target` replaces it.
    pub triple: Triple,
    /// The wave size of the strict manner. Without it, each kernel's descriptor decides.
    pub wave: Option<Wave>,
    /// What unused VOP3 sources hold in the strict manner, until `.gfxasm_filler` says otherwise.
    pub filler: Option<Filler>,
    /// Where `.include` and `.incbin` look.
    pub include_folders: Vec<PathBuf>,
    /// Whether `.include` and `.incbin` may open files. Turn it off for source that is someone else's.
    pub opens_files: bool,
    /// Symbols that are defined before the first line.
    pub definitions: Vec<(String, i64)>,
    /// 4, 5 or 6, until `.amdhsa_code_object_version` says otherwise.
    pub code_object_version: u8,
    /// Whether to describe the source's own lines and labels in DWARF.
    pub debug_lines: bool,
    /// The DWARF version, until `.file 0` asks for 5.
    pub dwarf_version: u16,
    /// The working directory that DWARF names, if it is not the real one.
    pub compilation_folder: Option<String>,
    /// Starts of paths, each with what DWARF has in its place. The last that fits counts.
    pub path_prefixes: Vec<(String, String)>,
    /// Whether `.altmacro` leaves a parameter's name alone unless a backslash precedes it, as LLVM 14 did.
    pub old_altmacro: bool,
    /// How many statements macros and repetitions may produce.
    pub statement_limit: u64,
    /// The bytes that one section may have. It cannot be raised above the default of 2 GiB.
    pub section_limit: u64,
    /// The default of `.amdhsa_workgroup_processor_mode` is 0, not 1.
    pub compute_unit_mode: bool,
    /// The default of `.amdhsa_tg_split` is 1, not 0.
    pub thread_group_split: bool,
    /// Whether to add an empty `.note.GNU-stack`.
    pub mark_stack: bool,
    /// Asks for text instead of an object.
    pub listing: Option<Listing>,
    /// Whether to fill [`Assembly::instructions`](crate::Assembly::instructions).
    pub record_instructions: bool,
    /// Whether each of those says where it is written.
    #[doc(hidden)]
    pub record_spots: bool,
}

impl Options {
    /// Strict and lossless. Without a target, the source must have `.amdgcn_target`.
    pub fn strict(target: Option<Target>) -> Options {
        Options {
            manner: Manner::Strict(target),
            allowed: Vec::new(),
            is_excerpt: false,
            triple: Triple::default(),
            wave: None,
            filler: None,
            include_folders: Vec::new(),
            opens_files: true,
            definitions: Vec::new(),
            code_object_version: 6,
            debug_lines: false,
            dwarf_version: 4,
            compilation_folder: None,
            path_prefixes: Vec::new(),
            old_altmacro: false,
            statement_limit: 50_000_000,
            section_limit: SECTION_LIMIT,
            compute_unit_mode: false,
            thread_group_split: false,
            mark_stack: false,
            listing: None,
            record_instructions: false,
            record_spots: false,
        }
    }

    /// As llvm-mc behaves, with instructions read by `codec`.
    pub fn llvm(codec: Codec, triple: Triple) -> Options {
        Options { manner: Manner::Llvm(codec), triple, ..Options::strict(None) }
    }

    /// Turns the strict error with this name into a warning. Gives `false` if no error has the name.
    pub fn allow(&mut self, name: &str) -> bool {
        self.allowed.push(name.to_owned());
        Options::rule_names().any(|rule| rule == name)
    }

    /// Takes the source as a part of a kernel: the labels and symbols that it lacks are elsewhere, and get relocations.
    pub fn expect_excerpt(&mut self) {
        self.is_excerpt = true;
        self.allow(rule::UNDEFINED_SYMBOL);
    }

    /// The names that [`allow`](Self::allow) takes.
    pub fn rule_names() -> impl Iterator<Item = &'static str> {
        rule::ALL.into_iter().chain(Dialect::rule_names())
    }

    /// [`LinkOptions::strict`], with the linker's errors that are allowed here as warnings.
    pub fn link_options(&self) -> LinkOptions {
        let mut options = LinkOptions::strict();
        options.undefined = if self.allows(rule::UNDEFINED_SYMBOL) { Undefined::Warning } else { Undefined::Error };
        options.allows_missing_data = self.allows(rule::MISSING_DATA);
        options
    }

    pub(crate) fn allows(&self, name: &str) -> bool {
        self.allowed.iter().any(|allowed| allowed == name)
    }

    pub(crate) fn is_strict(&self) -> bool {
        matches!(self.manner, Manner::Strict(_))
    }
}

/// Reads `NAME=VALUE`, as `--defsym` takes it.
pub fn parse_definition(text: &str) -> Result<(String, i64), String> {
    let shown = text.escape_debug();
    let (name, value) = text
        .split_once('=')
        .filter(|(name, value)| !name.is_empty() && !value.is_empty())
        .ok_or_else(|| format!("defsym must be of the form: sym=value: {shown}"))?;
    let digits = value.strip_prefix('-').unwrap_or(value);
    let mut cursor = crate::read::cursor::Cursor::new(digits.as_bytes());
    let number = cursor.integer().ok().filter(|_| cursor.is_done()).and_then(|number| u64::try_from(number).ok());
    let number = number.filter(|&number| digits.len() == value.len() || number <= 1 << 63);
    let number = number.ok_or_else(|| format!("value is not an integer: {}", value.escape_debug()))? as i64;
    Ok((name.to_owned(), if digits.len() < value.len() { number.wrapping_neg() } else { number }))
}
