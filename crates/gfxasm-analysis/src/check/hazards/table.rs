//! Reads `hazards.tbl`.

use gfxasm_isa::{Feature, Processor, RegisterFile, Setting, Target, Wave};

use super::class::Class;
use crate::check::in_flight::role;

const TABLE: &str = include_str!("hazards.tbl");

/// The instructions on one side of a hazard, and the roles in which they use the registers. With none, any
/// instruction of the class counts.
pub(super) struct Side {
    pub class: Class,
    pub roles: u16,
}

/// What must hold between the two instructions beyond their classes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Relation {
    Always,
    SameRange,
    OtherRange,
    SameHwreg,
    OtherOperation,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Distance {
    Fixed(u8),
    /// The first instruction's passes, and this many more.
    Passes(i8),
    /// Only an instruction of `ends` helps.
    Any,
}

/// Who asks for the distance, from the least certain up.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Source {
    /// AMD's guide, though LLVM inserts nothing.
    Guide,
    /// LLVM, though the guide's table asks for nothing.
    Llvm,
    Undisputed,
}

pub(super) struct Hazard {
    pub name: &'static str,
    pub first: Side,
    pub second: Side,
    /// A bit for each [`RegisterFile`].
    pub files: u16,
    pub distance: Distance,
    pub relation: Relation,
    /// Only vector instructions count towards the distance.
    pub counts_valu: bool,
    pub ends: Option<Class>,
    pub ends_twice: Option<Class>,
    /// These end it by using any register that `after` has touched.
    pub use_ends: Option<Side>,
    /// It is not followed for more instructions than this.
    pub within: Option<u8>,
    /// An instruction that must have come before the first, as the table spells it and parsed.
    pub after: Option<(&'static str, Side)>,
    pub after_ends: Option<Class>,
    pub fix: &'static str,
    pub source: Source,
}

type Definitions = Vec<(&'static str, &'static str)>;

/// The rows that apply to a target, and what is known to have none.
pub(super) fn read(target: Target) -> Result<(Vec<Hazard>, Vec<&'static str>), String> {
    let (mut rows, mut gaps): (Vec<Vec<&str>>, _) = (Vec::new(), Vec::new());
    for line in TABLE.lines().filter(|line| !line.starts_with('#') && !line.is_empty()) {
        if let Some((processors, reason)) = line.strip_prefix("unchecked ").and_then(|rest| rest.split_once(' ')) {
            gaps.extend(applies(processors, target)?.then_some(reason.trim()));
            continue;
        }
        match rows.last_mut() {
            Some(row) if line.starts_with(' ') => row.extend(line.split_whitespace()),
            _ => rows.push(line.split_whitespace().collect()),
        }
    }
    let (mut defined, mut hazards) = (Definitions::new(), Vec::new());
    for row in rows {
        let named = |error| format!("hazards.tbl, {}: {error}", row[0]);
        match row[..] {
            ["define", name, text] => defined.push((name, text)),
            [name, processors, first, second, files, distance, ref options @ ..] => {
                if applies(processors, target).map_err(named)? {
                    hazards.push(hazard(name, [first, second, files, distance], options, &defined).map_err(named)?);
                }
            }
            _ => return Err(named("too few columns".into())),
        }
    }
    Ok((hazards, gaps))
}

/// The conditions of the instruction tables, and two on the target's modes.
fn applies(condition: &str, target: Target) -> Result<bool, String> {
    let processor = target.processor();
    let has = |name: &str| match name {
        "" => Ok(true),
        "replays" => Ok(processor.has(Feature::Xnack) && target.xnack() != Setting::Off),
        "in_wave64" => Ok(target.wave() == Wave::W64),
        _ => {
            let feature = Processor::all().flat_map(Processor::features).find(|feature| feature.name() == name);
            feature.map(|feature| processor.has(feature)).ok_or_else(|| format!("`{name}` is no feature"))
        }
    };
    let holds = |term: &str| match term.split_once("..") {
        Some((from, until)) => Ok(has(from)? & !has(until)?),
        None => has(term),
    };
    let all_hold = |terms: &str| terms.split('&').try_fold(true, |all, term| holds(term).map(|holds| all & holds));
    condition.split('|').try_fold(false, |any, terms| all_hold(terms).map(|holds| any | holds))
}

fn hazard(
    name: &'static str,
    [first, second, files, distance]: [&'static str; 4],
    options: &[&'static str],
    defined: &Definitions,
) -> Result<Hazard, String> {
    let files = defined.iter().find(|&&(name, _)| name == files).map_or(files, |&(_, text)| text);
    let mut hazard = Hazard {
        name,
        first: side(first, defined)?,
        second: side(second, defined)?,
        files: files.split(',').try_fold(0, |all, name| file_bits(name).map(|bits| all | bits))?,
        distance: parse_distance(distance).ok_or_else(|| format!("`{distance}` is no distance"))?,
        relation: Relation::Always,
        counts_valu: false,
        ends: None,
        ends_twice: None,
        use_ends: None,
        within: None,
        after: None,
        after_ends: None,
        fix: "s_nop",
        source: Source::Undisputed,
    };
    for option in options {
        let class = |text| Class::parse(text, defined).map(Some);
        match option.split_once('=').unwrap_or_default() {
            ("when", "same_range") => hazard.relation = Relation::SameRange,
            ("when", "other_range") => hazard.relation = Relation::OtherRange,
            ("when", "same_hwreg") => hazard.relation = Relation::SameHwreg,
            ("when", "other_operation") => hazard.relation = Relation::OtherOperation,
            ("counts", "valu") => hazard.counts_valu = true,
            ("source", "guide") => hazard.source = Source::Guide,
            ("source", "llvm") => hazard.source = Source::Llvm,
            ("ends", text) => hazard.ends = class(text)?,
            ("ends_twice", text) => hazard.ends_twice = class(text)?,
            ("use_ends", text) => hazard.use_ends = Some(side(text, defined)?),
            ("within", text) => hazard.within = Some(text.parse().map_err(|_| format!("`{text}` is no count"))?),
            ("after", text) => hazard.after = Some((text, side(text, defined)?)),
            ("after_ends", text) => hazard.after_ends = class(text)?,
            ("fix", text) => hazard.fix = text,
            _ => return Err(format!("`{option}` is no option")),
        }
    }
    Ok(hazard)
}

fn side(text: &'static str, defined: &Definitions) -> Result<Side, String> {
    let (class, roles) = text.split_once(':').unwrap_or((text, ""));
    let roles = roles.split(',').try_fold(0, |all, name| role_bits(name).map(|bits| all | bits))?;
    Ok(Side { class: Class::parse(class, defined)?, roles })
}

fn role_bits(name: &str) -> Result<u16, String> {
    Ok(match name {
        "" => 0,
        "any" => role::READ | role::WRITE,
        "read" => role::READ,
        "write" => role::WRITE,
        "result" => role::RESULT,
        "operand" => role::OPERAND,
        "constant" => role::CONSTANT,
        "sum" => role::SUM,
        "factor" => role::FACTOR,
        "data" => role::DATA,
        "mask" => role::MASK,
        "index" => role::INDEX,
        "src0" => role::SRC0,
        "src1" => role::SRC1,
        _ => return Err(format!("`{name}` is no use of a register")),
    })
}

fn file_bits(name: &str) -> Result<u16, String> {
    let files: &[RegisterFile] = match name {
        "-" => &[],
        "sgpr" => &[RegisterFile::Scalar, RegisterFile::Trap],
        "vgpr" => &[RegisterFile::Vector],
        "agpr" => &[RegisterFile::Accumulator],
        "vcc" => &[RegisterFile::Vcc],
        "exec" => &[RegisterFile::Exec],
        "m0" => &[RegisterFile::M0],
        _ => return Err(format!("`{name}` is no kind of register")),
    };
    Ok(files.iter().map(|&file| 1 << file as u8).sum())
}

fn parse_distance(text: &str) -> Option<Distance> {
    match text.strip_prefix("passes") {
        Some("") => Some(Distance::Passes(0)),
        Some(more) => more.parse().ok().map(Distance::Passes),
        None if text == "any" => Some(Distance::Any),
        None => text.parse().ok().map(Distance::Fixed),
    }
}
