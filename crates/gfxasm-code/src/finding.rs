//! A fault in a kernel, and where it is.

use std::fmt::{self, Display};

use gfxasm_isa::RegisterRange;
pub use gfxasm_isa::hazards::Source;
use gfxasm_support::Escaped;
use serde::{Serialize, Serializer};

use crate::Line;
use crate::triage::{Facts, Site, Triaged};

/// How bad a finding is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// The kernel cannot load, or cannot run as it is described.
    Error,
    /// It loads, but may go wrong.
    Warning,
}

/// One fault. `Display` gives it as one line, without its file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The rule's name, such as `register-count`.
    pub rule: &'static str,
    /// Error or warning.
    pub severity: Severity,
    /// The symbol of the kernel or function, unless the fault is the whole file's.
    pub kernel: Option<String>,
    /// The address of the instruction or the descriptor at fault.
    pub address: Option<u64>,
    /// The nearest label before that instruction in its function, with the distance: `.L1640+0x8`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// What is wrong, and what to change.
    pub message: String,
    /// The instruction's line of source.
    #[serde(flatten)]
    pub line: Option<Line>,
    /// The instruction at fault, as text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instruction: Option<String>,
    /// The hazard's name, such as `trans-use`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hazard: Option<&'static str>,
    /// Who says that it is a hazard.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "source_by_name")]
    pub source: Option<Source>,
    /// The earlier instruction that this one conflicts with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub other: Option<Other>,
    /// The registers that it is about.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "registers_as_text")]
    pub registers: Option<RegisterRange>,
    /// The change to the code that mends it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<Fix>,
    /// What a baseline knows its instruction by.
    #[serde(skip)]
    pub(crate) site: Option<Site>,
}

/// The second instruction that a finding is about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Other {
    /// Its address.
    pub address: u64,
    /// Its text.
    pub instruction: String,
    /// Its line of source.
    #[serde(flatten)]
    pub line: Option<Line>,
}

impl Other {
    /// The instruction at an address.
    pub fn new(address: u64, instruction: String, line: Option<Line>) -> Other {
        Other { address, instruction, line }
    }
}

/// A change to the code. `Display` gives it as advice.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Fix {
    /// These instructions go before the one at fault.
    Insert(Vec<String>),
}

impl Display for Fix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Fix::Insert(lines) = self;
        match lines.as_slice() {
            [one, rest @ ..] if !rest.is_empty() && rest.iter().all(|other| other == one) => {
                write!(f, "insert `{one}` {} times before it", lines.len())
            }
            several => write!(f, "insert `{}` before it", several.join("` and `")),
        }
    }
}

fn source_by_name<S: Serializer>(source: &Option<Source>, serializer: S) -> Result<S::Ok, S::Error> {
    source.map(|source| format!("{source:?}").to_lowercase()).serialize(serializer)
}

fn registers_as_text<S: Serializer>(registers: &Option<RegisterRange>, serializer: S) -> Result<S::Ok, S::Error> {
    registers.map(|registers| registers.to_string()).serialize(serializer)
}

impl Finding {
    /// A fault of the whole file. Set the other fields to give it a place.
    pub fn new(rule: &'static str, severity: Severity, message: String) -> Finding {
        Finding {
            rule,
            severity,
            kernel: None,
            address: None,
            label: None,
            message,
            line: None,
            instruction: None,
            hazard: None,
            source: None,
            other: None,
            registers: None,
            fix: None,
            site: None,
        }
    }
}

/// Gives each finding that is at an instruction of this function the instruction's text, and its [`Site`].
pub fn locate(findings: &mut [Finding], flow: &crate::flow::Flow) {
    for finding in findings {
        let at = |address| flow.steps.binary_search_by_key(&address, |step| step.address).ok();
        if let Some(step) = finding.address.and_then(at) {
            finding.instruction.get_or_insert_with(|| flow.text(step));
            finding.site = Some(Site::new(&flow.steps, step));
        }
    }
}

impl Triaged for Finding {
    fn facts(&self) -> Facts<'_> {
        Facts {
            rule: self.rule,
            hazard: self.hazard,
            is_warning: self.severity == Severity::Warning,
            kernel: self.kernel.as_deref(),
            instruction: self.instruction.as_deref(),
            other: self.other.as_ref().map(|other| &*other.instruction),
            message: &self.message,
            line: self.line.as_ref(),
            site: self.site,
        }
    }
}

impl Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.severity == Severity::Error { "error: " } else { "warning: " })?;
        let mut place = place(self.kernel.as_deref(), self.address);
        // A line of source says more than a label.
        place.extend(self.label.iter().filter(|_| self.line.is_none()).map(|label| format!(" ({label})")));
        write!(f, "{place}{}{} [{}]", if place.is_empty() { "" } else { ": " }, self.message, self.rule)
    }
}

/// A kernel and an address as a message gives them. Empty if there is neither.
pub fn place(kernel: Option<&str>, address: Option<u64>) -> String {
    let parts = [kernel.map(|name| Escaped(name.as_bytes()).to_string()), address.map(|at| format!("at {at:#x}"))];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}
