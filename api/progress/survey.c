/* Surveys: gathering what the sources know of plans, and telling the caller. */
#include "api/client/call.h"
#include "api/progress/from_daemon.h"
#include "api/progress/summary.h"
#include "api/tasks/seed_names.h"
#include "api/wire/item_json.h"
#include "generator/base/fail.h"
#include "generator/base/json_out.h"
#include "generator/model/plan.h"
#include "generator/model/stages.h"

#include <seedwell/bundle.h>

#include <inttypes.h>

typedef struct surveyor {
    const sw_survey *survey;
    evidence evidence;
    marks wanted; /* of the items to visit, until a mark has reached the limit */
    mark_counts visited;
} surveyor;

static sw_status choose_seeds(const tally *t, const char *names, stage_set *out, sw_error *error)
{
    *out = UINT32_MAX;
    if (!names)
        return SW_OK;
    sw_item_seeds item;
    RETURN_IF_ERROR(sw_plan_item_seeds(t->plan, t->first, &item, error));
    return seed_names_choose(&item, names, out, error);
}

static marks marks_at(const tally *t, uint64_t item, stage_set chosen)
{
    marks all = 0;
    for (size_t i = 0; i < t->width; i++)
        all |= chosen >> i & 1 ? marks_of_seed(*tally_seen(t, item, i)) : 0;
    return marks_of_item(all);
}

static mark_counts count_items(const tally *t, stage_set chosen, buffer *missing)
{
    mark_counts counts = {0};
    for (uint64_t item = t->first, end; item < t->end; item = end) {
        marks m = marks_at(t, item, chosen);
        for (end = item + 1; end < t->end && marks_at(t, end, chosen) == m;)
            end++;
        mark_counts_add(&counts, m, end - item);
        if (missing && m & (MARK(PENDING) | MARK(FAILED)))
            item_ranges_add(missing, item, end - item);
    }
    return counts;
}

/* Closes the object, and frees it. */
static sw_status tell(const sw_survey *survey, sw_visitor *visit, buffer *json, sw_error *error)
{
    buffer_add(json, "}", sizeof "}");
    sw_status status = json->failed ? sw_fail_no_memory(error)
                       : visit      ? visit(survey->user, (const char *)json->data, error)
                                    : SW_OK;
    buffer_free(json);
    return status;
}

static sw_status tell_summary(const sw_survey *survey, const tally *t, stage_set chosen,
                              sw_error *error)
{
    buffer json = {0}, missing = {0};
    mark_counts counts = count_items(t, chosen, &missing);
    summary_open(&json, sw_plan_name(t->plan), &counts, &missing, t->first > 0, survey->array_size);
    buffer_free(&missing);
    if (t->withdrawn_count)
        json_out_small(&json, "withdrawn_runs", t->withdrawn_count);
    if (sw_plan_seed_name(t->plan, 0)) {
        json_out_open(&json, "by_seed", '[');
        for (size_t i = 0; i < t->width; i++) {
            counts = count_items(t, UINT32_C(1) << i, NULL);
            json_out_open(&json, NULL, '{');
            json_out_text(&json, "name", sw_plan_seed_name(t->plan, i));
            wire_write_counts(&json, &counts);
            json_out_close(&json, '}');
        }
        json_out_close(&json, ']');
    }
    return tell(survey, survey->on_plan, &json, error);
}

static void count_visit(surveyor *s, marks m)
{
    mark_counts_add(&s->visited, m, 1);
    for (item_mark each = 0; each < MARK_COUNT; each++)
        if (s->survey->limit && s->visited.with[each] >= s->survey->limit)
            s->wanted &= ~(1U << each);
}

/* Runs are fetched only for the items that are visited, and a page at a time. */
static sw_status tell_items(surveyor *s, tally *t, stage_set chosen, sw_error *error)
{
    const sw_survey *survey = s->survey;
    const char *states = s->wanted & (MARK(DONE) | MARK(PENDING)) ? "all" : "failed,rerolled";
    uint64_t fetched = survey->client ? 0 : UINT64_MAX;
    for (uint64_t item = t->first; item < t->end && s->wanted; item++) {
        marks m = marks_at(t, item, chosen), seen = 0;
        if (!(m & s->wanted))
            continue;
        for (size_t i = 0; i < t->width; i++)
            seen |= *tally_seen(t, item, i);
        if (item >= fetched && seen & (MARK(DONE) | MARK(FAILED))) {
            fetched = item;
            RETURN_IF_ERROR(from_daemon_runs(t, survey->client, states,
                                             survey->limit ? survey->limit : UINT64_MAX, &fetched,
                                             error));
        }
        buffer json = {.failed = t->failed};
        json_out_open(&json, NULL, '{');
        json_out_text(&json, "plan", sw_plan_name(t->plan));
        tally_write_item(t, item, marks_at(t, item, chosen), &json);
        RETURN_IF_ERROR(tell(survey, survey->on_item, &json, error));
        count_visit(s, m);
    }
    return SW_OK;
}

static void warn_of_unknown(const sw_survey *survey, const tally *t)
{
    if (!t->unknown_count || !survey->on_warning)
        return;
    sw_error warning;
    error_set(&warning, SW_CONFLICT,
              "runs on seeds that this copy of plan '%s' lacks: %" PRIu64 ". %s",
              sw_plan_name(t->plan), t->unknown_count,
              survey->client ? "They are of another daemon's plan, and do not count"
                             : "It may be older than a reroll or an extension, so an item that it "
                               "calls done may not be");
    survey->on_warning(survey->user, &warning);
}

static sw_status survey_tally(surveyor *s, tally *t, sw_error *error)
{
    const sw_survey *survey = s->survey;
    stage_set chosen;
    RETURN_IF_ERROR(choose_seeds(t, survey->seed_names, &chosen, error));
    const plan_evidence *found = evidence_of(&s->evidence, sw_plan_name(t->plan));
    if (found)
        tally_add_evidence(t, found);
    warn_of_unknown(survey, t);
    if ((found = evidence_elsewhere_of(&s->evidence, sw_plan_name(t->plan))))
        tally_add_evidence(t, found);
    if (survey->client)
        RETURN_IF_ERROR(from_daemon_marks(t, survey->client, error));
    tally_drop_early_stages(t);
    if (t->failed)
        return sw_fail_no_memory(error);
    RETURN_IF_ERROR(tell_summary(survey, t, chosen, error));
    RETURN_IF_ERROR(tell_items(s, t, chosen, error));
    for (buffer *run = NULL; survey->on_withdrawn && (run = table_next(t->withdrawn, run));)
        RETURN_IF_ERROR(survey->on_withdrawn(survey->user, (const char *)run->data, error));
    return SW_OK;
}

static sw_status survey_plan(surveyor *s, const sw_plan *plan, sw_error *error)
{
    tally t;
    sw_status status = tally_init(&t, plan, error);
    if (!status)
        status = survey_tally(s, &t, error);
    tally_release(&t);
    return status;
}

static sw_status begin(surveyor *s, sw_error *error)
{
    const sw_survey *survey = s->survey;
    if (survey->array_size == 1)
        return sw_fail(error, SW_INVALID, "an array's size must be at least 2");
    if (survey->items && survey->on_item)
        RETURN_IF_ERROR(marks_parse(survey->items, &s->wanted, error));
    return evidence_gather(&s->evidence, survey, error);
}

sw_status sw_survey_plan(sw_plan *plan, const sw_survey *survey, sw_error *error)
{
    if (survey->client)
        RETURN_IF_ERROR(sw_plan_refresh(survey->client, plan, error));
    surveyor s = {.survey = survey, .evidence.name = sw_plan_name(plan)};
    sw_status status = begin(&s, error);
    if (!status)
        status = survey_plan(&s, plan, error);
    evidence_release(&s.evidence);
    return status;
}

/* ---- Prefixes ---- */

static sw_status survey_named(surveyor *s, const char *name, sw_error *error)
{
    const sw_survey *survey = s->survey;
    sw_plan *plan;
    RETURN_IF_ERROR(survey->bundle ? sw_bundle_plan(survey->bundle, name, &plan, error)
                                   : sw_plan_fetch(survey->client, name, &plan, error));
    sw_status status = survey_plan(s, plan, error);
    sw_plan_free(plan);
    return status;
}

/* A campaign may be 100,000 claims, and the list says all that there is to say of most. */
static sw_status survey_listed(surveyor *s, const json_t *listed, sw_error *error)
{
    const char *name = json_string_value(json_object_get(listed, "name"));
    if (!name)
        return sw_fail(error, SW_CORRUPT, "the daemon lists a plan with no name");
    mark_counts counts = wire_read_counts(listed);
    marks m = 0;
    for (item_mark each = 0; each < MARK_COUNT; each++)
        m |= counts.with[each] ? 1U << each : 0;
    if (!json_is_true(json_object_get(listed, "claim")) || m & (s->wanted | MARK(REROLLED)) ||
        s->survey->seed_names || evidence_of(&s->evidence, name) ||
        evidence_elsewhere_of(&s->evidence, name))
        return survey_named(s, name, error);
    buffer json = {0}, missing = {0};
    item_ranges_add(&missing, 0, !(m & MARK(DONE)));
    summary_open(&json, name, &counts, &missing, 0, s->survey->array_size);
    buffer_free(&missing);
    return tell(s->survey, s->survey->on_plan, &json, error);
}

static sw_status visit_listed(void *user, const char *text, sw_error *error)
{
    json_t *listed;
    RETURN_IF_ERROR(call_parse("a plan", text, &listed, error));
    sw_status status = survey_listed(user, listed, error);
    json_decref(listed);
    return status;
}

static sw_status survey_bundle(surveyor *s, const char *prefix, sw_error *error)
{
    size_t count;
    const char *const *names = sw_bundle_plan_names(s->survey->bundle, &count);
    for (size_t i = 0; i < count; i++)
        if (names_has_prefix(names[i], prefix))
            RETURN_IF_ERROR(survey_named(s, names[i], error));
    return SW_OK;
}

sw_status sw_survey_prefix(const char *prefix, const sw_survey *survey, sw_error *error)
{
    if (!survey->client && !survey->bundle)
        return sw_fail(error, SW_INVALID, "only the daemon or a bundle can list a prefix's plans");
    surveyor s = {.survey = survey, .evidence = {.name = prefix, .is_prefix = true}};
    sw_status status = begin(&s, error);
    if (!status)
        status = survey->bundle ? survey_bundle(&s, prefix, error)
                                : sw_list(survey->client, "plans", prefix, visit_listed, &s, error);
    evidence_release(&s.evidence);
    return status;
}
