/* Choosing the keys of a document that hold seeds. */
#include "api/seedfiles/seed_list.h"

#include "api/seedfiles/seed_heading.h"
#include "api/seedfiles/seed_text.h"
#include "generator/base/fail.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#define EACH_FIELD(f, d) for (doc_field * (f) = NULL; ((f) = table_next((d)->fields, f));)

/* "2024-01-31" and "0.5" start as numbers do, but are no integers. */
static void count_numbers(document *d)
{
    for (size_t i = 0; i < document_size(d); i++) {
        const doc_value *value = document_value(d, i);
        const char *text = document_text(d, value);
        value->field->numbers += value->kind == DOC_ALIAS || seed_text_is_numeric(text);
        value->field->integers += !seed_text_parse(text, true, &(uint64_t){0});
    }
}

static const char *key_of(const doc_field *field)
{
    field = field_keyed(field);
    return field ? field->key : "";
}

/* The keys of the fields that are chosen, or else of the other fields of whole numbers. */
static quoted_list list_keys(const document *d, bool chosen)
{
    quoted_list keys = {0};
    const doc_field *last = NULL;
    EACH_FIELD (f, d) {
        const doc_field *keyed = field_keyed(f);
        if (keyed && keyed != last && (chosen ? f->choice : !f->choice && f->integers))
            quoted_list_add(&keys, field_path_of(last = keyed).text);
    }
    return keys;
}

static sw_status refuse(document *d, const char *cause, sw_error *error)
{
    EACH_FIELD (f, d)
        f->choice |= f->integers;
    quoted_list keys = list_keys(d, true);
    return sw_fail(error, SW_INVALID,
                   "%s. Whole numbers stand under %s: choose with --column KEY[,KEY...] or "
                   "--column all",
                   cause, keys.count ? keys.text : "no key");
}

/* ---- By the user's choice ---- */

static sw_status choose_named(document *d, const char *name, sw_error *error)
{
    bool found = false;
    EACH_FIELD (f, d) {
        bool is_named = f->scalars && field_is_named(f, name);
        for (const doc_field *above = f->parent; f->integers && above; above = above->parent)
            is_named |= field_is_named(above, name);
        f->choice |= is_named;
        found |= is_named;
    }
    char cause[128];
    snprintf(cause, sizeof cause, "it has no key '%.60s'", name);
    return found ? SW_OK : refuse(d, cause, error);
}

/* Whether the field is the elements of several lists that have no keys to tell them apart. */
static bool is_in_rows(const doc_field *f)
{
    return !f->key && f->parent && !f->parent->key && f->parent->count > 1;
}

static sw_status choose_rows(document *d, sw_error *error)
{
    size_t found = 0;
    EACH_FIELD (f, d)
        found += f->choice = f->scalars && is_in_rows(f);
    return found == 1 ? SW_OK : refuse(d, "it has keys and lists, and no numbered columns", error);
}

/* ---- By what the keys say ---- */

static bool lies_under_seeds(const doc_field *f)
{
    for (f = field_keyed(f); f && (f = field_keyed(f->parent));)
        if (seed_heading_fit(f->key) >= FIT_STRONG)
            return true;
    return false;
}

static bool file_says_seeds(const char *path)
{
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    char stem[128];
    snprintf(stem, sizeof stem, "%.*s", (int)strcspn(name, "."), name);
    return seed_heading_fit(stem) >= FIT_STRONG;
}

typedef struct survey {
    size_t chosen, others;            /* fields of numbers */
    size_t other_lists, other_counts; /* of the others */
    heading_fit best, least;          /* of the chosen */
    bool keys_differ, in_records, has_counter;
} survey;

static survey choose_by_keys(document *d)
{
    survey s = {.least = FIT_EXACT};
    const char *first_key = NULL;
    EACH_FIELD (f, d) {
        const char *key = key_of(f);
        heading_fit fit = seed_heading_fit(key);
        bool is_counter = fit == FIT_COUNT || (fit == FIT_NONE && seed_heading_is_counter(key));
        bool is_under = f->integers && lies_under_seeds(f);
        /* What `seedwell items` prints beside a seed is that seed again. */
        f->choice = is_under || (fit >= FIT_STRONG ? f->numbers : fit >= FIT_RIVAL && f->integers);
        f->choice = f->choice && !(s.best == FIT_EXACT && !strcmp(key, "seed32"));
        if (!f->choice) {
            s.others += f->integers > 0;
            s.other_lists += f->integers && !f->key;
            s.other_counts += f->integers && is_counter;
            continue;
        }
        fit = is_under && fit < FIT_STRONG ? FIT_STRONG : fit;
        s.chosen++;
        s.best = fit > s.best ? fit : s.best;
        s.least = fit < s.least ? fit : s.least;
        s.has_counter |= is_counter;
        s.in_records |= field_keyed(f)->list->count > 1;
        s.keys_differ |= first_key && strcasecmp(first_key, key) != 0;
        first_key = first_key ? first_key : key;
    }
    return s;
}

/* In [{"run": 0, "seed": 5}] under the key "seeds", the inner key settles it. */
static void prefer_inner_keys(document *d, survey *s)
{
    size_t saying = 0;
    EACH_FIELD (f, d)
        saying += f->choice && seed_heading_fit(key_of(f)) >= FIT_RIVAL;
    if (s->best != FIT_EXACT || saying != 1 || !s->in_records)
        return;
    EACH_FIELD (f, d)
        f->choice = f->choice && seed_heading_fit(key_of(f)) == FIT_EXACT;
    s->keys_differ = s->has_counter = false;
}

/* `is_weak` tells that the choice is wrong if its numbers are those of rows. */
static sw_status choose_unaided(const char *path, document *d, bool *is_weak, sw_error *error)
{
    survey s = choose_by_keys(d);
    prefer_inner_keys(d, &s);
    bool is_seed_file = file_says_seeds(path);
    *is_weak = s.least == FIT_WEAK && s.others;
    if (s.has_counter || (s.best == FIT_WEAK && s.others > s.other_counts) ||
        (s.keys_differ && (s.in_records || s.least < FIT_STRONG)) ||
        (s.chosen && s.best < FIT_EXACT && is_seed_file && !s.in_records &&
         s.others > s.other_counts))
        return refuse(d, "more than one key could hold the seeds", error);
    if (s.best >= FIT_WEAK)
        return SW_OK;
    if (!s.chosen && !s.others)
        return sw_fail(error, SW_INVALID, "found no seeds: it is %s with no whole number",
                       d->syntax);
    /* A list that stands alone, or those of a file that is called seeds.json. */
    if (s.chosen || s.other_counts || s.other_lists < s.others || (s.others > 1 && !is_seed_file))
        return refuse(d,
                      s.other_counts ? "no key says 'seed', except to count or number seeds"
                                     : "no key says 'seed'",
                      error);
    EACH_FIELD (f, d)
        f->choice = f->integers > 0;
    return SW_OK;
}

/* Lists of one length may be the rows of a table, with the seed in just one column. */
static sw_status check_not_rows(const document *d, const doc_field *f, sw_error *error)
{
    size_t rows = f->parent->count, width = f->count / rows;
    seed_list firsts = {0};
    bool is_table = width > 1 && f->count % rows == 0;
    for (size_t i = 0; is_table && i < document_size(d); i++) {
        const doc_value *value = document_value(d, i);
        is_table = value->field != f || value->place == value->element % width;
        if (value->field == f && !value->place)
            seed_list_add_text(&firsts, document_text(d, value), true, 0, NULL);
    }
    bool is_inner = f->parent->parent && seed_heading_fit(key_of(f)) < FIT_STRONG;
    is_table = is_table && (is_inner || seed_list_counts_rows(&firsts));
    seed_list_free(&firsts);
    if (is_table)
        return sw_fail(error, SW_INVALID,
                       "its %zu lists of %zu could be the rows of a table: choose with --column "
                       "NUMBER[,NUMBER...] or --column all",
                       rows, width);
    return SW_OK;
}

/* ---- Reading ---- */

static bool is_at_place(const doc_value *value, const column_choice *choice)
{
    for (size_t i = 0; i < choice->count; i++)
        if (value->place == choice->places[i])
            return true;
    return false;
}

static sw_status read_chosen(const document *d, const column_choice *choice, seed_list *out,
                             sw_error *error)
{
    for (size_t i = 0; i < document_size(d); i++) {
        const doc_value *value = document_value(d, i);
        const char *text = value->kind == DOC_NULL ? "" : document_text(d, value);
        if (!value->field->choice || (choice->by_place && !is_at_place(value, choice)))
            continue;
        if (value->kind == DOC_ALIAS)
            return sw_fail(error, SW_INVALID, "line %" PRIu32 ": write out the alias *%.60s",
                           value->line, text);
        if (value->kind == DOC_OCTAL)
            return sw_fail(error, SW_INVALID,
                           "line %" PRIu32 ": some YAML readers take %.60s as octal: write it "
                           "without the first 0",
                           value->line, text);
        RETURN_IF_ERROR(seed_list_add_text(out, text, true, value->line, error));
    }
    /* Records that lack the key. */
    EACH_FIELD (f, d)
        if (f->choice && f->key && f->parent == f->list && f->count < f->list->count)
            out->blanks += f->list->count - f->count;
    return SW_OK;
}

static void describe(const document *d, const column_choice *choice, seed_list *out)
{
    quoted_list read = list_keys(d, true), unread = list_keys(d, false);
    if (choice->by_place)
        seed_list_describe(out, "the column%s %s of ", plural(choice->count),
                           column_choice_list(choice).text);
    if (read.count)
        seed_list_describe(out, "the key%s %s in %s", plural(read.count), read.text, d->syntax);
    else
        seed_list_describe(out, "every list in %s", d->syntax);
    if (unread.count)
        seed_list_describe(out, ", and not from %s", unread.text);
}

sw_status seeds_from_document(const char *path, document *d, const column_choice *choice,
                              seed_list *out, sw_error *error)
{
    bool is_weak = false;
    count_numbers(d);
    if (column_choice_is_all(choice)) {
        EACH_FIELD (f, d)
            f->choice = f->integers || (f->numbers && seed_heading_fit(key_of(f)) >= FIT_STRONG);
    } else if (choice->by_place) {
        RETURN_IF_ERROR(choose_rows(d, error));
    } else if (choice->count) {
        for (size_t i = 0; i < choice->count; i++)
            RETURN_IF_ERROR(choose_named(d, choice->names[i], error));
    } else {
        RETURN_IF_ERROR(choose_unaided(path, d, &is_weak, error));
        EACH_FIELD (f, d)
            if (f->choice && is_in_rows(f))
                RETURN_IF_ERROR(check_not_rows(d, f, error));
    }
    RETURN_IF_ERROR(read_chosen(d, choice, out, error));
    if (is_weak && seed_list_counts_rows(out))
        return refuse(d, "the only key that says 'seed' seems to number the rows", error);
    describe(d, choice, out);
    return SW_OK;
}
