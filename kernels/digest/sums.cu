/* Sums a tensor's chunks on the device. Neighbouring threads read neighbouring pairs. */
#include "digest/pair.h"

DEVICE_FN uint64_t read_pair(const pair_source *source, uint64_t index)
{
    if (index >= source->dense_pairs)
        return pair_gather(source, index);
    uint64_t words[2];
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    const char *bytes = (const char *)source->rows.origin[0] + index * PAIR_BYTES;
    memcpy(words, __builtin_assume_aligned(bytes, PAIR_BYTES), sizeof words);
    return pair_mix(index, words[0], words[1]);
}

DEVICE_KERNEL(digest_sums, sums_job)
{
    uint64_t lanes = (uint64_t)1 << job->lane_bits;
    for (uint64_t item = thread.index; item < job->chunks * lanes; item += thread.count) {
        uint64_t chunk = item >> job->lane_bits, sum = 0, end = (chunk + 1) * job->chunk_pairs;
        end = end < job->source.pairs ? end : job->source.pairs;
        for (uint64_t k = chunk * job->chunk_pairs + (item & (lanes - 1)); k < end; k += lanes)
            sum += read_pair(&job->source, k);
#if defined(__CUDACC__)
        atomicAdd((unsigned long long *)&job->sums[chunk], sum);
#else
        job->sums[chunk] += sum;
#endif
    }
}
