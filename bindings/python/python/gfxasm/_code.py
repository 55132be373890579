"""Between text, bytes and instructions."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from . import _native
from ._errors import UsageError
from ._files import CodeObject, File, objects_of
from ._inputs import Bytes, Paths, encoded, reading
from ._native import Instruction

_MAGIC = (b"\x7fELF\x02\x01\x01", b"__CLANG_OFFLOAD_BUNDLE__")


@dataclass(frozen=True)
class Mismatch:
    """The first instruction whose bytes are not those that were meant. `message` names each field that differs."""

    offset: int
    only_unused_bits: bool
    message: str

    def __str__(self) -> str:
        return self.message


def assemble_hsaco(
    source: str,
    target: str | None = None,
    *,
    wave: int | None = None,
    include: Paths = (),
    defines: Mapping[str, int] | None = None,
) -> bytes:
    """A code object that the runtime can load. `include` has the folders that `.include` looks in."""
    return _native.build(encoded(source), reading(target, wave, include, defines))


def _loose(code: Bytes | File | CodeObject, target: str | None) -> tuple[bytes, str] | list[CodeObject]:
    """Loose machine code with its target, or else the code objects that were given."""
    if isinstance(code, (File, CodeObject)):
        return objects_of(code, target)
    data = bytes(memoryview(code))
    if target is not None and not data.startswith(_MAGIC):
        return data, target
    if b"\0" not in data[:4096] or len(data) < 64:
        raise UsageError("loose machine code needs a target, such as gfx942")
    return objects_of(data, target)


def disassemble(code: Bytes | File | CodeObject, target: str | None = None, *, wave: int | None = None) -> str:
    """The listing of a code object, or with a target of loose machine code, which `assemble` turns back into it."""
    given = _loose(code, target)
    if isinstance(given, list):
        return "\n".join(code_object.disassemble() for code_object in given)
    return _native.disassemble(*given, wave)


def decode(
    code: Bytes | File | CodeObject, target: str | None = None, *, wave: int | None = None, skip_unknown: bool = False
) -> list[Instruction]:
    """The instructions of loose machine code for a target, or those of a code object.

    Bytes that are no instruction raise `FormatError`, unless `skip_unknown` leaves them out.
    """
    given = _loose(code, target)
    if isinstance(given, list):
        return [each for code_object in given for each in code_object.decode(skip_unknown=skip_unknown)]
    return _native.decode(*given, wave, skip_unknown)


def compare(code: Bytes, text: str, target: str, *, wave: int | None = None) -> Mismatch | None:
    """None if `code` is what `text` assembles to. A difference that matters comes before any in unused bits."""
    fields = _native.compare(bytes(memoryview(code)), text, target, wave)
    return None if fields is None else Mismatch(*fields)
