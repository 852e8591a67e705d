/* A plan's summary: its counts, and the items to run as a scheduler takes them. */
#ifndef SW_API_PROGRESS_SUMMARY_H
#define SW_API_PROGRESS_SUMMARY_H

#include "generator/model/outcome.h"

/* Opens the object, with the members that every summary has. `missing` holds item ranges. If
 * `array_size` is not 0, they are also given as batches whose indices are from `first_index` and
 * below that. */
void summary_open(buffer *out, const char *name, const mark_counts *counts, const buffer *missing,
                  uint64_t first_index, uint64_t array_size);

/* Appends a range to a list such as "0-3,7". */
void summary_add_range(buffer *text, uint64_t first, uint64_t last);

#endif
