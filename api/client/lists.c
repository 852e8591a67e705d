/* Paged reads: lists of subjects, and the ledger's records. */
#include "api/client/call.h"

#include "api/wire/json_skim.h"
#include "api/wire/record_json.h"
#include "generator/base/fail.h"

#include <inttypes.h>

enum {
    PAGE_SIZE = 1000
};

static void add_parameter(buffer *path, const char *name, const char *value)
{
    if (!value || !*value)
        return;
    buffer_format(path, "&%s=", name);
    for (; *value; value++)
        buffer_format(path, "%%%02X", (unsigned char)*value);
}

typedef struct page {
    size_t count;
    json_t *next; /* NULL if it has none; to release */
    bool has_more;
} page;

static sw_status visit_elements(span array, sw_visitor *visit, void *user, size_t *count,
                                sw_error *error)
{
    buffer text = {0};
    sw_status status = SW_OK;
    for (json_part element; !status && json_skim(&array, &element); ++*count) {
        text.size = 0;
        buffer_add(&text, element.value.data, element.value.size);
        buffer_add(&text, "", 1);
        status = text.failed ? sw_fail_no_memory(error) : visit(user, (char *)text.data, error);
    }
    buffer_free(&text);
    return status;
}

/* Fetches one page, emptying `path`, and visits the array that it has under `member`. */
static sw_status visit_page(sw_client *client, buffer *path, const char *member, sw_visitor *visit,
                            void *user, page *out, sw_error *error)
{
    *out = (page){0};
    buffer answer = {0};
    buffer_add(path, "", 1);
    message m = {.method = "GET", .path = (const char *)path->data};
    sw_status status =
        path->failed ? sw_fail_no_memory(error) : transport_send(client, &m, &answer, error);
    buffer_free(path);
    span rest = buffer_span(&answer), elements = {0};
    for (json_part part; !status && json_skim(&rest, &part);) {
        if (json_part_is(&part, member, strlen(member)) && *part.value.data == '[')
            elements = part.value;
        else if (json_part_is(&part, "more", strlen("more")))
            out->has_more = *part.value.data == 't';
        else if (json_part_is(&part, "next", strlen("next")) && !out->next)
            out->next =
                json_loadb((const char *)part.value.data, part.value.size, JSON_DECODE_ANY, NULL);
    }
    if (!status)
        status = elements.size ? visit_elements(elements, visit, user, &out->count, error)
                               : sw_fail(error, SW_CORRUPT,
                                         "the daemon's answer has no '%s': check the URL", member);
    buffer_free(&answer);
    return status;
}

sw_status sw_list(sw_client *client, const char *subjects, const char *prefix, sw_visitor *visit,
                  void *user, sw_error *error)
{
    if (strcmp(subjects, "generators") != 0 && strcmp(subjects, "pools") != 0 &&
        strcmp(subjects, "plans") != 0 && strcmp(subjects, "tokens") != 0)
        return sw_fail(error, SW_INVALID,
                       "there are lists of generators, pools, plans and tokens, but not of '%s'",
                       subjects);
    page last = {0};
    sw_status status;
    do {
        buffer path = {0};
        buffer_format(&path, "/v1/%s?limit=%d", subjects, PAGE_SIZE);
        add_parameter(&path, "prefix", prefix);
        add_parameter(&path, "progress", strcmp(subjects, "plans") ? NULL : "true");
        add_parameter(&path, "after", json_string_value(last.next));
        json_decref(last.next);
        status = visit_page(client, &path, subjects, visit, user, &last, error);
    } while (!status && json_is_string(last.next));
    json_decref(last.next);
    return status;
}

sw_status sw_records(sw_client *client, const sw_record_query *query, sw_visitor *visit, void *user,
                     uint64_t *next, sw_error *error)
{
    sw_record_query q = query ? *query : (sw_record_query){0};
    generator_name parts;
    char generator[SW_GENERATOR_BYTES] = "";
    sw_status status = q.generator ? generator_name_parse(q.generator, &parts, error) : SW_OK;
    if (!status && q.generator)
        snprintf(generator, sizeof generator, "%s/%s", parts.name, parts.device);

    for (uint64_t left = q.limit ? q.limit : UINT64_MAX; !status && left;) {
        buffer path = {0};
        page got;
        buffer_format(&path, "/v1/records?from=%" PRIu64 "&limit=%d", q.from,
                      left < PAGE_SIZE ? (int)left : PAGE_SIZE);
        add_parameter(&path, "prefix", q.prefix);
        add_parameter(&path, "generator", generator);
        add_parameter(&path, "pool", q.pool);
        add_parameter(&path, "plan", q.plan);
        status = visit_page(client, &path, "records", visit, user, &got, error);
        if (!status)
            status = wire_read_number(got.next, "next", &q.from, error);
        left = got.has_more && got.count < left ? left - got.count : 0;
        json_decref(got.next);
    }
    if (!status && next)
        *next = q.from;
    return status;
}
