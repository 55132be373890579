//! What the rules `missing-wait` and `hazard` tell `fix`.

use gfxasm_code::flow::Flow;

use super::in_flight::{Code, Need};
use super::{hazards, waits};

/// One of the two rules.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Stage {
    Waits,
    Hazards,
}

impl Stage {
    /// In the order in which they are mended.
    pub const ALL: [Stage; 2] = [Stage::Waits, Stage::Hazards];

    pub fn rule(self) -> &'static str {
        match self {
            Stage::Waits => waits::RULE,
            Stage::Hazards => hazards::RULE,
        }
    }

    /// For each of a program's functions.
    pub fn needs(self, flows: &[Flow]) -> Vec<Vec<Need>> {
        let codes: Vec<_> = flows.iter().map(Code::new).collect();
        let callees = codes.iter().filter(|code| waits::waits_at_entry(code)).filter_map(|code| code.flow.place(0));
        let callees = callees.collect();
        let needs = |code| if self == Stage::Waits { waits::needs(code, &callees) } else { hazards::needs(code) };
        codes.iter().map(needs).collect()
    }
}
