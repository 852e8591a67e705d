#include "daemon/routes/request.h"

#include "generator/base/text.h"

void request_release(request *r)
{
    buffer_free(&r->body);
    buffer_free(&r->answer);
    buffer_free(&r->results);
    arena_free(&r->arena);
    subject_release(&r->subject);
}

const char *request_text(const request *r, const char *name)
{
    for (size_t i = 0; i < r->query_count; i++)
        if (strcmp(r->query[i].name, name) == 0)
            return r->query[i].value;
    return NULL;
}

sw_status request_number(request *r, const char *name, uint64_t *out)
{
    const char *text = request_text(r, name);
    if (!text || text_to_u64(text, strlen(text), out))
        return SW_OK;
    return request_fail(r, SW_INVALID, "'%s' must be a whole number from 0 to 2^64 - 1", name);
}

sw_status request_required_number(request *r, const char *name, uint64_t *out)
{
    return request_text(r, name) ? request_number(r, name, out)
                                 : request_fail(r, SW_INVALID, "the query needs '%s'", name);
}

sw_status request_flag(request *r, const char *name, bool *out)
{
    const char *text = request_text(r, name);
    if (text && strcmp(text, "true") != 0 && strcmp(text, "false") != 0)
        return request_fail(r, SW_INVALID, "'%s' must be true or false", name);
    *out = text ? *text == 't' : *out;
    return SW_OK;
}

sw_status request_limit(request *r)
{
    r->limit = PAGE_DEFAULT;
    sw_status status = request_number(r, "limit", &r->limit);
    if (!status && (!r->limit || r->limit > PAGE_LIMIT))
        return request_fail(r, SW_INVALID, "'limit' must be from 1 to %d", PAGE_LIMIT);
    return status;
}

sw_status request_read_prefix(request *r)
{
    record asked = {0};
    const char *prefix = request_text(r, "prefix");
    RECORD_SET(&asked, prefix,
               !prefix || names_has_prefix(r->who.prefix, prefix) ? r->who.prefix : prefix);
    return scope_read(&asked, &r->scope, &r->job.error);
}

sw_status request_parse_body(request *r)
{
    span body = buffer_span(&r->body);
    /* RFC 8259 lets a parser ignore the byte order mark that Windows editors write. */
    size_t mark_size = text_mark_size(body.data, body.size);
    if (mark_size)
        body = (span){body.data + mark_size, body.size - mark_size};
    if (!body.size)
        body = (span){(const uint8_t *)"{}", 2};
    /* Jansson passes over one that follows a number. */
    if (memchr(body.data, '\0', body.size))
        return request_fail(r, SW_INVALID, "malformed JSON: the body holds a NUL");
    json_error_t fault;
    r->json = json_loadb((const char *)body.data, body.size, JSON_REJECT_DUPLICATES, &fault);
    /* When an allocation fails, Jansson may blame the text, or drop a byte of it and go on. */
    if (r->arena.failed)
        return sw_fail_no_memory(&r->job.error);
    if (json_is_object(r->json))
        return SW_OK;
    if (r->json)
        return request_fail(r, SW_INVALID, "the body must be a JSON object");
    return request_fail(r, SW_INVALID, "malformed JSON at line %d, column %d: %s%s", fault.line,
                        fault.column, fault.text,
                        json_error_code(&fault) == json_error_numeric_overflow
                            ? ". Send large numbers as strings"
                            : "");
}

sw_status request_read_subject(request *r, writer_step *step)
{
    RETURN_IF_ERROR(access_check_read(&r->who, r->route->subject, r->name, &r->job.error));
    return job_then_writer(&r->job, step);
}

sw_status request_find_subject(request *r, ledger *l, const subject **out)
{
    return find_subject_for(l, &r->who, r->route->subject, r->name, r->device, out, &r->job.error);
}

sw_status request_copy_subject(request *r, const subject *s)
{
    subject_release(&r->subject);
    return s && subject_copy(&r->subject, s) ? SW_OK : sw_fail_no_memory(&r->job.error);
}

void request_write_record(request *r, const char *name, const record *written, uint64_t left_out)
{
    json_out_open(&r->answer, name, '{');
    wire_write_record(&r->answer, written, ~left_out);
    json_out_close(&r->answer, '}');
}
