/* All that the rules may know beyond the request: the daemon answers from its store.
 *
 * No call reports failure. One that fails answers "nothing there", and its owner remembers the
 * fault and throws away whatever was decided on that answer. Subjects and records that a call
 * returns stay valid until the operation ends. */
#ifndef SW_GENERATOR_MODEL_STATE_ACCESS_H
#define SW_GENERATOR_MODEL_STATE_ACCESS_H

#include "generator/model/seed_set.h"
#include "generator/model/subject.h"

/* A seed, mod 2^32, that a state has held, or that was excluded or declared reused. Seeds that
 * plans took need no entry: their pool's position says that they are known. */
typedef struct seed_entry {
    uint64_t seed32;
    uint64_t holder;      /* the record that first took it */
    uint64_t state_index; /* the holder's, if that is a generator */
    /* High-water marks: offsets and engine draws below them may have been handed out. They leave
     * out what a state with no `reuse` has taken since it was set. */
    uint64_t offset, draws;
} seed_entry;

/* Sorted look-ups into the ledger, each with its owner and its position. The numbers are stored. */
typedef enum index_kind {
    /* Kind 0 is left over in stores that began at schema version 1, and is never read. */
    INDEX_POOL_RUN = 1, /* a pool; the first position of a plan's run */
    INDEX_PLAN_RUN,     /* a plan; a run's record */
    INDEX_ITEM_RUN,     /* a plan; the first item of its plan record, or of an extend record */
    /* In the next two, a seed's position is its item times the plan's width, plus its index. */
    INDEX_REROLL, /* a plan; a seed, for its last reroll */
    /* A plan; a seed, for the receipt that counts. Values: its exit status or one of those below,
     * and a receipt that conflicts with it or 0. */
    INDEX_EXIT,
    INDEX_DRAW,     /* some draws of a subject; the hash of one's address, for its first receipt */
    INDEX_TOKEN,    /* 0; the start of a token's hash */
    INDEX_SEED_USE, /* a seed mod 2^32; a record that gave it to a state */
    INDEX_SWITCH,   /* a generator; a record. Values: its state index and state count after that */
    /* A state; the first record to touch it in a window of its generator's records, or one that
     * sets it. The entry's record is the state's `since`, and its values the offset and draws after
     * that position. So a state's past is one entry and a short walk away, for one entry a window.
     */
    INDEX_SNAPSHOT,
    /* 0; the hash of a pool and a list whose exclusion is unfinished, for its latest part. Values:
     * the interval of the seeds that are still to come. */
    INDEX_UNFINISHED,
    INDEX_REPLAY, /* a plan; a run of another plan that replays it */
    INDEX_KIND_COUNT
} index_kind;

enum {
    EXIT_STATUS_NONE = 256,
    /* A success whose command also used a seed that has since been rerolled. The seed is still
     * done, but the next success takes this one's place, whatever its command. */
    EXIT_STATUS_WITHDRAWN = 257
};

/* Positions are below 2^63. Each kind, owner and position has at most one entry. */
typedef struct index_entry {
    uint64_t kind, owner, position;
    uint64_t record, values[2];
} index_entry;

typedef struct state_access state_access;
struct state_access {
    const seed_set *known; /* the seeds that have a seed_entry */
    /* NULL if there is no such subject. `device` is NULL but for generators. */
    const subject *(*find)(state_access *sa, subject_kind kind, const char *name,
                           const char *device);
    /* The next pool that holds any of [low, high), or NULL. `*at` starts at 0. */
    const subject *(*next_pool)(state_access *sa, uint64_t low, uint64_t high, size_t *at);
    /* The record of the subject of `about` that has its key. Of a run of keys, only that key's
     * part. */
    bool (*find_key)(state_access *sa, const record *about, record *out);
    bool (*read)(state_access *sa, uint64_t number, record *out);
    /* Up to `capacity` entries with seeds in [low, high), ascending. Returns how many. */
    size_t (*seed_scan)(state_access *sa, uint64_t low, uint64_t high, seed_entry *out,
                        size_t capacity);
    /* Up to `capacity` entries from `position` on, ascending. Returns how many. */
    size_t (*index_scan)(state_access *sa, index_kind kind, uint64_t owner, uint64_t position,
                         index_entry *out, size_t capacity);
    /* The last entry at or before `position`. */
    bool (*index_floor)(state_access *sa, index_kind kind, uint64_t owner, uint64_t position,
                        index_entry *out);
    /* The lowest owner from `owner` on that has an entry, or UINT64_MAX. */
    uint64_t (*index_next_owner)(state_access *sa, index_kind kind, uint64_t owner);
    uint64_t (*random)(state_access *sa);
    uint64_t (*time_us)(state_access *sa); /* that the next record will bear */

    /* Only indexes_apply changes anything. `edit` gives a subject that exists, to be changed. */
    subject *(*edit)(state_access *sa, const subject *s);
    void (*seed_put)(state_access *sa, const seed_entry *entry);
    void (*index_put)(state_access *sa, const index_entry *entry);
    void (*index_delete)(state_access *sa, const index_entry *entry);
};

#endif
