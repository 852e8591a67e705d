/* Group commit. The writer runs the steps of all the jobs that are waiting, in order, commits once,
 * and only then lets them go. If the commit fails it tells the group that the outcome is unknown,
 * closes the book, and refuses jobs until it has opened it again. */
#include "service_private.h"

#include "clock.h"
#include "fail.h"
#include "log.h"

enum {
    TURN_MS = 1,  /* for the next job, while the other daemons wait */
    IDLE_MS = 50, /* this long with no job, and the writer turns to what is behind */
    POLL_MS = 250 /* between attempts to open a failed store, and looks at a shared one */
};

static void on_record(void *context, const record *r)
{
    service *s = context;
    if (r->subject == SUBJECT_TOKEN)
        s->tokens_changed = true;
    if (r->subject != SUBJECT_GENERATOR)
        return;
    recent_invalidate(s->recent, r->name, r->device);
    if (r->kind != RECORD_GRANT && r->kind != RECORD_RECEIPT)
        s->engines_changed = r->record + 1;
}

static void adopt(service *s, book *b)
{
    s->book = b;
    s->tokens_changed = true;
    s->engines_changed = book_size(b);
    book_listen(b, (book_listener){on_record, s});
}

static void run_on_writer(service *s, job *j)
{
    writer_step *step = j->on_writer;
    j->on_writer = NULL;
    if (j->token && !tokens_find(&s->tokens, j->token, NULL))
        error_set(&j->error, SW_UNAUTHORIZED, TOKEN_REFUSAL);
    else
        j->error.status = service_count_answer(s, j, step(j, s->book));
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

    /* A group of several is most likely part of a stream. */
    book_store(b)->begins_again = s->is_shared && jobs->first && jobs->first->next;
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

sw_status writer_start(service *s, sw_error *error)
{
    adopt(s, s->book);
    return run_group(s, &(job_list){0}, error);
}

static void report(service *s, sw_status status, const sw_error *error)
{
    if (status && strcmp(error->message, s->logged.message) != 0) {
        log_line(LOG_ERR, "the store failed: %s", error->message);
        s->logged = *error;
    } else if (s->book && s->logged.status) {
        log_line(LOG_INFO, "the store is working again");
        s->logged = (sw_error){0};
    }
}

int writer_run(service *s, job_list *jobs)
{
    uint64_t now_ms = monotonic_ms();
    s->busy_since_ms = now_ms;
    sw_error error;
    sw_status status = SW_OK;
    if (!s->book && now_ms >= s->reopen_at_ms) {
        status = reopen(s, &error);
        s->reopen_at_ms = monotonic_ms() + POLL_MS;
    }
    if (!s->book) {
        fail_jobs(jobs, SW_UNAVAILABLE,
                  "the store is failing, and nothing was done: the daemon's log says why");
    } else if ((jobs->first || s->is_shared || book_has_work(s->book) ||
                s->health == HEALTH_STORE_DOWN) &&
               (status = run_group(s, jobs, &error))) {
        fail_jobs(
            jobs, SW_UNKNOWN,
            "the store failed, so this may or may not have happened: retry with the same key");
        book_close(s->book);
        s->book = NULL;
        s->health = HEALTH_STORE_DOWN;
        s->store_failures++;
    }
    report(s, status, &error);
    s->busy_since_ms = 0;
    if (s->book && book_store(s->book)->begins_again)
        return TURN_MS;
    return !s->book || !book_has_work(s->book) ? POLL_MS : jobs->first ? IDLE_MS : 0;
}

void writer_finish(service *s)
{
    while (s->book && book_has_work(s->book) && run_group(s, &(job_list){0}, NULL) == SW_OK)
        continue;
}
