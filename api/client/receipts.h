/* What syncing a folder needs of receipt files. */
#ifndef SW_RECEIPTS_H
#define SW_RECEIPTS_H

#include "buffer.h"

#include <seedwell/receipts.h>

#include <jansson.h>

#define RECEIPTS_SUFFIX ".json"

enum {
    RECEIPTS_FILE_BYTES = 64 << 20,
    /* What the daemon takes in one batch, with room for the wrapping. */
    BATCH_OPERATIONS = 1024,
    BATCH_BYTES = 1000 << 10
};

/* Checks a file's text, and gives its receipts as an array of a batch's operations. */
sw_status receipts_read(span text, json_t **out, sw_error *error);

/* Sends them in as many batches as it takes, and after a success adds them to `counts`. */
sw_status receipts_send(sw_client *client, const json_t *operations, sw_sync_counts *counts,
                        sw_error *error);

/* The same for receipts that are in no file. */
sw_status receipts_send_counted(sw_client *client, const sw_receipt *receipts, size_t count,
                                sw_sync_counts *counts, sw_error *error);

#endif
