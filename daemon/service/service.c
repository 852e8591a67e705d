#include "daemon/service/service_private.h"

#include "daemon/system/log.h"
#include "daemon/system/priority.h"
#include "generator/base/fail.h"

#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* Clients that ask for long answers and do not read them must not fill the memory. Past this, long
 * answers are dropped; short ones, such as grants, always get through. */
enum {
    SHORT_ANSWER_BYTES = 4096,
    ANSWER_BYTES = 64 << 20
};

sw_status service_count_answer(service *s, job *j, sw_status status)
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
        job_list_add(job_is_done(j) ? &done : j->on_writer ? &for_writer : &for_workers, j);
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

static void *write_groups(void *context)
{
    service *s = context;
    job_list jobs = {0};
    for (int wait_ms = 0; queue_take_all(&s->for_writer, wait_ms, &jobs);) {
        pthread_mutex_lock(&s->writing);
        wait_ms = writer_run(s, &jobs);
        pthread_mutex_unlock(&s->writing);
        service_submit(s, &jobs);
    }
    writer_finish(s);
    return NULL;
}

bool service_try_here(service *s, job_list *jobs)
{
    const job *j = jobs->first;
    if (!j || j->next || !j->on_writer || s->is_shared || s->health == HEALTH_STORE_DOWN ||
        pthread_mutex_trylock(&s->writing) != 0)
        return false;
    writer_run(s, jobs);
    pthread_mutex_unlock(&s->writing);
    return true;
}

const char *service_location(const service *s, file_path *room)
{
    *room = folder_file(s->settings.folder, DATABASE_FILE);
    return s->settings.url ? s->settings.url : room->text;
}

static void disconnect(worker *w)
{
    record_log_release(&w->record_log);
    store_close(w->record_log.store);
    w->record_log.store = NULL;
}

static sw_status run_on_worker(service *s, worker *w, job *j)
{
    worker_step *step = j->on_worker;
    j->on_worker = NULL;
    /* An idle connection may be to a server that has since failed over. */
    if (s->is_shared && w->record_log.store &&
        !store_run(w->record_log.store, SQL_LEDGER_HEAD, NULL).count)
        disconnect(w);
    sw_error fault;
    file_path room;
    if (w->record_log.store ||
        store_open(service_location(s, &room), STORE_READ, &w->record_log.store, &fault) == SW_OK) {
        sw_status status = step(j, w);
        if (store_status(w->record_log.store, &fault) == SW_OK)
            return status;
        disconnect(w);
    }
    log_line(LOG_ERR, "reading the store failed: %s", fault.message);
    if (j->outlives_store_faults)
        return SW_OK;
    return sw_fail(&j->error, fault.status == SW_CORRUPT ? SW_CORRUPT : SW_UNKNOWN,
                   "reading the store failed: the daemon's log says why");
}

static void *work(void *context)
{
    service *s = context;
    worker w = {.ledger_secret = &s->ledger_secret};
    priority_lower(NICER_WORKER);
    for (job *j; queue_take_one(&s->for_workers, &j);) {
        j->error.status = service_count_answer(s, j, run_on_worker(s, &w, j));
        job_list finished = {0};
        job_list_add(&finished, j);
        service_submit(s, &finished);
    }
    disconnect(&w);
    return NULL;
}

sw_status service_start(ledger *l, service_settings settings, service **out, sw_error *error)
{
    service *s = calloc(1, sizeof *s);
    if (!s) {
        ledger_close(l);
        return sw_fail_no_memory(error);
    }
    s->settings = settings;
    s->place = PLACE_OF(settings.url ? NULL : settings.folder);
    s->is_shared = ledger_store(l)->is_shared;
    s->ledger_secret = *ledger_get_secret(l);
    s->tokens = TOKENS_INIT;
    queue_init(&s->for_writer);
    queue_init(&s->for_workers);
    queue_init(&s->done);
    s->writing = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    s->ledger = l;
    s->done_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    sw_status status = s->done_fd >= 0
                           ? writer_start(s, error)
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
    ledger_close(s->ledger);
    place_release(&s->place);
    queue_destroy(&s->for_writer);
    queue_destroy(&s->for_workers);
    queue_destroy(&s->done);
    tokens_publish(&s->tokens, &(buffer){0});
    if (s->done_fd >= 0)
        close(s->done_fd);
    free(s);
}
