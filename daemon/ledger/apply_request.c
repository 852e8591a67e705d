#include "daemon/ledger/apply_request.h"

#include "daemon/ledger/key_list.h"
#include "generator/base/fail.h"
#include "generator/rules/rules.h"

#include <inttypes.h>

/* The subject, or `blank` made to stand for it. */
static const subject *find(ledger *l, const record *about, subject *blank)
{
    state_access *sa = ledger_access(l);
    const subject *s = sa->find(sa, about->subject, about->name, about->device);
    if (!s)
        subject_init(blank, about->subject, about->name, about->device);
    return s ? s : blank;
}

static void append(ledger *l, const caller *who, record *r)
{
    if (*who->name)
        RECORD_SET(r, caller, who->name);
    if (who->record)
        RECORD_SET(r, caller_record, who->record);
    ledger_append(l, r);
}

static sw_status carry_out(ledger *l, const caller *who, const subject *s, const operation *op,
                           outcome *out, buffer *result, sw_error *error)
{
    decision d;
    d.list = d.names = (buffer){0};
    sw_status status = rules_decide(ledger_access(l), who, s, &op->request, &d, error);
    if (!status)
        *out = d.unchanged ? OUTCOME_UNCHANGED : OUTCOME_WRITTEN;
    if (!status && !d.unchanged) {
        if (d.has_prior)
            append(l, who, &d.prior);
        if (op->request.key)
            RECORD_SET(&d.result, key, op->request.key);
        if (op->request.key || key_run_is(&op->request))
            RECORD_SET(&d.result, fingerprint, ((span){op->fingerprint, FINGERPRINT_BYTES}));
        append(l, who, &d.result);
        status = store_status(ledger_store(l), error);
        if (!status && result)
            buffer_add_block(result, ledger_last_bytes(l));
    }
    buffer_free(&d.list);
    buffer_free(&d.names);
    return status;
}

static sw_status find_or_default(ledger *l, const caller *who, const record *about, subject *blank,
                                 const subject **out, sw_error *error)
{
    *out = find(l, about, blank);
    if (!rules_needs_default(*out, about->kind) || who->rights < RIGHTS_DRAW)
        return SW_OK;
    operation create = {.request = {.kind = RECORD_CREATE, .subject = SUBJECT_GENERATOR}};
    record_copy_fields(&create.request, about, FIELD_BIT(name) | FIELD_BIT(device));
    outcome made;
    ledger_mark(l);
    sw_status status = carry_out(l, who, *out, &create, &made, NULL, error);
    *out = find(l, about, blank);
    return status;
}

static sw_status replay(const operation *op, const record *first, buffer *result, sw_error *error)
{
    if (first->fingerprint.size != FINGERPRINT_BYTES ||
        memcmp(first->fingerprint.data, op->fingerprint, FINGERPRINT_BYTES) != 0)
        return sw_fail(error, SW_KEY_MISMATCH,
                       "key '%s' already names another request (%s, record %" PRIu64
                       "): repeat that one exactly, or use a new key",
                       first->key, record_kind_names[first->kind], first->record);
    if (!result)
        return SW_OK;
    buffer bytes = {0};
    record_encode(first, &bytes);
    buffer_add_block(result, buffer_span(&bytes));
    result->failed |= bytes.failed;
    buffer_free(&bytes);
    return SW_OK;
}

typedef struct settling {
    const operation *op;
    key_list *list;
    sw_error *error;
} settling;

static sw_status settle_key(void *context, size_t place, const record *found)
{
    const settling *s = context;
    if (found)
        RETURN_IF_ERROR(replay(s->op, found, NULL, s->error));
    if (s->list->keys[place].first == place)
        key_list_settle(s->list, place, found);
    return SW_OK;
}

static sw_status settle_known_keys(ledger *l, const operation *op, key_list *list, sw_error *error)
{
    RETURN_IF_ERROR(ledger_find_keys(l, &op->request, settle_key, &(settling){op, list, error}));
    return list->waiting.failed ? sw_fail_no_memory(error) : store_status(ledger_store(l), error);
}

static sw_status grant_waiting_keys(ledger *l, const caller *who, const operation *op,
                                    key_list *list, sw_error *error)
{
    subject blank;
    const subject *s;
    ledger_mark(l);
    RETURN_IF_ERROR(find_or_default(l, who, &op->request, &blank, &s, error));
    operation rest = *op;
    for (rest.request.keys = buffer_span(&list->waiting); rest.request.keys.size;) {
        record made;
        RETURN_IF_ERROR(carry_out(l, who, s, &rest, &(outcome){0}, NULL, error));
        record_decode(ledger_last_bytes(l), &made);
        size_t taken = key_list_share(list, &made);
        rest.request.keys = (span){rest.request.keys.data + taken, rest.request.keys.size - taken};
        ledger_forget_reads(l);
    }
    return SW_OK;
}

static sw_status apply_list(ledger *l, const caller *who, const operation *op, outcome *out,
                            buffer *result, sw_error *error)
{
    key_list list;
    key_list_init(&list, op->request.keys);
    sw_status status = settle_known_keys(l, op, &list, error);
    *out = list.waiting.size ? OUTCOME_WRITTEN : OUTCOME_REPLAYED;
    if (!status && list.waiting.size)
        status = grant_waiting_keys(l, who, op, &list, error);
    if (!status && result)
        key_list_write(&list, result);
    key_list_release(&list);
    return status;
}

sw_status apply_request(ledger *l, const caller *who, const operation *op, outcome *out,
                        buffer *result, sw_error *error)
{
    ledger_forget_reads(l);
    if (key_run_is(&op->request))
        return apply_list(l, who, op, out, result, error);
    record first;
    if (op->request.key && ledger_find_key(l, &op->request, &first)) {
        *out = OUTCOME_REPLAYED;
        return replay(op, &first, result, error);
    }
    subject blank;
    const subject *s;
    RETURN_IF_ERROR(find_or_default(l, who, &op->request, &blank, &s, error));
    return carry_out(l, who, s, op, out, result, error);
}

sw_status apply_request_as_daemon(ledger *l, const record *request, sw_error *error)
{
    outcome ignored;
    return apply_request(l, &(caller){.rights = RIGHTS_ADMIN}, &(operation){.request = *request},
                         &ignored, NULL, error);
}

sw_status find_subject_for(ledger *l, const caller *who, subject_kind kind, const char *name,
                           const char *device, const subject **out, sw_error *error)
{
    record about = {.subject = kind};
    RECORD_SET(&about, name, name);
    if (device)
        RECORD_SET(&about, device, device);
    subject blank;
    const subject *s;
    sw_status status = find_or_default(l, who, &about, &blank, &s, error);
    if (status || s == &blank)
        return status ? status : rules_not_found(s, error);
    *out = s;
    return SW_OK;
}
