/* Digests on one CUDA device. They are queued behind the draws and stay there until collected, so
 * the host waits for nothing, and only their sums cross the bus. One thread at a time. */
#ifndef SW_API_AUDITOR_DEVICE_SUMS_H
#define SW_API_AUDITOR_DEVICE_SUMS_H

#include "kernels/ops/digest/digest.h"

#include <seedwell/op.h>

enum {
    DEVICE_SLOTS = 4096 + 1
};

/* All zeros until the first digest. */
typedef struct device_sums {
    const device_api *api;
    device_stream stream; /* waits for every digest, so that no stream of the program's has to */
    device_event *last;   /* the end of the latest digest */
    uint64_t *slots;
    size_t busy_slots; /* those below this may have work queued on them */
} device_sums;

/* Queues the digest of a tensor. If `fill` is not NULL, that call first makes the tensor in scratch
 * memory. */
sw_status device_sums_queue(device_sums *d, const sw_tensor *tensor, const sw_call *fill,
                            void *stream, size_t slot, sw_error *error);

/* Waits for all that was queued, and copies `count` slots from `first` on. */
sw_status device_sums_collect(device_sums *d, size_t first, size_t count,
                              uint64_t (*out)[DIGEST_CHUNKS], sw_error *error);

void device_sums_release(device_sums *d);

#endif
