#include "api/progress/tally.h"

#include "api/client/plans.h"
#include "api/wire/item_json.h"
#include "generator/base/fail.h"
#include "generator/base/json_out.h"
#include "generator/model/plan.h"
#include "generator/model/stages.h"

#include <stdlib.h>

/* NULL if nothing is known. */
static const seed_runs *tally_runs(const tally *t, uint64_t item, size_t index)
{
    uint64_t position = item * t->width + index;
    return table_find(t->runs, TABLE_KEY(position));
}

/* NULL if memory ran out. */
static seed_runs *mark_seed(tally *t, uint64_t item, size_t index, marks m)
{
    uint64_t position = item * t->width + index;
    seed_runs *runs = table_get(&t->runs, TABLE_KEY(position), sizeof *runs);
    t->failed |= !runs;
    *tally_seen(t, item, index) |= (uint8_t)m;
    return runs;
}

sw_status tally_init(tally *t, const sw_plan *plan, sw_error *error)
{
    size_t count;
    const record *runs = plans_runs(plan, &count);
    *t = (tally){.plan = plan, .first = sw_plan_first(plan), .width = run_width(runs)};
    t->end = t->first + sw_plan_items(plan);
    if (!(t->seen = calloc(sw_plan_items(plan), t->width)))
        return sw_fail_no_memory(error);
    for (const record *run = runs; run < runs + count; run++) {
        for (size_t i = 0; run->kind == RECORD_REROLL && i < t->width; i++) {
            seed_runs *seed =
                run_gives(run, run->item, i) ? mark_seed(t, run->item, i, MARK(REROLLED)) : NULL;
            if (seed)
                seed->reroll = run;
            seed = run_restarts(run, run->item, i) ? mark_seed(t, run->item, i, 0) : NULL;
            if (seed)
                seed->restart = run;
        }
    }
    return SW_OK;
}

static void release_runs(void *value)
{
    seed_runs *runs = value;
    buffer_free(&runs->run);
    buffer_free(&runs->conflict);
}

static void release_text(void *value)
{
    buffer_free(value);
}

void tally_release(tally *t)
{
    free(t->seen);
    table_free(&t->runs, release_runs);
    table_free(&t->rerolled, release_runs);
    table_free(&t->withdrawn, release_text);
}

static uint64_t present_seed(const tally *t, uint64_t item, size_t index)
{
    sw_item now = {0};
    sw_plan_named_item(t->plan, item, sw_plan_seed_name(t->plan, index), &now, NULL);
    return now.seed;
}

/* False unless the plan has ever given the item this seed. `reroll` gets the one that withdrew it,
 * or NULL. */
static bool find_seed(const tally *t, uint64_t item, uint64_t seed, size_t *index,
                      const record **reroll)
{
    *reroll = NULL;
    for (*index = 0; *index < t->width && item >= t->first && item < t->end; ++*index)
        if (present_seed(t, item, *index) == seed)
            return true;
    size_t count;
    const record *run = plans_runs(t->plan, &count), *end = run + count;
    while (run < end && !run_gave(run, item, seed, index))
        run++;
    while (run < end && ++run < end && !*reroll)
        *reroll = run_gives(run, item, *index) ? run : NULL;
    return *reroll;
}

/* Opens the object of a run that began after its seed was withdrawn. NULL if it began before, or is
 * known already. */
static buffer *open_withdrawn(tally *t, uint64_t item, size_t index, uint64_t seed,
                              uint64_t started_us, const record *reroll)
{
    if (started_us <= reroll->time)
        return NULL;
    uint64_t key[] = {seed, started_us};
    buffer *text = table_get(&t->withdrawn, TABLE_KEY(key), sizeof *text);
    t->failed |= !text;
    if (!text || text->size)
        return NULL;
    t->withdrawn_count++;
    wire_open_withdrawn(text, item, sw_plan_item_name(t->plan, item),
                        sw_plan_seed_name(t->plan, index), seed, reroll);
    return text;
}

static void close_withdrawn(tally *t, buffer *text)
{
    buffer_add(text, "}", sizeof "}");
    t->failed |= text->failed;
}

static void keep(tally *t, buffer *bytes, const record *receipt)
{
    bytes->size = 0;
    record_encode(receipt, bytes);
    t->failed |= bytes->failed;
}

/* By the ledger's order if the receipt is in it, and else by the clock of its host. */
static bool is_before(const record *receipt, const record *reroll)
{
    return RECORD_HAS(receipt, record) ? receipt->record < reroll->record
                                       : receipt_times(receipt).started_us <= reroll->time;
}

/* The first of the item's seeds that was last rerolled alone, or else the plan's width. */
static size_t first_ordered_stage(const tally *t, uint64_t item)
{
    size_t index = 0;
    for (const seed_runs *runs; index < t->width; index++)
        if ((runs = tally_runs(t, item, index)) && runs->reroll && runs->reroll->seed_name)
            break;
    return index;
}

/* Whether the reroll of an earlier stage keeps the run from counting. */
static bool is_outdated(const tally *t, const record *receipt, size_t index)
{
    const seed_runs *runs = tally_runs(t, receipt->item, index);
    return runs && (runs->is_early || (runs->restart && is_before(receipt, runs->restart)));
}

static bool read_run(const seed_runs *runs, record *out)
{
    return runs && runs->run.size && record_decode(buffer_span(&runs->run), out);
}

/* Whether a reroll between two successes on one seed withdrew the earlier, by replacing another
 * seed that its command had used. The audit and the daemon go by the same rule. */
static bool is_withdrawn_between(const tally *t, const record *earlier, const record *later)
{
    size_t count;
    const record *runs = plans_runs(t->plan, &count);
    record other;
    for (const record *run = runs; t->rerolled && run < runs + count; run++)
        if (run->kind == RECORD_REROLL && run->item == earlier->item && is_before(earlier, run) &&
            !is_before(later, run) &&
            read_run(table_find(t->rerolled, TABLE_KEY(run->record)), &other) &&
            !other.exit_status && span_equal(other.command, earlier->command))
            return true;
    return false;
}

/* Keeps the receipt if it is the one that counts for its seed. True if it conflicts with that. */
static bool fold(tally *t, seed_runs *runs, const record *receipt, bool is_ordered)
{
    record kept;
    bool has_run = read_run(runs, &kept), is_done = has_run && !kept.exit_status;
    if (is_done && !receipt->exit_status) {
        if (is_withdrawn_between(t, receipt, &kept))
            return false;
        is_done = !is_withdrawn_between(t, &kept, receipt);
    }
    outcome_step step = outcome_fold(is_done ? &kept : NULL, receipt);
    bool replaces = step == OUTCOME_REPLACED
                        ? !has_run || !receipt->exit_status ||
                              receipt_times(receipt).ended_us >= receipt_times(&kept).ended_us
                        : is_ordered && stages_is_newer(&kept, receipt);
    if (replaces)
        keep(t, &runs->run, receipt);
    return step == OUTCOME_CONFLICT;
}

static void note_if_rerolled(tally *t, const record *receipt)
{
    size_t index;
    const record *reroll;
    if (!find_seed(t, receipt->item, receipt->seed, &index, &reroll) || !reroll ||
        !reroll->seed_name || !is_before(receipt, reroll))
        return;
    seed_runs *runs = table_get(&t->rerolled, TABLE_KEY(reroll->record), sizeof *runs);
    t->failed |= !runs;
    if (runs)
        fold(t, runs, receipt, false);
}

void tally_add_receipt(tally *t, const record *receipt, bool is_conflict)
{
    size_t index;
    const record *reroll;
    if (!find_seed(t, receipt->item, receipt->seed, &index, &reroll)) {
        t->unknown_count++;
        return;
    }
    if (reroll) {
        buffer *text = open_withdrawn(t, receipt->item, index, receipt->seed,
                                      receipt_times(receipt).started_us, reroll);
        if (text) {
            wire_write_run(text, "run", receipt);
            close_withdrawn(t, text);
        }
        return;
    }
    if (is_outdated(t, receipt, index))
        return;
    seed_runs *runs = mark_seed(t, receipt->item, index, marks_of_exit(receipt->exit_status));
    bool is_ordered = sw_plan_revision(t->plan) && first_ordered_stage(t, receipt->item) <= index;
    if (runs && (fold(t, runs, receipt, is_ordered) || (is_conflict && !runs->conflict.size))) {
        mark_seed(t, receipt->item, index, MARK(CONFLICT));
        keep(t, &runs->conflict, receipt);
    }
}

/* A conflict stays in view, since running again would not clear it. */
static void drop_early_stages(tally *t, uint64_t item)
{
    stage_run latest[SEED_NAMES_LIMIT] = {0};
    record run;
    for (size_t i = 0; i < t->width; i++) {
        latest[i].succeeded = *tally_seen(t, item, i) & MARK(DONE);
        if (read_run(tally_runs(t, item, i), &run) && !run.exit_status)
            latest[i].times = receipt_times(&run);
    }
    stage_set early = stages_too_early(latest, first_ordered_stage(t, item), t->width);
    for (; early; early &= early - 1) {
        size_t index = (size_t)__builtin_ctz(early);
        if (*tally_seen(t, item, index) & MARK(CONFLICT))
            continue;
        *tally_seen(t, item, index) &= MARK(RUNNING) | MARK(REROLLED);
        seed_runs *runs = mark_seed(t, item, index, 0);
        if (runs) {
            runs->is_early = true;
            runs->run.size = 0;
        }
    }
}

void tally_drop_early_stages(tally *t)
{
    size_t count;
    const record *runs = plans_runs(t->plan, &count);
    for (const record *run = runs; run < runs + count; run++)
        if (run->kind == RECORD_REROLL && run->seed_name)
            drop_early_stages(t, run->item);
}

static void write_task(buffer *out, const started_task *task)
{
    json_out_open(out, "run", '{');
    json_out_text(out, "host", task->host);
    if (*task->job)
        json_out_text(out, "job", task->job);
    json_out_small(out, "process", task->process);
    json_out_time(out, "started", task->started_us);
    if (!task->is_alive)
        json_out_text(out, "cause", "killed, and left no receipt");
    json_out_close(out, '}');
}

static void add_task(tally *t, const started_task *task)
{
    size_t index;
    const record *reroll;
    if (!find_seed(t, task->item, task->seed, &index, &reroll)) {
        t->unknown_count++;
        return;
    }
    if (reroll) {
        buffer *text = open_withdrawn(t, task->item, index, task->seed, task->started_us, reroll);
        if (text) {
            write_task(text, task);
            close_withdrawn(t, text);
        }
        return;
    }
    seed_runs *runs =
        mark_seed(t, task->item, index, task->is_alive ? MARK(RUNNING) : MARK(FAILED));
    const started_task *other = runs ? runs->task : NULL;
    if (runs && (!other || task->is_alive > other->is_alive ||
                 (task->is_alive == other->is_alive && task->started_us > other->started_us)))
        runs->task = task;
}

void tally_add_evidence(tally *t, const plan_evidence *found)
{
    record receipt;
    bool may_have_rerolls = t->width > 1 && sw_plan_revision(t->plan);
    for (span rest = buffer_span(&found->receipts), bytes;
         may_have_rerolls && span_take_block(&rest, &bytes);)
        if (record_decode(bytes, &receipt))
            note_if_rerolled(t, &receipt);
    for (span rest = buffer_span(&found->receipts), bytes; span_take_block(&rest, &bytes);)
        if (record_decode(bytes, &receipt))
            tally_add_receipt(t, &receipt, false);
    const started_task *tasks = (const started_task *)(const void *)found->tasks.data;
    for (size_t i = 0; i < found->tasks.size / sizeof *tasks; i++)
        add_task(t, &tasks[i]);
}

/* The run that is shown is the one that gave the seed its state. */
static void write_runs(buffer *out, const seed_runs *runs, marks m)
{
    record receipt;
    bool has_receipt = read_run(runs, &receipt) && m & marks_of_exit(receipt.exit_status);
    if (runs->reroll)
        wire_write_reroll(out, "reroll", runs->reroll);
    if (runs->task && !(m & MARK(DONE)) &&
        (!has_receipt || runs->task->started_us > receipt_times(&receipt).ended_us))
        write_task(out, runs->task);
    else if (has_receipt)
        wire_write_run(out, "run", &receipt);
    if (runs->conflict.size && record_decode(buffer_span(&runs->conflict), &receipt))
        wire_write_run(out, "conflict", &receipt);
}

void tally_write_item(const tally *t, uint64_t item, marks m, buffer *out)
{
    wire_begin_item(out, item, sw_plan_item_name(t->plan, item), m);
    for (size_t i = 0; i < t->width; i++) {
        marks of_seed = marks_of_seed(*tally_seen(t, item, i));
        const seed_runs *runs = tally_runs(t, item, i);
        wire_open_seed(out, sw_plan_seed_name(t->plan, i), present_seed(t, item, i), of_seed);
        if (runs)
            write_runs(out, runs, of_seed);
        json_out_close(out, '}');
    }
    json_out_close(out, ']');
}
