/* Printing the elements of a list, one to a line. There may be millions, so plain text goes out as
 * it came, and only the rest is parsed. */
#include "api/cli/framework/cli.h"

#include "api/wire/json_skim.h"

#include <stdlib.h>

enum {
    MAX_MEMBERS = 80,      /* a record has at most 64 fields */
    SHORT_LIST_BYTES = 120 /* a longer list of texts is only counted, as is any of numbers */
};

typedef struct row {
    json_part members[MAX_MEMBERS];
    size_t count;
} row;

static void print_bytes(span bytes)
{
    fwrite_unlocked(bytes.data, 1, bytes.size, stdout);
}

/* Whether every byte is printable ASCII, from `least` up. */
static bool is_plain(span text, uint8_t least)
{
    uint8_t is_odd = 0;
    for (size_t i = 0; i < text.size; i++)
        is_odd |= (text.data[i] < least) | (text.data[i] > '~');
    return !is_odd;
}

static json_t *parse(span text)
{
    return json_loadb((const char *)text.data, text.size, JSON_DECODE_ANY, NULL);
}

/* Text with spaces is quoted, so that it cannot pass for other members. */
static void print_odd_value(span written)
{
    json_t *value = parse(written);
    const char *text = json_string_value(value);
    bool is_bare = text && *text && !strpbrk(text, " \"");
    char *json = is_bare ? NULL : json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT);
    cli_print(stdout, "%s", is_bare ? text : json ? json : "?");
    free(json);
    json_decref(value);
}

static void print_value(span value)
{
    bool is_text = *value.data == '"';
    size_t count = 0;
    bool is_short_list = span_starts_with(value, "[\"") && value.size <= SHORT_LIST_BYTES;
    if (*value.data == '[' && !is_short_list) {
        for (json_part element; json_skim(&value, &element);)
            count++;
        printf("[%zu]", count);
    } else if (*value.data == '{') {
        fputs("{...}", stdout);
    } else if (is_short_list || !is_plain(value, '!') || memchr(value.data, '\\', value.size) ||
               (is_text && value.size <= 2)) {
        print_odd_value(value);
    } else {
        print_bytes(is_text ? (span){value.data + 1, value.size - 2} : value);
    }
}

/* Takes a member's value out of the row. It is empty if there is no such member. */
static span take(row *r, const char *name, size_t size)
{
    span value = {0};
    for (json_part *member = r->members; member < r->members + r->count; member++) {
        if (json_part_is(member, name, size)) {
            value = member->value;
            *member = (json_part){0};
        }
    }
    return value;
}

static void print_row(span json, const char *columns, const char *hidden)
{
    row r;
    for (r.count = 0; r.count < MAX_MEMBERS && json_skim(&json, &r.members[r.count]);)
        r.count++;
    for (size_t size; (size = strcspn(hidden, " ")); hidden += size + !!hidden[size])
        take(&r, hidden, size);
    span device = take(&r, "device", strlen("device"));
    const char *lead = "";
    for (size_t size; (size = strcspn(columns, " ")); columns += size + !!columns[size]) {
        span value = take(&r, columns, size);
        if (!value.size)
            continue;
        fputs_unlocked(lead, stdout);
        lead = "  ";
        print_value(value);
        if (!columns[size] && device.size) {
            putchar_unlocked('/');
            print_value(device);
        }
    }
    for (const json_part *member = r.members; member < r.members + r.count; member++) {
        bool is_shown = member->name.size && *member->value.data != 'f'; /* and not false */
        if (is_shown && is_plain(member->name, '!')) {
            fputs_unlocked("  ", stdout);
            print_bytes(member->name);
            putchar_unlocked('=');
            print_value(member->value);
        }
    }
}

/* People see the values of `columns`, which end with the name, and then NAME=VALUE for each other
 * member that is not `hidden`. Both are lists with spaces between. */
static sw_status show_row(const cli *c, const char *json, const char *columns, const char *hidden,
                          sw_error *error)
{
    span text = {(const uint8_t *)json, strlen(json)};
    if (!cli_wants_json(c))
        print_row(text, columns, hidden);
    else if (is_plain(text, ' '))
        print_bytes(text);
    else
        return cli_show(c, parse(text), error);
    putchar_unlocked('\n');
    return SW_OK;
}

sw_status cli_show_subject(const cli *c, const char *json, sw_error *error)
{
    return show_row(c, json, "name", "", error);
}

sw_status cli_show_record(const cli *c, const char *json, sw_error *error)
{
    return show_row(c, json, "record time caller kind name",
                    "subject sequence previous skip fingerprint detail", error);
}
