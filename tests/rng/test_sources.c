/* Which offsets an sw_rng gets from a cursor and from an item. */
#include "tests/rng/refusal.h"

#include "test.h"

#include <seedwell/cursor.h>

#include <stdlib.h>

static const sw_item item = {.plan = "sweep", .item = 3, .seed = 77, .seed32 = 77};

static uint64_t offset_of(const sw_rng *rng)
{
    sw_rng_state state;
    assert_int_equal(sw_rng_save(rng, &state, NULL), SW_OK);
    assert_int_equal(state.seed, item.seed);
    return state.offset;
}

static sw_cursor *cursor_of_three_draws(void)
{
    sw_grant grant = {.seed = item.seed, .offset = 400, .increment = 3 * SW_DRAW_COST};
    sw_cursor *cursor = NULL;
    assert_int_equal(sw_cursor_on_grant(&grant, &cursor, NULL), SW_OK);
    return cursor;
}

static void generators_take_one_draw_each_and_stop_at_the_end_of_the_grant(void **unused)
{
    (void)unused;
    sw_cursor *sequential = cursor_of_three_draws(), *addressed = cursor_of_three_draws();
    sw_rng next, at;
    assert_int_equal(sw_cursor_address(addressed, 1, SW_DRAW_COST, NULL), SW_OK);
    for (uint64_t i = 0; i < 3; i++) {
        assert_int_equal(sw_rng_open_next(&next, sequential, NULL), SW_OK);
        assert_int_equal(sw_rng_open_at(&at, addressed, i, 0, NULL), SW_OK);
        assert_int_equal(offset_of(&next), 400 + 4 * i);
        assert_int_equal(offset_of(&at), 400 + 4 * i);
        assert_int_equal(sw_rng_bits(&next), sw_rng_bits(&at));
    }
    assert_int_equal(sw_rng_open_next(&next, sequential, NULL), SW_EXHAUSTED);
    assert_int_equal(sw_rng_open_at(&at, addressed, 3, 0, NULL), SW_EXHAUSTED);
    assert_int_equal(try_draw(&next, SW_RNG_WORDS), SW_INVALID);
    assert_int_equal(try_draw(&at, SW_RNG_WORDS), SW_INVALID);
    sw_cursor_free(sequential);
    sw_cursor_free(addressed);
}

static void the_streams_of_an_item_lie_far_from_its_cursors_draws(void **unused)
{
    (void)unused;
    sw_cursor *cursor = NULL, *last_child = NULL;
    sw_rng rng;
    assert_int_equal(sw_cursor_on_item(&item, &cursor, NULL), SW_OK);
    assert_int_equal(sw_cursor_child(cursor, 65535, &last_child, NULL), SW_OK);
    assert_int_equal(sw_rng_open_item(&rng, &item, 0, NULL), SW_OK);
    assert_int_equal(offset_of(&rng), UINT64_MAX - 7);
    assert_int_equal(sw_rng_open_item(&rng, &item, SW_RNG_ITEM_STREAMS - 1, NULL), SW_OK);
    assert_true(offset_of(&rng) > sw_cursor_describe(last_child).offset + (UINT64_C(1) << 45));
    assert_int_equal(sw_rng_open_item(&rng, &item, SW_RNG_ITEM_STREAMS, NULL), SW_EXHAUSTED);
    assert_int_equal(try_draw(&rng, SW_RNG_WORDS), SW_INVALID);
    sw_cursor_free(last_child);
    sw_cursor_free(cursor);
}

static void no_seed_is_invented_for_a_missing_item(void **unused)
{
    (void)unused;
    sw_rng rng;
    assert_int_equal(sw_rng_open_item(&rng, &(sw_item){0}, 0, NULL), SW_INVALID);
    assert_int_equal(sw_item_export(&item, item.item, NULL), SW_OK);
    assert_int_equal(sw_rng_open_inherited(&rng, 5, NULL), SW_OK);
    assert_int_equal(offset_of(&rng), UINT64_MAX - 27);
    unsetenv("SEEDWELL_SEED");
    assert_int_equal(sw_rng_open_inherited(&rng, 5, NULL), SW_NOT_FOUND);
    assert_int_equal(try_draw(&rng, SW_RNG_WORDS), SW_INVALID);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(generators_take_one_draw_each_and_stop_at_the_end_of_the_grant),
        cmocka_unit_test(the_streams_of_an_item_lie_far_from_its_cursors_draws),
        cmocka_unit_test(no_seed_is_invented_for_a_missing_item),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
