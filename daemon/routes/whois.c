/* Who held a seed, and which grants took one of its offsets. */
#include "routes.h"

#include "book/history.h"
#include "plan.h"
#include "registry.h"

/* Leaves the holder's object open. */
static void open_holder(request *r, const record *taker, uint64_t seed)
{
    json_out_open(&r->answer, NULL, '{');
    json_out_wide(&r->answer, "seed", seed);
    request_write_record(r, "record", taker,
                         FIELD_BIT(seeds) | FIELD_BIT(skips) | FIELD_BIT(engine));
}

static sw_status next_holder(job *j, book *b);

static sw_status write_state(job *j, worker *w)
{
    request *r = request_of(j);
    record setter, grant;
    if (!chain_read(&w->chain, r->whois.setter, &setter))
        return SW_CORRUPT;
    uint64_t state_index = setter.state_index, seed = setter.seed, number;
    if (setter.kind == RECORD_REOPEN && run_find(&setter, (uint32_t)r->whois.seed, &state_index))
        seed = run_seed(&setter, state_index);
    open_holder(r, &setter, seed);
    json_out_small(&r->answer, "state_index", state_index);
    if (request_text(r, "offset") &&
        history_grant(&w->chain, &r->subject, state_index, r->whois.setter, r->whois.offset,
                      &number) &&
        chain_read(&w->chain, number, &grant))
        request_write_record(r, "grant", &grant, 0);
    json_out_close(&r->answer, '}');
    return job_then_writer(j, next_holder);
}

/* Finds the next record after the last that gave the seed to a state which the caller may see. */
static sw_status next_holder(job *j, book *b)
{
    request *r = request_of(j);
    view *v = book_view(b);
    index_entry use;
    record setter;
    while (
        v->index_scan(v, INDEX_SEED_USE, (uint32_t)r->whois.seed, r->whois.setter + 1, &use, 1) &&
        v->read(v, r->whois.setter = use.record, &setter)) {
        if (access_can_read(&r->who, setter.subject, setter.name)) {
            job_then_worker(j, write_state);
            return request_copy_subject(r, v->find(v, setter.subject, setter.name, setter.device));
        }
    }
    buffer_add_text(&r->answer, "]}");
    return SW_OK;
}

static sw_status begin_answer(job *j, book *b)
{
    request *r = request_of(j);
    view *v = book_view(b);
    seed_entry entry;
    bool has_entry = registry_seed(v, r->whois.seed, &entry);
    json_out_open(&r->answer, NULL, '{');
    json_out_flag(&r->answer, "known", has_entry || registry_is_issued(v, r->whois.seed));
    json_out_open(&r->answer, "holders", '[');

    record taker;
    uint64_t item;
    if (registry_plan_of(v, r->whois.seed, &taker, &item) &&
        access_can_read(&r->who, taker.subject, taker.name)) {
        open_holder(r, &taker, run_seed(&taker, item));
        json_out_small(&r->answer, "item", item);
        json_out_close(&r->answer, '}');
    }
    if (has_entry && v->read(v, entry.holder, &taker) && taker.kind == RECORD_EXCLUDE &&
        access_can_read(&r->who, taker.subject, taker.name)) {
        open_holder(r, &taker, entry.seed32);
        json_out_close(&r->answer, '}');
    }
    return next_holder(j, b);
}

sw_status route_whois(request *r)
{
    sw_status status = request_required_number(r, "seed", &r->whois.seed);
    if (!status)
        status = request_number(r, "offset", &r->whois.offset);
    return status ? status : job_then_writer(&r->job, begin_answer);
}
