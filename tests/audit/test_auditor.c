/* The audit observer, on the CPU and on the host-stepped device. */
#include "test.h"

#include "api/receipts/receipts.h"
#include "kernels/ops/digest/digest.h"
#include "stepped.h"

#include <seedwell/audit.h>
#include <seedwell/auditor.h>
#include <seedwell/random.h>
#include <seedwell/receipts.h>

#include <ftw.h>
#include <glob.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    SEED = 77,
    COUNT = 1031
};

static sw_error error;
#define OK(call) assert_string_equal((call) ? error.message : "", "")

static const char PROGRAM[] = "steps 5\n"
                              "x = normal(shape=[9, 1001], whole=[20, 2000], start=[3, 5])\n"
                              "y = dropout(x, p=0.25)\n"
                              "wide = uniform(shape=50000)\n"
                              "big = dropout(wide)\n"
                              "back = dropout_backward(wide, forward=big)\n"
                              "p = uniform(shape=77)\n"
                              "m = bernoulli(p)\n"
                              "output y, m, big, back\n";

static sw_auditor *start_auditor(const char *folder, uint32_t one_in)
{
    sw_auditor *a;
    OK(sw_auditor_new(&(sw_auditor_options){folder, one_in, false}, &a, &error));
    OK(sw_auditor_hold_item(a, &(sw_item){.plan = "p", .seed = SEED}, &error));
    return a;
}

static void stop_auditor(sw_auditor *a)
{
    OK(sw_auditor_flush(a, NULL, NULL, &error));
    sw_auditor_free(a);
}

/* How many draws two folders have, which must be the same ones with the same digests. */
static long agreed(const char *first, const char *second)
{
    sw_comparison c;
    OK(sw_diff(first, second, &c, &error));
    assert_string_equal(c.found ? c.text : "", "");
    long count = strtol(strrchr(c.text, ' '), NULL, 10);
    sw_comparison_free(&c);
    return count;
}

static sw_status run_program(sw_executor_options options)
{
    sw_program *program;
    sw_executor *executor = NULL;
    OK(sw_program_compile(&(sw_source){"p.swl", PROGRAM, .size_bytes = strlen(PROGRAM)}, &program,
                          &error));
    sw_status status = sw_executor_new(program, &options, &executor, &error);
    if (!status)
        status = sw_executor_run(executor, &(sw_run){.seed = SEED}, NULL, &error);
    sw_executor_free(executor);
    sw_program_free(program);
    return status;
}

static void every_device_and_executor_leaves_the_same_receipts(void **state)
{
    (void)state;
    const struct {
        const char *folder;
        sw_executor_options options;
    } runs[] = {{"plain", {.kind = SW_INTERPRETER}},
                {"graph", {.threads = 3}},
                {"cuda", {.device = {SW_CUDA, 1}}}};
    for (size_t i = 0; i < sizeof runs / sizeof *runs; i++) {
        sw_auditor *a = start_auditor(runs[i].folder, 1);
        OK(run_program(runs[i].options));
        stop_auditor(a);
        /* The backward dropout has its forward one's mask, and so its receipt. */
        assert_int_equal(agreed("plain", runs[i].folder), 5 * 6);
    }
    assert_int_equal(stepped_live_count(), 0);
}

static sw_status drop_piece(void *user, const sw_tensor *piece, sw_error *why)
{
    (void)user, (void)piece, (void)why;
    return SW_OK;
}

static void a_streamed_call_leaves_the_receipt_of_the_whole_and_none_for_pieces(void **state)
{
    (void)state;
    const int64_t count = 700001;
    sw_tensor x = sw_vector_of(calloc(count, sizeof(float)), SW_F32, count);
    const sw_call calls[] = {
        {sw_op_find("normal"), &x, .draw = {.seed = SEED}},
        {sw_op_find("dropout"), &x, {sw_arg_tensor(&x)}, .draw = {SEED, .offset = 4}}};
    sw_auditor *a = start_auditor("whole", 1);
    for (int i = 0; i < 2; i++)
        OK(sw_call_run(&calls[i], &error));
    stop_auditor(a);

    a = start_auditor("streamed", 1);
    for (int i = 0; i < 2; i++) {
        OK(sw_call_stream(&calls[i], 0, count, drop_piece, NULL, &error));
        OK(sw_auditor_stream(a, &calls[i], 0, count, drop_piece, NULL, &error));
    }
    stop_auditor(a);
    assert_int_equal(agreed("whole", "streamed"), 2);
    assert_int_equal(agreed("streamed", "streamed"), 2);
    free(x.data);
}

static void draw_many(const sw_tensor *out, uint64_t first, uint64_t end, void *stream)
{
    for (uint64_t k = first; k < end; k++)
        if (sw_uniform(out, 0, 1, &(sw_draw){.seed = SEED, .offset = 4 * k},
                       &(sw_exec){.stream = stream}, NULL))
            abort();
}

static void draws_on_cuda_are_noted_without_waiting(void **state)
{
    (void)state;
    const device_api *api;
    device_stream stream;
    float host[COUNT];
    sw_tensor out = sw_vector_of(host, SW_F32, COUNT);
    sw_auditor *a = start_auditor("host", 1);
    draw_many(&out, 0, 4200, NULL);
    stop_auditor(a);

    OK(device_open(0, &api, &error));
    OK(api->stream_new(0, &stream, &error));
    OK(api->memory_new(0, sizeof host, &out.data, &error));
    out.device.type = SW_CUDA;
    a = start_auditor("device", 1);
    stepped_set_paused(true);
    draw_many(&out, 0, 50, stream.handle);
    stepped_set_paused(false);
    draw_many(&out, 50, 4200, stream.handle);
    api->stream_free(stream);
    stop_auditor(a);
    api->memory_free(0, out.data);
    assert_int_equal(agreed("host", "device"), 4200);
}

static void wait_for(void *semaphore)
{
    while (sem_wait(semaphore))
        ;
}

/* If the auditor waited for the first stream, or made the second wait, this would never end. */
static void a_stream_that_stands_still_holds_up_no_other_and_no_call(void **state)
{
    (void)state;
    const device_api *api;
    device_stream streams[2];
    sw_tensor tensors[2];
    sem_t gate;
    assert_int_equal(sem_init(&gate, 0, 0), 0);
    OK(device_open(0, &api, &error));
    for (int s = 0; s < 2; s++) {
        tensors[s] = sw_vector_of(NULL, SW_F32, COUNT);
        tensors[s].device.type = SW_CUDA;
        OK(api->stream_new(0, &streams[s], &error));
        OK(api->memory_new(0, COUNT * sizeof(float), &tensors[s].data, &error));
    }
    sw_auditor *a = start_auditor("apart", 1);
    alarm(120);
    OK(api->stream_call(streams[0], wait_for, &gate, &error));
    for (uint64_t k = 0; k < 6; k++) { /* each mask needs more scratch memory than the last */
        sw_tensor x = tensors[k % 2];
        x.shape[0] = COUNT - 6 + (int64_t)k;
        OK(sw_dropout(&x, &x, 0.5, &(sw_draw){.seed = SEED, .offset = 4 * k},
                      &(sw_exec){.stream = streams[k % 2].handle}, &error));
    }
    OK(api->stream_finish(streams[1], &error));
    alarm(0);
    sem_post(&gate);
    for (int s = 0; s < 2; s++) {
        api->stream_free(streams[s]);
        api->memory_free(0, tensors[s].data);
    }
    stop_auditor(a);

    float host[COUNT] = {0};
    a = start_auditor("together", 1);
    for (uint64_t k = 0; k < 6; k++) {
        sw_tensor x = sw_vector_of(host, SW_F32, COUNT - 6 + (int64_t)k);
        OK(sw_dropout(&x, &x, 0.5, &(sw_draw){.seed = SEED, .offset = 4 * k}, NULL, &error));
    }
    stop_auditor(a);
    assert_int_equal(agreed("apart", "together"), 6);
}

/* The auditor digests a tensor argument before the call has checked it. */
static void a_bad_address_on_the_device_is_refused_before_any_digest(void **state)
{
    (void)state;
    const device_api *api;
    sw_tensor out = sw_vector_of(NULL, SW_U8, 4), p = sw_vector_of(NULL, SW_F32, 4);
    out.device.type = p.device.type = SW_CUDA;
    OK(device_open(0, &api, &error));
    OK(api->memory_new(0, 4, &out.data, &error));
    OK(api->memory_new(0, 4 * sizeof(float), &p.data, &error));
    p.strides[0] = (int64_t)1 << 50;
    sw_call call = {sw_op_find("bernoulli"), &out, {sw_arg_tensor(&p)}, .draw = {.seed = SEED}};
    if (out.data > p.data) /* or the two would overlap */
        p.strides[0] = -(int64_t)((uintptr_t)p.data / 12);
    sw_auditor *a = start_auditor("astray", 1);
    assert_int_equal(sw_call_run(&call, &error), SW_INVALID);
    assert_non_null(strstr(error.message, "lies outside the memory of cuda:0"));
    sw_auditor_free(a);
    api->memory_free(0, out.data);
    api->memory_free(0, p.data);
}

static sw_status count_device_cursor_receipt(void *count, const record *receipt, sw_error *why)
{
    (void)why;
    assert_string_equal(receipt->address, "draws from a device cursor");
    assert_int_equal(receipt->seed, SEED);
    ++*(int *)count;
    return SW_OK;
}

static void draws_from_a_device_cursor_leave_one_receipt_that_says_so(void **state)
{
    (void)state;
    const device_api *api;
    void *on_device;
    sw_device_cursor cursor = {.seed = SEED, .end = 100};
    sw_tensor out = sw_vector_of(NULL, SW_F32, 4);
    out.device.type = SW_CUDA;
    OK(device_open(0, &api, &error));
    OK(api->memory_new(0, 4 * sizeof(float), &out.data, &error));
    OK(api->memory_new(0, sizeof cursor, &on_device, &error));
    OK(api->copy((device_stream){0}, on_device, &cursor, sizeof cursor, &error));
    sw_auditor *a = start_auditor("unseen", 1);
    for (int i = 0; i < 3; i++)
        OK(sw_uniform(&out, 0, 1, &(sw_draw){.cursor = on_device}, NULL, &error));
    stop_auditor(a);
    OK(api->stream_finish((device_stream){0}, &error));
    api->memory_free(0, on_device);
    api->memory_free(0, out.data);

    glob_t files;
    int count = 0;
    assert_int_equal(glob("unseen/*", 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++)
        OK(receipts_read(files.gl_pathv[i], count_device_cursor_receipt, &count, &error));
    globfree(&files);
    assert_int_equal(count, 1);
}

static void a_failing_device_loses_receipts_but_never_gives_wrong_ones(void **state)
{
    (void)state;
    int reported = 0;
    for (int calls = 0; calls < 90; calls += 1 + calls / 30) {
        sw_auditor *a = start_auditor("failing", 1);
        stepped_fail_after(calls);
        sw_status ran = run_program((sw_executor_options){SW_INTERPRETER, .device = {SW_CUDA, 0}});
        sw_status flushed = sw_auditor_flush(a, NULL, NULL, &error);
        assert_true(ran || flushed);
        reported += !ran;
        stepped_fail_after(-1);
        sw_auditor_free(a);
        assert_int_equal(stepped_live_count(), 0);
    }
    assert_true(reported > 10);
    sw_auditor *a = start_auditor("sound", 1);
    OK(run_program((sw_executor_options){0}));
    stop_auditor(a);
    assert_int_equal(agreed("sound", "failing"), 5 * 6);
}

static void *draw_share(void *index)
{
    float values[4];
    sw_tensor out = sw_vector_of(values, SW_F32, 4);
    draw_many(&out, 1 + *(int *)index * 25000, 1 + (*(int *)index + 1) * 25000, NULL);
    return NULL;
}

static void one_draw_in_a_hundred_is_picked_whatever_the_threads(void **state)
{
    (void)state;
    float values[4];
    sw_tensor out = sw_vector_of(values, SW_F32, 4);
    sw_auditor *a = start_auditor("serial", 0);
    draw_many(&out, 0, 100001, NULL);
    stop_auditor(a);

    a = start_auditor("threads", 0);
    draw_many(&out, 0, 1, NULL);
    pthread_t threads[4];
    for (int i = 0; i < 4; i++) {
        static int indices[] = {0, 1, 2, 3};
        assert_int_equal(pthread_create(&threads[i], NULL, draw_share, &indices[i]), 0);
    }
    for (int i = 0; i < 4; i++) {
        OK(sw_auditor_flush(a, NULL, NULL, &error));
        pthread_join(threads[i], NULL);
    }
    stop_auditor(a);
    assert_in_range(agreed("serial", "threads"), 880, 1120);
}

static void only_what_is_held_is_noted_and_each_site_once(void **state)
{
    (void)state;
    float values[4];
    sw_tensor out = sw_vector_of(values, SW_F32, 4);
    sw_auditor *a;
    sw_cursor *cursor, *child;
    OK(sw_auditor_new(&(sw_auditor_options){"held", UINT32_MAX, false}, &a, &error));
    draw_many(&out, 0, 40, NULL);
    OK(sw_auditor_flush(a, NULL, NULL, &error));
    assert_int_not_equal(access("held", F_OK), 0);

    OK(sw_cursor_on_grant(&(sw_grant){SEED, 40, 80, 9, .generator = "g/cpu"}, &cursor, &error));
    OK(sw_cursor_split(cursor, 4, &error));
    OK(sw_cursor_child(cursor, 1, &child, &error));
    OK(sw_auditor_hold_cursor(a, child, &error));
    OK(sw_auditor_hold_cursor(a, cursor, &error));
    for (uint32_t k = 0; k < 40; k++) {
        sw_site site = {"train.c", 1 + k / 2, 0};
        sw_site_set(&site);
        draw_many(&out, k, k + 1, NULL);
        sw_site_set(NULL);
    }
    stop_auditor(a);
    sw_cursor_free(child);
    sw_cursor_free(cursor);
    assert_int_equal(agreed("held", "held"), 10);
}

static void freeing_writes_what_is_waiting(void **state)
{
    (void)state;
    float values[4];
    sw_tensor out = sw_vector_of(values, SW_F32, 4);
    sw_auditor *a = start_auditor("unflushed", 1);
    draw_many(&out, 0, 3, NULL);
    sw_auditor_free(a);
    assert_int_equal(agreed("unflushed", "unflushed"), 3);
}

static void more_receipts_than_a_file_holds_are_all_kept(void **state)
{
    (void)state;
    enum {
        RECEIPTS = 70
    };
    static char detail[256 << 10];
    memset(detail, 'x', sizeof detail - 1);
    sw_receipt receipts[RECEIPTS];
    for (uint64_t i = 0; i < RECEIPTS; i++)
        receipts[i] =
            (sw_receipt){"p", .address = "a", .offset = 4 * i, .digest = "d", .detail = detail};
    OK(sw_receipts_write("large", receipts, RECEIPTS, &error));
    assert_int_equal(agreed("large", "large"), RECEIPTS);
    glob_t files;
    assert_int_equal(glob("large/*", 0, NULL, &files), 0);
    assert_int_equal(files.gl_pathc, 2);
    globfree(&files);
}

static void a_folder_that_cannot_be_written_is_reported(void **state)
{
    (void)state;
    float values[4];
    sw_tensor out = sw_vector_of(values, SW_F32, 4);
    sw_auditor *a = start_auditor("/dev/null/receipts", 1);
    draw_many(&out, 0, 4096, NULL);
    assert_int_equal(sw_auditor_flush(a, NULL, NULL, &error), SW_IO);
    assert_non_null(strstr(error.message, "has no receipt"));
    stop_auditor(a);
}

static void a_digest_changes_with_any_bit_or_swap(void **state)
{
    (void)state;
    static uint8_t mask[8192 + 5];
    sw_tensor tensor = sw_vector_of(mask, SW_BOOL, sizeof mask);
    digest zeros, last = {0}, now;
    digest_of(&tensor, &zeros);
    for (size_t bit = 0; bit < 8 * sizeof mask; bit += 7) {
        mask[bit / 8] = (uint8_t)(1 << bit % 8);
        digest_of(&tensor, &now);
        mask[bit / 8] = 0;
        for (size_t chunk = 0; chunk < 3; chunk++)
            assert_int_equal(now.sums[chunk] != zeros.sums[chunk], chunk == bit / 8 / 4096);
        assert_memory_not_equal(&now, &last, sizeof now);
        last = now;
    }
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place)
{
    (void)about, (void)kind, (void)place;
    return remove(path);
}

static sw_status count_by_plan(void *counts, const record *receipt, sw_error *why)
{
    (void)why;
    ((int *)counts)[receipt->name[0] - 'p']++;
    return SW_OK;
}

static void receipts_go_to_the_plan_that_was_drawn_for(void **state)
{
    (void)state;
    float values[4];
    sw_tensor x = sw_vector_of(values, SW_F32, 4);
    sw_auditor *a = start_auditor("plans", 1);
    OK(sw_auditors_count_uncovered("another library's", NULL, &error));
    OK(sw_auditor_hold_item(a, &(sw_item){.plan = "q", .seed = SEED + 1}, &error));
    OK(sw_auditors_count_uncovered("another library's", &(sw_draw){.seed = SEED + 1}, &error));
    OK(sw_auditor_hold_item(a, &(sw_item){.plan = "replay-of-p", .seed = SEED}, &error));
    OK(sw_call_run(&(sw_call){sw_op_find("normal"), &x, .draw = {.seed = SEED}}, &error));
    stop_auditor(a);
    int counts[3] = {0};
    OK(receipts_read_folder("plans", count_by_plan, counts, &error));
    assert_memory_equal(counts, ((int[]){1, 1, 1}), sizeof counts);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_device_and_executor_leaves_the_same_receipts),
        cmocka_unit_test(a_streamed_call_leaves_the_receipt_of_the_whole_and_none_for_pieces),
        cmocka_unit_test(draws_on_cuda_are_noted_without_waiting),
        cmocka_unit_test(a_stream_that_stands_still_holds_up_no_other_and_no_call),
        cmocka_unit_test(a_bad_address_on_the_device_is_refused_before_any_digest),
        cmocka_unit_test(draws_from_a_device_cursor_leave_one_receipt_that_says_so),
        cmocka_unit_test(a_failing_device_loses_receipts_but_never_gives_wrong_ones),
        cmocka_unit_test(one_draw_in_a_hundred_is_picked_whatever_the_threads),
        cmocka_unit_test(only_what_is_held_is_noted_and_each_site_once),
        cmocka_unit_test(receipts_go_to_the_plan_that_was_drawn_for),
        cmocka_unit_test(freeing_writes_what_is_waiting),
        cmocka_unit_test(more_receipts_than_a_file_holds_are_all_kept),
        cmocka_unit_test(a_folder_that_cannot_be_written_is_reported),
        cmocka_unit_test(a_digest_changes_with_any_bit_or_swap),
    };
    char folder[] = "/tmp/seedwell-auditor-XXXXXX";
    if (!mkdtemp(folder) || chdir(folder))
        return 1;
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    return nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS) || failures;
}
