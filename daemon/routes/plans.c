/* Reading a plan: its runs, or one item. */
#include "daemon/routes/routes.h"

#include "daemon/ledger/rows.h"
#include "generator/model/indexes.h"
#include "generator/model/plan.h"
#include "generator/rules/rules.h"

enum {
    SCAN_ENTRIES = 512
};

void plans_scan(request *r, worker *w, index_kind kind, entry_visitor *visit, void *context)
{
    index_entry page[SCAN_ENTRIES];
    size_t count = SCAN_ENTRIES;
    for (uint64_t from = 0; count == SCAN_ENTRIES;) {
        count = rows_index_scan(w->record_log.store, kind, r->subject.id, from, page, SCAN_ENTRIES);
        for (size_t i = 0; i < count; i++) {
            if (!visit(r, w, &page[i], context))
                return;
            from = page[i].position + 1;
        }
    }
}

static bool write_run(request *r, worker *w, const index_entry *entry, void *context)
{
    (void)context;
    record run;
    if (entry->record > r->subject.links[0] ||
        !record_log_read(&w->record_log, entry->record, &run))
        return false;
    request_write_record(r, NULL, &run, 0);
    return true;
}

static sw_status answer_runs(job *j, worker *w)
{
    request *r = request_of(j);
    json_out_open(&r->answer, "runs", '[');
    plans_scan(r, w, INDEX_PLAN_RUN, write_run, NULL);
    buffer_add_text(&r->answer, "]}");
    return SW_OK;
}

/* Starts the answer with what the plan is, and leaves the rest to a worker. */
static sw_status begin_answer(job *j, ledger *l)
{
    request *r = request_of(j);
    const subject *s;
    RETURN_IF_ERROR(subject_begin_answer(r, l, &s));
    job_then_worker(j, answer_runs);
    return request_copy_subject(r, s);
}

sw_status route_plan(request *r)
{
    return request_read_subject(r, begin_answer);
}

static sw_status answer_item(job *j, ledger *l)
{
    request *r = request_of(j);
    const subject *s;
    record run;
    RETURN_IF_ERROR(request_find_subject(r, l, &s));
    RETURN_IF_ERROR(rules_check_item(s, r->index, &j->error));
    if (!indexes_item_run(ledger_access(l), s, r->index, &run))
        return request_fail(r, SW_CORRUPT, "the item's run is missing from the index");
    uint64_t seed = run_seed(&run, r->index);
    json_out_open(&r->answer, NULL, '{');
    json_out_small(&r->answer, "item", r->index);
    json_out_wide(&r->answer, "seed", seed);
    json_out_small(&r->answer, "seed32", (uint32_t)seed);
    json_out_wide(&r->answer, "record", run.record);
    json_out_close(&r->answer, '}');
    return SW_OK;
}

sw_status route_item(request *r)
{
    return request_read_subject(r, answer_item);
}
