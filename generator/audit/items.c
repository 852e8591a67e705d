/* Only one history is a fault: two different commands that both succeeded with a seed that the item
 * still has, since two results then stand on the same numbers. A reroll withdraws both, and leaves
 * a warning. A failure used up no numbers that anyone relies on, so anything may follow it. */
#include "generator/audit/items.h"

#include "generator/model/receipt.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    LISTED_BYTES = 400,
    PAGE_ITEMS = 8
};

typedef struct item_page {
    uint64_t first_item;
    uint8_t eventful; /* a bit for each item */
    attempt attempts[];
} item_page;

typedef struct conflict {
    uint64_t item, index, source;
    attempt first, second;
} conflict;

/* A job leaves a receipt for each of its seeds, and one finding speaks for them all. */
typedef struct last_finding {
    const char *words;
    uint64_t item, command, outputs;
    uint64_t indices; /* a bit for each seed that it has spoken for */
} last_finding;

/* One receipt or reroll, for one seed. */
typedef struct event {
    plan_items *p;
    const kept_plan *plan;
    report *out;
    uint64_t item;
    size_t index;
    attempt now;
    item_page *page;
    attempt *attempts; /* the item's */
} event;

/* ---- Keeping track ---- */

static bool open_item(event *e)
{
    uint64_t number = e->item / PAGE_ITEMS;
    e->page = table_get(&e->p->pages, TABLE_KEY(number),
                        sizeof *e->page + PAGE_ITEMS * e->plan->width * sizeof(attempt));
    e->out->failed |= !e->page;
    if (e->page) {
        e->page->first_item = number * PAGE_ITEMS;
        e->attempts = e->page->attempts + e->item % PAGE_ITEMS * e->plan->width;
    }
    return e->page;
}

static void mark_eventful(const event *e)
{
    e->page->eventful |= 1U << e->item % PAGE_ITEMS;
}

static void update_done(const event *e)
{
    bool is_done = true;
    for (size_t i = 0; i < e->plan->width; i++)
        is_done &= e->attempts[i].succeeded;
    if (!is_done && e->now.succeeded)
        return;
    is_done &= !stage_order_is_broken(&e->p->stages, e->plan, e->item);
    uint64_t index = e->item / 64, bit = UINT64_C(1) << e->item % 64;
    uint64_t *word = table_get(&e->p->words, TABLE_KEY(index), sizeof *word);
    e->out->failed |= !word;
    if (word && !(*word & bit) == is_done) {
        *word ^= bit;
        e->p->done += is_done ? 1 : -1;
    }
}

/* Never 0. */
static uint64_t shorten(const void *digest, size_t size)
{
    uint64_t sum = 0, word;
    for (size_t at = 0; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, (const uint8_t *)digest + at, sizeof word);
        __uint128_t product = (__uint128_t)(sum ^ word) * 0x9E3779B97F4A7C15;
        sum = (uint64_t)product ^ (uint64_t)(product >> 64);
    }
    return sum | 1;
}

/* Outputs are compared by their bytes alone, since a replay writes to other paths. */
static attempt attempt_of(const record *r)
{
    attempt made = {.record = r->record, .succeeded = !r->exit_status};
    made.command = r->command.size ? shorten(r->command.data, r->command.size) : 0;
    span rest = r->outputs;
    for (const char *output; (output = texts_next(&rest));)
        made.outputs += shorten(output, strnlen(output, OUTPUT_DIGITS));
    return made;
}

/* ---- Findings ---- */

static bool repeats_last(const event *e, const char *words)
{
    if (e->plan->width == 1)
        return false;
    last_finding *last = e->p->last = e->p->last ? e->p->last : calloc(1, sizeof *last);
    e->out->failed |= !last;
    if (!last)
        return false;
    bool repeats = last->words == words && last->item == e->item &&
                   last->command == e->now.command && last->outputs == e->now.outputs &&
                   !(last->indices >> e->index & 1);
    if (!repeats)
        *last = (last_finding){words, e->item, e->now.command, e->now.outputs, 0};
    last->indices |= UINT64_C(1) << e->index;
    return repeats;
}

/* The words end where the number of an earlier record goes. */
static void say(const event *e, finding_kind kind, const char *words, uint64_t earlier)
{
    if (repeats_last(e, words))
        return;
    buffer item = {0};
    if (report_has_room(e->out, CHECK_ITEMS, kind))
        kept_plan_describe(e->plan, e->item, &item);
    report_add(e->out, CHECK_ITEMS, kind, e->now.record, "%s %s record %" PRIu64,
               report_phrase(e->out, &item), words, earlier);
    buffer_free(&item);
}

static bool differ(uint64_t a, uint64_t b)
{
    return a && b && a != b;
}

static void add_conflict(const event *e, const attempt *before, uint64_t source)
{
    uint64_t key[] = {e->item, e->index, before->record};
    conflict *c = table_get(&e->p->conflicts, TABLE_KEY(key), sizeof *c);
    e->out->failed |= !c;
    e->attempts[e->index].has_conflict = true;
    if (c && !c->source)
        *c = (conflict){e->item, e->index, source, *before, e->now};
    else
        say(e, FINDING_RERUN, "succeeded yet again with another command than at", before->record);
}

static void compare_successes(const event *e, const attempt *before, uint64_t source)
{
    if (before->is_withdrawn)
        say(e, FINDING_RERUN, "ran again, because a reroll withdrew its run at", before->record);
    else if (differ(before->command, e->now.command))
        add_conflict(e, before, source);
    else if (differ(before->outputs, e->now.outputs))
        say(e, FINDING_WARNING,
            before->command && e->now.command
                ? "ran twice with one seed and one command, but its outputs differ from those at"
                : "ran twice with one seed, and its outputs differ from those at",
            before->record);
    else
        say(e, FINDING_RERUN,
            !before->command || !e->now.command
                ? "ran twice with one seed; no digest says whether its command was the one at"
            : before->outputs && e->now.outputs
                ? "ran twice, with the same seed, command and outputs as at"
                : "ran twice, with the same seed and command as at",
            before->record);
}

static void compare_attempts(const event *e, const attempt *before, uint64_t source)
{
    bool is_other = differ(before->command, e->now.command);
    if (before->succeeded && e->now.succeeded)
        compare_successes(e, before, source);
    else if (before->succeeded)
        say(e, FINDING_RERUN,
            is_other ? "failed with another command, after its success at"
                     : "ran again and failed, after its success at",
            before->record);
    else if (e->now.succeeded)
        say(e, FINDING_RERUN,
            is_other ? "succeeded with another command, after its failure at"
                     : "succeeded on a retry, after its failure at",
            before->record);
}

/* ---- Records ---- */

void items_add_receipt(plan_items *p, const kept_plan *plan, const record *r, size_t index,
                       report *out)
{
    event e = {p, plan, out, r->item, index, attempt_of(r), NULL, NULL};
    if (!open_item(&e))
        return;
    p->has_run = true;
    uint64_t reroll = kept_plan_withdrawn_by(plan, r->item, index, r->grant);
    if (reroll) {
        stage_order_add_withdrawn(&p->stages, r, index, out);
        say(&e, FINDING_WARNING,
            e.now.succeeded ? "succeeded on a withdrawn seed: this receipt came after the reroll at"
                            : "failed on a withdrawn seed: this receipt came after the reroll at",
            reroll);
        return;
    }
    attempt *kept = &e.attempts[index];
    if (kept->record || !e.now.succeeded)
        mark_eventful(&e);
    if (kept->record)
        compare_attempts(&e, kept, r->grant);
    /* Later successes are held against the first that has a digest. */
    e.now.has_conflict = kept->has_conflict;
    bool replaces = !kept->succeeded || kept->is_withdrawn || (e.now.command && !kept->command);
    if (e.now.succeeded && (replaces || kept->command == e.now.command))
        stage_order_add_success(&p->stages, r, index, replaces);
    if (!kept->succeeded || (e.now.succeeded && (kept->is_withdrawn || !kept->command)))
        *kept = e.now;
    else if (e.now.succeeded && !kept->outputs && kept->command == e.now.command)
        kept->outputs = e.now.outputs;
    update_done(&e);
}

void items_add_reroll(plan_items *p, const kept_plan *plan, const record *r, report *out)
{
    event e = {p, plan, out, r->item, .now.record = r->record};
    if (!open_item(&e))
        return;
    mark_eventful(&e);
    stage_order_add_reroll(&p->stages, plan, r, out);
    attempt success = {0};
    uint64_t lost = 0; /* the first success that counts no more */
    for (size_t i = 0; i < plan->width; i++) {
        bool is_given = run_gives(r, r->item, i);
        if (!is_given && !run_restarts(r, r->item, i))
            continue;
        if (e.attempts[i].succeeded && !lost) {
            lost = e.attempts[i].record;
            success = is_given ? e.attempts[i] : success;
        }
        e.attempts[i] = (attempt){0};
    }
    /* A job that used the old seed is withdrawn with it. */
    for (attempt *other = e.attempts; other < e.attempts + plan->width; other++)
        other->is_withdrawn |= success.succeeded && other->command == success.command;
    if (lost)
        say(&e, FINDING_WARNING, "was rerolled although it had succeeded at", lost);
    update_done(&e);
}

/* ---- Concluding ---- */

void items_report_conflicts(const plan_items *p, const kept_plan *plan, finding_kind kind,
                            report *out)
{
    const conflict *last = NULL;
    uint64_t last_reroll = 0;
    for (conflict *c = NULL; (c = table_next(p->conflicts, c));) {
        uint64_t reroll = kept_plan_withdrawn_by(plan, c->item, c->index, c->source);
        reroll =
            reroll ? reroll : kept_plan_restarted_by(plan, c->item, c->index, c->second.record);
        if (last && last->item == c->item && last->second.command == c->second.command &&
            last->first.command == c->first.command && last_reroll == reroll)
            continue;
        last = c;
        last_reroll = reroll;
        const char *name = kept_plan_seed_name(plan, c->index);
        buffer text = {0};
        kept_plan_describe(plan, c->item, &text);
        buffer_format(&text,
                      " succeeded with two different commands on its seed%s%s, here and at record "
                      "%" PRIu64 ", so the two results share their random numbers",
                      name ? " " : "", name ? name : "", (uint64_t)c->first.record);
        if (reroll)
            buffer_format(&text, "; the reroll at record %" PRIu64 " withdrew both", reroll);
        else
            buffer_add_text(&text, ". A reroll of the item withdraws both");
        report_add(out, CHECK_ITEMS, reroll ? FINDING_WARNING : kind, c->second.record, "%s",
                   report_phrase(out, &text));
        buffer_free(&text);
    }
}

/* The first item from `item` on that is done, or that is not; `end` if there is none. */
static uint64_t next_item(const plan_items *p, uint64_t item, uint64_t end, bool is_done)
{
    for (; item < end && (p->done || !is_done); item = (item | 63) + 1) {
        uint64_t index = item / 64;
        const uint64_t *word = table_find(p->words, TABLE_KEY(index));
        uint64_t bits = word ? *word : 0, wanted = (is_done ? bits : ~bits) >> item % 64;
        if (wanted) {
            item += (uint64_t)__builtin_ctzll(wanted);
            return item < end ? item : end;
        }
    }
    return end;
}

void items_report_missing(const plan_items *p, const kept_plan *plan, uint64_t plan_record,
                          finding_kind kind, report *out)
{
    uint64_t stop = plan->first + plan->items, first = 0, end = plan->first;
    if (p->done == plan->items)
        return;
    buffer list = {0};
    while ((first = next_item(p, end, stop, false)) < stop && list.size < LISTED_BYTES) {
        end = plan->is_named ? first + 1 : next_item(p, first, stop, true);
        buffer_add_text(&list, list.size ? "," : "");
        if (plan->is_named)
            buffer_format(&list, "'%s'", kept_plan_item_name(plan, first));
        else
            buffer_format(&list, "%" PRIu64, first);
        if (end - first > 1)
            buffer_format(&list, "-%" PRIu64, end - 1);
    }
    report_add(out, CHECK_ITEMS, kind, plan_record,
               "plan '%s' has no receipt of success for %" PRIu64 " of its %" PRIu64 " items: %s%s",
               plan->name, plan->items - p->done, plan->items, report_phrase(out, &list),
               first < stop ? ",..." : "");
    buffer_free(&list);
}

bool items_is_done(const plan_items *p, uint64_t item)
{
    return next_item(p, item, item + 1, true) == item;
}

const attempt *items_attempts(const plan_items *p, const kept_plan *plan, uint64_t item)
{
    uint64_t number = item / PAGE_ITEMS;
    const item_page *page = table_find(p->pages, TABLE_KEY(number));
    return page ? page->attempts + item % PAGE_ITEMS * plan->width : NULL;
}

bool items_next_eventful(const plan_items *p, items_walk *walk, uint64_t *item)
{
    while (!walk->page || !(walk->page->eventful >> walk->next)) {
        *walk = (items_walk){table_next(p->pages, walk->page), 0};
        if (!walk->page)
            return false;
    }
    walk->next += (unsigned)__builtin_ctz(walk->page->eventful >> walk->next);
    *item = walk->page->first_item + walk->next++;
    return true;
}

void items_release(plan_items *p)
{
    table_free(&p->pages, NULL);
    table_free(&p->words, NULL);
    table_free(&p->conflicts, NULL);
    stage_order_release(&p->stages);
    free(p->last);
}
