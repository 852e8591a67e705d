#include "generator/rules/request_schema.h"

#include "generator/rules/kinds.h"

static const kind_rules *request_rules(record_kind kind, subject_kind about)
{
    const kind_rules *rules = kind_rules_of(kind, about);
    return rules && !(record_kind_traits[kind] & TRAIT_INTERNAL) ? rules : NULL;
}

uint64_t request_schema_fields(record_kind kind, subject_kind about)
{
    const kind_rules *rules = request_rules(kind, about);
    return rules ? rules->required | rules->optional | F(key) : 0;
}

sw_status check_required(const record *r, uint64_t required, sw_error *error)
{
    uint64_t missing = required & ~r->present;
    if (!missing)
        return SW_OK;
    return sw_fail(error, SW_INVALID, "'%s' is missing",
                   record_fields[__builtin_ctzll(missing)].name);
}

static sw_status check_texts(const record *r, sw_error *error)
{
    const uint64_t names = F(name) | F(pool) | F(plan) | F(prefix);
    const uint64_t lines = F(key) | F(reuse) | F(reason) | F(parent) | F(address) | F(digest);
    sw_status status = r->device ? names_check_device(r->device, error) : SW_OK;
    for (uint64_t fields = r->present & (names | lines); fields && !status; fields &= fields - 1) {
        field f = __builtin_ctzll(fields);
        const char *text = *(const char **)record_member(r, f);
        if (lines >> f & 1)
            status = names_check_short_text(record_fields[f].name, text, error);
        else if (*text || f != FIELD_prefix)
            status = names_check_name(record_fields[f].name, text, error);
    }
    return status;
}

sw_status check_range(const char *name, uint64_t value, uint64_t limit, sw_error *error)
{
    if (!value)
        return sw_fail(error, SW_INVALID, "'%s' must be at least 1", name);
    if (value > limit)
        return sw_fail(error, SW_TOO_LARGE, "'%s' is limited to %llu", name,
                       (unsigned long long)limit);
    return SW_OK;
}

sw_status check_sha256(const record *r, sw_error *error)
{
    if (r->sha256.size != 32)
        return sw_fail(error, SW_INVALID, "'sha256' must be 64 hexadecimal digits");
    return SW_OK;
}

sw_status request_schema_check(const record *request, sw_error *error)
{
    const kind_rules *rules = request_rules(request->kind, request->subject);
    if (!rules)
        return sw_fail(error, SW_INVALID, "'%s' is not an operation on a %s",
                       record_kind_names[request->kind], subject_kind_names[request->subject]);
    uint64_t address = F(name) | (request->subject == SUBJECT_GENERATOR ? F(device) : 0);
    RETURN_IF_ERROR(check_required(request, rules->required | address, error));
    RETURN_IF_ERROR(check_texts(request, error));
    return rules->check(request, error);
}

sw_status request_check_rights(const caller *who, const record *request, sw_error *error)
{
    rights needed = RECORD_HAS(request, reuse) ? RIGHTS_ADMIN : kind_rights[request->kind];
    if (who->rights < needed)
        return sw_fail(error, SW_FORBIDDEN, "'%s'%s needs %s rights, and token '%s' has %s",
                       record_kind_names[request->kind], request->reuse ? " with reuse" : "",
                       rights_names[needed], who->name, rights_names[who->rights]);
    /* An export is checked against its scope. */
    if (request->subject == SUBJECT_LEDGER && needed == RIGHTS_READ)
        return SW_OK;
    sw_status status = access_check_read(who, request->subject, request->name, error);
    if (status || !request->pool || strcmp(request->pool, DEFAULT_NAME) == 0 ||
        access_can_read(who, SUBJECT_POOL, request->pool))
        return status;
    return sw_fail(error, SW_FORBIDDEN,
                   "token '%s' may not use pool '%s', only pools with names that start with '%s'. "
                   "With 'max_seed' (--max-seed), a plan gets narrow seeds and needs no pool",
                   who->name, request->pool, who->prefix);
}

void request_recognise_engine(record *request)
{
    if (!RECORD_HAS(request, engine))
        return;
    sw_engine engine;
    uint8_t bytes[ENGINE_BYTES];
    record_engine(&(record){.seed = request->seed, .draws = request->draws}, &engine);
    engine_to_field(&engine, bytes);
    bool known = memcmp(bytes, request->engine.data, sizeof bytes) == 0;
    RECORD_SET(request, draws, known ? request->draws : 0);
    if (known)
        record_clear_fields(request, F(engine));
}
