/* What the parts of the audit observer share. */
#ifndef SW_API_AUDITOR_AUDITOR_PRIVATE_H
#define SW_API_AUDITOR_AUDITOR_PRIVATE_H

#include "api/auditor/pending_receipts.h"
#include "api/auditor/source_digests.h"

#include "api/receipts/journal.h"

#include <seedwell/auditor.h>

#include <pthread.h>
#include <stdatomic.h>

enum {
    RECENT_SITES = 1 << 14
};

/* Only picked draws take it, so one serves every auditor. */
extern pthread_mutex_t auditors_lock;

struct sw_auditor {
    char *folder;
    uint64_t threshold; /* a draw whose hash is at most this is sampled */
    sw_observer_handle observers[2];
    _Atomic int users;                           /* the owner and the observers */
    _Atomic uint64_t recent_sites[RECENT_SITES]; /* a cache of `sites` */
    _Atomic bool has_counted_device_cursor;

    /* The lock guards the rest. */
    table sites;    /* that have had their first draw */
    table programs; /* whose text is in a receipt */
    bool quotes_source;
    source_digests sources;
    owned_ranges owned_ranges;
    pending_receipts pending_receipts;
    journal journal; /* of the pending receipts, but for those whose sums are on a device */
    uint64_t oldest_s;
    table uncovered; /* the counts of sw_auditors_count_uncovered, by kind and holder */
    sw_auditor *next_open;
    bool has_written;
    sw_error failure; /* the first since the last flush */
};

/* Keeps a failure for the next flush to report, and returns it. Takes the lock. */
sw_status auditor_remember(sw_auditor *a, sw_status status, const sw_error *error);

/* Leaves the one receipt that says that device cursors were drawn from. Takes the lock. */
void auditor_count_device_cursor(sw_auditor *a);

/* Between these two, sw_auditors_count_uncovered reaches the auditor. Each takes the lock. */
void uncovered_open(sw_auditor *a);
void uncovered_close(sw_auditor *a);

/* The observer's callbacks. */
bool auditor_pick(void *user, const sw_event *event);
sw_status auditor_start(void *user, const sw_event *event, void **context, sw_error *error);
sw_status auditor_end(void *user, const sw_event *event, void *context, sw_error *error);

/* ---- With the lock held ---- */

/* Where a draw starts, and whose it is; false if it is not held. */
bool auditor_locate(const sw_auditor *a, const sw_draw *draw, holder *whose, uint64_t *offset);

/* Whether this is the first time that the table is asked about `key`. */
bool auditor_is_first(table *seen, uint64_t key);

/* Writes the counts of uncovered draws that are waiting. */
sw_status uncovered_write(sw_auditor *a, sw_error *error);

/* To the folder. */
sw_status auditor_write(sw_auditor *a, const receipt_batch *p, sw_error *error);

#endif
