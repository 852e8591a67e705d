/* Holds a plan that replays another against that one: its seeds, and its jobs' outputs. */
#ifndef SW_GENERATOR_AUDIT_REPLAYS_H
#define SW_GENERATOR_AUDIT_REPLAYS_H

#include "generator/audit/audit.h"

/* `source` is NULL if it is not among the records. A seed that it never gave the same item is a
 * fault under CHECK_DISJOINT, and the rest is reported under CHECK_ITEMS. */
void replays_check(const audited_subject *replay, const audited_subject *source, report *out);

#endif
