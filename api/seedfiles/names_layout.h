/* Finding where the names stand in a list or a table. */
#ifndef SW_API_SEEDFILES_NAMES_LAYOUT_H
#define SW_API_SEEDFILES_NAMES_LAYOUT_H

#include "api/seedfiles/input.h"
#include "api/seedfiles/table.h"

typedef struct names_layout {
    char delimiter;
    uint32_t heading_line; /* 0 if it has none */
    size_t width;          /* a wider row is a fault */
    size_t count, columns[INPUT_MAX_COLUMNS];
    const char *labels[INPUT_MAX_COLUMNS]; /* the columns' headings or numbers */
} names_layout;

/* `out` borrows from `choice`. */
sw_status names_find_layout(const char *path, span text, const column_choice *choice,
                            names_layout *out, sw_error *error);

/* A comment, a rule under the heading, or Excel's "sep=;". */
bool names_is_remark(const row *r);

#endif
