/* The device interface on the CUDA runtime. That is linked statically and loads the driver at the
 * first call, so a machine needs nothing of CUDA's to start a program that never makes one. */
#include "generator/base/fail.h"
#include "kernels/cuda/kernel.h"
#include "kernels/cuda/scratch.h"

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <pthread.h>
#include <sys/param.h>

static struct {
    pthread_once_t once;
    cudaError_t found;
    int device_count;
    __typeof__(cuCtxGetCurrent) *get_context;
    __typeof__(cuCtxSetCurrent) *set_context;
    __typeof__(cuPointerGetAttribute) *get_attribute;
} driver = {.once = PTHREAD_ONCE_INIT};

static void find_driver(void)
{
    driver.found = cudaGetDeviceCount(&driver.device_count);
    if (driver.found)
        return;
    void *library = dlopen("libcuda.so.1", RTLD_LAZY);
    if (library) {
        driver.get_context = dlsym(library, "cuCtxGetCurrent");
        driver.set_context = dlsym(library, "cuCtxSetCurrent");
        driver.get_attribute = dlsym(library, "cuPointerGetAttribute");
    }
    if (!driver.get_context || !driver.set_context || !driver.get_attribute)
        driver.found = cudaErrorSharedObjectSymbolNotFound;
}

static sw_status probe(int device, sw_error *error)
{
    pthread_once(&driver.once, find_driver);
    if (driver.found == cudaErrorInsufficientDriver)
        return sw_fail(error, SW_UNSUPPORTED,
                       "cuda:%d is not available: this machine has no NVIDIA driver for CUDA %d. "
                       "Use the CPU, or install one",
                       device, CUDART_VERSION / 1000);
    if (driver.found)
        return sw_fail(error, SW_UNSUPPORTED, "cuda:%d is not available: %s", device,
                       cudaGetErrorString(driver.found));
    if (device < 0 || device >= driver.device_count)
        return sw_fail(error, SW_UNSUPPORTED, "there is no cuda:%d: the last one here is cuda:%d",
                       device, driver.device_count - 1);
    return SW_OK;
}

/* A call's stay on a device. It goes back by the driver's context and not by cudaSetDevice, which
 * would create one, at some hundred megabytes, on a card that the program never used. */
typedef struct visit {
    int device;
    bool moved;
    CUcontext home;
    cudaError_t result;
} visit;

static visit enter(int device)
{
    visit v = {.device = device};
    int current = -1;
    if (driver.get_context(&v.home) == CUDA_SUCCESS && v.home)
        cudaGetDevice(&current);
    v.moved = current != device;
    if (v.moved)
        v.result = cudaSetDevice(device);
    return v;
}

static sw_status report(int device, cudaError_t result, const char *doing, sw_error *error)
{
    if (!result)
        return SW_OK;
    cudaGetLastError(); /* or a later launch would inherit it */
    return sw_fail(error, result == cudaErrorMemoryAllocation ? SW_NO_MEMORY : SW_DEVICE,
                   "cuda:%d: %s: %s", device, doing, cudaGetErrorString(result));
}

static sw_status leave(visit v, const char *doing, sw_error *error)
{
    if (v.moved)
        driver.set_context(v.home);
    return report(v.device, v.result, doing, error);
}

/* Evaluates `call` with `device` current, and gives a status. */
#define ON_DEVICE(device, call, doing, error) \
    __extension__({                           \
        visit stay = enter(device);           \
        if (!stay.result)                     \
            stay.result = (call);             \
        leave(stay, doing, error);            \
    })

/* Evaluates `call` with the allocations allowed that a capture, on any thread, would forbid. It
 * forbids them because a replay does not repeat them, and ours need no repeating. */
#define DESPITE_CAPTURES(call)                                            \
    __extension__({                                                       \
        enum cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;   \
        cudaError_t outcome = cudaThreadExchangeStreamCaptureMode(&mode); \
        if (!outcome) {                                                   \
            outcome = (call);                                             \
            cudaThreadExchangeStreamCaptureMode(&mode);                   \
        }                                                                 \
        outcome;                                                          \
    })

/* ---- Memory ---- */

static cudaError_t locate_byte(int device, const void *byte, device_memory *out)
{
    struct cudaPointerAttributes found;
    cudaError_t result = cudaPointerGetAttributes(&found, byte);
    *out = DEVICE_UNREACHABLE;
    if (result == cudaErrorInvalidValue) { /* an address that CUDA does not know */
        cudaGetLastError();
        return cudaSuccess;
    }
    if (result || found.type == cudaMemoryTypeUnregistered)
        return result;
    if (found.type == cudaMemoryTypeDevice && found.device == device)
        *out = DEVICE_OWN;
    else if (found.type != cudaMemoryTypeDevice && found.devicePointer == byte)
        *out = DEVICE_SHARED;
    return cudaSuccess;
}

/* The bytes from `byte` to the end of its allocation, or SIZE_MAX if the driver does not say. */
static size_t allocation_rest(const void *byte)
{
    CUdeviceptr at = (uintptr_t)byte, start = 0;
    size_t size = 0;
    if (driver.get_attribute(&start, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, at) ||
        driver.get_attribute(&size, CU_POINTER_ATTRIBUTE_RANGE_SIZE, at) || at - start >= size)
        return SIZE_MAX;
    return size - (at - start);
}

/* A tensor may cross into an adjacent allocation, as in an allocator that maps its own pages. For
 * those the driver gives the whole reserved range, so the last byte is asked about too. */
static cudaError_t locate_bytes(int device, const char *byte, size_t size_bytes, device_memory *out)
{
    *out = DEVICE_OWN;
    for (size_t after = size_bytes - 1;;) {
        device_memory found;
        cudaError_t result = locate_byte(device, byte, &found);
        *out = MIN(*out, found);
        if (result || found == DEVICE_UNREACHABLE || !after)
            return result;
        size_t rest = allocation_rest(byte), step = MIN(rest, after);
        byte += step;
        after -= step;
    }
}

static sw_status locate(int device, const void *first, size_t size_bytes, device_memory *out,
                        sw_error *error)
{
    return ON_DEVICE(device, locate_bytes(device, first, size_bytes, out), "using the device",
                     error);
}

/* It asks every time, because cudaDeviceReset unpins memory. */
static cudaError_t pin(void *memory, size_t size_bytes, void **out)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    struct cudaPointerAttributes found;
    pthread_mutex_lock(&lock);
    cudaError_t result = cudaPointerGetAttributes(&found, memory);
    if (!result && found.type == cudaMemoryTypeUnregistered)
        result =
            cudaHostRegister(memory, size_bytes, cudaHostRegisterPortable | cudaHostRegisterMapped);
    pthread_mutex_unlock(&lock);
    return result ? result : cudaHostGetDevicePointer(out, memory, 0);
}

static sw_status host_map(int device, void *memory, size_t size_bytes, void **out, sw_error *error)
{
    return ON_DEVICE(device, DESPITE_CAPTURES(pin(memory, size_bytes, out)), "pinning host memory",
                     error);
}

static sw_status memory_new(int device, size_t size_bytes, void **out, sw_error *error)
{
    void *memory = NULL;
    sw_status status = SW_OK;
    if (size_bytes)
        status = ON_DEVICE(device, cudaMalloc(&memory, size_bytes), "allocating", error);
    if (!status)
        *out = memory;
    return status;
}

static void memory_free(int device, void *memory)
{
    if (memory)
        (void)ON_DEVICE(device, cudaFree(memory), "", NULL);
}

static sw_status scratch_new(device_stream stream, size_t size_bytes, void **out, sw_error *error)
{
    return ON_DEVICE(stream.device, DESPITE_CAPTURES(scratch_allocate(stream, size_bytes, out)),
                     "allocating", error);
}

static void scratch_free(device_stream stream, void *memory)
{
    if (memory)
        (void)ON_DEVICE(stream.device, DESPITE_CAPTURES(scratch_release(stream, memory)), "", NULL);
}

static sw_status fill(device_stream stream, void *to, uint8_t byte, size_t size_bytes,
                      sw_error *error)
{
    return ON_DEVICE(stream.device, cudaMemsetAsync(to, byte, size_bytes, stream.handle), "filling",
                     error);
}

static sw_status copy(device_stream stream, void *to, const void *from, size_t size_bytes,
                      sw_error *error)
{
    if (!size_bytes)
        return SW_OK;
    return ON_DEVICE(stream.device,
                     cudaMemcpyAsync(to, from, size_bytes, cudaMemcpyDefault, stream.handle),
                     "copying", error);
}

/* ---- Streams and events ---- */

static sw_status stream_new(int device, device_stream *out, sw_error *error)
{
    cudaStream_t handle = NULL;
    sw_status status = ON_DEVICE(device, cudaStreamCreateWithFlags(&handle, cudaStreamNonBlocking),
                                 "creating a stream", error);
    if (!status)
        *out = (device_stream){device, handle};
    return status;
}

static void stream_free(device_stream stream)
{
    if (stream.handle)
        (void)ON_DEVICE(stream.device, cudaStreamDestroy(stream.handle), "", NULL);
}

static sw_status stream_finish(device_stream stream, sw_error *error)
{
    return ON_DEVICE(stream.device, cudaStreamSynchronize(stream.handle), "queued work failed",
                     error);
}

static sw_status stream_await(device_stream stream, device_event *event, sw_error *error)
{
    return ON_DEVICE(stream.device, cudaStreamWaitEvent(stream.handle, (cudaEvent_t)event, 0),
                     "waiting for an event", error);
}

static sw_status stream_call(device_stream stream, void (*function)(void *), void *argument,
                             sw_error *error)
{
    return ON_DEVICE(stream.device, cudaLaunchHostFunc(stream.handle, function, argument),
                     "queueing a host function", error);
}

static sw_status event_new(int device, device_event **out, sw_error *error)
{
    cudaEvent_t event = NULL;
    sw_status status = ON_DEVICE(device, cudaEventCreateWithFlags(&event, cudaEventDisableTiming),
                                 "creating an event", error);
    if (!status)
        *out = (device_event *)event;
    return status;
}

static void event_free(device_event *event)
{
    if (event)
        report(0, cudaEventDestroy((cudaEvent_t)event), "", NULL);
}

static sw_status event_record(device_stream stream, device_event *event, sw_error *error)
{
    return ON_DEVICE(stream.device, cudaEventRecord((cudaEvent_t)event, stream.handle),
                     "recording an event", error);
}

/* ---- Graphs and launches ---- */

static sw_status capture_begin(device_stream stream, sw_error *error)
{
    return ON_DEVICE(stream.device,
                     cudaStreamBeginCapture(stream.handle, cudaStreamCaptureModeThreadLocal),
                     "beginning a capture", error);
}

static cudaError_t instantiate(cudaStream_t stream, cudaGraphExec_t *out)
{
    cudaGraph_t graph;
    cudaError_t result = cudaStreamEndCapture(stream, &graph);
    if (!result) {
        result = cudaGraphInstantiateWithFlags(out, graph, 0);
        cudaGraphDestroy(graph);
    }
    return result;
}

static sw_status capture_end(device_stream stream, device_graph **out, sw_error *error)
{
    cudaGraphExec_t graph = NULL;
    sw_status status =
        ON_DEVICE(stream.device, instantiate(stream.handle, &graph), "ending a capture", error);
    if (!status)
        *out = (device_graph *)graph;
    return status;
}

static sw_status is_capturing(device_stream stream, bool *out, sw_error *error)
{
    enum cudaStreamCaptureStatus found = cudaStreamCaptureStatusNone;
    sw_status status = ON_DEVICE(stream.device, cudaStreamIsCapturing(stream.handle, &found),
                                 "asking whether a stream captures", error);
    if (!status)
        *out = found != cudaStreamCaptureStatusNone;
    return status;
}

static sw_status graph_launch(device_stream stream, device_graph *graph, sw_error *error)
{
    return ON_DEVICE(stream.device, cudaGraphLaunch((cudaGraphExec_t)graph, stream.handle),
                     "launching a graph", error);
}

static void graph_free(device_graph *graph)
{
    if (graph)
        report(0, cudaGraphExecDestroy((cudaGraphExec_t)graph), "", NULL);
}

static sw_status launch(device_stream stream, const device_kernel *kernel, device_shape shape,
                        const void *job, sw_error *error)
{
    dim3 grid = {shape.blocks, 1, 1}, block = {shape.threads, 1, 1};
    void *arguments[] = {(void *)job};
    return ON_DEVICE(
        stream.device,
        cudaLaunchKernel((const void *)kernel->entry, grid, block, arguments, 0, stream.handle),
        kernel->name, error);
}

static const device_api runtime = {
    .probe = probe,
    .locate = locate,
    .host_map = host_map,
    .memory_new = memory_new,
    .memory_free = memory_free,
    .scratch_new = scratch_new,
    .scratch_free = scratch_free,
    .fill = fill,
    .copy = copy,
    .stream_new = stream_new,
    .stream_free = stream_free,
    .stream_finish = stream_finish,
    .stream_await = stream_await,
    .stream_call = stream_call,
    .event_new = event_new,
    .event_free = event_free,
    .event_record = event_record,
    .capture_begin = capture_begin,
    .capture_end = capture_end,
    .is_capturing = is_capturing,
    .graph_launch = graph_launch,
    .graph_free = graph_free,
    .launch = launch,
};

const device_api *const device_linked = &runtime;
