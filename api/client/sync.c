/* Syncing a folder of receipts. Files go out in groups that fill a batch. A batch is all or none,
 * so a group that the daemon refuses is sent again file by file, to find the culprits. */
#include "fail.h"
#include "files.h"
#include "receipts.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define SYNCED_MARK ".synced"

typedef struct syncer {
    sw_client *client;
    const char *folder;
    sw_sync_counts counts;
    sw_error first_refusal;

    json_t *group; /* each waiting file's name, and its operations */
    size_t group_operations, group_bytes;
} syncer;

static bool ends_with(const char *name, const char *suffix)
{
    size_t size = strlen(name), suffix_size = strlen(suffix);
    return size >= suffix_size && !strcmp(name + size - suffix_size, suffix);
}

static int is_new(const struct dirent *entry)
{
    return *entry->d_name != '.' && ends_with(entry->d_name, RECEIPTS_SUFFIX);
}

static int is_new_or_synced(const struct dirent *entry)
{
    return is_new(entry) || ends_with(entry->d_name, RECEIPTS_SUFFIX SYNCED_MARK);
}

/* Whether a failure would meet the next file too. */
static bool ends_the_sync(sw_status status)
{
    return status == SW_UNAVAILABLE || status == SW_UNKNOWN || status == SW_UNAUTHORIZED ||
           status == SW_NO_MEMORY;
}

static void refuse(syncer *s, const char *name, const sw_error *why)
{
    if (s->counts.refused++ == 0)
        error_set(&s->first_refusal, why->status, "%s/%s: %s", s->folder, name, why->message);
}

/* The mark only saves work, so a folder that cannot be changed is synced all the same. */
static void mark_synced(syncer *s, const char *name)
{
    s->counts.files++;
    char *path = path_join(s->folder, name), *marked;
    if (path && !ends_with(name, SYNCED_MARK) && asprintf(&marked, "%s" SYNCED_MARK, path) >= 0) {
        (void)rename(path, marked);
        free(marked);
    }
    free(path);
}

static sw_status send_group(syncer *s, sw_error *why)
{
    const char *name;
    json_t *all = json_array(), *operations;
    sw_status together = SW_OK;
    json_object_foreach (s->group, name, operations)
        if (json_array_extend(all, operations))
            together = sw_fail_no_memory(why);
    if (!together)
        together = receipts_send(s->client, all, &s->counts, why);
    json_decref(all);
    if (ends_the_sync(together))
        return together;

    json_object_foreach (s->group, name, operations) {
        sw_status status = together ? receipts_send(s->client, operations, &s->counts, why) : SW_OK;
        if (ends_the_sync(status))
            return status;
        if (status)
            refuse(s, name, why);
        else
            mark_synced(s, name);
    }
    json_object_clear(s->group);
    s->group_operations = s->group_bytes = 0;
    return SW_OK;
}

static sw_status add_file(syncer *s, const char *name, sw_error *why)
{
    buffer text = {0};
    json_t *operations = NULL;
    char *path = path_join(s->folder, name);
    sw_status status =
        path ? file_read(path, RECEIPTS_FILE_BYTES, &text, why) : sw_fail_no_memory(why);
    if (!status)
        status = receipts_read(buffer_span(&text), &operations, why);
    if (!status) {
        s->group_operations += json_array_size(operations);
        s->group_bytes += text.size;
        if (json_object_set_new_nocheck(s->group, name, operations))
            status = sw_fail_no_memory(why);
    }
    free(path);
    buffer_free(&text);
    if (ends_the_sync(status))
        return status;
    /* A file that has gone was marked by another sync. */
    if (status && status != SW_NOT_FOUND)
        refuse(s, name, why);
    bool full = s->group_operations >= BATCH_OPERATIONS || s->group_bytes >= BATCH_BYTES;
    return full ? send_group(s, why) : SW_OK;
}

sw_status sw_receipts_sync(sw_client *client, const char *folder, bool again, sw_sync_counts *out,
                           sw_error *error)
{
    if (out)
        *out = (sw_sync_counts){0};
    struct dirent **entries;
    int count = scandir(folder, &entries, again ? is_new_or_synced : is_new, versionsort);
    if (count < 0) {
        sw_status status = errno == ENOENT ? SW_NOT_FOUND : SW_IO;
        return sw_fail(error, status, "cannot read the folder %s: %s", folder, strerror(errno));
    }
    syncer s = {.client = client, .folder = folder, .group = json_object()};
    sw_error why;
    sw_status status = SW_OK;
    for (int i = 0; i < count; i++) {
        if (!status)
            status = add_file(&s, entries[i]->d_name, &why);
        free(entries[i]);
    }
    free(entries);
    if (!status)
        status = send_group(&s, &why);
    json_decref(s.group);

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
