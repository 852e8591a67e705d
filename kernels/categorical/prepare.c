/* categorical: each row of weights becomes a table of running totals, which the sampler searches.
 */
#include "core/span.h"
#include "cpu/parallel.h"
#include "native/floats.h"
#include "native/prepare.h"

#include <seedwell/maths/discrete.h>

#include <stdlib.h>

enum {
    GUIDE_LEAST_BITS = 12
};

typedef struct job {
    const kernel *kernel;
    const sw_call *call;
    const sw_tensor *weights;
    uint32_t categories;
    int64_t samples; /* for each row */
    int row_threads;
    uint32_t guide_bits; /* 0 when there are too few samples to repay a guide */
    sw_draw draw;        /* with the cursor read */
} job;

/* The first weight of a row. The row's place along each axis but the last goes to `place`. */
static const char *find_row(const sw_tensor *weights, int64_t row, int64_t *place)
{
    int64_t at = 0;
    for (int axis = weights->ndim - 2; axis >= 0; row /= weights->shape[axis--])
        at += (place[axis] = row % weights->shape[axis]) * weights->strides[axis];
    return (const char *)weights->data + at * (int64_t)dtype_size(weights->dtype);
}

/* The greatest weight of a row, or 0 if any is bad. As integers, the floats from +0 up are in
 * order, and all that we refuse lie above them. */
SW_INLINE double find_greatest(sw_dtype dtype, const char *row, int64_t stride, int64_t count)
{
    int64_t size = (int64_t)dtype_size(dtype);
    uint64_t greatest = 0, minus_zero = (uint64_t)1 << (8 * size - 1);
    for (int64_t k = 0; k < count; k++) {
        uint64_t bits = 0;
        memcpy(&bits, row + k * stride * size, size);
        bits = bits == minus_zero ? 0 : bits;
        greatest = bits > greatest ? bits : greatest;
    }
    return greatest < float_encode(dtype, INFINITY) ? float_decode(dtype, greatest) : 0;
}

SW_INLINE bool sum_row_as(sw_dtype dtype, const job *j, const char *row, uint64_t *sums)
{
    int64_t size = (int64_t)dtype_size(dtype), count = j->categories;
    int64_t stride = j->weights->strides[j->weights->ndim - 1];
    double greatest = find_greatest(dtype, row, stride, count),
           unit = categorical_unit(j->categories);
    uint64_t sum = 0;
    for (int64_t k = 0; sums && greatest > 0 && k < count; k++) {
        uint64_t bits = 0;
        memcpy(&bits, row + k * stride * size, size);
        sums[k] = sum += categorical_integer(float_decode(dtype, bits), greatest, unit);
    }
    return greatest > 0;
}

/* Whether the row is good. Its running totals go to `sums`, unless that is NULL. */
static bool sum_row(const job *j, const char *row, uint64_t *sums)
{
    switch (j->weights->dtype) {
    case SW_F16:
        return sum_row_as(SW_F16, j, row, sums);
    case SW_BF16:
        return sum_row_as(SW_BF16, j, row, sums);
    case SW_F32:
        return sum_row_as(SW_F32, j, row, sums);
    default:
        return sum_row_as(SW_F64, j, row, sums);
    }
}

static void fill_guide(const native_constants *c, uint32_t *guide)
{
    uint64_t entries = (uint64_t)1 << (64 - c->categorical.guide_shift);
    uint32_t category = 0;
    for (uint64_t k = 0; k < entries; k++) {
        uint64_t target = categorical_target(c, k << c->categorical.guide_shift);
        while (c->categorical.sums[category] <= target)
            category++;
        guide[k] = category;
    }
    guide[entries] = c->categorical.count - 1;
}

/* Runs the sampler over the part of the output that belongs to one row. */
static void sample_row(const job *j, const kernel *with_table, int64_t row, const int64_t *place)
{
    sw_tensor part = *j->call->out;
    sw_shard shard = {.ndim = 1, .shape = {sw_tensor_count(&part)}};
    if (j->draw.shard)
        shard = *j->draw.shard;
    if (shard.ndim == 1)
        shard.start[0] += row * j->samples;
    for (int axis = 0; axis < j->weights->ndim - 1; axis++) {
        part.data =
            (char *)part.data + place[axis] * part.strides[axis] * (int64_t)dtype_size(part.dtype);
        part.shape[axis] = 1;
        if (shard.ndim != 1)
            shard.start[axis] += place[axis];
    }
    sw_call call = {
        .op = j->call->op, .out = &part, .draw = j->draw, .exec = {j->row_threads, NULL}};
    call.draw.shard = &shard;
    kernel_walk(with_table, &call, NULL);
}

static void sample_rows(const job *j, uint64_t begin, uint64_t end, uint64_t *sums)
{
    kernel with_table = *j->kernel;
    ISA_CHOOSE(native_bind)(&with_table);
    native_constants *c = native_constants_of(&with_table);
    uint32_t *guide = j->guide_bits ? (uint32_t *)(sums + j->categories) : NULL;
    c->categorical.sums = sums;
    c->categorical.guide = guide;
    c->categorical.guide_shift = 64 - j->guide_bits;
    for (int64_t row = (int64_t)begin, place[SW_MAX_DIMS] = {0}; row < (int64_t)end; row++) {
        sum_row(j, find_row(j->weights, row, place), sums);
        if (guide)
            fill_guide(c, guide);
        sample_row(j, &with_table, row, place);
    }
}

/* Each thread takes a share of the rows and a table. All tables exist before anything is written.
 */
typedef struct shares {
    const job *job;
    uint64_t rows, count;
    size_t table_words;
    uint64_t *tables;
} shares;

static void sample_shares(void *context, uint64_t begin, uint64_t end)
{
    const shares *s = context;
    for (uint64_t k = begin; k < end; k++)
        sample_rows(s->job, s->rows * k / s->count, s->rows * (k + 1) / s->count,
                    s->tables + k * s->table_words);
}

static uint32_t choose_guide_bits(uint32_t categories, int64_t samples)
{
    uint32_t bits = 33 - __builtin_clz(categories); /* at least two entries for each category */
    if (categories <= 2 || samples < categories / 2 || samples < 64)
        return 0;
    return bits < GUIDE_LEAST_BITS && samples >= 4 << GUIDE_LEAST_BITS ? GUIDE_LEAST_BITS : bits;
}

static sw_status sample_all(job *j, int64_t rows, sw_error *error)
{
    enum {
        MOST_SHARES = 128
    };
    double work = (double)rows * (double)(j->categories + j->samples) / SPAN_GRAIN;
    int threads = j->call->exec.threads;
    shares s = {.job = j, .rows = rows, .count = 1};
    if (rows >= threads && threads > 1 && work > threads)
        s.count = threads < MOST_SHARES ? threads : MOST_SHARES;
    j->row_threads = s.count == 1 ? threads : 1;
    j->guide_bits = choose_guide_bits(j->categories, j->samples);
    s.table_words = j->categories + ((size_t)1 << j->guide_bits) / 2 + 1;
    if (!(s.tables = malloc(s.count * s.table_words * sizeof *s.tables)))
        return sw_fail_no_memory(error);
    parallel_for(threads, s.count, 1, sample_shares, &s);
    free(s.tables);
    return SW_OK;
}

static sw_status execute(const kernel *self, const sw_call *call, sw_error *error)
{
    const sw_tensor *weights = call->args[0].tensor;
    job j = {.kernel = self, .call = call, .weights = weights, .draw = call->draw};
    j.categories = (uint32_t)weights->shape[weights->ndim - 1];
    int64_t rows = sw_tensor_count(call->out) ? sw_tensor_count(weights) / j.categories : 0;
    for (int64_t row = 0, place[SW_MAX_DIMS]; row < rows; row++)
        if (!sum_row(&j, find_row(weights, row, place), NULL))
            return native_refuse_weights(row, error);

    sw_status status = kernel_take_offset(self, call, &j.draw.seed, &j.draw.offset, error);
    j.draw.cursor = NULL;
    if (!status && rows) {
        j.samples = sw_tensor_count(call->out) / rows;
        status = sample_all(&j, rows, error);
    }
    return status;
}

sw_status infer_categorical(const sw_call *call, sw_tensor *result, sw_error *error)
{
    (void)error;
    const sw_tensor *weights = call->args[0].tensor;
    if (result->ndim == -1)
        *result =
            sw_tensor_of(NULL, result->dtype, weights->ndim - (weights->ndim > 0), weights->shape);
    return SW_OK;
}

sw_status prepare_categorical(const sw_call *call, kernel *out, sw_error *error)
{
    const sw_tensor *weights = call->args[0].tensor;
    int batch_axes = weights->ndim - 1;
    sw_status status = native_need_floats(call, error);
    if (status)
        return status;
    if (batch_axes < 0 || weights->shape[batch_axes] < 1 || weights->shape[batch_axes] > INT32_MAX)
        return sw_fail(error, SW_INVALID,
                       "categorical: the last axis of the weights must have 1 to 2^31 - 1 of them");
    if (batch_axes > call->out->ndim ||
        memcmp(weights->shape, call->out->shape, batch_axes * sizeof *weights->shape) != 0)
        return sw_fail(error, SW_INVALID, "categorical: the output's shape must begin with %s",
                       shape_phrase(batch_axes, weights->shape).text);

    native_constants *c = native_constants_of(out);
    c->base = 0;
    c->categorical.sums = NULL;
    c->categorical.guide = NULL;
    c->categorical.count = (uint32_t)weights->shape[batch_axes];
    if (call->out->device.type == SW_CPU)
        out->execute = execute;
    native_choose(call, NATIVE_categorical_i32 + (call->out->dtype == SW_I64), out);
    out->run = NULL; /* it needs a table first */
    return SW_OK;
}
