/* A plan is held as the bytes of its file: a file frame round its runs, oldest first, each a block
 * with a record's canonical bytes. Records never change, so neither does the file of a plan, and a
 * later state of it starts with the same runs. The file has the lowest version that holds them, so
 * that the tasks of a plain plan need no newer program. */
#include "api/client/plans.h"

#include "api/client/file_frame.h"
#include "api/client/overwrite.h"
#include "api/client/plans_private.h"
#include "generator/base/fail.h"
#include "generator/base/files.h"
#include "generator/base/search.h"
#include "generator/model/names.h"
#include "generator/model/plan.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_PLAN_BYTES = 256 << 20
};

static const file_frame plan_file = {"SWPL", 2, "plan file"};

void sw_plan_free(sw_plan *plan)
{
    if (!plan)
        return;
    buffer_free(&plan->file);
    free(plan->runs);
    free(plan->first_runs.runs);
    free(plan->rerolls.runs);
    if (plan->name_index) {
        free(plan->name_index->names);
        table_free(&plan->name_index->places, NULL);
    }
    free(plan->name_index);
    free(plan);
}

/* True if the run can come next in the plan, which then has its items. */
static bool admit(sw_plan *plan, const record *run, const record *first)
{
    if (!record_is(run, TRAIT_PLAN_RUN) || !run_is_valid(run) ||
        names_check_name("", run->name, NULL) || !run_has_shape_of(run, first) ||
        (run->kind == RECORD_PLAN) != (plan->items == 0))
        return false;
    if (run->kind == RECORD_REROLL)
        return run->count == 1 && run->item - run->first < plan->items;
    if (run->item - run->first != plan->items)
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
        valid = span_take_block(&rest, &bytes) && record_decode(bytes, &run) &&
                admit(plan, &run, runs.size ? (const record *)(void *)runs.data : &run);
        if (valid)
            buffer_add(&runs, &run, sizeof run);
    }
    plan->runs = (record *)runs.data;
    plan->run_count = runs.size / sizeof *plan->runs;
    if (runs.failed)
        return sw_fail_no_memory(error);
    return valid && plan->runs && plan->items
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
    if (!status && RECORD_HAS(plan->runs, names) &&
        !(plan->name_index = calloc(1, sizeof *plan->name_index)))
        status = sw_fail_no_memory(error);
    if (status)
        sw_plan_free(plan);
    else
        *out = plan;
    return status;
}

sw_status plans_from_runs(const record *runs, size_t count, const char *source, sw_plan **out,
                          sw_error *error)
{
    buffer file = {0}, bytes = {0};
    uint64_t fields = 0;
    for (size_t i = 0; i < count; i++)
        fields |= runs[i].present;
    file_frame frame = plan_file;
    frame.version = fields & VERSION_2_FIELDS ? 2 : 1;
    file_frame_begin(&frame, &file);
    for (size_t i = 0; i < count; i++) {
        bytes.size = 0;
        record_encode(&runs[i], &bytes);
        buffer_add_block(&file, buffer_span(&bytes));
    }
    file.failed |= bytes.failed;
    buffer_free(&bytes);
    sw_status status = file_frame_end(&file, error);
    if (!status)
        return plan_from_file(file, source, out, error);
    buffer_free(&file);
    return status;
}

void plans_swap(sw_plan *a, sw_plan *b)
{
    sw_plan old = *a;
    *a = *b;
    *b = old;
}

/* A run that was taken back after a restore has another number and time than the one in its file.
 */
static bool is_same_run(const record *a, const record *b)
{
    return a->kind == b->kind && !strcmp(a->name, b->name) && run_has_shape_of(a, b) &&
           names_equal(a->pool, b->pool) && a->low == b->low && a->high == b->high &&
           a->pool_key == b->pool_key && a->position == b->position && a->count == b->count &&
           a->item == b->item && a->high_bits == b->high_bits && span_equal(a->skips, b->skips) &&
           span_equal(a->names, b->names) && names_equal(a->seed_name, b->seed_name) &&
           span_equal(a->replayed, b->replayed);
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
    RETURN_IF_ERROR(overwrite_check(path, FILE_OF_PLAN, error));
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
    return run_pool(plan->runs);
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

uint64_t sw_plan_first(const sw_plan *plan)
{
    return plan->runs[0].first;
}

uint64_t sw_plan_max_seed(const sw_plan *plan)
{
    return plan->runs[0].max_seed;
}

const char *sw_plan_replay_of(const sw_plan *plan)
{
    return plan->runs[0].replay_of;
}

size_t sw_plan_seed_count(const sw_plan *plan)
{
    return run_width(plan->runs);
}

const char *sw_plan_seed_name(const sw_plan *plan, size_t index)
{
    return run_seed_name(plan->runs, index);
}

const record *plans_first_run_of(const sw_plan *plan, uint64_t item)
{
    return plan->first_runs.runs[count_below(&plan->first_runs, item + 1) - 1];
}

sw_status plans_check_items(const sw_plan *plan, uint64_t first, size_t count, sw_error *error)
{
    uint64_t start = sw_plan_first(plan), end = start + plan->items;
    if (first >= start && first <= end && count <= end - first)
        return SW_OK;
    return sw_fail(error, SW_NOT_FOUND,
                   "plan '%s' has items %" PRIu64 " to %" PRIu64 ", and no item %" PRIu64 "%s",
                   sw_plan_name(plan), start, end - 1, first < start || first > end ? first : end,
                   first < start ? "" : "; 'seedwell extend' adds more");
}

/* ---- Seeds ---- */

static sw_status find_seed_index(const sw_plan *plan, const char *name, size_t *out,
                                 sw_error *error)
{
    span names = plan->runs[0].seed_names;
    *out = 0;
    if (name ? texts_find(names, name, out) : run_width(plan->runs) == 1)
        return SW_OK;
    char listed[SEED_NAMES_LIMIT * (SEED_NAME_BYTES + 1)] = "";
    for (size_t i = 0; i + 1 < names.size; i++)
        listed[i] = (char)(names.data[i] ? names.data[i] : ',');
    if (!name)
        return sw_fail(error, SW_INVALID, "each item of plan '%s' has the seeds %s: name one",
                       sw_plan_name(plan), listed);
    return sw_fail(error, SW_NOT_FOUND, "plan '%s' has no seed named '%.40s'%s%s",
                   sw_plan_name(plan), name, *listed ? ", only " : "", listed);
}

sw_status sw_plan_named_seeds(const sw_plan *plan, const char *seed_name, uint64_t first,
                              size_t count, uint64_t *out, sw_error *error)
{
    size_t index;
    RETURN_IF_ERROR(find_seed_index(plan, seed_name, &index, error));
    RETURN_IF_ERROR(plans_check_items(plan, first, count, error));
    uint64_t end = first + count;
    for (uint64_t item = first, stop; item < end; item = stop) {
        const record *run = plans_first_run_of(plan, item);
        stop = run->item + run->count < end ? run->item + run->count : end;
        run_seeds(run, item, index, stop - item, out + (item - first));
    }
    const run_index *rerolls = &plan->rerolls;
    for (size_t i = count_below(rerolls, first), stop = count_below(rerolls, end); i < stop; i++) {
        const record *run = rerolls->runs[i];
        if (run_gives(run, run->item, index))
            out[run->item - first] = run_seed(run, run->item, index);
    }
    return SW_OK;
}

sw_status sw_plan_named_item(const sw_plan *plan, uint64_t item, const char *seed_name,
                             sw_item *out, sw_error *error)
{
    size_t index;
    RETURN_IF_ERROR(find_seed_index(plan, seed_name, &index, error));
    RETURN_IF_ERROR(plans_check_items(plan, item, 1, error));
    const run_index *rerolls = &plan->rerolls;
    const record *run = plans_first_run_of(plan, item);
    for (size_t i = count_below(rerolls, item);
         i < rerolls->count && rerolls->runs[i]->item == item; i++)
        if (run_gives(rerolls->runs[i], item, index))
            run = rerolls->runs[i];
    uint64_t seed = run_seed(run, item, index);
    *out = (sw_item){.item = item,
                     .seed = seed,
                     .seed32 = (uint32_t)seed,
                     .restore = record_has_flag(run, FLAG_RECOVERED) ? 0 : (uint32_t)run->restore};
    snprintf(out->plan, sizeof out->plan, "%s", sw_plan_name(plan));
    return SW_OK;
}

sw_status sw_plan_seeds(const sw_plan *plan, uint64_t first, size_t count, uint64_t *out,
                        sw_error *error)
{
    return sw_plan_named_seeds(plan, NULL, first, count, out, error);
}

sw_status sw_plan_item(const sw_plan *plan, uint64_t item, sw_item *out, sw_error *error)
{
    return sw_plan_named_item(plan, item, NULL, out, error);
}
