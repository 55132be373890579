; What the compiler meant to emit, with the operand widths that the bytes cannot show.
v_wmma_f32_16x16x16_bf16 v[24:31], v[8:11], v[16:19], 0
