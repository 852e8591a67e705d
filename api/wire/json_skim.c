#include "api/wire/json_skim.h"

static span trimmed(const uint8_t *start, const uint8_t *end)
{
    while (start < end && *start <= ' ')
        start++;
    while (end > start && end[-1] <= ' ')
        end--;
    return (span){start, (size_t)(end - start)};
}

/* The index of the quote that closes the one at `at`, or the text's size or more. */
static size_t closing_quote(span text, size_t at)
{
    for (;;) {
        const uint8_t *quote = memchr(text.data + at + 1, '"', text.size - at - 1);
        if (!quote)
            return text.size;
        size_t backslashes = 0;
        while (*(quote - 1 - backslashes) == '\\')
            backslashes++;
        at = (size_t)(quote - text.data);
        if (backslashes % 2 == 0)
            return at;
    }
}

bool json_skim(span *rest, json_part *out)
{
    span text = trimmed(rest->data, rest->data + rest->size), name = {0};
    if (!text.size || (*text.data != '{' && *text.data != '[' && *text.data != ','))
        return false;
    for (size_t at = 1, start = 1, depth = 0; at < text.size; at++) {
        uint8_t byte = text.data[at];
        if (byte == '"') {
            at = closing_quote(text, at);
        } else if (byte == '{' || byte == '[') {
            depth++;
        } else if (depth) {
            depth -= byte == '}' || byte == ']';
        } else if (byte == ':') {
            name = trimmed(text.data + start, text.data + at);
            name = name.size < 2 ? (span){0} : (span){name.data + 1, name.size - 2};
            start = at + 1;
        } else if (byte == ',' || byte == '}' || byte == ']') {
            *out = (json_part){name, trimmed(text.data + start, text.data + at)};
            *rest = (span){text.data + at, text.size - at};
            return out->value.size;
        }
    }
    return false;
}
