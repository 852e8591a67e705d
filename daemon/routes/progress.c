/* How many items of a plan are done, and which are not. */
#include "daemon/routes/routes.h"

#include "api/wire/item_json.h"
#include "daemon/routes/plan_reader.h"

/* Of whole items, or of one named seed of each. */
typedef struct progress {
    mark_counts counts;
    buffer missing, failures;
} progress;

static void add_items(progress *p, uint64_t first, uint64_t count, marks m)
{
    mark_counts_add(&p->counts, m, count);
    if (!(m & MARK(DONE)))
        item_ranges_add(&p->missing, first, count);
    if (m & MARK(FAILED))
        item_ranges_add(&p->failures, first, count);
}

static void write_ranges(buffer *out, const char *name, const buffer *ranges)
{
    size_t count;
    const item_range *each = item_ranges_of(ranges, &count);
    json_out_open(out, name, '[');
    for (size_t i = 0; i < count; i++) {
        json_out_open(out, NULL, '[');
        json_out_small(out, NULL, each[i].first);
        json_out_small(out, NULL, each[i].last);
        json_out_close(out, ']');
    }
    json_out_close(out, ']');
    out->failed |= ranges->failed;
}

static void write_progress(buffer *out, progress *p, bool in_detail)
{
    write_ranges(out, "missing", &p->missing);
    if (in_detail)
        write_ranges(out, "failures", &p->failures);
    else
        p->counts.with[MARK_CONFLICT] = p->counts.with[MARK_REROLLED] = 0;
    buffer_free(&p->missing);
    buffer_free(&p->failures);
    wire_write_counts(out, &p->counts);
    json_out_close(out, '}');
}

static sw_status answer_progress(job *j, worker *w)
{
    request *r = request_of(j);
    plan_reader p;
    plan_reader_open(&p, &w->record_log, &r->subject);
    size_t named = r->wants_progress && run_seed_name(&p.first.fields, 0) ? p.width : 0;
    progress whole = {0}, by_seed[SEED_NAMES_LIMIT] = {0};
    seed_outcome seeds[SEED_NAMES_LIMIT];
    for (uint64_t item = p.first_item, count; item < p.end_item; item += count) {
        uint64_t next = plan_reader_next(&p, item);
        count = next > item ? next - item : 1;
        add_items(&whole, item, count, plan_reader_item(&p, item, seeds));
        for (size_t i = 0; i < named; i++)
            add_items(&by_seed[i], item, count, seeds[i].marks);
    }
    if (named) {
        json_out_open(&r->answer, "by_seed", '[');
        for (size_t i = 0; i < named; i++) {
            json_out_open(&r->answer, NULL, '{');
            json_out_text(&r->answer, "name", run_seed_name(&p.first.fields, i));
            write_progress(&r->answer, &by_seed[i], true);
        }
        json_out_close(&r->answer, ']');
    }
    write_progress(&r->answer, &whole, r->wants_progress);
    plan_reader_close(&p);
    return SW_OK;
}

static sw_status begin_answer(job *j, ledger *l)
{
    return subject_then_worker(request_of(j), l, answer_progress);
}

sw_status route_progress(request *r)
{
    RETURN_IF_ERROR(request_flag(r, "detail", &r->wants_progress));
    return request_read_subject(r, begin_answer);
}

/* ---- In a list of plans ---- */

typedef struct listed_plan {
    subject plan;
    size_t end_bytes; /* of its members in the answer */
} listed_plan;

static sw_status add_counts(job *j, worker *w)
{
    request *r = request_of(j);
    const listed_plan *listed = (const listed_plan *)(void *)r->results.data;
    buffer whole = {.failed = r->answer.failed || r->results.failed};
    size_t copied_bytes = 0;
    for (size_t i = 0; i < r->results.size / sizeof *listed; i++) {
        buffer_add(&whole, r->answer.data + copied_bytes, listed[i].end_bytes - copied_bytes);
        copied_bytes = listed[i].end_bytes;
        bool is_claim;
        mark_counts counts = plan_reader_count(w, &listed[i].plan, &is_claim);
        wire_write_counts(&whole, &counts);
        if (is_claim)
            json_out_flag(&whole, "claim", true);
    }
    buffer_add(&whole, r->answer.data + copied_bytes, r->answer.size - copied_bytes);
    buffer_free(&r->answer);
    r->answer = whole;
    return SW_OK;
}

void progress_add_later(request *r, const subject *plan)
{
    buffer_add(&r->results, &(listed_plan){*plan, r->answer.size}, sizeof(listed_plan));
    job_then_worker(&r->job, add_counts);
}
