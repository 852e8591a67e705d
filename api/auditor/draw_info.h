/* What a draw's receipt says: the call, where it was made, and the digest of its result. */
#ifndef SW_API_AUDITOR_DRAW_INFO_H
#define SW_API_AUDITOR_DRAW_INFO_H

#include "generator/model/names.h"
#include "generator/model/record.h"
#include "kernels/ops/digest/digest.h"

#include <seedwell/observers.h>
#include <seedwell/op.h>

#include <jansson.h>

/* The address of a receipt that stands for all of a process's draws from device cursors. */
#define DRAW_INFO_DEVICE_CURSOR "draws from a device cursor"

/* The start of the address of a receipt that only counts draws which another library made. */
#define DRAW_INFO_UNCOVERED "not covered: "

enum {
    DRAW_INFO_PROGRAM_BYTES = 100 << 10 /* a longer program is named, and not quoted */
};

/* No tensor here has data, and `args` points to none. */
typedef struct draw_info {
    const sw_op *op;
    sw_arg args[SW_MAX_ARGS];
    sw_tensor inputs[SW_MAX_ARGS];
    uint64_t input_digests[SW_MAX_ARGS];
    sw_tensor out;       /* and the device that computed it */
    int64_t start, stop; /* the flat indices of `out` that were digested */
    bool has_shard;
    sw_shard shard;
    sw_layout layout;
    uint32_t grid_cap;
    uint64_t seed, offset, increment; /* under paddle-cpu, the last two count engine draws */
    digest digest;

    /* Borrowed. Each may be NULL. */
    sw_site site;
    const char *program_sha256, *file_sha256; /* of the site's text, if a program or a file */
    const char *source;                       /* the site's line */
    const char *program;                      /* its whole text */
    uint64_t step;
} draw_info;

/* Describes a valid call. A native dropout becomes the draw of its mask, which is another op. */
void draw_info_describe(const sw_call *call, draw_info *out);

/* The call again, but for its tensor arguments and its engine. It borrows from the description. */
sw_call draw_info_call(const draw_info *info, const sw_tensor *out);

/* Whether a CPU can only come near to what the description's device drew. */
bool draw_info_is_approximate(const draw_info *info);

/* One number for all of an input. */
uint64_t draw_info_fold(const digest *d);

/* A receipt's fields. Two receipts have one address only if they are of the same call, shard and
 * inputs, and so must have one digest. */
typedef struct draw_info_text {
    char address[SHORT_TEXT_BYTES + 1], digest[SHORT_TEXT_BYTES + 1];
    buffer detail; /* ends in a NUL; the caller frees it */
} draw_info_text;

void draw_info_write(const draw_info *info, draw_info_text *out);

/* The description borrows from `*keep`, which the caller releases even after a failure.
 * SW_UNSUPPORTED if the receipt is of another tool or version, and SW_CORRUPT if it does not agree
 * with itself. */
sw_status draw_info_read(const record *receipt, json_t **keep, draw_info *out, sw_error *error);

/* Whether a program made the draw. */
bool draw_info_is_of_program(const draw_info *info);

/* Each appends a phrase for a message: "normal f32[8,1024] at train.swl:3:5: x = normal(...)" and
 * "chunk 2 (elements 2048 to 3071)". */
void draw_info_add_name(const draw_info *info, buffer *out);
void draw_info_add_chunk(const draw_info *info, size_t chunk, buffer *out);

#endif
