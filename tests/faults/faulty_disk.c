/* A SQLite VFS that knows what a power cut would leave, and that fails on request.
 *
 * A sync copies what was written to FILE.durable, in place of a real sync. To cut the power, a test
 * kills the daemon and takes each sector from either file. FAIL_WRITE, FAIL_FULL and FAIL_SYNC fail
 * a call, and KILL_AT_SYNC ends the process before one. WEAKEN_SYNC=1 runs SQLite with
 * synchronous=NORMAL, which the tests must catch. */
#include "faulty.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sqlite3.h>
#include <string.h>
#include <unistd.h>

/* Follows the real VFS's own file, whose methods we replace in part. */
typedef struct watched {
    const char *path;
    const sqlite3_io_methods *real;
    sqlite3_io_methods methods;
    sqlite3_int64 dirty_start, dirty_end;
} watched;

static sqlite3_vfs *real_vfs;

static watched *watched_of(sqlite3_file *file)
{
    return (watched *)(void *)((char *)file + real_vfs->szOsFile);
}

static const char *durable_path(const char *path, char room[PATH_MAX])
{
    snprintf(room, PATH_MAX, "%s.durable", path);
    return room;
}

static int write_file(sqlite3_file *file, const void *data, int size, sqlite3_int64 at)
{
    static _Atomic long writes, fulls;
    watched *w = watched_of(file);
    int fault = is_due("FAIL_WRITE", &writes) ? SQLITE_IOERR_WRITE
                : is_due("FAIL_FULL", &fulls) ? SQLITE_FULL
                                              : SQLITE_OK;
    w->dirty_start = at < w->dirty_start ? at : w->dirty_start;
    w->dirty_end = at + size > w->dirty_end ? at + size : w->dirty_end;
    /* A failed write may have got part of the way. */
    int code = w->real->xWrite(file, data, fault ? (size + 1) / 2 : size, at);
    return fault ? fault : code;
}

static int sync_file(sqlite3_file *file, int flags)
{
    (void)flags;
    static _Atomic long syncs, kills;
    watched *w = watched_of(file);
    if (is_due("KILL_AT_SYNC", &kills))
        raise(SIGKILL);
    if (is_due("FAIL_SYNC", &syncs))
        return SQLITE_IOERR_FSYNC;
    /* A real sync takes a while, and that is where an early answer would show. */
    usleep(100);
    char room[PATH_MAX], block[1 << 16];
    sqlite3_int64 size;
    int fd = open(durable_path(w->path, room), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0 || w->real->xFileSize(file, &size) != SQLITE_OK)
        abort();
    sqlite3_int64 end = w->dirty_end < size ? w->dirty_end : size;
    for (sqlite3_int64 at = w->dirty_start; at < end; at += (sqlite3_int64)sizeof block) {
        int part =
            (int)(end - at < (sqlite3_int64)sizeof block ? end - at : (sqlite3_int64)sizeof block);
        if (w->real->xRead(file, block, part, at) != SQLITE_OK ||
            pwrite(fd, block, (size_t)part, at) != part)
            abort();
    }
    if (ftruncate(fd, size) != 0)
        abort();
    close(fd);
    w->dirty_start = LLONG_MAX;
    w->dirty_end = 0;
    return SQLITE_OK;
}

static int control_file(sqlite3_file *file, int what, void *argument)
{
    char **pragma = argument;
    if (what == SQLITE_FCNTL_PRAGMA && setting("WEAKEN_SYNC", 0) &&
        strcmp(pragma[1], "synchronous") == 0 && strcmp(pragma[2], "FULL") == 0)
        return SQLITE_OK;
    return watched_of(file)->real->xFileControl(file, what, argument);
}

static int open_file(sqlite3_vfs *vfs, const char *path, sqlite3_file *file, int flags,
                     int *out_flags)
{
    (void)vfs;
    int code = real_vfs->xOpen(real_vfs, path, file, flags, out_flags);
    if (code != SQLITE_OK || !path)
        return code;
    /* An earlier process may have left any part unsynced. */
    watched *w = watched_of(file);
    *w = (watched){path, file->pMethods, *file->pMethods, 0, LLONG_MAX};
    w->methods.xWrite = write_file;
    w->methods.xSync = sync_file;
    w->methods.xFileControl = control_file;
    file->pMethods = &w->methods;
    return SQLITE_OK;
}

static int delete_file(sqlite3_vfs *vfs, const char *path, int syncs_folder)
{
    (void)vfs;
    char room[PATH_MAX];
    int code = real_vfs->xDelete(real_vfs, path, syncs_folder);
    unlink(durable_path(path, room));
    return code;
}

static int weaken(sqlite3 *db)
{
    return sqlite3_exec(db, "PRAGMA synchronous = NORMAL", NULL, NULL, NULL);
}

__attribute__((constructor(102))) static void install_disk(void)
{
    static sqlite3_vfs vfs;
    real_vfs = sqlite3_vfs_find(NULL);
    vfs = *real_vfs;
    vfs.zName = "faulty";
    vfs.szOsFile += (int)sizeof(watched);
    vfs.xOpen = open_file;
    vfs.xDelete = delete_file;
    sqlite3_vfs_register(&vfs, 1);
    if (setting("WEAKEN_SYNC", 0))
        sqlite3_auto_extension((void (*)(void))weaken);
}
