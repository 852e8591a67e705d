/* From a plan's records to its items' seeds.
 *
 * A run is a record that gives seeds to the `count` items from `item` on. Each item of a plan has
 * one seed, or one for each of its `seed_names`, and a seed index is a place in that list. The run
 * gives its items their first seeds, then their second, and so on; with a `seed_name` it gives only
 * that one. It takes them from a pool, at the positions from `position` on less its `skips`, or it
 * lists them in `replayed`.
 *
 * A plan is its plan, extend and reroll records in ledger order, and the last run that gives an
 * item a seed counts. */
#ifndef SW_GENERATOR_MODEL_PLAN_H
#define SW_GENERATOR_MODEL_PLAN_H

#include "generator/model/record.h"
#include "generator/model/texts.h"

enum {
    PLAN_SEEDS_LIMIT = 1 << 24,
    PLAN_FIRST_LIMIT = 1000000000,
    PLAN_NAMES_LIMIT = 1 << 20,
    PLAN_NAMES_BYTES = 32 << 20,
    SEED_NAMES_LIMIT = 32,
    SEED_NAME_BYTES = 31
};

/* The fields that give a pool's order, those that all of a plan's runs share, and all that decide a
 * run's seeds from a pool. */
#define ORDER_FIELDS (FIELD_BIT(low) | FIELD_BIT(high) | FIELD_BIT(pool_key))
#define SHAPE_FIELDS (FIELD_BIT(first) | FIELD_BIT(seed_names) | FIELD_BIT(max_seed))
#define RUN_FIELDS                                                                            \
    (ORDER_FIELDS | SHAPE_FIELDS | FIELD_BIT(pool) | FIELD_BIT(position) | FIELD_BIT(count) | \
     FIELD_BIT(skips) | FIELD_BIT(high_bits) | FIELD_BIT(item) | FIELD_BIT(names) |           \
     FIELD_BIT(seed_name))

/* A claim whose name could stand for two keys is made under a key that starts with this. */
#define CLAIM_KEY_PREFIX "claim of "
/* In a numbered claim's name, this stands between its key and its number. */
#define CLAIM_ITEM_MARK ":item="

/* Whether the record has a run's fields and they lie inside its pool. That makes it safe for the
 * calls below, and takes constant time. */
bool run_is_bounded(const record *run);

/* Whether its skips are in order too, and it has a name for each item or none. Check this once for
 * a run from a file or the network. */
bool run_is_valid(const record *run);

/* Whether a run is of the same kind of plan as the plan's first: in its numbering, its seeds' names
 * and source, and whether its items have names. */
bool run_has_shape_of(const record *run, const record *first);

/* For a plan's first run. */
bool run_is_claim(const record *run);

/* The pool that its plan was asked of, which is the default for all the daemon's own. */
const char *run_pool(const record *run);

/* How many seeds each item of the plan has. */
static inline size_t run_width(const record *run)
{
    return run->seed_names.size ? texts_count(run->seed_names) : 1;
}

/* How many seeds the run gives. */
static inline uint64_t run_size(const record *run)
{
    return run->count * (run->seed_name ? 1 : run_width(run));
}

/* The pool position just after the run. */
static inline uint64_t run_end(const record *run)
{
    return run->position + run_size(run) + list_size(run->skips);
}

static inline bool run_covers(const record *run, uint64_t item)
{
    return item >= run->item && item - run->item < run->count;
}

/* Whether it gives the item its seed of this index. */
bool run_gives(const record *run, uint64_t item, size_t index);

/* Whether it rerolls a seed that the item lists before this one, and leaves this one. Seeds are
 * listed in the order of their stages, so the results of this one's runs then count no more. */
bool run_restarts(const record *run, uint64_t item, size_t index);

/* A seed that the run gives. */
uint64_t run_seed(const record *run, uint64_t item, size_t index);

/* Those of `count` items from `item` on, several times as fast. */
void run_seeds(const record *run, uint64_t item, size_t index, size_t count, uint64_t *out);

/* Whether it gave the item exactly this seed, and under which index. */
bool run_gave(const record *run, uint64_t item, uint64_t seed, size_t *index);

/* The item to which the run gave this seed, compared mod 2^32; false if none. */
bool run_find(const record *run, uint32_t seed32, uint64_t *item, size_t *index);

/* The name of an item that the run added, or NULL. It reads all the names before that one. */
static inline const char *run_item_name(const record *run, uint64_t item)
{
    return texts_at(run->names, item - run->item);
}

/* NULL if the plan's seed has no name. */
static inline const char *run_seed_name(const record *run, size_t index)
{
    return texts_at(run->seed_names, index);
}

#endif
