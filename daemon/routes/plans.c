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

/* A client that knows no names would skip them in `runs`, and give one seed to two pieces of work.
 */
static bool write_run(request *r, worker *w, const index_entry *entry, void *context)
{
    bool *is_open = context;
    record run;
    if (entry->record > r->subject.links[0] ||
        !record_log_read(&w->record_log, entry->record, &run))
        return false;
    if (!*is_open)
        json_out_open(&r->answer, run.names.size || run.seed_names.size ? "named_runs" : "runs",
                      '[');
    *is_open = true;
    request_write_record(r, NULL, &run, 0);
    return true;
}

static sw_status answer_runs(job *j, worker *w)
{
    request *r = request_of(j);
    bool is_open = false;
    plans_scan(r, w, INDEX_PLAN_RUN, write_run, &is_open);
    buffer_add_text(&r->answer, is_open ? "]}" : "}");
    return SW_OK;
}

static sw_status begin_answer(job *j, ledger *l)
{
    return subject_then_worker(request_of(j), l, answer_runs);
}

sw_status route_plan(request *r)
{
    return request_read_subject(r, begin_answer);
}

static void write_seed(buffer *out, const record *run, uint64_t item, size_t index)
{
    uint64_t seed = run_seed(run, item, index);
    json_out_wide(out, "seed", seed);
    json_out_small(out, "seed32", (uint32_t)seed);
    json_out_wide(out, "record", run->record);
}

static sw_status write_item(request *r, state_access *sa, const subject *s, const record *planned)
{
    buffer *out = &r->answer;
    json_out_open(out, NULL, '{');
    json_out_small(out, "item", r->index);
    if (RECORD_HAS(planned, names))
        json_out_text(out, "item_name", run_item_name(planned, r->index));
    size_t width = run_width(planned);
    record runs[SEED_NAMES_LIMIT];
    for (size_t index = 0; index < width; index++)
        if (!indexes_item_run(sa, s, r->index, index, &runs[index]))
            return request_fail(r, SW_CORRUPT, "the item's run is missing from the index");
    if (width == 1)
        write_seed(out, runs, r->index, 0);
    if (planned->seed_names.size) {
        json_out_open(out, "named_seeds", '{');
        for (size_t index = 0; index < width; index++) {
            json_out_open(out, run_seed_name(planned, index), '{');
            write_seed(out, &runs[index], r->index, index);
            json_out_close(out, '}');
        }
        json_out_close(out, '}');
    }
    json_out_close(out, '}');
    return SW_OK;
}

static sw_status answer_item(job *j, ledger *l)
{
    request *r = request_of(j);
    state_access *sa = ledger_access(l);
    const subject *s;
    const char *name = request_text(r, "item_name");
    record run;
    RETURN_IF_ERROR(request_find_subject(r, l, &s));
    if (name)
        RETURN_IF_ERROR(rules_find_item(sa, s, name, &r->index, &j->error));
    if (indexes_planned_run(sa, s, r->index, &run))
        return write_item(r, sa, s, &run);
    if (sa->read(sa, s->id, &run))
        RETURN_IF_ERROR(rules_check_item(s, &run, r->index, &j->error));
    return request_fail(r, SW_CORRUPT, "the item's run is missing from the index");
}

sw_status route_item(request *r)
{
    return request_read_subject(r, answer_item);
}

sw_status route_named_item(request *r)
{
    const char *name = request_text(r, "item_name");
    RETURN_IF_ERROR(
        names_check_short_text("the query's 'item_name'", name ? name : "", &r->job.error));
    return route_item(r);
}
