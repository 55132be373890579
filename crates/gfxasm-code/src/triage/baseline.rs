//! A record of known findings, which still knows them after the code has moved.

use std::collections::{HashMap, VecDeque};
use std::io::{self, Write};

use gfxasm_support::{input, json};
use serde::{Deserialize, Serialize};

use super::{Facts, Site, Triaged};

const VERSION: u64 = 1;

/// Findings that are known. `docs/check.md` describes the file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
pub struct Baseline {
    findings: Vec<Entry>,
}

#[derive(Deserialize)]
struct Header {
    gfxasm_baseline: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Entry {
    #[serde(flatten)]
    key: Key,
    #[serde(skip_serializing_if = "Option::is_none")]
    site: Option<Site>,
}

/// What two findings must share to be the same.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Key {
    rule: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    hazard: Option<String>,
    kernel: Option<String>,
    /// The instruction, or else the message.
    at: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    other: Option<String>,
}

impl Entry {
    fn of(facts: Facts) -> Entry {
        let is_number = |word: &str| word.trim_start_matches('-').starts_with(|first: char| first.is_ascii_digit());
        let instruction = |text| masked(text, is_number);
        let key = Key {
            rule: facts.rule.into(),
            hazard: facts.hazard.map(str::to_owned),
            kernel: facts.kernel.map(str::to_owned),
            at: facts.instruction.map_or_else(|| masked(facts.message, |word| word.starts_with("0x")), instruction),
            other: facts.other.map(instruction),
        };
        Entry { key, site: facts.site }
    }
}

/// The text with `#` for each word that moved code can change.
fn masked(text: &str, can_change: impl Fn(&str) -> bool) -> String {
    text.split(' ').map(|word| if can_change(word) { "#" } else { word }).collect::<Vec<_>>().join(" ")
}

/// The parts of a site that must agree, from the most certain match to the least.
const MATCHES: [fn(Site) -> (u32, u64); 6] = [
    |site| (site.around, site.from_start),
    |site| (site.around, site.from_end),
    |site| (0, site.from_start),
    |site| (0, site.from_end),
    |site| (site.around, 0),
    |_| (0, 0),
];

impl Baseline {
    /// Knows these findings.
    pub fn of<'f, F: Triaged + 'f>(findings: impl IntoIterator<Item = &'f F>) -> Baseline {
        Baseline { findings: findings.into_iter().map(|finding| Entry::of(finding.facts())).collect() }
    }

    /// Reads a file's contents, or says why it cannot.
    pub fn parse(bytes: &[u8]) -> Result<Baseline, String> {
        let text = input::decode(bytes);
        let header: Header = serde_json::from_slice(&text)
            .map_err(|cause| format!("not a baseline, such as --write-baseline makes: {cause}"))?;
        match header.gfxasm_baseline {
            VERSION => serde_json::from_slice(&text).map_err(|cause| format!("the baseline is damaged: {cause}")),
            other => Err(format!("the baseline has version {other}, and this gfxasm reads version {VERSION}")),
        }
    }

    /// Writes the file, with one finding on each line.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        write!(out, "{{\"gfxasm_baseline\": {VERSION}, \"findings\": [")?;
        for (index, entry) in self.findings.iter().enumerate() {
            out.write_all(if index == 0 { b"\n" } else { b",\n" })?;
            json::write(out, entry)?;
        }
        writeln!(out, "\n]}}")
    }

    /// For each finding, whether an entry answers for it. No entry answers for two.
    pub(super) fn knows(&self, findings: &[impl Triaged]) -> Vec<bool> {
        let new: Vec<_> = findings.iter().map(|finding| Entry::of(finding.facts())).collect();
        let (mut known, mut used) = (vec![false; new.len()], vec![false; self.findings.len()]);
        for part in MATCHES {
            let part = |entry: &Entry| entry.site.map_or((0, 0), part);
            let mut free = HashMap::<_, VecDeque<usize>>::new();
            for (index, old) in self.findings.iter().enumerate().filter(|&(index, _)| !used[index]) {
                free.entry((&old.key, part(old))).or_default().push_back(index);
            }
            for (entry, is_known) in new.iter().zip(&mut known).filter(|(_, is_known)| !**is_known) {
                if let Some(index) = free.get_mut(&(&entry.key, part(entry))).and_then(VecDeque::pop_front) {
                    (used[index], *is_known) = (true, true);
                }
            }
        }
        known
    }
}
