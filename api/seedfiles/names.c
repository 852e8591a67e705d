/* Reading a file of names: choosing its reader, and checking each name. */
#include "api/seedfiles/name_list.h"

#include "generator/base/fail.h"
#include "generator/base/files.h"
#include "generator/base/text.h"

#include <seedwell/names.h>

#include <inttypes.h>
#include <stdlib.h>

#define NO_BREAK_SPACE "\xC2\xA0"

static span without_padding(const char *part)
{
    const char *end = part + strlen(part);
    while (*part == ' ' || *part == '\t' || !strncmp(part, NO_BREAK_SPACE, 2))
        part += *part == *NO_BREAK_SPACE ? 2 : 1;
    while (end > part && (end[-1] == ' ' || end[-1] == '\t' ||
                          (end - part > 1 && !strncmp(end - 2, NO_BREAK_SPACE, 2))))
        end -= end[-1] == NO_BREAK_SPACE[1] ? 2 : 1;
    return (span){(const uint8_t *)part, (size_t)(end - part)};
}

sw_status name_list_add_part(name_list *list, const char *part, const char *column, uint32_t line,
                             sw_error *error)
{
    span text = without_padding(part);
    if (!text.size)
        return sw_fail(error, SW_INVALID,
                       "line %" PRIu32 " has no value for '%.60s': fill it in, or choose others "
                       "with --column",
                       line, column);
    /* In a spreadsheet, and so in what `items` prints, this keeps a name from being a formula. */
    if (text.size > 1 && *text.data == '\'' && strchr("=+-@", text.data[1]))
        text = (span){text.data + 1, text.size - 1};
    if (list->texts.size > list->start)
        buffer_add(&list->texts, "_", 1);
    buffer_add(&list->texts, text.data, text.size);
    return SW_OK;
}

static sw_status check_name(const char *name, size_t size, uint32_t line, sw_error *error)
{
    if (text_utf8_prefix(name, size) < size)
        return sw_fail(error, SW_INVALID, "line %" PRIu32 " is not UTF-8: save the file as that",
                       line);
    if (size > SW_NAMES_MAX_BYTES)
        return sw_fail(error, SW_TOO_LARGE,
                       "line %" PRIu32 ": the name has %zu bytes, and the limit is %d", line, size,
                       SW_NAMES_MAX_BYTES);
    for (size_t i = 0; i < size; i++)
        if (text_control_size(name + i))
            return sw_fail(error, SW_INVALID,
                           "line %" PRIu32 ": the name holds a tab, a line break or another "
                           "control character",
                           line);
    return SW_OK;
}

sw_status name_list_end_name(name_list *list, uint32_t line, sw_error *error)
{
    size_t size = list->texts.size - list->start;
    buffer_add(&list->texts, "", 1);
    if (list->texts.failed)
        return sw_fail_no_memory(error);
    const uint8_t *name = list->texts.data + list->start;
    RETURN_IF_ERROR(check_name((const char *)name, size, line, error));
    if (list->count == SW_NAMES_MAX_COUNT)
        return sw_fail(error, SW_TOO_LARGE, "it has more than %d names", SW_NAMES_MAX_COUNT);
    uint32_t *earlier = table_get(&list->lines, (span){name, size}, sizeof *earlier);
    if (!earlier)
        return sw_fail_no_memory(error);
    if (*earlier)
        return sw_fail(error, SW_INVALID,
                       "line %" PRIu32 ": '%s' is also on line %" PRIu32 ": remove one, or join "
                       "the columns that tell them apart with --column A,B",
                       line, (const char *)name, *earlier);
    *earlier = line;
    list->start = list->texts.size;
    list->count++;
    return SW_OK;
}

static sw_status gather(const char *path, span text, const column_choice *choice, name_list *out,
                        sw_error *error)
{
    if (choice->count == 1 && !strcmp(choice->names[0], "lines"))
        return names_from_lines(text, out, error);
    document d;
    sw_error doubt = {0};
    sw_status status = document_read(path, text, &d, &doubt, error);
    const char *first = input_skip_comments((const char *)text.data);
    /* A first line such as "Sweep: March" is a title, if a heading was found below it. */
    bool may_be_title = !strchr("[-%", *first) && choice->count;
    if (!status && doubt.status && !may_be_title)
        status = sw_fail(error, SW_INVALID, "%s. If each line is a name, give --column lines",
                         doubt.message);
    if (!status)
        status = d.syntax ? names_from_document(&d, choice, out, error)
                          : names_from_table(path, text, choice, out, error);
    document_free(&d);
    return status;
}

/* Everything lies in one allocation. */
static sw_status finish(const char *path, const name_list *list, sw_names **out, sw_error *error)
{
    char source[SW_MESSAGE_BYTES];
    input_tell(source, path, list->count, "name", list->source);
    sw_names *names = malloc(sizeof *names + list->count * sizeof(char *) + list->texts.size +
                             strlen(source) + 1);
    if (!names)
        return sw_fail_no_memory(error);
    const char **each = (const char **)(names + 1);
    char *text = memcpy(each + list->count, list->texts.data, list->texts.size);
    for (size_t i = 0; i < list->count; text += strlen(text) + 1)
        each[i++] = text;
    *names = (sw_names){each, list->count, memcpy(text, source, strlen(source) + 1)};
    *out = names;
    return SW_OK;
}

static sw_status read_names(const char *path, buffer *bytes, const column_choice *choice,
                            name_list *list, sw_error *error)
{
    RETURN_IF_ERROR(input_decode(bytes, error));
    if (bytes->size)
        RETURN_IF_ERROR(gather(path, buffer_span(bytes), choice, list, error));
    return list->count ? SW_OK : sw_fail(error, SW_INVALID, "it holds no names");
}

sw_status sw_names_read(const char *path, const char *columns, sw_names **out, sw_error *error)
{
    column_choice choice;
    RETURN_IF_ERROR(column_choice_parse(columns, &choice, error));
    buffer bytes = {0};
    name_list list = {0};
    sw_status status = file_read(path, INPUT_MAX_BYTES, &bytes, error);
    if (!status)
        status = input_blame(path, read_names(path, &bytes, &choice, &list, error), error);
    buffer_free(&bytes);
    table_free(&list.lines, NULL);
    if (!status)
        status = finish(path, &list, out, error);
    buffer_free(&list.texts);
    return status;
}

void sw_names_free(sw_names *names)
{
    free(names);
}
