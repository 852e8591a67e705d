/* The audit observer: it leaves receipts for a sample of this process's draws, direct or in
 * programs, from which sw_verify and sw_replay can regenerate them.
 *
 * It notes draws from what it holds: each grant taken while it exists, and whatever it is told of.
 * It picks each call site's first draw, and the rest by a hash of seed and offset, so two runs pick
 * the same ones. The host never sees the offset of a draw from a device cursor, so for all of those
 * it leaves one receipt, which says only that there were some.
 * Each receipt of a CPU draw is in a journal in the folder before the draw returns, so a kill loses
 * none.
 * Every call but sw_auditor_free is thread-safe. */
#ifndef SEEDWELL_AUDITOR_H
#define SEEDWELL_AUDITOR_H

#include <seedwell/cursor.h>
#include <seedwell/program.h>

typedef struct sw_auditor sw_auditor;

typedef struct sw_auditor_options {
    const char *folder;    /* for receipt files; it is made when the first draw is noted */
    uint32_t one_in;       /* the sample after each site's first draw; 0 means 100 */
    bool this_thread_only; /* as in sw_observer */
} sw_auditor_options;

SW_API sw_status sw_auditor_new(const sw_auditor_options *options, sw_auditor **out,
                                sw_error *error);

/* Writes what is waiting to the folder. To hear of a failure, flush first. */
SW_API void sw_auditor_free(sw_auditor *auditor);

/* A receipt gives its call site as a line, a column and the SHA-256 of the program or file. After
 * this it also has the file's path, and a program's text. Those stay in the ledger for ever, and
 * any token that may read the generator or plan can read them. */
SW_API void sw_auditor_quote_source(sw_auditor *auditor);

SW_API sw_status sw_auditor_hold_item(sw_auditor *auditor, const sw_item *item, sw_error *error);
SW_API sw_status sw_auditor_hold_grant(sw_auditor *auditor, const char *generator,
                                       const sw_grant *grant, sw_error *error);

/* Holds the cursor's current grant or its item, from where the cursor was opened. That includes
 * offsets which it has handed out already, since they may not have been drawn from yet. */
SW_API sw_status sw_auditor_hold_cursor(sw_auditor *auditor, const sw_cursor *cursor,
                                        sw_error *error);

/* Takes the place of the last engine grant, and must come before any draw from it. A paddle-cpu
 * draw is noted if its `engine_draws_left` counts down this grant. */
SW_API sw_status sw_auditor_hold_engine(sw_auditor *auditor, const char *generator,
                                        const sw_engine_grant *grant, sw_error *error);

/* The same for `count` draws of an engine that was seeded with the item's seed, after its first
 * `draws`. */
SW_API sw_status sw_auditor_hold_item_engine(sw_auditor *auditor, const sw_item *item,
                                             uint64_t draws, uint64_t count, sw_error *error);

/* sw_call_stream, with one receipt for the whole range if the draw is from something held.
 * `auditor` may be NULL. */
SW_API sw_status sw_auditor_stream(sw_auditor *auditor, const sw_call *call, int64_t start,
                                   int64_t stop, sw_piece_sink *sink, void *user, sw_error *error);

/* Tells every auditor of the process that another library has made one draw itself, of the kind
 * `what`. sw_verify and sw_diff name these as not covered, with their count. They go on record
 * under the generator or item that holds the seed and offset of `near`, or else under what was held
 * last. */
SW_API sw_status sw_auditors_count_uncovered(const char *what, const sw_draw *near,
                                             sw_error *error);
SW_API bool sw_auditors_are_open(void);

/* Writes the waiting receipts to the folder, as it does by itself after 4,096 or a minute. With a
 * `client` it sends them instead, and syncs the folder if it has written there; if the daemon does
 * not take them, they go to the folder and the call fails. It also reports the first draw since the
 * last flush that could not be noted. `flagged` may be NULL, and otherwise gets the count of those
 * sent that the daemon found suspect. */
SW_API sw_status sw_auditor_flush(sw_auditor *auditor, sw_client *client, uint64_t *flagged,
                                  sw_error *error);

#endif
