/* What the files of the rules share. */
#ifndef SW_GENERATOR_RULES_RULE_CONTEXT_H
#define SW_GENERATOR_RULES_RULE_CONTEXT_H

#include "generator/base/fail.h"
#include "generator/model/indexes.h"
#include "generator/model/plan.h"
#include "generator/rules/rules.h"

#include <inttypes.h>

/* The arguments for SUBJECT_FORMAT. */
#define SUBJECT_FORMAT "%s '%s%s%s'"
#define SUBJECT_WORDS(s) \
    subject_kind_names[(s)->kind], (s)->name, *(s)->device ? "/" : "", (s)->device

/* One call of rules_decide. */
typedef struct rule_context {
    state_access *state;
    const caller *who;
    const subject *subject;
    const record *request;
    uint64_t restore; /* how many the ledger has had */
    decision *decision;
    record *result; /* within the decision; it starts with the request's kind and subject */
    sw_error *error;
} rule_context;

/* Checks of a request's values. A range runs from 1 to `limit`. */
sw_status check_required(const record *r, uint64_t required, sw_error *error);
sw_status check_range(const char *name, uint64_t value, uint64_t limit, sw_error *error);
sw_status check_sha256(const record *r, sw_error *error);

sw_status rules_refuse_retired(const subject *s, sw_error *error);
sw_status rules_refuse_sealed(const subject *s, sw_error *error);

/* Refuses while an unfinished exclusion has seeds to come within the pool's interval. */
sw_status rules_check_exclusions(rule_context *r, const char *name, const pool_order *pool);

/* Gives the result the index of the state that the request names, or else of the current one. */
sw_status rules_pick_state(rule_context *r);

/* Gives the result the words from which a state's draws count, unless they are its seed's own. */
void rules_copy_engine(rule_context *r, const generator_state *from);

/* For a result that gives a state a seed that the caller chose. `old` is the state that it
 * replaces, or NULL. */
sw_status rules_check_reuse(rule_context *r, const generator_state *old);

/* Starts the record that is written before the result. */
record *rules_add_prior(rule_context *r, record_kind kind, subject_kind about, const char *name);

/* Tells a holder of the result's seed that it is being reused. */
void rules_notify(rule_context *r, const subject *holder, uint64_t state_index);

/* ---- Pools ---- */

/* Gives the result the next `count` seeds of a pool. */
sw_status rules_take_run(rule_context *r, const char *pool_name, uint64_t count);

/* The same for a pool that need not exist yet. With SW_EXHAUSTED, `*left` is how many it has. */
sw_status rules_take_from(rule_context *r, const char *name, const pool_progress *pool,
                          uint64_t count, uint64_t *left);

/* The same for a plan of the default pool, within the result's `max_seed` if it has one. */
sw_status rules_take_shared(rule_context *r, uint64_t count);

/* Whether the pool's seeds count against tokens' quotas, and whether the caller's has room. */
bool rules_is_metered(state_access *sa, const subject *pool);
sw_status rules_check_quota(rule_context *r, uint64_t count);
void rules_charge(state_access *sa, const subject *pool, const record *r, uint64_t count);

/* A shared pool of at least this size can leap past whatever a restore lost. There are
 * WIDE_POOL_COUNT, each twice as large as the last and starting at its end. */
#define WIDE_POOL_SIZE (UINT64_C(1) << 27)
enum {
    WIDE_POOL_COUNT = 4
};

/* The order and the name of the shared pool of [low, high), whether or not it has been made. */
pool_order rules_shared_order(state_access *sa, uint64_t low, uint64_t high);
void rules_shared_name(const pool_order *order, char out[NAME_BYTES + 1]);

/* After a restore, a pool that has `left` seeds leaps over at least this many. */
static inline uint64_t rules_least_leap(const rule_context *r, uint64_t left)
{
    return r->restore ? left / (4 * (r->restore + 1)) : 0;
}

/* Gives `out` the position to which a pool leaps, or refuses if it is too small for that. */
sw_status rules_leap(rule_context *r, const char *name, const pool_progress *pool, bool accept_risk,
                     record *out);

/* ---- Plans ---- */

enum {
    NO_ITEM = UINT32_MAX
};

/* For each of `names`, the number of the plan's item that has it, or NO_ITEM, as a list. */
sw_status rules_match_names(state_access *sa, const subject *plan, span names, buffer *items,
                            sw_error *error);

/* Gives the result those of `names` that its plan lacks, and their `count`. */
sw_status rules_add_names(rule_context *r, span names);

/* Makes the result the run that adds its `count` items to the plan. */
void rules_number_items(rule_context *r);

/* Gives a run of a single seed its `seed`, for those who read the record. */
void rules_show_seed(record *run);

/* The plan's first run. */
sw_status rules_first_run(state_access *sa, const subject *plan, record *out, sw_error *error);

/* ---- Replays ---- */

sw_status rules_replay_plan(rule_context *r);
sw_status rules_replay_generator(rule_context *r);

/* Whether the generator is a replay, and if so its first record. */
bool rules_is_replay(rule_context *r, record *made);
sw_status rules_replay_grant(rule_context *r, const record *made);

static inline sw_status rules_unchanged(rule_context *r)
{
    r->decision->unchanged = true;
    return SW_OK;
}

#endif
