/* Rows of delimited text, through libcsv. */
#ifndef SW_API_SEEDFILES_TABLE_H
#define SW_API_SEEDFILES_TABLE_H

#include "api/seedfiles/input.h"

typedef struct row {
    uint32_t line;  /* where it starts */
    size_t width;   /* up to its last cell that is not empty */
    bool is_hashed; /* its line starts with a '#' that is not in quotes */
    const char *text;
    const size_t *starts;
} row;

/* Without its quotes and outer spaces; "" past the row's end. */
static inline const char *row_cell(const row *r, size_t column)
{
    return column < r->width ? r->text + r->starts[column] : "";
}

quoted_list row_list(const row *r);

/* A spreadsheet's last row, which adds up the others. */
bool row_is_total(const row *r);

/* "0,1" or ",0,1": pandas numbers the columns that have no names, and gives its index no heading.
 */
bool row_counts_columns(const row *r);

/* Such as #REF!, #NAME? and #N/A. */
bool cell_is_spreadsheet_error(const char *cell);

/* Returns false to end the walk. */
typedef bool row_visitor(void *user, const row *r);

/* Visits the rows that are not empty. The delimiter ' ' stands for any run of spaces. A zero
 * must follow the text. */
sw_status table_walk(span text, char delimiter, row_visitor *visit, void *user, sw_error *error);

#endif
