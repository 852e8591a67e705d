/* What an audit found: a verdict for each check, and the findings behind it. */
#ifndef SW_GENERATOR_AUDIT_REPORT_H
#define SW_GENERATOR_AUDIT_REPORT_H

#include "generator/base/buffer.h"

/* The first four are those of <seedwell/audit.h>, as are the verdicts. */
typedef enum check {
    CHECK_INTACT,
    CHECK_DISJOINT,
    CHECK_ITEMS,
    CHECK_RECEIPTS,
    CHECK_TABLES, /* of a store */
    CHECK_COUNT
} check;

typedef enum verdict {
    VERDICT_NOT_CHECKED,
    VERDICT_PASS,
    VERDICT_FAIL
} verdict;

typedef enum finding_kind {
    FINDING_FAULT,   /* fails its check */
    FINDING_WARNING, /* may be innocent, but only a person can tell */
    FINDING_REUSE,
    FINDING_REROLL,
    FINDING_RESTORE,
    FINDING_REPLAY, /* how a replay compares with its source */
    FINDING_RERUN,
    FINDING_UNCHECKED,
    FINDING_UNCOVERED,  /* work of which the records say nothing */
    FINDING_UNFINISHED, /* this and the next are a job's affair, and so no fault of a store */
    FINDING_FLAGGED,
    FINDING_KIND_COUNT
} finding_kind;

#define NO_RECORD UINT64_MAX

typedef struct finding {
    finding_kind kind;
    uint64_t record; /* or NO_RECORD */
    char *text;      /* UTF-8 with no control characters */
} finding;

typedef struct result {
    verdict verdict;
    char *summary;   /* NULL while the check has no part in the report */
    buffer findings; /* the first of each kind, up to a limit */
    uint64_t counts[FINDING_KIND_COUNT];
    uint64_t omitted;
} result;

/* All zeros is an empty report. */
typedef struct report {
    result results[CHECK_COUNT];
    bool failed; /* memory ran out, so no verdict can be trusted */
} report;

/* A check's label and verdict, at the start of a line of text. */
#define REPORT_COLUMNS "%-8s  %-11s  "

/* Names are for programs, and labels for people. Runs leave receipts too, so the label of the check
 * on the receipts of draws is "draws". */
extern const char *const check_names[CHECK_COUNT], *const check_labels[CHECK_COUNT];
extern const char *const verdict_names[VERDICT_FAIL + 1];
extern const char *const finding_names[FINDING_KIND_COUNT];

/* The arguments may hold any bytes. */
void report_add(report *r, check which, finding_kind kind, uint64_t number, const char *format, ...)
    __attribute__((format(printf, 5, 6)));

/* Whether report_add would list one more, and not only count it. */
bool report_has_room(const report *r, check which, finding_kind kind);

/* Ends the text with a zero and returns it, or "" if memory has run out. */
const char *report_phrase(report *r, buffer *text);

/* Gives a check its verdict, which a fault overrides. */
void report_conclude(report *r, check which, verdict unless_faulty, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* Records that are not intact prove nothing, so this drops what the checks up to `last` found. */
void report_abandon(report *r, check last);

static inline bool report_has_fault(const report *r, check which)
{
    return r->results[which].counts[FINDING_FAULT];
}

static inline const finding *result_finding(const result *r, size_t index)
{
    return index < r->findings.size / sizeof(finding) ? (finding *)r->findings.data + index : NULL;
}

/* Appends the report for people, in whole lines. */
void report_write_text(const report *r, buffer *out);

void report_release(report *r);

#endif
