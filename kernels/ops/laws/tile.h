/* A law on the CPU: some hundred elements at a time, in passes that stay in the cache. */
#ifndef SW_KERNELS_OPS_LAWS_TILE_H
#define SW_KERNELS_OPS_LAWS_TILE_H

#include "kernels/core/kernel.h"
#include "kernels/cpu/per_isa.h"
#include "kernels/ops/laws/plan.h"

enum {
    LAW_TILE = 256,  /* elements */
    LAW_COLUMNS = 48 /* of that length, which a law may have made at any moment */
};

/* Value k is values[k & mask], and a mask of 0 makes a constant. A column is padded to whole
 * registers with values that its law could have met. */
typedef struct law_column {
    const double *values;
    size_t mask;
} law_column;

typedef struct law_columns {
    law_column at[LAW_WIDTH];
} law_columns;

/* An op with a driver of its own may fill one in, as vectors_cpu.c does. */
typedef struct law_tile {
    const law_plan *plan;
    uint64_t seed, offset;
    size_t count;
    uint64_t first;                  /* the flat index of element 0, if they are consecutive */
    const uint64_t *indices;         /* and otherwise that of each */
    const char *inputs[SW_MAX_ARGS]; /* element 0 of each tensor; NULL inside LAW_WHERE */
    double *free, *end;              /* room for more columns */
} law_tile;

typedef law_column law_function(law_tile *t, const law_column *p);

/* A family's laws for one instruction set, by their numbers. */
typedef law_function *const law_table[];

/* Sees the first `count` values of each result column, which starts at element `done`. It returns
 * false to stop. */
typedef bool law_sink(void *user, law_tile *t, law_column results, size_t done);

typedef struct law_driver {
    /* Runs a law over a range. If `firsts` is not NULL the range is rows, as in `run_rows`. */
    void (*visit)(const law_plan *plan, law_function *law, const element_range *range,
                  const int64_t *firsts, size_t length, law_sink *sink, void *user);

    /* Writes the results as elements of the plan's dtype. `user` is where element 0 goes. */
    law_sink *store;

    /* The place of the first element that is out of range, or `count`. */
    size_t (*find_outside)(const law_range *range, sw_dtype dtype, const char *data, size_t count);
} law_driver;

ISA_DECLARE(const law_driver, law_driver);

#endif
