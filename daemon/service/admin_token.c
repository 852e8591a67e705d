#include "daemon/service/admin_token.h"

#include "api/wire/folder.h"
#include "daemon/ledger/apply_request.h"
#include "daemon/service/tokens.h"
#include "daemon/system/log.h"
#include "generator/rules/rules.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    SECRET_LEAST_BYTES = 32
};

/* The token in the ledger with this secret, or NULL. */
static const subject *token_of(state_access *sa, const hash256 *hash)
{
    record made;
    return tokens_find_record(sa, hash, &made) ? sa->find(sa, SUBJECT_TOKEN, made.name, NULL)
                                               : NULL;
}

static sw_status register_token(ledger *l, const hash256 *hash, sw_error *error)
{
    state_access *sa = ledger_access(l);
    char name[32] = "admin";
    for (unsigned number = 2; sa->find(sa, SUBJECT_TOKEN, name, NULL); number++)
        snprintf(name, sizeof name, "admin-%u", number);
    record request = {.kind = RECORD_TOKEN, .subject = SUBJECT_TOKEN};
    RECORD_SET(&request, name, name);
    RECORD_SET(&request, rights, rights_names[RIGHTS_ADMIN]);
    RECORD_SET(&request, sha256, ((span){hash->bytes, sizeof *hash}));
    log_line(LOG_INFO, "the token in " WIRE_TOKEN_FILE " is new, and is named '%s'", name);
    return apply_request_as_daemon(l, &request, error);
}

static sw_status replace_token(const folder *f, ledger *l, sw_error *error)
{
    state_access *sa = ledger_access(l);
    char secret[64];
    snprintf(secret, sizeof secret, "sw_%016" PRIx64 "%016" PRIx64 "%016" PRIx64, sa->random(sa),
             sa->random(sa), sa->random(sa));
    hash256 hash = sha256_of(NULL, 0, secret, strlen(secret));
    RETURN_IF_ERROR(store_status(ledger_store(l), error));
    RETURN_IF_ERROR(folder_write(f, WIRE_TOKEN_FILE, secret, error));
    return register_token(l, &hash, error);
}

static sw_status ensure(const folder *f, ledger *l, bool reopens, sw_error *error)
{
    buffer kept = {0};
    sw_status status = folder_has(f, WIRE_TOKEN_FILE)
                           ? read_small_file(folder_file(f, WIRE_TOKEN_FILE).text, &kept, error)
                           : SW_OK;
    size_t size = kept.size ? strcspn((const char *)kept.data, " \r\n") : 0;
    hash256 hash = sha256_of(NULL, 0, kept.data, size);
    buffer_free(&kept);
    if (status)
        return status;

    state_access *sa = ledger_access(l);
    const subject *token = token_of(sa, &hash);
    uint64_t restores = rules_restores(sa, SUBJECT_TOKEN);
    /* One that the ledger does not know may be of its lost records. */
    bool is_sealed = token ? rules_is_sealed(token, restores) : restores;
    /* Its name may have gone to another token since. */
    bool is_revoked =
        token && (token->retired || memcmp(&token->token.sha256, &hash, sizeof hash) != 0);
    if (size < SECRET_LEAST_BYTES || is_revoked || (is_sealed && !reopens))
        return replace_token(f, l, error);
    if (!token)
        return register_token(l, &hash, error);
    record request = {.kind = RECORD_REOPEN, .subject = SUBJECT_TOKEN};
    RECORD_SET(&request, name, token->name);
    return apply_request_as_daemon(l, &request, error);
}

void admin_token_ensure(const folder *f, ledger *l, bool reopens)
{
    sw_error error;
    if (ensure(f, l, reopens, &error))
        store_fail(ledger_store(l), error.status, "%s", error.message);
}
