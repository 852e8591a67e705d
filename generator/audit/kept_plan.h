/* A copy of one plan's runs, which says what its items are called and which seeds each has had. */
#ifndef SW_GENERATOR_AUDIT_KEPT_PLAN_H
#define SW_GENERATOR_AUDIT_KEPT_PLAN_H

#include "generator/base/hash_table.h"
#include "generator/model/plan.h"

typedef struct run_list {
    struct kept_run **each;
    size_t count;
} run_list;

typedef struct kept_plan {
    const char *name, *replay_of; /* the latter is NULL unless it is a replay */
    span seed_names;
    uint64_t first, items;
    size_t width;
    bool is_claim, is_named;
    run_list runs, additions; /* oldest first; the latter leaves out the rerolls */
    table rerolls;
} kept_plan;

/* Adds a run that subject_apply has accepted to `*p`, which starts as NULL. SW_CORRUPT if it is not
 * of the same kind of plan as the first. */
sw_status kept_plan_add(kept_plan **p, const record *run);
void kept_plan_free(kept_plan *p);

/* `out` borrows from the plan. `place` is below `runs.count`. */
void kept_plan_run_at(const kept_plan *p, size_t place, record *out);

/* Whether the run that a receipt names gave its seed to its item, and under which index.
 * `source` gets that run. Pass zeros, or what an earlier call left there, which saves time. */
bool kept_plan_gave(const kept_plan *p, const record *receipt, record *source, size_t *index);

/* The run, present or past, that gave the item this seed under this index; 0 if none did. */
uint64_t kept_plan_giver(const kept_plan *p, uint64_t item, size_t index, uint64_t seed);

/* The reroll that replaced the seed which `run` gave, or 0 if the item still has it. */
uint64_t kept_plan_withdrawn_by(const kept_plan *p, uint64_t item, size_t index, uint64_t run);

/* The first reroll after record `after` that restarts this seed's stage, or 0. */
uint64_t kept_plan_restarted_by(const kept_plan *p, uint64_t item, size_t index, uint64_t after);

/* Each is NULL if there is no such name. */
const char *kept_plan_item_name(const kept_plan *p, uint64_t item);

static inline const char *kept_plan_seed_name(const kept_plan *p, size_t index)
{
    return texts_at(p->seed_names, index);
}

/* Appends such as "item 3 ('T0.8') of plan 'sweep'". */
void kept_plan_describe(const kept_plan *p, uint64_t item, buffer *out);

#endif
