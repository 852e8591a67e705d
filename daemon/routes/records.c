/* Reading the ledger. */
#include "daemon/routes/routes.h"

#include "daemon/ledger/walk.h"

#include <inttypes.h>

/* The kinds that were asked for, as a bit for each. */
static sw_status read_kinds(request *r)
{
    _Static_assert(RECORD_KIND_COUNT <= 32, "a kind needs a bit");
    const char *list = request_text(r, "kind");
    r->wanted = list ? 0 : ~0U;
    while (list) {
        size_t size = strcspn(list, ",");
        record_kind kind = 0;
        while (kind < RECORD_KIND_COUNT && (strlen(record_kind_names[kind]) != size ||
                                            memcmp(record_kind_names[kind], list, size) != 0))
            kind++;
        if (kind == RECORD_KIND_COUNT)
            return request_fail(r, SW_INVALID, "no kind of record is called '%.*s'",
                                (int)(size < 40 ? size : 40), list);
        r->wanted |= 1U << kind;
        list = list[size] ? list + size + 1 : NULL;
    }
    return SW_OK;
}

static bool write_visible(void *context, const record *visited)
{
    request *r = context;
    const char *token = request_text(r, "caller");
    if (r->wanted >> visited->kind & 1 && (!token || names_equal(token, visited->caller)) &&
        access_can_read(&r->who, visited->subject, visited->name)) {
        request_write_record(r, NULL, visited, 0);
        r->limit--;
    }
    return r->limit && r->answer.size < PAGE_BYTES;
}

static sw_status answer_page(job *j, worker *w)
{
    request *r = request_of(j);
    bool is_backwards = request_text(r, "before");
    uint64_t from = r->from < j->durable_size ? r->from : j->durable_size;
    walk page = {.scope = &r->scope,
                 .subject = &r->subject,
                 .low = is_backwards ? 0 : from,
                 .high = is_backwards ? from : j->durable_size,
                 .is_backwards = is_backwards,
                 .expected = request_text(r, "kind") || request_text(r, "caller") ? 0 : r->limit,
                 .visit = write_visible,
                 .context = r};
    buffer_add_text(&r->answer, "{\"records\":[");
    walk_some(&w->record_log, &page);
    json_out_close(&r->answer, ']');
    json_out_wide(&r->answer, "next",
                  is_backwards         ? page.high
                  : page.low < r->from ? r->from
                                       : page.low);
    json_out_flag(&r->answer, "more", page.low < page.high);
    json_out_close(&r->answer, '}');
    return SW_OK;
}

sw_status records_copy_scope(request *r, ledger *l)
{
    if (r->scope.breadth != SCOPE_SUBJECT)
        return SW_OK;
    const subject *s;
    const char *device = *r->scope.device ? r->scope.device : NULL;
    RETURN_IF_ERROR(
        find_subject_for(l, &r->who, r->scope.kind, r->scope.name, device, &s, &r->job.error));
    return request_copy_subject(r, s);
}

static sw_status find_scope(job *j, ledger *l)
{
    job_then_worker(j, answer_page);
    return records_copy_scope(request_of(j), l);
}

sw_status route_records(request *r)
{
    record asked = {0};
    for (size_t i = 0; i < r->query_count; i++) {
        field f = wire_find_field(r->query[i].name, SCOPE_FIELDS);
        if (f != FIELD_COUNT) {
            asked.present |= UINT64_C(1) << f;
            *(const char **)record_member(&asked, f) = r->query[i].value;
        }
    }
    if (request_text(r, "from") && request_text(r, "before"))
        return request_fail(r, SW_INVALID, "give 'from' or 'before', not both");
    RETURN_IF_ERROR(scope_read(&asked, &r->scope, &r->job.error));
    RETURN_IF_ERROR(request_limit(r));
    RETURN_IF_ERROR(read_kinds(r));
    RETURN_IF_ERROR(request_number(r, "from", &r->from));
    RETURN_IF_ERROR(request_number(r, "before", &r->from));
    /* A scope wider than the caller's prefix shows what the caller may see. */
    if (r->scope.breadth == SCOPE_SUBJECT || !names_has_prefix(r->who.prefix, r->scope.name))
        RETURN_IF_ERROR(access_check_read(&r->who, r->scope.kind, r->scope.name, &r->job.error));
    return job_then_writer(&r->job, find_scope);
}

static sw_status answer_record(job *j, ledger *l)
{
    request *r = request_of(j);
    state_access *sa = ledger_access(l);
    record found;
    if (!sa->read(sa, r->index, &found))
        return request_fail(r, SW_NOT_FOUND, "there is no record %" PRIu64 " yet", r->index);
    if (!access_can_read(&r->who, found.subject, found.name))
        return request_fail(r, SW_FORBIDDEN, "token '%s' may not read record %" PRIu64, r->who.name,
                            r->index);
    record_encode(&found, &r->results);
    json_out_open(&r->answer, NULL, '{');
    wire_write_record(&r->answer, &found, UINT64_MAX);
    json_out_hex(&r->answer, "bytes", buffer_span(&r->results));
    json_out_close(&r->answer, '}');
    return r->results.failed ? sw_fail_no_memory(&j->error) : SW_OK;
}

sw_status route_record(request *r)
{
    return job_then_writer(&r->job, answer_record);
}
