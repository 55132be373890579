// Input of `cargo xtask fixes`. Each kernel changes one buffer of 4,096 words, in two groups of 128 work-items.

typedef unsigned u32;
typedef unsigned long long u64;
#define GLOBAL __attribute__((address_space(1)))
#define SHARED static __attribute__((address_space(3), loader_uninitialized))
#define KERNEL(name) __attribute__((amdgpu_kernel, visibility("protected"))) void name(GLOBAL u32 *data, u32 count)
#define CALLED static __attribute__((noinline))
#define LANE __builtin_amdgcn_workitem_id_x()
#define ITEM (__builtin_amdgcn_workgroup_id_x() * 128 + LANE)
// The part of the buffer that no kernel writes.
#define INPUT(at) data[1024 + (at) % 3072]

static void meet(void) {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

KERNEL(chase) {
    u32 ahead = INPUT(ITEM), sum = 0;
    for (u32 round = 0; round < count + ITEM % 4; round++) {
        u32 now = ahead;
        ahead = INPUT(now);
        if (now & 4) sum += INPUT(now >> 8) / (now % 7 + 1);
        else if (now & 8) sum ^= (u64)now * INPUT(round) >> 29;
    }
    data[ITEM] = sum + ahead;
}

KERNEL(reduce) {
    SHARED u32 sums[128];
    sums[LANE] = INPUT(ITEM);
    for (u32 half = 64; half; half /= 2) {
        meet();
        if (LANE < half) sums[LANE] += sums[LANE + half];
    }
    meet();
    data[ITEM] = sums[0] ^ LANE;
}

KERNEL(rotate) {
    SHARED u32 ring[128];
    u32 own = INPUT(ITEM);
    for (u32 round = 0; round < count; round++) {
        ring[LANE] = own;
        meet();
        own = own * 5 + ring[(LANE + 65 + round) % 128];
        meet();
    }
    data[ITEM] = own;
}

KERNEL(tally) {
    SHARED u32 bins[16];
    if (LANE < 16) bins[LANE] = 0;
    meet();
    __scoped_atomic_fetch_add(&bins[INPUT(ITEM) % 16], LANE, __ATOMIC_RELAXED, __MEMORY_SCOPE_WRKGRP);
    meet();
    __scoped_atomic_fetch_add(data + LANE % 16, bins[LANE / 8], __ATOMIC_ACQ_REL, __MEMORY_SCOPE_DEVICE);
}

KERNEL(floats) {
    float x = INPUT(ITEM) % 1000 + 1, y = INPUT(ITEM + 256) % 77 + 1;
    for (u32 round = 0; round < count; round++) x = x > y ? __builtin_sqrtf(x) / y + 3 : x * y / (round + 1);
    data[ITEM] = x * 4096 + __builtin_amdgcn_readlane(x, 3) + __builtin_amdgcn_readfirstlane(y);
}

struct record { u64 key; unsigned short parts[6]; };
static const u32 primes[8] = {2, 3, 5, 7, 11, 13, 17, 19};

CALLED struct record stir(struct record old, u32 by) {
    old.parts[by % 6] += primes[by / 6 % 8];
    old.key = old.key * 31 + old.parts[old.key % 6];
    return old;
}

CALLED u32 climb(u32 steps, u32 x) {
    volatile u32 kept = x + steps;
    return steps ? climb(steps - 1, x * 3) * 5 ^ kept : x;
}

CALLED u32 bump(u32 *place) { return ++*place; }
CALLED u32 halve(u32 *place) { return *place /= 2; }
static u32 (*const changes[2])(u32 *) = {bump, halve};

KERNEL(calls) {
    SHARED u32 near[128];
    u32 x = INPUT(ITEM), own[9];
    struct record record = {x, {1, 2, 3, 4, 5, 6}};
    near[LANE] = data[ITEM] = x >> 3;
    for (u32 at = 0; at < 9; at++) own[at] = INPUT(x + at);
    for (u32 round = 0; round < count; round++) {
        record = stir(record, own[x % 9]);
        u32 *place = x & 16 ? (u32 *)near + LANE : x & 32 ? own + round % 9 : (u32 *)data + ITEM;
        x += changes[x >> 7 & 1](place) + climb(x & 3, round);
    }
    data[ITEM] += x + record.key + near[LANE];
}

#if defined __gfx908__ || defined __gfx90a__ || defined __gfx942__ || defined __gfx950__
KERNEL(products) {
    float __attribute__((ext_vector_type(4))) sum = 0;
    for (u32 round = 0; round < count; round++) {
        sum = __builtin_amdgcn_mfma_f32_16x16x4f32(INPUT(ITEM + round) % 9, (int)sum.y % 5 + 1, sum, 0, 0, 0);
    }
    data[ITEM] = sum.x + sum.y + sum.z + sum.w;
}
#endif

#if defined __gfx942__ || defined __gfx950__ || defined __gfx1250__
KERNEL(copies) {
    SHARED u32 tile[128];
    u32 sum = 0;
    for (u32 round = 0; round < count; round++) {
#ifdef __gfx1250__
        __builtin_amdgcn_global_load_async_to_lds_b32((GLOBAL int *)&INPUT(round * 128 + LANE), (__attribute__((address_space(3))) int *)tile + LANE, 0, 0);
        __builtin_amdgcn_s_wait_asynccnt(0);
#else
        __builtin_amdgcn_global_load_lds(&INPUT(round * 128 + LANE), tile + __builtin_amdgcn_readfirstlane(LANE), 4, 0, 0);
        __builtin_amdgcn_s_waitcnt(0xf70);
#endif
        meet();
        sum = sum * 3 + tile[127 - LANE];
        meet();
    }
    data[ITEM] = sum;
}
#endif
