/* Whole files, read and written. Every error names the path. */
#ifndef SW_GENERATOR_BASE_FILES_H
#define SW_GENERATOR_BASE_FILES_H

#include "generator/base/buffer.h"

#include <seedwell/status.h>

/* FOLDER/NAME, to free; NULL if memory ran out. */
char *path_join(const char *folder, const char *name);

bool file_is_regular(const char *path);

/* Whether both exist and are one file, by any link. */
bool file_is_same(const char *a, const char *b);

/* Appends the file to `out` and follows it with a zero that `size` does not count. The path "-" is
 * standard input. SW_NOT_FOUND if there is no such file, and SW_TOO_LARGE past `limit_bytes`. */
sw_status file_read(const char *path, size_t limit_bytes, buffer *out, sw_error *error);

/* Where the links that `path` may name lead, whether or not a file is there; to free. It stops at a
 * link that stands for an open descriptor. On failure it gives NULL and sets errno. */
char *file_follow_links(const char *path);

enum {
    FILE_UNSYNCED = 1, /* a power cut may damage the file */
    FILE_PRIVATE = 2   /* mode 0600, or 0700 for a folder */
};

/* Writes a hidden file beside `path`, syncs it and renames it. So on any file system, readers see
 * the old contents or all of the new, however many writers race and wherever power fails. It
 * follows links, even to a file that does not exist yet, and the old file's mode stays. A pipe, a
 * device, or a file that is named through an open descriptor, as by /dev/stdout, is written
 * directly and keeps what it holds. */
sw_status file_write(const char *path, unsigned flags, span contents, sw_error *error);

/* file_write a piece at a time, unbuffered. Nothing shows at the path before the commit. */
typedef struct file_draft {
    char *path, *hidden; /* `hidden` is NULL for what is written directly */
    bool hidden_exists;
    unsigned flags;
    int fd;
} file_draft;

sw_status file_draft_open(const char *path, unsigned flags, file_draft *out, sw_error *error);
sw_status file_draft_add(file_draft *draft, span bytes, sw_error *error);
sw_status file_draft_commit(file_draft *draft, sw_error *error);

/* Removes what was not committed. Call it even if the opening failed; zeros need no closing. */
void file_draft_close(file_draft *draft);

/* Makes a folder and those above it, as `mkdir -p` does. Names that exist are left as they are. */
sw_status file_make_folders(const char *path, unsigned flags, sw_error *error);

/* Makes a new name, of a file or a folder, survive a power cut. On failure it sets errno. */
bool file_sync_name(const char *path);

#endif
