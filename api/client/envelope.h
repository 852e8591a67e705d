/* The wrapping of plan files and cursor blobs: four bytes that say which, a byte for the version,
 * the contents, and the first 16 bytes of the SHA-256 of all that. */
#ifndef SW_ENVELOPE_H
#define SW_ENVELOPE_H

#include "buffer.h"

#include <seedwell/status.h>

typedef struct envelope {
    char magic[4];
    uint8_t version;
    const char *what; /* for messages */
} envelope;

/* Add the contents to `out`, which starts empty, between these two. */
void envelope_begin(const envelope *kind, buffer *out);
sw_status envelope_end(buffer *out, sw_error *error);

/* Finds the contents, or says what is wrong with the bytes, calling them `name`. */
sw_status envelope_open(const envelope *kind, span bytes, const char *name, span *contents,
                        sw_error *error);

#endif
