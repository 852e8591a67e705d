/* A ledger's secret, and what follows from it.
 *
 * An origin is seedwell/LEDGER/TIME, both in 16 hexadecimal digits: the first stays for ever, and
 * the second is when the ledger was made or last restored. Each origin has its own signing key,
 * derived from the secret. So a state folder that was rolled back to before a restore can still
 * tell that a checkpoint of the later origin is genuine. */
#ifndef SW_IDENTITY_H
#define SW_IDENTITY_H

#include "ledger/checkpoint.h"
#include "store/store.h"

typedef struct identity {
    uint8_t secret[32];
} identity;

/* False if the store has no secret yet. */
bool identity_load(store *s, identity *out);
void identity_save(store *s, const identity *id);

/* Only a live store is served from. Any copy starts out as a mere copy. */
#define PURPOSE_LIVE "live"
#define PURPOSE_COPY "copy"
#define PURPOSE_MOVED "moved"

bool identity_has_purpose(store *s, const char *purpose);
void identity_set_purpose(store *s, const char *purpose);

/* Keeps the hashes of callers' keys and names out of their hands. */
uint64_t identity_hash_seed(const identity *id);

void identity_origin(const identity *id, uint64_t time_us, char out[ORIGIN_BYTES + 1]);

/* Both are false if libcrypto fails. */
bool identity_public_key(const identity *id, const char *origin, public_key *out);
bool identity_sign(const identity *id, const checkpoint *c, buffer *note);

#endif
