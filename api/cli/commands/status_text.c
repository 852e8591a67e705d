#include "api/cli/commands/status_text.h"

#include "api/cli/commands/run_text.h"
#include "api/cli/framework/cli.h"
#include "api/wire/item_json.h"
#include "api/wire/json_members.h"

#include <inttypes.h>

static void print_counts(const mark_counts *counts, const char *noun)
{
    printf("%" PRIu64 " of %" PRIu64 "%s done", counts->with[MARK_DONE], counts->items, noun);
    static const item_mark others[] = {MARK_FAILED, MARK_RUNNING, MARK_PENDING};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        if (counts->with[others[i]])
            printf(", %" PRIu64 " %s", counts->with[others[i]], mark_names[others[i]]);
    putchar('\n');
}

void status_text_plan(status_text *t, const json_t *summary)
{
    mark_counts counts = wire_read_counts(summary);
    mark_counts_merge(&t->totals, &counts);
    t->plans++;
    t->is_lone_item = counts.items == 1;
    if (t->is_lone_item && t->has_many_plans) {
        mark_counts_merge(&t->lone_items, &counts);
        return;
    }
    cli_print(stdout, "%s: ", member_text(summary, "name"));
    if (t->is_lone_item)
        for (item_mark state = 0; state <= MARK_RUNNING; state++)
            printf(counts.with[state] ? "%s\n" : "%.0s", mark_names[state]);
    else
        print_counts(&counts, " items");
    const json_t *by_seed = json_object_get(summary, "by_seed");
    for (size_t i = 0; json_array_size(by_seed) > 1 && i < json_array_size(by_seed); i++) {
        json_t *seed = json_array_get(by_seed, i);
        json_object_set(seed, "items", json_object_get(summary, "items"));
        counts = wire_read_counts(seed);
        cli_print(stdout, "  seed %s: ", member_text(seed, "name"));
        print_counts(&counts, "");
    }
}

static bool seed_has(const json_t *seed, item_mark m)
{
    return m == MARK_CONFLICT   ? json_object_get(seed, "conflict") != NULL
           : m == MARK_REROLLED ? json_object_get(seed, "reroll") != NULL
                                : !strcmp(member_text(seed, "state"), mark_names[m]);
}

void status_text_item(status_text *t, json_t *item)
{
    const json_t *seeds = json_object_get(item, "seeds");
    json_object_set_new(item, "lone", json_boolean(t->is_lone_item));
    for (item_mark m = MARK_PENDING; m < MARK_COUNT; m++) {
        bool has_mark = !strcmp(member_text(item, "state"), mark_names[m]);
        for (size_t i = 0; m > MARK_RUNNING && i < json_array_size(seeds); i++)
            has_mark |= seed_has(json_array_get(seeds, i), m);
        if (!t->sections[m])
            t->sections[m] = json_array();
        if (has_mark && json_array_size(t->sections[m]) < STATUS_TEXT_LIMIT)
            json_array_append(t->sections[m], item);
    }
}

/* The number of a claim's one item means nothing to its user. */
static void print_label(const status_text *t, const json_t *item, bool is_lone, const json_t *seed)
{
    bool is_bare = is_lone && !*member_text(item, "name") && !*member_text(seed, "name");
    if (t->has_many_plans || is_bare)
        cli_print(stdout, "%s%s", member_text(item, "plan"), is_bare ? "" : ", ");
    if (!is_bare)
        run_text_item(stdout, member_integer(item, "item"), member_text(item, "name"),
                      member_text(seed, "name"));
}

static void print_run(const char *lead, const json_t *run)
{
    if (!run)
        return;
    fputs(lead, stdout);
    run_text_run(stdout, run);
}

static void print_entry(const status_text *t, const json_t *item, item_mark m)
{
    const json_t *seeds = json_object_get(item, "seeds");
    bool is_lone = json_is_true(json_object_get(item, "lone")), is_whole = m == MARK_PENDING;
    for (size_t i = 0; i < json_array_size(seeds); i++)
        is_whole &= seed_has(json_array_get(seeds, i), m);
    for (size_t i = 0; i < (is_whole ? 1 : json_array_size(seeds)); i++) {
        const json_t *seed = json_array_get(seeds, i);
        if (!seed_has(seed, m))
            continue;
        fputs("  ", stdout);
        print_label(t, item, is_lone, is_whole ? NULL : seed);
        if (m == MARK_REROLLED)
            cli_print(stdout, ": %s (%s on its new seed)",
                      member_text(json_object_get(seed, "reroll"), "reason"),
                      member_text(seed, "state"));
        else
            print_run(": ", json_object_get(seed, "run"));
        if (m == MARK_CONFLICT)
            print_run("\n    and another command: ", json_object_get(seed, "conflict"));
        putchar('\n');
    }
}

static void print_sections(const status_text *t)
{
    static const struct {
        item_mark mark;
        const char *title;
    } sections[] = {{MARK_FAILED, "Failed"},
                    {MARK_RUNNING, "Running"},
                    {MARK_PENDING, "Pending, with no run that counts"},
                    {MARK_CONFLICT, "Conflicts, where two different commands used one seed"},
                    {MARK_REROLLED, "Rerolled"}};
    for (size_t i = 0; i < sizeof sections / sizeof *sections; i++) {
        item_mark m = sections[i].mark;
        size_t shown = json_array_size(t->sections[m]);
        if (!shown || (m == MARK_PENDING && t->totals.items == 1))
            continue;
        printf("\n%s:\n", sections[i].title);
        for (size_t at = 0; at < shown; at++)
            print_entry(t, json_array_get(t->sections[m], at), m);
        if (t->totals.with[m] > shown)
            printf("  and %" PRIu64 " more, which --list %s shows\n", t->totals.with[m] - shown,
                   mark_names[m]);
    }
}

void status_text_end(status_text *t, bool is_complete)
{
    if (is_complete && t->lone_items.items) {
        fputs("claims and other plans of one item: ", stdout);
        print_counts(&t->lone_items, "");
    }
    if (is_complete && t->plans > 1 && t->totals.items > t->lone_items.items) {
        fputs("in all: ", stdout);
        print_counts(&t->totals, " items");
    }
    if (is_complete)
        print_sections(t);
    for (item_mark m = 0; m < MARK_COUNT; m++)
        json_decref(t->sections[m]);
}

void status_text_row(const status_text *t, const json_t *item)
{
    const json_t *seeds = json_object_get(item, "seeds");
    for (size_t i = 0; i < json_array_size(seeds); i++) {
        const json_t *seed = json_array_get(seeds, i), *run = json_object_get(seed, "run");
        const json_t *reroll = json_object_get(seed, "reroll");
        const json_t *outputs = json_object_get(run, "outputs");
        cli_print(stdout, "%-8s ", member_text(seed, "state"));
        print_label(t, item, t->is_lone_item, seed);
        print_run(": ", run);
        print_run("\n    and another command: ", json_object_get(seed, "conflict"));
        putchar('\n');
        if (reroll)
            cli_print(stdout, "    rerolled: %s\n", member_text(reroll, "reason"));
        for (size_t at = 0; at < json_array_size(outputs); at++)
            if (json_is_string(json_array_get(outputs, at)))
                cli_print(stdout, "    %s\n", json_string_value(json_array_get(outputs, at)));
    }
}
