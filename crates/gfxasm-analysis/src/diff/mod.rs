//! What changed between two builds, function by function.

mod align;
mod build;
mod data;
mod facts;
mod gate;
mod instructions;
mod loops;
mod pairs;
mod snapshot;
mod text;

use std::collections::{HashMap, HashSet};

pub use build::Build;
pub use facts::Fact;
pub use gate::{Judgement, Measure, Shift};
use gfxasm_isa::Processor;
use gfxasm_support::{Escaped, parallel};
pub use loops::{Loop, LoopPair};
use pairs::Pair;
pub use pairs::{PairError, Rename};
use serde::Serialize;
use snapshot::Snapshot;

/// The result of [`compare`].
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Differences {
    /// How many functions are the same in both.
    pub same: usize,
    /// The others, in the order of the first build, then those that only the second has.
    pub functions: Vec<Function>,
    /// What differs outside the functions: data, relocations, symbols, metadata and the header.
    pub file: Vec<Change<Option<Fact>>>,
}

impl Differences {
    /// Whether the builds are the same.
    pub fn is_empty(&self) -> bool {
        self.functions.is_empty() && self.file.is_empty()
    }

    /// How many functions both builds have.
    pub fn paired(&self) -> usize {
        self.same + self.functions.iter().filter(|function| function.status == "changed").count()
    }

    /// Each figure that has become worse in one of these measures, with its function.
    pub fn worse_in<'d>(&'d self, measures: &'d [Measure]) -> impl Iterator<Item = (&'d Function, &'d Shift)> {
        let all = self.functions.iter().flat_map(|it| it.judgement.worse.iter().map(move |shift| (it, shift)));
        all.filter(|(_, shift)| measures.contains(&shift.measure))
    }
}

/// One function that differs.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Function {
    /// The raw symbol, in the second build if that has it. `None` for code that no symbol names.
    pub name: Option<String>,
    /// Its symbol in the first build, if that is another.
    pub name_before: Option<String>,
    /// Its processor, in the second build if that has it.
    pub processor: &'static str,
    /// `changed`, `removed` or `added`.
    pub status: &'static str,
    /// Whether it has become worse or better.
    #[serde(flatten)]
    pub judgement: Judgement,
    /// The target, symbol, registers, memory, descriptor fields and metadata that differ.
    pub resources: Vec<Change<Option<Fact>>>,
    /// The byte and instruction counts that differ.
    pub size: Vec<Change<usize>>,
    /// The kinds of instruction whose counts differ.
    pub mix: Vec<Change<usize>>,
    /// Each of its loops, changed or not.
    pub loops: Vec<LoopPair>,
    /// The instructions that differ, with their neighbours.
    pub hunks: Vec<Hunk>,
}

/// One quantity in both builds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Change<T> {
    /// What it is.
    pub name: String,
    /// In the first.
    pub before: T,
    /// In the second.
    pub after: T,
}

/// Neighbouring instructions, of which some differ.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Hunk {
    /// In order.
    pub rows: Vec<Row>,
}

/// One instruction.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Row {
    /// `-` if only the first build has it, `+` if only the second, and a blank if both.
    pub change: char,
    /// In the second build, unless only the first has it.
    pub address: u64,
    /// With labels and symbols in place of distances.
    pub text: String,
}

impl Snapshot {
    fn processor(&self) -> Processor {
        self.codec.target().processor()
    }

    fn counts(&self) -> [(&'static str, usize); 6] {
        let size = &self.size;
        [
            ("code_bytes", size.code_bytes),
            ("instructions", size.instructions),
            ("loop_instructions", self.loop_instructions()),
            ("literal_bytes", size.literal_bytes),
            ("extension_bytes", size.extension_bytes),
            ("unknown_bytes", size.unknown_bytes),
        ]
    }
}

/// Matches functions by name, and also by processor where a build has several. Without `renames`, two builds of one
/// kernel each have that matched whatever its names.
pub fn compare(before: &[Build], after: &[Build], renames: &[Rename]) -> Result<Differences, PairError> {
    let is_mixed = |side: &[Build]| side.iter().any(|other| other.processor != side[0].processor);
    let by_processor = is_mixed(before) || is_mixed(after);
    let [old_facts, new_facts] = [before, after].map(|side| {
        let named = |build: &Build| {
            let prefix = if by_processor { format!("{}: ", build.processor) } else { String::new() };
            build.facts.iter().map(|(name, value)| (format!("{prefix}{name}"), value.clone())).collect::<Vec<_>>()
        };
        facts::with_unique_names(side.iter().flat_map(named).collect())
    });
    let [before, after] =
        [before, after].map(|side| side.iter().flat_map(|build| &build.functions).collect::<Vec<_>>());
    let pairs = pairs::pairs([&before, &after], renames, by_processor)?;
    let bytes = |pair: &Pair| pair.before.map_or(0, |snapshot| snapshot.bytes.len());
    let functions: Vec<_> = parallel::map(&pairs, bytes, difference).into_iter().flatten().collect();
    Ok(Differences { same: pairs.len() - functions.len(), functions, file: changes(&old_facts, &new_facts) })
}

fn difference(&Pair { before, after, is_renamed }: &Pair) -> Option<Function> {
    let shown = after.or(before)?;
    let counted = |counts: &dyn Fn(&Snapshot) -> Vec<(&'static str, usize)>| {
        let [before, after] = [before, after].map(|side| side.map_or(Vec::new(), counts));
        let changes = changes(&before, &after).into_iter();
        let changes = changes.map(|change| Change {
            name: change.name,
            before: change.before.unwrap_or(0),
            after: change.after.unwrap_or(0),
        });
        changes.filter(|change| change.before != change.after).collect::<Vec<_>>()
    };
    let both = before.zip(after);
    let name_before =
        before.and_then(|before| before.size.name.clone()).filter(|name| Some(name) != shown.size.name.as_ref());
    let [old_name, new_name] =
        [&name_before, &shown.size.name].map(|name| Some(Escaped(name.as_ref()?.as_bytes()).to_string().into()));
    let renaming = (old_name.is_some() && !is_renamed).then(|| Change {
        name: "name".to_owned(),
        before: old_name,
        after: new_name,
    });
    let resources = both.into_iter().flat_map(|(before, after)| changes(&before.resources, &after.resources));
    let [old_loops, new_loops] = [before, after].map(|side| side.map_or(&[][..], |side| &side.loops));
    let mut function = Function {
        name: shown.size.name.clone(),
        name_before,
        processor: shown.processor().name(),
        status: if both.is_some() {
            "changed"
        } else if after.is_some() {
            "added"
        } else {
            "removed"
        },
        judgement: both.map(|(before, after)| Judgement::of(before, after)).unwrap_or_default(),
        resources: renaming.into_iter().chain(resources).collect(),
        size: counted(&|side| side.counts().to_vec()),
        mix: counted(&|side| side.size.mix.iter().map(|(&name, &count)| (name, count)).collect()),
        loops: Vec::new(),
        hunks: both.map_or(Vec::new(), |(before, after)| instructions::hunks(before, after)),
    };
    let is_same =
        both.is_some() && function.resources.is_empty() && function.size.is_empty() && function.hunks.is_empty();
    (!is_same).then(|| {
        function.loops = loops::paired(old_loops, new_loops);
        function
    })
}

/// The names whose values differ, in the order in which they first occur.
fn changes<N: AsRef<str> + PartialEq, T: Clone + PartialEq>(
    before: &[(N, T)],
    after: &[(N, T)],
) -> Vec<Change<Option<T>>> {
    if before == after {
        return Vec::new();
    }
    let [old, new] =
        [before, after].map(|side| side.iter().map(|(name, value)| (name.as_ref(), value)).collect::<HashMap<_, _>>());
    let mut seen = HashSet::new();
    let names = before.iter().chain(after).map(|entry| entry.0.as_ref()).filter(|&name| seen.insert(name));
    let change = |name: &str| Change {
        name: name.to_owned(),
        before: old.get(name).copied().cloned(),
        after: new.get(name).copied().cloned(),
    };
    names.map(change).filter(|change| change.before != change.after).collect()
}
