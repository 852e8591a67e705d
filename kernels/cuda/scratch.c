#include "kernels/cuda/scratch.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    /* What an idle pool may keep. A framework's allocator cannot use it, so it is not unlimited. */
    KEPT_BYTES = 256 << 20
};

typedef struct graph_memory {
    struct graph_memory *next;
    struct pool *pool;
    void *data;
} graph_memory;

typedef struct pool {
    struct pool *next;
    int device;
    cudaMemPool_t handle;
    _Atomic(graph_memory *) retired; /* the memory of graphs that are gone */
} pool;

static pthread_mutex_t pools_lock = PTHREAD_MUTEX_INITIALIZER;
static pool *pools; /* which last as long as the process */

static cudaError_t pool_add(int device, pool **out)
{
    pool *added = calloc(1, sizeof *added);
    if (!added)
        return cudaErrorMemoryAllocation;
    struct cudaMemPoolProps properties = {
        .allocType = cudaMemAllocationTypePinned,
        .location = {.type = cudaMemLocationTypeDevice, .id = device}};
    cudaError_t result = cudaMemPoolCreate(&added->handle, &properties);
    if (!result && (result = cudaMemPoolSetAttribute(added->handle, cudaMemPoolAttrReleaseThreshold,
                                                     &(uint64_t){KEPT_BYTES})))
        cudaMemPoolDestroy(added->handle);
    if (result) {
        free(added);
        return result;
    }
    added->device = device;
    added->next = pools;
    *out = pools = added;
    return cudaSuccess;
}

static cudaError_t pool_of(int device, pool **out)
{
    pthread_mutex_lock(&pools_lock);
    for (*out = pools; *out && (*out)->device != device;)
        *out = (*out)->next;
    cudaError_t result = *out ? cudaSuccess : pool_add(device, out);
    pthread_mutex_unlock(&pools_lock);
    return result;
}

/* CUDA calls this when a graph is gone, on a thread that may neither call CUDA nor block. */
static void retire(void *argument)
{
    graph_memory *memory = argument;
    memory->next = atomic_load(&memory->pool->retired);
    while (!atomic_compare_exchange_weak(&memory->pool->retired, &memory->next, memory))
        ;
}

/* Frees what graphs have left, and then allocates. The stream is not capturing. */
static cudaError_t pool_allocate(pool *from, cudaStream_t stream, size_t size_bytes, void **out)
{
    cudaError_t result = cudaSuccess;
    for (graph_memory *each = atomic_exchange(&from->retired, NULL), *next; each; each = next) {
        next = each->next;
        if (!result && !(result = cudaFreeAsync(each->data, stream)))
            free(each);
        else
            retire(each);
    }
    return result ? result : cudaMallocFromPoolAsync(out, size_bytes, from->handle, stream);
}

/* On a stream of its own, whose end is awaited so that any stream may use the memory. */
static cudaError_t allocate_now(graph_memory *memory, size_t size_bytes)
{
    cudaStream_t own;
    cudaError_t result = cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking);
    if (result)
        return result;
    if (!(result = pool_allocate(memory->pool, own, size_bytes, &memory->data)))
        result = cudaStreamSynchronize(own);
    cudaStreamDestroy(own);
    return result;
}

static cudaError_t allocate_for_graph(pool *from, cudaGraph_t graph, size_t size_bytes, void **out)
{
    graph_memory *memory = calloc(1, sizeof *memory);
    if (!memory)
        return cudaErrorMemoryAllocation;
    memory->pool = from;
    cudaUserObject_t owner;
    cudaError_t result = allocate_now(memory, size_bytes);
    if (!result)
        result = cudaUserObjectCreate(&owner, memory, retire, 1, cudaUserObjectNoDestructorSync);
    if (result) {
        (memory->data ? retire : free)(memory);
        return result;
    }
    if ((result = cudaGraphRetainUserObject(graph, owner, 1, cudaGraphUserObjectMove)))
        cudaUserObjectRelease(owner, 1);
    else
        *out = memory->data;
    return result;
}

/* Gives the graph that the stream is capturing, or NULL. */
static cudaError_t graph_of(cudaStream_t stream, cudaGraph_t *out)
{
    enum cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
#if CUDART_VERSION >= 13000
    cudaError_t result = cudaStreamGetCaptureInfo(stream, &status, NULL, out, NULL, NULL, NULL);
#else
    cudaError_t result = cudaStreamGetCaptureInfo_v2(stream, &status, NULL, out, NULL, NULL);
#endif
    if (status != cudaStreamCaptureStatusActive)
        *out = NULL;
    return status == cudaStreamCaptureStatusInvalidated ? cudaErrorStreamCaptureInvalidated
                                                        : result;
}

cudaError_t scratch_allocate(device_stream stream, size_t size_bytes, void **out)
{
    pool *from;
    cudaGraph_t graph;
    cudaError_t result;
    if ((result = pool_of(stream.device, &from)) || (result = graph_of(stream.handle, &graph)))
        return result;
    return graph ? allocate_for_graph(from, graph, size_bytes, out)
                 : pool_allocate(from, stream.handle, size_bytes, out);
}

cudaError_t scratch_release(device_stream stream, void *memory)
{
    cudaGraph_t graph;
    cudaError_t result = graph_of(stream.handle, &graph);
    return result || graph ? result : cudaFreeAsync(memory, stream.handle);
}
