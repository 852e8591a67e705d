/* What a worker thread has for its steps. */
#ifndef SW_DAEMON_SERVICE_WORKER_H
#define SW_DAEMON_SERVICE_WORKER_H

#include "daemon/ledger/ledger_secret.h"
#include "daemon/ledger/record_log.h"
#include "generator/model/outcome.h"

enum {
    WORKER_ENGINES = 16,
    WORKER_PLANS = 509
};

typedef struct worker {
    record_log record_log; /* on a read-only connection; a fault there fails the step */
    const ledger_secret *ledger_secret;
    /* Engines that it computed lately, so that the next draws of a state are a short skip away. */
    struct recent_engine {
        bool is_set;
        uint64_t seed, draws;
        sw_engine engine;
    } recent_engines[WORKER_ENGINES];
    /* Counts of large plans, which hold until a plan has another record. */
    struct recent_plan {
        uint64_t last_record;
        bool is_claim;
        mark_counts counts;
    } recent_plans[WORKER_PLANS];
} worker;

/* As record_engine. */
void worker_engine(worker *w, const record *r, sw_engine *out);

/* The engine of a state. False after a fault. */
bool worker_state_engine(worker *w, const generator_state *s, sw_engine *out);

#endif
