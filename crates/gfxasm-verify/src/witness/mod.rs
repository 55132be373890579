//! The witness: launches with an expected result, run on gfxasm's model of the processor.

mod launch;
mod linked;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use gfxasm_exec::{Argument, Grading, Progress, Rule, Settings, Tolerance};
use gfxasm_isa::{Codec, Instruction, Operation};
use gfxasm_support::Escaped;

use crate::input::code::{Code, Item};
use crate::input::encoding::word_order;
use crate::report::{BufferResult, ExecutedInstruction, Execution, LaunchFinding, LaunchResult, NotExecuted, Status};
use crate::{Error, Selection};
pub(crate) use launch::Witness;
pub(crate) use linked::Linked;

/// How many of the instructions that never ran a report names.
const MOST_NAMED: usize = 20_000;

/// What one launch of a witness may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The most wave instructions.
    pub max_steps: u64,
    /// The most bytes of its buffers, and of the loaded code object.
    pub max_memory: u64,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits { max_steps: 1_000_000_000, max_memory: 1 << 30 }
    }
}

/// Runs launches on one code object, and gathers what they executed.
pub(crate) struct Session<'a> {
    linked: &'a Linked<'a>,
    selection: &'a Selection,
    pub progress: Arc<Progress>,
    launches: Vec<LaunchResult>,
    /// By their offsets in the artifact's file, with their addresses there.
    executed: BTreeMap<usize, (u64, Instruction)>,
}

impl<'a> Session<'a> {
    pub fn new(linked: &'a Linked<'a>, selection: &'a Selection) -> Session<'a> {
        Session { linked, selection, progress: Arc::default(), launches: Vec::new(), executed: BTreeMap::new() }
    }

    /// The result has no files yet.
    pub fn run(&mut self, witness: &Witness, limits: Limits) -> Result<&mut LaunchResult, Error> {
        let (mut settings, mut launch) = (Settings::default(), witness.launch.clone());
        (settings.max_steps, settings.max_memory) = (limits.max_steps, limits.max_memory);
        (settings.lists_executed, settings.progress) = (true, self.progress.clone());
        launch.kernel = self.linked.kernel(launch.kernel.as_deref(), self.selection).or(launch.kernel);
        let ran = launch.run(&self.linked.bytes, None, &settings);
        let mut ran = ran.map_err(|error| launch::failure(&witness.file.name, self.linked.name, error))?;
        if self.progress.is_interrupted() {
            return Err(Error::file(&witness.file.name, "the launch was interrupted"));
        }
        if ran.findings.is_empty() && ran.arguments.iter().flat_map(|it| &it.expect).all(|it| it.elements == 0) {
            return Err(Error::file(&witness.file.name, "each `expect` is empty, so the launch would prove nothing"));
        }
        for (&address, &instruction) in &ran.executed {
            self.executed.extend(self.linked.place(address).map(|(offset, address)| (offset, (address, instruction))));
        }
        for place in ran.findings.iter_mut().flat_map(|finding| &mut finding.places) {
            place.address = place.address.and_then(|address| Some(self.linked.place(address)?.1));
        }
        let buffers = (1..).zip(&launch.arguments).zip(&ran.arguments).filter_map(|((argument, given), after)| {
            let Argument::Buffer(buffer) = given else { return None };
            Some(BufferResult {
                argument,
                name: after.name.as_deref().map(escaped),
                bytes: after.bytes?,
                expect: buffer.expect.as_ref().map(|expect| expect.tolerance.map_or("exact".into(), in_words)),
                wrong: after.expect.as_ref().map(|comparison| comparison.wrong),
                result: after.expect.as_ref().map(ToString::to_string),
            })
        });
        let findings = ran.findings.iter().map(|finding| LaunchFinding {
            rule: finding.rule.name().into(),
            message: finding.to_string().trim_start_matches("error: ").into(),
        });
        Ok(self.launches.push_mut(LaunchResult {
            launch: witness.file.clone(),
            files: Vec::new(),
            kernel: escaped(&ran.kernel),
            status: match ran.findings.first().map(|finding| finding.rule) {
                None => Status::Passed,
                Some(Rule::Unsupported) => Status::Unavailable,
                Some(_) => Status::Failed,
            },
            wave_instructions: ran.instructions,
            buffers: buffers.collect(),
            findings: findings.collect(),
        }))
    }

    /// `code` is the selection, which the launches must cover between them.
    pub fn finish(self, code: &Code, max_steps: u64) -> Execution {
        // A marker of the end of code is there never to be run.
        let is_marker = |item: &Item| code.instruction(item).is_some_and(|it| it.operation() == Operation::CodeEnd);
        let mut missed = code.items.iter().filter(|item| !self.executed.contains_key(&item.offset) && !is_marker(item));
        let not_executed: Vec<_> = missed.by_ref().take(MOST_NAMED).map(|item| described(code, item)).collect();
        let has = |status| self.launches.iter().any(|launch| launch.status == status);
        Execution {
            by: "model".into(),
            status: match has(Status::Unavailable) || !not_executed.is_empty() {
                _ if has(Status::Failed) => Status::Failed,
                true => Status::Unavailable,
                false => Status::Passed,
            },
            model_version: gfxasm_exec::model_version(),
            target: self.linked.target.to_string(),
            max_steps,
            instructions: self.distinct_instructions(),
            launches: self.launches,
            not_executed,
            not_executed_omitted: missed.count(),
        }
    }

    fn distinct_instructions(&self) -> Vec<ExecutedInstruction> {
        let (codec, mut addresses) = (Codec::strict(self.linked.target), HashMap::<_, BTreeSet<_>>::new());
        for (address, instruction) in self.executed.values() {
            for half in codec.view(instruction).halves() {
                addresses.entry((half.mnemonic(), half.operation())).or_default().insert(*address);
            }
        }
        let distinct = addresses.into_iter().map(|((mnemonic, operation), addresses)| ExecutedInstruction {
            mnemonic: mnemonic.into(),
            operation: operation.to_string(),
            grading: Grading::of(operation, self.linked.target.processor()),
            addresses: addresses.into_iter().collect(),
        });
        let mut distinct: Vec<_> = distinct.collect();
        distinct.sort_by(|a, b| (&a.mnemonic, &a.operation).cmp(&(&b.mnemonic, &b.operation)));
        distinct
    }
}

fn escaped(name: &str) -> String {
    Escaped(name.as_bytes()).to_string()
}

fn in_words(Tolerance { absolute, relative, ulps }: Tolerance) -> String {
    format!("absolute {absolute:?}, relative {relative:?}, ulps {ulps}")
}

/// From its bytes alone, so that a replay gives the same text.
fn described(code: &Code, item: &Item) -> NotExecuted {
    let mut text = Vec::new();
    match code.instruction(item) {
        Some(instruction) => _ = code.codec(item).print(&instruction, &mut text),
        None => text = word_order(code.bytes(item)).into_bytes(),
    }
    NotExecuted { address: item.address, text: String::from_utf8_lossy(&text).into_owned() }
}
