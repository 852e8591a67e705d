/* libstdc++'s distributions on an mt19937_64, as Paddle's CPU kernels use them.
 *
 * A reader takes draws in batches, but never one that drawing one by one would not have taken: an
 * attempt gives at most one result, so it asks only for as many attempts as results are missing. */
#ifndef SW_LAYOUTS_READER_H
#define SW_LAYOUTS_READER_H

#include "layouts/recipe.h"

/* Plain data: a copy reads the same values. */
typedef struct reader {
    sw_engine engine;
    uint64_t draws_left;
    bool ran_out;   /* it needed more than were left; nothing it gave since is of use */
    uint64_t index; /* of the next element */
    variate spare;  /* at an odd index, the second of a pair of normals */
} reader;

/* A 32-bit integer at any address. */
typedef uint32_t reader_item __attribute__((aligned(1), may_alias));

/* Gives the variates of the next `count` elements, at most BATCH. `out` has room for one more. */
void reader_read(reader *self, const recipe *how, variate *out, size_t count);

/* Moves on to element `index`, without the work of making the variates on the way. */
void reader_advance(reader *self, const recipe *how, uint64_t index);

/* std::shuffle of 0 to count - 1. With NULL for `items` it only takes the draws. */
void reader_shuffle(reader *self, reader_item *items, uint32_t count);

/* The chance that an attempt is rejected, or a bound on it, in a tensor of `count` elements. */
double reader_rejection(const recipe *how, uint64_t count);

/* Draws enough for `count` elements, but for a chance below 2^-64. */
uint64_t reader_ample_draws(const recipe *how, uint64_t count);

#endif
