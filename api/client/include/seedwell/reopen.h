/* Reopening what a restore from a backup has sealed. Each call takes a reason and admin rights. */
#ifndef SEEDWELL_REOPEN_H
#define SEEDWELL_REOPEN_H

#include <seedwell/plan.h>

typedef struct sw_reopening {
    const char *reason;

    /* A named pool needs one of these: the files of the plans that took seeds from it after the
     * backup, or the acceptance that it may issue those seeds again. */
    const sw_plan *const *lost;
    size_t lost_count;
    bool accept_risk;
} sw_reopening;

/* A generator gets fresh seeds from the default pool, which must be reopened first. */
SW_API sw_status sw_generator_reopen(sw_client *client, const char *generator,
                                     const sw_reopening *how, const sw_request *request,
                                     sw_error *error);
SW_API sw_status sw_plan_reopen(sw_client *client, const char *name, const sw_reopening *how,
                                const sw_request *request, sw_error *error);
SW_API sw_status sw_pool_reopen(sw_client *client, const char *name, const sw_reopening *how,
                                const sw_request *request, sw_error *error);

typedef struct sw_reopen_counts {
    uint64_t pools, generators, plans;
} sw_reopen_counts;

/* Reopens all that is sealed. If a named pool has to stay so, the rest is done and `out` is filled
 * all the same, and the call then fails with SW_REUSE. It is safe to repeat. */
SW_API sw_status sw_reopen_all(sw_client *client, const sw_reopening *how, sw_reopen_counts *out,
                               sw_error *error);

#endif
