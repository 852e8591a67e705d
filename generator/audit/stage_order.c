#include "generator/audit/stage_order.h"

#include <sys/param.h>

typedef struct withdrawn_run {
    uint64_t index, started_us;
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
    if (replaces || times.started_us > it->latest[index].times.started_us)
        it->latest[index] = (stage_run){true, times};
}

void stage_order_add_withdrawn(stage_order *s, const record *receipt, size_t index, report *out)
{
    rerolled_item *it = find_item(s, receipt->item);
    if (!it)
        return;
    withdrawn_run run = {index, receipt_times(receipt).started_us};
    buffer_add(&it->withdrawn, &run, sizeof run);
    out->failed |= it->withdrawn.failed;
}

bool stage_order_is_broken(const stage_order *s, const kept_plan *plan, uint64_t item)
{
    const rerolled_item *it = find_item(s, item);
    return it && stages_too_early(it->latest, it->from, plan->width);
}

bool stage_order_is_stale(const stage_order *s, const record *receipt, size_t index)
{
    const rerolled_item *it = find_item(s, receipt->item);
    if (!it || index <= it->from)
        return false;
    stage_run stages[SEED_NAMES_LIMIT];
    memcpy(stages, it->latest, index * sizeof *stages);
    stages[index] = (stage_run){true, receipt_times(receipt)};
    /* An old copy of the plan file may have put an old output back in between. */
    const withdrawn_run *runs = (const withdrawn_run *)(const void *)it->withdrawn.data;
    for (size_t i = 0; i < it->withdrawn.size / sizeof *runs; i++)
        if (runs[i].index >= it->from && runs[i].index < index &&
            runs[i].started_us > stages[runs[i].index].times.started_us &&
            runs[i].started_us <= stages[index].times.started_us)
            return true;
    return stages_too_early(stages, it->from, index + 1) != 0;
}

/* With all its seeds new, nothing says that an item's stages depend on one another. */
void stage_order_report(const stage_order *s, const kept_plan *plan, report *out)
{
    for (rerolled_item *it = NULL; (it = table_next(s->items, it));) {
        stage_set again = stages_too_early(it->latest, it->from, plan->width), early = again;
        if (!again && it->has_new_seeds)
            early = stages_too_early(it->latest, 0, plan->width);
        if (!early)
            continue;
        buffer item = {0};
        kept_plan_describe(plan, it->item, &item);
        report_add(out, CHECK_ITEMS, FINDING_WARNING, it->reroll,
                   "%s was rerolled, and its stage '%s' began before the stages that precede it "
                   "had succeeded, so it may have used the old seed's output%s",
                   report_phrase(out, &item),
                   kept_plan_seed_name(plan, (size_t)__builtin_ctz(early)),
                   again ? ". It must run again" : "");
        buffer_free(&item);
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
