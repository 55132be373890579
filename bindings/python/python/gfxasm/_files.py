"""Code objects, their kernels, and what `check` finds in them."""

from __future__ import annotations

import json
from dataclasses import dataclass, fields
from functools import cached_property
from os import PathLike
from typing import Any, TypeVar

from . import _native

_Record = TypeVar("_Record")


def _record(kind: type[_Record], members: dict[str, Any]) -> _Record:
    return kind(**{field.name: members.get(field.name) for field in fields(kind)})  # type: ignore[arg-type]


@dataclass(frozen=True)
class Argument:
    """One argument of a kernel, as the metadata describes it."""

    name: str | None
    type_name: str | None
    offset: int | None
    size: int | None
    kind: str | None
    address_space: str | None


@dataclass(frozen=True)
class Kernel:
    """One kernel, as `gfxasm info` describes it. `occupancy` is the modelled number of waves on a SIMD."""

    name: str
    demangled: str | None
    wave: int
    vgprs: int
    agprs: int
    sgprs: int | None
    spilled_vgprs: int | None
    spilled_sgprs: int | None
    lds_bytes: int
    scratch_bytes: int
    max_workgroup_size: int | None
    occupancy: int
    occupancy_limited_by: list[str]
    argument_bytes: int
    arguments: list[Argument]


@dataclass(frozen=True)
class Finding:
    """One fault. `severity` is "error" or "warning"."""

    rule: str
    severity: str
    kernel: str | None
    address: int | None
    message: str
    file: str | None
    line: int | None


@dataclass(frozen=True)
class Unchecked:
    """Something that a rule could not judge, with the first of `count` places."""

    rule: str
    reason: str
    count: int
    kernel: str | None
    address: int | None


@dataclass(frozen=True)
class CheckReport:
    """What `gfxasm check` prints."""

    findings: list[Finding]
    not_checked: list[Unchecked]

    @property
    def errors(self) -> list[Finding]:
        """The findings that keep a kernel from loading or from running as described."""
        return [finding for finding in self.findings if finding.severity == "error"]


def _kernel(members: dict[str, Any]) -> Kernel:
    arguments = [_record(Argument, argument) for argument in members["arguments"] or []]
    waves, limits = members["occupancy"]["waves"], members["occupancy"]["limited_by"]
    return _record(Kernel, {**members, "arguments": arguments, "occupancy": waves, "occupancy_limited_by": limits})


class CodeObject:
    """One ELF file for one processor. `bytes(code_object)` gives the file."""

    def __init__(self, native: _native.Object) -> None:
        self._native = native

    def __bytes__(self) -> bytes:
        return self._native.data()

    @property
    def target(self) -> str:
        """Such as "gfx942:xnack-"."""
        return self._native.target()

    @cached_property
    def kernels(self) -> list[Kernel]:
        """In the order of their descriptors."""
        return [_kernel(members) for members in json.loads(self._native.info_json())["kernels"]]

    @cached_property
    def metadata(self) -> list[dict[str, Any]]:
        """Each metadata note. An object that was linked from several has one for each."""
        return self._native.metadata()

    def disassemble(self, kernel: str | None = None) -> str:
        """The listing of all of it, or of the functions whose name fits a pattern with `*` and `?`."""
        return self._native.listing(kernel)

    def check(self) -> CheckReport:
        """Contradictions, missing waits and hazards."""
        report = json.loads(self._native.check_json())
        findings = [_record(Finding, finding) for finding in report["findings"]]
        return CheckReport(findings, [_record(Unchecked, gap) for gap in report["not_checked"]])


@dataclass(frozen=True)
class File:
    """The code objects of a file."""

    objects: list[CodeObject]

    @property
    def kernels(self) -> list[Kernel]:
        """Those of all its objects."""
        return [kernel for code_object in self.objects for kernel in code_object.kernels]


def open(file: bytes | str | PathLike[str], target: str | None = None) -> File:
    """Reads a code object, a container or assembly source, from a path or from bytes.

    `target` chooses among a container's objects, and names the processor of source that names none.
    """
    return File([CodeObject(native) for native in _native.objects(file, target)])


def check(file: bytes | str | PathLike[str], target: str | None = None) -> CheckReport:
    """Checks each code object that `open` finds."""
    reports = [code_object.check() for code_object in open(file, target).objects]
    findings = [finding for report in reports for finding in report.findings]
    return CheckReport(findings, [gap for report in reports for gap in report.not_checked])
