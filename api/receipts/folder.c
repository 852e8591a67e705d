/* Reading a whole folder while tasks add files, and syncs rename and pack them.
 *
 * A receipt that moves is in its new file before the old one goes, but one listing may miss both.
 * So the folder is listed again until a listing shows that nothing has moved. */
#include "api/receipts/receipts.h"
#include "generator/base/fail.h"
#include "generator/base/files.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>

typedef struct reader {
    receipt_visitor *visit;
    void *user;
    json_t *names, *keys; /* sets of what has been read */
    bool has_moved, has_visitor_failed;
    sw_error first_fault;
} reader;

static sw_status visit_once(void *user, const record *receipt, sw_error *error)
{
    reader *r = user;
    if (json_object_get(r->keys, receipt->key))
        return SW_OK;
    sw_status status = json_object_set_new(r->keys, receipt->key, json_null())
                           ? sw_fail_no_memory(error)
                           : r->visit(r->user, receipt, error);
    r->has_visitor_failed = status != SW_OK;
    return status;
}

static sw_status read_file(reader *r, const char *folder, const char *name, sw_error *error)
{
    if (json_object_get(r->names, name))
        return SW_OK;
    char *path = path_join(folder, name);
    sw_error why;
    sw_status status = !path || json_object_set_new_nocheck(r->names, name, json_null())
                           ? sw_fail_no_memory(&why)
                           : receipts_read(path, visit_once, r, &why);
    free(path);
    if (r->has_visitor_failed || status == SW_NO_MEMORY)
        return sw_fail(error, status, "%s", why.message);
    r->has_moved |= status == SW_NOT_FOUND || receipts_is_synced(name);
    if (status == SW_IO ? r->first_fault.status != SW_IO
                        : status && status != SW_NOT_FOUND && !r->first_fault.status)
        error_set(&r->first_fault, status == SW_IO ? SW_IO : SW_CORRUPT, "%s", why.message);
    return SW_OK;
}

static sw_status read_listing(reader *r, const char *folder, sw_error *error)
{
    receipts_listing files;
    RETURN_IF_ERROR(receipts_list(folder, true, &files, error));
    sw_status status = SW_OK;
    for (size_t i = 0; !status && i < files.count; i++)
        status = read_file(r, folder, files.entries[i]->d_name, error);
    receipts_listing_free(&files);
    return status;
}

sw_status receipts_read_folder(const char *folder, receipt_visitor *visit, void *user,
                               sw_error *error)
{
    reader r = {.visit = visit, .user = user, .names = json_object(), .keys = json_object()};
    sw_status status = read_listing(&r, folder, error);
    for (r.has_moved = true; !status && r.has_moved;) {
        r.has_moved = false;
        status = read_listing(&r, folder, error);
    }
    json_decref(r.names);
    json_decref(r.keys);
    return status || !r.first_fault.status
               ? status
               : sw_fail(error, r.first_fault.status, "%s", r.first_fault.message);
}

/* ---- Listing ---- */

static bool ends_with(const char *name, const char *suffix)
{
    size_t size = strlen(name), suffix_size = strlen(suffix);
    return size >= suffix_size && !strcmp(name + size - suffix_size, suffix);
}

bool receipts_is_synced(const char *path)
{
    return ends_with(path, RECEIPTS_SUFFIX RECEIPTS_SYNCED);
}

static int is_new(const struct dirent *entry)
{
    return *entry->d_name != '.' &&
           (ends_with(entry->d_name, RECEIPTS_SUFFIX) || receipts_is_journal(entry->d_name));
}

static int is_new_or_synced(const struct dirent *entry)
{
    return is_new(entry) || receipts_is_synced(entry->d_name);
}

sw_status receipts_list(const char *folder, bool with_synced, receipts_listing *out,
                        sw_error *error)
{
    int count =
        scandir(folder, &out->entries, with_synced ? is_new_or_synced : is_new, versionsort);
    if (count < 0) {
        sw_status status = errno == ENOENT ? SW_NOT_FOUND : SW_IO;
        return sw_fail(error, status, "cannot read the folder %s: %s", folder, strerror(errno));
    }
    out->count = (size_t)count;
    return SW_OK;
}

void receipts_listing_free(receipts_listing *listing)
{
    while (listing->count)
        free(listing->entries[--listing->count]);
    free(listing->entries);
}

bool receipts_has_unsynced(const char *folder)
{
    receipts_listing files = {0};
    bool found = false;
    receipts_list(folder, false, &files, NULL);
    for (size_t i = 0; i < files.count; i++)
        found |= !receipts_is_journal(files.entries[i]->d_name);
    receipts_listing_free(&files);
    return found;
}
