#include "daemon/routes/idempotency.h"

#include "generator/base/text.h"
#include "generator/model/names.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    INDEX_BYTES = sizeof "#1023" - 1,
    DIGEST_BYTES = 16,
    KEPT_BYTES =
        SHORT_TEXT_BYTES - INDEX_BYTES - 2 * DIGEST_BYTES - 1 /* of a key that is shortened */
};

/* The header is a quoted structured-field string, but people also send it bare. */
static char *unquote(request *r, const char *text, size_t size)
{
    char *copy = arena_allocate(&r->arena, size + 1), *to = copy;
    if (!copy)
        return NULL;
    size_t quotes = size >= 2 && text[0] == '"' && text[size - 1] == '"';
    for (size_t i = quotes; i < size - quotes; i++) {
        i += quotes && text[i] == '\\' && i < size - 2;
        *to++ = text[i];
    }
    *to = '\0';
    return copy;
}

/* Whether a quoted string is followed by parameters, or by the rest of a list. */
static bool has_more_than_a_string(const char *text)
{
    if (*text++ != '"')
        return false;
    while (*text && *text != '"')
        text += 1 + (text[0] == '\\' && text[1]);
    return *text && text[1 + strspn(text + 1, " \t")];
}

sw_status idempotency_read_header(request *r, record *out)
{
    const char *text = r->header_key;
    if (!text)
        return SW_OK;
    /* Only some releases of libmicrohttpd take off the white space that ends a header. */
    size_t whole_size = strlen(text), size = whole_size;
    while (size && (text[size - 1] == ' ' || text[size - 1] == '\t'))
        size--;
    const char *key = unquote(r, text, size);
    const char *verbatim = size < whole_size ? unquote(r, text, whole_size) : key;
    if (!key || !verbatim)
        return sw_fail_no_memory(&r->job.error);
    r->is_key_ambiguous |= has_more_than_a_string(text);
    if (r->is_key_ambiguous || verbatim != key)
        r->verbatim_key = verbatim;
    if (out->key && strcmp(out->key, key) != 0 && strcmp(out->key, verbatim) != 0)
        return request_fail(r, SW_INVALID, "'key' and the Idempotency-Key header differ: send one");
    if (!out->key)
        RECORD_SET(out, key, key);
    else if (r->verbatim_key)
        r->verbatim_key = out->key;
    return SW_OK;
}

sw_status idempotency_check_header(request *r)
{
    if (!r->is_key_ambiguous)
        return SW_OK;
    /* Passing over the rest would give one grant to requests that their sender tells apart. */
    return request_fail(r, SW_INVALID,
                        "send one Idempotency-Key header, with one string and no parameters");
}

static char *numbered(request *r, const char *key, size_t index)
{
    size_t size = strlen(key) + INDEX_BYTES + 1;
    char *text = arena_allocate(&r->arena, size);
    if (text)
        snprintf(text, size, "%s#%zu", key, index);
    return text;
}

/* The key's beginning, a tilde, and a digest of all of it. */
static void shorten(const char *key, char out[SHORT_TEXT_BYTES + 1])
{
    hash256 digest = sha256_of(NULL, 0, key, strlen(key));
    out = mempcpy(out, key, text_utf8_prefix(key, KEPT_BYTES));
    *out++ = '~';
    for (size_t i = 0; i < DIGEST_BYTES; i++)
        snprintf(out + 2 * i, 3, "%02" PRIx8, digest.bytes[i]);
}

sw_status idempotency_share_key(request *r, const char *key)
{
    RETURN_IF_ERROR(names_check_short_text("key", key, &r->job.error));
    char short_key[SHORT_TEXT_BYTES + 1] = "";
    if (strlen(key) > SHORT_TEXT_BYTES - INDEX_BYTES) {
        shorten(key, short_key);
        if (!r->verbatim_key)
            r->verbatim_key = key;
    }
    hash256 whole = {{0}};
    for (size_t i = 0; i < r->operation_count; i++)
        whole = sha256_of(&whole, sizeof whole, r->operations[i].fingerprint, FINGERPRINT_BYTES);
    bool is_used = false;
    size_t list_bytes = r->operation_count * sizeof(char *);
    if (r->verbatim_key && !(r->verbatim_keys = arena_allocate(&r->arena, list_bytes)))
        return sw_fail_no_memory(&r->job.error);
    for (size_t i = 0; i < r->operation_count; i++) {
        operation *op = &r->operations[i];
        if (r->verbatim_keys)
            r->verbatim_keys[i] = NULL;
        if (op->request.key || RECORD_HAS(&op->request, keys))
            continue;
        const char *text = numbered(r, key, i);
        if (text && strlen(text) > SHORT_TEXT_BYTES)
            text = numbered(r, short_key, i);
        if (!text || (r->verbatim_keys && !(r->verbatim_keys[i] = numbered(r, r->verbatim_key, i))))
            return sw_fail_no_memory(&r->job.error);
        /* That a key which needed no shortening is stored says nothing about the others. */
        if (r->verbatim_keys && !r->is_key_ambiguous && strcmp(r->verbatim_keys[i], text) == 0)
            r->verbatim_keys[i] = NULL;
        RECORD_SET(&op->request, key, text);
        memcpy(op->fingerprint, &whole, FINGERPRINT_BYTES);
        is_used = true;
    }
    r->is_key_ambiguous &= is_used;
    return SW_OK;
}

sw_status idempotency_settle(request *r, ledger *l)
{
    if (!r->verbatim_key)
        return SW_OK;
    const char **keys = r->verbatim_keys ? r->verbatim_keys : &r->verbatim_key;
    bool is_stored = false;
    for (size_t i = 0; i < r->operation_count && !is_stored; i++) {
        record wanted = r->operations[i].request, found;
        wanted.key = keys[i];
        ledger_forget_reads(l);
        is_stored = keys[i] && ledger_find_key(l, &wanted, &found);
    }
    if (!is_stored)
        return idempotency_check_header(r);
    for (size_t i = 0; i < r->operation_count; i++)
        if (keys[i])
            r->operations[i].request.key = keys[i];
    return SW_OK;
}
