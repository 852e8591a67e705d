/* Tasks: what `seedwell exec` does around a program, for code that runs an item itself.
 *
 *     sw_plan_item_seeds(plan, item, &seeds, &error);
 *     sw_task_new(&seeds, &spec, &task, &error);
 *     sw_task_start(task, &error);
 *     ... the work ...
 *     sw_task_end(task, &ending, NULL, &error);
 *     sw_task_free(task);
 */
#ifndef SEEDWELL_TASK_H
#define SEEDWELL_TASK_H

#include <seedwell/audit.h>
#include <seedwell/plan.h>

/* ---- An item's seeds ---- */

enum {
    SW_ITEM_SEEDS = 32
};

/* Its texts are borrowed, from the plan or the environment. */
typedef struct sw_item_seeds {
    const char *name; /* the item's, or NULL */
    uint64_t number;  /* what {item} stands for, which in a claim is not the place in its plan */
    size_t count;
    sw_item each[SW_ITEM_SEEDS];
    char seed_names[SW_ITEM_SEEDS][32]; /* "" for the seed of a plan that names none */
} sw_item_seeds;

SW_API sw_status sw_plan_item_seeds(const sw_plan *plan, uint64_t item, sw_item_seeds *out,
                                    sw_error *error);

/* sw_item_detect, which also checks that the plan has the item, and says how to line the two up. */
SW_API sw_status sw_plan_detect(const sw_plan *plan, uint64_t *out, sw_error *error);

/* The seeds that `seedwell exec` gave this process: all, or the one of that name. SW_NOT_FOUND if
 * it gave none such. */
SW_API sw_status sw_item_inherit_seeds(sw_item_seeds *out, sw_error *error);
SW_API sw_status sw_item_inherit_named(const char *seed_name, sw_item *out, sw_error *error);

/* ---- Tasks ---- */

/* NULL ends each list, and stands for an empty one. Placeholders work in the command and in every
 * path. */
typedef struct sw_task_spec {
    const char *const *command;
    const char *const *identity;  /* words that identify the job, in place of the command's */
    const char *const *templates; /* pairs: the template's path, and the path to write */
    const char *const *outputs;   /* files or folders of results */
    const char *seeds;  /* those in use, as "gen,sim"; else those that placeholders name */
    const char *folder; /* for receipts; may be NULL if they go to a daemon */

    bool is_inferred;   /* the item is from sw_item_detect, so another task may have it too */
    uint64_t last_item; /* the plan's last number, or 0; with it, a repeated array is noticed */
    sw_meter meter;     /* hears how far the hashing of each output has got */
} sw_task_spec;

/* One thread at a time. */
typedef struct sw_task sw_task;

/* Reads the templates and fills everything in, but writes nothing. SW_INVALID for a mistyped
 * placeholder, a template that needs a seed and has none, or a task on several seeds that does not
 * say which it uses. Nothing is borrowed but the meter's `user`. */
SW_API sw_status sw_task_new(const sw_item_seeds *item, const sw_task_spec *spec, sw_task **out,
                             sw_error *error);

/* Accepts NULL. Without sw_task_end before it, the task leaves no receipt. */
SW_API void sw_task_free(sw_task *task);

/* The seeds that it uses, and its command filled in. Both last as long as the task. */
SW_API const sw_item_seeds *sw_task_seeds(const sw_task *task);
SW_API char *const *sw_task_command(const sw_task *task);

/* The next thing that its user should be told, or NULL. Any call may add one, and ends the life of
 * the text. */
SW_API const char *sw_task_warning(sw_task *task);

/* Sets SEEDWELL_SEED and its kin. As unsafe in threads as setenv. */
SW_API sw_status sw_task_export(const sw_task *task, sw_error *error);

/* Takes the task's leases, marks it as running and writes its templates. SW_CONFLICT if another
 * task is using one of its files, or an inferred seed. It may wait as sw_lease_take does. */
SW_API sw_status sw_task_start(sw_task *task, sw_error *error);

typedef struct sw_task_ending {
    uint8_t exit_status;
    int signal;          /* that killed it, or 0 */
    const char *cause;   /* of a failure, in a phrase; may be NULL. The ledger keeps it for ever */
    const char *program; /* may be NULL */
    const char *detail;  /* JSON to record in place of the three above, the host and the times */
} sw_task_ending;

/* Leaves a receipt for each seed in use: with `client`, or in the folder if that is NULL or fails.
 * A failure means that there is no receipt. Either way, a task can be ended only once.
 *
 * After a success it hashes the outputs. If one is missing, or has not been written since
 * sw_task_start, the task has failed after all, and this sets `exit_status` and `cause`. A task
 * that was never started has no host or times, and its outputs may be of any age. */
SW_API sw_status sw_task_end(sw_task *task, sw_task_ending *ending, sw_client *client,
                             sw_error *error);

#endif
