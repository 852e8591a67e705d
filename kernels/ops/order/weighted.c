/* `choose_weighted` on the CPU. Keys that could still be among the least gather in a list, which
 * is cut back whenever it fills. The list stays in the order of categories until it is sorted. */
#include "kernels/core/tensor.h"
#include "kernels/cpu/philox.h"
#include "kernels/ops/batches/shares.h"
#include "kernels/ops/categorical/weights.h"
#include "kernels/ops/order/key.h"
#include "kernels/ops/order/keys.h"
#include "kernels/ops/order/order.h"

#include <sys/param.h>

enum {
    BATCH = 256,
    DIGIT_BITS = 11, /* at most, in one round of sorting or selecting */
    SHORT_LIST = 24  /* which is sorted by insertion */
};

typedef struct weighing {
    uint64_t categories, capacity; /* of a list */
    sw_dtype dtype;
    size_t out_bytes;
} weighing;

/* Keys spread over buckets by their leading bits that differ. */
typedef struct buckets {
    uint64_t least;
    int shift;
    uint32_t count; /* 0 if the keys are all equal */
    uint32_t sizes[1 << DIGIT_BITS];
} buckets;

static uint32_t bucket_of(const buckets *b, uint64_t key)
{
    return (uint32_t)((key - b->least) >> b->shift);
}

static void count_buckets(const ranked *list, size_t count, buckets *b)
{
    uint64_t least = UINT64_MAX, greatest = 0;
    for (size_t k = 0; k < count; k++) {
        least = MIN(least, list[k].key);
        greatest = MAX(greatest, list[k].key);
    }
    b->least = least;
    b->count = 0;
    if (least == greatest)
        return;
    int bits = MIN(65 - __builtin_clzll(count), DIGIT_BITS);
    b->shift = MAX(64 - __builtin_clzll(greatest - least) - bits, 0);
    b->count = bucket_of(b, greatest) + 1;
    memset(b->sizes, 0, b->count * sizeof *b->sizes);
    for (size_t k = 0; k < count; k++)
        b->sizes[bucket_of(b, list[k].key)]++;
}

/* The key of the given rank, from 0. It spoils `spare`, which may be the list. */
static uint64_t select_key(const ranked *list, size_t count, size_t rank, ranked *spare)
{
    buckets b;
    for (; count_buckets(list, count, &b), b.count; list = spare) {
        uint32_t bucket = 0;
        for (; rank >= b.sizes[bucket]; bucket++)
            rank -= b.sizes[bucket];
        size_t kept = 0;
        for (size_t k = 0; k < count; k++)
            if (bucket_of(&b, list[k].key) == bucket)
                spare[kept++] = list[k];
        count = kept;
    }
    return b.least;
}

/* Keeps the `wanted` least of a longer list, and returns the greatest of them. */
static uint64_t cut_back(ranked *list, size_t count, size_t wanted, ranked *spare)
{
    uint64_t limit = select_key(list, count, wanted - 1, spare);
    size_t ties = wanted, kept = 0;
    for (size_t k = 0; k < count; k++)
        ties -= list[k].key < limit;
    for (size_t k = 0; k < count; k++) {
        ranked entry = list[kept] = list[k];
        kept += entry.key < limit;
        if (entry.key == limit && ties) {
            ties--;
            kept++;
        }
    }
    return limit;
}

static void insert_all(ranked *list, size_t count)
{
    for (size_t k = 1; k < count; k++) {
        ranked entry = list[k];
        size_t place = k;
        for (; place && list[place - 1].key > entry.key; place--)
            list[place] = list[place - 1];
        list[place] = entry;
    }
}

/* Sorts stably, but for short runs. Each level settles 5 bits or more, so there are at most 13. */
static void sort_roughly(ranked *list, size_t count, ranked *spare) // NOLINT(misc-no-recursion)
{
    buckets b;
    count_buckets(list, count, &b);
    if (!b.count)
        return;
    for (uint32_t bucket = 0, start = 0; bucket < b.count; bucket++) {
        start += b.sizes[bucket];
        b.sizes[bucket] = start - b.sizes[bucket];
    }
    for (size_t k = 0; k < count; k++)
        spare[b.sizes[bucket_of(&b, list[k].key)]++] = list[k];
    memcpy(list, spare, count * sizeof *list);
    for (uint32_t bucket = 0, start = 0; bucket < b.count; start = b.sizes[bucket++])
        if (b.sizes[bucket] - start > SHORT_LIST)
            sort_roughly(list + start, b.sizes[bucket] - start, spare);
}

/* Leaves the row's least keys in order at the front of `list`. */
static void rank_row(const share *part, const row_place *place, ranked *list, ranked *spare)
{
    const weighing *how = part->context;
    const row_map *map = &part->rows->map;
    uint64_t limit = KEY_OF_ZERO, wanted = part->rows->length;
    size_t listed = 0;
    for (uint64_t first = 0, count; first < how->categories; first += count) {
        uint64_t words[BATCH + 2 + 2 * PHILOX_PADDING];
        uint64_t index = place->at[TRACK_INDEX] * how->categories + first;
        uint64_t *keys = words + index % 2;
        double weights[BATCH + KEYS_PADDING];
        count = MIN(how->categories - first, BATCH);
        ISA_CHOOSE(philox_fill_padded)
        (part->seed, part->offset / 4, index / 2, (index % 2 + count + 1) / 2, words);
        ISA_CHOOSE(weights_widen)
        (how->dtype, row_address(map, place, TRACK_IN, first), map->strides[0][TRACK_IN], count,
         weights);
        memset(keys + count, 0, KEYS_PADDING * sizeof *keys);
        memset(weights + count, 0, KEYS_PADDING * sizeof *weights);
        ISA_CHOOSE(keys_make)(keys, weights, count);

        if (listed + count > how->capacity) {
            limit = cut_back(list, listed, wanted, spare);
            listed = wanted;
        }
        for (size_t k = 0; k < count; k++) {
            list[listed] = (ranked){keys[k], first + k};
            listed += keys[k] < limit;
        }
    }
    if (listed > wanted && listed > SHORT_LIST) {
        cut_back(list, listed, wanted, spare);
        listed = wanted;
    }
    if (listed > SHORT_LIST)
        sort_roughly(list, listed, spare);
    insert_all(list, listed);
}

static void choose_rows(const share *part)
{
    const weighing *how = part->context;
    ranked *list = part->memory;
    for (uint64_t row = part->begin; row < part->end; row++) {
        row_place place = row_locate(&part->rows->map, row);
        rank_row(part, &place, list, list + how->capacity);
        for (uint64_t k = 0; k < part->rows->length; k++)
            share_store(row_address(&part->rows->map, &place, TRACK_OUT, k), list[k].category,
                        how->out_bytes);
    }
}

sw_status weighted_execute_cpu(const kernel *self, const sw_call *call, sw_error *error)
{
    const order_plan *plan = order_plan_of(self);
    if (!sw_tensor_count(call->out))
        return shares_run_none(self, call, error);
    RETURN_IF_ERROR(self->check_inputs(self, call, error));
    batch rows;
    batch_of(call, &rows);
    weighing how = {plan->items, MIN(plan->items, 2 * rows.length + BATCH),
                    call->args[0].tensor->dtype, dtype_size(call->out->dtype)};
    share_task task = {choose_rows, &how, how.categories, 2 * how.capacity * sizeof(ranked)};
    return shares_run(self, call, &rows, task, error);
}
