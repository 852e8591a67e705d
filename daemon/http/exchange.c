/* One request and its answer: headers, token, body, the route, and the response.
 *
 * libmicrohttpd calls the handler for the headers, for each piece of the body, once at the end, and
 * once more after a resume. An answer queued on the first call closes the connection, so a request
 * that is refused early is still read to its end, unless that is far away or cannot be trusted.
 *
 * A request that waits for its job is at first only parked: the handler returns with no answer, and
 * is called again on each pass. Suspending and resuming would cost four system calls, a quarter of
 * a grant, so that is kept for the jobs that turn out slow. */
#include "daemon/http/server_private.h"

#include "api/wire/problem.h"
#include "daemon/routes/routes.h"
#include "generator/base/clock.h"
#include "generator/base/text.h"

#include <stdlib.h>
#include <strings.h>

enum {
    BODY_BYTES = 1 << 20,
    DISCARD_BYTES = 16 << 20, /* of a refused body, so that its sender gets to read the refusal */
    /* While this much is held, only small bodies get in. Parsed JSON is up to 20 times its text. */
    HELD_BYTES = 16 << 20,
    SMALL_BYTES = 1024,
    PARKED_MS = 20
};

typedef struct exchange {
    request request; /* first, so that a job can find its exchange */
    server *server;
    struct MHD_Connection *http; /* NULL if it closed while the job was out */
    connection *connection;
    uint64_t started_us;
    size_t body_bytes;
    bool is_started, must_close;
    enum {
        WAITING_NOT,
        WAITING_PARKED,
        WAITING_SUSPENDED
    } waiting; /* for its job */
    hash256 token;
    tree_head head;
    char allowed[32];
    struct {
        const char *authorization, *length;
        unsigned framings; /* Content-Length and Transfer-Encoding lines */
        bool expects_continue;
    } headers;
} exchange;

static sw_error *error_of(exchange *x)
{
    return &x->request.job.error;
}

static void drop_body(exchange *x)
{
    x->server->held_bytes -= x->request.body.size;
    buffer_free(&x->request.body);
}

static enum MHD_Result read_header(void *context, enum MHD_ValueKind kind, const char *name,
                                   size_t name_size, const char *value, size_t value_size)
{
    (void)kind;
    exchange *x = context;
#define IS(text) (name_size == sizeof(text) - 1 && strcasecmp(name, text) == 0)
    if (IS("Authorization")) {
        x->headers.authorization = value;
    } else if (IS("Content-Length")) {
        x->headers.length = value;
        x->headers.framings++;
    } else if (IS("Transfer-Encoding")) {
        x->headers.framings += strcasecmp(value, "chunked") == 0 ? 1 : 2;
    } else if (IS("Idempotency-Key")) {
        x->request.is_key_ambiguous |=
            x->request.header_key && strcmp(x->request.header_key, value) != 0;
        x->request.header_key = value;
    } else if (IS(TREE_HEAD_HEADER)) {
        x->head = tree_head_from(value, value_size);
        x->request.job.head = &x->head;
    } else if (IS("Expect")) {
        x->headers.expects_continue = true;
    } else if (name[strcspn(name, " \t")]) {
        /* A proxy in front may take "Content-Length :" for the real thing. */
        x->headers.framings += 2;
    }
#undef IS
    return MHD_YES;
}

static enum MHD_Result read_parameter(void *context, enum MHD_ValueKind kind, const char *name,
                                      const char *value)
{
    (void)kind;
    request *r = context;
    /* Both lie in the connection's own buffer, where libmicrohttpd would have decoded them. */
    if (r->query_count == QUERY_LIMIT || !value || !routes_unescape((char *)name) ||
        !routes_unescape((char *)value)) {
        error_set(&r->job.error, SW_INVALID,
                  "the query must be at most %d pairs of name=value, with no NUL", QUERY_LIMIT);
        return MHD_NO;
    }
    r->query[r->query_count].name = name;
    r->query[r->query_count++].value = value;
    return MHD_YES;
}

static sw_status authenticate(exchange *x)
{
    const char *header = x->headers.authorization;
    if (!header || strncasecmp(header, "Bearer ", 7) != 0)
        return sw_fail(
            error_of(x), SW_UNAUTHORIZED,
            "send a token as 'Authorization: Bearer TOKEN'. The first one is admin.token "
            "in the daemon's state folder");
    const char *secret = header + 7 + strspn(header + 7, " ");
    service *svc = x->server->service;
    x->token = sha256_of(NULL, 0, secret, strlen(secret));
    if (tokens_find(&svc->tokens, &x->token, &x->request.who))
        x->request.job.token = &x->token;
    else if (!svc->is_shared || !x->request.route)
        return sw_fail(error_of(x), SW_UNAUTHORIZED, TOKEN_REFUSAL);
    return SW_OK;
}

/* Another daemon may have just made the token. By the time that this step runs, the writer has
 * caught up; the request then starts again. */
static sw_status identify(job *j, ledger *l)
{
    (void)l;
    exchange *x = (exchange *)j;
    x->is_started = false;
    return tokens_find(&x->request.service->tokens, &x->token, &x->request.who)
               ? SW_OK
               : sw_fail(&j->error, SW_UNAUTHORIZED, TOKEN_REFUSAL);
}

static sw_status start_route(exchange *x)
{
    job *j = &x->request.job;
    if (j->token || x->request.route->is_public)
        return routes_start(&x->request);
    j->token = &x->token;
    return job_then_writer(j, identify);
}

/* A lost run comes back in one request, with all its skips. */
static bool may_hold_run(const request *r)
{
    return access_is_root(&r->who) && r->route && r->route->kind == RECORD_REOPEN &&
           r->route->subject == SUBJECT_PLAN;
}

static size_t body_limit(const exchange *x)
{
    return may_hold_run(&x->request) ? BODY_BYTES + SKIPS_BYTES : BODY_BYTES;
}

static bool is_too_much(const exchange *x, uint64_t body_bytes)
{
    return body_bytes > SMALL_BYTES && !may_hold_run(&x->request) &&
           x->server->held_bytes - x->request.body.size + body_bytes > HELD_BYTES;
}

static sw_status refuse_body(exchange *x)
{
    return sw_fail(error_of(x), SW_TOO_LARGE, "the body is larger than %zu bytes", body_limit(x));
}

static sw_status refuse_load(exchange *x)
{
    x->server->lacked_room = true;
    return sw_fail(error_of(x), SW_UNAVAILABLE, "the daemon is %s, and did nothing: retry",
                   x->server->is_draining ? "stopping" : "overloaded");
}

static sw_status read_head(exchange *x, const char *method, const char *path)
{
    request *r = &x->request;
    MHD_get_connection_values_n(x->http, MHD_HEADER_KIND, read_header, x);
    uint64_t length = 0;
    const char *text = x->headers.length;
    if (x->headers.framings > 1 || (text && !text_to_u64(text, strlen(text), &length))) {
        x->must_close = true;
        return sw_fail(error_of(x), SW_INVALID,
                       "the headers must give one Content-Length, or Transfer-Encoding: chunked");
    }
    sw_status status = routes_match(r, method, path, x->allowed);
    if ((status || !r->route->is_public) && authenticate(x))
        status = SW_UNAUTHORIZED;
    if (!status && length > body_limit(x))
        status = refuse_body(x);
    if (!status && (x->server->is_draining || is_too_much(x, length)))
        status = refuse_load(x);
    if (status) {
        x->must_close = length > DISCARD_BYTES || x->headers.expects_continue;
        return status;
    }
    if (!r->route->is_public)
        MHD_get_connection_values(x->http, MHD_GET_ARGUMENT_KIND, read_parameter, r);
    return error_of(x)->status;
}

static void read_body(exchange *x, const char *piece, size_t size)
{
    x->body_bytes += size;
    if (error_of(x)->status)
        return;
    if (x->body_bytes > body_limit(x)) {
        refuse_body(x);
    } else if (is_too_much(x, x->body_bytes)) {
        refuse_load(x);
    } else {
        buffer_add(&x->request.body, piece, size);
        if (x->request.body.failed)
            error_set(error_of(x), SW_NO_MEMORY, "out of memory");
        else
            x->server->held_bytes += size;
    }
    if (error_of(x)->status)
        drop_body(x);
    x->connection->upload_ms = x->request.body.size ? x->server->now_ms : 0;
}

static bool add_headers(const exchange *x, struct MHD_Response *response)
{
    const request *r = &x->request;
    sw_status status = r->job.error.status;
    const char *type = status            ? "application/problem+json"
                       : r->content_type ? r->content_type
                                         : "application/json";
    const char *name = NULL, *value = NULL;
    if (status == SW_UNAUTHORIZED) {
        name = "WWW-Authenticate";
        value = "Bearer";
    } else if (status == SW_BAD_METHOD) {
        name = "Allow";
        value = x->allowed;
    } else if (problem_http_code(status) == 503) {
        name = "Retry-After";
        value = "1";
    } else if (r->content_type && strcmp(r->content_type, CONTENT_TYPE_HTML) == 0) {
        name = "Content-Security-Policy";
        value = "default-src 'none'; connect-src 'self'; script-src 'unsafe-inline'; style-src "
                "'unsafe-inline'; img-src data:; form-action 'none'; frame-ancestors 'none'; "
                "require-trusted-types-for 'script'";
    }
    return MHD_add_response_header(response, "Content-Type", type) &&
           (!name || MHD_add_response_header(response, name, value)) &&
           (!r->job.has_shown_head || !*x->head.text ||
            MHD_add_response_header(response, TREE_HEAD_HEADER, x->head.text)) &&
           (!(x->must_close || x->server->is_draining) ||
            MHD_add_response_header(response, "Connection", "close"));
}

/* If this fails the connection is closed, which tells a client that the outcome is unknown. */
static enum MHD_Result respond(exchange *x)
{
    request *r = &x->request;
    sw_status status = r->job.error.status;
    x->connection->is_answering = true;
    x->connection->upload_ms = 0;
    if (status) {
        buffer_free(&r->answer);
        problem_write(&r->answer, &r->job.error);
    }
    if (r->answer.failed)
        return MHD_NO;
    /* Being told the origin is a step of a client's first request, and no failure. */
    if (!r->job.has_shown_head || !tree_head_is_bare(&x->head))
        metrics_count(&x->server->metrics, status, monotonic_us() - x->started_us);

    struct MHD_Response *response =
        MHD_create_response_from_buffer(r->answer.size, r->answer.data, MHD_RESPMEM_PERSISTENT);
    if (!response)
        return MHD_NO;
    unsigned code = status || !r->http_code ? problem_http_code(status) : r->http_code;
    enum MHD_Result result =
        add_headers(x, response) ? MHD_queue_response(x->http, code, response) : MHD_NO;
    MHD_destroy_response(response);
    return result;
}

static void release(exchange *x)
{
    drop_body(x);
    x->server->service->answer_bytes -= x->request.job.counted_bytes;
    request_release(&x->request);
    free(x);
}

static void come_back(job *j)
{
    exchange *x = (exchange *)j;
    server *s = x->server;
    s->metrics.jobs--;
    s->parked -= x->waiting == WAITING_PARKED;
    if (!x->http) {
        release(x);
        return;
    }
    if (x->waiting == WAITING_SUSPENDED) {
        MHD_resume_connection(x->http);
        s->has_resumed = true;
    }
    x->waiting = WAITING_NOT;
    connections_wait_for(s, x->connection);
}

static void suspend(exchange *x)
{
    x->server->parked -= x->waiting == WAITING_PARKED;
    x->waiting = WAITING_SUSPENDED;
    MHD_suspend_connection(x->http);
}

static enum MHD_Result start(exchange *x)
{
    server *s = x->server;
    job *j = &x->request.job;
    x->is_started = true;
    if (!j->error.status)
        j->error.status = start_route(x);
    if (job_is_done(j))
        return respond(x);
    s->metrics.jobs++;
    j->on_done = come_back;
    connections_stop_waiting(s, x->connection);
    job_list_add(&s->started, j);
    /* A parked connection may close, and a query lies in its memory. */
    if (x->request.query_count) {
        suspend(x);
    } else {
        x->waiting = WAITING_PARKED;
        s->parked++;
    }
    return MHD_YES;
}

static exchange *begin(server *s, struct MHD_Connection *c)
{
    connection *ours =
        MHD_get_connection_info(c, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    exchange *x = ours ? calloc(1, sizeof *x) : NULL;
    if (!x)
        return NULL;
    x->request.job.answer = &x->request.answer;
    x->request.service = s->service;
    x->request.metrics = &s->metrics;
    x->server = s;
    x->http = c;
    x->connection = ours;
    x->started_us = monotonic_us();
    s->exchanges++;
    connections_wait_for(s, ours);
    return x;
}

enum MHD_Result exchange_handle(void *context, struct MHD_Connection *c, const char *path,
                                const char *method, const char *version, const char *upload,
                                size_t *upload_size, void **slot)
{
    (void)version;
    exchange *x = *slot;
    server *s = context;
    if (x && x->waiting) {
        if (s->now_ms > x->started_us / 1000 + PARKED_MS)
            suspend(x);
        return MHD_YES;
    }
    s->has_moved = true;
    if (!x) {
        if (!(*slot = x = begin(s, c)))
            return MHD_NO;
        return read_head(x, method, path) && x->must_close ? respond(x) : MHD_YES;
    }
    if (*upload_size) {
        read_body(x, upload, *upload_size);
        *upload_size = 0;
        return error_of(x)->status && x->body_bytes > DISCARD_BYTES ? MHD_NO : MHD_YES;
    }
    return x->is_started ? respond(x) : start(x);
}

void exchange_end(void *context, struct MHD_Connection *c, void **slot,
                  enum MHD_RequestTerminationCode why)
{
    (void)c;
    (void)why;
    server *s = context;
    exchange *x = *slot;
    if (!x)
        return;
    *slot = NULL;
    s->exchanges--;
    s->has_moved = true;
    connections_wait_for(s, x->connection);
    x->http = NULL;
    if (x->waiting)
        return;
    release(x);
}
