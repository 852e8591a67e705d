/* Plans and pools: whole seeds for each item of work, known without asking the daemon. */
#ifndef SEEDWELL_PLAN_H
#define SEEDWELL_PLAN_H

#include <seedwell/client.h>
#include <seedwell/progress.h>

#include <stdbool.h>
#include <stddef.h>

/* ---- Items ---- */

/* One seed of an item. No other has the same low 32 bits, which are `seed32`, unless it is a
 * declared replay. */
typedef struct sw_item {
    char plan[SW_NAME_BYTES];
    uint64_t item;
    uint64_t seed;
    uint32_t seed32;
    uint32_t restore; /* as for a grant */
} sw_item;

/* This task's array index or rank, from the environment, plus any SEEDWELL_OFFSET. SW_NOT_FOUND if
 * there is no sign of a launcher, and SW_CONFLICT if other tasks could get the same number: under
 * an array index with several ranks, say, or in a step of one task. */
SW_API sw_status sw_item_detect(uint64_t *out, sw_error *error);

/* Sets SEEDWELL_SEED and its kin, with `number` as SEEDWELL_ITEM. As unsafe in threads as setenv.
 */
SW_API sw_status sw_item_export(const sw_item *item, uint64_t number, sw_error *error);

/* The item that `seedwell exec` gave this process, or SW_NOT_FOUND. SW_CONFLICT if it gave several
 * seeds: see sw_item_inherit_named. */
SW_API sw_status sw_item_inherit(sw_item *out, sw_error *error);

/* The seed that belongs to `key`, and to `*number` if that is not NULL, from `pool` or from the
 * default pool if that is NULL. A claim is a plan of one item, named after the key. SW_CONFLICT if
 * a different key has claimed that name. */
SW_API sw_status sw_claim(sw_client *client, const char *key, const uint64_t *number,
                          const char *pool, sw_item *out, sw_error *error);

/* The same with a seed from 1 to `max_seed`. */
SW_API sw_status sw_claim_up_to(sw_client *client, const char *key, const uint64_t *number,
                                uint64_t max_seed, sw_item *out, sw_error *error);

/* ---- Plans ---- */

/* A copy of a plan's records. Calls that take it as const are thread-safe. */
typedef struct sw_plan sw_plan;

/* What a plan is to have. Members that are left at zero have their defaults. */
typedef struct sw_plan_spec {
    uint64_t items;
    const char *const *names;      /* one for each item, or NULL if they have only numbers */
    uint64_t first;                /* the number of the first item */
    const char *const *seed_names; /* each item gets a seed for each, or else a single one */
    size_t seed_count;
    uint64_t max_seed; /* the seeds lie in 1 to this; or else they come from `pool` */
    const char *pool;
    /* A plan whose seeds to take again, for which the request needs a `reuse`. Then give only the
     * names or the number of the items to replay, or neither for all. */
    const char *replay_of;
} sw_plan_spec;

/* Repeating this gives the plan as it now stands, after adding the names that it lacks; any other
 * difference gives SW_CONFLICT. Many names take several commits, so after a failure repeat it. */
SW_API sw_status sw_plan_make(sw_client *client, const char *name, const sw_plan_spec *spec,
                              const sw_request *request, sw_plan **out, sw_error *error);

/* The same for numbered items with one seed each. */
SW_API sw_status sw_plan_create(sw_client *client, const char *name, uint64_t items,
                                const char *pool, const sw_request *request, sw_plan **out,
                                sw_error *error);
SW_API sw_status sw_plan_fetch(sw_client *client, const char *name, sw_plan **out, sw_error *error);
SW_API void sw_plan_free(sw_plan *plan);

/* A damaged or truncated file gives SW_CORRUPT. Saving gives the same bytes for the same plan, is
 * atomic, and refuses to replace the file of another plan or of a later version of this one. */
SW_API sw_status sw_plan_load(const char *path, sw_plan **out, sw_error *error);
SW_API sw_status sw_plan_save(const sw_plan *plan, const char *path, sw_error *error);

SW_API const char *sw_plan_name(const sw_plan *plan);
SW_API const char *sw_plan_pool(const sw_plan *plan);
SW_API uint64_t sw_plan_items(const sw_plan *plan);
SW_API uint64_t sw_plan_first(const sw_plan *plan);
SW_API uint64_t sw_plan_max_seed(const sw_plan *plan);     /* or 0 */
SW_API const char *sw_plan_replay_of(const sw_plan *plan); /* or NULL */

/* How many seeds each item has, and their names. A single seed may have none: that gives NULL. */
SW_API size_t sw_plan_seed_count(const sw_plan *plan);
SW_API const char *sw_plan_seed_name(const sw_plan *plan, size_t index);

/* NULL, unless its seeds may have been handed out before: then the reason for the replay, or for
 * making its pool after a restore. */
SW_API const char *sw_plan_reuse(const sw_plan *plan);

/* 0 for a new plan, and one more after each extension or reroll. */
SW_API uint64_t sw_plan_revision(const sw_plan *plan);

/* NULL if the plan's items have no names, or it has no such item. */
SW_API const char *sw_plan_item_name(const sw_plan *plan, uint64_t item);

/* The number of the item that has this name. */
SW_API sw_status sw_plan_find_name(const sw_plan *plan, const char *name, uint64_t *out,
                                   sw_error *error);

/* The same for what a person typed, which may also be the item's number. Where some names are
 * numbers too, digits that could mean another item give SW_INVALID. */
SW_API sw_status sw_plan_find(const sw_plan *plan, const char *text, uint64_t *out,
                              sw_error *error);

/* An item's seed of this name, and those of `count` items from number `first` on. The name may be
 * NULL if items have one seed. */
SW_API sw_status sw_plan_named_item(const sw_plan *plan, uint64_t item, const char *seed_name,
                                    sw_item *out, sw_error *error);
SW_API sw_status sw_plan_named_seeds(const sw_plan *plan, const char *seed_name, uint64_t first,
                                     size_t count, uint64_t *out, sw_error *error);

/* The same with no name. */
SW_API sw_status sw_plan_item(const sw_plan *plan, uint64_t item, sw_item *out, sw_error *error);
SW_API sw_status sw_plan_seeds(const sw_plan *plan, uint64_t first, size_t count, uint64_t *out,
                               sw_error *error);

/* These bring `plan` up to date, which ends the life of the texts that it has returned, and give
 * SW_CONFLICT if the daemon's plan of that name is another one. Extending to `items` in all leaves
 * the earlier items as they are. */
SW_API sw_status sw_plan_refresh(sw_client *client, sw_plan *plan, sw_error *error);
SW_API sw_status sw_plan_extend(sw_client *client, sw_plan *plan, uint64_t items,
                                const sw_request *request, sw_error *error);
SW_API sw_status sw_plan_reroll(sw_client *client, sw_plan *plan, uint64_t item, const char *reason,
                                const sw_request *request, sw_error *error);

/* Adds the names that the plan lacks. */
SW_API sw_status sw_plan_add_names(sw_client *client, sw_plan *plan, const char *const *names,
                                   size_t count, const sw_request *request, sw_error *error);

/* Replaces only the item's seed of this name, where sw_plan_reroll replaces them all. */
SW_API sw_status sw_plan_reroll_seed(sw_client *client, sw_plan *plan, uint64_t item,
                                     const char *seed_name, const char *reason,
                                     const sw_request *request, sw_error *error);

/* ---- Pools ---- */

/* A pool of the seeds in [low, high), below 2^31. It skips those that other pools have issued. */
SW_API sw_status sw_pool_create(sw_client *client, const char *name, uint64_t low, uint64_t high,
                                const sw_request *request, sw_error *error);

typedef struct sw_pool_info {
    uint64_t low, high;
    uint64_t position; /* how many seeds it has issued or passed over */
} sw_pool_info;

SW_API sw_status sw_pool_get(sw_client *client, const char *name, const sw_request *request,
                             sw_pool_info *out, sw_error *error);

typedef struct sw_exclusions {
    uint64_t excluded; /* seeds that were not known before */
    uint64_t clashes;  /* seeds that had been handed out already */
} sw_exclusions;

/* Keeps the pool from issuing any of these seeds, compared mod 2^32. A long list takes several
 * commits, under numbered keys if `key` is not NULL; after a failure, repeat the whole call. Until
 * then, or until sw_pool_abandon_exclusions, plans that could get the other seeds are refused. */
SW_API sw_status sw_pool_exclude(sw_client *client, const char *name, const uint64_t *seeds,
                                 size_t count, const char *reason, const char *key,
                                 sw_exclusions *out, sw_error *error);

#endif
