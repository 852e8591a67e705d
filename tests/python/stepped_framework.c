/* A pretend GPU framework on the host-stepped cuda:0, which test_cuda.py drives through ctypes. */
#include "stepped.h"

#include <assert.h>

SW_API void *framework_allocate(size_t size_bytes);
SW_API void *framework_stream_new(void);
SW_API void framework_stream_finish(void *stream);
SW_API void framework_pause(bool paused);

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
