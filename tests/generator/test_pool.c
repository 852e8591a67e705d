#include "plan.h"
#include "pool.h"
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
            assert_int_equal(run_find(&run, seed32, &found), items[position] != 0);
            if (items[position]) {
                assert_int_equal(found, items[position]);
                assert_int_equal(run_seed(&run, found), UINT64_C(3) << 32 | seed32);
            }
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
        cmocka_unit_test(a_run_passes_over_its_skips_in_both_directions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
