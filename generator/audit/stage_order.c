#include "generator/audit/stage_order.h"

#include <sys/param.h>

typedef struct withdrawn_run {
    size_t index;
    stage_run run;
} withdrawn_run;

typedef struct rerolled_item {
    uint64_t item, reroll; /* the last */
    size_t from;           /* the first seed that was rerolled alone, or else the plan's width */
    bool has_new_seeds;    /* all were rerolled at once */
    buffer withdrawn;      /* of withdrawn_run */
    stage_run latest[];
} rerolled_item;

static rerolled_item *find_item(const stage_order *s, uint64_t item)
{
    return table_find(s->items, TABLE_KEY(item));
}

void stage_order_add_reroll(stage_order *s, const kept_plan *plan, const record *r, report *out)
{
    if (plan->width == 1)
        return;
    uint64_t item = r->item;
    rerolled_item *it =
        table_get(&s->items, TABLE_KEY(item), sizeof *it + plan->width * sizeof *it->latest);
    out->failed |= !it;
    if (!it)
        return;
    if (!it->reroll || !r->seed_name)
        it->from = plan->width;
    it->item = item;
    it->reroll = r->record;
    it->has_new_seeds |= !r->seed_name;
    for (size_t i = 0; i < plan->width; i++) {
        if (r->seed_name && run_gives(r, item, i))
            it->from = MIN(it->from, i);
        if (run_gives(r, item, i) || run_restarts(r, item, i))
            it->latest[i] = (stage_run){0};
    }
}

void stage_order_add_success(stage_order *s, const record *receipt, size_t index, bool replaces)
{
    rerolled_item *it = find_item(s, receipt->item);
    if (!it)
        return;
    run_times times = receipt_times(receipt);
    if (replaces || times.ended_us > it->latest[index].times.ended_us)
        it->latest[index] = (stage_run){true, times};
}

void stage_order_add_withdrawn(stage_order *s, const record *receipt, size_t index, report *out)
{
    rerolled_item *it = find_item(s, receipt->item);
    if (!it)
        return;
    withdrawn_run run = {index, {!receipt->exit_status, receipt_times(receipt)}};
    buffer_add(&it->withdrawn, &run, sizeof run);
    out->failed |= it->withdrawn.failed;
}

bool stage_order_is_broken(const stage_order *s, const kept_plan *plan, uint64_t item)
{
    const rerolled_item *it = find_item(s, item);
    return it && stages_too_early(it->latest, it->from, plan->width);
}

/* A straggler, or an old copy of the plan file, may put an old output back. A run that failed is
 * taken to have done so only if it began later, since stragglers are often cancelled. */
static bool may_overwrite(stage_run old, run_times present)
{
    return old.times.started_us > present.started_us ||
           (old.succeeded && old.times.ended_us > present.ended_us);
}

/* The first of the stages `among` whose output may have been a withdrawn seed's when a later stage
 * began, or else SIZE_MAX. */
static size_t first_overwritten(const rerolled_item *it, stage_set among, run_times later)
{
    const withdrawn_run *old = (const withdrawn_run *)(const void *)it->withdrawn.data;
    for (; among; among &= among - 1) {
        size_t stage = (size_t)__builtin_ctz(among);
        for (size_t i = 0; stage >= it->from && i < it->withdrawn.size / sizeof *old; i++)
            if (old[i].index == stage && old[i].run.times.started_us <= later.started_us &&
                may_overwrite(old[i].run, it->latest[stage].times))
                return stage;
    }
    return SIZE_MAX;
}

static stage_set stages_before(size_t index)
{
    return (UINT32_C(1) << index) - 1;
}

bool stage_order_is_stale(const stage_order *s, const record *receipt, stage_set used)
{
    const rerolled_item *it = find_item(s, receipt->item);
    if (!it)
        return false;
    size_t last = 31 - (size_t)__builtin_clz(used);
    stage_run own = {true, receipt_times(receipt)}, stages[SEED_NAMES_LIMIT];
    for (size_t i = 0; i <= last; i++)
        stages[i] = used >> i & 1 ? own : it->latest[i];
    return stages_too_early(stages, it->from, last + 1) ||
           first_overwritten(it, stages_before(last) & ~used, own.times) != SIZE_MAX;
}

/* The earlier stages whose latest success is the same job as this one's. */
static stage_set same_job(const rerolled_item *it, size_t index)
{
    stage_set same = 0;
    for (size_t i = 0; i < index; i++)
        same |= (stage_set)(it->latest[i].times.started_us == it->latest[index].times.started_us)
                << i;
    return same;
}

static void report_stage(const rerolled_item *it, const kept_plan *plan, finding_kind kind,
                         size_t index, const char *words, report *out)
{
    buffer item = {0};
    kept_plan_describe(plan, it->item, &item);
    report_add(out, CHECK_ITEMS, kind, it->reroll, "%s was rerolled, and its stage '%s' %s",
               report_phrase(out, &item), kept_plan_seed_name(plan, index), words);
    buffer_free(&item);
}

#define BEGAN_EARLY                                                                              \
    "began before the stages that precede it had succeeded, so it may have used the old seed's " \
    "output"

/* With all its seeds new, nothing says that an item's stages depend on one another. */
void stage_order_report(const stage_order *s, const kept_plan *plan, finding_kind kind, report *out)
{
    for (rerolled_item *it = NULL; (it = table_next(s->items, it));) {
        size_t overwritten = SIZE_MAX;
        for (size_t i = it->from + 1; i < plan->width && overwritten == SIZE_MAX; i++)
            if (it->latest[i].succeeded)
                overwritten =
                    first_overwritten(it, stages_before(i) & ~same_job(it, i), it->latest[i].times);
        stage_set early = stages_too_early(it->latest, it->from, plan->width);
        if (overwritten != SIZE_MAX)
            report_stage(
                it, plan, kind, overwritten,
                "then ran on the withdrawn seed, whose output a later stage may have used. "
                "Run that stage and those after it again, from the present plan file",
                out);
        else if (early)
            report_stage(it, plan, FINDING_WARNING, (size_t)__builtin_ctz(early),
                         BEGAN_EARLY ". Run it again after them, or reroll all the item's seeds",
                         out);
        else if (it->has_new_seeds && (early = stages_too_early(it->latest, 0, plan->width)))
            report_stage(it, plan, FINDING_WARNING, (size_t)__builtin_ctz(early), BEGAN_EARLY, out);
    }
}

static void release_item(void *value)
{
    buffer_free(&((rerolled_item *)value)->withdrawn);
}

void stage_order_release(stage_order *s)
{
    table_free(&s->items, release_item);
}
