#include "api/seedfiles/table.h"

#include "generator/base/fail.h"
#include "generator/base/text.h"

#include <csv.h>
#include <inttypes.h>
#include <strings.h>

quoted_list row_list(const row *r)
{
    quoted_list list = {0};
    for (size_t i = 0; i < r->width; i++)
        quoted_list_add(&list, row_cell(r, i));
    return list;
}

bool row_is_total(const row *r)
{
    return !strcasecmp(row_cell(r, 0), "total") || !strcasecmp(row_cell(r, 0), "sum");
}

bool row_counts_columns(const row *r)
{
    uint64_t number;
    for (size_t lead = !*row_cell(r, 0), i = lead; i < r->width; i++)
        if (!text_to_u64(row_cell(r, i), strlen(row_cell(r, i)), &number) || number != i - lead)
            return false;
    return true;
}

bool cell_is_spreadsheet_error(const char *cell)
{
    if (*cell != '#')
        return false;
    const char *end = cell + 1 + strspn(cell + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/0");
    return !strcmp(cell, "#N/A") || (end > cell + 1 && (*end == '!' || *end == '?') && !end[1]);
}

typedef struct walk {
    char delimiter;
    row_visitor *visit;
    void *user;
    bool ended, runaway, is_hashed;
    uint32_t line, row_line; /* the line being fed, and the first of the row being built */
    size_t width;
    buffer text, starts;
} walk;

static void add_cell(walk *w, const char *cell, size_t size)
{
    buffer_add(&w->starts, &w->text.size, sizeof(size_t));
    buffer_add(&w->text, cell, size);
    buffer_add(&w->text, "", 1);
    if (size)
        w->width = w->starts.size / sizeof(size_t);
}

static void take_cell(void *bytes, size_t size, void *user)
{
    walk *w = user;
    const char *cell = bytes;
    /* A quote that was never closed has swallowed rows, up to one that opens a later cell. */
    if (size && w->line > w->row_line && memchr(cell, '"', size) &&
        memchr(cell, w->delimiter, size) && (memchr(cell, '\n', size) || memchr(cell, '\r', size)))
        w->runaway = w->ended = true;
    for (; size && (*cell == ' ' || *cell == '\t'); size--)
        cell++;
    while (size && (cell[size - 1] == ' ' || cell[size - 1] == '\t'))
        size--;
    if (size || w->delimiter != ' ')
        add_cell(w, cell, size);
}

static void take_row(int terminator, void *user)
{
    (void)terminator;
    walk *w = user;
    w->ended |= w->text.failed || w->starts.failed;
    if (w->ended)
        return;
    row r = {w->row_line, w->width, w->is_hashed, (const char *)w->text.data,
             (const size_t *)w->starts.data};
    w->ended = r.width && !w->visit(w->user, &r);
    w->text.size = w->starts.size = w->width = 0;
    w->row_line = 0;
}

sw_status table_walk(span text, char delimiter, row_visitor *visit, void *user, sw_error *error)
{
    struct csv_parser parser;
    walk w = {.delimiter = delimiter, .visit = visit, .user = user};
    csv_init(&parser, CSV_REPALL_NL);
    csv_set_delim(&parser, (unsigned char)delimiter);
    bool parsed = true;
    for (size_t size; parsed && !w.ended && (size = input_line_size(text));) {
        w.line++;
        if (!w.row_line) {
            w.row_line = w.line;
            w.is_hashed = text.data[strspn((const char *)text.data, " \t")] == '#';
        }
        /* libcsv grows a cell by this much at a time, so a fixed step would be quadratic. */
        csv_set_blk_size(&parser, csv_get_buffer_size(&parser) + size + 128);
        parsed = csv_parse(&parser, text.data, size, take_cell, take_row, &w) == size;
        text = (span){text.data + size, text.size - size};
    }
    /* Stray quotes inside a cell are common, but the end must not come inside a quoted one. */
    csv_set_opts(&parser, CSV_STRICT | CSV_STRICT_FINI);
    if (parsed && !w.ended && csv_fini(&parser, take_cell, take_row, &w))
        w.runaway = true;
    bool failed = !parsed || w.text.failed || w.starts.failed;
    csv_free(&parser);
    buffer_free(&w.text);
    buffer_free(&w.starts);
    if (w.runaway)
        return sw_fail(error, SW_INVALID, "line %" PRIu32 ": a quote is never closed", w.row_line);
    return failed ? sw_fail_no_memory(error) : SW_OK;
}
