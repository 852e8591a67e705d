/* Where in a cursor the draws of a training run lie, and how one is made there. */
#ifndef SW_API_STEPS_PLACES_H
#define SW_API_STEPS_PLACES_H

#include <seedwell/op.h>

enum {
    PLACES_MAX_ROWS = 1 << 18, /* of a global batch */
    PLACES_MAX_RANKS = 1 << 16,
    PLACES_LANE_BITS = 35
};

#define LANE_LENGTH ((int64_t)1 << PLACES_LANE_BITS)

/* Consecutive draws of one seed. */
typedef struct draw_range {
    uint64_t seed, offset, draws;
} draw_range;

/* Some lanes of a range's draws. A lane is a stretch of element indices, and holds one sample. */
typedef struct draw_area {
    draw_range range;
    uint64_t lane, lanes;
} draw_area;

/* How many calls of each size have drawn from an area. */
typedef struct draw_counts {
    uint64_t whole, large, small;
} draw_counts;

typedef struct draw_shape {
    int ndim;
    int64_t first_length, last_length, count;
} draw_shape;

/* This rank's part of a layer's output, whose last axis has `width` elements here. */
typedef struct tensor_division {
    uint32_t part, parts, width;
} tensor_division;

typedef struct draw_place {
    uint64_t seed, offset;
    uint64_t first; /* the element index at which the first lane's values start */
    uint64_t lanes; /* over which axis 0 is spread; 0 for a draw of the whole tensor from index 0 */
    uint32_t part, parts; /* the tensor is this part of the last axis of the one that is placed */
    bool is_unplaced;     /* axis 0 does not hold the area's samples, so it lies in the first's */
} draw_place;

/* Refuses a range that is too small for a long run. */
sw_status places_step_count(const draw_range *run, uint64_t *out, sw_error *error);
sw_status places_check_step(const draw_range *run, uint64_t step, sw_error *error);

/* Stage 0 comes before the first step. Stage n + 1 is step n, and what follows it until the next.
 * A process that resumes within a stage, not knowing its counts, has areas apart. */
draw_area places_of_samples(const draw_range *run, uint64_t stage, uint64_t first_row,
                            uint64_t rows);
draw_area places_of_rank_in_step(const draw_range *run, uint64_t stage, uint32_t rank);
draw_area places_of_rank(const draw_range *run, uint64_t stage, uint32_t rank, bool is_resumed);
draw_area places_shared(const draw_range *run, uint64_t stage, bool is_resumed);
draw_area places_reserved(const draw_range *run, uint64_t stage, uint64_t number, uint32_t rank,
                          uint32_t world_size, bool is_resumed);

/* A whole draw of the step that nothing else uses, for shuffling an epoch that begins there. */
sw_status places_of_order(const draw_range *run, uint64_t step, sw_draw *out, sw_error *error);

typedef struct loaded_samples {
    uint64_t stream, step, first_row, rows;
    bool is_collating;
} loaded_samples;

sw_status places_of_loaded(const draw_range *run, const loaded_samples *samples, draw_area *out,
                           sw_error *error);

/* The next place of an area. On success it is counted. */
sw_status places_take(const draw_area *area, draw_counts *counts, const draw_shape *shape,
                      tensor_division division, draw_place *out, sw_error *error);

/* Runs a call at a place. Its tensor arguments have the output's shape, or for `categorical` its
 * leading axis. A shard has the output's axes, and is for an op that works element by element. */
sw_status places_draw(const draw_place *place, const sw_call *call, sw_error *error);

#endif
