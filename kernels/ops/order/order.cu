/* Fisher and Yates's shuffle with a thread for each row, or for each step; and weighted choices. */
#include "kernels/ops/order/kernels.h"

#include "kernels/cuda/access.h"

DEVICE_FN uint64_t field_at(uint64_t seed, uint64_t offset, uint64_t index, bool is_narrow)
{
    sw_block block = sw_philox_block(seed, offset, index >> (is_narrow ? 2 : 1));
    return order_field(block, (unsigned)index, is_narrow);
}

DEVICE_FN uint64_t target_of(const order_job *job, uint64_t seed, uint64_t offset,
                             const row_place *place, uint64_t step)
{
    bool is_narrow = job->plan.items <= ORDER_NARROW_LIMIT;
    uint64_t row = job->plan.is_shared ? 0 : place->at[TRACK_INDEX];
    uint64_t index = row * job->length.value + step;
    return step + order_scale(seed, offset, index, field_at(seed, offset, index, is_narrow),
                              job->plan.items - step, is_narrow);
}

/* The item that a row starts with at `column`. */
DEVICE_FN packet item_at(const order_job *job, const row_place *place, uint64_t column)
{
    packet number = {{(uint32_t)column, (uint32_t)(column >> 32)}};
    if (!job->moves_input)
        return number;
    return packet_load(row_address(&job->rows, place, TRACK_IN, column), job->out_bytes);
}

DEVICE_KERNEL(shuffle_in_turn, order_job)
{
    uint64_t seed, offset;
    if (!draw_source_read(&job->source, &seed, &offset))
        return;
    for (uint64_t item = thread.index; item < job->rows.items; item += thread.count) {
        row_place place = row_locate(&job->rows, item);
        DEVICE_ROLLED
        for (uint64_t k = 0; k < job->length.value; k++)
            packet_store(row_address(&job->rows, &place, TRACK_OUT, k), job->out_bytes,
                         item_at(job, &place, k));
        DEVICE_ROLLED
        for (uint64_t step = 0; step + 1 < job->length.value; step++) {
            uint64_t target = target_of(job, seed, offset, &place, step);
            char *here = row_address(&job->rows, &place, TRACK_OUT, step);
            char *there = row_address(&job->rows, &place, TRACK_OUT, target);
            packet sent = packet_load(here, job->out_bytes);
            packet_store(here, job->out_bytes, packet_load(there, job->out_bytes));
            packet_store(there, job->out_bytes, sent);
        }
    }
}

DEVICE_FN uint64_t chain_of(const order_job *job, uint64_t target)
{
    return multiply_high(target * UINT64_C(0x9E3779B97F4A7C15), job->length.value);
}

DEVICE_FN uint64_t exchange(uint64_t *word, uint64_t value)
{
#if defined(__CUDACC__)
    return atomicExch((unsigned long long *)word, value);
#else
    uint64_t held = *word;
    *word = value;
    return held;
#endif
}

/* The item that a step takes. A place holds its first item unless an earlier step had it as its
 * target. The last such step left there what was at its own place, and so on back. */
DEVICE_FN uint64_t trace_back(const order_job *job, const step_link *links, uint64_t step)
{
    for (uint64_t place = links[step].target;;) {
        uint64_t last = NO_STEP;
        DEVICE_ROLLED
        for (uint64_t s = links[chain_of(job, place)].head; s != NO_STEP; s = links[s].next)
            if (links[s].target == place && s < step && (last == NO_STEP || s > last))
                last = s;
        if (last == NO_STEP)
            return place;
        place = step = last;
    }
}

DEVICE_KERNEL(shuffle_at_once, order_job)
{
    uint64_t seed, offset, length = job->length.value;
    if (!draw_source_read(&job->source, &seed, &offset))
        return;
    uint64_t items = job->pass == ORDER_WRITE ? job->rows.items * length : job->link_count;
    for (uint64_t item = thread.index; item < items; item += thread.count) {
        uint64_t row = divide(item, &job->length), step = item - row * length;
        row_place place = row_locate(&job->rows, row);
        step_link *links = job->links + (job->plan.is_shared ? 0 : row * length);
        if (job->pass == ORDER_CLEAR) {
            links[step].head = NO_STEP;
        } else if (job->pass == ORDER_LINK) {
            uint64_t target = links[step].target = target_of(job, seed, offset, &place, step);
            links[step].next = exchange(&links[chain_of(job, target)].head, step);
        } else {
            packet_store(row_address(&job->rows, &place, TRACK_OUT, step), job->out_bytes,
                         item_at(job, &place, trace_back(job, links, step)));
        }
    }
}

/* How many of a sorted run's keys are below `key`. */
DEVICE_FN uint64_t count_below(const ranked *run, uint64_t count, uint64_t key)
{
    uint64_t below = 0;
    while (below < count) {
        uint64_t middle = (below + count) / 2;
        if (run[middle].key < key)
            below = middle + 1;
        else
            count = middle;
    }
    return below;
}

DEVICE_FN uint64_t least_of(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* Moves one entry to its place in the merged run. The earlier run wins ties. Those among the keys
 * of zero weights would not matter, but each entry must still have a place of its own. */
DEVICE_FN void merge_entry(const weighted_job *job, const ranked *from, ranked *to, uint64_t k)
{
    uint64_t rank = k & (job->run - 1), other = (k - rank) ^ job->run;
    uint64_t categories = job->categories.value;
    if (rank >= job->length)
        return;
    ranked entry = from[k];
    if (other < categories) {
        uint64_t count = least_of(least_of(job->run, job->length), categories - other);
        bool is_later = other < k;
        rank += is_later && entry.key == KEY_OF_ZERO
                    ? count
                    : count_below(from + other, count, entry.key + is_later);
    }
    to[(k & ~(2 * job->run - 1)) + rank] = entry;
}

DEVICE_KERNEL(draw_weighted, weighted_job)
{
    uint64_t seed, offset, categories = job->categories.value;
    if (!draw_source_read(&job->source, &seed, &offset))
        return;
    for (uint64_t item = thread.index; item < job->rows.items * categories; item += thread.count) {
        uint64_t row = divide(item, &job->categories), first = row * categories, k = item - first;
        row_place place = row_locate(&job->rows, row);
        if (!job->run) {
            uint64_t field = field_at(seed, offset, place.at[TRACK_INDEX] * categories + k, false);
            double weight = load_real(row_address(&job->rows, &place, TRACK_IN, k), job->dtype);
            job->to[item].key = key_of(field, weight);
            job->to[item].category = k;
        } else if (job->run < categories) {
            merge_entry(job, job->from + first, job->to + first, k);
        } else if (k < job->length) {
            packet category = {{(uint32_t)job->from[item].category}};
            packet_store(row_address(&job->rows, &place, TRACK_OUT, k), job->out_bytes, category);
        }
    }
}
