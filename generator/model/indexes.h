/* What subjects share: which seeds are known, how far each was used, and how far each pool has got.
 * Like the subjects, it is a fold of the records. */
#ifndef SW_GENERATOR_MODEL_INDEXES_H
#define SW_GENERATOR_MODEL_INDEXES_H

#include "generator/model/state_access.h"

bool indexes_seed(state_access *sa, uint64_t seed, seed_entry *out);

/* Reads the known seeds below `high` in order, a page at a time. Set the first two members. */
typedef struct seed_walk {
    state_access *state_access;
    uint64_t high;
    bool is_last_page;
    size_t at, count;
    seed_entry page[32];
} seed_walk;

/* The first entry from `low` on, or NULL. `low` never falls from one call to the next. */
const seed_entry *indexes_next_seed(seed_walk *w, uint64_t low);

/* One of the lists that were partly excluded in this pool's name, if there is any. */
bool indexes_unfinished_list(state_access *sa, const subject *pool, index_entry *out);

/* Whether a pool has passed this seed, so that a plan or a state may hold it. */
bool indexes_is_issued(state_access *sa, uint64_t seed);

/* The run that took this seed mod 2^32 from a pool for a plan, if any, and what it gave it to. */
bool indexes_plan_of(state_access *sa, uint64_t seed, record *run, uint64_t *item, size_t *index);

/* The run that added an item to a plan. False if it has no such item. */
bool indexes_planned_run(state_access *sa, const subject *plan, uint64_t item, record *run);

/* The run that gives the item its seed of this index now. */
bool indexes_item_run(state_access *sa, const subject *plan, uint64_t item, size_t index,
                      record *run);

/* The entry at exactly this position, and its record. */
bool indexes_get(state_access *sa, index_kind kind, uint64_t owner, uint64_t position,
                 index_entry *out);
bool indexes_lookup(state_access *sa, index_kind kind, uint64_t owner, uint64_t position,
                    record *out);

/* Where INDEX_SNAPSHOT, INDEX_DRAW and INDEX_TOKEN file a record. */
uint64_t indexes_state_owner(uint64_t generator_id, uint64_t state_index);
uint64_t indexes_draw_position(const record *receipt);
uint64_t indexes_token_position(span sha256);

/* ---- Changes, which only the index step of a record `r` makes ---- */

void indexes_add_entry(state_access *sa, index_kind kind, uint64_t owner, uint64_t position,
                       const record *r);
void indexes_add_snapshot(state_access *sa, const subject *before, const record *r,
                          uint64_t state_index, uint64_t since, uint64_t offset, uint64_t draws);

/* Makes a seed known, held by `r` if it was not, and raises its marks. */
void indexes_mark_seed(state_access *sa, const record *r, uint64_t seed, uint64_t state_index,
                       uint64_t offset, uint64_t draws);

/* For a seed of which any number may have been used. */
void indexes_mark_whole_seed(state_access *sa, const record *r, uint64_t seed);

#endif
