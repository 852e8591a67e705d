/* From receipts to the states of seeds and items. The daemon's index, a folder of receipts and a
 * bundle are all read by these rules. */
#ifndef SW_GENERATOR_MODEL_OUTCOME_H
#define SW_GENERATOR_MODEL_OUTCOME_H

#include "generator/model/record.h"

#include <seedwell/status.h>

/* What can be said of a seed or an item. The first four are its state, of which it has one. */
typedef enum item_mark {
    MARK_DONE,
    MARK_PENDING,
    MARK_FAILED,
    MARK_RUNNING,
    MARK_CONFLICT, /* two different commands have succeeded on one seed */
    MARK_REROLLED,
    MARK_COUNT
} item_mark;

/* A set of marks. */
typedef unsigned marks;

#define MARK(name) (1U << MARK_##name)
#define STATE_MARKS (MARK(DONE) | MARK(PENDING) | MARK(FAILED) | MARK(RUNNING))

extern const char *const mark_names[MARK_COUNT];

/* Reads names of marks, or "all", with commas between. */
sw_status marks_parse(const char *text, marks *out, sw_error *error);

/* What the receipt of a run does to its seed's outcome. */
typedef enum outcome_step {
    OUTCOME_STAYS,
    OUTCOME_REPLACED, /* the first success, the first with a command, or a failure before any */
    OUTCOME_CONFLICT  /* it stays, but this is the success of another command */
} outcome_step;

/* `success` is the seed's first receipt of success, or NULL. */
outcome_step outcome_fold(const record *success, const record *receipt);

static inline marks marks_of_exit(uint64_t exit_status)
{
    return exit_status ? MARK(FAILED) : MARK(DONE);
}

/* A seed's marks, from all that was seen of it. A success is final, and a retry hides a failure. */
static inline marks marks_of_seed(marks seen)
{
    marks state = seen & MARK(DONE)      ? MARK(DONE)
                  : seen & MARK(RUNNING) ? MARK(RUNNING)
                  : seen & MARK(FAILED)  ? MARK(FAILED)
                                         : MARK(PENDING);
    return (seen & ~STATE_MARKS) | state;
}

static inline item_mark marks_state(marks m)
{
    return (item_mark)(31 - __builtin_clz((m & STATE_MARKS) | MARK(DONE)));
}

/* An item's marks, from the union of its seeds': the last of their states. */
static inline marks marks_of_item(marks of_seeds)
{
    return (of_seeds & ~STATE_MARKS) | 1U << marks_state(of_seeds);
}

/* How many of a plan's items have each mark. */
typedef struct mark_counts {
    uint64_t items, with[MARK_COUNT];
} mark_counts;

static inline void mark_counts_add(mark_counts *counts, marks m, uint64_t items)
{
    counts->items += items;
    for (; m; m &= m - 1)
        counts->with[__builtin_ctz(m)] += items;
}

void mark_counts_merge(mark_counts *to, const mark_counts *from);

/* Items that are neighbours. A buffer holds them in ascending order. */
typedef struct item_range {
    uint64_t first, last;
} item_range;

/* Appends `count` items from `first` on, joining them to the last range if they continue it. */
void item_ranges_add(buffer *ranges, uint64_t first, uint64_t count);

static inline const item_range *item_ranges_of(const buffer *ranges, size_t *count)
{
    *count = ranges->size / sizeof(item_range);
    return (const item_range *)(const void *)ranges->data;
}

#endif
