/* Pages of a plan's items, and of the runs that used its withdrawn seeds. */
#include "daemon/routes/routes.h"

#include "api/wire/item_json.h"
#include "daemon/ledger/rows.h"
#include "daemon/ledger/walk.h"
#include "daemon/routes/plan_reader.h"
#include "generator/base/search.h"
#include "generator/model/receipt.h"

#include <stdlib.h>

enum {
    PAGE_SEEDS = 1 << 20, /* that a page of items looks at */
    PAGE_WALKS = 64       /* over receipts, for a page of runs */
};

static bool has_room(const request *r)
{
    return r->limit && r->answer.size < PAGE_BYTES;
}

/* ---- Items ---- */

static void write_seed(buffer *out, plan_reader *p, const record *run, uint64_t item, size_t index,
                       const seed_outcome *seed)
{
    record found;
    bool is_rerolled = seed->reroll && record_log_read(p->log, seed->reroll, &found);
    wire_open_seed(out, run_seed_name(&p->first.fields, index),
                   run_seed(is_rerolled ? &found : run, item, index), seed->marks);
    if (is_rerolled)
        wire_write_reroll(out, "reroll", &found);
    if (seed->run && record_log_read(p->log, seed->run, &found))
        wire_write_run(out, "run", &found);
    if (seed->conflict && record_log_read(p->log, seed->conflict, &found))
        wire_write_run(out, "conflict", &found);
    json_out_close(out, '}');
}

/* False after a fault. */
static bool write_if_wanted(request *r, plan_reader *p, uint64_t item)
{
    seed_outcome seeds[SEED_NAMES_LIMIT];
    marks m = plan_reader_item(p, item, seeds);
    if (!(m & r->wanted))
        return true;
    const char *name, *part = request_text(r, "contains");
    const record *run = plan_reader_run(p, item, &name);
    if (!run || (part && !(name && strstr(name, part))))
        return run;
    json_out_open(&r->answer, NULL, '{');
    wire_begin_item(&r->answer, item, name, m);
    for (size_t i = 0; i < p->width; i++)
        write_seed(&r->answer, p, run, item, i, &seeds[i]);
    buffer_add_text(&r->answer, "]}");
    r->limit--;
    return true;
}

static sw_status answer_items(job *j, worker *w)
{
    request *r = request_of(j);
    plan_reader p;
    bool goes_on = plan_reader_open(&p, &w->record_log, &r->subject);
    uint64_t item = r->from < p.first_item ? p.first_item : r->from;
    buffer_add_text(&r->answer, "{\"items\":[");
    for (size_t seen = 0; goes_on && item < p.end_item; seen += p.width) {
        if (!(r->wanted & MARK(PENDING)))
            item = plan_reader_next(&p, item);
        goes_on =
            item < p.end_item && seen < PAGE_SEEDS && has_room(r) && write_if_wanted(r, &p, item++);
    }
    json_out_close(&r->answer, ']');
    if (item < p.end_item)
        json_out_small(&r->answer, "next", item);
    json_out_close(&r->answer, '}');
    plan_reader_close(&p);
    return SW_OK;
}

/* ---- Runs on withdrawn seeds ---- */

typedef struct withdrawal {
    uint64_t position, record, time_us;
} withdrawal;

typedef struct search {
    request *request;
    plan_reader reader; /* on a log of its own, since the walk borrows from the worker's */
    buffer withdrawals; /* by position, and then by age */
    uint64_t first_reroll;
} search;

static bool note_reroll(request *r, worker *w, const index_entry *entry, void *context)
{
    (void)r;
    search *s = context;
    record run;
    if (!record_log_read(&w->record_log, entry->record, &run))
        return false;
    for (size_t i = 0; run.kind == RECORD_REROLL && i < s->reader.width; i++) {
        if (run_gives(&run, run.item, i))
            buffer_add(&s->withdrawals,
                       &(withdrawal){run.item * s->reader.width + i, run.record, run.time},
                       sizeof(withdrawal));
        s->first_reroll = s->first_reroll < run.record ? s->first_reroll : run.record;
    }
    return true;
}

static int compare_withdrawals(const void *a, const void *b)
{
    const withdrawal *x = a, *y = b;
    return x->position != y->position ? (x->position > y->position) - (x->position < y->position)
                                      : (x->record > y->record) - (x->record < y->record);
}

/* A receipt's `grant` is the run that gave its seed, so the next reroll of that seed took it. */
static const withdrawal *withdrawal_of(const search *s, const record *receipt)
{
    size_t index = 0;
    while (receipt->seed_name && index + 1 < s->reader.width &&
           strcmp(run_seed_name(&s->reader.first.fields, index), receipt->seed_name) != 0)
        index++;
    const withdrawal *all = (const withdrawal *)(const void *)s->withdrawals.data;
    withdrawal given = {receipt->item * s->reader.width + index, receipt->grant, 0};
    size_t count = s->withdrawals.size / sizeof *all;
    size_t at = PARTITION_POINT(i, count, compare_withdrawals(&all[i], &given) <= 0);
    return at < count && all[at].position == given.position ? &all[at] : NULL;
}

static bool write_if_withdrawn(void *context, const record *receipt)
{
    search *s = context;
    request *r = s->request;
    bool is_run = RECORD_HAS(receipt, exit_status) && !receipt->flag;
    const withdrawal *taken = is_run ? withdrawal_of(s, receipt) : NULL;
    const char *name;
    record reroll;
    if (taken && receipt_times(receipt).started_us > taken->time_us &&
        plan_reader_run(&s->reader, receipt->item, &name) &&
        record_log_read(s->reader.log, taken->record, &reroll)) {
        wire_open_withdrawn(&r->answer, receipt->item, name, receipt->seed_name, receipt->seed,
                            &reroll);
        wire_write_run(&r->answer, "run", receipt);
        json_out_close(&r->answer, '}');
        r->limit--;
    }
    return has_room(r);
}

static sw_status answer_withdrawn(job *j, worker *w)
{
    request *r = request_of(j);
    record_log own_log = {.store = w->record_log.store};
    search s = {.request = r, .first_reroll = UINT64_MAX};
    if (plan_reader_open(&s.reader, &own_log, &r->subject))
        plans_scan(r, w, INDEX_PLAN_RUN, note_reroll, &s);
    if (s.withdrawals.size)
        qsort(s.withdrawals.data, s.withdrawals.size / sizeof(withdrawal), sizeof(withdrawal),
              compare_withdrawals);
    scope plan = {.breadth = SCOPE_SUBJECT, .kind = SUBJECT_PLAN};
    memcpy(plan.name, r->subject.name, sizeof plan.name);
    walk receipts = {.scope = &plan,
                     .subject = &r->subject,
                     .low = r->from < s.first_reroll ? s.first_reroll : r->from,
                     .high = r->subject.links[0] + 1,
                     .visit = write_if_withdrawn,
                     .context = &s};
    buffer_add_text(&r->answer, "{\"runs\":[");
    for (size_t i = 0; i < PAGE_WALKS && has_room(r); i++)
        walk_some(&w->record_log, &receipts);
    json_out_close(&r->answer, ']');
    if (receipts.low < receipts.high)
        json_out_wide(&r->answer, "next", receipts.low);
    json_out_close(&r->answer, '}');
    r->answer.failed |= s.withdrawals.failed;
    buffer_free(&s.withdrawals);
    plan_reader_close(&s.reader);
    record_log_release(&own_log);
    return SW_OK;
}

static sw_status find_plan(job *j, ledger *l)
{
    request *r = request_of(j);
    const subject *s;
    RETURN_IF_ERROR(request_find_subject(r, l, &s));
    job_then_worker(j, r->route->start == route_items ? answer_items : answer_withdrawn);
    return request_copy_subject(r, s);
}

sw_status route_withdrawn_runs(request *r)
{
    RETURN_IF_ERROR(request_limit(r));
    RETURN_IF_ERROR(request_number(r, "from", &r->from));
    return request_read_subject(r, find_plan);
}

sw_status route_items(request *r)
{
    const char *state = request_text(r, "state");
    RETURN_IF_ERROR(marks_parse(state ? state : "all", &r->wanted, &r->job.error));
    if (r->wanted & MARK(RUNNING) && !(r->wanted & MARK(PENDING)))
        return request_fail(
            r, SW_INVALID,
            "a running item is 'pending' or 'failed' to the daemon: only its folder "
            "of receipts knows more, which 'seedwell status' reads");
    return route_withdrawn_runs(r);
}
