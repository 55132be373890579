//! Asks llvm-mc about many instructions in one run.

use crate::Outcome;
use std::collections::HashSet;
use std::io::{Seek, Write};
use std::path::PathBuf;
use std::process::Command;

pub struct LlvmMc {
    pub program: PathBuf,
    pub processor: String,
}

/// The text and the bytes that LLVM lists.
pub type Listed = (String, Vec<u8>);

impl LlvmMc {
    pub fn assemble(&self, lines: &[String]) -> Outcome<Vec<Option<Listed>>> {
        self.ask("--assemble", lines)
    }

    /// The first instruction of each run of bytes.
    pub fn disassemble(&self, codes: &[Vec<u8>]) -> Outcome<Vec<Option<Listed>>> {
        let block = |code: &Vec<u8>| format!("[{}]", code.iter().map(u8::to_string).collect::<Vec<_>>().join(","));
        self.ask("--disassemble", &codes.iter().map(block).collect::<Vec<_>>())
    }

    /// A marker follows each line, so the listing shows where each answer ends. A line that crashes LLVM has none.
    fn ask(&self, action: &str, lines: &[String]) -> Outcome<Vec<Option<Listed>>> {
        let marker = if action == "--assemble" { "s_nop 0x7a7a" } else { "[0x7a,0x7a,0x80,0xbf]" };
        let mut input = tempfile::tempfile()?;
        input.write_all(lines.iter().flat_map(|line| [line, "\n", marker, "\n"]).collect::<String>().as_bytes())?;
        input.rewind()?;
        let mut command = Command::new(&self.program);
        command.args([action, "--triple=amdgcn", "--show-encoding"]);
        command.arg(format!("--mcpu={}", self.processor));
        command
            .args(["gfx11", "gfx12"].iter().any(|it| self.processor.starts_with(it)).then_some("--mattr=+real-true16"));
        let output = command.stdin(input).output().map_err(|error| format!("{}: {error}", self.program.display()))?;
        let errors = String::from_utf8_lossy(&output.stderr);
        if errors.contains("not a recognized processor") || errors.contains("not yet supported") {
            return Err(errors.lines().next().unwrap_or_default().into());
        }
        if output.status.code().is_none() {
            let (first, rest) = lines.split_at(lines.len() / 2);
            return Ok(if first.is_empty() {
                vec![None]
            } else {
                [self.ask(action, first)?, self.ask(action, rest)?].concat()
            });
        }
        let refused: HashSet<usize> =
            errors.lines().filter(|line| line.contains(": error:")).filter_map(line_number).collect();
        let listing: Vec<_> = String::from_utf8_lossy(&output.stdout).lines().filter_map(listed).collect();
        let answers = listing.split(|(text, _)| text == "s_nop 0x7a7a").take(lines.len()).enumerate();
        Ok(answers
            .map(|(index, answer)| answer.first().filter(|_| !refused.contains(&(2 * index + 1))).cloned())
            .collect())
    }
}

fn line_number(diagnostic: &str) -> Option<usize> {
    diagnostic.strip_prefix("<stdin>:")?.split(':').next()?.parse().ok()
}

fn listed(line: &str) -> Option<Listed> {
    let (text, bytes) = line.split_once("; encoding: [")?;
    let bytes =
        bytes.trim_end_matches(']').split(',').map(|byte| u8::from_str_radix(byte.strip_prefix("0x")?, 16).ok());
    Some((text.split_whitespace().collect::<Vec<_>>().join(" "), bytes.collect::<Option<_>>()?))
}
