/* The discrete laws on CUDA, and the rows that are split by them. */
#include "kernels/ops/laws/single.h"

#include "kernels/ops/counts/search.h"
#include "kernels/ops/counts/split.h"

#define SEARCH_STEP(name, kind)                              \
    LAW_MAP(name, 2 + (kind), 1)                             \
    {                                                        \
        law_real law[1][4] = {{in[1], in[2], in[3], in[4]}}; \
        law_real uniform = count_fraction(as_word(in[0]));   \
        law_word count;                                      \
        search(kind, 1, 1, law, &uniform, &count);           \
        out[0] = as_real(count);                             \
    }
SEARCH_STEP(search_rate, SEARCH_RATE)
SEARCH_STEP(search_trials, SEARCH_TRIALS)
SEARCH_STEP(search_urn, SEARCH_URN)

#define count_widen(t, mask) (mask)

#include "kernels/ops/counts/laws.h"

LAW_KERNEL(count_laws, COUNT_LAWS)

DEVICE_KERNEL(split_check_urns, split_job)
{
    for (uint64_t row = thread.index; row < job->rows.items; row += thread.count)
        if (!split_urn_is_good(&job->plan, &job->rows, job->length.value, row))
            law_refuse(job->input_check, 0, row);
}

DEVICE_KERNEL(split_sum, split_job)
{
    for (uint64_t item = thread.index; item < job->table_count; item += thread.count) {
        uint64_t row = divide(item, &job->length), k = item - row * job->length.value;
        if (!job->half) {
            row_place place = row_locate(&job->rows, row);
            job->tables.rights[item] = split_leaf(&job->plan, &job->rows, &place, k);
        } else if ((k & (0 - k)) == job->half) {
            split_join(job->plan.is_urn, job->tables, item - job->half, item);
        }
    }
}

/* Each element finds its own way down the tree. `job->half` is twice the root's. */
DEVICE_KERNEL(draw_split, split_job)
{
    law_tile t = {NULL, 0, 0, 0, {0}};
    uint64_t length = job->length.value;
    if (!draw_source_read(&job->source, &t.seed, &t.offset))
        return;
    DEVICE_ROLLED
    for (uint64_t item = thread.index; item < job->rows.items * length; item += thread.count) {
        uint64_t row = divide(item, &job->length), k = item - row * length;
        row_place place = row_locate(&job->rows, row);
        uint64_t count = split_total(&job->plan, &job->rows, &place);
        DEVICE_ROLLED
        for (uint64_t half = job->half / 2; half && count; half /= 2) {
            uint64_t middle = (k & (0 - half)) | half;
            if (middle >= length)
                continue;
            uint64_t node = (job->plan.is_shared ? 0 : row * length) + middle;
            law_column p[] = {as_real(count), as_real(job->tables.lefts[node]),
                              as_real(job->tables.rights[node])};
            t.index = place.at[TRACK_INDEX] * length + middle;
            uint64_t left =
                as_word(job->plan.is_urn ? split_urn_law(&t, p) : split_trials_law(&t, p));
            count = k & half ? count - left : left;
        }
        law_store(row_address(&job->rows, &place, TRACK_OUT, k), SW_I64, as_real(count));
    }
}
