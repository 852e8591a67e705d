/* A bundle file. docs/formats.md describes it for other readers.
 *
 * After BUNDLE_MAGIC come frames: a block, and then the low 32 bits of its XXH3, little-endian.
 * The first holds the signed checkpoint. The second holds two blocks for each earlier checkpoint:
 * its note, and the hashes that prove the first to extend it. Each later frame is a tag byte and an
 * item of proofs/bundle.h, or BUNDLE_TAG_PROOF and the hashes that prove the checkpoint to extend
 * the items so far. One of those follows every PROOF_INTERVAL items but the last.
 *
 * The checksums place an accident exactly. Someone who mends them after an edit cannot mend the
 * proofs, and the first of those to fail places the edit within its interval. */
#ifndef SW_API_VERIFY_BUNDLE_FILE_H
#define SW_API_VERIFY_BUNDLE_FILE_H

#include "generator/model/record.h"
#include "generator/proofs/bundle.h"
#include "generator/proofs/checkpoint.h"
#include "generator/proofs/merkle.h"

#include <time.h>

#define BUNDLE_FORMAT "seedwell-bundle "
#define BUNDLE_MAGIC BUNDLE_FORMAT "2\n"
#define BUNDLE_MAGIC_1 BUNDLE_FORMAT "1\n" /* the same frames, with fewer fields in its records */

enum {
    BUNDLE_TAG_PROOF = 0xFF,
    PROOF_INTERVAL = 1024
};

/* Appends a frame. */
void bundle_add_frame(buffer *out, span contents);

/* False unless the bytes are a whole number of hashes, and few enough for a proof. */
bool bundle_read_proof(span hashes, merkle_proof *out);

/* ---- Reading. Damage is SW_CORRUPT, with its place and without the file's name. ---- */

typedef struct bundle_place {
    uint64_t byte;  /* of the next frame */
    uint64_t leaf;  /* the first that no item has covered yet */
    uint32_t items; /* since the last proof */
} bundle_place;

typedef struct bundle_reader {
    bundle_place at;
    uint64_t window_byte;
    buffer window;
} bundle_reader;

typedef struct bundle {
    int fd;
    uint64_t size_bytes;
    struct timespec modified;
    buffer note, earlier; /* the first two frames */
    checkpoint checkpoint;
    bundle_reader ahead, behind;
    buffer places; /* every `stride`th frame's so far, thinned out as they grow */
    uint64_t frames, stride;
    bool has_found;
    record found;
} bundle;

/* What it points to lasts until the next bundle_next. */
typedef struct bundle_item {
    int tag;       /* BUNDLE_TAG_RECORD, BUNDLE_TAG_NODE or BUNDLE_TAG_PROOF */
    uint64_t byte; /* where its frame starts */
    span bytes;    /* after the tag */
    unsigned height;
    record record;
} bundle_item;

/* Needs bundle_close whether or not it succeeds. */
sw_status bundle_open(const char *path, bundle *out, sw_error *error);
void bundle_close(bundle *b);

static inline bool bundle_has_more(const bundle *b)
{
    return b->ahead.at.leaf < b->checkpoint.size;
}

/* Checks that the frame is whole and in its place, but hashes nothing. */
sw_status bundle_next(bundle *b, bundle_item *out, sw_error *error);

/* Goes back to the first item. */
void bundle_rewind(bundle *b);

/* SW_CORRUPT if the file has been written to since it was opened. */
sw_status bundle_check_unchanged(const bundle *b, sw_error *error);

/* A record that bundle_next has passed, which lasts until the next call. False if it is not there.
 */
bool bundle_find(bundle *b, uint64_t number, record *out);

/* Reads the checkpoint that is in a file, alone or at the head of a bundle. `note` gets its text.
 */
sw_status bundle_load_checkpoint(const char *path, buffer *note, checkpoint *out, sw_error *error);

#endif
