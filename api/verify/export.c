/* Writes a bundle from the daemon's pages, in bounded memory. */
#include "api/client/queries.h"
#include "api/verify/bundle_file.h"
#include "api/verify/meter.h"

#include "api/client/call.h"
#include "api/client/net/transport.h"
#include "api/client/overwrite.h"
#include "api/wire/record_json.h"
#include "generator/base/entropy.h"
#include "generator/base/fail.h"
#include "generator/base/files.h"
#include "generator/base/json_out.h"

#include <inttypes.h>
#include <openssl/evp.h>

enum {
    /* For a prefix, one request may have the daemon read the whole ledger. This is a tenth of the
     * rate at which it does that when it is idle. */
    SCANNED_PER_MS = 200,
    LONGEST_SCAN_MS = 1 << 30
};

typedef struct exporter {
    sw_client *client;
    uint32_t scan_ms;
    reply export;
    uint64_t size; /* of the checkpoint */
    bundle_place at;
    file_draft draft;
    buffer frame, pending;
} exporter;

static sw_status bad_answer(sw_error *error)
{
    return sw_fail(error, SW_CORRUPT, "the daemon's answer is no part of a bundle");
}

/* ---- Choosing the scope ---- */

static sw_status find_kind(sw_client *client, const char *name, const char **out, sw_error *error)
{
    static const subject_kind kinds[] = {SUBJECT_GENERATOR, SUBJECT_PLAN, SUBJECT_POOL};
    *out = NULL;
    for (size_t i = 0; i < (strchr(name, '/') ? 1 : sizeof kinds / sizeof *kinds); i++) {
        sw_error why;
        const char *kind = subject_kind_names[kinds[i]];
        /* All teams share the default pool, so that name means a generator. */
        if (kinds[i] == SUBJECT_POOL && strcmp(name, DEFAULT_NAME) == 0)
            continue;
        sw_status status =
            call_send(client, &(call){"GET", kinds[i], name, NULL, {0}, 0}, NULL, NULL, &why);
        if (status && status != SW_NOT_FOUND)
            return sw_fail(error, status, "%s", why.message);
        if (!status && *out)
            return sw_fail(error, SW_CONFLICT, "'%s' is both a %s and a %s: say --%s or --%s", name,
                           *out, kind, *out, kind);
        *out = status ? *out : kind;
    }
    return *out ? SW_OK
                : sw_fail(error, SW_NOT_FOUND,
                          "there is no generator, plan or pool '%s'. A generator that is not the "
                          "CPU's is NAME/DEVICE, and --prefix takes the start of names",
                          name);
}

static sw_status allow_for_scans(exporter *e, sw_error *error)
{
    json_t *head = NULL;
    uint64_t size = 0;
    sw_status status = query(e->client, &head, error, "/v1/checkpoint");
    if (!status)
        status = wire_read_number(json_object_get(head, "size"), "size", &size, error);
    json_decref(head);
    e->scan_ms = size / SCANNED_PER_MS < LONGEST_SCAN_MS ? size / SCANNED_PER_MS : LONGEST_SCAN_MS;
    return status;
}

static sw_status post_export(exporter *e, const char *kind, const char *name, json_t **out,
                             sw_error *error)
{
    char key[FRESH_KEY_BYTES];
    RETURN_IF_ERROR(entropy_hex(key, sizeof key, error));
    buffer body = {0};
    json_out_open(&body, NULL, '{');
    json_out_text(&body, "key", key);
    if (name)
        json_out_text(&body, kind, name);
    json_out_close(&body, '}');
    message m = {"POST", "/v1/exports", buffer_span(&body), key, .work_ms = e->scan_ms};
    sw_status status =
        body.failed ? sw_fail_no_memory(error) : call_exchange(e->client, &m, NULL, out, error);
    buffer_free(&body);
    return status;
}

static sw_status record_export(exporter *e, const sw_export_options *o, sw_error *error)
{
    if (!!o->name + !!o->generator + !!o->plan + !!o->pool + !!o->prefix > 1)
        return sw_fail(error, SW_INVALID, "an export takes one name, or one prefix");
    const char *name = o->name        ? o->name
                       : o->generator ? o->generator
                       : o->plan      ? o->plan
                       : o->pool      ? o->pool
                                      : o->prefix;
    const char *kind = o->generator ? "generator" : o->plan ? "plan" : o->pool ? "pool" : "prefix";
    json_t *answer = NULL;
    RETURN_IF_ERROR(o->name     ? find_kind(e->client, name, &kind, error)
                    : o->prefix ? allow_for_scans(e, error)
                                : SW_OK);
    RETURN_IF_ERROR(post_export(e, kind, name, &answer, error));
    /* The checkpoint's key is text here, and bytes in a record. */
    json_object_del(answer, "public_key");
    return reply_read(answer, FIELD_BIT(record) | FIELD_BIT(count), &e->export, error);
}

/* ---- Writing ---- */

static void end_frame(exporter *e)
{
    e->pending.failed |= e->frame.failed;
    bundle_add_frame(&e->pending, buffer_span(&e->frame));
    e->frame.size = 0;
}

static sw_status add_proof(exporter *e, uint64_t old_size, buffer *out, sw_error *error)
{
    json_t *answer = NULL;
    sw_status status =
        query(e->client, &answer, error,
              "/v1/proofs/consistency?old_size=%" PRIu64 "&size=%" PRIu64, old_size, e->size);
    const json_t *hashes = json_object_get(answer, "hashes");
    for (size_t i = 0; !status && i < json_array_size(hashes); i++) {
        const json_t *base64 = json_array_get(hashes, i);
        uint8_t padded[sizeof(hash256) + 1];
        const int length = sizeof padded / 3 * 4;
        if (json_string_length(base64) != (size_t)length ||
            EVP_DecodeBlock(padded, (const uint8_t *)json_string_value(base64), length) < 0)
            status = bad_answer(error);
        else
            buffer_add(out, padded, sizeof(hash256));
    }
    json_decref(answer);
    return status;
}

/* One that the ledger does not extend goes in all the same: the bundle is then the evidence. */
static sw_status add_earlier(exporter *e, span notes, sw_error *error)
{
    sw_status status = SW_OK;
    buffer proof = {0};
    checkpoint kept;
    for (span note; !status && span_take_block(&notes, &note); proof.size = 0) {
        if (!(status = checkpoint_parse(note, &kept, error)) && kept.size <= e->size)
            status = add_proof(e, kept.size, &proof, error);
        buffer_add_block(&e->frame, note);
        buffer_add_block(&e->frame, buffer_span(&proof));
    }
    e->frame.failed |= proof.failed;
    buffer_free(&proof);
    end_frame(e);
    return status;
}

static sw_status add_header(exporter *e, span earlier_notes, sw_error *error)
{
    const char *note = json_string_value(json_object_get(e->export.json, "checkpoint"));
    if (!note)
        return bad_answer(error);
    e->size = e->export.fields.record + 1;
    buffer_add_text(&e->pending, BUNDLE_MAGIC);
    buffer_add_text(&e->frame, note);
    end_frame(e);
    return add_earlier(e, earlier_notes, error);
}

static sw_status add_item(exporter *e, span *page, sw_error *error)
{
    if (e->at.items == PROOF_INTERVAL) {
        e->at.items = 0;
        buffer_add(&e->frame, &(uint8_t){BUNDLE_TAG_PROOF}, 1);
        RETURN_IF_ERROR(add_proof(e, e->at.leaf, &e->frame, error));
        end_frame(e);
    }
    uint8_t tag = page->data[0];
    span rest = {page->data + 1, page->size - 1}, bytes = {rest.data, sizeof(hash256)};
    if (tag == BUNDLE_TAG_RECORD ? !span_take_block(&rest, &bytes)
                                 : tag - BUNDLE_TAG_NODE >= 64 || rest.size < bytes.size)
        return bad_answer(error);
    const uint8_t *end = bytes.data + bytes.size;
    *page = (span){end, page->size - (size_t)(end - page->data)};
    buffer_add(&e->frame, &tag, 1);
    buffer_add(&e->frame, bytes.data, bytes.size);
    end_frame(e);
    e->at.items++;
    e->at.leaf += tag == BUNDLE_TAG_RECORD ? 1 : UINT64_C(1) << (tag - BUNDLE_TAG_NODE);
    return SW_OK;
}

static sw_status add_page(exporter *e, sw_error *error)
{
    char path[80];
    snprintf(path, sizeof path, "/v1/exports/%" PRIu64 "?from=%" PRIu64, e->size - 1, e->at.leaf);
    buffer answer = {0};
    sw_status status =
        transport_send(e->client, &(message){.method = "GET", .path = path, .work_ms = e->scan_ms},
                       &answer, error);
    span page = buffer_span(&answer);
    uint64_t next = 0;
    if (!status && (!span_take_varint(&page, &next) || next <= e->at.leaf))
        status = bad_answer(error);
    while (!status && page.size)
        status = add_item(e, &page, error);
    buffer_free(&answer);
    if (status)
        return status;
    if (e->at.leaf != next)
        return bad_answer(error);
    if (e->pending.failed)
        return sw_fail_no_memory(error);
    status = file_draft_add(&e->draft, buffer_span(&e->pending), error);
    e->at.byte += e->pending.size;
    e->pending.size = 0;
    return status;
}

/* Gives each as a block. */
static sw_status load_notes(const sw_export_options *o, buffer *out, sw_error *error)
{
    sw_status status = SW_OK;
    for (size_t i = 0; !status && i < o->checkpoint_count; i++) {
        buffer note = {0};
        status = bundle_load_checkpoint(o->checkpoints[i], &note, &(checkpoint){0}, error);
        buffer_add_block(out, buffer_span(&note));
        buffer_free(&note);
    }
    return !status && out->failed ? sw_fail_no_memory(error) : status;
}

sw_status sw_export(sw_client *client, const sw_export_options *options, const char *path,
                    sw_exported *out, sw_error *error)
{
    exporter e = {.client = client};
    buffer notes = {0};
    sw_status status;
    if (!(status = overwrite_check(path, FILE_OF_BUNDLE, error)) &&
        !(status = file_draft_open(path, 0, &e.draft, error)) &&
        !(status = load_notes(options, &notes, error)) &&
        !(status = record_export(&e, options, error)))
        status = add_header(&e, buffer_span(&notes), error);
    while (!status && e.at.leaf < e.size)
        if (!(status = add_page(&e, error)))
            status = meter_show(&options->meter, e.at.leaf, e.size, error);
    if (!status && !(status = file_draft_commit(&e.draft, error)) && out)
        *out = (sw_exported){e.size - 1, e.export.fields.count, e.at.byte};
    file_draft_close(&e.draft);
    reply_free(&e.export);
    buffer_free(&notes);
    buffer_free(&e.frame);
    buffer_free(&e.pending);
    return status;
}
