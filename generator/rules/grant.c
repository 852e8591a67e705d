/* Grants of Philox offsets and of engine draws. */
#include "generator/model/key_run.h"
#include "generator/rules/kinds.h"
#include "generator/rules/request_schema.h"

#include <sys/param.h>

static sw_status check_keys(const record *request, sw_error *error)
{
    if (request->key)
        return sw_fail(error, SW_INVALID,
                       "a list of 'keys' can be repeated as it is, so send no 'key' and no "
                       "Idempotency-Key header with it");
    span rest = request->keys;
    if (!rest.size)
        return sw_fail(error, SW_INVALID, "'keys' must hold at least one key");
    if (texts_count(rest) > KEYS_LIMIT)
        return sw_fail(error, SW_TOO_LARGE, "'keys' is limited to %d keys", KEYS_LIMIT);
    for (const char *key; (key = texts_next(&rest));)
        RETURN_IF_ERROR(names_check_short_text("one of 'keys'", key, error));
    return SW_OK;
}

sw_status check_grant(const record *request, sw_error *error)
{
    RETURN_IF_ERROR(check_range("increment", request->increment, UINT64_MAX, error));
    return RECORD_HAS(request, keys) ? check_keys(request, error) : SW_OK;
}

sw_status check_engine_grant(const record *request, sw_error *error)
{
    return check_range("count", request->count, UINT64_MAX, error);
}

sw_status check_random64(const record *request, sw_error *error)
{
    return check_range("count", request->count, RANDOM64_LIMIT, error);
}

/* How many of a state's next offsets or engine draws lie below its seed's high-water mark. */
static uint64_t repeats(rule_context *r, const generator_state *from)
{
    seed_entry marks;
    if (!*from->reuse)
        return 0;
    if (!indexes_seed(r->state, from->seed, &marks))
        return UINT64_MAX;
    if (r->request->kind == RECORD_GRANT)
        return marks.offset - MIN(from->offset, marks.offset);
    return from->engine_record ? UINT64_MAX : marks.draws - MIN(from->draws, marks.draws);
}

static sw_status finish_grant(rule_context *r, const generator_state *from, bool may_repeat)
{
    RECORD_SET(r->result, seed, from->seed);
    record_copy_fields(r->result, r->request, F(count) | F(parent) | F(digest));
    if (may_repeat)
        RECORD_SET(r->result, reuse, from->reuse);
    return SW_OK;
}

/* Of a list, the result takes the first keys, as many as would get alike grants one by one. */
sw_status decide_grant(rule_context *r)
{
    record made;
    if (rules_is_replay(r, &made))
        return rules_replay_grant(r, &made);
    RETURN_IF_ERROR(rules_pick_state(r));
    const generator_state *from = &r->subject->states[r->result->state_index];
    uint64_t asked = r->request->increment, each = (asked + 3) & ~UINT64_C(3);
    uint64_t count = key_run_grants(r->request), total;
    if (!each || __builtin_mul_overflow(each, count, &total) ||
        total > UINT64_MAX - 3 - from->offset)
        return sw_fail(r->error, SW_EXHAUSTED,
                       "an increment of %" PRIu64 "%s would wrap the offset, which is %" PRIu64
                       ": ask for less, or reseed",
                       asked, count > 1 ? " for each key" : "", from->offset);
    uint64_t repeated = repeats(r, from);
    if (repeated)
        count = MIN(count, (repeated - 1) / each + 1);
    if (key_run_is(r->request))
        key_run_set_keys(r->result, r->request->keys, count);
    RECORD_SET(r->result, offset, from->offset);
    RECORD_SET(r->result, increment, each * count);
    return finish_grant(r, from, repeated);
}

sw_status decide_engine_grant(rule_context *r)
{
    record made;
    if (rules_is_replay(r, &made))
        return rules_replay_grant(r, &made);
    RETURN_IF_ERROR(rules_pick_state(r));
    const generator_state *from = &r->subject->states[r->result->state_index];
    if (r->request->count > UINT64_MAX - from->draws)
        return sw_fail(r->error, SW_EXHAUSTED,
                       "%" PRIu64 " more draws would wrap the engine's count, which is %" PRIu64
                       ": ask for less, or reseed",
                       r->request->count, from->draws);
    RECORD_SET(r->result, draws, from->draws);
    rules_copy_engine(r, from);
    return finish_grant(r, from, repeats(r, from));
}

/* For a grant from a state, or a notice to it. */
void index_grant(state_access *sa, const subject *before, const record *r)
{
    if (r->replay_of || !RECORD_HAS(r, state_index) || r->state_index >= before->state_count)
        return;
    const generator_state *s = &before->states[r->state_index];
    uint64_t offset = s->offset + r->increment, draws = s->draws + r->count;
    if (*s->reuse || r->kind == RECORD_NOTICE)
        indexes_mark_seed(sa, r, s->seed, 0, offset, s->engine_record ? 0 : draws);
    if (before->records % WINDOW_RECORDS == 0 || s->record < before->links[WINDOW_LEVEL])
        indexes_add_snapshot(sa, before, r, r->state_index, s->since, offset, draws);
}

static const char *advance(generator_state *target, const record *r, uint64_t *position,
                           uint64_t start, uint64_t size)
{
    uint64_t end;
    if (__builtin_add_overflow(start, size, &end))
        return "runs past 2^64";
    if (r->replay_of)
        return r->reuse ? NULL : "replays another's numbers with no reason";
    if (r->seed != target->seed || start != *position)
        return "does not start where its state stood";
    *position = end;
    target->record = r->record;
    return NULL;
}

const char *apply_grant(subject *s, const record *r)
{
    generator_state *target = &s->states[r->state_index];
    if (RECORD_HAS(r, keys) && !key_run_is_valid(r))
        return "cannot be shared among its keys";
    return advance(target, r, &target->offset, r->offset, r->increment);
}

const char *apply_engine_grant(subject *s, const record *r)
{
    generator_state *target = &s->states[r->state_index];
    return advance(target, r, &target->draws, r->draws, r->count);
}
