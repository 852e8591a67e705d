/* Reading a file of seeds: its bytes, then its format, then its cells. */
#include "api/seedfiles/format.h"
#include "api/seedfiles/input.h"
#include "api/seedfiles/seed_text.h"
#include "generator/base/fail.h"
#include "generator/base/files.h"

#include "generator/base/text.h"

#include <seedwell/seeds.h>

#include <inttypes.h>
#include <stdlib.h>

enum {
    /* So many long seeds that all end in zeros are no accident. */
    ROUNDED_EVIDENCE = 4
};

/* ---- Text ---- */

static bool is_space(uint8_t byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n' || byte == 0x1A;
}

/* Blanks the brackets of a JSON or Python list, which may stand under comments or in a fence. */
static bool open_list(uint8_t *start, uint8_t *end)
{
    for (bool is_remark = false; start < end; start++) {
        is_remark = *start != '\n' && *start != '\r' && (is_remark || strchr("#/`", *start));
        if (!is_remark && !is_space(*start))
            break;
    }
    while (end > start && (is_space(end[-1]) || end[-1] == '`'))
        end--;
    bool is_list = start < end && *start == '[' && end[-1] == ']';
    if (is_list)
        *start = end[-1] = ' ';
    return is_list;
}

/* Leaves just the rows. In a list, every cell is a seed. */
static sw_status find_text(buffer *bytes, span *out, bool *is_list, sw_error *error)
{
    RETURN_IF_ERROR(input_decode(bytes, error));
    uint8_t *start = bytes->data, *end = start + bytes->size;
    *is_list = open_list(start, end);
    *out = (span){start, (size_t)(end - start)};
    return SW_OK;
}

/* ---- Cells ---- */

typedef struct reader {
    seeds_format format;
    buffer values, lines;
    size_t blanks;
    sw_status status;
    sw_error *error;
} reader;

static void read_cell(reader *r, const char *cell, uint32_t line)
{
    uint64_t value;
    const char *fault = seed_text_parse(cell, r->format.width < 2, &value);
    if (!fault) {
        buffer_add(&r->values, &value, sizeof value);
        buffer_add(&r->lines, &line, sizeof line);
    } else if (seed_text_is_blank(cell)) {
        r->blanks += *cell || r->format.column != EVERY_COLUMN;
    } else if (strcmp(cell, r->format.heading) != 0) {
        r->status =
            sw_fail(r->error, SW_INVALID, "line %" PRIu32 ": '%.60s' %s", line, cell, fault);
    }
}

/* A spreadsheet's last row, where the number is no seed. */
static bool is_total(const row *cells, size_t column)
{
    const char *label = row_cell(cells, 0);
    return column && (!strcasecmp(label, "total") || !strcasecmp(label, "sum"));
}

static bool read_row(void *user, const row *cells)
{
    reader *r = user;
    const seeds_format *l = &r->format;
    if (cells->line < l->first_line || seeds_is_comment(cells, l->column))
        return true;
    /* Between spaces an empty cell leaves no trace, and the cells after it move up. */
    bool is_short = l->delimiter == ' ' && l->width && cells->width < l->width;
    if (is_short || (l->width && cells->width > l->width && *row_cell(cells, l->width) != '#'))
        r->status =
            sw_fail(r->error, SW_INVALID,
                    "line %" PRIu32 " has %zu cells where %zu were expected: quote any cell "
                    "that holds a '%c', or choose with --column NUMBER or --column all",
                    cells->line, cells->width, l->width, l->delimiter);
    else if (is_total(cells, l->column))
        r->blanks++;
    else if (l->column != EVERY_COLUMN)
        read_cell(r, row_cell(cells, l->column), cells->line);
    else
        for (size_t i = 0; i < cells->width && !r->status && *row_cell(cells, i) != '#'; i++)
            read_cell(r, row_cell(cells, i), cells->line);
    return !r->status;
}

/* A spreadsheet keeps 15 digits of a number and writes zeros for the rest. */
static sw_status check_not_rounded(const sw_seeds *seeds, sw_error *error)
{
    size_t long_ones = 0, last = 0;
    for (size_t i = 0; i < seeds->count; i++) {
        uint64_t value = seeds->values[i];
        if (value < UINT64_C(1000000000000000))
            continue;
        for (; value >= UINT64_C(1000000000000000); value /= 10)
            if (value % 10)
                return SW_OK;
        long_ones++;
        last = i;
    }
    if (long_ones < ROUNDED_EVIDENCE)
        return SW_OK;
    return sw_fail(error, SW_INVALID,
                   "line %" PRIu32 ": %" PRIu64 " and every other long seed have only zeros after "
                   "15 digits, so a spreadsheet has rounded them: use the original file, or write "
                   "them in hexadecimal if they are right",
                   seeds->lines[last], seeds->values[last]);
}

static sw_status read_seeds(buffer *bytes, const char *column, sw_seeds *out, sw_error *error)
{
    span text;
    bool is_list;
    reader r = {.error = error};
    sw_status status = find_text(bytes, &text, &is_list, error);
    if (!status)
        status = seeds_find_format(text, is_list && !column ? "all" : column, &r.format, error);
    if (!status)
        status = table_walk(text, r.format.delimiter, read_row, &r, error);
    *out = (sw_seeds){(uint64_t *)r.values.data, (uint32_t *)r.lines.data,
                      r.values.size / sizeof(uint64_t), r.blanks + r.format.blanks};
    if (status || r.status)
        return status ? status : r.status;
    if (r.values.failed || r.lines.failed)
        return sw_fail_no_memory(error);
    return memmem(text.data, text.size, "0x", 2) ? SW_OK : check_not_rounded(out, error);
}

sw_status sw_seeds_read(const char *path, const char *column, sw_seeds *out, sw_error *error)
{
    buffer bytes = {0};
    sw_seeds seeds = {0};
    sw_status status = file_read(path, INPUT_MAX_BYTES, &bytes, error);
    if (!status && (status = read_seeds(&bytes, column, &seeds, error)) && error)
        error_set(error, status, "%s: %s", strcmp(path, "-") ? path : "standard input",
                  error->message);
    buffer_free(&bytes);
    if (status)
        sw_seeds_free(&seeds);
    else
        *out = seeds;
    return status;
}

void sw_seeds_free(sw_seeds *seeds)
{
    if (!seeds)
        return;
    free(seeds->values);
    free(seeds->lines);
    *seeds = (sw_seeds){0};
}
