/* SHA-256, through libcrypto. */
#ifndef SW_GENERATOR_PROOFS_SHA256_H
#define SW_GENERATOR_PROOFS_SHA256_H

#include <seedwell/status.h>

#include <stddef.h>
#include <stdint.h>

typedef struct hash256 {
    uint8_t bytes[32];
} hash256;

/* The hash of `head` followed by `rest`. Either may be empty. */
hash256 sha256_of(const void *head, size_t head_size, const void *rest, size_t rest_size);

/* The same, a piece at a time. */
typedef struct sha256_state {
    uint64_t opaque[14];
} sha256_state;

void sha256_begin(sha256_state *s);
void sha256_add(sha256_state *s, const void *data, size_t size);
hash256 sha256_end(sha256_state *s);

typedef struct hashed_file {
    /* Set these to hear how far it has got. Any status but SW_OK ends the work. */
    sw_status (*show)(void *user, uint64_t done, uint64_t total, sw_error *error);
    void *user;
    hash256 hash;
    uint64_t size_bytes;
} hashed_file;

/* Reads a file or a pipe to its end. SW_NOT_FOUND if there is none; errors name the path. */
sw_status sha256_of_file(const char *path, hashed_file *out, sw_error *error);

/* The same from a descriptor's offset on. Errors call it `name`. */
sw_status sha256_of_descriptor(int fd, const char *name, hashed_file *out, sw_error *error);

#endif
