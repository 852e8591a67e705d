/* Who held a seed, by a bundle's records, in the form of the daemon's answer. */
#include "api/verify/scan.h"

#include "api/wire/record_json.h"
#include "api/wire/report_json.h"
#include "generator/base/fail.h"
#include "generator/base/json_out.h"
#include "generator/model/key_run.h"

#define LEFT_OUT (WIRE_BULKY_FIELDS | FIELD_BIT(skips) | FIELD_BIT(engine))

/* A state of a generator, for as long as it has the seed. */
typedef struct holder {
    buffer json; /* an object that is left open */
    bool has_grant;
} holder;

typedef struct search {
    const audit *audit;
    uint32_t seed32;
    const uint64_t *offset;
    table holders; /* in the order of their records */
    table states;  /* by generator and state index: its holder, or NULL */
    bool failed;
} search;

static void write_record(buffer *out, const char *name, const record *r)
{
    json_out_open(out, name, '{');
    wire_write_record(out, r, ~LEFT_OUT);
    json_out_close(out, '}');
}

static holder *add_holder(search *s, const record *taker, uint64_t seed)
{
    holder *h = table_get(&s->holders, TABLE_KEY(taker->record), sizeof *h);
    s->failed |= !h;
    if (h) {
        json_out_open(&h->json, NULL, '{');
        json_out_wide(&h->json, "seed", seed);
        write_record(&h->json, "record", taker);
    }
    return h;
}

static void see_run(search *s, const record *run)
{
    uint64_t item;
    size_t index;
    const audited_subject *owner = audit_find_plan(s->audit, run->name);
    holder *h = owner && run_is_valid(run) && run_find(run, s->seed32, &item, &index)
                    ? add_holder(s, run, run_seed(run, item, index))
                    : NULL;
    if (!h)
        return;
    json_out_small(&h->json, "item", item);
    wire_write_escaped(&h->json, "item_name", kept_plan_item_name(owner->plan, item));
    wire_write_escaped(&h->json, "seed_name", kept_plan_seed_name(owner->plan, index));
    if (kept_plan_withdrawn_by(owner->plan, item, index, run->record))
        json_out_flag(&h->json, "withdrawn", true);
}

/* Where to find the holder of a state. NULL if it has never had the seed, and is not to get it. */
static holder **state_of(search *s, const record *r, uint64_t state_index, bool gets_seed)
{
    const audited_subject *owner = audit_find(s->audit, r);
    uint64_t key[] = {owner ? owner->subject.id : NO_RECORD, state_index};
    holder **found = gets_seed ? table_get(&s->states, TABLE_KEY(key), sizeof(holder *))
                               : table_find(s->states, TABLE_KEY(key));
    s->failed |= gets_seed && !found;
    return found;
}

static void set_state(search *s, const record *r, uint64_t state_index, uint64_t seed)
{
    bool gets_seed = (uint32_t)seed == s->seed32;
    holder **state = state_of(s, r, state_index, gets_seed);
    if (state && (*state = gets_seed ? add_holder(s, r, seed) : NULL))
        json_out_small(&(*state)->json, "state_index", state_index);
}

static void see_grant(search *s, const record *r)
{
    holder **state = state_of(s, r, r->state_index, false);
    if (state && *state && !(*state)->has_grant) {
        (*state)->has_grant = true;
        record part = *r;
        key_run_narrow_to_offset(&part, *s->offset);
        write_record(&(*state)->json, "grant", &part);
    }
}

static sw_status see_record(void *user, const record *r, sw_error *error)
{
    search *s = user;
    if (record_is(r, TRAIT_PLAN_RUN))
        see_run(s, r);
    else if (record_is(r, TRAIT_SETS_STATE))
        set_state(s, r, r->state_index, r->seed);
    else if (r->kind == RECORD_REOPEN && r->subject == SUBJECT_GENERATOR && run_is_valid(r))
        for (uint64_t i = 0; i < r->count; i++)
            set_state(s, r, i, run_seed(r, r->item + i, 0));
    else if (r->kind == RECORD_GRANT && s->offset && (uint32_t)r->seed == s->seed32 &&
             *s->offset - r->offset < r->increment)
        see_grant(s, r);
    for (size_t i = 0; r->kind == RECORD_EXCLUDE && i < list_size(r->seeds); i++)
        if (list_get(r->seeds, i) == s->seed32 && !table_find(s->holders, TABLE_KEY(r->record)))
            add_holder(s, r, s->seed32);
    return s->failed ? sw_fail_no_memory(error) : SW_OK;
}

static void release_holder(void *value)
{
    buffer_free(&((holder *)value)->json);
}

sw_status sw_bundle_whois(sw_bundle *b, uint64_t seed, const uint64_t *offset, char **out,
                          sw_error *error)
{
    search s = {&b->scan.audit, (uint32_t)seed, .offset = offset};
    sw_status status = bundle_visit(b, see_record, &s, error);
    buffer json = {0};
    json_out_open(&json, NULL, '{');
    json_out_flag(&json, "known", table_next(s.holders, NULL));
    json_out_open(&json, "holders", '[');
    const char *comma = "";
    for (holder *h = NULL; (h = table_next(s.holders, h)); comma = ",") {
        buffer_add_text(&json, comma);
        buffer_add(&json, h->json.data, h->json.size);
        json_out_close(&json, '}');
        json.failed |= h->json.failed;
    }
    buffer_add(&json, "]}", sizeof "]}");
    table_free(&s.holders, release_holder);
    table_free(&s.states, NULL);
    if (!status && json.failed)
        status = sw_fail_no_memory(error);
    if (status)
        buffer_free(&json);
    else
        *out = (char *)json.data;
    return status;
}
