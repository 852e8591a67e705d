/* A receipt file is JSON: {"format": "seedwell-receipts", "version": 1, "receipts": [...]}.
 *
 * Each receipt is a record whose key is a hash of the rest of it. That is its checksum, and it is
 * what makes a second sync harmless. A file is written once, under a name that its contents give
 * it, so tasks need no lock and no append, neither of which a shared file system can be trusted
 * with. */
#include "receipts.h"

#include "call.h"
#include "fail.h"
#include "files.h"
#include "json_out.h"
#include "ledger/sha256.h"
#include "record_json.h"
#include "text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define FORMAT "seedwell-receipts"

enum {
    VERSION = 1,
    MAX_DETAIL_BYTES = 256 << 10
};

typedef struct short_hash {
    char hex[2 * FINGERPRINT_BYTES + 1];
} short_hash;

static short_hash to_hex(const uint8_t bytes[FINGERPRINT_BYTES])
{
    short_hash hash;
    for (size_t i = 0; i < FINGERPRINT_BYTES; i++)
        snprintf(hash.hex + 2 * i, 3, "%02x", bytes[i]);
    return hash;
}

static sw_status key_of(const record *r, short_hash *out, sw_error *error)
{
    buffer scratch = {0};
    uint8_t bytes[FINGERPRINT_BYTES];
    bool made = record_fingerprint(r, &scratch, bytes);
    buffer_free(&scratch);
    *out = to_hex(bytes);
    return made ? SW_OK : sw_fail_no_memory(error);
}

/* ---- Writing ---- */

static sw_status describe_holder(const sw_receipt *in, generator_name *name, record *r,
                                 sw_error *error)
{
    if (!in->plan == !in->generator)
        return sw_fail(error, SW_INVALID, "a receipt needs either a plan or a generator");
    if (in->plan) {
        r->subject = SUBJECT_PLAN;
        RECORD_SET(r, name, in->plan);
        RECORD_SET(r, item, in->item);
        return names_check_name("the plan's name", in->plan, error);
    }
    r->subject = SUBJECT_GENERATOR;
    RECORD_SET(r, name, name->name);
    RECORD_SET(r, device, name->device);
    RECORD_SET(r, grant, in->grant);
    return generator_name_parse(in->generator, name, error);
}

static sw_status describe_work(const sw_receipt *in, record *r, sw_error *error)
{
    RECORD_SET(r, seed, in->seed);
    if (in->detail) {
        size_t size = strlen(in->detail);
        if (size > MAX_DETAIL_BYTES || text_utf8_prefix(in->detail, size) < size)
            return sw_fail(error, SW_INVALID, "a receipt's detail must be UTF-8, up to 256 KiB");
        RECORD_SET(r, detail, in->detail);
    }
    if (!in->address) {
        RECORD_SET(r, exit_status, in->exit_status);
        return SW_OK;
    }
    RECORD_SET(r, offset, in->offset);
    RECORD_SET(r, increment, in->increment);
    RECORD_SET(r, address, in->address);
    RECORD_SET(r, digest, in->digest);
    sw_status status = names_check_line("the address", in->address, error);
    return status ? status : names_check_line("the digest", in->digest ? in->digest : "", error);
}

static sw_status write_receipt(const sw_receipt *in, buffer *out, sw_error *error)
{
    record r = {.kind = RECORD_RECEIPT};
    generator_name name;
    short_hash key;
    sw_status status = describe_holder(in, &name, &r, error);
    if (!status)
        status = describe_work(in, &r, error);
    if (!status)
        status = key_of(&r, &key, error);
    if (status)
        return status;
    RECORD_SET(&r, key, key.hex);
    json_out_open(out, NULL, '{');
    wire_write_record(out, &r, UINT64_MAX);
    json_out_close(out, '}');
    return SW_OK;
}

static sw_status write_contents(const sw_receipt *receipts, size_t count, buffer *out,
                                sw_error *error)
{
    sw_status status = SW_OK;
    json_out_open(out, NULL, '{');
    json_out_text(out, "format", FORMAT);
    json_out_small(out, "version", VERSION);
    json_out_open(out, "receipts", '[');
    for (size_t i = 0; i < count && !status; i++)
        status = write_receipt(&receipts[i], out, error);
    json_out_close(out, ']');
    json_out_close(out, '}');
    buffer_add_text(out, "\n");
    if (!status && out->size > RECEIPTS_FILE_BYTES)
        return sw_fail(error, SW_TOO_LARGE, "one file holds at most 64 MiB of receipts");
    return !status && out->failed ? sw_fail_no_memory(error) : status;
}

sw_status sw_receipts_prepare(const char *folder, sw_error *error)
{
    char *inside = path_join(folder, ".");
    if (!inside)
        return sw_fail_no_memory(error);
    bool usable = (!mkdir(folder, 0777) || errno == EEXIST) && !access(inside, W_OK | X_OK);
    sw_status status =
        usable ? SW_OK
               : sw_fail(error, SW_IO, "cannot leave receipts in %s: %s", folder, strerror(errno));
    free(inside);
    return status;
}

sw_status sw_receipts_write(const char *folder, const sw_receipt *receipts, size_t count,
                            sw_error *error)
{
    if (!count)
        return SW_OK;
    buffer text = {0}, path = {0};
    sw_status status = write_contents(receipts, count, &text, error);
    if (!status)
        status = sw_receipts_prepare(folder, error);
    if (!status) {
        buffer_format(&path, "%s/%s-%" PRIu64 "-%s" RECEIPTS_SUFFIX, folder,
                      receipts->plan ? "item" : "grant",
                      receipts->plan ? receipts->item : receipts->grant,
                      to_hex(sha256_of(NULL, 0, text.data, text.size).bytes).hex);
        buffer_add(&path, "", 1);
        status = path.failed ? sw_fail_no_memory(error)
                             : file_write((const char *)path.data, 0, buffer_span(&text), error);
    }
    buffer_free(&text);
    buffer_free(&path);
    return status;
}

/* ---- Reading and sending ---- */

/* Checks a receipt against its key, and makes it an operation of a batch. */
static sw_status to_operation(json_t *receipt, sw_error *error)
{
    record r;
    short_hash key;
    json_t *keep = json_array();
    sw_status status = wire_read_record(receipt, keep, &r, error);
    if (!status)
        status = key_of(&r, &key, error);
    if (!status && (r.kind != RECORD_RECEIPT || !r.key || strcmp(r.key, key.hex) != 0))
        status = sw_fail(error, SW_CORRUPT, "a receipt does not match its checksum");
    json_decref(keep);
    json_object_del(receipt, "kind");
    json_object_del(receipt, "subject");
    if (!status && json_object_set_new(receipt, "op", json_string("receipt")))
        status = sw_fail_no_memory(error);
    return status;
}

sw_status receipts_read(span text, json_t **out, sw_error *error)
{
    json_t *file = json_loadb((const char *)text.data, text.size, 0, NULL), *receipts = NULL;
    const char *format;
    int version;
    sw_status status = SW_OK;
    if (json_unpack(file, "{sssi}", "format", &format, "version", &version) ||
        strcmp(format, FORMAT) != 0)
        status = sw_fail(error, SW_CORRUPT, "it is truncated, damaged or no receipt file");
    else if (version != VERSION)
        status = sw_fail(error, SW_UNSUPPORTED, "it has version %d, and this build reads %d",
                         version, VERSION);
    else if (!json_is_array(receipts = json_object_get(file, "receipts")))
        status = sw_fail(error, SW_CORRUPT, "it has no list of receipts");
    for (size_t i = 0; !status && i < json_array_size(receipts); i++)
        status = to_operation(json_array_get(receipts, i), error);
    if (!status)
        *out = json_incref(receipts);
    json_decref(file);
    return status;
}

/* Sends as many operations from `*next` on as one batch holds, and moves `*next` past them. */
static sw_status send_batch(sw_client *client, const json_t *operations, size_t *next,
                            uint64_t *flagged, sw_error *error)
{
    json_t *batch = json_array(), *body = json_pack("{so}", "operations", batch), *answer = NULL;
    sw_status status = body ? SW_OK : sw_fail_no_memory(error);
    for (size_t bytes = 0, count = 0;
         !status && *next < json_array_size(operations) && count < BATCH_OPERATIONS; count++) {
        json_t *operation = json_array_get(operations, *next);
        bytes += json_dumpb(operation, NULL, 0, JSON_COMPACT) + 1;
        if (count && bytes > BATCH_BYTES)
            break;
        if (json_array_append(batch, operation))
            status = sw_fail_no_memory(error);
        ++*next;
    }
    if (!status)
        status = call_json(client, "POST", "/v1/batch", body, NULL, &answer, error);
    const json_t *results = json_object_get(answer, "results");
    if (!status && json_array_size(results) != json_array_size(batch))
        status = sw_fail(error, SW_CORRUPT, "the daemon's answer does not cover the receipts");
    for (size_t i = 0; i < json_array_size(results); i++)
        *flagged += json_object_get(json_array_get(results, i), "flag") != NULL;
    json_decref(answer);
    json_decref(body);
    return status;
}

sw_status receipts_send(sw_client *client, const json_t *operations, sw_sync_counts *counts,
                        sw_error *error)
{
    sw_status status = SW_OK;
    uint64_t flagged = 0;
    for (size_t next = 0; !status && next < json_array_size(operations);)
        status = send_batch(client, operations, &next, &flagged, error);
    if (!status) {
        counts->receipts += json_array_size(operations);
        counts->flagged += flagged;
    }
    return status;
}

sw_status sw_receipts_send(sw_client *client, const sw_receipt *receipts, size_t count,
                           sw_error *error)
{
    return receipts_send_counted(client, receipts, count, &(sw_sync_counts){0}, error);
}

sw_status receipts_send_counted(sw_client *client, const sw_receipt *receipts, size_t count,
                                sw_sync_counts *counts, sw_error *error)
{
    buffer text = {0};
    json_t *operations = NULL;
    sw_status status = write_contents(receipts, count, &text, error);
    if (!status)
        status = receipts_read(buffer_span(&text), &operations, error);
    if (!status)
        status = receipts_send(client, operations, counts, error);
    json_decref(operations);
    buffer_free(&text);
    return status;
}
