#include "api/client/call.h"

#include "api/client/net/rollback_guard.h"
#include "api/wire/record_json.h"
#include "generator/base/entropy.h"
#include "generator/base/fail.h"
#include "generator/base/json_out.h"
#include "generator/base/text.h"

#include <stdio.h>

_Static_assert(SW_NAME_BYTES == NAME_BYTES + 1 && SW_KEY_BYTES == SHORT_TEXT_BYTES + 1 &&
                   SW_REASON_BYTES == SHORT_TEXT_BYTES + 1 &&
                   SW_GENERATOR_BYTES >= NAME_BYTES + DEVICE_BYTES + 2,
               "the public limits are the daemon's");

static const sw_request plain_request;

sw_status generator_name_parse(const char *text, generator_name *out, sw_error *error)
{
    char name[NAME_BYTES + 2];
    size_t size = strcspn(text, "/");
    const char *device = text[size] ? text + size + 1 : "cpu";
    snprintf(name, sizeof name, "%.*s", (int)(size > NAME_BYTES ? NAME_BYTES + 1 : size), text);
    RETURN_IF_ERROR(names_check_name("the generator's name", name, error));
    RETURN_IF_ERROR(names_check_device(device, error));
    memcpy(out->name, name, size + 1);
    memcpy(out->device, device, strlen(device) + 1);
    return SW_OK;
}

sw_status call_parse(const char *what, const char *text, json_t **out, sw_error *error)
{
    json_error_t problem;
    json_t *json =
        json_loads(text + text_mark_size(text, strlen(text)), JSON_REJECT_DUPLICATES, &problem);
    if (!json)
        return sw_fail(error, SW_INVALID, "%s is not valid JSON, at line %d, column %d: %s%s", what,
                       problem.line, problem.column, problem.text,
                       json_error_code(&problem) == json_error_numeric_overflow
                           ? "; put a 64-bit number in quotes"
                           : "");
    *out = json;
    return SW_OK;
}

sw_status call_exchange(sw_client *client, const message *m, const sw_request *request,
                        json_t **out, sw_error *error)
{
    request = request ? request : &plain_request;
    buffer text = {0};
    sw_status status = (m->key ? rollback_guard_send : transport_send)(client, m, &text, error);
    if (!status && out && !(*out = json_loadb((const char *)text.data, text.size, 0, NULL)))
        status = sw_fail(error, SW_CORRUPT, "the answer to %s is not JSON: check the URL", m->path);
    if (!status && request->answer_size)
        *request->answer_size = text.size;
    if (!status && request->answer)
        *request->answer = (char *)text.data;
    else
        buffer_free(&text);
    return status;
}

sw_status call_get(sw_client *client, const char *path, json_t **out, sw_error *error)
{
    return call_exchange(client, &(message){.method = "GET", .path = path}, NULL, out, error);
}

/* Adds what the request carries to a change's fields, with a fresh key if there is no other. */
static sw_status add_request(record *body, const sw_request *request, char fresh[FRESH_KEY_BYTES],
                             sw_error *error)
{
    if (request->reuse)
        RECORD_SET(body, reuse, request->reuse);
    if (request->state_index)
        RECORD_SET(body, state_index, *request->state_index);
    if (request->key)
        RECORD_SET(body, key, request->key);
    bool needs_key = !body->key && !RECORD_HAS(body, keys);
    sw_status status = needs_key ? entropy_hex(fresh, FRESH_KEY_BYTES, error) : SW_OK;
    if (needs_key)
        RECORD_SET(body, key, fresh);
    const char *const lines[][2] = {
        {"the key", body->key}, {"the reason", body->reuse}, {"the reason", body->reason}};
    for (size_t i = 0; i < sizeof lines / sizeof *lines && !status; i++)
        if (lines[i][1])
            status = names_check_short_text(lines[i][0], lines[i][1], error);
    return status;
}

static sw_status write_path(const call *c, buffer *path, sw_error *error)
{
    const char *kind = subject_kind_names[c->subject];
    if (!c->name)
        return sw_fail(error, SW_INVALID, "the %s needs a name", kind);
    generator_name parts;
    bool has_device = c->subject == SUBJECT_GENERATOR;
    sw_status status = has_device ? generator_name_parse(c->name, &parts, error)
                                  : names_check_name("the name", c->name, error);
    if (!status)
        buffer_format(path, "/v1/%ss/%s%s%s%s", kind, has_device ? parts.name : c->name,
                      has_device ? "/" : "", has_device ? parts.device : "",
                      c->tail ? c->tail : "");
    buffer_add(path, "", 1);
    return status;
}

sw_status call_send(sw_client *client, const call *c, const sw_request *request, reply *out,
                    sw_error *error)
{
    request = request ? request : &plain_request;
    buffer path = {0}, body = {0};
    char fresh[FRESH_KEY_BYTES];
    record fields = c->body;
    sw_status status = write_path(c, &path, error);
    if (!status && strcmp(c->method, "GET") != 0) {
        status = add_request(&fields, request, fresh, error);
        if (!status) {
            json_out_open(&body, NULL, '{');
            wire_write_fields(&body, &fields, UINT64_MAX);
            json_out_close(&body, '}');
        }
    }
    if (!status && (path.failed || body.failed))
        status = sw_fail_no_memory(error);

    json_t *json;
    char *text = NULL;
    reply got;
    message m = {c->method, (const char *)path.data, buffer_span(&body),
                 .key = fields.keys.size ? (const char *)fields.keys.data : fields.key,
                 .has_more_keys = fields.keys.size};
    if (!status)
        status = call_exchange(client, &m,
                               &(sw_request){.answer = &text, .answer_size = request->answer_size},
                               &json, error);
    if (!status)
        status = reply_read(json, c->needs, out ? out : &got, error);
    if (!status && !out)
        reply_free(&got);
    if (!status && request->answer)
        *request->answer = text;
    else
        free(text);
    buffer_free(&path);
    buffer_free(&body);
    return status;
}

sw_status call_for_numbers(sw_client *client, const call *c, const sw_request *request, record *out,
                           sw_error *error)
{
    reply r;
    RETURN_IF_ERROR(call_send(client, c, request, &r, error));
    *out = (record){0};
    record_copy_fields(out, &r.fields, c->needs | FIELD_BIT(restore));
    reply_free(&r);
    return SW_OK;
}

sw_status reply_read(json_t *json, uint64_t needs, reply *out, sw_error *error)
{
    reply r = {.json = json, .keep = json_array()};
    sw_status status = r.keep ? SW_OK : sw_fail_no_memory(error);
    const char *name;
    json_t *value;
    json_object_foreach (json, name, value) {
        field f = wire_find_field(name, UINT64_MAX);
        if (!status && f != FIELD_COUNT)
            status = wire_read_field(value, f, r.keep, &r.fields, error);
    }
    uint64_t missing = needs & ~r.fields.present;
    if (!status && missing)
        status = sw_fail(error, SW_CORRUPT, "the daemon's answer has no '%s'",
                         record_fields[__builtin_ctzll(missing)].name);
    if (status)
        reply_free(&r);
    else
        *out = r;
    return status;
}

void reply_free(reply *r)
{
    json_decref(r->json);
    json_decref(r->keep);
}

static sw_status write_change(json_t *body, const sw_request *request, message *m, char **text,
                              sw_error *error)
{
    char fresh[FRESH_KEY_BYTES];
    json_t *given = json_object_get(body, "key");
    const json_t *list = json_object_get(body, "keys");
    record extra = {.key = json_string_value(given), .present = list ? FIELD_BIT(keys) : 0};
    if (given && (!extra.key || (request->key && strcmp(request->key, extra.key) != 0)))
        return sw_fail(error, SW_INVALID, "the body's 'key' must be text, and the only key given");
    RETURN_IF_ERROR(add_request(&extra, request, fresh, error));
    if ((!given && extra.key && json_object_set_new(body, "key", json_string(extra.key))) ||
        (extra.reuse && json_object_set_new(body, "reuse", json_string(extra.reuse))) ||
        (request->state_index &&
         json_object_set_new(body, "state_index", json_integer(*request->state_index))) ||
        !(*text = json_dumps(body, JSON_COMPACT)))
        return sw_fail_no_memory(error);
    m->body = (span){(const uint8_t *)*text, strlen(*text)};
    m->key = json_string_value(list ? json_array_get(list, 0) : json_object_get(body, "key"));
    m->has_more_keys = list;
    return SW_OK;
}

/* It may add a key to `body`. */
static sw_status call_json(sw_client *client, const char *method, const char *path, json_t *body,
                           const sw_request *request, sw_error *error)
{
    request = request ? request : &plain_request;
    message m = {.method = method, .path = path};
    char *text = NULL;
    sw_status status = body ? write_change(body, request, &m, &text, error) : SW_OK;
    if (!status)
        status = call_exchange(client, &m, request, NULL, error);
    free(text);
    return status;
}

sw_status sw_client_call(sw_client *client, const char *method, const char *path, const char *body,
                         const sw_request *request, sw_error *error)
{
    bool reads = !strcmp(method, "GET");
    if (!reads && strcmp(method, "POST") != 0 && strcmp(method, "PUT") != 0 &&
        strcmp(method, "DELETE") != 0)
        return sw_fail(error, SW_INVALID, "the method must be GET, POST, PUT or DELETE");
    /* Without the slash, a path could go on the URL's host name and take the token elsewhere. */
    if (*path != '/')
        return sw_fail(error, SW_INVALID, "the path '%s' must start with a slash", path);
    if (reads && body)
        return sw_fail(error, SW_INVALID, "a GET takes no body");

    json_t *json = NULL;
    sw_status status = reads ? SW_OK : call_parse("the body", body ? body : "{}", &json, error);
    if (json && !json_is_object(json))
        status = sw_fail(error, SW_INVALID, "the body must be a JSON object");
    if (!status)
        status = call_json(client, method, path, json, request, error);
    json_decref(json);
    return status;
}

sw_status sw_batch(sw_client *client, const char *operations, const sw_request *request,
                   sw_error *error)
{
    json_t *json;
    RETURN_IF_ERROR(call_parse("the batch", operations, &json, error));
    if (json_is_array(json) && !(json = json_pack("{so}", "operations", json)))
        return sw_fail_no_memory(error);
    sw_status status = call_json(client, "POST", "/v1/batch", json, request, error);
    json_decref(json);
    return status;
}
