/* The op table as its callers meet it: names, defaults, inference, refusals and cursors. */
#include "test.h"

#include <seedwell/random.h>
#include <seedwell/sample.h>

#include <dlpack/dlpack.h>

#include <fenv.h>
#include <float.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum {
    COUNT = 64,
    UNTOUCHED = 0xA5
};

static const sw_draw DRAW = {.seed = 7, .offset = 8};
static uint8_t memory[COUNT * 16];

static void expect_refusal(sw_call call, const char *cause)
{
    uint8_t before[sizeof memory];
    memcpy(before, memset(memory, UNTOUCHED, sizeof memory), sizeof memory);
    sw_error error = {0};
    sw_status status = sw_call_run(&call, &error);
    if (status == SW_OK || status != error.status || !strstr(error.message, cause))
        fail_msg("wanted \"%s\", got \"%s\"", cause, error.message);
    assert_int_equal(sw_call_run(&call, NULL), status);
    assert_memory_equal(memory, before, sizeof memory);
}

static void bad_parameters_are_named_and_write_nothing(void **state)
{
    (void)state;
    static const char *const rows[][2] = {
        {"uniform f32 1 0", "low (1) must be below high (0)"},
        {"uniform f32 inf inf", "low must be finite"},
        {"uniform f32 nan 1", "low is nan"},
        {"uniform f64 0 inf", "high is inf"},
        {"uniform f16 0 1e5", "f16 can hold"},
        {"uniform bf16 1.001 1.002", "bf16 has no value"},
        {"uniform i32 0 1", "gives f16, bf16, f32 or f64, not i32"},
        {"uniform f32 0 1 2", "takes 2 arguments"},
        {"normal f32 0 -1", "std must be 0 or more"},
        {"normal f32 nan 1", "mean is nan"},
        {"lognormal f64 0 nan", "std is nan"},
        {"gumbel f32 0 -1", "scale must be"},
        {"truncated_normal f32 0 0", "std must be above 0"},
        {"truncated_normal f32 0 1 2 -2", "must be below"},
        {"truncated_normal f32 0 1 nan 2", "must be below"},
        {"truncated_normal f32 0 1 0 nan", "must be below"},
        {"truncated_normal f16 0 1 1e6 inf", "f16 has no value"},
        {"truncated_normal f16 0 1 -inf -1e6", "f16 has no value"},
        {"exponential f32 0", "rate must be"},
        {"exponential f32 nan", "rate must be"},
        {"exponential f16 1e-6", "hold the mean"},
        {"gamma f32", "needs alpha"},
        {"gamma f32 -1", "alpha must be"},
        {"gamma f64 1 nan", "scale must be"},
        {"gamma f16 1000 1000", "hold the mean"},
        {"poisson i64 -1", "rate must be"},
        {"poisson i64 nan", "rate must be"},
        {"poisson i32 2e9", "2^30"},
        {"randint i64 5 5", "low (5) must be below high (5)"},
        {"randint u8 0 257", "from 0 to 256"},
        {"randint u64 -1 5", "from 0 to 18446744073709551616"},
        {"randint i8 -129 0", "from -128 to 128"},
        {"randint i32 0 2.5", "whole number"},
        {"randint i32 nan 2", "whole number"},
        {"bernoulli bool 1.01", "p must be from 0 to 1"},
        {"bernoulli bool -0.01", "p must be from 0 to 1"},
        {"bernoulli_packed u8 nan", "p must be from 0 to 1"},
        {"dropout f32 1", "x must be a tensor"},
        {"categorical i64", "needs weights"},
    };
    for (size_t r = 0; r < sizeof rows / sizeof *rows; r++) {
        char words[6][32];
        int given = sscanf(rows[r][0], "%31s %31s %31s %31s %31s %31s", words[0], words[1],
                           words[2], words[3], words[4], words[5]);
        sw_tensor out = sw_vector_of(memory, SW_NO_DTYPE, COUNT);
        sw_call call = {.op = sw_op_find(words[0]), .out = &out};
        assert_int_equal(sw_dtype_parse(words[1], &out.dtype, NULL), SW_OK);
        for (int i = 2; i < given; i++)
            assert_int_equal(sw_arg_parse(words[i], &call.args[i - 2], NULL), SW_OK);
        expect_refusal(call, rows[r][1]);
    }
}

static void bad_outputs_and_draws_are_refused(void **state)
{
    (void)state;
    const sw_op *op = sw_op_find("uniform");
    sw_tensor good = sw_tensor_of(memory, SW_F32, 2, (int64_t[]){8, 8}), bad;
#define EXPECT_OUTPUT(change, cause) \
    (bad = good, bad.change, expect_refusal((sw_call){.op = op, .out = &bad}, cause))
    EXPECT_OUTPUT(data = NULL, "NULL data");
    EXPECT_OUTPUT(dtype = SW_DTYPE_COUNT, "no dtype");
    EXPECT_OUTPUT(ndim = SW_MAX_DIMS + 1, "at most 8 axes");
    EXPECT_OUTPUT(shape[0] = -1, "negative");
    EXPECT_OUTPUT(shape[0] = INT64_MAX, "2^56");
    EXPECT_OUTPUT(strides[0] = 7, "overlap itself");
    EXPECT_OUTPUT(strides[1] = 0, "overlap itself");
    EXPECT_OUTPUT(strides[0] = INT64_MAX, "leave memory");
    EXPECT_OUTPUT(device.index = -1, "neither");
#define EXPECT_CALL(cause, ...) \
    expect_refusal((sw_call){.op = op, .out = &good, __VA_ARGS__}, cause)
    EXPECT_CALL("multiple of 4", .draw.offset = 6);
    EXPECT_CALL("no layout", .draw.layout = SW_LAYOUT_COUNT);
    EXPECT_CALL("grid cap", .draw.grid_cap = 1056);
    EXPECT_CALL("threads", .exec.threads = -1);
    EXPECT_CALL("only the native", .args[0] = sw_arg_tensor(&good), .draw.layout = SW_TORCH_CUDA);
    EXPECT_CALL("3 axes", .draw.shard = &(sw_shard){3, {8, 8, 8}, {0}});
    EXPECT_CALL("axis 1", .draw.shard = &(sw_shard){2, {8, 9}, {0, 2}});
    EXPECT_CALL("axis 0", .draw.shard = &(sw_shard){2, {9, 9}, {-1, 0}});
    EXPECT_CALL("64 elements from 1", .draw.shard = &(sw_shard){1, {64}, {1}});
    EXPECT_CALL("2^56", .draw.shard = &(sw_shard){2, {1 << 30, 1 << 30}, {0}});
    expect_refusal((sw_call){.out = &good}, "no op");
    expect_refusal((sw_call){.op = op}, "output is NULL");
    assert_int_equal(sw_uniform(&good, 0, 1, NULL, NULL, NULL), SW_INVALID);

    good.dtype = SW_I32;
    op = sw_op_find("randperm");
    EXPECT_CALL("use i64", .draw.shard = &(sw_shard){1, {((int64_t)1 << 31) + 1}, {0}});
}

static void expect_input_refused(const char *op, sw_dtype dtype, sw_tensor input, const char *cause)
{
    sw_tensor out = sw_vector_of(memory, dtype, COUNT);
    expect_refusal((sw_call){.op = sw_op_find(op), .out = &out, .args = {sw_arg_tensor(&input)}},
                   cause);
}

static void bad_inputs_are_refused(void **state)
{
    (void)state;
    float values[8 * COUNT] = {0};
    sw_tensor x = sw_vector_of(values, SW_F32, COUNT), elsewhere = x;
    expect_refusal(
        (sw_call){sw_op_find("dropout"), &x, {sw_arg_tensor(&x), sw_arg_tensor(&x)}, DRAW, {0}},
        "p must be a number");
    elsewhere.device.type = SW_CUDA;
    expect_input_refused("dropout", SW_F32, elsewhere, "different devices");
    expect_input_refused("dropout", SW_F32, sw_vector_of(values, SW_F32, 5),
                         "[5] of x does not broadcast to [64]");
    expect_input_refused("dropout", SW_F16, x, "x is f32, but the output is f16");
    expect_input_refused("dropout", SW_F32, sw_vector_of(memory + 4, SW_F32, COUNT), "overlaps");
    expect_input_refused("dropout", SW_F32, sw_vector_of(memory, SW_F32, 1), "overlaps");
    expect_input_refused("dropout", SW_F32, sw_vector_of(NULL, SW_F32, COUNT), "NULL data");
    expect_input_refused("stochastic_round", SW_BF16, sw_vector_of(memory, SW_F32, COUNT),
                         "overlaps");
    expect_input_refused("stochastic_round", SW_BF16, sw_vector_of(values, SW_F16, COUNT),
                         "must be f32");
    expect_input_refused("bernoulli", SW_BOOL, sw_vector_of(values, SW_I32, COUNT), "not i32");
    expect_input_refused("bernoulli_packed", SW_U8, x, "8 elements for each byte");
    expect_input_refused("categorical", SW_I64, x, "not all zero");
    expect_input_refused("categorical", SW_I64, sw_vector_of(values, SW_F32, 0), "last axis");
    expect_input_refused("categorical", SW_I64, sw_tensor_of(values, SW_F32, 2, (int64_t[]){2, 3}),
                         "begin with [2]");

    static const float spoilers[] = {NAN, -FLT_TRUE_MIN, INFINITY};
    values[0] = 1;
    for (int k = 0; k < 3; k++) {
        values[COUNT - 1] = spoilers[k];
        expect_input_refused("bernoulli", SW_BOOL, x, "p must be from 0 to 1, but p[63] is");
        expect_input_refused("bernoulli_packed", SW_U8, sw_vector_of(values, SW_F32, 8 * COUNT),
                             "but p[63] is");
        expect_input_refused("categorical", SW_I64, x, "row 0");
    }
}

static void every_op_is_described_and_found_by_name(void **state)
{
    (void)state;
    for (size_t k = 0; k < sw_op_count(); k++) {
        const sw_op *op = sw_op_at(k);
        assert_ptr_equal(sw_op_find(op->name), op);
        assert_true(*op->help && op->dtypes);
        assert_true(!op->default_dtype || op->dtypes & SW_DTYPE_BIT(op->default_dtype));
        for (int i = 0; i < op->param_count; i++)
            assert_int_equal(sw_op_param_index(op, op->params[i].name), i);
        assert_int_equal(sw_op_param_index(op, "nothing"), -1);
    }
    assert_null(sw_op_at(sw_op_count()));
    assert_null(sw_op_find("nothing"));
}

static void each_plain_function_is_its_op(void **state)
{
    (void)state;
    float values[COUNT];
    uint8_t got[sizeof memory];
    sw_tensor x = sw_vector_of(values, SW_F32, COUNT), out;
    assert_int_equal(sw_uniform(&x, 0, 1, &(sw_draw){0}, NULL, NULL), SW_OK);

    /* `...` is the op's arguments, and `plain` the call of its function. */
#define EXPECT_SAME(name, dtype, plain, ...)                               \
    do {                                                                   \
        out = sw_vector_of(got, dtype, COUNT);                             \
        assert_int_equal(plain, SW_OK);                                    \
        out.data = memory;                                                 \
        sw_call call = {sw_op_find(name), &out, {__VA_ARGS__}, DRAW, {0}}; \
        assert_int_equal(sw_call_run(&call, NULL), SW_OK);                 \
        assert_memory_equal(got, memory, COUNT *sw_dtype_size(dtype));     \
    } while (0)
#define REST &DRAW, NULL, NULL
    sw_arg absent = {0}, two = sw_arg_int(2), three = sw_arg_real(3), tenth = sw_arg_real(0.1);
    sw_arg tensor = sw_arg_tensor(&x);
    EXPECT_SAME("bits", SW_U32, sw_bits(&out, REST), absent);
    EXPECT_SAME("uniform", SW_F32, sw_uniform(&out, 0, 3, REST), absent, three);
    EXPECT_SAME("normal", SW_F32, sw_normal(&out, 2, 1, REST), two);
    EXPECT_SAME("truncated_normal", SW_F32, sw_truncated_normal(&out, 0.1, 1, -2, 3, REST), tenth,
                absent, absent, three);
    EXPECT_SAME("lognormal", SW_F32, sw_lognormal(&out, 2, 3, REST), two, three);
    EXPECT_SAME("exponential", SW_F32, sw_exponential(&out, 2, REST), two);
    EXPECT_SAME("gumbel", SW_F32, sw_gumbel(&out, 2, 3, REST), two, three);
    EXPECT_SAME("gamma", SW_F32, sw_gamma(&out, 2, 3, REST), two, three);
    EXPECT_SAME("poisson", SW_I32, sw_poisson(&out, 2, REST), two);
    EXPECT_SAME("randint", SW_I8, sw_randint(&out, 2, 128, REST), two);
    EXPECT_SAME("bernoulli", SW_BOOL, sw_bernoulli(&out, 0.5, REST), absent);
    EXPECT_SAME("bernoulli", SW_BOOL, sw_bernoulli_tensor(&out, &x, REST), tensor);
    EXPECT_SAME("bernoulli_packed", SW_U8, sw_bernoulli_packed(&out, 0.1, REST), tenth);
    EXPECT_SAME("categorical", SW_I32, sw_categorical(&out, &x, REST), tensor);
    EXPECT_SAME("randperm", SW_I64, sw_randperm(&out, REST), absent);
    EXPECT_SAME("dropout", SW_F32, sw_dropout(&out, &x, 0.1, REST), tensor, tenth);
    EXPECT_SAME("dropout", SW_F32, sw_dropout_backward(&out, &x, 0.1, REST), tensor, tenth);
    EXPECT_SAME("stochastic_round", SW_BF16, sw_stochastic_round(&out, &x, REST), tensor);
    EXPECT_SAME("dropout", SW_F32,
                (memcpy(got, values, sizeof values), sw_dropout(&out, &out, 0.1, REST)), tensor,
                tenth);

#define EXPECT_BLOCKS(name, dtype, function, type)                                   \
    for (int j = 0; j < COUNT * (int)sizeof(type) / 16; j++)                         \
        function(DRAW.seed, DRAW.offset, j, (type *)blocks + j * 16 / sizeof(type)); \
    EXPECT_SAME(name, dtype, (memcpy(got, blocks, sizeof blocks), SW_OK), absent)
    double blocks[COUNT];
    EXPECT_BLOCKS("uniform", SW_F32, sw_uniform_f32x4, float);
    EXPECT_BLOCKS("uniform", SW_F64, sw_uniform_f64x2, double);
    EXPECT_BLOCKS("normal", SW_F32, sw_normal_f32x4, float);
    EXPECT_BLOCKS("normal", SW_F64, sw_normal_f64x2, double);
    EXPECT_BLOCKS("exponential", SW_F32, sw_exponential_f32x4, float);
    EXPECT_BLOCKS("exponential", SW_F64, sw_exponential_f64x2, double);
    EXPECT_BLOCKS("gumbel", SW_F32, sw_gumbel_f32x4, float);
    EXPECT_BLOCKS("gumbel", SW_F64, sw_gumbel_f64x2, double);
}

static void expect_inferred(const char *op, sw_arg arg, sw_tensor result, sw_dtype dtype, int ndim,
                            int64_t last)
{
    sw_call call = {.op = sw_op_find(op), .out = &result, .args = {arg}};
    uint64_t increment;
    assert_int_equal(sw_call_infer(&call, &result, NULL), SW_OK);
    assert_true(result.dtype == dtype && result.ndim == ndim && result.shape[ndim - 1] == last);
    assert_true(sw_tensor_is_contiguous(&result));
    assert_int_equal(sw_call_cost(&call, &increment, NULL), SW_OK);
    assert_int_equal(increment, 4);
}

static void results_and_costs_are_known_without_data(void **state)
{
    (void)state;
    sw_tensor x = sw_tensor_of(NULL, SW_BF16, 2, (int64_t[]){3, 16}), open = {.ndim = -1};
    sw_arg absent = {0}, tensor = sw_arg_tensor(&x);
    expect_inferred("normal", absent, (sw_tensor){.ndim = 2, .shape = {5, (int64_t)1 << 50}},
                    SW_F32, 2, (int64_t)1 << 50);
    expect_inferred("randperm", absent, (sw_tensor){.dtype = SW_I32, .ndim = 1}, SW_I32, 1, 0);
    expect_inferred("dropout", tensor, open, SW_BF16, 2, 16);
    expect_inferred("bernoulli", tensor, open, SW_BOOL, 2, 16);
    expect_inferred("bernoulli_packed", tensor, open, SW_U8, 2, 2);
    expect_inferred("categorical", tensor, open, SW_I64, 1, 3);
    assert_int_equal(sw_call_infer(&(sw_call){.op = sw_op_find("normal")}, &open, NULL),
                     SW_INVALID);
    assert_int_equal(open.dtype, SW_NO_DTYPE);
}

static void a_cursor_moves_on_and_stops_at_its_end(void **state)
{
    (void)state;
    float weights[] = {1, 2, 3};
    int64_t got[COUNT], expected[COUNT];
    sw_tensor out = sw_vector_of(got, SW_I64, COUNT), other = sw_vector_of(expected, SW_I64, COUNT);
    sw_tensor input = sw_vector_of(weights, SW_F32, 3);
    sw_call calls[] = {{.op = sw_op_find("bits")},
                       {.op = sw_op_find("categorical"), .args = {sw_arg_tensor(&input)}}};
    for (int k = 0; k < 2; k++) {
        sw_device_cursor cursor = {.seed = 5, .offset = 40, .end = 48};
        sw_call direct = calls[k], call = calls[k];
        direct.out = &other;
        call.out = &out;
        call.draw.cursor = &cursor;
        for (uint64_t offset = 40; offset < 48; offset += 4) {
            direct.draw = (sw_draw){.seed = 5, .offset = offset};
            assert_int_equal(sw_call_run(&call, NULL) | sw_call_run(&direct, NULL), SW_OK);
            assert_memory_equal(got, expected, sizeof got);
        }
        assert_int_equal(sw_call_run(&call, NULL), SW_EXHAUSTED);
        assert_memory_equal(got, expected, sizeof got);
        assert_true(cursor.offset == 48 && cursor.refused == 1);
    }
}

enum {
    SHARED_DRAWS = 20000
};

typedef struct sharer {
    sw_device_cursor *cursor;
    uint64_t sum; /* of all that it drew */
} sharer;

static void *draw_until_refused(void *argument)
{
    sharer *self = argument;
    uint64_t word;
    sw_tensor out = sw_vector_of(&word, SW_U64, 1);
    while (sw_bits(&out, &(sw_draw){.cursor = self->cursor}, NULL, NULL) == SW_OK)
        self->sum += word;
    return NULL;
}

static void threads_that_share_a_cursor_get_each_offset_once(void **state)
{
    (void)state;
    sw_device_cursor together = {.end = 4 * SHARED_DRAWS}, alone = together;
    sharer first = {&together, 0}, second = first, expected = {&alone, 0};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, draw_until_refused, &second), 0);
    draw_until_refused(&first);
    pthread_join(thread, NULL);
    draw_until_refused(&expected);
    assert_int_equal(first.sum + second.sum, expected.sum);
    assert_int_equal(together.refused, 2);
}

/* Rounding upwards and trapping on overflow would both show in this draw. */
static void the_callers_floating_point_mode_is_ignored_and_kept(void **state)
{
    (void)state;
    static float got[40000], expected[40000];
    sw_tensor out = sw_vector_of(expected, SW_F32, 40000);
    assert_int_equal(sw_lognormal(&out, 0.1, 50, &DRAW, NULL, NULL), SW_OK);
    out.data = got;
    feclearexcept(FE_ALL_EXCEPT);
    fesetround(FE_UPWARD);
    feenableexcept(FE_OVERFLOW);
    int traps = fegetexcept();
    sw_status status = sw_lognormal(&out, 0.1, 50, &DRAW, &(sw_exec){.threads = 3}, NULL);
    volatile float one = 1, sum = one + 1e-20f;
    bool kept = sum > 1 && fegetexcept() == traps;
    fesetenv(FE_DFL_ENV);
    assert_true(status == SW_OK && kept);
    assert_memory_equal(got, expected, sizeof got);
}

static void numbers_are_read_exactly_or_refused(void **state)
{
    (void)state;
    sw_arg arg;
#define EXPECT_ARG(text, tag, member, value)                                    \
    assert_true(sw_arg_parse(text, &arg, NULL) == SW_OK && arg.kind == (tag) && \
                arg.member == (value))
    EXPECT_ARG("-9223372036854775808", SW_ARG_INT, integer, INT64_MIN);
    EXPECT_ARG("+9007199254740993", SW_ARG_INT, integer, 9007199254740993);
    EXPECT_ARG("18446744073709551615", SW_ARG_UINT, natural, UINT64_MAX);
    EXPECT_ARG("18446744073709551616", SW_ARG_REAL, real, 0x1p64);
    EXPECT_ARG("1e-4", SW_ARG_REAL, real, 1e-4);
    EXPECT_ARG(".5", SW_ARG_REAL, real, 0.5);
    EXPECT_ARG("-inf", SW_ARG_REAL, real, -INFINITY);
    static const char *const refused[] = {
        "", "-", " 1", "1 ", "0,5", "1e999", "18446744073709551617", "-9223372036854775809", "1f"};
    for (size_t k = 0; k < sizeof refused / sizeof *refused; k++)
        assert_int_equal(sw_arg_parse(refused[k], &arg, NULL), SW_INVALID);
}

static void names_go_there_and_back(void **state)
{
    (void)state;
    sw_dtype dtype;
    sw_layout layout;
    sw_device device;
    for (sw_dtype each = SW_BOOL; each < SW_DTYPE_COUNT; each++)
        assert_true(!sw_dtype_parse(sw_dtype_name(each), &dtype, NULL) && dtype == each);
    for (sw_layout each = SW_NATIVE; each < SW_LAYOUT_COUNT; each++)
        assert_true(!sw_layout_parse(sw_layout_name(each), &layout, NULL) && layout == each);
    assert_true(!sw_dtype_parse("bfloat16", &dtype, NULL) && dtype == SW_BF16);
    assert_true(!sw_device_parse("cuda:3", &device, NULL) && device.type == SW_CUDA &&
                device.index == 3);
    assert_true(sw_dtype_parse("none", &dtype, NULL) && sw_layout_parse("torch", &layout, NULL));
    assert_true(sw_device_parse("cuda:-1", &device, NULL) &&
                sw_device_parse("xpu:0", &device, NULL));
}

static void dlpack_tensors_go_there_and_back(void **state)
{
    (void)state;
    DLTensor dl = {.data = memory,
                   .device = {kDLCUDA, 2},
                   .ndim = 2,
                   .dtype = {kDLBfloat, 16, 1},
                   .shape = (int64_t[]){3, 5},
                   .byte_offset = 6};
    sw_tensor tensor, back;
    assert_int_equal(sw_tensor_from_dlpack(&dl, &tensor, NULL), SW_OK);
    assert_true(tensor.data == memory + 6 && tensor.dtype == SW_BF16 && tensor.strides[0] == 5);
    assert_true(tensor.device.type == SW_CUDA && tensor.device.index == 2);

    static const int codes[][2] = {
        {SW_U16, kDLUInt}, {SW_I64, kDLInt}, {SW_F16, kDLFloat}, {SW_COMPLEX64, kDLComplex}};
    for (size_t k = 0; k < sizeof codes / sizeof *codes; k++) {
        tensor.dtype = codes[k][0];
        assert_int_equal(sw_tensor_to_dlpack(&tensor, &dl, NULL), SW_OK);
        assert_true(dl.dtype.code == codes[k][1] &&
                    dl.dtype.bits == 8 * sw_dtype_size(tensor.dtype));
    }
    tensor.strides[0] = -7;
    for (tensor.dtype = SW_BOOL; tensor.dtype < SW_DTYPE_COUNT; tensor.dtype++) {
        assert_int_equal(sw_tensor_to_dlpack(&tensor, &dl, NULL), SW_OK);
        assert_int_equal(sw_tensor_from_dlpack(&dl, &back, NULL), SW_OK);
        assert_true(back.dtype == tensor.dtype && back.data == tensor.data &&
                    back.strides[0] == -7);
    }
    dl.dtype.lanes = 4;
    assert_int_equal(sw_tensor_from_dlpack(&dl, &back, NULL), SW_UNSUPPORTED);
    dl.dtype.lanes = 1;
    dl.device.device_type = kDLROCM;
    assert_int_equal(sw_tensor_from_dlpack(&dl, &back, NULL), SW_UNSUPPORTED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_parameters_are_named_and_write_nothing),
        cmocka_unit_test(bad_outputs_and_draws_are_refused),
        cmocka_unit_test(bad_inputs_are_refused),
        cmocka_unit_test(every_op_is_described_and_found_by_name),
        cmocka_unit_test(each_plain_function_is_its_op),
        cmocka_unit_test(results_and_costs_are_known_without_data),
        cmocka_unit_test(a_cursor_moves_on_and_stops_at_its_end),
        cmocka_unit_test(threads_that_share_a_cursor_get_each_offset_once),
        cmocka_unit_test(the_callers_floating_point_mode_is_ignored_and_kept),
        cmocka_unit_test(numbers_are_read_exactly_or_refused),
        cmocka_unit_test(names_go_there_and_back),
        cmocka_unit_test(dlpack_tensors_go_there_and_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
