/* A saved cursor: a file frame round the varints and then the blocks of text that `layout_of`
 * lists.
 *
 * Version 1 has one spelling for a split into IMPLICIT_PARTS and for the implicit split. C programs
 * read it as the first and Python programs as the second. Version 2 tells the two apart, and may
 * end with the cursor's limit. It is written only where one of these needs it, so that every other
 * blob is the same in all releases. */
#include "api/cursor/cursor.h"

#include "api/client/file_frame.h"
#include "api/cursor/python.h"
#include "generator/base/fail.h"

#include <assert.h>

static const file_frame version_1 = {"SWCU", 1, "cursor blob"};
static const file_frame version_2 = {"SWCU", 2, "cursor blob"};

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

static layout layout_of(cursor_state *s, uint64_t *use)
{
    return (layout){
        {use, &s->seed, &s->offset, &s->end, &s->record, &s->increment, &s->state_index,
         &s->refills},
        {{s->generator, sizeof s->generator}, {s->plan, sizeof s->plan}, {s->key, sizeof s->key}}};
}

sw_status sw_cursor_save(const sw_cursor *cursor, sw_cursor_blob *out, sw_error *error)
{
    cursor_state s = cursor->cursor_state;
    uint64_t use = cursor_use(cursor);
    layout l = layout_of(&s, &use);
    buffer bytes = {0};
    bool needs_version_2 =
        use == USE_IMPLICIT_SPLIT || use == USE_SPLIT(IMPLICIT_PARTS) || cursor_has_limit(cursor);
    file_frame_begin(needs_version_2 ? &version_2 : &version_1, &bytes);
    for (size_t i = 0; i < NUMBER_COUNT; i++)
        buffer_add_varint(&bytes, *l.numbers[i]);
    for (size_t i = 0; i < TEXT_COUNT; i++)
        buffer_add_block(&bytes, (span){(const uint8_t *)l.texts[i].text, strlen(l.texts[i].text)});
    if (cursor_has_limit(cursor))
        buffer_add_varint(&bytes, cursor->limit);
    sw_status status = file_frame_end(&bytes, error);
    if (!status) {
        assert(bytes.size <= sizeof out->bytes);
        *out = (sw_cursor_blob){.size = bytes.size};
        memcpy(out->bytes, bytes.data, bytes.size);
    }
    buffer_free(&bytes);
    return status;
}

static bool read_contents(span rest, cursor_state *s, uint64_t *use, uint64_t *limit)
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
    *limit = s->end;
    if (rest.size && (*s->key || !span_take_varint(&rest, limit)))
        return false;
    return !rest.size && s->offset <= *limit && *limit <= s->end &&
           (s->offset | s->end | *limit) % SW_DRAW_COST == 0 && !(*s->generator && *s->plan) &&
           cursor_use_fits(*use, s);
}

/* `ambiguous_use` is what the caller takes version 1's split into IMPLICIT_PARTS to mean. */
static sw_status load(span bytes, const char *name, uint64_t ambiguous_use, sw_client *client,
                      sw_cursor **out, sw_error *error)
{
    name = name ? name : "(unnamed)";
    size_t version_at = sizeof version_1.magic;
    bool is_version_1 = bytes.size > version_at && bytes.data[version_at] == version_1.version;
    span contents;
    RETURN_IF_ERROR(file_frame_open(&version_2, bytes, name, &contents, error));
    cursor_state s = {0};
    uint64_t use, limit;
    if (!read_contents(contents, &s, &use, &limit) ||
        (is_version_1 && (use == USE_IMPLICIT_SPLIT || limit < s.end)))
        return sw_fail(error, SW_CORRUPT, "the cursor blob %s does not describe a cursor", name);
    if (is_version_1 && use == USE_SPLIT(IMPLICIT_PARTS))
        use = ambiguous_use;
    RETURN_IF_ERROR(cursor_new(&s, use, client, out, error));
    (*out)->limit = limit;
    return SW_OK;
}

sw_status sw_cursor_resume(const void *bytes, size_t size, const char *name, sw_client *client,
                           sw_cursor **out, sw_error *error)
{
    return load((span){bytes, size}, name, USE_SPLIT(IMPLICIT_PARTS), client, out, error);
}

sw_status cursor_python_load(const void *bytes, size_t size, const char *name, sw_client *client,
                             sw_cursor **out, sw_error *error)
{
    return load((span){bytes, size}, name, USE_IMPLICIT_SPLIT, client, out, error);
}
