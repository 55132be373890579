//! One code object as `diff` sees it: its functions, and everything else that a loader or a kernel can notice.

use std::collections::BTreeSet;

use gfxasm_code::launch::Launches;
use gfxasm_code::{Program, Region};
use gfxasm_isa::Processor;
use gfxasm_support::{Escaped, parallel};
use hashbrown::{HashMap, HashSet};

use super::data::Data;
use super::facts::{self, Fact, Facts};
use super::gate;
use super::snapshot::Snapshot;
use crate::info;
use crate::landmarks::Landmarks;
use crate::listing::Filter;
use crate::source::labels::Labels;

/// One code object, apart from its file.
#[derive(Clone, Debug)]
pub struct Build {
    pub(super) processor: Processor,
    pub(super) functions: Vec<Snapshot>,
    /// What belongs to no function.
    pub(super) facts: Facts,
}

impl Build {
    /// Takes the functions that the filter chooses. With a name to look for, only the data that they reach counts.
    pub fn new(program: &Program, filter: Filter) -> Build {
        let (object, launches) = (program.object(), Launches::new(program));
        let (landmarks, data, symbols) = (Landmarks::new(program), Data::new(program), facts::symbols(object));
        let labels = Labels::new(object);
        let linkage: HashMap<_, _> = symbols.iter().map(|(name, text)| (*name, text)).collect();
        let snapshot = |region: &&Region| {
            let wave = region.codec.target().wave().lanes();
            let mut resources = vec![
                ("target".to_owned(), program.target().to_string().into()),
                ("wave".to_owned(), Fact::Number(wave.into())),
            ];
            for (label, suffix) in [("symbol", ""), ("descriptor symbol", ".kd")] {
                let text = region.function.and_then(|name| linkage.get(&[name, suffix.as_bytes()].concat()[..]));
                resources.extend(text.map(|&text| (label.to_owned(), text.clone().into())));
            }
            let kernel = launches.of(region).map(|launch| (launch, info::Kernel::of(launch)));
            resources.extend(kernel.iter().flat_map(|(launch, kernel)| facts::of_kernel(launch, kernel, region.codec)));
            let mut snapshot = Snapshot::new(region, resources, program, &landmarks, &data);
            snapshot.figures = kernel.map_or(Vec::new(), |(_, kernel)| gate::of_kernel(&kernel));
            snapshot.add_labels_and_loops(region, program, &labels);
            snapshot.resources = facts::with_unique_names(snapshot.resources);
            snapshot
        };
        let regions: Vec<_> = program.code().filter(|region| filter.chooses(region)).collect();
        let functions = parallel::map(&regions, |region| region.bytes.len(), snapshot);

        let is_whole = filter.name.is_none();
        let pieces = if is_whole { (0..data.pieces.len()).collect() } else { reached(&functions, &data) };
        let mut all = if is_whole || !functions.is_empty() { facts::of_file(object, &launches) } else { Vec::new() };
        pieces.iter().for_each(|&index| data.describe(&data.pieces[index], &landmarks, &mut all));
        let piece_names: HashSet<_> = pieces.iter().map(|&index| &data.pieces[index].name).collect();
        let function_names: HashSet<_> = program.code().filter_map(|region| region.function).collect();
        let places: HashMap<_, _> = object.symbols().iter().map(|symbol| (symbol.name, object.place(symbol))).collect();
        for (name, text) in &symbols {
            let shown = Escaped(name).to_string();
            let is_chosen =
                filter.name.is_none_or(|pattern| pattern.matches_symbol(name) || piece_names.contains(&shown));
            if is_chosen && !function_names.contains(name.strip_suffix(b".kd").unwrap_or(name)) {
                let home = places.get(name).copied().flatten().filter(|_| !piece_names.contains(&shown));
                let place = home.map(|(section, offset)| format!(" at {}", landmarks.name((section.index, offset))));
                all.push((format!("symbol {shown}"), format!("{text}{}", place.unwrap_or_default()).into()));
            }
        }
        // A kernel that shares another's code, or has none, still has a descriptor of its own.
        for launch in
            launches.all.iter().filter(|it| !function_names.contains(it.kernel.name) && filter.chooses_kernel(it))
        {
            let entry = (
                "entry".to_owned(),
                launch.kernel.entry.map_or("none".to_owned(), |entry| landmarks.name(entry)).into(),
            );
            let own = facts::of_kernel(launch, &info::Kernel::of(launch), program.codec()).into_iter().chain([entry]);
            all.extend(own.map(|(name, value)| (format!("{} {name}", Escaped(launch.kernel.name)), value)));
        }
        Build { processor: program.target().processor(), functions, facts: all }
    }

    /// Whether the filter chose no function.
    pub fn is_empty(&self) -> bool {
        self.functions.is_empty()
    }
}

/// The pieces of data that the functions refer to, directly or through pointers.
fn reached(functions: &[Snapshot], data: &Data) -> BTreeSet<usize> {
    let mut pending: Vec<_> = functions.iter().flat_map(|function| function.reached.iter().copied()).collect();
    let mut reached = BTreeSet::new();
    while let Some(index) = pending.pop() {
        if reached.insert(index) {
            pending.extend(data.reached_from(index));
        }
    }
    reached
}
