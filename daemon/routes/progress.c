/* Which items of a plan are done. */
#include "daemon/routes/routes.h"

typedef struct progress {
    uint64_t done, failed;
    uint64_t next; /* the first item after the last one that is done */
} progress;

static void write_missing(buffer *out, uint64_t first, uint64_t end)
{
    if (first == end)
        return;
    json_out_open(out, NULL, '[');
    json_out_small(out, NULL, first);
    json_out_small(out, NULL, end - 1);
    json_out_close(out, ']');
}

static bool count_exit(request *r, worker *w, const index_entry *entry, void *context)
{
    (void)w;
    progress *p = context;
    if (entry->position >= r->subject.plan.items)
        return false;
    if (entry->values[0]) {
        p->failed += entry->values[0] != EXIT_STATUS_NONE;
        return true;
    }
    write_missing(&r->answer, p->next, entry->position);
    p->next = entry->position + 1;
    p->done++;
    return true;
}

static sw_status answer_progress(job *j, worker *w)
{
    request *r = request_of(j);
    progress p = {0};
    json_out_open(&r->answer, "missing", '[');
    plans_scan(r, w, INDEX_EXIT, count_exit, &p);
    write_missing(&r->answer, p.next, r->subject.plan.items);
    json_out_close(&r->answer, ']');
    json_out_small(&r->answer, "done", p.done);
    json_out_small(&r->answer, "failed", p.failed);
    json_out_close(&r->answer, '}');
    return SW_OK;
}

static sw_status begin_answer(job *j, ledger *l)
{
    request *r = request_of(j);
    const subject *s;
    RETURN_IF_ERROR(subject_begin_answer(r, l, &s));
    job_then_worker(j, answer_progress);
    return request_copy_subject(r, s);
}

sw_status route_progress(request *r)
{
    return request_read_subject(r, begin_answer);
}
