/* The state of each seed of one plan, as the fold of receipts and tasks from any source. */
#ifndef SW_API_PROGRESS_TALLY_H
#define SW_API_PROGRESS_TALLY_H

#include "api/progress/evidence.h"
#include "generator/model/outcome.h"

#include <seedwell/plan.h>

/* The runs behind a seed's marks, where they are known. */
typedef struct seed_runs {
    buffer run, conflict; /* a receipt's bytes, or empty */
    const started_task *task;
    const record *reroll, *restart; /* the last of this seed, and of an earlier stage's */
    bool is_early;                  /* its success began too soon after such a reroll */
} seed_runs;

typedef struct tally {
    const sw_plan *plan;
    uint64_t first, end; /* its items */
    size_t width;
    uint8_t *seen;   /* marks, for each item and then each seed index */
    table runs;      /* of seed_runs */
    table rerolled;  /* of seed_runs: those before each reroll of a single seed, by its record */
    table withdrawn; /* a buffer of JSON for each run on a withdrawn seed */
    uint64_t withdrawn_count;
    uint64_t unknown_count; /* of receipts and tasks with a seed that the plan lacks */
    bool failed;            /* memory ran out */
} tally;

/* Needs tally_release, even after a failure. */
sw_status tally_init(tally *t, const sw_plan *plan, sw_error *error);
void tally_release(tally *t);

/* The evidence comes first, and must outlive the tally. A receipt may come more than once. */
void tally_add_evidence(tally *t, const plan_evidence *found);

/* `is_conflict` says that the daemon has found this success to conflict with an earlier one. */
void tally_add_receipt(tally *t, const record *receipt, bool is_conflict);

/* After the last receipt or mark that may change a state: makes pending the stages that ran out of
 * order after a reroll. */
void tally_drop_early_stages(tally *t);

/* For an item of the plan. */
static inline uint8_t *tally_seen(const tally *t, uint64_t item, size_t index)
{
    return &t->seen[(item - t->first) * t->width + index];
}

/* Adds the item's members to the open object. `m` is its marks. */
void tally_write_item(const tally *t, uint64_t item, marks m, buffer *out);

#endif
