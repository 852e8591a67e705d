#include "generator/model/plan.h"
#include "generator/model/pool.h"
#include "test.h"

static void the_order_is_a_permutation_with_an_inverse(void **state)
{
    (void)state;
    uint64_t random = 1;
    for (uint64_t size = 1; size <= 300; size++) {
        pool_order pool = {1000, 1000 + size, test_random(&random)};
        for (uint64_t position = 0; position < size; position++) {
            assert_true(pool_holds(&pool, pool_seed(&pool, position)));
            assert_int_equal(pool_position(&pool, pool_seed(&pool, position)), position);
        }
    }
    pool_order wide = {NAMED_POOL_END, DEFAULT_POOL_END, 5};
    for (int i = 0; i < 10000; i++) {
        uint64_t position = test_random(&random) % pool_size(&wide);
        assert_int_equal(pool_position(&wide, pool_seed(&wide, position)), position);
    }
}

/* docs/formats.md, word for word. */
static uint32_t specified_seed(const pool_order *pool, uint64_t v)
{
    unsigned bits = 1;
    while (UINT64_C(1) << 2 * bits < pool_size(pool))
        bits++;
    do {
        uint64_t half[] = {v % (UINT64_C(1) << bits), v >> bits};
        for (uint64_t round = 0; round < 8; round++) {
            uint64_t z = pool->key + (round << 32 | half[1 - round % 2]) * 0x9E3779B97F4A7C15;
            z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
            z = (z ^ z >> 27) * 0x94D049BB133111EB;
            half[round % 2] ^= (z ^ z >> 31) % (UINT64_C(1) << bits);
        }
        v = half[1] << bits | half[0];
    } while (v >= pool_size(pool));
    return (uint32_t)(pool->low + v);
}

static void many_at_once_are_as_specified_round_every_power_of_two(void **state)
{
    (void)state;
    enum {
        COUNT = 600
    };
    uint64_t random = 3;
    for (int i = 2; i < 3 * 32 + 2; i++) {
        uint64_t size = (UINT64_C(1) << i / 3) + i % 3 - 1;
        pool_order pool = {DEFAULT_POOL_END - size, DEFAULT_POOL_END, test_random(&random)};
        uint32_t positions[COUNT], values[COUNT];
        for (size_t k = 0; k < COUNT; k++)
            values[k] = positions[k] = (uint32_t)(test_random(&random) % size);
        pool_seeds(&pool, values, COUNT);
        for (size_t k = 0; k < COUNT; k++)
            assert_int_equal(values[k], specified_seed(&pool, positions[k]));
        assert_int_equal(values[0], pool_seed(&pool, positions[0]));
        pool_positions(&pool, values, COUNT);
        assert_memory_equal(values, positions, sizeof values);
    }
}

static void a_run_passes_over_its_skips_in_both_directions(void **state)
{
    (void)state;
    uint64_t random = 2;
    for (uint64_t density = 0; density < 10; density++) {
        pool_order pool = {10, 500, density};
        record run = {.pool = "p",
                      .low = 10,
                      .high = 500,
                      .pool_key = density,
                      .position = 50,
                      .item = 7,
                      .high_bits = 3};
        buffer skips = {0};
        uint64_t items[490] = {0}, found;
        for (uint32_t position = 50; position < 300; position++) {
            if (test_random(&random) % 10 < density)
                list_add(&skips, position);
            else
                items[position] = run.item + run.count++;
        }
        run.skips = buffer_span(&skips);
        assert_true(run_is_valid(&run));
        for (uint64_t position = 0; position < 490; position++) {
            uint32_t seed32 = pool_seed(&pool, position);
            assert_int_equal(run_find(&run, seed32, &found, &(size_t){0}), items[position] != 0);
            if (items[position]) {
                assert_int_equal(found, items[position]);
                assert_int_equal(run_seed(&run, found, 0), UINT64_C(3) << 32 | seed32);
            }
        }
        for (uint64_t first = 0, seeds[250]; first < run.count; first++) {
            run_seeds(&run, run.item + first, 0, run.count - first, seeds);
            for (uint64_t i = first; i < run.count; i++)
                assert_int_equal(seeds[i - first], run_seed(&run, run.item + i, 0));
        }
        run.position = 241;
        assert_false(run_is_valid(&run));
        buffer_free(&skips);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_order_is_a_permutation_with_an_inverse),
        cmocka_unit_test(many_at_once_are_as_specified_round_every_power_of_two),
        cmocka_unit_test(a_run_passes_over_its_skips_in_both_directions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
