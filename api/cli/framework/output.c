/* Printing for people and for programs. */
#include "api/cli/framework/framework.h"

#include "api/cli/framework/progress.h"
#include "generator/base/buffer.h"
#include "generator/base/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

bool cli_wants_json(const cli *c)
{
    return cli_has(c, "json");
}

static size_t count_newlines(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += *text == '\n';
    return count;
}

static void print_safely(FILE *stream, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

static void print_safely(FILE *stream, const char *format, va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        return;
    /* If the arguments brought newlines, only one that ends the format is known to be ours. */
    bool all_ours = count_newlines(text) == count_newlines(format);
    bool last_ours = *format && format[strlen(format) - 1] == '\n';
    buffer safe = {0};
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        text_escape(&safe, line);
        if (rest)
            buffer_add_text(&safe, all_ours || (last_ours && !*rest) ? "\n" : "\\x0a");
    }
    if (safe.size)
        fwrite(safe.data, 1, safe.size, stream);
    buffer_free(&safe);
    free(text);
}

void cli_print(FILE *stream, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_safely(stream, format, arguments);
    va_end(arguments);
}

void cli_warn(const char *format, ...)
{
    char *message;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&message, format, arguments);
    va_end(arguments);
    if (size < 0)
        return;
    /* A message may go on to show a line of a program. Its later lines are indented, so none can
     * pass for a message of its own. */
    const char *lead = "seedwell: ";
    progress_hold();
    for (char *rest = message, *line; (line = strsep(&rest, "\n")); lead = "  ")
        cli_print(stderr, "%s%s\n", lead, line);
    progress_release();
    free(message);
}

json_t *cli_json_u64(uint64_t value)
{
    return json_sprintf("%" PRIu64, value);
}

static void print_field(const char *name, int width, const json_t *value)
{
    char *json = json_is_string(value) ? NULL : json_dumps(value, JSON_ENCODE_ANY);
    cli_print(stdout, "%-*s  %s\n", width, name, json ? json : json_string_value(value));
    free(json);
}

sw_status cli_show(const cli *c, json_t *object, sw_error *error)
{
    if (!object)
        return sw_fail_no_memory(error);
    const char *name;
    json_t *value;
    if (cli_wants_json(c)) {
        json_dumpf(object, stdout, JSON_COMPACT | JSON_ENSURE_ASCII);
        putchar('\n');
    } else {
        size_t width = 0;
        json_object_foreach (object, name, value)
            width = strlen(name) > width ? strlen(name) : width;
        json_object_foreach (object, name, value)
            print_field(name, (int)width, value);
    }
    json_decref(object);
    return SW_OK;
}

/* Moves the members that `names` lists from `object` to a new one, in that order. */
static json_t *extract(json_t *object, const char *names)
{
    json_t *taken = json_object();
    for (size_t size; (size = strcspn(names, " ")); names += size + (names[size] == ' ')) {
        json_t *value = json_object_getn(object, names, size);
        if (value && !json_is_false(value))
            json_object_setn(taken, names, size, value);
        json_object_deln(object, names, size);
    }
    return taken;
}

sw_status cli_show_answer(cli *c, const char *fields, sw_error *error)
{
    json_t *answer = json_loads(c->answer, 0, NULL);
    if (!answer || cli_wants_json(c))
        return cli_show(c, answer, error);
    json_t *shown = extract(answer, fields);
    json_decref(answer);
    return cli_show(c, shown, error);
}
