"""Two builds, compared by their code or by their results."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from . import _native
from ._files import Input, natives_of
from ._inputs import Names, Path, names
from ._launch import RunFinding, run_findings, settings
from ._records import record


class Change(NamedTuple):
    """One quantity in both builds. It is None in a build that lacks it."""

    before: Any
    after: Any


@dataclass(frozen=True)
class FunctionDifference:
    """One function that is "changed", "removed" or "added". `worse` and `better` name measures of `fail_if`."""

    name: str | None
    name_before: str | None
    processor: str
    status: str
    worse: list[str]
    better: list[str]
    resources: dict[str, Change]
    size: dict[str, Change]
    mix: dict[str, Change]


@dataclass(frozen=True)
class DiffReport:
    """`passed` is whether `gfxasm diff` would exit with 0. `details` is its JSON, and `str()` gives its text."""

    passed: bool
    functions: list[FunctionDifference]
    file: dict[str, Change]
    details: dict[str, Any] = field(repr=False)
    _text: str = field(repr=False)

    @property
    def identical(self) -> bool:
        """Whether nothing differs, in the functions or outside them."""
        return not self.functions and not self.file

    def __str__(self) -> str:
        return self._text


@dataclass(frozen=True)
class BufferDifference:
    """How two runs left the argument with this number, from 0. `values` are those of its element at `index`."""

    argument: int
    elements: int
    different: int
    index: int
    values: list[int | float | str]
    _text: str = field(repr=False)

    def __str__(self) -> str:
        return self._text


@dataclass(frozen=True)
class RunDiffReport:
    """`identical` says that both runs ended with the same bits in every buffer. `details` is the command's JSON."""

    identical: bool
    buffers: list[BufferDifference]
    findings: list[list[RunFinding]]
    details: dict[str, Any] = field(repr=False)


def _changes(listed: list[dict[str, Any]]) -> dict[str, Change]:
    return {change["name"]: Change(change["before"], change["after"]) for change in listed}


def _function(members: dict[str, Any]) -> FunctionDifference:
    changes = {key: _changes(members[key]) for key in ("resources", "size", "mix")}
    measures = {key: list(dict.fromkeys(shift["measure"] for shift in members[key])) for key in ("worse", "better")}
    return record(FunctionDifference, members, **changes, **measures)


def diff(
    before: Input,
    after: Input,
    target: str | None = None,
    *,
    kernel: str | None = None,
    pair: Mapping[str, str] | None = None,
    fail_if: Names = (),
) -> DiffReport:
    """Compares two builds, function by function. `pair` maps a function's old name to its new one.

    With `fail_if`, the second build passes unless it is worse in one of those: "scratch", "spills", "vgprs",
    "occupancy", "size" or "loops".
    """
    sides = [natives_of(before, target), natives_of(after, target)]
    pairs = [f"{old}={new}" for old, new in (pair or {}).items()]
    document, text, passed = _native.diff(sides, kernel, pairs, names(fail_if))
    details = json.loads(document)
    return DiffReport(
        passed, [_function(each) for each in details["functions"]], _changes(details["file"]), details, text
    )


def diff_run(
    before: Input,
    after: Input,
    launch: Path,
    target: str | None = None,
    *,
    kernel: str | None = None,
    seed: int = 0,
    max_steps: int | None = None,
    max_memory: int | None = None,
) -> RunDiffReport:
    """Runs a launch file on two builds, and compares every buffer."""
    sides = [natives_of(before, target), natives_of(after, target)]
    document, texts, findings = _native.diff_run(sides, kernel, launch, settings(seed, max_steps, max_memory))
    details = json.loads(document)
    buffers = [record(BufferDifference, members, _text=text) for members, text in zip(details["buffers"], texts)]
    return RunDiffReport(details["same"], buffers, [run_findings(side) for side in findings], details)
