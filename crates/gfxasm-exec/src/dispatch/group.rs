//! A group that has started.

use super::barriers::Barriers;
use crate::fault::Position;
use crate::lower::Machine;
use crate::lower::block::fetch;
use crate::memory::{Lds, Memory};
use crate::observe::Sanitizers;
use crate::wave::{State, Wave};

#[derive(Default)]
pub(crate) struct Group {
    pub number: [u32; 3],
    pub waves: Vec<Wave>,
    pub lds: Lds,
    pub barriers: Barriers,
    /// The bytes of LDS before the hardware rounds them up.
    pub asked_lds: u32,
    /// The first SGPRs, which hold the launch's own values.
    pub given_scalars: usize,
    pub sanitizers: Sanitizers,
}

impl Group {
    pub fn has_ended(&self) -> bool {
        self.waves.iter().all(|wave| wave.state == State::Ended)
    }

    /// A wave that waits is at its barrier, and any other at the instruction that comes next.
    pub fn positions(&self, machine: &Machine, memory: &Memory) -> Vec<Position> {
        let position = |wave: &Wave| {
            let is_waiting = matches!(wave.state, State::Waiting(_));
            Position {
                is_waiting,
                ..self.position(wave, if is_waiting { wave.last } else { wave.pc }, machine, memory)
            }
        };
        self.waves.iter().filter(|wave| wave.state != State::Ended).map(position).collect()
    }

    pub fn position(&self, wave: &Wave, address: u64, machine: &Machine, memory: &Memory) -> Position {
        let instruction = fetch(machine, memory, address).ok().map(|instruction| {
            let mut text = Vec::new();
            machine.codec_in(wave.mode).print(&instruction, &mut text);
            String::from_utf8_lossy(&text).into_owned()
        });
        Position { group: self.number, wave: wave.number, address, instruction, is_waiting: false }
    }
}
