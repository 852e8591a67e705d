/* What folders and a bundle say of the runs of plans, gathered once and filed by plan. */
#ifndef SW_API_PROGRESS_EVIDENCE_H
#define SW_API_PROGRESS_EVIDENCE_H

#include "generator/base/hash_table.h"

#include <seedwell/progress.h>

/* A run that has begun, and has left no receipt. */
typedef struct started_task {
    uint64_t item, seed, process, started_us;
    bool is_alive;
    char host[65], job[33];
} started_task;

typedef struct plan_evidence {
    buffer receipts; /* blocks, each of a record's bytes */
    buffer tasks;    /* of started_task */
} plan_evidence;

typedef struct evidence {
    const char *name; /* of the one plan that is wanted, or the prefix of all */
    bool is_prefix;
    table plans;
    table elsewhere; /* likewise, from known folders, which may be of another ledger's plans */
} evidence;

/* Syncs too, if the survey asks for that, and then leaves out what the daemon has taken. */
sw_status evidence_gather(evidence *e, const sw_survey *survey, sw_error *error);
void evidence_release(evidence *e);

/* NULL if there is none. */
const plan_evidence *evidence_of(const evidence *e, const char *plan);
const plan_evidence *evidence_elsewhere_of(const evidence *e, const char *plan);

#endif
