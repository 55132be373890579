"""Code objects, their kernels, and what `check` finds in them."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Union

from . import _native
from ._errors import UsageError
from ._inputs import Contents, Names, Paths, contents, names, reading
from ._records import record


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
    """One fault. `severity` is "error" or "warning". `fix` has the instructions to insert, and `details` every fact."""

    rule: str
    severity: str
    kernel: str | None
    address: int | None
    message: str
    file: str | None
    line: int | None
    instruction: str | None = None
    hazard: str | None = None
    fix: list[str] | None = field(default=None, compare=False)
    details: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)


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


def finding_members(members: dict[str, Any]) -> dict[str, Any]:
    return {**members, "fix": members.get("fix", {}).get("insert"), "details": members}


def finding(members: dict[str, Any]) -> Finding:
    return record(Finding, finding_members(members))


def _kernel(members: dict[str, Any]) -> Kernel:
    arguments = [record(Argument, argument) for argument in members["arguments"] or []]
    waves, limits = members["occupancy"]["waves"], members["occupancy"]["limited_by"]
    return record(Kernel, members, arguments=arguments, occupancy=waves, occupancy_limited_by=limits)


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

    def decode(self, kernel: str | None = None, *, skip_unknown: bool = False) -> list[_native.Instruction]:
        """The instructions of all of it, or of the functions whose name fits a pattern."""
        return self._native.decode(kernel, skip_unknown)

    def check(self, *, allow: Names = ()) -> CheckReport:
        """Contradictions, missing waits and hazards, but for those that `allow` or a comment in the source names."""
        report = json.loads(self._native.check_json(names(allow)))
        findings = [finding(members) for members in report["findings"]]
        return CheckReport(findings, [record(Unchecked, gap) for gap in report["not_checked"]])


@dataclass(frozen=True)
class File:
    """The code objects of a file."""

    objects: list[CodeObject]

    @property
    def kernels(self) -> list[Kernel]:
        """Those of all its objects."""
        return [kernel for code_object in self.objects for kernel in code_object.kernels]


Input = Union[Contents, File, CodeObject]


def open(
    file: Contents,
    target: str | None = None,
    *,
    wave: int | None = None,
    include: Paths = (),
    defines: Mapping[str, int] | None = None,
) -> File:
    """Reads a code object, a container or assembly source, from a path, from bytes or from text.

    `target` chooses among a container's objects, and names the processor of source that names none. The other options
    are for source.
    """
    natives = _native.objects(contents(file), reading(target, wave, include, defines))
    return File([CodeObject(native) for native in natives])


def objects_of(file: Input, target: str | None) -> list[CodeObject]:
    if not isinstance(file, (File, CodeObject)):
        return open(file, target).objects
    held = file.objects if isinstance(file, File) else [file]
    chosen = [each for each in held if target is None or each._native.has_target(target)]
    if not chosen:
        raise UsageError(f"the file holds no code object for {target or 'any target'}")
    return chosen


def only_object(file: Input, target: str | None) -> CodeObject:
    chosen = objects_of(file, target)
    if len(chosen) > 1:
        raise UsageError(f"the file holds {len(chosen)} code objects; give a target, or one of `open(file).objects`")
    return chosen[0]


def natives_of(file: Input, target: str | None) -> list[_native.Object]:
    return [code_object._native for code_object in objects_of(file, target)]


def check(file: Input, target: str | None = None, *, allow: Names = ()) -> CheckReport:
    """Checks each code object of a file. `allow` names rules and hazards that are not reported."""
    allowed = names(allow)
    reports = [code_object.check(allow=allowed) for code_object in objects_of(file, target)]
    findings = [each for report in reports for each in report.findings]
    return CheckReport(findings, [gap for report in reports for gap in report.not_checked])
