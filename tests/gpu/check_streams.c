/* Draws as CUDA work: asynchronous, in stream order, capturable, and safe from bad addresses. */
#include "harness.h"

#include <seedwell/random.h>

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
        uint64_t last = replay < STEPS ? replay : STEPS - 1;
        uint64_t offset = FIRST_OFFSET + last * 2 * SW_DRAW_COST;
        run_step(&wanted, (sw_draw){.seed = SEED, .offset = offset});
        EXPECT(!memcmp(got.noise.data, wanted.noise.data, COUNT * sizeof(float)));
        EXPECT(!memcmp(got.picks.data, wanted.picks.data, COUNT * sizeof(int32_t)));
        EXPECT(cursor->offset == offset + 2 * SW_DRAW_COST);
        EXPECT(cursor->refused == 2 * (replay - last));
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

static void a_spent_or_damaged_cursor_writes_nothing(void)
{
    static const sw_device_cursor cases[] = {{.offset = 8, .end = 11},
                                             {.offset = 12, .end = 8},
                                             {.offset = 2, .end = 100},
                                             {.offset = UINT64_MAX - 3, .end = UINT64_MAX}};
    for (size_t k = 0; k < sizeof cases / sizeof cases[0]; k++) {
        harness_reset();
        static const uint8_t zeros[COUNT];
        sw_tensor out = vector(SW_U8), twin = harness_on_device(&out);
        sw_device_cursor *cursor = vector(SW_U64).data;
        memset(out.data, 0, COUNT);
        *cursor = cases[k];
        harness_upload();
        harness_require(sw_bits(&twin, &(sw_draw){.cursor = harness_twin(cursor)},
                                &(sw_exec){.stream = gpu.stream.handle}, error));
        harness_download();
        EXPECT(!memcmp(out.data, zeros, COUNT));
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

static void a_draw_that_finds_every_claim_taken_writes_nothing(void)
{
    harness_reset();
    sw_tensor out = vector(SW_U64), twin = harness_on_device(&out);
    sw_device_cursor *cursor = vector(SW_U64).data;
    *cursor = (sw_device_cursor){.end = 100};
    for (int k = 0; k < SW_CURSOR_CLAIMS; k++)
        cursor->claims[k].owner = 1;
    uint64_t before = *(uint64_t *)out.data;
    harness_upload();
    harness_require(sw_bits(&twin, &(sw_draw){.cursor = harness_twin(cursor)},
                            &(sw_exec){.stream = gpu.stream.handle}, error));
    harness_download();
    EXPECT(*(uint64_t *)out.data == before && cursor->offset == 0 && cursor->refused == 1);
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
    a_spent_or_damaged_cursor_writes_nothing();
    streams_that_share_a_cursor_never_get_the_same_offset();
    a_draw_that_finds_every_claim_taken_writes_nothing();
    if (getenv("CUDA_LAUNCH_BLOCKING"))
        puts("skipped the check that draws are asynchronous: CUDA_LAUNCH_BLOCKING is set");
    else
        a_draw_returns_before_it_runs_and_keeps_its_place();
    bad_addresses_are_refused_and_leave_the_device_working();
    return harness_end();
}
