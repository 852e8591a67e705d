/* What the check_*.c programs share. Each runs on cuda:0, real or host-stepped, and needs nothing
 * but the kernels: a GPU machine may have no test library. */
#ifndef SW_GPU_HARNESS_H
#define SW_GPU_HARNESS_H

#include "kernels/cuda/device.h"

#include <seedwell/op.h>

extern struct gpu {
    const device_api *api;
    device_stream stream;
    bool quick; /* --quick: small sizes, for the host-stepped device and for compute-sanitizer */
} gpu;

/* Opens the device, or says why not and exits. */
void harness_begin(int argc, char **argv);

/* Prints the tally and gives the exit status. */
int harness_end(void);

/* Counts a check, and prints the message if it failed. Returns `holds`. */
bool harness_expect(bool holds, const char *format, ...) __attribute__((format(printf, 2, 3)));
#define EXPECT(condition) harness_expect(condition, "%s:%d: %s", __FILE__, __LINE__, #condition)

/* Exits with the message unless a call that was given `&harness_error` succeeded. */
extern sw_error harness_error;
void harness_require(sw_status status);

/* ---- The arena: host memory with a twin on the device ---- */

/* How a tensor lies in memory. */
typedef enum placing {
    DENSE,
    SHIFTED,    /* off alignment by one element */
    PADDED,     /* with a gap of 16 elements after each row */
    SPREAD,     /* every other element, backwards */
    TRANSPOSED, /* the first axis is the fastest */
    PLACING_COUNT
} placing;

/* Forgets every tensor. */
void harness_reset(void);

/* A CPU tensor of random bits, with a margin of them on both sides. */
sw_tensor harness_tensor(sw_dtype dtype, int ndim, const int64_t *shape, placing how);

/* Replaces a tensor's bits with values. Each is, one time in four, drawn from `edges` if there are
 * any, and is otherwise uniform between `low` and `high`. */
void harness_fill(const sw_tensor *tensor, double low, double high, const double *edges,
                  int edge_count);

/* The place on the device that corresponds to one in the arena. */
void *harness_twin(const void *host);

/* The same tensor there. */
sw_tensor harness_on_device(const sw_tensor *host);

/* Both copy the whole arena, and wait. */
void harness_upload(void);
void harness_download(void);

/* Runs a call whose tensors, and cursor if any, are in the arena: on the CPU, and on the device
 * once in each of several launch shapes. Expects every byte of the two arenas to agree. */
bool harness_compare(const sw_call *call);

/* Expects harness_compare to have run each op that `is_due` accepts, so a new op needs a check. */
void harness_expect_compared(bool (*is_due)(const sw_op *op));

/* The random ops that check_counts compares. check_random has the rest. */
bool harness_is_for_check_counts(const sw_op *op);

#endif
