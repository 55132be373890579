//! The one way to choose among the code objects of a file.

use std::collections::{BTreeSet, VecDeque};
use std::fmt;
use std::sync::Arc;

use gfxasm_isa::{Target, Wave};
use gfxasm_support::Pattern;
use gfxasm_support::text::counted;

use super::{Damage, Embedded, Package, archive_members, bundle, fits, kpack, packages};
use crate::elf::Elf;
use crate::{CodeObject, ReadError, ReadErrorKind};

/// Which objects are wanted. The default is all. `Display` gives the options that ask for it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Choice<'a> {
    /// Only the object with this number.
    pub index: Option<usize>,
    /// In a container, only objects for this target.
    pub target: Option<Target>,
    /// In a container, only objects with a kernel of this wave size.
    pub wave: Option<Wave>,
    /// Only objects with a function of this name.
    pub kernel: Option<&'a Pattern>,
}

impl Choice<'_> {
    /// A lone object is taken whatever its target and wave size, since for it those say how to read it.
    fn takes(&self, object: &CodeObject, index: usize, in_container: bool) -> bool {
        let target_fits = || self.target.is_none_or(|wanted| is_for(object, wanted));
        let wave_fits = || self.wave.is_none_or(|wave| object.kernels().iter().any(|kernel| kernel.wave == wave));
        let has = |pattern: &Pattern| object.functions().iter().any(|function| pattern.matches_symbol(function.name));
        self.index.is_none_or(|wanted| wanted == index)
            && (!in_container || (target_fits() && wave_fits()))
            && self.kernel.is_none_or(has)
    }
}

impl fmt::Display for Choice<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            self.index.map(|index| format!("--index {index}")),
            self.target.map(|target| format!("--target {target}")),
            self.wave.map(|wave| format!("--wave {}", wave.lanes())),
            self.kernel.map(|pattern| format!("--kernel '{pattern}'")),
        ];
        f.write_str(&parts.into_iter().flatten().collect::<Vec<_>>().join(" "))
    }
}

/// Whether the object's target [`fits`] the one that is wanted.
pub fn is_for(object: &CodeObject, wanted: Target) -> bool {
    object.target().is_ok_and(|built| fits(built, wanted))
}

/// Whether `new` is for a processor that `old` can be exchanged with. For unknown ones, the flags must be the same.
pub fn has_same_target(old: &CodeObject, new: &CodeObject) -> bool {
    new.target().map_or(old.header().flags == new.header().flags, |target| is_for(old, target))
}

/// The target ID, for messages and file names. It comes from our tables, never from the file's text.
pub fn target_name(object: &CodeObject) -> String {
    object.target().map_or("unknown".to_owned(), |target| target.to_string())
}

/// A code object that a [`Search`] has met. It can go to another thread.
pub struct Candidate<'a> {
    /// What holds it.
    pub package: Arc<Package<'a>>,
    /// Its place among the package's entries.
    pub entry: usize,
    /// Its number among all the file's objects, chosen or not.
    pub index: usize,
    /// Whether the file holds more than just this object.
    pub in_container: bool,
    /// Whether the [`Choice`] takes it.
    pub is_chosen: bool,
    /// Where in the file it starts, or where its compressed bundle does.
    pub offset: usize,
    /// In bytes.
    pub size: usize,
}

impl Candidate<'_> {
    /// The object itself.
    pub fn embedded(&self) -> Result<Embedded<'_>, ReadError> {
        self.package.object_at(self.entry).ok_or_else(|| ReadError::new("the file changed while it was read"))
    }
}

/// Why a [`Search`] chose nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Lack {
    /// The file holds no code object.
    NoObject(ReadError),
    /// It holds only others. This says which, as in `2 code objects, for gfx90a, gfx942`.
    NoMatch(String),
}

/// Gives each code object of a file in order, and each damaged part in its place. It holds one package at a time.
pub struct Search<'a> {
    file: &'a [u8],
    choice: Choice<'a>,
    packages: Box<dyn Iterator<Item = Result<Package<'a>, Damage>> + Send + 'a>,
    /// What is left of the last package.
    waiting: VecDeque<Result<Candidate<'a>, Damage>>,
    count: usize,
    targets: BTreeSet<String>,
    has_chosen: bool,
    is_damaged: bool,
    is_lone_object_damaged: bool,
}

impl<'a> Search<'a> {
    /// Starts at the file's first byte.
    pub fn new(file: &'a [u8], choice: Choice<'a>) -> Search<'a> {
        Search {
            file,
            choice,
            packages: packages(file),
            waiting: VecDeque::new(),
            count: 0,
            targets: BTreeSet::new(),
            has_chosen: false,
            is_damaged: false,
            is_lone_object_damaged: false,
        }
    }

    /// Whether any part so far could not be read.
    pub fn is_damaged(&self) -> bool {
        self.is_damaged
    }

    /// Whether the file starts as a code object, and that cannot be read.
    pub fn is_lone_object_damaged(&self) -> bool {
        self.is_lone_object_damaged
    }

    /// At the end, why nothing was chosen. `None` if something was, or if there was only damage.
    pub fn lack(&self) -> Option<Lack> {
        match self.count {
            0 if !self.is_damaged => Some(Lack::NoObject(why_empty(self.file))),
            count @ 1.. if !self.has_chosen => {
                let targets = Vec::from_iter(self.targets.iter().map(String::as_str)).join(", ");
                Some(Lack::NoMatch(format!("{}, for {targets}", counted(count, "code object"))))
            }
            _ => None,
        }
    }

    fn open(&mut self, package: Result<Package<'a>, Damage>) {
        let range = package.as_ref().map_or_else(|damage| damage.offset..self.file.len(), Package::range);
        let in_container = range != (0..self.file.len()) || !CodeObject::has_magic(self.file);
        let package = match package {
            Ok(package) => Arc::new(package),
            Err(damage) => {
                self.is_lone_object_damaged |= !in_container;
                return self.waiting.push_back(Err(damage));
            }
        };
        for object in package.objects() {
            let candidate = object.map(|Embedded { object, entry, offset, .. }| {
                let (index, size) = (self.count, object.bytes().len());
                let is_chosen = self.choice.takes(&object, index, in_container);
                self.count += 1;
                self.has_chosen |= is_chosen;
                self.targets.insert(target_name(&object));
                Candidate { package: package.clone(), entry, index, in_container, is_chosen, offset, size }
            });
            self.waiting.push_back(candidate);
        }
    }
}

impl<'a> Iterator for Search<'a> {
    type Item = Result<Candidate<'a>, Damage>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.waiting.is_empty() {
            let package = self.packages.next()?;
            self.open(package);
        }
        self.waiting.pop_front().inspect(|met| self.is_damaged |= met.is_err())
    }
}

fn why_empty(file: &[u8]) -> ReadError {
    if let Err(cause) = archive_members(file) {
        return cause;
    }
    let has_section =
        |name: &[u8]| Elf::parse(file).is_ok_and(|elf| elf.sections().iter().any(|it| it.name.starts_with(name)));
    ReadErrorKind::OtherFormat.because(match (packages(file).next(), CodeObject::parse(file)) {
        _ if file.starts_with(kpack::MAGIC) => "no entry of this kpack archive is AMDGPU machine code".to_owned(),
        _ if has_section(b".rocm_kpack_ref") => {
            "its device code has been moved to a .kpack archive; give that file".to_owned()
        }
        _ if has_section(bundle::MAGIC) => {
            "its device code is bitcode from -fgpu-rdc; give the linked program".to_owned()
        }
        (Some(_), _) => "its bundles hold no AMDGPU machine code, only bitcode or code for other devices".to_owned(),
        (None, Err(cause)) if file.is_empty() => cause.to_string(),
        (None, Err(cause)) if file.starts_with(b"\x7fELF") => format!("{cause}, and it holds none"),
        _ => {
            let zero = file.iter().position(|&byte| byte == 0);
            let as_text = zero.map_or(String::new(), |at| format!(". It is not source either: byte {at} is zero"));
            format!("not a code object, and it holds none; for bare machine code, use `disasm --raw`{as_text}")
        }
    })
}
