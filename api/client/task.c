/* What a task's environment says about its item. */
#include "fail.h"
#include "names.h"
#include "settings.h"
#include "text.h"

#include <seedwell/plan.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
    const char *span; /* how many tasks of an outer launcher belong to this one job */
} launchers[] = {
    {"RANK", "WORLD_SIZE", "GROUP_WORLD_SIZE"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", NULL},
    {"PMI_RANK", "PMI_SIZE", NULL},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", NULL},
    {"SLURM_PROCID", "SLURM_NTASKS", NULL},
};

typedef struct place {
    const char *variable; /* NULL if no launcher started this task */
    uint64_t rank, size, span;
} place;

/* Leaves `*out` alone if the variable is not set. */
static sw_status read_number(const char *name, uint64_t *out, sw_error *error)
{
    const char *text = name ? settings_variable(name) : NULL;
    if (text && !text_to_u64(text, strlen(text), out))
        return sw_fail(error, SW_INVALID, "%s must be a whole number, not '%s'", name, text);
    return SW_OK;
}

static bool is_in_force(const struct launcher *l)
{
    if (!settings_variable(l->rank))
        return false;
    if (strcmp(l->rank, "SLURM_PROCID") != 0)
        return true;
    /* A batch script is told that it is rank 0, though nothing has launched it as one. */
    const char *kind = settings_variable("ENVIRONMENT");
    if (kind && !strcmp(kind, "BATCH") && !settings_variable("SLURM_STEP_ID"))
        return false;
    return !strcmp(l->size, "SLURM_NTASKS") == !settings_variable("SLURM_STEP_NUM_TASKS");
}

static sw_status read_place(const struct launcher *l, place *out, sw_error *error)
{
    *out = (place){.variable = l->rank};
    sw_status status = read_number(l->rank, &out->rank, error);
    out->size = out->rank + 1;
    if (!status)
        status = read_number(l->size, &out->size, error);
    out->span = out->size;
    return status ? status : read_number(l->span, &out->span, error);
}

static sw_status two_numbers(const char *one, const char *other, sw_error *error)
{
    return sw_fail(error, SW_CONFLICT,
                   "both %s and %s tell this task from others, so tasks could share a seed: say "
                   "which item it is with --item",
                   one, other);
}

static sw_status find_rank(place *inner, sw_error *error)
{
    for (size_t i = 0; i < sizeof launchers / sizeof *launchers; i++) {
        if (!is_in_force(&launchers[i]))
            continue;
        place p;
        sw_status status = read_place(&launchers[i], &p, error);
        if (status)
            return status;
        if (!inner->variable)
            *inner = p;
        else if (p.size > inner->span)
            return two_numbers(inner->variable, p.variable, error);
    }
    return SW_OK;
}

/* A scheduler may set another's variable too, for the sake of old scripts. */
static sw_status find_array(place *found, sw_error *error)
{
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) {
        const char *text = settings_variable(arrays[i].index);
        if (!text || strcmp(text, arrays[i].outside) == 0)
            continue;
        place p = {.variable = arrays[i].index};
        sw_status status = read_number(p.variable, &p.rank, error);
        if (status)
            return status;
        if (!found->variable)
            *found = p;
        else if (p.rank != found->rank)
            return two_numbers(found->variable, p.variable, error);
    }
    return SW_OK;
}

sw_status sw_item_detect(uint64_t *out, sw_error *error)
{
    place launched = {0}, task = {0};
    sw_status status = find_rank(&launched, error);
    if (status || (status = find_array(&task, error)))
        return status;
    if (task.variable && (launched.size > 1 || launched.rank))
        return two_numbers(task.variable, launched.variable, error);
    if (!task.variable && !launched.variable)
        return sw_fail(error, SW_NOT_FOUND,
                       "no array index and no rank of srun, MPI or torchrun is set: say "
                       "which item this is with --item");
    *out = task.variable ? task.rank : launched.rank;
    return SW_OK;
}

static bool set_number(const char *name, uint64_t value)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, value);
    return setenv(name, text, 1) == 0;
}

sw_status sw_item_export(const sw_item *item, uint64_t number, sw_error *error)
{
    bool set = set_number("SEEDWELL_SEED", item->seed) &&
               set_number("SEEDWELL_SEED32", item->seed32) && set_number("SEEDWELL_ITEM", number) &&
               set_number("SEEDWELL_PLAN_ITEM", item->item) &&
               setenv("SEEDWELL_PLAN", item->plan, 1) == 0;
    return set ? SW_OK : sw_fail_no_memory(error);
}

sw_status sw_item_inherit(sw_item *out, sw_error *error)
{
    const char *plan = settings_variable("SEEDWELL_PLAN");
    if (!plan || !settings_variable("SEEDWELL_SEED") || !settings_variable("SEEDWELL_PLAN_ITEM"))
        return sw_fail(error, SW_NOT_FOUND, "this process has no item: run it with seedwell exec");
    sw_item item = {0};
    sw_status status = names_check_name("SEEDWELL_PLAN", plan, error);
    if (!status)
        status = read_number("SEEDWELL_SEED", &item.seed, error);
    if (!status)
        status = read_number("SEEDWELL_PLAN_ITEM", &item.item, error);
    if (status)
        return status;
    item.seed32 = (uint32_t)item.seed;
    memcpy(item.plan, plan, strlen(plan) + 1);
    *out = item;
    return SW_OK;
}
