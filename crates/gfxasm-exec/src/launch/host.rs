//! A launch on the caller's own memory, as the bindings for C and Python give it.
//!
//! The kernel works on a copy. Its changes reach the caller only after a run that ended, so a fault leaves no half
//! result behind.

use std::ops::Range;
use std::sync::Arc;

use gfxasm_isa::Type;

use super::data::{PIECE, pieces};
use super::{Argument, Buffer, Data, Launch, LaunchError, Placement, Report};
use crate::{Allocation, Grid, Number, Settings};

/// Memory that several arguments share needs a known address. These are above all that a run chooses by itself.
const SHARED_FROM: u64 = (1 << 45) + (1 << 28);
const SHARED_SPACING: u64 = 1 << 40;
/// Arguments that share memory keep their alignment up to this.
const ALIGNMENT: usize = 8;

/// One argument of a [`HostLaunch`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum HostArgument<'a> {
    /// Memory that the kernel may change. Arguments that overlap here overlap on the device too.
    Writable(&'a [u8]),
    /// Memory that it must leave as it is.
    ReadOnly(&'a [u8]),
    /// Anything else.
    Other(Argument),
}

/// A launch whose buffers are copies of the caller's memory.
///
/// ```
/// use gfxasm_exec::{Grid, HostArgument, HostLaunch, Settings};
///
/// let (memory, settings) = ([0; 64], Settings::default());
/// let arguments = [HostArgument::ReadOnly(&memory[..48]), HostArgument::Writable(&memory[16..])];
/// let host = HostLaunch::new(Grid::new(&[1], &[64]), &arguments, &settings)?;
/// assert_eq!(host.launch.arguments.len(), 2);
/// # Ok::<(), gfxasm_exec::LaunchError>(())
/// ```
#[derive(Clone, Debug)]
pub struct HostLaunch {
    /// What to run. Give its report to [`HostLaunch::updates`].
    pub launch: Launch,
    blocks: Vec<Block>,
}

/// The memory of one argument, or of several that overlap. The first of them holds its buffer.
#[derive(Clone, Debug)]
struct Block {
    before: Arc<[u8]>,
    parts: Vec<Part>,
}

#[derive(Clone, Debug)]
struct Part {
    argument: usize,
    /// Within its block.
    bytes: Range<usize>,
    is_writable: bool,
}

/// What a run has made of one writable argument.
#[derive(Debug)]
#[non_exhaustive]
pub struct Update<'a> {
    /// Its place among the arguments, from 0.
    pub argument: usize,
    before: &'a [u8],
    after: &'a Allocation,
    start: usize,
}

impl HostArgument<'_> {
    fn memory(&self) -> Option<&[u8]> {
        match *self {
            HostArgument::Writable(bytes) | HostArgument::ReadOnly(bytes) => Some(bytes),
            HostArgument::Other(_) => None,
        }
    }
}

impl HostLaunch {
    /// Copies the arguments' memory, unless that is more than `settings` allow.
    pub fn new(grid: Grid, arguments: &[HostArgument], settings: &Settings) -> Result<HostLaunch, LaunchError> {
        let plain = |argument: &HostArgument| match argument {
            HostArgument::Other(argument) => argument.clone(),
            _ => Argument::Bytes(Vec::new()),
        };
        let (mut launch, mut blocks) = (Launch::new(grid, arguments.iter().map(plain).collect()), Vec::new());
        let mut total = 0;
        for (number, (span, members)) in (0..).zip(overlapping(arguments)) {
            total += span.len() as u64;
            launch.check_size(members[0].0, total, settings)?;
            let is_shared = members.len() > 1;
            let origin = if is_shared { span.start - span.start % ALIGNMENT } else { span.start };
            let part = |&(argument, bytes): &(usize, &[u8])| Part {
                argument,
                bytes: addresses(bytes).start - origin..addresses(bytes).end - origin,
                is_writable: matches!(arguments[argument], HostArgument::Writable(_)),
            };
            let parts: Vec<_> = members.iter().map(part).collect();
            let before: Arc<[u8]> = if is_shared {
                let mut joined = vec![0; span.end - origin];
                parts.iter().zip(&members).for_each(|(part, it)| joined[part.bytes.clone()].copy_from_slice(it.1));
                joined.into()
            } else {
                members[0].1.into()
            };
            let (mut buffer, address) =
                (Buffer::new(None, Data::Bytes(before.clone())), SHARED_FROM + number * SHARED_SPACING);
            if is_shared {
                buffer.placement = Placement::Passed { address, offset: parts[0].bytes.start as i64 };
            }
            launch.arguments[parts[0].argument] = Argument::Buffer(buffer);
            for part in &parts[1..] {
                let pointer = Number::Integer((address + part.bytes.start as u64).into());
                launch.arguments[part.argument] = Argument::Number(Some(Type::U64), pointer);
            }
            blocks.push(Block { before, parts });
        }
        Ok(HostLaunch { launch, blocks })
    }

    /// What to copy back after a run of [`HostLaunch::launch`]: nothing, unless it ended. It is an error if the kernel
    /// has changed a byte that no writable argument holds.
    pub fn updates<'a>(&'a self, report: &'a Report) -> Result<Vec<Update<'a>>, LaunchError> {
        let mut updates = Vec::new();
        for block in self.blocks.iter().filter(|_| report.has_ended) {
            let after = report.arguments.get(block.parts[0].argument).and_then(|it| it.buffer.as_deref());
            let after = after.ok_or_else(|| LaunchError::Request("the report is of another launch".into()))?;
            let may_change = |at: usize| block.parts.iter().any(|part| part.is_writable && part.bytes.contains(&at));
            for part in &block.parts {
                let (argument, start) = (part.argument, part.bytes.start);
                let update = Update { argument, before: &block.before[part.bytes.clone()], after, start };
                if part.is_writable {
                    updates.push(update);
                    continue;
                }
                let mut refused = None;
                update.for_each_change(|at, _| refused = refused.or((!may_change(start + at)).then_some(at)));
                if let Some(at) = refused {
                    let cause = format_args!("it is read-only, and the kernel has changed its byte {at}");
                    return Err(self.launch.argument_error(argument, cause));
                }
            }
        }
        Ok(updates)
    }
}

impl Update<'_> {
    /// Stores the bytes that the kernel has changed, and no others.
    ///
    /// # Panics
    /// If `memory` is shorter than the argument was.
    pub fn apply(&self, memory: &mut [u8]) {
        self.for_each_change(|at, byte| memory[at] = byte);
    }

    fn for_each_change(&self, mut visit: impl FnMut(usize, u8)) {
        let mut piece = vec![0; self.before.len().min(PIECE as usize)];
        for (offset, length) in pieces(self.before.len() as u64) {
            let (before, after) = (&self.before[offset as usize..][..length], &mut piece[..length]);
            self.after.read(self.start as u64 + offset, after);
            if before != after {
                let all = (offset as usize..).zip(before.iter().zip(after));
                all.filter(|(_, (old, new))| old != new).for_each(|(at, (_, new))| visit(at, *new));
            }
        }
    }
}

fn addresses(bytes: &[u8]) -> Range<usize> {
    bytes.as_ptr().addr()..bytes.as_ptr().addr() + bytes.len()
}

/// The addresses that some arguments cover, and those arguments in their order.
type Overlap<'a> = (Range<usize>, Vec<(usize, &'a [u8])>);

fn overlapping<'a>(arguments: &'a [HostArgument]) -> Vec<Overlap<'a>> {
    let mut all: Vec<_> = arguments.iter().enumerate().filter_map(|(index, it)| Some((index, it.memory()?))).collect();
    all.sort_by_key(|(_, bytes)| (addresses(bytes).start, bytes.len()));
    let mut groups: Vec<Overlap> = Vec::new();
    for (index, bytes) in all {
        let own = addresses(bytes);
        match groups.last_mut().filter(|(span, _)| own.start < span.end) {
            Some((span, members)) => {
                span.end = span.end.max(own.end);
                members.push((index, bytes));
            }
            None => groups.push((own, vec![(index, bytes)])),
        }
    }
    groups.iter_mut().for_each(|(_, members)| members.sort_by_key(|member| member.0));
    groups
}
