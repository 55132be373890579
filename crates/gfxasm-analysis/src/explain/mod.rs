//! One instruction in full: its fields, its registers, and its encoding on every processor that has it.

mod overview;

use gfxasm_asm::{Diagnostic, Options, Source};
use gfxasm_exec::Grading;
use gfxasm_isa::{Action, Codec, Half, Instruction, IntegersOnly, Operation, Processor, Target, Unit, Wave};
use gfxasm_support::text::name_as_text;
pub use overview::{Form, Modifier, Name, Operand, Overview};
use serde::Serialize;

/// The target that is given, or else each processor with each wave size that `wave` allows.
fn newest_first(target: Option<Target>, wave: Option<Wave>) -> Vec<Target> {
    let mut processors: Vec<_> = Processor::all().filter(|processor| !processor.is_generic()).collect();
    processors.sort_by_key(|processor| std::cmp::Reverse(processor.version()));
    let waves = [Wave::W32, Wave::W64].into_iter().filter(|&own| wave.is_none_or(|given| given == own));
    let any = processors
        .into_iter()
        .flat_map(|processor| waves.clone().flat_map(move |wave| Target::new(processor).with_wave(wave)));
    target.map_or_else(|| any.collect(), |target| vec![target])
}

/// For bytes that are no instruction: what the nearest processors that decode them make of them.
pub fn elsewhere(bytes: &[u8], codec: &Codec, most: usize) -> Option<String> {
    let readings = codec.readings_elsewhere(bytes).into_iter().take(most);
    let parts: Vec<_> = readings.map(|(processors, it)| format!("{} on {processors}", it.mnemonic())).collect();
    (!parts.is_empty()).then(|| format!("it is {}", parts.join("; ")))
}

/// The code of `source` and its target. Without a `target`, that is the newest processor which takes the text. If none
/// does, the diagnostics are those of the one that read furthest.
pub fn assemble(
    source: &Source,
    target: Option<Target>,
    wave: Option<Wave>,
) -> (Option<(Vec<u8>, Target)>, Vec<Diagnostic>) {
    let mut furthest: Option<(usize, Vec<Diagnostic>)> = None;
    for target in newest_first(target, wave) {
        let mut options = Options::strict(Some(target));
        options.wave = Some(target.wave());
        let assembly = gfxasm_asm::assemble(source, &options);
        if let Some(object) = assembly.object {
            let text = object.sections.into_iter().find(|section| section.name == b".text");
            return (Some((text.map_or(Vec::new(), |text| text.data), target)), assembly.diagnostics);
        }
        let column =
            assembly.diagnostics.first().and_then(|first| first.place.as_ref()).map_or(0, |place| place.column);
        if furthest.as_ref().is_none_or(|furthest| furthest.0 < column) {
            furthest = Some((column, assembly.diagnostics));
        }
    }
    (None, furthest.map_or(Vec::new(), |furthest| furthest.1))
}

/// What there is to say of one instruction.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// As `disasm` prints it.
    pub text: String,
    /// The processor that it was read for.
    pub target: String,
    /// The wave size that it was read with.
    pub wave: u32,
    /// AMD's name of the format.
    pub format: &'static str,
    /// The name of its [`Unit`].
    pub unit: &'static str,
    /// What it computes. A dual instruction has two.
    pub operations: Vec<Meaning>,
    /// In bytes.
    pub size: usize,
    /// In address order.
    pub words: Vec<u32>,
    /// From bit 0 up.
    pub fields: Vec<Field>,
    /// The registers that it reads.
    pub reads: Vec<Use>,
    /// The registers that it writes.
    pub writes: Vec<Use>,
    /// Whether an index picks its registers at run time.
    pub indexed: bool,
    /// Why the processor forbids it.
    pub fault: Option<String>,
    /// The processors that have the operation, in groups that agree.
    pub encodings: Vec<Encoding>,
    /// Each way to write it, if a mnemonic alone was asked about.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub forms: Vec<Form>,
}

/// An operation.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Meaning {
    /// With its parameters, such as `compare(lt,f32)`.
    pub operation: String,
    /// In a line of words, where the sources are a, b and c.
    pub meaning: &'static str,
    /// What the executor's model of it rests on. `None` if the model cannot run the instruction.
    pub grading: Option<Grading>,
    /// In that case, a sentence on what the model lacks.
    pub lacking: Option<String>,
}

/// One bit field.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Field {
    /// AMD's name, `literal`, or `reserved`.
    pub name: &'static str,
    /// Counted from the first word's lowest bit.
    pub low_bit: u8,
    /// In bits.
    pub width: u8,
    /// What it holds.
    pub value: u32,
    /// Whether this instruction reads none of its bits.
    pub unused: bool,
}

/// A register that is read or written.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Use {
    /// As in source, with `.l` or `.h` for a half.
    pub register: String,
    /// The field that names it. `None` if it is implicit.
    pub field: Option<&'static str>,
    /// Whether a write can keep some of the old value.
    pub partial: bool,
}

/// The instruction on some processors.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Encoding {
    /// From oldest to newest.
    pub processors: Vec<&'static str>,
    /// What they call the operation.
    pub mnemonic: &'static str,
    /// Empty if they do not take these operands.
    pub words: Vec<u32>,
    /// Why they do not.
    pub refusal: Option<String>,
}

impl Meaning {
    fn of(operation: Operation, instruction: &Instruction, target: Target) -> Meaning {
        let lacking = gfxasm_exec::lacking(instruction, target);
        let grading = lacking.is_none().then(|| Grading::of(operation, target.processor()));
        Meaning { operation: operation.to_string(), meaning: operation.meaning(), grading, lacking }
    }
}

impl Explanation {
    /// `codec` must be a strict one.
    pub fn of(instruction: &Instruction, codec: Codec) -> Explanation {
        let mut text = Vec::new();
        let fault = codec.fault(instruction, &mut text).map(|fault| fault.to_string());
        text.clear();
        codec.print(instruction, &mut text);
        let (mut reads, mut writes) = (Vec::new(), Vec::new());
        codec.accesses(instruction, &mut |access| {
            let half = access.half.map_or("", Half::suffix);
            if access.action == Action::Read { &mut reads } else { &mut writes }.push(Use {
                register: format!("{}{half}", access.registers),
                field: access.operand.and_then(|operand| instruction.operand_field(operand)),
                partial: access.action == Action::Merge,
            });
        });
        let fields = codec.fields(instruction).into_iter().map(|field| Field {
            name: field.name,
            low_bit: field.low_bit,
            width: field.width,
            value: field.value,
            unused: field.unused.count_ones() == u32::from(field.width),
        });
        let operations =
            codec.view(instruction).halves().map(|half| Meaning::of(half.operation(), instruction, codec.target()));
        Explanation {
            operations: operations.collect(),
            text: name_as_text(&text),
            target: codec.target().to_string(),
            wave: codec.target().wave().lanes(),
            format: instruction.format_name(),
            unit: Unit::of(instruction).name(),
            size: instruction.size(),
            words: instruction.words().to_vec(),
            fields: fields.collect(),
            reads,
            writes,
            indexed: instruction.indexes_registers(),
            fault,
            encodings: encodings(instruction, codec),
            forms: Vec::new(),
        }
    }
}

fn encodings(instruction: &Instruction, codec: Codec) -> Vec<Encoding> {
    let mut text = Vec::new();
    codec.print(&codec.canonical(instruction), &mut text);
    let text = name_as_text(&text);
    let mut groups: Vec<Encoding> = Vec::new();
    for processor in Processor::all() {
        let renamed = instruction.mnemonic_on(processor);
        let text = renamed.map_or(text.clone(), |name| text.replacen(instruction.mnemonic(), name, 1));
        let (mnemonic, words, refusal) = match (assembled(&text, processor, codec.target().wave()), renamed) {
            (Ok(found), _) => (found.mnemonic(), found.words().to_vec(), None),
            (Err(cause), Some(name)) => (name, Vec::new(), Some(cause)),
            (Err(_), None) => continue,
        };
        match groups
            .iter_mut()
            .find(|group| (group.mnemonic, &group.words, &group.refusal) == (mnemonic, &words, &refusal))
        {
            Some(group) => group.processors.push(processor.name()),
            None => groups.push(Encoding { processors: vec![processor.name()], mnemonic, words, refusal }),
        }
    }
    groups
}

/// Tries the spellings that differ between generations for the same meaning: low halves, `vcc`, and the suffix.
fn assembled(text: &str, processor: Processor, wave: Wave) -> Result<Instruction, String> {
    let default = Target::new(processor);
    let target = default.with_wave(wave).unwrap_or(default);
    let parse =
        |text: &str| Codec::strict(target).parse(text.as_bytes(), &mut IntegersOnly).map(|parsed| parsed.instruction);
    let mut plain = text.replace(".l", "");
    if target.wave() != wave {
        plain = plain.replace("vcc_lo", "vcc");
    }
    if target.wave() != wave && target.wave() == Wave::W32 {
        plain = plain.replace("vcc", "vcc_lo");
    }
    let unsuffixed = plain.replacen("_e32", "", 1);
    parse(text).or_else(|_| parse(&plain)).or_else(|_| parse(&unsuffixed)).map_err(|error| error.to_string())
}
