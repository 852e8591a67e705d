/* An HTTP request as the routes see it. */
#ifndef SW_DAEMON_ROUTES_REQUEST_H
#define SW_DAEMON_ROUTES_REQUEST_H

#include "api/wire/record_json.h"
#include "daemon/ledger/apply_request.h"
#include "daemon/routes/arena.h"
#include "daemon/service/metrics.h"
#include "daemon/service/service.h"
#include "generator/base/fail.h"
#include "generator/base/json_out.h"
#include "generator/model/scope.h"
#include "generator/model/skips.h"

enum {
    QUERY_LIMIT = 8,    /* parameters in one request */
    PAGE_DEFAULT = 100, /* entries in a page of a list */
    PAGE_LIMIT = 1000,
    PAGE_BYTES = 1 << 20, /* a page ends with the entry that takes it past this */
    PATH_BYTES = 1024,
    SKIPS_BYTES = 12 * SKIPS_LIMIT /* room for a run's skips as JSON */
};

#define CONTENT_TYPE_HTML "text/html; charset=utf-8"

typedef struct request request;

typedef struct route {
    const char *method, *path;
    /* Runs on the HTTP thread. It answers, refuses, or names the job's first step. */
    sw_status (*start)(request *r);
    subject_kind subject;
    record_kind kind;  /* of a mutation */
    const char *query; /* the parameters that it takes, with a space after each */
    bool is_public;
} route;

struct request {
    job job; /* first, so that a step can find its request */
    service *service;
    const metrics *metrics;
    const route *route;
    caller who;

    /* What was sent. */
    char *path;                /* its decoded segments, in the arena */
    const char *name, *device; /* from the path, where the route has them */
    uint64_t index;            /* the number in the path */
    struct {
        const char *name, *value;
    } query[QUERY_LIMIT];
    size_t query_count;
    const char *header_key; /* Idempotency-Key, as it came */
    bool is_key_ambiguous;  /* it came with parameters, or after another that differs */
    buffer body;

    /* The answer: 200 and JSON, unless the route says otherwise. */
    unsigned http_code;
    const char *content_type;
    buffer answer;

    /* What a route hands from one step to the next. */
    arena arena; /* holds the next three */
    json_t *json, *keep;
    operation *operations;
    size_t operation_count;
    const char *verbatim_key, **verbatim_keys; /* of one operation, or of each: idempotency.h */
    buffer results;
    subject subject; /* a copy */
    scope scope;
    checkpoint shown;
    uint64_t from, until, limit;
    bool wants_progress; /* in a list of plans, or in all its detail */
    unsigned wanted;     /* a bit for each kind of record, or mark of an item, that a page takes */
    struct {
        uint64_t seed, offset;
        uint64_t setter; /* the last record so far that gave the seed to a state */
    } whois;
};

static inline request *request_of(job *j)
{
    return (request *)j;
}

#define request_fail(r, status, ...) sw_fail(&(r)->job.error, status, __VA_ARGS__)

void request_release(request *r);

/* NULL if the query lacks it. */
const char *request_text(const request *r, const char *name);

/* Leaves `out` alone if the query lacks it. */
sw_status request_number(request *r, const char *name, uint64_t *out);
sw_status request_required_number(request *r, const char *name, uint64_t *out);

/* Leaves `out` alone if the query lacks it. */
sw_status request_flag(request *r, const char *name, bool *out);

/* Reads `limit` into the request. */
sw_status request_limit(request *r);

/* Reads `prefix` into the scope. One shorter than the caller's covers what the caller may see. */
sw_status request_read_prefix(request *r);

/* Parses the body into `json`. An empty body is an empty object. */
sw_status request_parse_body(request *r);

/* Checks that the caller may read the subject in the path, and goes on to the writer. */
sw_status request_read_subject(request *r, writer_step *step);

/* On the writer: finds the subject in the path, and copies one for a worker. */
sw_status request_find_subject(request *r, ledger *l, const subject **out);
sw_status request_copy_subject(request *r, const subject *s);

/* Adds a record as an object of its own, with all its fields but `left_out`. */
void request_write_record(request *r, const char *name, const record *written, uint64_t left_out);

#endif
