/* Grants of Philox offsets and of engine draws. */
#include "generator/rules/kinds.h"
#include "generator/rules/request_schema.h"

sw_status check_grant(const record *request, sw_error *error)
{
    return check_range("increment", request->increment, UINT64_MAX, error);
}

sw_status check_engine_grant(const record *request, sw_error *error)
{
    return check_range("count", request->count, UINT64_MAX, error);
}

sw_status check_random64(const record *request, sw_error *error)
{
    return check_range("count", request->count, RANDOM64_LIMIT, error);
}

/* Whether a grant starts below its seed's high-water mark. */
static bool repeats(rule_context *r, const generator_state *from)
{
    seed_entry marks;
    if (!*from->reuse)
        return false;
    if (!indexes_seed(r->state, from->seed, &marks))
        return true;
    if (r->request->kind == RECORD_GRANT)
        return from->offset < marks.offset;
    return from->engine_record || from->draws < marks.draws;
}

static sw_status finish_grant(rule_context *r, const generator_state *from)
{
    RECORD_SET(r->result, seed, from->seed);
    record_copy_fields(r->result, r->request, F(count) | F(parent) | F(digest));
    if (repeats(r, from))
        RECORD_SET(r->result, reuse, from->reuse);
    return SW_OK;
}

sw_status decide_grant(rule_context *r)
{
    record made;
    if (rules_is_replay(r, &made))
        return rules_replay_grant(r, &made);
    RETURN_IF_ERROR(rules_pick_state(r));
    const generator_state *from = &r->subject->states[r->result->state_index];
    uint64_t increment = r->request->increment;
    if (increment > UINT64_MAX - 3 - from->offset)
        return sw_fail(r->error, SW_EXHAUSTED,
                       "an increment of %" PRIu64 " would wrap the offset, which is %" PRIu64
                       ": ask for less, or reseed",
                       increment, from->offset);
    RECORD_SET(r->result, offset, from->offset);
    RECORD_SET(r->result, increment, (increment + 3) & ~UINT64_C(3));
    return finish_grant(r, from);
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
    return finish_grant(r, from);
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
    return advance(target, r, &target->offset, r->offset, r->increment);
}

const char *apply_engine_grant(subject *s, const record *r)
{
    generator_state *target = &s->states[r->state_index];
    return advance(target, r, &target->draws, r->draws, r->count);
}
