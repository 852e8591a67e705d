/* Draws as CUDA work: asynchronous, in stream order, capturable, and safe from bad addresses. */
#include "harness.h"

#include <seedwell/random.h>
#include <seedwell/tensor_ops.h>

#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    COUNT = 1000,
    SEED = 77,
    FIRST_OFFSET = 400
};

static sw_error *const error = &harness_error;

static sw_tensor vector(sw_dtype dtype)
{
    return harness_tensor(dtype, 1, &(int64_t){COUNT}, DENSE);
}

/* Whether each element of a vector is what docs/cuda.md says that a refused draw leaves. */
static bool is_poisoned(const sw_tensor *out)
{
    static const double values[SW_DTYPE_COUNT] = {
        [SW_BOOL] = 0,        [SW_U8] = UINT8_MAX, [SW_I8] = INT8_MIN,
        [SW_I32] = INT32_MIN, [SW_I64] = -0x1p63,  [SW_U32] = UINT32_MAX};
    double got[COUNT];
    sw_tensor doubles = sw_vector_of(got, SW_F64, out->shape[0]);
    harness_require(sw_cast(&doubles, out, NULL, error));
    bool is_float = SW_DTYPE_BIT(out->dtype) & SW_FLOAT_DTYPES;
    for (int k = 0; k < out->shape[0]; k++)
        if (is_float ? !isnan(got[k]) : got[k] != values[out->dtype])
            return false;
    return true;
}

/* One step of a job: two draws, of which the second needs scratch memory. */
typedef struct step {
    sw_tensor noise, weights, picks;
} step;

static void run_step(const step *s, sw_draw draw)
{
    sw_exec exec = {.stream = gpu.stream.handle};
    harness_require(sw_normal(&s->noise, 0, 1, &draw, &exec, error));
    draw.offset += SW_DRAW_COST;
    harness_require(sw_categorical(&s->picks, &s->weights, &draw, &exec, error));
}

static void a_graph_draws_fresh_numbers_until_the_grant_ends(void)
{
    enum {
        STEPS = 3
    };
    harness_reset();
    step got = {vector(SW_F32), vector(SW_F32), vector(SW_I32)};
    step wanted = {vector(SW_F32), got.weights, vector(SW_I32)};
    step twin = {harness_on_device(&got.noise), harness_on_device(&got.weights),
                 harness_on_device(&got.picks)};
    harness_fill(&got.weights, 0, 1, NULL, 0);
    sw_device_cursor *cursor = vector(SW_U64).data;
    uint64_t end = FIRST_OFFSET + STEPS * 2 * SW_DRAW_COST;
    *cursor = (sw_device_cursor){.seed = SEED, .offset = FIRST_OFFSET, .end = end};
    harness_upload();

    device_graph *graph;
    harness_require(gpu.api->capture_begin(gpu.stream, error));
    run_step(&twin, (sw_draw){.cursor = harness_twin(cursor)});
    harness_require(gpu.api->capture_end(gpu.stream, &graph, error));
    harness_download();
    EXPECT(cursor->offset == FIRST_OFFSET);

    for (uint64_t replay = 0; replay < STEPS + 2; replay++) {
        harness_require(gpu.api->graph_launch(gpu.stream, graph, error));
        harness_download();
        if (replay >= STEPS) {
            EXPECT(is_poisoned(&got.noise) && is_poisoned(&got.picks));
            EXPECT(cursor->offset == end && cursor->refused == 2 * (replay - STEPS + 1));
            continue;
        }
        uint64_t offset = FIRST_OFFSET + replay * 2 * SW_DRAW_COST;
        run_step(&wanted, (sw_draw){.seed = SEED, .offset = offset});
        EXPECT(!memcmp(got.noise.data, wanted.noise.data, COUNT * sizeof(float)));
        EXPECT(!memcmp(got.picks.data, wanted.picks.data, COUNT * sizeof(int32_t)));
        EXPECT(cursor->offset == offset + 2 * SW_DRAW_COST && cursor->refused == 0);
    }
    gpu.api->graph_free(graph);
}

static void a_cursor_moves_as_on_the_cpu(void)
{
    for (int64_t count = 0; count <= COUNT; count += COUNT) {
        harness_reset();
        sw_tensor out = harness_tensor(SW_I64, 1, &count, DENSE);
        sw_device_cursor *cursor = vector(SW_U64).data;
        *cursor = (sw_device_cursor){.seed = SEED, .offset = UINT64_MAX - 7, .end = UINT64_MAX};
        harness_compare(&(sw_call){sw_op_find("randperm"), &out, .draw = {.cursor = cursor}});
    }
}

static void a_spent_or_damaged_cursor_poisons_the_output(void)
{
    static const sw_device_cursor cases[] = {{.offset = 8, .end = 11},
                                             {.offset = 12, .end = 8},
                                             {.offset = 2, .end = 100},
                                             {.offset = UINT64_MAX - 3, .end = UINT64_MAX}};
    for (size_t k = 0; k < sizeof cases / sizeof cases[0]; k++) {
        harness_reset();
        sw_tensor out = vector(SW_U8), twin = harness_on_device(&out);
        sw_device_cursor *cursor = vector(SW_U64).data;
        *cursor = cases[k];
        harness_upload();
        harness_require(sw_bits(&twin, &(sw_draw){.cursor = harness_twin(cursor)},
                                &(sw_exec){.stream = gpu.stream.handle}, error));
        harness_download();
        EXPECT(is_poisoned(&out));
        EXPECT(cursor->offset == cases[k].offset && cursor->refused == 1);
    }
}

static void streams_that_share_a_cursor_never_get_the_same_offset(void)
{
    enum {
        STREAMS = 4,
        DRAWS = 200
    };
    harness_reset();
    sw_tensor all = harness_tensor(SW_U64, 2, (int64_t[]){DRAWS, COUNT}, DENSE);
    sw_device_cursor *cursor = vector(SW_U64).data;
    *cursor = (sw_device_cursor){.seed = SEED, .end = DRAWS * SW_DRAW_COST};
    harness_upload();
    device_stream streams[STREAMS];
    for (int k = 0; k < STREAMS; k++)
        harness_require(gpu.api->stream_new(0, &streams[k], error));
    for (int k = 0; k < DRAWS; k++) {
        sw_tensor row = sw_vector_of((uint64_t *)all.data + k * COUNT, SW_U64, COUNT);
        row = harness_on_device(&row);
        harness_require(sw_bits(&row, &(sw_draw){.cursor = harness_twin(cursor)},
                                &(sw_exec){.stream = streams[k % STREAMS].handle}, error));
    }
    for (int k = 0; k < STREAMS; k++) {
        harness_require(gpu.api->stream_finish(streams[k], error));
        gpu.api->stream_free(streams[k]);
    }
    harness_download();
    EXPECT(cursor->offset == cursor->end && cursor->refused == 0);

    sw_tensor wanted = vector(SW_U64);
    for (uint64_t offset = 0; offset < DRAWS * SW_DRAW_COST; offset += SW_DRAW_COST) {
        harness_require(sw_bits(&wanted, &(sw_draw){.seed = SEED, .offset = offset}, NULL, error));
        int found = 0;
        for (int k = 0; k < DRAWS; k++)
            found +=
                !memcmp((uint64_t *)all.data + k * COUNT, wanted.data, COUNT * sizeof(uint64_t));
        EXPECT(found == 1);
    }
}

static void every_kind_of_draw_poisons_its_output_and_nothing_else(void)
{
    static const struct {
        const char *op;
        sw_dtype dtype, input;
        double number; /* the next argument, unless it is 0 */
    } cases[] = {{"normal", SW_F16, SW_NO_DTYPE, 0},    {"uniform", SW_BF16, SW_NO_DTYPE, 0},
                 {"cauchy", SW_F64, SW_NO_DTYPE, 0},    {"bernoulli", SW_BOOL, SW_NO_DTYPE, 0.5},
                 {"bits", SW_U32, SW_NO_DTYPE, 0},      {"randperm", SW_I64, SW_NO_DTYPE, 0},
                 {"dropout", SW_F32, SW_F32, 0.5},      {"dirichlet", SW_F32, SW_F32, 0},
                 {"multinomial", SW_I64, SW_F32, 7},    {"shuffle", SW_I8, SW_I8, 0},
                 {"choose_weighted", SW_I64, SW_F32, 0}};
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
        harness_reset();
        sw_tensor out = harness_tensor(cases[k].dtype, 1, &(int64_t){COUNT}, SPREAD);
        sw_tensor twin = harness_on_device(&out), input, gaps = out;
        sw_device_cursor *cursor = vector(SW_U64).data;
        *cursor = (sw_device_cursor){0};
        sw_call call = {sw_op_find(cases[k].op), &twin, .draw = {.cursor = harness_twin(cursor)},
                        .exec = {.stream = gpu.stream.handle}};
        if (cases[k].input) {
            input = vector(cases[k].input);
            harness_fill(&input, 1, 2, NULL, 0);
            input = harness_on_device(&input);
            call.args[0] = sw_arg_tensor(&input);
        }
        if (cases[k].number)
            call.args[cases[k].input != SW_NO_DTYPE] = sw_arg_real(cases[k].number);
        gaps.data = (char *)out.data - sw_dtype_size(out.dtype);
        harness_fill(&out, 1, 1, NULL, 0);
        harness_fill(&gaps, 1, 1, NULL, 0);
        harness_upload();
        harness_require(sw_call_run(&call, error));
        harness_download();
        harness_expect(is_poisoned(&out), "a refused %s left old data", cases[k].op);
        double between[COUNT];
        sw_tensor doubles = sw_vector_of(between, SW_F64, COUNT);
        harness_require(sw_cast(&doubles, &gaps, NULL, error));
        int untouched = 0;
        for (int j = 0; j < COUNT; j++)
            untouched += between[j] == 1;
        harness_expect(untouched == COUNT, "a refused %s wrote past its elements", cases[k].op);
    }
}

static void after_a_refusal_calls_fail_until_the_cursor_has_a_new_grant(void)
{
    harness_reset();
    sw_tensor out = vector(SW_U32), twin = harness_on_device(&out), wanted = vector(SW_U32);
    sw_device_cursor *cursor = vector(SW_U64).data, *other = vector(SW_U64).data;
    *cursor = (sw_device_cursor){0};
    *other = (sw_device_cursor){.end = 100};
    sw_draw draw = {.cursor = harness_twin(cursor)};
    sw_exec exec = {.stream = gpu.stream.handle};
    harness_upload();

    device_graph *graph;
    harness_require(gpu.api->capture_begin(gpu.stream, error));
    harness_require(sw_bits(&twin, &draw, &exec, error));
    harness_require(gpu.api->capture_end(gpu.stream, &graph, error));
    harness_require(gpu.api->graph_launch(gpu.stream, graph, error));
    harness_download();
    gpu.api->graph_free(graph);
    for (int k = 0; k < 2; k++) {
        EXPECT(sw_bits(&twin, &draw, &exec, error) == SW_EXHAUSTED);
        EXPECT(strstr(error->message, "no room for 1 of its earlier draws"));
        EXPECT(!sw_bits(&twin, &(sw_draw){.cursor = harness_twin(other)}, &exec, error));
    }

    /* A capture cannot look, and its graph may well run after the next grant has come. */
    harness_require(gpu.api->capture_begin(gpu.stream, error));
    EXPECT(sw_bits(&twin, &draw, &exec, error) == SW_OK);
    harness_require(gpu.api->capture_end(gpu.stream, &graph, error));
    gpu.api->graph_free(graph);

    *cursor = (sw_device_cursor){.seed = SEED, .end = SW_DRAW_COST};
    harness_upload();
    EXPECT(sw_bits(&twin, &draw, &exec, error) == SW_OK);
    harness_download();
    harness_require(sw_bits(&wanted, &(sw_draw){.seed = SEED}, NULL, error));
    EXPECT(!memcmp(out.data, wanted.data, COUNT * sizeof(uint32_t)));
}

typedef struct gate {
    atomic_bool open, timed_out;
} gate;

static void wait_at(void *argument)
{
    gate *g = argument;
    for (time_t start = time(NULL); !g->open && !g->timed_out; usleep(100))
        g->timed_out = time(NULL) - start > 20;
}

/* A call that waited for its stream would stand at the gate until that timed out. */
static void a_draw_returns_before_it_runs_and_keeps_its_place(void)
{
    harness_reset();
    sw_tensor got = vector(SW_U32), copied = vector(SW_U32), wanted = vector(SW_U32);
    sw_tensor twin = harness_on_device(&got);
    sw_exec exec = {.stream = gpu.stream.handle};
    harness_require(sw_bits(&wanted, &(sw_draw){.seed = SEED}, NULL, error));
    harness_upload();
    /* The first launch of a kernel loads it, which may wait for the whole device. */
    harness_require(sw_bits(&twin, &(sw_draw){.seed = SEED + 1}, &exec, error));

    gate g = {false, false};
    device_stream other;
    device_event *drawn;
    harness_require(gpu.api->stream_new(0, &other, error));
    harness_require(gpu.api->event_new(0, &drawn, error));
    harness_require(gpu.api->stream_call(gpu.stream, wait_at, &g, error));
    harness_require(sw_bits(&twin, &(sw_draw){.seed = SEED}, &exec, error));
    harness_require(gpu.api->event_record(gpu.stream, drawn, error));
    harness_require(gpu.api->stream_await(other, drawn, error));
    harness_require(gpu.api->copy(other, harness_twin(copied.data), twin.data,
                                  COUNT * sizeof(uint32_t), error));
    usleep(10000); /* time for the copy to run too early, if it is going to */
    g.open = true;
    harness_require(gpu.api->stream_finish(other, error));
    harness_download();
    EXPECT(!g.timed_out);
    EXPECT(!memcmp(copied.data, wanted.data, COUNT * sizeof(uint32_t)));
    gpu.api->event_free(drawn);
    gpu.api->stream_free(other);
}

static void expect_refusal(const sw_tensor *out, sw_draw draw, sw_status status, const char *reason)
{
    sw_error said = {0};
    harness_expect(sw_bits(out, &draw, NULL, &said) == status && strstr(said.message, reason),
                   "wanted a refusal with \"%s\", and got \"%s\"", reason, said.message);
}

static void bad_addresses_are_refused_and_leave_the_device_working(void)
{
    harness_reset();
    sw_tensor out = vector(SW_U32), twin = harness_on_device(&out), wrong = twin;
    wrong.data = out.data;
    expect_refusal(&wrong, (sw_draw){0}, SW_INVALID, "the output is not in the memory of cuda:0");
    wrong.data = (char *)twin.data + 1;
    expect_refusal(&wrong, (sw_draw){0}, SW_INVALID, "must be aligned to 4 bytes");
    wrong = twin;
    wrong.strides[0] = 1L << 32;
    expect_refusal(&wrong, (sw_draw){0}, SW_INVALID, "part of the output lies outside");
    wrong = twin;
    wrong.device.index = 999;
    expect_refusal(&wrong, (sw_draw){0}, SW_UNSUPPORTED, "there is no cuda:999");
    expect_refusal(&twin, (sw_draw){.cursor = out.data}, SW_INVALID, "the cursor is not in");
    harness_compare(&(sw_call){.op = sw_op_find("bits"), .out = &out});
}

int main(int argc, char **argv)
{
    harness_begin(argc, argv);
    a_graph_draws_fresh_numbers_until_the_grant_ends();
    a_cursor_moves_as_on_the_cpu();
    a_spent_or_damaged_cursor_poisons_the_output();
    every_kind_of_draw_poisons_its_output_and_nothing_else();
    streams_that_share_a_cursor_never_get_the_same_offset();
    after_a_refusal_calls_fail_until_the_cursor_has_a_new_grant();
    if (getenv("CUDA_LAUNCH_BLOCKING"))
        puts("skipped the check that draws are asynchronous: CUDA_LAUNCH_BLOCKING is set");
    else
        a_draw_returns_before_it_runs_and_keeps_its_place();
    bad_addresses_are_refused_and_leave_the_device_working();
    return harness_end();
}
