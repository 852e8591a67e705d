/* The tokens that are valid now, where the HTTP thread can look them up without the store. */
#ifndef SW_DAEMON_SERVICE_TOKENS_H
#define SW_DAEMON_SERVICE_TOKENS_H

#include "daemon/ledger/ledger.h"

#include <pthread.h>

#define TOKEN_REFUSAL                                                                             \
    "this token is unknown or revoked, or has been off since the ledger was restored, copied or " \
    "rolled back: an admin can then run 'seedwell token enable'"

typedef struct tokens {
    pthread_mutex_t lock;
    buffer sorted; /* by hash */
} tokens;

#define TOKENS_INIT ((tokens){.lock = PTHREAD_MUTEX_INITIALIZER})

/* Reading is done inside a group, and publishing, which takes over `list`, once that is durable. */
void tokens_read(ledger *l, buffer *list);
void tokens_publish(tokens *t, buffer *list);

/* By the hash of the secret. `out` may be NULL. */
bool tokens_find(tokens *t, const hash256 *sha256, caller *out);

/* The record that made the token whose secret has this hash, even if it was revoked since. */
bool tokens_find_record(state_access *sa, const hash256 *sha256, record *out);

#endif
