/* A CUDA device as plain C sees it: memory, streams, events, graphs and launches.
 *
 * Every call is thread-safe and leaves the thread's current CUDA device as it found it. A call that
 * takes a stream only queues its work, so what it names must live until the stream has got past it.
 * Failures are SW_DEVICE, or SW_NO_MEMORY. The `_free` calls accept NULL. */
#ifndef SW_KERNELS_CUDA_DEVICE_H
#define SW_KERNELS_CUDA_DEVICE_H

#include <seedwell/status.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct device_stream {
    int device;   /* the N of cuda:N */
    void *handle; /* a cudaStream_t; NULL is the device's default stream */
} device_stream;

typedef struct device_event device_event;
typedef struct device_graph device_graph;
typedef struct device_kernel device_kernel; /* see kernel.h */

typedef struct device_shape {
    uint32_t blocks;
    uint32_t threads; /* in each block */
} device_shape;

/* What memory is to a device's kernels, from the least use to the most. */
typedef enum device_memory {
    DEVICE_UNREACHABLE,
    DEVICE_SHARED, /* managed or pinned: the device's atomic operations do not bind other users */
    DEVICE_OWN
} device_memory;

typedef struct device_api {
    /* Fails, with the reason, unless cuda:`device` can be used. */
    sw_status (*probe)(int device, sw_error *error);
    /* Gives the least that any of these bytes is. There must be at least one. */
    sw_status (*locate)(int device, const void *first, size_t size_bytes, device_memory *out,
                        sw_error *error);
    /* Pins static memory for good, if it is not pinned yet, and gives the device's address of it.
     */
    sw_status (*host_map)(int device, void *memory, size_t size_bytes, void **out, sw_error *error);

    /* Aligned to 256 bytes, and not cleared. Zero bytes give NULL. */
    sw_status (*memory_new)(int device, size_t size_bytes, void **out, sw_error *error);
    /* No queued work may still use the memory. */
    void (*memory_free)(int device, void *memory);
    /* Memory that only the work queued on `stream` between these two calls may use. In a
     * capture it belongs to the graph, and lasts as long as the graph or a copy of it does. */
    sw_status (*scratch_new)(device_stream stream, size_t size_bytes, void **out, sw_error *error);
    void (*scratch_free)(device_stream stream, void *memory);
    /* Sets every byte of some device memory. */
    sw_status (*fill)(device_stream stream, void *to, uint8_t byte, size_t size_bytes,
                      sw_error *error);
    /* Either side may be host or device memory. With host memory it may wait for the stream. */
    sw_status (*copy)(device_stream stream, void *to, const void *from, size_t size_bytes,
                      sw_error *error);

    /* The new stream does not synchronise with the default one. */
    sw_status (*stream_new)(int device, device_stream *out, sw_error *error);
    void (*stream_free)(device_stream stream);
    /* Blocks until the work queued so far is done, and reports a fault in it. */
    sw_status (*stream_finish)(device_stream stream, sw_error *error);
    /* Holds later work back until the event's most recent record has been reached. */
    sw_status (*stream_await)(device_stream stream, device_event *event, sw_error *error);
    /* Runs `function` on another thread. It must not use this interface. After a fault it is
     * skipped, so wait with stream_finish and never for the function alone. */
    sw_status (*stream_call)(device_stream stream, void (*function)(void *), void *argument,
                             sw_error *error);

    sw_status (*event_new)(int device, device_event **out, sw_error *error);
    void (*event_free)(device_event *event);
    sw_status (*event_record)(device_stream stream, device_event *event, sw_error *error);

    /* Between these two, a stream from stream_new collects its work, events apart, into a
     * graph instead of running them. */
    sw_status (*capture_begin)(device_stream stream, sw_error *error);
    sw_status (*capture_end)(device_stream stream, device_graph **out, sw_error *error);
    sw_status (*is_capturing)(device_stream stream, bool *out, sw_error *error);
    sw_status (*graph_launch)(device_stream stream, device_graph *graph, sw_error *error);
    /* Its launches must have finished. */
    void (*graph_free)(device_graph *graph);

    /* `job`, the kernel's one argument, is copied before the call returns. */
    sw_status (*launch)(device_stream stream, const device_kernel *kernel, device_shape shape,
                        const void *job, sw_error *error);
} device_api;

/* The interface for cuda:`device`. SW_UNSUPPORTED says why there is none: a build without the
 * toolkit, no driver, or no such card. */
sw_status device_open(int device, const device_api **out, sw_error *error);

/* Defined by runtime.c, by absent.c as NULL, or in a test program by the host-stepped device. */
extern const device_api *const device_linked;

#ifdef __cplusplus
}
#endif

#endif
