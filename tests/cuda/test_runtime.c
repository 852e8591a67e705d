/* The device interface over a fake CUDA runtime, which keeps to what CUDA's headers document. Its
 * memory is only addresses, and it runs nothing. */
#include "kernels/cuda/device.h"
#include "test.h"

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <string.h>

/* NOLINTBEGIN(misc-unused-parameters): the signatures are CUDA's and cmocka's */

enum {
    MOST = 64
};

typedef struct range {
    uintptr_t start;
    size_t reserved, mapped;
    enum cudaMemoryType type;
    int device;
} range;

static const range ranges[] = {
    {0x1000, 0x1000, 0x1000, cudaMemoryTypeDevice, 0},
    {0x2000, 0x1000, 0x1000, cudaMemoryTypeDevice, 0}, /* adjacent */
    {0x4000, 0x1000, 0x1000, cudaMemoryTypeDevice, 0}, /* after a gap */
    {0x5000, 0x1000, 0x1000, cudaMemoryTypeDevice, 1},
    {0x7000, 0x1000, 0x1000, cudaMemoryTypeManaged, 0},
    {0x9000, 0x1000, 0x1000, cudaMemoryTypeHost, 0},
    {0x10000, 0x8000, 0x2000, cudaMemoryTypeDevice, 0},
};

typedef struct user_object {
    void *argument;
    cudaHostFn_t destroy;
} user_object;

static struct {
    cudaError_t entering, asking;
    enum cudaStreamCaptureMode mode;
    bool is_capturing; /* the stream `captured`, in the global mode */
    int calls_to_failure, streams, pools, registrations, allocation_nodes, owner_count;
    uint64_t kept_bytes;
    char blocks[MOST]; /* 1 while allocated */
    const void *pinned;
    user_object made, owners[MOST];
} cuda = {.calls_to_failure = -1};

static const device_api *api;
static const device_stream captured = {0, &cuda.is_capturing};

static const range *range_at(uintptr_t at)
{
    for (const range *r = ranges; r < ranges + sizeof ranges / sizeof *ranges; r++)
        if (at - r->start < r->reserved)
            return r;
    return NULL;
}

/* Begins a call that can fail, and that a capture forbids unless the thread's mode is relaxed. */
static cudaError_t unsafe_call(void)
{
    assert_true(!cuda.is_capturing || cuda.mode == cudaStreamCaptureModeRelaxed);
    bool fails = cuda.calls_to_failure >= 0 && cuda.calls_to_failure-- == 0;
    return fails ? cudaErrorMemoryAllocation : cudaSuccess;
}

static bool captures(cudaStream_t stream)
{
    return cuda.is_capturing && stream == captured.handle;
}

static int live_blocks(void)
{
    int count = 0;
    for (int k = 0; k < MOST; k++)
        count += cuda.blocks[k];
    return count;
}

static void destroy_graph(void)
{
    cuda.is_capturing = false;
    while (cuda.owner_count) {
        user_object *last = &cuda.owners[--cuda.owner_count];
        last->destroy(last->argument);
    }
}

/* ---- The driver ---- */

static CUresult get_context(CUcontext *out)
{
    *out = NULL;
    return CUDA_SUCCESS;
}

static CUresult set_context(CUcontext context)
{
    return CUDA_SUCCESS;
}

static CUresult get_attribute(void *out, CUpointer_attribute which, CUdeviceptr at)
{
    const range *r = range_at(at);
    if (!r)
        return CUDA_ERROR_INVALID_VALUE;
    if (which == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR)
        *(CUdeviceptr *)out = r->start;
    else
        *(size_t *)out = r->reserved;
    return CUDA_SUCCESS;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
void *__wrap_dlopen(const char *name, int flags)
{
    return &cuda;
}

void *__wrap_dlsym(void *library, const char *name)
{
    return !strcmp(name, "cuCtxGetCurrent")   ? (void *)get_context
           : !strcmp(name, "cuCtxSetCurrent") ? (void *)set_context
                                              : (void *)get_attribute;
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* ---- The runtime. The calls that no test reaches come from the real one. ---- */

cudaError_t cudaGetDeviceCount(int *count)
{
    *count = 2;
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int device)
{
    return cuda.entering;
}

cudaError_t cudaGetLastError(void)
{
    return cudaSuccess;
}

const char *cudaGetErrorString(cudaError_t error)
{
    return "CUDA's own words";
}

cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes, const void *ptr)
{
    const range *r = range_at((uintptr_t)ptr);
    *attributes = (struct cudaPointerAttributes){.devicePointer = (void *)ptr};
    if (r && (uintptr_t)ptr - r->start < r->mapped) {
        attributes->type = r->type;
        attributes->device = r->device;
    } else if (ptr == cuda.pinned) {
        attributes->type = cudaMemoryTypeHost;
    }
    return cuda.asking;
}

cudaError_t cudaHostRegister(void *ptr, size_t size, unsigned flags)
{
    assert_true(ptr != cuda.pinned && flags & cudaHostRegisterPortable);
    cuda.pinned = ptr;
    cuda.registrations++;
    return unsafe_call();
}

cudaError_t cudaHostGetDevicePointer(void **pDevice, void *pHost, unsigned flags)
{
    *pDevice = (char *)pHost + 1;
    return pHost == cuda.pinned ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaThreadExchangeStreamCaptureMode(enum cudaStreamCaptureMode *mode)
{
    enum cudaStreamCaptureMode before = cuda.mode;
    cuda.mode = *mode;
    *mode = before;
    return cudaSuccess;
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream,
                                     enum cudaStreamCaptureStatus *captureStatus_out,
                                     unsigned long long *id_out, cudaGraph_t *graph_out,
                                     const cudaGraphNode_t **dependencies_out,
#if CUDART_VERSION >= 13000
                                     const cudaGraphEdgeData **edgeData_out,
#endif
                                     size_t *numDependencies_out)
{
    *captureStatus_out =
        captures(stream) ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
    *graph_out = (cudaGraph_t)&cuda; /* which means nothing unless the capture is active */
    return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *pStream, unsigned flags)
{
    assert_int_equal(flags, cudaStreamNonBlocking); /* or it would touch the legacy stream */
    cudaError_t result = unsafe_call();
    *pStream = (cudaStream_t)&cuda.streams;
    cuda.streams += !result;
    return result;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    cuda.streams--;
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    assert_false(captures(stream));
    return unsafe_call();
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t *memPool, const struct cudaMemPoolProps *poolProps)
{
    cudaError_t result = unsafe_call();
    *memPool = (cudaMemPool_t)&cuda.pools;
    cuda.pools += !result;
    return result;
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t memPool)
{
    cuda.pools--;
    return cudaSuccess;
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t memPool, enum cudaMemPoolAttr attr, void *value)
{
    assert_int_equal(attr, cudaMemPoolAttrReleaseThreshold);
    cuda.kept_bytes = *(uint64_t *)value;
    return unsafe_call();
}

cudaError_t cudaMallocFromPoolAsync(void **ptr, size_t size, cudaMemPool_t memPool,
                                    cudaStream_t stream)
{
    cudaError_t result = unsafe_call();
    cuda.allocation_nodes += captures(stream);
    if (!result)
        *(char *)(*ptr = memchr(cuda.blocks, 0, MOST)) = 1;
    return result;
}

cudaError_t cudaFreeAsync(void *devPtr, cudaStream_t hStream)
{
    cudaError_t result = unsafe_call();
    cuda.allocation_nodes += captures(hStream);
    assert_int_equal(*(char *)devPtr, 1);
    if (!result)
        *(char *)devPtr = 0;
    return result;
}

cudaError_t cudaUserObjectCreate(cudaUserObject_t *object_out, void *ptr, cudaHostFn_t destroy,
                                 unsigned initialRefcount, unsigned flags)
{
    assert_true(initialRefcount == 1 && flags == cudaUserObjectNoDestructorSync);
    cuda.made = (user_object){ptr, destroy};
    *object_out = (cudaUserObject_t)&cuda.made;
    return unsafe_call();
}

cudaError_t cudaUserObjectRelease(cudaUserObject_t object, unsigned count)
{
    cuda.made.destroy(cuda.made.argument);
    return cudaSuccess;
}

cudaError_t cudaGraphRetainUserObject(cudaGraph_t graph, cudaUserObject_t object, unsigned count,
                                      unsigned flags)
{
    assert_true(count == 1 && flags == cudaGraphUserObjectMove);
    cudaError_t result = unsafe_call();
    if (!result)
        cuda.owners[cuda.owner_count++] = cuda.made;
    return result;
}

/* ---- The tests ---- */

static sw_status locate(uintptr_t first, size_t size_bytes, device_memory *out, sw_error *error)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return api->locate(0, (const void *)first, size_bytes, out, error);
}

static void every_allocation_under_a_tensor_is_looked_at(void **state)
{
    static const struct {
        uintptr_t first, end;
        device_memory wanted;
    } cases[] = {
        {0x1000, 0x1001, DEVICE_OWN},           {0x1800, 0x3000, DEVICE_OWN},
        {0x1800, 0x3001, DEVICE_UNREACHABLE},   {0x0FFF, 0x1800, DEVICE_UNREACHABLE},
        {0x1800, 0x4800, DEVICE_UNREACHABLE},   {0x4800, 0x5001, DEVICE_UNREACHABLE},
        {0x7000, 0x8000, DEVICE_SHARED},        {0x9000, 0xA000, DEVICE_SHARED},
        {0x9000, 0xA001, DEVICE_UNREACHABLE},   {0x10000, 0x12000, DEVICE_OWN},
        {0x10000, 0x12001, DEVICE_UNREACHABLE},
    };
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
        device_memory found;
        assert_int_equal(locate(cases[k].first, cases[k].end - cases[k].first, &found, NULL), 0);
        assert_int_equal(found, cases[k].wanted);
    }
}

static void an_error_of_cuda_is_not_taken_for_a_bad_address(void **state)
{
    /* A forked child, a card in exclusive mode, an earlier fault, and no room for a context. */
    static const cudaError_t errors[] = {cudaErrorInitializationError, cudaErrorDevicesUnavailable,
                                         cudaErrorIllegalAddress, cudaErrorMemoryAllocation};
    device_memory found;
    for (int k = 0; k < 8; k++) {
        sw_error error = {0};
        *(k < 4 ? &cuda.entering : &cuda.asking) = errors[k % 4];
        assert_int_equal(locate(0x1000, 8, &found, &error), k % 4 < 3 ? SW_DEVICE : SW_NO_MEMORY);
        assert_non_null(strstr(error.message, "CUDA's own words"));
        cuda.entering = cuda.asking = cudaSuccess;
    }
    cuda.asking = cudaErrorInvalidValue;
    assert_int_equal(locate(0x1000, 8, &found, NULL), SW_OK);
    assert_int_equal(found, DEVICE_UNREACHABLE);
    cuda.asking = cudaSuccess;
}

static void use_scratch(device_stream stream)
{
    void *memory;
    assert_int_equal(api->scratch_new(stream, 100, &memory, NULL), SW_OK);
    api->scratch_free(stream, memory);
}

static void a_failure_at_any_step_of_a_captured_allocation_leaks_nothing(void **state)
{
    int steps = 0;
    for (sw_status status = SW_NO_MEMORY; status; steps++) {
        void *memory;
        cuda.is_capturing = true;
        cuda.calls_to_failure = steps;
        status = api->scratch_new(captured, 100, &memory, NULL);
        assert_int_equal(status, cuda.calls_to_failure < 0 ? SW_NO_MEMORY : SW_OK);
        cuda.calls_to_failure = -1;
        destroy_graph();
        use_scratch(captured);
        assert_true(live_blocks() == 0 && cuda.streams == 0 && cuda.pools == 1);
        assert_int_equal(cuda.mode, cudaStreamCaptureModeGlobal);
    }
    assert_true(steps > 5);
}

static void each_device_has_one_pool_that_keeps_its_memory(void **state)
{
    for (int k = 0; k < 4; k++)
        use_scratch((device_stream){k % 2, NULL});
    assert_true(cuda.pools == 2 && cuda.kept_bytes > 0 && live_blocks() == 0);
}

static void a_graph_owns_its_scratch_memory_and_has_no_allocation_node(void **state)
{
    for (int graph = 0; graph < 2; graph++) {
        cuda.is_capturing = true;
        use_scratch(captured);
        use_scratch(captured);
        use_scratch((device_stream){0, NULL});
        assert_true(live_blocks() == 2 && cuda.allocation_nodes == 0);
        destroy_graph();
    }
    use_scratch(captured);
    assert_int_equal(live_blocks(), 0);
}

static void host_memory_is_pinned_once_and_again_after_a_reset(void **state)
{
    static char memory[8];
    cuda.is_capturing = true;
    for (int k = 0; k < 4; k++) {
        void *mapped;
        cuda.pinned = k == 2 ? NULL : cuda.pinned;
        assert_int_equal(api->host_map(0, memory, sizeof memory, &mapped, NULL), SW_OK);
        assert_true(mapped == memory + 1 && cuda.registrations == 1 + k / 2);
    }
    destroy_graph();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_allocation_under_a_tensor_is_looked_at),
        cmocka_unit_test(an_error_of_cuda_is_not_taken_for_a_bad_address),
        cmocka_unit_test(a_failure_at_any_step_of_a_captured_allocation_leaks_nothing),
        cmocka_unit_test(each_device_has_one_pool_that_keeps_its_memory),
        cmocka_unit_test(a_graph_owns_its_scratch_memory_and_has_no_allocation_node),
        cmocka_unit_test(host_memory_is_pinned_once_and_again_after_a_reset),
    };
    api = device_linked;
    return api->probe(0, NULL) || cmocka_run_group_tests(tests, NULL, NULL);
}

/* NOLINTEND(misc-unused-parameters) */
