/* How far a plan has got: which items are done, which failed and why, and which are running. */
#ifndef SEEDWELL_PROGRESS_H
#define SEEDWELL_PROGRESS_H

#include <seedwell/client.h>

#include <stdbool.h>

struct sw_bundle;
struct sw_plan;

/* An item is done once a receipt with exit status 0 has been synced for each of its seeds. */
typedef struct sw_progress {
    uint64_t items, done, failed;
    char *missing; /* the items not done, as `sbatch --array` takes them: "0-3,7". To free(). */
} sw_progress;

/* The daemon's counts. They know nothing of running tasks, or of receipts that are not synced. */
SW_API sw_status sw_plan_progress(sw_client *client, const char *name, sw_progress *out,
                                  sw_error *error);

/* Where to look, and what to report. Any of the sources may be left out. */
typedef struct sw_survey {
    sw_client *client;
    struct sw_bundle *bundle;
    const char *const *folders; /* of receipts and running tasks, with NULL after the last */
    bool syncs; /* uploads the folders' receipts; those that are refused count too */
    /* Also reads, and never uploads, each other folder in which this user has run the plans. */
    bool reads_known_folders;

    const char *seed_names; /* such as "gen,sim": only these seeds decide an item's state */
    uint64_t array_size;    /* if not 0, a summary has "batches" with indices below this */

    /* Which items to visit: "done", "failed", "running", "pending", "conflict", "rerolled" or
     * "all", with commas between. `limit`, if not 0, is the most for each of these words. */
    const char *items;
    uint64_t limit;

    /* Each may be NULL. The first three get the JSON objects that the manual describes under
     * "status": a plan's summary, and then its items and its runs on withdrawn seeds. */
    sw_visitor *on_plan, *on_item, *on_withdrawn;
    void (*on_warning)(void *user, const sw_error *warning);
    void *user;
} sw_survey;

/* With a client, this first brings `plan` up to date, as sw_plan_refresh does. A folder that is not
 * there is empty. A damaged receipt file is a warning of SW_CORRUPT, and one that cannot be read is
 * a failure. */
SW_API sw_status sw_survey_plan(struct sw_plan *plan, const sw_survey *survey, sw_error *error);

/* Surveys each plan and claim whose name starts with `prefix`: those of the bundle if there is one,
 * and else the daemon's. */
SW_API sw_status sw_survey_prefix(const char *prefix, const sw_survey *survey, sw_error *error);

#endif
