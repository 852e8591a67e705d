/* What plans.c and item_names.c share. */
#ifndef SW_API_CLIENT_PLANS_PRIVATE_H
#define SW_API_CLIENT_PLANS_PRIVATE_H

#include "api/client/plans.h"
#include "generator/base/hash_table.h"

#include <stdatomic.h>

/* Runs in order of their first items, and then of their age. */
typedef struct run_index {
    const record **runs;
    size_t count;
} run_index;

struct sw_plan {
    buffer file;
    span contents; /* this and the runs borrow from `file` */
    record *runs;
    size_t run_count;
    run_index first_runs, rerolls; /* the former have each item once */
    uint64_t items;
    /* NULL if the items have no names. A task looks up one, so the index waits for more. */
    struct name_index {
        atomic_uint searches;
        atomic_bool is_built;
        const char **names; /* by item */
        table places;
    } * name_index;
};

/* SW_NOT_FOUND unless the plan has `count` items from `first` on. */
sw_status plans_check_items(const sw_plan *plan, uint64_t first, size_t count, sw_error *error);

/* The run that added one of the plan's items. */
const record *plans_first_run_of(const sw_plan *plan, uint64_t item);

#endif
