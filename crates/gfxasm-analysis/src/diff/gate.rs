//! Whether a function has become worse or better, and in what.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

use super::snapshot::Snapshot;
use crate::info;

/// What a build can be worse in. `Display` and `FromStr` use the names of `--fail-if`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Measure {
    /// More bytes of scratch, or a dynamic stack.
    Scratch,
    /// More spilled VGPRs or SGPRs.
    Spills,
    /// More VGPRs, stated or allocated.
    Vgprs,
    /// Fewer waves on a SIMD.
    Occupancy,
    /// More bytes of code.
    Size,
    /// More instructions in loops.
    Loops,
}

const NAMES: [(Measure, &str); 6] = [
    (Measure::Scratch, "scratch"),
    (Measure::Spills, "spills"),
    (Measure::Vgprs, "vgprs"),
    (Measure::Occupancy, "occupancy"),
    (Measure::Size, "size"),
    (Measure::Loops, "loops"),
];

impl fmt::Display for Measure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(NAMES[*self as usize].1)
    }
}

impl FromStr for Measure {
    type Err = String;

    fn from_str(text: &str) -> Result<Measure, String> {
        let found = NAMES.iter().find(|known| known.1.eq_ignore_ascii_case(text.trim())).map(|known| known.0);
        found.ok_or_else(|| format!("the measures are {}", NAMES.map(|known| known.1).join(", ")))
    }
}

impl Serialize for Measure {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// A figure that has moved.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Shift {
    /// What it counts towards.
    pub measure: Measure,
    /// The figure, such as `spilled_sgprs`.
    pub name: &'static str,
    /// In the first build.
    pub before: u64,
    /// In the second.
    pub after: u64,
}

impl fmt::Display for Shift {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} -> {}", self.name, self.before, self.after)
    }
}

/// How the second build of a function stands to the first.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Judgement {
    /// `worse`, `better` or `mixed`. `None` if no measure has moved.
    pub verdict: Option<&'static str>,
    /// The figures that have become worse.
    pub worse: Vec<Shift>,
    /// Those that have become better.
    pub better: Vec<Shift>,
}

/// A kernel's figures. Only the metadata can state its VGPRs, and a figure that one build lacks is not compared.
pub(super) fn of_kernel(kernel: &info::Kernel) -> Vec<(Measure, &'static str, u64)> {
    let figures = [
        (Measure::Scratch, "scratch_bytes", Some(kernel.scratch_bytes.into())),
        (Measure::Scratch, "dynamic_stack", Some(kernel.dynamic_stack.into())),
        (Measure::Spills, "spilled_vgprs", Some(kernel.spilled_vgprs.unwrap_or(0))),
        (Measure::Spills, "spilled_sgprs", Some(kernel.spilled_sgprs.unwrap_or(0))),
        (Measure::Vgprs, "vgprs", kernel.arguments.is_some().then_some(kernel.vgprs)),
        (Measure::Vgprs, "allocated_vgprs", Some(kernel.allocated_vgprs.into())),
        (Measure::Occupancy, "occupancy", Some(kernel.occupancy.waves.into())),
    ];
    figures.into_iter().filter_map(|(measure, name, value)| Some((measure, name, value?))).collect()
}

impl Judgement {
    pub(super) fn of(before: &Snapshot, after: &Snapshot) -> Judgement {
        let [old, new] = [before, after].map(|side| {
            let code = [
                (Measure::Size, "code_bytes", side.size.code_bytes as u64),
                (Measure::Loops, "loop_instructions", side.loop_instructions() as u64),
            ];
            [&side.figures[..], &code].concat()
        });
        let mut judgement = Judgement::default();
        for (measure, name, before) in old {
            let Some(&(.., after)) = new.iter().find(|figure| figure.1 == name) else { continue };
            match if measure == Measure::Occupancy { before.cmp(&after) } else { after.cmp(&before) } {
                Ordering::Greater => judgement.worse.push(Shift { measure, name, before, after }),
                Ordering::Less => judgement.better.push(Shift { measure, name, before, after }),
                Ordering::Equal => {}
            }
        }
        // Registers that are saved by spilling are no gain, and nor are the waves that they make room for.
        let spills = judgement.worse.iter().any(|shift| matches!(shift.measure, Measure::Scratch | Measure::Spills));
        judgement.better.retain(|shift| !(spills && matches!(shift.measure, Measure::Vgprs | Measure::Occupancy)));
        judgement.verdict = match (judgement.worse.is_empty(), judgement.better.is_empty()) {
            (true, true) => None,
            (true, false) => Some("better"),
            (false, false) if !spills => Some("mixed"),
            (false, _) => Some("worse"),
        };
        judgement
    }
}
