#include "api/client/file_frame.h"

#include "generator/base/fail.h"
#include "generator/proofs/sha256.h"

enum {
    MAGIC_BYTES = 4,
    HEAD_BYTES = MAGIC_BYTES + 1,
    CHECKSUM_BYTES = 16
};

void file_frame_begin(const file_frame *kind, buffer *out)
{
    buffer_add(out, kind->magic, MAGIC_BYTES);
    buffer_add(out, &kind->version, 1);
}

sw_status file_frame_end(buffer *out, sw_error *error)
{
    buffer_add(out, sha256_of(NULL, 0, out->data, out->size).bytes, CHECKSUM_BYTES);
    return out->failed ? sw_fail_no_memory(error) : SW_OK;
}

sw_status file_frame_open(const file_frame *kind, span bytes, const char *name, span *contents,
                          sw_error *error)
{
    if (bytes.size >= MAGIC_BYTES && memcmp(bytes.data, kind->magic, MAGIC_BYTES) != 0)
        return sw_fail(error, SW_CORRUPT, "%s is not a %s, or its start is damaged", name,
                       kind->what);
    if (bytes.size < HEAD_BYTES + CHECKSUM_BYTES)
        return sw_fail(error, SW_CORRUPT, "the %s %s is truncated", kind->what, name);
    size_t size = bytes.size - CHECKSUM_BYTES;
    if (memcmp(sha256_of(NULL, 0, bytes.data, size).bytes, bytes.data + size, CHECKSUM_BYTES) != 0)
        return sw_fail(error, SW_CORRUPT,
                       "the %s %s is damaged or truncated: its checksum is wrong", kind->what,
                       name);
    if (!bytes.data[MAGIC_BYTES] || bytes.data[MAGIC_BYTES] > kind->version)
        return sw_fail(error, SW_UNSUPPORTED,
                       "the %s %s has version %d, and this build reads up to %d", kind->what, name,
                       bytes.data[MAGIC_BYTES], kind->version);
    *contents = (span){bytes.data + HEAD_BYTES, size - HEAD_BYTES};
    return SW_OK;
}
