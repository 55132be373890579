//! Checks a packet's hashes and repeats its comparison. What the packet says is data: none of its commands is run,
//! and no file is opened but the regular ones inside it.

use std::fmt;
use std::path::Path;

use gfxasm_isa::Target;
use gfxasm_object::Escaped;
use serde::Serialize;

use crate::compare::Outcomes;
use crate::findings::{Heard, Panel, Question, write_sheets};
use crate::hearing::{read, rehear};
use crate::oracle::{Oracle, shown};
use crate::packet::{self, BrokenSeal, INDEX, Index, Workspace};
use crate::report::{ObjectReport, Report, Role, Verdict};
use crate::{Error, Search, counted, evidence, in_parallel, table};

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
    /// Whether the recorded encodings give the recorded result.
    pub reproduced: bool,
    /// Whether an LLVM on this machine assembled the instructions again.
    pub assembled_again: bool,
    /// The repeated comparison, unless the packet has changed. The oracles of this machine follow the recorded ones.
    pub report: Option<Report>,
}

/// Replays the packet in `folder`, which is only read.
pub fn replay(folder: &Path, search: &Search) -> Result<Replay, Error> {
    let mut result = Replay {
        verdict: Verdict::Failed,
        files_checked: 1,
        changed: Vec::new(),
        unlisted: Vec::new(),
        reproduced: false,
        assembled_again: false,
        report: None,
    };
    let index = match packet::open(folder)? {
        Ok(index) => index,
        Err(BrokenSeal) => return Ok(Replay { changed: vec![INDEX.into()], ..result }),
    };
    let escaped = |name: &String| Escaped(name.as_bytes()).to_string();
    let names: Vec<_> = index.files.keys().collect();
    let changed = in_parallel(&names, |name| (!index.is_intact(folder, name)).then(|| escaped(name)));
    result.changed = changed.into_iter().flatten().collect();
    result.files_checked += names.len();
    let present = packet::files_under(folder).map_err(|error| Error::io(folder, &error))?;
    result.unlisted =
        present.iter().filter(|name| *name != INDEX && !index.files.contains_key(*name)).map(escaped).collect();
    if !result.changed.is_empty() {
        return Ok(result);
    }

    let oracles = search.oracles()?;
    let mut recorded = Report { objects: Vec::new(), ..index.report.clone() };
    let mut report = recorded.clone();
    report.oracles.extend(oracles.iter().map(|oracle| oracle.identity().clone()));
    report.oracles_named |= !search.paths.is_empty();
    let mut all_assembled = true;
    for object in &index.report.objects {
        let [from_the_record, afresh] = repeat(folder, &index, object, &oracles)?;
        let valid = |object: &ObjectReport| object.witnesses.iter().filter(|witness| witness.invalid.is_none()).count();
        all_assembled &= valid(&afresh) > valid(&from_the_record);
        recorded.objects.push(from_the_record);
        report.objects.push(afresh);
    }
    if report.objects.is_empty() {
        return Err(Error::file(shown(&folder.join(INDEX)), "it names no code"));
    }
    evidence::conclude(&mut recorded);
    evidence::conclude(&mut report);
    result.reproduced = (recorded.verdict, recorded.counts) == (index.report.verdict, index.report.counts);
    result.assembled_again = all_assembled;
    result.verdict = match report.verdict {
        _ if !result.reproduced => Verdict::Failed,
        Verdict::Qualified if !search.paths.is_empty() && !all_assembled => Verdict::Unjudged,
        verdict => verdict,
    };
    Ok(Replay { report: Some(report), ..result })
}

/// The comparison with the recorded answers alone, and with this machine's oracles beside them.
fn repeat(
    folder: &Path,
    index: &Index<Report>,
    object: &ObjectReport,
    oracles: &[Oracle],
) -> Result<[ObjectReport; 2], Error> {
    let faulty = |name: &str, cause: &dyn fmt::Display| Error::file(shown(&folder.join(name)), cause);
    let answers = object.witnesses.iter().flat_map(|witness| &witness.answers);
    let named = answers.flat_map(|answers| [&answers.encodings, &answers.object].into_iter().chain(&answers.refusals));
    if let Some(name) = named.chain([&object.code, &object.comparison]).find(|name| !index.files.contains_key(*name)) {
        return Err(faulty(INDEX, &format_args!("{} is not a file of the packet", Escaped(name.as_bytes()))));
    }
    let target = Target::parse(&object.target).map_err(|error| faulty(INDEX, &error))?;
    let [image, rows] = [&object.code, &object.comparison].map(|name| read(folder, name).map_err(|e| faulty(name, &e)));
    let (image, rows) = (image?, rows?);
    let table = table::read(&String::from_utf8_lossy(&rows), target, &image, &object.witnesses);
    let table::Table { case, sheets, testimonies } = table.map_err(|cause| faulty(&object.comparison, &cause))?;

    let mut panel = Panel::default();
    for witness in object.witnesses.iter().filter(|witness| witness.role == Role::Llvm) {
        let heard = witness.invalid.clone().map_or(Ok(()), Err).and_then(|()| {
            if witness.answers.len() != sheets.len() {
                return Err("the packet lacks some of its answers".into());
            }
            let mut outcomes = Outcomes::new();
            for (sheet, answers) in sheets.iter().zip(&witness.answers) {
                outcomes.append(&mut rehear(&case, sheet, folder, answers)?);
            }
            Ok(Heard { outcomes, answers: witness.answers.clone(), abi: witness.abi.clone() })
        });
        panel.add_oracle(&case, witness.name.clone(), heard);
    }
    testimonies.into_iter().for_each(|testimony| _ = panel.add(&case, testimony));
    let report =
        |panel: &Panel| panel.report(&case, object.name.clone(), object.code.clone(), object.comparison.clone());
    let from_the_record = report(&panel);
    if !oracles.is_empty() {
        // The packet's own oracle.s is not assembled, since a directive in it could name any file.
        let workspace = Workspace::new(None)?;
        let root = &workspace.root();
        let question = Question { case: &case, sheets: &write_sheets(&case, root, "")?, root, folder: "", abi: None };
        panel.hear(oracles, index.report.oracles.len(), &question);
    }
    Ok([from_the_record, report(&panel)])
}

impl fmt::Display for Replay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.changed
            .iter()
            .try_for_each(|name| writeln!(f, "{name}: changed or missing since the packet was written"))?;
        self.unlisted.iter().try_for_each(|name| writeln!(f, "{name}: no part of the packet, and not read"))?;
        let Some(report) = &self.report else {
            return writeln!(f, "The packet has changed, so its comparison was not repeated.");
        };
        writeln!(f, "The hashes of {} match.", counted(self.files_checked, "file"))?;
        let has_a_record = report.objects.iter().flat_map(|object| &object.witnesses).any(|w| !w.answers.is_empty());
        f.write_str(match (self.assembled_again, has_a_record) {
            (true, _) => "LLVM on this machine assembled the instructions again; it follows the recorded oracles.\n",
            (false, true) => "No LLVM on this machine judged them, so the recorded encodings were used.\n",
            (false, false) => "No LLVM on this machine judged them, and the packet has no recorded encodings.\n",
        })?;
        // A packet is someone else's file, and its strings are shown as they were stored.
        writeln!(f, "\n{}", report.to_string().replace(|c: char| c.is_control() && c != '\n', "?").trim_end())?;
        match self.verdict {
            _ if !self.reproduced => {
                writeln!(f, "\nReplay failed: the packet's files do not give the result that it records.")
            }
            verdict if verdict != report.verdict => writeln!(f, "\nThe LLVM that was named cannot judge this packet."),
            _ => Ok(()),
        }
    }
}
