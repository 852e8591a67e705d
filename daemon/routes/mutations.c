/* Every change, alone or in a batch: from JSON to operations, and from records to the answer. */
#include "daemon/routes/routes.h"

#include "daemon/routes/idempotency.h"
#include "daemon/routes/plain_keys.h"
#include "generator/model/indexes.h"
#include "generator/model/key_run.h"
#include "generator/model/plan.h"
#include "generator/rules/request_schema.h"

enum {
    BATCH_LIMIT = 1024
};

static sw_status refuse_field(const char *name, uint64_t allowed, sw_error *error)
{
    buffer known = {0};
    for (; allowed; allowed &= allowed - 1)
        buffer_format(&known, "%s%s", known.size ? ", " : "",
                      record_fields[__builtin_ctzll(allowed)].name);
    error_set(error, SW_INVALID, "unknown field '%.60s': this takes %.*s", name, (int)known.size,
              known.size ? (const char *)known.data : "");
    buffer_free(&known);
    return SW_INVALID;
}

/* Reads an object's members, passing over the one named `except`. */
static sw_status read_fields(request *r, json_t *object, uint64_t allowed, const char *except,
                             record *out)
{
    const char *name;
    json_t *value;
    json_object_foreach (object, name, value) {
        field f = wire_find_field(name, allowed);
        if (f == FIELD_COUNT && except && strcmp(name, except) == 0)
            continue;
        if (f == FIELD_COUNT)
            return refuse_field(name, allowed, &r->job.error);
        if (record_fields[f].type > TYPE_TEXT && !r->keep)
            r->keep = json_array();
        RETURN_IF_ERROR(wire_read_field(value, f, r->keep, out, &r->job.error));
    }
    return SW_OK;
}

static sw_status admit(request *r, operation *op)
{
    sw_status status = request_schema_check(&op->request, &r->job.error);
    if (!status)
        status = request_check_rights(&r->who, &op->request, &r->job.error);
    if (!status && !record_fingerprint(&op->request, &r->results, op->fingerprint))
        status = sw_fail_no_memory(&r->job.error);
    r->results.size = 0;
    return status;
}

static sw_status add_operations(request *r, size_t count)
{
    r->operation_count = count;
    r->operations = arena_allocate(&r->arena, count * sizeof *r->operations);
    if (!r->operations)
        return sw_fail_no_memory(&r->job.error);
    memset(r->operations, 0, count * sizeof *r->operations);
    return SW_OK;
}

static sw_status read_single(request *r, uint64_t allowed)
{
    span keys = allowed & FIELD_BIT(keys) ? plain_keys_parse(r) : (span){0};
    if (!keys.size)
        RETURN_IF_ERROR(request_parse_body(r));
    RETURN_IF_ERROR(add_operations(r, 1));
    record *out = &r->operations->request;
    out->kind = r->route->kind;
    out->subject = r->route->subject;
    RETURN_IF_ERROR(read_fields(r, r->json, allowed, NULL, out));
    if (keys.size)
        out->keys = keys;
    return idempotency_read_header(r, out);
}

sw_status mutation_parse(request *r)
{
    bool has_index = r->route->kind == RECORD_SET_STATE;
    uint64_t allowed = request_schema_fields(r->route->kind, r->route->subject);
    RETURN_IF_ERROR(read_single(r, allowed & ~(has_index ? FIELD_BIT(state_index) : 0)));
    record *out = &r->operations->request;
    RECORD_SET(out, name, r->name ? r->name : LEDGER_NAME);
    if (r->device)
        RECORD_SET(out, device, r->device);
    if (has_index)
        RECORD_SET(out, state_index, r->index);
    return admit(r, r->operations);
}

static bool is_batch(const request *r)
{
    return r->route->start == route_batch;
}

static sw_status name_failed_operation(request *r, size_t index, sw_status status)
{
    if (status && is_batch(r))
        error_set(&r->job.error, status, "operation %zu: %s. Nothing in the batch was done", index,
                  r->job.error.message);
    return status;
}

static void write_values(buffer *out, worker *w, const record *grant)
{
    sw_engine engine;
    worker_engine(w, grant, &engine);
    json_out_open(out, "values", '[');
    for (uint64_t i = 0; i < grant->count; i++)
        json_out_wide(out, NULL, sw_engine_next(&engine));
    json_out_close(out, ']');
}

static void write_item(buffer *out, const record *run)
{
    if (run->subject == SUBJECT_PLAN && run->pool && RECORD_HAS(run, seed))
        json_out_small(out, "seed32", (uint32_t)run->seed);
}

static void write_runs(buffer *out, const record *asked, span runs)
{
    const uint64_t address = FIELD_BIT(name) | FIELD_BIT(device);
    wire_write_fields(out, asked, address);
    json_out_open(out, "runs", '[');
    record run;
    for (span bytes; span_take_block(&runs, &bytes) && record_decode(bytes, &run);) {
        json_out_open(out, NULL, '{');
        wire_write_fields(out, &run, ~address);
        json_out_close(out, '}');
    }
    json_out_close(out, ']');
}

/* A result is a record's bytes, or, where there is no record, the JSON to answer with. So a retry's
 * answer is made from the same bytes as the first. `w` is needed for random64 alone. */
static sw_status answer(job *j, worker *w)
{
    request *r = request_of(j);
    buffer *out = &r->answer;
    if (is_batch(r))
        buffer_add_text(out, "{\"results\":[");
    span rest = buffer_span(&r->results), result;
    for (const operation *op = r->operations; span_take_block(&rest, &result); op++) {
        record done;
        json_out_open(out, NULL, '{');
        if (key_run_is(&op->request)) {
            write_runs(out, &op->request, result);
        } else if (record_decode(result, &done)) {
            wire_write_record(out, &done,
                              ~(WIRE_INTERNAL_FIELDS | WIRE_BULKY_FIELDS | FIELD_BIT(detail)));
            write_item(out, &done);
            if (done.kind == RECORD_RANDOM64)
                write_values(out, w, &done);
        } else {
            buffer_add(out, result.data, result.size);
        }
        json_out_close(out, '}');
    }
    if (is_batch(r))
        buffer_add_text(out, "]}");
    return r->results.failed ? request_fail(r, SW_UNKNOWN, "out of memory: retry with the same key")
                             : SW_OK;
}

static void add_unchanged(request *r, ledger *l, const record *about)
{
    state_access *sa = ledger_access(l);
    const subject *s = sa->find(sa, about->subject, about->name, about->device);
    buffer json = {0};
    if (s)
        subject_write(&json, l, s);
    record run;
    if (s && r->route->start == route_claim && indexes_item_run(sa, s, 0, 0, &run)) {
        RECORD_SET(&run, seed, run_seed(&run, 0, 0));
        wire_write_fields(&json, &run, FIELD_BIT(item) | FIELD_BIT(seed));
        write_item(&json, &run);
    }
    buffer_add_block(&r->results, buffer_span(&json));
    r->results.failed |= json.failed;
    buffer_free(&json);
}

sw_status mutation_apply(job *j, ledger *l)
{
    request *r = request_of(j);
    bool needs_engine = false;
    outcome last = OUTCOME_UNCHANGED;
    RETURN_IF_ERROR(idempotency_settle(r, l));
    if (r->operation_count > 1)
        ledger_mark(l);
    for (size_t i = 0; i < r->operation_count; i++) {
        const operation *op = &r->operations[i];
        sw_status status = apply_request(l, &r->who, op, &last, &r->results, &j->error);
        if (status)
            return name_failed_operation(r, i, status);
        if (last == OUTCOME_UNCHANGED)
            add_unchanged(r, l, &op->request);
        needs_engine |= op->request.kind == RECORD_RANDOM64;
    }
    record_kind kind = r->route->kind;
    if (last == OUTCOME_WRITTEN && strcmp(r->route->method, "PUT") == 0 &&
        kind != RECORD_SET_STATE && kind != RECORD_SWITCH)
        r->http_code = 201;
    return needs_engine ? job_then_worker(j, answer) : answer(j, NULL);
}

static sw_status queue_operations(request *r)
{
    r->job.errand = (errand){&r->who, r->operations, r->operation_count};
    return job_then_writer(&r->job, mutation_apply);
}

static sw_status recognise_engines(job *j, worker *w)
{
    (void)w;
    request *r = request_of(j);
    for (size_t i = 0; i < r->operation_count; i++)
        request_recognise_engine(&r->operations[i].request);
    return queue_operations(r);
}

static sw_status submit(request *r)
{
    for (size_t i = 0; i < r->operation_count; i++)
        if (RECORD_HAS(&r->operations[i].request, engine))
            return job_then_worker(&r->job, recognise_engines);
    return queue_operations(r);
}

sw_status route_mutation(request *r)
{
    RETURN_IF_ERROR(mutation_parse(r));
    return submit(r);
}

/* A claim is a plan of one item that its key names. The name does a key's work, and unlike a key it
 * gives the item's present seed after a reroll. */
sw_status route_claim(request *r)
{
    RETURN_IF_ERROR(read_single(r, FIELD_BIT(key) | FIELD_BIT(max_seed)));
    RETURN_IF_ERROR(idempotency_check_header(r));
    r->verbatim_key = NULL;
    record *out = &r->operations->request;
    if (!out->key)
        return request_fail(r, SW_INVALID,
                            "'key' is missing: it names the work that gets the seed");
    RETURN_IF_ERROR(names_check_name("a claim's key", out->key, &r->job.error));
    RECORD_SET(out, name, out->key);
    RECORD_SET(out, pool, r->name);
    RECORD_SET(out, items, 1);
    RECORD_SET(out, flag, FLAG_CLAIM);
    record_clear_fields(out, FIELD_BIT(key));
    RETURN_IF_ERROR(admit(r, r->operations));
    return submit(r);
}

static sw_status read_batched(request *r, json_t *object, operation *op)
{
    record *out = &op->request;
    const char *name = json_string_value(json_object_get(object, "op"));
    if (!name)
        return request_fail(r, SW_INVALID, "it must be an object with an 'op'");
    while (out->kind < RECORD_KIND_COUNT && strcmp(name, record_kind_names[out->kind]) != 0)
        out->kind++;
    bool is_of_pools = request_schema_fields(out->kind, SUBJECT_POOL) &&
                       !request_schema_fields(out->kind, SUBJECT_PLAN);
    out->subject = json_object_get(object, "device") ? SUBJECT_GENERATOR
                   : is_of_pools                     ? SUBJECT_POOL
                                                     : SUBJECT_PLAN;
    uint64_t allowed = request_schema_fields(out->kind, out->subject);
    if (!allowed && request_schema_fields(out->kind, SUBJECT_GENERATOR))
        return request_fail(r, SW_INVALID, "'device' is missing");
    if (!allowed)
        return request_fail(r, SW_INVALID,
                            "'%.40s' is not an operation on a %s that a batch can hold", name,
                            subject_kind_names[out->subject]);
    allowed |= FIELD_BIT(name) | (out->subject == SUBJECT_GENERATOR ? FIELD_BIT(device) : 0);
    RETURN_IF_ERROR(read_fields(r, object, allowed, "op", out));
    return admit(r, op);
}

/* A batch may not ask for more of the costly things than one request may. */
static sw_status check_totals(request *r)
{
    uint64_t values = 0, seeds = 0, keys = 0;
    for (size_t i = 0; i < r->operation_count; i++) {
        const record *op = &r->operations[i].request;
        values += op->kind == RECORD_RANDOM64 ? op->count : 0;
        seeds += list_size(op->seeds);
        keys += texts_count(op->keys);
    }
    if (keys > KEYS_LIMIT)
        return request_fail(r, SW_TOO_LARGE, "a batch's lists are limited to %d keys in all",
                            KEYS_LIMIT);
    if (values > RANDOM64_LIMIT || seeds > EXCLUSIONS_LIMIT)
        return request_fail(r, SW_TOO_LARGE,
                            "a batch is limited to %d random64 values and %d exclusions in all",
                            RANDOM64_LIMIT, EXCLUSIONS_LIMIT);
    return SW_OK;
}

sw_status route_batch(request *r)
{
    record batch = {0};
    RETURN_IF_ERROR(request_parse_body(r));
    RETURN_IF_ERROR(read_fields(r, r->json, FIELD_BIT(key), "operations", &batch));
    RETURN_IF_ERROR(idempotency_read_header(r, &batch));
    json_t *list = json_object_get(r->json, "operations");
    size_t count = json_array_size(list);
    if (!count)
        return request_fail(r, SW_INVALID, "'operations' must be an array of at least one");
    if (count > BATCH_LIMIT)
        return request_fail(r, SW_TOO_LARGE, "a batch is limited to %d operations", BATCH_LIMIT);
    RETURN_IF_ERROR(add_operations(r, count));
    for (size_t i = 0; i < count; i++)
        RETURN_IF_ERROR(name_failed_operation(
            r, i, read_batched(r, json_array_get(list, i), &r->operations[i])));
    RETURN_IF_ERROR(check_totals(r));
    if (batch.key)
        RETURN_IF_ERROR(idempotency_share_key(r, batch.key));
    return submit(r);
}
