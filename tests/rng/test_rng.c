/* sw_rng against the ops, and each way of using it wrongly. */
#include "tests/rng/refusal.h"

#include "generator/base/isa.h"
#include "test.h"

#include <seedwell/random.h>

#include <fenv.h>
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SEED UINT64_C(0xFEDCBA9876543210)
#define OFFSET UINT64_C(0x123456789ABCDEF0)

enum {
    COUNT = 3 * SW_RNG_BUFFER + 5
};

static void open_rng(sw_rng *rng)
{
    assert_int_equal(sw_rng_open(rng, SEED, OFFSET, NULL), SW_OK);
}

static uint64_t draw_encoded(sw_rng *rng, sw_rng_kind kind)
{
    if (kind == SW_RNG_WORDS)
        return sw_rng_bits(rng);
    double value = kind == SW_RNG_NORMALS ? sw_rng_normal(rng) : sw_rng_exponential(rng);
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* A sequence from position `first` on, as the op table gives it. */
static void ask_op(sw_rng_kind kind, uint64_t first, int64_t count, uint64_t *values)
{
    sw_tensor out = sw_vector_of(values, kind == SW_RNG_WORDS ? SW_U64 : SW_F64, count);
    sw_shard slice = {1, {SW_MAX_ELEMENTS}, {(int64_t)(kind * SW_RNG_LENGTH + first)}};
    sw_draw draw = {.seed = SEED, .offset = OFFSET, .shard = &slice};
    assert_int_equal(kind == SW_RNG_WORDS     ? sw_bits(&out, &draw, NULL, NULL)
                     : kind == SW_RNG_NORMALS ? sw_normal(&out, 0, 1, &draw, NULL, NULL)
                                              : sw_exponential(&out, 1, &draw, NULL, NULL),
                     SW_OK);
}

static void expect_from(sw_rng *rng, sw_rng_kind kind, uint64_t first, int count)
{
    uint64_t expected[COUNT];
    ask_op(kind, first, count, expected);
    for (int i = 0; i < count; i++)
        assert_int_equal(draw_encoded(rng, kind), expected[i]);
}

static void expect_refusal(sw_rng *rng, sw_status status, const char *words)
{
    for (int attempt = 0; attempt < 2 * SW_RNG_KINDS; attempt++) {
        assert_int_equal(try_draw(rng, attempt % SW_RNG_KINDS), status);
        assert_non_null(strstr(refusal.message, words));
    }
}

static void open_and_draw_one_of_each(sw_rng *rng)
{
    open_rng(rng);
    for (int kind = 0; kind < SW_RNG_KINDS; kind++)
        expect_from(rng, kind, 0, 1);
}

static void expect_the_rest(sw_rng *rng)
{
    for (int kind = 0; kind < SW_RNG_KINDS; kind++)
        expect_from(rng, kind, 1, COUNT);
}

/* A resume starts the fills small again, so this also varies every buffer's size and alignment. */
static void any_mix_of_calls_and_resumes_gives_the_values_of_the_ops(void **unused)
{
    (void)unused;
    uint64_t expected[SW_RNG_KINDS][COUNT], chooser = 1;
    for (int kind = 0; kind < SW_RNG_KINDS; kind++)
        ask_op(kind, 0, COUNT, expected[kind]);
    isa best = isa_current();
    for (int trial = 0; trial < 16 * ISA_COUNT; trial++) {
        if (!isa_force(trial % ISA_COUNT))
            continue;
        sw_rng rng;
        sw_rng_state state;
        uint64_t drawn[SW_RNG_KINDS] = {0}, resume_period = 1 << trial / ISA_COUNT;
        open_rng(&rng);
        for (;;) {
            uint64_t choice = test_random(&chooser);
            sw_rng_kind kind = (choice >> 56) % SW_RNG_KINDS;
            if (drawn[kind] == COUNT)
                break;
            assert_int_equal(draw_encoded(&rng, kind), expected[kind][drawn[kind]++]);
            if ((choice >> 32) % resume_period)
                continue;
            assert_int_equal(sw_rng_save(&rng, &state, NULL), SW_OK);
            assert_memory_equal(state.drawn, drawn, sizeof drawn);
            memset(&rng, 0xA5, sizeof rng);
            assert_int_equal(sw_rng_resume(&rng, &state, NULL), SW_OK);
        }
    }
    isa_force(best);
}

static void the_rounding_mode_changes_nothing_and_is_kept(void **unused)
{
    (void)unused;
    sw_rng rng;
    fesetround(FE_UPWARD);
    open_and_draw_one_of_each(&rng);
    expect_the_rest(&rng);
    int mode = fegetround();
    fesetround(FE_TONEAREST);
    assert_int_equal(mode, FE_UPWARD);
}

static void a_sequence_gives_its_last_value_and_then_fails(void **unused)
{
    (void)unused;
    for (int kind = 0; kind < SW_RNG_KINDS; kind++) {
        for (int left = 0; left < 40; left++) {
            sw_rng rng;
            open_rng(&rng);
            rng.made[kind] = SW_RNG_LENGTH - left;
            assert_int_equal(sw_rng_adopt(&rng, NULL), SW_OK);
            if (left)
                expect_from(&rng, kind, SW_RNG_LENGTH - left, left);
            assert_int_equal(try_draw(&rng, kind), SW_EXHAUSTED);
            expect_from(&rng, (kind + 1) % SW_RNG_KINDS, 0, 20);
            assert_int_equal(try_draw(&rng, kind), SW_EXHAUSTED);
        }
    }
}

static void a_generator_that_is_not_open_gives_nothing(void **unused)
{
    (void)unused;
    sw_rng rng = {0};
    sw_rng_state state;
    expect_refusal(&rng, SW_INVALID, "not open");
    memset(&rng, 0xFF, sizeof rng);
    expect_refusal(&rng, SW_INVALID, "not open");
    open_and_draw_one_of_each(&rng);
    assert_int_equal(sw_rng_open(&rng, SEED, 6, NULL), SW_INVALID);
    expect_refusal(&rng, SW_INVALID, "not open");
    assert_int_equal(sw_rng_save(&rng, &state, NULL), SW_INVALID);
    assert_int_equal(sw_rng_adopt(&rng, NULL), SW_INVALID);
}

static void expect_bad_bound(sw_rng *rng, int64_t bound)
{
    if (!setjmp(escape)) {
        sw_rng_below(rng, bound);
        fail();
    }
    assert_non_null(strstr(refusal.message, "bound"));
}

static void a_bound_below_one_fails(void **unused)
{
    (void)unused;
    static sw_rng rng;
    open_rng(&rng);
    expect_bad_bound(&rng, 0);
    expect_bad_bound(&rng, -1);
    expect_bad_bound(&rng, INT64_MIN);
    expect_from(&rng, SW_RNG_WORDS, 0, 1);
}

static void every_flipped_bit_of_a_state_is_found(void **unused)
{
    (void)unused;
    sw_rng rng;
    sw_rng_state state, damaged = {0};
    assert_int_equal(sw_rng_resume(&rng, &damaged, NULL), SW_CORRUPT);
    open_and_draw_one_of_each(&rng);
    assert_int_equal(sw_rng_save(&rng, &state, NULL), SW_OK);
    for (size_t bit = 0; bit < 8 * sizeof state; bit++) {
        damaged = state;
        ((unsigned char *)&damaged)[bit / 8] ^= 1 << bit % 8;
        assert_int_equal(sw_rng_resume(&rng, &damaged, NULL), SW_CORRUPT);
    }
    expect_refusal(&rng, SW_INVALID, "not open");
}

static void a_copy_gives_nothing_until_it_is_adopted(void **unused)
{
    (void)unused;
    sw_rng row[3], moved;
    open_rng(&row[1]);
    row[0] = row[1];
    expect_refusal(&row[0], SW_REUSE, "copy");
    open_and_draw_one_of_each(&row[1]);
    row[0] = row[2] = row[1];
    expect_refusal(&row[0], SW_REUSE, "copy");
    expect_refusal(&row[2], SW_REUSE, "copy");
    assert_int_equal(sw_rng_move(&moved, &row[0], NULL), SW_REUSE);
    expect_refusal(&moved, SW_INVALID, "not open");
    expect_the_rest(&row[1]);
    assert_int_equal(sw_rng_adopt(&row[2], NULL), SW_OK);
    expect_the_rest(&row[2]);
}

static void a_move_closes_its_source(void **unused)
{
    (void)unused;
    sw_rng from, to;
    open_and_draw_one_of_each(&from);
    assert_int_equal(sw_rng_move(&to, &from, NULL), SW_OK);
    assert_int_equal(sw_rng_move(&to, &to, NULL), SW_OK);
    expect_refusal(&from, SW_INVALID, "not open");
    expect_the_rest(&to);
}

static void the_child_of_a_fork_gets_not_even_a_buffered_value(void **unused)
{
    (void)unused;
    sw_rng rng;
    uint64_t next;
    open_and_draw_one_of_each(&rng);
    ask_op(SW_RNG_WORDS, 1, 1, &next);
    pid_t child = fork();
    if (!child) {
        bool refused = true;
        for (int kind = 0; kind < SW_RNG_KINDS; kind++)
            refused &= try_draw(&rng, kind) == SW_REUSE && strstr(refusal.message, "fork");
        _exit(!(refused && sw_rng_adopt(&rng, NULL) == SW_OK && sw_rng_bits(&rng) == next));
    }
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
    expect_the_rest(&rng);
}

typedef struct drawer {
    sw_rng *rng;
    sw_status status;
} drawer;

static void *draw_a_word(void *context)
{
    drawer *self = context;
    self->status = try_draw(self->rng, SW_RNG_WORDS);
    return NULL;
}

static sw_status draw_in_another_thread(sw_rng *rng)
{
    pthread_t thread;
    drawer other = {rng, SW_UNKNOWN};
    assert_int_equal(pthread_create(&thread, NULL, draw_a_word, &other), 0);
    pthread_join(thread, NULL);
    return other.status;
}

static void only_the_first_thread_draws_until_the_generator_is_adopted(void **unused)
{
    (void)unused;
    sw_rng rng;
    open_rng(&rng);
    assert_int_equal(draw_in_another_thread(&rng), SW_OK);
    expect_refusal(&rng, SW_REUSE, "another thread");
    assert_int_equal(sw_rng_adopt(&rng, NULL), SW_OK);
    expect_from(&rng, SW_RNG_WORDS, 1, 2);
    assert_int_equal(draw_in_another_thread(&rng), SW_REUSE);
    expect_from(&rng, SW_RNG_WORDS, 3, COUNT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_mix_of_calls_and_resumes_gives_the_values_of_the_ops),
        cmocka_unit_test(the_rounding_mode_changes_nothing_and_is_kept),
        cmocka_unit_test(a_sequence_gives_its_last_value_and_then_fails),
        cmocka_unit_test(a_generator_that_is_not_open_gives_nothing),
        cmocka_unit_test(a_bound_below_one_fails),
        cmocka_unit_test(every_flipped_bit_of_a_state_is_found),
        cmocka_unit_test(a_copy_gives_nothing_until_it_is_adopted),
        cmocka_unit_test(a_move_closes_its_source),
        cmocka_unit_test(the_child_of_a_fork_gets_not_even_a_buffered_value),
        cmocka_unit_test(only_the_first_thread_draws_until_the_generator_is_adopted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
