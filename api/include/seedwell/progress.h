/* How far a plan has got. */
#ifndef SEEDWELL_PROGRESS_H
#define SEEDWELL_PROGRESS_H

#include <seedwell/client.h>

/* An item is done once a receipt with exit status 0 has been synced for its current seed. */
typedef struct sw_progress {
    uint64_t items, done, failed;
    char *missing; /* the items not done, as `sbatch --array` takes them: "0-3,7". To free(). */
} sw_progress;

SW_API sw_status sw_plan_progress(sw_client *client, const char *name, sw_progress *out,
                                  sw_error *error);

#endif
