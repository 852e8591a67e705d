/* From spans to tiles. Compiled once for each instruction set. */
#include "cpu/interleave.h"

#include "cpu/native.h"

#include "cpu/lanes.h"
#include "cpu/philox.h"
#include "cpu/tile.h"
#include "native/prepare.h"

#include <seedwell/maths/permutation.h>

enum {
    BUFFER_BYTES = 8192, /* for a tile that the span covers only in part */
    RAGGED_BLOCKS = 64,  /* which fit in that at any kernel's sizes */
};

static const native_constants *constants_of(const kernel *self)
{
    return (const native_constants *)self->constants;
}

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

static size_t round_up(size_t count, size_t power_of_two)
{
    return (count + power_of_two - 1) & ~(power_of_two - 1);
}

/* Copies `size` bytes, from `piece` to twice that, as two pieces that may overlap. */
LANE_FN void copy_ends(char *to, const char *from, size_t size, size_t piece)
{
    memcpy(to, from, piece);
    memcpy(to + size - piece, from + size - piece, piece);
}

/* memcpy, with the sizes of thin shards and small calls kept out of the library. */
LANE_FN void copy_row(char *to, const char *from, size_t size)
{
    if (size >= 16) {
        if (size > 64)
            memcpy(to, from, size);
        else if (size > 32)
            copy_ends(to, from, size, 32);
        else
            copy_ends(to, from, size, 16);
    } else if (size >= 8) {
        copy_ends(to, from, size, 8);
    } else if (size >= 4) {
        copy_ends(to, from, size, 4);
    } else if (size >= 2) {
        copy_ends(to, from, size, 2);
    } else {
        *to = *from;
    }
}

/* Computes `count` elements of a tile after the first `skip`, by way of whole steps in a buffer. */
static void run_ragged(const tile_kernel *k, tile *t, size_t skip, size_t count, const char *from,
                       char *to)
{
    _Alignas(64) char in[BUFFER_BYTES], out[BUFFER_BYTES];
    t->count = round_up(skip + count, k->step);
    t->in = in;
    t->out = out;
    if (from) {
        memset(in, 0, t->count * k->in_bytes);
        copy_row(in + skip * k->in_bytes, from, count * k->in_bytes);
    }
    k->run(t);
    copy_row(to, out + skip * k->out_bytes, count * k->out_bytes);
}

static void run_span(const kernel *self, const kernel_span *span)
{
    const tile_kernel *k = &ISA_NAME(tile_kernels)[self->variant];
    size_t per_block = k->block_elements, ragged = RAGGED_BLOCKS * per_block;
    tile t = {.c = constants_of(self), .seed = span->seed, .offset = span->offset};
    for (size_t done = 0, some; done < span->count; done += some) {
        size_t left = span->count - done, odd = left & (k->step - 1);
        size_t skip = (span->first + done) & (per_block - 1);
        const char *from = k->in_bytes ? (const char *)span->inputs[0] + done * k->in_bytes : NULL;
        char *to = (char *)span->out + done * k->out_bytes;
        t.first_block = (span->first + done) >> __builtin_ctzll(per_block);
        if (!skip && (!odd || left > ragged)) {
            t.count = some = least(left - odd, TILE_BLOCKS * per_block);
            t.in = from;
            t.out = to;
            k->run(&t);
        } else {
            run_ragged(k, &t, skip, some = least(left, ragged - skip), from, to);
        }
    }
}

/* Gathers the blocks of many short rows into one tile. */
static void run_rows(const kernel *self, const kernel_span *span, const int64_t *firsts,
                     size_t length)
{
    const tile_kernel *k = &ISA_NAME(tile_kernels)[self->variant];
    size_t mask = k->block_elements - 1, shift = __builtin_ctz(k->block_elements);
    size_t in_bytes = k->in_bytes, out_bytes = k->out_bytes, rows = span->count / length;
    size_t room =
        least(TILE_BLOCKS, BUFFER_BYTES / (in_bytes > out_bytes ? in_bytes : out_bytes) >> shift);
    size_t row_blocks = (length + 2 * mask) >> shift; /* at most */
    const char *from = span->inputs[0];
    char *to = span->out;

    if (2 * row_blocks > room) {
        for (size_t row = 0; row < rows; row++) {
            kernel_span one = {span->seed,
                               span->offset,
                               firsts[row],
                               length,
                               to + row * length * out_bytes,
                               {in_bytes ? from + row * length * in_bytes : NULL}};
            run_span(self, &one);
        }
        return;
    }

    _Alignas(64) char in[BUFFER_BYTES], out[BUFFER_BYTES];
    uint64_t blocks[TILE_BLOCKS + TILE_STEP];
    uint16_t starts[TILE_BLOCKS];
    if (in_bytes)
        memset(in, 0, sizeof in);
    while (rows) {
        size_t used = 0, some = 0;
        for (; some < rows && used + row_blocks <= room; some++) {
            uint64_t first = firsts[some], last_block = (first + length - 1) >> shift;
            starts[some] = (uint16_t)((used << shift) + (first & mask));
            uint64_t block = first >> shift;
            blocks[used] =
                block; /* two with no branch, since thin rows have one or two at random */
            blocks[used + 1] = block + 1;
            for (size_t j = 2; j < row_blocks; j++)
                blocks[used + j] = block + j;
            used += last_block - block + 1;
        }
        memset(blocks + used, 0, TILE_STEP * sizeof *blocks);
        for (size_t row = 0; in_bytes && row < some; row++, from += length * in_bytes)
            copy_row(in + starts[row] * in_bytes, from, length * in_bytes);
        k->run(&(tile){constants_of(self), span->seed, span->offset, 0, blocks,
                       round_up(used << shift, k->step), in, out});
        for (size_t row = 0; row < some; row++, to += length * out_bytes)
            copy_row(to, out + starts[row] * out_bytes, length * out_bytes);
        rows -= some;
        firsts += some;
    }
}

static void permute(const kernel *self, const kernel_span *span, const uint64_t *indices,
                    size_t count, char *out)
{
    native_constants c;
    c.permutation = constants_of(self)->permutation; /* a copy, which stores cannot alias */
    if (self->variant == NATIVE_randperm_i32)
        permutation_fill(&c, span->seed, span->offset, span->first, indices, count, out, 4);
    else
        permutation_fill(&c, span->seed, span->offset, span->first, indices, count, out, 8);
}

static void permute_span(const kernel *self, const kernel_span *span)
{
    permute(self, span, NULL, span->count, span->out);
}

static void permute_rows(const kernel *self, const kernel_span *span, const int64_t *firsts,
                         size_t length)
{
    uint64_t indices[8 * FEISTEL_LANES] = {0};
    size_t size = self->variant == NATIVE_randperm_i32 ? 4 : 8, column = 0;
    for (size_t done = 0, some; done < span->count; done += some) {
        some = least(span->count - done, sizeof indices / sizeof *indices);
        for (size_t k = 0; k < some; k++) {
            indices[k] = *firsts + column;
            if (++column == length) {
                column = 0;
                firsts++;
            }
        }
        permute(self, span, indices, some, (char *)span->out + done * size);
    }
}

/* Whether any of `count` floats is outside [0, 1]. As integers, all but -0 are in order. */
#define ANY_IMPROBABLE(name, type)                                    \
    static bool name(const char *p, size_t count, type one)           \
    {                                                                 \
        type any = 0, minus_zero = (type)1 << (8 * sizeof(type) - 1); \
        for (size_t k = 0; k < count; k++) {                          \
            type bits;                                                \
            memcpy(&bits, p + k * sizeof bits, sizeof bits);          \
            any |= (bits > one) & (bits != minus_zero);               \
        }                                                             \
        return any;                                                   \
    }
ANY_IMPROBABLE(any_improbable16, uint16_t)
ANY_IMPROBABLE(any_improbable32, uint32_t)
ANY_IMPROBABLE(any_improbable64, uint64_t)

static sw_status check_probabilities(const kernel *self, const kernel_span *span, sw_error *error)
{
    bool packed = self->variant >= NATIVE_packed_f16;
    sw_dtype dtype = SW_F16 + self->variant - (packed ? NATIVE_packed_f16 : NATIVE_below_f16);
    size_t count = span->count * (packed ? 8 : 1);
    const char *p = span->inputs[0];
    if (dtype == SW_F16    ? any_improbable16(p, count, sw_f32_to_f16(1))
        : dtype == SW_BF16 ? any_improbable16(p, count, sw_f32_to_bf16(1))
        : dtype == SW_F32  ? any_improbable32(p, count, sw_f32_bits(1))
                           : any_improbable64(p, count, sw_f64_bits(1)))
        return native_refuse_probabilities(error);
    return SW_OK;
}

void ISA_NAME(native_bind)(kernel *out)
{
    bool sampled = out->variant < NATIVE_randperm_i32;
    out->run = sampled ? run_span : permute_span;
    out->run_rows = sampled ? run_rows : permute_rows;
    if (out->variant >= NATIVE_below_f16 && out->variant <= NATIVE_packed_f64)
        out->check = check_probabilities;
}
