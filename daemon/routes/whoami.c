/* The token that sent the request. Any token may ask. */
#include "daemon/routes/routes.h"

#include "generator/rules/rules.h"

static sw_status answer(job *j, ledger *l)
{
    request *r = request_of(j);
    state_access *sa = ledger_access(l);
    const subject *token = sa->find(sa, SUBJECT_TOKEN, r->who.name, NULL);
    record made;
    if (!token || !tokens_find_record(sa, j->token, &made))
        return request_fail(r, SW_UNAUTHORIZED, TOKEN_REFUSAL);
    json_out_open(&r->answer, NULL, '{');
    json_out_text(&r->answer, "name", r->who.name);
    json_out_text(&r->answer, "rights", rights_names[r->who.rights]);
    if (*r->who.prefix) {
        json_out_text(&r->answer, "prefix", r->who.prefix);
        json_out_small(&r->answer, "seeds", token->token.seeds);
        json_out_small(&r->answer, "quota", TOKEN_QUOTA);
    }
    json_out_wide(&r->answer, "record", made.record);
    json_out_close(&r->answer, '}');
    return SW_OK;
}

sw_status route_whoami(request *r)
{
    r->job.on_writer = answer;
    return SW_OK;
}
