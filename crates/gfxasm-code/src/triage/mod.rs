//! Which findings a user wants to see, and which of them fail a command. It serves any kind of finding.

mod baseline;
mod site;

use serde::Serialize;

use crate::Line;
pub use baseline::Baseline;
pub use site::Site;

/// The name that stands for every warning.
pub const WARNINGS: &str = "warnings";

/// What triage asks of a finding.
#[derive(Clone, Copy, Debug, Default)]
pub struct Facts<'a> {
    /// The rule's name.
    pub rule: &'a str,
    /// The hazard's name.
    pub hazard: Option<&'a str>,
    /// A warning fails a command only if it is denied.
    pub is_warning: bool,
    /// The symbol of the kernel or function.
    pub kernel: Option<&'a str>,
    /// The text of the instruction at fault.
    pub instruction: Option<&'a str>,
    /// The text of the instruction that it conflicts with.
    pub other: Option<&'a str>,
    /// A baseline knows a finding by this only if it has no instruction.
    pub message: &'a str,
    /// The line of source, with what its comment allows.
    pub line: Option<&'a Line>,
    /// Tells findings apart that are otherwise the same.
    pub site: Option<Site>,
}

/// A finding of any kind.
pub trait Triaged {
    /// What triage asks of it.
    fn facts(&self) -> Facts<'_>;
}

/// The choices of `--allow`, `--deny` and `--baseline`. Comments in the source count with any choices.
#[derive(Clone, Debug, Default)]
pub struct Triage {
    /// Rules and hazards that are not reported.
    pub allow: Vec<String>,
    /// Rules and hazards that fail the command.
    pub deny: Vec<String>,
    /// The findings that are known.
    pub baseline: Option<Baseline>,
}

/// How many findings triage has taken away.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Waived {
    /// By name or by a comment.
    pub allowed: usize,
    /// By the baseline.
    pub known: usize,
}

impl Triage {
    /// Refuses a name that is none of `names`, which are the command's rules and hazards.
    pub fn new(allow: Vec<String>, deny: Vec<String>, names: &[&str]) -> Result<Triage, String> {
        match allow.iter().chain(&deny).find(|name| *name != WARNINGS && !names.contains(&name.as_str())) {
            Some(unknown) => {
                let (unknown, known) = (unknown.escape_debug(), names.join(", "));
                Err(format!("no rule or hazard is called '{unknown}'; the names are {WARNINGS}, {known}"))
            }
            None => Ok(Triage { allow, deny, baseline: None }),
        }
    }

    /// `Some(true)` if it is denied, and `Some(false)` if it is allowed. The narrowest name that is given decides.
    fn is_denied(&self, facts: &Facts) -> Option<bool> {
        let mut names = [facts.hazard, Some(facts.rule), facts.is_warning.then_some(WARNINGS)].into_iter().flatten();
        names.find_map(|name| {
            let [is_denied, is_allowed] = [&self.deny, &self.allow].map(|given| given.iter().any(|it| it == name));
            (is_denied || is_allowed).then_some(is_denied)
        })
    }

    /// Whether a name or a comment on its line allows it.
    pub fn allows(&self, finding: &impl Triaged) -> bool {
        let facts = finding.facts();
        let is_named = |name: &str| name == facts.rule || Some(name) == facts.hazard;
        facts.line.is_some_and(|line| line.allowed().any(is_named)) || self.is_denied(&facts) == Some(false)
    }

    /// Takes away what is allowed, and then what the baseline knows. One entry of a baseline answers for one finding
    /// of each call, so pass all of a run's findings at once.
    pub fn apply<F: Triaged>(&self, findings: &mut Vec<F>) -> Waived {
        let all = findings.len();
        findings.retain(|finding| !self.allows(finding));
        let left = findings.len();
        if let Some(baseline) = &self.baseline {
            let mut known = baseline.knows(findings).into_iter();
            findings.retain(|_| known.next() != Some(true));
        }
        Waived { allowed: all - left, known: left - findings.len() }
    }

    /// Whether a finding that [`Triage::apply`] has left fails the command.
    pub fn fails(&self, finding: &impl Triaged) -> bool {
        let facts = finding.facts();
        !facts.is_warning || self.is_denied(&facts) == Some(true)
    }
}
