//! Decoded instructions. Each holds only its words, and works out an attribute when that is read.

use gfxasm::Codec;
use gfxasm::analysis::Step;
use gfxasm::analysis::operands::{operand_value, parts, place_name};
use gfxasm::exec::Number;
use gfxasm::isa::{Action, Place, RegisterRange, Role, TypedOperand, View};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{IntoPyDict, PyDict};

use crate::errors::FormatError;
use crate::parse_target;

/// One instruction, or one half of a dual one. `str()` gives the whole as text, and `bytes()` as machine code.
#[pyclass(frozen, module = "gfxasm")]
#[derive(Clone, Copy)]
pub struct Instruction {
    /// Where it starts: in loose code its offset, and in a code object its address.
    #[pyo3(get)]
    offset: u64,
    decoded: gfxasm::Instruction,
    codec: Codec,
    is_second: bool,
}

/// One operand that an instruction's text names.
#[pyclass(frozen, module = "gfxasm")]
pub struct Operand {
    owner: Instruction,
    typed: TypedOperand,
}

#[pyfunction]
pub fn decode(
    python: Python,
    code: PyBackedBytes,
    target: &str,
    wave: Option<u32>,
    skip_unknown: bool,
) -> PyResult<Vec<Instruction>> {
    let target = parse_target(target, wave)?;
    python.detach(|| gather(gfxasm::decode(&code, target), skip_unknown))
}

pub fn gather<'a>(steps: impl Iterator<Item = (Step<'a>, Codec)>, skip_unknown: bool) -> PyResult<Vec<Instruction>> {
    let instruction = |(step, codec): (Step, Codec)| match step.decoded {
        Ok(decoded) => Some(Ok(Instruction { offset: step.address, decoded, codec, is_second: false })),
        Err(_) if skip_unknown => None,
        Err(cause) => Some(Err(FormatError::new_err(format!("at {:#x} on {}, {cause}", step.address, codec.target())))),
    };
    steps.filter_map(instruction).collect()
}

impl Instruction {
    fn view(&self) -> View<'_> {
        let first = self.codec.view(&self.decoded);
        first.second().filter(|_| self.is_second).unwrap_or(first)
    }

    /// Each register has its own name, so that two lists can be compared.
    fn registers(&self, are_read: bool) -> Vec<String> {
        let mut all = Vec::new();
        self.codec.accesses(&self.decoded, &mut |access| {
            let range = access.registers;
            for number in (range.first..range.end()).filter(|_| (access.action == Action::Read) == are_read) {
                let register = RegisterRange::new(range.file, number, 1);
                if !all.contains(&register) {
                    all.push(register);
                }
            }
        });
        all.iter().map(RegisterRange::to_string).collect()
    }
}

#[pymethods]
impl Instruction {
    /// In bytes.
    #[getter]
    fn size(&self) -> usize {
        self.decoded.size()
    }

    /// Its name, with no encoding suffix.
    #[getter]
    fn mnemonic(&self) -> &'static str {
        self.view().mnemonic()
    }

    /// AMD's name of its format, such as "VOP3".
    #[getter]
    fn format(&self) -> &'static str {
        self.decoded.format_name()
    }

    /// What it means, whatever its name and encoding, such as "compare(lt,f32)".
    #[getter]
    fn operation(&self) -> String {
        self.view().operation().to_string()
    }

    /// Those that its text names, in that order.
    #[getter]
    fn operands(&self) -> Vec<Operand> {
        self.view().operands().map(|typed| Operand { owner: *self, typed }).collect()
    }

    /// Those that its text shows. A flag is 1, and a list has a bit for each item.
    #[getter]
    fn modifiers<'py>(&self, python: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        self.view().shown_modifiers().map(|(modifier, value)| (modifier.name(), value)).into_py_dict(python)
    }

    /// Each 32-bit register that it reads, named or not, such as "v4" or "exec_lo". Both halves of a dual count.
    #[getter]
    fn reads(&self) -> Vec<String> {
        self.registers(true)
    }

    /// Each that it writes, wholly or in part.
    #[getter]
    fn writes(&self) -> Vec<String> {
        self.registers(false)
    }

    /// The second half of a dual instruction.
    #[getter]
    fn second(&self) -> Option<Instruction> {
        self.view().second().map(|_| Instruction { is_second: true, ..*self })
    }

    fn __bytes__(&self) -> Vec<u8> {
        self.decoded.words().iter().flat_map(|word| word.to_le_bytes()).collect()
    }

    fn __str__(&self) -> String {
        let mut text = Vec::new();
        self.codec.print(&self.decoded, &mut text);
        String::from_utf8_lossy(&text).into_owned()
    }

    fn __repr__(&self) -> String {
        format!("<Instruction at {:#x}: {}>", self.offset, self.__str__())
    }
}

#[pymethods]
impl Operand {
    /// The part that it plays, such as "result", "source" or "address".
    #[getter]
    fn role(&self) -> &'static str {
        self.typed.role.name()
    }

    /// A source's number, from 0.
    #[getter]
    fn index(&self) -> Option<u8> {
        if let Role::Source(index) = self.typed.role { Some(index) } else { None }
    }

    /// The type of its value or its elements, such as "f32".
    #[getter]
    fn r#type(&self) -> &'static str {
        self.typed.ty.name()
    }

    /// Its registers or special source as in source, or else "inline", "literal", "number", "off" or "reserved".
    #[getter]
    fn place(&self) -> String {
        place_name(&self.owner.view(), &self.typed).to_string()
    }

    /// The kind of its registers, such as "vector", if they are one range.
    #[getter]
    fn file(&self) -> Option<&'static str> {
        self.typed.place.registers().map(|range| range.file.name())
    }

    /// The number of the first of those.
    #[getter]
    fn first(&self) -> Option<u16> {
        self.typed.place.registers().map(|range| range.first)
    }

    /// How many there are.
    #[getter]
    fn count(&self) -> Option<u16> {
        self.typed.place.registers().map(|range| range.count)
    }

    /// Each range of its registers. An image's address can have several.
    #[getter]
    fn parts(&self) -> Vec<String> {
        parts(&self.owner.view(), &self.typed)
    }

    /// The bits of a constant.
    #[getter]
    fn bits(&self) -> Option<u64> {
        if let Place::Inline(bits) | Place::Literal(bits) = self.typed.place { Some(bits) } else { None }
    }

    /// A constant or a number in its type, before `neg` and `abs`, if that is one finite number.
    #[getter]
    fn value<'py>(&self, python: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let convert = |number| match number {
            Number::Integer(whole) => whole.into_bound_py_any(python),
            Number::Float(float) => float.into_bound_py_any(python),
        };
        operand_value(&self.typed).map(convert).transpose()
    }

    /// The half of a register that it is, if it is only one.
    #[getter]
    fn half(&self) -> Option<&'static str> {
        self.typed.half.map(|half| half.name())
    }

    /// Whether its sign is flipped.
    #[getter]
    fn neg(&self) -> bool {
        self.typed.neg
    }

    /// Whether its sign is cleared first.
    #[getter]
    fn abs(&self) -> bool {
        self.typed.abs
    }

    /// Whether a selected part is extended by its sign.
    #[getter]
    fn sext(&self) -> bool {
        self.typed.sext
    }

    /// Whether its value is read.
    #[getter]
    fn read(&self) -> bool {
        self.typed.is_read
    }

    /// Whether it is written.
    #[getter]
    fn written(&self) -> bool {
        self.typed.write.is_some()
    }

    /// Whether some of its old value can remain after that.
    #[getter]
    fn partial(&self) -> bool {
        self.typed.write == Some(Action::Merge)
    }

    fn __repr__(&self) -> String {
        let value = operand_value(&self.typed).map(|value| format!(" {value}")).unwrap_or_default();
        format!("<Operand {} {} {}{value}>", self.role(), self.r#type(), self.place())
    }
}
