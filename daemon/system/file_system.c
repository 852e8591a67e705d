#include "daemon/system/file_system.h"

#include "daemon/system/log.h"
#include "generator/base/fail.h"
#include "generator/model/names.h"

#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/vfs.h>

#define FUSE_MAGIC 0x65735546

static const struct {
    uint32_t magic;
    const char *name;
} remote[] = {
    {0x6969, "NFS"},
    {0x0BD00BD0, "Lustre"},
    {0x47504653, "GPFS"},
    {0x19830326, "BeeGFS"},
    {0x00C36400, "CephFS"},
    {0xAAD7AAEA, "PanFS"},
    {0x517B, "SMB"},
    {0xFE534D42, "SMB"},
    {0xFF534D42, "CIFS"},
    {0x01021997, "9P"},
    {0x5346414F, "AFS"},
    {0x6B414653, "AFS"},
    {0x18031977, "WekaFS"},
    {0x7461636F, "OCFS2"},
    {0x01161970, "GFS2"},
    {0x20030528, "OrangeFS"},
    {0x73757245, "Coda"},
    {0x786F4256, "a VirtualBox shared folder"},
    {FUSE_MAGIC, "a FUSE file system that may be remote"},
};

/* FUSE serves sshfs, GlusterFS, object stores and virtiofs, but also disks and rootless containers.
 */
static bool is_local_fuse(const char *path)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    bool is_local = false;
    size_t longest = 0;
    for (const struct mntent *m; mounts && (m = getmntent(mounts));) {
        size_t size = strlen(m->mnt_dir);
        if (size < longest || !names_has_prefix(path, m->mnt_dir) ||
            (size > 1 && path[size] && path[size] != '/'))
            continue;
        longest = size;
        is_local = !strcmp(m->mnt_type, "fuseblk") || !strcmp(m->mnt_type, "fuse.fuse-overlayfs");
    }
    if (mounts)
        endmntent(mounts);
    return is_local;
}

sw_status file_system_check(const folder *f, sw_error *error)
{
    /* The database may be a link to somewhere else. */
    char linked[PATH_MAX];
    const char *path = realpath(folder_file(f, DATABASE_FILE).text, linked) ? linked : f->path;
    struct statfs info;
    if (statfs(path, &info) != 0)
        return sw_fail(error, SW_IO, "cannot examine %s: %m", f->path);
    uint32_t magic = (uint32_t)info.f_type;
    if (magic == TMPFS_MAGIC || magic == RAMFS_MAGIC)
        log_line(LOG_WARNING,
                 "%s is in memory, so the ledger and its keys end with the next reboot", f->path);
    const char *trust = getenv(TRUST_VARIABLE);
    if ((trust && strcmp(trust, "1") == 0) || (magic == FUSE_MAGIC && is_local_fuse(path)))
        return SW_OK;
    for (size_t i = 0; i < sizeof remote / sizeof *remote; i++)
        if (magic == remote[i].magic)
            return sw_fail(
                error, SW_UNSUPPORTED,
                "%s is on %s, where SQLite's locks and syncs are not reliable, so numbers "
                "could be granted twice. Use a folder on a local disk, to which this one may be a "
                "link, or --store "
                "postgresql://...; if no other machine can mount it and it honours fsync, "
                "set " TRUST_VARIABLE "=1",
                f->path, remote[i].name);
    return SW_OK;
}
