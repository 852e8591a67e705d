/* Cursors hand out the draws of a grant, or of an item's whole seed, with no request and no lock.
 *
 * A cursor is sequential, addressed or split. Its first use decides which, and it stays so, since
 * the three would give out the same offsets. That decision holds across a fork, for both sides.
 * A call that fails leaves the cursor where it was. Calls that take it as const are thread-safe;
 * for sequential draws, give each thread a child. */
#ifndef SEEDWELL_CURSOR_H
#define SEEDWELL_CURSOR_H

#include <seedwell/generator.h>
#include <seedwell/op.h>
#include <seedwell/plan.h>

typedef struct sw_cursor sw_cursor;

/* ---- Opening ---- */

typedef struct sw_cursor_source {
    const char *generator;
    uint64_t increment;          /* the size of the grant */
    const char *key;             /* the same key opens the same stream; NULL for a new one */
    const uint32_t *state_index; /* NULL for the generator's current state */

    /* Sequential draws go on past the grant's end, into grants under the keys KEY#1, KEY#2 and so
     * on. A thread fetches each when the one before is half spent. The client is then borrowed
     * until the cursor is freed. */
    bool refill;
} sw_cursor_source;

SW_API sw_status sw_cursor_take(sw_client *client, const sw_cursor_source *source, sw_cursor **out,
                                sw_error *error);

/* Open each grant or item in one cursor only: a second gives the same numbers. */
SW_API sw_status sw_cursor_on_grant(const sw_grant *grant, sw_cursor **out, sw_error *error);
SW_API sw_status sw_cursor_on_item(const sw_item *item, sw_cursor **out, sw_error *error);

/* Waits for a refill that is under way. */
SW_API void sw_cursor_free(sw_cursor *cursor);

/* ---- Sequential ---- */

/* Sets the seed and offset of `draw` to the next `increment` offsets, rounded up to a multiple of
 * 4. A native draw takes SW_DRAW_COST. Past the end this gives SW_EXHAUSTED. In the child of a fork
 * it gives SW_REUSE: draw from a child or a branch there. A child cursor that had not drawn before
 * the fork belongs to the first process that draws from it. */
SW_API sw_status sw_cursor_next(sw_cursor *cursor, uint64_t increment, sw_draw *draw,
                                sw_error *error);

/* ---- Addressed ---- */

/* Lays the cursor out in steps of `sites` call sites, each of `increment` offsets. Saying the same
 * again is no error, and the same goes for sw_cursor_split. */
SW_API sw_status sw_cursor_address(sw_cursor *cursor, uint32_t sites, uint64_t increment,
                                   sw_error *error);

/* Sets the seed and offset of `draw`. They depend only on the step and the site. */
SW_API sw_status sw_cursor_at(const sw_cursor *cursor, uint64_t step, uint32_t site, sw_draw *draw,
                              sw_error *error);

/* ---- Split ---- */

/* Divides the cursor into `children` equal parts. */
SW_API sw_status sw_cursor_split(sw_cursor *cursor, uint64_t children, sw_error *error);

/* A new cursor on part `index`: the same numbers for the same index, and others for any other.
 * An unused cursor of at least 2^36 offsets that does not refill needs no sw_cursor_split: this
 * call splits it implicitly, into 65,536 children in the upper half of its offsets. */
SW_API sw_status sw_cursor_child(const sw_cursor *cursor, uint64_t index, sw_cursor **out,
                                 sw_error *error);

/* ---- Saving ---- */

typedef struct sw_cursor_blob {
    size_t size;
    uint8_t bytes[512]; /* the same on every machine */
} sw_cursor_blob;

SW_API sw_status sw_cursor_save(const sw_cursor *cursor, sw_cursor_blob *out, sw_error *error);

/* Goes on exactly where the saved cursor stood, so it takes that cursor's place. A damaged blob
 * gives SW_CORRUPT, in a message that calls it `name`. `client` is needed only for refills. */
SW_API sw_status sw_cursor_resume(const void *bytes, size_t size, const char *name,
                                  sw_client *client, sw_cursor **out, sw_error *error);

/* A stream apart from `parent` and from its other branches, on a new grant whose record says where
 * the parent stood. A generator or increment that `source` leaves at zero is the parent's. */
SW_API sw_status sw_cursor_branch(const sw_cursor *parent, sw_client *client,
                                  const sw_cursor_source *source, sw_cursor **out, sw_error *error);

/* ---- Looking ---- */

typedef enum sw_cursor_mode {
    SW_CURSOR_UNUSED = 0,
    SW_CURSOR_SEQUENTIAL,
    SW_CURSOR_ADDRESSED,
    SW_CURSOR_SPLIT
} sw_cursor_mode;

/* The names are borrowed from the cursor, and NULL where they do not apply. */
typedef struct sw_cursor_info {
    sw_cursor_mode mode;
    uint64_t seed, offset, end; /* it has yet to hand out [offset, end) */
    const char *generator;
    uint64_t record; /* of its current grant */
    const char *plan;
    uint64_t item;
    uint64_t sites, site_increment; /* 0 unless it is addressed */
    uint64_t children;              /* 0 unless it is split */
    bool refills;
} sw_cursor_info;

SW_API sw_cursor_info sw_cursor_describe(const sw_cursor *cursor);

/* What the daemon said of the cursor's grants or item so far, as in sw_grant. A child has its
 * parent's. A blob keeps none, so a resumed cursor tells only of its refills. */
typedef struct sw_cursor_notice {
    uint32_t restore;            /* above 0, its key may have had other numbers in lost records */
    char reuse[SW_REASON_BYTES]; /* empty, unless these numbers may have been handed out before */
} sw_cursor_notice;

SW_API sw_cursor_notice sw_cursor_get_notice(const sw_cursor *cursor);

#endif
