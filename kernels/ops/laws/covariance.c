/* Cholesky's factorisation with pivoting, in a fixed order of operations. */
#include "kernels/core/float_mode.h"
#include "kernels/core/tensor.h"
#include "kernels/ops/laws/law.h"

#include <seedwell/laws.h>

#include <inttypes.h>
#include <stdlib.h>

/* Of the geometric mean of an element's two variances. It allows for a covariance kept in f32. */
#define RESIDUAL_LIMIT 1e-5

enum {
    SUMS = 4,     /* running sums in a dot product, which fix its bits */
    TOGETHER = 4, /* rows multiplied at once, so that additions need not wait for one another */
};

typedef double pair __attribute__((vector_size(2 * sizeof(double)), may_alias));

typedef struct factoring {
    int64_t size, width; /* a row of `f` is padded with zeros to a multiple of SUMS */
    double *f, *c;
    double *left;  /* each variable's unexplained variance */
    double *dots;  /* of one row with the row of each variable in `rest` */
    int64_t *rest; /* the variables that have not been pivots, in order */
    int64_t rest_count, rank;
    double residual;
    bool is_strict; /* whether to look for a fault */
    struct {
        bool is_found;
        int64_t i, j;
        double miss;
    } fault; /* an element beyond RESIDUAL_LIMIT */
} factoring;

/* Sets `dots` for the first `count` of `rest`. Columns from `rank` on are zeros in those rows, and
 * so change no sum. */
static void multiply_rest(factoring *w, int64_t row, int64_t count)
{
    const pair *b = (const pair *)(w->f + row * w->width);
    for (int64_t first = 0; first < count; first += TOGETHER) {
        const pair *a[TOGETHER];
        pair low[TOGETHER], high[TOGETHER];
#pragma GCC unroll TOGETHER
        for (int r = 0; r < TOGETHER; r++) {
            a[r] = (const pair *)(w->f + w->rest[first + r < count ? first + r : first] * w->width);
            low[r] = high[r] = (pair){0, 0};
        }
        for (int64_t k = 0; 2 * k < w->rank; k += 2) {
#pragma GCC unroll TOGETHER
            for (int r = 0; r < TOGETHER; r++) {
                low[r] += a[r][k] * b[k];
                high[r] += a[r][k + 1] * b[k + 1];
            }
        }
#pragma GCC unroll TOGETHER
        for (int r = 0; r < TOGETHER; r++)
            w->dots[first + r] = (low[r][0] + low[r][1]) + (high[r][0] + high[r][1]);
    }
}

/* Holds an element of F F' against the covariance, on both sides of the diagonal. */
SW_INLINE void compare(factoring *w, int64_t i, int64_t j, double product)
{
    const double *c = w->c;
    int64_t size = w->size;
    double one = fabs(product - c[i * size + j]), other = fabs(product - c[j * size + i]);
    double miss = isnan(product) ? INFINITY : one > other ? one : other;
    w->residual = miss > w->residual ? miss : w->residual;
    if (w->is_strict && !w->fault.is_found &&
        !(miss <= RESIDUAL_LIMIT * sqrt(c[i * size + i]) * sqrt(c[j * size + j]))) {
        w->fault.is_found = true;
        w->fault.i = i;
        w->fault.j = j;
        w->fault.miss = miss;
    }
}

/* Takes out of `rest` the variable with the greatest share of its variance left, or returns -1 if
 * only rounding error is. Shares, unlike the variances, do not depend on each variable's unit. */
static int64_t take_pivot(factoring *w)
{
    int64_t place = -1;
    double best = (double)w->size * 0x1p-50;
    for (int64_t r = 0; r < w->rest_count; r++) {
        int64_t i = w->rest[r];
        double share = w->left[i] > 0 ? w->left[i] / w->c[i * w->size + i] : 0;
        if (share > best) {
            best = share;
            place = r;
        }
    }
    if (place < 0)
        return -1;
    int64_t pivot = w->rest[place];
    memmove(w->rest + place, w->rest + place + 1, (--w->rest_count - place) * sizeof *w->rest);
    return pivot;
}

/* A pivot's row ends with its column, so the step that fills the column can check the row too. */
static void add_column(factoring *w, int64_t p)
{
    double root = sqrt(w->left[p]), *column = w->f + w->rank;
    multiply_rest(w, p, w->rest_count);
    column[p * w->width] = root;
    for (int64_t r = 0; r < w->rest_count; r++) {
        int64_t i = w->rest[r];
        double given = i > p ? w->c[i * w->size + p] : w->c[p * w->size + i];
        double x = (given - w->dots[r]) / root;
        column[i * w->width] = x = isfinite(x) ? x : 0;
        w->left[i] -= x * x;
        compare(w, i, p, w->dots[r] + x * root);
    }
    w->rank++;
}

static void factorise(factoring *w)
{
    for (int64_t i = 0; i < w->size; i++) {
        w->left[i] = w->c[i * w->size + i];
        w->rest[w->rest_count++] = i;
    }
    for (int64_t p; (p = take_pivot(w)) >= 0;)
        add_column(w, p);
    for (int64_t r = 0; r < w->rest_count; r++) {
        multiply_rest(w, w->rest[r], r + 1);
        for (int64_t s = 0; s <= r; s++)
            compare(w, w->rest[r], w->rest[s], w->dots[s]);
    }
}

static sw_status read_covariance(const sw_tensor *covariance, double *c, sw_error *error)
{
    int64_t size = covariance->shape[0], bytes = (int64_t)dtype_size(covariance->dtype);
    for (int64_t i = 0; i < size; i++) {
        for (int64_t j = 0; j < size; j++) {
            uint64_t bits = 0;
            int64_t at = i * covariance->strides[0] + j * covariance->strides[1];
            const char *from = (const char *)covariance->data + at * bytes;
            if (bytes == sizeof bits) /* a fixed size needs no call */
                memcpy(&bits, from, sizeof bits);
            else
                memcpy(&bits, from, bytes);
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
    factoring w = {.size = size, .width = (size + SUMS - 1) / SUMS * SUMS, .is_strict = !residual};
    w.f = calloc(size * (w.width + size + 3) + TOGETHER, sizeof *w.f);
    if (!w.f)
        return sw_fail_no_memory(error);
    w.c = w.f + size * w.width;
    w.left = w.c + size * size;
    w.dots = w.left + size;
    w.rest = (int64_t *)(w.dots + size + TOGETHER);
    float_mode saved = float_mode_enter();
    sw_status status = read_covariance(covariance, w.c, error);
    if (!status)
        factorise(&w);
    float_mode_leave(saved);
    if (residual && !status)
        *residual = w.residual;
    else if (w.fault.is_found)
        status = sw_fail(error, SW_INVALID,
                         "the covariance is not symmetric and positive semi-definite: its factor "
                         "misses element [%" PRId64 ", %" PRId64 "] by %g",
                         w.fault.i, w.fault.j, w.fault.miss);
    for (int64_t i = 0; !status && i < size; i++)
        memcpy((double *)factor->data + i * size, w.f + i * w.width, size * sizeof *w.f);
    free(w.f);
    return status;
}
