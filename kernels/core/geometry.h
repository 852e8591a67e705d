/* Where each element of a call lies: in the output, in each input and in the whole tensor. */
#ifndef SW_KERNELS_CORE_GEOMETRY_H
#define SW_KERNELS_CORE_GEOMETRY_H

#include <seedwell/op.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Rows of `strides`. Those before GEOMETRY_OUT are the arguments. */
enum {
    GEOMETRY_OUT = SW_MAX_ARGS,
    GEOMETRY_INDEX,
    GEOMETRY_ROWS
};

/* The output's axes, with those of length 1 dropped and neighbours merged where every row allows,
 * so a contiguous call has one axis. Element (k0, k1, ...) has the flat index `first` plus the sum
 * of each k times its GEOMETRY_INDEX stride, and lies likewise in each tensor. */
typedef struct geometry {
    int ndim; /* at least 1 */
    int64_t count;
    uint64_t first;
    int64_t shape[SW_MAX_DIMS];
    int64_t strides[GEOMETRY_ROWS][SW_MAX_DIMS]; /* in elements; 0 for broadcast axes and numbers */
} geometry;

/* `call` has been prepared. An input of an op that is not SW_OP_ELEMENTWISE counts as contiguous
 * and of the output's shape, with its values shared equally among the elements. */
void geometry_of(const sw_call *call, geometry *out);

/* The same for one tensor, which takes the output's place. */
void geometry_of_tensor(const sw_tensor *tensor, geometry *out);

/* The same for an op that fills rows, with each row as one element, and GEOMETRY_INDEX as its
 * number in the whole tensor. The output is not empty. */
void geometry_of_rows(const sw_call *call, geometry *out);

/* A shard one element wide has lost its last axis. This puts it back, for callers that need the
 * elements of a row to have consecutive indices. */
void geometry_keep_rows_consecutive(geometry *shape);

/* The number of elements in the whole tensor, of which the output may be a shard. */
int64_t geometry_whole_count(const sw_call *call);

#ifdef __cplusplus
}
#endif

#endif
