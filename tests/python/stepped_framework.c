/* A pretend GPU framework on the host-stepped cuda:0, which test_cuda.py drives through ctypes. */
#include "stepped.h"

#include <seedwell/random.h>

#include <assert.h>

SW_API void *framework_allocate(size_t size_bytes);
SW_API void *framework_stream_new(void);
SW_API void framework_stream_finish(void *stream);
SW_API void framework_pause(bool paused);
SW_API void framework_capture_begin(void *stream);
SW_API void framework_capture_replay(void *stream);
SW_API bool framework_captured_draw(void *stream, float *out, uint64_t seed, uint64_t offset);

void *framework_allocate(size_t size_bytes)
{
    void *memory;
    return device_linked->memory_new(0, size_bytes, &memory, NULL) ? NULL : memory;
}

void *framework_stream_new(void)
{
    device_stream stream;
    return device_linked->stream_new(0, &stream, NULL) ? NULL : stream.handle;
}

void framework_stream_finish(void *stream)
{
    sw_status status = device_linked->stream_finish((device_stream){0, stream}, NULL);
    assert(status == SW_OK);
}

void framework_pause(bool paused)
{
    stepped_set_paused(paused);
}

void framework_capture_begin(void *stream)
{
    sw_status status = device_linked->capture_begin((device_stream){0, stream}, NULL);
    assert(status == SW_OK);
}

/* Ends the capture, and runs its graph once. */
void framework_capture_replay(void *stream)
{
    device_graph *graph = NULL;
    sw_status status = device_linked->capture_end((device_stream){0, stream}, &graph, NULL);
    if (!status)
        status = device_linked->graph_launch((device_stream){0, stream}, graph, NULL);
    assert(status == SW_OK);
    framework_stream_finish(stream);
    device_linked->graph_free(graph);
}

/* Four normals through the C interface, which lets a seed and offset be captured. */
bool framework_captured_draw(void *stream, float *out, uint64_t seed, uint64_t offset)
{
    sw_tensor tensor = sw_vector_of(out, SW_F32, 4);
    tensor.device.type = SW_CUDA;
    return !sw_normal(&tensor, 0, 1, &(sw_draw){.seed = seed, .offset = offset},
                      &(sw_exec){.stream = stream}, NULL);
}
