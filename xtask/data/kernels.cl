// Input of `cargo xtask mutations`: matrix kernels and their usual neighbours. They need no device library.

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

typedef float float32 __attribute__((ext_vector_type(32)));

#define LANE __builtin_amdgcn_workitem_id_x()
#define GROUP __builtin_amdgcn_workgroup_id_x()
#define ITEM (GROUP * 256 + LANE)
#define UNROLL _Pragma("unroll")

static void meet(void) {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

#define SHUFFLED(x, control) as_float(__builtin_amdgcn_update_dpp(0, as_int(x), control, 15, 15, false))

static float row_maximum(float x) {
    x = __builtin_fmaxf(x, SHUFFLED(x, 0x111));
    x = __builtin_fmaxf(x, SHUFFLED(x, 0x112));
    x = __builtin_fmaxf(x, SHUFFLED(x, 0x114));
    x = __builtin_fmaxf(x, SHUFFLED(x, 0x118));
    return as_float(__builtin_amdgcn_readlane(as_int(x), 15));
}

// Four kernels around one matrix instruction: `step(a, b, c)` multiplies two `In` and adds a `Sum`.
#define MATRIX_KERNELS(name, In, Sum, Element, step)                                                           \
    kernel void name##_direct(global const In *a, global const In *b, global Sum *c, int depth) {              \
        Sum sum = c[ITEM];                                                                                     \
        for (int k = 0; k < depth; k++) sum = step(a[k * 256 + LANE], b[k * 256 + ITEM], sum);                 \
        c[ITEM] = sum;                                                                                         \
    }                                                                                                          \
    kernel void name##_tiled(global const In *a, global const In *b, global Sum *c, int depth, Element by) {   \
        local In tile_a[512], tile_b[512];                                                                     \
        Sum sum[2][2] = {0};                                                                                   \
        In next_a = a[ITEM], next_b = b[ITEM];                                                                 \
        for (int k = 1; k < depth; k++) {                                                                      \
            tile_a[k % 2 * 256 + LANE] = next_a;                                                               \
            tile_b[k % 2 * 256 + LANE] = next_b;                                                               \
            next_a = a[k * 256 + ITEM];                                                                        \
            next_b = b[k * 256 + ITEM];                                                                        \
            meet();                                                                                            \
            UNROLL for (int part = 0; part < 8; part++) {                                                      \
                int row = part % 2, column = part / 2 % 2, from = k % 2 * 256 + part / 4 * 128 + LANE % 64;    \
                sum[row][column] = step(tile_a[from + row * 64], tile_b[from + column * 64], sum[row][column]);\
            }                                                                                                  \
        }                                                                                                      \
        UNROLL for (int part = 0; part < 4; part++) c[ITEM * 4 + part] += by * sum[part % 2][part / 2];        \
    }                                                                                                          \
    kernel void name##_chained(global const In *a, global Sum *c, int rounds) {                                \
        In x = a[ITEM], y = a[ITEM + 256];                                                                     \
        Sum sum = 0;                                                                                           \
        for (int round = 0; round < rounds; round++) {                                                         \
            sum = step(x, y, sum);                                                                             \
            __builtin_memcpy(&x, &sum, sizeof x < sizeof sum ? sizeof x : sizeof sum);                         \
            sum = step(y, x, c[round * 256 + LANE]);                                                           \
            if (round & 2) c[round * 256 + ITEM] = sum;                                                        \
        }                                                                                                      \
        c[ITEM] = sum;                                                                                         \
    }                                                                                                          \
    kernel void name##_softmax(global const In *q, global const In *k, global Sum *out, int keys) {            \
        In query = q[ITEM];                                                                                    \
        Sum total = 0;                                                                                         \
        float most = -1e30f, weight = 0;                                                                       \
        for (int key = 0; key < keys; key++) {                                                                 \
            Sum score = step(query, k[key * 256 + LANE], (Sum)0);                                              \
            float higher = __builtin_fmaxf(most, row_maximum(((Element *)&score)[0]));                         \
            float decay = __builtin_amdgcn_exp2f(most - higher);                                               \
            UNROLL for (int at = 0; at < sizeof(Sum) / sizeof(Element); at++) {                                \
                float share = __builtin_amdgcn_exp2f((float)((Element *)&score)[at] - higher);                 \
                ((Element *)&total)[at] = ((Element *)&total)[at] * decay + share;                             \
                weight += share;                                                                               \
            }                                                                                                  \
            total = step(query, k[key * 256 + ITEM], total);                                                   \
            most = higher;                                                                                     \
        }                                                                                                      \
        out[ITEM] = total * (Element)(1 / weight);                                                             \
    }

#define MFMA(shape, In, Sum, Element)                                                                          \
    static Sum shape(In a, In b, Sum c) { return __builtin_amdgcn_mfma_##shape(a, b, c, 0, 0, 0); }            \
    MATRIX_KERNELS(shape, In, Sum, Element, shape)

#if defined __gfx908__ || defined __gfx90a__ || defined __gfx942__ || defined __gfx950__
MFMA(f32_4x4x1f32, float, float4, float)
MFMA(f32_16x16x4f32, float, float4, float)
MFMA(f32_32x32x2f32, float, float16, float)
MFMA(f32_4x4x4f16, half4, float4, float)
MFMA(f32_16x16x16f16, half4, float4, float)
MFMA(f32_32x32x8f16, half4, float16, float)
MFMA(f32_32x32x4f16, half4, float32, float)
MFMA(i32_16x16x4i8, int, int16, int)
#ifndef __gfx908__
MFMA(f32_16x16x16bf16_1k, short4, float4, float)
MFMA(f64_16x16x4f64, double, double4, double)
MFMA(f64_4x4x4f64, double, double, double)
#endif
#if defined __gfx942__ || defined __gfx950__
MFMA(f32_32x32x16_fp8_fp8, long, float16, float)
MFMA(i32_16x16x32_i8, long, int4, int)
#endif
#elif defined __gfx1250__
#define WMMA(a, b, c) __builtin_amdgcn_wmma_f32_16x16x32_f16(false, a, false, b, 0, c, false, false)
MATRIX_KERNELS(wmma_f16, half16, float8, float, WMMA)
#elif defined __GFX12__
MATRIX_KERNELS(wmma_f16, half8, float8, float, __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12)
MATRIX_KERNELS(wmma_bf16, short8, float8, float, __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12)
MATRIX_KERNELS(wmma_fp8, int2, float8, float, __builtin_amdgcn_wmma_f32_16x16x16_fp8_fp8_w32_gfx12)
#elif defined __GFX11__
MATRIX_KERNELS(wmma_f16, half16, float8, float, __builtin_amdgcn_wmma_f32_16x16x16_f16_w32)
MATRIX_KERNELS(wmma_bf16, short16, float8, float, __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32)
#endif

// The same four without a matrix unit.
#define PRODUCT(a, b, c) ((a) * (b).yzwx + (c))
MATRIX_KERNELS(plain, float4, float4, float, PRODUCT)

#if !defined __gfx1250__ && (defined __gfx908__ || defined __gfx90a__ || defined __gfx942__ || defined __gfx950__ || \
                             defined __gfx1030__ || defined __GFX11__ || defined __GFX12__)
static float2 dot_step(half4 a, half4 b, float2 c) {
    return (float2)(__builtin_amdgcn_fdot2(a.lo, b.lo, c.x, false), __builtin_amdgcn_fdot2(a.hi, b.hi, c.y, false));
}
MATRIX_KERNELS(dot, half4, float2, float, dot_step)
#endif

kernel void sparse_rows(global const int *starts, global const int *columns, global const double *values,
                        global const double *x, global double *y) {
    double sum = 0;
    for (int at = starts[ITEM]; at < starts[ITEM + 1]; at++) sum += values[at] * x[columns[at]];
    y[ITEM] = sum / __builtin_sqrt(y[ITEM]);
}

kernel void stencil(global const float *in, global float *out, constant float *weights, int width) {
    float sum = 0;
    UNROLL for (int at = 0; at < 25; at++) sum += weights[at] * in[ITEM + at / 5 * width + at % 5];
    out[ITEM] = sum / weights[25];
}

kernel void search(global const ulong *sorted, global const ulong *wanted, global uint *found, uint count) {
    uint low = 0, high = count;
    while (low < high) {
        uint middle = (low + high) / 2;
        if (sorted[middle] < wanted[ITEM]) low = middle + 1; else high = middle;
    }
    found[ITEM] = low % count;
}

kernel void scan(global int *values) {
    local int shared[256];
    shared[LANE] = values[ITEM];
    UNROLL for (int step = 1; step < 256; step *= 2) {
        meet();
        int earlier = LANE >= step ? shared[LANE - step] : 0;
        meet();
        shared[LANE] += earlier;
    }
    values[ITEM] = shared[255 - LANE];
}

kernel void normalize_halves(global half8 *rows, global const uchar4 *scales) {
    half8 row = rows[ITEM];
    float squares = 0;
    UNROLL for (int at = 0; at < 8; at++) squares += (float)row[at] * row[at];
    uchar4 scale = scales[ITEM];
    half by = __builtin_amdgcn_rsqf(row_maximum(squares)) * (scale.x + scale.y * scale.z - scale.w);
    rows[ITEM] = row * by / rows[ITEM + 1];
}

kernel void either_space(global float *far, global const int *order, int count) {
    local float near[256];
    float own[32];
    near[LANE] = far[ITEM];
    for (int at = 0; at < 32; at++) own[order[at] & 31] = far[at * count];
    meet();
    float *from = order[ITEM] > 0 ? (float *)near : (float *)far, sum = 0;
    for (int at = 0; at < count; at++) sum += from[at] * from[at + LANE] + own[order[at + LANE] & 31];
    far[ITEM] = sum;
}

// Copies between memory and LDS, in the processor's own manner.
#if defined __gfx1250__
#define COPY(to, from) __builtin_amdgcn_global_load_async_to_lds_b32((global int *)(from), (local int *)(to) + LANE, 0, 0)
#define COPIES_LEFT(count) __builtin_amdgcn_s_wait_asynccnt(count)
#elif defined __gfx90a__ || defined __gfx942__ || defined __gfx950__
#define COPY(to, from) __builtin_amdgcn_global_load_lds((global int *)(from), (to) + __builtin_amdgcn_readfirstlane(LANE), 4, 0, 0)
#define COPIES_LEFT(count) __builtin_amdgcn_s_waitcnt(0xf70 | count)
#endif

#ifdef COPY
kernel void copied_once(global int *values) {
    local int tile[256];
    COPY(tile, values + ITEM);
    COPIES_LEFT(0);
    meet();
    values[ITEM] = tile[255 - LANE];
}

kernel void copied_for_one_wave(global int *values) {
    local int tile[512];
    COPY(tile, values + ITEM);
    COPY(tile + 256, values + ITEM + 256);
    COPIES_LEFT(0);
    values[ITEM] = tile[LANE ^ 1] * tile[256 + (LANE ^ 2)];
}

kernel void copied_each_round(global int *values, global const int *weights, int rounds) {
    local int tile[256];
    int sum = 0;
    _Pragma("nounroll") for (int round = 0; round < rounds; round++) {
        COPY(tile, values + round * 256 + LANE);
        COPIES_LEFT(0);
        meet();
        sum += tile[LANE] * tile[255 - LANE] * weights[round * 256 + ITEM];
        meet();
    }
    values[ITEM] = sum;
}

kernel void copied_ahead(global int *values, local int *tiles, int rounds) {
    int sum = 0;
    COPY(tiles, values + LANE);
    _Pragma("nounroll") for (int round = 0; round < rounds; round++) {
        COPIES_LEFT(0);
        meet();
        COPY(tiles + (round + 1) % 2 * 256, values + (round + 1) * 256 + LANE);
        sum = sum * 3 + tiles[round % 2 * 256 + 255 - LANE];
    }
    values[ITEM] = sum;
}
#endif

#ifdef __gfx1250__
kernel void copied_out(global int *values) {
    local int tile[256];
    UNROLL for (int round = 0; round < 3; round++) {
        tile[255 - LANE] = LANE * round;
        meet();
        __builtin_amdgcn_global_store_async_from_lds_b32(values + round * 256 + ITEM, tile + LANE, 0, 0);
        if (round < 2) COPIES_LEFT(0), meet();
    }
}

kernel void tensor_tiles(global int *values, int4 first, int8 rest, int rounds) {
    local int tile[256];
    int sum = 0;
    _Pragma("nounroll") for (int round = 0; round < rounds; round++) {
        __builtin_amdgcn_tensor_load_to_lds_d2((int4)(first.x, (int)(ulong)tile, first.z + round * 1024, first.w), rest, 0);
        __builtin_amdgcn_s_wait_tensorcnt(0);
        meet();
        sum = sum * 3 + tile[255 - LANE];
        meet();
    }
    values[ITEM] = sum;
}
#endif
