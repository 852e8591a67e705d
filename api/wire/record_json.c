#include "api/wire/record_json.h"

#include "generator/base/fail.h"
#include "generator/base/json_out.h"
#include "generator/base/text.h"
#include "generator/model/texts.h"

#include <ctype.h>
#include <stdlib.h>
#include <time.h>

#define JSON_EXACT_MAX ((INT64_C(1) << 53) - 1)

static void write_engine(buffer *out, const char *name, span bytes)
{
    sw_engine engine;
    engine_from_field(bytes, &engine);
    json_out_open(out, name, '{');
    json_out_open(out, "words", '[');
    for (size_t i = 0; i < SW_ENGINE_WORDS; i++)
        json_out_wide(out, NULL, engine.words[i]);
    json_out_close(out, ']');
    json_out_small(out, "position", engine.position);
    json_out_close(out, '}');
}

static void write_list(buffer *out, const char *name, span list)
{
    json_out_open(out, name, '[');
    for (size_t i = 0; i < list_size(list); i++)
        json_out_small(out, NULL, list_get(list, i));
    json_out_close(out, ']');
}

static void write_texts(buffer *out, const char *name, span texts)
{
    json_out_open(out, name, '[');
    for (const char *text; (text = texts_next(&texts));)
        json_out_text(out, NULL, text);
    json_out_close(out, ']');
}

void wire_write_fields(buffer *out, const record *r, uint64_t fields)
{
    for (fields &= r->present; fields; fields &= fields - 1) {
        field f = __builtin_ctzll(fields);
        const char *name = record_fields[f].name;
        const void *member = record_member(r, f);
        switch (record_fields[f].type) {
        case TYPE_WIDE:
            json_out_wide(out, name, *(const uint64_t *)member);
            break;
        case TYPE_SMALL:
            json_out_small(out, name, *(const uint64_t *)member);
            break;
        case TYPE_TIME:
            json_out_time(out, name, *(const uint64_t *)member);
            break;
        case TYPE_FLAG:
            json_out_flag(out, name, *(const uint64_t *)member);
            break;
        case TYPE_TEXT:
            json_out_text(out, name, *(const char *const *)member);
            break;
        case TYPE_BYTES:
            json_out_hex(out, name, *(const span *)member);
            break;
        case TYPE_ENGINE:
            write_engine(out, name, *(const span *)member);
            break;
        case TYPE_LIST:
            write_list(out, name, *(const span *)member);
            break;
        case TYPE_TEXTS:
            write_texts(out, name, *(const span *)member);
            break;
        }
    }
}

void wire_write_record(buffer *out, const record *r, uint64_t fields)
{
    json_out_text(out, "kind", record_kind_names[r->kind]);
    json_out_text(out, "subject", subject_kind_names[r->subject]);
    wire_write_fields(out, r, fields);
}

sw_status wire_read_number(const json_t *value, const char *name, uint64_t *out, sw_error *error)
{
    if (json_is_string(value)) {
        if (text_to_u64(json_string_value(value), json_string_length(value), out))
            return SW_OK;
        return sw_fail(error, SW_INVALID,
                       "'%s' must be a whole number from 0 to 2^64 - 1 in decimal, not \"%.40s\"",
                       name, json_string_value(value));
    }
    if (json_is_number(value) && json_number_value(value) < 0)
        return sw_fail(error, SW_INVALID, "'%s' must not be negative", name);
    if (!json_is_integer(value))
        return sw_fail(error, SW_INVALID, "'%s' must be a whole number%s", name,
                       json_is_real(value) ? ", with no fraction or exponent" : "");
    if (json_integer_value(value) > JSON_EXACT_MAX)
        return sw_fail(
            error, SW_INVALID,
            "'%s' is above 2^53 - 1, where JSON numbers get rounded: send it as a string", name);
    *out = (uint64_t)json_integer_value(value);
    return SW_OK;
}

static sw_status read_time(const json_t *value, const char *name, uint64_t *out, sw_error *error)
{
    if (!text_to_time(json_string_value(value), out))
        return sw_fail(error, SW_INVALID, "'%s' must be a UTC time with microseconds", name);
    return SW_OK;
}

static sw_status read_hex(const json_t *value, const char *name, buffer *out, sw_error *error)
{
    const char *text = json_is_string(value) ? json_string_value(value) : "?";
    for (; isxdigit((unsigned char)text[0]) && isxdigit((unsigned char)text[1]); text += 2)
        buffer_add(out, &(uint8_t){strtoul((char[]){text[0], text[1], 0}, NULL, 16)}, 1);
    return *text ? sw_fail(error, SW_INVALID, "'%s' must be hexadecimal bytes", name) : SW_OK;
}

static sw_status read_list(const json_t *value, const char *name, buffer *out, sw_error *error)
{
    if (!json_is_array(value))
        return sw_fail(error, SW_INVALID, "'%s' must be an array of numbers", name);
    for (size_t i = 0; i < json_array_size(value); i++) {
        uint64_t number;
        RETURN_IF_ERROR(wire_read_number(json_array_get(value, i), name, &number, error));
        list_add(out, (uint32_t)number);
    }
    return SW_OK;
}

static sw_status read_texts(const json_t *value, const char *name, buffer *out, sw_error *error)
{
    size_t count = 0;
    for (const char *text; (text = json_string_value(json_array_get(value, count))); count++)
        texts_add(out, text);
    if (!json_is_array(value) || count < json_array_size(value))
        return sw_fail(error, SW_INVALID, "'%s' must be an array of strings", name);
    return SW_OK;
}

static sw_status read_engine(const json_t *value, buffer *out, sw_error *error)
{
    const json_t *words = json_object_get(value, "words");
    const json_t *position = json_object_get(value, "position");
    if (json_object_size(value) != 2 || !position || json_array_size(words) != SW_ENGINE_WORDS)
        return sw_fail(error, SW_INVALID, "'engine' must hold just 312 'words' and a 'position'");
    sw_engine engine;
    uint64_t at;
    RETURN_IF_ERROR(wire_read_number(position, "position", &at, error));
    for (size_t i = 0; i < SW_ENGINE_WORDS; i++)
        RETURN_IF_ERROR(
            wire_read_number(json_array_get(words, i), "words", &engine.words[i], error));
    if (at > SW_ENGINE_WORDS)
        return sw_fail(error, SW_INVALID, "the engine's 'position' must be from 0 to 312");
    engine.position = (uint32_t)at;
    if (!sw_engine_is_valid(&engine))
        return sw_fail(error, SW_INVALID, "an all-zero engine would give only zeros");
    uint8_t bytes[ENGINE_BYTES];
    engine_to_field(&engine, bytes);
    buffer_add(out, bytes, sizeof bytes);
    return SW_OK;
}

static sw_status read_bytes(const json_t *value, const field_info *info, json_t *keep, span *out,
                            sw_error *error)
{
    buffer bytes = {0};
    buffer_room(&bytes, 0);
    sw_status status = info->type == TYPE_BYTES   ? read_hex(value, info->name, &bytes, error)
                       : info->type == TYPE_LIST  ? read_list(value, info->name, &bytes, error)
                       : info->type == TYPE_TEXTS ? read_texts(value, info->name, &bytes, error)
                                                  : read_engine(value, &bytes, error);
    if (!status) {
        json_t *kept = bytes.failed ? NULL : json_stringn_nocheck((char *)bytes.data, bytes.size);
        if (json_array_append_new(keep, kept) == 0)
            *out = (span){(const uint8_t *)json_string_value(kept), bytes.size};
        else
            status = sw_fail_no_memory(error);
    }
    buffer_free(&bytes);
    return status;
}

field wire_find_field(const char *name, uint64_t fields)
{
    for (; fields; fields &= fields - 1) {
        field f = __builtin_ctzll(fields);
        if (f < FIELD_COUNT && strcmp(name, record_fields[f].name) == 0)
            return f;
    }
    return FIELD_COUNT;
}

sw_status wire_read_field(const json_t *value, field f, json_t *keep, record *r, sw_error *error)
{
    const field_info *info = &record_fields[f];
    void *member = record_member(r, f);
    r->present |= UINT64_C(1) << f;
    switch (info->type) {
    case TYPE_WIDE:
    case TYPE_SMALL:
        return wire_read_number(value, info->name, member, error);
    case TYPE_TIME:
        return read_time(value, info->name, member, error);
    case TYPE_FLAG:
        *(uint64_t *)member = json_is_true(value);
        return json_is_boolean(value)
                   ? SW_OK
                   : sw_fail(error, SW_INVALID, "'%s' must be true or false", info->name);
    case TYPE_TEXT:
        *(const char **)member = json_string_value(value);
        return json_is_string(value)
                   ? SW_OK
                   : sw_fail(error, SW_INVALID, "'%s' must be a string", info->name);
    default:
        return read_bytes(value, info, keep, member, error);
    }
}

static size_t find_name(const json_t *value, const char *const *names, size_t count)
{
    size_t i = json_is_string(value) ? 0 : count;
    while (i < count && strcmp(json_string_value(value), names[i]) != 0)
        i++;
    return i;
}

sw_status wire_read_record(json_t *object, json_t *keep, record *out, sw_error *error)
{
    record r = {
        .kind = find_name(json_object_get(object, "kind"), record_kind_names, RECORD_KIND_COUNT),
        .subject =
            find_name(json_object_get(object, "subject"), subject_kind_names, SUBJECT_KIND_COUNT),
    };
    if (r.kind == RECORD_KIND_COUNT || r.subject == SUBJECT_KIND_COUNT)
        return sw_fail(error, SW_INVALID, "a record needs a known 'kind' and 'subject'");
    const char *name;
    json_t *value;
    json_object_foreach (object, name, value) {
        field f = wire_find_field(name, UINT64_MAX);
        if (f != FIELD_COUNT)
            RETURN_IF_ERROR(wire_read_field(value, f, keep, &r, error));
    }
    *out = r;
    return SW_OK;
}
