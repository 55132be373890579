// Kernels that all take one launch: two groups of 256, a buffer of 2,048 words for results, and one of random words.
// A line of dashes stands between them, and each is compiled with what comes before the first.
#define ITEM __builtin_amdgcn_workitem_id_x()
#define GROUP __builtin_amdgcn_workgroup_id_x()
#define ID (GROUP * 256 + ITEM)
#define KERNEL(name) __attribute__((reqd_work_group_size(256, 1, 1))) kernel void name(global uint *out, global const uint *in)
#define BARRIER() \
  (__builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"), __builtin_amdgcn_s_barrier(), \
   __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"))
typedef unsigned uint;
// ----
KERNEL(reduce) {
  local uint sums[256];
  sums[ITEM] = in[ID] + in[ID + 512];
  for (uint step = 128; step >= 32; step /= 2) {
    BARRIER();
    if (ITEM < step) sums[ITEM] += sums[ITEM + step];
  }
  BARRIER();
  out[ID] = sums[ITEM & 31];
}
// ----
KERNEL(transpose) {
  local uint tile[16][17];
  for (uint pass = 0; pass < 3; pass++) {
    tile[ITEM / 16][ITEM % 16] = in[512 * pass + ID];
    BARRIER();
    out[512 * pass + ID] = tile[ITEM % 16][ITEM / 16];
    BARRIER();
  }
}
// ----
KERNEL(product) {
  local float a[16][16], b[16][16];
  uint x = ITEM % 16, y = ITEM / 16;
  float sum = 0;
#pragma nounroll
  for (uint k = 0; k < 3; k++) {
    a[y][x] = in[256 * k + ID] & 15, b[y][x] = in[1024 + 256 * k + ITEM] & 15;
    BARRIER();
    for (uint i = 0; i < 16; i++) sum += a[y][i] * b[i][x];
    BARRIER();
  }
  out[ID] = sum;
}
// ----
KERNEL(stencil) {
  local unsigned short rows[2][258];
  rows[0][ITEM + 1] = in[ID];
  if (ITEM < 4) rows[ITEM / 2][ITEM % 2 * 257] = 0;
  for (uint pass = 0; pass < 4; pass++) {
    BARRIER();
    local unsigned short *from = rows[pass % 2] + ITEM;
    rows[1 - pass % 2][ITEM + 1] = from[0] + 3 * from[1] + from[2];
  }
  out[ID] = rows[0][ITEM + 1];
}
// ----
KERNEL(histogram) {
  local uint bins[256];
  bins[255 - ITEM] = 0;
  BARRIER();
  for (uint word = in[ID], byte = 0; byte < 4; byte++)
    __scoped_atomic_fetch_add(&bins[word >> 8 * byte & 255], 1, __ATOMIC_RELAXED, __MEMORY_SCOPE_WRKGRP);
  BARRIER();
  out[ID] = bins[ITEM];
}
// ----
KERNEL(chase) {
  uint at = ID, sum = in[GROUP] + in[GROUP + 7];
  for (uint steps = in[ID] % 5 + 1; steps; steps--) {
    uint next = in[at % 2048], other = in[(at + 99) % 2048];
    sum += next & 1 ? other : in[other % 2048];
    at = next;
  }
  out[ID] = sum;
  out[ID + 512] = in[in[GROUP] % 2048];
}
// ----
KERNEL(table) {
  uint own[12];
  for (uint i = 0; i < 12; i++) own[i] = in[(ID + 131 * i) % 2048];
  for (uint i = 0; i < 3; i++) own[own[i] % 12] += i;
  out[ID] = own[in[ID] % 12] ^ own[ITEM % 12];
}
