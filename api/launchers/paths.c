#include "api/launchers/paths.h"

#include "generator/base/fail.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

sw_status paths_resolve(const char *path, buffer *out, uint64_t *mount, sw_error *error)
{
    char *start = strdup(path), *real = NULL;
    if (!start)
        return sw_fail_no_memory(error);
    size_t size = strlen(start);
    while (!(real = realpath(size ? start : ".", NULL)) && size)
        do
            start[--size] = 0;
        while (size && start[size - 1] != '/');
    free(start);
    if (!real)
        return sw_fail(error, SW_IO, "cannot find the working folder: %s", strerror(errno));
    struct statx about;
    bool is_told = !statx(AT_FDCWD, real, 0, STATX_MNT_ID, &about) && about.stx_mask & STATX_MNT_ID;
    *mount = is_told ? about.stx_mnt_id : 0;
    buffer_add_text(out, real[1] ? real : "");
    free(real);
    for (path += size; (size = strcspn(path += strspn(path, "/"), "/")); path += size)
        if (size > 1 || *path != '.')
            buffer_format(out, "/%.*s", (int)size, path);
    buffer_add(out, "", 1);
    return out->failed ? sw_fail_no_memory(error) : SW_OK;
}
