/* A folder is the symbolic link receipts/PLAN/HASH in the user's cache, named by the hash of its
 * path. Making a link is atomic on any file system, so tasks on many hosts need no lock. */
#include "api/receipts/known_folders.h"

#include "api/client/net/settings.h"
#include "api/launchers/paths.h"
#include "generator/base/fail.h"
#include "generator/base/files.h"
#include "generator/base/hash_table.h"
#include "generator/base/text.h"
#include "generator/model/names.h"
#include "generator/proofs/sha256.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define LINKS "receipts"

typedef struct folder_link {
    char *path, *target;
} folder_link;

/* `path` is NULL if there is no place for the link. Free both. */
static folder_link link_for(const char *plan, const char *folder)
{
    folder_link link = {0};
    char *cache = settings_cache_folder(), tag[17] = "";
    uint64_t mount;
    buffer real = {0};
    if (cache && !names_check_name("", plan, NULL) && !paths_resolve(folder, &real, &mount, NULL)) {
        text_from_bytes(tag, sha256_of(NULL, 0, real.data, real.size).bytes, sizeof tag / 2);
        if (asprintf(&link.path, "%s/" LINKS "/%s/%s", cache, plan, tag) < 0)
            link.path = NULL;
    }
    link.target = (char *)real.data;
    free(cache);
    return link;
}

static bool exists(const folder_link *link)
{
    return link->path && !lstat(link->path, &(struct stat){0});
}

void known_folders_add(const char *plan, const char *folder)
{
    folder_link link = link_for(plan, folder);
    if (link.path && !exists(&link)) {
        char *slash = strrchr(link.path, '/');
        *slash = 0;
        file_make_folders(link.path, FILE_PRIVATE | FILE_UNSYNCED, NULL);
        *slash = '/';
        (void)!symlink(link.target, link.path);
    }
    free(link.path);
    free(link.target);
}

bool known_folders_has(const char *plan, const char *folder)
{
    folder_link link = link_for(plan, folder);
    bool has = exists(&link);
    free(link.path);
    free(link.target);
    return has;
}

/* ---- Visiting ---- */

typedef struct walk {
    folder_visitor *visit;
    void *user;
    table visited; /* by the names of links, since many plans may share a folder */
} walk;

/* Calls `visit` with the path of each entry whose name starts with `prefix`. */
static sw_status each_entry(const char *folder, const char *prefix, folder_visitor *visit, walk *w,
                            sw_error *error)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return SW_OK;
    sw_status status = SW_OK;
    for (const struct dirent *entry; !status && (entry = readdir(listing));) {
        if (*entry->d_name == '.' || !names_has_prefix(entry->d_name, prefix))
            continue;
        char *path = path_join(folder, entry->d_name);
        status = path ? visit(w, path, error) : sw_fail_no_memory(error);
        free(path);
    }
    closedir(listing);
    return status;
}

static sw_status visit_link(void *user, const char *link, sw_error *error)
{
    walk *w = user;
    bool *is_visited = table_get(&w->visited, text_span(basename(link)), sizeof *is_visited);
    if (!is_visited)
        return sw_fail_no_memory(error);
    char *folder = *is_visited ? NULL : realpath(link, NULL);
    *is_visited = true;
    sw_status status = folder ? w->visit(w->user, folder, error) : SW_OK;
    free(folder);
    return status;
}

static sw_status visit_plan(void *user, const char *links, sw_error *error)
{
    return each_entry(links, "", visit_link, user, error);
}

sw_status known_folders_visit(const char *name, bool is_prefix, folder_visitor *visit, void *user,
                              sw_error *error)
{
    char *cache = settings_cache_folder(), *path;
    if (!cache)
        return SW_OK;
    int size = asprintf(&path, "%s/" LINKS "/%s", cache, is_prefix ? "" : name);
    free(cache);
    if (size < 0)
        return sw_fail_no_memory(error);
    walk w = {.visit = visit, .user = user};
    sw_status status =
        is_prefix ? each_entry(path, name, visit_plan, &w, error) : visit_plan(&w, path, error);
    table_free(&w.visited, NULL);
    free(path);
    return status;
}
