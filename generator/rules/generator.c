/* Making generators, and setting, adding and switching their states. */
#include "generator/rules/kinds.h"

#include <stdlib.h>

sw_status check_state(const record *r, sw_error *error)
{
    if (r->offset % 4)
        return sw_fail(error, SW_INVALID, "'offset' must be a multiple of 4: round it up");
    return check_required(r, r->present & (F(offset) | F(draws) | F(engine)) ? F(seed) : 0, error);
}

sw_status check_create(const record *r, sw_error *error)
{
    if (r->replay_of && RECORD_HAS(r, seed))
        return sw_fail(error, SW_INVALID, "give either 'seed' or 'replay_of'");
    return r->replay_of ? names_check_name("replay_of", r->replay_of, error) : SW_OK;
}

sw_status rules_check_index(const subject *s, uint64_t state_index, sw_error *error)
{
    if (state_index < s->state_count)
        return SW_OK;
    return sw_fail(error, SW_NOT_FOUND,
                   "generator '%s/%s' has no state index %" PRIu64 ": its last is %" PRIu64,
                   s->name, s->device, state_index, s->state_count - 1);
}

sw_status rules_pick_state(rule_context *r)
{
    const subject *s = r->subject;
    RECORD_SET(r->result, state_index,
               RECORD_HAS(r->request, state_index) ? r->request->state_index
                                                   : s->generator.state_index);
    return rules_check_index(s, r->result->state_index, r->error);
}

void rules_copy_engine(rule_context *r, const generator_state *from)
{
    record source;
    if (from->engine_record && r->state->read(r->state, from->engine_record, &source))
        record_copy_fields(r->result, &source, F(engine));
}

static sw_status take_fresh_seed(rule_context *r)
{
    record *result = r->result;
    RETURN_IF_ERROR(rules_take_run(r, DEFAULT_NAME, 1));
    RECORD_SET(result, count, 1);
    RECORD_SET(result, seed, run_seed(result, 0, 0));
    result->position = run_end(result) - 1;
    record_clear_fields(result,
                        F(count) | F(low) | F(high) | F(pool_key) | F(skips) | F(high_bits));
    return SW_OK;
}

static sw_status set_state(rule_context *r, const generator_state *old)
{
    const record *request = r->request;
    record *result = r->result, made;
    if (r->subject->records && rules_is_replay(r, &made))
        return sw_fail(r->error, SW_CONFLICT,
                       "generator '%s/%s' replays '%s', and has no state of its own to set",
                       made.name, made.device, made.replay_of);
    RECORD_SET(result, offset, 0);
    RECORD_SET(result, draws, 0);
    if (!RECORD_HAS(request, seed))
        return take_fresh_seed(r);

    /* Setting a state to the seed that it has keeps the parts that the request leaves out. */
    if (old && request->kind == RECORD_SET_STATE && old->seed == request->seed) {
        result->offset = old->offset;
        if (!RECORD_HAS(request, draws) && !RECORD_HAS(request, engine)) {
            result->draws = old->draws;
            rules_copy_engine(r, old);
        }
    }
    record_copy_fields(result, request, F(seed) | F(offset) | F(draws) | F(engine));
    return rules_check_reuse(r, old);
}

sw_status decide_set_state(rule_context *r)
{
    RETURN_IF_ERROR(rules_pick_state(r));
    return set_state(r, &r->subject->states[r->result->state_index]);
}

sw_status decide_register(rule_context *r)
{
    if (r->subject->state_count == STATES_LIMIT)
        return sw_fail(r->error, SW_TOO_LARGE,
                       "a generator is limited to %d states: set one that it has, or use another "
                       "generator",
                       STATES_LIMIT);
    RECORD_SET(r->result, state_index, r->subject->state_count);
    return set_state(r, NULL);
}

sw_status decide_create(rule_context *r)
{
    const subject *s = r->subject;
    if (r->request->replay_of)
        return rules_replay_generator(r);
    if (!s->records)
        return decide_register(r);
    uint64_t seed = s->states[s->generator.state_index].seed;
    if (!RECORD_HAS(r->request, seed) || r->request->seed == seed ||
        r->request->seed == s->generator.first_seed)
        return rules_unchanged(r);
    return sw_fail(r->error, SW_CONFLICT,
                   "generator '%s/%s' exists with seed %" PRIu64 ", not %" PRIu64
                   ": reseed it, or use another name",
                   s->name, s->device, seed, r->request->seed);
}

sw_status decide_switch(rule_context *r)
{
    return rules_pick_state(r);
}

sw_status decide_retire(rule_context *r)
{
    return r->subject->retired ? rules_unchanged(r) : SW_OK;
}

static void add_switch(state_access *sa, const subject *before, const record *r,
                       uint64_t state_count)
{
    sa->index_put(sa, &(index_entry){INDEX_SWITCH,
                                     subject_id(before, r),
                                     r->record,
                                     r->record,
                                     {r->state_index, state_count}});
}

void index_switch(state_access *sa, const subject *before, const record *r)
{
    add_switch(sa, before, r, before->state_count);
}

static void leave_state(state_access *sa, const record *r, const generator_state *old)
{
    indexes_mark_seed(sa, r, old->seed, 0, old->offset, old->engine_record ? 0 : old->draws);
}

void index_state(state_access *sa, const subject *before, const record *r)
{
    bool replaces = r->state_index < before->state_count;
    if (replaces)
        leave_state(sa, r, &before->states[r->state_index]);
    else
        add_switch(sa, before, r, before->state_count + 1);
    indexes_add_snapshot(sa, before, r, r->state_index, r->record, r->offset, r->draws);
    /* Nobody knows how far a seed got between a backup and its restore. A replay takes
     * nothing of its seed but what its source has on record. */
    if (r->restore && r->reuse && !r->replay_of)
        indexes_mark_whole_seed(sa, r, r->seed);
    else
        indexes_mark_seed(sa, r, r->seed, r->state_index, r->offset,
                          RECORD_HAS(r, engine) ? 0 : r->draws);
    indexes_add_entry(sa, INDEX_SEED_USE, (uint32_t)r->seed, r->record, r);
}

const char *apply_set_state(subject *s, const record *r)
{
    if (r->state_index >= s->state_count)
        return "has a bad state index";
    generator_state *target = &s->states[r->state_index];
    *target = (generator_state){.seed = r->seed,
                                .offset = r->offset,
                                .draws = r->draws,
                                .engine_record = RECORD_HAS(r, engine) ? r->record : 0,
                                .since = r->record,
                                .record = r->record};
    subject_set_text(target->reuse, sizeof target->reuse, r->reuse);
    return NULL;
}

const char *apply_register(subject *s, const record *r)
{
    if (r->state_index != s->state_count || s->state_count == STATES_LIMIT)
        return "has a bad state index";
    generator_state *states = realloc(s->states, (s->state_count + 1) * sizeof *states);
    if (!states)
        return APPLY_NO_MEMORY;
    s->states = states;
    s->generator.state_index = s->state_count++;
    return apply_set_state(s, r);
}

const char *apply_create(subject *s, const record *r)
{
    const char *fault = apply_register(s, r);
    if (!fault)
        s->generator.first_seed = r->seed;
    return fault;
}

const char *apply_switch(subject *s, const record *r)
{
    s->generator.state_index = r->state_index;
    return NULL;
}

const char *apply_retire(subject *s, const record *r)
{
    (void)r;
    s->retired = true;
    return NULL;
}
