/* Names in lines of text, and in the cells of a table. */
#include "api/seedfiles/name_list.h"

#include "api/seedfiles/names_layout.h"
#include "generator/base/fail.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#define DIGITS "0123456789"

static void describe_comments(name_list *list, size_t comments)
{
    size_t size = strlen(list->source);
    if (comments)
        snprintf(list->source + size, sizeof list->source - size, ", passing over %zu comment%s",
                 comments, plural(comments));
}

sw_status names_from_lines(span text, name_list *out, sw_error *error)
{
    buffer copy = {0};
    size_t comments = 0;
    sw_status status = SW_OK;
    uint32_t line = 1;
    for (size_t size; !status && (size = input_line_size(text)); line++) {
        copy.size = 0;
        buffer_add(&copy, text.data, strcspn((const char *)text.data, "\r\n"));
        buffer_add(&copy, "", 1);
        text = (span){text.data + size, text.size - size};
        if (copy.failed) {
            status = sw_fail_no_memory(error);
            break;
        }
        const char *name = (const char *)copy.data + strspn((const char *)copy.data, " \t");
        if (*name == '#' && !strspn(name + 1, DIGITS))
            comments++;
        else if (*name && !(status = name_list_add_part(out, name, "name", line, error)))
            status = name_list_end_name(out, line, error);
    }
    buffer_free(&copy);
    snprintf(out->source, sizeof out->source, "its lines");
    describe_comments(out, comments);
    return status;
}

typedef struct name_reader {
    names_layout layout;
    name_list *list;
    size_t comments;
    buffer heading;      /* its cells, each followed by a zero */
    uint32_t total_line; /* of the last row so far, if it is labelled as a total */
    sw_status status;
    sw_error *error;
} name_reader;

/* What shows that a spreadsheet has changed a cell, or that it is more than a name; or NULL. */
static const char *doubt_about(const char *cell)
{
    const char *digits = cell + (*cell == '-'), *after = digits + strspn(digits, DIGITS);
    if (after > digits && *after == ',' && after[1] && !after[1 + strspn(after + 1, DIGITS)])
        return "has a decimal comma or a thousands mark, and would give another name without it: "
               "save numbers with a point alone";
    if (cell_is_spreadsheet_error(cell))
        return "is a spreadsheet's error";
    if (!strcmp(cell, "-"))
        return "stands for a missing value: fill it in, or remove the row";
    if (strstr(cell, " # ") || strstr(cell, "\t#") || strstr(cell, "  #"))
        return "may end in a comment: give that its own line, or give --column lines";
    return NULL;
}

static sw_status add_cell(name_reader *r, const row *cells, size_t index)
{
    const char *cell = row_cell(cells, r->layout.columns[index]), *doubt = doubt_about(cell);
    if (doubt)
        return sw_fail(r->error, SW_INVALID, "line %" PRIu32 ": '%.60s' %s", cells->line, cell,
                       doubt);
    /* ="007" is how a spreadsheet is told to keep the zeros. */
    char bare[256];
    size_t size = strlen(cell);
    if (size > 2 && size < sizeof bare && !strncmp(cell, "=\"", 2) && cell[size - 1] == '"') {
        snprintf(bare, sizeof bare, "%.*s", (int)size - 3, cell + 2);
        cell = bare;
    }
    return name_list_add_part(r->list, cell, r->layout.labels[index], cells->line, r->error);
}

static void keep_heading(name_reader *r, const row *cells)
{
    for (size_t i = 0; i < cells->width; i++)
        buffer_add(&r->heading, row_cell(cells, i), strlen(row_cell(cells, i)) + 1);
    if (r->heading.failed)
        r->status = sw_fail_no_memory(r->error);
}

/* Tables that were joined have a heading at each joint. */
static bool repeats_heading(const name_reader *r, const row *cells)
{
    size_t at = 0;
    for (size_t i = 0; i < cells->width; at += strlen(row_cell(cells, i++)) + 1)
        if (at >= r->heading.size ||
            strcasecmp(row_cell(cells, i), (char *)r->heading.data + at) != 0)
            return false;
    return at == r->heading.size && r->layout.width > 1;
}

static bool has_cell(const row *cells, const char *text)
{
    for (size_t i = 0; i < cells->width; i++)
        if (!strcasecmp(row_cell(cells, i), text))
            return true;
    return false;
}

/* Whether a row may be the heading of a table with other columns, or the same in another order. */
static bool may_be_heading(const name_reader *r, const row *cells)
{
    const names_layout *l = &r->layout;
    if (!r->heading.size || l->width < 2)
        return false;
    for (size_t i = 0; i < l->count; i++)
        if (!has_cell(cells, l->labels[i]))
            return false;
    if (l->count > 1 || !strcasecmp(row_cell(cells, l->columns[0]), l->labels[0]))
        return true;
    const char *heading = (const char *)r->heading.data, *end = heading + r->heading.size;
    while (heading < end && (!*heading || has_cell(cells, heading)))
        heading += strlen(heading) + 1;
    return heading == end;
}

static sw_status add_row(name_reader *r, const row *cells)
{
    const names_layout *l = &r->layout;
    if (cells->is_hashed)
        return sw_fail(r->error, SW_INVALID,
                       "line %" PRIu32 " could be a comment or not: put a space after the '#' of "
                       "a comment, and quotes round a cell that starts with one",
                       cells->line);
    if (may_be_heading(r, cells))
        return sw_fail(
            r->error, SW_INVALID,
            "line %" PRIu32 " may be a heading, with other columns than line %" PRIu32
            ": give joined tables the same columns in the same order, or rename the item",
            cells->line, l->heading_line);
    /* Between spaces an empty cell leaves no trace, and the cells after it move up. */
    if (cells->width > l->width || (l->delimiter == ' ' && cells->width < l->width))
        return sw_fail(r->error, SW_INVALID,
                       "line %" PRIu32 " has %zu cell%s, and not %zu: fill in any empty one, and "
                       "quote any that holds a '%c'",
                       cells->line, cells->width, plural(cells->width), l->width, l->delimiter);
    r->total_line = l->width > 1 && row_is_total(cells) ? cells->line : 0;
    for (size_t i = 0; i < l->count; i++)
        RETURN_IF_ERROR(add_cell(r, cells, i));
    return name_list_end_name(r->list, cells->line, r->error);
}

static bool visit_row(void *user, const row *cells)
{
    name_reader *r = user;
    if (cells->line == r->layout.heading_line)
        keep_heading(r, cells);
    if (cells->line <= r->layout.heading_line || repeats_heading(r, cells))
        return !r->status;
    if (names_is_remark(cells) && !cell_is_spreadsheet_error(row_cell(cells, 0)))
        r->comments += *row_cell(cells, 0) == '#';
    else
        r->status = add_row(r, cells);
    return !r->status;
}

sw_status names_from_table(const char *path, span text, const column_choice *choice, name_list *out,
                           sw_error *error)
{
    name_reader r = {.list = out, .error = error};
    const names_layout *l = &r.layout;
    RETURN_IF_ERROR(names_find_layout(path, text, choice, &r.layout, error));
    sw_status status = table_walk(text, l->delimiter, visit_row, &r, error);
    buffer_free(&r.heading);
    RETURN_IF_ERROR(status);
    if (!r.status && r.total_line)
        return sw_fail(error, SW_INVALID,
                       "line %" PRIu32 " looks like a total: remove it, or move it up if it is an "
                       "item",
                       r.total_line);

    quoted_list labels = {0};
    for (size_t i = 0; i < l->count; i++)
        quoted_list_add(&labels, l->labels[i]);
    if (l->heading_line)
        snprintf(out->source, sizeof out->source, "the column%s %s, below line %" PRIu32,
                 plural(l->count), labels.text, l->heading_line);
    else if (choice->count)
        snprintf(out->source, sizeof out->source, "the column%s %s, with no heading",
                 plural(l->count), labels.text);
    else
        snprintf(out->source, sizeof out->source, "a list with no heading");
    describe_comments(out, r.comments);
    return r.status;
}
