//! Runs a few instructions on one wave: what do they do to these values?

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;

use gfxasm_isa::{Action, Codec, Feature, Instruction, RegisterFile, RegisterRange, Target, Type};
use serde::ser::{Serialize, SerializeMap, Serializer};

use crate::dispatch::group::Group;
use crate::dispatch::schedule::step_limit;
use crate::dispatch::worker::Worker;
use crate::fault::{Fault, Rule};
use crate::lower::Machine;
use crate::lower::registers::Allotment;
use crate::number::type_named;
use crate::quick::host::with_standard_floats;
use crate::semantics::Mode;
use crate::wave::operand::{Destination, Origin};
use crate::wave::{State, Wave, slot};
use crate::{Finding, Memory, NoMemory, Number, Settings};

const LDS: u32 = 64 << 10;
const NUMBERED: [(&str, RegisterFile); 4] = [
    ("v", RegisterFile::Vector),
    ("a", RegisterFile::Accumulator),
    ("s", RegisterFile::Scalar),
    ("ttmp", RegisterFile::Trap),
];

/// Why a register cannot be set so.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SettingError(String);

/// One register after the instructions.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RegisterValue {
    /// The register.
    pub register: RegisterRange,
    /// Its value, or each lane's.
    pub values: Vec<u32>,
    /// The same before the instructions.
    pub before: Vec<u32>,
    /// The type of the last result that went into it, and which of that result's registers it is. It is `None` if
    /// the register was only set.
    pub written_as: Option<(Type, u16)>,
}

/// What some instructions did.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Evaluated {
    /// Every register that was set or written.
    pub registers: Vec<RegisterValue>,
    /// What ended them early, if anything did.
    pub findings: Vec<Finding>,
    /// How many ran.
    pub instructions: u64,
    /// As [`Ending::executed`](crate::Ending::executed), by their offsets in the code.
    pub executed: BTreeMap<u64, Instruction>,
}

impl RegisterValue {
    /// Whether it has a value for each lane.
    pub fn is_vector(&self) -> bool {
        matches!(self.register.file, RegisterFile::Vector | RegisterFile::Accumulator)
    }
}

struct Registers<'a>(&'a [RegisterValue]);

impl Serialize for Evaluated {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("registers", &Registers(&self.registers))?;
        map.serialize_entry("findings", &self.findings)?;
        map.serialize_entry("instructions", &self.instructions)?;
        map.end()
    }
}

impl Serialize for Registers<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        for (name, register) in self.0.iter().map(|register| (register.register.to_string(), register)) {
            if register.is_vector() {
                map.serialize_entry(&name, &register.values)
            } else {
                map.serialize_entry(&name, &register.values[0])
            }?;
        }
        map.end()
    }
}

/// One wave, about to run loose instructions. Its registers are 0, every lane is active, MODE keeps denormals, and it
/// has 64 KiB of zeroed LDS.
///
/// ```
/// use gfxasm_exec::{Evaluation, Settings};
///
/// let mut wave = Evaluation::new("gfx942".parse()?);
/// wave.set("v2=1.5,2.5")?;
/// let done = wave.run(&[0x02, 0x05, 0x02, 0x02], &Settings::default())?; // v_add_f32 v1, v2, v2
/// assert_eq!(done.registers[0].values[..3], [3f32.to_bits(), 5f32.to_bits(), 0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Evaluation {
    pub(crate) machine: Machine,
    pub(crate) wave: Wave,
    set: Vec<RegisterRange>,
}

impl Evaluation {
    /// A wave of this processor and size.
    pub fn new(target: Target) -> Evaluation {
        let (processor, registers) = (target.processor(), Allotment::whole(target.processor()));
        let mut wave = Wave { state: State::Running, ..Wave::new(target.wave().lanes(), registers.total()) };
        wave.set_mask(slot::EXEC, u64::MAX);
        wave.mode = 0xf0 | if processor.has(Feature::Gfx12) { 0 } else { Mode::IEEE | Mode::DX10_CLAMP };
        Evaluation { machine: Machine::new(Codec::strict(target), registers), wave, set: Vec::new() }
    }

    /// Sets a register, as in `v0=1,2,3`, `s[4:5]=0x10`, `v1=f16:1.5` or `mode=0x3c0`. A list sets lanes from 0 on, and
    /// one number without brackets sets them all. A number with a point is an `f32`, or an `f64` for a pair of registers.
    pub fn set(&mut self, setting: &str) -> Result<(), SettingError> {
        self.set_checked(setting).map_err(SettingError)
    }

    fn set_checked(&mut self, setting: &str) -> Result<(), String> {
        let (name, values) = setting.split_once('=').ok_or("expected REGISTER=VALUE, as in v0=1,2,3")?;
        let range = self.register_named(&name.trim().to_ascii_lowercase());
        let range = range.ok_or_else(|| format!("'{}' is no register, and no pair of them", name.escape_debug()))?;
        let (ty, values) = values.split_once(':').map_or((None, values), |(ty, values)| (Some(ty), values));
        let ty = ty.map(|name| type_named(name.trim())).transpose()?;
        let [unsigned, signed, float] =
            if range.count == 2 { [Type::U64, Type::I64, Type::F64] } else { [Type::U32, Type::I32, Type::F32] };
        let bits = |text: &str| match (ty, text.parse()?) {
            (Some(ty), _) if ty.bits() > unsigned.bits() => Err(format!("{ty} needs a pair of registers")),
            (Some(ty), number) => Number::bits(number, ty),
            (None, number @ Number::Integer(value)) => number.bits(if value < 0 { signed } else { unsigned }),
            (None, number) => number.bits(float),
        };
        let is_list = values.trim().starts_with('[');
        let values = values
            .trim()
            .trim_start_matches('[')
            .trim_end_matches(']')
            .split(',')
            .map(bits)
            .collect::<Result<Vec<_>, _>>()?;
        let origin = self.origin(range)?;
        let lanes = if matches!(origin, Some(Origin::Vector(_))) { self.wave.lanes() } else { 1 };
        match (origin, &values[..]) {
            _ if values.len() > lanes => {
                return Err(format!("{range} takes at most {lanes}, not {} values", values.len()));
            }
            (Some(Origin::Scalar(slot::SCC)), [value]) if *value > 1 => return Err("scc is 0 or 1".into()),
            (None, _) => self.wave.mode = values[0] as u32,
            (Some(origin), _) => {
                let (result, count) = (
                    Destination::plain(origin, range.count == 2),
                    if values.len() == 1 && !is_list { lanes } else { values.len() },
                );
                (0..count)
                    .zip(values.iter().cycle())
                    .for_each(|(lane, &value)| result.write(&mut self.wave, lane, value));
            }
        }
        self.set.push(range);
        Ok(())
    }

    fn register_named(&self, name: &str) -> Option<RegisterRange> {
        let numbered = NUMBERED.iter().find_map(|&(prefix, file)| {
            let numbers = name.strip_prefix(prefix)?;
            let numbers = numbers.strip_prefix('[').map_or(Some(numbers), |rest| rest.strip_suffix(']'))?;
            let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
            let (first, last) = (first.parse::<u16>().ok()?, last.parse::<u16>().ok()?);
            (last.checked_sub(first)? < 2 && last < 4096).then(|| RegisterRange::new(file, first, last - first + 1))
        });
        let pairs = [RegisterFile::Vcc, RegisterFile::Exec, RegisterFile::FlatScratch];
        let pairs = pairs
            .into_iter()
            .flat_map(|file| [(0, 1), (1, 1), (0, 2)].map(|(first, count)| RegisterRange::new(file, first, count)));
        let singles =
            [RegisterFile::M0, RegisterFile::Scc, RegisterFile::Mode].map(|file| RegisterRange::new(file, 0, 1));
        numbered.or_else(|| pairs.chain(singles).find(|range| range.to_string() == name))
    }

    /// MODE has none.
    fn origin(&self, range: RegisterRange) -> Result<Option<Origin>, String> {
        let located = (range.file != RegisterFile::Mode).then(|| self.machine.registers.locate(range)).transpose();
        located
            .map(|found| found.map(|(origin, _)| origin))
            .map_err(|_| format!("{} has no {range}", self.machine.codec.target().processor()))
    }

    /// Runs machine code to its end, or to `s_endpgm`.
    pub fn run(&self, code: &[u8], settings: &Settings) -> Result<Evaluated, NoMemory> {
        let (mut memory, size) = (Memory::default(), code.len() as u64);
        let image = memory.allocate_with("the code".into(), size, |image| {
            (image.writable, image.code) = (0..0, Vec::from_iter(Some(0..size)))
        })?;
        image.write(0, code);
        let mut group = Group { waves: vec![Wave { pc: image.address(), ..self.wave.clone() }], ..Group::default() };
        group.lds.reset(LDS, 0);
        group.barriers.reset(1, 16);
        let steps = AtomicU64::new(settings.max_steps);
        let machine =
            Machine { end: Some(image.address() + size), lists_executed: settings.lists_executed, ..self.machine };
        let mut worker = Worker::new(machine, &memory, &steps, 0);
        let outcome = with_standard_floats(|| {
            while !group.has_ended() {
                worker.round(&mut group)?;
                if settings.progress.is_interrupted() {
                    return Err(worker.of_all(Rule::Interrupted, "the run was interrupted", [&group]));
                }
            }
            Ok(())
        });
        let finding = outcome.err().map(|fault| {
            let message = if fault.rule == Rule::StepLimit { step_limit(settings) } else { fault.message.clone() };
            Finding::new(Fault { message, ..fault }, None, |address| {
                (address.checked_sub(image.address()).filter(|&at| at <= size), None)
            })
        });
        Ok(Evaluated {
            registers: self.touched(&worker, &group.waves[0]),
            findings: Vec::from_iter(finding),
            instructions: worker.instructions,
            executed: worker.blocks.executed().into_iter().map(|(at, it)| (at - image.address(), it)).collect(),
        })
    }

    fn touched(&self, worker: &Worker, after: &Wave) -> Vec<RegisterValue> {
        let mut types = written_types(worker);
        for (file, number) in
            self.set.iter().flat_map(|range| (range.first..range.end()).map(|number| (range.file, number)))
        {
            types.entry((file, number)).or_insert(None);
        }
        let values = |wave: &Wave, range: RegisterRange| match self.origin(range).ok()? {
            Some(Origin::Vector(register)) => {
                Some(wave.vectors[usize::from(register)].lanes()[..wave.lanes()].to_vec())
            }
            origin => Some(vec![origin.map_or(wave.mode, |origin| origin.read(wave, 0, false) as u32)]),
        };
        // An index can lead to a register that no instruction names.
        for (_, file) in NUMBERED {
            let origins =
                (0..).map_while(|number| self.machine.registers.locate(RegisterRange::new(file, number, 1)).ok());
            for (number, (origin, _)) in (0..).zip(origins) {
                let has_changed = match origin {
                    Origin::Vector(at) => self.wave.vectors[usize::from(at)] != after.vectors[usize::from(at)],
                    _ => origin.read(&self.wave, 0, false) != origin.read(after, 0, false),
                };
                if has_changed {
                    types.entry((file, number)).or_default().get_or_insert((Type::B32, 0));
                }
            }
        }
        let value = |((file, number), written_as)| {
            let register = RegisterRange::new(file, number, 1);
            Some(RegisterValue {
                register,
                values: values(after, register)?,
                before: values(&self.wave, register)?,
                written_as,
            })
        };
        types.into_iter().filter_map(value).collect()
    }
}

/// The registers that the instructions which ran write, each with its type and its place in its operand.
fn written_types(worker: &Worker) -> BTreeMap<(RegisterFile, u16), Option<(Type, u16)>> {
    let mut types = BTreeMap::new();
    for block in &worker.blocks.all {
        let codec = worker.blocks.machine.codec_in(block.mode);
        for instruction in block.instructions[..block.reached].iter().filter_map(|entry| entry.1.as_ref()) {
            codec.accesses(instruction, &mut |access| {
                let operand = access
                    .operand
                    .and_then(|position| codec.view(instruction).halves().find_map(|half| half.operand_at(position)));
                let (range, ty) = (access.registers, operand.map_or(Type::B32, |operand| operand.ty));
                if access.action != Action::Read {
                    types.extend((0..range.count).map(|word| ((range.file, range.first + word), Some((ty, word)))));
                }
            });
        }
    }
    types
}
