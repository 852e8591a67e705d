#include "daemon/service/metrics.h"

#include <inttypes.h>
#include <sys/stat.h>

static const uint64_t bounds_us[LATENCY_BUCKETS] = {100,    250,     500,     1000,      2500,
                                                    5000,   10000,   25000,   50000,     100000,
                                                    250000, 1000000, 5000000, UINT64_MAX};

void metrics_count(metrics *m, sw_status status, uint64_t latency_us)
{
    size_t bucket = 0;
    while (latency_us > bounds_us[bucket])
        bucket++;
    m->answers[status]++;
    m->latencies[bucket]++;
    m->latency_total_us += latency_us;
}

void metrics_describe(buffer *out, const char *name, const char *type, const char *help)
{
    buffer_format(out, "# HELP seedwell_%s %s\n# TYPE seedwell_%s %s\n", name, help, name, type);
}

static void write_one(buffer *out, const char *name, const char *type, const char *help,
                      double value)
{
    metrics_describe(out, name, type, help);
    buffer_format(out, "seedwell_%s %.17g\n", name, value);
}

static void write_latencies(const metrics *m, buffer *out)
{
    metrics_describe(out, "request_duration_seconds", "histogram",
                     "From a request's headers to its answer.");
    uint64_t count = 0;
    for (size_t i = 0; i < LATENCY_BUCKETS; i++) {
        count += m->latencies[i];
        buffer_add_text(out, "seedwell_request_duration_seconds_bucket{le=\"");
        if (bounds_us[i] == UINT64_MAX)
            buffer_add_text(out, "+Inf");
        else
            buffer_format(out, "%g", (double)bounds_us[i] / 1e6);
        buffer_format(out, "\"} %" PRIu64 "\n", count);
    }
    buffer_format(out,
                  "seedwell_request_duration_seconds_sum %.6f\n"
                  "seedwell_request_duration_seconds_count %" PRIu64 "\n",
                  (double)m->latency_total_us / 1e6, count);
}

void metrics_write(const metrics *m, const service *s, buffer *out)
{
    metrics_describe(out, "requests_total", "counter",
                     "Requests answered, by ok or the problem's type.");
    for (sw_status status = SW_OK; status < SW_STATUS_COUNT; status++)
        buffer_format(out, "seedwell_requests_total{outcome=\"%s\"} %" PRIu64 "\n",
                      sw_status_name(status), m->answers[status]);
    write_latencies(m, out);
    write_one(out, "connections", "gauge", "Open connections.", (double)m->connections);
    write_one(out, "waiting_requests", "gauge", "Requests with the writer or a worker.",
              (double)m->jobs);
    write_one(out, "ledger_records", "gauge", "Durable records.", (double)s->records);
    write_one(out, "commits_total", "counter", "Commits that added records.", (double)s->commits);
    write_one(out, "commit_seconds_total", "counter", "Time spent in those commits.",
              (double)s->commit_us / 1e6);
    write_one(out, "store_failures_total", "counter", "Groups whose outcome was unknown.",
              (double)s->store_failures);
    struct stat log;
    if (!s->is_shared && fstatat(s->settings.folder->fd, DATABASE_FILE "-wal", &log, 0) == 0)
        write_one(out, "wal_bytes", "gauge",
                  "The size of SQLite's log, which a long query keeps growing.",
                  (double)log.st_size);
    write_one(out, "store_up", "gauge", "1 while the store works.", s->health != HEALTH_STORE_DOWN);
    write_one(out, "halted", "gauge", "1 while a ledger that has forked waits to be reopened.",
              s->health == HEALTH_HALTED);
}
