/* The wrapping of plan files and cursor blobs: four bytes that say which, a byte for the version,
 * the contents, and the first 16 bytes of the SHA-256 of all that. */
#ifndef SW_API_CLIENT_FILE_FRAME_H
#define SW_API_CLIENT_FILE_FRAME_H

#include "generator/base/buffer.h"

#include <seedwell/status.h>

typedef struct file_frame {
    char magic[4];
    uint8_t version;  /* to write, or the newest to read */
    const char *what; /* for messages */
} file_frame;

/* Add the contents to `out`, which starts empty, between these two. */
void file_frame_begin(const file_frame *kind, buffer *out);
sw_status file_frame_end(buffer *out, sw_error *error);

/* Finds the contents, or says what is wrong with the bytes, calling them `name`. */
sw_status file_frame_open(const file_frame *kind, span bytes, const char *name, span *contents,
                          sw_error *error);

#endif
