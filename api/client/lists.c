/* Paged reads: lists of subjects, and the ledger's records. */
#include "call.h"

#include "fail.h"
#include "record_json.h"

#include <inttypes.h>
#include <stdlib.h>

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

/* Fetches one page, emptying `path`, and visits the array that it has under `member`. */
static sw_status visit_page(sw_client *client, buffer *path, const char *member, sw_visitor *visit,
                            void *user, json_t **page, sw_error *error)
{
    buffer_add(path, "", 1);
    sw_status status = path->failed ? sw_fail_no_memory(error)
                                    : call_get(client, (const char *)path->data, page, error);
    buffer_free(path);
    if (status)
        return status;
    const json_t *elements = json_object_get(*page, member);
    if (!json_is_array(elements))
        return sw_fail(error, SW_CORRUPT, "the daemon's answer has no '%s'", member);
    for (size_t i = 0; i < json_array_size(elements) && !status; i++) {
        char *text = json_dumps(json_array_get(elements, i), JSON_COMPACT);
        status = text ? visit(user, text, error) : sw_fail_no_memory(error);
        free(text);
    }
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
    json_t *page = NULL;
    const char *after = NULL;
    sw_status status;
    do {
        buffer path = {0};
        buffer_format(&path, "/v1/%s?limit=%d", subjects, PAGE_SIZE);
        add_parameter(&path, "prefix", prefix);
        add_parameter(&path, "after", after);
        json_decref(page);
        page = NULL;
        status = visit_page(client, &path, subjects, visit, user, &page, error);
        after = json_string_value(json_object_get(page, "next"));
    } while (!status && after);
    json_decref(page);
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
        json_t *page = NULL;
        buffer_format(&path, "/v1/records?from=%" PRIu64 "&limit=%d", q.from,
                      left < PAGE_SIZE ? (int)left : PAGE_SIZE);
        add_parameter(&path, "prefix", q.prefix);
        add_parameter(&path, "generator", generator);
        add_parameter(&path, "pool", q.pool);
        add_parameter(&path, "plan", q.plan);
        status = visit_page(client, &path, "records", visit, user, &page, error);
        if (!status)
            status = wire_read_number(json_object_get(page, "next"), "next", &q.from, error);
        size_t seen = json_array_size(json_object_get(page, "records"));
        left = json_is_true(json_object_get(page, "more")) && seen < left ? left - seen : 0;
        json_decref(page);
    }
    if (!status && next)
        *next = q.from;
    return status;
}
