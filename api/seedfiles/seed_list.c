#include "api/seedfiles/seed_list.h"

#include "api/seedfiles/seed_text.h"
#include "generator/base/fail.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

sw_status seed_list_add_text(seed_list *list, const char *text, bool alone, uint32_t line,
                             sw_error *error)
{
    uint64_t value;
    const char *fault = seed_text_parse(text, alone, &value);
    list->is_exact |= !fault && seed_text_is_hex(text);
    if (!fault)
        seed_list_add(list, value, line);
    else if (seed_text_is_blank(text))
        list->blanks++;
    else
        return sw_fail(error, SW_INVALID, "line %" PRIu32 ": '%.60s' %s", line, text, fault);
    return SW_OK;
}

bool seed_list_counts_rows(const seed_list *list)
{
    const uint64_t *values = (const uint64_t *)list->values.data;
    size_t count = seed_list_count(list);
    for (size_t i = 0; i < count; i++)
        if (values[0] > 1 || values[i] != values[0] + i)
            return false;
    return count > 1;
}

void seed_list_describe(seed_list *list, const char *format, ...)
{
    size_t size = strlen(list->source);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(list->source + size, sizeof list->source - size, format, arguments);
    va_end(arguments);
}

void seed_list_free(seed_list *list)
{
    buffer_free(&list->values);
    buffer_free(&list->lines);
    *list = (seed_list){0};
}
