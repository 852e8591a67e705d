/* The top of the file is read once with each delimiter. A heading that names the seeds, over a
 * number, settles the column. Failing that, the file must be a plain list, or the user must say. */
#include "api/seedfiles/format.h"

#include "api/seedfiles/seed_text.h"
#include "generator/base/fail.h"
#include "generator/base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

enum {
    MAX_TITLE_ROWS = 200
};

static const char delimiters[] = ",\t;| ";

typedef struct probe {
    seeds_format format;
    const char *name; /* of the heading wanted; NULL for any that says "seed" */
    bool takes_all;   /* the user has said that every cell is a seed */
    size_t rows;
    bool found;
    size_t score; /* how well the delimiter fits */

    size_t matches;     /* of headings in the candidate row */
    size_t width_above; /* of the last row of text */
    bool is_headed;     /* a row above was just the heading */
    size_t data_rows, first_column;
    uint32_t doubtful_line; /* that row's, if it may be a seed with something round it */
    bool is_grouped; /* the first row of numbers could be one number with its digits in threes */
} probe;

bool seeds_is_comment(const row *r, size_t column)
{
    const char *first = row_cell(r, 0), *cell = row_cell(r, column == EVERY_COLUMN ? 0 : column);
    if (strlen(cell) > 1 && !cell[strspn(cell, "-=:`")])
        return true; /* a rule under the headings, or a fence round the table */
    return *first == '#' && !cell_is_spreadsheet_error(first) &&
           (!first[1] || first[1] == ' ' || !seed_text_is_numeric(cell));
}

/* ---- Tables with headings ---- */

/* A heading such as n_seeds or seed_id is about seeds, and its numbers are none. */
static bool counts_seeds(const char *cell)
{
    static const char *const words[] = {"n", "num", "count", "id", "idx", "index", "nseeds"};
    for (size_t size; *cell; cell += size + !!cell[size]) {
        size = strcspn(cell, " _.-");
        for (size_t i = 0; i < sizeof words / sizeof *words; i++)
            if (size == strlen(words[i]) && !strncasecmp(cell, words[i], size))
                return true;
    }
    return false;
}

/* 2 for the very name, 1 for a heading that holds "seed" when no name was given, and else 0. */
static int heading_fit(const char *cell, const char *name)
{
    if (name && !strcasecmp(cell, name))
        return 2;
    cell += strspn(cell, "# ");
    if (name)
        return strcasecmp(cell, name) ? 0 : 2;
    if (!strcasecmp(cell, "seed") || !strcasecmp(cell, "seeds"))
        return 2;
    return strcasestr(cell, "seed") && !counts_seeds(cell);
}

static void consider_headings(probe *p, const row *r)
{
    /* numpy.savetxt puts "# " before them. */
    size_t lead = p->format.delimiter == ' ' && !strcmp(row_cell(r, 0), "#");
    int best = 0;
    p->matches = 0;
    for (size_t i = lead; i < r->width; i++) {
        int fit = heading_fit(row_cell(r, i), p->name);
        if (fit > best) {
            best = fit;
            p->matches = 0;
            p->format.column = i - lead;
            snprintf(p->format.heading, sizeof p->format.heading, "%s", row_cell(r, i));
        }
        p->matches += fit && fit == best;
    }
    p->format.first_line = r->line + 1;
    p->format.width = p->score = r->width - lead;
}

static bool seek_headings(void *user, const row *r)
{
    probe *p = user;
    const char *cell = row_cell(r, p->format.column);
    bool spaced = p->format.delimiter == ' ';
    if (p->matches && seed_text_is_numeric(cell) && !seeds_is_comment(r, p->format.column)) {
        p->found = !spaced || (r->width == p->format.width && !strpbrk(cell, ",;\t|"));
        return false;
    }
    bool waits = p->matches &&
                 (seeds_is_comment(r, p->format.column) || (seed_text_is_blank(cell) && !spaced));
    if (waits) {
        /* Unless it is the real heading row, this is a row without a seed. */
        probe next = *p;
        consider_headings(&next, r);
        if (next.matches)
            *p = next;
    } else {
        consider_headings(p, r);
    }
    return ++p->rows < MAX_TITLE_ROWS;
}

/* ---- Lists, and tables without headings ---- */

/* The cell that tells whether a row is one of numbers. */
static size_t telling_column(const probe *p, const row *r)
{
    if (p->format.column != EVERY_COLUMN)
        return p->format.column;
    /* Between spaces, a title's words would be cells. */
    bool seeks_number = p->takes_all && p->format.delimiter != ' ' && *row_cell(r, 0) != '#';
    for (size_t column = 0; seeks_number && column < r->width; column++)
        if (seed_text_is_numeric(row_cell(r, column)))
            return column;
    size_t column = 0;
    while (!*row_cell(r, column))
        column++;
    return column;
}

static size_t count_numbers(const row *r, bool *is_grouped)
{
    size_t count = 0;
    *is_grouped = strlen(row_cell(r, 0)) <= 3;
    for (size_t i = 0; i < r->width && *row_cell(r, i) != '#'; i++) {
        count += !seed_text_parse(row_cell(r, i), false, &(uint64_t){0});
        *is_grouped &= !i || strlen(row_cell(r, i)) == 3;
    }
    return count;
}

/* Longer than a year. */
static bool holds_long_number(const char *text)
{
    size_t run = 0;
    for (; *text && run < 5; text++)
        run = *text >= '0' && *text <= '9' ? run + 1 : 0;
    return run == 5;
}

static bool seek_numbers(void *user, const row *r)
{
    probe *p = user;
    size_t column = telling_column(p, r);
    if (seeds_is_comment(r, column))
        return true;
    if (p->found)
        return ++p->data_rows < 2;
    p->found = seed_text_is_numeric(row_cell(r, column));
    if (!p->found) {
        const char *cell = row_cell(r, column);
        p->width_above = r->width;
        p->doubtful_line = holds_long_number(cell) ? r->line : 0;
        int fit = heading_fit(cell, NULL);
        p->format.blanks = fit ? 0 : p->format.blanks + (p->is_headed || seed_text_is_blank(cell));
        p->is_headed |= fit == 2;
        return ++p->rows < MAX_TITLE_ROWS;
    }
    p->data_rows = 1;
    p->format.first_line = r->line;
    p->format.width = r->width;
    p->first_column = column;
    p->score = count_numbers(r, &p->is_grouped);
    return true;
}

/* ---- Choosing ---- */

/* The earliest find wins among lists, since a later one would pass over seeds. */
static probe best_probe(span text, row_visitor *seek, probe start)
{
    probe best = {0};
    for (const char *delimiter = delimiters; *delimiter; delimiter++) {
        probe p = start;
        p.format.delimiter = *delimiter;
        /* A fault under the headings is for the reader to report. */
        if (table_walk(text, *delimiter, seek, &p, NULL) && p.matches)
            p.found = true;
        bool same_start = seek == seek_headings || p.format.first_line == best.format.first_line;
        if (p.found && (!best.found || (same_start ? p.score > best.score
                                                   : p.format.first_line < best.format.first_line)))
            best = p;
    }
    return best;
}

/* Decides what the rows of numbers are, when neither a heading nor the user has said. */
static sw_status settle_list(const probe *p, seeds_format *out, sw_error *error)
{
    size_t first = p->first_column;
    if (p->format.width == first + 1) {
        out->column = first;
        out->width = first + 1;
        return SW_OK;
    }
    if (p->data_rows == 1 && p->width_above != p->format.width && !p->is_grouped)
        return SW_OK;
    return sw_fail(error, SW_INVALID,
                   "line %" PRIu32 " has %zu cells, and no heading says 'seed': choose with "
                   "--column NAME, --column NUMBER or --column all%s",
                   p->format.first_line, p->format.width,
                   p->is_grouped ? ", or remove the thousands separators" : "");
}

sw_status seeds_find_format(span text, const char *column, seeds_format *out, sw_error *error)
{
    uint64_t number = 0;
    bool by_place = column && (!strcmp(column, "all") ||
                               (text_to_u64(column, strlen(column), &number) && number));
    probe p = by_place ? (probe){0} : best_probe(text, seek_headings, (probe){.name = column});
    if (p.found && p.matches > 1)
        return sw_fail(error, SW_INVALID,
                       "line %" PRIu32 " has %zu headings like '%s': choose one with --column",
                       p.format.first_line - 1, p.matches, p.format.heading);
    if (p.found && p.format.width > 1) {
        *out = p.format;
        return SW_OK;
    }
    if (column && !by_place && !p.found)
        return sw_fail(error, SW_INVALID, "no column of numbers has the heading '%s'", column);

    probe list = best_probe(text, seek_numbers,
                            (probe){.format.column = number ? number - 1 : EVERY_COLUMN,
                                    .takes_all = by_place && !number});
    if (!list.found)
        return sw_fail(error, SW_INVALID,
                       "found no seeds: give one on each line, or a table with the heading 'seed', "
                       "or choose a column with --column");
    if (list.doubtful_line)
        return sw_fail(error, SW_INVALID,
                       "line %" PRIu32
                       " could be a title or a seed: start it with #, or leave just the number",
                       list.doubtful_line);
    *out = list.format;
    out->width = 0;
    memcpy(out->heading, p.format.heading, sizeof out->heading);
    return by_place ? SW_OK : settle_list(&list, out, error);
}
