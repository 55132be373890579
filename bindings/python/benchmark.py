"""Times `assemble` on one small instruction: the best of five runs of 100,000 calls."""

import timeit

for text, target in [("s_endpgm", "gfx1170"), ("v_fma_f32 v0, -v1, s2, 1.0", "gfx942")]:
    runs = timeit.repeat(f"assemble({text!r}, {target!r})", "from gfxasm import assemble", number=100_000)
    print(f"{min(runs) * 10:.2f} us  {text}")
