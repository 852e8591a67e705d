#include "generator/model/skips.h"

#include "generator/model/record.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    GROUP = 256, /* seeds that are permuted together */
    /* Looking a seed up misses the cache, and so costs as much as placing this many in order. */
    LOOKUP_COST = 8
};

/* ---- From positions to seeds ---- */

static void mark_passed(const pool_progress *other, const uint32_t *seeds, size_t count,
                        bool *is_taken)
{
    uint32_t held[GROUP], places[GROUP];
    size_t size = 0;
    for (uint32_t i = 0; i < count; i++) {
        held[size] = seeds[i];
        places[size] = i;
        size += pool_holds(&other->order, seeds[i]);
    }
    pool_positions(&other->order, held, size);
    for (size_t i = 0; i < size; i++)
        is_taken[places[i]] |= held[i] < other->position;
}

static void seeds_at(const pool_order *pool, uint64_t from, size_t count, uint32_t *out)
{
    for (size_t i = 0; i < count; i++)
        out[i] = (uint32_t)(from + i);
    pool_seeds(pool, out, count);
}

/* Looks up the seeds at `size` positions, at most GROUP. Returns how many are free. */
static size_t skips_by_position(const taken_seeds *taken, const pool_order *pool, uint64_t from,
                                size_t size, buffer *skips)
{
    uint32_t seeds[GROUP];
    bool is_taken[GROUP] = {0};
    seeds_at(pool, from, size, seeds);
    for (size_t i = 0; i < taken->pool_count; i++)
        mark_passed(&taken->pools[i], seeds, size, is_taken);
    size_t others = 0;
    for (size_t i = 0; i < size; i++) {
        if (is_taken[i] || seed_set_has(taken->set, seeds[i]))
            list_add(skips, (uint32_t)(from + i));
        else
            others++;
    }
    return others;
}

/* ---- From seeds to positions ---- */

/* A bit for each of `size` positions of a pool, from `from` on, and the seeds that wait for one. */
typedef struct window {
    const pool_order *pool;
    uint64_t from, size, *bits;
    uint32_t waiting[GROUP];
    size_t count;
} window;

static void mark_waiting(window *w)
{
    pool_positions(w->pool, w->waiting, w->count);
    for (size_t i = 0; i < w->count; i++) {
        uint64_t at = w->waiting[i] - w->from;
        if (at < w->size)
            w->bits[at / 64] |= UINT64_C(1) << at % 64;
    }
    w->count = 0;
}

static inline void mark_seed(window *w, uint32_t seed32)
{
    w->waiting[w->count] = seed32;
    w->count += pool_holds(w->pool, seed32);
    if (w->count == GROUP)
        mark_waiting(w);
}

static void mark_taken(const taken_seeds *taken, window *w)
{
    for (uint64_t high = w->pool->low >> 16; high << 16 < w->pool->high; high++) {
        const struct seed_bucket *bucket = &taken->set->buckets[high];
        for (uint32_t i = 0; i < bucket->count; i++)
            mark_seed(w, (uint32_t)(high << 16 | bucket->lows[i]));
    }
    uint32_t seeds[GROUP];
    for (const pool_progress *other = taken->pools; other != taken->pools + taken->pool_count;
         other++) {
        for (uint64_t from = 0, size; (size = MIN(GROUP, other->position - from)); from += size) {
            seeds_at(&other->order, from, size, seeds);
            for (size_t i = 0; i < size; i++)
                mark_seed(w, seeds[i]);
        }
    }
    mark_waiting(w);
}

/* Works out the position of each taken seed, of which there are at most `most`. Returns how many
 * free ones it met. */
static uint64_t skips_by_seed(const taken_seeds *taken, uint64_t most, const pool_order *pool,
                              uint64_t from, uint64_t count, buffer *skips)
{
    window w = {pool, from, .size = MIN(count + most, pool_size(pool) - from)};
    if (!(w.bits = calloc(w.size / 64 + 1, sizeof *w.bits))) {
        skips->failed = true;
        return 0;
    }
    mark_taken(taken, &w);
    uint64_t end = count;
    for (uint64_t first = 0; first < MIN(end, w.size); first += 64) {
        if (list_size(buffer_span(skips)) >= SKIPS_LIMIT)
            w.size = first;
        for (uint64_t bits = first < w.size ? w.bits[first / 64] : 0; bits;
             bits &= bits - 1, end++) {
            uint64_t at = first + (uint64_t)__builtin_ctzll(bits);
            if (at >= end)
                break;
            list_add(skips, (uint32_t)(from + at));
        }
    }
    free(w.bits);
    return MIN(end, w.size) - (end - count);
}

uint64_t skips_find(const taken_seeds *taken, const pool_progress *pool, uint64_t count,
                    buffer *skips)
{
    const pool_order *order = &pool->order;
    uint64_t most = taken->set->size, found = 0, from = pool->position;
    for (size_t i = 0; i < taken->pool_count; i++)
        most += taken->pools[i].position;
    /* So many look-ups cost as much as a walk over the taken seeds and the pool's buckets. */
    uint64_t budget = (most + (pool_size(order) >> 16)) / LOOKUP_COST + GROUP;
    for (size_t size; (size = MIN(MIN(count - found, GROUP), pool_size(order) - from)) &&
                      list_size(buffer_span(skips)) < SKIPS_LIMIT && !skips->failed;
         from += size) {
        if (count - found > budget)
            return found + skips_by_seed(taken, most, order, from, count - found, skips);
        found += skips_by_position(taken, order, from, size, skips);
        budget -= size;
    }
    return found;
}
