/* A ledger that is open for writing: its records, tree, keys and subjects, over one store.
 *
 * Work happens in groups, from ledger_begin to ledger_commit. Each record is applied as it is
 * appended, so the next request sees it, but nothing learnt in a group may leave the process until
 * its commit has succeeded. A failed commit may have happened all the same. The ledger is then only
 * good for closing, and opening it again finds out from the disk.
 *
 * One thread at a time uses a ledger. Failures become its store's fault, which fails the commit. */
#ifndef SW_DAEMON_LEDGER_LEDGER_H
#define SW_DAEMON_LEDGER_LEDGER_H

#include "daemon/ledger/ledger_secret.h"
#include "daemon/ledger/rows.h"
#include "daemon/store/role.h"

typedef struct ledger ledger;

/* Hears of each record as it is appended, and of those that other daemons wrote. */
typedef struct ledger_listener {
    void (*on_record)(void *context, const record *r);
    void *context;
} ledger_listener;

/* Opens and recovers a ledger. With STORE_CREATE an empty store becomes a new ledger, or, if
 * `copies` is given, one with that ledger's secret and no records, ready for ledger_replay. */
sw_status ledger_open(const char *location, store_mode mode, const ledger_secret *copies,
                      ledger **out, sw_error *error);
void ledger_close(ledger *l);
void ledger_listen(ledger *l, ledger_listener listener);

void ledger_begin(ledger *l);
sw_status ledger_commit(ledger *l, sw_error *error);

/* For those who copy a ledger: whether the open group is large enough to commit. */
bool ledger_is_group_full(const ledger *l);

/* Whether an empty group would get on with writing what is behind. */
bool ledger_has_work(const ledger *l);

/* The subjects' rows hold all that the records below this number did. */
uint64_t ledger_flushed_until(const ledger *l);

store *ledger_store(ledger *l);
state_access *ledger_access(ledger *l);
const ledger_secret *ledger_get_secret(const ledger *l);

/* How many records there are, with those of the open group. */
uint64_t ledger_size(const ledger *l);

/* As rows_list, with each subject as it is now. One made in the open group may be left out. */
size_t ledger_list(ledger *l, subject_kind kind, const char *prefix, const subject *after,
                   listed_subject *out, size_t capacity);

/* The subject of kind SUBJECT_LEDGER. NULL after a fault. */
const subject *ledger_subject(ledger *l);

/* Gives a record its numbers, links, time and restore count, and appends it. */
void ledger_append(ledger *l, record *r);

/* The canonical bytes of what ledger_append last appended. */
span ledger_last_bytes(const ledger *l);

/* Appends a record of another copy of this ledger, as it is. */
void ledger_replay(ledger *l, span bytes);

/* Starts a new origin, which seals every generator, pool, plan and token. `flag` is FLAG_RESTORE or
 * FLAG_FORK, and `reason` may be NULL. */
void ledger_append_origin(ledger *l, const char *flag, const char *reason);

/* The name of the ledger's origin. Later origins sort after earlier ones. */
const char *ledger_origin(ledger *l);

/* The root of the first `size` records. False unless they are all committed. */
bool ledger_root(ledger *l, uint64_t size, hash256 *out);

/* Whether the ledger had this root at this size. The origin is not compared. */
bool ledger_contains(ledger *l, const checkpoint *c);

/* The record that the key of `request` names within its subject. Of a run of keys, it gives only
 * that key's part. */
bool ledger_find_key(ledger *l, const record *request, record *out);

/* The same for each of the request's `keys` in order, until a visit fails. `found` is NULL for a
 * new key. It calls ledger_forget_reads between visits. */
typedef sw_status key_visitor(void *context, size_t place, const record *found);
sw_status ledger_find_keys(ledger *l, const record *request, key_visitor *visit, void *context);

/* Ends the life of the records that the rules have read. */
void ledger_forget_reads(ledger *l);

/* All that is appended after ledger_mark is taken back by ledger_undo, or kept by ledger_keep.
 * Marking twice is the same as once, and the other two do nothing without a mark. Each of those two
 * also calls ledger_forget_reads. */
void ledger_mark(ledger *l);
void ledger_undo(ledger *l);
void ledger_keep(ledger *l);

#endif
