/* What schedulers and launchers tell a task about itself. sw_item_detect is here too. */
#ifndef SW_API_LAUNCHERS_LAUNCHERS_H
#define SW_API_LAUNCHERS_LAUNCHERS_H

#include <seedwell/plan.h>

/* The variable whose value sw_item_detect adds to an array index or a rank. */
#define LAUNCHERS_OFFSET "SEEDWELL_OFFSET"

/* Both are empty outside a step that srun started. */
typedef struct job_place {
    char job[48]; /* another after each requeue */
    char step[16];
} job_place;

job_place launchers_place(void);

/* Reads a variable that must be a whole number. Leaves `*out` alone if `name` is NULL or unset. */
sw_status launchers_number(const char *name, uint64_t *out, sw_error *error);

/* The number that a variable starts with, or 0. */
uint64_t launchers_leading_number(const char *name);

#endif
