//! A run's counts, by instruction, loop and line of source.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use gfxasm_code::flow::Flow;
use gfxasm_code::{Line, Program};
use gfxasm_isa::Processor;
use serde::Serialize;

use crate::Counts;
use crate::locator::Locator;
use crate::observe::counts::{lds_banks, segment_bytes};

/// What a run did, in counts. None of them is a time. `Display` gives them as tables.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Profile {
    /// Of the whole run.
    pub total: Counts,
    /// The banks that conflicts are counted for.
    pub lds_banks: u32,
    /// The size of a segment.
    pub segment_bytes: u32,
    /// Those that ran, in the order of their addresses.
    pub instructions: Vec<InstructionCounts>,
    /// Those that ran, in the order of their addresses.
    pub loops: Vec<LoopCounts>,
    /// In the order of their files and numbers.
    pub lines: Vec<LineCounts>,
}

/// One instruction's share of a [`Profile`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct InstructionCounts {
    /// In the linked file.
    pub address: u64,
    /// Its text.
    pub instruction: String,
    /// Its line of source.
    #[serde(flatten)]
    pub line: Option<Line>,
    /// What it did.
    #[serde(flatten)]
    pub counts: Counts,
}

/// One loop's share of a [`Profile`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LoopCounts {
    /// That of the instruction which each pass starts with.
    pub address: u64,
    /// 1 for an outermost loop.
    pub depth: usize,
    /// That instruction's line of source.
    #[serde(flatten)]
    pub line: Option<Line>,
    /// How often a wave came to that instruction.
    pub passes: u64,
    /// Of its instructions and those of the loops in it, but not of the functions that it calls.
    #[serde(flatten)]
    pub counts: Counts,
}

/// One line's share of a [`Profile`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LineCounts {
    /// The line.
    #[serde(flatten)]
    pub line: Line,
    /// Of its instructions.
    #[serde(flatten)]
    pub counts: Counts,
}

impl Profile {
    pub(super) fn new(counts: BTreeMap<u64, (String, Counts)>, locator: &Locator, processor: Processor) -> Profile {
        let located = counts.into_iter().filter_map(|(address, (instruction, counts))| {
            let (address, line) = locator.locate(address);
            Some(InstructionCounts { address: address?, instruction, line, counts })
        });
        let (instructions, mut lines, mut total) = (Vec::from_iter(located), BTreeMap::new(), Counts::default());
        for InstructionCounts { line, counts, .. } in &instructions {
            total += *counts;
            if let Some(line) = line {
                let empty = || LineCounts { line: line.clone(), counts: Counts::default() };
                lines.entry((&line.file, line.number)).or_insert_with(empty).counts += *counts;
            }
        }
        let program = locator.module.object().and_then(|object| Program::new(object, None, None));
        let (loops, lines) = (program.map(|it| loops(&it, &instructions)), lines.into_values().collect());
        let (lds_banks, segment_bytes) = (lds_banks(processor), segment_bytes(processor));
        Profile { total, lds_banks, segment_bytes, instructions, loops: loops.unwrap_or_default(), lines }
    }
}

fn loops(program: &Program, instructions: &[InstructionCounts]) -> Vec<LoopCounts> {
    let before = |address: u64| instructions.partition_point(|it| it.address < address);
    let mut all = Vec::new();
    for region in program.code().filter(|it| before(it.address) < before(it.address + it.bytes.len() as u64)) {
        let flow = Flow::new(region, Some(program));
        let (loops, start) = (flow.loops(), all.len());
        let ran = |step: usize| {
            let address = flow.steps[step].address;
            instructions.get(before(address)).filter(|it| it.address == address)
        };
        all.extend(loops.all.iter().map(|it| {
            let first = flow.blocks[it.header].steps.start;
            let (line, passes) = ran(first).map_or((None, 0), |it| (it.line.clone(), it.counts.executed));
            LoopCounts { address: flow.steps[first].address, depth: it.depth, line, passes, counts: Counts::default() }
        }));
        for (block, own) in flow.blocks.iter().zip(&loops.of_block).filter_map(|(block, own)| Some((block, (*own)?))) {
            block.steps.clone().filter_map(ran).for_each(|it| all[start + own].counts += it.counts);
        }
        for (index, parent) in loops.all.iter().enumerate().rev().filter_map(|(at, it)| Some((at, it.parent?))) {
            let inner = all[start + index].counts;
            all[start + parent].counts += inner;
        }
    }
    all.retain(|it| it.counts.executed > 0);
    all.sort_by_key(|it| it.address);
    all
}

/// The columns of one row.
struct Columns(Counts);

impl Display for Columns {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Counts { executed, active_lanes, lanes, lds_accesses, bank_conflicts, memory_accesses, segments } = self.0;
        let each = |sum: u64, count: u64, digits: usize, unit: &str| match count {
            0 => String::new(),
            _ => format!("{:.digits$}{unit}", sum as f64 / count as f64),
        };
        let (active, conflicts) = (each(100 * active_lanes, lanes, 0, "%"), each(bank_conflicts, lds_accesses, 1, ""));
        write!(f, "{executed:>12} {active:>6} {conflicts:>9} {:>8}", each(segments, memory_accesses, 1, ""))
    }
}

impl Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const HEAD: &str = "    executed active conflicts segments";
        let source = |line: &Option<Line>| line.as_ref().map(|line| format!("  ; {line}")).unwrap_or_default();
        writeln!(f, "{HEAD}  instruction")?;
        for InstructionCounts { address, instruction, line, counts } in &self.instructions {
            writeln!(f, "{}  {address:x}  {instruction}{}", Columns(*counts), source(line))?;
        }
        if !self.loops.is_empty() {
            writeln!(f, "\n{HEAD}  loop")?;
        }
        for LoopCounts { address, depth, line, passes, counts } in &self.loops {
            writeln!(f, "{}  {address:x}  depth {depth}, {passes} passes{}", Columns(*counts), source(line))?;
        }
        // In assembly source each line is one instruction, which the first table has.
        if !self.lines.is_empty() && self.lines.len() < self.instructions.len() {
            writeln!(f, "\n{HEAD}  line")?;
            self.lines.iter().try_for_each(|it| writeln!(f, "{}  {}", Columns(it.counts), it.line))?;
        }
        writeln!(f, "\n{}  in all", Columns(self.total))?;
        writeln!(
            f,
            "For each access, conflicts are extra passes over {} banks, and segments have {} bytes. These are counts, not times.",
            self.lds_banks, self.segment_bytes
        )
    }
}
