"""Python's values as a kernel's arguments. Whatever could be meant in two ways is refused."""

from __future__ import annotations

import ctypes
import sys
from dataclasses import dataclass
from typing import Any, Union

from ._errors import UsageError
from ._launch import count


@dataclass(frozen=True)
class Lds:
    """A pointer to so many bytes of LDS, as OpenCL's `local` arguments are."""

    lds_bytes: int

    def __post_init__(self) -> None:
        count("lds_bytes", self.lds_bytes)


# The tuple is memory: its address, its size, and whether it is writable.
Native = Union[tuple[int, int, bool], bytes, Lds, int]

_CTYPES_VALUES = (ctypes._SimpleCData, ctypes.Structure, ctypes.Union)


def natives(arguments: list[object], kept: list[object]) -> list[Native]:
    """Addresses hold for as long as `arguments` and `kept` live."""
    # Whoever has made an array has imported NumPy, so the package need not depend on it.
    numpy, converted = sys.modules.get("numpy"), []
    for number, argument in enumerate(arguments, 1):
        try:
            converted.append(_native(argument, numpy, kept))
        except UsageError as error:
            raise UsageError(f"argument {number}: {error}") from None
    return converted


def _native(argument: Any, numpy: Any, kept: list[object]) -> Native:
    # First, since some of NumPy's numbers are Python's too.
    if numpy is not None and isinstance(argument, (numpy.ndarray, numpy.generic)):
        _check_elements(argument.dtype)
        return _array(argument) if isinstance(argument, numpy.ndarray) else bytes(argument.tobytes())
    if argument is None:
        return 0
    if isinstance(argument, (bool, float)) or (isinstance(argument, int) and not 0 <= argument < 1 << 64):
        example = "np.float32" if isinstance(argument, float) else "np.int32"
        raise UsageError(f"a Python {type(argument).__name__} has no width; write a type, as in {example}({argument})")
    if isinstance(argument, (int, bytes, Lds)):
        return argument
    if isinstance(argument, _CTYPES_VALUES):
        return bytes(argument)
    return _buffer(argument, kept)


def _check_elements(dtype: Any) -> None:
    if dtype.hasobject or dtype.kind in "UT":
        raise UsageError(f"its type is {dtype}, and a kernel needs numbers")
    if not dtype.isnative:
        raise UsageError(f"its type is {dtype}, and a GPU is little-endian; use a.astype(a.dtype.newbyteorder('='))")


def _array(array: Any) -> Native:
    if not array.flags.c_contiguous:
        raise UsageError(
            "the array is not C-contiguous, and a kernel gets only an address; give np.ascontiguousarray(a) and read "
            "the result from that, or give the whole array and its strides"
        )
    address, is_read_only = array.__array_interface__["data"]
    return address, array.nbytes, not is_read_only


def _buffer(argument: Any, kept: list[object]) -> Native:
    try:
        view = memoryview(argument)
    except TypeError:
        kind = type(argument).__name__
        raise UsageError(f"a {kind} is no array, typed number or bytes; np.asarray(a, dtype) makes an array") from None
    if view.readonly or not view.c_contiguous or view.format.startswith((">", "!")) or view.format == "O":
        raise UsageError("a buffer that is not NumPy's must be writable and contiguous, with little-endian numbers")
    # While this lives, the buffer cannot be resized.
    window = (ctypes.c_char * view.nbytes).from_buffer(view)
    kept.append(window)
    return ctypes.addressof(window), view.nbytes, True
