"""Times the package's small calls. Each figure is CPU time, the best of five runs. It needs NumPy."""

import time
import timeit
from collections.abc import Callable
from pathlib import Path

import gfxasm
import numpy as np

EXAMPLES = Path(__file__).parents[2] / "examples"


def seconds(call: Callable[[], object], number: int) -> float:
    # The garbage collector stays on, as in a user's program.
    return min(timeit.repeat(call, "import gc; gc.enable()", time.process_time, number=number)) / number


def time_assembling() -> None:
    for text, target in [("s_endpgm", "gfx1170"), ("v_fma_f32 v0, -v1, s2, 1.0", "gfx942")]:
        each = seconds(lambda text=text, target=target: gfxasm.assemble(text, target), 100_000)
        print(f"{each * 1e6:8.2f} us   assemble {text}")


def time_decoding() -> None:
    """The code is saxpy's, repeated to a million instructions."""
    kernel = gfxasm.decode(gfxasm.open(EXAMPLES / "saxpy.s"))
    times = 1_000_000 // len(kernel)
    code = b"".join(map(bytes, kernel)) * times
    for name, read in [
        ("decode", lambda: gfxasm.decode(code, "gfx942")),
        ("and each operation", lambda: sum(1 for it in gfxasm.decode(code, "gfx942") if it.operation)),
        ("and each list of operands", lambda: sum(len(it.operands) for it in gfxasm.decode(code, "gfx942"))),
        ("and the registers", lambda: sum(len(it.reads) + len(it.writes) for it in gfxasm.decode(code, "gfx942"))),
    ]:
        print(f"{times * len(kernel) / seconds(read, 1) / 1e6:8.2f} M/s  {name}")


def time_launching() -> None:
    """saxpy on 64 elements, from an open file. It requires groups of four waves, so that is taken out for one."""
    source = (EXAMPLES / "saxpy.s").read_text()
    one_wave = source.replace("[256, 1, 1]", "[64, 1, 1]")
    arguments = [np.uint32(64), np.float32(2), np.ones(64, np.float32), np.zeros(64, np.float32)]
    for name, text, size in [("one wave", one_wave, 64), ("four waves", source, 256)]:
        file = gfxasm.open(text)
        each = seconds(lambda file=file, size=size: gfxasm.run(file, group_size=size, arguments=arguments), 2_000)
        print(f"{each * 1e6:8.2f} us   run {name}")


if __name__ == "__main__":
    time_assembling()
    time_decoding()
    time_launching()
