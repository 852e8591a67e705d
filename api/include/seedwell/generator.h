/* The daemon's generators. `generator` is always NAME/DEVICE, or NAME for NAME/cpu.
 * Retries, durability and threads are as <seedwell/client.h> says. A single `out` may be NULL. */
#ifndef SEEDWELL_GENERATOR_H
#define SEEDWELL_GENERATOR_H

#include <seedwell/client.h>
#include <seedwell/mt19937_64.h>

enum {
    SW_GENERATOR_BYTES = SW_NAME_BYTES + 32, /* holds any NAME/DEVICE */
    SW_MAX_RANDOM64 = 65536,
    SW_MAX_KEYS = 1024 /* in one request */
};

/* Offsets [offset, offset + increment) in every Philox subsequence of `seed`. */
typedef struct sw_grant {
    uint64_t seed, offset, increment;
    uint64_t record;             /* its number in the ledger, which a list's keys may share */
    char reuse[SW_REASON_BYTES]; /* empty, unless these numbers may have been handed out before */

    /* How many restores from a backup came before it. Above 0, its key may have had another grant
     * in the records that were lost. */
    uint32_t restore;

    char generator[SW_GENERATOR_BYTES]; /* NAME/DEVICE */
} sw_grant;

/* Takes the next `increment` offsets, rounded up to a multiple of 4. */
SW_API sw_status sw_grant_take(sw_client *client, const char *generator, uint64_t increment,
                               const sw_request *request, sw_grant *out, sw_error *error);

/* Gives out[i] the grant that sw_grant_take would give under keys[i], far faster. The request has
 * no `key` and no `answer`. Each SW_MAX_KEYS keys are granted together or not at all, so after a
 * failure `out` may be partly filled: repeat the whole call. */
SW_API sw_status sw_grants_take(sw_client *client, const char *generator, uint64_t increment,
                                const char *const *keys, size_t count, const sw_request *request,
                                sw_grant *out, sw_error *error);

/* The next `count` draws of `engine`, which has already been moved to the first of them. */
typedef struct sw_engine_grant {
    sw_engine engine;
    uint64_t seed, draws, count;
    uint64_t record;
    char reuse[SW_REASON_BYTES];
    uint32_t restore;
} sw_engine_grant;

SW_API sw_status sw_engine_grant_take(sw_client *client, const char *generator, uint64_t count,
                                      const sw_request *request, sw_engine_grant *out,
                                      sw_error *error);

/* Has the daemon make the engine's next `count` draws, at most SW_MAX_RANDOM64. */
SW_API sw_status sw_random64(sw_client *client, const char *generator, size_t count,
                             const sw_request *request, uint64_t *out, sw_error *error);

/* A generator, and where its current state stands. */
typedef struct sw_generator_info {
    uint64_t seed, offset;
    uint32_t state_index, states;
    bool retired, sealed;
} sw_generator_info;

SW_API sw_status sw_generator_get(sw_client *client, const char *generator,
                                  const sw_request *request, sw_generator_info *out,
                                  sw_error *error);

/* With a NULL `seed` the daemon picks a fresh one. `out` gets the generator's seed.
 * Creating a generator that exists is no error, unless the seeds differ. */
SW_API sw_status sw_generator_create(sw_client *client, const char *generator, const uint64_t *seed,
                                     const sw_request *request, uint64_t *out, sw_error *error);
SW_API sw_status sw_generator_seed(sw_client *client, const char *generator, const uint64_t *seed,
                                   const sw_request *request, uint64_t *out, sw_error *error);

/* Makes a generator that answers each key as the generator `name` of the same device did, in any
 * order, and refuses all others. The request needs a `reuse`. */
SW_API sw_status sw_generator_replay(sw_client *client, const char *generator, const char *name,
                                     const sw_request *request, sw_error *error);

/* Ends its grants for good. Its keys still answer, and its name and seeds stay taken. */
SW_API sw_status sw_generator_retire(sw_client *client, const char *generator,
                                     const sw_request *request, sw_error *error);

/* With neither flag set, the engine is the one that `seed` starts. */
typedef struct sw_state {
    uint64_t seed, offset;
    bool has_draws;  /* the engine stands `draws` after its seeding */
    bool has_engine; /* `engine` is filled in */
    uint64_t draws;
    sw_engine engine;
} sw_state;

SW_API sw_status sw_state_get(sw_client *client, const char *generator, uint32_t index,
                              const sw_request *request, sw_state *out, sw_error *error);
SW_API sw_status sw_state_set(sw_client *client, const char *generator, uint32_t index,
                              const sw_state *state, const sw_request *request, sw_error *error);

/* Adds a state, with a fresh seed if `state` is NULL, and switches to it. `out` gets its index. */
SW_API sw_status sw_state_register(sw_client *client, const char *generator, const sw_state *state,
                                   const sw_request *request, uint32_t *out, sw_error *error);
SW_API sw_status sw_state_switch(sw_client *client, const char *generator, uint32_t index,
                                 const sw_request *request, sw_error *error);

/* Reads a state from the JSON that sw_state_get answers with. */
SW_API sw_status sw_state_parse(const char *json, sw_state *out, sw_error *error);

#endif
