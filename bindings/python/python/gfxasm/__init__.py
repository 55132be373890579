"""Assemble, disassemble, inspect and verify AMD GPU machine code, with no LLVM inside.

Long work lets other threads run.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from os import PathLike

from . import _native
from ._errors import AssemblyError, AssemblyWarning, Diagnostic, Error, FormatError, UsageError
from ._files import Argument, CheckReport, CodeObject, File, Finding, Kernel, Unchecked, check
from ._files import open as open  # Not in __all__, where it would hide the built-in.
from ._native import assemble
from ._verify import VerifyReport, verify

__version__ = _native.VERSION
__all__ = [
    "Argument",
    "AssemblyError",
    "AssemblyWarning",
    "CheckReport",
    "CodeObject",
    "Diagnostic",
    "Error",
    "File",
    "Finding",
    "FormatError",
    "Kernel",
    "Unchecked",
    "UsageError",
    "VerifyReport",
    "assemble",
    "assemble_hsaco",
    "check",
    "disassemble",
    "verify",
]


def assemble_hsaco(
    source: str,
    target: str | None = None,
    *,
    wave: int | None = None,
    include: Iterable[str | PathLike[str]] = (),
    defines: Mapping[str, int] | None = None,
) -> bytes:
    """A code object that the runtime can load. `include` has the folders that `.include` looks in."""
    folders = [include] if isinstance(include, str) else list(include)
    return _native.build(source, target, wave, list(folders), dict(defines or {}))


def disassemble(code: bytes | bytearray | memoryview, target: str | None = None, *, wave: int | None = None) -> str:
    """The listing of a code object, or with a target of loose machine code, which `assemble` turns back into it."""
    data = bytes(memoryview(code))
    if target is None or data.startswith(b"\x7fELF\x02\x01\x01"):
        if b"\0" not in data[:4096] or len(data) < 64:
            raise UsageError("loose machine code needs a target, such as gfx942")
        return "\n".join(code_object.disassemble() for code_object in open(data, target).objects)
    return _native.disassemble(data, target, wave)
