/* Every native random op and kernel on the device, against the CPU. */
#include "harness.h"
#include "kernels/core/kernel.h"

#include <seedwell/maths/catalogue.h>
#include <seedwell/random.h>

#include <math.h>
#include <stdio.h>
#include <string.h>

typedef enum input {
    NONE,
    PARAMETERS, /* each number becomes a tensor of values near it, in the output's dtype or f32 */
    VALUES,     /* floats in the output's dtype */
    SINGLES,    /* f32 */
    CHANCES,    /* in each dtype of floats */
    EIGHT_CHANCES, /* likewise, for each element */
    WEIGHTS        /* likewise, a row for each step along the first axis */
} input;

typedef struct example {
    const char *op;
    input first;
    int number_count;
    double numbers[SW_MAX_ARGS];
    int least_bytes; /* of a dtype that can hold the results */
} example;

/* Parameters that between them lead to every kernel. Each runs in all the op's dtypes. */
static const example examples[] = {
    {"bits", NONE, 0, {0}, 0},
    {"uniform", NONE, 2, {-3, 0.7}, 0},
    {"normal", NONE, 2, {0.5, 3}, 0},
    {"normal", NONE, 2, {0, 1e-38}, 4},
    {"truncated_normal", NONE, 4, {0, 1, -1, 2}, 0},
    {"truncated_normal", NONE, 4, {0, 1, 3, 4}, 0},
    {"truncated_normal", NONE, 4, {1, 2, 1.25, 1.5}, 0},
    {"lognormal", NONE, 2, {0, 40}, 0},
    {"exponential", NONE, 1, {0.3}, 0},
    {"gumbel", NONE, 2, {1, 2}, 0},
    {"gamma", NONE, 2, {0.05, 2}, 0},
    {"gamma", NONE, 2, {4.5, 1}, 0},
    {"poisson", NONE, 1, {7.5}, 0},
    {"poisson", NONE, 1, {300}, 0},
    {"poisson", NONE, 1, {1e8}, 0},
    {"randint", NONE, 2, {3, 103}, 0},
    {"randint", NONE, 2, {0, 30000}, 2},
    {"randint", NONE, 2, {0, 1e6}, 4},
    {"randint", NONE, 2, {0, 1.5e9}, 4},
    {"randint", NONE, 2, {0, 0x3p61}, 8},
    {"bernoulli", NONE, 1, {0.3}, 0},
    {"bernoulli", NONE, 1, {1e-3}, 0},
    {"bernoulli", CHANCES, 0, {0}, 0},
    {"bernoulli_packed", NONE, 1, {0.3}, 0},
    {"bernoulli_packed", EIGHT_CHANCES, 0, {0}, 0},
    {"categorical", WEIGHTS, 0, {0}, 0},
    {"randperm", NONE, 0, {0}, 0},
    {"dropout", VALUES, 1, {0.1}, 0},
    {"dropout_backward", VALUES, 1, {0.7}, 0},
    {"stochastic_round", SINGLES, 0, {0}, 0},
    {"beta", NONE, 2, {0.5, 3}, 0},
    {"uniform", PARAMETERS, 2, {-3, 0.7}, 0},
    {"normal", PARAMETERS, 2, {0.5, 3}, 0},
    {"truncated_normal", PARAMETERS, 4, {0, 1, -0.5, 2}, 0},
    {"truncated_normal", PARAMETERS, 4, {0, 1, 3, 4}, 0},
    {"lognormal", PARAMETERS, 2, {0, 40}, 0},
    {"exponential", PARAMETERS, 2, {0.3, 2}, 0},
    {"gumbel", PARAMETERS, 2, {1, 2}, 0},
    {"gamma", PARAMETERS, 2, {1, 2}, 0},
    {"beta", PARAMETERS, 2, {0.002, 1}, 0},
    {"cauchy", PARAMETERS, 2, {1, 2}, 0},
    {"chi_square", PARAMETERS, 1, {2}, 0},
    {"noncentral_chi_square", PARAMETERS, 2, {2, 3}, 0},
    {"f", PARAMETERS, 2, {2, 7}, 0},
    {"noncentral_f", PARAMETERS, 3, {2, 7, 3}, 0},
    {"laplace", PARAMETERS, 2, {1, 2}, 0},
    {"logistic", PARAMETERS, 2, {1, 2}, 0},
    {"pareto", PARAMETERS, 2, {0.7, 2}, 0},
    {"power", PARAMETERS, 1, {0.7}, 0},
    {"rayleigh", PARAMETERS, 1, {2}, 0},
    {"student_t", PARAMETERS, 1, {0.7}, 0},
    {"triangular", PARAMETERS, 3, {-1, 1, 3}, 0},
    {"von_mises", PARAMETERS, 2, {3, 4}, 0},
    {"wald", PARAMETERS, 2, {1, 2}, 0},
    {"weibull", PARAMETERS, 2, {0.7, 2}, 0},
    {"poisson", PARAMETERS, 1, {40}, 0},
    {"negative_binomial", PARAMETERS, 2, {5, 0.2}, 0},
    {"geometric", PARAMETERS, 1, {1e-11}, 0},
    {"logseries", PARAMETERS, 1, {0.9}, 0},
    {"zipf", PARAMETERS, 1, {1.1}, 0},
    {"binomial", NONE, 2, {100, 0.3}, 0},
    {"hypergeometric", NONE, 3, {50, 70, 30}, 0},
    {"randint_closed", NONE, 2, {0, 1}, 0},
    {"categorical_logits", WEIGHTS, 0, {0}, 0},
};

typedef struct setting {
    int64_t ndim, shape[3];
    placing how;
    sw_shard shard; /* with no axes for none */
} setting;

enum {
    IN_PLACE_LENGTH = 320
};

static const setting settings[] = {
    {0, {0}, DENSE, {0}},
    {2, {3, 0}, DENSE, {0}},
    {1, {200}, DENSE, {0}},
    {1, {4099}, DENSE, {0}},
    /* Whole blocks, which the dense kernels take. In the smallest launch shape, each thread has
     * several rounds of retries. The second has block numbers that carry past 2^32. */
    {1, {4096}, DENSE, {0}},
    {1, {IN_PLACE_LENGTH}, DENSE, {1, {1L << 40}, {(1L << 36) - 160}}},
    {1, {301}, SHIFTED, {0}},
    {2, {5, 67}, SPREAD, {0}},
    {3, {3, 5, 18}, TRANSPOSED, {0}},
    {2, {7, 48}, PADDED, {2, {20, 160}, {9, 32}}},
    {3, {2, 4, 37}, DENSE, {3, {3, 9, 101}, {1, 2, 50}}},
    {2, {33, 1}, DENSE, {2, {40, 7}, {5, 6}}},
    {1, {40}, DENSE, {1, {100}, {57}}},
    /* Block numbers that carry past 2^32, whatever a block holds. */
    {1, {333}, DENSE, {1, {1L << 40}, {(1L << 32) - 100}}},
    {1, {333}, DENSE, {1, {1L << 40}, {(1L << 36) - 96}}},
    /* The last two are not for --quick. */
    {1, {(1 << 22) + 5}, DENSE, {0}},
    {2, {1001, 1003}, DENSE, {2, {4000, 4001}, {2999, 17}}},
};

static bool reached[SW_NATIVE_KERNEL_COUNT];

static sw_tensor make_input(input kind, sw_dtype dtype, const sw_tensor *out, placing how)
{
    static const double chances[] = {0, 1, 0.5, 1e-3, 1e-40}, weights[] = {0, -0.0, 1e-7, 1000};
    static int64_t categories = 1;
    sw_tensor tensor;
    if (kind == WEIGHTS) {
        categories = categories * 7 % (gpu.quick ? 211 : 10007);
        int batched = out->ndim > 1;
        tensor = harness_tensor(dtype, 1 + batched,
                                (int64_t[]){out->shape[0], categories} + !batched, how);
        harness_fill(&tensor, 0.5, 2, weights, categories > 50 ? 4 : 0);
    } else if (kind == EIGHT_CHANCES) {
        int64_t count = 8 * sw_tensor_count(out);
        tensor = harness_tensor(dtype, 1, &count, how == SHIFTED ? SHIFTED : DENSE);
    } else {
        tensor = harness_tensor(dtype, out->ndim, out->shape, how);
    }
    if (kind == CHANCES || kind == EIGHT_CHANCES)
        harness_fill(&tensor, 0, 1, chances, 5);
    return tensor;
}

/* The second is broadcast over all but the last axis. */
static sw_tensor make_parameter(int k, double number, const sw_tensor *out, placing how)
{
    int skipped = k == 1 && out->ndim ? out->ndim - 1 : 0;
    sw_dtype dtype = SW_DTYPE_BIT(out->dtype) & SW_FLOAT_DTYPES ? out->dtype : SW_F32;
    sw_tensor tensor = harness_tensor(dtype, out->ndim - skipped, out->shape + skipped, how);
    harness_fill(&tensor, number - fabs(number) / 16, number + fabs(number) / 16, NULL, 0);
    return tensor;
}

static void compare(const example *e, sw_dtype dtype, sw_dtype input_dtype, const setting *s)
{
    harness_reset();
    sw_tensor out = harness_tensor(dtype, (int)s->ndim, s->shape, s->how), first;
    sw_call call = {.op = sw_op_find(e->op),
                    .out = &out,
                    .draw = {.seed = 0xFEDCBA9876543210, .offset = 0x700000004},
                    .exec = {.threads = 8}};
    call.draw.shard = s->shard.ndim ? &s->shard : NULL;
    int at = 0;
    if (e->first > PARAMETERS) {
        bool in_place = e->first == VALUES && (s->how == SHIFTED || s->shape[0] == IN_PLACE_LENGTH);
        first = in_place ? out : make_input(e->first, input_dtype, &out, s->how);
        call.args[at++] = sw_arg_tensor(&first);
    }
    sw_tensor parameters[SW_MAX_ARGS];
    for (int k = 0; k < e->number_count; k++, at++) {
        call.args[at] = sw_arg_real(e->numbers[k]);
        if (e->first == PARAMETERS) {
            parameters[k] = make_parameter(k, e->numbers[k], &out, s->how);
            call.args[at] = sw_arg_tensor(&parameters[k]);
        }
    }
    if (!strcmp(e->op, "randperm") && sw_dtype_size(dtype) == 4 && s->shard.shape[0] > INT32_MAX)
        return;

    kernel prepared;
    harness_require(kernel_prepare(&call, &prepared, &harness_error));
    if (prepared.variant >= 0)
        reached[prepared.variant] = true;
    harness_compare(&call);
}

static void compare_in_every_dtype(const example *e, const setting *s)
{
    for (sw_dtype dtype = SW_BOOL; dtype < SW_DTYPE_COUNT; dtype++) {
        int size = (int)sw_dtype_size(dtype);
        if (!(sw_op_find(e->op)->dtypes & SW_DTYPE_BIT(dtype)) || size < e->least_bytes)
            continue;
        if (e->first <= SINGLES)
            compare(e, dtype, e->first == SINGLES ? SW_F32 : dtype, s);
        else if (e->first != CHANCES || dtype == SW_BOOL)
            for (sw_dtype floats = SW_F16; floats <= SW_F64; floats++)
                compare(e, dtype, floats, s);
    }
}

/* ---- Ops that fill rows ---- */

static const char *const row_ops[] = {"dirichlet", "multivariate_normal", "wishart_factor",
                                      "lkj_cholesky"};

/* A vector parameter has the output's shape, and a matrix is the same for each row. */
static void compare_rows(const sw_op *op, sw_dtype dtype, const setting *s)
{
    if (!s->ndim || s->shape[s->ndim - 1] > 1 << 13)
        return;
    harness_reset();
    int64_t length = s->shape[s->ndim - 1];
    sw_shard shard = s->shard;
    if (shard.ndim) {
        shard.start[shard.ndim - 1] = shard.ndim == 1 ? shard.start[0] * length : 0;
        shard.shape[shard.ndim - 1] = shard.ndim == 1 ? shard.shape[0] * length : length;
    }
    bool is_square = op->params[0].flags & SW_PARAM_NUMBER; /* so the rows are a flat shard */
    if (is_square)
        shard = (sw_shard){1, {(length * length) << 24}, {s->shard.start[0] % 1000 * length}};
    sw_tensor out = harness_tensor(dtype, (int)s->ndim, s->shape, s->how), inputs[SW_MAX_ARGS];
    sw_call call = {.op = op, .out = &out, .draw = {7, 8, .shard = shard.ndim ? &shard : NULL}};
    call.exec.threads = 8;
    for (int i = 0; i < op->param_count; i++) {
        inputs[i] = op->params[i].flags & SW_PARAM_MATRIX
                        ? harness_tensor(dtype, 2, (int64_t[]){length, 5}, s->how)
                        : harness_tensor(dtype, out.ndim - is_square, out.shape, s->how);
        if (is_square)
            harness_fill(&inputs[i], 1.1 * (double)length + 1, 2.0 * (double)length + 2, NULL, 0);
        else
            harness_fill(&inputs[i], 0, 3, (double[]){0, 1e-3}, 2);
        call.args[i] = sw_arg_tensor(&inputs[i]);
    }
    harness_compare(&call);
}

static bool is_due_here(const sw_op *op)
{
    return op->flags & SW_OP_RANDOM && !harness_is_for_check_counts(op);
}

static void every_op_and_kernel_was_reached(void)
{
    harness_expect_compared(is_due_here);
#define NAME(name, ...) #name,
    static const char *const names[] = {SW_NATIVE_KERNELS(NAME)};
    for (int variant = 0; variant < SW_NATIVE_KERNEL_COUNT; variant++)
        harness_expect(reached[variant], "no example leads to the kernel %s", names[variant]);
}

/* Both devices must give the same error, and leave the output and the cursor as they were. */
static void expect_refusal(const char *op, sw_layout layout, sw_tensor out, sw_tensor values)
{
    sw_device_cursor *cursor =
        harness_tensor(SW_U64, 1, (int64_t[]){sizeof *cursor / 8}, DENSE).data;
    *cursor = (sw_device_cursor){.end = 100};
    char before[64];
    memcpy(before, out.data, sizeof before);
    sw_error expected = {0}, got = {0};
    sw_call call = {sw_op_find(op), &out, {sw_arg_tensor(&values)}, .draw = {.layout = layout}};
    EXPECT(sw_call_run(&call, &expected) == SW_INVALID);

    const void *written = out.data;
    out = harness_on_device(&out);
    values = harness_on_device(&values);
    call.draw.cursor = harness_twin(cursor);
    call.exec.stream = gpu.stream.handle;
    harness_upload();
    EXPECT(sw_call_run(&call, &got) == SW_INVALID && !strcmp(got.message, expected.message));
    harness_download();
    EXPECT(!memcmp(before, written, sizeof before) && cursor->offset == 0);
}

static void bad_probabilities_and_weights_are_refused_as_on_the_cpu(void)
{
    static const float bad[] = {-1e-40f, NAN, INFINITY, 1.0000001f};
    for (int k = 0; k < 4; k++) {
        harness_reset();
        sw_tensor p = harness_tensor(SW_F32, 2, (int64_t[]){64, 8}, DENSE);
        sw_tensor mask = harness_tensor(SW_U8, 2, p.shape, DENSE);
        sw_tensor packed = harness_tensor(SW_U8, 1, p.shape, DENSE);
        harness_fill(&p, 0.1, 1, NULL, 0);
        ((float *)p.data)[300] = ((float *)p.data)[511] = bad[k];
        expect_refusal("bernoulli", SW_NATIVE, mask, p);
        if (k < 3)
            expect_refusal("rayleigh", SW_NATIVE, harness_tensor(SW_F32, 2, p.shape, DENSE), p);
        if (k > 0) /* the last is above the default bound */
            expect_refusal("uniform", SW_NATIVE, harness_tensor(SW_F32, 2, p.shape, DENSE), p);
        expect_refusal("bernoulli_packed", SW_NATIVE, packed, p);
        if (SW_HAVE_CUDA)
            expect_refusal("bernoulli", SW_TORCH_CUDA, mask, p);
        if (k == 3) /* which is a good weight */
            memset((float *)p.data + 40, 0, 8 * sizeof(float));
        expect_refusal("categorical", SW_NATIVE, harness_tensor(SW_I64, 1, p.shape, DENSE), p);
    }
}

/* The whole blocks go to a dense kernel, and the last elements to a second launch. */
static void a_large_call_may_end_inside_a_block(void)
{
    const setting large = {1, {(1 << 21) + 5}, DENSE, {1, {1L << 40}, {1 << 20}}};
    compare(&(example){"dropout", VALUES, 1, {0.1}, 0}, SW_F64, SW_F64, &large);
}

static void a_fill_of_more_than_2_to_the_32_elements_ends_right(void)
{
    enum {
        TAIL = 1000
    };
    const int64_t count = (1L << 32) + TAIL / 2;
    sw_tensor whole = sw_vector_of(NULL, SW_U8, count);
    whole.device.type = SW_CUDA;
    if (gpu.api->memory_new(0, count, &whole.data, NULL)) {
        puts("skipped a fill of 2^32 elements: the device has too little free memory");
        return;
    }
    uint8_t got[TAIL], wanted[TAIL];
    sw_tensor tail = sw_vector_of(wanted, SW_U8, TAIL);
    sw_shard slice = {1, {count}, {count - TAIL}};
    sw_error *error = &harness_error;
    harness_require(sw_bits(&tail, &(sw_draw){.seed = 5, .shard = &slice}, NULL, error));
    harness_require(
        sw_bits(&whole, &(sw_draw){.seed = 5}, &(sw_exec){.stream = gpu.stream.handle}, error));
    harness_require(gpu.api->copy(gpu.stream, got, (char *)whole.data + count - TAIL, TAIL, error));
    harness_require(gpu.api->stream_finish(gpu.stream, error));
    EXPECT(!memcmp(got, wanted, TAIL));
    gpu.api->memory_free(0, whole.data);
}

int main(int argc, char **argv)
{
    harness_begin(argc, argv);
    size_t setting_count = sizeof settings / sizeof settings[0] - (gpu.quick ? 2 : 0);
    for (size_t e = 0; e < sizeof examples / sizeof examples[0]; e++)
        for (size_t s = 0; s < setting_count; s++)
            compare_in_every_dtype(&examples[e], &settings[s]);
    for (size_t k = 0; k < sizeof row_ops / sizeof *row_ops; k++)
        for (size_t s = 0; s < setting_count; s++)
            for (sw_dtype dtype = SW_F16; dtype <= SW_F64; dtype++)
                compare_rows(sw_op_find(row_ops[k]), dtype, &settings[s]);
    every_op_and_kernel_was_reached();
    a_large_call_may_end_inside_a_block();
    bad_probabilities_and_weights_are_refused_as_on_the_cpu();
    if (!gpu.quick)
        a_fill_of_more_than_2_to_the_32_elements_ends_right();
    return harness_end();
}
