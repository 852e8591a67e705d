/* Records and requests as JSON objects, one member for each field. */
#ifndef SW_API_WIRE_RECORD_JSON_H
#define SW_API_WIRE_RECORD_JSON_H

#include "generator/model/record.h"

#include <jansson.h>

/* Fields that only hold the ledger together. An answer to a mutation leaves them out. */
#define WIRE_INTERNAL_FIELDS (FIELD_BIT(previous) | FIELD_BIT(skip) | FIELD_BIT(fingerprint))

/* Fields that can be megabytes long, for answers that speak of a record to leave out. */
#define WIRE_BULKY_FIELDS (FIELD_BIT(seeds) | FIELD_BIT(names) | FIELD_BIT(replayed))

/* Adds those of `fields` that the record has to the object that is open in `out`. */
void wire_write_fields(buffer *out, const record *r, uint64_t fields);

/* The same, after the record's `kind` and `subject`. */
void wire_write_record(buffer *out, const record *r, uint64_t fields);

/* A decimal string, or a bare integer up to 2^53 - 1. */
sw_status wire_read_number(const json_t *value, const char *name, uint64_t *out, sw_error *error);

/* The field of this name among `fields`, or FIELD_COUNT. */
field wire_find_field(const char *name, uint64_t fields);

/* Sets one field. Text is borrowed from `value`. Bytes, lists and engines are decoded into a string
 * that is appended to `keep`, a JSON array. So both must outlive the record. */
sw_status wire_read_field(const json_t *value, field f, json_t *keep, record *r, sw_error *error);

/* Reads what wire_write_record wrote, passing over members that are no field. */
sw_status wire_read_record(json_t *object, json_t *keep, record *out, sw_error *error);

#endif
