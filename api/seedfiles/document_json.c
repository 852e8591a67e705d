/* JSON and JSON Lines. Jansson checks the text and decodes its strings. Numbers are taken as they
 * are written, since its integers end at 2^63 and its doubles are exact only to 2^53. */
#include "api/seedfiles/document.h"

#include "api/wire/json_skim.h"
#include "generator/base/fail.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>

typedef struct json_reader {
    document *document;
    const uint8_t *counted; /* lines are counted up to here */
    uint32_t line;
    sw_error *error;
} json_reader;

static uint32_t line_at(json_reader *r, const uint8_t *place)
{
    for (; r->counted < place; r->counted++)
        r->line += *r->counted == '\n' || (*r->counted == '\r' && r->counted[1] != '\n');
    return r->line;
}

/* `inner` lies between its quotes. */
static sw_status add_string(json_reader *r, span inner, uint32_t line)
{
    if (!memchr(inner.data, '\\', inner.size))
        return document_add(r->document, inner, DOC_TEXT, line, r->error);
    json_t *string = json_loadb((const char *)inner.data - 1, inner.size + 2,
                                JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    if (!string)
        return sw_fail_no_memory(r->error);
    span text = {(const uint8_t *)json_string_value(string), json_string_length(string)};
    sw_status status = document_add(r->document, text, DOC_TEXT, line, r->error);
    json_decref(string);
    return status;
}

static sw_status add_value(json_reader *r, span value)
{
    uint32_t line = line_at(r, value.data);
    uint8_t first = *value.data;
    if (first == '"')
        return add_string(r, (span){value.data + 1, value.size - 2}, line);
    if (first != '[' && first != '{')
        return document_add(r->document, value, first == 'n' ? DOC_NULL : DOC_TEXT, line, r->error);
    RETURN_IF_ERROR(document_open(r->document, first == '{', line, r->error));
    for (json_part part; json_skim(&value, &part);) {
        if (first == '{')
            RETURN_IF_ERROR(add_string(r, part.name, line));
        RETURN_IF_ERROR(add_value(r, part.value));
    }
    document_close(r->document);
    return SW_OK;
}

/* Jansson sees `strict`, which differs from `text` only inside values. */
static sw_status add_values(document *d, span text, const char *strict, size_t start,
                            sw_error *error)
{
    json_reader r = {d, text.data, 1, error};
    for (size_t at = start; at < text.size;) {
        const char *rest = strict + at;
        json_error_t result;
        json_t *value = json_loadb(rest, text.size - at,
                                   JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK |
                                       JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL,
                                   &result);
        size_t size = (size_t)result.position;
        if (!value)
            return sw_fail(error, SW_INVALID, "line %" PRIu32 " is not valid JSON: %s",
                           line_at(&r, text.data + at + size), result.text);
        json_decref(value);
        if (size < text.size - at && !strchr(" \t\r\n[{", rest[size]))
            return sw_fail(error, SW_INVALID,
                           "line %" PRIu32 " is not valid JSON: it goes on "
                           "after its value",
                           line_at(&r, text.data + at + size));
        RETURN_IF_ERROR(add_value(&r, (span){text.data + at, size}));
        at += size + strspn(rest + size, " \t\r\n");
    }
    return SW_OK;
}

sw_status document_parse_json(document *d, span text, size_t start, sw_error *error)
{
    /* Python writes these where JSON has no number, as for a loss that diverged. */
    static const char *const swaps[][2] = {{"NaN", "0.0"}, {"Infinity", "0.000000"}};
    char *strict = strdup((const char *)text.data);
    if (!strict)
        return sw_fail_no_memory(error);
    for (size_t i = 0; i < sizeof swaps / sizeof *swaps; i++) {
        size_t size = strlen(swaps[i][0]);
        for (char *at = strict;
             (at = memmem(at, text.size - (size_t)(at - strict), swaps[i][0], size));)
            at = mempcpy(at, swaps[i][1], size);
    }
    sw_status status = add_values(d, text, strict, start, error);
    free(strict);
    return status;
}
