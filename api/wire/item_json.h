/* A plan's progress and its items as JSON, whichever source they are from. docs/status.md describes
 * them. Those that open an object leave it open. */
#ifndef SW_API_WIRE_ITEM_JSON_H
#define SW_API_WIRE_ITEM_JSON_H

#include "generator/model/outcome.h"

#include <jansson.h>

/* Adds `done` and `failed`, and those of `running`, `conflicts` and `rerolled` that are not 0. */
void wire_write_counts(buffer *out, const mark_counts *counts);

/* Reads those, and `items`. */
mark_counts wire_read_counts(const json_t *object);

/* Adds an item's members to the open object, and opens its array of seeds. Names may be NULL. */
void wire_begin_item(buffer *out, uint64_t item, const char *name, marks m);
void wire_open_seed(buffer *out, const char *name, uint64_t seed, marks m);

/* Adds those members of a receipt's detail that say where, when and why. It may be NULL, or any
 * text. */
void wire_write_detail(buffer *out, const char *text);

/* Each adds an object under `name`. A run is its receipt with those members. */
void wire_write_run(buffer *out, const char *name, const record *receipt);
void wire_write_reroll(buffer *out, const char *name, const record *reroll);

/* Opens the object of a run on a seed that `reroll` had withdrawn, for the run's own members. */
void wire_open_withdrawn(buffer *out, uint64_t item, const char *item_name, const char *seed_name,
                         uint64_t seed, const record *reroll);

#endif
