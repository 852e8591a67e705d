#include "test.h"

#include "generator/model/record.h"
#include "generator/model/skips.h"

#include <stdlib.h>

static int make_set(void **state)
{
    return !(*state = calloc(1, sizeof(seed_set)));
}

static int free_set(void **state)
{
    seed_set_release(*state);
    free(*state);
    return 0;
}

static uint32_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005 + 1442695040888963407;
    return (uint32_t)(*state >> 32);
}

/* The span crosses two ends of buckets, and wraps from the last to the first. */
static void a_set_has_what_was_added_and_not_removed(void **state)
{
    enum {
        SPAN = 70000
    };
    static bool has[SPAN];
    seed_set *set = *state;
    const uint32_t first = UINT32_MAX - 2000;
    uint64_t chance = 1, size = 0;
    for (int step = 0; step < 300000; step++) {
        uint32_t i = next_random(&chance) % SPAN;
        has[i] = next_random(&chance) % 3;
        if (has[i])
            assert_true(seed_set_add(set, first + i));
        else
            seed_set_remove(set, first + i);
    }
    for (uint32_t i = 0; i < SPAN; size += has[i++])
        assert_int_equal(seed_set_has(set, first + i), has[i]);
    assert_int_equal(set->size, size);
}

static bool is_taken(const taken_seeds *taken, uint32_t seed32)
{
    for (size_t i = 0; i < taken->pool_count; i++) {
        const pool_progress *other = &taken->pools[i];
        if (pool_holds(&other->order, seed32) &&
            pool_position(&other->order, seed32) < other->position)
            return true;
    }
    return seed_set_has(taken->set, seed32);
}

static void check_taken(const taken_seeds *taken, const pool_order *pool, uint64_t from,
                        uint64_t count)
{
    buffer found = {0};
    uint64_t others = skips_find(taken, &(pool_progress){*pool, from}, count, &found), at = from;
    size_t skips = 0;
    for (; at < from + count + skips && at < pool_size(pool); at++) {
        if (!is_taken(taken, pool_seed(pool, at)))
            continue;
        assert_true(skips < list_size(buffer_span(&found)));
        assert_int_equal(list_get(buffer_span(&found), skips++), at);
    }
    assert_int_equal(list_size(buffer_span(&found)), skips);
    assert_int_equal(others, at - from - skips);
    buffer_free(&found);
}

static void check_skips(const seed_set *set, const pool_order *pool, uint64_t from, uint64_t count)
{
    check_taken(&(taken_seeds){set, NULL, 0}, pool, from, count);
}

static void a_run_skips_what_overlapping_pools_have_passed(void **state)
{
    uint64_t chance = 3;
    for (int round = 0; round < 200; round++) {
        pool_progress pools[4];
        for (pool_progress *p = pools; p < pools + 4; p++) {
            uint64_t low = next_random(&chance) % 3000, size = 1 + next_random(&chance) % 6000;
            *p = (pool_progress){{low, low + size, next_random(&chance)},
                                 next_random(&chance) % (size + 1) >> next_random(&chance) % 4};
        }
        assert_true(seed_set_add(*state, next_random(&chance) % 9000));
        check_taken(&(taken_seeds){*state, pools + 1, 3}, &pools->order, pools->position,
                    1 + (next_random(&chance) % 6000 >> round % 6));
    }
}

/* The counts lie on both sides of where look-ups give way to a walk over the set, and the set grows
 * until the small pools are all in it. */
static void skips_are_the_known_positions_that_a_run_passes(void **state)
{
    seed_set *set = *state;
    const pool_order pools[] = {
        {65000, 65001, 1}, {65500, 65600, 2}, {60000, 140000, 3}, {0, DEFAULT_POOL_END, 4}};
    const uint64_t counts[] = {1, 2, 255, 256, 257, 5000, 100000};
    uint64_t chance = 2;
    for (uint64_t added = 0, more = 10; more <= 1000000; more *= 10) {
        for (const pool_order *pool = pools; pool < pools + 4; pool++) {
            for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
                check_skips(set, pool, 0, counts[i]);
                check_skips(set, pool, next_random(&chance) % pool_size(pool), counts[i]);
                check_skips(set, pool, pool_size(pool), counts[i]);
            }
        }
        for (; added < more * 4; added++)
            assert_true(seed_set_add(set, 50000 + next_random(&chance) % 100000));
        assert_true(seed_set_add(set, pool_seed(&pools[3], more / 10)));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_set_has_what_was_added_and_not_removed, make_set,
                                        free_set),
        cmocka_unit_test_setup_teardown(skips_are_the_known_positions_that_a_run_passes, make_set,
                                        free_set),
        cmocka_unit_test_setup_teardown(a_run_skips_what_overlapping_pools_have_passed, make_set,
                                        free_set),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
