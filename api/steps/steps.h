/* Gives a place in a cursor to each draw of a training run whose code names no cursor.
 *
 * A draw's numbers follow from its step, its samples and the count of calls before it. Those make
 * up the position, which lies in memory that the framework saves and restores with its own
 * generator. So whatever sets that generator back, such as activation checkpointing, repeats the
 * draws. docs/pytorch.md has the rules, and places.c the layout. No call is thread-safe. */
#ifndef SW_API_STEPS_STEPS_H
#define SW_API_STEPS_STEPS_H

#include "api/steps/places.h"

#include <seedwell/cursor.h>

typedef struct steps steps;

enum {
    STEPS_POSITION_BYTES = 192
};

typedef enum steps_pass {
    STEPS_FORWARD,
    STEPS_BACKWARD,
    STEPS_RECOMPUTING /* a block of the forward pass, during the backward pass */
} steps_pass;

/* What a run needs of its framework. */
typedef struct steps_host {
    /* STEPS_POSITION_BYTES of the generator's state, at any alignment; or NULL for a position that
     * nothing saves. They are borrowed until the run is freed. */
    void *memory;
    steps_pass (*pass)(void); /* asked only after that memory was changed from outside */
} steps_host;

/* Takes all of an unused cursor. */
sw_status steps_new(sw_cursor *cursor, steps_host host, steps **out, sw_error *error);

/* A run without steps, which draws only from `area`: that of a loader's batch or of a worker. */
sw_status steps_new_in(const draw_area *area, steps_host host, steps **out, sw_error *error);

/* Puts back what the host's memory held. */
void steps_free(steps *self);

typedef enum steps_resumption {
    STEPS_NOT_RESUMED,
    STEPS_RESUMED,       /* by steps_resume, or from a position that another process saved */
    STEPS_CAUGHT_UP_LATE /* from such a position, after a batch had got an area of the set-up's */
} steps_resumption;

typedef struct steps_info {
    draw_range range;
    uint64_t next_step, step_count;
    bool is_in_step, is_evaluating;
    bool has_early_areas; /* steps_reserve has served a batch before any step or resume */
    bool has_drawn_in_area;
    steps_resumption resumption;
} steps_info;

/* Also writes the position to the host's memory if reseeding has wiped it. */
sw_status steps_describe(steps *self, steps_info *out, sw_error *error);

/* Ranks that must draw alike, as in tensor parallelism, give the same `rank`. */
sw_status steps_set_rank(steps *self, uint32_t rank, uint32_t world_size, sw_error *error);

/* Enters a step with `rows` samples of its global batch, or with 0 rows as a rank of its own.
 * An earlier step gives SW_REUSE, unless `is_again`. */
sw_status steps_begin(steps *self, uint64_t step, uint64_t first_row, uint64_t rows, bool is_again,
                      sw_error *error);
sw_status steps_end(steps *self, sw_error *error);

/* Says that an earlier process finished the steps below `step`. */
sw_status steps_resume(steps *self, uint64_t step, sw_error *error);

/* While this is set, each rank has numbers of its own, apart from those of any step. */
sw_status steps_evaluate(steps *self, bool is_evaluating, sw_error *error);

/* From now on tensors are one of several equal parts, until this is called with one part. */
sw_status steps_divide(steps *self, tensor_division division, sw_error *error);

/* An area that nobody else gets, for a loader's batch or for the child of a fork. If there is none
 * left, it has no draws. */
sw_status steps_reserve(steps *self, bool is_for_fork, draw_area *out, sw_error *error);

enum {
    STEPS_DROPOUT = 1,  /* ranks never share it */
    STEPS_UNDIVIDED = 2 /* the shape is the whole tensor's, whatever steps_divide has said */
};

/* The place of the next draw. */
sw_status steps_take(steps *self, const draw_shape *shape, unsigned flags, draw_place *out,
                     sw_error *error);

#endif
