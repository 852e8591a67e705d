/* The table of record kinds. Kinds are stored by their place in it, so add at the end.
 *
 * KIND(id, name, rights, traits) gives a kind its name, the rights that a request for it needs, and
 * its traits. DRAW is for what takes only unused numbers and leaves a subject's other users alone.
 *
 * ON(id, subject, required, optional, check, decide, index, apply) describes it for one kind of
 * subject: the fields that a request must and may carry, and the functions of its four steps. Their
 * types are in the rules' `kinds.h`, which declares them from this table. A kind that has no ON
 * row, a row that lacks a column, and a function that nobody defines all stop the build. */
#ifndef SW_GENERATOR_MODEL_RECORD_KINDS_H
#define SW_GENERATOR_MODEL_RECORD_KINDS_H

enum record_trait {
    TRAIT_MAKES = 1,         /* it is its subject's first record */
    TRAIT_SETS_STATE = 2,    /* it gives a state a seed and a position */
    TRAIT_GRANTS = 4,        /* it takes offsets or engine draws from a state */
    TRAIT_PLAN_RUN = 8,      /* it gives a plan's items their seeds */
    TRAIT_UNSEALS = 16,      /* its subject is current again after a restore */
    TRAIT_AFTER_RETIRE = 32, /* a retired subject still takes it */
    TRAIT_INTERNAL = 64      /* only the daemon writes it, and there is no such request */
};

#define STATE_FIELDS (F(seed) | F(offset) | F(draws) | F(engine) | F(reuse))
#define DRAW_FIELDS (F(offset) | F(increment) | F(address) | F(digest))
#define RECEIPT_FIELDS (DRAW_FIELDS | F(exit_status) | F(detail) | F(command) | F(outputs))
#define PLAN_FIELDS (F(items) | F(names) | F(pool) | SHAPE_FIELDS | F(replay_of) | F(reuse))
#define LIST_FIELDS (F(sha256) | F(low) | F(high))

/* clang-format off */
#define RECORD_KINDS(KIND, ON)                                                                     \
    /* Starts the ledger, and starts it anew after a restore. */                                   \
    KIND(ORIGIN, "origin", ADMIN, TRAIT_MAKES | TRAIT_UNSEALS | TRAIT_INTERNAL)                    \
      ON(ORIGIN, LEDGER, 0, 0,                                                                     \
         check_nothing, decide_copy, index_nothing, apply_origin)                                  \
    KIND(CREATE, "create", DRAW, TRAIT_MAKES | TRAIT_SETS_STATE)                                   \
      ON(CREATE, GENERATOR, 0, F(seed) | F(reuse) | F(replay_of),                                  \
         check_create, decide_create, index_state, apply_create)                                   \
    KIND(GRANT, "grant", DRAW, TRAIT_GRANTS)                                                       \
      ON(GRANT, GENERATOR, F(increment), F(state_index) | F(parent) | F(digest) | F(keys),         \
         check_grant, decide_grant, index_grant, apply_grant)                                      \
    KIND(ENGINE_GRANT, "engine-grant", DRAW, TRAIT_GRANTS)                                         \
      ON(ENGINE_GRANT, GENERATOR, F(count), F(state_index) | F(digest),                            \
         check_engine_grant, decide_engine_grant, index_grant, apply_engine_grant)                 \
    KIND(RANDOM64, "random64", DRAW, TRAIT_GRANTS)                                                 \
      ON(RANDOM64, GENERATOR, F(count), F(state_index),                                            \
         check_random64, decide_engine_grant, index_grant, apply_engine_grant)                     \
    KIND(SEED, "seed", ADMIN, TRAIT_SETS_STATE)                                                    \
      ON(SEED, GENERATOR, 0, F(seed) | F(reuse) | F(state_index),                                  \
         check_nothing, decide_set_state, index_state, apply_set_state)                            \
    KIND(REGISTER, "register", ADMIN, TRAIT_SETS_STATE)                                            \
      ON(REGISTER, GENERATOR, 0, STATE_FIELDS,                                                     \
         check_state, decide_register, index_state, apply_register)                                \
    KIND(SET_STATE, "set-state", ADMIN, TRAIT_SETS_STATE)                                          \
      ON(SET_STATE, GENERATOR, F(seed), STATE_FIELDS | F(state_index),                             \
         check_state, decide_set_state, index_state, apply_set_state)                              \
    KIND(SWITCH, "switch", ADMIN, 0)                                                               \
      ON(SWITCH, GENERATOR, F(state_index), 0,                                                     \
         check_nothing, decide_switch, index_switch, apply_switch)                                 \
    KIND(RETIRE, "retire", ADMIN, TRAIT_AFTER_RETIRE)                                              \
      ON(RETIRE, GENERATOR, 0, 0,                                                                  \
         check_nothing, decide_retire, index_nothing, apply_retire)                                \
    /* Tells a seed's first holder that someone declared its reuse. */                             \
    KIND(NOTICE, "notice", ADMIN, TRAIT_INTERNAL)                                                  \
      ON(NOTICE, GENERATOR, 0, 0,                                                                  \
         check_nothing, decide_copy, index_grant, apply_notice)                                    \
      ON(NOTICE, POOL, 0, 0,                                                                       \
         check_nothing, decide_copy, index_whole_seed, apply_nothing)                              \
      ON(NOTICE, PLAN, 0, 0,                                                                       \
         check_nothing, decide_copy, index_whole_seed, apply_nothing)                              \
    KIND(POOL, "pool", ADMIN, TRAIT_MAKES)                                                         \
      ON(POOL, POOL, F(low) | F(high), F(reuse),                                                   \
         check_pool, decide_pool, index_nothing, apply_pool)                                       \
    KIND(EXCLUDE, "exclude", ADMIN, 0)                                                             \
      ON(EXCLUDE, POOL, F(reason), F(seeds) | LIST_FIELDS | F(accept_risk),                        \
         check_exclude, decide_exclude, index_exclude, apply_nothing)                              \
    KIND(PLAN, "plan", DRAW, TRAIT_MAKES | TRAIT_PLAN_RUN)                                         \
      ON(PLAN, PLAN, 0, PLAN_FIELDS,                                                               \
         check_plan, decide_plan, index_items, apply_items)                                        \
    KIND(EXTEND, "extend", DRAW, TRAIT_PLAN_RUN)                                                   \
      ON(EXTEND, PLAN, 0, F(items) | F(names),                                                     \
         check_items, decide_extend, index_items, apply_items)                                     \
    KIND(REROLL, "reroll", DRAW, TRAIT_PLAN_RUN)                                                   \
      ON(REROLL, PLAN, F(item) | F(reason), F(seed_name),                                          \
         check_nothing, decide_reroll, index_reroll, apply_reroll)                                 \
    KIND(RECEIPT, "receipt", DRAW, TRAIT_AFTER_RETIRE)                                             \
      ON(RECEIPT, GENERATOR, F(grant) | F(seed), RECEIPT_FIELDS,                                   \
         check_receipt, decide_receipt, index_receipt, apply_nothing)                              \
      ON(RECEIPT, PLAN, F(item) | F(seed), RECEIPT_FIELDS,                                         \
         check_receipt, decide_receipt, index_receipt, apply_nothing)                              \
    KIND(TOKEN, "token", ADMIN, TRAIT_MAKES)                                                       \
      ON(TOKEN, TOKEN, F(rights) | F(sha256), F(prefix),                                           \
         check_token, decide_token, index_token, apply_token)                                      \
    KIND(REVOKE, "revoke", ADMIN, 0)                                                               \
      ON(REVOKE, TOKEN, 0, 0,                                                                      \
         check_nothing, decide_retire, index_nothing, apply_retire)                                \
    KIND(REOPEN, "reopen", ADMIN, TRAIT_UNSEALS)                                                   \
      ON(REOPEN, GENERATOR, F(reason), 0,                                                          \
         check_nothing, decide_reopen_generator, index_reopen_generator, apply_reopen_generator)   \
      ON(REOPEN, POOL, F(reason), ORDER_FIELDS | F(position) | F(accept_risk),                     \
         check_nothing, decide_reopen_pool, index_reopen_pool, apply_nothing)                      \
      ON(REOPEN, PLAN, F(reason), RUN_FIELDS,                                                      \
         check_nothing, decide_reopen_plan, index_nothing, apply_nothing)                          \
      ON(REOPEN, TOKEN, 0, F(reason),                                                              \
         check_nothing, decide_reopen_token, index_nothing, apply_nothing)                         \
    KIND(EXPORT, "export", READ, 0)                                                                \
      ON(EXPORT, LEDGER, 0, SCOPE_FIELDS,                                                          \
         check_nothing, decide_copy, index_nothing, apply_nothing)                                 \
    /* Only in stores of 0.1.0: a client proved a rollback. */                                     \
    KIND(HALT, "halt", ADMIN, TRAIT_INTERNAL)                                                      \
      ON(HALT, LEDGER, 0, 0,                                                                       \
         check_nothing, decide_copy, index_nothing, apply_retire)
/* clang-format on */

/* For the rows that an expansion of the table leaves out. */
#define SKIP_ROW(...)

#endif
