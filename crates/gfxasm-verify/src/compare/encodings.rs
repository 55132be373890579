//! Has an oracle assemble its source twice, and sets both answers against the artifact's original bytes.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::path::Path;

use gfxasm_object::CodeObject;
use gfxasm_object::elf::Section;
use gfxasm_support::{Escaped, file};

use crate::compare::agreement::{Outcome, Outcomes};
use crate::input::code::{Code, Item, Relocation};
use crate::input::encoding::Encoding;
use crate::oracle::assembly::OracleSource;
use crate::oracle::process::{Finished, Invalid, excerpt};
use crate::oracle::{Configuration, Job, Oracle, check_object, llvm_disassembles};
use crate::report::{Agreement, Answers};

/// LLVM reports some refusals only once the others are out of the way.
const MOST_ROUNDS: usize = 6;

/// One line of `--show-encoding`.
#[derive(Clone, Copy, Default)]
struct Listed {
    bytes: Encoding,
    /// A bit for each byte that a fixup decides.
    open: u32,
}

/// Where one oracle is asked, and where its answers go.
pub(crate) struct AnswerFolder<'a> {
    pub root: &'a Path,
    /// The folder of the code's files under `root`: empty, or ending in a slash.
    pub object: &'a str,
    /// The oracle's folder in that one, ending in a slash.
    pub oracle: String,
}

impl AnswerFolder<'_> {
    pub fn name(&self, file: impl std::fmt::Display) -> String {
        format!("{}{}{file}", self.object, self.oracle)
    }
}

pub(crate) fn read(root: &Path, name: &str) -> Result<file::Contents, Invalid> {
    file::read(&root.join(name)).map_err(|error| format!("{name}: {}", file::describe(&error)))
}

pub(crate) fn compare_with_oracle(
    oracle: &Oracle,
    code: &Code,
    oracle_source: &OracleSource,
    answer_folder: &AnswerFolder,
) -> Result<(Outcomes, Answers), Invalid> {
    let name = |ending: &str| answer_folder.name(format_args!("{}.{ending}", oracle_source.stem));
    let unwritable = |error| format!("its answers cannot be kept: {}", file::describe(&error));
    let (configuration, size) = (oracle_source.configuration, oracle_source.members.len());
    let (encodings, object) = (name("encodings.txt"), name("o"));
    let mut source = format!("{}{}.s", answer_folder.object, oracle_source.stem);
    let (mut outcomes, mut diagnostics, mut listing) = (Outcomes::new(), String::new(), None);
    for round in 1.. {
        let to_list = Job::Encodings { configuration, source: &source };
        let to_object = Job::Object { configuration, source: &source, object: &object };
        let (listed, assembled) = std::thread::scope(|scope| {
            let listed =
                listing.is_none().then(|| scope.spawn(|| oracle.ask(to_list, answer_folder.root, &encodings, size)));
            let assembled = oracle.ask(to_object, answer_folder.root, &object, size);
            (listed.map(joined), assembled)
        });
        let withheld = outcomes.len();
        let calls = listed.into_iter().chain([assembled]).collect::<Result<Vec<_>, _>>()?;
        for finished in calls {
            if add_refusals(&finished.errors, oracle_source, &mut outcomes, &finished.name)? {
                diagnostics += &finished.errors;
            } else {
                Finished { errors: String::new(), ..finished }.cleanly()?;
            }
        }
        if outcomes.len() > withheld {
            // The listing that is kept must be of exactly the lines that were not refused.
            listing = None;
            outcomes.clear();
            add_refusals(&diagnostics, oracle_source, &mut outcomes, "it")?;
        } else if listing.is_none() {
            listing = Some(read_listing(&read(answer_folder.root, &encodings)?, code, oracle_source, &mut outcomes)?);
        }
        if listing.is_some() && outcomes.len() == withheld {
            break;
        }
        if round == MOST_ROUNDS {
            return Err("it refuses further lines each time that it is asked".into());
        }
        source = name("accepted.s");
        let file = File::create(answer_folder.root.join(&source)).map_err(unwritable)?;
        oracle_source.write(code, |index| outcomes.contains_key(&index), file).map_err(unwritable)?;
    }
    let bytes = read(answer_folder.root, &object)?;
    let parsed = check_object(&bytes, code.target.processor())?;
    let to_text = Job::Disassembly { configuration, object: &object };
    let disassembly =
        (oracle.call(to_text).is_some() && llvm_disassembles(code.target)).then(|| name("disassembly.txt"));
    let judged = std::thread::scope(|scope| {
        let judged = scope.spawn(|| judge(code, oracle_source, &listing.unwrap_or_default(), &parsed, &mut outcomes));
        if let Some(disassembly) = &disassembly {
            oracle.ask(to_text, answer_folder.root, disassembly, size)?.cleanly()?;
            check_disassembly(&read(answer_folder.root, disassembly)?, text_section(&parsed))?;
        }
        joined(judged)
    });
    judged?;
    let refusals = (!diagnostics.is_empty()).then(|| name("refusals.txt"));
    refusals.iter().try_for_each(|name| fs::write(answer_folder.root.join(name), &diagnostics)).map_err(unwritable)?;
    let jobs = [
        Job::Encodings { configuration, source: &source },
        Job::Object { configuration, source: &source, object: &object },
    ];
    let jobs = jobs.into_iter().chain(disassembly.is_some().then_some(to_text));
    let commands = jobs.filter_map(|job| oracle.call(job)).map(|call| call.words()).collect();
    let answers = Answers {
        source: format!("{}{}.s", answer_folder.object, oracle_source.stem),
        triple: crate::oracle::TRIPLE.into(),
        processor: configuration.processor().into(),
        features: oracle.features(configuration),
        commands,
        encodings,
        object,
        disassembly,
        refusals,
    };
    Ok((with_repeats(outcomes, oracle_source), answers))
}

/// Has the oracle disassemble the whole artifact, and gives the file of its listing if it can.
pub(crate) fn list_artifact(
    oracle: &Oracle,
    code: &Code,
    code_file: &str,
    answer_folder: &AnswerFolder,
) -> Option<String> {
    let configuration = Configuration { target: code.target, halves: true };
    let (mut object, listing, size) =
        (code_file.to_owned(), answer_folder.name("artifact.disassembly.txt"), code.image.len() / 4);
    oracle.call(Job::Disassembly { configuration, object: code_file }).filter(|_| llvm_disassembles(code.target))?;
    if !CodeObject::has_magic(&code.image) {
        // LLVM disassembles only objects, so a listing's words are first put in one.
        let words = code.image.as_chunks().0.iter().map(|word| format!(".long {:#010x}\n", u32::from_le_bytes(*word)));
        let source = &answer_folder.name("artifact.s");
        fs::write(answer_folder.root.join(source), words.collect::<String>()).ok()?;
        object = answer_folder.name("artifact.o");
        let job = Job::Object { configuration, source, object: &object };
        oracle.ask(job, answer_folder.root, &object, size).ok()?.cleanly().ok()?;
    }
    let finished = oracle.ask(Job::Disassembly { configuration, object: &object }, answer_folder.root, &listing, size);
    if finished.is_ok_and(|finished| finished.succeeded) {
        return Some(listing);
    }
    let _ = fs::remove_file(answer_folder.root.join(listing));
    None
}

/// Repeats the comparison from the answers that an oracle once gave.
pub(crate) fn compare_with_record(
    code: &Code,
    oracle_source: &OracleSource,
    root: &Path,
    answers: &Answers,
) -> Result<Outcomes, Invalid> {
    let mut outcomes = Outcomes::new();
    if let Some(refusals) = &answers.refusals {
        add_refusals(&String::from_utf8_lossy(&read(root, refusals)?), oracle_source, &mut outcomes, "the oracle")?;
    }
    let listing = read_listing(&read(root, &answers.encodings)?, code, oracle_source, &mut outcomes)?;
    let bytes = read(root, &answers.object)?;
    judge(code, oracle_source, &listing, &check_object(&bytes, code.target.processor())?, &mut outcomes)?;
    Ok(with_repeats(outcomes, oracle_source))
}

/// Gives each repeat the outcome of the member that stands for it.
fn with_repeats(mut outcomes: Outcomes, oracle_source: &OracleSource) -> Outcomes {
    let of_repeat =
        |&(index, member): &(usize, usize)| Some((index, outcomes.get(&oracle_source.members[member])?.clone()));
    let mut repeated = oracle_source.repeats.iter().filter_map(of_repeat).collect();
    outcomes.append(&mut repeated);
    outcomes
}

/// Marks each instruction that drew an error as unknown, and tells whether there was one. Any other diagnostic
/// makes the oracle invalid.
fn add_refusals(
    diagnostics: &str,
    oracle_source: &OracleSource,
    outcomes: &mut Outcomes,
    tool: &str,
) -> Result<bool, Invalid> {
    let mut refused = false;
    for line in diagnostics.lines() {
        let quotes_the_source = refused && line.starts_with([' ', '\t', '^']);
        if line.is_empty() || quotes_the_source || (refused && line.contains(": note: ")) {
            continue;
        }
        let refusal = line.split_once(": error: ").and_then(|(place, message)| {
            let number = place.rsplit(':').nth(1)?.parse().ok()?;
            Some((oracle_source.members[oracle_source.lines.binary_search(&number).ok()?], message))
        });
        let (index, message) = refusal.ok_or_else(|| format!("{tool} says: {}", excerpt(line)))?;
        outcomes.entry(index).or_insert_with(|| Outcome::noted(Agreement::Unknown, excerpt(message)));
        refused = true;
    }
    Ok(refused)
}

/// Gives an entry for each member. Those that cannot take their place in the object get their outcome here.
fn read_listing(
    listing: &[u8],
    code: &Code,
    oracle_source: &OracleSource,
    outcomes: &mut Outcomes,
) -> Result<Vec<Listed>, Invalid> {
    const MARK: &[u8] = b"; encoding: [";
    let mut found = memchr::memmem::find_iter(listing, MARK).map(|at| &listing[at + MARK.len()..]);
    let mut entries = Vec::with_capacity(oracle_source.members.len());
    for &index in &oracle_source.members {
        if outcomes.contains_key(&index) {
            entries.push(Listed::default());
            continue;
        }
        let rest = found.next().ok_or("it lists fewer encodings than it was given instructions")?;
        let listed = parse_listed(rest).ok_or("it lists an encoding that is not a list of bytes")?;
        outcomes.extend(misfit(code, &code.items[index], &listed).map(|outcome| (index, outcome)));
        entries.push(listed);
    }
    match found.next() {
        Some(_) => Err("it lists more encodings than it was given instructions".into()),
        None => Ok(entries),
    }
}

fn parse_listed(rest: &[u8]) -> Option<Listed> {
    let mut listed = Listed::default();
    for token in rest[..memchr::memchr(b']', rest)?].split(|&byte| byte == b',') {
        let digit = |digit: u8| char::from(digit).to_digit(16).map(|value| value as u8);
        match *token {
            [b'0', b'x', high, low] => listed.bytes.push(digit(high)? << 4 | digit(low)?)?,
            [b'A'..=b'Z'] | [b'0', b'b', ..] => {
                listed.open |= 1 << listed.bytes.len();
                listed.bytes.push(0)?;
            }
            _ => return None,
        }
    }
    Some(listed)
}

fn misfit(code: &Code, item: &Item, listed: &Listed) -> Option<Outcome> {
    let text = code.text(item);
    if listed.bytes.len() < item.size.into() && (text.contains("lit(") || text.contains("lit64(")) {
        let note = "this LLVM cannot be made to keep a literal that has a shorter form";
        Some(Outcome::noted(Agreement::Unknown, note))
    } else if listed.bytes.len() != usize::from(item.size) {
        Some(Outcome::with_bytes(Agreement::Differs, listed.bytes))
    } else if listed.open & !item.hole().map(|at| 1u32 << at).sum::<u32>() != 0 {
        Some(Outcome::noted(Agreement::Unknown, "this LLVM reads an operand as a symbol"))
    } else {
        None
    }
}

fn text_section<'a>(object: &CodeObject<'a>) -> &'a [u8] {
    object.section_named(b".text").map_or(&[], |section| section.data)
}

fn judge(
    code: &Code,
    oracle_source: &OracleSource,
    listing: &[Listed],
    object: &CodeObject,
    outcomes: &mut Outcomes,
) -> Result<(), Invalid> {
    let section = object.section_named(b".text").ok_or("its object has no code")?;
    let records = object.relocations_of(section).map_err(|error| format!("its object cannot be read: {error}"))?;
    let mut relocations = BTreeMap::new();
    for (record, symbol) in records {
        let symbol = Escaped(symbol.map_or(b"", |symbol| symbol.name)).to_string();
        relocations.insert(
            record.offset as usize,
            Relocation { kind: record.kind, symbol, addend: record.addend.unwrap_or(0) },
        );
    }
    // Real code repeats its instructions, and naming a difference costs far more than finding it.
    let mut known: HashMap<(Encoding, &[u8]), Agreement> = HashMap::new();
    let mut end = 0;
    for (&index, listed) in oracle_source.members.iter().zip(listing) {
        let (item, start) = (&code.items[index], end);
        end += usize::from(item.size);
        let assembled = section.data.get(start..end).and_then(Encoding::new).ok_or("its object is too short")?;
        if outcomes.contains_key(&index) {
            continue;
        }
        let made = relocations.range(start..end).next().map(|(at, relocation)| (at - start, relocation));
        let wanted = item.relocation.as_deref().map(|relocation| (item.hole().start, relocation));
        if made != wanted {
            let note = format!("it makes {}, where the artifact has {}", describe(made), describe(wanted));
            outcomes.insert(index, Outcome { bytes: Some(assembled), ..Outcome::noted(Agreement::Differs, note) });
            continue;
        }
        let mut shown = listed.bytes;
        shown[item.hole()].copy_from_slice(&assembled[item.hole()]);
        let original = code.bytes(item);
        let mut relocated = assembled;
        relocated[item.hole()].copy_from_slice(&original[item.hole()]);
        if wanted.is_some() && shown == assembled && *assembled != *original && *relocated == *original {
            let note = "the relocation overwrites these bytes";
            outcomes.insert(index, Outcome { bytes: Some(assembled), ..Outcome::noted(Agreement::UnusedBits, note) });
            continue;
        }
        let differing = [assembled, shown].into_iter().filter(|answer| **answer != *original);
        let outcome = differing.map(|answer| {
            let agreement =
                known.entry((answer, original)).or_insert_with(|| Outcome::of(code, item, answer).agreement);
            Outcome::with_bytes(*agreement, answer)
        });
        if let Some(mut outcome) = outcome.max_by_key(|outcome| outcome.agreement == Agreement::Differs) {
            if shown != assembled {
                outcome.note = "its listing and its object disagree with each other".into();
            }
            outcomes.insert(index, outcome);
        }
    }
    Ok(())
}

fn describe(relocation: Option<(usize, &Relocation)>) -> String {
    relocation.map_or("no relocation".into(), |(at, Relocation { kind, symbol, addend })| {
        format!("{} at byte {at}", crate::input::symbols::describe(*kind, symbol.as_bytes(), *addend))
    })
}

/// The address and the words of each line of a disassembly that has a comment, if that is what the comment holds.
fn listed_words(disassembly: &[u8]) -> impl Iterator<Item = Option<(u64, Encoding)>> {
    memchr::memmem::find_iter(disassembly, b"// ").map(|at| {
        let rest = &disassembly[at + 3..];
        let comment = &rest[..memchr::memchr3(b'\n', b'<', b';', rest).unwrap_or(rest.len())];
        let (address, words) = std::str::from_utf8(comment).ok()?.split_once(": ")?;
        Some((u64::from_str_radix(address, 16).ok()?, Encoding::parse_words(words)?))
    })
}

/// The words that the disassembly shows must be those of the object, all of them.
fn check_disassembly(disassembly: &[u8], mut code: &[u8]) -> Result<(), Invalid> {
    let nonsense = || "its disassembly does not show the bytes of its own object".to_owned();
    for line in listed_words(disassembly) {
        code = line.and_then(|(_, shown)| code.strip_prefix(&*shown)).ok_or_else(nonsense)?;
    }
    if code.is_empty() { Ok(()) } else { Err(nonsense()) }
}

/// Whether each instruction of an oracle's listing is in the object, at its address.
pub(crate) fn lists_only_words_of(listing: &[u8], object: &CodeObject) -> bool {
    let sections: Vec<_> = object.sections().iter().filter(|section| section.is_code()).collect();
    // The sections of a relocatable object all start at 0, and are listed in their order.
    let mut current = 0;
    listed_words(listing).flatten().all(|(address, words)| {
        let holds_them = |section: &&Section| {
            let rest = section.data.get(address.wrapping_sub(section.address) as usize..);
            rest.is_some_and(|rest| rest.starts_with(&words))
        };
        let ahead = sections[current..].iter().chain(&sections[..current]).position(holds_them);
        ahead.map(|ahead| current = (current + ahead) % sections.len()).is_some()
    })
}

fn joined<R>(thread: std::thread::ScopedJoinHandle<R>) -> R {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
