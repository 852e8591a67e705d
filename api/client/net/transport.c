/* A request goes to the preferred daemon first. The next one is asked as soon as that fails, or
 * beside it once it has been silent for a while, and the first real answer wins. So a paused daemon
 * costs under a second, and a slow one is never cut short. After a failure each daemon is left
 * alone for a random time that doubles, so that a crowd of tasks does not come back all at once. */
#include "api/client/net/transport.h"

#include "api/client/net/libcurl.h"
#include "api/client/net/lookup.h"
#include "api/client/net/waiting.h"
#include "api/wire/problem.h"
#include "generator/base/clock.h"
#include "generator/base/fail.h"
#include "generator/base/forks.h"
#include "generator/model/names.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

enum {
    /* Shared among the daemons, so that the last is asked within 2 s however many hang. */
    PATIENCE_MS = 1500,
    FIRST_PAUSE_MS = 20,
    LONGEST_PAUSE_MS = 1000,
    /* A connection that died without a word would otherwise use up the whole deadline. */
    FIRST_TRY_MS = 5000,
    /* Addresses are used for this long after their lookup, and after each answer from them. */
    ADDRESSES_MS = 60000,
    LONGEST_LOOKUP_WAIT_MS = 50,
    MAX_ANSWER_BYTES = 1 << 29
};

/* What one thread needs to talk to every daemon. It keeps its connections between requests. */
typedef struct connection_set {
    uint32_t generation;
    CURLM *multi;
    char *authorization;
    char shown[sizeof TREE_HEAD_HEADER ": " + sizeof(tree_head)];
    struct curl_slist headers[4];
    struct attempt {
        CURL *easy;
        buffer answer;
        tree_head head;
        char cause[CURL_ERROR_SIZE];
        char *host, *port;           /* `host` is NULL unless it has to be looked up */
        lookup *lookup;              /* kept past a deadline, so that a later request gains by it */
        struct curl_slist addresses; /* HOST:PORT:ADDRESSES, as libcurl takes them */
        int64_t addresses_until_ms;
        bool looking_up, running, hopeless;
        bool connected; /* this try got as far as sending */
        unsigned failures;
        int64_t not_before_ms;
    } attempts[MAX_URLS];
} connection_set;

typedef struct attempt attempt;

typedef struct exchange {
    sw_client *client;
    connection_set *connection_set;
    const message *message;
    uint32_t timeout_ms;
    int64_t deadline_ms, next_start_ms;
    size_t turn;       /* the URL to consider first */
    bool may_have_run; /* some daemon may have applied the request */
    bool decided;
    sw_error outcome; /* the decision, or until then the latest failure */
    buffer *answer;
} exchange;

/* ---- Connection sets ---- */

static void attempt_close(attempt *a)
{
    curl.easy_cleanup(a->easy);
    curl.free(a->host);
    curl.free(a->port);
    lookup_release(a->lookup);
    free(a->addresses.data);
    buffer_free(&a->answer);
    *a = (attempt){0};
}

/* A connection set from before a fork is abandoned, since closing it could end the parent's TLS
 * session. */
static void connection_set_free(connection_set *l)
{
    if (!l || l->generation != forks_generation)
        return;
    for (size_t i = 0; i < MAX_URLS; i++)
        attempt_close(&l->attempts[i]);
    curl.multi_cleanup(l->multi);
    free(l->authorization);
    free(l);
}

static connection_set *connection_set_take(sw_client *client)
{
    for (size_t i = 0; i < MAX_IDLE_CONNECTION_SETS; i++) {
        connection_set *l = client->idle[i] ? atomic_exchange(&client->idle[i], NULL) : NULL;
        if (l && l->generation == forks_generation)
            return l;
    }
    connection_set *l = calloc(1, sizeof *l);
    if (!l)
        return NULL;
    l->generation = forks_generation;
    if (asprintf(&l->authorization, "Authorization: Bearer %s", client->settings.token) < 0)
        l->authorization = NULL;
    l->headers[0] = (struct curl_slist){l->authorization, &l->headers[1]};
    l->headers[1] = (struct curl_slist){"Content-Type: application/json", &l->headers[2]};
    l->headers[2] = (struct curl_slist){"Expect:", &l->headers[3]};
    l->headers[3] = (struct curl_slist){l->shown, NULL};
    if (l->authorization && (l->multi = curl.multi_init()))
        return l;
    connection_set_free(l);
    return NULL;
}

static void connection_set_return(sw_client *client, connection_set *l)
{
    for (size_t i = 0; i < MAX_IDLE_CONNECTION_SETS; i++)
        if (atomic_compare_exchange_strong(&client->idle[i], &(connection_set *){NULL}, l))
            return;
    connection_set_free(l);
}

/* ---- One attempt ---- */

static size_t take_bytes(char *bytes, size_t one, size_t size, void *user)
{
    (void)one;
    buffer *answer = user;
    if (size > MAX_ANSWER_BYTES - answer->size)
        return 0;
    buffer_add(answer, bytes, size);
    return answer->failed ? 0 : size;
}

static size_t take_header(char *bytes, size_t one, size_t size, void *head)
{
    (void)one;
    const size_t name_size = strlen(TREE_HEAD_HEADER ":");
    if (size > name_size && strncasecmp(bytes, TREE_HEAD_HEADER ":", name_size) == 0)
        *(tree_head *)head = tree_head_from(bytes + name_size, size - name_size);
    return size;
}

static int close_on_exec(void *user, curl_socket_t socket, curlsocktype purpose)
{
    (void)user, (void)purpose;
    return fcntl(socket, F_SETFD, FD_CLOEXEC) ? CURL_SOCKOPT_ERROR : CURL_SOCKOPT_OK;
}

static int note_connected(void *user, char *address, char *own_address, int port, int own_port)
{
    (void)address, (void)own_address, (void)port, (void)own_port;
    ((attempt *)user)->connected = true;
    return CURL_PREREQFUNC_OK;
}

/* False if memory ran out. A malformed URL is left for the transfer to report. */
static bool find_host(attempt *a, const char *url)
{
    CURLU *parts = curl.url();
    CURLUcode code = parts ? curl.url_set(parts, CURLUPART_URL, url, 0) : CURLUE_OUT_OF_MEMORY;
    if (!code)
        code = curl.url_get(parts, CURLUPART_PORT, &a->port, CURLU_DEFAULT_PORT);
    if (!code)
        code = curl.url_get(parts, CURLUPART_HOST, &a->host, 0);
    curl.url_cleanup(parts);
    if (a->host && !lookup_is_needed(a->host)) {
        curl.free(a->host);
        a->host = NULL;
    }
    return code != CURLUE_OUT_OF_MEMORY;
}

#define SET(option, value) (curl.easy_setopt(a->easy, CURLOPT_##option, value) == CURLE_OK)

static bool attempt_open(attempt *a, const connection_set *l, const char *url, const char *ca_file)
{
    bool local = names_has_prefix(url, UNIX_SCHEME);
    a->easy = curl.easy_init();
    /* An empty proxy overrides http_proxy and its kin, which would be shown the token. */
    if (a->easy && SET(PRIVATE, a) && SET(NOSIGNAL, 1L) && SET(PROXY, "") &&
        SET(USERAGENT, "seedwell/" SW_VERSION) && SET(HTTPHEADER, l->headers) &&
        SET(WRITEFUNCTION, take_bytes) && SET(WRITEDATA, &a->answer) &&
        SET(HEADERFUNCTION, take_header) && SET(HEADERDATA, &a->head) &&
        SET(ERRORBUFFER, a->cause) && SET(SOCKOPTFUNCTION, close_on_exec) &&
        SET(SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2) &&
        (!ca_file || (SET(CAINFO, ca_file) && SET(CAPATH, (char *)NULL))) &&
        (local ? SET(UNIX_SOCKET_PATH, url + strlen(UNIX_SCHEME)) : find_host(a, url))) {
        (void)(SET(PREREQDATA, a) && SET(PREREQFUNCTION, note_connected)); /* see was_sent */
        return true;
    }
    attempt_close(a);
    return false;
}

static bool attempt_send(exchange *x, size_t index)
{
    attempt *a = &x->connection_set->attempts[index];
    const message *m = x->message;
    const char *base = x->client->settings.urls[index];
    char *url;
    if (asprintf(&url, "%s%s", names_has_prefix(base, UNIX_SCHEME) ? "http://localhost" : base,
                 m->path) < 0)
        return false;
    a->answer.size = 0;
    a->answer.failed = false;
    a->head = (tree_head){0};
    a->connected = false;
    int64_t limit_ms = (int64_t)FIRST_TRY_MS << MIN(a->failures, 16);
    limit_ms += m->work_ms;
    a->running =
        SET(URL, url) && SET(CUSTOMREQUEST, m->method) && SET(TIMEOUT_MS, (long)limit_ms) &&
        (m->body.size ? SET(POSTFIELDSIZE, (long)m->body.size) && SET(POSTFIELDS, m->body.data)
                      : SET(HTTPGET, 1L)) &&
        curl.multi_add_handle(x->connection_set->multi, a->easy) == CURLM_OK;
    free(url);
    return a->running;
}

static bool attempt_start(exchange *x, size_t index, int64_t now)
{
    attempt *a = &x->connection_set->attempts[index];
    const settings *s = &x->client->settings;
    x->turn = index + 1;
    x->next_start_ms = now + PATIENCE_MS / (int64_t)s->url_count;
    if (!a->easy && !attempt_open(a, x->connection_set, s->urls[index], s->ca_file))
        return false;
    if (!a->host || now < a->addresses_until_ms)
        return attempt_send(x, index);
    const lookup *kept = a->lookup;
    if (!kept || (kept->is_done && (kept->failure || now >= kept->done_ms + ADDRESSES_MS))) {
        lookup_release(a->lookup);
        a->lookup = lookup_start(a->host);
    }
    a->looking_up = a->lookup != NULL;
    return a->looking_up;
}

static void attempt_stop(exchange *x, attempt *a)
{
    curl.multi_remove_handle(x->connection_set->multi, a->easy);
    a->running = false;
}

/* libcurl 8.7 gives every request's size as 0, and before 7.80 it has no note_connected. */
static bool was_sent(const attempt *a)
{
    long size = 0;
    curl.easy_getinfo(a->easy, CURLINFO_REQUEST_SIZE, &size);
    return a->connected || size > 0;
}

static void judge_failure(exchange *x, attempt *a, const char *url, CURLcode code)
{
    const char *cause = *a->cause ? a->cause : curl.easy_strerror(code);
    long number = 0;
    if (code == CURLE_COULDNT_CONNECT && !curl.easy_getinfo(a->easy, CURLINFO_OS_ERRNO, &number) &&
        number)
        cause = strerror((int)number);
    x->may_have_run |= was_sent(a);
    a->hopeless = true;
    if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE)
        error_set(&x->outcome, SW_UNAUTHORIZED,
                  "cannot verify %s (%s): give its authority's certificate in SEEDWELL_CA_FILE",
                  url, cause);
    else if (code == CURLE_URL_MALFORMAT)
        error_set(&x->outcome, SW_INVALID, "bad URL %s%s: %s", url, x->message->path, cause);
    else if (code == CURLE_WRITE_ERROR)
        error_set(&x->outcome, SW_TOO_LARGE, "the answer from %s is too large to hold", url);
    else {
        a->hopeless = false;
        error_set(&x->outcome, SW_UNAVAILABLE, "%s: %s", url, cause);
    }
}

static void judge_answer(exchange *x, attempt *a, const char *url)
{
    long code = 0;
    curl.easy_getinfo(a->easy, CURLINFO_RESPONSE_CODE, &code);
    bool busy = code == 408 || code == 429 || (code >= 502 && code <= 504);
    if (code / 100 == 2) {
        x->outcome.status = SW_OK;
        *x->answer = a->answer;
        a->answer = (buffer){0};
        x->decided = true;
    } else if (problem_read(buffer_span(&a->answer), &x->outcome)) {
        x->decided = !busy;
        if (busy) {
            x->may_have_run |= x->outcome.status == SW_UNKNOWN;
            error_set(&x->outcome, SW_UNAVAILABLE, "%s: %s", url, x->outcome.message);
        }
    } else if (busy || code >= 500) {
        x->may_have_run = true;
        error_set(&x->outcome, SW_UNAVAILABLE, "%s answered HTTP %ld", url, code);
    } else {
        a->hopeless = true;
        error_set(&x->outcome, SW_INVALID,
                  "%s answered HTTP %ld, and not as seedwelld would: check the URL", url, code);
    }
}

static int64_t pause_ms(unsigned failures)
{
    uint16_t jitter;
    if (getentropy(&jitter, sizeof jitter))
        jitter = (uint16_t)getpid();
    int64_t longest = MIN((int64_t)FIRST_PAUSE_MS << MIN(failures, 16), LONGEST_PAUSE_MS);
    return longest / 2 + jitter % (longest / 2);
}

static void attempt_pause(exchange *x, attempt *a)
{
    x->next_start_ms = (int64_t)monotonic_ms();
    a->not_before_ms = x->next_start_ms + pause_ms(a->failures++);
}

/* Given the addresses, libcurl looks nothing up itself. False if memory ran out. */
static bool use_addresses(attempt *a)
{
    char *entry;
    if (asprintf(&entry, "%s:%s:%s", a->host, a->port, a->lookup->addresses) < 0)
        return false;
    free(a->addresses.data);
    a->addresses.data = entry;
    a->addresses_until_ms = a->lookup->done_ms + ADDRESSES_MS;
    return SET(RESOLVE, &a->addresses);
}

static void attempt_finish_lookup(exchange *x, size_t index)
{
    attempt *a = &x->connection_set->attempts[index];
    if (a->lookup->failure) {
        error_set(&x->outcome, SW_UNAVAILABLE, "%s: cannot look up %s: %s",
                  x->client->settings.urls[index], a->host, a->lookup->failure);
        attempt_pause(x, a);
    } else if (!use_addresses(a) || !attempt_send(x, index)) {
        error_set(&x->outcome, SW_NO_MEMORY, "out of memory");
        x->decided = true;
    }
    lookup_release(a->lookup);
    a->lookup = NULL;
    a->looking_up = false;
}

static void attempt_finish(exchange *x, CURL *easy, CURLcode code)
{
    attempt *a;
    curl.easy_getinfo(easy, CURLINFO_PRIVATE, &a);
    size_t index = (size_t)(a - x->connection_set->attempts);
    const char *url = x->client->settings.urls[index];
    if (code == CURLE_OK)
        judge_answer(x, a, url);
    else
        judge_failure(x, a, url, code);
    attempt_stop(x, a);
    if (x->decided) {
        atomic_store_explicit(&x->client->preferred, index, memory_order_relaxed);
        a->addresses_until_ms = (int64_t)monotonic_ms() + ADDRESSES_MS;
        if (x->message->head)
            *x->message->head = a->head;
    } else {
        attempt_pause(x, a);
    }
}

/* ---- The exchange ---- */

waiting_listener *waiting_listen;

/* Starts an attempt if one is due, and returns how long to wait before looking again. */
static int64_t start_due(exchange *x, int64_t now)
{
    size_t count = x->client->settings.url_count;
    int64_t wake_ms = x->deadline_ms;
    bool hope = false;
    for (size_t i = 0; i < count; i++) {
        size_t index = (x->turn + i) % count;
        attempt *a = &x->connection_set->attempts[index];
        hope |= !a->hopeless;
        if (a->looking_up && a->lookup->is_done) {
            attempt_finish_lookup(x, index);
            return 0;
        }
        if (a->looking_up) /* it wakes nobody, so it is looked at less often as it ages */
            wake_ms = MIN(wake_ms, now + MIN(1 + (now - MIN(now, a->lookup->started_ms)) / 8,
                                             LONGEST_LOOKUP_WAIT_MS));
        if (a->looking_up || a->running || a->hopeless)
            continue;
        int64_t due_ms = a->not_before_ms > x->next_start_ms ? a->not_before_ms : x->next_start_ms;
        if (due_ms <= now) {
            if (attempt_start(x, index, now))
                return 0;
            error_set(&x->outcome, SW_NO_MEMORY, "out of memory");
            hope = false;
            break;
        }
        wake_ms = MIN(wake_ms, due_ms);
    }
    x->decided = !hope;
    return wake_ms - now;
}

static void run(exchange *x)
{
    CURLM *multi = x->connection_set->multi;
    for (int64_t now; !x->decided && (now = (int64_t)monotonic_ms()) < x->deadline_ms;) {
        int64_t wait_ms = start_due(x, now);
        if (wait_ms && !x->decided) {
            waiting_tell(x->outcome.message, now - (x->deadline_ms - x->timeout_ms), x->timeout_ms);
            wait_ms = waiting_listen ? MIN(wait_ms, WAITING_INTERVAL_MS) : wait_ms;
            forks_release();
            curl.multi_poll(multi, NULL, 0, (int)wait_ms, NULL);
            forks_hold();
        }
        curl.multi_perform(multi, &(int){0});
        for (CURLMsg *done; !x->decided && (done = curl.multi_info_read(multi, &(int){0}));)
            attempt_finish(x, done->easy_handle, done->data.result);
    }
    for (size_t i = 0; i < x->client->settings.url_count; i++) {
        attempt *a = &x->connection_set->attempts[i];
        if (a->running) {
            x->may_have_run |= was_sent(a);
            if (!x->outcome.status && !x->decided)
                error_set(&x->outcome, SW_UNAVAILABLE, "%s is silent", x->client->settings.urls[i]);
            attempt_stop(x, a);
        }
        if (a->looking_up && !x->outcome.status && !x->decided)
            error_set(&x->outcome, SW_UNAVAILABLE, "%s: the lookup of %s has not finished",
                      x->client->settings.urls[i], a->host);
        a->looking_up = a->hopeless = false;
        a->failures = 0;
        a->not_before_ms = 0;
    }
}

static sw_status conclude(const exchange *x, sw_error *error)
{
    const sw_error *outcome = &x->outcome;
    uint32_t ms = x->timeout_ms;
    if (x->decided)
        return outcome->status ? sw_fail(error, outcome->status, "%s", outcome->message) : SW_OK;
    if (x->may_have_run && x->message->key)
        return sw_fail(error, SW_UNKNOWN,
                       "no answer in %g s (%s); the change may have been made: repeat it with the "
                       "key '%s'%s",
                       ms / 1e3, outcome->message, x->message->key,
                       x->message->has_more_keys ? " and the rest of its list" : "");
    return sw_fail(error, SW_UNAVAILABLE, "no answer in %g s (%s); nothing was changed", ms / 1e3,
                   *outcome->message ? outcome->message : "too short to try");
}

/* OpenSSL raises SIGPIPE on a closed connection, and the handlers belong to the host program. So
 * the signal is blocked on this thread, and one that we caused is swallowed. */
typedef struct pipe_guard {
    sigset_t pipe, before;
} pipe_guard;

static void enter(pipe_guard *guard)
{
    sigemptyset(&guard->pipe);
    sigaddset(&guard->pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &guard->pipe, &guard->before);
    forks_hold();
}

static void leave(const pipe_guard *guard)
{
    forks_release();
    if (!sigismember(&guard->before, SIGPIPE)) {
        sigtimedwait(&guard->pipe, NULL, &(struct timespec){0});
        pthread_sigmask(SIG_UNBLOCK, &guard->pipe, NULL);
    }
}

sw_status transport_send(sw_client *client, const message *m, buffer *answer, sw_error *error)
{
    pipe_guard guard;
    enter(&guard);
    exchange x = {.client = client, .message = m, .answer = answer, .turn = client->preferred};
    sw_status status = libcurl_load(error);
    if (!status && !(x.connection_set = connection_set_take(client)))
        status = sw_fail_no_memory(error);
    if (!status) {
        /* libcurl leaves out a header that has no value. */
        snprintf(x.connection_set->shown, sizeof x.connection_set->shown, TREE_HEAD_HEADER ": %s",
                 !m->head         ? ""
                 : *m->head->text ? m->head->text
                                  : "none");
        x.timeout_ms = client->settings.timeout_ms + m->work_ms;
        x.deadline_ms = (int64_t)monotonic_ms() + x.timeout_ms;
        run(&x);
        waiting_tell(NULL, 0, 0);
        connection_set_return(client, x.connection_set);
        status = conclude(&x, error);
    }
    leave(&guard);
    if (status)
        return status;
    uint8_t *end = buffer_room(answer, 1);
    if (!end)
        return sw_fail_no_memory(error);
    *end = 0;
    return SW_OK;
}

void transport_close(sw_client *client)
{
    pipe_guard guard;
    enter(&guard);
    for (size_t i = 0; i < MAX_IDLE_CONNECTION_SETS; i++)
        connection_set_free(client->idle[i]);
    leave(&guard);
}
