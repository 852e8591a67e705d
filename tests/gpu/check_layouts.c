/* The torch-cuda and paddle-gpu layouts on CUDA, against the same on the CPU. */
#include "harness.h"
#include "kernels/ops/layouts/transform.h"

#include <math.h>
#include <stdio.h>

enum {
    TORCH = 1 << SW_TORCH_CUDA,
    PADDLE = 1 << SW_PADDLE_GPU,
    BOTH = TORCH | PADDLE,
    INDICES = SW_DTYPE_BIT(SW_I32) | SW_DTYPE_BIT(SW_I64)
};

typedef struct layout_case {
    const char *op;
    unsigned layouts;
    unsigned dtypes; /* of the input if there is one, and otherwise of the output */
    double numbers[2];
    bool has_input;
    bool near; /* cuRAND's sine and logarithm are not ours */
} layout_case;

static const layout_case CASES[] = {
    {"uniform", BOTH, SW_FLOAT_DTYPES, .numbers = {-0.1, 2.7}},
    {"normal", BOTH, SW_FLOAT_DTYPES, {0.1, 0.9}, .near = true},
    {"exponential", PADDLE, SW_FLOAT_DTYPES, {1.5}, .near = true},
    {"randint", BOTH, SW_SIGNED_DTYPES, .numbers = {-7, 100}},
    {"randint", BOTH, INDICES, .numbers = {-2e9, 2e9}},
    {"bernoulli", BOTH, SW_FLOAT_DTYPES | SW_DTYPE_BIT(SW_BOOL), .numbers = {0.3}},
    {"bernoulli", BOTH, SW_FLOAT_DTYPES, .has_input = true},
    {"dropout", PADDLE, SW_FLOAT_DTYPES, {0.3}, .has_input = true},
    {"dropout", PADDLE, SW_FLOAT_DTYPES, {1}, .has_input = true},
};

static double value_at(const sw_tensor *tensor, int64_t flat)
{
    int64_t at = 0;
    for (int axis = tensor->ndim - 1; axis >= 0; flat /= tensor->shape[axis--])
        at += flat % tensor->shape[axis] * tensor->strides[axis];
    int64_t size = (int64_t)sw_dtype_size(tensor->dtype);
    uint64_t bits = 0;
    memcpy(&bits, (const char *)tensor->data + at * size, size);
    return value_of_bits(tensor->dtype, bits);
}

/* Runs into the twin of `out`, and brings the arena back. */
static void run_on_device(sw_call call, const sw_tensor *out)
{
    sw_tensor twin = harness_on_device(out);
    call.out = &twin;
    call.exec.stream = gpu.stream.handle;
    harness_upload();
    harness_require(sw_call_run(&call, &harness_error));
    harness_download();
}

static bool is_near(sw_call call)
{
    const sw_tensor *expected = call.out;
    sw_tensor got = harness_tensor(expected->dtype, expected->ndim, expected->shape, DENSE);
    harness_require(sw_call_run(&call, &harness_error));
    run_on_device(call, &got);

    double rounding = got.dtype == SW_F16 ? 0x1p-10 : got.dtype == SW_BF16 ? 0x1p-7 : 0;
    for (int64_t i = 0; i < sw_tensor_count(&got); i++) {
        double wanted = value_at(expected, i);
        if (!(fabs(value_at(&got, i) - wanted) <= 1e-5 + rounding * fabs(wanted)))
            return false;
    }
    return true;
}

static void check(const layout_case *each, sw_dtype dtype, sw_draw draw, const int64_t shape[2],
                  placing how)
{
    harness_reset();
    bool gives_mask = each->has_input && strcmp(each->op, "bernoulli") == 0;
    sw_tensor out = harness_tensor(gives_mask ? SW_BOOL : dtype, 2, shape, how), input;
    sw_call call = {.op = sw_op_find(each->op), .out = &out, .draw = draw};
    for (int i = each->has_input; i < call.op->param_count; i++)
        if (i != sw_op_param_index(call.op, "scale")) /* which no layout takes */
            call.args[i] = sw_arg_real(each->numbers[i - each->has_input]);
    if (each->has_input) {
        input = harness_tensor(dtype, 2, shape, how == DENSE ? DENSE : PADDED);
        harness_fill(&input, 0, 1, (double[]){0, 1}, 2);
        call.args[0] = sw_arg_tensor(&input);
    }
    harness_expect(each->near ? is_near(call) : harness_compare(&call),
                   "%s %s in %s, placing %d, differs", sw_layout_name(draw.layout), each->op,
                   sw_dtype_name(dtype), how);
}

static void check_shapes(const layout_case *each, sw_dtype dtype, sw_layout layout)
{
    const int64_t huge = (int64_t)5 << 30;
    uint64_t offset = ((uint64_t)1 << 34) - (layout == SW_PADDLE_GPU ? 3 : 4);
    sw_draw draw = {.seed = 0x123456789AB, .offset = offset, .layout = layout, .grid_cap = 2};
    check(each, dtype, draw, (int64_t[]){0, 5}, DENSE);
    check(each, dtype, draw, (int64_t[]){5, 1001}, DENSE);
    check(each, dtype, draw, (int64_t[]){1, 777}, SPREAD);
    draw.shard = &(sw_shard){2, {40, 300}, {9, 250}};
    check(each, dtype, draw, (int64_t[]){23, 17}, TRANSPOSED);
    /* PyTorch's first cut is in the middle of this slice. */
    draw.shard = &(sw_shard){1, {huge}, {huge / 2 - 700}};
    check(each, dtype, draw, (int64_t[]){1, 1400}, SHIFTED);
    check(each, dtype, draw, (int64_t[]){1, 1400}, SPREAD);
    if (!gpu.quick) {
        draw.shard = NULL;
        draw.grid_cap = 1056;
        check(each, dtype, draw, (int64_t[]){3, 500009}, DENSE);
    }
}

/* The draw costs 12 offsets, so the second finds the cursor 4 short. */
static void check_cursor(void)
{
    harness_reset();
    sw_tensor out = harness_tensor(SW_F32, 1, (int64_t[]){3000}, DENSE);
    sw_device_cursor *cursor =
        harness_tensor(SW_U64, 1, (int64_t[]){sizeof(sw_device_cursor) / 8}, DENSE).data;
    *cursor = (sw_device_cursor){.seed = 5, .offset = 8, .end = 28};
    sw_call call = {.op = sw_op_find("uniform"),
                    .out = &out,
                    .draw = {.cursor = cursor, .layout = SW_TORCH_CUDA, .grid_cap = 1}};
    EXPECT(harness_compare(&call));

    call.draw.cursor = harness_twin(cursor);
    run_on_device(call, &out);
    EXPECT(cursor->offset == 20 && cursor->refused == 1 && isnan(value_at(&out, 0)));
}

int main(int argc, char **argv)
{
    if (!SW_HAVE_CUDA) {
        puts("skipped the layouts: their kernel needs cuRAND's headers");
        return 0;
    }
    harness_begin(argc, argv);
    for (const layout_case *each = CASES; each < CASES + sizeof CASES / sizeof *CASES; each++)
        for (sw_layout layout = 0; layout < SW_LAYOUT_COUNT; layout++)
            for (sw_dtype dtype = 0; dtype < SW_DTYPE_COUNT; dtype++)
                if (each->layouts >> layout & 1 && each->dtypes & SW_DTYPE_BIT(dtype))
                    check_shapes(each, dtype, layout);
    check_cursor();
    return harness_end();
}
