/* When a seed that a caller chose counts as reused, and the notice to its first holder. */
#include "generator/rules/kinds.h"

#define ADD_REUSE "repeat the request with \"reuse\": \"<reason>\" (--reuse)"

/* The subject that first took a seed, and which of its states if it is a generator. */
static const subject *first_holder(rule_context *r, uint64_t seed, uint64_t *state_index)
{
    state_access *sa = r->state;
    seed_entry entry = {0};
    record taker;
    uint64_t item;
    if (indexes_seed(sa, seed, &entry) ? !sa->read(sa, entry.holder, &taker)
                                       : !indexes_plan_of(sa, seed, &taker, &item, &(size_t){0}))
        return NULL;
    *state_index = entry.state_index;
    return sa->find(sa, taker.subject, taker.name, taker.device);
}

/* A notice gives the reason to the holder's state too, if that still has the seed, and fixes the
 * seed's marks at where it stands. It does not name the other party, who may be another team. */
void rules_notify(rule_context *r, const subject *holder, uint64_t state_index)
{
    record *notice = rules_add_prior(r, RECORD_NOTICE, holder->kind, holder->name);
    RECORD_SET(notice, seed, r->result->seed);
    RECORD_SET(notice, reuse, r->request->reuse);
    if (holder->kind != SUBJECT_GENERATOR)
        return;
    RECORD_SET(notice, device, holder->device);
    const generator_state *held = &holder->states[state_index];
    if ((uint32_t)held->seed == (uint32_t)r->result->seed) {
        RECORD_SET(notice, state_index, state_index);
        RECORD_SET(notice, offset, held->offset);
        RECORD_SET(notice, draws, held->draws);
    }
}

static sw_status refuse_known_seed(rule_context *r, const subject *holder)
{
    const char *advice = "Leave out 'seed' to get a fresh one, or " ADD_REUSE;
    uint64_t seed = r->result->seed;
    if (holder && access_can_read(r->who, holder->kind, holder->name))
        return sw_fail(r->error, SW_REUSE,
                       "seed %" PRIu64 " is already known to %s '%s%s%s' (seeds are compared mod "
                       "2^32). %s",
                       seed, subject_kind_names[holder->kind], holder->name,
                       *holder->device ? "/" : "", holder->device, advice);
    return sw_fail(r->error, SW_REUSE,
                   "seed %" PRIu64 " is already known (seeds are compared mod 2^32). %s", seed,
                   advice);
}

sw_status rules_check_reuse(rule_context *r, const generator_state *old)
{
    const record *request = r->request;
    record *result = r->result;
    bool stays = old && old->seed == result->seed;
    bool backwards =
        stays &&
        (result->offset < old->offset ||
         (!RECORD_HAS(result, engine) && (old->engine_record || result->draws < old->draws)));
    uint64_t state_index = 0;
    const subject *holder = first_holder(r, result->seed, &state_index);
    bool known = !stays && (holder || indexes_is_issued(r->state, result->seed));

    if (!known && !backwards && !RECORD_HAS(request, engine) && (stays || !r->restore)) {
        if (stays && *old->reuse)
            RECORD_SET(result, reuse, old->reuse);
        return SW_OK;
    }
    if (request->reuse) {
        RECORD_SET(result, reuse, request->reuse);
        if (holder && !(holder == r->subject && state_index == result->state_index))
            rules_notify(r, holder, state_index);
        return SW_OK;
    }
    if (known)
        return refuse_known_seed(r, holder);
    if (backwards)
        return sw_fail(r->error, SW_REUSE,
                       "this would move the state backwards, from offset %" PRIu64 " and %" PRIu64
                       " engine draws. To hand those numbers out again, " ADD_REUSE,
                       old->offset, old->draws);
    if (RECORD_HAS(request, engine))
        return sw_fail(r->error, SW_REUSE,
                       "these engine words are not those of the seed after 'draws' draws, so their "
                       "position is unknown and they could repeat numbers. Give the right 'draws', "
                       "or " ADD_REUSE);
    return sw_fail(r->error, SW_REUSE,
                   "this ledger was restored or copied, so seed %" PRIu64 " may have been used "
                   "since. Leave out 'seed' to get a fresh one, or " ADD_REUSE,
                   result->seed);
}

void index_whole_seed(state_access *sa, const subject *before, const record *r)
{
    (void)before;
    if (RECORD_HAS(r, seed))
        indexes_mark_whole_seed(sa, r, r->seed);
}

const char *apply_notice(subject *s, const record *r)
{
    generator_state *target = &s->states[r->state_index];
    if (RECORD_HAS(r, state_index)) {
        subject_set_text(target->reuse, sizeof target->reuse, r->reuse);
        target->record = r->record;
    }
    return NULL;
}
