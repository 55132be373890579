//! The instructions that one thread has observed, and the faults that it has noticed at them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use gfxasm_code::finding::Fix;
use hashbrown::HashMap;

use super::Event;
use super::site::Site;
use crate::fault::{Fault, Position, Rule, Sequel};

/// What a sanitizer says of a fault.
pub(super) struct Remark {
    pub message: String,
    pub lane: Option<u32>,
    /// The words before the place of the other instruction.
    pub lead: &'static str,
    pub fix: Option<Fix>,
}

struct Note {
    fault: Fault,
    /// The last event that it was counted for.
    time: u64,
}

#[derive(Default)]
pub(super) struct Log {
    sites: Vec<Arc<Site>>,
    /// The same instruction is lowered again for each block that it is in.
    ids: HashMap<u64, u32>,
    notes: HashMap<(Rule, u32, Option<u32>), Note>,
    /// The addresses of the loads and atomics by which waves wait for each other, so that they race on purpose.
    pub synchronisers: BTreeSet<u64>,
}

impl Log {
    #[inline]
    pub fn id(&mut self, site: &Arc<Site>) -> u32 {
        *site.id.get_or_init(|| {
            *self.ids.entry(site.address).or_insert_with(|| {
                self.sites.push(site.clone());
                self.sites.len() as u32 - 1
            })
        })
    }

    pub fn site(&self, id: u32) -> &Site {
        &self.sites[id as usize]
    }

    pub fn has(&self, rule: Rule, site: u32, other: u32) -> bool {
        self.notes.contains_key(&(rule, site, Some(other)))
    }

    /// Counts a fault of this instruction. `other` is the site and the wave of the one that it conflicts with.
    #[cold]
    pub fn note(&mut self, rule: Rule, event: &Event, other: Option<(u32, u32)>, remark: impl FnOnce() -> Remark) {
        let note = self.notes.entry((rule, event.id, other.map(|other| other.0))).or_insert_with(|| {
            let Remark { message, lane, lead, fix } = remark();
            let other = other.map(|(id, wave)| Position { wave, ..event.position(&self.sites[id as usize]) });
            let sequel = other.map(|other| Box::new(Sequel { lead, other, fix }));
            let fault = Fault::new(rule, message, vec![event.position(event.site)]);
            Note { fault: Fault { lane, sequel, count: 0, ..fault }, time: 0 }
        });
        note.fault.count += u64::from(std::mem::replace(&mut note.time, event.time) != event.time);
    }

    /// The faults of all threads, in the order of their addresses. Each pair of instructions has one.
    pub fn faults<'a>(logs: impl Iterator<Item = &'a Log> + Clone) -> Vec<Fault> {
        let is_meant = |address| logs.clone().any(|log| log.synchronisers.contains(&address));
        let mut notes: Vec<_> = logs.clone().flat_map(|log| log.notes.values()).map(|note| &note.fault).collect();
        let key = |fault: &Fault| (fault.waves[0].address, fault.sequel.as_ref().map(|it| it.other.address));
        notes.sort_by_key(|fault| ([2, 1, 0].map(|axis| fault.waves[0].group[axis]), key(fault)));
        let mut merged = BTreeMap::<_, Fault>::new();
        for fault in notes {
            let (mut own, mut other) = key(fault);
            if let (Rule::LdsRace, Some(second)) = (fault.rule, other) {
                if is_meant(own) || is_meant(second) {
                    continue;
                }
                // Either of the two can come first.
                (own, other) = (own.max(second), Some(own.min(second)));
            }
            let known = merged.entry((own, other, fault.rule.name()));
            known.and_modify(|known| known.count += fault.count).or_insert_with(|| fault.clone());
        }
        merged.into_values().collect()
    }
}
