/* A piece of work that moves between threads, one step at a time.
 *
 * The HTTP thread starts a job and gets it back when it is done. A step on the writer runs inside a
 * group, and the job moves on only once that group is durable. A step on a worker does what is
 * slow: it reads records, which never change, and computes engines. One thread has a job at any
 * time. */
#ifndef SW_DAEMON_SERVICE_JOB_H
#define SW_DAEMON_SERVICE_JOB_H

#include "api/wire/tree_head.h"
#include "daemon/ledger/scout.h"
#include "daemon/service/worker.h"

typedef struct job job;

/* A step that returns SW_OK without naming the next one ends the job, and so does any other status,
 * whose message the step has put in the job's `error`. */
typedef sw_status writer_step(job *j, ledger *l);
typedef sw_status worker_step(job *j, worker *w);

struct job {
    job *next;
    writer_step *on_writer;
    worker_step *on_worker;
    void (*on_done)(job *j); /* on the HTTP thread */
    const hash256 *token;    /* if set, each step on the writer needs it to be valid still */
    errand errand;         /* what its next step on the writer will apply, until that is scouted */
    buffer *answer;        /* what its steps write, or NULL */
    size_t counted_bytes;  /* how much of that is in the service's `answer_bytes` */
    uint64_t durable_size; /* of the ledger, after the job's last step on the writer */
    /* If set: the tree head that the client showed, and after a step on the writer the ledger's. */
    tree_head *head;
    bool has_shown_head;
    bool outlives_store_faults; /* a worker that cannot read then ends it with its answer so far */
    sw_error error;             /* its status is the job's */
};

static inline sw_status job_then_writer(job *j, writer_step *step)
{
    j->on_writer = step;
    return SW_OK;
}

static inline sw_status job_then_worker(job *j, worker_step *step)
{
    j->on_worker = step;
    return SW_OK;
}

static inline bool job_is_done(const job *j)
{
    return j->error.status || (!j->on_writer && !j->on_worker);
}

typedef struct job_list {
    job *first, *last;
} job_list;

/* Moves all of `from` to the end of `to`. */
static inline void job_list_move(job_list *to, job_list *from)
{
    if (!from->first)
        return;
    *(to->first ? &to->last->next : &to->first) = from->first;
    to->last = from->last;
    *from = (job_list){0};
}

static inline void job_list_add(job_list *list, job *j)
{
    j->next = NULL;
    job_list_move(list, &(job_list){j, j});
}

static inline job *job_list_take(job_list *list)
{
    job *j = list->first;
    if (j)
        list->first = j->next;
    return j;
}

#endif
