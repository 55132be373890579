"""Assemble, decode, inspect, verify and run AMD GPU machine code, with no GPU and no LLVM inside.

Long work lets other threads run.
"""

from . import _native
from ._analysis import FunctionSize, graph, lift, size
from ._arguments import Lds
from ._code import Mismatch, assemble_hsaco, compare, decode, disassemble
from ._commands import explain, hip, new, oracles, replace, targets
from ._diff import BufferDifference, Change, DiffReport, FunctionDifference, RunDiffReport, diff, diff_run
from ._errors import (
    AssemblyError,
    AssemblyWarning,
    CommandError,
    Diagnostic,
    Error,
    FormatError,
    LiftWarning,
    UsageError,
    VerifyWarning,
)
from ._eval import Evaluation
from ._eval import eval as eval  # Not in __all__, where it would hide the built-in.
from ._files import Argument, CheckReport, CodeObject, File, Finding, Kernel, Unchecked, check
from ._files import open as open  # The same.
from ._fix import Fixed, Insertion, Refusal, fix
from ._launch import RunError, RunFinding, Trace, UnsupportedError
from ._native import Instruction, Operand, assemble
from ._run import RunReport, run
from ._verify import VerifyReport, replay, verify

__version__ = _native.VERSION
__all__ = [
    "Argument",
    "AssemblyError",
    "AssemblyWarning",
    "BufferDifference",
    "Change",
    "CheckReport",
    "CodeObject",
    "CommandError",
    "Diagnostic",
    "DiffReport",
    "Error",
    "Evaluation",
    "File",
    "Finding",
    "Fixed",
    "FormatError",
    "FunctionDifference",
    "FunctionSize",
    "Insertion",
    "Instruction",
    "Kernel",
    "Lds",
    "LiftWarning",
    "Mismatch",
    "Operand",
    "Refusal",
    "RunDiffReport",
    "RunError",
    "RunFinding",
    "RunReport",
    "Trace",
    "Unchecked",
    "UnsupportedError",
    "UsageError",
    "VerifyReport",
    "VerifyWarning",
    "assemble",
    "assemble_hsaco",
    "check",
    "compare",
    "decode",
    "diff",
    "diff_run",
    "disassemble",
    "explain",
    "fix",
    "graph",
    "hip",
    "lift",
    "new",
    "oracles",
    "replace",
    "replay",
    "run",
    "size",
    "targets",
    "verify",
]
