/* Audits: exporting a bundle, checking it offline, and regenerating its draws.
 * <seedwell/auditor.h> leaves the receipts that these replay. Every call is thread-safe. */
#ifndef SEEDWELL_AUDIT_H
#define SEEDWELL_AUDIT_H

#include <seedwell/client.h>
#include <seedwell/tensor.h>

/* Hears how far long work has got, many times a second. Any status but SW_OK ends the work. */
typedef struct sw_meter {
    sw_status (*show)(void *user, uint64_t done, uint64_t total, sw_error *error); /* or NULL */
    void *user;
} sw_meter;

/* ---- Asking the daemon. Each `out` that is text is the caller's to free(). ---- */

/* The one line that verifies the ledger's checkpoints. A restore changes it. */
SW_API sw_status sw_public_key(sw_client *client, char **out, sw_error *error);

/* The ledger's signed checkpoint as it stands now, to keep. */
SW_API sw_status sw_checkpoint(sw_client *client, char **out, sw_error *error);

/* Who held a seed, and which grants took `*offset` if that is not NULL. Gives JSON. */
SW_API sw_status sw_whois(sw_client *client, uint64_t seed, const uint64_t *offset, char **out,
                          sw_error *error);

/* A generator just after a record, or one of its states if `index` is not NULL. Gives JSON. */
SW_API sw_status sw_state_at(sw_client *client, const char *generator, const uint32_t *index,
                             uint64_t record, char **out, sw_error *error);

/* Give at most one of the five names; with none, the bundle holds the whole ledger. */
typedef struct sw_export_options {
    const char *name; /* whichever generator, plan or pool has it; SW_CONFLICT if several do */
    const char *generator, *plan, *pool, *prefix;
    /* Files of checkpoints, or earlier bundles, that the bundle is to prove that it extends. */
    const char *const *checkpoints;
    size_t checkpoint_count;
    sw_meter meter;
} sw_export_options;

typedef struct sw_exported {
    uint64_t record;  /* the export's own, the last that the bundle's checkpoint covers */
    uint64_t records; /* in its scope */
    uint64_t size_bytes;
} sw_exported;

/* Records the export in the ledger, and writes the file whole or not at all. `out` may be NULL. */
SW_API sw_status sw_export(sw_client *client, const sw_export_options *options, const char *path,
                           sw_exported *out, sw_error *error);

/* ---- Verifying ---- */

/* sw_bundle_records, sw_replay, sw_diff and sw_overlap give SW_CORRUPT unless a bundle's records
 * are complete and hash to its checkpoint. Call this first to learn who wrote that checkpoint: it
 * gives SW_CORRUPT unless one of the keys, each a line from sw_public_key, signed it. With no key,
 * or for a folder of receipts, `*unchecked` may get a static sentence to show with the result, and
 * otherwise gets NULL. */
SW_API sw_status sw_bundle_check_signature(const char *bundle, const char *const *public_keys,
                                           size_t count, const char **unchecked, sw_error *error);

/* sw_records for a bundle. */
SW_API sw_status sw_bundle_records(const char *bundle, const sw_record_query *query,
                                   sw_visitor *visit, void *user, sw_error *error);

typedef enum sw_check {
    SW_CHECK_INTACT,   /* whole, signed by the given key, and extending the given checkpoints */
    SW_CHECK_DISJOINT, /* no numbers were handed out twice, apart from declared reuse */
    SW_CHECK_ITEMS,    /* every item has succeeded, and no seed served two different commands */
    SW_CHECK_RECEIPTS, /* of draws: none is suspect, and those that this CPU can replay match */
    SW_CHECK_COUNT
} sw_check;

typedef enum sw_verdict {
    SW_NOT_CHECKED = 0,
    SW_PASS,
    SW_FAIL
} sw_verdict;

typedef struct sw_replay_options {
    /* Contiguous CPU tensors that draws took as arguments. Receipts find them by their digests. */
    const sw_tensor *inputs;
    size_t input_count;
    int threads; /* 0 means 1 */
    sw_meter meter;
} sw_replay_options;

typedef struct sw_verify_options {
    const char *public_key;         /* the key's line. Without it the records never pass */
    const char *const *checkpoints; /* files of checkpoints, or of bundles, kept earlier */
    size_t checkpoint_count;
    uint64_t replay_limit_bytes; /* a larger draw counts as not checked; 0 means 64 GiB */
    sw_replay_options replay;
} sw_verify_options;

typedef struct sw_report {
    sw_verdict verdicts[SW_CHECK_COUNT];
    char *json, *text; /* all the findings, for programs and for people */
} sw_report;

/* Gives SW_OK if it reached its verdicts, whatever they are: a damaged bundle is a verdict.
 * `options` may be NULL. */
SW_API sw_status sw_verify(const char *bundle, const sw_verify_options *options, sw_report *out,
                           sw_error *error);
SW_API void sw_report_free(sw_report *report);

typedef struct sw_audit_request {
    const char *bundle;
    sw_verify_options options;
    /* Results to trace, by their SHA-256, to the item, seeds and run that made each. */
    const char *const *files;
    size_t file_count;
    const char *html; /* where to write the report as a page, whatever its verdict; or NULL */
} sw_audit_request;

/* sw_verify, and more. `overall` is SW_FAIL if any check or file fails, and otherwise the verdict
 * of SW_CHECK_INTACT. The report's JSON and text say what made each file. */
SW_API sw_status sw_audit(const sw_audit_request *request, sw_report *out, sw_verdict *overall,
                          sw_error *error);

/* ---- Regenerating ---- */

#define SW_TO_THE_END (-1) /* as the stop of a slice */

typedef struct sw_replay_request {
    const char *bundle; /* where the receipt is; if NULL, `client` fetches it */
    sw_client *client;
    uint64_t record;        /* of a draw's receipt */
    const uint64_t *offset; /* the same call at another offset, such as another step's */
    const int64_t *slice;   /* start and stop, in flat indices of the whole tensor */
    sw_replay_options replay;
} sw_replay_request;

/* Writes the draw to a .npy file. `out` says whether it matches the receipt, which is not checked
 * for another offset or slice. For a native dropout the draw is its mask, true where it drops. */
SW_API sw_status sw_replay(const sw_replay_request *request, const char *path, sw_verdict *out,
                           sw_error *error);

/* ---- Comparing ---- */

typedef struct sw_comparison {
    bool found; /* a difference, or an overlap */
    char *json, *text;
} sw_comparison;

/* The first draw at which two runs part. Each is a bundle or a folder of receipts. */
SW_API sw_status sw_diff(const char *first, const char *second, sw_comparison *out,
                         sw_error *error);

/* The numbers that two bundles both hold, if any. They may be of different ledgers.
 * `meter` may be NULL. */
SW_API sw_status sw_overlap(const char *first, const char *second, const sw_meter *meter,
                            sw_comparison *out, sw_error *error);

SW_API void sw_comparison_free(sw_comparison *comparison);

#endif
