"""Dataclasses from the JSON that the commands print."""

from __future__ import annotations

from dataclasses import fields
from typing import Any, TypeVar

_Record = TypeVar("_Record")


def record(kind: type[_Record], members: dict[str, Any], **others: Any) -> _Record:
    """A field that the JSON leaves out is None."""
    given = {**members, **others}
    return kind(**{field.name: given.get(field.name) for field in fields(kind)})  # type: ignore[arg-type]
