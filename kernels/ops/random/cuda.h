/* What the native random kernels take. */
#ifndef SW_KERNELS_OPS_RANDOM_CUDA_H
#define SW_KERNELS_OPS_RANDOM_CUDA_H

#include "kernels/cuda/access.h"
#include "kernels/cuda/cursor.h"
#include "kernels/cuda/rows.h"

#include <seedwell/maths/catalogue.h>
#include <seedwell/maths/constants.h>

/* The elements of a row have consecutive flat indices. An item is a Philox block that the row
 * reaches into, so the first and last may hang over its ends. */
typedef struct native_job {
    draw_source source;
    row_map rows;
    int64_t length; /* of a row */
    sw_native_constants constants;
} native_job;

enum {
    DRAW_PACKETS = 8 /* hold a block's input or output */
};

DEVICE_EXTERN const device_kernel *const native_device_kernels[SW_NATIVE_KERNEL_COUNT];

/* In place of randperm's kernels above, for at most SW_SHUFFLE_LIMIT items. */
DEVICE_EXTERN const device_kernel draw_shuffle_i32, draw_shuffle_i64;

/* For a contiguous output, aligned to a packet, that starts on a block; and likewise its input.
 * An item is a block, or a part of one that fills a packet. Items are numbered over the whole draw,
 * and `in` and `out` are where item 0 would lie. */
typedef struct dense_job {
    draw_source source;
    uint64_t begin, end;
    uint64_t in, out;
    sw_native_constants constants;
} dense_job;

/* The items in a block whose output takes `bytes`. */
#define DENSE_PARTS(bytes) (((bytes) + PACKET_BYTES - 1) / PACKET_BYTES)

/* NULL for the permutations. */
DEVICE_EXTERN const device_kernel *const dense_device_kernels[SW_NATIVE_KERNEL_COUNT];

#endif
