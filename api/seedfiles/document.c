#include "api/seedfiles/document.h"

#include "api/seedfiles/input.h"
#include "generator/base/fail.h"
#include "generator/base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

/* ---- Building ---- */

/* `key` is NULL for the elements of a list. NULL if memory ran out. */
static doc_field *child_of(document *d, doc_field *parent, const span *key)
{
    if (!key && parent && parent->element)
        return parent->element;
    d->scratch.size = 0;
    buffer_add(&d->scratch, &(uintptr_t){(uintptr_t)parent + !key}, sizeof(uintptr_t));
    if (key)
        buffer_add(&d->scratch, key->data, key->size);
    doc_field *field = table_get(&d->fields, buffer_span(&d->scratch), sizeof *field);
    if (!field || d->scratch.failed)
        return NULL;
    if (key && !field->key && !(field->key = strndup((const char *)key->data, key->size)))
        return NULL;
    field->parent = parent;
    field->list = key && parent ? parent->list : field;
    if (!key && parent)
        parent->element = field;
    return field;
}

static doc_field *next_field(document *d)
{
    struct doc_frame *frame = &d->frames[d->depth];
    doc_field *field = frame->is_map ? frame->member : child_of(d, frame->field, NULL);
    frame->member = NULL;
    frame->size++;
    if (field)
        field->count++;
    return field;
}

static bool awaits_key(const document *d)
{
    return d->frames[d->depth].is_map && !d->frames[d->depth].member;
}

sw_status document_open(document *d, bool is_map, uint32_t line, sw_error *error)
{
    if (awaits_key(d))
        return sw_fail(error, SW_INVALID, "line %" PRIu32 ": a key is a list or a map", line);
    if (d->depth == DOCUMENT_MAX_DEPTH)
        return sw_fail(error, SW_TOO_LARGE, "line %" PRIu32 ": it is nested more than %d deep",
                       line, DOCUMENT_MAX_DEPTH);
    doc_field *field = next_field(d);
    d->frames[++d->depth] = (struct doc_frame){.field = field, .is_map = is_map};
    return field ? SW_OK : sw_fail_no_memory(error);
}

void document_close(document *d)
{
    d->depth--;
}

static sw_status add_key(document *d, span key, sw_error *error)
{
    /* pandas writes a column as {"0": ..., "1": ...}, which is a list in all but its form. */
    struct doc_frame *frame = &d->frames[d->depth];
    uint64_t number;
    bool is_index = frame->field->key && text_to_u64((const char *)key.data, key.size, &number) &&
                    number == frame->size;
    frame->member = child_of(d, frame->field, is_index ? NULL : &key);
    return frame->member ? SW_OK : sw_fail_no_memory(error);
}

sw_status document_add(document *d, span text, doc_kind kind, uint32_t line, sw_error *error)
{
    if (memchr(text.data, 0, text.size))
        return sw_fail(error, SW_INVALID, "line %" PRIu32 ": a string holds a zero byte", line);
    if (awaits_key(d))
        return add_key(d, text, error);
    doc_field *field = next_field(d);
    if (!field)
        return sw_fail_no_memory(error);
    field->scalars++;
    doc_value value = {.field = field,
                       .text = (uint32_t)d->texts.size,
                       .line = line,
                       .element = (uint32_t)field->list->count - 1,
                       .place = d->frames[d->depth].size - 1,
                       .kind = kind};
    buffer_add(&d->values, &value, sizeof value);
    buffer_add(&d->texts, text.data, text.size);
    buffer_add(&d->texts, "", 1);
    return d->values.failed || d->texts.failed ? sw_fail_no_memory(error) : SW_OK;
}

static void free_key(void *field)
{
    free(((doc_field *)field)->key);
}

void document_free(document *d)
{
    table_free(&d->fields, free_key);
    buffer_free(&d->values);
    buffer_free(&d->texts);
    buffer_free(&d->scratch);
    *d = (document){0};
}

/* ---- Telling the syntax ---- */

/* Whether the first line is a YAML directive, document mark, element or key. */
static bool starts_as_yaml(const char *text)
{
    if (*text == '%' || !strncmp(text, "---", 3) || (*text == '-' && strchr(" \r\n", text[1])))
        return true;
    text += strcspn(text, ":,;\t\r\n");
    return *text == ':' && strchr(" \t\r\n", text[1]);
}

sw_status document_read(const char *path, span text, document *out, sw_error *doubt,
                        sw_error *error)
{
    const char *first = input_skip_comments((const char *)text.data);
    bool is_json = input_has_extension(path, ".json .jsonl .ndjson") || *first == '{';
    bool is_yaml = input_has_extension(path, ".yaml .yml");
    bool tries_json = is_json || *first == '[';
    sw_error why = {0}, why_not_yaml;
    *out = (document){0};
    if (!tries_json && !is_yaml && !starts_as_yaml(first))
        return SW_OK;

    sw_status status = SW_INVALID;
    if (tries_json) {
        status = document_parse_json(out, text, (size_t)(first - (const char *)text.data), &why);
        out->syntax = "JSON";
    }
    /* YAML also covers what Python prints, and JSON with comments or trailing commas. */
    if (status == SW_INVALID) {
        document_free(out);
        status = document_parse_yaml(out, text, &why_not_yaml);
        out->syntax = "YAML";
        if (status && (is_yaml || !tries_json || status != SW_INVALID))
            why = why_not_yaml;
    }
    if (!status)
        return SW_OK;
    document_free(out);
    if (status != SW_INVALID || is_json || is_yaml)
        return sw_fail(error, status, "%s", why.message);
    *doubt = why;
    return SW_OK;
}

/* ---- Fields ---- */

const doc_field *field_keyed(const doc_field *field)
{
    while (field && !field->key)
        field = field->parent;
    return field;
}

field_path field_path_of(const doc_field *field)
{
    field_path path = {""}, longer;
    for (; (field = field_keyed(field)); field = field->parent) {
        int size = snprintf(longer.text, sizeof longer.text, "%s%s%s", field->key,
                            *path.text ? "." : "", path.text);
        if (size >= (int)sizeof longer.text && *path.text)
            break;
        path = longer;
    }
    return path;
}

bool field_is_named(const doc_field *field, const char *name)
{
    for (size_t left = strlen(name); (field = field_keyed(field)); field = field->parent) {
        size_t size = strlen(field->key);
        if (size > left || strncasecmp(name + left - size, field->key, size) != 0)
            return false;
        if (size == left)
            return true;
        left -= size + 1;
        if (name[left] != '.')
            return false;
    }
    return false;
}
