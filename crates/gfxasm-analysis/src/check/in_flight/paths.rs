//! The ways through a function, as a graph whose nodes are blocks.
//!
//! A test that is made twice goes the same way. So a block can have several nodes, one for each set of answers that
//! the way there has fixed and that a later branch asks for again.

use std::collections::HashMap;

use gfxasm_code::flow::{Flow, control_of};
use gfxasm_isa::{Access, Action, Condition, Control, Operation, RegisterFile, RegisterRange, Role, Test, Unit};

/// How many nodes a function may have for each block. With more, fewer tests are followed.
const NODES_PER_BLOCK: usize = 4;
const NODES_FOR_ANY_FUNCTION: usize = 256;

pub(super) struct Paths {
    /// Each node's block, in the order of [`Flow::order`]. The first is where the function starts.
    pub blocks: Vec<usize>,
    pub successors: Vec<[Option<usize>; 2]>,
}

/// What a branch asks.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Question {
    /// Whether SCC, VCC or EXEC is other than 0.
    Flag(RegisterFile),
    /// Whether two integers of so many bits are equal.
    Equal(u32, [Operand; 2]),
    /// Whether the first is less, as signed numbers or not.
    Less(bool, [Operand; 2]),
    /// Whether the instruction with these words leaves that flag other than 0.
    Outcome(RegisterFile, Vec<u32>),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Operand {
    Register(RegisterFile, u16),
    Constant(u64),
}

struct Asked {
    question: Question,
    /// A write to any of these changes the answer.
    registers: Vec<RegisterRange>,
    /// Each block that ends with it, and the answer for which the branch is taken.
    branches: Vec<(usize, bool)>,
}

/// A bit for each question that is followed.
#[derive(Clone, Copy, Default)]
struct Effects {
    forgets: u64,
    asks: u64,
    taken_for: u64,
    /// What is asked here or later, before it is forgotten.
    needs: u64,
}

fn ranks(flow: &Flow) -> Vec<usize> {
    let mut ranks = vec![0; flow.order.len()];
    flow.order.iter().enumerate().for_each(|(rank, &block)| ranks[block] = rank);
    ranks
}

impl Paths {
    /// With every branch free to go either way.
    pub fn all(flow: &Flow) -> Paths {
        let ranks = ranks(flow);
        let successors = |&block: &usize| {
            let mut found = flow.blocks[block].successors().map(|next| ranks[next]);
            [found.next(), found.next()]
        };
        Paths { blocks: flow.order.clone(), successors: flow.order.iter().map(successors).collect() }
    }

    /// Without the ways that answer one question differently. `None` if that leaves none out.
    pub fn consistent(flow: &Flow) -> Option<Paths> {
        let mut asked = repeated_questions(flow);
        asked.truncate(u64::BITS as usize);
        while !asked.is_empty() {
            match split(flow, &effects(flow, &asked)) {
                Some((paths, is_pruned)) => return is_pruned.then_some(paths),
                None => asked.truncate(asked.len() / 2),
            }
        }
        None
    }
}

fn is_write(access: &&Access) -> bool {
    access.action != Action::Read
}

/// The questions that several branches ask, the commonest first.
fn repeated_questions(flow: &Flow) -> Vec<Asked> {
    let (mut all, mut positions) = (Vec::<Asked>::new(), HashMap::new());
    for (index, block) in flow.blocks.iter().enumerate().filter(|(_, block)| block.successors().count() == 2) {
        let last = block.steps.end - 1;
        let Ok(Operation::Branch(test)) = flow.steps[last].decoded.as_ref().map(|it| it.operation()) else { continue };
        let (flag, is_set) = match test {
            Test::SccClear | Test::SccSet => (RegisterFile::Scc, test == Test::SccSet),
            Test::VccZero | Test::VccNotZero => (RegisterFile::Vcc, test == Test::VccNotZero),
            Test::ExecZero | Test::ExecNotZero => (RegisterFile::Exec, test == Test::ExecNotZero),
            _ => continue,
        };
        let own = (Question::Flag(flag), vec![RegisterRange::new(flag, 0, 2)], true);
        for (question, registers, sets) in
            [Some(own), question_behind(flow, block.steps.start, last, flag)].into_iter().flatten()
        {
            let position = *positions.entry(question.clone()).or_insert(all.len());
            if position == all.len() {
                all.push(Asked { question, registers, branches: Vec::new() });
            }
            all[position].branches.push((index, is_set == sets));
        }
    }
    all.retain(|asked| asked.branches.len() > 1);
    // Nearly every block forgets the flags, so they cost nothing to keep.
    all.sort_by_key(|asked| (!matches!(asked.question, Question::Flag(_)), std::cmp::Reverse(asked.branches.len())));
    all
}

/// What the instruction that set a branch's flag asked, the registers that it read, and the answer that sets the flag.
fn question_behind(
    flow: &Flow,
    start: usize,
    branch: usize,
    flag: RegisterFile,
) -> Option<(Question, Vec<RegisterRange>, bool)> {
    let writes = |step| flow.accesses(step).iter().filter(is_write).map(|access| access.registers);
    let setter = (start..branch).rfind(|&step| writes(step).any(|it| it.file == flag))?;
    let instruction = flow.steps[setter].decoded.as_ref().ok()?;
    let read = flow.accesses(setter).iter().filter(|access| !is_write(access));
    let registers: Vec<_> = read.map(|access| access.registers).collect();
    let is_stale = |step| {
        control_of(&flow.steps[step]) == Control::Call
            || writes(step).any(|written| registers.iter().any(|it| it.overlaps(written)))
    };
    let codec = flow.codec(setter);
    let is_whole = |it: RegisterRange| it.file != flag || flag == RegisterFile::Scc || it.count >= mask_registers(flow);
    let is_pure = matches!(Unit::of(instruction), Unit::Scalar | Unit::Vector) && !instruction.indexes_registers();
    if !is_pure || !writes(setter).all(is_whole) || (setter..branch).any(is_stale) {
        return None;
    }
    let view = codec.view(instruction);
    let (condition, ty) = match view.operation() {
        Operation::Compare(condition, ty) if flag == RegisterFile::Scc && !ty.is_float() => (condition, ty),
        _ => return Some((Question::Outcome(flag, instruction.words().to_vec()), registers, true)),
    };
    let operand = |index| {
        let place = view.operand(Role::Source(index))?.place;
        let constant = || Some(Operand::Constant(place.value()? & u64::MAX >> (64 - ty.bits())));
        place.registers().map(|it| Operand::Register(it.file, it.first)).or_else(constant)
    };
    let (a, b) = (operand(0)?, operand(1)?);
    let (question, sets) = match condition {
        Condition::Eq | Condition::Lg => (Question::Equal(ty.bits(), [a.min(b), a.max(b)]), condition == Condition::Eq),
        Condition::Lt | Condition::Ge => (Question::Less(ty.is_signed(), [a, b]), condition == Condition::Lt),
        Condition::Gt | Condition::Le => (Question::Less(ty.is_signed(), [b, a]), condition == Condition::Gt),
        _ => return None,
    };
    Some((question, registers, sets))
}

fn mask_registers(flow: &Flow) -> u16 {
    if flow.region.codec.target().wave() == gfxasm_isa::Wave::W64 { 2 } else { 1 }
}

fn effects(flow: &Flow, asked: &[Asked]) -> Vec<Effects> {
    let mut all = vec![Effects::default(); flow.blocks.len()];
    let mut readers = HashMap::<_, u64>::new();
    for (bit, Asked { registers, branches, .. }) in asked.iter().enumerate() {
        for &(block, answer) in branches {
            all[block].asks |= 1 << bit;
            all[block].taken_for |= u64::from(answer) << bit;
        }
        for range in registers {
            (range.first..range.end()).for_each(|number| *readers.entry((range.file, number)).or_default() |= 1 << bit);
        }
    }
    let files = readers.keys().fold(0u32, |files, &(file, _)| files | 1 << file as u8);
    for (effects, block) in all.iter_mut().zip(&flow.blocks) {
        for step in block.steps.clone() {
            let is_plain = flow.steps[step].decoded.as_ref().is_ok_and(|it| !it.indexes_registers());
            if !is_plain || control_of(&flow.steps[step]) == Control::Call {
                effects.forgets = !0;
            }
            let written = flow.accesses(step).iter().filter(is_write).map(|access| access.registers);
            for range in written.filter(|range| files >> range.file as u8 & 1 != 0) {
                let numbers = range.first..range.end();
                effects.forgets |= numbers.filter_map(|it| readers.get(&(range.file, it))).fold(0, |a, b| a | b);
            }
        }
    }
    let mut pending: Vec<_> = flow.order.clone();
    while let Some(block) = pending.pop() {
        let later = flow.blocks[block].successors().fold(all[block].asks, |needs, next| needs | all[next].needs);
        if later & !all[block].forgets != all[block].needs {
            all[block].needs = later & !all[block].forgets;
            pending.extend(flow.predecessors(block));
        }
    }
    all
}

/// The graph, and whether it lacks any edge. `None` if it has too many nodes.
fn split(flow: &Flow, effects: &[Effects]) -> Option<(Paths, bool)> {
    let (ranks, most) = (ranks(flow), NODES_FOR_ANY_FUNCTION + NODES_PER_BLOCK * flow.blocks.len());
    // A node is its block's rank, the questions whose answers are known, and those answers.
    let roots = flow.entries.iter().copied().chain((0..ranks.len()).filter(|&it| !flow.blocks[it].is_reachable));
    let mut pending: Vec<_> = roots.map(|block| (ranks[block], 0u64, 0u64)).collect();
    let (mut edges, mut is_pruned) = (std::collections::BTreeMap::new(), false);
    // A block that no consistent way reaches is still checked, as other dead code is.
    let (mut is_reached, mut all_ranks) = (vec![false; ranks.len()], 0..ranks.len());
    while let Some(node @ (rank, known, answers)) =
        pending.pop().or_else(|| all_ranks.find(|&rank| !is_reached[rank]).map(|rank| (rank, 0, 0)))
    {
        is_reached[rank] = true;
        if edges.contains_key(&node) {
            continue;
        } else if edges.len() == most {
            return None;
        }
        let (block, Effects { forgets, asks, taken_for, .. }) =
            (&flow.blocks[flow.order[rank]], effects[flow.order[rank]]);
        let successors = [(block.next, !taken_for), (block.taken, taken_for)].map(|(next, given)| {
            let (next, known) = (next?, known & !forgets);
            let is_possible = (answers ^ given) & known & asks == 0;
            is_pruned |= !is_possible;
            let kept = (known | asks) & effects[next].needs;
            is_possible.then_some((ranks[next], kept, (answers & !asks | given & asks) & kept))
        });
        pending.extend(successors.iter().flatten());
        edges.insert(node, successors);
    }
    let nodes: Vec<_> = edges.keys().copied().collect();
    let successors = edges.values().map(|pair| pair.map(|next| nodes.binary_search(&next?).ok())).collect();
    Some((Paths { blocks: nodes.iter().map(|node| flow.order[node.0]).collect(), successors }, is_pruned))
}
