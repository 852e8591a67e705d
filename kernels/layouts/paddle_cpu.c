/* The paddle-cpu layout. A call works on copies of the caller's engine, and only when it succeeds
 * does it move the engine past the whole tensor, of which the output may be a shard. */
#include "core/geometry.h"
#include "cpu/parallel.h"
#include "fail.h"
#include "layouts/layouts.h"
#include "layouts/loops.h"
#include "layouts/reader.h"

#include <seedwell/layouts.h>

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    /* Each thread jumps to its part, which must be long enough to repay that. */
    MIN_PART_DRAWS = 1 << 21,
    MIN_PART_ELEMENTS = 1 << 20
};

typedef struct draw_job {
    recipe how;
    uint64_t count; /* in the whole tensor */
    reader source;  /* it has made the last element written so far */
    int threads;
    reader_item *items; /* of a permutation */
} draw_job;

/* A grain that gives each thread one part. */
static uint64_t part_size(uint64_t count, int threads, uint64_t smallest)
{
    uint64_t parts = threads > 1 ? (uint64_t)threads : 1;
    if (parts > count / smallest)
        parts = count / smallest;
    return count / (parts ? parts : 1) + 1;
}

static void write_elements(const recipe *how, reader *source, const kernel_span *span,
                           uint64_t begin, uint64_t end)
{
    reader_advance(source, how, span->first + begin);
    while (begin < end) {
        variate variates[BATCH + 1];
        size_t batch = end - begin < BATCH ? end - begin : BATCH;
        reader_read(source, how, variates, batch);
        layout_write(how, span, span->first + begin, variates, batch);
        begin += batch;
    }
}

typedef struct shared_span {
    draw_job *job;
    const kernel_span *span;
    reader start;
} shared_span;

static void write_part(void *context, uint64_t begin, uint64_t end)
{
    const shared_span *shared = context;
    reader source = shared->start;
    write_elements(&shared->job->how, &source, shared->span, begin, end);
    if (end == shared->span->count)
        shared->job->source = source;
}

static void write_span(const kernel *self, const kernel_span *span)
{
    draw_job *job = layout_context(self);
    assert(span->first >= job->source.index);
    uint64_t grain = part_size(span->count, job->threads, MIN_PART_ELEMENTS);
    if (grain >= span->count)
        write_elements(&job->how, &job->source, span, 0, span->count);
    else
        parallel_for(job->threads, span->count, grain, write_part,
                     &(shared_span){job, span, job->source});
}

static sw_status draw_elements(const kernel *self, const sw_call *call, draw_job *job,
                               sw_error *error)
{
    sw_status status = layout_walk(self, call, write_span, job, error);
    if (status == SW_OK)
        reader_advance(&job->source, &job->how, job->count);
    return status;
}

/* Goes backwards, so that the items may lie at the start of the output itself. */
static void copy_items(const kernel *self, const kernel_span *span)
{
    const draw_job *job = layout_context(self);
    for (size_t end = span->count; end > 0;) {
        variate variates[BATCH];
        size_t batch = end < BATCH ? end : BATCH;
        end -= batch;
        for (size_t i = 0; i < batch; i++)
            variates[i].integer = job->items[span->first + end + i];
        layout_write(&job->how, span, span->first + end, variates, batch);
    }
}

/* Any item may move until the last swap, so a part of a permutation costs as much as the whole. */
static sw_status draw_permutation(const kernel *self, const sw_call *call, draw_job *job,
                                  sw_error *error)
{
    bool in_place = job->how.out_bytes >= sizeof(reader_item) &&
                    sw_tensor_is_contiguous(call->out) &&
                    (uint64_t)sw_tensor_count(call->out) == job->count;
    void *scratch = in_place ? NULL : malloc((job->count + 1) * sizeof(reader_item));
    if (!in_place && !scratch)
        return sw_fail_no_memory(error);
    job->items = in_place ? call->out->data : scratch;
    reader_shuffle(&job->source, job->items, job->count);
    sw_status status = layout_walk(self, call, copy_items, job, error);
    free(scratch);
    return status;
}

/* Where draws can be rejected, only a rehearsal tells, and a failed call must write nothing. */
static bool grant_suffices(const draw_job *job)
{
    if (reader_rejection(&job->how, job->count) == 0)
        return reader_ample_draws(&job->how, job->count) <= job->source.draws_left;
    reader rehearsal = job->source;
    if (job->how.variate == VARIATE_PERMUTATION)
        reader_shuffle(&rehearsal, NULL, job->count);
    else
        reader_advance(&rehearsal, &job->how, job->count);
    return !rehearsal.ran_out;
}

static sw_status execute(const kernel *self, const sw_call *call, sw_error *error)
{
    const sw_draw *draw = &call->draw;
    if (!draw->engine || !sw_engine_is_valid(draw->engine))
        return sw_fail(error, SW_INVALID,
                       "paddle-cpu needs a seeded mt19937_64 engine: take an engine grant, or "
                       "call sw_engine_seed");
    draw_job job;
    job.how = layout_recipe(self);
    job.count = geometry_whole_count(call);
    job.threads = call->exec.threads;
    job.source = (reader){.engine = *draw->engine, .draws_left = UINT64_MAX};
    if (draw->engine_draws_left) {
        job.source.draws_left = *draw->engine_draws_left;
        if (!grant_suffices(&job))
            return sw_fail(error, SW_EXHAUSTED,
                           "the engine grant has %" PRIu64 " draws left, too few for this %s: take "
                           "one of %" PRIu64,
                           job.source.draws_left, call->op->name,
                           reader_ample_draws(&job.how, job.count));
    }
    sw_status status = job.how.variate == VARIATE_PERMUTATION
                           ? draw_permutation(self, call, &job, error)
                           : draw_elements(self, call, &job, error);
    if (status != SW_OK)
        return status;
    *draw->engine = job.source.engine;
    if (draw->engine_draws_left)
        *draw->engine_draws_left = job.source.draws_left;
    return SW_OK;
}

sw_status paddle_cpu_prepare(const sw_call *call, kernel *out, sw_error *error)
{
    if (call->out->device.type != SW_CPU)
        return sw_fail(error, SW_UNSUPPORTED,
                       "paddle-cpu runs only on the CPU: draw there and copy, or use paddle-gpu");
    if (call->draw.cursor)
        return sw_fail(error, SW_INVALID, "paddle-cpu draws from an engine, not from a cursor");
    if (layout_recipe(out).variate == VARIATE_PERMUTATION && geometry_whole_count(call) > INT32_MAX)
        return sw_fail(error, SW_TOO_LARGE, "randperm: paddle-cpu takes at most 2^31 - 1 items");
    out->cost = 0;
    out->runs_in_order = layout_recipe(out).variate != VARIATE_PERMUTATION;
    out->execute = execute;
    return SW_OK;
}

sw_status sw_call_engine_draws(const sw_call *call, uint64_t *draws, sw_error *error)
{
    sw_call complete = *call;
    kernel prepared;
    sw_status status = kernel_prepare(&complete, &prepared, error);
    if (status != SW_OK)
        return status;
    *draws = 0;
    if (prepared.execute == execute) {
        recipe how = layout_recipe(&prepared);
        *draws = reader_ample_draws(&how, geometry_whole_count(&complete));
    }
    return SW_OK;
}

typedef struct fill_job {
    sw_engine start;
    sw_engine *end;
    uint64_t *out;
    size_t count;
} fill_job;

static void fill_part(void *context, uint64_t begin, uint64_t end)
{
    const fill_job *job = context;
    sw_engine engine = job->start;
    sw_engine_skip(&engine, begin);
    sw_engine_fill(&engine, job->out + begin, end - begin);
    if (end == job->count)
        *job->end = engine;
}

void sw_engine_fill_shared(sw_engine *engine, uint64_t *out, size_t count, int threads)
{
    uint64_t grain = part_size(count, threads, MIN_PART_DRAWS);
    if (grain >= count)
        sw_engine_fill(engine, out, count);
    else
        parallel_for(threads, count, grain, fill_part, &(fill_job){*engine, engine, out, count});
}
