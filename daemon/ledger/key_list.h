/* The books of one request with a list of keys: which keys repeat, which are still to be granted,
 * and the grant of each. */
#ifndef SW_DAEMON_LEDGER_KEY_LIST_H
#define SW_DAEMON_LEDGER_KEY_LIST_H

#include "generator/model/key_run.h"

typedef struct listed_key {
    const char *text;
    uint32_t first;  /* where the list first has this key */
    uint32_t source; /* where its grant's record starts in `sources`, plus 1; 0 while it has none */
    uint64_t offset;
} listed_key;

typedef struct key_list {
    size_t count;
    listed_key keys[KEYS_LIMIT];
    size_t granted;       /* no key before this place is waiting for a grant */
    buffer waiting;       /* the keys that the ledger lacks, as texts */
    buffer sources;       /* as blocks: what an answer says of each record */
    uint64_t last_record; /* of the sources */
    uint32_t last_source;
} key_list;

/* `keys` has passed check_grant, and must outlive the list. */
void key_list_init(key_list *list, span keys);
void key_list_release(key_list *list);

/* Settles a key's first place: with the grant that it has had alone, or with NULL as waiting. */
void key_list_settle(key_list *list, size_t place, const record *grant);

/* Shares a new record out to the first keys that wait. Returns how many bytes of `waiting` they
 * are. */
size_t key_list_share(key_list *list, const record *made);

/* Appends one block that holds a block for each run of neighbouring keys with neighbouring grants
 * in one record. Each is a record with the first key's `offset`, and the `count` of keys. */
void key_list_write(const key_list *list, buffer *out);

#endif
