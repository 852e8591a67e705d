/* The whole result of verifying a bundle: one verdict, what it is about, and all that led to it. */
#ifndef SW_API_VERIFY_OUTCOME_H
#define SW_API_VERIFY_OUTCOME_H

#include "api/verify/provenance.h"
#include "api/verify/scan.h"

/* What is said of the bundle itself. */
typedef enum fact {
    FACT_SHA256,
    FACT_KEY,
    FACT_LEDGER,
    FACT_SCOPE,
    FACT_EXPORTED,
    FACT_VERIFIER,
    FACT_COUNT
} fact;

extern const char *const fact_names[FACT_COUNT];

typedef struct outcome {
    verdict verdict;
    buffer summary;           /* this and each fact end in a zero, and hold users' text as it is */
    buffer facts[FACT_COUNT]; /* empty where the bundle cannot be trusted to say */
    const report *report;
    const provenance *files;
} outcome;

/* Borrows from a finished scan and its files. Needs outcome_release whether or not it succeeds. */
sw_status outcome_reach(outcome *o, const scan *s, const provenance *files, sw_error *error);

/* A fact for people, or NULL if it is not known. */
const char *outcome_fact(const outcome *o, fact which);

sw_status outcome_publish(const outcome *o, sw_report *out, sw_error *error);
void outcome_release(outcome *o);

#endif
