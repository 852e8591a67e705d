#include "cases.h"

#include "test.h"

#include <seedwell/half.h>
#include <seedwell/sample.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ONLY(dtype) SW_DTYPE_BIT(SW_##dtype)

static const struct {
    const char *op, *numbers;
    unsigned dtypes, input_dtypes; /* with no dtypes, the output's is the input's */
} rows[] = {
    {"bits", "", SW_UNSIGNED_DTYPES, 0},
    {"uniform", "-0.1 3", SW_FLOAT_DTYPES, 0},
    {"normal", "1 2.5", SW_FLOAT_DTYPES, 0},
    {"lognormal", "0.5 30", SW_FLOAT_DTYPES, 0},
    {"exponential", "3", SW_FLOAT_DTYPES, 0},
    {"gumbel", "-1 2", SW_FLOAT_DTYPES, 0},
    {"truncated_normal", "0 1 -0.5 2", SW_FLOAT_DTYPES, 0},
    {"truncated_normal", "0 1 3 4", SW_FLOAT_DTYPES, 0},
    {"truncated_normal", "1 2 -1 1.5", SW_FLOAT_DTYPES, 0},
    {"gamma", "1 2", SW_FLOAT_DTYPES, 0},
    {"gamma", "0.01 2", SW_FLOAT_DTYPES, 0},
    {"poisson", "39.999", ONLY(I32) | ONLY(I64), 0},
    {"poisson", "40", ONLY(I32) | ONLY(I64), 0},
    {"poisson", "1e8", ONLY(I32) | ONLY(I64), 0},
    {"randint", "-100 100", SW_SIGNED_DTYPES, 0},
    {"randint", "5 40000", ONLY(U16) | ONLY(U32) | ONLY(I64), 0},
    {"randint", "0 2018000000", ONLY(I32), 0},
    {"randint", "0 3000000000", ONLY(U32) | ONLY(I64), 0},
    {"randint", "0 9223372036854775809", ONLY(U64), 0},
    {"randint", "0", SW_UNSIGNED_DTYPES, 0},
    {"bernoulli", "0.3", ONLY(BOOL) | ONLY(BF16) | ONLY(I32) | ONLY(F64), 0},
    {"bernoulli", "0.003", ONLY(BOOL), 0},
    {"bernoulli", "", ONLY(BOOL), SW_FLOAT_DTYPES},
    {"bernoulli_packed", "0.3", ONLY(U8), 0},
    {"bernoulli_packed", "", ONLY(U8), SW_FLOAT_DTYPES},
    {"dropout", "0.1", 0, SW_FLOAT_DTYPES},
    {"stochastic_round", "", ONLY(BF16), ONLY(F32)},
    {"randperm", "", ONLY(U32) | ONLY(I64), 0},
};

static test_case make_case(size_t row, sw_dtype dtype, sw_dtype input_dtype)
{
    test_case c = {sw_op_find(rows[row].op), dtype, input_dtype, {{0}}};
    char text[4][32];
    int given =
        sscanf(rows[row].numbers, "%31s %31s %31s %31s", text[0], text[1], text[2], text[3]);
    for (int i = 0; i < given; i++)
        assert_int_equal(sw_arg_parse(text[i], &c.args[i + !!input_dtype], NULL), SW_OK);
    return c;
}

const test_case *cases_list(size_t *count)
{
    static test_case list[128];
    *count = 0;
    for (size_t row = 0; row < sizeof rows / sizeof *rows; row++) {
        for (sw_dtype input = SW_NO_DTYPE; input < SW_DTYPE_COUNT; input++) {
            if (rows[row].input_dtypes ? !(rows[row].input_dtypes & SW_DTYPE_BIT(input)) : input)
                continue;
            for (sw_dtype dtype = SW_BOOL; dtype < SW_DTYPE_COUNT; dtype++)
                if (rows[row].dtypes ? rows[row].dtypes & SW_DTYPE_BIT(dtype) : dtype == input)
                    list[(*count)++] = make_case(row, dtype, input);
        }
    }
    return list;
}

size_t case_inputs_each(const test_case *c)
{
    return !c->input_dtype ? 0 : c->op == sw_op_find("bernoulli_packed") ? 8 : 1;
}

/* Probabilities where those are wanted, and otherwise any bits at all, NaN included. */
void *case_input(const test_case *c, uint64_t first, size_t count)
{
    size_t each = case_inputs_each(c), size = sw_dtype_size(c->input_dtype);
    char *input = malloc(count * each * size + 1);
    for (size_t k = 0; k < count * each; k++) {
        uint64_t state = first * each + k, bits = test_random(&state);
        double p = ldexp((double)(bits >> 11), -53 - (int)(bits % 8));
        if (c->op->flags & SW_OP_TAKES_SHAPE)
            bits = c->input_dtype == SW_F16    ? sw_f64_to_f16(p)
                   : c->input_dtype == SW_BF16 ? sw_f64_to_bf16(p)
                   : c->input_dtype == SW_F32  ? sw_f32_bits((float)p)
                                               : sw_f64_bits(p);
        memcpy(input + k * size, &bits, size);
    }
    return input;
}

sw_call case_call(const test_case *c, const sw_tensor *out, const sw_tensor *input, sw_draw draw)
{
    sw_call call = {.op = c->op, .out = out, .draw = draw};
    memcpy(call.args, c->args, sizeof call.args);
    if (c->input_dtype)
        call.args[0] = sw_arg_tensor(input);
    return call;
}

void *case_expected(const test_case *c, sw_draw draw, int64_t whole, uint64_t first, size_t count)
{
    sw_tensor out = sw_vector_of(NULL, c->dtype, whole);
    sw_tensor input = sw_vector_of(NULL, c->input_dtype, whole * (int64_t)case_inputs_each(c));
    sw_call call = case_call(c, &out, &input, (sw_draw){0});
    sw_sampler prepared;
    assert_int_equal(sw_sampler_prepare(&call, &prepared, NULL), SW_OK);

    size_t each = prepared.block_elements, size = sw_dtype_size(c->dtype), skip = first % each;
    size_t blocks = (skip + count + each - 1) / each;
    size_t in_size = case_inputs_each(c) * sw_dtype_size(c->input_dtype);
    char *in = case_input(c, first - skip, blocks * each),
         *expected = malloc(blocks * each * size + 1);
    for (size_t j = 0; j < blocks; j++)
        sw_sample_block(&prepared, draw.seed, draw.offset, first / each + j,
                        in + j * each * in_size, expected + j * each * size);
    free(in);
    return memmove(expected, expected + skip * size, count * size);
}
