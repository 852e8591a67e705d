#include "api/client/call.h"

#include "api/wire/record_json.h"
#include "generator/base/fail.h"
#include "generator/model/key_run.h"

#include <seedwell/observers.h>

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

static call generator_call(const char *method, const char *generator, const char *tail,
                           uint64_t needs)
{
    return (call){.method = method,
                  .subject = SUBJECT_GENERATOR,
                  .name = generator,
                  .tail = tail,
                  .needs = needs};
}

/* ---- Grants ---- */

static sw_grant grant_of(const record *got, const record *about)
{
    sw_grant grant = {.seed = got->seed,
                      .offset = got->offset,
                      .increment = got->increment,
                      .record = got->record,
                      .restore = (uint32_t)got->restore};
    snprintf(grant.generator, sizeof grant.generator, "%s/%s", about->name, about->device);
    snprintf(grant.reuse, sizeof grant.reuse, "%s", got->reuse ? got->reuse : "");
    return grant;
}

/* Sends a request for offsets or engine draws, in view of the observers. */
static sw_status send_observed(sw_client *client, const call *c, const sw_request *request,
                               reply *out, sw_error *error)
{
    bool offsets = RECORD_HAS(&c->body, increment);
    sw_event event = {.scope = SW_SCOPE_GRANT,
                      .name = c->name,
                      .increment = offsets ? c->body.increment : c->body.count};
    sw_span observed;
    sw_span_begin(&observed, &event);
    sw_status status = call_send(client, c, request, out, error);
    if (!status) {
        event.record = offsets ? out->fields.record : 0;
        event.seed = out->fields.seed;
        event.offset = offsets ? out->fields.offset : out->fields.draws;
        event.increment = offsets ? out->fields.increment : out->fields.count;
    }
    sw_span_end(&observed, status);
    return status;
}

static void keep_digest(const record *got, grant_digest *digest)
{
    if (digest)
        snprintf(digest->first, sizeof digest->first, "%s", got->digest ? got->digest : "");
}

sw_status grant_take(sw_client *client, const char *generator, uint64_t increment,
                     const char *parent, grant_digest *digest, const sw_request *request,
                     sw_grant *out, sw_error *error)
{
    call c = generator_call("POST", generator, "/grants",
                            FIELD_BIT(record) | FIELD_BIT(name) | FIELD_BIT(device) |
                                FIELD_BIT(seed) | FIELD_BIT(offset) | FIELD_BIT(increment));
    RECORD_SET(&c.body, increment, increment);
    if (parent)
        RECORD_SET(&c.body, parent, parent);
    if (digest)
        RECORD_SET(&c.body, digest, digest->sent);
    reply r;
    RETURN_IF_ERROR(send_observed(client, &c, request, &r, error));
    keep_digest(&r.fields, digest);
    if (out)
        *out = grant_of(&r.fields, &r.fields);
    reply_free(&r);
    return SW_OK;
}

sw_status sw_grant_take(sw_client *client, const char *generator, uint64_t increment,
                        const sw_request *request, sw_grant *out, sw_error *error)
{
    return grant_take(client, generator, increment, NULL, NULL, request, out, error);
}

/* Unpacks the runs of an answer into a grant for each of `count` keys. */
static sw_status read_runs(const reply *answer, sw_grant *out, size_t count, sw_error *error)
{
    const uint64_t needs = FIELD_BIT(record) | FIELD_BIT(seed) | FIELD_BIT(offset) |
                           FIELD_BIT(increment) | FIELD_BIT(count);
    const json_t *runs = json_object_get(answer->json, "runs");
    bool fits = true;
    for (size_t i = 0; fits && i < json_array_size(runs); i++) {
        reply run;
        RETURN_IF_ERROR(reply_read(json_incref(json_array_get(runs, i)), needs, &run, error));
        sw_grant grant = grant_of(&run.fields, &answer->fields);
        fits = run.fields.count <= count;
        for (uint64_t left = run.fields.count; fits && left; left--, count--) {
            *out++ = grant;
            grant.offset += grant.increment;
        }
        reply_free(&run);
    }
    if (!fits || count)
        return sw_fail(error, SW_CORRUPT, "the daemon's answer has not one grant for each key");
    return SW_OK;
}

/* Observers hear of each key's grant, and the first one's event spans the request. */
static sw_status take_list(sw_client *client, const call *c, const sw_request *request,
                           sw_grant *out, size_t count, sw_error *error)
{
    const sw_event asked = {
        .scope = SW_SCOPE_GRANT, .name = c->name, .increment = c->body.increment};
    sw_status status = SW_OK;
    for (size_t i = 0; i < count && !status; i++) {
        sw_event event = asked;
        sw_span observed;
        sw_span_begin(&observed, &event);
        reply answer;
        if (!i && !(status = call_send(client, c, request, &answer, error))) {
            status = read_runs(&answer, out, count, error);
            reply_free(&answer);
        }
        if (!status) {
            event.record = out[i].record;
            event.seed = out[i].seed;
            event.offset = out[i].offset;
            event.increment = out[i].increment;
        }
        sw_span_end(&observed, status);
    }
    return status;
}

sw_status sw_grants_take(sw_client *client, const char *generator, uint64_t increment,
                         const char *const *keys, size_t count, const sw_request *request,
                         sw_grant *out, sw_error *error)
{
    _Static_assert((int)SW_MAX_KEYS == (int)KEYS_LIMIT, "a request takes a whole part");
    if (request && (request->key || request->answer))
        return sw_fail(error, SW_INVALID, "a list of keys takes no other key, and has no 'answer'");
    if (count && (!keys || !out))
        return sw_fail(error, SW_INVALID, "a list needs its keys, and room for their grants");
    for (size_t i = 0; i < count; i++) {
        sw_error why;
        if (!keys[i])
            return sw_fail(error, SW_INVALID, "key %zu of the list, from 0, is NULL", i);
        if (names_check_short_text("it", keys[i], &why))
            return sw_fail(error, SW_INVALID, "key %zu of the list, from 0: %s", i, why.message);
    }
    call c = generator_call("POST", generator, "/grants", FIELD_BIT(name) | FIELD_BIT(device));
    RECORD_SET(&c.body, increment, increment);
    buffer part = {0};
    sw_status status = SW_OK;
    for (size_t first = 0; first < count && !status; first += SW_MAX_KEYS) {
        part.size = 0;
        size_t size = MIN(count - first, SW_MAX_KEYS);
        for (size_t i = first; i < first + size; i++)
            texts_add(&part, keys[i]);
        RECORD_SET(&c.body, keys, buffer_span(&part));
        status = part.failed ? sw_fail_no_memory(error)
                             : take_list(client, &c, request, out + first, size, error);
    }
    buffer_free(&part);
    return status;
}

sw_status engine_grant_take(sw_client *client, const char *generator, uint64_t count,
                            grant_digest *digest, const sw_request *request, sw_engine_grant *out,
                            sw_error *error)
{
    call c =
        generator_call("POST", generator, "/engine-grants",
                       FIELD_BIT(record) | FIELD_BIT(seed) | FIELD_BIT(draws) | FIELD_BIT(count));
    RECORD_SET(&c.body, count, count);
    if (digest)
        RECORD_SET(&c.body, digest, digest->sent);
    reply r;
    RETURN_IF_ERROR(send_observed(client, &c, request, &r, error));
    const record *got = &r.fields;
    keep_digest(got, digest);
    if (out) {
        *out = (sw_engine_grant){.seed = got->seed,
                                 .draws = got->draws,
                                 .count = got->count,
                                 .record = got->record,
                                 .restore = (uint32_t)got->restore};
        snprintf(out->reuse, sizeof out->reuse, "%s", got->reuse ? got->reuse : "");
        record_engine(got, &out->engine);
    }
    reply_free(&r);
    return SW_OK;
}

sw_status sw_engine_grant_take(sw_client *client, const char *generator, uint64_t count,
                               const sw_request *request, sw_engine_grant *out, sw_error *error)
{
    return engine_grant_take(client, generator, count, NULL, request, out, error);
}

sw_status sw_random64(sw_client *client, const char *generator, size_t count,
                      const sw_request *request, uint64_t *out, sw_error *error)
{
    call c = generator_call("POST", generator, "/random64", 0);
    RECORD_SET(&c.body, count, count);
    reply r;
    RETURN_IF_ERROR(send_observed(client, &c, request, &r, error));
    sw_status status = SW_OK;
    const json_t *values = json_object_get(r.json, "values");
    for (size_t i = 0; out && i < count && !status; i++)
        status = wire_read_number(json_array_get(values, i), "values", &out[i], error);
    reply_free(&r);
    return status;
}

/* ---- Generators ---- */

sw_status sw_generator_get(sw_client *client, const char *generator, const sw_request *request,
                           sw_generator_info *out, sw_error *error)
{
    call c = generator_call("GET", generator, NULL,
                            FIELD_BIT(seed) | FIELD_BIT(offset) | FIELD_BIT(state_index));
    reply r;
    RETURN_IF_ERROR(call_send(client, &c, request, &r, error));
    if (out)
        *out = (sw_generator_info){
            .seed = r.fields.seed,
            .offset = r.fields.offset,
            .state_index = (uint32_t)r.fields.state_index,
            .states = (uint32_t)json_integer_value(json_object_get(r.json, "states")),
            .retired = json_is_true(json_object_get(r.json, "retired")),
            .sealed = json_is_true(json_object_get(r.json, "sealed"))};
    reply_free(&r);
    return SW_OK;
}

static sw_status send_seed(sw_client *client, call c, const uint64_t *seed,
                           const sw_request *request, uint64_t *out, sw_error *error)
{
    if (seed)
        RECORD_SET(&c.body, seed, *seed);
    record got;
    sw_status status = call_for_numbers(client, &c, request, &got, error);
    if (!status && out)
        *out = got.seed;
    return status;
}

sw_status sw_generator_create(sw_client *client, const char *generator, const uint64_t *seed,
                              const sw_request *request, uint64_t *out, sw_error *error)
{
    call c = generator_call("PUT", generator, NULL, FIELD_BIT(seed));
    return send_seed(client, c, seed, request, out, error);
}

sw_status sw_generator_replay(sw_client *client, const char *generator, const char *name,
                              const sw_request *request, sw_error *error)
{
    generator_name own, source;
    RETURN_IF_ERROR(generator_name_parse(generator, &own, error));
    RETURN_IF_ERROR(generator_name_parse(name, &source, error));
    if (strchr(name, '/') && strcmp(own.device, source.device) != 0)
        return sw_fail(error, SW_INVALID, "a replay of '%s' must be on its device: call it '%s/%s'",
                       name, own.name, source.device);
    call c = generator_call("PUT", generator, NULL, 0);
    RECORD_SET(&c.body, replay_of, source.name);
    return call_send(client, &c, request, NULL, error);
}

sw_status sw_generator_seed(sw_client *client, const char *generator, const uint64_t *seed,
                            const sw_request *request, uint64_t *out, sw_error *error)
{
    call c = generator_call("POST", generator, "/seed", FIELD_BIT(seed));
    return send_seed(client, c, seed, request, out, error);
}

sw_status sw_generator_retire(sw_client *client, const char *generator, const sw_request *request,
                              sw_error *error)
{
    call c = generator_call("DELETE", generator, NULL, 0);
    return call_send(client, &c, request, NULL, error);
}

/* ---- States ---- */

typedef struct state_tail {
    char text[32];
} state_tail;

static state_tail tail_of(uint32_t index)
{
    state_tail tail;
    snprintf(tail.text, sizeof tail.text, "/states/%" PRIu32, index);
    return tail;
}

static void state_from_fields(const record *r, sw_state *out)
{
    *out = (sw_state){.seed = r->seed,
                      .offset = r->offset,
                      .has_draws = RECORD_HAS(r, draws),
                      .has_engine = RECORD_HAS(r, engine),
                      .draws = r->draws};
    if (out->has_engine)
        engine_from_field(r->engine, &out->engine);
}

static void state_to_fields(const sw_state *state, uint8_t engine[ENGINE_BYTES], record *r)
{
    RECORD_SET(r, seed, state->seed);
    RECORD_SET(r, offset, state->offset);
    if (state->has_draws)
        RECORD_SET(r, draws, state->draws);
    if (state->has_engine) {
        engine_to_field(&state->engine, engine);
        RECORD_SET(r, engine, ((span){engine, ENGINE_BYTES}));
    }
}

sw_status sw_state_get(sw_client *client, const char *generator, uint32_t index,
                       const sw_request *request, sw_state *out, sw_error *error)
{
    state_tail tail = tail_of(index);
    call c = generator_call("GET", generator, tail.text, FIELD_BIT(seed) | FIELD_BIT(offset));
    reply r;
    RETURN_IF_ERROR(call_send(client, &c, request, &r, error));
    if (out)
        state_from_fields(&r.fields, out);
    reply_free(&r);
    return SW_OK;
}

sw_status sw_state_set(sw_client *client, const char *generator, uint32_t index,
                       const sw_state *state, const sw_request *request, sw_error *error)
{
    state_tail tail = tail_of(index);
    uint8_t engine[ENGINE_BYTES];
    call c = generator_call("PUT", generator, tail.text, 0);
    state_to_fields(state, engine, &c.body);
    return call_send(client, &c, request, NULL, error);
}

sw_status sw_state_register(sw_client *client, const char *generator, const sw_state *state,
                            const sw_request *request, uint32_t *out, sw_error *error)
{
    uint8_t engine[ENGINE_BYTES];
    call c = generator_call("POST", generator, "/states", FIELD_BIT(state_index));
    if (state)
        state_to_fields(state, engine, &c.body);
    record got;
    sw_status status = call_for_numbers(client, &c, request, &got, error);
    if (!status && out)
        *out = (uint32_t)got.state_index;
    return status;
}

sw_status sw_state_switch(sw_client *client, const char *generator, uint32_t index,
                          const sw_request *request, sw_error *error)
{
    call c = generator_call("PUT", generator, "/state-index", 0);
    RECORD_SET(&c.body, state_index, index);
    return call_send(client, &c, request, NULL, error);
}

sw_status sw_state_parse(const char *json, sw_state *out, sw_error *error)
{
    const uint64_t known = FIELD_BIT(seed) | FIELD_BIT(offset) | FIELD_BIT(draws) |
                           FIELD_BIT(engine) | FIELD_BIT(state_index) | FIELD_BIT(reuse);
    json_t *object, *value;
    RETURN_IF_ERROR(call_parse("the state", json, &object, error));
    sw_status status = SW_OK;
    const char *name;
    json_object_foreach (object, name, value)
        if (wire_find_field(name, known) == FIELD_COUNT)
            status = sw_fail(error, SW_INVALID, "a state has no field '%s'", name);
    if (!status && !json_object_get(object, "seed"))
        status = sw_fail(error, SW_INVALID, "a state needs a 'seed'");
    reply r;
    if (!status && !(status = reply_read(json_incref(object), 0, &r, error))) {
        state_from_fields(&r.fields, out);
        reply_free(&r);
    }
    json_decref(object);
    return status;
}
