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
    MAX_RIVALS = 64
};

static const char delimiters[] = ",\t;| ";

typedef struct probe {
    seeds_format format;
    const column_choice *choice;
    uint32_t from_line; /* rows above it are passed over */
    bool takes_all;     /* the user has said that every cell is a seed */
    size_t rows;
    bool found;
    size_t score; /* how well the delimiter fits */

    size_t matches; /* of the headings wanted, in the candidate row */
    struct rival {
        size_t column;
        char heading[64];
    } rivals[MAX_RIVALS]; /* the headings that could be those of seeds */
    size_t rival_count;
    quoted_list seed_headings;          /* those of the rivals that have numbers under them */
    uint32_t heading_line, misfit_line; /* the latter's cells do not line up with the headings */
    size_t misfit_width;

    size_t width_above; /* of the last row of text */
    bool is_headed;     /* a row above was just the heading */
    size_t data_rows, first_column;
    uint32_t doubtful_line; /* that row's, if it may be a seed with something round it */
    bool is_doubt_firm;     /* no later title can lift it */
    bool has_counter;       /* a heading above counts or numbers seeds */
    bool is_pandas;         /* the first row of numbers is the headings that pandas makes up */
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

static bool is_heading(const char *cell, const char *name)
{
    return !strcasecmp(cell, name) || !strcasecmp(cell + strspn(cell, "# "), name);
}

/* `lead` and `end` bound the cells that are headings. */
static void match_names(probe *p, const row *r, size_t lead, size_t end)
{
    size_t found = 0;
    for (; found < p->choice->count; found++) {
        size_t matches = 0;
        for (size_t i = lead; i < end; i++)
            if (is_heading(row_cell(r, i), p->choice->names[found]) && !matches++)
                p->format.columns[found] = i - lead;
        p->matches = matches > p->matches ? matches : p->matches;
        if (!matches)
            break;
    }
    p->format.count = found;
    p->matches *= found == p->choice->count;
}

static void match_seeds(probe *p, const row *r, size_t lead, size_t end)
{
    /* Beside a heading that only mentions seeds, any other column of whole numbers may hold them.
     */
    heading_fit best = FIT_RIVAL, best_of_all = FIT_NONE;
    for (size_t i = lead; i < end; i++) {
        heading_fit fit = seed_heading_fit(row_cell(r, i));
        best_of_all = fit > best_of_all ? fit : best_of_all;
    }
    p->rival_count = 0;
    for (size_t i = lead; i < end; i++) {
        heading_fit fit = seed_heading_fit(row_cell(r, i));
        /* What `seedwell items` prints beside a seed is that seed again. */
        bool is_copy = best == FIT_EXACT && !strcmp(row_cell(r, i), "seed32");
        bool is_rival =
            fit >= FIT_RIVAL || (best_of_all == FIT_WEAK && fit == FIT_NONE && *row_cell(r, i) &&
                                 !seed_heading_is_counter(row_cell(r, i)));
        if (is_rival && !is_copy && p->rival_count < MAX_RIVALS) {
            struct rival *rival = &p->rivals[p->rival_count++];
            rival->column = i - lead;
            snprintf(rival->heading, sizeof rival->heading, "%s", row_cell(r, i));
        }
        if (fit > best) {
            best = fit;
            p->format.columns[0] = i - lead;
            p->format.count = p->matches = 1;
        }
    }
}

static void consider_headings(probe *p, const row *r)
{
    /* numpy.savetxt puts "# " before them, and people put remarks after them. */
    bool spaced = p->format.delimiter == ' ';
    size_t lead = spaced && !strcmp(row_cell(r, 0), "#"), end = spaced ? lead + 1 : r->width;
    while (end < r->width && *row_cell(r, end) != '#')
        end++;
    p->matches = 0;
    if (p->choice->count)
        match_names(p, r, lead, end);
    else if (!spaced || !seed_text_is_numeric(row_cell(r, 0)))
        match_seeds(p, r, lead, end);
    snprintf(p->format.heading, sizeof p->format.heading, "%s",
             p->matches ? row_cell(r, lead + p->format.columns[0]) : "");
    p->format.headings = row_list(r);
    p->heading_line = r->line;
    p->format.first_line = r->line + 1;
    p->format.width = p->score = end - lead;
}

/* Settles the headings above, now that there is a number under the one for the seeds. */
static void confirm_headings(probe *p, const row *r)
{
    const char *cell = row_cell(r, p->format.columns[0]);
    if (p->format.delimiter == ' ')
        p->found = r->width == p->format.width && !strpbrk(cell, ",;\t|");
    else /* a comma may lie in a remark after the headings of a spaced table */
        p->found = r->width > 1 || p->format.width == 1 || !strchr(cell, ' ') ||
                   !seed_text_parse(cell, false, &(uint64_t){0});
    if (!p->found && r->width > 1 && r->width != p->format.width) {
        p->misfit_line = r->line;
        p->misfit_width = r->width;
    }
    for (const struct rival *rival = p->rivals; rival < p->rivals + p->rival_count; rival++) {
        cell = row_cell(r, rival->column);
        bool says_seed = seed_heading_fit(rival->heading) >= FIT_STRONG;
        if (rival->column == p->format.columns[0] ||
            !seed_text_parse(cell, false, &(uint64_t){0}) ||
            (says_seed && (seed_text_is_numeric(cell) || seed_text_is_blank(cell))))
            quoted_list_add(&p->seed_headings, rival->heading);
    }
}

static bool seek_headings(void *user, const row *r)
{
    probe *p = user;
    size_t column = p->format.columns[0];
    const char *cell = row_cell(r, column);
    bool spaced = p->format.delimiter == ' ', is_comment = seeds_is_comment(r, column);
    bool is_cut_short = spaced && !*cell && seed_text_is_numeric(row_cell(r, r->width - 1));
    if (p->matches && (seed_text_is_numeric(cell) || is_cut_short) && !is_comment) {
        confirm_headings(p, r);
        return false;
    }
    if (p->matches && (is_comment || (seed_text_is_blank(cell) && !spaced))) {
        /* Unless it is the real heading row, this is a row without a seed. */
        probe next = *p;
        consider_headings(&next, r);
        if (next.matches)
            *p = next;
    } else {
        consider_headings(p, r);
    }
    return ++p->rows < INPUT_MAX_TITLE_ROWS;
}

/* ---- Lists, and tables without headings ---- */

/* The cell that tells whether a row is one of numbers. */
static size_t telling_column(const probe *p, const row *r)
{
    if (p->format.columns[0] != EVERY_COLUMN)
        return p->format.columns[0];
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

static void take_title(probe *p, const row *r, const char *cell)
{
    heading_fit fit = seed_heading_fit(cell);
    if (!p->is_doubt_firm) {
        p->is_doubt_firm = seed_heading_has_value(cell);
        p->doubtful_line = p->is_doubt_firm || holds_long_number(cell) ? r->line : 0;
    }
    p->format.blanks =
        fit >= FIT_WEAK ? 0 : p->format.blanks + (p->is_headed || seed_text_is_blank(cell));
    p->is_headed |= fit == FIT_EXACT;
    p->width_above = r->width;
    p->format.headings = row_list(r);
    p->has_counter = false;
    for (size_t i = 0; i < r->width; i++)
        p->has_counter |= seed_heading_fit(row_cell(r, i)) == FIT_COUNT;
    if (fit >= FIT_COUNT && !strpbrk(cell, "0123456789"))
        snprintf(p->format.heading, sizeof p->format.heading, "%s", cell);
}

static bool seek_numbers(void *user, const row *r)
{
    probe *p = user;
    size_t column = telling_column(p, r);
    if (r->line < p->from_line || seeds_is_comment(r, column))
        return true;
    if (p->found) {
        p->is_pandas &= *row_cell(r, 0) != 0;
        return ++p->data_rows < 2;
    }
    p->found = seed_text_is_numeric(row_cell(r, column));
    if (!p->found) {
        take_title(p, r, row_cell(r, column));
        return ++p->rows < INPUT_MAX_TITLE_ROWS;
    }
    p->data_rows = 1;
    p->format.first_line = r->line;
    p->format.width = r->width;
    p->first_column = column;
    p->is_pandas = !*row_cell(r, 0) && row_counts_columns(r);
    p->score = count_numbers(r, &p->is_grouped);
    return true;
}

/* ---- Choosing ---- */

/* The earliest find wins among lists, since a later one would pass over seeds. If none is found,
 * the result is that of the spaces. */
static probe best_probe(span text, row_visitor *seek, const probe *start)
{
    probe best = {0};
    for (const char *delimiter = delimiters; *delimiter; delimiter++) {
        probe p = *start;
        p.format.delimiter = *delimiter;
        /* A fault under the headings is for the reader to report. */
        if (table_walk(text, *delimiter, seek, &p, NULL) && p.matches)
            p.found = true;
        bool same_start = seek == seek_headings || p.format.first_line == best.format.first_line;
        if (!best.found || (p.found && (same_start ? p.score > best.score
                                                   : p.format.first_line < best.format.first_line)))
            best = p;
    }
    return best;
}

static sw_status settle_table(const probe *p, seeds_format *out, sw_error *error)
{
    *out = p->format;
    out->is_headed = true;
    if (p->matches > 1)
        return sw_fail(error, SW_INVALID,
                       "line %" PRIu32 " has the same heading twice: choose with --column NUMBER",
                       p->heading_line);
    if (p->seed_headings.count > 1)
        return sw_fail(error, SW_INVALID,
                       "line %" PRIu32 " has %zu headings like that of seeds, %s: choose one or "
                       "more with --column NAME[,NAME...]",
                       p->heading_line, p->seed_headings.count, p->seed_headings.text);
    return SW_OK;
}

/* Decides what the rows of numbers are, when neither a heading nor the user has said. */
static sw_status settle_list(const probe *p, seeds_format *out, sw_error *error)
{
    size_t first = p->first_column;
    if (p->format.width == first + 1) {
        out->columns[0] = first;
        out->width = first + 1;
        return SW_OK;
    }
    bool has_headings = p->width_above == p->format.width;
    if (p->data_rows == 1 && !has_headings && !p->is_grouped)
        return SW_OK;
    if (has_headings)
        return sw_fail(error, SW_INVALID,
                       "no heading says 'seed'%s: choose from %s with --column NAME[,NAME...], or "
                       "give --column all",
                       p->has_counter ? ", except to count or number seeds" : "",
                       p->format.headings.text);
    return sw_fail(error, SW_INVALID,
                   "line %" PRIu32 " has %zu cells, and no heading says 'seed': choose with "
                   "--column NUMBER[,NUMBER...] or --column all%s",
                   p->format.first_line, p->format.width,
                   p->is_grouped ? ", or remove the thousands separators" : "");
}

static sw_status refuse_misfit(const probe *p, seeds_format *out, sw_error *error)
{
    out->is_headed = true;
    return sw_fail(
        error, SW_INVALID,
        "line %" PRIu32 " has %zu heading%s, but line %" PRIu32 " has %zu "
        "cells: put # before a remark and quotes round a heading with a space, or choose "
        "with --column NUMBER",
        p->heading_line, p->format.width, plural(p->format.width), p->misfit_line, p->misfit_width);
}

/* `heading` is what the search for one gave. */
static sw_status find_list(span text, const column_choice *choice, const probe *heading,
                           seeds_format *out, sw_error *error)
{
    bool takes_all = column_choice_is_all(choice);
    probe start = {
        .format = {.count = choice->by_place ? choice->count : 1, .columns = {EVERY_COLUMN}},
        .takes_all = takes_all,
        .from_line = heading->found && choice->count ? heading->format.first_line : 0};
    if (choice->by_place)
        memcpy(start.format.columns, choice->places, sizeof choice->places);
    probe list = best_probe(text, seek_numbers, &start);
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
    if (heading->found)
        memcpy(out->heading, heading->format.heading, sizeof out->heading);
    if (list.is_pandas && list.data_rows > 1) {
        out->first_line++;
        out->is_headed = true;
        snprintf(out->heading, sizeof out->heading, "0");
        if (takes_all) /* of the columns, but not the index */
            for (out->count = 0;
                 out->count + 1 < list.format.width && out->count < INPUT_MAX_COLUMNS; out->count++)
                out->columns[out->count] = out->count + 1;
    }
    return choice->by_place || takes_all ? SW_OK : settle_list(&list, out, error);
}

sw_status seeds_find_format(span text, const column_choice *choice, seeds_format *out,
                            sw_error *error)
{
    *out = (seeds_format){0};
    if (choice->by_place || column_choice_is_all(choice))
        return find_list(text, choice, &(probe){0}, out, error);
    probe p = best_probe(text, seek_headings, &(probe){.choice = choice});
    if (p.found && p.format.width > 1)
        return settle_table(&p, out, error);
    if (choice->count && !p.found)
        return p.misfit_line
                   ? refuse_misfit(&p, out, error)
                   : sw_fail(error, SW_INVALID, "no column of numbers has the heading%s %s",
                             plural(choice->count), column_choice_list(choice).text);
    probe spaced = {.choice = choice, .format.delimiter = ' '};
    table_walk(text, ' ', seek_headings, &spaced, NULL);
    sw_status status = find_list(text, choice, &p, out, error);
    bool misfits = status && spaced.misfit_line && spaced.misfit_line == out->first_line;
    return misfits ? refuse_misfit(&spaced, out, error) : status;
}
