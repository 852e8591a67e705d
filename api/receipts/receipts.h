/* What the rest of the library needs of receipts: reading their files, and sending them. */
#ifndef SW_API_RECEIPTS_RECEIPTS_H
#define SW_API_RECEIPTS_RECEIPTS_H

#include "generator/model/record.h"

#include <seedwell/receipts.h>

#include <jansson.h>

#define RECEIPTS_SUFFIX ".json"
#define RECEIPTS_SYNCED ".synced" /* follows the suffix once the daemon has the file */

typedef sw_status receipt_visitor(void *user, const record *receipt, sw_error *error);

/* Whether a file is a journal, which may still grow, and not a finished receipt file. */
bool receipts_is_journal(const char *path);

/* Visits the receipts of either, each once it has been held against its checksum. SW_NOT_FOUND if
 * there is no such file. Every message names the path. */
sw_status receipts_read(const char *path, receipt_visitor *visit, void *user, sw_error *error);

/* Visits each receipt in a folder once, synced or not, even while tasks and syncs change it.
 * SW_NOT_FOUND if there is no folder. A bad file holds up no other: the call goes on, and then
 * gives SW_IO if a file could not be read, or else SW_CORRUPT. */
sw_status receipts_read_folder(const char *folder, receipt_visitor *visit, void *user,
                               sw_error *error);

bool receipts_is_synced(const char *path);

/* Whether a folder has a finished receipt file that no daemon has taken. */
bool receipts_has_unsynced(const char *folder);

/* A folder's receipt files and journals, with those of one item's runs from the oldest. */
typedef struct receipts_listing {
    struct dirent **entries;
    size_t count;
} receipts_listing;

sw_status receipts_list(const char *folder, bool with_synced, receipts_listing *out,
                        sw_error *error);
void receipts_listing_free(receipts_listing *listing);

/* These build a receipt file in `text`, which starts empty. It needs at least one receipt. */
void receipts_text_add(buffer *text, const record *receipt);
void receipts_text_end(buffer *text);

/* Visits the receipt under the key that its other fields give it. */
sw_status receipts_visit_keyed(record receipt, receipt_visitor *visit, void *user, sw_error *error);

/* Visits the records that these become, with their keys. */
sw_status receipts_describe(const sw_receipt *receipts, size_t count, receipt_visitor *visit,
                            void *user, sw_error *error);

/* The receipts of one run of a task, which has one for each seed that it used. */
typedef struct run_receipts {
    const sw_receipt *each;
    size_t count;
    span command, outputs; /* as a record holds them; either may be empty */
    uint64_t ended_us;     /* puts an item's files in order; may be 0 */
} run_receipts;

sw_status receipts_describe_run(const run_receipts *run, receipt_visitor *visit, void *user,
                                sw_error *error);

/* As sw_receipts_write and sw_receipts_send. */
sw_status receipts_write_run(const char *folder, const run_receipts *run, sw_error *error);
sw_status receipts_send_run(sw_client *client, const run_receipts *run, sw_sync_counts *counts,
                            sw_error *error);

/* sw_receipts_send, which adds to `counts` after a success. */
sw_status receipts_send(sw_client *client, const sw_receipt *receipts, size_t count,
                        sw_sync_counts *counts, sw_error *error);

/* sw_receipts_sync, which gives the object `plans` a member for each plan that a receipt names. */
sw_status receipts_sync(sw_client *client, const char *folder, bool again, json_t *plans,
                        sw_sync_counts *out, sw_error *error);

/* The same, but only `again` decides whether synced files are sent, whatever a restore has lost. */
sw_status receipts_send_folder(sw_client *client, const char *folder, bool again, json_t *plans,
                               sw_sync_counts *out, sw_error *error);

#endif
