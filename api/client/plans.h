/* What the rest of the client may know of a plan. */
#ifndef SW_API_CLIENT_PLANS_H
#define SW_API_CLIENT_PLANS_H

#include "generator/model/record.h"

#include <seedwell/plan.h>

/* The plan's records, oldest first, borrowed from it. */
const record *plans_runs(const sw_plan *plan, size_t *count);

/* Makes a plan from its plan, extend and reroll records, oldest first, and copies them. Messages
 * say that they are in `source`. */
sw_status plans_from_runs(const record *runs, size_t count, const char *source, sw_plan **out,
                          sw_error *error);

void plans_swap(sw_plan *a, sw_plan *b);

/* Whether `later` starts with runs that give the same seeds as all those of `earlier`. */
bool plans_continues(const sw_plan *later, const sw_plan *earlier);

#endif
