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
    LANE_BITS = PLACES_LANE_BITS,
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
