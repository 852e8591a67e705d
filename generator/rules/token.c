/* Adding tokens. The name of a revoked one may go to a new token, but its secret never does. */
#include "generator/rules/kinds.h"

sw_status check_token(const record *r, sw_error *error)
{
    if (rights_from_name(r->rights) == RIGHTS_COUNT)
        return sw_fail(error, SW_INVALID, "'rights' must be read, draw or admin");
    return check_sha256(r, error);
}

sw_status decide_token(rule_context *r)
{
    const subject *s = r->subject;
    const record *request = r->request;
    if (s->records && !s->retired) {
        bool same = s->token.rights == rights_from_name(request->rights) &&
                    strcmp(s->token.prefix, request->prefix ? request->prefix : "") == 0 &&
                    memcmp(&s->token.sha256, request->sha256.data, sizeof(hash256)) == 0;
        return same ? rules_unchanged(r)
                    : sw_fail(r->error, SW_CONFLICT,
                              "token '%s' exists: revoke it first, or use another name", s->name);
    }
    record other;
    if (indexes_lookup(r->state, INDEX_TOKEN, 0, indexes_token_position(request->sha256), &other))
        return sw_fail(r->error, SW_CONFLICT, "token '%s' has or had this secret: make a new one",
                       other.name);
    record_copy_fields(r->result, request, F(rights) | F(prefix) | F(sha256));
    return SW_OK;
}

void index_token(state_access *sa, const subject *before, const record *r)
{
    (void)before;
    if (r->sha256.size == sizeof(hash256))
        indexes_add_entry(sa, INDEX_TOKEN, 0, indexes_token_position(r->sha256), r);
}

const char *apply_token(subject *s, const record *r)
{
    if (!r->rights || rights_from_name(r->rights) == RIGHTS_COUNT ||
        r->sha256.size != sizeof s->token.sha256)
        return "is not a whole token";
    s->retired = s->token.seeds = 0;
    s->restore = r->restore;
    s->token.rights = rights_from_name(r->rights);
    subject_set_text(s->token.prefix, sizeof s->token.prefix, r->prefix);
    memcpy(&s->token.sha256, r->sha256.data, sizeof s->token.sha256);
    return NULL;
}
