/* The inside of a cursor, for the files that draw from it, refill it and save it. */
#ifndef SW_API_CURSOR_CURSOR_H
#define SW_API_CURSOR_CURSOR_H

#include "api/cursor/shared_word.h"

#include <seedwell/cursor.h>

#include <pthread.h>

/* All that a blob holds, apart from the cursor's use, and the notice, which it does not hold. */
typedef struct cursor_state {
    uint64_t seed, offset, end;
    uint64_t record;      /* of the current grant; for an item, its number */
    uint64_t increment;   /* of each grant that it takes */
    uint64_t state_index; /* plus 1; 0 for the generator's current state */
    uint64_t refills;     /* how many it has had */
    char generator[SW_GENERATOR_BYTES], plan[SW_NAME_BYTES]; /* at least one is empty */
    char key[SW_KEY_BYTES];                                  /* empty unless it refills */
    sw_cursor_notice notice;
} cursor_state;

typedef struct refill {
    sw_client *client;
    bool started; /* `thread` has yet to be joined, and owns the fields below */
    pthread_t thread;
    cursor_state from;
    sw_grant grant;
    sw_status status;
} refill;

struct sw_cursor {
    /* Sequential draws that end by here need no other check. Never below the state's offset. */
    uint64_t fast_end;
    uint32_t generation; /* of the process that opened it */
    bool is_copy;        /* other cursors may stand at the same place */
    bool is_new_child;   /* it has not drawn, and belongs to the first process that does */
    bool gave_children;
    uint64_t first; /* where it was opened, or entered its current grant */
    uint64_t limit; /* its own draws end by here: the state's end, unless copies need the rest */
    cursor_state cursor_state;

    /* The mode in the low two bits. Above them, the number of children, which is 0 for the implicit
     * split; or the number of sites, and above that each site's draws. */
    shared_word use;
    refill *refill; /* NULL unless it has a key and a client */
};

/* The implicit split makes IMPLICIT_PARTS equal parts, and its children are the last ones. They lie
 * in the upper half, because a copy cannot know whether the original has drawn from the start. */
enum {
    IMPLICIT_CHILDREN = 1 << 16,
    IMPLICIT_PARTS = 2 * IMPLICIT_CHILDREN + 1
};

#define MODE_BITS 2
#define USE_SPLIT(children) ((uint64_t)(children) << MODE_BITS | SW_CURSOR_SPLIT)
#define USE_IMPLICIT_SPLIT USE_SPLIT(0)

static inline uint64_t cursor_use(const sw_cursor *cursor)
{
    return atomic_load_explicit(cursor->use.word, memory_order_relaxed);
}

static inline bool cursor_has_limit(const sw_cursor *cursor)
{
    return cursor->limit < cursor->cursor_state.end;
}

/* Makes a new child sequential, for this process alone. False if it is no new child, or if some
 * process has used it first. */
bool cursor_claim_new_child(sw_cursor *cursor);

/* Gives an unused cursor its use. SW_REUSE if it has another. */
sw_status cursor_choose(sw_cursor *cursor, uint64_t use, sw_error *error);

/* Whether it is unused, and so large that sequential draws would not reach its upper half. */
bool cursor_may_split_implicitly(const sw_cursor *cursor);

sw_status cursor_new(const cursor_state *s, uint64_t use, sw_client *client, sw_cursor **out,
                     sw_error *error);

/* Whether a blob's use is one that its stream could have been given. */
bool cursor_use_fits(uint64_t use, const cursor_state *s);

/* Starts to fetch the next grant, if it can. */
void refill_start(refill *r, const cursor_state *s);

/* Moves the stream to the next grant, waiting for it or fetching it now. */
sw_status refill_finish(refill *r, cursor_state *s, sw_error *error);

/* Waits for a fetch that is under way, and returns true if it brought a grant. */
bool refill_join(refill *r);

#endif
