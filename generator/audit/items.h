/* What became of one plan's items: which are done, and which seeds served more than one job. An
 * item is done when each of its present seeds has a receipt with exit status 0, and its stages
 * ran in order after any reroll of a single seed. */
#ifndef SW_GENERATOR_AUDIT_ITEMS_H
#define SW_GENERATOR_AUDIT_ITEMS_H

#include "generator/audit/stage_order.h"

/* A seed's first success, or else its last failure. All zeros if it has had no job. */
typedef struct attempt {
    uint64_t record : 61;
    bool succeeded : 1;
    bool has_conflict : 1;     /* another command succeeded too */
    bool is_withdrawn : 1;     /* with another of its job's seeds */
    uint64_t command, outputs; /* short digests; 0 where the receipt has none */
} attempt;

/* All zeros is a plan with nothing done. */
typedef struct plan_items {
    table pages;     /* by item / PAGE_ITEMS: an attempt for each seed */
    table words;     /* by item / 64: a bit for each item that is done */
    table conflicts; /* by seed: two successes with different commands */
    stage_order stages;
    uint64_t done;
    bool has_run;
    struct last_finding *last;
} plan_items;

/* These report under CHECK_ITEMS. The reroll is in `plan` already. The receipt has an exit status,
 * and is for the item's seed of this index. */
void items_add_reroll(plan_items *p, const kept_plan *plan, const record *reroll, report *out);
void items_add_receipt(plan_items *p, const kept_plan *plan, const record *receipt, size_t index,
                       report *out);

/* Report the seeds that two different commands succeeded with, and the items that are not done. */
void items_report_conflicts(const plan_items *p, const kept_plan *plan, finding_kind kind,
                            report *out);
void items_report_missing(const plan_items *p, const kept_plan *plan, uint64_t plan_record,
                          finding_kind kind, report *out);

bool items_is_done(const plan_items *p, uint64_t item);

/* One for each of the item's present seeds, or NULL if none has had a job. */
const attempt *items_attempts(const plan_items *p, const kept_plan *plan, uint64_t item);

/* All zeros is the start. */
typedef struct items_walk {
    struct item_page *page;
    unsigned next;
} items_walk;

/* The next item that has failed, run again or been rerolled. False after the last. */
bool items_next_eventful(const plan_items *p, items_walk *walk, uint64_t *item);

void items_release(plan_items *p);

#endif
