#include "daemon/routes/routes.h"

#include "generator/base/text.h"

#include <microhttpd.h>

#define G "/v1/generators/{name}/{device}"
#define POOL "/v1/pools/{name}"
#define PLAN "/v1/plans/{name}"
#define MUTATION(about, what) route_mutation, .subject = SUBJECT_##about, .kind = RECORD_##what
#define LIST(about) route_list, .subject = SUBJECT_##about, .query = "prefix after limit "

/* The busiest come first. */
const route routes[] = {
    {"POST", G "/grants", MUTATION(GENERATOR, GRANT)},
    {"GET", G, route_generator, .subject = SUBJECT_GENERATOR, .query = "at "},
    {"POST", "/v1/batch", route_batch, .subject = SUBJECT_LEDGER},
    {"PUT", G, MUTATION(GENERATOR, CREATE)},
    {"DELETE", G, MUTATION(GENERATOR, RETIRE)},
    {"POST", G "/engine-grants", MUTATION(GENERATOR, ENGINE_GRANT)},
    {"POST", G "/random64", MUTATION(GENERATOR, RANDOM64)},
    {"POST", G "/seed", MUTATION(GENERATOR, SEED)},
    {"POST", G "/states", MUTATION(GENERATOR, REGISTER)},
    {"GET", G "/states/{state_index}", route_state, .subject = SUBJECT_GENERATOR, .query = "at "},
    {"PUT", G "/states/{state_index}", MUTATION(GENERATOR, SET_STATE)},
    {"PUT", G "/state-index", MUTATION(GENERATOR, SWITCH)},
    {"POST", G "/receipts", MUTATION(GENERATOR, RECEIPT)},
    {"POST", G "/reopen", MUTATION(GENERATOR, REOPEN)},
    {"GET", "/v1/generators", LIST(GENERATOR)},

    {"PUT", POOL, MUTATION(POOL, POOL)},
    {"GET", POOL, route_pool, .subject = SUBJECT_POOL},
    {"POST", POOL "/claims", route_claim, .subject = SUBJECT_PLAN, .kind = RECORD_PLAN},
    {"POST", POOL "/exclusions", MUTATION(POOL, EXCLUDE)},
    {"POST", POOL "/reopen", MUTATION(POOL, REOPEN)},
    {"GET", "/v1/pools", LIST(POOL)},

    {"PUT", PLAN, MUTATION(PLAN, PLAN)},
    {"GET", PLAN, route_plan, .subject = SUBJECT_PLAN},
    {"POST", PLAN "/extend", MUTATION(PLAN, EXTEND)},
    {"POST", PLAN "/rerolls", MUTATION(PLAN, REROLL)},
    {"POST", PLAN "/receipts", MUTATION(PLAN, RECEIPT)},
    {"POST", PLAN "/reopen", MUTATION(PLAN, REOPEN)},
    {"GET", PLAN "/items/{item}", route_item, .subject = SUBJECT_PLAN},
    {"GET", PLAN "/item", route_named_item, .subject = SUBJECT_PLAN, .query = "item_name "},
    {"GET", PLAN "/progress", route_progress, .subject = SUBJECT_PLAN, .query = "detail "},
    {"GET", PLAN "/items", route_items, .subject = SUBJECT_PLAN,
     .query = "state contains from limit "},
    {"GET", PLAN "/withdrawn-runs", route_withdrawn_runs, .subject = SUBJECT_PLAN,
     .query = "from limit "},
    {"GET", "/v1/plans", LIST(PLAN) "progress "},
    {"GET", "/v1/campaigns", route_campaigns, .query = "prefix limit "},

    {"PUT", "/v1/tokens/{name}", MUTATION(TOKEN, TOKEN)},
    {"DELETE", "/v1/tokens/{name}", MUTATION(TOKEN, REVOKE)},
    {"POST", "/v1/tokens/{name}/reopen", MUTATION(TOKEN, REOPEN)},
    {"GET", "/v1/tokens", LIST(TOKEN)},
    {"GET", "/v1/whoami", route_whoami, .subject = SUBJECT_TOKEN},

    {"GET", "/v1/records", route_records,
     .query = "from before limit generator pool plan prefix kind caller "},
    {"GET", "/v1/records/{record}", route_record, .subject = SUBJECT_LEDGER},
    {"GET", "/v1/checkpoint", route_checkpoint, .subject = SUBJECT_LEDGER},
    {"POST", "/v1/checkpoint", route_witness, .subject = SUBJECT_LEDGER},
    {"GET", "/v1/proofs/inclusion", route_inclusion, .query = "record size "},
    {"GET", "/v1/proofs/consistency", route_consistency, .query = "old_size size "},
    {"POST", "/v1/exports", route_export, .subject = SUBJECT_LEDGER, .kind = RECORD_EXPORT},
    {"GET", "/v1/exports/{record}", route_export_page, .query = "from "},
    {"GET", "/v1/whois", route_whois, .query = "seed offset "},

    {"GET", "/healthz", route_health, .is_public = true},
    {"GET", "/metrics", route_metrics, .subject = SUBJECT_LEDGER},
    {"GET", "/openapi.json", route_openapi, .subject = SUBJECT_LEDGER},
    {"GET", "/", route_page, .is_public = true},
};
const size_t route_count = sizeof routes / sizeof *routes;

bool routes_unescape(char *text)
{
    return !strchr(text, '%') || MHD_http_unescape(text) == strlen(text);
}

static bool fits(const char *pattern, const char *path)
{
    while (*pattern) {
        if (*pattern == '{') {
            if (!*path || *path == '/')
                return false;
            pattern = strchr(pattern, '}') + 1;
            path = strchrnul(path, '/');
        } else if (*pattern++ != *path++) {
            return false;
        }
    }
    return !*path;
}

/* Segments are split before they are decoded, so %2F stays inside its own. */
static sw_status read_path(request *r)
{
    char *rest = r->path;
    for (const char *part = r->route->path; rest; part = strchrnul(part, '/') + 1) {
        char *segment = strsep(&rest, "/");
        if (*part != '{')
            continue;
        if (!routes_unescape(segment))
            return request_fail(r, SW_INVALID, "the path holds a NUL");
        if (names_has_prefix(part, "{name}"))
            RETURN_IF_ERROR(names_check_name("name", r->name = segment, &r->job.error));
        else if (names_has_prefix(part, "{device}"))
            RETURN_IF_ERROR(names_check_device(r->device = segment, &r->job.error));
        else if (!text_to_u64(segment, strlen(segment), &r->index))
            return request_fail(r, SW_INVALID, "%.*s must be a whole number, not '%.40s'",
                                (int)strcspn(part + 1, "}"), part + 1, segment);
    }
    return SW_OK;
}

sw_status routes_match(request *r, const char *method, const char *path, char allowed[32])
{
    size_t size = strlen(path);
    if (size >= PATH_BYTES)
        return request_fail(r, SW_TOO_LARGE, "the path is longer than %d bytes", PATH_BYTES - 1);
    if (!(r->path = arena_allocate(&r->arena, size + 1)))
        return sw_fail_no_memory(&r->job.error);
    memcpy(r->path, path, size + 1);
    if (strcmp(method, "HEAD") == 0)
        method = "GET";
    for (const route *at = routes; at < routes + route_count; at++) {
        if (strcmp(at->method, method) == 0 && fits(at->path, path)) {
            r->route = at;
            return SW_OK;
        }
    }
    char *end = allowed;
    for (const route *at = routes; at < routes + route_count; at++)
        if (fits(at->path, path))
            end = stpcpy(stpcpy(end, end == allowed ? "" : ", "), at->method);
    if (end == allowed)
        return request_fail(r, SW_NOT_FOUND, "there is no route %.200s: see /openapi.json", path);
    return request_fail(r, SW_BAD_METHOD, "this route takes %s", allowed);
}

static bool is_listed(const char *list, const char *name)
{
    size_t size = strlen(name);
    for (; list && *list; list = strchr(list, ' ') + 1)
        if (strcspn(list, " ") == size && memcmp(list, name, size) == 0)
            return true;
    return false;
}

sw_status routes_start(request *r)
{
    for (size_t i = 0; i < r->query_count && !r->route->is_public; i++) {
        const char *name = r->query[i].name;
        if (!is_listed(r->route->query, name))
            return request_fail(r, SW_INVALID, "unknown query parameter '%.40s'", name);
        if (request_text(r, name) != r->query[i].value)
            return request_fail(r, SW_INVALID, "query parameter '%s' is repeated", name);
    }
    RETURN_IF_ERROR(read_path(r));
    arena_use_for_json(&r->arena);
    sw_status status = r->route->start(r);
    arena_use_for_json(NULL);
    return status;
}
