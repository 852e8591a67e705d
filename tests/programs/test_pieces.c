/* sw_call_stream: its events, and its staging on the host-stepped device. */
#include "support.h"

#include "stepped.h"

enum {
    ROWS = 3,
    COLUMNS = 1001
};

static sw_status keep_piece(void *bytes, const sw_tensor *piece, sw_error *error)
{
    (void)error;
    buffer_add(bytes, piece->data, (size_t)sw_tensor_count(piece) * sw_dtype_size(piece->dtype));
    return SW_OK;
}

/* For the ops that fractions do not suit. */
static void give_whole_numbers(sw_call *call, const sw_tensor *wholes)
{
    static const struct {
        const char *op;
        double numbers[3]; /* 0 stands for the tensor, and -1 for no argument */
    } rows[] = {{"binomial", {0, 0.3, -1}},      {"negative_binomial", {0, 0.3, -1}},
                {"hypergeometric", {0, 70, 30}}, {"zipf", {0, -1, -1}},
                {"randint", {0, 200, -1}},       {"randint_closed", {0, 200, -1}},
                {"choose", {5000, -1, -1}},      {"multivariate_hypergeometric", {0, 900, -1}}};
    for (size_t k = 0; k < COUNT_OF(rows); k++)
        for (int a = 0; a < 3 && call->op == sw_op_find(rows[k].op) && rows[k].numbers[a] >= 0; a++)
            call->args[a] =
                rows[k].numbers[a] ? sw_arg_real(rows[k].numbers[a]) : sw_arg_tensor(wholes);
}

/* All but the first and last elements, so that a call with an input takes a piece for each row. */
static sw_status stream_inside(const sw_op *op, sw_device device, buffer *out, sw_error *why)
{
    static float values[ROWS * COLUMNS];
    static uint8_t counts[ROWS * COLUMNS];
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        values[i] = (float)(i % 97 + 1) / 100;
        counts[i] = (uint8_t)(i % 97 + 2);
    }
    const sw_tensor input = sw_tensor_of(values, SW_F32, 2, (int64_t[]){ROWS, COLUMNS});
    sw_tensor whole = {.ndim = 2, .shape = {ROWS, COLUMNS}};
    sw_call call = {.op = op, .out = &whole, .draw = {.seed = 5}};
    for (int a = 0; a < op->param_count; a++) {
        unsigned flags = op->params[a].flags;
        bool must_rise =
            a && op->flags & SW_OP_RANDOM && flags & SW_PARAM_NUMBER; /* as bounds do */
        if (op->params[a].fallback.kind == SW_ARG_ABSENT)
            call.args[a] =
                flags & SW_PARAM_TENSOR && !must_rise ? sw_arg_tensor(&input) : sw_arg_int(3 + a);
    }
    const sw_tensor matrix = sw_tensor_of(values, SW_F32, 2, (int64_t[]){COLUMNS, ROWS});
    for (int a = 0; a < op->param_count; a++)
        if (op->params[a].flags & SW_PARAM_MATRIX)
            call.args[a] = sw_arg_tensor(&matrix);
    const sw_tensor wholes = sw_tensor_of(counts, SW_U8, 2, input.shape);
    give_whole_numbers(&call, &wholes);
    if (op == sw_op_find("wishart_factor") || op == sw_op_find("lkj_cholesky")) {
        whole.shape[0] = COLUMNS;
        call.args[0] = sw_arg_int(COLUMNS);
    }
    assert_ok(sw_call_infer(&call, &whole, &error));
    whole.device = device;
    return sw_call_stream(&call, 1, ROWS * COLUMNS - 1, keep_piece, out, why);
}

static void every_op_streams_the_same_bytes_from_a_device(void **state)
{
    (void)state;
    for (size_t i = 0; i < sw_op_count(); i++) {
        buffer cpu = {0}, cuda = {0};
        assert_ok(stream_inside(sw_op_at(i), (sw_device){SW_CPU, 0}, &cpu, &error));
        assert_ok(stream_inside(sw_op_at(i), (sw_device){SW_CUDA, 1}, &cuda, &error));
        assert_int_equal(cuda.size, cpu.size);
        assert_memory_equal(cuda.data, cpu.data, cpu.size);
        buffer_free(&cpu);
        buffer_free(&cuda);
    }
}

static void a_failing_device_stops_the_stream_and_nothing_leaks(void **state)
{
    (void)state;
    int calls = 0, live = stepped_live_count();
    for (bool failed = true; failed; calls++) {
        buffer bytes = {0};
        stepped_fail_after(calls);
        sw_status status = stream_inside(sw_op_find("add"), (sw_device){SW_CUDA, 1}, &bytes, NULL);
        failed = !stepped_failure_is_pending();
        stepped_fail_after(-1);
        assert_true(failed ? status == SW_DEVICE || status == SW_NO_MEMORY : status == SW_OK);
        assert_int_equal(stepped_live_count(), live);
        buffer_free(&bytes);
    }
    assert_true(calls > 7 * ROWS);
}

static sw_status check_event(void *count, const sw_event *event, void *context, sw_error *error)
{
    (void)context, (void)error;
    assert_int_equal(event->scope, SW_SCOPE_KERNEL);
    assert_null(event->program);
    assert_non_null(event->output->data);
    *(uint32_t *)count += 1;
    assert_int_equal(event->index, *(uint32_t *)count);
    return SW_OK;
}

static void each_piece_is_one_numbered_kernel_event(void **state)
{
    (void)state;
    uint32_t count = 0;
    buffer bytes = {0};
    sw_observer_handle handle =
        observe((sw_observer){.wants = SW_WANTS_OUTPUT, .user = &count, .end = check_event});
    assert_ok(stream_inside(sw_op_find("dropout"), (sw_device){SW_CPU, 0}, &bytes, &error));
    assert_ok(sw_observer_remove(handle, &error));
    assert_int_equal(count, ROWS);
    buffer_free(&bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_op_streams_the_same_bytes_from_a_device),
        cmocka_unit_test(a_failing_device_stops_the_stream_and_nothing_leaks),
        cmocka_unit_test(each_piece_is_one_numbered_kernel_event),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
