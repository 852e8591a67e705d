#include "generator/rules/apply.h"

#include "generator/rules/kinds.h"

#include <sys/param.h>

const char APPLY_NO_MEMORY[] = "out of memory";

static void take_from_pool(state_access *sa, const record *r)
{
    const subject *pool = sa->find(sa, SUBJECT_POOL, r->pool, NULL);
    if (!pool)
        return;
    uint64_t end = RECORD_HAS(r, count) ? run_end(r) : r->position + 1;
    rules_charge(sa, pool, r, MAX(run_size(r), 1));
    /* A recovered run lies behind the pool's position. */
    sa->edit(sa, pool)->pool.position = MAX(pool->pool.position, end);
    if (r->subject == SUBJECT_PLAN)
        indexes_add_entry(sa, INDEX_POOL_RUN, pool->id, r->position, r);
}

void indexes_apply(state_access *sa, const subject *before, const record *r)
{
    const kind_rules *rules = kind_rules_of(r->kind, before->kind);
    if (r->pool && !r->replay_of && r->subject != SUBJECT_LEDGER)
        take_from_pool(sa, r);
    if (rules)
        rules->index(sa, before, r);
}

static const char *apply(subject *s, const record *r)
{
    const kind_rules *rules = kind_rules_of(r->kind, s->kind);
    if (!rules)
        return "is of a kind that its subject cannot have";
    const char *fault = subject_check_links(s, r);
    if (fault)
        return fault;
    if (s->kind == SUBJECT_GENERATOR && !record_is(r, TRAIT_SETS_STATE) &&
        r->state_index >= s->state_count)
        return "has a bad state index";
    return rules->apply(s, r);
}

sw_status subject_apply(subject *s, const record *r, sw_error *error)
{
    const char *fault = apply(s, r);
    if (fault == APPLY_NO_MEMORY)
        return sw_fail_no_memory(error);
    if (fault)
        return sw_fail(error, SW_CORRUPT,
                       "record %" PRIu64 " (%s, number %" PRIu64 " of %s '%s') %s", r->record,
                       record_kind_names[r->kind], r->sequence, subject_kind_names[s->kind],
                       s->name, fault);
    subject_advance(s, r);
    return SW_OK;
}

bool indexes_add_known(const record *r, seed_set *known)
{
    if (record_is(r, TRAIT_SETS_STATE) || r->kind == RECORD_NOTICE)
        return !RECORD_HAS(r, seed) || seed_set_add(known, (uint32_t)r->seed);
    bool reseeds = r->kind == RECORD_REOPEN && r->subject == SUBJECT_GENERATOR && run_is_valid(r);
    for (uint64_t i = 0; i < (reseeds ? r->count : list_size(r->seeds)); i++)
        if (!seed_set_add(known, reseeds ? (uint32_t)run_seed(r, i, 0) : list_get(r->seeds, i)))
            return false;
    return true;
}
