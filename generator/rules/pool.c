/* Pools, and taking seeds from them. */
#include "generator/model/skips.h"
#include "generator/rules/kinds.h"

/* ---- Quotas ---- */

bool rules_is_metered(state_access *sa, const subject *pool)
{
    record made;
    return strcmp(pool->name, DEFAULT_NAME) == 0 || (sa->read(sa, pool->id, &made) && made.metered);
}

/* The caller's token, if it has a quota. */
static const subject *limited_token(state_access *sa, const char *name)
{
    const subject *token = name ? sa->find(sa, SUBJECT_TOKEN, name, NULL) : NULL;
    return token && *token->token.prefix ? token : NULL;
}

sw_status rules_check_quota(rule_context *r, uint64_t count)
{
    const subject *token = *r->who->prefix ? limited_token(r->state, r->who->name) : NULL;
    if (!token || token->token.seeds + count <= TOKEN_QUOTA)
        return SW_OK;
    return sw_fail(r->error, SW_EXHAUSTED,
                   "token '%s' has taken %" PRIu64 " of the seeds that all teams share, and is "
                   "limited to %" PRIu64 ": ask an admin for a new token",
                   token->name, token->token.seeds, TOKEN_QUOTA);
}

void rules_charge(state_access *sa, const subject *pool, const record *r, uint64_t count)
{
    const subject *token = limited_token(sa, r->caller);
    if (token && rules_is_metered(sa, pool))
        sa->edit(sa, token)->token.seeds += count;
}

/* ---- Taking seeds ---- */

static uint64_t common_size(const pool_order *a, const pool_order *b)
{
    uint64_t low = a->low > b->low ? a->low : b->low, high = a->high < b->high ? a->high : b->high;
    return low < high ? high - low : 0;
}

static sw_status refuse_overlapping(rule_context *r, const subject *sealed)
{
    if (pool_is_shared(sealed->name) || access_can_read(r->who, SUBJECT_POOL, sealed->name))
        return rules_refuse_sealed(sealed, r->error);
    return sw_fail(r->error, SW_CONFLICT,
                   "another pool of these seeds is sealed after a restore. An admin can go on with "
                   "'seedwell reopen'");
}

/* Lists how far each other pool that has some of the same seeds has got, or may have got in the
 * records that a restore lost. */
static sw_status list_overlapping(rule_context *r, const char *name, const pool_order *pool,
                                  buffer *out)
{
    state_access *sa = r->state;
    size_t at = 0;
    for (const subject *s; (s = sa->next_pool(sa, pool->low, pool->high, &at));) {
        pool_progress other = s->pool;
        if (strcmp(s->name, name) == 0)
            continue;
        /* Any seed of a sealed pool may be in use. A few are simply passed over. */
        if (rules_is_sealed(s, r->restore)) {
            if (common_size(pool, &other.order) > pool_size(pool) / 8)
                return refuse_overlapping(r, s);
            other.position = pool_size(&other.order);
        }
        if (other.position)
            buffer_add(out, &other, sizeof other);
    }
    /* The lost records may have made a wide shared pool that this ledger lacks. */
    for (unsigned i = 0; r->restore && pool->low < NAMED_POOL_END && i < WIDE_POOL_COUNT; i++) {
        pool_order order = rules_shared_order(sa, WIDE_POOL_SIZE << i, WIDE_POOL_SIZE << (i + 1));
        char lost[NAME_BYTES + 1];
        rules_shared_name(&order, lost);
        if (common_size(pool, &order) && strcmp(lost, name) != 0 &&
            !sa->find(sa, SUBJECT_POOL, lost, NULL))
            buffer_add(out, &(pool_progress){order, rules_least_leap(r, pool_size(&order))},
                       sizeof(pool_progress));
    }
    return out->failed ? sw_fail_no_memory(r->error) : SW_OK;
}

sw_status rules_take_from(rule_context *r, const char *name, const pool_progress *pool,
                          uint64_t count, uint64_t *left)
{
    /* Grants must not wait, so generators take their few seeds all the same. The rest of the list
     * counts any that it holds as clashes. */
    if (r->subject->kind == SUBJECT_PLAN)
        RETURN_IF_ERROR(rules_check_exclusions(r, name, &pool->order));
    buffer others = {0}, *skips = &r->decision->list;
    skips->size = 0;
    sw_status status = list_overlapping(r, name, &pool->order, &others);
    taken_seeds taken = {r->state->known, (const pool_progress *)(void *)others.data,
                         others.size / sizeof(pool_progress)};
    *left = status ? 0 : skips_find(&taken, pool, count, skips);
    buffer_free(&others);
    if (status || skips->failed)
        return status ? status : sw_fail_no_memory(r->error);
    if (*left < count)
        return sw_fail(r->error, SW_EXHAUSTED,
                       "pool '%s' is exhausted: it has %" PRIu64 " seeds left, and %" PRIu64
                       " were asked for. Use another pool",
                       name, *left, count);

    record *run = r->result;
    bool is_wide = strcmp(name, DEFAULT_NAME) == 0 || (pool_is_shared(name) && !run->max_seed);
    RECORD_SET(run, pool, name);
    RECORD_SET(run, low, pool->order.low);
    RECORD_SET(run, high, pool->order.high);
    RECORD_SET(run, pool_key, pool->order.key);
    RECORD_SET(run, position, pool->position);
    RECORD_SET(run, high_bits, is_wide ? r->state->random(r->state) >> (64 - 21) : 0);
    record_clear_fields(run, F(skips));
    if (skips->size)
        RECORD_SET(run, skips, buffer_span(skips));
    return SW_OK;
}

sw_status rules_take_run(rule_context *r, const char *pool_name, uint64_t count)
{
    const subject *pool = r->state->find(r->state, SUBJECT_POOL, pool_name, NULL);
    if (!pool)
        return sw_fail(r->error, SW_NOT_FOUND, "there is no pool '%s': create it first", pool_name);
    if (rules_is_sealed(pool, r->restore))
        return rules_refuse_sealed(pool, r->error);
    if (*r->who->prefix && rules_is_metered(r->state, pool))
        RETURN_IF_ERROR(rules_check_quota(r, count));
    return rules_take_from(r, pool->name, &pool->pool, count, &(uint64_t){0});
}

/* ---- Making pools ---- */

sw_status check_pool(const record *request, sw_error *error)
{
    if (request->low >= request->high || request->high > NAMED_POOL_END)
        return sw_fail(error, SW_INVALID, "a pool is [low, high), with low < high <= 2^31");
    return SW_OK;
}

sw_status decide_pool(rule_context *r)
{
    const record *request = r->request;
    const pool_order *has = &r->subject->pool.order;
    if (r->subject->records && has->low == request->low && has->high == request->high)
        return rules_unchanged(r);
    if (r->subject->records)
        return sw_fail(r->error, SW_CONFLICT,
                       "pool '%s' is [%" PRIu64 ", %" PRIu64 "), and pools do not change: use it "
                       "as it is, or another name",
                       request->name, has->low, has->high);
    if (pool_is_shared(request->name))
        return sw_fail(r->error, SW_INVALID,
                       "names that start with '" SHARED_POOL_PREFIX
                       "' are for the pools that the daemon makes");
    if (r->restore && !request->reuse)
        return sw_fail(r->error, SW_REUSE,
                       "this ledger was restored or copied, so a pool that it lacks may have "
                       "issued seeds of this interval. Repeat the request with \"reuse\": "
                       "\"<reason>\" (--reuse), and exclude the seeds that you know of");
    record_copy_fields(r->result, request, F(low) | F(high) | (r->restore ? F(reuse) : 0));
    RECORD_SET(r->result, pool_key, r->state->random(r->state));
    RECORD_SET(r->result, metered, 1);
    return SW_OK;
}

const char *apply_pool(subject *s, const record *r)
{
    if (r->low >= r->high || r->high > DEFAULT_POOL_END || r->position > r->high - r->low)
        return "has a bad interval";
    s->pool = (pool_progress){{r->low, r->high, r->pool_key}, r->position};
    return NULL;
}
