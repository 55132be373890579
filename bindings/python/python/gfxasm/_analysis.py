"""`size`, `graph` and `lift`."""

from __future__ import annotations

import json
import warnings
from dataclasses import dataclass
from typing import Literal

from . import _native
from ._errors import LiftWarning, UsageError
from ._files import Input, natives_of, only_object
from ._inputs import Path, decoded
from ._launch import settings
from ._records import record


@dataclass(frozen=True)
class FunctionSize:
    """One function, as `gfxasm size` counts it. `code_bytes` has the literals, but not the padding after it."""

    name: str | None
    code_bytes: int
    kernel: bool
    address: int
    instructions: int
    literal_bytes: int
    extension_bytes: int
    unknown_bytes: int
    padding_bytes: int
    mix: dict[str, int]
    prefetch: dict[str, int] | None
    target: str


def size(file: Input, target: str | None = None, *, kernel: str | None = None) -> list[FunctionSize]:
    """The exact bytes of each function, or of those whose name fits a pattern with `*` and `?`."""
    sizes = [
        record(FunctionSize, members, target=native.target())
        for native in natives_of(file, target)
        for members in json.loads(native.size_json(kernel))
    ]
    if kernel is not None and not sizes:
        raise UsageError(f"no function fits {kernel!r}")
    return sizes


def graph(
    file: Input,
    target: str | None = None,
    *,
    kernel: str | None = None,
    format: Literal["dot", "html", "json"] | None = None,
    launch: Path | None = None,
    seed: int = 0,
    max_steps: int | None = None,
    max_memory: int | None = None,
) -> str:
    """Control flow, loops and register pressure, as a document. The default is DOT.

    With a `launch` file it is HTML, and shows the counts and findings of that run.
    """
    natives = natives_of(file, target)
    if launch is None:
        return _native.graph(natives, format or "dot", kernel)
    return _native.graph_run(natives, kernel, launch, settings(seed, max_steps, max_memory), format or "html")


def lift(file: Input, target: str | None = None, *, portable: bool = False) -> str:
    """Editable source from which `assemble_hsaco` rebuilds the identical code object.

    With `portable`, llvm-mc takes it too, and only the code is the same. What limits editing is a `LiftWarning`.
    """
    source, limits = only_object(file, target)._native.lift(portable)
    for limit in limits:
        warnings.warn(limit, LiftWarning, stacklevel=2)
    return decoded(source)
