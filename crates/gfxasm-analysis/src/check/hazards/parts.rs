//! Which hazards each kind of instruction can take part in.

use std::collections::HashMap;

use gfxasm_isa::Target;

use super::class::{Class, Properties};
use super::table::{self, Hazard};
use crate::check::in_flight::State;

/// The part that one kind of instruction can play in each hazard, as a bit for each.
#[derive(Clone, Copy, Default)]
pub(super) struct Parts {
    pub first: u64,
    pub second: u64,
    pub ends: u64,
    pub ends_twice: u64,
    pub use_ends: u64,
    pub primes: u64,
    pub unprimes: u64,
    pub is_valu: bool,
    /// The same for all instructions with one mnemonic.
    pub operation: u16,
}

/// The hazards of one target, and what has been learnt of its instructions.
pub(super) struct Table {
    pub hazards: Vec<Hazard>,
    pub gaps: Vec<&'static str>,
    /// Each hazard's place in `State::primed`.
    pub slots: Vec<usize>,
    pub parts: Vec<Parts>,
    known: HashMap<(usize, Properties), u32>,
    operations: HashMap<&'static str, u16>,
}

impl Table {
    pub fn new(target: Target) -> Result<Table, String> {
        let (hazards, gaps) = table::read(target)?;
        let earliest = |hazard: &Hazard| hazard.after.as_ref().map(|after| after.0);
        let mut kinds: Vec<_> = hazards.iter().filter_map(earliest).collect();
        kinds.dedup();
        if hazards.len() > 64 || kinds.len() > State::default().primed.len() {
            return Err(format!("hazards.tbl has too many rows for {}", target.processor()));
        }
        let slot = |hazard| kinds.iter().position(|&kind| Some(kind) == earliest(hazard)).unwrap_or(0);
        let slots = hazards.iter().map(slot).collect();
        Ok(Table {
            hazards,
            gaps,
            slots,
            parts: vec![Parts::default()],
            known: HashMap::new(),
            operations: HashMap::new(),
        })
    }

    /// The position in `parts`.
    pub fn classify(&mut self, mnemonic: &'static str, properties: Properties) -> u32 {
        let Table { hazards, parts, known, operations, .. } = self;
        *known.entry((mnemonic.as_ptr().addr() << 8 | mnemonic.len(), properties)).or_insert_with(|| {
            let those = |class: fn(&Hazard) -> Option<&Class>| {
                let holds = |hazard| class(hazard).is_some_and(|class| class.holds(mnemonic, properties));
                hazards.iter().enumerate().map(|(bit, hazard)| u64::from(holds(hazard)) << bit).sum()
            };
            let count = operations.len() as u16;
            parts.push(Parts {
                first: those(|hazard| Some(&hazard.first.class)),
                second: those(|hazard| Some(&hazard.second.class)),
                ends: those(|hazard| hazard.ends.as_ref()),
                ends_twice: those(|hazard| hazard.ends_twice.as_ref()),
                use_ends: those(|hazard| hazard.use_ends.as_ref().map(|side| &side.class)),
                primes: those(|hazard| hazard.after.as_ref().map(|after| &after.1.class)),
                unprimes: those(|hazard| hazard.after_ends.as_ref()),
                is_valu: properties.is_valu(),
                operation: *operations.entry(mnemonic).or_insert(count),
            });
            parts.len() as u32 - 1
        })
    }
}
