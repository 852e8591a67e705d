/* All the plans that a caller may see, as totals and as those that changed last: for
 * /v1/campaigns, and for /metrics. Each step of a worker takes one page of plans, so that other
 * work gets its turn. */
#include "daemon/routes/routes.h"

#include "api/wire/item_json.h"
#include "daemon/ledger/rows.h"
#include "daemon/routes/plan_reader.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    STEP_PLANS = 256,
    METRICS_PLANS = 100
};

/* A plan, or the claims whose names start alike. */
typedef struct campaign {
    char name[NAME_BYTES + 1];
    uint64_t last_record;
    mark_counts counts;
} campaign;

typedef enum ranking {
    OF_PLANS,
    OF_CLAIMS,
    RANKING_COUNT
} ranking;

/* The request's `results`, from step to step. */
typedef struct survey {
    subject after;
    uint64_t plans, claims;
    mark_counts totals;
    campaign by_key, by_word; /* groups that may still grow; each kind's members are neighbours */
    size_t ranked[RANKING_COUNT];
    campaign newest[]; /* the request's `limit` for each ranking */
} survey;

static survey *survey_of(request *r)
{
    return (survey *)(void *)r->results.data;
}

static campaign *newest_of(request *r, ranking which)
{
    return survey_of(r)->newest + which * r->limit;
}

static void rank(request *r, ranking which, const campaign *c)
{
    campaign *list = newest_of(r, which);
    size_t *count = &survey_of(r)->ranked[which], at = *count;
    while (at && list[at - 1].last_record < c->last_record)
        at--;
    if (at == r->limit || !c->counts.items)
        return;
    *count += *count < r->limit;
    memmove(list + at + 1, list + at, (*count - at - 1) * sizeof *list);
    list[at] = *c;
}

/* The numbered claims of one key belong together, and so do others with the same first word. */
static void group_claim(request *r, const campaign *claim)
{
    const char *name = claim->name, *number = strstr(name, CLAIM_ITEM_MARK);
    size_t size = number ? (size_t)(number - name) + strlen(CLAIM_ITEM_MARK) : 0;
    while (!number && isalpha((unsigned char)name[size]))
        size++;
    size += !number && name[size] && (!size || !isdigit((unsigned char)name[size]));
    campaign *group = number ? &survey_of(r)->by_key : &survey_of(r)->by_word;
    if (strlen(group->name) != size || memcmp(group->name, name, size) != 0) {
        rank(r, OF_CLAIMS, group);
        *group = (campaign){0};
        memcpy(group->name, name, size);
    }
    mark_counts_merge(&group->counts, &claim->counts);
    if (group->last_record < claim->last_record)
        group->last_record = claim->last_record;
}

static void add_plan(request *r, worker *w, const subject *plan)
{
    survey *s = survey_of(r);
    campaign c = {.last_record = plan->links[0]};
    memcpy(c.name, plan->name, sizeof c.name);
    /* A scrape comes too often to read every claim. */
    if (r->route->start == route_metrics && plan->plan.items == 1) {
        s->claims++;
        return;
    }
    bool is_claim;
    c.counts = plan_reader_count(w, plan, &is_claim);
    mark_counts_merge(&s->totals, &c.counts);
    ++*(is_claim ? &s->claims : &s->plans);
    if (is_claim)
        group_claim(r, &c);
    else
        rank(r, OF_PLANS, &c);
}

static void write_ranking(request *r, worker *w, ranking which)
{
    buffer *out = &r->answer;
    json_out_open(out, which == OF_PLANS ? "plans" : "claims", '[');
    record last;
    const campaign *c = newest_of(r, which), *end = c + survey_of(r)->ranked[which];
    for (; c < end && record_log_read(&w->record_log, c->last_record, &last); c++) {
        json_out_open(out, NULL, '{');
        json_out_text(out, which == OF_PLANS ? "name" : "prefix", c->name);
        json_out_small(out, "items", c->counts.items);
        wire_write_counts(out, &c->counts);
        wire_write_fields(out, &last, FIELD_BIT(record) | FIELD_BIT(time));
        json_out_close(out, '}');
    }
    json_out_close(out, ']');
}

static void write_campaigns(request *r, worker *w)
{
    survey *s = survey_of(r);
    rank(r, OF_CLAIMS, &s->by_key);
    rank(r, OF_CLAIMS, &s->by_word);
    buffer_add_text(&r->answer, "{\"totals\":{");
    json_out_small(&r->answer, "plans", s->plans);
    json_out_small(&r->answer, "claims", s->claims);
    json_out_small(&r->answer, "items", s->totals.items);
    wire_write_counts(&r->answer, &s->totals);
    json_out_close(&r->answer, '}');
    write_ranking(r, w, OF_PLANS);
    write_ranking(r, w, OF_CLAIMS);
    json_out_close(&r->answer, '}');
}

/* A name holds nothing that a label would have to escape. */
static void write_metrics(request *r)
{
    const survey *s = survey_of(r);
    buffer *out = &r->answer;
    metrics_describe(out, "plans", "gauge", "Plans that the token may see. A claim has one item.");
    buffer_format(out,
                  "seedwell_plans{items=\"one\"} %" PRIu64 "\n"
                  "seedwell_plans{items=\"several\"} %" PRIu64 "\n",
                  s->claims, s->plans);
    metrics_describe(out, "plan_items", "gauge",
                     "Items by state, of the plans of several items that changed last.");
    for (const campaign *c = s->newest; c < s->newest + s->ranked[OF_PLANS]; c++)
        for (item_mark state = 0; state < MARK_RUNNING; state++)
            buffer_format(out, "seedwell_plan_items{plan=\"%s\",state=\"%s\"} %" PRIu64 "\n",
                          c->name, mark_names[state], c->counts.with[state]);
}

static sw_status survey_page(job *j, worker *w)
{
    request *r = request_of(j);
    store *connection = w->record_log.store;
    listed_subject *page = malloc(STEP_PLANS * sizeof *page);
    if (!page)
        return sw_fail_no_memory(&j->error);
    size_t count =
        rows_list(connection, SUBJECT_PLAN, r->scope.name, &survey_of(r)->after, page, STEP_PLANS);
    for (size_t i = 0; i < count; i++)
        if (access_can_read(&r->who, SUBJECT_PLAN, page[i].subject.name))
            add_plan(r, w, &page[i].subject);
    if (count)
        survey_of(r)->after = page[count - 1].subject;
    free(page);
    if (connection->fault.status)
        return SW_OK;
    if (count == STEP_PLANS)
        return job_then_worker(j, survey_page);
    if (r->route->start == route_metrics)
        write_metrics(r);
    else
        write_campaigns(r, w);
    return SW_OK;
}

static sw_status begin_survey(request *r)
{
    RETURN_IF_ERROR(request_read_prefix(r));
    RETURN_IF_ERROR(access_check_read(&r->who, SUBJECT_PLAN, r->scope.name, &r->job.error));
    survey *s =
        (void *)buffer_room(&r->results, sizeof *s + RANKING_COUNT * r->limit * sizeof *s->newest);
    if (!s)
        return sw_fail_no_memory(&r->job.error);
    memset(s, 0, sizeof *s);
    return job_then_worker(&r->job, survey_page);
}

sw_status campaigns_add_metrics(request *r)
{
    r->limit = METRICS_PLANS;
    r->job.outlives_store_faults = true;
    return begin_survey(r);
}

/* The writer knows whether another daemon has revoked the token. */
static sw_status after_token_check(job *j, ledger *l)
{
    (void)l;
    return begin_survey(request_of(j));
}

sw_status route_campaigns(request *r)
{
    RETURN_IF_ERROR(request_limit(r));
    return job_then_writer(&r->job, after_token_check);
}
