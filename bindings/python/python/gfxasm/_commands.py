"""The commands that are run seldom, or on whole files and programs. Each starts the `gfxasm` command as a child."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import warnings
from collections.abc import Iterable
from typing import Any

from ._errors import CommandError
from ._inputs import Bytes, Names, Path, Paths, names, paths


def _line(command: str, operands: Iterable[Path], **options: object) -> list[str]:
    """A list repeats its flag. None and False leave it out."""
    flags = []
    for name, given in options.items():
        flag = "--" + name.replace("_", "-")
        for value in given if isinstance(given, list) else [given]:
            if value is not None and value is not False:
                text = os.fspath(value) if isinstance(value, os.PathLike) else value
                flags.append(flag if value is True else f"{flag}={text}")
    return [sys.executable, "-m", "gfxasm", command, *flags, "--", *(os.fspath(it) for it in operands)]


def _output(line: list[str], answers: tuple[int, ...] = (0,)) -> bytes:
    done = subprocess.run(line, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    message = done.stderr.decode(errors="replace").strip()
    if done.returncode not in answers:
        raise CommandError(message, done.returncode)
    if message and done.returncode == 0:
        warnings.warn(message, stacklevel=3)
    return done.stdout


def explain(instruction: str | Bytes, target: str | None = None, *, wave: int | None = None) -> dict[str, Any]:
    """What `gfxasm explain --json` says of a mnemonic, or of one instruction as text or as bytes."""
    text = instruction if isinstance(instruction, str) else bytes(instruction).hex(" ")
    answer: dict[str, Any] = json.loads(_output(_line("explain", [text], target=target, wave=wave, json=True)))
    return answer


def targets() -> list[dict[str, Any]]:
    """Each processor, as `gfxasm targets --json` gives it."""
    processors: list[dict[str, Any]] = json.loads(_output(_line("targets", [], json=True)))["processors"]
    return processors


def oracles(target: str | None = None, *, wave: int | None = None, llvm: Paths = ()) -> list[dict[str, Any]]:
    """Each LLVM that is named or found, and whether it can judge the target, as `gfxasm oracle --json` gives it."""
    line = _line("oracle", [], target=target, wave=wave, llvm=paths(llvm), json=True)
    found: list[dict[str, Any]] = json.loads(_output(line, answers=(0, 3)))["oracles"]
    return found


def new(folder: Path, target: str, *, wave: int | None = None) -> None:
    """Writes `kernel.s` and `launch.toml`: a small kernel and a launch that runs it. No file is replaced."""
    _output(_line("new", [folder], target=target, wave=wave))


def replace(file: Path, code_object: Path, output: Path, *, index: int | None = None, allow: Names = ()) -> None:
    """Writes a copy of a bundle or a host library with an edited code object in it. `output` may be `file`."""
    _output(_line("replace", [file, code_object], output=output, index=index, allow=names(allow)))


def hip(
    program: Paths,
    target: str,
    *,
    sanitize: bool = False,
    allow: Names = (),
    capture: Path | None = None,
    kernel: Names = (),
    capture_limit: int | None = None,
    findings: Path | None = None,
    jobs: int | None = None,
    seed: int | None = None,
    max_steps: int | None = None,
) -> int:
    """Runs a HIP program, given as a path or a list of words, with its kernels on the CPU. Gives the exit code.

    The program shares this one's standard streams. The options and the exit codes are those of `gfxasm hip`.
    """
    line = _line(
        "hip",
        paths(program),
        target=target,
        sanitize=sanitize,
        allow=names(allow),
        capture=capture,
        kernel=names(kernel),
        capture_limit=capture_limit,
        findings=findings,
        jobs=jobs,
        seed=seed,
        max_steps=max_steps,
    )
    return subprocess.run(line, check=False).returncode
