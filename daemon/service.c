#include "service.h"

#include "clock.h"
#include "fail.h"
#include "log.h"

#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    IDLE_MS = 50,    /* this long with no job, and the writer turns to what is behind */
    REOPEN_MS = 250, /* between attempts to open a failed store */
    POLL_MS = 250    /* between looks at a shared store, for tokens that others changed */
};

/* Clients that ask for long answers and do not read them must not fill the memory. Past this, long
 * answers are dropped; short ones, such as grants, always get through. */
enum {
    SHORT_ANSWER_BYTES = 4096,
    ANSWER_BYTES = 64 << 20
};

static sw_status count_answer(service *s, job *j, sw_status status)
{
    if (!j->answer || j->answer->size <= SHORT_ANSWER_BYTES)
        return status;
    if (status || s->answer_bytes - j->counted_bytes > ANSWER_BYTES) {
        buffer_free(j->answer);
        return status ? status
                      : sw_fail(&j->error, SW_UNKNOWN,
                                "the daemon is overloaded: retry, with the same key if any");
    }
    s->answer_bytes += j->answer->size - j->counted_bytes;
    j->counted_bytes = j->answer->size;
    return SW_OK;
}

void service_submit(service *s, job_list *jobs)
{
    job_list for_writer = {0}, for_workers = {0}, done = {0};
    for (job *j; (j = job_list_take(jobs));)
        job_list_add(j->error.status ? &done
                     : j->on_writer  ? &for_writer
                     : j->on_worker  ? &for_workers
                                     : &done,
                     j);
    queue_put(&s->for_writer, &for_writer);
    queue_put(&s->for_workers, &for_workers);
    if (done.first) {
        queue_put(&s->done, &done);
        eventfd_write(s->done_fd, 1);
    }
}

job_list service_take_done(service *s)
{
    job_list done = {0};
    eventfd_read(s->done_fd, &(eventfd_t){0});
    queue_take_all(&s->done, 0, &done);
    return done;
}

static void on_record(void *context, const record *r)
{
    service *s = context;
    if (r->subject == SUBJECT_TOKEN)
        s->tokens_changed = true;
    if (r->subject != SUBJECT_GENERATOR)
        return;
    recent_invalidate(s->recent, r->name, r->device);
    if (r->kind != RECORD_GRANT)
        s->engines_are_stale = true;
}

static void adopt(service *s, book *b)
{
    s->book = b;
    s->tokens_changed = s->engines_are_stale = true;
    book_listen(b, (book_listener){on_record, s});
}

static void run_on_writer(service *s, job *j)
{
    writer_step *step = j->on_writer;
    j->on_writer = NULL;
    if (j->token && !tokens_find(&s->tokens, j->token, NULL))
        error_set(&j->error, SW_UNAUTHORIZED, TOKEN_REFUSAL);
    else
        j->error.status = count_answer(s, j, step(j, s->book));
    if (j->error.status)
        book_undo(s->book);
    else
        book_keep(s->book);
}

static sw_status run_group(service *s, job_list *jobs, sw_error *error)
{
    book *b = s->book;
    buffer valid_tokens = {0};
    book_begin(b);
    /* What other daemons did to the tokens is committed, and counts at once. */
    if (s->tokens_changed) {
        tokens_read(b, &valid_tokens);
        if (!book_store(b)->fault.status)
            tokens_publish(&s->tokens, &valid_tokens);
        s->tokens_changed = false;
    }
    uint64_t size_before = book_size(b);
    for (job *j = jobs->first; j && !book_store(b)->fault.status; j = j->next)
        run_on_writer(s, j);
    if (s->tokens_changed)
        tokens_read(b, &valid_tokens);
    const subject *ledger = book_ledger(b);
    health now = ledger && ledger->retired ? HEALTH_HALTED : HEALTH_OK;

    uint64_t started_us = monotonic_us();
    sw_status status = book_commit(b, error);
    if (status) {
        buffer_free(&valid_tokens);
        return status;
    }
    if (book_size(b) > size_before) {
        s->commits++;
        s->commit_us += monotonic_us() - started_us;
    }
    if (s->tokens_changed)
        tokens_publish(&s->tokens, &valid_tokens);
    s->tokens_changed = false;
    if (now == HEALTH_HALTED && s->health != now)
        log_line(LOG_ERR,
                 "granting has stopped: a client showed a signed checkpoint that this "
                 "ledger does not contain, so it was rolled back. See 'seedwelld restore'");
    s->health = now;
    s->records = book_size(b);
    for (job *j = jobs->first; j; j = j->next)
        j->durable_size = book_size(b);
    return SW_OK;
}

static void fail_jobs(job_list *jobs, sw_status status, const char *message)
{
    for (job *j = jobs->first; j; j = j->next)
        error_set(&j->error, status, "%s", message);
}

/* A store that comes back as another ledger, or with less than it had committed, is not ours to
 * grant from. */
static sw_status reopen(service *s, sw_error *error)
{
    book *b;
    sw_status status = book_open(s->location, STORE_WRITE, &s->identity, &b, error);
    if (status)
        return status;
    if (book_size(b) < s->records) {
        book_close(b);
        return sw_fail(error, SW_CORRUPT,
                       "it has lost records that it had committed. Stop every daemon, and run "
                       "'seedwelld restore' on it");
    }
    adopt(s, b);
    return SW_OK;
}

static int next_wait_ms(const service *s, bool was_idle)
{
    if (!s->book)
        return REOPEN_MS;
    if (book_has_work(s->book))
        return was_idle ? 0 : IDLE_MS;
    return s->is_shared ? POLL_MS : -1;
}

static void *write_groups(void *context)
{
    service *s = context;
    sw_error error, logged = {0};
    uint64_t reopen_at_ms = 0;
    job_list jobs = {0};
    for (int wait_ms = IDLE_MS; queue_take_all(&s->for_writer, wait_ms, &jobs);) {
        uint64_t now_ms = monotonic_ms();
        bool was_idle = !jobs.first;
        s->busy_since_ms = now_ms;
        sw_status status = SW_OK;
        if (!s->book && now_ms >= reopen_at_ms) {
            status = reopen(s, &error);
            reopen_at_ms = monotonic_ms() + REOPEN_MS;
        }
        if (!s->book) {
            fail_jobs(&jobs, SW_UNAVAILABLE,
                      "the store is failing, and nothing was done: the daemon's log says why");
        } else if ((status = run_group(s, &jobs, &error))) {
            fail_jobs(
                &jobs, SW_UNKNOWN,
                "the store failed, so this may or may not have happened: retry with the same key");
            book_close(s->book);
            s->book = NULL;
            s->health = HEALTH_STORE_DOWN;
            s->store_failures++;
        } else if (logged.status) {
            log_line(LOG_INFO, "the store is working again");
            logged = (sw_error){0};
        }
        if (status && strcmp(error.message, logged.message) != 0) {
            log_line(LOG_ERR, "the store failed: %s", error.message);
            logged = error;
        }
        service_submit(s, &jobs);
        s->busy_since_ms = 0;
        wait_ms = next_wait_ms(s, was_idle);
    }
    while (s->book && book_has_work(s->book) && run_group(s, &jobs, &error) == SW_OK)
        continue;
    return NULL;
}

static sw_status run_on_worker(service *s, worker *w, job *j)
{
    worker_step *step = j->on_worker;
    j->on_worker = NULL;
    sw_error fault;
    if (w->chain.store || store_open(s->location, STORE_READ, &w->chain.store, &fault) == SW_OK) {
        sw_status status = step(j, w);
        if (store_status(w->chain.store, &fault) == SW_OK)
            return status;
        chain_release(&w->chain);
        store_close(w->chain.store);
        w->chain.store = NULL;
    }
    log_line(LOG_ERR, "reading the store failed: %s", fault.message);
    return sw_fail(&j->error, fault.status == SW_CORRUPT ? SW_CORRUPT : SW_UNKNOWN,
                   "reading the store failed: the daemon's log says why");
}

static void *work(void *context)
{
    service *s = context;
    worker w = {.identity = &s->identity};
    /* Grants come first. On Linux this lowers the priority of the calling thread alone. */
    if (nice(5) < 0)
        log_line(LOG_WARNING, "cannot lower a worker's priority: %m");
    for (job *j; queue_take_one(&s->for_workers, &j);) {
        j->error.status = count_answer(s, j, run_on_worker(s, &w, j));
        job_list finished = {0};
        job_list_add(&finished, j);
        service_submit(s, &finished);
    }
    chain_release(&w.chain);
    store_close(w.chain.store);
    return NULL;
}

sw_status service_start(book *b, const char *location, service **out, sw_error *error)
{
    service *s = calloc(1, sizeof *s);
    if (!s) {
        book_close(b);
        return sw_fail_no_memory(error);
    }
    s->location = location;
    s->is_shared = book_store(b)->is_shared;
    s->identity = *book_identity(b);
    s->tokens = TOKENS_INIT;
    queue_init(&s->for_writer);
    queue_init(&s->for_workers);
    queue_init(&s->done);
    adopt(s, b);
    s->done_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    s->recent = recent_new();
    sw_status status = s->done_fd >= 0 && s->recent
                           ? run_group(s, &(job_list){0}, error)
                           : sw_fail(error, SW_NO_MEMORY, "cannot start the writer: %m");
    for (size_t i = 0; !status && i < 1 + WORKER_THREADS; i++) {
        if (pthread_create(&s->threads[i], NULL, i ? work : write_groups, s) != 0)
            status = sw_fail(error, SW_NO_MEMORY, "cannot start a thread");
        else
            pthread_setname_np(s->threads[s->thread_count++], i ? "worker" : "writer");
    }
    if (status)
        service_stop(s);
    else
        *out = s;
    return status;
}

void service_stop(service *s)
{
    if (!s)
        return;
    /* The writer's connection closes last, so that SQLite empties its log into the database. */
    queue_close(&s->for_workers);
    queue_close(&s->for_writer);
    for (size_t i = 0; i < s->thread_count; i++)
        pthread_join(s->threads[i], NULL);
    book_close(s->book);
    queue_destroy(&s->for_writer);
    queue_destroy(&s->for_workers);
    queue_destroy(&s->done);
    tokens_publish(&s->tokens, &(buffer){0});
    recent_free(s->recent);
    if (s->done_fd >= 0)
        close(s->done_fd);
    free(s);
}
