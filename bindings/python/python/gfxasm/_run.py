"""Runs a kernel on the CPU."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable
from functools import cached_property
from typing import Any, SupportsIndex, Union

from . import _native
from ._arguments import natives
from ._errors import UsageError
from ._files import Input, natives_of
from ._inputs import Names, Path, names
from ._launch import Grid, Trace, count, limit, raise_any, run_findings, settings

Sizes = Union[SupportsIndex, Iterable[SupportsIndex]]


class RunReport:
    """What a run did: its `findings`, how many wave `instructions` ran, and what the kernel `printed`."""

    def __init__(self, outcome: _native.Outcome) -> None:
        self._outcome = outcome
        self.findings = run_findings(outcome.findings())
        self.instructions = outcome.instructions()
        self.printed = outcome.printed

    @cached_property
    def details(self) -> dict[str, Any]:
        """What `gfxasm run --json` prints, with "profile" and "stopped" if those were asked for."""
        details: dict[str, Any] = json.loads(self._outcome.json())
        return details

    def buffer(self, index: int) -> bytes:
        """What a buffer of a launch file holds now, by its place among the arguments, from 0."""
        return self._outcome.buffer(index)

    def __repr__(self) -> str:
        return f"RunReport(findings={self.findings}, instructions={self.instructions})"


def _sizes(name: str, given: Sizes) -> list[int]:
    sizes = list(given) if isinstance(given, Iterable) else [given]
    if not 1 <= len(sizes) <= 3:
        raise UsageError(f"{name}: give one to three numbers, not {len(sizes)}")
    return [count(name, size, least=1) for size in sizes]


def run(
    file: Input,
    target: str | None = None,
    *,
    kernel: str | None = None,
    groups: Sizes = 1,
    group_size: Sizes | None = None,
    arguments: Iterable[object] = (),
    lds: int = 0,
    stack: int | None = None,
    padding: int = 0,
    launch: Path | None = None,
    sanitize: bool = False,
    allow: Names = (),
    check: bool = True,
    seed: int = 0,
    jobs: int = 1,
    max_steps: int | None = None,
    max_memory: int | None = None,
    profile: bool = False,
    trace: Trace | None = None,
) -> RunReport:
    """Runs a kernel on `arguments`, or as a `launch` file says. Ctrl-C stops it.

    An array is a buffer, and a NumPy number or `bytes` is a value. Arrays change in place once the kernel has ended,
    so a run that is cut short leaves them as they were. Findings raise `RunError`, unless `check` is false. `sanitize`
    also looks for missing waits, races and stray stores in LDS, and values that nothing set, but for those in `allow`.
    """
    objects, given = natives_of(file, target), list(arguments)
    chosen = settings(seed, max_steps, max_memory, jobs, sanitize, profile, trace)
    if launch is not None:
        if given or group_size is not None or (groups, lds, stack, padding) != (1, 0, None, 0):
            raise UsageError("a launch file has the grid and the arguments, so they cannot be given too")
        outcome = _native.run_file(objects, kernel, launch, chosen, names(allow))
    elif group_size is None:
        raise UsageError("give the group_size, or a launch file")
    else:
        shape = _sizes("groups", groups), _sizes("group_size", group_size)
        grid = Grid(*shape, count("lds", lds), limit("stack", stack, bits=32), count("padding", padding))
        kept: list[object] = []
        outcome = _native.run(objects, kernel, grid, natives(given, kept), chosen, names(allow))
    report = RunReport(outcome)
    if report.printed:
        sys.stdout.write(report.printed)
    if check:
        raise_any(report.findings)
    return report
