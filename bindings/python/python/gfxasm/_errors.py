"""What the package raises and warns of."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterable
from typing import Any, NamedTuple


class Error(Exception):
    """Any error of gfxasm's own. A file that cannot be opened raises OSError."""


class UsageError(Error, ValueError):
    """An unknown processor, or arguments that cannot be met."""


class FormatError(Error):
    """Bytes that are not what they should be."""


class CommandError(Error):
    """A command that a function has started has failed. This has its message and its `exit_code`."""

    def __init__(self, message: str, exit_code: int) -> None:
        super().__init__(message, exit_code)
        self.exit_code = exit_code

    def __str__(self) -> str:
        return str(self.args[0])


class Diagnostic(NamedTuple):
    """One error or warning in source. Lines and columns count from 1, and columns count bytes."""

    severity: str
    message: str
    file: str | None
    line: int | None
    column: int | None
    hint: str | None


class AssemblyError(Error):
    """Source has errors. `diagnostics` has them all, and the other attributes are the first one's."""

    def __init__(self, text: str, diagnostics: Iterable[tuple[Any, ...]]) -> None:
        self.diagnostics = [Diagnostic(*fields) for fields in diagnostics] or _read_back(text)
        super().__init__(text, self.diagnostics)
        errors = (diagnostic for diagnostic in self.diagnostics if diagnostic.severity == "error")
        first = next(errors, Diagnostic("error", text, None, None, None, None))
        self.message, self.file, self.line, self.column = first.message, first.file, first.line, first.column

    def __str__(self) -> str:
        return str(self.args[0])


def _read_back(text: str) -> list[Diagnostic]:
    """`verify` gives its diagnostics only as they are printed."""
    found = re.findall(r"^(.+?):(\d+):(\d+): (error|warning): (.*)$", text, re.MULTILINE)
    return [Diagnostic(kind, cause, file, int(line), int(column), None) for file, line, column, kind, cause in found]


class AssemblyWarning(UserWarning):
    """A warning from source that assembled, or the text of a `.print`."""


class LiftWarning(UserWarning):
    """Something that limits the editing of lifted source, or that portable source lacks."""


class VerifyWarning(UserWarning):
    """A warning that `gfxasm verify` would print."""


def warn(text: str) -> None:
    warnings.warn(text, AssemblyWarning, stacklevel=2)
