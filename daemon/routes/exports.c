/* Exports. One is recorded with the count of its scope's records, and its bundle is then read a
 * page at a time. Counting and paging are a worker's, so neither holds up a grant. */
#include "daemon/routes/routes.h"

#include "daemon/ledger/tree.h"
#include "daemon/ledger/walk.h"
#include "daemon/routes/idempotency.h"
#include "generator/proofs/bundle.h"

#include <inttypes.h>

static sw_status read_scope(request *r, const record *export)
{
    RETURN_IF_ERROR(scope_read(export, &r->scope, &r->job.error));
    if (r->scope.breadth != SCOPE_ALL)
        return access_check_read(&r->who, r->scope.kind, r->scope.name, &r->job.error);
    if (access_is_root(&r->who))
        return SW_OK;
    return request_fail(r, SW_FORBIDDEN,
                        "only an admin token with no prefix may export the whole ledger: name a "
                        "'generator', 'pool', 'plan' or 'prefix'");
}

static sw_status answer_export(job *j, worker *w)
{
    request *r = request_of(j);
    span bytes;
    record export;
    if (!span_take_block(&(span){r->results.data, r->results.size}, &bytes) ||
        !record_decode(bytes, &export))
        return sw_fail_no_memory(&j->error);
    json_out_open(&r->answer, NULL, '{');
    wire_write_record(&r->answer, &export, ~WIRE_INTERNAL_FIELDS);
    sw_status status = proofs_write_checkpoint(r, w, export.record + 1);
    json_out_close(&r->answer, '}');
    return status;
}

static sw_status record_export(job *j, ledger *l)
{
    request *r = request_of(j);
    outcome ignored;
    RETURN_IF_ERROR(idempotency_settle(r, l));
    RETURN_IF_ERROR(apply_request(l, &r->who, r->operations, &ignored, &r->results, &j->error));
    return proofs_then_worker(r, l, answer_export);
}

/* The scope `astro` takes in `astronomy`, which a token of that prefix may not read. A bundle is
 * complete or it is nothing, so such a record refuses the whole export. */
static sw_status check_readable(request *r, const record *visited)
{
    if (r->scope.breadth != SCOPE_PREFIX ||
        access_can_read(&r->who, visited->subject, visited->name))
        return SW_OK;
    return request_fail(
        r, SW_FORBIDDEN,
        "the prefix '%s' takes in names that token '%s' does not cover: end it with "
        "a separator, such as a dot",
        r->scope.name, r->who.name);
}

typedef struct counter {
    request *request;
    sw_status status;
} counter;

static bool count_record(void *context, const record *visited)
{
    counter *c = context;
    c->request->operations->request.count++;
    return !(c->status = check_readable(c->request, visited));
}

/* A step at a time, so that other work gets its turn. */
static sw_status count_records(job *j, worker *w)
{
    request *r = request_of(j);
    record *export = &r->operations->request;
    counter counted = {r, SW_OK};
    walk rest = {&r->scope,          NULL, r->from, export->until, .visit = count_record,
                 .context = &counted};
    walk_some(&w->record_log, &rest);
    if (counted.status)
        return counted.status;
    r->from = rest.low;
    return rest.low < rest.high ? job_then_worker(j, count_records)
                                : job_then_writer(j, record_export);
}

static sw_status begin_export(job *j, ledger *l)
{
    request *r = request_of(j);
    record *export = &r->operations->request;
    sw_status status = records_copy_scope(r, l);
    RECORD_SET(export, until, ledger_size(l));
    RECORD_SET(export, count, r->scope.breadth == SCOPE_ALL ? export->until : r->subject.records);
    if (status)
        return status;
    return r->scope.breadth == SCOPE_PREFIX ? job_then_worker(j, count_records)
                                            : record_export(j, l);
}

sw_status route_export(request *r)
{
    RETURN_IF_ERROR(mutation_parse(r));
    RETURN_IF_ERROR(read_scope(r, &r->operations->request));
    return job_then_writer(&r->job, begin_export);
}

typedef struct page {
    request *request;
    record_log *record_log;
    uint64_t next; /* the first leaf that no item covers yet */
    sw_status status;
} page;

static bool add_record(page *p, uint64_t number)
{
    buffer *items = &p->request->results;
    while (p->next < number) {
        merkle_node node = merkle_largest_node(p->next, number);
        hash256 hash;
        if (!tree_source(p->record_log, node, &hash))
            return false;
        buffer_add_varint(items, BUNDLE_TAG_NODE + node.height);
        buffer_add(items, &hash, sizeof hash);
        p->next += UINT64_C(1) << node.height;
    }
    span bytes;
    if (!record_log_bytes(p->record_log, p->next++, &bytes))
        return false;
    buffer_add_varint(items, BUNDLE_TAG_RECORD);
    buffer_add_block(items, bytes);
    return items->size < PAGE_BYTES && !items->failed;
}

static bool add_visited(void *context, const record *visited)
{
    page *p = context;
    return !(p->status = check_readable(p->request, visited)) && add_record(p, visited->record);
}

/* A page ends just after a record, so a bundle does not depend on where its pages end. */
static sw_status answer_page(job *j, worker *w)
{
    request *r = request_of(j);
    page p = {r, &w->record_log, r->from, SW_OK};
    walk rest = {&r->scope, &r->subject, r->from, r->until, .visit = add_visited, .context = &p};
    while (rest.low < rest.high && r->results.size < PAGE_BYTES && !r->results.failed &&
           !w->record_log.store->fault.status && !p.status)
        walk_some(&w->record_log, &rest);
    if (p.status)
        return p.status;
    if (rest.low >= rest.high)
        add_record(&p, r->index);
    r->content_type = "application/octet-stream";
    buffer_add_varint(&r->answer, p.next);
    buffer_add(&r->answer, r->results.data, r->results.size);
    return r->results.failed ? sw_fail_no_memory(&j->error) : SW_OK;
}

static sw_status begin_page(job *j, ledger *l)
{
    request *r = request_of(j);
    state_access *sa = ledger_access(l);
    record export;
    if (!sa->read(sa, r->index, &export) || export.kind != RECORD_EXPORT || read_scope(r, &export))
        return request_fail(r, SW_NOT_FOUND,
                            "record %" PRIu64 " is no export that token '%s' may read", r->index,
                            r->who.name);
    if (r->from > r->index)
        return request_fail(r, SW_INVALID, "'from' is past the export's own record");
    r->until = export.until;
    job_then_worker(j, answer_page);
    return records_copy_scope(r, l);
}

sw_status route_export_page(request *r)
{
    RETURN_IF_ERROR(request_number(r, "from", &r->from));
    return job_then_writer(&r->job, begin_page);
}
