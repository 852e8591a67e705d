/* Descriptions that wait to become receipts. One thread at a time. */
#ifndef SW_API_AUDITOR_PENDING_RECEIPTS_H
#define SW_API_AUDITOR_PENDING_RECEIPTS_H

#include "api/auditor/device_sums.h"
#include "api/auditor/draw_info.h"
#include "api/auditor/owned_ranges.h"

#include <seedwell/receipts.h>

enum {
    MAX_PENDING_RECEIPTS = DEVICE_SLOTS - 1
};

/* One allocation, with the texts that the description borrows, and `text` once it is pending. */
typedef struct entry {
    draw_info draw_info;
    holder holder;
    bool is_on_device;   /* its sums are, in the slot of its place in the list */
    draw_info_text text; /* made when it is first needed */
    char texts[];
} entry;

/* All zeros is empty. */
typedef struct pending_receipts {
    entry *entries[MAX_PENDING_RECEIPTS];
    size_t count;
    table devices;       /* of device_sums, by index */
    uint32_t generation; /* of the process that opened them */
} pending_receipts;

/* Copies the description and its texts; `source` need not end in a NUL. NULL if memory ran out. */
entry *entry_new(const draw_info *info, const holder *whose, size_t source_bytes);

/* Digests a tensor on a CUDA device, and waits for it. */
sw_status pending_receipts_digest_now(pending_receipts *pending, const sw_tensor *tensor,
                                      void *stream, digest *out, sw_error *error);

/* Queues the digest of the entry that will be added next, as device_sums_queue does. */
sw_status pending_receipts_digest_next(pending_receipts *pending, const sw_tensor *tensor,
                                       const sw_call *fill, void *stream, sw_error *error);

/* A receipt with only its holder's fields set. */
sw_receipt pending_receipts_receipt_of(const holder *whose);

/* The receipt of an entry that has its sums, which borrows from it. False if memory ran out. */
bool entry_receipt(entry *e, sw_receipt *out);

/* Receipts, with all that they point to but their holders' names. */
typedef struct receipt_batch {
    sw_receipt *receipts;
    entry **entries;
    size_t count;
} receipt_batch;

/* Empties the list, even if it fails. `out` needs receipt_batch_release either way. */
sw_status pending_receipts_pack(pending_receipts *pending, receipt_batch *out, sw_error *error);
void receipt_batch_release(receipt_batch *p);

void pending_receipts_release(pending_receipts *pending);

#endif
