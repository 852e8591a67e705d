/* The position of a run, and what becomes of it when the framework changes its generator.
 *
 * The host's memory holds the position that the next draw uses, and `latest` the furthest that any
 * has reached. They differ only while the generator has been set back. The memory is found in one
 * of four states:
 *
 *   ours                        It is used as it is, so a saved state repeats its draws.
 *   ours, from before a reseed  The caller took the draws since that reseed for another stream, so
 *                               the run goes on from `latest`. A backward pass still repeats.
 *   another process's           A checkpoint was loaded, and the run catches up with it.
 *   anything else               The generator was reseeded, and the run goes on from `latest`. */
#include "api/steps/steps.h"

#include "generator/base/buffer.h"
#include "generator/base/entropy.h"
#include "generator/base/fail.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* The samples of one naming of a step. With no rows, it stands for the rank. */
typedef struct micro_batch {
    uint64_t first_row, rows;
    draw_counts counts;
} micro_batch;

/* What has been drawn outside the steps, since the stage began or a process resumed in it. */
typedef struct tally {
    draw_counts counts;
    uint64_t reserved[2]; /* areas for batches and for forks */
    uint64_t is_resumed;
} tally;

/* Checkpoints hold this, so `tag` must change with its layout. */
typedef struct position {
    uint64_t tag;    /* of the range */
    uint64_t writer; /* of the run, in one process */
    uint64_t stage;
    uint32_t reseeds, world_size;
    uint32_t batch_number; /* from 1, among the step's; 0 outside a step */
    uint32_t is_evaluating;
    micro_batch batch;
    tally shared, own;
    tensor_division division;
} position;

_Static_assert(sizeof(position) == STEPS_POSITION_BYTES, "the host's memory holds one position");

struct steps {
    steps_host host;
    draw_area area; /* with no lanes, its range is a whole run's */
    uint64_t step_count, least_step;
    uint32_t rank;
    steps_resumption resumption;
    position latest, displaced, unsaved;
    buffer batches;    /* the step's micro_batch values */
    uint64_t rows_end; /* the end of their highest rows */

    /* In an area: the generator's first bytes after the last reseed, and the counts then. */
    uint64_t reseed_mark;
    draw_counts counts_at_reseed;
};

/* ---- Keeping track of the furthest position ---- */

static void raise_counts(draw_counts *counts, const draw_counts *to)
{
    counts->whole = MAX(counts->whole, to->whole);
    counts->large = MAX(counts->large, to->large);
    counts->small = MAX(counts->small, to->small);
}

static void raise_tally(tally *t, const tally *to)
{
    if (t->is_resumed != to->is_resumed)
        return;
    raise_counts(&t->counts, &to->counts);
    for (int i = 0; i < 2; i++)
        t->reserved[i] = MAX(t->reserved[i], to->reserved[i]);
}

static micro_batch *batch_at(const steps *s, size_t number)
{
    return number && number <= s->batches.size / sizeof(micro_batch)
               ? (micro_batch *)s->batches.data + number - 1
               : NULL;
}

static void store(steps *s, const position *p)
{
    memcpy(s->host.memory, p, sizeof *p);
    if (p == &s->latest || p->stage != s->latest.stage)
        return;
    raise_tally(&s->latest.shared, &p->shared);
    raise_tally(&s->latest.own, &p->own);
    micro_batch *batch = batch_at(s, p->batch_number);
    if (batch)
        raise_counts(&batch->counts, &p->batch.counts);
    if (p->batch_number == s->latest.batch_number)
        raise_counts(&s->latest.batch.counts, &p->batch.counts);
}

static void enter_stage(steps *s, uint64_t stage, bool is_resumed)
{
    s->latest.stage = stage;
    s->latest.batch_number = 0;
    s->latest.shared = s->latest.own = (tally){.is_resumed = is_resumed};
    s->batches.size = s->rows_end = 0;
}

/* Calls go on from those of every earlier micro-batch that had one of the same samples. */
static sw_status enter_batch(steps *s, micro_batch batch, sw_error *error)
{
    size_t count = s->batches.size / sizeof batch, number = count + 1;
    uint64_t end = batch.first_row + batch.rows;
    for (size_t i = 1; i <= count && (!batch.rows || batch.first_row < s->rows_end); i++) {
        const micro_batch *other = batch_at(s, i);
        bool is_same = other->first_row == batch.first_row && other->rows == batch.rows;
        if (is_same || (other->first_row < end && batch.first_row < other->first_row + other->rows))
            raise_counts(&batch.counts, &other->counts);
        number = is_same ? i : number;
    }
    if (number > count) {
        if (!buffer_room(&s->batches, sizeof batch))
            return sw_fail_no_memory(error);
        s->batches.size += sizeof batch;
    }
    ((micro_batch *)s->batches.data)[number - 1] = s->latest.batch = batch;
    s->latest.batch_number = (uint32_t)number;
    s->rows_end = MAX(s->rows_end, end);
    return SW_OK;
}

/* ---- Changes from outside ---- */

static void adopt_tally(tally *t, const tally *saved)
{
    if (!memcmp(t, &(tally){.is_resumed = t->is_resumed}, sizeof *t))
        *t = *saved;
    raise_tally(t, saved);
}

/* Among several ranks the saved position may be another's, and only what they share is kept. */
static sw_status catch_up(steps *s, position *saved, sw_error *error)
{
    position *latest = &s->latest;
    bool is_own = saved->world_size == 1 && latest->world_size == 1;
    if (saved->stage < latest->stage || saved->stage > s->step_count)
        return SW_OK;
    if (s->resumption == STEPS_NOT_RESUMED)
        s->resumption =
            !latest->stage && latest->own.reserved[0] ? STEPS_CAUGHT_UP_LATE : STEPS_RESUMED;
    bool is_ahead = saved->stage > latest->stage;
    if (is_ahead)
        enter_stage(s, saved->stage, false);
    adopt_tally(&latest->shared, &saved->shared);
    adopt_tally(&latest->own, is_own ? &saved->own : &(tally){.is_resumed = true});
    if (!saved->batch_number || s->batches.size || saved->batch.rows > PLACES_MAX_ROWS ||
        saved->batch.first_row > PLACES_MAX_ROWS - saved->batch.rows)
        return SW_OK;
    RETURN_IF_ERROR(enter_batch(s, saved->batch, error));
    latest->batch_number = is_own;
    return SW_OK;
}

/* A dataset that gives the same seed twice for one sample means to repeat a transform, as on an
 * image and then on its labels. */
static void reseed_area(steps *s, position *p)
{
    uint64_t mark = p->tag;
    *p = s->latest;
    if (mark == s->reseed_mark)
        p->batch.counts = s->counts_at_reseed;
    s->reseed_mark = mark;
    s->counts_at_reseed = p->batch.counts;
}

__attribute__((noinline)) static sw_status mend(steps *s, position *p, sw_error *error)
{
    bool has_tag = p->tag == s->latest.tag, is_ours = has_tag && p->writer == s->latest.writer;
    steps_pass pass = s->host.pass();
    if (is_ours && pass != STEPS_FORWARD)
        return SW_OK;
    if (pass == STEPS_RECOMPUTING)
        return sw_fail(error, SW_CONFLICT,
                       "a recomputed block would get other numbers than it had, because it reseeds "
                       "the generator: move that call out of the checkpointed block");
    s->latest.reseeds += !is_ours;
    if (s->area.lanes && !is_ours) {
        reseed_area(s, p);
    } else {
        if (!has_tag)
            s->displaced = *p;
        else if (!is_ours)
            RETURN_IF_ERROR(catch_up(s, p, error));
        *p = s->latest;
    }
    store(s, p);
    return SW_OK;
}

static sw_status load(steps *s, position *p, sw_error *error)
{
    memcpy(p, s->host.memory, sizeof *p);
    if (p->tag == s->latest.tag && p->writer == s->latest.writer && p->reseeds == s->latest.reseeds)
        return SW_OK;
    return mend(s, p, error);
}

/* ---- A run's life ---- */

static sw_status start(const draw_area *area, uint64_t writer, steps_host host, steps **out,
                       sw_error *error)
{
    steps *s = calloc(1, sizeof *s);
    if (!s)
        return sw_fail_no_memory(error);
    s->host = (steps_host){host.memory ? host.memory : &s->unsaved, host.pass};
    s->area = *area;
    s->latest.tag = XXH3_64bits(area, sizeof *area);
    s->latest.writer = writer;
    s->latest.world_size = 1;
    memcpy(&s->displaced, s->host.memory, sizeof s->displaced);
    *out = s;
    return SW_OK;
}

sw_status steps_new(sw_cursor *cursor, steps_host host, steps **out, sw_error *error)
{
    sw_cursor_info info = sw_cursor_describe(cursor);
    draw_area area = {.range = {info.seed, info.offset, (info.end - info.offset) / SW_DRAW_COST}};
    uint64_t step_count;
    sw_draw last;
    char writer[17];
    RETURN_IF_ERROR(places_step_count(&area.range, &step_count, error));
    RETURN_IF_ERROR(sw_cursor_address(cursor, 1, SW_DRAW_COST, error));
    RETURN_IF_ERROR(sw_cursor_at(cursor, area.range.draws - 1, 0, &last, error));
    RETURN_IF_ERROR(entropy_hex(writer, sizeof writer, error));
    RETURN_IF_ERROR(start(&area, strtoull(writer, NULL, 16), host, out, error));
    (*out)->step_count = step_count;
    return SW_OK;
}

sw_status steps_new_in(const draw_area *area, steps_host host, steps **out, sw_error *error)
{
    if (!area->lanes)
        return sw_fail(error, SW_INVALID, "an area has at least one lane");
    RETURN_IF_ERROR(start(area, 0, host, out, error));
    store(*out, &(*out)->latest);
    return SW_OK;
}

void steps_free(steps *s)
{
    if (!s)
        return;
    if (s->area.lanes || !memcmp(s->host.memory, &s->latest.tag, sizeof s->latest.tag))
        memcpy(s->host.memory, &s->displaced, sizeof s->displaced);
    buffer_free(&s->batches);
    free(s);
}

sw_status steps_describe(steps *s, steps_info *out, sw_error *error)
{
    position p;
    RETURN_IF_ERROR(load(s, &p, error));
    const draw_counts *counts = &s->latest.batch.counts;
    *out = (steps_info){.range = s->area.range,
                        .next_step = s->latest.stage,
                        .step_count = s->step_count,
                        .resumption = s->resumption,
                        .is_in_step = p.batch_number,
                        .is_evaluating = p.is_evaluating,
                        .has_early_areas = !p.stage && p.own.reserved[0],
                        .has_drawn_in_area = s->area.lanes && (counts->small || counts->large)};
    return SW_OK;
}

sw_status steps_set_rank(steps *s, uint32_t rank, uint32_t world_size, sw_error *error)
{
    if (rank >= world_size || world_size > PLACES_MAX_RANKS)
        return sw_fail(error, SW_TOO_LARGE,
                       "a run has at most %d ranks, and cannot be rank %" PRIu32 " of %" PRIu32,
                       PLACES_MAX_RANKS, rank, world_size);
    s->rank = rank;
    s->latest.world_size = world_size;
    return SW_OK;
}

/* ---- Steps ---- */

sw_status steps_begin(steps *s, uint64_t step, uint64_t first_row, uint64_t rows, bool is_again,
                      sw_error *error)
{
    position p;
    RETURN_IF_ERROR(places_check_step(&s->area.range, step, error));
    if (rows > PLACES_MAX_ROWS || first_row > PLACES_MAX_ROWS - rows)
        return sw_fail(error, SW_TOO_LARGE,
                       "the samples are rows of one step's batch, of which there are at most %d",
                       PLACES_MAX_ROWS);
    RETURN_IF_ERROR(load(s, &p, error));
    if (!is_again && (step + 1 < s->latest.stage || step < s->least_step))
        return sw_fail(error, SW_REUSE,
                       "step %" PRIu64 " would repeat numbers, as the run has reached step %" PRIu64
                       ": count steps across epochs, or pass again=True to go back on purpose",
                       step, MAX(s->latest.stage - 1, s->least_step));
    if (is_again || step + 1 != s->latest.stage)
        enter_stage(s, step + 1, false);
    s->least_step = step;
    s->latest.division = (tensor_division){0};
    s->latest.is_evaluating = false;
    RETURN_IF_ERROR(enter_batch(s, (micro_batch){.first_row = first_row, .rows = rows}, error));
    store(s, &s->latest);
    return SW_OK;
}

sw_status steps_end(steps *s, sw_error *error)
{
    position p;
    RETURN_IF_ERROR(load(s, &p, error));
    s->latest.batch_number = 0;
    s->latest.division = (tensor_division){0};
    store(s, &s->latest);
    return SW_OK;
}

sw_status steps_resume(steps *s, uint64_t step, sw_error *error)
{
    position p;
    RETURN_IF_ERROR(places_check_step(&s->area.range, step, error));
    RETURN_IF_ERROR(load(s, &p, error));
    if (step > s->latest.stage) {
        enter_stage(s, step, true);
        s->resumption = STEPS_RESUMED;
        s->least_step = step;
        store(s, &s->latest);
    }
    return SW_OK;
}

sw_status steps_evaluate(steps *s, bool is_evaluating, sw_error *error)
{
    position p;
    RETURN_IF_ERROR(load(s, &p, error));
    s->latest.is_evaluating = p.is_evaluating = is_evaluating;
    store(s, &p);
    return SW_OK;
}

sw_status steps_divide(steps *s, tensor_division division, sw_error *error)
{
    position p;
    RETURN_IF_ERROR(load(s, &p, error));
    p.division = division;
    store(s, &p);
    return SW_OK;
}

/* ---- Drawing ---- */

sw_status steps_reserve(steps *s, bool is_for_fork, draw_area *out, sw_error *error)
{
    position p;
    if (s->area.lanes) {
        *out = (draw_area){.lanes = 1};
        return SW_OK;
    }
    RETURN_IF_ERROR(load(s, &p, error));
    uint64_t number = 2 * p.own.reserved[is_for_fork]++ + is_for_fork;
    *out = places_reserved(&s->area.range, p.stage, number, s->rank, s->latest.world_size,
                           p.own.is_resumed);
    store(s, &p);
    return SW_OK;
}

sw_status steps_take(steps *s, const draw_shape *shape, unsigned flags, draw_place *out,
                     sw_error *error)
{
    position p;
    RETURN_IF_ERROR(load(s, &p, error));
    const draw_range *run = &s->area.range;
    draw_counts *counts = &p.batch.counts;
    draw_area area;
    if (s->area.lanes) {
        area = s->area;
    } else if (p.batch_number && !p.is_evaluating) {
        area = p.batch.rows ? places_of_samples(run, p.stage, p.batch.first_row, p.batch.rows)
                            : places_of_rank_in_step(run, p.stage, s->rank);
    } else if (p.is_evaluating || flags & STEPS_DROPOUT) {
        area = places_of_rank(run, p.stage, s->rank, p.own.is_resumed);
        counts = &p.own.counts;
    } else {
        area = places_shared(run, p.stage, p.shared.is_resumed);
        counts = &p.shared.counts;
    }
    tensor_division division = flags & STEPS_UNDIVIDED ? (tensor_division){0} : p.division;
    RETURN_IF_ERROR(places_take(&area, counts, shape, division, out, error));
    store(s, &p);
    return SW_OK;
}
