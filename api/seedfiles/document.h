/* The values of a JSON or YAML file as they are written, each with its line and its field.
 *
 * A field is a path of keys, in which all the elements of a list count as one: [{"a": 1}, {"a": 2}]
 * has the field "a", with two values. The file itself is a list, of JSON lines or YAML documents.
 */
#ifndef SW_API_SEEDFILES_DOCUMENT_H
#define SW_API_SEEDFILES_DOCUMENT_H

#include "generator/base/hash_table.h"

#include <seedwell/status.h>

enum {
    DOCUMENT_MAX_DEPTH = 32
};

typedef struct doc_field {
    struct doc_field *parent;
    struct doc_field *list; /* the elements that it lies in: itself or an ancestor */
    struct doc_field *element;
    char *key;      /* NULL for the elements of a list */
    size_t count;   /* of its values, be they scalars or not */
    size_t scalars; /* how many of them are */
    size_t choice;  /* for the reader: 0, or its place from 1 among the fields that are read */
    size_t numbers, integers; /* for the reader too */
} doc_field;

typedef enum doc_kind {
    DOC_TEXT,
    DOC_NULL,
    DOC_ALIAS, /* YAML's *name */
    DOC_OCTAL  /* digits after a 0, which YAML 1.1 and 1.2 read differently */
} doc_kind;

typedef struct doc_value {
    doc_field *field;
    uint32_t text; /* its start in `texts` */
    uint32_t line;
    uint32_t element; /* which of `field->list` it lies in, from 0 */
    uint32_t place;   /* among its siblings, from 0 */
    doc_kind kind;
} doc_value;

/* All zeros is an empty document. */
typedef struct document {
    const char *syntax; /* such as "JSON"; NULL if the text is no document */
    table fields;       /* of doc_field, parents first */
    buffer values, texts;

    /* While it is built. */
    struct doc_frame {
        doc_field *field, *member; /* `member` follows a key, until its value comes */
        uint32_t size;
        bool is_map;
    } frames[DOCUMENT_MAX_DEPTH + 1];
    size_t depth;
    buffer scratch;
} document;

/* Reads `text`, which input_decode gave, if its start or the path's extension says JSON or YAML.
 * What might be either YAML or plain text, and is not valid YAML, leaves `syntax` NULL and the
 * parser's complaint in `doubt`. Call document_free whatever the result. */
sw_status document_read(const char *path, span text, document *out, sw_error *doubt,
                        sw_error *error);
void document_free(document *d);

static inline size_t document_size(const document *d)
{
    return d->values.size / sizeof(doc_value);
}

static inline const doc_value *document_value(const document *d, size_t index)
{
    return (const doc_value *)d->values.data + index;
}

static inline const char *document_text(const document *d, const doc_value *value)
{
    return (const char *)d->texts.data + value->text;
}

/* The field itself if it has a key, else the nearest ancestor that has one, else NULL. */
const doc_field *field_keyed(const doc_field *field);

/* Its keys with dots between, cut at the front if they are too long. */
typedef struct field_path {
    char text[64];
} field_path;

field_path field_path_of(const doc_field *field);

/* Whether the field's path ends in `name`, whatever their case. */
bool field_is_named(const doc_field *field, const char *name);

/* ---- For the parsers ---- */

sw_status document_open(document *d, bool is_map, uint32_t line, sw_error *error);
void document_close(document *d);

/* Adds a key, where a map awaits one, or else a value. */
sw_status document_add(document *d, span text, doc_kind kind, uint32_t line, sw_error *error);

sw_status document_parse_json(document *d, span text, size_t start, sw_error *error);
sw_status document_parse_yaml(document *d, span text, sw_error *error);

#endif
