#include "generator/model/plan.h"

#include "generator/base/search.h"
#include "generator/model/names.h"
#include "generator/model/pool.h"

#include <endian.h>

static pool_order order_of(const record *run)
{
    return (pool_order){run->low, run->high, run->pool_key};
}

/* The index of the first seed that the run gives its items, or SEED_NAMES_LIMIT. */
static size_t first_index(const record *run)
{
    size_t index = 0;
    return !run->seed_name || texts_find(run->seed_names, run->seed_name, &index)
               ? index
               : SEED_NAMES_LIMIT;
}

static bool has_bounded_items(const record *run)
{
    if (run->seed_names.size > SEED_NAMES_LIMIT * (SEED_NAME_BYTES + 1) ||
        run_width(run) > SEED_NAMES_LIMIT || first_index(run) >= SEED_NAMES_LIMIT)
        return false;
    uint64_t most = PLAN_SEEDS_LIMIT / run_width(run);
    return run->first <= PLAN_FIRST_LIMIT && run->count && run->count <= most &&
           run->item >= run->first && run->item - run->first <= most - run->count;
}

bool run_is_bounded(const record *run)
{
    if (!has_bounded_items(run))
        return false;
    if (RECORD_HAS(run, replayed))
        return run->replay_of && !run->pool && !run->position && !run->skips.size &&
               run->replayed.size == sizeof(uint64_t) * run_size(run);
    return run->pool && run->low < run->high && run->high <= DEFAULT_POOL_END &&
           !(run->high_bits >> 21) && run->position <= DEFAULT_POOL_END &&
           run_end(run) <= run->high - run->low;
}

bool run_is_valid(const record *run)
{
    bool rerolls = run->kind == RECORD_REROLL;
    if (!run_is_bounded(run) || (run->replay_of && (rerolls || !run->reuse)) ||
        (run->seed_name && run->count != 1) ||
        (RECORD_HAS(run, names) && (rerolls || texts_count(run->names) != run->count)))
        return false;
    uint64_t next = run->position;
    for (size_t i = 0; i < list_size(run->skips); i++) {
        if (list_get(run->skips, i) < next)
            return false;
        next = (uint64_t)list_get(run->skips, i) + 1;
    }
    return next <= run_end(run);
}

bool run_has_shape_of(const record *run, const record *first)
{
    return run->first == first->first && run->max_seed == first->max_seed &&
           span_equal(run->seed_names, first->seed_names) &&
           names_equal(run->replay_of, first->replay_of) &&
           strcmp(run_pool(run), run_pool(first)) == 0 &&
           (run->kind == RECORD_REROLL ||
            (!run->seed_name && RECORD_HAS(run, names) == RECORD_HAS(first, names)));
}

bool run_is_claim(const record *run)
{
    return record_has_flag(run, FLAG_CLAIM) ||
           (run->key && names_has_prefix(run->key, CLAIM_KEY_PREFIX));
}

const char *run_pool(const record *run)
{
    return run->replay_of || !run->pool || pool_is_shared(run->pool) ? DEFAULT_NAME : run->pool;
}

bool run_gives(const record *run, uint64_t item, size_t index)
{
    return run_covers(run, item) &&
           (run->seed_name ? index == first_index(run) : index < run_width(run));
}

bool run_restarts(const record *run, uint64_t item, size_t index)
{
    return run->seed_name && run_covers(run, item) && index > first_index(run);
}

/* A seed's place among those that the run gives. */
static uint64_t place_of(const record *run, uint64_t item, size_t index)
{
    return (run->seed_name ? 0 : index * run->count) + (item - run->item);
}

static uint64_t listed_seed(const record *run, uint64_t place)
{
    uint64_t seed;
    memcpy(&seed, run->replayed.data + place * sizeof seed, sizeof seed);
    return le64toh(seed);
}

/* How many skips i have skips[i] - slope * i <= bound. That side never falls as i grows. */
static size_t count_skips(span skips, uint64_t slope, uint64_t bound)
{
    return PARTITION_POINT(i, list_size(skips), list_get(skips, i) - slope * i <= bound);
}

uint64_t run_seed(const record *run, uint64_t item, size_t index)
{
    pool_order order = order_of(run);
    uint64_t position = run->position + place_of(run, item, index);
    if (!run->pool)
        return listed_seed(run, position);
    return run->high_bits << 32 |
           pool_seed(&order, position + count_skips(run->skips, 1, position));
}

void run_seeds(const record *run, uint64_t item, size_t index, size_t count, uint64_t *out)
{
    enum {
        STEP = 1024
    };
    pool_order order = order_of(run);
    uint64_t position = run->position + place_of(run, item, index);
    for (; count && !run->pool; count--)
        *out++ = listed_seed(run, position++);
    size_t skip = count_skips(run->skips, 1, position);
    position += skip;
    for (size_t size; count; count -= size, out += size) {
        uint32_t values[STEP];
        size = count < STEP ? count : STEP;
        for (size_t i = 0; i < size; i++) {
            for (; skip < list_size(run->skips) && list_get(run->skips, skip) == position; skip++)
                position++;
            values[i] = (uint32_t)position++;
        }
        pool_seeds(&order, values, size);
        for (size_t i = 0; i < size; i++)
            out[i] = run->high_bits << 32 | values[i];
    }
}

bool run_gave(const record *run, uint64_t item, uint64_t seed, size_t *index)
{
    for (size_t i = 0, width = run_width(run); i < width; i++) {
        if (run_gives(run, item, i) && run_seed(run, item, i) == seed) {
            *index = i;
            return true;
        }
    }
    return false;
}

/* The run's size if it has no such seed. */
static uint64_t find_place(const record *run, uint32_t seed32)
{
    uint64_t size = run_size(run), place = 0;
    if (!run->pool) {
        while (place < size && (uint32_t)listed_seed(run, place) != seed32)
            place++;
        return place;
    }
    pool_order order = order_of(run);
    if (!pool_holds(&order, seed32))
        return size;
    uint64_t position = pool_position(&order, seed32);
    size_t skipped = count_skips(run->skips, 0, position);
    if (position < run->position || position >= run_end(run) ||
        (skipped && list_get(run->skips, skipped - 1) == position))
        return size;
    return position - run->position - skipped;
}

bool run_find(const record *run, uint32_t seed32, uint64_t *item, size_t *index)
{
    uint64_t place = find_place(run, seed32);
    if (place == run_size(run))
        return false;
    *item = run->item + place % run->count;
    *index = first_index(run) + place / run->count;
    return true;
}
