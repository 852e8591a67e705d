#include "api/launchers/heartbeat.h"

#include "api/wire/json_members.h"
#include "generator/base/fail.h"
#include "generator/base/files.h"
#include "generator/base/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#define RUNNING "running"

heartbeat_host heartbeat_this_host(void)
{
    heartbeat_host h = {"", ""};
    gethostname(h.name, sizeof h.name - 1);
    buffer boot = {0};
    if (file_read("/proc/sys/kernel/random/boot_id", sizeof h.boot, &boot, NULL) == SW_OK)
        snprintf(h.boot, sizeof h.boot, "%.36s", (const char *)boot.data);
    buffer_free(&boot);
    return h;
}

static bool write_fields(int fd, json_t *fields)
{
    char text[HEARTBEAT_BYTES];
    memset(text, ' ', sizeof text);
    size_t size = json_dumpb(fields, text, sizeof text, JSON_COMPACT);
    json_decref(fields);
    return size && size <= sizeof text && pwrite(fd, text, sizeof text, 0) == sizeof text;
}

/* ---- Our own ---- */

static bool write_state(const heartbeat *h, const char *state)
{
    json_t *fields =
        json_pack("{ss ss si ss ss ss si sI}", "state", state, "host", h->here.name, "process",
                  (int)h->process, "boot", h->is_locked ? h->here.boot : "", "job", h->place.job,
                  "step", h->place.step, "period", h->period_s, "renewals", h->renewals);
    json_object_update(fields, h->facts);
    return write_fields(h->fd, fields);
}

static sw_status cannot_write(const heartbeat *h, sw_error *error)
{
    return sw_fail(error, SW_IO, "cannot write in %s: %s", h->folder, strerror(errno));
}

sw_status heartbeat_open(heartbeat *h, const char *folder, const char *hidden, sw_error *error)
{
    *h = (heartbeat){.outer = hidden ? strdup(folder) : NULL,
                     .folder = hidden ? path_join(folder, hidden) : strdup(folder),
                     .fd = -1,
                     .place = launchers_place(),
                     .here = heartbeat_this_host(),
                     .period_s = 1,
                     .process = getpid(),
                     .stop = -1};
    return h->folder && (h->outer || !hidden) ? SW_OK : sw_fail_no_memory(error);
}

static void make_folders(heartbeat *h)
{
    h->made_outer |= mkdir(h->outer, 0777) == 0;
    struct stat outer;
    /* Whoever may leave receipts may write here, whatever this user's umask is. */
    if (!stat(h->outer, &outer) && !mkdir(h->folder, 0777))
        chmod(h->folder, outer.st_mode & 07777);
}

/* A task that ends removes the folders if they are empty, so they can vanish at any point. */
sw_status heartbeat_create(heartbeat *h, const char *name, unsigned number, sw_error *error)
{
    enum {
        ATTEMPTS = 100
    };
    char *path;
    if (asprintf(&path, "%s/%s.%u", h->folder, name, number) < 0)
        return sw_fail_no_memory(error);
    free(h->path);
    h->path = path;
    for (int i = 0; i < ATTEMPTS; i++) {
        if (h->outer)
            make_folders(h);
        h->fd = open(h->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (h->fd >= 0 || (errno != ENOENT && errno != ESTALE))
            break;
    }
    return h->fd >= 0 ? SW_OK : errno == EEXIST ? SW_CONFLICT : cannot_write(h, error);
}

static void *renew(void *user)
{
    heartbeat *h = user;
    struct pollfd stop = {.fd = h->stop, .events = POLLIN};
    while (poll(&stop, 1, h->period_s * 1000) <= 0) {
        h->renewals++;
        h->period_s += h->period_s < HEARTBEAT_LONGEST_PERIOD_S;
        if (write_state(h, RUNNING))
            fdatasync(h->fd); /* or a network file system would keep it on this host */
    }
    return NULL;
}

sw_status heartbeat_start(heartbeat *h, sw_error *error)
{
    h->is_locked = fcntl(h->fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0;
    fchmod(h->fd, 0644);
    if (!write_state(h, RUNNING))
        return cannot_write(h, error);
    h->stop = eventfd(0, EFD_CLOEXEC);
    int cause = h->stop < 0 ? errno : thread_start(&h->renewer, renew, h);
    if (!cause)
        return SW_OK;
    if (h->stop >= 0)
        close(h->stop);
    h->stop = -1;
    return sw_fail(error, SW_NO_MEMORY, "cannot start a thread: %s", strerror(cause));
}

/* The file changes while the lock still holds, so that nobody takes this run for one that died. */
void heartbeat_close(heartbeat *h, const char *last_state)
{
    if (h->fd >= 0 && h->process == getpid()) {
        if (h->stop >= 0 && !eventfd_write(h->stop, 1))
            pthread_join(h->renewer, NULL);
        if (!h->is_abandoned && (!last_state || !write_state(h, last_state)))
            unlink(h->path);
    }
    if (h->fd >= 0) {
        close(h->fd);
        if (h->outer && !rmdir(h->folder) && h->made_outer)
            rmdir(h->outer);
    }
    if (h->stop >= 0)
        close(h->stop);
    json_decref(h->facts);
    free(h->outer);
    free(h->folder);
    free(h->path);
}

/* ---- Another task's ---- */

/* Opening a file anew is what makes an NFS client look at the server. */
bool heartbeat_read(const char *path, heartbeat_view *out)
{
    *out = (heartbeat_view){.is_locked = true};
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return errno != ENOENT && errno != ESTALE;
    bool is_there = read(fd, out->text, HEARTBEAT_BYTES) >= 0 || errno != ESTALE;
    struct flock lock = {.l_type = F_RDLCK};
    out->is_locked = fcntl(fd, F_OFD_GETLK, &lock) || lock.l_type != F_UNLCK;
    struct stat about;
    if (!fstat(fd, &about))
        out->written_s = about.st_mtime;
    close(fd);
    return is_there;
}

bool heartbeat_is_local(const json_t *fields, const heartbeat_host *here)
{
    return *here->boot && !strcmp(member_text(fields, "boot"), here->boot) &&
           !strcmp(member_text(fields, "host"), here->name);
}

void heartbeat_overwrite(const char *path, const char *state)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd >= 0) {
        write_fields(fd, json_pack("{ss}", "state", state));
        close(fd);
    }
}
