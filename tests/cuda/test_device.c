/* The back end's host side, and the stepped device itself, on which so many other tests lean. */
#include "kernels/cuda/cursor.h"
#include "stepped.h"
#include "test.h"

#include <seedwell/random.h>

#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static const device_api *api;

static void division_by_multiplying_is_exact(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int k = 0; k < 200000; k++) {
        uint64_t value = k < 168 ? ((uint64_t)1 << k / 3) + k % 3 - (k > 2)
                                 : 1 + (test_random(&seed) >> (8 + k % 56));
        divisor by = divisor_of(value);
        uint64_t n = test_random(&seed) >> (1 + k % 63), multiple = n - n % value;
        assert_int_equal(divide(n, &by), n / value);
        assert_int_equal(divide(multiple, &by), multiple / value);
        assert_int_equal(divide(multiple - !!multiple, &by), (multiple - !!multiple) / value);
        assert_int_equal(divide(INT64_MAX, &by), INT64_MAX / value);
    }
}

static sw_tensor device_vector(int device, sw_dtype dtype, int64_t count)
{
    sw_tensor tensor = sw_vector_of(NULL, dtype, count);
    tensor.device = (sw_device){SW_CUDA, device};
    assert_int_equal(api->memory_new(device, count * sw_dtype_size(dtype), &tensor.data, NULL),
                     SW_OK);
    return tensor;
}

static void memory_of_another_card_is_refused(void **state)
{
    (void)state;
    sw_tensor out = device_vector(1, SW_U32, 10);
    assert_int_equal(sw_bits(&out, &(sw_draw){0}, NULL, NULL), SW_OK);
    assert_int_equal(api->stream_finish((device_stream){1, NULL}, NULL), SW_OK);
    out.device.index = 0;
    assert_int_equal(sw_bits(&out, &(sw_draw){0}, NULL, NULL), SW_INVALID);
    api->memory_free(1, out.data);
}

static void a_tensor_that_leaves_its_memory_at_either_end_is_refused(void **state)
{
    (void)state;
    sw_tensor whole = device_vector(0, SW_F32, 10), other = device_vector(0, SW_F32, 11);
    static const struct {
        int64_t first, count, stride;
        bool fits;
    } views[] = {{0, 10, 1, true},  {0, 11, 1, false},  {1, 5, 2, true},        {2, 5, 2, false},
                 {9, 10, -1, true}, {8, 10, -1, false}, {0, 2, 1L << 40, false}};
    for (size_t k = 0; k < sizeof views / sizeof *views; k++) {
        sw_tensor view = whole;
        view.data = (float *)whole.data + views[k].first;
        view.shape[0] = other.shape[0] = views[k].count;
        view.strides[0] = views[k].stride;
        sw_error error = {0};
        assert_int_equal(sw_normal(&view, 0, 1, &(sw_draw){0}, NULL, &error),
                         views[k].fits ? SW_OK : SW_INVALID);
        assert_true(views[k].fits || strstr(error.message, "part of the output lies outside"));
        assert_int_equal(sw_dropout(&other, &view, 0.5, &(sw_draw){0}, NULL, NULL),
                         views[k].fits ? SW_OK : SW_INVALID);
    }
    assert_int_equal(api->stream_finish((device_stream){0}, NULL), SW_OK);
    api->memory_free(0, whole.data);
    api->memory_free(0, other.data);
}

static void managed_memory_may_hold_a_tensor_but_no_cursor(void **state)
{
    (void)state;
    sw_tensor out = device_vector(0, SW_U8, sizeof(sw_device_cursor));
    stepped_make_shared(out.data);
    sw_error error;
    assert_int_equal(sw_bits(&out, &(sw_draw){.cursor = out.data}, NULL, &error), SW_INVALID);
    assert_non_null(strstr(error.message, "the cursor is not in the memory of cuda:0"));
    assert_int_equal(sw_bits(&out, &(sw_draw){0}, NULL, NULL), SW_OK);
    assert_int_equal(api->stream_finish((device_stream){0}, NULL), SW_OK);
    api->memory_free(0, out.data);
}

static void
a_draw_that_fails_at_any_step_leaks_nothing_and_never_moves_the_cursor_back(void **state)
{
    (void)state;
    device_stream stream = {0, NULL};
    sw_tensor weights = device_vector(0, SW_F32, 3), out = device_vector(0, SW_I32, 10);
    sw_tensor holder = device_vector(0, SW_U8, sizeof(sw_device_cursor));
    sw_device_cursor cursor = {.end = 100};
    const float ones[] = {1, 1, 1};
    api->copy(stream, weights.data, ones, sizeof ones, NULL);
    api->copy(stream, holder.data, &cursor, sizeof cursor, NULL);

    int steps = 0;
    for (sw_status status = SW_DEVICE; status; steps++) {
        uint64_t before = cursor.offset;
        stepped_fail_after(steps);
        status = sw_categorical(&out, &weights, &(sw_draw){.cursor = holder.data}, NULL, NULL);
        assert_int_equal(stepped_failure_is_pending(), status == SW_OK);
        assert_int_not_equal(status, SW_INVALID); /* the caller did nothing wrong */
        stepped_fail_after(-1);
        api->copy(stream, &cursor, holder.data, sizeof cursor, NULL);
        assert_int_equal(api->stream_finish(stream, NULL), SW_OK);
        assert_in_range(cursor.offset, before + (status ? 0 : SW_DRAW_COST), before + SW_DRAW_COST);
        assert_int_equal(stepped_live_count(), 3);
    }
    assert_true(steps > 2);
    api->memory_free(0, weights.data);
    api->memory_free(0, out.data);
    api->memory_free(0, holder.data);
}

static void any_number_of_draws_can_be_under_way_from_one_cursor(void **state)
{
    (void)state;
    enum {
        DRAWS = 100
    };
    sw_tensor holder = device_vector(0, SW_U8, sizeof(sw_device_cursor));
    sw_device_cursor cursor = {.end = DRAWS * SW_DRAW_COST}, own[DRAWS];
    cuda_target target = {api, {0}};
    draw_source sources[DRAWS];
    api->copy(target.stream, holder.data, &cursor, sizeof cursor, NULL);
    for (int k = 0; k < DRAWS; k++) {
        sources[k] = (draw_source){.cursor = holder.data, .cost = SW_DRAW_COST};
        assert_int_equal(draw_source_claim(&target, &sources[k], NULL), SW_OK);
    }
    for (int k = 0; k < DRAWS; k++) {
        api->copy(target.stream, &own[k], sources[k].cursor, sizeof *own, NULL);
        draw_source_release(&target, &sources[k], NULL, SW_DEVICE, NULL);
    }
    assert_int_equal(api->stream_finish(target.stream, NULL), SW_OK);
    for (int k = 0; k < DRAWS; k++) {
        uint64_t seed, offset;
        assert_true(draw_source_read(&(draw_source){.cursor = &own[k]}, &seed, &offset));
        assert_int_equal(offset, k * SW_DRAW_COST);
    }
    api->memory_free(0, holder.data);
}

/* The stepped device's assertions are the host's, so this runs in a child. */
static void a_bad_value_in_a_graph_fails_an_assertion(void **state)
{
    (void)state;
    static const char *const ops[] = {"bernoulli", "categorical"};
    for (int k = 0; k < 2; k++) {
        pid_t child = fork();
        if (child == 0) {
            device_stream stream;
            device_graph *graph;
            sw_tensor input = device_vector(0, SW_F32, 1),
                      out = device_vector(0, k ? SW_I32 : SW_U8, 1);
            close(STDERR_FILENO);
            setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
            api->stream_new(0, &stream, NULL);
            api->copy(stream, input.data, &(float){-1}, sizeof(float), NULL);
            api->capture_begin(stream, NULL);
            sw_call call = {
                sw_op_find(ops[k]), &out, {sw_arg_tensor(&input)}, .exec = {0, stream.handle}};
            if (!sw_call_run(&call, NULL) && !api->capture_end(stream, &graph, NULL))
                api->graph_launch(stream, graph, NULL);
            _exit(api->stream_finish(stream, NULL));
        }
        int status;
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
    }
}

static void count(void *counter)
{
    ++*(int *)counter;
}

static void a_fault_skips_host_functions_and_fails_the_wait(void **state)
{
    (void)state;
    device_stream stream;
    int calls = 0;
    assert_int_equal(api->stream_new(0, &stream, NULL), SW_OK);
    for (int faulted = 0; faulted <= 1; faulted++) {
        stepped_set_paused(true);
        assert_int_equal(api->stream_call(stream, count, &calls, NULL), SW_OK);
        assert_int_equal(calls, faulted);
        stepped_set_faulted(faulted);
        stepped_set_paused(false);
        assert_int_equal(api->stream_finish(stream, NULL), faulted ? SW_DEVICE : SW_OK);
        assert_int_equal(calls, 1);
    }
    stepped_set_faulted(false);
    api->stream_free(stream);
    assert_int_equal(stepped_live_count(), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bad_value_in_a_graph_fails_an_assertion), /* before any thread starts */
        cmocka_unit_test(division_by_multiplying_is_exact),
        cmocka_unit_test(memory_of_another_card_is_refused),
        cmocka_unit_test(a_tensor_that_leaves_its_memory_at_either_end_is_refused),
        cmocka_unit_test(managed_memory_may_hold_a_tensor_but_no_cursor),
        cmocka_unit_test(any_number_of_draws_can_be_under_way_from_one_cursor),
        cmocka_unit_test(
            a_draw_that_fails_at_any_step_leaks_nothing_and_never_moves_the_cursor_back),
        cmocka_unit_test(a_fault_skips_host_functions_and_fails_the_wait),
    };
    return device_open(0, &api, NULL) || cmocka_run_group_tests(tests, NULL, NULL);
}
