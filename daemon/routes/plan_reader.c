#include "daemon/routes/plan_reader.h"

#include "daemon/ledger/rows.h"
#include "generator/model/stages.h"

enum {
    REMEMBERED_RECORDS = 64 /* a plan with fewer is counted afresh */
};

static bool hold(plan_reader *p, uint64_t number, held_record *out)
{
    span bytes;
    out->bytes.size = 0;
    out->fields = (record){0};
    if (!record_log_read(p->log, number, &(record){0}) || !record_log_bytes(p->log, number, &bytes))
        return false;
    buffer_add(&out->bytes, bytes.data, bytes.size);
    return store_check_memory(p->log->store, !out->bytes.failed) &&
           record_decode(buffer_span(&out->bytes), &out->fields);
}

static void start_cursor(index_cursor *c, index_kind kind, const subject *plan)
{
    c->kind = kind;
    c->is_last_page = plan->records == 1;
    c->at = c->count = 0;
}

bool plan_reader_open(plan_reader *p, record_log *log, const subject *plan)
{
    p->log = log;
    p->plan = plan;
    p->first = p->run = (held_record){0};
    start_cursor(&p->exits, INDEX_EXIT, plan);
    start_cursor(&p->rerolls, INDEX_REROLL, plan);
    bool is_open = hold(p, plan->id, &p->first);
    p->first_item = p->first.fields.item;
    p->end_item = p->first_item + (is_open ? plan->plan.items : 0);
    p->width = run_width(&p->first.fields);
    return is_open;
}

void plan_reader_close(plan_reader *p)
{
    buffer_free(&p->first.bytes);
    buffer_free(&p->run.bytes);
}

/* The first entry from `position` on, or NULL. */
static const index_entry *entry_from(plan_reader *p, index_cursor *c, uint64_t position)
{
    const size_t capacity = sizeof c->page / sizeof *c->page;
    while (c->at < c->count && c->page[c->at].position < position)
        c->at++;
    if (c->at == c->count && !c->is_last_page) {
        c->at = 0;
        c->count =
            rows_index_scan(p->log->store, c->kind, p->plan->id, position, c->page, capacity);
        c->is_last_page = c->count < capacity;
    }
    return c->at < c->count ? &c->page[c->at] : NULL;
}

static const index_entry *entry_at(plan_reader *p, index_cursor *c, uint64_t position)
{
    const index_entry *entry = entry_from(p, c, position);
    return entry && entry->position == position ? entry : NULL;
}

uint64_t plan_reader_next(plan_reader *p, uint64_t item)
{
    const index_entry *entry = entry_from(p, &p->exits, item * p->width);
    return entry && entry->position / p->width < p->end_item ? entry->position / p->width
                                                             : p->end_item;
}

/* A reroll leaves an entry among the exits too. */
static seed_outcome outcome_at(plan_reader *p, uint64_t position)
{
    const index_entry *exit = entry_at(p, &p->exits, position);
    const index_entry *reroll = exit ? entry_at(p, &p->rerolls, position) : NULL;
    seed_outcome seed = {.reroll = reroll ? reroll->record : 0};
    if (exit && exit->values[0] != EXIT_STATUS_NONE)
        seed = (seed_outcome){
            exit->values[0] == EXIT_STATUS_WITHDRAWN ? MARK(DONE) : marks_of_exit(exit->values[0]),
            exit->record, exit->values[1], seed.reroll};
    seed.marks = marks_of_seed(seed.marks | (seed.conflict ? MARK(CONFLICT) : 0) |
                               (reroll ? MARK(REROLLED) : 0));
    return seed;
}

/* A conflict stays in view, since running again would not clear it. */
static void drop_early_stages(plan_reader *p, seed_outcome *seeds)
{
    record r;
    size_t from = 0;
    while (from + 1 < p->width &&
           !(seeds[from].reroll && record_log_read(p->log, seeds[from].reroll, &r) && r.seed_name))
        from++;
    if (from + 1 == p->width)
        return;
    stage_run latest[SEED_NAMES_LIMIT] = {0};
    for (size_t i = from; i < p->width; i++)
        if (seeds[i].marks & MARK(DONE) && record_log_read(p->log, seeds[i].run, &r))
            latest[i] = (stage_run){true, receipt_times(&r)};
    for (stage_set early = stages_too_early(latest, from, p->width); early; early &= early - 1) {
        seed_outcome *seed = &seeds[__builtin_ctz(early)];
        if (!seed->conflict)
            *seed =
                (seed_outcome){marks_of_seed(seed->marks & MARK(REROLLED)), .reroll = seed->reroll};
    }
}

marks plan_reader_item(plan_reader *p, uint64_t item, seed_outcome *seeds)
{
    for (size_t i = 0; i < p->width; i++)
        seeds[i] = outcome_at(p, item * p->width + i);
    drop_early_stages(p, seeds);
    marks all = 0;
    for (size_t i = 0; i < p->width; i++)
        all |= seeds[i].marks;
    return marks_of_item(all);
}

const record *plan_reader_run(plan_reader *p, uint64_t item, const char **name)
{
    const record *run = &p->run.fields;
    bool is_held = run->count && run_gives(run, item, 0);
    index_entry entry;
    if (!is_held && !(rows_index_floor(p->log->store, INDEX_ITEM_RUN, p->plan->id, item, &entry) &&
                      hold(p, entry.record, &p->run) && run_gives(run, item, 0))) {
        store_fail(p->log->store, SW_CORRUPT, "an item's run is missing from the index");
        return NULL;
    }
    if (!is_held || item < p->named_item) {
        p->names = run->names;
        p->named_item = run->item;
    }
    for (; p->names.size && p->named_item < item; p->named_item++)
        texts_next(&p->names);
    span rest = p->names;
    *name = texts_next(&rest);
    return run;
}

static mark_counts count_items(plan_reader *p)
{
    mark_counts counts = {0};
    seed_outcome seeds[SEED_NAMES_LIMIT];
    for (uint64_t item = p->first_item; (item = plan_reader_next(p, item)) < p->end_item; item++)
        mark_counts_add(&counts, plan_reader_item(p, item, seeds), 1);
    mark_counts_add(&counts, MARK(PENDING), p->plan->plan.items - counts.items);
    return counts;
}

/* The claims of version 1 bear no flag, but its clients gave every other plan a key. */
static bool is_made_by_claim(const record *first)
{
    return run_is_claim(first) ||
           !(first->key || first->present & VERSION_2_FIELDS || pool_is_shared(first->pool));
}

mark_counts plan_reader_count(worker *w, const subject *plan, bool *is_claim)
{
    struct recent_plan *recent = &w->recent_plans[plan->id % WORKER_PLANS];
    struct recent_plan now = {.last_record = plan->links[0]};
    if (recent->last_record == now.last_record) {
        now = *recent;
    } else {
        plan_reader p;
        if (plan_reader_open(&p, &w->record_log, plan)) {
            now.counts = count_items(&p);
            now.is_claim = plan->plan.items == 1 && is_made_by_claim(&p.first.fields);
        }
        if (!w->record_log.store->fault.status &&
            plan->records + p.first.bytes.size / 1024 >= REMEMBERED_RECORDS)
            *recent = now;
        plan_reader_close(&p);
    }
    *is_claim = now.is_claim;
    return now.counts;
}
