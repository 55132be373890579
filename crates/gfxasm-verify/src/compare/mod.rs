//! Asks every oracle about the code, and sums up what the witnesses say.

pub(crate) mod abi;
pub(crate) mod agreement;
pub(crate) mod descriptors;
pub(crate) mod encodings;
pub(crate) mod expected;
mod loom;
pub(crate) mod provenance;
pub(crate) mod sequence;

use std::fs::{self, File};
use std::path::Path;

use gfxasm_object::CodeObject;
use gfxasm_support::file::describe;
use gfxasm_support::parallel;

use crate::input::code::{Code, Item};
use crate::input::encoding::{address_order, word_order};
use crate::oracle::Oracle;
use crate::oracle::assembly::OracleSource;
use crate::oracle::division::divide;
use crate::oracle::process::Invalid;
use crate::report::{
    Agreement, Answer, Answers, Boundaries, Bytes, Check, Counts, Difference, ObjectReport, Role, SelectedInstruction,
    Status, Witness,
};
use crate::{Error, Request, Selection};
use agreement::{Outcomes, WitnessResults};
use encodings::{AnswerFolder, compare_with_oracle, list_artifact};
use expected::without_text;

/// The comparison file names every instruction; the report describes this many of those that differ.
const MOST_DIFFERENCES: usize = 20_000;
/// How many selected instructions the report shows of a lone object, and of each in a container.
const MOST_SHOWN: [usize; 2] = [500, 20];

/// What an oracle said, if it is valid.
#[derive(Default)]
pub(crate) struct OracleAnswers {
    pub outcomes: Outcomes,
    pub answers: Vec<Answers>,
    pub abi: Vec<Check>,
    pub listing: Option<String>,
}

/// The witnesses of the code.
#[derive(Default)]
pub(crate) struct Comparison {
    pub witnesses: Vec<Witness>,
    /// One for each valid witness.
    pub all_results: Vec<WitnessResults>,
    /// gfxasm's own check of the descriptors.
    pub abi: Vec<Check>,
}

/// Writes the source files of the code into its folder.
pub(crate) fn write_oracle_sources(
    code: &Code,
    selection: &Selection,
    root: &Path,
    folder: &str,
) -> Result<Vec<OracleSource>, Error> {
    let mut oracle_sources = divide(code, selection);
    for oracle_source in &mut oracle_sources {
        let path = root.join(format!("{folder}{}.s", oracle_source.stem));
        let written = File::create(&path).and_then(|file| oracle_source.write(code, |_| false, file));
        oracle_source.lines = written.map_err(|error| Error::io(&path, &error))?;
    }
    Ok(oracle_sources)
}

pub(crate) fn oracle_name(index: usize) -> String {
    format!("llvm-{}", index + 1)
}

/// What the oracles are asked about.
pub(crate) struct Question<'a> {
    pub code: &'a Code<'a>,
    pub oracle_sources: &'a [OracleSource],
    pub root: &'a Path,
    /// The code's folder under `root`: empty, or ending in a slash.
    pub folder: &'a str,
    /// The file under `root` that holds the code's image.
    pub code_file: &'a str,
    /// The request, if the code object's ABI is in question.
    pub abi: Option<&'a Request>,
    /// Whether each oracle is to list the whole artifact.
    pub wants_listing: bool,
}

/// A part of a [`Question`] that needs none of the others.
#[derive(Clone, Copy)]
enum Part<'a> {
    Encodings(&'a OracleSource),
    Abi(&'a Request),
    Listing,
}

impl<'a> Question<'a> {
    fn parts(&self) -> Vec<Part<'a>> {
        let encodings = self.oracle_sources.iter().map(Part::Encodings);
        encodings.chain(self.abi.map(Part::Abi)).chain(self.wants_listing.then_some(Part::Listing)).collect()
    }

    fn answer_folder(&self, name: &str) -> AnswerFolder<'a> {
        AnswerFolder { root: self.root, object: self.folder, oracle: format!("{name}/") }
    }

    fn ask(&self, part: Part, name: &str, oracle: &Oracle) -> Result<OracleAnswers, Invalid> {
        let (code, code_file, answer_folder) = (self.code, self.code_file, &self.answer_folder(name));
        let mut given = OracleAnswers::default();
        match part {
            Part::Encodings(oracle_source) => {
                let (outcomes, answers) = compare_with_oracle(oracle, code, oracle_source, answer_folder)?;
                (given.outcomes, given.answers) = (outcomes, vec![answers]);
            }
            Part::Abi(request) => {
                given.abi = abi::compare(abi::Reader::Oracle(oracle), name, code, code_file, request, answer_folder)?;
            }
            Part::Listing => given.listing = list_artifact(oracle, code, code_file, answer_folder),
        }
        Ok(given)
    }
}

impl OracleAnswers {
    fn with(mut self, mut more: OracleAnswers) -> OracleAnswers {
        self.outcomes.append(&mut more.outcomes);
        self.answers.append(&mut more.answers);
        self.abi.append(&mut more.abi);
        OracleAnswers { listing: self.listing.or(more.listing), ..self }
    }
}

impl Comparison {
    /// Asks the oracles all parts of the question side by side. They are numbered from `first`.
    pub fn ask_oracles(&mut self, oracles: &[Oracle], first: usize, question: &Question) {
        let numbered: Vec<_> = (first..).map(oracle_name).zip(oracles).collect();
        let mut all = parallel::map_each(&numbered, |(name, oracle)| {
            oracle.qualify(question.code.target).map_err(|reason| reason.to_string())?;
            let folder = question.root.join(question.answer_folder(name).name(""));
            fs::create_dir(folder).map(|()| OracleAnswers::default()).map_err(|error| describe(&error))
        });
        // The listing and the ABI cannot be divided, so they start first.
        let qualified = || (0..all.len()).filter(|&number| all[number].is_ok());
        let mut jobs: Vec<_> =
            question.parts().into_iter().flat_map(|part| qualified().map(move |number| (number, part))).collect();
        jobs.reverse();
        let answers = parallel::map_each(&jobs, |&(number, part)| {
            let (name, oracle) = &numbered[number];
            (number, question.ask(part, name, oracle))
        });
        for (number, answer) in answers.into_iter().rev() {
            if let Ok(given) = &mut all[number] {
                all[number] = answer.map(|more| std::mem::take(given).with(more));
            }
        }
        for ((name, _), result) in numbered.into_iter().zip(all) {
            self.add_oracle(question.code, name, result);
        }
        self.settle_reserved_bits();
    }

    /// A descriptor's reserved bits count only where no oracle gives identical bytes.
    pub fn settle_reserved_bits(&mut self) {
        let checks: Vec<_> = self.witnesses.iter_mut().flat_map(|witness| &mut witness.abi).collect();
        if checks.iter().any(|check| check.agreement == Some(Agreement::Identical)) {
            let reserved = checks.into_iter().filter(|check| check.agreement == Some(Agreement::UnusedBits));
            reserved.for_each(|check| check.status = Status::Passed);
        }
    }

    pub fn check_descriptors_if_no_oracle_did(&mut self, code: &Code, request: &Request) {
        if self.witnesses.iter().flat_map(|witness| &witness.abi).all(|check| check.agreement.is_none())
            && let Ok(object) = CodeObject::parse(&code.image)
        {
            let kernels = descriptors::selected(&object, &request.selection);
            self.abi.extend(descriptors::own_check(&kernels, code.target, request.allow_unused_bits));
        }
    }

    pub fn add_oracle(&mut self, code: &Code, name: String, result: Result<OracleAnswers, Invalid>) {
        match result {
            Ok(OracleAnswers { mut outcomes, answers, abi, listing }) => {
                let unasked = code.items.iter().enumerate().filter(|(_, item)| code.text(item).is_empty());
                outcomes.extend(unasked.map(|(index, item)| (index, without_text(code, item))));
                let witness = self.add(code, WitnessResults { name, role: Role::Llvm, outcomes });
                (witness.answers, witness.abi, witness.listing) = (answers, abi, listing);
            }
            Err(reason) => self.witnesses.push(witness(name, Role::Llvm, Some(reason), Counts::default())),
        }
    }

    pub fn add(&mut self, code: &Code, results: WitnessResults) -> &mut Witness {
        let counts = code.items.iter().enumerate().filter_map(|(index, item)| results.on(index, item)).collect();
        let witness = witness(results.name.clone(), results.role, None, counts);
        self.all_results.push(results);
        self.witnesses.push_mut(witness)
    }

    pub fn has_llvm(&self) -> bool {
        self.all_results.iter().any(|results| results.role == Role::Llvm)
    }

    /// `code_file` and `table_file` name the code's files in a packet.
    pub fn report(&self, code: &Code, name: String, code_file: String, table_file: String) -> ObjectReport {
        let items = || code.items.iter().enumerate();
        let agreements: Vec<_> =
            items().map(|(index, item)| agreement::agreement(&self.all_results, index, item)).collect();
        let has_an_outcome =
            |index: &usize| self.all_results.iter().any(|results| results.outcomes.contains_key(index));
        let mut differing: Vec<_> = (0..agreements.len())
            .filter(|&index| agreements[index] != Agreement::Identical)
            .filter(has_an_outcome)
            .collect();
        differing.sort_by_key(|&index| agreements[index]);
        let described =
            differing.iter().take(MOST_DIFFERENCES).map(|&index| self.difference(code, index, agreements[index]));
        let mut boundaries =
            Boundaries { sequences: code.items.chunk_by(Item::touches).count(), ..Boundaries::default() };
        let mut undecoded = 0;
        for item in &code.items {
            let instruction = code.instruction(item);
            undecoded += usize::from(instruction.is_none());
            boundaries.literals += usize::from(instruction.is_some_and(|instruction| instruction.literal().is_some()));
            boundaries.relocations += usize::from(item.relocation.is_some());
            boundaries.labels += usize::from(item.relocation.is_none() && !item.hole.is_empty());
        }
        // Where there are too many, those that were expected come first.
        let most = MOST_SHOWN[usize::from(table_file.contains('/'))];
        let those = |is_expected| items().filter(move |(_, item)| (item.expected_line != 0) == is_expected);
        let mut shown: Vec<_> = those(true).chain(those(false)).take(most).collect();
        shown.sort_by_key(|(index, _)| *index);
        let selected = |(index, item): (usize, &Item)| SelectedInstruction {
            address: item.address,
            text: code.text(item).to_owned(),
            artifact: both_orders(code.bytes(item)),
            agreement: agreements[index],
        };
        ObjectReport {
            instructions: shown.into_iter().map(selected).collect(),
            abi: self.abi.clone(),
            name,
            target: code.target.to_string(),
            code: code_file,
            comparison: table_file,
            counts: agreements.iter().copied().collect(),
            llvm_counts: items()
                .map(|(index, item)| agreement::llvm_agreement(&self.all_results, index, item))
                .collect(),
            undecoded,
            boundaries,
            differences: described.collect(),
            differences_omitted: differing.len().saturating_sub(MOST_DIFFERENCES),
            witnesses: self.witnesses.clone(),
        }
    }

    fn difference(&self, code: &Code, index: usize, agreement: Agreement) -> Difference {
        let item = &code.items[index];
        let (codec, original) = (code.codec(item), code.bytes(item));
        let answer = |results: &WitnessResults| {
            let agreement = results.on(index, item)?;
            let outcome = results.outcomes.get(&index);
            let bytes = outcome.map_or(Some(original), |outcome| outcome.bytes.as_deref());
            let layout =
                bytes.filter(|&bytes| bytes != original).map(|bytes| agreement::fields(&codec, original, bytes));
            let layout = layout.unwrap_or_default();
            Some(Answer {
                witness: results.name.clone(),
                agreement,
                encoding: bytes.map(both_orders),
                fields: layout.iter().filter(|field| field.artifact != field.witness).cloned().collect(),
                note: outcome.map(|outcome| outcome.note.clone()).filter(|note| !note.is_empty()),
                layout,
            })
        };
        let decoded = code.instruction(item).map(|instruction| {
            let mut text = Vec::new();
            codec.print(&instruction, &mut text);
            String::from_utf8_lossy(&text).into_owned()
        });
        let has_a_say =
            |witness: &&WitnessResults| witness.role != Role::ListedWords || witness.outcomes.contains_key(&index);
        Difference {
            agreement,
            address: item.address,
            function: (item.function != 0).then(|| code.functions[item.function as usize].clone()),
            text: code.text(item).to_owned(),
            line: (item.expected_line != 0).then_some(item.expected_line),
            decoded,
            artifact: both_orders(original),
            answers: self.all_results.iter().filter(has_a_say).filter_map(answer).collect(),
        }
    }
}

fn witness(name: String, role: Role, invalid: Option<String>, counts: Counts) -> Witness {
    Witness { name, role, invalid, counts, answers: Vec::new(), abi: Vec::new(), listing: None }
}

fn both_orders(bytes: &[u8]) -> Bytes {
    Bytes { bytes: address_order(bytes), words: word_order(bytes) }
}
