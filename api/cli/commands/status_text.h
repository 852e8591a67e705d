/* What `status` prints for people: each plan's counts, and then the items worth a look. */
#ifndef SW_API_CLI_COMMANDS_STATUS_TEXT_H
#define SW_API_CLI_COMMANDS_STATUS_TEXT_H

#include "generator/model/outcome.h"

#include <jansson.h>
#include <stdio.h>

/* The survey's `items` and `limit` for it. */
#define STATUS_TEXT_ITEMS "failed,running,pending,conflict,rerolled"
enum {
    STATUS_TEXT_LIMIT = 10
};

/* Set `has_many_plans`, and leave the rest zero. */
typedef struct status_text {
    bool has_many_plans;
    bool is_lone_item; /* the plan whose items are coming has one */
    uint64_t plans;
    mark_counts totals, lone_items;
    json_t *sections[MARK_COUNT]; /* arrays of the items that have each mark */
} status_text;

void status_text_plan(status_text *t, const json_t *summary);
void status_text_item(status_text *t, json_t *item);

/* Prints the rest, if `is_complete`, and frees what it holds. */
void status_text_end(status_text *t, bool is_complete);

/* Prints a line for each of an item's seeds, and for each of its outputs. */
void status_text_row(const status_text *t, const json_t *item);

#endif
