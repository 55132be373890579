"""What a few instructions do to the values of one wave."""

from __future__ import annotations

import json
import numbers
import struct
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from . import _native
from ._errors import UsageError
from ._inputs import Bytes
from ._launch import RunFinding, raise_any, run_findings, settings


@dataclass(frozen=True)
class Evaluation:
    """`registers` has each that was set or written, as unsigned bits: a number, or for a VGPR one for each lane."""

    registers: dict[str, Any]
    findings: list[RunFinding]
    instructions: int

    def floats(self, register: str) -> list[float]:
        """Each lane of a register as an f32. A scalar register gives one."""
        held = self.registers[register]
        lanes = held if isinstance(held, list) else [held]
        return list(struct.unpack(f"<{len(lanes)}f", struct.pack(f"<{len(lanes)}I", *lanes)))


def _number(register: str, value: Any) -> int | float:
    """NumPy's narrow types give their own bits. Its 64-bit ones are its defaults, and so count as Python's."""
    if hasattr(value, "dtype") and value.ndim == 0:
        value = value[()]
        if value.dtype.itemsize < 8:
            return int.from_bytes(value.tobytes(), "little")
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value)
    raise UsageError(f"{register}: a {type(value).__name__} is not a number")


def _setting(register: str, given: Any) -> str:
    """As `gfxasm eval --set` takes it."""
    if isinstance(given, str):
        return given
    if not isinstance(given, Iterable) or getattr(given, "ndim", None) == 0:
        return repr(_number(register, given))
    lanes = list(given)
    values = [_number(register, lane) for lane in lanes]
    # In [1, 2.5], the 1 is not meant as bits.
    if any(isinstance(value, float) for value in values):
        values = [float(lane) for lane in lanes]
    return repr(values)


def eval(
    code: str | Bytes,
    target: str,
    registers: Mapping[str, Any] | None = None,
    *,
    wave: int | None = None,
    check: bool = True,
    max_steps: int | None = None,
) -> Evaluation:
    """Runs source or machine code on one wave, whose registers start at 0. Ctrl-C stops it.

    In `registers`, a number sets every lane, and a list or an array sets lanes from 0. A Python float is an f32, or
    an f64 for a pair such as "v[0:1]". Findings raise `RunError`, unless `check` is false.
    """
    values = [(name, _setting(name, given)) for name, given in (registers or {}).items()]
    given = code if isinstance(code, str) else bytes(memoryview(code))
    document, described = _native.evaluate(given, target, wave, values, settings(max_steps=max_steps))
    report = json.loads(document)
    done = Evaluation(report["registers"], run_findings(described), report["instructions"])
    if check:
        raise_any(done.findings)
    return done
