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

static sw_status cannot_write(const file_draft *draft, sw_error *error)
{
    return sw_fail(error, SW_IO, "cannot write %s: %s", draft->path, strerror(errno));
}

sw_status file_draft_open(const char *path, file_draft *out, sw_error *error)
{
    *out = (file_draft){.fd = -1};
    bool exists = access(path, F_OK) == 0;
    if (exists && !file_is_regular(path))
        return sw_fail(error, SW_IO, "cannot write %s: not a regular file", path);
    char tag[2 * 12 + 1], *hidden;
    sw_status status = entropy_hex(tag, sizeof tag, error);
    if (status)
        return status;
    char *target = exists ? realpath(path, NULL) : NULL;
    out->path = target ? target : strdup(path);
    if (!out->path)
        return sw_fail_no_memory(error);
    int folder_size = (int)(basename(out->path) - out->path);
    if (asprintf(&hidden, "%.*s.%s.tmp", folder_size, out->path, tag) < 0)
        return sw_fail_no_memory(error);
    out->hidden = hidden;
    out->fd = open(hidden, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return out->fd < 0 ? cannot_write(out, error) : SW_OK;
}

sw_status file_draft_add(file_draft *draft, span bytes, sw_error *error)
{
    while (bytes.size) {
        ssize_t size = write(draft->fd, bytes.data, bytes.size);
        if (size >= 0)
            bytes = (span){bytes.data + size, bytes.size - (size_t)size};
        else if (errno != EINTR)
            return cannot_write(draft, error);
    }
    return SW_OK;
}

/* A network file system may report a failed write only at the close. */
static sw_status publish(file_draft *draft, sw_error *error)
{
    int fd = draft->fd;
    draft->fd = -1;
    if (close(fd) || rename(draft->hidden, draft->path))
        return cannot_write(draft, error);
    free(draft->hidden);
    draft->hidden = NULL;
    return SW_OK;
}

sw_status file_draft_commit(file_draft *draft, sw_error *error)
{
    return fdatasync(draft->fd) ? cannot_write(draft, error) : publish(draft, error);
}

void file_draft_close(file_draft *draft)
{
    if (draft->hidden && draft->fd >= 0)
        close(draft->fd);
    if (draft->hidden)
        unlink(draft->hidden);
    free(draft->hidden);
    free(draft->path);
}

static sw_status write_whole(const char *path, span contents,
                             sw_status (*finish)(file_draft *, sw_error *), sw_error *error)
{
    file_draft draft;
    sw_status status = file_draft_open(path, &draft, error);
    if (!status)
        status = file_draft_add(&draft, contents, error);
    if (!status)
        status = finish(&draft, error);
    file_draft_close(&draft);
    return status;
}

sw_status file_write(const char *path, span contents, sw_error *error)
{
    return write_whole(path, contents, file_draft_commit, error);
}

sw_status file_write_unsynced(const char *path, span contents, sw_error *error)
{
    return write_whole(path, contents, publish, error);
}
