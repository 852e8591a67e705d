#include "api/progress/from_daemon.h"

#include "api/client/call.h"
#include "api/client/plans.h"
#include "api/client/queries.h"
#include "api/wire/item_json.h"
#include "api/wire/record_json.h"
#include "generator/base/fail.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    PAGE_ITEMS = 1000
};

static sw_status malformed(sw_error *error)
{
    return sw_fail(error, SW_CORRUPT,
                   "the daemon's answer is not a plan's progress: it may be an older version");
}

/* A run's object holds the members of its receipt's detail, so it serves as that too. */
static sw_status add_run(tally *t, const json_t *item, const json_t *seed, const char *member,
                         sw_error *error)
{
    json_t *run = json_object_get(seed, member);
    if (!run)
        return SW_OK;
    reply r;
    RETURN_IF_ERROR(reply_read(json_incref(run), FIELD_BIT(exit_status), &r, error));
    char *detail = json_dumps(run, JSON_COMPACT);
    record receipt = r.fields;
    receipt.kind = RECORD_RECEIPT;
    receipt.subject = SUBJECT_PLAN;
    RECORD_SET(&receipt, name, sw_plan_name(t->plan));
    RECORD_SET(&receipt, detail, detail);
    sw_status status = detail ? SW_OK : sw_fail_no_memory(error);
    if (!status)
        status = wire_read_field(json_object_get(item, "item"), FIELD_item, NULL, &receipt, error);
    if (!status)
        status = wire_read_field(json_object_get(seed, "seed"), FIELD_seed, NULL, &receipt, error);
    if (!status)
        tally_add_receipt(t, &receipt, !strcmp(member, "conflict"));
    free(detail);
    reply_free(&r);
    return status;
}

static sw_status add_item(tally *t, const json_t *item, sw_error *error)
{
    const json_t *seeds = json_object_get(item, "seeds");
    for (size_t i = 0; i < json_array_size(seeds); i++) {
        const json_t *seed = json_array_get(seeds, i);
        RETURN_IF_ERROR(add_run(t, item, seed, "run", error));
        RETURN_IF_ERROR(add_run(t, item, seed, "conflict", error));
    }
    return SW_OK;
}

static sw_status add_withdrawn(tally *t, const json_t *entry, sw_error *error)
{
    return add_run(t, entry, entry, "run", error);
}

typedef sw_status element_reader(tally *t, const json_t *element, sw_error *error);

/* Takes over `page`. `*next` becomes UINT64_MAX after the last. */
static sw_status add_page(tally *t, json_t *page, const char *member, element_reader *add,
                          uint64_t *next, sw_error *error)
{
    const json_t *elements = json_object_get(page, member), *after = json_object_get(page, "next");
    uint64_t from = *next;
    *next = UINT64_MAX;
    sw_status status = after ? wire_read_number(after, "next", next, error) : SW_OK;
    if (!status && (!json_is_array(elements) || *next <= from))
        status = malformed(error);
    for (size_t i = 0; !status && i < json_array_size(elements); i++)
        status = add(t, json_array_get(elements, i), error);
    json_decref(page);
    return status;
}

sw_status from_daemon_runs(tally *t, sw_client *client, const char *states, uint64_t limit,
                           uint64_t *next, sw_error *error)
{
    json_t *page;
    RETURN_IF_ERROR(query(client, &page, error,
                          "/v1/plans/%s/items?state=%s&from=%" PRIu64 "&limit=%d",
                          sw_plan_name(t->plan), states, *next, (int)MIN(limit, PAGE_ITEMS)));
    return add_page(t, page, "items", add_item, next, error);
}

static sw_status add_all_withdrawn(tally *t, sw_client *client, sw_error *error)
{
    for (uint64_t next = 0; next != UINT64_MAX;) {
        json_t *page;
        RETURN_IF_ERROR(query(client, &page, error,
                              "/v1/plans/%s/withdrawn-runs?from=%" PRIu64 "&limit=%d",
                              sw_plan_name(t->plan), next, PAGE_ITEMS));
        RETURN_IF_ERROR(add_page(t, page, "runs", add_withdrawn, &next, error));
    }
    return SW_OK;
}

/* Marks the items inside the ranges, or those outside them. `is_twice` is set if one had the mark
 * already. */
static bool mark_ranges(tally *t, size_t index, const json_t *ranges, bool inside, marks m,
                        bool *is_twice)
{
    uint64_t after = t->first;
    for (size_t i = 0; i <= json_array_size(ranges); i++) {
        json_int_t first = (json_int_t)t->end, last = first - 1;
        if (i < json_array_size(ranges) &&
            (json_unpack(json_array_get(ranges, i), "[II]", &first, &last) ||
             first < (json_int_t)after || last < first))
            return false;
        uint64_t end = MIN(inside ? (uint64_t)last + 1 : (uint64_t)first, t->end);
        for (uint64_t item = inside ? (uint64_t)first : after; item < end; item++) {
            uint8_t *seen = tally_seen(t, item, index);
            *is_twice |= (*seen & m) != 0;
            *seen |= (uint8_t)m;
        }
        after = (uint64_t)last + 1;
    }
    return json_is_array(ranges);
}

sw_status from_daemon_marks(tally *t, sw_client *client, sw_error *error)
{
    json_t *progress;
    RETURN_IF_ERROR(query(client, &progress, error, "/v1/plans/%s/progress?detail=true",
                          sw_plan_name(t->plan)));
    const json_t *by_seed = json_object_get(progress, "by_seed");
    mark_counts counts = wire_read_counts(progress);
    bool is_valid = counts.items >= t->end - t->first, has_twins = false;
    for (size_t i = 0; is_valid && i < t->width; i++) {
        const json_t *seed = by_seed ? json_array_get(by_seed, i) : progress;
        is_valid =
            mark_ranges(t, i, json_object_get(seed, "missing"), false, MARK(DONE), &has_twins) &&
            mark_ranges(t, i, json_object_get(seed, "failures"), true, MARK(FAILED), &(bool){0});
    }
    json_decref(progress);
    if (!is_valid)
        return malformed(error);
    /* A success that is known both here and there may be that of two commands. And the stages of a
     * rerolled item that ran here are held against the times of those that ran elsewhere. */
    bool has_stages = t->width > 1 && counts.with[MARK_REROLLED];
    const char *states = has_twins ? "all" : has_stages ? "conflict,rerolled" : "conflict";
    bool needs_runs = has_twins || has_stages || counts.with[MARK_CONFLICT];
    for (uint64_t next = 0; needs_runs && next != UINT64_MAX;)
        RETURN_IF_ERROR(from_daemon_runs(t, client, states, PAGE_ITEMS, &next, error));
    return counts.with[MARK_REROLLED] ? add_all_withdrawn(t, client, error) : SW_OK;
}
