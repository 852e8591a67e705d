/* A saved cursor: an envelope round the varints and then the blocks of text that `layout_of` lists.
 */
#include "cursor.h"

#include "envelope.h"
#include "fail.h"

#include <assert.h>

static const envelope cursor_blob = {"SWCU", 1, "cursor blob"};

enum {
    NUMBER_COUNT = 8,
    TEXT_COUNT = 3
};

typedef struct layout {
    uint64_t *numbers[NUMBER_COUNT];
    struct {
        char *text;
        size_t capacity;
    } texts[TEXT_COUNT];
} layout;

static layout layout_of(stream *s, uint64_t *use)
{
    return (layout){
        {use, &s->seed, &s->offset, &s->end, &s->record, &s->increment, &s->state_index,
         &s->refills},
        {{s->generator, sizeof s->generator}, {s->plan, sizeof s->plan}, {s->key, sizeof s->key}}};
}

sw_status sw_cursor_save(const sw_cursor *cursor, sw_cursor_blob *out, sw_error *error)
{
    stream s = cursor->stream;
    uint64_t use = *cursor->use.word;
    layout l = layout_of(&s, &use);
    buffer bytes = {0};
    envelope_begin(&cursor_blob, &bytes);
    for (size_t i = 0; i < NUMBER_COUNT; i++)
        buffer_add_varint(&bytes, *l.numbers[i]);
    for (size_t i = 0; i < TEXT_COUNT; i++)
        buffer_add_block(&bytes, (span){(const uint8_t *)l.texts[i].text, strlen(l.texts[i].text)});
    sw_status status = envelope_end(&bytes, error);
    if (!status) {
        assert(bytes.size <= sizeof out->bytes);
        *out = (sw_cursor_blob){.size = bytes.size};
        memcpy(out->bytes, bytes.data, bytes.size);
    }
    buffer_free(&bytes);
    return status;
}

static bool read_contents(span rest, stream *s, uint64_t *use)
{
    layout l = layout_of(s, use);
    for (size_t i = 0; i < NUMBER_COUNT; i++)
        if (!span_take_varint(&rest, l.numbers[i]))
            return false;
    for (size_t i = 0; i < TEXT_COUNT; i++) {
        span text;
        if (!span_take_block(&rest, &text) || text.size >= l.texts[i].capacity)
            return false;
        memcpy(l.texts[i].text, text.data, text.size);
    }
    return !rest.size && s->offset <= s->end && (s->offset | s->end) % SW_DRAW_COST == 0 &&
           !(*s->generator && *s->plan) && cursor_use_fits(*use, s);
}

sw_status sw_cursor_resume(const void *bytes, size_t size, const char *name, sw_client *client,
                           sw_cursor **out, sw_error *error)
{
    name = name ? name : "(unnamed)";
    span contents;
    sw_status status = envelope_open(&cursor_blob, (span){bytes, size}, name, &contents, error);
    if (status)
        return status;
    stream s = {0};
    uint64_t use;
    if (!read_contents(contents, &s, &use))
        return sw_fail(error, SW_CORRUPT, "the cursor blob %s does not describe a cursor", name);
    return cursor_new(&s, use, client, out, error);
}
