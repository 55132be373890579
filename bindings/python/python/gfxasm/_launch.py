"""What all that runs code shares: its settings, and its findings."""

from __future__ import annotations

import json
import operator
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, SupportsIndex

from ._errors import Error, UsageError
from ._files import Finding, finding_members
from ._inputs import Names, Path, names
from ._records import record


@dataclass(frozen=True)
class Trace:
    """A closer look at a run. A place is a label, an address such as "0x1610", or a line such as ":12".

    `file` gets each instruction with the values that it wrote, as text or as JSON lines. `at` has places, or ranges
    "FIRST..LAST". With `stop_at`, the run stops when waves have come there `stop_count` times.
    """

    file: Path | None = None
    json: bool = False
    at: Names = ()
    groups: Sequence[tuple[int, int, int]] = ()
    waves: Sequence[int] = ()
    lanes: Sequence[int] = ()
    stop_at: str | None = None
    stop_count: int = 1


class Settings(NamedTuple):
    seed: int
    max_steps: int | None
    max_memory: int | None
    jobs: int
    sanitize: bool
    profile: bool
    trace: Trace | None


def count(name: str, given: SupportsIndex, least: int = 0, bits: int = 32) -> int:
    number = operator.index(given)
    if not least <= number < 1 << bits:
        raise UsageError(f"{name}: {number} is not between {least} and 2^{bits} - 1")
    return number


def limit(name: str, given: SupportsIndex | None, bits: int = 64) -> int | None:
    return None if given is None else count(name, given, bits=bits)


def settings(
    seed: int = 0,
    max_steps: int | None = None,
    max_memory: int | None = None,
    jobs: int = 1,
    sanitize: bool = False,
    profile: bool = False,
    trace: Trace | None = None,
) -> Settings:
    if trace is not None:
        trace = replace(trace, at=names(trace.at), stop_count=count("stop_count", trace.stop_count, 1, 64))
    limits = limit("max_steps", max_steps), limit("max_memory", max_memory)
    return Settings(count("seed", seed, bits=64), *limits, count("jobs", jobs, least=1), sanitize, profile, trace)


class Grid(NamedTuple):
    groups: list[int]
    group_size: list[int]
    lds: int
    stack: int | None
    padding: int


@dataclass(frozen=True)
class RunFinding(Finding):
    """A fault that a run has met. `str()` gives it as the command prints it."""

    group: list[int] | None = None
    wave: int | None = None
    lane: int | None = None
    _text: str = field(default="", repr=False)

    def __str__(self) -> str:
        return self._text


class RunError(Error):
    """A run has `findings`. With `check=False` they are returned instead."""

    def __init__(self, findings: list[RunFinding]) -> None:
        super().__init__(findings)
        self.findings = findings

    def __str__(self) -> str:
        shown, rest = self.findings[:10], self.findings[10:]
        return "\n".join([*map(str, shown), *([f"and {len(rest)} more"] if rest else [])])


class UnsupportedError(RunError):
    """A run has reached something that the model lacks, so it says nothing of the kernel."""


def run_findings(described: list[tuple[str, str]]) -> list[RunFinding]:
    parsed: list[tuple[dict[str, Any], str]] = [(json.loads(document), text) for document, text in described]
    return [record(RunFinding, finding_members(members), _text=text) for members, text in parsed]


def raise_any(findings: list[RunFinding]) -> None:
    if findings:
        raise (UnsupportedError if any(each.rule == "unsupported" for each in findings) else RunError)(findings)
