/* Group commit. The writer runs the steps of all the jobs that are waiting, in order, commits once,
 * and only then lets them go. If the commit fails it tells the group that the outcome is unknown,
 * closes the ledger, and refuses jobs until it has opened it again. */
#include "daemon/service/service_private.h"

#include "daemon/forks/fork.h"
#include "daemon/service/admin_token.h"
#include "daemon/system/log.h"
#include "generator/base/clock.h"
#include "generator/base/fail.h"

#include <stdio.h>
#include <unistd.h>

enum {
    VOUCH_MS = 3000, /* for another daemon to say that a promotion lost nothing */
    TURN_MS = 1,     /* for the next job, while the other daemons wait */
    IDLE_MS = 50,    /* this long with no job, and the writer turns to what is behind */
    POLL_MS = 250    /* between attempts to open a failed store, and looks at a shared one */
};

static void on_record(void *context, const record *r)
{
    service *s = context;
    if (r->subject == SUBJECT_TOKEN)
        s->tokens_changed = true;
    if (r->subject != SUBJECT_GENERATOR)
        return;
    if (r->kind != RECORD_GRANT && r->kind != RECORD_RECEIPT)
        s->engines_changed = r->record + 1;
}

/* In an open group: deals with an origin that is new to this daemon, whoever started it. */
static void follow_origin(service *s)
{
    const subject *as_subject = ledger_subject(s->ledger);
    if (!as_subject || as_subject->ledger.origin_record == s->origin_record)
        return;
    s->origin_record = as_subject->ledger.origin_record;
    s->tokens_changed = true;
    if (s->settings.reopens_forks && fork_is_sealed(s->ledger))
        fork_reopen(s->ledger);
    admin_token_ensure(s->settings.folder, s->ledger, s->settings.reopens_forks);
}

/* Takes over a ledger that has just been opened. A folder keeps its marker unless `is_start` or it
 * has forked, so that a full disk can still be read from. */
static sw_status adopt(service *s, ledger *l, bool is_start, sw_error *error)
{
    s->ledger = l;
    s->origin_record = UINT64_MAX;
    s->engines_changed = ledger_size(l);
    ledger_listen(l, (ledger_listener){on_record, s});
    ledger_begin(l);
    place_check_is_live(l);
    const char *reason = place_check(&s->place, l);
    /* A daemon that saw the promotion may still be connecting to the new primary. */
    for (int waited_ms = 0; reason == PLACE_UNWATCHED && waited_ms < VOUCH_MS;
         waited_ms += POLL_MS) {
        if (ledger_commit(l, error))
            return error->status;
        usleep(POLL_MS * 1000);
        ledger_begin(l);
        reason = place_check(&s->place, l);
    }
    if (reason)
        fork_start(l, reason);
    follow_origin(s);
    return is_start || reason || s->is_shared ? place_commit(&s->place, l, error)
                                              : ledger_commit(l, error);
}

/* A client's tree head is checked before its request can take anything. */
static sw_status check_shown_head(service *s, job *j)
{
    checkpoint shown;
    const char *origin = ledger_origin(s->ledger);
    j->has_shown_head = true;
    if (!tree_head_read(j->head, &shown) || strcmp(shown.origin, origin) != 0) {
        snprintf(j->head->text, sizeof j->head->text, "%s 0", origin);
        return sw_fail(&j->error, SW_CONFLICT,
                       "nothing was done: repeat the request with the newest " TREE_HEAD_HEADER
                       " that you have of origin %s, or else with this answer's. A proxy must pass "
                       "that header both ways",
                       origin);
    }
    bool has_forked = fork_on_tree_head(s->ledger, j->head);
    *j->head = (tree_head){0};
    if (!has_forked)
        return SW_OK;
    follow_origin(s);
    return s->settings.reopens_forks ? SW_OK : sw_fail(&j->error, SW_CONFLICT, FORK_REFUSAL);
}

/* Reads ahead for a job and those that follow it. */
static void scout_jobs(ledger *l, job *j)
{
    scout ahead;
    scout_init(&ahead);
    for (bool has_room = true; j && has_room; j = j->next) {
        has_room = scout_add(&ahead, j->errand);
        j->errand.count = 0;
    }
    scout_run(&ahead, l);
}

static void run_on_writer(service *s, job *j)
{
    if (s->is_shared && j->errand.count)
        scout_jobs(s->ledger, j);
    writer_step *step = j->on_writer;
    j->on_writer = NULL;
    if (j->token && !tokens_find(&s->tokens, j->token, NULL))
        error_set(&j->error, SW_UNAUTHORIZED, TOKEN_REFUSAL);
    else if (!j->head || j->has_shown_head || check_shown_head(s, j) == SW_OK)
        j->error.status = service_count_answer(s, j, step(j, s->ledger));
    if (j->error.status)
        ledger_undo(s->ledger);
    else
        ledger_keep(s->ledger);
}

/* Tells each job what is durable now. */
static void stamp_jobs(ledger *l, job_list *jobs)
{
    tree_head head = {0};
    for (job *j = jobs->first; j; j = j->next) {
        j->durable_size = ledger_size(l);
        if (!j->has_shown_head || tree_head_is_bare(j->head))
            continue;
        checkpoint c = {.size = ledger_size(l)};
        if (!*head.text && ledger_root(l, c.size, &c.root)) {
            snprintf(c.origin, sizeof c.origin, "%s", ledger_origin(l));
            head = ledger_secret_tree_head(ledger_get_secret(l), &c);
        }
        *j->head = head;
    }
}

static sw_status run_group(service *s, job_list *jobs, sw_error *error)
{
    ledger *l = s->ledger;
    buffer valid_tokens = {0};
    ledger_begin(l);
    place_look(&s->place, l);
    follow_origin(s);
    /* What other daemons did to the tokens is committed, and counts at once. */
    if (s->tokens_changed) {
        tokens_read(l, &valid_tokens);
        if (!ledger_store(l)->fault.status)
            tokens_publish(&s->tokens, &valid_tokens);
        s->tokens_changed = false;
    }
    uint64_t size_before = ledger_size(l);
    for (job *j = jobs->first; j && !ledger_store(l)->fault.status; j = j->next)
        run_on_writer(s, j);
    follow_origin(s);
    if (s->tokens_changed)
        tokens_read(l, &valid_tokens);
    health now = fork_is_halted(l) ? HEALTH_HALTED : HEALTH_OK;
    /* What follows the commit must not need the store. */
    ledger_origin(l);

    /* A group of several is most likely part of a stream. */
    ledger_store(l)->begins_again = s->is_shared && jobs->first && jobs->first->next;
    uint64_t started_us = monotonic_us();
    sw_status status = ledger_commit(l, error);
    if (status || (status = place_follow(&s->place, l, error))) {
        buffer_free(&valid_tokens);
        return status;
    }
    if (ledger_size(l) > size_before) {
        s->commits++;
        s->commit_us += monotonic_us() - started_us;
    }
    if (s->tokens_changed)
        tokens_publish(&s->tokens, &valid_tokens);
    s->tokens_changed = false;
    if (now == HEALTH_HALTED && s->health != now)
        log_line(LOG_ERR,
                 "granting has stopped, and every token is off but the new one in admin.token. "
                 "If this is the ledger to go on with, run 'seedwell reopen --all' and "
                 "'seedwell token enable'");
    s->health = now;
    s->records = ledger_size(l);
    stamp_jobs(l, jobs);
    return SW_OK;
}

static void fail_jobs(job_list *jobs, sw_status status, const char *message)
{
    for (job *j = jobs->first; j; j = j->next)
        error_set(&j->error, status, "%s", message);
}

static void drop_ledger(service *s)
{
    ledger_close(s->ledger);
    s->ledger = NULL;
    s->health = HEALTH_STORE_DOWN;
}

static sw_status reopen(service *s, sw_error *error)
{
    ledger *l;
    file_path room;
    sw_status status =
        ledger_open(service_location(s, &room), STORE_WRITE, &s->ledger_secret, &l, error);
    if (!status && (status = adopt(s, l, false, error)))
        drop_ledger(s);
    return status;
}

sw_status writer_start(service *s, sw_error *error)
{
    if (s->is_shared)
        RETURN_IF_ERROR(place_recall(&s->place, s->settings.folder, error));
    RETURN_IF_ERROR(adopt(s, s->ledger, true, error));
    return run_group(s, &(job_list){0}, error);
}

static void report(service *s, sw_status status, const sw_error *error)
{
    if (status && strcmp(error->message, s->logged.message) != 0) {
        log_line(LOG_ERR, "the store failed: %s", error->message);
        s->logged = *error;
    } else if (s->ledger && s->logged.status) {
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
    if (!s->ledger && now_ms >= s->reopen_at_ms) {
        status = reopen(s, &error);
        s->reopen_at_ms = monotonic_ms() + POLL_MS;
    }
    if (!s->ledger) {
        fail_jobs(jobs, SW_UNAVAILABLE,
                  "the store is failing, and nothing was done: the daemon's log says why");
    } else {
        bool is_due = jobs->first || s->is_shared || ledger_has_work(s->ledger) ||
                      s->health == HEALTH_STORE_DOWN;
        status = is_due ? run_group(s, jobs, &error) : place_follow(&s->place, s->ledger, &error);
    }
    if (status && s->ledger) {
        fail_jobs(
            jobs, SW_UNKNOWN,
            "the store failed, so this may or may not have happened: retry with the same key");
    } else if (s->ledger && place_needs_renewal(&s->place, s->ledger)) {
        ledger_begin(s->ledger);
        status = place_commit(&s->place, s->ledger, &error);
    }
    if (status && s->ledger) {
        drop_ledger(s);
        s->store_failures++;
    }
    report(s, status, &error);
    s->busy_since_ms = 0;
    if (s->ledger && ledger_store(s->ledger)->begins_again)
        return TURN_MS;
    return !s->ledger || !ledger_has_work(s->ledger) ? POLL_MS : jobs->first ? IDLE_MS : 0;
}

void writer_finish(service *s)
{
    sw_error error;
    sw_status status = SW_OK;
    while (!status && s->ledger && ledger_has_work(s->ledger))
        status = run_group(s, &(job_list){0}, &error);
    /* A copy that was taken while the daemon ran then no longer passes for this folder. */
    if (!status && s->ledger && !s->is_shared) {
        ledger_begin(s->ledger);
        status = place_commit(&s->place, s->ledger, &error);
    }
    if (status)
        log_line(LOG_ERR, "the store failed: %s", error.message);
}
