/* A native value depends on its index and nothing else: each way of computing a draw gives the
 * bytes of the one-lane bodies. With SIMULATE_AVX512, the 16-lane code runs through SIMDe. */
#include "cases.h"
#include "kernels/ops/random/cpu.h"
#include "test.h"

#include <seedwell/maths/catalogue.h>

#include <stdlib.h>
#include <string.h>

enum {
    GUARD = 64,
    UNTOUCHED = 0xA5
};

static const sw_draw DRAW = {.seed = 0x0123456789ABCDEF, .offset = 0xFEDCBA9876543210};
static const int64_t WHOLE = (int64_t)1 << 40;

static void run(sw_call call)
{
    kernel prepared;
    sw_error error = {0};
    if (!kernel_prepare(&call, &prepared, &error) && !kernel_check_memory(&call, &error)) {
#ifdef SIMULATE_AVX512
        native_bind_avx512(&prepared);
#endif
        kernel_launch(&prepared, &call, 0, &error);
    }
    assert_string_equal(error.message, "");
}

static void choose_isa(void **state)
{
    if (!isa_force(*(isa *)*state))
        skip();
}

static void expect_same(const test_case *c, const void *got, const void *expected, size_t size)
{
    if (memcmp(got, expected, size) != 0)
        fail_msg("%s as %s differs within %zu bytes", c->op->name, sw_dtype_name(c->dtype), size);
}

static void check_slice(const test_case *c, int64_t whole, int64_t first, size_t count,
                        size_t misalignment, int threads)
{
    size_t size = count * sw_dtype_size(c->dtype), inputs = count * case_inputs_each(c);
    size_t in_size = inputs * sw_dtype_size(c->input_dtype);
    uint8_t *memory = memset(malloc(size + 2 * GUARD), UNTOUCHED, size + 2 * GUARD);
    uint8_t *data = memory + GUARD - misalignment, *in = malloc(in_size + misalignment + 1);
    void *values = case_input(c, first, count);

    sw_tensor out = sw_vector_of(data, c->dtype, (int64_t)count);
    sw_tensor input =
        sw_vector_of(memcpy(in + misalignment, values, in_size), c->input_dtype, (int64_t)inputs);
    sw_call call = case_call(c, &out, &input, DRAW);
    call.draw.shard = &(sw_shard){1, {whole}, {first}};
    call.exec.threads = threads;
    run(call);

    void *expected = case_expected(c, DRAW, whole, first, count);
    expect_same(c, data, expected, size);
    for (uint8_t *byte = memory; byte < memory + size + 2 * GUARD;
         byte = byte + 1 == data ? data + size : byte + 1)
        assert_int_equal(*byte, UNTOUCHED);
    free(expected);
    free(values);
    free(in);
    free(memory);
}

static bool is_permutation(const test_case *c)
{
    return c->op == sw_op_find("randperm");
}

static void odd_lengths_at_any_alignment_give_the_same_bytes(void **state)
{
    choose_isa(state);
    size_t cases;
    uint64_t random = 1;
    for (const test_case *c = cases_list(&cases); cases--; c++) {
        for (size_t count = 0; count < 7000; count += 1 + count / 2 + test_random(&random) % 2) {
            int64_t first = count % 2 ? (int64_t)(test_random(&random) % 100) : 0;
            check_slice(c, first + (int64_t)count, first, count, test_random(&random) % 16, 1);
        }
        check_slice(c, 4096, 0, 4096, 0, 1);
        check_slice(c, 30011, 0, 30011, 0, 1); /* more than the largest tile */
    }
}

static void slices_cross_the_carry_of_the_block_number(void **state)
{
    choose_isa(state);
    size_t cases;
    for (const test_case *c = cases_list(&cases); cases--; c++) {
        if (is_permutation(c) && c->dtype == SW_U32) {
            check_slice(c, (int64_t)1 << 32, ((int64_t)1 << 32) - 99, 99, 0, 1);
            continue;
        }
        for (int64_t carry = (int64_t)1 << 32; carry <= (int64_t)16 << 32; carry *= 2) {
            check_slice(c, WHOLE, carry - 7, 21, 0, 1);
            check_slice(c, WHOLE, carry - 48, 1200, 0, 1);
        }
        int64_t most = SW_MAX_ELEMENTS / (c->op == sw_op_find("bernoulli_packed") ? 8 : 1);
        check_slice(c, most, most - 700, 700, 0, 1);
    }
}

static void threads_change_nothing(void **state)
{
    choose_isa(state);
    size_t cases;
    for (const test_case *c = cases_list(&cases); cases--; c++)
        check_slice(c, 60000, 3, 50001, 0, 2 + (int)(cases % 3));
}

/* One box of a three-axis tensor, held with its axes reversed in memory if `transposed`. */
static void check_box(const test_case *c, const sw_shard *shard, const int64_t local[3],
                      bool transposed, const char *whole_in, const char *whole_out)
{
    size_t size = sw_dtype_size(c->dtype), each = case_inputs_each(c);
    size_t in_size = each * sw_dtype_size(c->input_dtype), count = local[0] * local[1] * local[2];
    char *data = malloc(count * size + 1), *expected = malloc(count * size + 1);
    char *in = malloc(count * in_size + 1);
    sw_tensor out = sw_tensor_of(data, c->dtype, 3, local);
    sw_tensor input = sw_tensor_of(in, c->input_dtype, 3,
                                   (int64_t[]){local[0], local[1], local[2] * (int64_t)each});
    if (transposed)
        memcpy(out.strides, (int64_t[]){1, local[0], local[0] * local[1]}, 3 * sizeof(int64_t));

    for (int64_t k = 0; k < (int64_t)count; k++) {
        int64_t at[3] = {k / local[2] / local[1], k / local[2] % local[1], k % local[2]};
        int64_t index = 0, place = 0;
        for (int axis = 0; axis < 3; axis++) {
            index = index * shard->shape[axis] + shard->start[axis] + at[axis];
            place += at[axis] * out.strides[axis];
        }
        memcpy(in + k * in_size, whole_in + index * in_size, in_size);
        memcpy(expected + place * size, whole_out + index * size, size);
    }
    sw_call call = case_call(c, &out, &input, DRAW);
    call.draw.shard = shard;
    run(call);
    expect_same(c, data, expected, count * size);
    free(in);
    free(expected);
    free(data);
}

static void shards_are_parts_of_the_whole(void **state)
{
    choose_isa(state);
    static const int64_t shapes[][3] = {{5, 7, 301}, {41, 33, 6}};
    size_t cases;
    uint64_t random = 2;
    for (const test_case *c = cases_list(&cases); cases--; c++) {
        for (int s = 0; s < 2; s++) {
            sw_shard shard = {3, {shapes[s][0], shapes[s][1], shapes[s][2]}, {0}};
            int64_t count = shard.shape[0] * shard.shape[1] * shard.shape[2], local[3];
            char *in = case_input(c, 0, count), *out = case_expected(c, DRAW, count, 0, count);
            for (int trial = 0; trial < 24; trial++) {
                for (int axis = 0; axis < 3; axis++) {
                    uint64_t length = shard.shape[axis], kind = test_random(&random) % 4;
                    local[axis] = (int64_t)(kind == 0   ? 1
                                            : kind == 1 ? length
                                                        : test_random(&random) % length);
                    shard.start[axis] =
                        (int64_t)(test_random(&random) % (length - local[axis] + 1));
                }
                check_box(c, &shard, local, trial % 3 == 0, in, out);
            }
            free(out);
            free(in);
        }
    }
}

static void a_longer_draw_keeps_its_prefix(void **state)
{
    choose_isa(state);
    size_t cases;
    for (const test_case *c = cases_list(&cases); cases--; c++) {
        uint64_t data[2][200];
        void *in = case_input(c, 0, 200);
        for (int k = 0; k < 2; k++) {
            sw_tensor out = sw_vector_of(data[k], c->dtype, k ? 200 : 20);
            sw_tensor input =
                sw_vector_of(in, c->input_dtype, out.shape[0] * (int64_t)case_inputs_each(c));
            run(case_call(c, &out, &input, DRAW));
        }
        if (!is_permutation(c))
            expect_same(c, data[0], data[1], 20 * sw_dtype_size(c->dtype));
        free(in);
    }
}

static void the_cases_reach_every_kernel(void **state)
{
    (void)state;
    bool reached[SW_NATIVE_KERNEL_COUNT] = {false};
    size_t cases;
    for (const test_case *c = cases_list(&cases); cases--; c++) {
        sw_tensor out = sw_vector_of(NULL, c->dtype, 0),
                  input = sw_vector_of(NULL, c->input_dtype, 0);
        sw_call call = case_call(c, &out, &input, DRAW);
        kernel prepared;
        assert_int_equal(kernel_prepare(&call, &prepared, NULL), SW_OK);
        reached[prepared.variant] = true;
    }
    assert_null(memchr(reached, false, sizeof reached));
}

int main(void)
{
    int failures = 0;
    for (isa set = ISA_SCALAR; set < ISA_COUNT; set++) {
        const struct CMUnitTest tests[] = {
            cmocka_unit_test(the_cases_reach_every_kernel),
            cmocka_unit_test_prestate(odd_lengths_at_any_alignment_give_the_same_bytes, &set),
            cmocka_unit_test_prestate(slices_cross_the_carry_of_the_block_number, &set),
            cmocka_unit_test_prestate(threads_change_nothing, &set),
            cmocka_unit_test_prestate(shards_are_parts_of_the_whole, &set),
            cmocka_unit_test_prestate(a_longer_draw_keeps_its_prefix, &set),
        };
#ifdef SIMULATE_AVX512
        return cmocka_run_group_tests_name("avx512 through SIMDe", tests, NULL, NULL);
#endif
        print_message("%s\n", isa_name(set));
        failures += cmocka_run_group_tests_name(isa_name(set), tests, NULL, NULL);
    }
    return failures;
}
