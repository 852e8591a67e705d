/* Exclusions, and holding plans back while one is unfinished.
 *
 * A long list comes in ascending parts, which all carry its `sha256`. Each but the last also gives,
 * as `low` and `high`, the interval of the seeds that are still to come. No plan takes seeds from a
 * pool in that interval until the last part is in or an admin gives the list up. */
#include "generator/rules/kinds.h"
#include "generator/rules/request_schema.h"

#include <stdlib.h>

enum {
    /* A list whose last part came this long ago is taken to have been cut short. */
    STALLED_US = 5000000
};

sw_status check_exclude(const record *r, sw_error *error)
{
    if (r->accept_risk)
        return r->present & (F(seeds) | LIST_FIELDS)
                   ? sw_fail(error, SW_INVALID,
                             "'accept_risk' gives up unfinished exclusions, and takes no seeds")
                   : SW_OK;
    bool has_more = r->present & (F(low) | F(high));
    RETURN_IF_ERROR(check_required(r, F(seeds) | (has_more ? LIST_FIELDS : 0), error));
    if (has_more && (r->low >= r->high || r->high > DEFAULT_POOL_END))
        return sw_fail(error, SW_INVALID,
                       "the seeds to come lie in [low, high), with low < high <= 2^32");
    if (RECORD_HAS(r, sha256))
        RETURN_IF_ERROR(check_sha256(r, error));
    return check_range("seeds", list_size(r->seeds), EXCLUSIONS_LIMIT, error);
}

static int compare_listed(const void *a, const void *b)
{
    uint32_t x = list_get((span){a, 4}, 0), y = list_get((span){b, 4}, 0);
    return (x > y) - (x < y);
}

/* Whether a state has had the seed. `next` is the first such seed from the last call's on. */
static bool has_had_state(state_access *sa, uint32_t seed, uint64_t *next)
{
    if (*next <= seed)
        *next = sa->index_next_owner(sa, INDEX_SEED_USE, seed);
    return *next == seed;
}

/* A seed is known everywhere or nowhere, so an exclusion counts in whichever pool holds the seed.
 * A token with a prefix could drain other teams' pools that way, so it is kept to the one that it
 * names, and to its quota. */
static pool_order reach_of(const rule_context *r)
{
    return *r->who->prefix ? r->subject->pool.order : (pool_order){.high = DEFAULT_POOL_END};
}

static sw_status list_fresh_seeds(rule_context *r)
{
    state_access *sa = r->state;
    buffer *fresh = &r->decision->list;
    buffer_add(fresh, r->request->seeds.data, r->request->seeds.size);
    if (fresh->failed)
        return sw_fail_no_memory(r->error);
    span sorted = buffer_span(fresh);
    qsort(fresh->data, list_size(sorted), 4, compare_listed);

    /* The list shrinks in place: it is never written ahead of where it is read. */
    uint64_t clashes = 0, last = UINT64_MAX, next_state = 0, item;
    pool_order reach = reach_of(r);
    record run;
    fresh->size = 0;
    for (size_t i = 0; i < list_size(sorted); i++) {
        uint32_t seed = list_get(sorted, i);
        bool skipped = seed == last || !pool_holds(&reach, seed);
        last = seed;
        if (skipped)
            continue;
        bool is_known = seed_set_has(sa->known, seed);
        if ((is_known && has_had_state(sa, seed, &next_state)) ||
            indexes_plan_of(sa, seed, &run, &item, &(size_t){0}))
            clashes++;
        else if (!is_known)
            list_add(fresh, seed);
    }
    RECORD_SET(r->result, seeds, buffer_span(fresh));
    RECORD_SET(r->result, excluded, list_size(r->result->seeds));
    RECORD_SET(r->result, clashes, clashes);
    return rules_is_metered(sa, r->subject) ? rules_check_quota(r, r->result->excluded) : SW_OK;
}

static sw_status abandon(rule_context *r)
{
    index_entry unfinished;
    if (!indexes_unfinished_list(r->state, r->subject, &unfinished))
        return sw_fail(r->error, SW_CONFLICT, "pool '%s' has no unfinished exclusion",
                       r->subject->name);
    RECORD_SET(r->result, accept_risk, 1);
    return SW_OK;
}

sw_status decide_exclude(rule_context *r)
{
    const record *request = r->request;
    if (request->accept_risk)
        return abandon(r);
    record_copy_fields(r->result, request, F(sha256));
    pool_order reach = reach_of(r);
    uint64_t low = request->low > reach.low ? request->low : reach.low;
    uint64_t high = request->high < reach.high ? request->high : reach.high;
    if (low < high) {
        RECORD_SET(r->result, low, low);
        RECORD_SET(r->result, high, high);
    }
    return list_fresh_seeds(r);
}

/* The record lists only seeds that were not known. */
void index_exclude(state_access *sa, const subject *pool, const record *r)
{
    for (size_t i = 0; i < list_size(r->seeds); i++)
        sa->seed_put(sa,
                     &(seed_entry){list_get(r->seeds, i), r->record, 0, UINT64_MAX, UINT64_MAX});
    rules_charge(sa, pool, r, list_size(r->seeds));
    index_entry list;
    while (r->accept_risk && indexes_unfinished_list(sa, pool, &list))
        sa->index_delete(sa, &list);
    if (r->sha256.size != sizeof(hash256))
        return;
    uint64_t position = indexes_token_position(r->sha256) ^ pool->id;
    list = (index_entry){INDEX_UNFINISHED, 0, position, r->record, {r->low, r->high}};
    (r->high ? sa->index_put : sa->index_delete)(sa, &list);
}

static sw_status refuse_unfinished(rule_context *r, const char *pool, const record *part)
{
    if (r->state->time_us(r->state) < part->time + STALLED_US)
        return sw_fail(r->error, SW_UNAVAILABLE,
                       "pool '%s' waits for an exclusion of seeds that is under way", pool);
    const char *name = access_can_read(r->who, SUBJECT_POOL, part->name) ? part->name : "NAME";
    return sw_fail(r->error, SW_CONFLICT,
                   "pool '%s' could issue seeds of an exclusion that was cut short at record "
                   "%" PRIu64 ". An admin must run it again with the same seeds, or give it up "
                   "with 'seedwell pool abandon %s'",
                   pool, part->record, name);
}

sw_status rules_check_exclusions(rule_context *r, const char *name, const pool_order *pool)
{
    state_access *sa = r->state;
    index_entry list;
    record part;
    for (uint64_t at = 0; sa->index_scan(sa, INDEX_UNFINISHED, 0, at, &list, 1);
         at = list.position + 1)
        if (list.values[0] < pool->high && list.values[1] > pool->low &&
            sa->read(sa, list.record, &part))
            return refuse_unfinished(r, name, &part);
    return SW_OK;
}
