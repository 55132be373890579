// Calls the runtime through HIP's own headers. With no argument it runs every case that is sound.
// An argument names one thing to do wrong.

// Headers before ROCm 7 need this, and clang no longer defines it.
#ifdef __GFX9__
#define __AMDGCN_WAVEFRONT_SIZE 64
#else
#define __AMDGCN_WAVEFRONT_SIZE 32
#endif
#include <hip/hip_runtime.h>

#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <thread>
#include <vector>

#define NEED(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(70)))
#define HIP(call) NEED((call) == hipSuccess)

template <class T> T *on_device(const std::vector<T> &values) {
    T *start;
    HIP(hipMalloc(&start, values.size() * sizeof(T)));
    HIP(hipMemcpy(start, values.data(), values.size() * sizeof(T), hipMemcpyHostToDevice));
    return start;
}

template <class T> bool holds(const T *start, const std::vector<T> &wanted) {
    std::vector<T> got(wanted.size());
    HIP(hipMemcpy(got.data(), start, got.size() * sizeof(T), hipMemcpyDeviceToHost));
    return got == wanted;
}

extern "C" __global__ void affine(int *data, int times, int plus) {
    data[threadIdx.x] = data[threadIdx.x] * times + plus;
}

__global__ void __launch_bounds__(128) with_lds(int *data) {
    __shared__ int words[4096];
    words[threadIdx.x] = data[threadIdx.x];
    __builtin_amdgcn_s_barrier();
    data[threadIdx.x] = words[blockDim.x - 1 - threadIdx.x];
}

static void properties() {
    hipDeviceProp_t device;
    HIP(hipGetDeviceProperties(&device, 0));
    NEED(!strcmp(device.gcnArchName, getenv("GFXASM_TARGET")) && device.arch.hasDoubles && !device.arch.hasSurfaceFuncs);
    const std::pair<hipDeviceAttribute_t, size_t> pairs[] = {
        {hipDeviceAttributeWarpSize, device.warpSize},
        {hipDeviceAttributeMaxThreadsPerBlock, device.maxThreadsPerBlock},
        {hipDeviceAttributeMaxBlockDimZ, device.maxThreadsDim[2]},
        {hipDeviceAttributeMaxGridDimX, device.maxGridSize[0]},
        {hipDeviceAttributeMaxGridDimY, device.maxGridSize[1]},
        {hipDeviceAttributeMaxSharedMemoryPerBlock, device.sharedMemPerBlock},
        {hipDeviceAttributeMaxSharedMemoryPerMultiprocessor, device.maxSharedMemoryPerMultiProcessor},
        {hipDeviceAttributeMaxThreadsPerMultiProcessor, device.maxThreadsPerMultiProcessor},
        {hipDeviceAttributeMaxRegistersPerBlock, device.regsPerBlock},
        {hipDeviceAttributeMultiprocessorCount, device.multiProcessorCount},
        {hipDeviceAttributeComputeCapabilityMajor, device.major},
        {hipDeviceAttributeClockRate, device.clockRate},
        {hipDeviceAttributeL2CacheSize, device.l2CacheSize},
        {hipDeviceAttributeManagedMemory, device.managedMemory},
        {hipDeviceAttributeTextureAlignment, device.textureAlignment},
    };
    for (auto [attribute, wanted] : pairs) {
        int value;
        HIP(hipDeviceGetAttribute(&value, attribute, 0));
        NEED(value > 0 && size_t(value) == wanted);
    }
    hipFuncAttributes kernel;
    int groups, size;
    HIP(hipFuncGetAttributes(&kernel, (void *)with_lds));
    NEED(kernel.sharedSizeBytes == 16384 && kernel.maxThreadsPerBlock == 128);
    HIP(hipOccupancyMaxActiveBlocksPerMultiprocessor(&groups, with_lds, 64, 16384));
    NEED(groups == device.maxSharedMemoryPerMultiProcessor / 32768);
    HIP(hipOccupancyMaxPotentialBlockSize(&groups, &size, with_lds));
    NEED(size == 128);
}

static void pitched() {
    unsigned char *rows, host[3][4] = {{1, 2, 3, 4}, {5, 6, 7, 8}, {9, 10, 11, 12}}, back[2][2] = {};
    size_t pitch;
    HIP(hipMallocPitch((void **)&rows, &pitch, 4, 3));
    HIP(hipMemcpy2D(rows, pitch, host, 4, 4, 3, hipMemcpyHostToDevice));
    HIP(hipMemset2D(rows + 2, pitch, 0xee, 1, 2));
    hipMemcpy3DParms copy = {};
    copy.srcPtr = make_hipPitchedPtr(rows, pitch, 4, 1), copy.srcPos = make_hipPos(1, 0, 1);
    copy.dstPtr = make_hipPitchedPtr(back, 2, 2, 1), copy.extent = make_hipExtent(2, 1, 2);
    copy.kind = hipMemcpyDeviceToHost;
    HIP(hipMemcpy3D(&copy));
    NEED(!memcmp(back, "\x06\xee\x0a\x0b", 4));
    hip_Memcpy2D driver = {};
    driver.srcMemoryType = hipMemoryTypeDevice, driver.srcDevice = rows, driver.srcPitch = pitch, driver.srcXInBytes = 3;
    driver.dstMemoryType = hipMemoryTypeHost, driver.dstHost = back, driver.dstPitch = 2;
    driver.WidthInBytes = 1, driver.Height = 2, driver.srcY = 1;
    HIP(hipMemcpyParam2D(&driver));
    NEED(!memcmp(back, "\x08\xee\x0c\x0b", 4));
    NEED(hipMemcpy(back, rows + 3 * pitch - 1, 2, hipMemcpyDeviceToHost) == hipErrorInvalidValue);
    NEED(hipMemset(rows, 0, 3 * pitch + 1) == hipErrorInvalidValue);
    NEED(hipFree(rows + 1) == hipErrorInvalidValue);
    HIP(hipFree(rows));
    NEED(hipFree(rows) == hipErrorInvalidValue && hipMalloc(&rows, ~size_t(0)) == hipErrorOutOfMemory);
}

__managed__ int shared_count = 40;
__constant__ int step = 1;

__global__ void count_up() { atomicAdd(&shared_count, step); }

static void variables() {
    int two = 2, own[3] = {1, 2, 3};
    HIP(hipMemcpyToSymbol(HIP_SYMBOL(step), &two, sizeof two));
    NEED(hipMemcpyToSymbol(HIP_SYMBOL(step), &two, sizeof two, 1) == hipErrorInvalidValue);
    shared_count += 1;
    count_up<<<2, 3>>>();
    HIP(hipDeviceSynchronize());
    NEED(shared_count == 53);
    HIP(hipHostRegister(own + 1, sizeof(int), 0));
    affine<<<1, 1>>>(own + 1, 10, 0);
    HIP(hipHostUnregister(own + 1));
    hipPointerAttribute_t facts;
    HIP(hipPointerGetAttributes(&facts, on_device<int>({1, 2}) + 1));
    NEED(*(hipMemoryType *)&facts == hipMemoryTypeDevice && !facts.hostPointer && !facts.isManaged);
    NEED(own[0] == 1 && own[1] == 20 && own[2] == 3);
}

__global__ void await(volatile int *flag, int *data) {
    while (!*flag) {}
    *data = *flag;
}

// A runtime that ended each launch before it returned would hang here.
static void waiting_for_the_host() {
    int *flag, *data = on_device<int>({0});
    hipStream_t first, second;
    hipEvent_t seen;
    HIP(hipHostMalloc(&flag, sizeof *flag));
    HIP(hipStreamCreate(&first));
    HIP(hipStreamCreateWithFlags(&second, hipStreamNonBlocking));
    HIP(hipEventCreate(&seen));
    await<<<1, 1, 0, first>>>(flag, data);
    HIP(hipEventRecord(seen, first));
    HIP(hipStreamWaitEvent(second, seen, 0));
    affine<<<1, 1, 0, second>>>(data, 2, 1);
    NEED(hipStreamQuery(first) == hipErrorNotReady && hipEventQuery(seen) == hipErrorNotReady);
    NEED(hipStreamQuery(second) == hipErrorNotReady && hipStreamQuery(0) == hipErrorNotReady);
    __atomic_store_n(flag, 7, __ATOMIC_RELEASE);
    HIP(hipStreamSynchronize(second));
    NEED(holds<int>(data, {15}));
    HIP(hipStreamDestroy(first));
    NEED(hipStreamQuery(first) != hipSuccess);
}

// The kernel is not atomic, so only the default stream's order keeps the sum.
static void threads() {
    int *sum = on_device<int>({0});
    std::vector<std::thread> all;
    for (int thread = 0; thread < 4; thread++) all.emplace_back([=] {
        for (int round = 0; round < 50; round++) {
            int *own = on_device<int>({round});
            affine<<<1, 1>>>(sum, 1, 1);
            affine<<<1, 1, 0, hipStreamPerThread>>>(own, 3, thread);
            NEED(holds<int>(own, {3 * round + thread}));
            HIP(hipFree(own));
        }
        HIP(hipGetLastError());
    });
    for (auto &thread : all) thread.join();
    NEED(holds<int>(sum, {200}));
}

static hipGraph_t recorded(int *data, int plus) {
    hipStream_t origin, side;
    hipEvent_t fork, join;
    hipGraph_t graph;
    HIP(hipStreamCreate(&origin));
    HIP(hipStreamCreate(&side));
    HIP(hipEventCreate(&fork));
    HIP(hipEventCreate(&join));
    HIP(hipStreamBeginCapture(origin, hipStreamCaptureModeGlobal));
    affine<<<1, 2, 0, origin>>>(data, 1, plus);
    HIP(hipEventRecord(fork, origin));
    HIP(hipStreamWaitEvent(side, fork, 0));
    affine<<<1, 1, 0, side>>>(data + 1, 10, 0);
    HIP(hipEventRecord(join, side));
    HIP(hipStreamWaitEvent(origin, join, 0));
    int *spare;
    HIP(hipMallocAsync((void **)&spare, sizeof *spare, origin));
    HIP(hipMemcpyAsync(spare, data + 1, sizeof *spare, hipMemcpyDeviceToDevice, origin));
    HIP(hipMemcpyAsync(data + 2, spare, sizeof *spare, hipMemcpyDeviceToDevice, origin));
    HIP(hipFreeAsync(spare, origin));
    HIP(hipStreamEndCapture(origin, &graph));
    return graph;
}

static void stream_capture() {
    int *data = on_device<int>({0, 0, 0});
    size_t before, after, total;
    HIP(hipMemGetInfo(&before, &total));
    hipGraph_t graph = recorded(data, 1), other = recorded(data, 5);
    hipGraphExec_t instance;
    hipGraphNode_t wrong;
    hipGraphExecUpdateResult result;
    NEED(holds<int>(data, {0, 0, 0}));
    HIP(hipGraphInstantiate(&instance, graph, nullptr, nullptr, 0));
    HIP(hipGraphDestroy(graph));
    HIP(hipGraphLaunch(instance, 0));
    HIP(hipGraphLaunch(instance, 0));
    NEED(holds<int>(data, {2, 110, 110}));
    HIP(hipGraphExecUpdate(instance, other, &wrong, &result));
    HIP(hipGraphLaunch(instance, 0));
    NEED(holds<int>(data, {7, 1150, 1150}));
    HIP(hipGraphAddEmptyNode(&wrong, other, nullptr, 0));
    NEED(hipGraphExecUpdate(instance, other, &wrong, &result) == hipErrorGraphExecUpdateFailure);
    NEED(result == hipGraphExecUpdateErrorTopologyChanged);
    HIP(hipGraphDestroy(other));
    HIP(hipGraphExecDestroy(instance));
    HIP(hipMemGetInfo(&after, &total));
    NEED(after == before);

    hipStream_t stream;
    HIP(hipStreamCreate(&stream));
    HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    NEED(hipStreamSynchronize(stream) == hipErrorStreamCaptureUnsupported);
    NEED(hipStreamEndCapture(stream, &graph) == hipErrorStreamCaptureInvalidated);
}

// The nodes are added last first, so only the edges give their order.
static void nodes() {
    int *data = on_device<int>({0, 0}), times = 3, plus = 4, got[2] = {};
    void *arguments[] = {&data, &times, &plus};
    hipGraph_t graph, child;
    hipGraphNode_t fill, inner, outer, copy, call;
    hipGraphExec_t instance;
    HIP(hipGraphCreate(&graph, 0));
    HIP(hipGraphCreate(&child, 0));
    hipHostNodeParams host = {[](void *got) { ((int *)got)[1] += 1000; }, got};
    hipKernelNodeParams kernel = {dim3(2), nullptr, (void *)affine, dim3(1), arguments, 0}, shown;
    hipMemsetParams memset = {data, 4, 1, 0, 5, 2};
    HIP(hipGraphAddHostNode(&call, graph, nullptr, 0, &host));
    HIP(hipGraphAddMemcpyNode1D(&copy, graph, nullptr, 0, got, data, sizeof got, hipMemcpyDeviceToHost));
    HIP(hipGraphAddKernelNode(&inner, child, nullptr, 0, &kernel));
    HIP(hipGraphKernelNodeGetParams(inner, &shown));
    NEED(shown.func == (void *)affine && shown.blockDim.x == 2 && *(int *)shown.kernelParams[2] == 4);
    *(int *)shown.kernelParams[2] = 6;
    HIP(hipGraphKernelNodeSetParams(inner, &shown));
    HIP(hipGraphAddChildGraphNode(&outer, graph, nullptr, 0, child));
    HIP(hipGraphAddMemsetNode(&fill, graph, nullptr, 0, &memset));
    hipGraphNode_t from[] = {fill, outer, copy}, to[] = {outer, copy, call};
    HIP(hipGraphAddDependencies(graph, from, to, 3));
    HIP(hipGraphInstantiate(&instance, graph, nullptr, nullptr, 0));
    HIP(hipGraphLaunch(instance, 0));
    HIP(hipDeviceSynchronize());
    NEED(got[0] == 21 && got[1] == 1021);
    HIP(hipGraphAddDependencies(graph, &call, &fill, 1));
    NEED(hipGraphInstantiate(&instance, graph, nullptr, nullptr, 0) == hipErrorInvalidValue);
}

__global__ void fetch(hipTextureObject_t texture, float *out) {
#if !__HIP_NO_IMAGE_SUPPORT
    float2 pair = tex1Dfetch<float2>(texture, threadIdx.x);
    out[threadIdx.x] = pair.x * 10 + pair.y;
#endif
}

static void textures() {
    hipResourceDesc resource = {};
    hipTextureDesc reading = {};
    hipTextureObject_t texture;
    float *out = on_device<float>({9, 9, 9});
    resource.resType = hipResourceTypeLinear;
    resource.res.linear = {on_device<float>({1, 2, 3, 4}), hipCreateChannelDesc<float2>(), 16};
    HIP(hipCreateTextureObject(&texture, &resource, &reading, nullptr));
    fetch<<<1, 3>>>(texture, out);
    NEED(holds<float>(out, {12, 34, 0}));
    HIP(hipDestroyTextureObject(texture));
}

struct Table {
    int *rows[2];
};

namespace tables {
template <class T> __global__ void add_rows(const Table *table, T plus) {
    table->rows[0][threadIdx.x] += table->rows[1][threadIdx.x] * step + plus;
}
}

static void pointers_in_memory() {
    Table table = {on_device<int>({1, 2}), on_device<int>({10, 20})};
    for (int plus : {100, 200}) tables::add_rows<<<1, 2>>>(on_device<Table>({table}), plus);
    NEED(holds<int>(table.rows[0], {341, 382}));
}

__global__ void greet(const char *name) { printf("%s %d %.1f\n", name, int(threadIdx.x), 0.5); }

__global__ void insist(int count) { assert(count > 0); }

__global__ void race(int *data) {
    __shared__ volatile int word;
    word = threadIdx.x;
    data[0] = word;
}

static int do_wrong(std::string what) {
    static int own = 1;
    int *data = on_device<int>({1});
    if (what == "host") affine<<<1, 1>>>(&own, 0, 0);
    if (what == "store") affine<<<1, 2>>>(data, 0, 0);
    if (what == "load") tables::add_rows<<<1, 2>>>(on_device<Table>({{on_device<int>({1, 2}), data}}), 0);
    if (what == "assert") insist<<<1, 2>>>(0);
    if (what == "race") race<<<1, 128>>>(data);
    if (what == "spin") await<<<1, 1>>>(on_device<int>({0}), data);
    printf("%s, then ", hipGetErrorName(hipDeviceSynchronize()));
    printf("%s, with %d\n", hipGetErrorName(hipDeviceSynchronize()), own);
    return 0;
}

int main(int count, char **words) {
    if (count > 1) return do_wrong(words[1]);
    for (auto run : {properties, pitched, variables, waiting_for_the_host, threads, stream_capture, nodes, textures, pointers_in_memory}) run();
    printf("before\n");
    greet<<<1, 2>>>(on_device<char>({'l', 'a', 'n', 'e', 0}));
    HIP(hipDeviceSynchronize());
    printf("after\n");
}
