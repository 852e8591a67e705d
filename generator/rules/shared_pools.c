/* The pools that the daemon makes for plans that name none.
 *
 * A plan for seeds up to N draws from the upper half of 1 to N, which leaves the low seeds to the
 * programs that can take no others. Once that has too few, plans reach further down. A large N
 * is rounded down to end at a power of two, so the wide pools are few and do not overlap.
 *
 * A shared pool's order follows from its interval and the default pool's key. So one that a restore
 * lost comes back in the same order, and can leap past what it issued. */
#include "generator/rules/kinds.h"

#include <endian.h>
#include <stdio.h>

pool_order rules_shared_order(state_access *sa, uint64_t low, uint64_t high)
{
    const subject *root = sa->find(sa, SUBJECT_POOL, DEFAULT_NAME, NULL);
    uint64_t words[] = {htole64(root ? root->pool.order.key : 0), htole64(low), htole64(high)}, key;
    memcpy(&key, sha256_of(NULL, 0, words, sizeof words).bytes, sizeof key);
    return (pool_order){low, high, le64toh(key)};
}

void rules_shared_name(const pool_order *order, char out[NAME_BYTES + 1])
{
    snprintf(out, NAME_BYTES + 1, SHARED_POOL_PREFIX "%" PRIu64 "-%" PRIu64, order->low,
             order->high - 1);
}

static sw_status make_pool(rule_context *r, const char *name, pool_progress *pool)
{
    record *made = rules_add_prior(r, RECORD_POOL, SUBJECT_POOL, name);
    RECORD_SET(made, low, pool->order.low);
    RECORD_SET(made, high, pool->order.high);
    RECORD_SET(made, pool_key, pool->order.key);
    RECORD_SET(made, metered, 1);
    if (!r->restore)
        return SW_OK;
    if (rules_leap(r, name, pool, r->request->reuse, made))
        return sw_fail(r->error, SW_REUSE,
                       "this ledger was restored or copied, and there are too few seeds up to "
                       "%" PRIu64 " to leap over all that its lost plans may hold. An admin can "
                       "make a plan of such seeds with \"reuse\": \"<reason>\" (--reuse), which "
                       "opens them to everybody",
                       pool->order.high - 1);
    if (made->accept_risk)
        RECORD_SET(made, reuse, r->request->reuse);
    pool->position = made->position;
    return SW_OK;
}

/* Reopening the default pool opens the shared ones too, if they are large enough. */
static sw_status reopen_pool(rule_context *r, const char *name, pool_progress *pool)
{
    record *reopened = rules_add_prior(r, RECORD_REOPEN, SUBJECT_POOL, name);
    RECORD_SET(reopened, reason, "the default pool was reopened");
    RETURN_IF_ERROR(rules_leap(r, name, pool, false, reopened));
    pool->position = reopened->position;
    return SW_OK;
}

/* Leaves its name in the decision, whether or not it has been made. */
static const subject *find_pool(rule_context *r, uint64_t low, uint64_t high)
{
    rules_shared_name(&(pool_order){low, high, 0}, r->decision->pool_name);
    return r->state->find(r->state, SUBJECT_POOL, r->decision->pool_name, NULL);
}

static sw_status take_within(rule_context *r, uint64_t low, uint64_t high, uint64_t count,
                             uint64_t *left)
{
    const char *name = r->decision->pool_name;
    const subject *s = find_pool(r, low, high);
    pool_progress pool = s ? s->pool : (pool_progress){rules_shared_order(r->state, low, high), 0};
    r->decision->has_prior = false;
    if (!s)
        RETURN_IF_ERROR(make_pool(r, name, &pool));
    else if (rules_is_sealed(s, r->restore))
        RETURN_IF_ERROR(reopen_pool(r, name, &pool));
    return rules_take_from(r, name, &pool, count, left);
}

static uint64_t halve(uint64_t seed)
{
    return (seed + 1) / 2;
}

/* Starting where the last plan had to go spares a search through the seeds above. A wide pool never
 * gets that far, and its claims should not pay for looking. */
static uint64_t lowest_in_use(rule_context *r, uint64_t high)
{
    uint64_t lowest = halve(high);
    for (uint64_t low = lowest; low > 1 && high <= WIDE_POOL_SIZE;)
        if (find_pool(r, low = halve(low), high))
            lowest = low;
    return lowest;
}

/* Halves `*low` until the seeds from there on, of which `*left` are free, have `count` free. */
static sw_status reach_down(rule_context *r, uint64_t count, uint64_t *low, uint64_t *left)
{
    sw_status status = SW_EXHAUSTED;
    while (status == SW_EXHAUSTED && *low > 1) {
        pool_progress below = {.order = {halve(*low), *low, 0}};
        uint64_t more = 0;
        status = rules_take_from(r, "", &below, count - *left, &more);
        *low = below.order.low;
        *left += more;
    }
    return status;
}

sw_status rules_take_shared(rule_context *r, uint64_t count)
{
    const subject *root = r->state->find(r->state, SUBJECT_POOL, DEFAULT_NAME, NULL);
    if (root && rules_is_sealed(root, r->restore))
        return rules_refuse_sealed(root, r->error);
    RETURN_IF_ERROR(rules_check_quota(r, count));
    uint64_t most = r->result->max_seed, left = 0;
    uint64_t high = most && most < NAMED_POOL_END ? most + 1 : NAMED_POOL_END;
    if (high > WIDE_POOL_SIZE)
        high = UINT64_C(1) << (63 - __builtin_clzll(high));
    uint64_t low = lowest_in_use(r, high);
    sw_status status;
    while ((status = take_within(r, low, high, count, &left)) == SW_EXHAUSTED &&
           !(status = reach_down(r, count, &low, &left)))
        continue;
    if (status != SW_EXHAUSTED)
        return status;
    return sw_fail(r->error, SW_EXHAUSTED,
                   "%" PRIu64 " seeds were asked for, and only %" PRIu64 " are left from 1 to "
                   "%" PRIu64 ", since no seed is handed out twice",
                   count, left, high - 1);
}
