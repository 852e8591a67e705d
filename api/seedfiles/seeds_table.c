/* Reading the cells of a list or a table of seeds. */
#include "api/seedfiles/seed_list.h"

#include "api/seedfiles/format.h"
#include "generator/base/fail.h"

#include <inttypes.h>

typedef struct reader {
    seeds_format format;
    bool is_chosen; /* by the user */
    seed_list *list;
    sw_status status;
    sw_error *error;
} reader;

static sw_status read_cell(reader *r, const row *cells, size_t column)
{
    return seed_list_add_text(r->list, row_cell(cells, column), r->format.width < 2, cells->line,
                              r->error);
}

static sw_status check_width(const reader *r, const row *cells)
{
    const seeds_format *f = &r->format;
    /* Between spaces an empty cell leaves no trace, and the cells after it move up. */
    bool is_short = f->delimiter == ' ' && cells->width < f->width;
    bool is_wide = f->width && cells->width > f->width && *row_cell(cells, f->width) != '#';
    if (is_short || is_wide)
        return sw_fail(r->error, SW_INVALID,
                       "line %" PRIu32 " has %zu cells where %zu were expected: quote any cell "
                       "that holds a '%c', or choose with --column NUMBER or --column all",
                       cells->line, cells->width, f->width, f->delimiter);
    /* An indented list has nothing before its seeds. */
    if (!f->is_headed && !r->is_chosen && f->columns[0] && f->width && *row_cell(cells, 0) &&
        !row_is_total(cells))
        return sw_fail(r->error, SW_INVALID,
                       "line %" PRIu32 " has cells in other columns than line %" PRIu32
                       ": choose with --column NUMBER or --column all",
                       cells->line, f->first_line);
    return SW_OK;
}

static sw_status read_row(reader *r, const row *cells)
{
    const seeds_format *f = &r->format;
    RETURN_IF_ERROR(check_width(r, cells));
    if (f->columns[0] && row_is_total(cells)) {
        r->list->blanks++;
    } else if (f->columns[0] == EVERY_COLUMN) {
        for (size_t i = 0; i < cells->width && *row_cell(cells, i) != '#'; i++)
            if (*row_cell(cells, i))
                RETURN_IF_ERROR(read_cell(r, cells, i));
    } else {
        for (size_t i = 0; i < f->count; i++)
            RETURN_IF_ERROR(read_cell(r, cells, f->columns[i]));
    }
    return SW_OK;
}

static bool visit_row(void *user, const row *cells)
{
    reader *r = user;
    const seeds_format *f = &r->format;
    /* Tables that were joined have a heading at each joint. */
    const char *cell = row_cell(cells, f->columns[0] == EVERY_COLUMN ? 0 : f->columns[0]);
    bool repeats_heading = *f->heading > '9' && !strcmp(cell, f->heading);
    if (cells->line >= f->first_line && !repeats_heading && !seeds_is_comment(cells, f->columns[0]))
        r->status = read_row(r, cells);
    return !r->status;
}

static void describe(const seeds_format *f, const column_choice *choice, seed_list *out)
{
    if (f->columns[0] == EVERY_COLUMN || column_choice_is_all(choice))
        seed_list_describe(out, "every column");
    else if (choice->count)
        seed_list_describe(out, "the column%s %s", plural(f->count),
                           column_choice_list(choice).text);
    else if (*f->heading)
        seed_list_describe(out, "the column '%s'", f->heading);
    else
        seed_list_describe(out, "its only column");
    if (f->first_line > 1)
        seed_list_describe(out, ", from line %" PRIu32 " on", f->first_line);
    const uint64_t *values = (const uint64_t *)out->values.data;
    if (!choice->count && f->first_line == 1 && seed_list_count(out) > 1 && !values[0] &&
        values[1] > 1)
        seed_list_describe(out,
                           ". The first is 0: if pandas wrote that as a heading, give --column 0");
}

sw_status seeds_from_table(span text, const column_choice *choice, seed_list *out, bool *is_headed,
                           sw_error *error)
{
    reader r = {.is_chosen = choice->count, .list = out, .error = error};
    const seeds_format *f = &r.format;
    sw_status status = seeds_find_format(text, choice, &r.format, error);
    *is_headed = f->is_headed;
    RETURN_IF_ERROR(status);
    RETURN_IF_ERROR(table_walk(text, f->delimiter, visit_row, &r, error));
    RETURN_IF_ERROR(r.status);
    out->blanks += f->blanks;
    heading_fit fit = seed_heading_fit(f->heading);
    if (!choice->count && (fit == FIT_COUNT || (fit == FIT_WEAK && f->is_headed)) &&
        seed_list_counts_rows(out))
        return sw_fail(error, SW_INVALID,
                       "the column '%s' seems to number the rows: choose from %s with --column",
                       f->heading, f->headings.text);
    describe(f, choice, out);
    return SW_OK;
}
