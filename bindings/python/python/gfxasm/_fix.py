"""Source with the waits and nops that it lacks."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field

from . import _native
from ._files import Finding, finding
from ._inputs import Contents, Names, Paths, contents, decoded, names, reading
from ._records import record


@dataclass(frozen=True)
class Insertion:
    """The instructions that now stand before a line of the given source, and what they are for."""

    line: int
    instructions: list[str]
    subjects: list[str]


@dataclass(frozen=True)
class Refusal:
    """Instructions that are needed before `instruction`, and why they have no place in the source."""

    file: str | None
    line: int | None
    instruction: str
    instructions: list[str]
    reason: str


@dataclass(frozen=True)
class Fixed:
    """`str()` gives the new `source`. `whole` says that no wait, hazard or error is left among its `findings`."""

    source: str = field(repr=False)
    whole: bool
    inserted: list[Insertion]
    refused: list[Refusal]
    findings: list[Finding]

    def __str__(self) -> str:
        return self.source


def fix(
    source: Contents,
    target: str | None = None,
    *,
    wave: int | None = None,
    include: Paths = (),
    defines: Mapping[str, int] | None = None,
    allow: Names = (),
) -> Fixed:
    """Inserts the weakest waits and the fewest nops, each with a comment. A file is only read.

    `allow` names rules and hazards to leave alone, and strict errors to make warnings of.
    """
    text, whole, document = _native.fix(contents(source), reading(target, wave, include, defines), names(allow))
    report = json.loads(document)
    inserted = [record(Insertion, each, instructions=each["fix"]["insert"]) for each in report["inserted"]]
    refused = [record(Refusal, each, instructions=each["fix"]["insert"]) for each in report["refused"]]
    return Fixed(decoded(text), whole, inserted, refused, [finding(each) for each in report["findings"]])
