/* Cholesky's factorisation with pivoting, in a fixed order of operations. */
#include "kernels/core/float_mode.h"
#include "kernels/core/tensor.h"
#include "kernels/ops/laws/law.h"

#include <seedwell/laws.h>

#include <inttypes.h>
#include <stdlib.h>

/* Of the geometric mean of an element's two variances. It allows for a covariance kept in f32. */
#define RESIDUAL_LIMIT 1e-5

/* In four running sums, so that the additions need not wait for one another. */
static double dot(const double *a, const double *b, int64_t count)
{
    double sums[4] = {0};
    int64_t k = 0;
    for (; k + 4 <= count; k += 4)
        for (int j = 0; j < 4; j++)
            sums[j] += a[k + j] * b[k + j];
    for (; k < count; k++)
        sums[k % 4] += a[k] * b[k];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/* The variable with the greatest share of its variance left, or -1 if only rounding error is.
 * Shares, unlike the variances themselves, do not depend on each variable's unit. */
static int64_t choose_pivot(const double *c, const double *left, int64_t size)
{
    int64_t pivot = -1;
    double best = (double)size * 0x1p-50;
    for (int64_t i = 0; i < size; i++) {
        double share = left[i] > 0 ? left[i] / c[i * size + i] : 0;
        if (share > best) {
            best = share;
            pivot = i;
        }
    }
    return pivot;
}

/* Returns the rank. `left` is room for each variable's unexplained variance, and NaN marks those
 * that have been pivots. */
static int64_t factorise(const double *c, int64_t size, double *left, double *f)
{
    memset(f, 0, size * size * sizeof *f);
    for (int64_t i = 0; i < size; i++)
        left[i] = c[i * size + i];
    int64_t rank = 0;
    for (int64_t p; (p = choose_pivot(c, left, size)) >= 0; rank++) {
        double root = f[p * size + rank] = sqrt(left[p]);
        left[p] = NAN;
        for (int64_t i = 0; i < size; i++) {
            if (isnan(left[i]))
                continue;
            double given = i > p ? c[i * size + p] : c[p * size + i];
            double x = (given - dot(f + i * size, f + p * size, rank)) / root;
            f[i * size + rank] = x = isfinite(x) ? x : 0;
            left[i] -= x * x;
        }
    }
    return rank;
}

static sw_status measure(const double *c, const double *f, int64_t size, int64_t rank,
                         double *residual, sw_error *error)
{
    double greatest = 0;
    for (int64_t i = 0; i < size; i++) {
        for (int64_t j = 0; j <= i; j++) {
            double product = dot(f + i * size, f + j * size, rank);
            double miss = fmax(fabs(product - c[i * size + j]), fabs(product - c[j * size + i]));
            greatest = fmax(greatest, isnan(miss) ? INFINITY : miss);
            if (!residual &&
                !(miss <= RESIDUAL_LIMIT * sqrt(c[i * size + i]) * sqrt(c[j * size + j])))
                return sw_fail(error, SW_INVALID,
                               "the covariance is not symmetric and positive semi-definite: its "
                               "factor misses element [%" PRId64 ", %" PRId64 "] by %g",
                               i, j, miss);
        }
    }
    if (residual)
        *residual = greatest;
    return SW_OK;
}

static sw_status read_covariance(const sw_tensor *covariance, double *c, sw_error *error)
{
    int64_t size = covariance->shape[0], bytes = (int64_t)dtype_size(covariance->dtype);
    for (int64_t i = 0; i < size; i++) {
        for (int64_t j = 0; j < size; j++) {
            uint64_t bits = 0;
            int64_t at = i * covariance->strides[0] + j * covariance->strides[1];
            memcpy(&bits, (const char *)covariance->data + at * bytes, bytes);
            if (!isfinite(c[i * size + j] = law_real_of(covariance->dtype, bits)))
                return sw_fail(error, SW_INVALID,
                               "the covariance must be finite, but element [%" PRId64 ", %" PRId64
                               "] is not",
                               i, j);
        }
    }
    return SW_OK;
}

static bool is_square(const sw_tensor *matrix)
{
    return matrix && matrix->device.type == SW_CPU && matrix->ndim == 2 &&
           matrix->shape[0] == matrix->shape[1] && sw_tensor_count(matrix) >= 0 &&
           (matrix->data || !matrix->shape[0]);
}

sw_status sw_covariance_factor(const sw_tensor *factor, const sw_tensor *covariance,
                               double *residual, sw_error *error)
{
    if (!is_square(covariance) || !dtype_is_in(covariance->dtype, SW_REAL_DTYPES))
        return sw_fail(error, SW_INVALID, "the covariance must be a real square matrix on the CPU");
    int64_t size = covariance->shape[0];
    if (!is_square(factor) || factor->shape[0] != size || factor->dtype != SW_F64 ||
        !sw_tensor_is_contiguous(factor))
        return sw_fail(error, SW_INVALID,
                       "the factor must be contiguous f64 on the CPU, in the covariance's shape");
    double *c = calloc(2 * size * size + size + 1, sizeof *c);
    if (!c)
        return sw_fail_no_memory(error);
    double *f = c + size * size, *left = f + size * size;
    float_mode saved = float_mode_enter();
    sw_status status = read_covariance(covariance, c, error);
    if (!status)
        status = measure(c, f, size, factorise(c, size, left, f), residual, error);
    float_mode_leave(saved);
    if (!status && size)
        memcpy(factor->data, f, size * size * sizeof *f);
    free(c);
    return status;
}
