#include "generator/rules/kinds.h"

bool rules_needs_default(const subject *s, record_kind kind)
{
    return !s->records && s->kind == SUBJECT_GENERATOR && kind != RECORD_CREATE &&
           strcmp(s->name, DEFAULT_NAME) == 0;
}

sw_status rules_not_found(const subject *s, sw_error *error)
{
    return sw_fail(error, SW_NOT_FOUND, "there is no " SUBJECT_FORMAT ": create it first",
                   SUBJECT_WORDS(s));
}

sw_status rules_refuse_retired(const subject *s, sw_error *error)
{
    return sw_fail(error, SW_CONFLICT,
                   SUBJECT_FORMAT " is %s, and its name stays taken: use another", SUBJECT_WORDS(s),
                   s->kind == SUBJECT_TOKEN ? "revoked" : "retired");
}

record *rules_add_prior(rule_context *r, record_kind kind, subject_kind about, const char *name)
{
    record *prior = &r->decision->prior;
    r->decision->has_prior = true;
    *prior = (record){.kind = kind, .subject = about};
    RECORD_SET(prior, name, name);
    return prior;
}

static sw_status check_open(const rule_context *r)
{
    const subject *s = r->subject;
    if (!s->records)
        return record_is(r->request, TRAIT_MAKES) ? SW_OK : rules_not_found(s, r->error);
    if (s->kind == SUBJECT_TOKEN || s->kind == SUBJECT_LEDGER)
        return SW_OK;
    if (s->retired)
        return record_is(r->request, TRAIT_AFTER_RETIRE) ? SW_OK
                                                         : rules_refuse_retired(s, r->error);
    return rules_is_sealed(s, r->restore) ? rules_refuse_sealed(s, r->error) : SW_OK;
}

sw_status rules_decide(state_access *sa, const caller *who, const subject *s, const record *request,
                       decision *out, sw_error *error)
{
    const subject *ledger = sa->find(sa, SUBJECT_LEDGER, LEDGER_NAME, NULL);
    if (!ledger)
        return sw_fail(error, SW_CORRUPT, "the ledger has no origin");
    out->unchanged = out->has_prior = false;
    out->list.size = out->names.size = 0;
    out->result = (record){.kind = request->kind, .subject = request->subject};
    record_copy_fields(&out->result, request, F(name) | F(device) | F(reason));
    rule_context r = {sa, who, s, request, ledger->restore, out, &out->result, error};
    sw_status status = record_is(request, TRAIT_UNSEALS) ? SW_OK : check_open(&r);
    return status ? status : kind_rules_of(request->kind, s->kind)->decide(&r);
}
