/* The laws that fill rows: the Dirichlet distribution, the multivariate normal, and the triangular
 * factors of random matrices. */
#ifndef SW_KERNELS_OPS_LAWS_VECTORS_H
#define SW_KERNELS_OPS_LAWS_VECTORS_H

#include "kernels/ops/laws/cuda.h"

sw_status infer_vectors(const sw_call *call, sw_tensor *result, sw_error *error);
sw_status infer_matrices(const sw_call *call, sw_tensor *result, sw_error *error);
sw_status prepare_dirichlet(const sw_call *call, kernel *out, sw_error *error);
sw_status prepare_multivariate_normal(const sw_call *call, kernel *out, sw_error *error);
sw_status prepare_wishart_factor(const sw_call *call, kernel *out, sw_error *error);
sw_status prepare_lkj_cholesky(const sw_call *call, kernel *out, sw_error *error);

/* A plan's `number`. */
enum {
    VECTOR_DIRICHLET,
    VECTOR_NORMAL,
    VECTOR_WISHART,
    VECTOR_LKJ
};

enum {
    TRACK_FACTOR = TRACK_INDEX + 1, /* TRACK_IN is the first parameter */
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
    divisor size;              /* K, to find a row's place in its matrix */
} vector_job;

/* A row's place in its K x K matrix. */
DEVICE_FN int64_t bartlett_row(const vector_job *job, uint64_t number)
{
    return (int64_t)(number - divide(number, &job->size) * job->size.value);
}

/* Of the gamma variate on the diagonal of Bartlett's (1933) factor. An LKJ factor is such a factor
 * with each row scaled to a length of 1. */
DEVICE_FN double bartlett_alpha(const vector_job *job, double param, int64_t row)
{
    return job->plan.number == VECTOR_LKJ ? param + (double)(job->length - 1 - row) * 0.5
                                          : (param - (double)row) * 0.5;
}

typedef struct vector_law {
    size_t (*scratch_count)(const vector_job *job); /* of doubles; a multiple of 8 */
    void (*fill)(const vector_job *job, uint64_t begin, uint64_t end, double *scratch);
} vector_law;

DEVICE_EXTERN const device_kernel draw_dirichlet, draw_multivariate_normal, draw_bartlett;

#endif
