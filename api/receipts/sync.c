/* Sending receipts to the daemon, from memory or from a folder.
 *
 * Files go out in groups that fill a batch. A batch is all or none, so a group that the daemon
 * refuses is sent again file by file, to find the culprits. */
#include "api/client/batches.h"
#include "api/client/queries.h"
#include "api/receipts/pack.h"
#include "api/receipts/receipts.h"
#include "api/receipts/redact.h"
#include "generator/base/fail.h"
#include "generator/base/files.h"
#include "generator/model/receipt.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static sw_status gather(void *operations, const record *receipt, sw_error *error)
{
    return batches_add(operations, receipt, error);
}

static const char *flag_of(const json_t *result)
{
    return json_string_value(json_object_get(result, "flag"));
}

/* ---- From memory ---- */

static void count_flag(void *flagged, size_t index, const json_t *result)
{
    (void)index;
    *(uint64_t *)flagged += flag_of(result) != NULL;
}

sw_status receipts_send_run(sw_client *client, const run_receipts *run, sw_sync_counts *counts,
                            sw_error *error)
{
    batches operations = {0};
    uint64_t flagged = 0;
    sw_status status = receipts_describe_run(run, gather, &operations, error);
    if (!status)
        status = batches_send(client, &operations, 0, run->count, count_flag, &flagged, error);
    if (!status) {
        counts->receipts += run->count;
        counts->flagged += flagged;
    }
    batches_release(&operations);
    return status;
}

sw_status receipts_send(sw_client *client, const sw_receipt *receipts, size_t count,
                        sw_sync_counts *counts, sw_error *error)
{
    return receipts_send_run(client, &(run_receipts){.each = receipts, .count = count}, counts,
                             error);
}

sw_status sw_receipts_send(sw_client *client, const sw_receipt *receipts, size_t count,
                           sw_error *error)
{
    return receipts_send(client, receipts, count, &(sw_sync_counts){0}, error);
}

/* ---- From a folder ---- */

typedef struct waiting_file {
    char *path;
    size_t first, end; /* its operations */
    uint64_t flagged;
    bool is_foreign; /* it speaks of a grant or a seed that this daemon did not give */
} waiting_file;

typedef struct syncer {
    sw_client *client;
    sw_sync_counts counts;
    sw_error first_refusal;
    json_t *plans;   /* may be NULL */
    bool has_missed; /* a file that was listed had gone */

    batches operations;
    waiting_file *group; /* room for BATCH_OPERATIONS */
    size_t group_size;
} syncer;

/* Whether a failure would meet the next file too. */
static bool ends_the_sync(sw_status status)
{
    return status == SW_UNAVAILABLE || status == SW_UNKNOWN || status == SW_UNAUTHORIZED ||
           status == SW_NO_MEMORY;
}

static void refuse(syncer *s, const sw_error *why)
{
    if (s->counts.refused++ == 0)
        s->first_refusal = *why;
}

/* The mark only saves work, so a folder that cannot be changed is synced all the same. A foreign
 * file gets none, since its own daemon has yet to see it, and nor does a journal, which may grow.
 */
static void accept_file(syncer *s, const waiting_file *file)
{
    s->counts.files++;
    s->counts.receipts += file->end - file->first;
    s->counts.flagged += file->flagged;
    char *marked;
    if (!file->is_foreign && !receipts_is_journal(file->path) && !receipts_is_synced(file->path) &&
        asprintf(&marked, "%s" RECEIPTS_SYNCED, file->path) >= 0) {
        (void)rename(file->path, marked);
        free(marked);
    }
}

static void note_flag(void *user, size_t index, const json_t *result)
{
    waiting_file **file = user;
    const char *flag = flag_of(result);
    while (index >= (*file)->end)
        ++*file;
    (*file)->flagged += flag != NULL;
    (*file)->is_foreign |= flag && !strcmp(flag, FLAG_OUTSIDE_GRANT);
}

/* Sends neighbours of the group. */
static sw_status send_files(syncer *s, waiting_file *files, size_t count, sw_error *why)
{
    waiting_file *heard = files;
    for (size_t i = 0; i < count; i++)
        files[i].flagged = 0;
    sw_status status = batches_send(s->client, &s->operations, files->first, files[count - 1].end,
                                    note_flag, &heard, why);
    for (size_t i = 0; !status && i < count; i++)
        accept_file(s, &files[i]);
    return status;
}

/* One plan that the daemon lacks must not hold up the others in a pack. `why` gets a refusal. */
static sw_status send_in_halves(syncer *s, size_t first, size_t end, sw_error *why)
{
    sw_status refusal = SW_OK;
    for (size_t count = end - first; first < end;) {
        count = count < end - first ? count : end - first;
        uint64_t flagged = 0;
        sw_status status = batches_send(s->client, &s->operations, first, first + count, count_flag,
                                        &flagged, why);
        if (ends_the_sync(status))
            return status;
        if (status && count > 1) {
            count /= 2;
            continue;
        }
        first += count;
        if (status) {
            refusal = status;
        } else {
            s->counts.receipts += count;
            s->counts.flagged += flagged;
            count *= 2;
        }
    }
    return refusal;
}

static void empty_group(syncer *s)
{
    while (s->group_size)
        free(s->group[--s->group_size].path);
    batches_truncate(&s->operations, 0);
}

static sw_status send_group(syncer *s, sw_error *why)
{
    sw_status together = s->group_size ? send_files(s, s->group, s->group_size, why) : SW_OK;
    if (ends_the_sync(together))
        return together;
    for (size_t i = 0; together && i < s->group_size; i++) {
        sw_status status = send_files(s, &s->group[i], 1, why);
        if (status && !ends_the_sync(status) && pack_is_pack(s->group[i].path))
            status = send_in_halves(s, s->group[i].first, s->group[i].end, why);
        if (ends_the_sync(status))
            return status;
        if (status) {
            error_set(why, status, "%s: %s", s->group[i].path, why->message);
            refuse(s, why);
        }
    }
    empty_group(s);
    return SW_OK;
}

static sw_status gather_from_file(void *user, const record *receipt, sw_error *error)
{
    syncer *s = user;
    if (s->plans && receipt->subject == SUBJECT_PLAN)
        json_object_set_new(s->plans, receipt->name, json_true());
    return redact_visit(receipt, gather, &s->operations, error);
}

static sw_status add_file(syncer *s, const char *folder, const char *name, sw_error *why)
{
    waiting_file file = {.path = path_join(folder, name), .first = batches_count(&s->operations)};
    sw_status status =
        file.path ? receipts_read(file.path, gather_from_file, s, why) : sw_fail_no_memory(why);
    if (status) {
        free(file.path);
        batches_truncate(&s->operations, file.first);
        if (ends_the_sync(status))
            return status;
        /* A file that has gone was moved by another sync, or is a journal that has ended. */
        if (status == SW_NOT_FOUND)
            s->has_missed = true;
        else
            refuse(s, why);
        return SW_OK;
    }
    file.end = batches_count(&s->operations);
    if (file.end == file.first) {
        free(file.path);
        return SW_OK;
    }
    s->group[s->group_size++] = file;
    bool is_full = s->group_size == BATCH_OPERATIONS || file.end >= BATCH_OPERATIONS ||
                   s->operations.text.size >= BATCH_BYTES;
    return is_full ? send_group(s, why) : SW_OK;
}

/* What another sync has moved is with the daemon, unless all is to be sent `again`: then the files
 * that are new in a second listing are sent too. */
static sw_status send_folder(syncer *s, const char *folder, bool again, sw_error *why)
{
    json_t *sent = json_object();
    sw_status status = SW_OK;
    do {
        s->has_missed = false;
        receipts_listing files = {0};
        status = receipts_list(folder, again, &files, why);
        for (size_t i = 0; !status && i < files.count; i++) {
            const char *name = files.entries[i]->d_name;
            if (json_object_get(sent, name))
                continue;
            status = again && json_object_set_new_nocheck(sent, name, json_null())
                         ? sw_fail_no_memory(why)
                         : add_file(s, folder, name, why);
        }
        receipts_listing_free(&files);
        if (!status)
            status = send_group(s, why);
    } while (!status && again && s->has_missed);
    json_decref(sent);
    return status;
}

sw_status receipts_send_folder(sw_client *client, const char *folder, bool again, json_t *plans,
                               sw_sync_counts *out, sw_error *error)
{
    syncer s = {
        .client = client, .plans = plans, .group = calloc(BATCH_OPERATIONS, sizeof *s.group)};
    sw_error why;
    sw_status status = s.group ? send_folder(&s, folder, again, &why) : sw_fail_no_memory(&why);
    if (!status)
        pack_folder(folder);
    empty_group(&s);
    free(s.group);
    batches_release(&s.operations);

    if (out)
        *out = s.counts;
    if (status)
        return sw_fail(error, status, "%s", why.message);
    if (s.counts.refused)
        return sw_fail(error, s.first_refusal.status,
                       "receipt files not synced: %" PRIu64 "; the first is %s", s.counts.refused,
                       s.first_refusal.message);
    return SW_OK;
}

/* A restore or a fork seals every subject, and marks those that are reopened or made after it. */
static sw_status ask_if_restored(sw_client *client, bool *out, sw_error *error)
{
    static const char *const lists[] = {"plans", "generators"};
    for (size_t i = 0; !*out && i < sizeof lists / sizeof *lists; i++) {
        json_t *page;
        RETURN_IF_ERROR(query(client, &page, error, "/v1/%s?limit=1", lists[i]));
        const json_t *first = json_array_get(json_object_get(page, lists[i]), 0);
        *out = json_is_true(json_object_get(first, "sealed")) || json_object_get(first, "restore");
        json_decref(page);
    }
    return SW_OK;
}

static bool has_synced_files(const char *folder)
{
    receipts_listing files = {0};
    bool found = false;
    receipts_list(folder, true, &files, NULL);
    for (size_t i = 0; i < files.count; i++)
        found |= receipts_is_synced(files.entries[i]->d_name);
    receipts_listing_free(&files);
    return found;
}

sw_status receipts_sync(sw_client *client, const char *folder, bool again, json_t *plans,
                        sw_sync_counts *out, sw_error *error)
{
    if (out)
        *out = (sw_sync_counts){0};
    if (!again && has_synced_files(folder))
        RETURN_IF_ERROR(ask_if_restored(client, &again, error));
    return receipts_send_folder(client, folder, again, plans, out, error);
}

sw_status sw_receipts_sync(sw_client *client, const char *folder, bool again, sw_sync_counts *out,
                           sw_error *error)
{
    return receipts_sync(client, folder, again, NULL, out, error);
}
