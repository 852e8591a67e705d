#include "program/npy.h"

#include "fail.h"
#include "program/heap.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define OPEN_FILES "/proc/self/fd"

enum {
    LEAD_BYTES = 10,       /* the magic string, the version and the header's length */
    HEADER_ALIGNMENT = 64, /* so that a mapped file's elements are aligned */
    MAX_HEADER_BYTES = 320
};

struct sw_npy_writer {
    FILE *file;
    char *path;
    char *partial_path; /* NULL when writing straight to a pipe or a device */
    bool partial_exists;
    sw_dtype dtype;
    uint64_t bytes_left;
};

static sw_status fail_write(const char *path, sw_error *error)
{
    return sw_fail(error, SW_IO, "cannot write %s: %s", path, strerror(errno));
}

static void write_header(FILE *file, sw_dtype dtype, int ndim, const int64_t *shape)
{
    char text[MAX_HEADER_BYTES];
    size_t width = sw_dtype_size(dtype);
    int size = sprintf(text, "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (",
                       width == 1 ? '|' : '<', npy_kind(dtype), width);
    for (int axis = 0; axis < ndim; axis++)
        size += sprintf(text + size, "%s%" PRId64, axis ? ", " : "", shape[axis]);
    size += sprintf(text + size, "%s), }", ndim == 1 ? "," : "");
    int padded = ((LEAD_BYTES + size) / HEADER_ALIGNMENT + 1) * HEADER_ALIGNMENT - LEAD_BYTES;
    fprintf(file, NPY_MAGIC "%c%c%c%c%-*s\n", 1, 0, padded & 0xFF, padded >> 8, padded - 1, text);
}

/* A file with no name yet vanishes if the process is killed. Network file systems lack those. */
static int create_partial(sw_npy_writer *writer)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", writer->path);
    int fd = access(OPEN_FILES, X_OK) == 0
                 ? open(dirname(folder), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666)
                 : -1;
    if (fd < 0) {
        fd = open(writer->partial_path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
        writer->partial_exists = fd >= 0;
    }
    return fd;
}

static bool name_partial(sw_npy_writer *writer)
{
    char open_file[sizeof OPEN_FILES + 16];
    snprintf(open_file, sizeof open_file, OPEN_FILES "/%d", fileno(writer->file));
    writer->partial_exists =
        writer->partial_exists ||
        linkat(AT_FDCWD, open_file, AT_FDCWD, writer->partial_path, AT_SYMLINK_FOLLOW) == 0;
    return writer->partial_exists;
}

/* A regular file is written beside its place, through any symbolic link, and keeps its mode. */
static sw_status create_file(sw_npy_writer *writer, const char *path, sw_error *error)
{
    static atomic_uint serial;
    struct stat old;
    bool exists = stat(path, &old) == 0;
    bool direct = exists ? !S_ISREG(old.st_mode) : !*path || path[strlen(path) - 1] == '/';
    writer->path = exists && !direct ? realpath(path, NULL) : strdup(path);
    if (!writer->path || (exists && access(path, W_OK) != 0))
        return fail_write(path, error);
    if (direct) {
        writer->file = fopen(path, "wbe");
        return writer->file ? SW_OK : fail_write(path, error);
    }

    char *partial;
    if (asprintf(&partial, "%s.%d-%u.partial", writer->path, (int)getpid(), serial++) < 0)
        return sw_fail_no_memory(error);
    writer->partial_path = partial;
    int fd = create_partial(writer);
    if (fd < 0)
        return fail_write(path, error);
    if (!(writer->file = fdopen(fd, "wb"))) {
        close(fd);
        return sw_fail_no_memory(error);
    }
    if (exists)
        fchmod(fd, old.st_mode & 0777);

    struct statvfs disk;
    if (fstatvfs(fd, &disk) == 0 && disk.f_blocks &&
        writer->bytes_left / disk.f_frsize > disk.f_bavail)
        return sw_fail(error, SW_TOO_LARGE,
                       "%s would take %" PRIu64 " bytes, and its disk has %" PRIu64 " free", path,
                       writer->bytes_left, (uint64_t)disk.f_bavail * disk.f_frsize);
    return SW_OK;
}

sw_status sw_npy_open(const char *path, sw_dtype dtype, int ndim, const int64_t *shape,
                      sw_npy_writer **out, sw_error *error)
{
    uint64_t size_bytes = sw_dtype_size(dtype);
    if (!size_bytes || ndim < 0 || ndim > SW_MAX_DIMS + 1)
        return sw_fail(error, SW_INVALID, "cannot write %s: bad dtype or number of axes", path);
    for (int axis = 0; axis < ndim; axis++)
        if (shape[axis] < 0 || __builtin_mul_overflow(size_bytes, shape[axis], &size_bytes))
            return sw_fail(error, SW_TOO_LARGE, "cannot write %s: its shape is out of range", path);

    sw_npy_writer *writer = malloc(sizeof *writer);
    if (!writer)
        return sw_fail_no_memory(error);
    *writer = (sw_npy_writer){.dtype = dtype, .bytes_left = size_bytes};
    sw_status status = create_file(writer, path, error);
    if (status != SW_OK) {
        sw_npy_close(writer);
        return status;
    }
    write_header(writer->file, dtype, ndim, shape);
    *out = writer;
    return SW_OK;
}

sw_status sw_npy_append(sw_npy_writer *writer, const sw_tensor *piece, sw_error *error)
{
    if (!writer->file || piece->dtype != writer->dtype || piece->device.type != SW_CPU ||
        sw_tensor_count(piece) < 0 || !sw_tensor_is_contiguous(piece) ||
        tensor_size_bytes(piece) > writer->bytes_left)
        return sw_fail(error, SW_INVALID,
                       "a piece of %s must be contiguous %s on the CPU, and within its shape",
                       writer->path, sw_dtype_name(writer->dtype));
    size_t size_bytes = tensor_size_bytes(piece);
    if (size_bytes && fwrite(piece->data, 1, size_bytes, writer->file) < size_bytes)
        return fail_write(writer->path, error);
    writer->bytes_left -= size_bytes;
    return SW_OK;
}

sw_status sw_npy_commit(sw_npy_writer *writer, sw_error *error)
{
    if (!writer->file || writer->bytes_left)
        return sw_fail(error, SW_INVALID, "%s is incomplete, or was committed already",
                       writer->path);
    bool failed = fflush(writer->file) != 0 || ferror(writer->file) ||
                  (writer->partial_path && !name_partial(writer));
    failed |= fclose(writer->file) != 0;
    writer->file = NULL;
    if (failed || (writer->partial_path && rename(writer->partial_path, writer->path) != 0))
        return fail_write(writer->path, error);
    writer->partial_exists = false;
    return SW_OK;
}

void sw_npy_close(sw_npy_writer *writer)
{
    if (!writer)
        return;
    if (writer->file)
        fclose(writer->file);
    if (writer->partial_exists)
        unlink(writer->partial_path);
    free(writer->partial_path);
    free(writer->path);
    free(writer);
}
