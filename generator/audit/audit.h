/* The checks that a bundle and a store share. They see records once, in ledger order, and do no
 * I/O. Whoever feeds them proves that the records are the ledger's, and concludes CHECK_INTACT. */
#ifndef SW_GENERATOR_AUDIT_AUDIT_H
#define SW_GENERATOR_AUDIT_AUDIT_H

#include "generator/audit/issued_ranges.h"
#include "generator/audit/items.h"
#include "generator/model/subject.h"
#include "generator/proofs/checkpoint.h"

typedef struct audited_subject {
    struct held_seed *last_seed;
    subject subject;
    kept_plan *plan; /* NULL unless it is one */
    plan_items items;
} audited_subject;

/* A receipt, and what the records before it say of it. */
typedef struct judged_receipt {
    const record *receipt;
    const audited_subject *owner;
    const record *source; /* the grant or run that gave all that it speaks of; NULL if none did */
    size_t seed_index;
} judged_receipt;

/* Set the first five, and leave the rest zero. */
typedef struct audit {
    void *context;
    /* Reads a record that has been added, if it has. `out` must last until the next call. */
    bool (*read)(void *context, uint64_t number, record *out);
    /* Regenerates a draw that is within `source`, and reports what it finds. NULL if it cannot. */
    verdict (*replay)(void *context, const record *receipt, const record *source);
    /* Hears of each receipt that has an exit status. May be NULL. */
    void (*see_job)(void *context, const judged_receipt *r);
    /* A store is judged on what its daemon did. So a plan that is unfinished, or a receipt that the
     * daemon flagged, is listed but is no fault. */
    bool is_store;

    report report;
    issued_ranges issued_ranges;
    table subjects;  /* of audited_subject */
    table draws;     /* a hash of each draw's first digest */
    table noted;     /* the grants and items that have a draw's receipt */
    record last_run; /* that a receipt named */
    uint64_t records, local_grants, noted_grants, noted_items;
    uint64_t replays[VERDICT_FAIL + 1], flagged; /* receipts */
} audit;

/* With many subjects, most of an audit's time would be spent waiting for memory. So call this with
 * false and then with true, each some 100 ns of other work ahead of audit_add. */
void audit_prefetch(const audit *a, const record *r, bool is_next);

/* False, with a fault under CHECK_INTACT, if the record does not follow from those before it.
 * Also false if memory has run out. */
bool audit_add(audit *a, const record *r);

/* The subject of a record, and the plan of a name; NULL if no record of it has been added. */
const audited_subject *audit_find(const audit *a, const record *r);
const audited_subject *audit_find_plan(const audit *a, const char *name);

/* The next plan, oldest first, or the first for NULL. NULL after the last. */
audited_subject *audit_next_plan(const audit *a, audited_subject *after);

/* Gives the verdicts on grants, items and receipts. `last` is the newest record of the ledger. */
void audit_conclude(audit *a, const record *last);

/* Holds a checkpoint that was kept against `root`, the ledger's own at that size. */
void audit_compare_root(report *out, const checkpoint *kept, const char *origin, hash256 root);

/* Reports a checkpoint that the ledger of this origin does not extend. */
void audit_report_fork(report *out, const checkpoint *kept, const char *origin);

/* Undoes what editors and mail do to a saved checkpoint: a byte order mark, carriage returns, and
 * white space at its start and at the ends of its lines. */
void audit_tidy_note(buffer *note);

void audit_release(audit *a);

#endif
