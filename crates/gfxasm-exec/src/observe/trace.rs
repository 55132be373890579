//! The observer behind a trace: each instruction with the values that it wrote, as text or as JSON lines.

use std::fmt::Write as _;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::SyncSender;

use gfxasm_code::Line;
use gfxasm_isa::{Role, Type};
use serde::{Serialize, Serializer};

use super::Event;
use super::site::{Reach, Use};
use crate::Number;
use crate::locator::Locator;
use crate::memory::spot::Spot;
use crate::step::Surroundings;
use crate::wave::lanes_of;

/// A thread hands over its text in pieces of about this size.
const PIECE: usize = 1 << 16;
const LANES_IN_A_ROW: usize = 8;

/// Which waves and lanes a trace or a stop is about. An empty list chooses all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Choice {
    /// Groups, by their x, y and z.
    pub groups: Vec<[u32; 3]>,
    /// Waves, by their numbers in a group.
    pub waves: Vec<u32>,
    /// Lanes, by their numbers in a wave.
    pub lanes: Vec<u32>,
}

impl Choice {
    pub(super) fn has(&self, event: &Event) -> bool {
        (self.groups.is_empty() || self.groups.contains(&event.group))
            && (self.waves.is_empty() || self.waves.contains(&event.wave.number))
    }

    pub(super) fn lane_mask(&self) -> u64 {
        self.lanes.iter().map(|&lane| 1u64.unbounded_shl(lane)).reduce(|all, lane| all | lane).unwrap_or(u64::MAX)
    }
}

pub(crate) struct Plan {
    pub choice: Choice,
    /// On the device. With none, every instruction is traced.
    pub addresses: Vec<RangeInclusive<u64>>,
    pub is_json: bool,
    pub locator: Arc<Locator>,
    pub most_bytes: u64,
    /// It passes `most_bytes` when a record is left out.
    pub bytes: Arc<AtomicU64>,
    pub out: SyncSender<Vec<u8>>,
}

/// One register's values: one for each lane of the record, or one in all.
struct Values {
    register: Use,
    words: Vec<u32>,
}

#[derive(Serialize)]
pub(super) struct Record {
    group: [u32; 3],
    wave: u32,
    address: Option<u64>,
    instruction: String,
    #[serde(flatten)]
    line: Option<Line>,
    /// The chosen lanes that it used.
    lanes: Vec<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    space: Option<&'static str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    addresses: Vec<Option<u64>>,
    #[serde(skip_serializing_if = "Vec::is_empty", serialize_with = "by_name")]
    stored: Vec<Values>,
    #[serde(serialize_with = "by_name")]
    written: Vec<Values>,
}

/// A register in JSON.
#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Shape<'a> {
    One(u32),
    Each(&'a [u32]),
}

impl Shape<'_> {
    pub fn of(is_vector: bool, words: &[u32]) -> Shape<'_> {
        if is_vector { Shape::Each(words) } else { Shape::One(words[0]) }
    }
}

fn by_name<S: Serializer>(all: &[Values], serializer: S) -> Result<S::Ok, S::Error> {
    let entries = all.iter().map(|it| (it.register.name.to_string(), Shape::of(it.register.is_vector(), &it.words)));
    serializer.collect_map(entries)
}

pub(super) struct Tracer {
    plan: Arc<Plan>,
    text: Vec<u8>,
    /// The wave that the text has last named.
    named: Option<([u32; 3], u32)>,
}

impl Tracer {
    pub fn new(plan: Arc<Plan>) -> Tracer {
        Tracer { plan, text: Vec::new(), named: None }
    }

    /// What must be read before the instruction runs, if it is traced.
    pub fn begin(&self, event: &Event, around: &Surroundings) -> Option<Record> {
        let (plan, site) = (&*self.plan, event.site);
        let is_chosen = plan.addresses.is_empty() || plan.addresses.iter().any(|range| range.contains(&site.address));
        if !is_chosen || !plan.choice.has(event) || plan.bytes.load(Relaxed) > plan.most_bytes {
            return None;
        }
        let used = if site.reach == Reach::Scalar { 0 } else { event.lanes };
        let lanes: Vec<_> = lanes_of(used & plan.choice.lane_mask()).collect();
        let (mut space, mut firsts) = (None, [None; 64]);
        site.traffic.iter().for_each(|traffic| {
            traffic.visit(event.wave, around, &mut |touch| {
                let (name, address) = match touch.spot {
                    Spot::Global(address) => ("memory", address),
                    Spot::Lds(address) => ("lds", address.into()),
                    Spot::Private { offset, .. } => ("scratch", offset.into()),
                    Spot::Nowhere => return,
                };
                space = Some(if space.is_none_or(|known| known == name) { name } else { "flat" });
                firsts[touch.lane].get_or_insert(address);
            })
        });
        let addresses = match site.reach {
            _ if space.is_none() => Vec::new(),
            Reach::Scalar => vec![firsts[0]],
            _ => lanes.iter().map(|&lane| firsts[lane]).collect(),
        };
        let is_stored = |used: &&Use| space.is_some() && matches!(used.role, Some(Role::Data | Role::SecondData));
        let stored = event.uses.reads.iter().filter(is_stored).map(|used| values(used, event, &lanes)).collect();
        let (address, line) = plan.locator.locate(site.address);
        let (group, wave, instruction, written) = (event.group, event.wave.number, site.text(), Vec::new());
        Some(Record { group, wave, address, instruction, line, lanes, space, addresses, stored, written })
    }

    /// An instruction that ends the run with a fault has written nothing.
    pub fn end(&mut self, mut record: Record, event: &Event, has_run: bool) {
        let written = event.uses.writes.iter().filter(|_| has_run);
        record.written = written.map(|used| values(used, event, &record.lanes)).collect();
        let start = self.text.len();
        if self.plan.is_json {
            _ = gfxasm_support::json::write(&mut self.text, &record);
            self.text.push(b'\n');
        } else {
            let is_new = self.named.replace((record.group, record.wave)) != Some((record.group, record.wave));
            self.text.extend(record.text(is_new).bytes());
        }
        let size = (self.text.len() - start) as u64;
        if self.plan.bytes.fetch_add(size, Relaxed) + size > self.plan.most_bytes {
            self.text.truncate(start);
        } else if self.text.len() >= PIECE {
            self.hand_over();
        }
    }

    fn hand_over(&mut self) {
        self.named = None;
        // The receiver has gone only if it could not write, and it reports that.
        _ = self.plan.out.send(std::mem::take(&mut self.text));
    }
}

impl Drop for Tracer {
    fn drop(&mut self) {
        self.hand_over();
    }
}

fn values(register: &Use, event: &Event, lanes: &[usize]) -> Values {
    let all = register.words(event.wave);
    let words = if register.is_vector() { lanes.iter().map(|&lane| all[lane]).collect() } else { all.to_vec() };
    Values { register: *register, words }
}

impl Record {
    fn text(&self, names_the_wave: bool) -> String {
        let (mut text, [x, y, z]) = (String::new(), self.group);
        if names_the_wave {
            _ = writeln!(text, "group ({x}, {y}, {z}), wave {}:", self.wave);
        }
        _ = write!(text, "{:>8x}  {}", self.address.unwrap_or(0), self.instruction);
        self.line.iter().for_each(|line| _ = write!(text, "  ; {line}"));
        text.push('\n');
        let address = |address: &Option<u64>| address.map_or("none".into(), |address| format!("{address:#x}"));
        let addresses: Vec<_> = self.addresses.iter().map(address).collect();
        self.space.iter().for_each(|space| put_rows(&mut text, &format!("{space} at"), &self.lanes, &addresses));
        for (lead, all) in [("stores ", &self.stored), ("", &self.written)] {
            for Values { register, words } in all {
                let shown = |&word: &u32| match register.ty {
                    Type::F32 => format!("{word:#010x} ({})", Number::of(Type::F32, word.into())),
                    _ => format!("{word:#010x}"),
                };
                let lanes = if register.is_vector() { &self.lanes[..] } else { &[] };
                let words: Vec<_> = words.iter().map(shown).collect();
                put_rows(&mut text, &format!("{lead}{} =", register.name), lanes, &words);
            }
        }
        text
    }
}

/// Appends a value for each lane, with the neighbours that are the same joined. With no lanes there is one value.
pub(super) fn put_rows(text: &mut String, name: &str, lanes: &[usize], values: &[String]) {
    const INDENT: usize = 12;
    let pairs: Vec<_> = lanes.iter().copied().zip(values).collect();
    let runs: Vec<_> = pairs.chunk_by(|a, b| a.0 + 1 == b.0 && a.1 == b.1).collect();
    let cell = |run: &&[(usize, &String)]| match run {
        [(lane, value)] => format!("[{lane}] {value}"),
        _ => format!("[{}-{}] {}", run[0].0, run[run.len() - 1].0, run[0].1),
    };
    if let ([], [value]) = (lanes, values) {
        _ = writeln!(text, "{:INDENT$}{name} {value}", "");
    }
    for (row, runs) in runs.chunks(LANES_IN_A_ROW).enumerate() {
        let (lead, cells) = (if row == 0 { name } else { "" }, runs.iter().map(cell).collect::<Vec<_>>());
        _ = writeln!(text, "{lead:>0$} {1}", INDENT + name.len(), cells.join("  "));
    }
}
