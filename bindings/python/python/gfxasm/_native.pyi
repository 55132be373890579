from typing import Any, final

from ._arguments import Native
from ._inputs import Path, Reading
from ._launch import Grid, Settings
from ._verify import _Judges, _VerifyRequest

VERSION: str

# Each finding as JSON and as text.
_Findings = list[tuple[str, str]]

@final
class Instruction:
    """One instruction, or one half of a dual one. `str()` gives the whole as text, and `bytes()` as machine code."""

    @property
    def offset(self) -> int:
        """Where it starts: in loose code its offset, and in a code object its address."""
    @property
    def size(self) -> int:
        """In bytes."""
    @property
    def mnemonic(self) -> str:
        """Its name, with no encoding suffix."""
    @property
    def format(self) -> str:
        """AMD's name of its format, such as "VOP3"."""
    @property
    def operation(self) -> str:
        """What it means, whatever its name and encoding, such as "compare(lt,f32)"."""
    @property
    def operands(self) -> list[Operand]:
        """Those that its text names, in that order."""
    @property
    def modifiers(self) -> dict[str, int]:
        """Those that its text shows. A flag is 1, and a list has a bit for each item."""
    @property
    def reads(self) -> list[str]:
        """Each 32-bit register that it reads, named or not, such as "v4" or "exec_lo". Both halves of a dual count."""
    @property
    def writes(self) -> list[str]:
        """Each that it writes, wholly or in part."""
    @property
    def second(self) -> Instruction | None:
        """The second half of a dual instruction."""
    def __bytes__(self) -> bytes: ...

@final
class Operand:
    """One operand that an instruction's text names."""

    @property
    def role(self) -> str:
        """The part that it plays, such as "result", "source" or "address"."""
    @property
    def index(self) -> int | None:
        """A source's number, from 0."""
    @property
    def type(self) -> str:
        """The type of its value or its elements, such as "f32"."""
    @property
    def place(self) -> str:
        """Its registers or special source as in source, or else "inline", "literal", "number", "off" or "reserved"."""
    @property
    def file(self) -> str | None:
        """The kind of its registers, such as "vector", if they are one range."""
    @property
    def first(self) -> int | None:
        """The number of the first of those."""
    @property
    def count(self) -> int | None:
        """How many there are."""
    @property
    def parts(self) -> list[str]:
        """Each range of its registers. An image's address can have several."""
    @property
    def bits(self) -> int | None:
        """The bits of a constant."""
    @property
    def value(self) -> int | float | None:
        """A constant or a number in its type, before `neg` and `abs`, if that is one finite number."""
    @property
    def half(self) -> str | None:
        """The half of a register that it is, if it is only one."""
    @property
    def neg(self) -> bool:
        """Whether its sign is flipped."""
    @property
    def abs(self) -> bool:
        """Whether its sign is cleared first."""
    @property
    def sext(self) -> bool:
        """Whether a selected part is extended by its sign."""
    @property
    def read(self) -> bool:
        """Whether its value is read."""
    @property
    def written(self) -> bool:
        """Whether it is written."""
    @property
    def partial(self) -> bool:
        """Whether some of its old value can remain after that."""

@final
class Object:
    def data(self) -> bytes: ...
    def target(self) -> str: ...
    def has_target(self, id: str) -> bool: ...
    def info_json(self) -> str: ...
    def check_json(self, allow: list[str]) -> str: ...
    def size_json(self, functions: str | None) -> str: ...
    def decode(self, functions: str | None, skip_unknown: bool) -> list[Instruction]: ...
    def lift(self, portable: bool) -> tuple[bytes, list[str]]: ...
    def listing(self, functions: str | None) -> str: ...
    def metadata(self) -> list[dict[str, Any]]: ...

@final
class Outcome:
    @property
    def printed(self) -> str: ...
    def instructions(self) -> int: ...
    def findings(self) -> _Findings: ...
    def json(self) -> str: ...
    def buffer(self, index: int) -> bytes: ...

def assemble(source: str, target: str, *, wave: int | None = None) -> bytes:
    """The machine code of some source, as bytes."""

def build(source: bytes, reading: Reading) -> bytes: ...
def disassemble(code: bytes, target: str, wave: int | None) -> str: ...
def decode(code: bytes, target: str, wave: int | None, skip_unknown: bool) -> list[Instruction]: ...
def compare(code: bytes, text: str, target: str, wave: int | None) -> tuple[int, bool, str] | None: ...
def fix(source: bytes | Path, reading: Reading, allow: list[str]) -> tuple[bytes, bool, str]: ...
def is_mnemonic(word: bytes) -> bool: ...
def objects(file: bytes | Path, reading: Reading) -> list[Object]: ...
def graph(objects: list[Object], format: str, functions: str | None) -> str: ...
def diff(
    sides: list[list[Object]], functions: str | None, pairs: list[str], fail_if: list[str]
) -> tuple[str, str, bool]: ...
def run(
    objects: list[Object],
    kernel: str | None,
    given: Grid,
    arguments: list[Native],
    settings: Settings,
    allow: list[str],
) -> Outcome: ...
def run_file(
    objects: list[Object], kernel: str | None, path: Path, settings: Settings, allow: list[str]
) -> Outcome: ...
def diff_run(
    sides: list[list[Object]], kernel: str | None, path: Path, settings: Settings
) -> tuple[str, list[str], list[_Findings]]: ...
def graph_run(objects: list[Object], kernel: str | None, path: Path, settings: Settings, format: str) -> str: ...
def evaluate(
    code: str | bytes, target: str, wave: int | None, registers: list[tuple[str, str]], settings: Settings
) -> tuple[str, _Findings]: ...
def verify(given: _VerifyRequest, judges: _Judges) -> tuple[str, str, list[str]]: ...
def replay(packet: Path, judges: _Judges) -> tuple[str, str]: ...
def command(words: list[str], program: str | None) -> int: ...
