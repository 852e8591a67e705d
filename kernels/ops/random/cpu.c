/* From ranges to tiles. Compiled once for each instruction set. */
#include "kernels/cpu/interleave.h"

#include "kernels/ops/random/cpu.h"

#include "kernels/cpu/lanes.h"
#include "kernels/cpu/philox.h"
#include "kernels/ops/random/prepare.h"
#include "kernels/ops/random/tile.h"

#include <seedwell/maths/permutation.h>

#include <sys/param.h>

enum {
    GRAIN_BLOCKS = 2048, /* some microseconds of work for any kernel */
    BUFFER_BYTES = 8192, /* for a tile that the range covers only in part */
    RAGGED_BLOCKS = 64,  /* which fit in that at any kernel's sizes */
};

static const sw_native_constants *constants_of(const kernel *self)
{
    return (const sw_native_constants *)self->constants;
}

static size_t round_up(size_t count, size_t power_of_two)
{
    return (count + power_of_two - 1) & ~(power_of_two - 1);
}

/* Copies `size` bytes, from `piece` to twice that, as two pieces that may overlap. */
SW_INLINE void copy_ends(char *to, const char *from, size_t size, size_t piece)
{
    memcpy(to, from, piece);
    memcpy(to + size - piece, from + size - piece, piece);
}

/* Rows of `size` bytes that lie one after another in `packed`, and at `starts` in `spread`. */
typedef struct row_list {
    char *packed, *spread;
    const uint16_t *starts;
    size_t rows, size, unit; /* `starts` counts in units */
} row_list;

/* A `piece` of 0 stands for the whole row. */
SW_INLINE void copy_pieces(row_list list, bool packs, size_t piece)
{
    for (size_t row = 0; row < list.rows; row++, list.packed += list.size) {
        char *spread = list.spread + list.starts[row] * list.unit;
        char *to = packs ? list.packed : spread, *from = packs ? spread : list.packed;
        if (piece)
            copy_ends(to, from, list.size, piece);
        else
            memcpy(to, from, list.size);
    }
}

/* The sizes of thin shards and small calls are kept out of the library's memcpy. */
SW_INLINE void copy_rows(row_list list, bool packs)
{
    if (list.size > 64)
        copy_pieces(list, packs, 0);
    else if (list.size > 32)
        copy_pieces(list, packs, 32);
    else if (list.size >= 16)
        copy_pieces(list, packs, 16);
    else if (list.size >= 8)
        copy_pieces(list, packs, 8);
    else if (list.size >= 4)
        copy_pieces(list, packs, 4);
    else if (list.size >= 2)
        copy_pieces(list, packs, 2);
    else
        copy_pieces(list, packs, 1);
}

/* Computes `count` elements of a tile after the first `skip`, by way of whole steps in a buffer. */
static void run_ragged(const tile_kernel *k, tile *t, size_t skip, size_t count, const char *from,
                       char *to)
{
    _Alignas(64) char in[BUFFER_BYTES], out[BUFFER_BYTES];
    t->count = round_up(skip + count, k->step);
    t->spare = t->count - (skip + count);
    t->in = in;
    t->out = out;
    uint16_t start = (uint16_t)skip;
    if (from) {
        memset(in, 0, t->count * k->in_bytes);
        copy_rows((row_list){(char *)from, in, &start, 1, count * k->in_bytes, k->in_bytes}, false);
    }
    k->run(t);
    copy_rows((row_list){to, out, &start, 1, count * k->out_bytes, k->out_bytes}, true);
}

static void run_range(const kernel *self, const element_range *range)
{
    const tile_kernel *k = &ISA_NAME(tile_kernels)[self->variant];
    size_t per_block = k->block_elements, ragged = RAGGED_BLOCKS * per_block;
    tile t = {.c = constants_of(self), .seed = range->seed, .offset = range->offset};
    for (size_t done = 0, some; done < range->count; done += some) {
        size_t left = range->count - done, odd = left & (k->step - 1);
        size_t skip = (range->first + done) & (per_block - 1);
        const char *from = k->in_bytes ? (const char *)range->inputs[0] + done * k->in_bytes : NULL;
        char *to = (char *)range->out + done * k->out_bytes;
        t.first_block = (range->first + done) >> __builtin_ctzll(per_block);
        if (!skip && (!odd || left > ragged)) {
            t.count = some = MIN(left - odd, k->most_blocks * per_block);
            t.spare = 0;
            t.in = from;
            t.out = to;
            k->run(&t);
        } else {
            run_ragged(k, &t, skip, some = MIN(left, ragged - skip), from, to);
        }
    }
}

/* Lists the blocks that `rows` rows reach into, at most `most` for each, and where each row starts
 * among their elements. Returns how many blocks they are. */
SW_INLINE size_t list_blocks(const int64_t *firsts, size_t rows, size_t length, size_t shift,
                             size_t most, uint64_t *restrict blocks, uint16_t *restrict starts)
{
    size_t used = 0;
    for (size_t row = 0; row < rows; row++) {
        uint64_t block = (uint64_t)firsts[row] >> shift, lead = firsts[row] - (block << shift);
        starts[row] = (uint16_t)((used << shift) + lead);
        for (size_t j = 0; j < most; j++) /* some too many, since how many cannot be predicted */
            blocks[used + j] = block + j;
        used += most == 1 ? 1 : ((lead + length - 1) >> shift) + 1;
    }
    return used;
}

/* Gathers the blocks of many short rows into one tile. */
static void run_rows(const kernel *self, const element_range *range, const int64_t *firsts,
                     size_t length)
{
    const tile_kernel *k = &ISA_NAME(tile_kernels)[self->variant];
    size_t mask = k->block_elements - 1, shift = __builtin_ctz(k->block_elements);
    size_t in_bytes = k->in_bytes, out_bytes = k->out_bytes, rows = range->count / length;
    size_t room =
        MIN(TILE_BLOCKS, BUFFER_BYTES / (in_bytes > out_bytes ? in_bytes : out_bytes) >> shift);
    size_t row_blocks = (length + 2 * mask) >> shift; /* at most */
    const char *from = range->inputs[0];
    char *to = range->out;

    if (2 * row_blocks > room) {
        for (size_t row = 0; row < rows; row++) {
            element_range one = {range->seed,
                                 range->offset,
                                 firsts[row],
                                 length,
                                 to + row * length * out_bytes,
                                 {in_bytes ? from + row * length * in_bytes : NULL}};
            run_range(self, &one);
        }
        return;
    }

    _Alignas(64) char in[BUFFER_BYTES], out[BUFFER_BYTES];
    uint64_t blocks[TILE_BLOCKS + TILE_STEP];
    uint16_t starts[TILE_BLOCKS];
    if (in_bytes)
        memset(in, 0, sizeof in);
    for (size_t some, most = room / row_blocks; rows; rows -= some, firsts += some) {
        some = MIN(rows, most);
        size_t used = row_blocks == 1 ? list_blocks(firsts, some, length, shift, 1, blocks, starts)
                      : row_blocks == 2
                          ? list_blocks(firsts, some, length, shift, 2, blocks, starts)
                          : list_blocks(firsts, some, length, shift, row_blocks, blocks, starts);
        memset(blocks + used, 0, TILE_STEP * sizeof *blocks);
        if (in_bytes) {
            copy_rows((row_list){(char *)from, in, starts, some, length * in_bytes, in_bytes},
                      false);
            from += some * length * in_bytes;
        }
        k->run(&(tile){constants_of(self), range->seed, range->offset, 0, blocks,
                       round_up(used << shift, k->step), 0, in, out});
        copy_rows((row_list){to, out, starts, some, length * out_bytes, out_bytes}, true);
        to += some * length * out_bytes;
    }
}

static void permute(const kernel *self, const element_range *range, const uint64_t *indices,
                    size_t count, char *out)
{
    sw_native_constants c;
    c.permutation = constants_of(self)->permutation; /* a copy, which stores cannot alias */
    if (self->variant == SW_NATIVE_randperm_i32)
        sw_permutation_fill(&c, range->seed, range->offset, range->first, indices, count, out, 4);
    else
        sw_permutation_fill(&c, range->seed, range->offset, range->first, indices, count, out, 8);
}

static void permute_range(const kernel *self, const element_range *range)
{
    permute(self, range, NULL, range->count, range->out);
}

static void permute_rows(const kernel *self, const element_range *range, const int64_t *firsts,
                         size_t length)
{
    uint64_t indices[8 * SW_FEISTEL_LANES] = {0};
    size_t size = self->variant == SW_NATIVE_randperm_i32 ? 4 : 8, column = 0;
    for (size_t done = 0, some; done < range->count; done += some) {
        some = MIN(range->count - done, sizeof indices / sizeof *indices);
        for (size_t k = 0; k < some; k++) {
            indices[k] = *firsts + column;
            if (++column == length) {
                column = 0;
                firsts++;
            }
        }
        permute(self, range, indices, some, (char *)range->out + done * size);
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

static sw_status check_probabilities(const kernel *self, const element_range *range,
                                     sw_error *error)
{
    bool packed = self->variant >= SW_NATIVE_packed_f16;
    sw_dtype dtype =
        SW_F16 + self->variant - (packed ? SW_NATIVE_packed_f16 : SW_NATIVE_bernoulli_tensor_f16);
    size_t count = range->count * (packed ? 8 : 1);
    const char *p = range->inputs[0];
    (void)error;
    if (dtype == SW_F16    ? any_improbable16(p, count, sw_f32_to_f16(1))
        : dtype == SW_BF16 ? any_improbable16(p, count, sw_f32_to_bf16(1))
        : dtype == SW_F32  ? any_improbable32(p, count, sw_f32_bits(1))
                           : any_improbable64(p, count, sw_f64_bits(1)))
        return SW_INVALID;
    return SW_OK;
}

void ISA_NAME(native_bind)(kernel *out)
{
    bool sampled = out->variant < SW_NATIVE_randperm_i32;
    out->run = sampled ? run_range : permute_range;
    out->run_rows = sampled ? run_rows : permute_rows;
    if (sampled)
        out->grain = (int64_t)MIN(
            KERNEL_GRAIN, GRAIN_BLOCKS * ISA_NAME(tile_kernels)[out->variant].block_elements);
    if (out->variant >= SW_NATIVE_bernoulli_tensor_f16 && out->variant <= SW_NATIVE_packed_f64)
        out->check = check_probabilities;
}
