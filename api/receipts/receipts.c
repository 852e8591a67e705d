/* A receipt file is JSON: {"format": "seedwell-receipts", "version": 2, "receipts": [...]}.
 *
 * Each receipt is a record whose key is a hash of the rest of it. That is its checksum, and it is
 * what makes a second sync harmless. A file is written once, under a name that its contents give
 * it, so tasks need no lock and no append, neither of which a shared file system can be trusted
 * with. */
#include "api/receipts/receipts.h"

#include "api/client/call.h"
#include "api/receipts/journal.h"
#include "api/receipts/known_folders.h"
#include "api/wire/record_json.h"
#include "generator/base/fail.h"
#include "generator/base/files.h"
#include "generator/base/json_out.h"
#include "generator/base/text.h"
#include "generator/proofs/sha256.h"
#include "generator/rules/request_schema.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define FORMAT "seedwell-receipts"

enum {
    VERSION = 2, /* version 1 is the same, with no `command` or `outputs` */
    MAX_FILE_BYTES = 64 << 20,
    FULL_FILE_BYTES = 16 << 20 /* a writer then starts another */
};

typedef struct short_hash {
    char hex[2 * FINGERPRINT_BYTES + 1];
} short_hash;

static short_hash to_hex(const uint8_t bytes[FINGERPRINT_BYTES])
{
    short_hash hash = {""};
    text_from_bytes(hash.hex, bytes, FINGERPRINT_BYTES);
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

/* ---- Describing ---- */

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
        if (size > DETAIL_BYTES || text_utf8_prefix(in->detail, size) < size)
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
    RETURN_IF_ERROR(names_check_short_text("the address", in->address, error));
    return names_check_short_text("the digest", in->digest ? in->digest : "", error);
}

sw_status receipts_visit_keyed(record receipt, receipt_visitor *visit, void *user, sw_error *error)
{
    short_hash key;
    sw_status status = key_of(&receipt, &key, error);
    RECORD_SET(&receipt, key, key.hex);
    return status ? status : visit(user, &receipt, error);
}

sw_status receipts_describe_run(const run_receipts *run, receipt_visitor *visit, void *user,
                                sw_error *error)
{
    for (size_t i = 0; i < run->count; i++) {
        record r = {.kind = RECORD_RECEIPT};
        generator_name name;
        RETURN_IF_ERROR(describe_holder(&run->each[i], &name, &r, error));
        RETURN_IF_ERROR(describe_work(&run->each[i], &r, error));
        if (run->command.size)
            RECORD_SET(&r, command, run->command);
        if (run->outputs.size)
            RECORD_SET(&r, outputs, run->outputs);
        RETURN_IF_ERROR(receipts_visit_keyed(r, visit, user, error));
    }
    return SW_OK;
}

sw_status receipts_describe(const sw_receipt *receipts, size_t count, receipt_visitor *visit,
                            void *user, sw_error *error)
{
    return receipts_describe_run(&(run_receipts){.each = receipts, .count = count}, visit, user,
                                 error);
}

/* ---- Writing ---- */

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

void receipts_text_add(buffer *text, const record *receipt)
{
    if (!text->size) {
        json_out_open(text, NULL, '{');
        json_out_text(text, "format", FORMAT);
        json_out_small(text, "version", VERSION);
        json_out_open(text, "receipts", '[');
    }
    json_out_open(text, NULL, '{');
    wire_write_record(text, receipt, UINT64_MAX);
    json_out_close(text, '}');
}

void receipts_text_end(buffer *text)
{
    buffer_add_text(text, "]}\n");
}

typedef struct writer {
    const char *folder;
    uint64_t ended_us;
    buffer text, path; /* of the file that is being filled; empty if there is none */
} writer;

static sw_status end_file(writer *w, sw_error *error)
{
    receipts_text_end(&w->text);
    buffer_add_text(&w->path, to_hex(sha256_of(NULL, 0, w->text.data, w->text.size).bytes).hex);
    buffer_add(&w->path, RECEIPTS_SUFFIX, sizeof RECEIPTS_SUFFIX);
    sw_status status = w->text.failed || w->path.failed ? sw_fail_no_memory(error)
                                                        : sw_receipts_prepare(w->folder, error);
    if (!status)
        status = file_write((const char *)w->path.data, 0, buffer_span(&w->text), error);
    w->text.size = w->path.size = 0;
    return status;
}

static sw_status write_receipt(void *user, const record *r, sw_error *error)
{
    writer *w = user;
    if (!w->text.size) {
        bool is_item = r->subject == SUBJECT_PLAN;
        buffer_format(&w->path, "%s/%s-%" PRIu64 "-", w->folder, is_item ? "item" : "grant",
                      is_item ? r->item : r->grant);
        if (w->ended_us)
            buffer_format(&w->path, "%" PRIu64 "-", w->ended_us);
    }
    receipts_text_add(&w->text, r);
    return w->text.failed || w->text.size >= FULL_FILE_BYTES ? end_file(w, error) : SW_OK;
}

sw_status receipts_write_run(const char *folder, const run_receipts *run, sw_error *error)
{
    writer w = {.folder = folder, .ended_us = run->ended_us};
    sw_status status = receipts_describe_run(run, write_receipt, &w, error);
    if (!status && w.text.size)
        status = end_file(&w, error);
    const char *last = "";
    for (const sw_receipt *r = run->each; !status && r < run->each + run->count; r++)
        if (r->plan && strcmp(r->plan, last) != 0)
            known_folders_add(last = r->plan, folder);
    buffer_free(&w.text);
    buffer_free(&w.path);
    return status;
}

sw_status sw_receipts_write(const char *folder, const sw_receipt *receipts, size_t count,
                            sw_error *error)
{
    return receipts_write_run(folder, &(run_receipts){.each = receipts, .count = count}, error);
}

/* ---- Reading ---- */

static sw_status read_receipt(json_t *object, receipt_visitor *visit, void *user, sw_error *error)
{
    record r;
    short_hash key;
    json_t *keep = json_array();
    sw_status status = wire_read_record(object, keep, &r, error);
    if (!status)
        status = key_of(&r, &key, error);
    if (!status && (r.kind != RECORD_RECEIPT || !r.key || strcmp(r.key, key.hex) != 0))
        status = sw_fail(error, SW_CORRUPT, "a receipt does not match its checksum");
    if (!status)
        status = visit(user, &r, error);
    json_decref(keep);
    return status;
}

static sw_status read_contents(json_t *file, receipt_visitor *visit, void *user, sw_error *error)
{
    const char *format;
    int version;
    if (json_unpack(file, "{sssi}", "format", &format, "version", &version) ||
        strcmp(format, FORMAT) != 0)
        return sw_fail(error, SW_CORRUPT, "it is truncated, damaged or no receipt file");
    if (version < 1 || version > VERSION)
        return sw_fail(error, SW_UNSUPPORTED, "it has version %d, and this build reads up to %d",
                       version, VERSION);
    const json_t *receipts = json_object_get(file, "receipts");
    sw_status status =
        json_is_array(receipts) ? SW_OK : sw_fail(error, SW_CORRUPT, "it has no list of receipts");
    for (size_t i = 0; !status && i < json_array_size(receipts); i++)
        status = read_receipt(json_array_get(receipts, i), visit, user, error);
    return status;
}

/* A last line with no end is one that its process is writing, or died writing. */
static sw_status read_journal(span rest, receipt_visitor *visit, void *user, sw_error *error)
{
    sw_status status = SW_OK;
    for (const uint8_t *end; !status && (end = memchr(rest.data, '\n', rest.size));) {
        size_t size = (size_t)(end - rest.data) + 1;
        json_t *object = json_loadb((const char *)rest.data, size, 0, NULL);
        status = object ? read_receipt(object, visit, user, error)
                        : sw_fail(error, SW_CORRUPT, "a line of it is damaged");
        json_decref(object);
        rest = (span){rest.data + size, rest.size - size};
    }
    return status;
}

bool receipts_is_journal(const char *path)
{
    const char *suffix = strrchr(path, '.');
    return suffix && strcmp(suffix, JOURNAL_SUFFIX) == 0;
}

sw_status receipts_read(const char *path, receipt_visitor *visit, void *user, sw_error *error)
{
    buffer text = {0};
    sw_status status = file_read(path, MAX_FILE_BYTES, &text, error);
    json_t *file = NULL;
    bool is_read = !status;
    if (is_read && receipts_is_journal(path)) {
        status = read_journal(buffer_span(&text), visit, user, error);
    } else if (is_read) {
        file = json_loadb((const char *)text.data, text.size, 0, NULL);
        buffer_free(&text);
        status = read_contents(file, visit, user, error);
    }
    if (is_read && status && error)
        error_set(error, status, "%s: %s", path, error->message);
    buffer_free(&text);
    json_decref(file);
    return status;
}
