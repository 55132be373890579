//! Checks a packet's hashes and repeats its comparison. What the packet says is data: none of its commands is run,
//! and no file is opened but the regular ones inside it.

use std::fmt;
use std::path::Path;

use gfxasm_isa::Target;
use gfxasm_object::CodeObject;
use gfxasm_support::{Escaped, parallel};
use serde::Serialize;

use crate::compare::agreement::{Outcomes, llvm_agreement};
use crate::compare::encodings::{AnswerFolder, compare_with_record, read};
use crate::compare::{Comparison, OracleAnswers, Question, abi, write_oracle_sources};
use crate::input::code::Code;
use crate::oracle::{Oracle, shown};
use crate::packet::reread::Reread;
use crate::packet::rerun::{Rerun, rerun};
use crate::packet::{self, BrokenSeal, INDEX, Index, Workspace, table};
use crate::report::{Agreement, Check, Class, ObjectReport, Role, Status, Witness, evidence};
use crate::{Error, Limits, Report, Request, Search, Verdict, counted};

/// The result of a replay.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Replay {
    /// The answer. It is `Failed` if the packet has changed or does not bear out its own report.
    pub verdict: Verdict,
    /// How many files had their hash checked.
    pub files_checked: usize,
    /// The files that are missing, or not as they were written.
    pub changed: Vec<String>,
    /// Files in the folder that are no part of the packet. They are not read.
    pub unlisted: Vec<String>,
    /// Where the artifact, the expected text or the producer's files say something other than the record.
    pub contradictions: Vec<String>,
    /// What the replay could not confirm, beyond what the report lists as unproven.
    pub unproven: Vec<String>,
    /// Whether the packet's files give the recorded result.
    pub reproduced: bool,
    /// Whether an LLVM on this machine assembled again every instruction that the recorded ones did.
    pub assembled_again: bool,
    /// Whether the packet has launches, and the model ran them again.
    pub executed_again: bool,
    /// The repeated comparison, unless the packet has changed. The oracles of this machine follow the recorded ones.
    pub report: Option<Report>,
}

/// Replays the packet in `folder`, which is only read. Its launches run within the default [`Limits`].
pub fn replay(folder: &Path, search: &Search) -> Result<Replay, Error> {
    replay_within(folder, search, Limits::default())
}

/// As [`replay`]. If a launch needs more than `limits`, none is run, and the verdict is at best `Unjudged`.
pub fn replay_within(folder: &Path, search: &Search, limits: Limits) -> Result<Replay, Error> {
    let mut result = Replay {
        verdict: Verdict::Failed,
        files_checked: 1,
        changed: Vec::new(),
        unlisted: Vec::new(),
        contradictions: Vec::new(),
        unproven: Vec::new(),
        reproduced: false,
        assembled_again: false,
        executed_again: false,
        report: None,
    };
    let index = match packet::open(folder)? {
        Ok(index) => index,
        Err(BrokenSeal) => return Ok(Replay { changed: vec![INDEX.into()], ..result }),
    };
    let escaped = |name: &String| Escaped(name.as_bytes()).to_string();
    let names: Vec<_> = index.files.keys().collect();
    let changed = parallel::map_each(&names, |name| (!index.is_intact(folder, name)).then(|| escaped(name)));
    result.changed = changed.into_iter().flatten().collect();
    result.files_checked += names.len();
    let present = packet::files_under(folder).map_err(|error| Error::io(folder, &error))?;
    result.unlisted = present
        .iter()
        .filter(|name| *name != INDEX && !name.ends_with('/') && !index.files.contains_key(*name))
        .map(escaped)
        .collect();
    if !result.changed.is_empty() {
        return Ok(result);
    }

    let unreadable = |cause| Error::file(shown(&folder.join(INDEX)), cause);
    if index.report.objects.is_empty() {
        return Err(unreadable("it names no code"));
    }
    let request = &Request::recorded_in(&index.report).ok_or_else(|| unreadable("its options cannot be read"))?;
    let (oracles, reread) = (Oracle::find(search)?, Reread::new(folder, &index, request));
    let mut recorded = Report { objects: Vec::new(), ..index.report.clone() };
    let mut report = recorded.clone();
    report.oracles.extend(oracles.iter().map(|oracle| oracle.identity().clone()));
    report.oracles_named |= !search.paths.is_empty();
    let mut repeat = Repeat {
        folder,
        index: &index,
        request,
        oracles,
        reread,
        limits,
        rerun: None,
        assembled_again: true,
        has_repeats: false,
    };
    if index.report.execution.is_some() && index.report.objects.len() > 1 {
        repeat.reread.contradict("launches are about one code object, and the record has several");
    }
    for object in &index.report.objects {
        let Some([from_the_record, afresh]) = repeat.object(object)? else {
            return Ok(Replay { contradictions: repeat.reread.contradictions, ..result });
        };
        recorded.objects.push(from_the_record);
        report.objects.push(afresh);
    }
    if index.format_version != packet::format_version(&index.report, repeat.has_repeats) {
        repeat.reread.contradict(
            "a packet has format version 3 if instructions share a line, or else 2 if it has launches, and 1 if not",
        );
    }
    repeat.reread.finish();
    // Only what ran today may stand in today's report.
    report.execution = None;
    let mut over_limit = None;
    match repeat.rerun {
        Some(Rerun::Ran(execution)) => (report.execution, result.executed_again) = (Some(execution), true),
        Some(Rerun::OverLimit(flag)) => over_limit = Some(flag),
        None => {}
    }
    evidence::conclude(&mut recorded);
    evidence::conclude(&mut report);
    let fourth = |report: &Report| report.evidence.iter().find(|it| it.class == Class::Hardware).map(|it| it.status);
    if fourth(&recorded) != fourth(&index.report) {
        repeat.reread.contradict("the status of the hardware class does not follow from the record");
    }
    if recorded.execution.is_some() && recorded.statement != index.report.statement {
        repeat.reread.doubt("the statement does not follow from the record");
    }
    if let Some(flag) = over_limit {
        repeat.reread.unproven.add("The launches, which were not run, as they need a higher limit", flag);
    }
    result.unproven = repeat.reread.unproven.sentences().collect();
    (result.contradictions, result.assembled_again) = (repeat.reread.contradictions, repeat.assembled_again);
    result.reproduced = result.contradictions.is_empty()
        && (recorded.verdict, recorded.counts) == (index.report.verdict, index.report.counts);
    if !result.reproduced {
        report.verdict = Verdict::Failed;
        report.statement = "Not qualified: the packet's files do not give the result that it records".into();
    } else if let Some(flag) = over_limit.filter(|_| report.verdict != Verdict::Failed) {
        report.verdict = Verdict::Unjudged;
        report.statement = format!("Not judged: the model did not run the packet's launches; {flag} raises the limit");
    } else if report.verdict == Verdict::Qualified && !search.paths.is_empty() && !result.assembled_again {
        report.verdict = Verdict::Unjudged;
        report.statement = "Encoding not judged: the LLVM that was named cannot judge all of this packet".into();
    }
    Ok(Replay { verdict: report.verdict, report: Some(report), ..result })
}

/// Repeats the comparison of one object after another.
struct Repeat<'a> {
    folder: &'a Path,
    index: &'a Index<Report>,
    request: &'a Request,
    oracles: Vec<Oracle>,
    reread: Reread<'a>,
    limits: Limits,
    rerun: Option<Rerun>,
    assembled_again: bool,
    /// Whether one line of a recorded source stands for several instructions.
    has_repeats: bool,
}

impl Repeat<'_> {
    /// The comparison with the recorded answers alone, and with this machine's oracles beside them. `None` if the
    /// artifact lacks the bytes that were compared.
    fn object(&mut self, object: &ObjectReport) -> Result<Option<[ObjectReport; 2]>, Error> {
        let (folder, files) = (self.folder, &self.index.files);
        let faulty = |name: &str, cause: &dyn fmt::Display| Error::file(shown(&folder.join(name)), cause);
        let answers = object.witnesses.iter().flat_map(|witness| &witness.answers);
        let named = answers.flat_map(|one| [&one.encodings, &one.object].into_iter().chain(&one.refusals));
        if let Some(name) = named.chain([&object.code, &object.comparison]).find(|name| !files.contains_key(*name)) {
            return Err(faulty(INDEX, &format_args!("{} is not a file of the packet", Escaped(name.as_bytes()))));
        }
        let target = Target::parse(&object.target).map_err(|error| faulty(INDEX, &error))?;
        let [image, rows] =
            [&object.code, &object.comparison].map(|name| read(folder, name).map_err(|e| faulty(name, &e)));
        let (image, rows) = (image?, rows?);
        let table = table::read(&String::from_utf8_lossy(&rows), target, &image, &object.witnesses);
        let table::Table { code, oracle_sources, all_results, misquoted } =
            table.map_err(|cause| faulty(&object.comparison, &cause))?;
        if let Some(address) = misquoted {
            self.reread.contradict(format_args!("the bytes at {address:#x} are not those that were compared"));
            return Ok(None);
        }
        self.has_repeats |= oracle_sources.iter().any(|oracle_source| !oracle_source.repeats.is_empty());
        self.reread.object(object, &code);
        if let Some(recorded) = self.index.report.execution.as_ref().filter(|_| self.reread.contradictions.is_empty()) {
            self.rerun = rerun(&mut self.reread, recorded, &code, self.limits);
        }

        let mut comparison = Comparison::default();
        for witness in object.witnesses.iter().filter(|witness| witness.role == Role::Llvm) {
            let given = witness.invalid.clone().map_or(Ok(()), Err).and_then(|()| {
                if witness.answers.len() != oracle_sources.len() {
                    return Err("the packet lacks some of its answers".into());
                }
                let mut outcomes = Outcomes::new();
                for (oracle_source, answers) in oracle_sources.iter().zip(&witness.answers) {
                    outcomes.append(&mut compare_with_record(&code, oracle_source, folder, answers)?);
                }
                let abi = self.recorded_abi(object, witness, &code);
                Ok(OracleAnswers { outcomes, answers: witness.answers.clone(), abi, listing: witness.listing.clone() })
            });
            comparison.add_oracle(&code, witness.name.clone(), given);
        }
        comparison.settle_reserved_bits();
        if !object.abi.is_empty() {
            comparison.check_descriptors_if_no_oracle_did(&code, self.request);
        }
        all_results.into_iter().for_each(|results| _ = comparison.add(&code, results));
        let report = |comparison: &Comparison| {
            comparison.report(&code, object.name.clone(), object.code.clone(), object.comparison.clone())
        };
        let from_the_record = report(&comparison);
        self.ask_again(&code, &mut comparison)?;
        Ok(Some([from_the_record, report(&comparison)]))
    }

    /// Sets an oracle's recorded reading of the ABI against the artifact again, for each check that passed.
    fn recorded_abi(&mut self, object: &ObjectReport, witness: &Witness, code: &Code) -> Vec<Check> {
        let Some(identity) = self.index.report.identity_of(witness).filter(|_| !witness.abi.is_empty()) else {
            return Vec::new();
        };
        let in_folder = &object.comparison[..object.comparison.rfind('/').map_or(0, |slash| slash + 1)];
        let answer_folder = AnswerFolder { root: self.folder, object: in_folder, oracle: format!("{}/", witness.name) };
        let reader = abi::Reader::Packet(identity.kind, &self.index.files);
        let again =
            abi::compare(reader, &witness.name, code, &object.code, self.request, &answer_folder).unwrap_or_default();
        let repeat = |old: &Check| match again.iter().find(|new| new.subject == old.subject) {
            _ if old.status != Status::Passed => old.clone(),
            Some(new) if new.status != Status::Unavailable => new.clone(),
            _ => Check { found: "none that its recorded answer fits".into(), status: Status::Failed, ..old.clone() },
        };
        witness.abi.iter().map(repeat).collect()
    }

    /// Adds this machine's oracles to the comparison.
    fn ask_again(&mut self, code: &Code, comparison: &mut Comparison) -> Result<(), Error> {
        let (recorded, witnesses) = (comparison.all_results.len(), comparison.witnesses.len());
        if !self.oracles.is_empty() && self.reread.contradictions.is_empty() {
            // The packet's own oracle.s is not assembled, since a directive in it could name any file.
            let workspace = Workspace::new(None)?;
            let (root, code_file) = (&workspace.root(), "code.elf");
            let has_abi = CodeObject::has_magic(&code.image) && self.request.selection.is_of_functions();
            workspace.write(code_file, |out| out.write_all(&code.image))?;
            let oracle_sources = &write_oracle_sources(code, &self.request.selection, root, "")?;
            let abi = has_abi.then_some(self.request);
            let question = Question { code, oracle_sources, root, folder: "", code_file, abi, wants_listing: false };
            comparison.ask_oracles(&self.oracles, self.index.report.oracles.len(), &question);
        }
        let fresh_checks = comparison.witnesses[witnesses..].iter_mut().flat_map(|witness| &mut witness.abi);
        for check in fresh_checks.filter(|check| check.status == Status::Failed && check.agreement.is_some()) {
            // A packet without settings made no claim about a descriptor's bytes.
            if self.index.report.settings.is_none() {
                self.reread.doubt(check.sentence());
                (check.status, check.agreement) = (Status::Unavailable, None);
            }
        }
        let (before, now) = comparison.all_results.split_at(recorded);
        self.assembled_again &= !now.is_empty();
        for (index, item) in code.items.iter().enumerate().filter(|_| !now.is_empty()) {
            let [before, now] = [before, now].map(|all_results| llvm_agreement(all_results, index, item));
            if before != Agreement::Unknown && ![before, Agreement::Identical, Agreement::Differs].contains(&now) {
                self.assembled_again &= now != Agreement::Unknown;
                let what = "That LLVM emits these bytes, which rests on the record as no LLVM here does, at";
                self.reread.unproven.add(what, format_args!("{:#x}", item.address));
            }
        }
        Ok(())
    }
}

impl fmt::Display for Replay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.changed
            .iter()
            .try_for_each(|name| writeln!(f, "{name}: changed or missing since the packet was written"))?;
        self.unlisted.iter().try_for_each(|name| writeln!(f, "{name}: no part of the packet, and not read"))?;
        // A packet is someone else's file, and its strings are shown as they were stored.
        let inert = |text: &str| text.replace(|c: char| c.is_control() && c != '\n', "?");
        let contradictions: String = self.contradictions.iter().map(|one| format!("Contradicted: {one}\n")).collect();
        f.write_str(&inert(&contradictions))?;
        let Some(report) = &self.report else {
            return writeln!(f, "The packet has changed, so its comparison was not repeated.");
        };
        writeln!(f, "The hashes of {} match.", counted(self.files_checked, "file"))?;
        let has_a_record = report.objects.iter().flat_map(|object| &object.witnesses).any(|w| !w.answers.is_empty());
        f.write_str(match (self.assembled_again, has_a_record) {
            (true, _) => "LLVM on this machine assembled the instructions again; it follows the recorded oracles.\n",
            (false, true) => "No LLVM on this machine judged them all, so the recorded encodings were used.\n",
            (false, false) => "No LLVM on this machine judged them, and the packet has no recorded encodings.\n",
        })?;
        if self.executed_again {
            writeln!(f, "The model ran the packet's launches again.")?;
        }
        if !self.unproven.is_empty() {
            writeln!(f, "Not confirmed by this replay\n  {}", inert(&self.unproven.join("\n  ")))?;
        }
        writeln!(f, "\n{}", inert(report.to_string().trim_end()))
    }
}
