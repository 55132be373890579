"""Proof of an artifact's bytes against LLVM."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypedDict

from . import _native
from ._errors import UsageError, VerifyWarning
from ._files import CodeObject, File, Input, only_object
from ._inputs import Contents, Names, Path, Paths, Reading, contents, names, paths, reading
from ._launch import limit


class _Judges(NamedTuple):
    llvm: list[Path] | None
    timeout: float | None
    command: str | None
    max_steps: int | None
    max_memory: int | None


class _VerifyRequest(TypedDict):
    file: Path
    reading: Reading
    index: int | None
    kernels: list[str]
    mnemonics: list[str]
    addresses: list[tuple[int, int]]
    expect: Path | None
    adjacent: bool
    any_symbols: list[str]
    allow_unused_bits: bool
    launches: list[Path]
    packet: Path | None
    sources: list[Path]
    compile_command: str | None
    compiler: str | None
    manifest: Path | None
    report: Path | None
    family: str | None
    execution: tuple[bool, Path | None] | None
    timing: tuple[bool, Path | None] | None


@dataclass(frozen=True)
class VerifyReport:
    """`details` is what `gfxasm verify --json` or `gfxasm replay --json` prints, and `str()` gives the text."""

    verdict: str
    details: dict[str, Any] = field(repr=False)
    _text: str = field(repr=False)

    @property
    def qualified(self) -> bool:
        """Whether LLVM confirmed every chosen instruction."""
        return self.verdict == "qualified"

    def __str__(self) -> str:
        return self._text


def own_command() -> str | None:
    """The installed `gfxasm` script. A libLLVM is driven in a child process, which it must start."""
    from importlib import metadata

    try:
        installed = metadata.files("gfxasm") or []
    except metadata.PackageNotFoundError:
        return None
    scripts = (str(path.locate()) for path in installed if path.name in ("gfxasm", "gfxasm.exe"))
    return next((os.path.normpath(path) for path in scripts if os.path.isfile(path)), None)


def _judges(llvm: Paths | None, timeout: float | None, max_steps: int | None, max_memory: int | None) -> _Judges:
    limits = limit("max_steps", max_steps), limit("max_memory", max_memory)
    return _Judges(None if llvm is None else paths(llvm), timeout, own_command(), *limits)


def _report(document: str, text: str) -> VerifyReport:
    details = json.loads(document)
    return VerifyReport(details["verdict"], details, text)


def _stored(given: Contents, folder: str, name: str) -> Path:
    """A packet keeps its inputs as files, so text and bytes become one."""
    held = contents(given)
    if not isinstance(held, bytes):
        return held
    with open(os.path.join(folder, name), "wb") as copy:
        copy.write(held)
    return copy.name


def _span(addresses: int | range) -> tuple[int, int]:
    span = addresses if isinstance(addresses, range) else range(addresses, addresses + 1)
    if not span or span.step != 1 or span.start < 0:
        raise UsageError(f"addresses: {span} must go up by 1 from an address, and not be empty")
    return span.start, span.stop


def _claim(name: str, result: str | None, log: Path | None) -> tuple[bool, Path | None] | None:
    if result is None and log is None:
        return None
    if result not in ("passed", "failed"):
        raise UsageError(f'{name} must be "passed" or "failed", not {result!r}')
    return result == "passed", log


def verify(
    file: Input,
    target: str | None = None,
    *,
    wave: int | None = None,
    include: Paths = (),
    defines: Mapping[str, int] | None = None,
    index: int | None = None,
    kernel: Names | None = None,
    mnemonic: Names = (),
    addresses: int | range | Iterable[int | range] = (),
    expect: Contents | None = None,
    adjacent: bool = False,
    any_symbols: Names = (),
    allow_unused_bits: bool = False,
    llvm: Paths | None = None,
    timeout: float | None = None,
    packet: Path | None = None,
    launch: Paths = (),
    max_steps: int | None = None,
    max_memory: int | None = None,
    source: Paths = (),
    compile_command: str | None = None,
    compiler: str | None = None,
    manifest: Path | None = None,
    report: Path | None = None,
    family: str | None = None,
    execution: str | None = None,
    execution_log: Path | None = None,
    timing: str | None = None,
    timing_log: Path | None = None,
) -> VerifyReport:
    """Has LLVM assemble an artifact's instructions, and compares the bytes. The options are the command's.

    Without `llvm`, every LLVM that is found is used, and with an empty list none is. A mismatch is a verdict, not an
    exception. `expect` is text or a file. `adjacent` allows nothing between its instructions, and `any_symbols` names
    its undefined symbols that may have any value.

    Each `launch` file is run on gfxasm's model of the processor, within `max_steps` wave instructions and `max_memory`
    bytes of buffers. `details["execution"]` has the result.
    """
    import tempfile

    artifact = bytes(only_object(file, target)) if isinstance(file, (File, CodeObject)) else file
    with tempfile.TemporaryDirectory() as folder:
        request = _VerifyRequest(
            file=_stored(artifact, folder, "artifact"),
            reading=reading(target, wave, include, defines),
            index=index,
            kernels=[] if kernel is None else names(kernel),
            mnemonics=names(mnemonic),
            addresses=[_span(each) for each in ([addresses] if isinstance(addresses, (int, range)) else addresses)],
            expect=None if expect is None else _stored(expect, folder, "expected.s"),
            adjacent=adjacent,
            any_symbols=names(any_symbols),
            allow_unused_bits=allow_unused_bits,
            launches=paths(launch),
            packet=packet,
            sources=paths(source),
            compile_command=compile_command,
            compiler=compiler,
            manifest=manifest,
            report=report,
            family=family,
            execution=_claim("execution", execution, execution_log),
            timing=_claim("timing", timing, timing_log),
        )
        document, text, remarks = _native.verify(request, _judges(llvm, timeout, max_steps, max_memory))
    for remark in remarks:
        warnings.warn(remark, VerifyWarning, stacklevel=2)
    return _report(document, text)


def replay(
    packet: Path,
    *,
    llvm: Paths | None = None,
    timeout: float | None = None,
    max_steps: int | None = None,
    max_memory: int | None = None,
) -> VerifyReport:
    """Checks the hashes of a packet that `verify` wrote, and repeats its comparison."""
    return _report(*_native.replay(packet, _judges(llvm, timeout, max_steps, max_memory)))
