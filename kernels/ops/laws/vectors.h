/* The laws whose draws are vectors: the Dirichlet distribution and the multivariate normal. */
#ifndef SW_KERNELS_OPS_LAWS_VECTORS_H
#define SW_KERNELS_OPS_LAWS_VECTORS_H

#include "kernels/ops/laws/cuda.h"

sw_status infer_vectors(const sw_call *call, sw_tensor *result, sw_error *error);
sw_status prepare_dirichlet(const sw_call *call, kernel *out, sw_error *error);
sw_status prepare_multivariate_normal(const sw_call *call, kernel *out, sw_error *error);

enum {
    TRACK_FACTOR = TRACK_INDEX + 1, /* TRACK_IN is alpha or the mean */
    VECTOR_GROUP = 8 /* elements of a multivariate normal that a CUDA thread computes together */
};

/* An item of `rows` is a row of the output, and TRACK_INDEX is its number in the whole tensor. */
typedef struct vector_job {
    draw_source source;
    row_map rows;
    law_plan plan;
    int64_t length, normals;   /* K and M */
    int64_t steps[ROW_TRACKS]; /* bytes from one of a row's K elements to the next */
    int64_t normal_step;       /* and from one of the factor's M columns to the next */
    divisor groups;            /* of VECTOR_GROUP elements in a row */
} vector_job;

typedef struct vector_law {
    size_t (*scratch_count)(const vector_job *job); /* of doubles; a multiple of 8 */
    void (*fill)(const vector_job *job, uint64_t begin, uint64_t end, double *scratch);
} vector_law;

DEVICE_EXTERN const device_kernel draw_dirichlet, draw_multivariate_normal;

#endif
