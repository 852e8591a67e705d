/* One request against the ledger: its key first, then the rules, then the records. */
#ifndef SW_DAEMON_LEDGER_APPLY_REQUEST_H
#define SW_DAEMON_LEDGER_APPLY_REQUEST_H

#include "daemon/ledger/ledger.h"

typedef struct operation {
    record request;                         /* checked and authorized */
    uint8_t fingerprint[FINGERPRINT_BYTES]; /* of the request as it was sent */
} operation;

typedef enum outcome {
    OUTCOME_WRITTEN,
    OUTCOME_REPLAYED, /* the key named this request already */
    OUTCOME_UNCHANGED /* there is no record */
} outcome;

/* Appends the resulting record to `result` as a block, unless there is none. For a list of keys
 * the block is that of key_list_write. After a refusal the
 * caller must ledger_undo, and after success ledger_keep or ledger_undo. It starts with
 * ledger_forget_reads. */
sw_status apply_request(ledger *l, const caller *who, const operation *op, outcome *out,
                        buffer *result, sw_error *error);

/* A request of the daemon's own, with all rights and no key. A refusal has changed nothing. */
sw_status apply_request_as_daemon(ledger *l, const record *request, sw_error *error);

/* Finds a subject to read, making it first if it is a default generator and the caller may. The
 * caller ends with ledger_keep or ledger_undo, as above. */
sw_status find_subject_for(ledger *l, const caller *who, subject_kind kind, const char *name,
                           const char *device, const subject **out, sw_error *error);

#endif
