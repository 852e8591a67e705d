/* The ops that take whole numbers, fill rows of integers or shuffle: the device gives the CPU's
 * bytes and the CPU's errors. */
#include "harness.h"

#include <math.h>
#include <string.h>

typedef struct setting {
    int64_t ndim, shape[3];
    placing how;
    int64_t whole[2], start[2]; /* of a shard in the leading axes, if any */
} setting;

/* Both kinds of shuffle are among these: a thread for each row, and one for each step. */
static const setting settings[] = {
    {1, {1}, DENSE, {0}, {0}},
    {2, {3, 0}, DENSE, {0}, {0}},
    {1, {700}, SHIFTED, {0}, {0}},
    {2, {5, 67}, SPREAD, {0}, {0}},
    {2, {90, 6}, PADDED, {200}, {37}},
    {3, {3, 5, 18}, TRANSPOSED, {0}, {0}},
    {3, {2, 4, 37}, DENSE, {3, 9}, {1, 2}},
    {2, {3, 4}, DENSE, {1L << 40}, {(1L << 32) - 1}},
};

static sw_tensor filled(sw_dtype dtype, int ndim, const int64_t *shape, placing how, double low,
                        double high)
{
    sw_tensor tensor = harness_tensor(dtype, ndim, shape, how);
    harness_fill(&tensor, low, high, &low, 1);
    return tensor;
}

static void compare(const char *op, const setting *s, const sw_tensor *out, sw_arg a, sw_arg b,
                    sw_arg c)
{
    sw_shard shard = {out->ndim, {s->whole[0], s->whole[1]}, {s->start[0], s->start[1]}};
    shard.shape[out->ndim - 1] = out->shape[out->ndim - 1];
    sw_call call = {sw_op_find(op), out, {a, b, c}, .exec = {.threads = 8}};
    call.draw = (sw_draw){.seed = 7, .offset = 8, .shard = s->whole[0] ? &shard : NULL};
    harness_compare(&call);
}

static const sw_arg none;

static void compare_elements(const setting *s)
{
    harness_reset();
    int ndim = (int)s->ndim;
    sw_tensor out = harness_tensor(SW_I64, ndim, s->shape, s->how);
    sw_tensor n = filled(SW_I64, ndim, s->shape, s->how, 0, 300);
    sw_tensor large = filled(SW_U32, 1, s->shape + ndim - 1, s->how, 300, 900);
    sw_tensor p = filled(SW_F32, ndim, s->shape, DENSE, 0, 1);
    compare("binomial", s, &out, sw_arg_tensor(&n), sw_arg_tensor(&p), none);
    compare("hypergeometric", s, &out, sw_arg_tensor(&n), sw_arg_tensor(&large), sw_arg_int(280));
    compare("randint", s, &out, sw_arg_tensor(&n), sw_arg_uint(UINT64_C(1) << 63), none);
    out = harness_tensor(SW_I16, ndim, s->shape, s->how);
    compare("randint_closed", s, &out, sw_arg_tensor(&n), sw_arg_tensor(&large), none);
}

static void compare_rows(const setting *s, sw_dtype indices)
{
    harness_reset();
    int ndim = (int)s->ndim;
    int64_t length = s->shape[ndim - 1], wider[3] = {s->shape[0], s->shape[1]};
    wider[ndim - 1] = 3 * length + 1;
    sw_tensor out = harness_tensor(indices, ndim, s->shape, s->how);
    for (int64_t spread = 1; spread < 1 << 21; spread *= 5)
        compare("choose", s, &out, sw_arg_int(length * spread), none, none);
    for (int first = 0; length && first < ndim; first++) {
        int axes = ndim - first;
        sw_tensor weights = filled(SW_BF16, axes, wider + first, s->how, 0.01, 9);
        compare("choose_weighted", s, &out, sw_arg_tensor(&weights), none, none);
        if (indices != SW_I64)
            continue;
        sw_tensor n = filled(SW_I32, ndim - 1, s->shape, s->how, 0, 30.0 * (double)length);
        weights = filled(SW_F32, axes, s->shape + first, s->how, 0.01, 9);
        compare("multinomial", s, &out, sw_arg_tensor(&weights), sw_arg_tensor(&n), none);
        weights = filled(SW_U8, axes, s->shape + first, s->how, 30, 200);
        compare("multivariate_hypergeometric", s, &out, sw_arg_tensor(&weights), sw_arg_tensor(&n),
                none);
    }
}

static void compare_shuffles(const setting *s, sw_dtype dtype)
{
    harness_reset();
    sw_tensor out = harness_tensor(dtype, (int)s->ndim, s->shape, s->how);
    sw_tensor x = harness_tensor(dtype, out.ndim, s->shape, DENSE);
    for (int axis = s->whole[0] ? out.ndim - 1 : 0; axis < out.ndim; axis++) {
        for (int k = 0; k < 4; k++)
            compare(k % 2 ? "shuffle" : "shuffle_each", s, &out, sw_arg_tensor(k < 2 ? &x : &out),
                    sw_arg_int(axis), none);
    }
}

/* `values` is 4 by 6. Both devices must say `text`, and leave the cursor alone. */
static void expect_refusal(const char *op, const sw_tensor *values, sw_arg second, const char *text)
{
    sw_device_cursor *cursor =
        harness_tensor(SW_U64, 1, (int64_t[]){sizeof *cursor / 8}, DENSE).data;
    *cursor = (sw_device_cursor){.end = 100};
    sw_tensor out = harness_tensor(SW_I64, 2, values->shape, DENSE), input = *values;
    sw_call call = {sw_op_find(op), &out, {sw_arg_tensor(&input), second}, {.cursor = cursor}, {0}};
    sw_error expected = {0}, got = {0};
    EXPECT(sw_call_run(&call, &expected) == SW_INVALID);
    harness_expect(strstr(expected.message, text), "%s said: %s", op, expected.message);

    out = harness_on_device(&out);
    input = harness_on_device(&input);
    call.draw.cursor = harness_twin(cursor);
    call.exec.stream = gpu.stream.handle;
    harness_upload();
    EXPECT(sw_call_run(&call, &got) == SW_INVALID && !strcmp(got.message, expected.message));
    harness_download();
    EXPECT(cursor->offset == 0);
}

static void bad_values_are_refused_as_on_the_cpu(void)
{
    harness_reset();
    sw_tensor x = filled(SW_F64, 2, (int64_t[]){4, 6}, DENSE, 2, 2);
    double *row = (double *)x.data + 12;
    row[1] = 0;
    expect_refusal("choose_weighted", &x, none, "row 2 of the weights has fewer than 6");
    expect_refusal("multivariate_hypergeometric", &x, sw_arg_int(11), "in row 2");
    row[1] = row[2] = 0x1p62;
    expect_refusal("multivariate_hypergeometric", &x, sw_arg_int(11), "in row 2");
    row[1] = 0.5;
    expect_refusal("binomial", &x, sw_arg_real(0.5), "n[2, 1] is 0.5");
    row[1] = NAN;
    expect_refusal("categorical_logits", &x, none, "element 1 in row 2");
    expect_refusal("multinomial", &x, sw_arg_int(3), "weights[2, 1] is nan");
    for (int k = 0; k < 6; k++)
        row[k] = -INFINITY;
    expect_refusal("categorical_logits", &x, none, "row 2 of the logits must be finite");
    memset(row, 0, 6 * sizeof *row);
    expect_refusal("multinomial", &x, sw_arg_int(3), "not all zero");
}

int main(int argc, char **argv)
{
    harness_begin(argc, argv);
    for (size_t k = 0; k < sizeof settings / sizeof *settings; k++) {
        compare_elements(&settings[k]);
        compare_rows(&settings[k], SW_I32);
        compare_rows(&settings[k], SW_I64);
        const sw_dtype sizes[] = {SW_BOOL, SW_F16, SW_I32, SW_F64, SW_COMPLEX128};
        for (int size = 0; size < 5; size++)
            compare_shuffles(&settings[k], sizes[size]);
    }
    harness_expect_compared(harness_is_for_check_counts);
    bad_values_are_refused_as_on_the_cpu();
    return harness_end();
}
