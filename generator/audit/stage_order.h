/* When the stages of a plan's rerolled items ran. See generator/model/stages.h for the rule. */
#ifndef SW_GENERATOR_AUDIT_STAGE_ORDER_H
#define SW_GENERATOR_AUDIT_STAGE_ORDER_H

#include "generator/audit/kept_plan.h"
#include "generator/audit/report.h"
#include "generator/model/stages.h"

/* All zeros has no item. */
typedef struct stage_order {
    table items;
} stage_order;

void stage_order_add_reroll(stage_order *s, const kept_plan *plan, const record *reroll,
                            report *out);

/* A success on the seed that the item has now. It counts if it is the latest, or `replaces`. */
void stage_order_add_success(stage_order *s, const record *receipt, size_t index, bool replaces);

/* Any run on a seed that had been withdrawn when its receipt came. */
void stage_order_add_withdrawn(stage_order *s, const record *receipt, size_t index, report *out);

/* Whether a stage of the item must run again, although it has succeeded. */
bool stage_order_is_broken(const stage_order *s, const kept_plan *plan, uint64_t item);

/* Whether this run, on some of its item's seeds, may have read output that a withdrawn seed made.
 */
bool stage_order_is_stale(const stage_order *s, const record *receipt, stage_set used);

/* `kind` is for an item that is done, but may rest on such output. */
void stage_order_report(const stage_order *s, const kept_plan *plan, finding_kind kind,
                        report *out);

void stage_order_release(stage_order *s);

#endif
