/* Holds a replay against its source: a plan's seeds and its jobs' outputs, or a generator's grants.
 */
#ifndef SW_GENERATOR_AUDIT_REPLAYS_H
#define SW_GENERATOR_AUDIT_REPLAYS_H

#include "generator/audit/audit.h"

/* `source` is NULL if it is not among the records. A seed that it never gave the same item is a
 * fault under CHECK_DISJOINT, and the rest is reported under CHECK_ITEMS. */
void replays_check(const audited_subject *replay, const audited_subject *source, report *out);

/* For each record of a generator that has `replay_of`. A grant that is not the one that its key got
 * in the source is a fault under CHECK_DISJOINT. */
void replays_add_of_generator(audit *a, const record *r);

#endif
