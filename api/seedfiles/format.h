/* Finding where the seeds stand in a list or a table. */
#ifndef SW_API_SEEDFILES_FORMAT_H
#define SW_API_SEEDFILES_FORMAT_H

#include "api/seedfiles/input.h"
#include "api/seedfiles/seed_heading.h"
#include "api/seedfiles/table.h"

#define EVERY_COLUMN SIZE_MAX

typedef struct seeds_format {
    char delimiter;
    uint32_t first_line;               /* what comes before is titles and headings */
    size_t count;                      /* of the columns that are read */
    size_t columns[INPUT_MAX_COLUMNS]; /* from 0; or just EVERY_COLUMN */
    size_t width;                      /* a wider row is a fault; 0 if any will do */
    size_t blanks;        /* rows before the first line that stand for a missing seed */
    char heading[128];    /* the first column's; empty if it has none */
    quoted_list headings; /* all of the table's */
    bool is_headed;       /* it has several columns, and a heading for the seeds */
} seeds_format;

/* Sets `is_headed` even if it fails. */
sw_status seeds_find_format(span text, const column_choice *choice, seeds_format *out,
                            sw_error *error);

bool seeds_is_comment(const row *r, size_t column);

#endif
