/* Files are known by how they start, since their names are the user's choice. */
#include "api/client/overwrite.h"

#include "generator/base/fail.h"
#include "generator/base/files.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define HEX_8 "[0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f]"
#define VERSION_BYTE "[\1-\10]"

typedef struct known_file {
    const char *pattern, *what; /* as fnmatch takes it */
    file_kind kind;
} known_file;

static const known_file by_start[] = {
    {"SWPL" VERSION_BYTE "*", "a plan file", FILE_OF_PLAN},
    {"seedwell-bundle [0-9]*", "a bundle", FILE_OF_BUNDLE},
    {"SWCU" VERSION_BYTE "*", "a saved cursor", FILE_OF_OTHER_KIND},
    {"{\"format\":\"seedwell-receipts\"*", "a receipt file", FILE_OF_OTHER_KIND},
    {"seedwell/" HEX_8 HEX_8 "*", "a ledger's key or checkpoint", FILE_OF_OTHER_KIND},
    {"sw_" HEX_8 HEX_8 "*", "a token", FILE_OF_OTHER_KIND},
    {"SQLite format 3", "a database", FILE_OF_OTHER_KIND},
    {0},
};

/* The daemon chooses these names, and the files have no telling start. */
static const known_file by_name[] = {
    {"seedwell.db*", "a part of a store", FILE_OF_OTHER_KIND},
    {"seedwell.marker", "a part of a store", FILE_OF_OTHER_KIND},
    {"seedwell.head", "a part of a store", FILE_OF_OTHER_KIND},
    {0},
};

static const known_file *match(const known_file *known, const char *text)
{
    while (known->pattern && fnmatch(known->pattern, text, 0))
        known++;
    return known->pattern ? known : NULL;
}

/* Closing any descriptor of a file ends this process's POSIX locks on it, so a database that the
 * process may be serving is known by its name, and is not opened. */
static const known_file *identify(const char *path)
{
    char *real = file_follow_links(path), start[64] = "";
    const known_file *known = real ? match(by_name, basename(real)) : NULL;
    free(real);
    int fd = known ? -1 : open(path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        known = read(fd, start, sizeof start - 1) > 0 ? match(by_start, start) : NULL;
        close(fd);
    }
    return known;
}

sw_status overwrite_check(const char *path, file_kind writing, sw_error *error)
{
    const known_file *old = file_is_regular(path) ? identify(path) : NULL;
    if (!old || (writing != FILE_OF_OTHER_KIND && writing == old->kind))
        return SW_OK;
    return sw_fail(error, SW_INVALID, "%s is %s, which would be lost: choose another file", path,
                   old->what);
}
