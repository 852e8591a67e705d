/* Going on after a restore or a fork: unsealing subjects, and taking lost plans back. */
#include "generator/rules/kinds.h"

#include <sys/param.h>

/* A named pool must be able to leap over the largest plan, or its admin must accept the risk. */
#define SAFE_LEAP ((uint64_t)PLAN_SEEDS_LIMIT)

uint64_t rules_restores(state_access *sa, subject_kind kind)
{
    const subject *ledger = sa->find(sa, SUBJECT_LEDGER, LEDGER_NAME, NULL);
    record origin;
    if (!ledger || !ledger->restore)
        return 0;
    /* An origin with no flag left the tokens working. */
    bool counts = kind != SUBJECT_TOKEN ||
                  (sa->read(sa, ledger->ledger.origin_record, &origin) && origin.flag);
    return counts ? ledger->restore : 0;
}

sw_status rules_refuse_sealed(const subject *s, sw_error *error)
{
    return sw_fail(error, SW_CONFLICT,
                   SUBJECT_FORMAT
                   " is sealed: this ledger was restored, copied or rolled back, so "
                   "it may not know all that was handed out. An admin can go on with "
                   "'seedwell reopen'",
                   SUBJECT_WORDS(s));
}

/* ---- Pools ---- */

/* Moves a pool past what the ledger's other future may have issued. The length is random, so that
 * two forks of one ledger land apart. The share falls with each restore, so that a folder which is
 * copied every day never uses its default pool up. */
sw_status rules_leap(rule_context *r, const char *name, const pool_progress *pool, bool accept_risk,
                     record *out)
{
    uint64_t size = pool_size(&pool->order), left = size - pool->position;
    uint64_t least = rules_least_leap(r, left);
    bool is_wide =
        strcmp(name, DEFAULT_NAME) == 0 || (pool_is_shared(name) && size >= WIDE_POOL_SIZE);
    if (!is_wide && left && least < SAFE_LEAP) {
        if (left / 8 >= SAFE_LEAP)
            least = SAFE_LEAP;
        else if (accept_risk)
            RECORD_SET(out, accept_risk, 1);
        else
            return sw_fail(
                r->error, SW_REUSE,
                "pool '%s' has only %" PRIu64 " seeds left, too few to leap over all that "
                "lost plans and claims may hold. It stays sealed unless you accept that it "
                "may issue those again (\"accept_risk\": true, reopen --accept-risk)",
                name, left);
    }
    RECORD_SET(out, position,
               pool->position + least + r->state->random(r->state) % (2 * least + 1));
    return SW_OK;
}

static sw_status leap(rule_context *r, pool_progress pool)
{
    const record *request = r->request;
    if (request->position > pool_size(&pool.order))
        return sw_fail(r->error, SW_INVALID, "'position' is past the pool's size, %" PRIu64,
                       pool_size(&pool.order));
    pool.position = MAX(pool.position, request->position);
    return rules_leap(r, request->name, &pool, request->accept_risk, r->result);
}

static sw_status check_same_order(rule_context *r, const char *name, const pool_order *has)
{
    const record *request = r->request;
    if (request->low == has->low && request->high == has->high && request->pool_key == has->key)
        return SW_OK;
    return sw_fail(r->error, SW_CONFLICT,
                   "those seeds did not come from this ledger's pool '%s': leave their file out",
                   name);
}

/* A pool that only the lost records had comes back with the order that its plan files show. */
static sw_status recover_pool(rule_context *r)
{
    const record *request = r->request;
    pool_order order = {request->low, request->high, request->pool_key};
    RETURN_IF_ERROR(check_pool(request, r->error));
    if (pool_is_shared(request->name)) {
        pool_order shared = rules_shared_order(r->state, order.low, order.high);
        rules_shared_name(&shared, r->decision->pool_name);
        RETURN_IF_ERROR(check_same_order(r, request->name, &shared));
        if (strcmp(request->name, r->decision->pool_name) != 0)
            return sw_fail(r->error, SW_INVALID, "that is not the interval of '%s'", request->name);
    }
    r->result->kind = RECORD_POOL;
    record_copy_fields(r->result, request, ORDER_FIELDS);
    RECORD_SET(r->result, metered, 1);
    return leap(r, (pool_progress){order, 0});
}

/* ---- Plans ---- */

/* Whether a plan got one of the run's seeds from a pool that overlaps the run's. */
static bool is_issued_elsewhere(state_access *sa, const record *run)
{
    size_t at = 0, pools = 0;
    while (pools < 2 && sa->next_pool(sa, run->low, run->high, &at))
        pools++;
    record other;
    for (size_t index = 0; pools > 1 && index < run_width(run); index++)
        for (uint64_t item = run->item; run_gives(run, item, index); item++)
            if (indexes_plan_of(sa, run_seed(run, item, index), &other, &(uint64_t){0},
                                &(size_t){0}))
                return true;
    return false;
}

/* Whether a plan or a state of this ledger got one of the run's seeds from a pool. */
static bool is_reissued(state_access *sa, const subject *pool, const record *run)
{
    index_entry entry;
    record other;
    if (sa->index_floor(sa, INDEX_POOL_RUN, pool->id, run_end(run) - 1, &entry) &&
        sa->read(sa, entry.record, &other) && run_end(&other) > run->position)
        return true;
    if (strcmp(pool->name, DEFAULT_NAME) != 0)
        return is_issued_elsewhere(sa, run);
    if (run->position >= pool->pool.position)
        return false;
    uint64_t item;
    seed_walk known = {.state_access = sa, .high = run->high};
    for (const seed_entry *e = indexes_next_seed(&known, run->low); e;
         e = indexes_next_seed(&known, e->seed32 + 1))
        if (run_find(run, (uint32_t)e->seed32, &item, &(size_t){0}) &&
            sa->read(sa, e->holder, &other) && other.pool)
            return true;
    return false;
}

/* Whether the run adds the plan's next items, with names that it lacks, or rerolls one. */
static bool comes_next(rule_context *r, record *run)
{
    const subject *plan = r->subject;
    record first = *run;
    bool rerolls = run->item - run->first < plan->plan.items;
    run->kind = !plan->records ? RECORD_PLAN : rerolls ? RECORD_REROLL : RECORD_EXTEND;
    if (!run_is_valid(run) || (plan->records && rules_first_run(r->state, plan, &first, NULL)) ||
        !run_has_shape_of(run, &first))
        return false;
    if (rerolls)
        return run->count == 1;
    uint64_t count = run->count;
    record asked = {.kind = RECORD_PLAN};
    record_copy_fields(&asked, run, SHAPE_FIELDS | F(names));
    if (!RECORD_HAS(run, names))
        RECORD_SET(&asked, items, count);
    return run->item == run->first + plan->plan.items && !check_plan(&asked, NULL) &&
           (!RECORD_HAS(run, names) || (!rules_add_names(r, run->names) && run->count == count));
}

/* The request is the plan's next run, as its file has it. */
static sw_status recover_run(rule_context *r)
{
    const subject *plan = r->subject;
    record *run = r->result;
    record_copy_fields(run, r->request, RUN_FIELDS);
    if (!comes_next(r, run))
        return sw_fail(r->error, SW_INVALID, "that run cannot come next in plan '%s'", plan->name);
    const subject *pool = r->state->find(r->state, SUBJECT_POOL, run->pool, NULL);
    if (!pool)
        return sw_fail(r->error, SW_NOT_FOUND, "there is no pool '%s': reopen it first", run->pool);
    RETURN_IF_ERROR(rules_is_sealed(pool, r->restore)
                        ? rules_refuse_sealed(pool, r->error)
                        : check_same_order(r, pool->name, &pool->pool.order));
    if (is_reissued(r->state, pool, run))
        return sw_fail(r->error, SW_REUSE,
                       "seeds of the lost plan '%s' have been given to other work, so it cannot "
                       "be taken back: 'seedwell whois SEED' names their holders",
                       plan->name);
    RECORD_SET(run, items, plan->plan.items + (run->kind == RECORD_REROLL ? 0 : run->count));
    rules_show_seed(run);
    return SW_OK;
}

/* ---- Steps ---- */

static sw_status recover(rule_context *r, decide_step *take_back)
{
    if (!access_is_root(r->who))
        return sw_fail(r->error, SW_FORBIDDEN,
                       "lost plans are taken back by an admin token with no prefix");
    if (!r->restore)
        return sw_fail(r->error, SW_CONFLICT,
                       "this ledger was never restored, so it has lost nothing: that plan is "
                       "another ledger's");
    RECORD_SET(r->result, flag, FLAG_RECOVERED);
    return take_back(r);
}

static sw_status check_sealed(rule_context *r)
{
    const subject *s = r->subject;
    if (!s->records)
        return rules_not_found(s, r->error);
    if (s->retired)
        return rules_refuse_retired(s, r->error);
    if (rules_is_sealed(s, rules_restores(r->state, s->kind)))
        return SW_OK;
    return sw_fail(r->error, SW_CONFLICT,
                   SUBJECT_FORMAT " is not sealed, so there is nothing to reopen",
                   SUBJECT_WORDS(s));
}

sw_status decide_reopen_generator(rule_context *r)
{
    RETURN_IF_ERROR(check_sealed(r));
    /* A replay takes no new numbers, so it needs no new seed. */
    record made;
    if (rules_is_replay(r, &made)) {
        RECORD_SET(r->result, replay_of, made.replay_of);
        return SW_OK;
    }
    RECORD_SET(r->result, count, r->subject->state_count);
    return rules_take_run(r, DEFAULT_NAME, r->result->count);
}

sw_status decide_reopen_pool(rule_context *r)
{
    const subject *s = r->subject;
    bool has_order = r->request->present & ORDER_FIELDS;
    if (has_order && !s->records)
        return recover(r, recover_pool);
    RETURN_IF_ERROR(check_sealed(r));
    if (has_order)
        RETURN_IF_ERROR(check_same_order(r, s->name, &s->pool.order));
    return leap(r, s->pool);
}

sw_status decide_reopen_plan(rule_context *r)
{
    return r->request->present & RUN_FIELDS ? recover(r, recover_run) : check_sealed(r);
}

sw_status decide_reopen_token(rule_context *r)
{
    const subject *s = r->subject;
    bool works =
        s->records && !s->retired && !rules_is_sealed(s, rules_restores(r->state, s->kind));
    return works ? rules_unchanged(r) : check_sealed(r);
}

void index_reopen_pool(state_access *sa, const subject *before, const record *r)
{
    sa->edit(sa, before)->pool.position = MAX(before->pool.position, r->position);
}

void index_reopen_generator(state_access *sa, const subject *before, const record *r)
{
    if (!run_is_valid(r) || r->count != before->state_count)
        return;
    for (uint64_t i = 0; i < before->state_count; i++) {
        indexes_mark_whole_seed(sa, r, before->states[i].seed);
        indexes_mark_seed(sa, r, run_seed(r, i, 0), i, 0, 0);
        indexes_add_snapshot(sa, before, r, i, r->record, 0, 0);
        indexes_add_entry(sa, INDEX_SEED_USE, (uint32_t)run_seed(r, i, 0), r->record, r);
    }
}

const char *apply_reopen_generator(subject *s, const record *r)
{
    if (r->replay_of)
        return NULL;
    if (!run_is_valid(r) || r->item || r->count != s->state_count)
        return "does not give each state a seed";
    for (uint64_t i = 0; i < s->state_count; i++)
        s->states[i] =
            (generator_state){.seed = run_seed(r, i, 0), .since = r->record, .record = r->record};
    return NULL;
}
