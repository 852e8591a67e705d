#include "daemon/routes/plain_keys.h"

#include "api/wire/json_skim.h"

enum {
    SHORT_BODY_BYTES = 256 /* not worth a second look */
};

static const uint8_t *past_space(const uint8_t *at)
{
    while (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t')
        at++;
    return at;
}

/* `array` runs from one bracket to the other, and `to` has as much room. Returns the size of the
 * texts, or 0. */
static size_t copy_plain(span array, uint8_t *to)
{
    const uint8_t *at = array.data, *end = array.data + array.size - 1;
    size_t size = 0;
    if (*at != '[' || *end != ']')
        return 0;
    do {
        const uint8_t *open = past_space(at + 1);
        const uint8_t *close = *open == '"' ? memchr(open + 1, '"', (size_t)(end - open)) : NULL;
        if (!close)
            return 0;
        size_t length = (size_t)(close - open - 1);
        memcpy(to + size, open + 1, length);
        to[size + length] = '\0';
        size += length + 1;
        uint8_t is_odd = 0;
        for (const uint8_t *byte = open + 1; byte < close; byte++)
            is_odd |= (*byte < ' ') | (*byte > '~') | (*byte == '\\');
        if (is_odd)
            return 0;
        at = past_space(close + 1);
    } while (*at == ',');
    return at == end ? size : 0;
}

span plain_keys_parse(request *r)
{
    span body = buffer_span(&r->body), rest = body;
    json_part part;
    bool is_found = false;
    while (body.size > SHORT_BODY_BYTES && !is_found && json_skim(&rest, &part))
        is_found = json_part_is(&part, "keys", strlen("keys"));
    is_found = is_found && !memchr(body.data, '\0', body.size);
    uint8_t *room = is_found ? arena_allocate(&r->arena, body.size) : NULL;
    size_t size = room ? copy_plain(part.value, room) : 0;
    if (!size)
        return (span){0};

    /* The texts are at least two bytes shorter than their array, which leaves room for this. */
    const uint8_t *close = part.value.data + part.value.size - 1;
    uint8_t *emptied = room + size;
    uint8_t *end = mempcpy(emptied, body.data, (size_t)(part.value.data + 1 - body.data));
    end = mempcpy(end, close, (size_t)(body.data + body.size - close));
    json_t *json =
        json_loadb((const char *)emptied, (size_t)(end - emptied), JSON_REJECT_DUPLICATES, NULL);
    if (!json_is_array(json_object_get(json, "keys")) || r->arena.failed)
        return (span){0};
    r->json = json;
    return (span){room, size};
}
