/* Names in JSON or YAML: a list of scalars, a list of maps, or a map of lists. */
#include "api/seedfiles/name_list.h"

#include "generator/base/fail.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct selection {
    doc_field *fields[INPUT_MAX_COLUMNS];
    field_path paths[INPUT_MAX_COLUMNS];
    size_t count;
} selection;

/* Counts the fields with scalars that are called `name`, or all of them for NULL. */
static size_t find_fields(const document *d, const char *name, doc_field **last, quoted_list *paths)
{
    size_t count = 0;
    for (doc_field *f = NULL; (f = table_next(d->fields, f));) {
        if (!f->scalars || (name && !field_is_named(f, name)))
            continue;
        count++;
        *last = f;
        quoted_list_add(paths, field_path_of(f).text);
    }
    return count;
}

static sw_status select_field(const document *d, const char *name, selection *s, sw_error *error)
{
    quoted_list named = {0}, all = {0};
    doc_field *field = NULL, *only = NULL;
    size_t found = find_fields(d, name ? name : "name", &field, &named);
    size_t total = find_fields(d, NULL, &only, &all);
    if (!name && total == 1)
        field = only;
    else if (!total)
        return sw_fail(error, SW_INVALID, "it holds no names");
    else if (found > 1)
        return sw_fail(error, SW_INVALID, "it has the keys %s: choose one with --column",
                       named.text);
    else if (!field && name)
        return sw_fail(error, SW_INVALID, "it has no key '%s', only %s", name, all.text);
    else if (!field)
        return sw_fail(error, SW_INVALID,
                       "it is %s with the keys %s: choose with --column KEY[,KEY...], or give "
                       "--column lines if each line is a name",
                       d->syntax, all.text);
    if (!field || field->choice)
        return sw_fail(error, SW_INVALID, "--column has '%s' twice", name);
    s->paths[s->count] = field_path_of(field);
    s->fields[s->count] = field;
    field->choice = ++s->count;
    return SW_OK;
}

/* `chosen` says whether the user named the field. */
static sw_status check_shape(const document *d, const selection *s, size_t index, bool chosen,
                             sw_error *error)
{
    const doc_field *field = s->fields[index], *list = field->list;
    const char *path = s->paths[index].text;
    if (list->parent && list->parent->count > 1)
        return sw_fail(error, SW_INVALID, "it has a list inside each of several others: give one");
    /* Such as the title of a sweep, beside the list of its points. */
    if (!chosen && field->key && !list->parent && list->count == 1)
        return sw_fail(error, SW_INVALID,
                       "it is %s, and '%s' is no list: choose a key with --column, or give "
                       "--column lines if each line is a name",
                       d->syntax, path);
    if (list->count != s->fields[0]->list->count)
        return sw_fail(error, SW_INVALID, "'%s' has %zu values, but '%s' has %zu", path,
                       list->count, s->paths[0].text, s->fields[0]->list->count);
    return SW_OK;
}

/* Gives each element's values a row of `cells`. */
static sw_status arrange(const document *d, const selection *s, const doc_value **cells,
                         sw_error *error)
{
    for (size_t i = 0; i < document_size(d); i++) {
        const doc_value *value = document_value(d, i);
        if (!value->field->choice)
            continue;
        const doc_value **cell = &cells[value->element * s->count + value->field->choice - 1];
        if (*cell)
            return sw_fail(error, SW_INVALID, "line %" PRIu32 ": the key '%s' is repeated",
                           value->line, s->paths[value->field->choice - 1].text);
        if (value->kind == DOC_ALIAS)
            return sw_fail(error, SW_INVALID, "line %" PRIu32 ": write out the alias *%.60s",
                           value->line, document_text(d, value));
        *cell = value;
    }
    return SW_OK;
}

static sw_status add_name(const document *d, const selection *s, const doc_value **cells,
                          name_list *out, sw_error *error)
{
    for (size_t i = 0; i < s->count; i++) {
        const char *path = *s->paths[i].text ? s->paths[i].text : "name";
        if (!cells[i])
            return sw_fail(error, SW_INVALID, "element %zu of the list has no single '%s'",
                           out->count + 1, path);
        const char *text = cells[i]->kind == DOC_NULL ? "" : document_text(d, cells[i]);
        RETURN_IF_ERROR(name_list_add_part(out, text, path, cells[i]->line, error));
    }
    return name_list_end_name(out, cells[0]->line, error);
}

sw_status names_from_document(document *d, const column_choice *choice, name_list *out,
                              sw_error *error)
{
    selection s = {0};
    quoted_list keys = {0};
    do {
        RETURN_IF_ERROR(select_field(d, choice->names[s.count], &s, error));
        RETURN_IF_ERROR(check_shape(d, &s, s.count - 1, choice->count, error));
        quoted_list_add(&keys, s.paths[s.count - 1].text);
    } while (s.count < choice->count);
    if (*s.paths[0].text)
        snprintf(out->source, sizeof out->source, "the %s key%s %s", d->syntax, plural(s.count),
                 keys.text);
    else
        snprintf(out->source, sizeof out->source, "a %s list", d->syntax);

    size_t rows = s.fields[0]->list->count;
    const doc_value **cells = calloc(rows * s.count, sizeof(const doc_value *));
    sw_status status = cells ? arrange(d, &s, cells, error) : sw_fail_no_memory(error);
    for (size_t i = 0; i < rows && !status; i++)
        status = add_name(d, &s, cells + i * s.count, out, error);
    free(cells);
    return status;
}
