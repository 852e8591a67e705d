/* The layout of a run. Stored results depend on every number here.
 *
 * The first quarter of the cursor's draws is stage 0, and each later stage has 2^14. Within a draw,
 * what all ranks share starts at element 0. Everything else lies in one of 2^20 lanes, which fill
 * the indices from 2^55 to 2^56. Samplers read from 1 to 16 bytes for an element, always a power of
 * two. As the lanes span less than one doubling, two of them never read the same bytes, even where
 * they make different calls.
 *
 * A large call takes the first half of a lane in one draw. The second half is 1,024 pages, each for
 * a small call, so that an area has room for far more calls than draws. */
#include "api/steps/places.h"

#include "generator/base/fail.h"

#include <inttypes.h>

enum {
    STAGE_DRAWS = 1 << 14,
    LEAST_DRAW_BITS = 31,
    BATCH_DRAWS = 64, /* of a reserved area, and of one stream of loaded samples */
    STREAMS = STAGE_DRAWS / BATCH_DRAWS,
    LANE_BITS = 35,
    PAGE_BITS = 24,
    PAGES = 1 << (LANE_BITS - 1 - PAGE_BITS),
    RESERVED_LANES = 1 << 17
};

enum {
    LANE_SAMPLES = 0,
    LANE_LOADED = LANE_SAMPLES + PLACES_MAX_ROWS,
    LANE_RANKS_IN_STEP = LANE_LOADED + PLACES_MAX_ROWS,
    LANE_RANKS = LANE_RANKS_IN_STEP + PLACES_MAX_RANKS,
    LANE_SHARED = LANE_RANKS + 2 * PLACES_MAX_RANKS,
    LANE_RESERVED = LANE_SHARED + PLACES_MAX_RANKS
};

#define FIRST_INDEX (SW_MAX_ELEMENTS / 2)
#define LANE_LENGTH ((int64_t)1 << LANE_BITS)

_Static_assert((LANE_RESERVED + 2 * RESERVED_LANES) * LANE_LENGTH == FIRST_INDEX,
               "the lanes fill the upper half of a draw");

static uint64_t setup_draws(const draw_range *run)
{
    return run->draws / 4 / STAGE_DRAWS * STAGE_DRAWS;
}

static uint64_t step_count(const draw_range *run)
{
    return (run->draws - setup_draws(run)) / STAGE_DRAWS;
}

static draw_range part_of(draw_range range, uint64_t skipped, uint64_t draws)
{
    return (draw_range){range.seed, range.offset + skipped * SW_DRAW_COST, draws};
}

static draw_range stage_range(const draw_range *run, uint64_t stage)
{
    return stage ? part_of(*run, setup_draws(run) + (stage - 1) * STAGE_DRAWS, STAGE_DRAWS)
                 : part_of(*run, 0, setup_draws(run));
}

sw_status places_step_count(const draw_range *run, uint64_t *out, sw_error *error)
{
    if (!(run->draws >> LEAST_DRAW_BITS))
        return sw_fail(error, SW_EXHAUSTED,
                       "a run needs a cursor of 2^33 offsets, and this has %" PRIu64
                       ": give it a whole cursor, or one of at most 128 from children()",
                       run->draws * SW_DRAW_COST);
    *out = step_count(run);
    return SW_OK;
}

sw_status places_check_step(const draw_range *run, uint64_t step, sw_error *error)
{
    if (step < step_count(run))
        return SW_OK;
    return sw_fail(error, SW_EXHAUSTED,
                   "step %" PRIu64 " is past the end of the cursor, which holds %" PRIu64
                   " steps: open it on a larger grant",
                   step, step_count(run));
}

/* ---- Areas ---- */

draw_area places_of_samples(const draw_range *run, uint64_t stage, uint64_t first_row,
                            uint64_t rows)
{
    return (draw_area){stage_range(run, stage), LANE_SAMPLES + first_row, rows};
}

draw_area places_of_rank_in_step(const draw_range *run, uint64_t stage, uint32_t rank)
{
    return (draw_area){stage_range(run, stage), LANE_RANKS_IN_STEP + rank, 1};
}

draw_area places_of_rank(const draw_range *run, uint64_t stage, uint32_t rank, bool is_resumed)
{
    return (draw_area){stage_range(run, stage),
                       LANE_RANKS + (is_resumed ? PLACES_MAX_RANKS : 0) + rank, 1};
}

draw_area places_shared(const draw_range *run, uint64_t stage, bool is_resumed)
{
    draw_range range = stage_range(run, stage);
    return (draw_area){part_of(range, is_resumed ? range.draws / 2 : 0, range.draws / 2 - 1),
                       LANE_SHARED, 1};
}

draw_area places_reserved(const draw_range *run, uint64_t stage, uint64_t number, uint32_t rank,
                          uint32_t world_size, bool is_resumed)
{
    draw_range range = stage_range(run, stage);
    uint64_t in_a_lane = range.draws / BATCH_DRAWS, lane = number / in_a_lane * world_size + rank;
    if (lane >= RESERVED_LANES)
        return (draw_area){.lanes = 1};
    return (draw_area){part_of(range, number % in_a_lane * BATCH_DRAWS, BATCH_DRAWS),
                       LANE_RESERVED + (is_resumed ? RESERVED_LANES : 0) + lane, 1};
}

sw_status places_of_order(const draw_range *run, uint64_t step, sw_draw *out, sw_error *error)
{
    RETURN_IF_ERROR(places_check_step(run, step, error));
    out->seed = run->seed;
    out->offset = part_of(stage_range(run, step + 1), STAGE_DRAWS - 1, 1).offset;
    return SW_OK;
}

sw_status places_of_loaded(const draw_range *run, const loaded_samples *s, draw_area *out,
                           sw_error *error)
{
    if (s->stream >= STREAMS || s->first_row >= PLACES_MAX_ROWS || !s->rows ||
        s->rows > PLACES_MAX_ROWS - s->first_row)
        return sw_fail(error, SW_INVALID,
                       "a sample's place has a stream below %d and a row below %d", STREAMS,
                       PLACES_MAX_ROWS);
    RETURN_IF_ERROR(places_check_step(run, s->step, error));
    uint64_t skipped = s->stream * BATCH_DRAWS + (s->is_collating ? BATCH_DRAWS / 2 : 0);
    *out = (draw_area){part_of(stage_range(run, s->step + 1), skipped, BATCH_DRAWS / 2),
                       LANE_LOADED + s->first_row, s->rows};
    return SW_OK;
}

/* ---- Places ---- */

__attribute__((cold)) static sw_status area_is_spent(const draw_area *area, bool is_small,
                                                     sw_error *error)
{
    if (!area->range.draws)
        return sw_fail(error, SW_EXHAUSTED,
                       "no numbers are left for this batch or process: name steps more often, and "
                       "start workers only from the process that names them");
    return sw_fail(error, SW_EXHAUSTED,
                   "one step, or one batch of a loader, has room for %" PRIu64
                   " random calls of this size: name steps more often",
                   area->range.draws * (is_small ? PAGES : 1));
}

sw_status places_take(const draw_area *area, draw_counts *counts, const draw_shape *shape,
                      tensor_division division, draw_place *out, sw_error *error)
{
    const draw_range *range = &area->range;
    uint32_t parts = shape->ndim && division.parts ? division.parts : 1;
    draw_place place = {.seed = range->seed, .offset = range->offset, .parts = 1};
    if (area->lane == LANE_SHARED && parts == 1 && counts->whole < range->draws) {
        place.offset += counts->whole++ * SW_DRAW_COST;
        *out = place;
        return SW_OK;
    }

    place.is_unplaced = area->lanes > 1 && (!shape->ndim || shape->first_length % area->lanes);
    place.lanes = place.is_unplaced ? 1 : area->lanes;
    uint64_t length = shape->count / place.lanes;
    if (length > LANE_LENGTH / 2 / parts)
        return sw_fail(error, SW_TOO_LARGE,
                       "one draw gives a sample at most 2^34 values, and this asks for %" PRIu64
                       ": name the step's samples",
                       length);
    bool is_small = length * parts <= 1 << PAGE_BITS;
    uint64_t *count = is_small ? &counts->small : &counts->large;
    if (*count >= range->draws * (is_small ? PAGES : 1))
        return area_is_spent(area, is_small, error);

    place.offset += *count % range->draws * SW_DRAW_COST;
    place.first = FIRST_INDEX + area->lane * LANE_LENGTH;
    if (is_small)
        place.first += LANE_LENGTH / 2 + (*count / range->draws << PAGE_BITS);
    /* The layer's own output is cut along its last axis. Attention is cut by heads, which follow
     * one another within a sample. */
    if (parts > 1 && shape->ndim != 4 && shape->last_length == division.width) {
        place.part = division.part;
        place.parts = parts;
    } else if (parts > 1) {
        place.first += division.part * length;
    }
    ++*count;
    *out = place;
    return SW_OK;
}

/* ---- Drawing ---- */

/* A call with copies of its tensors, the output last. Those that are not cut are NULL. */
typedef struct cut_call {
    sw_call call;
    sw_tensor copies[SW_MAX_ARGS + 1], *cut[SW_MAX_ARGS + 1];
} cut_call;

static void cut_call_begin(cut_call *c, const sw_call *call)
{
    c->call = *call;
    for (int i = 0; i < SW_MAX_ARGS; i++) {
        const sw_arg *arg = &call->args[i];
        c->cut[i] = NULL;
        if (arg->kind == SW_ARG_TENSOR &&
            (call->op->flags & SW_OP_ELEMENTWISE || arg->tensor->ndim > 1)) {
            c->copies[i] = *arg->tensor;
            c->call.args[i].tensor = c->cut[i] = &c->copies[i];
        }
    }
    c->copies[SW_MAX_ARGS] = *call->out;
    c->call.out = c->cut[SW_MAX_ARGS] = &c->copies[SW_MAX_ARGS];
}

/* Gives each tensor one row for each lane, if their strides allow it. */
static bool fold_into_rows(cut_call *c, int64_t lanes)
{
    if (c->call.out->ndim == 2 && c->call.out->shape[0] == lanes)
        return true;
    for (int i = 0; i <= SW_MAX_ARGS; i++)
        if (c->cut[i] && !sw_tensor_is_contiguous(c->cut[i]))
            return false;
    if (!(c->call.op->flags & SW_OP_ELEMENTWISE))
        return false;
    int64_t length = sw_tensor_count(c->call.out) / lanes;
    for (int i = 0; i <= SW_MAX_ARGS; i++) {
        sw_tensor *t = c->cut[i];
        if (t)
            *t = (sw_tensor){t->data, t->device, t->dtype, 2, {lanes, length}, {length, 1}};
    }
    return true;
}

static sw_status draw_in_lanes(const draw_place *place, const sw_call *call, sw_error *error)
{
    int64_t lanes = (int64_t)place->lanes, first = (int64_t)place->first;
    cut_call c;
    cut_call_begin(&c, call);
    sw_shard shard = {2,
                      {SW_MAX_ELEMENTS / LANE_LENGTH, LANE_LENGTH},
                      {first / LANE_LENGTH, first % LANE_LENGTH}};
    c.call.draw.shard = &shard;
    if (fold_into_rows(&c, lanes))
        return sw_call_run(&c.call, error);

    int64_t rows = call->out->shape[0] / lanes;
    for (int64_t lane = 0; lane < lanes; lane++) {
        for (int i = 0; i <= SW_MAX_ARGS; i++) {
            sw_tensor *t = c.cut[i];
            if (t && lane)
                t->data = (char *)t->data + rows * t->strides[0] * (int64_t)sw_dtype_size(t->dtype);
            else if (t)
                t->shape[0] = rows;
        }
        shard = (sw_shard){1, {SW_MAX_ELEMENTS}, {first + lane * LANE_LENGTH}};
        RETURN_IF_ERROR(sw_call_run(&c.call, error));
    }
    return SW_OK;
}

sw_status places_draw(const draw_place *place, const sw_call *call, sw_error *error)
{
    sw_call placed = *call;
    placed.draw.seed = place->seed;
    placed.draw.offset = place->offset;
    if (!place->lanes || sw_tensor_count(call->out) < 1)
        return sw_call_run(&placed, error);
    if (place->lanes > 1)
        return draw_in_lanes(place, &placed, error);
    placed.draw.shard = &(sw_shard){1, {SW_MAX_ELEMENTS}, {(int64_t)place->first}};
    return sw_call_run(&placed, error);
}
