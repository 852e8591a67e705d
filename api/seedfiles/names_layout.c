/* Any text can be a name, so only a heading that was asked for, or the heading "name", makes a file
 * a table. Any other file is a plain list, unless it shows a sign of being a table. */
#include "api/seedfiles/names_layout.h"

#include "generator/base/fail.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#define DIGITS "0123456789"

enum {
    SAMPLE_ROWS = 1000
};

bool names_is_remark(const row *r)
{
    const char *first = row_cell(r, 0), *last = row_cell(r, r->width - 1);
    /* A spreadsheet puts quotes round a comment that holds a comma. */
    if (*first == '#')
        return first[1] == ' ' || (r->is_hashed && !strspn(first + 1, DIGITS));
    return (r->line == 1 && !strncmp(first, "sep=", 4) && strlen(first) <= 5) ||
           (strlen(last) > 2 && !last[strspn(last, "-=: ")] && !first[strspn(first, "-=: ")]);
}

/* ---- Looking for headings ---- */

typedef struct heading_search {
    names_layout layout;
    size_t rows, widest_above;
    const char *repeated; /* a heading that two columns have */
} heading_search;

/* How many cells from `lead` on are `name`, by `compare`. */
static size_t count_cells(const row *r, size_t lead, const char *name,
                          int (*compare)(const char *, const char *), size_t *place)
{
    size_t count = 0;
    for (size_t i = lead; i < r->width; i++) {
        const char *cell = row_cell(r, i);
        if (!compare(cell, name) ||
            (!i && *cell == '#' && !compare(cell + strspn(cell, "# "), name))) {
            *place = i - lead;
            count++;
        }
    }
    return count;
}

static bool seek_heading(void *user, const row *r)
{
    heading_search *s = user;
    names_layout *l = &s->layout;
    /* numpy.savetxt puts "# " before a heading, but a comment may hold the same word by chance. */
    if (l->heading_line && names_is_remark(r))
        return true;
    size_t lead = l->delimiter == ' ' && !strcmp(row_cell(r, 0), "#"), found = 0;
    size_t columns[INPUT_MAX_COLUMNS];
    const char *repeated = NULL;
    for (; found < l->count; found++) {
        size_t matches = count_cells(r, lead, l->labels[found], strcmp, &columns[found]);
        if (!matches &&
            !(matches = count_cells(r, lead, l->labels[found], strcasecmp, &columns[found])))
            break;
        repeated = matches > 1 ? l->labels[found] : repeated;
    }
    if (found == l->count) {
        memcpy(l->columns, columns, found * sizeof *columns);
        l->heading_line = r->line;
        l->width = r->width - lead;
        s->repeated = repeated;
        return r->is_hashed;
    }
    if (l->heading_line) {
        if (r->width == l->width)
            return false;
        l->heading_line = 0;
    }
    if (!names_is_remark(r) && r->width > s->widest_above)
        s->widest_above = r->width;
    return ++s->rows < INPUT_MAX_TITLE_ROWS;
}

/* A delimiter that parts the heading wins over spaces, which may lie inside its cells. */
static heading_search find_heading(span text, const char *const *labels, size_t count)
{
    heading_search best = {0};
    for (const char *delimiter = ",\t;| "; *delimiter && best.layout.width < 2; delimiter++) {
        heading_search s = {.layout = {.delimiter = *delimiter, .count = count}};
        memcpy(s.layout.labels, labels, count * sizeof *labels);
        table_walk(text, *delimiter, seek_heading, &s, NULL);
        /* "name;" heads one column, and so does "run name" although spaces would make it two. */
        if (s.layout.heading_line &&
            (!best.layout.heading_line || s.layout.heading_line < best.layout.heading_line ||
             (s.layout.width > 1 && s.layout.heading_line == best.layout.heading_line)))
            best = s;
    }
    return best;
}

/* ---- Signs of a table ---- */

typedef struct sample {
    size_t rows, width, widest; /* `width` is the first row's */
    uint32_t line, widest_line;
    bool is_ragged;
    bool counts_columns; /* the first row is "0,1,2" or ",0,1" */
    quoted_list cells;   /* of the first of the widest rows */
    struct column_sample {
        char top[64];
        size_t numbers, with_digits, repeats, ones; /* below the top */
    } columns[INPUT_MAX_COLUMNS];
} sample;

static bool is_number(const char *text)
{
    text += *text == '-';
    return *text && strchr(DIGITS ".", *text) && !text[strspn(text, DIGITS ".,eE+-")];
}

static bool take_sample(void *user, const row *r)
{
    sample *s = user;
    if (names_is_remark(r))
        return true;
    if (!s->rows) {
        s->width = r->width;
        s->line = r->line;
        s->counts_columns = row_counts_columns(r);
    }
    s->is_ragged |= r->width != s->width;
    if (r->width > s->widest) {
        s->widest = r->width;
        s->widest_line = r->line;
        s->cells = row_list(r);
    }
    for (size_t i = 0; i < s->width && i < INPUT_MAX_COLUMNS; i++) {
        struct column_sample *c = &s->columns[i];
        const char *cell = row_cell(r, i);
        if (!s->rows) {
            snprintf(c->top, sizeof c->top, "%s", cell);
            continue;
        }
        c->numbers += is_number(cell);
        c->with_digits += strpbrk(cell, DIGITS) != NULL;
        c->repeats += !strcmp(cell, c->top);
        c->ones += !strcmp(cell, "1");
    }
    return ++s->rows < SAMPLE_ROWS;
}

static bool is_heading_word(const char *cell)
{
    static const char *const words[] = {
        "name",   "item",     "id",         "key",       "label",   "sample", "run",
        "case",   "job",      "task",       "point",     "tag",     "title",  "config",
        "design", "scenario", "experiment", "condition", "dataset", "model",  "filename"};
    /* "sample_id" and "Run name" end in one of the first three. */
    const char *last = cell + strlen(cell);
    while (last > cell && !strchr(" _-.", last[-1]))
        last--;
    for (size_t i = 0; i < (last > cell ? 3 : sizeof words / sizeof *words); i++) {
        size_t size = strlen(words[i]);
        if (!strncasecmp(last, words[i], size) && (!last[size] || !strcasecmp(last + size, "s")))
            return true;
    }
    return false;
}

/* pandas numbers the columns that have no names. A list that counts from 0 goes on to 1. */
static bool has_pandas_heading(const sample *s)
{
    if (!s->counts_columns || s->rows < 2)
        return false;
    if (s->width == 1)
        return !s->columns[0].ones;
    bool tops_text = !*s->columns[0].top;
    for (size_t i = 0; i < s->width && i < INPUT_MAX_COLUMNS; i++)
        tops_text |= !s->columns[i].numbers;
    return tops_text;
}

/* The first cell of the first row that stands out as a heading would, or NULL. In a file that is
 * known to be a table, one row below it is enough to tell. */
static const char *likely_heading(const sample *s, bool is_table)
{
    if (has_pandas_heading(s))
        return s->columns[!*s->columns[0].top].top;
    size_t below = s->rows - 1; /* with no rows, there is no width either */
    for (size_t i = 0; i < s->width && i < INPUT_MAX_COLUMNS; i++) {
        const struct column_sample *c = &s->columns[i];
        bool tops_numbers = !is_number(c->top) && c->numbers == below;
        bool tops_digits = !strpbrk(c->top, DIGITS) && c->with_digits == below;
        if ((is_heading_word(c->top) && !c->repeats) ||
            ((tops_numbers || tops_digits) && below >= (is_table ? 1 : 2)))
            return c->top;
    }
    return NULL;
}

/* Samples with the delimiter that gives the widest row. Where none gives two cells, that is the one
 * which a spreadsheet has left at the ends of the lines, if any. */
static char sample_delimited(span text, sample *out)
{
    char best = text.size && text.data[text.size - 1] == ';' ? ';' : ',';
    *out = (sample){0};
    table_walk(text, best, take_sample, out, NULL);
    for (const char *delimiter = ",;\t"; *delimiter; delimiter++) {
        sample s = {0};
        table_walk(text, *delimiter, take_sample, &s, NULL);
        /* A tab before each name is padding. */
        bool is_padded = *delimiter == '\t' && !strncmp(s.cells.text, "''", 2) && s.widest == 2;
        bool is_better = s.is_ragged == out->is_ragged ? s.widest > out->widest
                                                       : out->widest < 2 || !s.is_ragged;
        if (s.widest > 1 && !is_padded && is_better) {
            *out = s;
            best = *delimiter;
        }
    }
    return best;
}

static sample sample_spaced(span text)
{
    sample s = {0};
    table_walk(text, ' ', take_sample, &s, NULL);
    return s;
}

/* ---- Choosing ---- */

static sw_status take_heading(const heading_search *s, names_layout *out, sw_error *error)
{
    if (s->repeated)
        return sw_fail(error, SW_INVALID, "line %" PRIu32 " has two headings '%s': rename one",
                       s->layout.heading_line, s->repeated);
    *out = s->layout;
    return SW_OK;
}

static sw_status by_heading(span text, const column_choice *choice, names_layout *out,
                            sw_error *error)
{
    heading_search s = find_heading(text, choice->names, choice->count);
    if (s.layout.heading_line)
        return take_heading(&s, out, error);
    sample top;
    sample_delimited(text, &top);
    return sw_fail(error, SW_INVALID, "no row has the heading%s %s; line %" PRIu32 " has %s",
                   plural(choice->count), column_choice_list(choice).text, top.widest_line,
                   top.cells.text);
}

static sw_status by_place(span text, const column_choice *choice, names_layout *out,
                          sw_error *error)
{
    sample s;
    *out = (names_layout){.delimiter = sample_delimited(text, &s), .count = choice->count};
    if (s.widest < 2 && strpbrk(s.columns[0].top, " ")) {
        s = sample_spaced(text);
        out->delimiter = ' ';
    }
    out->width = s.widest;
    memcpy(out->columns, choice->places, sizeof out->columns);
    memcpy(out->labels, choice->names, sizeof out->labels);
    const char *heading = likely_heading(&s, true);
    if (heading)
        return sw_fail(error, SW_INVALID,
                       "line %" PRIu32 " looks like a heading, with '%s', and numbers are for a "
                       "table without one: give --column the headings",
                       s.line, heading);
    return SW_OK;
}

static sw_status unaided(const char *path, span text, names_layout *out, sw_error *error)
{
    sample s, spaced = sample_spaced(text);
    char delimiter = sample_delimited(text, &s);
    bool is_spaced = s.widest < 2 && !spaced.is_ragged && spaced.width > 1 && spaced.rows > 1 &&
                     likely_heading(&spaced, false);
    heading_search named = find_heading(text, (const char *const[]){"name"}, 1);
    const names_layout *l = &named.layout;
    /* Between spaces, "name" could as well end the heading "run name". */
    bool is_certain = l->delimiter == ' '
                          ? is_spaced && !l->columns[0] && l->heading_line <= spaced.line
                          : named.widest_above < l->width;
    if (l->heading_line && l->width > 1 && is_certain)
        return take_heading(&named, out, error);

    const sample *wide = is_spaced ? &spaced : &s;
    if (wide->widest > 1)
        return sw_fail(error, SW_INVALID,
                       "line %" PRIu32
                       " has the cells %s: choose with --column HEADING[,HEADING...]"
                       ", or give --column lines if each line is a name",
                       wide->widest_line, wide->cells.text);
    bool is_table = input_has_extension(path, ".csv .tsv");
    const char *heading = likely_heading(&s, is_table);
    /* Most such files have a heading, and any word could be one. */
    if (!heading && is_table && s.rows > 1 && !strpbrk(s.columns[0].top, DIGITS) &&
        l->heading_line <= s.line)
        heading = s.columns[0].top;
    /* Under a title. */
    if (!heading && l->heading_line && l->width == 1)
        heading = "name";
    if (heading)
        return sw_fail(error, SW_INVALID,
                       "'%s' on line %" PRIu32 " could be a heading or a name: give --column '%s' "
                       "if it is a heading, or --column lines if it is a name",
                       heading, heading == s.columns[0].top ? s.line : l->heading_line, heading);
    *out = (names_layout){.delimiter = delimiter, .width = 1, .count = 1, .labels = {"name"}};
    return SW_OK;
}

sw_status names_find_layout(const char *path, span text, const column_choice *choice,
                            names_layout *out, sw_error *error)
{
    if (!choice->count)
        return unaided(path, text, out, error);
    return choice->by_place ? by_place(text, choice, out, error)
                            : by_heading(text, choice, out, error);
}
