/* What the HTTP thread counts, and the Prometheus text for that and for the writer. */
#ifndef SW_DAEMON_SERVICE_METRICS_H
#define SW_DAEMON_SERVICE_METRICS_H

#include "daemon/service/service.h"

enum {
    LATENCY_BUCKETS = 14
};

typedef struct metrics {
    uint64_t answers[SW_STATUS_COUNT];
    uint64_t latencies[LATENCY_BUCKETS], latency_total_us;
    uint64_t connections, jobs;
} metrics;

void metrics_count(metrics *m, sw_status status, uint64_t latency_us);
void metrics_write(const metrics *m, const service *s, buffer *out);

/* Starts the family seedwell_NAME. */
void metrics_describe(buffer *out, const char *name, const char *type, const char *help);

#endif
