#include "kernels/ops/order/targets.h"

#include "kernels/cpu/philox.h"

#include <string.h>
#include <sys/param.h>

enum {
    CACHED_BYTES = 1 << 18 /* a row up to this size gains nothing from prefetching */
};

void targets_open(target_source *source, uint64_t seed, uint64_t offset, uint64_t items,
                  uint64_t steps)
{
    source->seed = seed;
    source->offset = offset;
    source->items = items;
    source->steps = steps;
    source->first = source->end = 0;
}

/* True if the first fields settle all the targets, as they nearly always do. */
static bool scale_narrow(const uint32_t *restrict fields, const uint32_t *restrict steps,
                         uint32_t items, size_t count, uint64_t *restrict targets)
{
    uint64_t carries = 0;
    for (size_t k = 0; k < count; k++) {
        uint64_t product = (uint64_t)fields[k] * (items - steps[k]);
        targets[k] = steps[k] + (product >> 32);
        carries |= (product + items) ^ product;
    }
    return carries >> 32 == 0;
}

/* The steps of `count` elements, which are part of one row or else whole rows. */
static void list_steps(uint32_t first, size_t row_steps, size_t count, uint32_t *steps)
{
    size_t listed = MIN(row_steps, count);
    for (size_t k = 0; k < listed; k++)
        steps[k] = first + (uint32_t)k;
    for (; listed < count; listed *= 2)
        memcpy(steps + listed, steps, MIN(listed, count - listed) * sizeof *steps);
}

void targets_refill(target_source *s, uint64_t row, uint64_t step, uint64_t later_rows)
{
    uint32_t words[2 * TARGETS_BATCH + 4 * (1 + PHILOX_PADDING)], steps[TARGETS_BATCH];
    bool is_narrow = s->items <= ORDER_NARROW_LIMIT;
    size_t count = MIN(s->steps - step, TARGETS_BATCH), field_words = is_narrow ? 1 : 2;
    if (later_rows && s->steps <= TARGETS_BATCH)
        count *= MIN(later_rows + 1, TARGETS_BATCH / s->steps);
    s->first = row * s->steps + step;
    s->end = s->first + count;
    memset(s->kept + count, 0, TARGETS_AHEAD * sizeof *s->kept);

    uint64_t word = s->first * field_words;
    size_t blocks = (word % 4 + count * field_words + 3) / 4;
    ISA_CHOOSE(philox_fill_padded)(s->seed, s->offset / 4, word / 4, blocks, words);
    const uint32_t *fields = words + word % 4;
    if (is_narrow) {
        list_steps((uint32_t)step, s->steps, count, steps);
        if (scale_narrow(fields, steps, (uint32_t)s->items, count, s->kept))
            return;
    }
    for (size_t k = 0; k < count; k++, step = step + 1 < s->steps ? step + 1 : 0) {
        uint64_t field = is_narrow ? fields[k] : (uint64_t)fields[2 * k + 1] << 32 | fields[2 * k];
        s->kept[k] =
            step + order_scale(s->seed, s->offset, s->first + k, field, s->items - step, is_narrow);
    }
}

SW_INLINE void swap_bytes(char *a, char *b, size_t size)
{
    char first[32], second[32];
    memcpy(first, a, size);
    memcpy(second, b, size);
    memcpy(a, second, size);
    memcpy(b, first, size);
}

SW_INLINE void swap_item(char *a, char *b, size_t size)
{
    for (; size >= 32; size -= 32, a += 32, b += 32)
        swap_bytes(a, b, 32);
    SW_UNROLL
    for (size_t piece = 16; piece; piece /= 2) {
        if (size & piece) {
            swap_bytes(a, b, piece);
            a += piece;
            b += piece;
        }
    }
}

#define SWAPPER(name, size, prefetches)                                                      \
    static void name(target_run run, uint64_t step, char *row, int64_t stride, size_t bytes) \
    {                                                                                        \
        (void)bytes;                                                                         \
        char *here = row + (int64_t)step * stride;                                           \
        for (size_t k = 0; k < run.count; k++, here += stride) {                             \
            if (prefetches)                                                                  \
                __builtin_prefetch(row + (int64_t)run.at[k + TARGETS_AHEAD] * stride, 1);    \
            swap_item(here, row + (int64_t)run.at[k] * stride, size);                        \
        }                                                                                    \
    }
SWAPPER(swap_1, 1, true)
SWAPPER(swap_2, 2, true)
SWAPPER(swap_4, 4, true)
SWAPPER(swap_8, 8, true)
SWAPPER(swap_cached_4, 4, false)
SWAPPER(swap_cached_8, 8, false)
SWAPPER(swap_any, bytes, true)

targets_swapper *targets_swapper_for(uint64_t length, size_t item_bytes)
{
    bool is_cached = length * item_bytes <= CACHED_BYTES;
    if (item_bytes == 8)
        return is_cached ? swap_cached_8 : swap_8;
    if (item_bytes == 4)
        return is_cached ? swap_cached_4 : swap_4;
    return item_bytes == 2 ? swap_2 : item_bytes == 1 ? swap_1 : swap_any;
}
