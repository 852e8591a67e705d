/* Who held a seed, and which grants took one of its offsets. */
#include "daemon/routes/routes.h"

#include "daemon/ledger/history.h"
#include "generator/model/indexes.h"
#include "generator/model/key_run.h"
#include "generator/model/plan.h"

/* Leaves the holder's object open. */
static void open_holder(request *r, const record *taker, uint64_t seed)
{
    json_out_open(&r->answer, NULL, '{');
    json_out_wide(&r->answer, "seed", seed);
    request_write_record(r, "record", taker,
                         WIRE_BULKY_FIELDS | FIELD_BIT(skips) | FIELD_BIT(engine));
}

/* The writer finds holders a page at a time, and a worker reads their records. */
enum {
    PAGE_HOLDERS = 256
};

/* A record that gave the seed to a state, and as much of its generator as finding a grant takes. */
typedef struct holder {
    uint64_t setter;
    uint64_t id, records, last_record;
} holder;

static bool write_state(request *r, record_log *rl, const holder *h)
{
    record setter, grant;
    if (!record_log_read(rl, h->setter, &setter))
        return false;
    uint64_t state_index = setter.state_index, seed = setter.seed, number;
    if (setter.kind == RECORD_REOPEN &&
        run_find(&setter, (uint32_t)r->whois.seed, &state_index, &(size_t){0}))
        seed = run_seed(&setter, state_index, 0);
    open_holder(r, &setter, seed);
    json_out_small(&r->answer, "state_index", state_index);
    subject generator = {.id = h->id, .records = h->records, .links = {h->last_record}};
    if (request_text(r, "offset") &&
        history_grant(rl, &generator, state_index, h->setter, r->whois.offset, &number) &&
        record_log_read(rl, number, &grant)) {
        key_run_narrow_to_offset(&grant, r->whois.offset);
        request_write_record(r, "grant", &grant, 0);
    }
    json_out_close(&r->answer, '}');
    return true;
}

static sw_status next_holders(job *j, ledger *l);

static sw_status write_states(job *j, worker *w)
{
    request *r = request_of(j);
    const holder *holders = (const holder *)(void *)r->results.data;
    for (size_t i = 0; i < r->results.size / sizeof *holders; i++)
        if (!write_state(r, &w->record_log, &holders[i]))
            return SW_CORRUPT;
    return job_then_writer(j, next_holders);
}

/* Of the next page of records that gave the seed to a state, lists those that the caller may see.
 */
static sw_status next_holders(job *j, ledger *l)
{
    request *r = request_of(j);
    state_access *sa = ledger_access(l);
    index_entry uses[PAGE_HOLDERS];
    size_t count = sa->index_scan(sa, INDEX_SEED_USE, (uint32_t)r->whois.seed, r->whois.setter + 1,
                                  uses, PAGE_HOLDERS);
    record setter;
    r->results.size = 0;
    for (size_t i = 0; i < count && sa->read(sa, r->whois.setter = uses[i].record, &setter); i++) {
        const subject *s = access_can_read(&r->who, setter.subject, setter.name)
                               ? sa->find(sa, setter.subject, setter.name, setter.device)
                               : NULL;
        if (s)
            buffer_add(&r->results, &(holder){setter.record, s->id, s->records, s->links[0]},
                       sizeof(holder));
    }
    if (r->results.failed)
        return sw_fail_no_memory(&j->error);
    if (count)
        return job_then_worker(j, write_states);
    buffer_add_text(&r->answer, "]}");
    return SW_OK;
}

static void write_item(request *r, state_access *sa, const record *run, uint64_t item, size_t index)
{
    const subject *plan = sa->find(sa, SUBJECT_PLAN, run->name, NULL);
    if (!plan || !access_can_read(&r->who, SUBJECT_PLAN, run->name))
        return;
    open_holder(r, run, run_seed(run, item, index));
    json_out_small(&r->answer, "item", item);
    record other;
    if (indexes_planned_run(sa, plan, item, &other) && RECORD_HAS(&other, names))
        json_out_text(&r->answer, "item_name", run_item_name(&other, item));
    if (run->seed_names.size)
        json_out_text(&r->answer, "seed_name", run_seed_name(run, index));
    if (indexes_item_run(sa, plan, item, index, &other) && other.record != run->record)
        json_out_flag(&r->answer, "withdrawn", true);
    json_out_close(&r->answer, '}');
}

/* The item that a pool gave the seed to, and those that replay it. */
static void write_items(request *r, state_access *sa)
{
    record run;
    uint64_t item;
    size_t index;
    if (!indexes_plan_of(sa, r->whois.seed, &run, &item, &index))
        return;
    write_item(r, sa, &run, item, index);
    const subject *plan = sa->find(sa, SUBJECT_PLAN, run.name, NULL);
    for (index_entry replay = {0};
         plan && sa->index_scan(sa, INDEX_REPLAY, plan->id, replay.position + 1, &replay, 1);)
        if (sa->read(sa, replay.record, &run) &&
            run_find(&run, (uint32_t)r->whois.seed, &item, &index))
            write_item(r, sa, &run, item, index);
}

static sw_status begin_answer(job *j, ledger *l)
{
    request *r = request_of(j);
    state_access *sa = ledger_access(l);
    seed_entry entry;
    bool has_entry = indexes_seed(sa, r->whois.seed, &entry);
    json_out_open(&r->answer, NULL, '{');
    json_out_flag(&r->answer, "known", has_entry || indexes_is_issued(sa, r->whois.seed));
    json_out_open(&r->answer, "holders", '[');

    write_items(r, sa);
    record taker;
    if (has_entry && sa->read(sa, entry.holder, &taker) && taker.kind == RECORD_EXCLUDE &&
        access_can_read(&r->who, taker.subject, taker.name)) {
        open_holder(r, &taker, entry.seed32);
        json_out_close(&r->answer, '}');
    }
    return next_holders(j, l);
}

sw_status route_whois(request *r)
{
    RETURN_IF_ERROR(request_required_number(r, "seed", &r->whois.seed));
    RETURN_IF_ERROR(request_number(r, "offset", &r->whois.offset));
    return job_then_writer(&r->job, begin_answer);
}
