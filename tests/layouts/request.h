/* One draw in a framework's layout, in a form that both Seedwell and the oracles can run. */
#ifndef SW_TEST_REQUEST_H
#define SW_TEST_REQUEST_H

#include <seedwell/layouts.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum request_op {
    UNIFORM,
    NORMAL,
    RANDINT,
    BERNOULLI,
    BERNOULLI_TENSOR,
    EXPONENTIAL,
    DROPOUT,
    RANDPERM
} request_op;

typedef struct request {
    request_op op;
    sw_draw draw; /* for paddle-cpu, `offset` counts the engine's earlier draws */
    sw_dtype dtype;
    int64_t count;
    double a, b; /* the op's numbers, in order */
    sw_dtype input_dtype;
    void *input; /* `count` elements in [0, 1], or NULL */
} request;

/* The next of a fixed sequence of test inputs, below `bound`. */
uint64_t pick(uint64_t *state, uint64_t bound);

/* Any op, dtype and parameters that `layout` has, with fewer than `max_count` elements. */
request request_pick(uint64_t *state, sw_layout layout, int64_t max_count);
void request_free(request *self);

/* The call, on tensors that the caller has shaped. */
sw_call request_call(const request *self, const sw_tensor *out, const sw_tensor *input);

/* Zeroed room for the whole output, and a little more. */
void *request_buffer(const request *self);

/* Runs the elements from `first` to before `end` on the CPU, into their places in `whole`. */
sw_status request_run(const request *self, int64_t first, int64_t end, int threads, void *whole,
                      sw_error *error);

uint64_t request_cost(const request *self);

/* The first index at which two outputs of a GPU layout disagree, or -1. Normals and exponentials
 * may differ as the manual allows; all else must have equal bits. */
int64_t request_first_mismatch(const request *self, const void *a, const void *b, int64_t count);

double element_get(sw_dtype dtype, const void *data, int64_t index);
void element_set(sw_dtype dtype, void *data, int64_t index, double value);
void element_set_integer(sw_dtype dtype, void *data, int64_t index, int64_t value);

#ifdef __cplusplus
}
#endif

#endif
