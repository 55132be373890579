//! A fault as a report gives it: at an address of the file, and a line of the source.

use std::fmt::{self, Display, Write};

use gfxasm_code::Line;
use gfxasm_code::finding::Fix;
use gfxasm_code::triage::{Facts, Site, Triaged};
use gfxasm_support::Escaped;
use serde::ser::{Serialize, SerializeMap, Serializer};

use crate::fault::{Fault, Position, Rule};

/// The places that a message lists. JSON has all.
const LISTED: usize = 8;

/// Where one wave is, or several.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Whereabouts {
    /// The instruction's address in the code object, unless the wave has left that.
    pub address: Option<u64>,
    /// The instruction as text.
    pub instruction: Option<String>,
    /// Its line of source.
    #[serde(flatten)]
    pub line: Option<Line>,
    /// The first wave's group.
    pub group: [u32; 3],
    /// Its number in the group.
    pub wave: u32,
    /// How many waves are here.
    pub count: usize,
}

/// What a run found. `Display` gives it as one line, without its file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// The rule that was broken.
    pub rule: Rule,
    /// The kernel's symbol. Loose instructions have none.
    pub kernel: Option<String>,
    /// What happened.
    pub message: String,
    /// The wave at fault first. A mismatch has none, and a deadlock one for each place at which waves wait.
    pub places: Vec<Whereabouts>,
    /// The first lane at fault, where the fault is one lane's.
    pub lane: Option<u32>,
    /// How often a wave made it. The other fields are those of the first time.
    pub count: u64,
    /// The instruction that it conflicts with, or that first read a value that nothing set.
    pub other: Option<Whereabouts>,
    /// The change to the code that mends it.
    pub fix: Option<Fix>,
    pub(crate) site: Option<Site>,
}

impl Whereabouts {
    pub(crate) fn new(
        first: &Position,
        count: usize,
        locate: impl Fn(u64) -> (Option<u64>, Option<Line>),
    ) -> Whereabouts {
        let (Position { group, wave, instruction, .. }, (address, line)) = (first.clone(), locate(first.address));
        Whereabouts { address, instruction, line, group, wave, count }
    }
}

/// ``at 0x1610, `s_barrier` (k.s:7), group (0, 0, 0), wave 1``.
impl Display for Whereabouts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Whereabouts { group: [x, y, z], wave, line, .. } = self;
        At(self).fmt(f)?;
        line.iter().try_for_each(|line| write!(f, " ({line})"))?;
        write!(f, ", group ({x}, {y}, {z}), wave {wave}")
    }
}

impl Triaged for Finding {
    fn facts(&self) -> Facts<'_> {
        Facts {
            rule: self.rule.name(),
            kernel: self.kernel.as_deref(),
            instruction: self.places.first().and_then(|place| place.instruction.as_deref()),
            other: self.other.as_ref().and_then(|other| other.instruction.as_deref()),
            message: &self.message,
            line: self.line(),
            site: self.site,
            ..Facts::default()
        }
    }
}

impl Finding {
    /// `locate` gives the address in the file and the line of an address on the device.
    pub(crate) fn new(
        fault: Fault,
        kernel: Option<&str>,
        locate: impl Fn(u64) -> (Option<u64>, Option<Line>),
    ) -> Finding {
        let Fault { rule, mut message, mut waves, lane, count, sequel } = fault;
        let place = |same: &[Position]| Whereabouts::new(&same[0], same.len(), &locate);
        waves.sort_by_key(|wave| wave.address);
        let places: Vec<_> = waves.chunk_by(|a, b| a.address == b.address).map(place).collect();
        let (mut other, mut fix) = (None, None);
        if let Some(sequel) = sequel {
            let place = other.insert(Whereabouts::new(&sequel.other, 1, &locate));
            _ = write!(message, ". {} {}", sequel.lead, At(place));
            place.line.iter().for_each(|line| _ = write!(message, " ({line})"));
            fix = sequel.fix;
        }
        if count > 1 {
            _ = write!(message, ". It happens {count} times");
        }
        if waves.len() > 1 {
            for (index, place) in places.iter().take(LISTED).enumerate() {
                let waves = if place.count == 1 { "1 wave is".into() } else { format!("{} waves are", place.count) };
                _ = write!(message, "{} {waves} {}", if index == 0 { '.' } else { ';' }, At(place));
                place.line.iter().for_each(|line| _ = write!(message, " ({line})"));
            }
            message += if places.len() > LISTED { "; and more" } else { "" };
        }
        Finding { rule, kernel: kernel.map(str::to_owned), message, places, lane, count, other, fix, site: None }
    }

    /// The line of source of the wave at fault.
    pub fn line(&self) -> Option<&Line> {
        self.places.first()?.line.as_ref()
    }

    /// Its text, after its line of source if it has one.
    pub fn with_line(&self) -> String {
        self.line().map_or_else(|| self.to_string(), |line| format!("{line}: {self}"))
    }
}

/// ``at 0x1610, `s_barrier` ``.
struct At<'a>(&'a Whereabouts);

impl Display for At<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.address {
            Some(address) => write!(f, "at {address:#x}")?,
            None => f.write_str("outside the code")?,
        }
        self.0.instruction.iter().try_for_each(|text| write!(f, ", `{text}`"))
    }
}

impl Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("error: ")?;
        let (kernel, place) = (self.kernel.as_deref().map(|name| Escaped(name.as_bytes())), self.places.first());
        match (&kernel, place) {
            (Some(kernel), Some(place @ Whereabouts { group: [x, y, z], wave, .. })) => {
                write!(f, "{kernel} {}, group ({x}, {y}, {z}), wave {wave}", At(place))?;
            }
            (Some(kernel), None) => write!(f, "{kernel}")?,
            (None, place) => place.iter().try_for_each(|place| At(place).fmt(f))?,
        }
        self.lane.iter().try_for_each(|lane| write!(f, ", lane {lane}"))?;
        write!(f, ": {} [{}]", self.message, self.rule.name())
    }
}

/// The keys of a finding of `check`, and those of the wave at fault.
impl Serialize for Finding {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (mut map, first) = (serializer.serialize_map(None)?, self.places.first());
        map.serialize_entry("rule", self.rule.name())?;
        map.serialize_entry("severity", "error")?;
        map.serialize_entry("kernel", &self.kernel)?;
        map.serialize_entry("address", &first.and_then(|place| place.address))?;
        map.serialize_entry("message", &self.message)?;
        map.serialize_entry("instruction", &first.and_then(|place| place.instruction.as_ref()))?;
        map.serialize_entry("group", &first.map(|place| place.group))?;
        map.serialize_entry("wave", &first.map(|place| place.wave))?;
        map.serialize_entry("lane", &self.lane)?;
        if let Some(line) = self.line() {
            map.serialize_entry("file", &*line.file)?;
            map.serialize_entry("line", &line.number)?;
        }
        map.serialize_entry("count", &self.count)?;
        self.other.iter().try_for_each(|other| map.serialize_entry("other", other))?;
        self.fix.iter().try_for_each(|fix| map.serialize_entry("fix", fix))?;
        map.serialize_entry("places", &self.places)?;
        map.end()
    }
}
