//! Keeps each branch, and each sum after `s_getpc`, at its target while instructions are inserted.
//!
//! A label follows by itself. The number in `table@rel32@lo+4` is the distance from `s_getpc`, and is changed. Any
//! other distance that is written as a number forbids insertions in the code that it spans.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use gfxasm_code::{Content, Form, Place, Program, Reference};

use super::Failure;
use super::build::Build;
use super::sites::Sites;
use super::text::Change;

/// What a branch or a sum reaches.
#[derive(Clone, PartialEq, Eq)]
enum Aim {
    /// So many bytes past the start of an instruction, or of what has been inserted before it.
    Code(usize, u64),
    /// An offset in the section with this name.
    Data(Vec<u8>, u64),
    /// So many bytes past the symbol of a relocation.
    Symbol(i64),
    Nowhere,
}

/// A sum with a relocation and a plain number.
struct Sum {
    ordinal: usize,
    addend: i64,
    /// How far past its symbol it reaches.
    excess: i64,
}

pub(super) struct Distances<'a> {
    original: &'a Build,
    /// By the ordinal of their `s_getpc`.
    sums: BTreeMap<usize, Vec<Sum>>,
    /// The others by their own, each with the first instruction after the place that it counts from.
    aims: HashMap<usize, (Aim, usize)>,
}

/// Where the number after the last relocation's name is, and its value.
fn addend_in(text: &[u8]) -> Option<(Range<usize>, i64)> {
    let code = str::from_utf8(text.split(|&byte| byte == b';').next()?).ok()?.split("//").next()?.trim_end();
    let name = code.rfind('@').filter(|_| code.contains("rel"))? + 1;
    let start = code[name..].find(|letter: char| !letter.is_ascii_alphanumeric()).map_or(code.len(), |at| name + at);
    let number = code[start..].replace([' ', '\t'], "");
    let value = number.strip_prefix("+0x").map_or_else(|| number.parse().ok(), |it| i64::from_str_radix(it, 16).ok());
    Some((start..code.len(), if number.is_empty() { 0 } else { value? }))
}

/// Each reference, with the ordinals of its instruction and of the first at or after its base.
fn references<'b>(build: &'b Build, program: &'b Program) -> impl Iterator<Item = (usize, usize, Reference, Aim)> {
    program.regions().iter().filter(|region| region.content == Content::Code).flat_map(move |region| {
        region.references().found.into_iter().filter_map(move |reference| {
            let ordinal = *build.ordinals.get(&(region.section, reference.site))?;
            let base = build.ordinals.range(..(region.section, reference.base)).next_back().map_or(0, |it| it.1 + 1);
            let aim = match program.is_settled(region, &reference) {
                true => program
                    .locate(region.section, reference.target)
                    .map_or(Aim::Nowhere, |it| aim_at(build, program, it)),
                false => {
                    let entry = &program.relocations_in(region.section, reference.site, reference.site + 8).first()?.0;
                    let between =
                        if reference.form == Form::Branch { 0 } else { entry.offset.wrapping_sub(reference.base) };
                    Aim::Symbol(entry.addend.unwrap_or(0).wrapping_sub(between as i64))
                }
            };
            Some((ordinal, base, reference, aim))
        })
    })
}

fn aim_at(build: &Build, program: &Program, place: Place) -> Aim {
    match build.ordinals.range((place.0, 0)..=place).next_back() {
        Some((start, &ordinal)) => Aim::Code(ordinal, place.1 - start.1),
        None => Aim::Data(program.object().sections()[place.0].name.to_vec(), place.1),
    }
}

impl<'a> Distances<'a> {
    pub fn of(original: &'a Build) -> Result<Distances<'a>, Failure> {
        let (mut sums, mut aims) = (BTreeMap::<_, Vec<_>>::new(), HashMap::new());
        for (ordinal, base, reference, aim) in references(original, &original.program()?) {
            let instruction = &original.assembly.instructions[ordinal];
            match (addend_in(instruction.text.as_bytes()), &aim) {
                (Some((_, addend)), _) => {
                    let excess = addend.wrapping_sub((reference.site + 4).wrapping_sub(reference.base) as i64);
                    sums.entry(base).or_default().push(Sum { ordinal, addend, excess });
                }
                // It is a label among data or padding, which an alignment may move by any amount.
                (None, &Aim::Code(at, past))
                    if instruction.uses_symbols && past >= original.assembly.instructions[at].size as u64 => {}
                _ => drop(aims.insert(ordinal, (aim, base))),
            }
        }
        Ok(Distances { original, sums, aims })
    }

    fn forbid_within(&self, ordinals: Range<usize>, culprit: usize, sites: &mut Sites) -> bool {
        let lines: Vec<_> = ordinals.flat_map(|ordinal| sites.placed_before(ordinal)).collect();
        let instruction = &self.original.assembly.instructions[culprit];
        let (text, file, line) = (instruction.text.escape_debug(), &instruction.file, instruction.line);
        let reason = format!("that would change where `{text}` at {file}:{line} leads; write its distance with labels");
        lines.iter().for_each(|&line| sites.forbid(line, &reason));
        !lines.is_empty()
    }

    /// Gives whether anything has been taken back.
    pub fn forbid_what_breaks(&self, build: &Build, sites: &mut Sites) -> Result<bool, Failure> {
        let (mut broken, count) = (Vec::new(), self.original.places.len());
        for (ordinal, _, _, now) in references(build, &build.program()?) {
            if let Some((aim, base)) = self.aims.get(&ordinal).filter(|it| it.0 != now) {
                let target = if let Aim::Code(target, _) = *aim { target } else { ordinal };
                broken.push((ordinal, *base.min(&target)..ordinal.max(target + 1).max(ordinal + 1)));
            }
        }
        let mut is_changed = false;
        for (ordinal, span) in &broken {
            is_changed |= self.forbid_within(span.clone(), *ordinal, sites);
        }
        // What lies before the span can move its target too, through an alignment or the start of a section.
        Ok(is_changed || broken.first().is_some_and(|(ordinal, _)| self.forbid_within(0..count, *ordinal, sites)))
    }

    /// The numbers that must change, by line. Where one cannot, what has been inserted before it is taken back.
    pub fn addends(&self, sites: &mut Sites) -> BTreeMap<usize, Change> {
        loop {
            let mut wanted = HashMap::<_, Vec<_>>::new();
            for (&base, sums) in &self.sums {
                let shift = |sum: &Sum| (base..=sum.ordinal).map(|it| sites.bytes_before(it) as i64).sum::<i64>();
                let agree = |of: &dyn Fn(&Sum) -> i64| sums.iter().all(|sum| of(sum) == of(&sums[0]));
                // Then the numbers were written for waits that someone has deleted, and those are back.
                let is_restored = !agree(&|sum| sum.excess) && agree(&|sum| sum.excess - shift(sum));
                for sum in sums {
                    let line = self.original.assembly.instructions[sum.ordinal].spots[0].line;
                    wanted.entry(line).or_default().push((base, sum, if is_restored { 0 } else { shift(sum) }));
                }
            }
            let (mut changes, mut stuck) = (BTreeMap::new(), Vec::new());
            for (line, uses) in wanted.into_iter().filter(|(_, uses)| uses.iter().any(|it| it.2 != 0)) {
                let (addend, shift) = (uses[0].1.addend, uses[0].2);
                let written = line.and_then(|line| Some((line, addend_in(sites.text.line(line))?)));
                match written
                    .filter(|(_, it)| it.1 == addend && uses.iter().all(|it| (it.1.addend, it.2) == (addend, shift)))
                {
                    Some((line, (columns, _))) => {
                        drop(changes.insert(line, Change { columns, text: format!("{:+}", addend + shift) }))
                    }
                    None => stuck.extend(uses),
                }
            }
            if stuck.is_empty() {
                return changes;
            }
            for (base, sum, _) in stuck {
                self.forbid_within(base..sum.ordinal + 1, sum.ordinal, sites);
            }
        }
    }
}
