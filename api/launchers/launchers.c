/* Every launcher around a task leaves its variables behind, and each may tell the task from others.
 * An item is inferred only if one array index or one rank does all of that. */
#include "api/launchers/launchers.h"

#include "api/client/net/settings.h"
#include "generator/base/fail.h"
#include "generator/base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(table) (sizeof(table) / sizeof *(table))
#define SLURM_RANK "SLURM_PROCID"
#define OPEN_MPI_RANK "OMPI_COMM_WORLD_RANK" /* only mpirun sets it */

/* Slurm numbers its batch, external and interactive steps from here up. */
#define FIRST_SPECIAL_STEP UINT64_C(0xFFFFFFF0)

/* Where schedulers put an array task's index, and what some put there for any other job. */
static const struct array {
    const char *index, *outside;
} arrays[] = {
    {"SLURM_ARRAY_TASK_ID", ""},
    {"PBS_ARRAY_INDEX", ""},
    {"PBS_ARRAYID", ""},
    {"LSB_JOBINDEX", "0"},
    {"SGE_TASK_ID", "undefined"},
    {"JOB_COMPLETION_INDEX", ""},
    {"AWS_BATCH_JOB_ARRAY_INDEX", ""},
};

/* Innermost first: torchrun may run under mpirun, and either under srun. */
static const struct launcher {
    const char *rank, *size;
    /* A launcher that starts ranks itself sets one of these. Without them, its variables may be
     * another launcher's under a second name. */
    const char *nodes, *local_size;
    bool is_item; /* a key's seed depends on this, so it never changes */
} launchers[] = {
    {"RANK", "WORLD_SIZE", "GROUP_WORLD_SIZE", NULL, true},
    {OPEN_MPI_RANK, "OMPI_COMM_WORLD_SIZE", NULL, "OMPI_COMM_WORLD_LOCAL_SIZE", true},
    {"PMI_RANK", "PMI_SIZE", NULL, "MPI_LOCALNRANKS", true},
    {SLURM_RANK, "SLURM_STEP_NUM_TASKS", NULL, NULL, true},
    {"FLUX_TASK_RANK", "FLUX_JOB_SIZE", NULL, NULL, false},
    {"PMIX_RANK", NULL, NULL, NULL, false},
    {"PALS_RANKID", NULL, NULL, NULL, false},
    {"AWS_BATCH_JOB_NODE_INDEX", "AWS_BATCH_JOB_NUM_NODES", NULL, NULL, false},
    {"BATCH_TASK_INDEX", "BATCH_TASK_COUNT", NULL, NULL, false},
    {"CLOUD_RUN_TASK_INDEX", "CLOUD_RUN_TASK_COUNT", NULL, NULL, false},
};

/* These start many tasks from one command, and give them no number that lasts from run to run. */
static const struct farm {
    const char *name, *variable;
    const char *value; /* NULL for any */
} farms[] = {
    {"GNU parallel", "PARALLEL_SEQ", NULL},
    {"HTCondor", "_CONDOR_JOB_AD", NULL},
    {"HTCondor", "BATCH_SYSTEM", "HTCondor"},
    {"Azure Batch", "AZ_BATCH_TASK_ID", NULL},
};

typedef struct place {
    const char *variable; /* NULL if there is no such launcher */
    uint64_t rank, size;
    uint64_t nodes; /* at most this many tasks of an outer launcher belong to this one job */
    bool has_size, starts_ranks, is_item;
} place;

sw_status launchers_number(const char *name, uint64_t *out, sw_error *error)
{
    const char *text = name ? settings_variable(name) : NULL;
    if (text && !text_to_u64(text, strlen(text), out))
        return sw_fail(error, SW_INVALID, "%s must be a whole number, not '%s'", name, text);
    return SW_OK;
}

static bool is_set(const char *name)
{
    return name && settings_variable(name);
}

static bool has_value(const char *name, const char *value)
{
    return is_set(name) && !strcmp(settings_variable(name), value);
}

uint64_t launchers_leading_number(const char *name)
{
    return is_set(name) ? strtoull(settings_variable(name), NULL, 10) : 0;
}

/* ---- Slurm ---- */

/* A batch script is told that it is rank 0, though nothing has launched it as one. */
static bool is_batch_script(void)
{
    return has_value("ENVIRONMENT", "BATCH") && !is_set("SLURM_STEP_ID");
}

/* sbatch passes on the variables of the step that it was called from. They then disagree with the
 * script's own: it is the only task on its node, and its job may have fewer nodes or tasks. */
static bool has_inherited_step(void)
{
    if (!has_value("ENVIRONMENT", "BATCH") || !has_value("SLURM_GTIDS", "0"))
        return false;
    return launchers_leading_number("SLURM_STEP_TASKS_PER_NODE") > 1 ||
           (is_set("SLURM_JOB_NUM_NODES") && launchers_leading_number("SLURM_STEP_NUM_NODES") >
                                                 launchers_leading_number("SLURM_JOB_NUM_NODES"));
}

static bool is_launched_step(void)
{
    return launchers_leading_number("SLURM_STEP_ID") < FIRST_SPECIAL_STEP && !has_inherited_step();
}

job_place launchers_place(void)
{
    job_place p = {"", ""};
    if (is_set("SLURM_JOB_ID") && is_set("SLURM_STEP_ID") && is_launched_step()) {
        snprintf(p.job, sizeof p.job, "%llu/%llu",
                 (unsigned long long)launchers_leading_number("SLURM_JOB_ID"),
                 (unsigned long long)launchers_leading_number("SLURM_RESTART_COUNT"));
        snprintf(p.step, sizeof p.step, "%u", (unsigned)launchers_leading_number("SLURM_STEP_ID"));
    }
    return p;
}

/* ---- Ranks ---- */

static sw_status two_numbers(const char *one, const char *other, sw_error *error)
{
    return sw_fail(error, SW_CONFLICT,
                   "both %s and %s tell this task from others, so tasks could share a seed: say "
                   "which item it is with --item",
                   one, other);
}

static sw_status read_place(const struct launcher *l, place *out, sw_error *error)
{
    bool is_slurm = !strcmp(l->rank, SLURM_RANK);
    *out = (place){0};
    if (!is_set(l->rank) || (is_slurm && is_batch_script()))
        return SW_OK;
    const char *size = is_slurm && !is_set(l->size) ? "SLURM_NTASKS" : l->size;
    *out = (place){.variable = l->rank,
                   .has_size = is_set(size),
                   .starts_ranks =
                       is_set(l->nodes) || is_set(l->local_size) || !strcmp(l->rank, OPEN_MPI_RANK),
                   .is_item = l->is_item};
    RETURN_IF_ERROR(launchers_number(l->rank, &out->rank, error));
    out->size = out->rank + 1;
    RETURN_IF_ERROR(launchers_number(size, &out->size, error));
    uint64_t local_size = out->size;
    RETURN_IF_ERROR(launchers_number(l->local_size, &local_size, error));
    /* Other nodes have a rank each, at least. */
    out->nodes = local_size < out->size ? out->size - local_size + 1 : 1;
    if (is_slurm && !is_launched_step())
        *out = (place){.variable = l->rank, .size = 1, .has_size = true, .is_item = true};
    return launchers_number(l->nodes, &out->nodes, error);
}

/* Whether `inner` has a different rank for each of its tasks in all the tasks of `outer`. */
static bool covers(const place *inner, const place *outer)
{
    if (outer->rank == inner->rank && (!outer->has_size || !inner->has_size))
        return true;
    if (outer->size == inner->size && !inner->starts_ranks)
        return outer->rank == inner->rank;
    return outer->size <= inner->nodes;
}

static sw_status find_rank(place *inner, sw_error *error)
{
    for (size_t i = 0; i < COUNT(launchers); i++) {
        place p;
        RETURN_IF_ERROR(read_place(&launchers[i], &p, error));
        if (p.variable && !inner->variable)
            *inner = p;
        else if (p.variable && !covers(inner, &p))
            return two_numbers(inner->variable, p.variable, error);
    }
    /* A step's rank under a second name is inherited along with the step. */
    if (inner->variable && !inner->starts_ranks && has_inherited_step()) {
        inner->size = 1;
        inner->has_size = true;
    }
    return SW_OK;
}

static sw_status check_rank(const place *p, sw_error *error)
{
    if (!p->is_item)
        return sw_fail(error, SW_CONFLICT,
                       "%s tells this task from others, so tasks could share a seed: say which "
                       "item it is, as with --item \"$%s\"",
                       p->variable, p->variable);
    if (p->has_size && p->size <= 1 && !p->rank)
        return sw_fail(error, SW_CONFLICT,
                       "%s is 0 in every task that is started alone, so tasks could share a seed: "
                       "say which item this is with --item",
                       p->variable);
    return SW_OK;
}

/* ---- Arrays, and the rest ---- */

/* A scheduler may set another's variable too, for the sake of old scripts. */
static sw_status find_array(place *found, sw_error *error)
{
    for (size_t i = 0; i < COUNT(arrays); i++) {
        if (!is_set(arrays[i].index) || has_value(arrays[i].index, arrays[i].outside))
            continue;
        place p = {.variable = arrays[i].index};
        RETURN_IF_ERROR(launchers_number(p.variable, &p.rank, error));
        if (!found->variable)
            *found = p;
        else if (p.rank != found->rank)
            return two_numbers(found->variable, p.variable, error);
    }
    return SW_OK;
}

static sw_status check_farms(sw_error *error)
{
    for (size_t i = 0; i < COUNT(farms); i++)
        if (farms[i].value ? has_value(farms[i].variable, farms[i].value)
                           : is_set(farms[i].variable))
            return sw_fail(error, SW_CONFLICT,
                           "%s started this task (%s is set) and may have started others like it, "
                           "so tasks could share a seed: say which item this is with --item",
                           farms[i].name, farms[i].variable);
    return SW_OK;
}

/* An `exec` around this task is one more launcher, unless it went by the same number. */
static sw_status check_outer_item(const place *p, sw_error *error)
{
    if (!is_set("SEEDWELL_ITEM") ||
        (p->variable && p->rank == launchers_leading_number("SEEDWELL_ITEM")))
        return SW_OK;
    return sw_fail(error, SW_CONFLICT,
                   "this task runs under another 'seedwell exec', whose items could all get one "
                   "seed here: give --item a number that no other task has. $SEEDWELL_ITEM is one "
                   "only if the outer command has a plan and starts a single task");
}

static sw_status add_offset(place *p, sw_error *error)
{
    const char *text = settings_variable(LAUNCHERS_OFFSET);
    if (!text || !p->variable)
        return SW_OK;
    bool is_negative = *text == '-';
    uint64_t size;
    if (!text_to_u64(text + is_negative, strlen(text + is_negative), &size) || size > INT64_MAX)
        return sw_fail(error, SW_INVALID,
                       "--offset or " LAUNCHERS_OFFSET " must be a whole number, not '%s'", text);
    if (is_negative ? size > p->rank : p->rank > INT64_MAX - size)
        return sw_fail(error, SW_INVALID, "%s=%s with the offset %s is no item's number",
                       p->variable, settings_variable(p->variable), text);
    p->rank = is_negative ? p->rank - size : p->rank + size;
    return SW_OK;
}

sw_status sw_item_detect(uint64_t *out, sw_error *error)
{
    place launched = {0}, task = {0};
    RETURN_IF_ERROR(check_farms(error));
    RETURN_IF_ERROR(find_rank(&launched, error));
    RETURN_IF_ERROR(find_array(&task, error));
    if (task.variable && (launched.size > 1 || launched.rank))
        return two_numbers(task.variable, launched.variable, error);
    if (!task.variable && launched.variable)
        RETURN_IF_ERROR(check_rank(&launched, error));
    place *found = task.variable ? &task : &launched;
    RETURN_IF_ERROR(add_offset(found, error));
    RETURN_IF_ERROR(check_outer_item(found, error));
    if (!found->variable)
        return sw_fail(error, SW_NOT_FOUND,
                       "no array index and no rank of srun, MPI or torchrun is set: say "
                       "which item this is with --item");
    *out = found->rank;
    return SW_OK;
}
