/* Reads the states of a plan's items from the indexes, on a worker. Failures become the store's
 * fault. */
#ifndef SW_DAEMON_ROUTES_PLAN_READER_H
#define SW_DAEMON_ROUTES_PLAN_READER_H

#include "daemon/service/service.h"
#include "generator/model/outcome.h"
#include "generator/model/plan.h"
#include "generator/model/state_access.h"

/* Goes through one index of a plan in order, a page at a time. */
typedef struct index_cursor {
    index_kind kind;
    bool is_last_page;
    size_t at, count;
    index_entry page[256];
} index_cursor;

/* A copy of a record, which outlasts the next read of the log. */
typedef struct held_record {
    buffer bytes;
    record fields;
} held_record;

typedef struct plan_reader {
    record_log *log;
    const subject *plan;
    held_record first; /* the record that made the plan */
    held_record run;   /* the one that added the item last asked for */
    span names;        /* of that run's items, from `named_item` on */
    uint64_t named_item;
    uint64_t first_item, end_item;
    size_t width;
    index_cursor exits, rerolls;
} plan_reader;

/* Needs plan_reader_close, even if it gives false. */
bool plan_reader_open(plan_reader *p, record_log *log, const subject *plan);
void plan_reader_close(plan_reader *p);

/* What the indexes say of one seed. Each number is a record's, or 0. */
typedef struct seed_outcome {
    marks marks;
    uint64_t run, conflict, reroll;
} seed_outcome;

/* The items that these two are given never fall. The first finds the next that has a receipt or a
 * reroll, or else `end_item`. The second fills in an outcome for each seed. */
uint64_t plan_reader_next(plan_reader *p, uint64_t item);
marks plan_reader_item(plan_reader *p, uint64_t item, seed_outcome *seeds);

/* The run that added the item to the plan, valid until the next call. NULL after a fault. `name`
 * gets the item's, or NULL. It is quickest for items in order. */
const record *plan_reader_run(plan_reader *p, uint64_t item, const char **name);

/* The counts of a whole plan. The worker remembers those that took long. */
mark_counts plan_reader_count(worker *w, const subject *plan, bool *is_claim);

#endif
