/* An item's seeds are listed in the order of their stages, and a stage may read the output of those
 * before it. So once one seed is rerolled alone, the stages from there on must run in that order.
 * Receipts arrive in any order, so this goes by the times that they state. */
#ifndef SW_GENERATOR_MODEL_STAGES_H
#define SW_GENERATOR_MODEL_STAGES_H

#include "generator/model/receipt.h"

/* A set of seed indices. */
typedef uint32_t stage_set;

/* The success on a seed that ended last, and so left its output. */
typedef struct stage_run {
    bool succeeded;
    run_times times; /* zeros if they are not known */
} stage_run;

/* Whether `receipt` takes the place of `success`, as one of the same command that ended
 * later. */
bool stages_is_newer(const record *success, const record *receipt);

/* The stages after `from` whose success does not count, because a stage from there on that comes
 * before them had none that counts when they began. */
stage_set stages_too_early(const stage_run *latest, size_t from, size_t width);

#endif
