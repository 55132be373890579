"""The forms in which callers give files, text and lists."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import NamedTuple, Union

from . import _native

Path = Union[str, "os.PathLike[str]"]
Paths = Union[Path, Iterable[Path]]
Names = Union[str, Iterable[str]]
Bytes = Union[bytes, bytearray, memoryview]
Contents = Union[Bytes, Path]


class Reading(NamedTuple):
    """How source is assembled."""

    target: str | None
    wave: int | None
    include: list[Path]
    defines: dict[str, int]


def reading(target: str | None, wave: int | None, include: Paths, defines: Mapping[str, int] | None) -> Reading:
    return Reading(target, wave, paths(include), dict(defines or {}))


def paths(given: Paths) -> list[Path]:
    return [given] if isinstance(given, (str, os.PathLike)) else list(given)


def names(given: Names) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def encoded(text: str) -> bytes:
    """Source may hold bytes that are not UTF-8, and they survive `decoded` and this."""
    return text.encode(errors="surrogateescape")


def decoded(source: bytes) -> str:
    return source.decode(errors="surrogateescape")


def contents(given: Contents) -> bytes | Path:
    """A string is a path, unless it has a line break, or starts with a mnemonic and names no file."""
    if isinstance(given, os.PathLike):
        return given
    if not isinstance(given, str):
        return given if isinstance(given, bytes) else bytes(memoryview(given))
    is_instruction = any(_native.is_mnemonic(word) for word in encoded(given).split()[:1])
    return encoded(given) if "\n" in given or (is_instruction and not os.path.exists(given)) else given
