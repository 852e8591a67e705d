#include "api/seedfiles/input.h"

#include "generator/base/fail.h"
#include "generator/base/text.h"

#include <iconv.h>
#include <stdio.h>
#include <strings.h>

#define SPACE " \t\r\n"

/* What PowerShell's > and Excel's "Unicode text" write. */
static sw_status from_utf16(buffer *bytes, sw_error *error)
{
    buffer text = {0};
    size_t in_left = bytes->size, capacity = in_left / 2 * 3, out_left = capacity;
    char *in = (char *)bytes->data, *out = (char *)buffer_room(&text, capacity + 1);
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    bool opened = (intptr_t)converter != -1;
    bool converted = out && opened && !iconv(converter, &in, &in_left, &out, &out_left);
    if (opened)
        iconv_close(converter);
    text.size = capacity - out_left;
    buffer_free(bytes);
    *bytes = text;
    return converted ? SW_OK
                     : sw_fail(error, SW_INVALID, "cannot read it as UTF-16: save it as UTF-8");
}

/* Files that were joined have one at each joint. */
static void drop_marks(buffer *text)
{
    uint8_t *to = text->data, *from = to, *end = from + text->size;
    for (uint8_t *mark; (mark = memmem(from, (size_t)(end - from), TEXT_BYTE_ORDER_MARK, 3));
         from = mark + 3) {
        memmove(to, from, (size_t)(mark - from));
        to += mark - from;
    }
    memmove(to, from, (size_t)(end - from));
    text->size -= (size_t)(from - to);
}

static void trim_end(buffer *text, const char *bytes)
{
    while (text->size && strchr(bytes, text->data[text->size - 1]))
        text->size--;
    text->data[text->size] = 0;
}

sw_status input_decode(buffer *bytes, sw_error *error)
{
    if (span_starts_with(buffer_span(bytes), "\xFF\xFE") ||
        span_starts_with(buffer_span(bytes), "\xFE\xFF"))
        RETURN_IF_ERROR(from_utf16(bytes, error));
    if (memchr(bytes->data, 0, bytes->size))
        return sw_fail(error, SW_INVALID, "it is not text: save it as CSV in UTF-8");
    drop_marks(bytes);
    trim_end(bytes, SPACE "\x1A");
    char *first = (char *)input_skip_comments((char *)bytes->data);
    if (!strncmp(first, "```", 3)) {
        memset(first, ' ', strcspn(first, "\r\n"));
        trim_end(bytes, SPACE "`");
    }
    return SW_OK;
}

size_t input_line_size(span text)
{
    size_t size = 0;
    while (size < text.size && text.data[size] != '\n' && text.data[size] != '\r')
        size++;
    bool crlf = size + 1 < text.size && text.data[size] == '\r' && text.data[size + 1] == '\n';
    return size + (size < text.size) + crlf;
}

const char *input_skip_comments(const char *text)
{
    for (text += strspn(text, SPACE); *text == '#' || !strncmp(text, "//", 2);) {
        text += strcspn(text, "\r\n");
        text += strspn(text, SPACE);
    }
    return text;
}

bool input_has_extension(const char *path, const char *extensions)
{
    const char *dot = strrchr(path, '.');
    for (size_t size; dot && (size = strcspn(extensions, " "));
         extensions += size + !!extensions[size])
        if (strlen(dot) == size && !strncasecmp(dot, extensions, size))
            return true;
    return false;
}

static const char *input_label(const char *path)
{
    return strcmp(path, "-") ? path : "standard input";
}

void input_tell(char out[SW_MESSAGE_BYTES], const char *path, size_t count, const char *noun,
                const char *source)
{
    buffer plain = {0}, safe = {0};
    buffer_format(&plain, "%s: read %zu %s%s from %s%c", input_label(path), count, noun,
                  plural(count), source, 0);
    text_escape(&safe, plain.failed ? source : (const char *)plain.data);
    size_t size = safe.size < SW_MESSAGE_BYTES ? safe.size : SW_MESSAGE_BYTES - 1;
    const char *text = size ? (const char *)safe.data : "";
    snprintf(out, SW_MESSAGE_BYTES, "%.*s", (int)text_utf8_prefix(text, size), text);
    buffer_free(&plain);
    buffer_free(&safe);
}

sw_status input_blame(const char *path, sw_status status, sw_error *error)
{
    if (status && error)
        error_set(error, status, "%s: %s", input_label(path), error->message);
    return status;
}

sw_status column_choice_parse(const char *text, column_choice *out, sw_error *error)
{
    *out = (column_choice){.by_place = text != NULL};
    if (!text)
        return SW_OK;
    if (snprintf(out->text, sizeof out->text, "%s", text) >= (int)sizeof out->text)
        return sw_fail(error, SW_INVALID, "--column takes at most %zu bytes", sizeof out->text - 1);
    for (char *rest = out->text, *name; (name = strsep(&rest, ","));) {
        name += strspn(name, " ");
        for (char *end = name + strlen(name); end > name && end[-1] == ' ';)
            *--end = 0;
        if (!*name || out->count == INPUT_MAX_COLUMNS)
            return sw_fail(error, SW_INVALID,
                           "--column takes 1 to %d headings or numbers, with a comma between two",
                           INPUT_MAX_COLUMNS);
        for (size_t i = 0; i < out->count; i++)
            if (!strcmp(name, out->names[i]))
                return sw_fail(error, SW_INVALID, "--column has '%s' twice", name);
        uint64_t number = 0;
        out->by_place &= text_to_u64(name, strlen(name), &number) && number && number <= UINT32_MAX;
        out->places[out->count] = number - 1;
        out->names[out->count++] = name;
    }
    return SW_OK;
}

void quoted_list_add(quoted_list *list, const char *word)
{
    enum {
        MOST = 60
    };
    size_t size = strlen(list->text), room = sizeof list->text - size;
    const char *comma = list->count++ ? ", " : "";
    if (room > MOST + sizeof ", '', ...")
        snprintf(list->text + size, room, "%s'%.*s'", comma,
                 (int)text_utf8_prefix(word, strnlen(word, MOST)), word);
    else if (list->text[size - 1] == '\'')
        snprintf(list->text + size, room, ", ...");
}

quoted_list column_choice_list(const column_choice *choice)
{
    quoted_list list = {0};
    for (size_t i = 0; i < choice->count; i++)
        quoted_list_add(&list, choice->names[i]);
    return list;
}
