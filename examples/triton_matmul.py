"""Compiles a Triton kernel for a GPU that this machine need not have, runs it on the CPU, and compares with NumPy.

pip install numpy triton
python examples/triton_matmul.py gfx942
"""

import argparse

import gfxasm
import numpy as np
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget

ROWS, COLUMNS, DEPTH = 128, 192, 96
TILE, STEP = 64, 32


@triton.jit
def matmul(
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    columns: tl.tensor,
    depth: tl.tensor,
    TILE: tl.constexpr,
    STEP: tl.constexpr,
) -> None:
    """c = a @ b, with one tile of c for each group."""
    row = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    column = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, depth, STEP):
        inner = start + tl.arange(0, STEP)
        total += tl.dot(tl.load(a + row * depth + inner[None, :]), tl.load(b + inner[:, None] * columns + column))
    tl.store(c + row * columns + column, total)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("processor", nargs="?", default="gfx942")
    processor = parser.parse_args().processor

    constants = {"TILE": TILE, "STEP": STEP}
    signature = {"a": "*fp16", "b": "*fp16", "c": "*fp32", "columns": "i32", "depth": "i32"}
    source = triton.compiler.ASTSource(matmul, signature | dict.fromkeys(constants, "constexpr"), constants)
    compiled = triton.compile(source, target=GPUTarget("hip", processor, 64 if processor.startswith("gfx9") else 32))
    file = gfxasm.open(compiled.asm["hsaco"])
    (kernel,) = file.kernels

    random = np.random.default_rng(0)
    a = random.uniform(-1, 1, (ROWS, DEPTH)).astype(np.float16)
    b = random.uniform(-1, 1, (DEPTH, COLUMNS)).astype(np.float16)
    c = np.zeros((ROWS, COLUMNS), np.float32)
    # Triton adds pointers to scratch memory of its own, which this kernel does not use.
    added = [it for it in kernel.arguments[len(signature) :] if it.kind == "global_buffer"]
    report = gfxasm.run(
        file,
        groups=(ROWS // TILE, COLUMNS // TILE),
        group_size=compiled.metadata.num_warps * kernel.wave,
        lds=compiled.metadata.shared,
        arguments=[a, b, c, np.int32(COLUMNS), np.int32(DEPTH), *[None for _ in added]],
        sanitize=True,
        check=False,
    )
    # A compiler's code can have faults too, and a missing wait changes no result on the model.
    if report.findings:
        print(f"{len(report.findings)} findings, of which the first is {report.findings[0]}")

    np.testing.assert_allclose(c, a.astype(np.float32) @ b.astype(np.float32), atol=1e-3)
    products = {it.mnemonic for it in gfxasm.decode(file) if it.operation.startswith("matrix")}
    print(f"{processor}: the same as NumPy, after {report.instructions} wave instructions with {', '.join(products)}")


if __name__ == "__main__":
    main()
