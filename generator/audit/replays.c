#include "generator/audit/replays.h"

#include "generator/model/key_run.h"

#include <inttypes.h>

/* ---- Plans ---- */

typedef struct comparison {
    const audited_subject *replay, *source;
    report *out;
    table numbers; /* of the source's items, by name */
    uint64_t agree, differ;
    bool has_other_seeds;
} comparison;

static span name_key(const kept_plan *p, uint64_t item)
{
    const char *name = kept_plan_item_name(p, item);
    return (span){(const uint8_t *)name, strlen(name) + 1};
}

static void index_names(comparison *c)
{
    const kept_plan *p = c->source->plan;
    for (uint64_t item = p->first; p->is_named && item < p->first + p->items; item++) {
        uint64_t *number = table_get(&c->numbers, name_key(p, item), sizeof *number);
        c->out->failed |= !number;
        if (number)
            *number = item;
    }
}

/* UINT64_MAX if the source has no item of that name. */
static uint64_t counterpart(const comparison *c, uint64_t item)
{
    if (!c->replay->plan->is_named)
        return item;
    const uint64_t *number = table_find(c->numbers, name_key(c->replay->plan, item));
    return number ? *number : UINT64_MAX;
}

/* Whether the run is a copy of the source's first, so that its seeds need not be compared. */
static bool copies_first_run(const comparison *c, const record *run)
{
    record first;
    kept_plan_run_at(c->source->plan, 0, &first);
    return run->pool && first.pool && !run->names.size && run->low == first.low &&
           run->high == first.high && run->pool_key == first.pool_key &&
           run->position == first.position && run->high_bits == first.high_bits &&
           run->item == first.item && run->count == first.count &&
           span_equal(run->skips, first.skips) && span_equal(run->seed_names, first.seed_names);
}

static void report_item(const comparison *c, check which, finding_kind kind, uint64_t number,
                        uint64_t item, const char *words)
{
    buffer text = {0};
    if (report_has_room(c->out, which, kind))
        kept_plan_describe(c->replay->plan, item, &text);
    report_add(c->out, which, kind, number, "%s %s plan '%s', which it replays",
               report_phrase(c->out, &text), words, c->source->plan->name);
    buffer_free(&text);
}

static void check_seeds(comparison *c, const record *run)
{
    for (uint64_t item = run->item; item < run->item + run->count; item++) {
        uint64_t theirs = counterpart(c, item);
        for (size_t index = 0; index < c->replay->plan->width; index++) {
            if (kept_plan_giver(c->source->plan, theirs, index, run_seed(run, item, index)))
                continue;
            c->has_other_seeds = true;
            report_item(c, CHECK_DISJOINT, FINDING_FAULT, run->record, item,
                        "has a seed that it never had in");
            return;
        }
    }
}

/* Only jobs on the same seed are compared: the source may have been rerolled since. */
static void compare_outputs(comparison *c, const record *run, uint64_t item)
{
    const kept_plan *source = c->source->plan;
    const attempt *ours = items_attempts(&c->replay->items, c->replay->plan, item);
    uint64_t other = ours ? counterpart(c, item) : UINT64_MAX;
    const attempt *theirs = ours ? items_attempts(&c->source->items, source, other) : NULL;
    bool is_compared = false;
    for (size_t i = 0; theirs && i < c->replay->plan->width; i++) {
        uint64_t giver = kept_plan_giver(source, other, i, run_seed(run, item, i));
        if (!giver || kept_plan_withdrawn_by(source, other, i, giver) || !ours[i].succeeded ||
            !theirs[i].succeeded || !ours[i].outputs || !theirs[i].outputs)
            continue;
        if (ours[i].outputs != theirs[i].outputs) {
            c->differ++;
            report_item(c, CHECK_ITEMS, FINDING_WARNING, ours[i].record, item,
                        "has other outputs than in");
            return;
        }
        is_compared = true;
    }
    c->agree += is_compared;
}

void replays_check(const audited_subject *replay, const audited_subject *source, report *out)
{
    const kept_plan *plan = replay->plan;
    if (!source) {
        report_add(out, CHECK_ITEMS, FINDING_UNCHECKED, replay->subject.id,
                   "plan '%s' replays '%s', which is not in this bundle: export both to compare "
                   "their seeds and outputs",
                   plan->name, plan->replay_of);
        return;
    }
    comparison c = {replay, source, .out = out};
    index_names(&c);
    for (size_t place = 0; place < plan->runs.count; place++) {
        record run;
        kept_plan_run_at(plan, place, &run);
        if (!copies_first_run(&c, &run))
            check_seeds(&c, &run);
        for (uint64_t i = 0; replay->items.has_run && i < run.count; i++)
            compare_outputs(&c, &run, run.item + i);
    }
    table_free(&c.numbers, NULL);
    report_add(out, CHECK_ITEMS, FINDING_REPLAY, replay->subject.id,
               "plan '%s' %s the seeds of '%s'; items whose outputs agree: %" PRIu64
               ", differ: %" PRIu64 ", cannot be compared: %" PRIu64,
               plan->name, c.has_other_seeds ? "does not have" : "has", plan->replay_of, c.agree,
               c.differ, plan->items - c.agree - c.differ);
}

/* ---- Generators ---- */

static bool repeats_its_key(const audit *a, const record *r)
{
    record first;
    return r->key && r->grant < r->record && a->read(a->context, r->grant, &first) &&
           first.kind == r->kind && strcmp(first.name, r->replay_of) == 0 &&
           names_equal(first.device, r->device) && key_run_narrow_to_key(&first, r->key) &&
           first.seed == r->seed && first.offset == r->offset && first.increment == r->increment &&
           first.draws == r->draws && first.count == r->count &&
           span_equal(first.engine, r->engine);
}

void replays_add_of_generator(audit *a, const record *r)
{
    bool has_source =
        audit_find(a, &(record){.subject = r->subject, .name = r->replay_of, .device = r->device});
    if (r->kind == RECORD_CREATE && !has_source)
        report_add(&a->report, CHECK_DISJOINT, FINDING_UNCHECKED, r->record,
                   "generator '%s/%s' replays '%s', which is not in this bundle: export both to "
                   "compare their grants",
                   r->name, r->device, r->replay_of);
    if (record_is(r, TRAIT_GRANTS) && has_source && !repeats_its_key(a, r))
        report_add(&a->report, CHECK_DISJOINT, FINDING_FAULT, r->record,
                   "'%s/%s' takes numbers that key '%s' never had in generator '%s', which it "
                   "replays",
                   r->name, r->device, r->key ? r->key : "", r->replay_of);
}
