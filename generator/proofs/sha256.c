#include "generator/proofs/sha256.h"

#include "generator/base/fail.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The EVP interface allocates on each use, so it can fail, and it doubles the cost of a short hash.
 * The ledger takes three of those for every grant. */
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

_Static_assert(sizeof(SHA256_CTX) <= sizeof(sha256_state), "the state has room for libcrypto's");

enum {
    PIECE_BYTES = 1 << 18
};

hash256 sha256_of(const void *head, size_t head_size, const void *rest, size_t rest_size)
{
    SHA256_CTX context;
    hash256 hash;
    SHA256_Init(&context);
    SHA256_Update(&context, head, head_size);
    SHA256_Update(&context, rest, rest_size);
    SHA256_Final(hash.bytes, &context);
    return hash;
}

void sha256_begin(sha256_state *s)
{
    SHA256_Init((SHA256_CTX *)s);
}

void sha256_add(sha256_state *s, const void *data, size_t size)
{
    SHA256_Update((SHA256_CTX *)s, data, size);
}

hash256 sha256_end(sha256_state *s)
{
    hash256 hash;
    SHA256_Final(hash.bytes, (SHA256_CTX *)s);
    return hash;
}

static sw_status fail_to_read(const char *path, sw_error *error)
{
    sw_status status = errno == ENOENT ? SW_NOT_FOUND : SW_IO;
    return sw_fail(error, status, "cannot read %s: %s", path, strerror(errno));
}

sw_status sha256_of_file(const char *path, hashed_file *out, sw_error *error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail_to_read(path, error);
    sw_status status = sha256_of_descriptor(fd, path, out, error);
    close(fd);
    return status;
}

sw_status sha256_of_descriptor(int fd, const char *name, hashed_file *out, sw_error *error)
{
    struct stat about;
    uint64_t total = fstat(fd, &about) ? 0 : (uint64_t)about.st_size, done = 0;
    uint8_t *piece = malloc(PIECE_BYTES);
    sw_status status = piece ? SW_OK : sw_fail_no_memory(error);
    sha256_state state;
    sha256_begin(&state);
    for (ssize_t got; !status && (got = TEMP_FAILURE_RETRY(read(fd, piece, PIECE_BYTES)));) {
        if (got < 0) {
            status = fail_to_read(name, error);
            break;
        }
        sha256_add(&state, piece, (size_t)got);
        done += (uint64_t)got;
        if (out->show && done < total)
            status = out->show(out->user, done, total, error);
    }
    free(piece);
    if (!status) {
        out->hash = sha256_end(&state);
        out->size_bytes = done;
    }
    return status;
}
