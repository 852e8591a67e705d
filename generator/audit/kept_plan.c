#include "generator/audit/kept_plan.h"

#include "generator/base/search.h"

#include <inttypes.h>
#include <stdlib.h>

/* Decoding takes the same short time for any run, and a decoded record is four times the size of a
 * claim's bytes. */
typedef struct kept_run {
    uint64_t record, item;
    span bytes;          /* they lie after the names */
    const char *names[]; /* one for each item, if it has any */
} kept_run;

/* The rerolls of one seed of one item form a chain, keyed by the run whose seed each replaced. */
typedef struct reroll_link {
    uint64_t withdrawn_by;
    uint64_t last; /* in the first link only */
} reroll_link;

static bool append(run_list *list, kept_run *run)
{
    if (!(list->count & (list->count - 1))) {
        kept_run **each = reallocarray(list->each, 2 * list->count + 1, sizeof(kept_run *));
        if (!each)
            return false;
        list->each = each;
    }
    list->each[list->count++] = run;
    return true;
}

static void decode(const kept_run *run, record *out)
{
    record_decode(run->bytes, out);
}

static kept_run *keep(kept_plan *p, const record *r, record *copy)
{
    buffer bytes = {0};
    record_encode(r, &bytes);
    size_t name_count = r->names.size ? r->count : 0;
    kept_run *run =
        bytes.failed ? NULL : malloc(sizeof *run + name_count * sizeof *run->names + bytes.size);
    if (run)
        *run = (kept_run){r->record,
                          r->item,
                          {memcpy(run->names + name_count, bytes.data, bytes.size), bytes.size}};
    buffer_free(&bytes);
    if (!run || !append(&p->runs, run)) {
        free(run);
        return NULL;
    }
    decode(run, copy);
    span names = copy->names;
    for (size_t i = 0; names.size; i++)
        run->names[i] = texts_next(&names);
    return run;
}

/* The run that added an item of the plan. */
static const kept_run *addition_of(const kept_plan *p, uint64_t item)
{
    const run_list *list = &p->additions;
    return list->each[PARTITION_POINT(i, list->count, list->each[i]->item <= item) - 1];
}

static bool link_reroll(kept_plan *p, const record *r, size_t index)
{
    uint64_t key[] = {r->item, index, addition_of(p, r->item)->record};
    reroll_link *first = table_get(&p->rerolls, TABLE_KEY(key), sizeof *first), *link = first;
    if (first && first->last) {
        key[2] = first->last;
        link = table_get(&p->rerolls, TABLE_KEY(key), sizeof *link);
    }
    if (link)
        link->withdrawn_by = first->last = r->record;
    return link;
}

sw_status kept_plan_add(kept_plan **plan, const record *r)
{
    record copy;
    if (*plan) {
        decode((*plan)->runs.each[0], &copy);
        if (!run_has_shape_of(r, &copy))
            return SW_CORRUPT;
    }
    kept_plan *p = *plan = *plan ? *plan : calloc(1, sizeof *p);
    kept_run *run = p ? keep(p, r, &copy) : NULL;
    if (!run)
        return SW_NO_MEMORY;
    if (p->runs.count == 1) {
        p->name = copy.name;
        p->replay_of = copy.replay_of;
        p->seed_names = copy.seed_names;
        p->first = r->first;
        p->width = run_width(r);
        p->is_claim = run_is_claim(r);
        p->is_named = r->names.size;
    }
    if (r->kind != RECORD_REROLL) {
        p->items += r->count;
        return append(&p->additions, run) ? SW_OK : SW_NO_MEMORY;
    }
    for (size_t index = 0; index < p->width; index++)
        if (run_gives(r, r->item, index) && !link_reroll(p, r, index))
            return SW_NO_MEMORY;
    return SW_OK;
}

void kept_plan_free(kept_plan *p)
{
    if (!p)
        return;
    for (size_t i = 0; i < p->runs.count; i++)
        free(p->runs.each[i]);
    free(p->runs.each);
    free(p->additions.each);
    table_free(&p->rerolls, NULL);
    free(p);
}

/* ---- Looking ---- */

void kept_plan_run_at(const kept_plan *p, size_t place, record *out)
{
    decode(p->runs.each[place], out);
}

/* `out` may hold that run already. */
static bool find_run(const kept_plan *p, uint64_t number, record *out)
{
    size_t place = PARTITION_POINT(i, p->runs.count, p->runs.each[i]->record < number);
    if (place == p->runs.count || p->runs.each[place]->record != number)
        return false;
    if (!out->present || out->record != number)
        kept_plan_run_at(p, place, out);
    return true;
}

bool kept_plan_gave(const kept_plan *p, const record *receipt, record *source, size_t *index)
{
    if (!RECORD_HAS(receipt, grant) || !find_run(p, receipt->grant, source))
        return false;
    /* The daemon's word for which seed it is only saves trying the others. */
    if (receipt->seed_name && texts_find(p->seed_names, receipt->seed_name, index) &&
        run_gives(source, receipt->item, *index) &&
        run_seed(source, receipt->item, *index) == receipt->seed)
        return true;
    return run_gave(source, receipt->item, receipt->seed, index);
}

static bool has_item(const kept_plan *p, uint64_t item)
{
    return item - p->first < p->items;
}

uint64_t kept_plan_giver(const kept_plan *p, uint64_t item, size_t index, uint64_t seed)
{
    uint64_t number = has_item(p, item) && index < p->width ? addition_of(p, item)->record : 0;
    for (record run = {0};
         number && find_run(p, number, &run) && run_seed(&run, item, index) != seed;)
        number = kept_plan_withdrawn_by(p, item, index, number);
    return number;
}

uint64_t kept_plan_withdrawn_by(const kept_plan *p, uint64_t item, size_t index, uint64_t run)
{
    uint64_t key[] = {item, index, run};
    const reroll_link *link = table_find(p->rerolls, TABLE_KEY(key));
    return link ? link->withdrawn_by : 0;
}

uint64_t kept_plan_restarted_by(const kept_plan *p, uint64_t item, size_t index, uint64_t after)
{
    uint64_t first = 0;
    for (size_t earlier = 0; p->rerolls && earlier < index && has_item(p, item); earlier++) {
        uint64_t reroll = addition_of(p, item)->record;
        do
            reroll = kept_plan_withdrawn_by(p, item, earlier, reroll);
        while (reroll && reroll < after);
        if (reroll && (!first || reroll < first))
            first = reroll;
    }
    return first;
}

const char *kept_plan_item_name(const kept_plan *p, uint64_t item)
{
    const kept_run *run = p->is_named && has_item(p, item) ? addition_of(p, item) : NULL;
    return run ? run->names[item - run->item] : NULL;
}

void kept_plan_describe(const kept_plan *p, uint64_t item, buffer *out)
{
    const char *name = kept_plan_item_name(p, item);
    if (p->is_claim && p->items == 1 && has_item(p, item))
        buffer_format(out, "claim '%s'", p->name);
    else if (name)
        buffer_format(out, "item %" PRIu64 " ('%s') of plan '%s'", item, name, p->name);
    else
        buffer_format(out, "item %" PRIu64 " of plan '%s'", item, p->name);
}
