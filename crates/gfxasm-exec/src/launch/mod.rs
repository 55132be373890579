//! A launch: a kernel's grid and arguments, and what its buffers should hold afterwards.

mod arguments;
mod capture;
mod choice;
mod data;
mod expect;
mod file;
mod files;
mod host;
mod npy;
mod placement;
mod profile;
mod rivals;
mod run;
mod short;
mod template;
mod trace;

use std::fmt::{self, Display};
use std::path::PathBuf;
use std::sync::Arc;

use gfxasm_isa::Type;

use crate::{Grid, LoadError, Number};
pub use capture::Capture;
pub use choice::{check_target, kernel_matching};
pub use expect::{Comparison, Difference};
pub use host::{HostArgument, HostLaunch, Update};
pub use placement::Placement;
pub use profile::{InstructionCounts, LineCounts, LoopCounts, Profile};
pub use rivals::{BufferDifference, Rival, RunDifferences, Store};
pub use run::{ArgumentReport, Report};
pub use template::template;
pub use trace::Trace;

/// One run of one kernel. docs/run.md describes its file.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Launch {
    /// The kernel's symbol. It may be left out if the code object has one kernel.
    pub kernel: Option<String>,
    /// Its groups, their size, and the LDS and stack that it adds.
    pub grid: Grid,
    /// One for each argument that is not hidden, in order, and then the buffers that are no argument.
    pub arguments: Vec<Argument>,
    /// Where the code object is loaded, if pointers into it need that.
    pub code_address: Option<u64>,
    /// How far a load may go past a buffer. It reads zeros there.
    pub padding: u32,
    /// The lines of the file that the keys and then the arguments stand on, for errors.
    lines: (Vec<(String, usize)>, Vec<usize>),
}

impl Launch {
    /// A launch of the code object's only kernel.
    pub fn new(grid: Grid, arguments: Vec<Argument>) -> Launch {
        Launch { kernel: None, grid, arguments, code_address: None, padding: 0, lines: Default::default() }
    }

    /// How many of `arguments` the kernel gets.
    fn passed_count(&self) -> usize {
        self.arguments.iter().take_while(|it| !matches!(it, Argument::Buffer(it) if !it.placement.is_passed())).count()
    }

    /// What messages call an entry of [`Launch::arguments`]: `argument 2`, or `buffer 1` if it is no argument.
    pub fn entry_name(&self, index: usize) -> String {
        match index.checked_sub(self.passed_count()).filter(|_| index < self.arguments.len()) {
            Some(index) => format!("buffer {}", index + 1),
            None => format!("argument {}", index + 1),
        }
    }

    fn argument_error(&self, index: usize, cause: impl Display) -> LaunchError {
        let entry = Entry { line: self.lines.1.get(index).copied(), name: self.entry_name(index) };
        entry.error(cause)
    }

    fn key_error(&self, key: &str, cause: impl Display) -> LaunchError {
        Entry { line: self.lines.0.iter().find(|known| known.0 == key).map(|known| known.1), name: key.into() }
            .error(cause)
    }
}

/// One argument of a launch.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Argument {
    /// A number. An integer also serves for a pointer, and with no type it takes the argument's size.
    Number(Option<Type>, Number),
    /// The bytes of a structure.
    Bytes(Vec<u8>),
    /// Memory, whose address the kernel gets.
    Buffer(Buffer),
    /// So many bytes of LDS, whose address the kernel gets, as for OpenCL's `local` pointers.
    Lds(u32),
}

/// Memory that a launch gives its kernel.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Buffer {
    /// The type of its elements, unless its file says that or they are plain bytes.
    pub ty: Option<Type>,
    /// What it holds at the start.
    pub data: Data,
    /// Where it is written after a run that ended.
    pub save: Option<PathBuf>,
    /// What it should hold then.
    pub expect: Option<Expect>,
    /// Where it lies, and how the kernel reaches it.
    pub placement: Placement,
}

impl Buffer {
    /// One that is neither saved nor compared.
    pub fn new(ty: Option<Type>, data: Data) -> Buffer {
        Buffer { ty, data, save: None, expect: None, placement: Placement::Anywhere }
    }
}

/// The contents of a buffer.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Data {
    /// An array of NumPy's if its name ends in `.npy`, and else plain bytes.
    File(PathBuf),
    /// Plain bytes.
    Bytes(Arc<[u8]>),
    /// Each element.
    Values(Vec<Number>),
    /// So many elements, which follow a rule.
    Filled(u64, Fill),
}

/// The rule for a buffer's elements.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Fill {
    /// Each is this.
    Each(Number),
    /// 0, 1, 2 and so on.
    Iota,
    /// Floats from -1 to 1, or any integers. They follow from the seed and the argument's place.
    Random,
}

/// What a buffer should hold after the run.
#[derive(Clone, Debug, PartialEq)]
pub struct Expect {
    /// The elements.
    pub data: Data,
    /// Without one, the bits must be the same, or both must be NaN.
    pub tolerance: Option<Tolerance>,
}

/// An element passes if it is within `absolute + relative * |wanted|`, or within `ulps` steps of its type.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tolerance {
    /// A distance.
    pub absolute: f64,
    /// A share of the wanted value.
    pub relative: f64,
    /// A count of representable values.
    pub ulps: u64,
}

/// Why a launch cannot start, or its buffers cannot be saved.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LaunchError {
    /// The code object is at fault.
    #[error(transparent)]
    Load(#[from] LoadError),
    /// The trace or the stop that was asked for is at fault. It holds what to say.
    #[error("{0}")]
    Request(String),
    /// The launch is at fault.
    #[error("{}", Named(.entry, .cause))]
    Entry {
        /// The line of the launch file, counted from 1, if there is one.
        line: Option<usize>,
        /// The entry, such as `groups` or `argument 2`. It is empty for the file as a whole.
        entry: String,
        /// What is wrong with it.
        cause: String,
    },
}

struct Named<'a>(&'a str, &'a str);

impl Display for Named<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.0, if self.0.is_empty() { "" } else { ": " }, self.1)
    }
}

/// A place in a launch.
#[derive(Clone)]
struct Entry {
    line: Option<usize>,
    name: String,
}

impl Entry {
    fn error(&self, cause: impl Display) -> LaunchError {
        LaunchError::Entry { line: self.line, entry: self.name.clone(), cause: cause.to_string() }
    }
}
