#include "kernels/ops/order/targets.h"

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
    source->first_block = source->end_block = 0;
}

/* Where field `index` is kept, with `count` from there. If more are `wanted`, it makes them now. */
static const uint32_t *fields_at(target_source *s, uint64_t index, size_t count, uint64_t wanted,
                                 int field_words)
{
    uint64_t word = index * field_words, block = word / 4;
    if (block < s->first_block || word + count * field_words > 4 * s->end_block) {
        size_t blocks = MIN((word % 4 + wanted * field_words + 3) / 4, TARGETS_BLOCKS - 1);
        blocks = MAX(blocks, (word % 4 + count * field_words + 3) / 4);
        ISA_CHOOSE(philox_fill_padded)(s->seed, s->offset / 4, block, blocks, s->words);
        s->first_block = block;
        s->end_block = block + blocks;
    }
    return s->words + (word - 4 * s->first_block);
}

/* True if the first fields settle all the targets, as they nearly always do. */
static bool scale_narrow(const uint32_t *restrict fields, uint32_t step, uint32_t items,
                         size_t count, uint64_t *restrict targets)
{
    uint64_t carries = 0;
    for (size_t k = 0; k < count; k++, step++) {
        uint64_t product = (uint64_t)fields[k] * (items - step);
        targets[k] = step + (product >> 32);
        carries |= (product + items) ^ product;
    }
    return carries >> 32 == 0;
}

size_t targets_fill(target_source *s, uint64_t row, uint64_t step, uint64_t later_rows)
{
    bool is_narrow = s->items <= ORDER_NARROW_LIMIT;
    size_t count = MIN(s->steps - step, TARGETS_BATCH);
    uint64_t index = row * s->steps + step, wanted = (later_rows + 1) * s->steps - step;
    const uint32_t *fields = fields_at(s, index, count, wanted, is_narrow ? 1 : 2);
    memset(s->at + count, 0, TARGETS_AHEAD * sizeof *s->at);
    if (is_narrow && scale_narrow(fields, (uint32_t)step, (uint32_t)s->items, count, s->at))
        return count;
    for (size_t k = 0; k < count; k++, step++) {
        uint64_t field = is_narrow ? fields[k] : (uint64_t)fields[2 * k + 1] << 32 | fields[2 * k];
        s->at[k] =
            step + order_scale(s->seed, s->offset, index + k, field, s->items - step, is_narrow);
    }
    return count;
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

SW_INLINE void swap_all(const target_source *s, uint64_t step, size_t count, char *row,
                        int64_t stride, size_t size)
{
    char *here = row + (int64_t)step * stride;
    if (s->items * size <= CACHED_BYTES) {
        for (size_t k = 0; k < count; k++, here += stride)
            swap_item(here, row + (int64_t)s->at[k] * stride, size);
        return;
    }
    for (size_t k = 0; k < count; k++, here += stride) {
        __builtin_prefetch(row + (int64_t)s->at[k + TARGETS_AHEAD] * stride, 1);
        swap_item(here, row + (int64_t)s->at[k] * stride, size);
    }
}

void targets_swap(const target_source *source, uint64_t step, size_t count, char *row,
                  int64_t stride_bytes, size_t item_bytes)
{
    if (item_bytes == 8)
        swap_all(source, step, count, row, stride_bytes, 8);
    else if (item_bytes == 4)
        swap_all(source, step, count, row, stride_bytes, 4);
    else if (item_bytes == 2)
        swap_all(source, step, count, row, stride_bytes, 2);
    else if (item_bytes == 1)
        swap_all(source, step, count, row, stride_bytes, 1);
    else
        swap_all(source, step, count, row, stride_bytes, item_bytes);
}
