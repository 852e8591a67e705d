/* A plan is held as the bytes of its file: a file frame round its runs, oldest first, each a block
 * with a record's canonical bytes. Records never change, so neither does the file of a plan, and a
 * later version of it starts with the same runs. */
#include "api/client/plans.h"

#include "api/client/call.h"
#include "api/client/file_frame.h"
#include "api/wire/record_json.h"
#include "generator/base/fail.h"
#include "generator/base/files.h"
#include "generator/base/search.h"
#include "generator/model/plan.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_PLAN_BYTES = 256 << 20
};

#define LOST_ADVICE                                                                                \
    "the copy is another ledger's, or a restore lost it. After a restore, an admin takes it back " \
    "with 'seedwell reopen --all --reason TEXT FILE.plan'"

static const file_frame plan_file = {"SWPL", 1, "plan file"};

/* Runs in order of their first items, and then of their age. */
typedef struct run_index {
    const record **runs;
    size_t count;
} run_index;

struct sw_plan {
    buffer file;
    span contents; /* this and the runs borrow from `file` */
    record *runs;
    size_t run_count;
    run_index first_runs, rerolls; /* the former have each item once */
    uint64_t items;
};

void sw_plan_free(sw_plan *plan)
{
    if (!plan)
        return;
    buffer_free(&plan->file);
    free(plan->runs);
    free(plan->first_runs.runs);
    free(plan->rerolls.runs);
    free(plan);
}

/* True if the run can come next in the plan, which then has its items. */
static bool admit(sw_plan *plan, const record *run)
{
    if (!run_is_valid(run) || names_check_name("", run->name, NULL) ||
        (run->kind == RECORD_PLAN) != (plan->items == 0))
        return false;
    if (run->kind == RECORD_REROLL)
        return run->count == 1 && run->item < plan->items;
    if (run->item != plan->items)
        return false;
    plan->items += run->count;
    return true;
}

static sw_status read_runs(sw_plan *plan, const char *name, sw_error *error)
{
    buffer runs = {0};
    bool valid = true;
    for (span rest = plan->contents, bytes; valid && rest.size;) {
        record run;
        valid = span_take_block(&rest, &bytes) && record_decode(bytes, &run) && admit(plan, &run);
        if (valid)
            buffer_add(&runs, &run, sizeof run);
    }
    plan->runs = (record *)runs.data;
    plan->run_count = runs.size / sizeof *plan->runs;
    if (runs.failed)
        return sw_fail_no_memory(error);
    return valid && plan->items
               ? SW_OK
               : sw_fail(error, SW_CORRUPT, "the records in %s do not make a plan", name);
}

static int compare_runs(const void *a, const void *b)
{
    const record *x = *(const record *const *)a, *y = *(const record *const *)b;
    return x->item != y->item ? (x->item > y->item) - (x->item < y->item) : (x > y) - (x < y);
}

static bool index_runs(const sw_plan *plan, bool of_rerolls, run_index *out)
{
    if (!(out->runs = calloc(plan->run_count + 1, sizeof(const record *))))
        return false;
    for (const record *run = plan->runs; run < plan->runs + plan->run_count; run++)
        if ((run->kind == RECORD_REROLL) == of_rerolls)
            out->runs[out->count++] = run;
    qsort(out->runs, out->count, sizeof(const record *), compare_runs);
    return true;
}

/* How many runs start below `item`. */
static size_t count_below(const run_index *index, uint64_t item)
{
    return PARTITION_POINT(i, index->count, index->runs[i]->item < item);
}

/* Takes over `file`. */
static sw_status plan_from_file(buffer file, const char *name, sw_plan **out, sw_error *error)
{
    sw_plan *plan = calloc(1, sizeof *plan);
    if (!plan) {
        buffer_free(&file);
        return sw_fail_no_memory(error);
    }
    plan->file = file;
    sw_status status =
        file_frame_open(&plan_file, buffer_span(&file), name, &plan->contents, error);
    if (!status)
        status = read_runs(plan, name, error);
    if (!status &&
        !(index_runs(plan, false, &plan->first_runs) && index_runs(plan, true, &plan->rerolls)))
        status = sw_fail_no_memory(error);
    if (status)
        sw_plan_free(plan);
    else
        *out = plan;
    return status;
}

/* A run that was taken back after a restore has another number and time than the one in its file.
 */
static bool is_same_run(const record *a, const record *b)
{
    return a->kind == b->kind && !strcmp(a->name, b->name) && !strcmp(a->pool, b->pool) &&
           a->low == b->low && a->high == b->high && a->pool_key == b->pool_key &&
           a->position == b->position && a->count == b->count && a->item == b->item &&
           a->high_bits == b->high_bits && a->skips.size == b->skips.size &&
           (!a->skips.size || !memcmp(a->skips.data, b->skips.data, a->skips.size));
}

bool plans_continues(const sw_plan *later, const sw_plan *earlier)
{
    size_t same = 0;
    while (same < earlier->run_count && same < later->run_count &&
           is_same_run(&later->runs[same], &earlier->runs[same]))
        same++;
    return same == earlier->run_count;
}

/* ---- Files ---- */

sw_status sw_plan_load(const char *path, sw_plan **out, sw_error *error)
{
    buffer file = {0};
    sw_status status = file_read(path, MAX_PLAN_BYTES, &file, error);
    if (!status)
        return plan_from_file(file, path, out, error);
    buffer_free(&file);
    return status;
}

sw_status sw_plan_save(const sw_plan *plan, const char *path, sw_error *error)
{
    /* After a restore, a plan's file may be the only trace of seeds that were handed out. */
    sw_plan *old = NULL;
    sw_error why;
    sw_status status = file_is_regular(path) ? sw_plan_load(path, &old, &why) : SW_NOT_FOUND;
    if (status == SW_UNSUPPORTED || status == SW_IO || status == SW_NO_MEMORY)
        return sw_fail(error, status, "%s, and it may hold seeds that would be lost", why.message);
    status = SW_OK;
    if (old && !plans_continues(plan, old))
        status = sw_fail(error, SW_CONFLICT,
                         "%s holds seeds of a plan '%s' that would be lost: choose another file, "
                         "or move that one away",
                         path, sw_plan_name(old));
    sw_plan_free(old);
    return status ? status : file_write(path, 0, buffer_span(&plan->file), error);
}

/* ---- Items ---- */

const record *plans_runs(const sw_plan *plan, size_t *count)
{
    *count = plan->run_count;
    return plan->runs;
}

const char *sw_plan_name(const sw_plan *plan)
{
    return plan->runs[0].name;
}

const char *sw_plan_pool(const sw_plan *plan)
{
    return plan->runs[0].pool;
}

const char *sw_plan_reuse(const sw_plan *plan)
{
    return plan->runs[plan->run_count - 1].reuse;
}

uint64_t sw_plan_items(const sw_plan *plan)
{
    return plan->items;
}

uint64_t sw_plan_revision(const sw_plan *plan)
{
    return plan->run_count - 1;
}

static sw_status check_items(const sw_plan *plan, uint64_t first, size_t count, sw_error *error)
{
    if (first <= plan->items && count <= plan->items - first)
        return SW_OK;
    return sw_fail(error, SW_NOT_FOUND,
                   "plan '%s' has items 0 to %" PRIu64 ", and no item %" PRIu64
                   "; 'seedwell extend' adds more",
                   sw_plan_name(plan), plan->items - 1, first > plan->items ? first : plan->items);
}

static const record *first_run_of(const sw_plan *plan, uint64_t item)
{
    return plan->first_runs.runs[count_below(&plan->first_runs, item + 1) - 1];
}

sw_status sw_plan_seeds(const sw_plan *plan, uint64_t first, size_t count, uint64_t *out,
                        sw_error *error)
{
    RETURN_IF_ERROR(check_items(plan, first, count, error));
    uint64_t end = first + count;
    for (uint64_t item = first, stop; item < end; item = stop) {
        const record *run = first_run_of(plan, item);
        stop = run->item + run->count < end ? run->item + run->count : end;
        run_seeds(run, item, stop - item, out + (item - first));
    }
    const run_index *rerolls = &plan->rerolls;
    for (size_t i = count_below(rerolls, first), stop = count_below(rerolls, end); i < stop; i++)
        out[rerolls->runs[i]->item - first] = run_seed(rerolls->runs[i], rerolls->runs[i]->item);
    return SW_OK;
}

sw_status sw_plan_item(const sw_plan *plan, uint64_t item, sw_item *out, sw_error *error)
{
    RETURN_IF_ERROR(check_items(plan, item, 1, error));
    size_t earlier = count_below(&plan->rerolls, item + 1);
    const record *reroll = earlier ? plan->rerolls.runs[earlier - 1] : NULL;
    const record *run = reroll && reroll->item == item ? reroll : first_run_of(plan, item);
    uint64_t seed = run_seed(run, item);
    *out = (sw_item){.item = item,
                     .seed = seed,
                     .seed32 = (uint32_t)seed,
                     .restore = record_has_flag(run, FLAG_RECOVERED) ? 0 : (uint32_t)run->restore};
    snprintf(out->plan, sizeof out->plan, "%s", sw_plan_name(plan));
    return SW_OK;
}

/* ---- The daemon's plans ---- */

static sw_status write_runs(const reply *r, buffer *file, sw_error *error)
{
    const json_t *runs = json_object_get(r->json, "runs");
    buffer bytes = {0};
    sw_status status = SW_OK;
    file_frame_begin(&plan_file, file);
    for (size_t i = 0; i < json_array_size(runs); i++) {
        record run;
        if ((status = wire_read_record(json_array_get(runs, i), r->keep, &run, error)))
            break;
        bytes.size = 0;
        record_encode(&run, &bytes);
        buffer_add_block(file, buffer_span(&bytes));
    }
    file->failed |= bytes.failed;
    buffer_free(&bytes);
    return status ? status : file_frame_end(file, error);
}

sw_status sw_plan_fetch(sw_client *client, const char *name, sw_plan **out, sw_error *error)
{
    call c = {.method = "GET", .subject = SUBJECT_PLAN, .name = name};
    reply r;
    RETURN_IF_ERROR(call_send(client, &c, NULL, &r, error));
    buffer file = {0};
    sw_status status = write_runs(&r, &file, error);
    reply_free(&r);
    if (!status)
        return plan_from_file(file, "the daemon's answer", out, error);
    buffer_free(&file);
    return status;
}

sw_status sw_plan_create(sw_client *client, const char *name, uint64_t items, const char *pool,
                         const sw_request *request, sw_plan **out, sw_error *error)
{
    call c = {.method = "PUT", .subject = SUBJECT_PLAN, .name = name};
    RECORD_SET(&c.body, items, items);
    if (pool)
        RECORD_SET(&c.body, pool, pool);
    if (pool)
        RETURN_IF_ERROR(names_check_name("the pool", pool, error));
    RETURN_IF_ERROR(call_send(client, &c, request, NULL, error));
    return sw_plan_fetch(client, name, out, error);
}

sw_status sw_plan_refresh(sw_client *client, sw_plan *plan, sw_error *error)
{
    sw_plan *fresh;
    sw_status status = sw_plan_fetch(client, sw_plan_name(plan), &fresh, error);
    if (status == SW_NOT_FOUND)
        return sw_fail(error, status, "this daemon has no plan '%s': " LOST_ADVICE,
                       sw_plan_name(plan));
    if (status)
        return status;
    if (plans_continues(fresh, plan)) {
        sw_plan old = *plan;
        *plan = *fresh;
        *fresh = old;
    } else if (plans_continues(plan, fresh)) {
        status = sw_fail(error, SW_CONFLICT,
                         "this daemon's plan '%s' lacks an extension or a reroll: " LOST_ADVICE,
                         sw_plan_name(plan));
    } else {
        status = sw_fail(error, SW_CONFLICT,
                         "this daemon's plan '%s' has other seeds: the copy comes from another "
                         "daemon, or from before a restore",
                         sw_plan_name(plan));
    }
    sw_plan_free(fresh);
    return status;
}

static sw_status change(sw_client *client, sw_plan *plan, call *c, const sw_request *request,
                        sw_error *error)
{
    RETURN_IF_ERROR(sw_plan_refresh(client, plan, error));
    c->name = sw_plan_name(plan);
    RETURN_IF_ERROR(call_send(client, c, request, NULL, error));
    sw_status status = sw_plan_refresh(client, plan, error);
    if (status)
        error_set(error, status, "the plan was changed, but this copy is out of date: %s",
                  error ? error->message : "");
    return status;
}

sw_status sw_plan_extend(sw_client *client, sw_plan *plan, uint64_t items,
                         const sw_request *request, sw_error *error)
{
    call c = {.method = "POST", .subject = SUBJECT_PLAN, .tail = "/extend"};
    RECORD_SET(&c.body, items, items);
    return change(client, plan, &c, request, error);
}

sw_status sw_plan_reroll(sw_client *client, sw_plan *plan, uint64_t item, const char *reason,
                         const sw_request *request, sw_error *error)
{
    call c = call_with_reason(SUBJECT_PLAN, NULL, "/rerolls", reason);
    RECORD_SET(&c.body, item, item);
    return change(client, plan, &c, request, error);
}
