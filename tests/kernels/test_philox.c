/* Philox against Random123, cuRAND and their published answers. */
#include "kernels/cpu/philox.h"
#include "test.h"

#include <seedwell/philox.h>
#include <seedwell/random.h>

#include <Random123/philox.h>
#include <jansson.h>

#include <stdlib.h>
#include <string.h>

void curand_block(uint64_t seed, uint64_t subsequence, uint64_t offset, uint32_t *words);

/* Often just short of a carry out of the low half. */
static uint64_t awkward(uint64_t *random)
{
    uint64_t value = test_random(random);
    return value % 3 ? value : (value | UINT32_MAX) - value % 50;
}

static void expect_random123(uint64_t key, uint64_t low, uint64_t high, const void *block)
{
    philox4x32_ctr_t counter = {{(uint32_t)low, low >> 32, (uint32_t)high, high >> 32}};
    philox4x32_key_t halves = {{(uint32_t)key, key >> 32}};
    assert_memory_equal(block, philox4x32(counter, halves).v, sizeof(sw_block));
}

static void one_block_equals_random123(void **state)
{
    (void)state;
    uint64_t random = 1;
    for (int trial = 0; trial < 100000; trial++) {
        uint64_t key = awkward(&random), low = awkward(&random), high = awkward(&random);
        expect_random123(key, low, high, sw_philox(key, low, high).words);
    }
}

static void bulk_fills_equal_random123_on_every_instruction_set(void **state)
{
    (void)state;
    enum {
        MOST = 340
    };
    uint64_t random = 2, highs[MOST + PHILOX_PADDING] = {0};
    sw_block filled[MOST + 1], padded[MOST + PHILOX_PADDING], picked[MOST + PHILOX_PADDING];
    for (isa set = ISA_SCALAR; set < ISA_COUNT; set++) {
        if (!isa_force(set)) {
            print_message("skipped %s, which this CPU lacks\n", isa_name(set));
            continue;
        }
        for (size_t trial = 0; trial < 8 * MOST; trial++) {
            uint64_t key = awkward(&random), low = awkward(&random), first = awkward(&random);
            size_t count = trial % MOST;
            for (size_t k = 0; k < count; k++)
                highs[k] = awkward(&random);
            filled[count] = (sw_block){{0}};
            philox_fill(key, low, first, count, filled);
            ISA_CHOOSE(philox_fill_padded)(key, low, first, count, padded);
            ISA_CHOOSE(philox_pick)(key, low, highs, count, picked);
            for (size_t k = 0; k < count; k++) {
                expect_random123(key, low, first + k, &filled[k]);
                expect_random123(key, low, first + k, &padded[k]);
                expect_random123(key, low, highs[k], &picked[k]);
            }
            assert_memory_equal(&filled[count], &(sw_block){{0}}, sizeof(sw_block));
        }
    }
}

static sw_block block_of_draw(uint64_t seed, uint64_t offset, uint64_t j)
{
    sw_block block;
    sw_tensor out = sw_vector_of(&block, SW_U32, 4);
    sw_shard slice = {1, {SW_MAX_ELEMENTS}, {(int64_t)j * 4}};
    sw_draw draw = {.seed = seed, .offset = offset, .shard = &slice};
    assert_int_equal(sw_bits(&out, &draw, NULL, NULL), SW_OK);
    return block;
}

static void block_j_of_a_draw_is_curands_subsequence_j(void **state)
{
    (void)state;
#ifdef HAVE_CURAND
    uint64_t random = 3;
    for (int trial = 0; trial < 10000; trial++) {
        uint64_t seed = awkward(&random), offset = awkward(&random) << 2, j = awkward(&random);
        uint32_t expected[4];
        curand_block(seed, j, offset, expected);
        assert_memory_equal(sw_philox_block(seed, offset, j).words, expected, sizeof expected);
        j %= SW_MAX_ELEMENTS / 4;
        curand_block(seed, j, offset, expected);
        assert_memory_equal(block_of_draw(seed, offset, j).words, expected, sizeof expected);
    }
#else
    skip();
#endif
}

static uint64_t number(const json_t *text)
{
    return strtoull(json_string_value(text), NULL, 0);
}

static uint64_t two_words(const json_t *words, size_t at)
{
    return number(json_array_get(words, at)) | number(json_array_get(words, at + 1)) << 32;
}

static void expect_words(sw_block block, const json_t *words)
{
    for (size_t k = 0; k < 4; k++)
        assert_int_equal(block.words[k], number(json_array_get(words, k)));
}

static json_t *load_vectors(const char *path)
{
    json_t *file = json_load_file(path, 0, NULL);
    if (!file)
        skip();
    return file;
}

static void published_answers_hold(void **state)
{
    (void)state;
    json_t *file = load_vectors(SW_SHARED_DIR "/vectors/philox_kat.json"), *each;
    size_t k;
    json_array_foreach (json_object_get(file, "cases"), k, each) {
        const json_t *counter = json_object_get(each, "counter");
        uint64_t key = two_words(json_object_get(each, "key"), 0);
        expect_words(sw_philox(key, two_words(counter, 0), two_words(counter, 2)),
                     json_object_get(each, "output"));
    }
    assert_true(k > 0);
    json_decref(file);
}

static void recorded_curand_words_hold(void **state)
{
    (void)state;
    json_t *file = load_vectors(SW_SHARED_DIR "/vectors/philox_curand.json"), *each;
    size_t k, drawn = 0;
    json_array_foreach (json_object_get(file, "cases"), k, each) {
        uint64_t seed = number(json_object_get(each, "seed"));
        uint64_t offset = number(json_object_get(each, "offset"));
        uint64_t j = number(json_object_get(each, "subsequence"));
        if (offset % 4 == 0)
            expect_words(sw_philox_block(seed, offset, j), json_object_get(each, "words"));
        if (offset % 4 == 0 && j < SW_MAX_ELEMENTS / 4 && ++drawn)
            expect_words(block_of_draw(seed, offset, j), json_object_get(each, "words"));
    }
    assert_true(drawn > 0);
    json_decref(file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_block_equals_random123),
        cmocka_unit_test(bulk_fills_equal_random123_on_every_instruction_set),
        cmocka_unit_test(block_j_of_a_draw_is_curands_subsequence_j),
        cmocka_unit_test(published_answers_hold),
        cmocka_unit_test(recorded_curand_words_hold),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
