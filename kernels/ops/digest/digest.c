#include "kernels/ops/digest/digest.h"

#include "generator/base/fail.h"
#include "kernels/cpu/strided_copy.h"
#include "kernels/cuda/target.h"
#include "kernels/ops/digest/pair.h"

#include <sys/param.h>

enum {
    MIN_CHUNK_BYTES = 4096,
    PACKED_BYTES = 32768, /* of a strided tensor at a time */
    /* 64 chunks of this many lanes fill the largest card, with few enough atomic additions. */
    MAX_LANE_BITS = 12,
    LANE_PAIRS = 8
};

uint64_t digest_chunk_bytes(uint64_t size_bytes)
{
    uint64_t chunk_bytes = MIN_CHUNK_BYTES;
    while (chunk_bytes * DIGEST_CHUNKS < size_bytes)
        chunk_bytes *= 2;
    return chunk_bytes;
}

size_t digest_chunks(uint64_t size_bytes)
{
    return size_bytes ? (size_bytes - 1) / digest_chunk_bytes(size_bytes) + 1 : 0;
}

/* pair_mix, with additions in place of two of its three multiplications. Inlined, it spills. */
__attribute__((noinline)) static uint64_t sum_pairs(const uint8_t *bytes, uint64_t first,
                                                    size_t count)
{
    uint64_t sum = 0, low_key = first * PAIR_LOW_STEP, high_key = first * PAIR_HIGH_STEP;
#pragma GCC unroll 4
    for (size_t k = 0; k < count; k++) {
        uint64_t low, high;
        memcpy(&low, bytes + k * PAIR_BYTES, sizeof low);
        memcpy(&high, bytes + k * PAIR_BYTES + sizeof low, sizeof high);
        sum += pair_fold(low ^ (low_key += PAIR_LOW_STEP), high ^ (high_key += PAIR_HIGH_STEP));
    }
    return sum;
}

void digester_add(digester *d, const void *data, size_t size_bytes)
{
    assert(size_bytes <= d->digest.size_bytes - d->done_bytes);
    uint64_t chunk_bytes = digest_chunk_bytes(d->digest.size_bytes);
    for (const uint8_t *at = data, *end = at + size_bytes; at < end;) {
        uint64_t *sum = &d->digest.sums[d->done_bytes / chunk_bytes];
        uint64_t index = d->done_bytes / PAIR_BYTES, held = d->done_bytes % PAIR_BYTES;
        size_t taken = MIN((size_t)(end - at), chunk_bytes - d->done_bytes % chunk_bytes);
        if (!held && taken >= PAIR_BYTES) {
            taken -= taken % PAIR_BYTES;
            *sum += sum_pairs(at, index, taken / PAIR_BYTES);
        } else {
            taken = MIN(taken, PAIR_BYTES - held);
            memset(d->part + held, 0, PAIR_BYTES - held);
            memcpy(d->part + held, at, taken);
            if (held + taken == PAIR_BYTES || d->done_bytes + taken == d->digest.size_bytes)
                *sum += sum_pairs(d->part, index, 1);
        }
        at += taken;
        d->done_bytes += taken;
    }
}

static void add_strided(digester *d, const sw_tensor *tensor)
{
    _Alignas(64) char packed[PACKED_BYTES];
    geometry g;
    geometry_of_tensor(tensor, &g);
    size_t size = sw_dtype_size(tensor->dtype);
    int64_t length = g.shape[g.ndim - 1], rows = g.count / length, room = PACKED_BYTES / size;
    for (strided_block p = {0}; p.row < rows; p.row += p.rows) {
        p.rows = length > room ? 1 : MIN(MIN(room / length, STRIDED_BLOCK_ROWS), rows - p.row);
        for (p.column = 0; p.column < length; p.column += p.columns) {
            p.columns = MIN(room, length - p.column);
            strided_block_gather(&g, GEOMETRY_OUT, p, tensor->data, size, packed);
            digester_add(d, packed, p.rows * p.columns * size);
        }
    }
}

void digest_of(const sw_tensor *tensor, digest *out)
{
    digester d = {.digest.size_bytes = digest_size_of(tensor)};
    if (d.digest.size_bytes && sw_tensor_is_contiguous(tensor))
        digester_add(&d, tensor->data, d.digest.size_bytes);
    else if (d.digest.size_bytes)
        add_strided(&d, tensor);
    *out = d.digest;
}

/* The tensor is not empty. */
static void locate_pairs(const sw_tensor *tensor, pair_source *out)
{
    row_map_of_tensor(&out->rows, tensor);
    out->element_bytes = (int)sw_dtype_size(tensor->dtype);
    out->pair_elements = PAIR_BYTES / out->element_bytes;
    uint64_t size_bytes = digest_size_of(tensor);
    bool is_dense = sw_tensor_is_contiguous(tensor) && (uintptr_t)tensor->data % PAIR_BYTES == 0;
    out->pairs = (size_bytes + PAIR_BYTES - 1) / PAIR_BYTES;
    out->dense_pairs = is_dense ? size_bytes / PAIR_BYTES : 0;
}

sw_status digest_queue(const sw_tensor *tensor, const device_api *api, device_stream stream,
                       uint64_t *sums, sw_error *error)
{
    uint64_t size_bytes = digest_size_of(tensor);
    sw_status status = api->fill(stream, sums, 0, DIGEST_CHUNKS * sizeof *sums, error);
    if (status || !size_bytes)
        return status;
    cuda_target target = {api, stream};
    RETURN_IF_ERROR(cuda_target_check(&target, "digest", "the tensor", tensor, error));
    sums_job job = {.sums = sums,
                    .chunk_pairs = digest_chunk_bytes(size_bytes) / PAIR_BYTES,
                    .chunks = (uint32_t)digest_chunks(size_bytes)};
    job.lane_bits = (uint32_t)MIN(MAX_LANE_BITS, __builtin_ctzll(job.chunk_pairs / LANE_PAIRS));
    locate_pairs(tensor, &job.source);
    return cuda_target_launch(&target, &digest_sums, (uint64_t)job.chunks << job.lane_bits, &job,
                              error);
}
