//! Measures the rules `missing-wait` and `hazard` against LLVM's compilers.

pub mod confirm;
pub mod deletions;
pub mod fixes;
mod launched;
mod listing;
pub mod mutations;
mod programs;

use std::io::{Seek, Write};
use std::path::Path;
use std::process::Command;

use gfxasm_isa::{Feature, Target, Wave};

use crate::Outcome;

/// A target, with `/64` after it for wave64.
fn parse_target(text: &str) -> Outcome<Target> {
    Ok(match text.strip_suffix("/64") {
        Some(id) => Target::parse(id)?.with_wave(Wave::W64)?,
        None => Target::parse(text)?,
    })
}

/// The assembly that clang makes of some source.
fn compile(clang: &Path, target: Target, flags: &[&str], source: &str) -> Outcome<String> {
    let mut clang = Command::new(clang);
    clang.args(flags).args(["--target=amdgcn-amd-amdhsa", "-nogpulib", "-w", "-S", "-o-", "-"]);
    clang.args((target.wave() == Wave::W64 && target.processor().has(Feature::Gfx10)).then_some("-mwavefrontsize64"));
    output_of(clang.arg(format!("-mcpu={target}")), source)
}

fn output_of(command: &mut Command, input: &str) -> Outcome<String> {
    let mut file = tempfile::tempfile()?;
    file.write_all(input.as_bytes())?;
    file.rewind()?;
    let program = command.get_program().display().to_string();
    let output = command.stdin(file).output().map_err(|error| format!("{program}: {error}"))?;
    if !output.status.success() {
        let errors = String::from_utf8_lossy(&output.stderr);
        let telling = errors
            .lines()
            .filter(|line| ["error", "ERROR", "***", "- instruction"].iter().any(|word| line.contains(word)));
        return Err(format!("{program} failed:\n{}", telling.take(10).collect::<Vec<_>>().join("\n")).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}
