#include "generator/base/files.h"

#include "generator/base/entropy.h"
#include "generator/base/fail.h"
#include "generator/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define OPEN_FILES "/proc/self/fd"

enum {
    READ_BYTES = 16384,
    LARGE_BYTES = 256 << 10,
    LINKS_LIMIT = 40 /* as in Linux */
};

char *path_join(const char *folder, const char *name)
{
    char *path;
    return asprintf(&path, "%s/%s", folder, name) < 0 ? NULL : path;
}

bool file_is_regular(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 && S_ISREG(about.st_mode);
}

bool file_is_same(const char *a, const char *b)
{
    struct stat x, y;
    return !stat(a, &x) && !stat(b, &y) && x.st_dev == y.st_dev && x.st_ino == y.st_ino;
}

/* Taking a large file's memory in one call, and not in a fault for each page, halves the time that
 * reading it takes. */
static void make_room(int fd, size_t limit_bytes, buffer *out)
{
    struct stat about;
    if (fstat(fd, &about) || about.st_size < LARGE_BYTES || (size_t)about.st_size > limit_bytes)
        return;
    uint8_t *room = buffer_room(out, (size_t)about.st_size + READ_BYTES);
#ifdef MADV_POPULATE_WRITE
    if (room)
        madvise(room - (uintptr_t)room % (uintptr_t)getpagesize(), (size_t)about.st_size,
                MADV_POPULATE_WRITE);
#else
    (void)room;
#endif
}

static sw_status read_all(int fd, const char *path, size_t limit_bytes, buffer *out,
                          sw_error *error)
{
    make_room(fd, limit_bytes, out);
    for (size_t start = out->size; out->size - start <= limit_bytes;) {
        uint8_t *room = buffer_room(out, READ_BYTES);
        if (!room)
            return sw_fail_no_memory(error);
        ssize_t size = read(fd, room, out->capacity - out->size - 1);
        if (size > 0) {
            out->size += (size_t)size;
        } else if (size == 0) {
            *room = 0;
            return SW_OK;
        } else if (errno != EINTR) {
            return sw_fail(error, SW_IO, "cannot read %s: %s", path, strerror(errno));
        }
    }
    return sw_fail(error, SW_TOO_LARGE, "%s is larger than the limit of %zu KiB", path,
                   limit_bytes >> 10);
}

sw_status file_read(const char *path, size_t limit_bytes, buffer *out, sw_error *error)
{
    if (!strcmp(path, "-"))
        return read_all(STDIN_FILENO, "standard input", limit_bytes, out, error);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        sw_status status = errno == ENOENT ? SW_NOT_FOUND : SW_IO;
        return sw_fail(error, status, "cannot open %s: %s", path, strerror(errno));
    }
    sw_status status = read_all(fd, path, limit_bytes, out, error);
    close(fd);
    return status;
}

static int open_parent(const char *path, int flags, mode_t mode)
{
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    return open(dirname(copy), flags | O_CLOEXEC, mode);
}

bool file_sync_name(const char *path)
{
    int parent = open_parent(path, O_DIRECTORY, 0);
    /* A drop box cannot be opened for reading, and some network file systems sync no folders. */
    bool synced = parent < 0 ? errno == EACCES : fsync(parent) == 0 || errno == EINVAL;
    if (parent >= 0)
        close(parent);
    return synced;
}

static sw_status cannot_write(const char *path, sw_error *error)
{
    return sw_fail(error, SW_IO, "cannot write %s: %s", path, strerror(errno));
}

/* A file with no name yet vanishes if the process is killed. Network file systems lack those. */
static void create_hidden(file_draft *draft, mode_t mode)
{
    if (access(OPEN_FILES, X_OK) == 0)
        draft->fd = open_parent(draft->path, O_TMPFILE | O_WRONLY, mode);
    if (draft->fd < 0) {
        draft->fd = open(draft->hidden, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        draft->hidden_exists = draft->fd >= 0;
    }
}

static bool name_hidden(file_draft *draft)
{
    char open_file[sizeof OPEN_FILES + 16];
    snprintf(open_file, sizeof open_file, OPEN_FILES "/%d", draft->fd);
    if (!draft->hidden_exists)
        draft->hidden_exists =
            linkat(AT_FDCWD, open_file, AT_FDCWD, draft->hidden, AT_SYMLINK_FOLLOW) == 0;
    return draft->hidden_exists;
}

/* The length of the path's folder, with its slash. */
static int folder_size(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

/* A link there stands for an open file, and its text need not name that file or any other. */
static bool is_in_proc(const char *path)
{
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    struct statfs about;
    return statfs(dirname(copy), &about) == 0 && about.f_type == PROC_SUPER_MAGIC;
}

char *file_follow_links(const char *path)
{
    /* The kernel goes first, since it refuses loops, and other people's links in shared folders. */
    if (stat(path, &(struct stat){0}) != 0 && errno != ENOENT)
        return NULL;
    char *at = strdup(path), target[PATH_MAX];
    for (int links = 0; at && links <= LINKS_LIMIT; links++) {
        ssize_t size = readlink(at, target, sizeof target);
        if (size <= 0 || is_in_proc(at))
            return at;
        char *next;
        if (asprintf(&next, "%.*s%.*s", *target == '/' ? 0 : folder_size(at), at, (int)size,
                     target) < 0)
            next = NULL;
        free(at);
        at = next;
    }
    errno = at ? ELOOP : ENOMEM;
    free(at);
    return NULL;
}

/* The descriptor of ours that a link in /proc stands for, or -1. */
static int own_descriptor(const char *link, const struct stat *file)
{
    const char *name = link + folder_size(link);
    uint64_t fd;
    struct stat own;
    return text_to_u64(name, strlen(name), &fd) && fd <= INT_MAX && fstat((int)fd, &own) == 0 &&
                   own.st_dev == file->st_dev && own.st_ino == file->st_ino
               ? (int)fd
               : -1;
}

/* A file that is open already keeps what it holds. Sharing our own descriptor's position also keeps
 * whatever is written through that descriptor later from landing on top. */
static int open_again(const char *link, const struct stat *file)
{
    int fd = own_descriptor(link, file);
    if (fd >= 0 && (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY) {
        errno = EBADF;
        return -1;
    }
    return fd >= 0 && S_ISREG(file->st_mode) ? fcntl(fd, F_DUPFD_CLOEXEC, 0)
                                             : open(link, O_WRONLY | O_APPEND | O_CLOEXEC);
}

sw_status file_draft_open(const char *path, unsigned flags, file_draft *out, sw_error *error)
{
    *out = (file_draft){.path = file_follow_links(path), .fd = -1, .flags = flags};
    if (!out->path)
        return cannot_write(path, error);
    struct stat old;
    bool exists = stat(out->path, &old) == 0;
    bool is_open = exists && is_in_proc(out->path);
    if (is_open || (exists ? !S_ISREG(old.st_mode) : !out->path[folder_size(out->path)])) {
        out->fd = is_open ? open_again(out->path, &old) : open(path, O_WRONLY | O_CLOEXEC);
        return out->fd < 0 ? cannot_write(path, error) : SW_OK;
    }
    if (exists) {
        char *real = access(path, W_OK) == 0 ? realpath(path, NULL) : NULL;
        if (!real)
            return cannot_write(path, error);
        free(out->path);
        out->path = real;
    }

    char tag[17], *hidden;
    if (entropy_hex(tag, sizeof tag, NULL) ||
        asprintf(&hidden, "%.*s.%s.tmp", folder_size(out->path), out->path, tag) < 0)
        return cannot_write(path, error);
    out->hidden = hidden;
    create_hidden(out, flags & FILE_PRIVATE ? 0600 : exists ? old.st_mode & 0777 : 0666);
    if (out->fd < 0)
        return cannot_write(path, error);
    if (exists && !(flags & FILE_PRIVATE))
        fchmod(out->fd, old.st_mode & 0777); /* the umask may have taken bits away */
    return SW_OK;
}

sw_status file_draft_add(file_draft *draft, span bytes, sw_error *error)
{
    while (bytes.size) {
        ssize_t size = write(draft->fd, bytes.data, bytes.size);
        if (size >= 0)
            bytes = (span){bytes.data + size, bytes.size - (size_t)size};
        else if (errno != EINTR)
            return cannot_write(draft->path, error);
    }
    return SW_OK;
}

sw_status file_draft_commit(file_draft *draft, sw_error *error)
{
    bool syncs = draft->hidden && !(draft->flags & FILE_UNSYNCED);
    if ((syncs && fdatasync(draft->fd)) || (draft->hidden && !name_hidden(draft)))
        return cannot_write(draft->path, error);
    /* A network file system may report a failed write only at the close. */
    int fd = draft->fd;
    draft->fd = -1;
    if (close(fd) || (draft->hidden && rename(draft->hidden, draft->path)))
        return cannot_write(draft->path, error);
    draft->hidden_exists = false;
    return syncs && !file_sync_name(draft->path) ? cannot_write(draft->path, error) : SW_OK;
}

void file_draft_close(file_draft *draft)
{
    if (draft->path && draft->fd >= 0)
        close(draft->fd);
    if (draft->hidden_exists)
        unlink(draft->hidden);
    free(draft->hidden);
    free(draft->path);
    *draft = (file_draft){0};
}

sw_status file_write(const char *path, unsigned flags, span contents, sw_error *error)
{
    file_draft draft;
    sw_status status = file_draft_open(path, flags, &draft, error);
    if (!status)
        status = file_draft_add(&draft, contents, error);
    if (!status)
        status = file_draft_commit(&draft, error);
    file_draft_close(&draft);
    return status;
}

sw_status file_make_folders(const char *path, unsigned flags, sw_error *error)
{
    char *above = strdup(path);
    if (!above)
        return sw_fail_no_memory(error);
    sw_status status = SW_OK;
    for (char *end = above; *end;) {
        end = strchrnul(end + 1, '/');
        *end = '\0';
        bool is_new = mkdir(above, flags & FILE_PRIVATE ? 0700 : 0777) == 0;
        if (is_new || errno == EEXIST)
            status = SW_OK;
        else if (!status)
            status = sw_fail(error, SW_IO, "cannot make the folder %s: %s", above, strerror(errno));
        if (is_new && !(flags & FILE_UNSYNCED))
            file_sync_name(above);
        *end = path[end - above];
    }
    free(above);
    return status;
}
