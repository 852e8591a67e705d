#include "api/progress/evidence.h"

#include "api/receipts/known_folders.h"
#include "api/receipts/receipts.h"
#include "api/verify/bundle_reader.h"
#include "generator/base/fail.h"
#include "generator/base/files.h"
#include "generator/base/text.h"
#include "generator/model/names.h"

#include <errno.h>
#include <unistd.h>

static bool is_wanted(const evidence *e, const char *plan)
{
    return e->is_prefix ? names_has_prefix(plan, e->name) : !strcmp(plan, e->name);
}

static void copy_text(char *to, size_t capacity, const char *from)
{
    size_t size = text_utf8_prefix(from, strnlen(from, capacity - 1));
    *(char *)mempcpy(to, from, size) = 0;
}

static sw_status add_task(void *user, const sw_running *running, sw_error *error)
{
    evidence *e = user;
    if (!is_wanted(e, running->plan))
        return SW_OK;
    plan_evidence *plan = table_get(&e->plans, text_span(running->plan), sizeof *plan);
    started_task task = {running->item,
                         running->seed,
                         running->process,
                         running->started_us,
                         running->is_alive,
                         "",
                         ""};
    copy_text(task.host, sizeof task.host, running->host);
    copy_text(task.job, sizeof task.job, running->job);
    if (plan)
        buffer_add(&plan->tasks, &task, sizeof task);
    return plan && !plan->tasks.failed ? SW_OK : sw_fail_no_memory(error);
}

static sw_status add_receipt(void *user, const record *r, sw_error *error)
{
    evidence *e = user;
    if (r->subject != SUBJECT_PLAN || !RECORD_HAS(r, exit_status) || r->flag || !r->name ||
        !is_wanted(e, r->name))
        return SW_OK;
    plan_evidence *plan = table_get(&e->plans, text_span(r->name), sizeof *plan);
    buffer bytes = {0};
    record_encode(r, &bytes);
    if (plan)
        buffer_add_block(&plan->receipts, buffer_span(&bytes));
    bool is_kept = plan && !plan->receipts.failed && !bytes.failed;
    buffer_free(&bytes);
    return is_kept ? SW_OK : sw_fail_no_memory(error);
}

static void warn(const sw_survey *survey, const char *lead, const sw_error *why)
{
    sw_error warning;
    error_set(&warning, why->status, "%s%s", lead, why->message);
    if (survey->on_warning)
        survey->on_warning(survey->user, &warning);
}

/* A task writes its receipt before it stops counting as running, and a receipt reaches the daemon
 * before it counts as synced. Looking in the same order misses no task that ends meanwhile. */
static sw_status gather_folder(evidence *e, const sw_survey *survey, const char *folder,
                               sw_error *error)
{
    if (access(folder, F_OK) && errno == ENOENT)
        return SW_OK;
    RETURN_IF_ERROR(sw_receipts_running(folder, add_task, e, error));
    sw_error why;
    if (survey->syncs && survey->client) {
        sw_sync_counts counts;
        sw_status status = sw_receipts_sync(survey->client, folder, false, &counts, &why);
        if (!status && !counts.flagged)
            return SW_OK;
        if (status && (!counts.refused || status == SW_UNAVAILABLE || status == SW_UNKNOWN))
            return sw_fail(error, status, "%s", why.message);
        if (status)
            warn(survey, "", &why);
    }
    sw_status status = receipts_read_folder(folder, add_receipt, e, &why);
    if (status == SW_CORRUPT)
        warn(survey,
             "a damaged receipt does not count, so its item may be done all the same: ", &why);
    else if (status && status != SW_NOT_FOUND)
        return sw_fail(error, status, "%s", why.message);
    return SW_OK;
}

typedef struct search {
    evidence found;
    sw_survey survey;
} search;

static sw_status gather_known(void *user, const char *folder, sw_error *error)
{
    search *s = user;
    for (const char *const *given = s->survey.folders; given && *given; given++)
        if (file_is_same(folder, *given))
            return SW_OK;
    return gather_folder(&s->found, &s->survey, folder, error);
}

static sw_status gather_elsewhere(evidence *e, const sw_survey *survey, sw_error *error)
{
    search s = {{.name = e->name, .is_prefix = e->is_prefix}, *survey};
    s.survey.syncs = false;
    sw_status status = known_folders_visit(e->name, e->is_prefix, gather_known, &s, error);
    e->elsewhere = s.found.plans;
    return status;
}

sw_status evidence_gather(evidence *e, const sw_survey *survey, sw_error *error)
{
    for (const char *const *folder = survey->folders; folder && *folder; folder++)
        RETURN_IF_ERROR(gather_folder(e, survey, *folder, error));
    if (survey->reads_known_folders)
        RETURN_IF_ERROR(gather_elsewhere(e, survey, error));
    return survey->bundle ? bundle_visit(survey->bundle, add_receipt, e, error) : SW_OK;
}

static void release_plan(void *value)
{
    plan_evidence *plan = value;
    buffer_free(&plan->receipts);
    buffer_free(&plan->tasks);
}

void evidence_release(evidence *e)
{
    table_free(&e->plans, release_plan);
    table_free(&e->elsewhere, release_plan);
}

const plan_evidence *evidence_of(const evidence *e, const char *plan)
{
    return table_find(e->plans, text_span(plan));
}

const plan_evidence *evidence_elsewhere_of(const evidence *e, const char *plan)
{
    return table_find(e->elsewhere, text_span(plan));
}
