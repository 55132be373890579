//! Findings as SARIF 2.1.0, which code review tools show beside the source.

use std::io::{self, Write};
use std::path::Path;

use gfxasm_code::triage::Triage;
use gfxasm_code::{Finding, Line};
use gfxasm_support::json;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{Located, Origin, Review};
use crate::check::RULES;

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const ESCAPED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

impl Review {
    /// Writes one run. A warning that is denied has the level `error`.
    pub fn write_sarif(&self, out: &mut dyn Write, triage: &Triage) -> io::Result<()> {
        let rules: Vec<_> =
            RULES.iter().map(|(id, text)| json!({"id": id, "shortDescription": {"text": text}})).collect();
        let gaps = self.not_checked.iter().map(|Located { item, origin }| {
            json!({
                "level": "note",
                "message": message(&format!("not checked: {item}")),
                "associatedRule": {"id": item.rule},
                "locations": [location(origin, None, item.address, item.kernel.as_deref())],
            })
        });
        let run = json!({
            "tool": {"driver": {"name": "gfxasm", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "invocations": [{"executionSuccessful": !self.is_incomplete, "toolExecutionNotifications": Vec::from_iter(gaps)}],
            "results": Vec::from_iter(self.findings.iter().map(|found| result(found, triage))),
        });
        json::write_pretty(out, &json!({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}))?;
        writeln!(out)
    }
}

fn result(found: &Located<Finding>, triage: &Triage) -> Value {
    let Located { item: finding, origin } = found;
    let kernel = finding.kernel.as_deref();
    let related = finding.other.iter().map(|other| {
        let mut related = location(origin, other.line.as_ref(), Some(other.address), kernel);
        related["message"] = message(&other.instruction);
        related
    });
    json!({
        "ruleId": finding.rule,
        "ruleIndex": RULES.iter().position(|rule| rule.0 == finding.rule),
        "level": if triage.fails(found) { "error" } else { "warning" },
        "message": message(&finding.message),
        "locations": [location(origin, finding.line.as_ref(), finding.address, kernel)],
        "relatedLocations": Vec::from_iter(related),
        "properties": found,
    })
}

/// SARIF gives braces a meaning, and makes a link of `[text](target)`.
fn message(text: &str) -> Value {
    json!({"text": text.replace('{', "{{").replace('}', "}}").replace("](", "] (")})
}

fn location(origin: &Origin, line: Option<&Line>, address: Option<u64>, kernel: Option<&str>) -> Value {
    let mut physical = json!({"artifactLocation": {"uri": uri(line.map_or(&origin.input, |line| &line.file))}});
    if let Some(line) = line {
        physical["region"] = json!({"startLine": line.number});
    }
    if let Some(address) = address {
        physical["address"] = json!({"absoluteAddress": address});
    }
    let function = kernel.map(|name| json!({"name": name, "kind": "function"}));
    json!({"physicalLocation": physical, "logicalLocations": Vec::from_iter(function)})
}

/// A relative path stays relative, so that a review tool finds it in its own copy of the files.
fn uri(path: &str) -> String {
    let slashed = path.replace(std::path::MAIN_SEPARATOR, "/");
    let encoded = utf8_percent_encode(slashed.trim_start_matches("./").trim_start_matches('/'), ESCAPED_IN_PATHS);
    if Path::new(path).is_absolute() { format!("file:///{encoded}") } else { encoded.to_string() }
}
