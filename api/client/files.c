#include "files.h"

#include "entropy.h"
#include "fail.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    READ_BYTES = 16384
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

static sw_status read_all(int fd, const char *path, size_t limit_bytes, buffer *out,
                          sw_error *error)
{
    for (size_t start = out->size; out->size - start <= limit_bytes;) {
        uint8_t *room = buffer_room(out, READ_BYTES);
        if (!room)
            return sw_fail_no_memory(error);
        ssize_t size = read(fd, room, READ_BYTES);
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

/* Returns 0 or an errno. A network file system may report a failed write only at the close. */
static int write_new(const char *path, span contents, bool sync)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return errno;
    int cause = 0;
    while (contents.size && !cause) {
        ssize_t size = write(fd, contents.data, contents.size);
        if (size >= 0)
            contents = (span){contents.data + size, contents.size - (size_t)size};
        else if (errno != EINTR)
            cause = errno;
    }
    if (!cause && sync && fdatasync(fd))
        cause = errno;
    return close(fd) && !cause ? errno : cause;
}

static sw_status replace(const char *path, span contents, bool sync, sw_error *error)
{
    const char *slash = strrchr(path, '/');
    char tag[2 * 12 + 1], *draft;
    sw_status status = entropy_hex(tag, sizeof tag, error);
    if (status)
        return status;
    if (asprintf(&draft, "%.*s.%s.tmp", slash ? (int)(slash + 1 - path) : 0, path, tag) < 0)
        return sw_fail_no_memory(error);
    int cause = write_new(draft, contents, sync);
    if (!cause && rename(draft, path))
        cause = errno;
    if (cause)
        unlink(draft);
    free(draft);
    return cause ? sw_fail(error, SW_IO, "cannot write %s: %s", path, strerror(cause)) : SW_OK;
}

sw_status file_write(const char *path, span contents, sw_error *error)
{
    if (access(path, F_OK) != 0)
        return replace(path, contents, true, error);
    char *target = file_is_regular(path) ? realpath(path, NULL) : NULL;
    sw_status status = target ? replace(target, contents, true, error)
                              : sw_fail(error, SW_IO, "cannot write %s: not a regular file", path);
    free(target);
    return status;
}

sw_status file_write_unsynced(const char *path, span contents, sw_error *error)
{
    return replace(path, contents, false, error);
}
