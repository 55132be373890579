//! Stops a run before an instruction, and keeps the wave's registers and its group's LDS.

use std::fmt::{self, Display};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use gfxasm_isa::{RegisterFile, RegisterRange};
use serde::{Serialize, Serializer};

use super::Event;
use super::trace::{Choice, put_rows};
use crate::Whereabouts;
use crate::fault::{Outcome, Rule, stop};
use crate::locator::Locator;
use crate::lower::Machine;
use crate::step::Surroundings;
use crate::wave::operand::Origin;
use crate::wave::{UNSET, lanes_of};

const WORDS_IN_A_ROW: usize = 8;

/// A wave before the instruction at which its run was stopped. `Display` leaves out what nothing has set.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Snapshot {
    /// The wave and the instruction.
    #[serde(flatten)]
    pub place: Whereabouts,
    /// The lanes that were chosen.
    pub lanes: Vec<usize>,
    /// Each register with its value, or for a vector register its value in each of those lanes.
    #[serde(serialize_with = "by_name")]
    pub registers: Vec<(RegisterRange, Vec<u32>)>,
    /// The words of the group's LDS.
    pub lds: Vec<u32>,
}

fn is_vector(register: RegisterRange) -> bool {
    matches!(register.file, RegisterFile::Vector | RegisterFile::Accumulator)
}

fn by_name<S: Serializer>(all: &[(RegisterRange, Vec<u32>)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(
        all.iter().map(|(name, words)| (name.to_string(), super::trace::Shape::of(is_vector(*name), words))),
    )
}

pub(crate) struct Stopper {
    pub choice: Choice,
    /// On the device.
    pub address: u64,
    /// How many more times a chosen wave may pass, plus 1.
    pub arrivals: AtomicU64,
    pub locator: Arc<Locator>,
}

pub(super) fn stopped() -> Outcome {
    stop(Rule::Stopped, "the run was stopped here")
}

impl Stopper {
    /// If the run is to stop now.
    pub(super) fn snapshot(&self, event: &Event, around: &Surroundings, machine: &Machine) -> Option<Snapshot> {
        use RegisterFile::*;
        if event.site.address != self.address || !self.choice.has(event) || self.arrivals.fetch_sub(1, Relaxed) != 1 {
            return None;
        }
        let wave = event.wave;
        let lanes: Vec<_> = lanes_of(self.choice.lane_mask()).take_while(|&lane| lane < wave.lanes()).collect();
        let of_file = |file| {
            let names = (0..).map(move |number| RegisterRange::new(file, number, 1));
            names.map_while(|name| match machine.registers.locate(name).ok()?.0 {
                Origin::Vector(register) => Some((name, lanes.iter().map(|&lane| wave.lane(register, lane)).collect())),
                origin => Some((name, vec![origin.read(wave, 0, false) as u32])),
            })
        };
        let mut registers = vec![(RegisterRange::new(Mode, 0, 1), vec![wave.mode])];
        registers.extend([Exec, Vcc, Scc, M0, Scalar, Trap, Vector, Accumulator].into_iter().flat_map(of_file));
        let place = self.locator.whereabouts(&event.position(event.site));
        Some(Snapshot { place, lanes, registers, lds: around.lds.words.clone() })
    }
}

impl Display for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut text, is_set) = (String::new(), |words: &[u32]| words.iter().any(|&word| word != UNSET));
        let shown = |words: &[u32]| words.iter().map(|word| format!("{word:#010x}")).collect::<Vec<_>>();
        for (name, words) in self.registers.iter().filter(|register| is_set(&register.1)) {
            put_rows(&mut text, &format!("{name} ="), if is_vector(*name) { &self.lanes } else { &[] }, &shown(words));
        }
        for (row, words) in self.lds.chunks(WORDS_IN_A_ROW).enumerate().filter(|row| is_set(row.1)) {
            put_rows(&mut text, &format!("lds at {:#06x} =", 4 * WORDS_IN_A_ROW * row), &[], &[shown(words).join(" ")]);
        }
        write!(f, "stopped {}, before it runs:\n{text}", self.place)
    }
}
