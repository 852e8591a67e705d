#include "generator/model/seed_set.h"

#include <stdlib.h>

void seed_set_release(seed_set *set)
{
    for (size_t i = 0; i < SEED_SET_BUCKETS; i++)
        free(set->buckets[i].lows);
}

/* Whether the bucket has the seed. `*at` is where it is or belongs. */
static bool find(const struct seed_bucket *bucket, uint32_t seed32, uint32_t *at)
{
    uint16_t wanted = (uint16_t)seed32;
    /* Long lists come in order. */
    uint32_t high = bucket->count, low = high && bucket->lows[high - 1] < wanted ? high : 0;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (bucket->lows[middle] < wanted)
            low = middle + 1;
        else
            high = middle;
    }
    *at = low;
    return low < bucket->count && bucket->lows[low] == wanted;
}

bool seed_set_has(const seed_set *set, uint32_t seed32)
{
    return find(&set->buckets[seed32 >> 16], seed32, &(uint32_t){0});
}

bool seed_set_add(seed_set *set, uint32_t seed32)
{
    struct seed_bucket *bucket = &set->buckets[seed32 >> 16];
    uint32_t at;
    if (find(bucket, seed32, &at))
        return true;
    if (bucket->count == bucket->capacity) {
        uint32_t capacity = bucket->capacity + bucket->capacity / 4 + 12;
        uint16_t *lows = realloc(bucket->lows, capacity * sizeof *lows);
        if (!lows)
            return false;
        bucket->lows = lows;
        bucket->capacity = capacity;
    }
    memmove(bucket->lows + at + 1, bucket->lows + at, (bucket->count - at) * sizeof *bucket->lows);
    bucket->lows[at] = (uint16_t)seed32;
    bucket->count++;
    set->size++;
    return true;
}

void seed_set_remove(seed_set *set, uint32_t seed32)
{
    struct seed_bucket *bucket = &set->buckets[seed32 >> 16];
    uint32_t at;
    if (!find(bucket, seed32, &at))
        return;
    bucket->count--;
    set->size--;
    memmove(bucket->lows + at, bucket->lows + at + 1, (bucket->count - at) * sizeof *bucket->lows);
}
