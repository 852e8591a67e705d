/* Each thread takes a share of the output, and makes a table for each row of weights that it meets.
 */
#include "generator/base/fail.h"
#include "kernels/core/tensor.h"
#include "kernels/cpu/parallel.h"
#include "kernels/cpu/philox.h"
#include "kernels/ops/categorical/categorical.h"
#include "kernels/ops/categorical/weights.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    BATCH = 512, /* samples */
    MOST_SHARES = 128,
    GUIDE_LEAST_BITS = 12 /* for a row with enough samples: so few entries are almost free */
};

typedef struct job {
    row_map weights, out; /* an item is a row of weights, and an element of the output */
    sw_dtype dtype;       /* of the weights */
    weights_summer *sum;
    uint32_t categories;
    uint64_t samples; /* for each row of weights */
    uint64_t length;  /* of a row of the output */
    size_t out_bytes;
    int guide_bits; /* 0 when there are too few samples to repay a guide */
    uint64_t seed, offset;
    uint64_t shares;
    size_t table_words;
    uint64_t *tables; /* one for each share */
} job;

typedef struct table {
    uint64_t *sums;
    uint32_t *guide; /* entry e is the category of the target e * 2^shift */
    int shift;
} table;

static bool sum_row(const job *j, uint64_t row, uint64_t *sums)
{
    row_place place = row_locate(&j->weights, row);
    return j->sum(j->dtype, row_address(&j->weights, &place, TRACK_IN, 0),
                  j->weights.strides[0][TRACK_IN], j->categories, sums);
}

/* Each category marks the first entry past its own, and the marks are carried forward. Unlike a
 * merge of entries with categories, that has no branch to mispredict. */
static void fill_guide(const job *j, table *t)
{
    uint64_t last_target = t->sums[j->categories - 1] - 1;
    t->shift = 64 - __builtin_clzll(last_target) - j->guide_bits;
    t->shift = t->shift > 0 ? t->shift : 0;
    size_t entries = (last_target >> t->shift) + 2;
    uint64_t round_up = ((uint64_t)1 << t->shift) - 1;
    memset(t->guide, 0, entries * sizeof *t->guide);
    for (uint32_t k = 1; k < j->categories; k++)
        t->guide[(t->sums[k - 1] + round_up) >> t->shift] = k;
    uint32_t category = 0;
    for (size_t e = 0; e < entries; e++)
        t->guide[e] = category = t->guide[e] > category ? t->guide[e] : category;
}

/* Replaces each field by its category. A large table misses the cache, so one pass starts all the
 * loads before another needs them. */
static void search(const job *j, const table *t, uint64_t *restrict fields, size_t count)
{
    uint64_t total = t->sums[j->categories - 1];
    if (!j->guide_bits) {
        for (size_t k = 0; k < count; k++)
            fields[k] =
                categorical_search(t->sums, 0, j->categories - 1, multiply_high(fields[k], total));
        return;
    }
    for (size_t k = 0; j->guide_bits > GUIDE_LEAST_BITS && k < count; k++)
        __builtin_prefetch(t->sums + t->guide[multiply_high(fields[k], total) >> t->shift]);
    for (size_t k = 0; k < count; k++) {
        uint64_t target = multiply_high(fields[k], total);
        const uint32_t *entry = t->guide + (target >> t->shift);
        fields[k] = categorical_search(t->sums, entry[0], entry[1] - entry[0], target);
    }
}

static void store(const job *j, char *out, const uint64_t *categories, size_t count)
{
    int64_t stride = j->out.strides[0][TRACK_OUT];
    if (j->out_bytes == 8 && stride == 8)
        memcpy(out, categories, 8 * count);
    else if (j->out_bytes == 8)
        for (size_t k = 0; k < count; k++)
            memcpy(out + (int64_t)k * stride, categories + k, 8);
    else
        for (size_t k = 0; k < count; k++)
            memcpy(out + (int64_t)k * stride, categories + k, 4);
}

/* Elements `at` to `end` of the output, in batches that each lie within one of its rows. */
static void sample_range(const job *j, table *t, uint64_t at, uint64_t end)
{
    uint64_t row = at / j->samples, table_end = at;
    for (size_t count; at < end; at += count) {
        row_place place = row_locate(&j->out, at);
        uint64_t words[BATCH + 2], index = place.at[TRACK_INDEX] + place.item;
        uint64_t *fields = words + index % 2;
        count = MIN(MIN(end - at, j->length - place.item), BATCH - index % 2);
        philox_fill(j->seed, j->offset / 4, index / 2, (index % 2 + count + 1) / 2, words);
        for (size_t done = 0, some; done < count; done += some) {
            if (at + done == table_end) {
                sum_row(j, row, t->sums);
                if (j->guide_bits)
                    fill_guide(j, t);
                table_end = ++row * j->samples;
            }
            some = MIN(count - done, table_end - at - done);
            search(j, t, fields + done, some);
        }
        store(j, row_address(&j->out, &place, TRACK_OUT, place.item), fields, count);
    }
}

static void sample_shares(void *context, uint64_t begin, uint64_t end)
{
    const job *j = context;
    for (uint64_t k = begin; k < end; k++) {
        uint64_t *memory = j->tables + k * j->table_words;
        sample_range(j, &(table){memory, (uint32_t *)(memory + j->categories), 0},
                     j->out.items * k / j->shares, j->out.items * (k + 1) / j->shares);
    }
}

/* Up to four entries for each category, or for each sample if those are fewer. */
static int choose_guide_bits(uint32_t categories, uint64_t samples)
{
    if (categories <= 2 || samples < 32 || samples < categories / 64)
        return 0;
    int bits = 65 - __builtin_clzll(MIN(categories, samples));
    return bits < GUIDE_LEAST_BITS && samples >= 4 << GUIDE_LEAST_BITS ? GUIDE_LEAST_BITS : bits;
}

/* The output is not empty. */
static void plan(job *j, const sw_call *call)
{
    const sw_tensor *weights = call->args[0].tensor;
    j->dtype = weights->dtype;
    j->categories = (uint32_t)weights->shape[weights->ndim - 1];
    categorical_map_weights(&j->weights, weights, 1);
    j->length = categorical_map_output(&j->out, call);
    j->out_bytes = dtype_size(call->out->dtype);

    j->samples = j->out.items / j->weights.items;
    j->guide_bits = choose_guide_bits(j->categories, j->samples);
    j->table_words = j->categories + ((size_t)1 << j->guide_bits) / 2 + 1;
    /* The first row's table is not work that can be shared: each thread would make it again. */
    uint64_t grains = (j->out.items + (j->weights.items - 1) * j->categories) / KERNEL_GRAIN;
    uint64_t threads = call->exec.threads ? (uint64_t)call->exec.threads : 1;
    j->shares = MIN(MIN(threads, MOST_SHARES), MIN(grains + 1, j->out.items));
}

sw_status categorical_execute_cpu(const kernel *self, const sw_call *call, sw_error *error)
{
    job j;
    if (!sw_tensor_count(call->out))
        return kernel_take_offset(self, call, &j.seed, &j.offset, error);
    plan(&j, call);
    j.sum = self->variant == CATEGORICAL_LOGITS ? ISA_CHOOSE(logits_sum) : ISA_CHOOSE(weights_sum);
    for (uint64_t row = 0; row < j.weights.items; row++)
        if (!sum_row(&j, row, NULL))
            return self->check_inputs(self, call, error);
    if (!(j.tables = malloc(j.shares * j.table_words * sizeof *j.tables)))
        return sw_fail_no_memory(error);
    sw_status status = kernel_take_offset(self, call, &j.seed, &j.offset, error);
    if (!status)
        parallel_for(call->exec.threads, j.shares, 1, sample_shares, &j);
    free(j.tables);
    return status;
}
