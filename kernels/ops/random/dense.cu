/* A kernel for each sampled entry of the catalogue, for contiguous and aligned outputs.
 *
 * Neighbouring threads store neighbouring packets, so that a warp fills whole sectors of memory.
 * Where a block's output is wider than a packet, several threads compute the block and each keeps a
 * part. That is one block for 16 bytes, as for uniform floats, whose speed the memory sets. */
#include "kernels/ops/random/cuda.h"

#include <seedwell/maths/kernels.h>

#define CONVERTER_NAME(name, ...) CONVERT_##name,
typedef enum converter {
    SW_NATIVE_CONVERTERS(CONVERTER_NAME)
} converter;

/* Through a pointer, nvcc would inline a converter too late to keep its arrays in registers. */
DEVICE_FN void convert(converter which, sw_converter_run run)
{
#define CONVERTER_CASE(name, ...) \
    case CONVERT_##name:          \
        sw_convert_##name(run);   \
        break;
    switch (which) {
        SW_NATIVE_CONVERTERS(CONVERTER_CASE)
    }
}

/* An entry of the catalogue. All of it is constant once the functions below are inlined. */
typedef struct recipe {
    sw_sampler_info sampler;
    converter converts;
    unsigned parts;               /* items in a block */
    unsigned values, elements;    /* in an item */
    unsigned in_bytes, out_bytes; /* of an element */
} recipe;

typedef struct dense_draw {
    const dense_job *job;
    uint64_t seed, offset;
} dense_draw;

DEVICE_FN char *address_of(uint64_t origin, uint64_t index, unsigned size)
{
    return (char *)(origin + index * size); /* NOLINT(performance-no-int-to-ptr) */
}

/* The item's block, with the item's own fields moved to the front. */
DEVICE_FN sw_block fields_of(recipe r, dense_draw d, uint64_t item)
{
    sw_block block = sw_philox_block(d.seed, d.offset, item / r.parts);
    uint32_t *w = block.words;
    if (item & r.parts / 2) {
        w[0] = w[2];
        w[1] = w[3];
    }
    if (item & r.parts / 4)
        w[0] = w[1];
    if (item & r.parts / 8)
        w[0] >>= 16;
    return block;
}

/* Stores what `count` values give, which is `bytes` of output. */
DEVICE_FN void store_values(recipe r, dense_draw d, const packet *values, unsigned count,
                            const packet *in, char *to, int bytes)
{
    packet out = values[0];
    sw_converter_run run = {&d.job->constants, count, values, in, &out};
    convert(r.converts, run);
    packet_store(to, bytes, out);
}

/* Stores an item. Unless `settles`, its pending values are left wrong, with a bit set for each. */
DEVICE_FN uint32_t draw_item(recipe r, dense_draw d, uint64_t item, bool settles)
{
    const sw_native_constants *c = &d.job->constants;
    packet in[DRAW_PACKETS] = {{{0}}}, values[2] = {{{0}}};
    packets_load(address_of(d.job->in, item * r.elements, r.in_bytes),
                 (int)(r.elements * r.in_bytes), in);
    sw_block fields = fields_of(r, d, item);
    uint32_t pending = sw_native_begin(r.sampler, c, r.values, &fields, in, values);
    if (settles)
        sw_native_settle(r.sampler, c, d.seed, d.offset, item * r.values, r.values, pending, in,
                         values);
    store_values(r, d, values, r.values, in, address_of(d.job->out, item * r.elements, r.out_bytes),
                 (int)(r.elements * r.out_bytes));
    return pending;
}

/* Stores the pending elements of the items before `next` again. The latest has the lowest bits. */
DEVICE_FN void redraw(recipe r, dense_draw d, uint64_t next, uint64_t step, uint64_t pending)
{
    DEVICE_ROLLED
    for (unsigned attempt = 1; pending; attempt++) {
        uint32_t low = (uint32_t)pending;
        unsigned bit = sw_lowest_bit(low ? low : (uint32_t)(pending >> 32)) + (low ? 0 : 32);
        uint64_t index = (next - (bit / r.values + 1) * step) * r.values + bit % r.values, value;
        if (sw_native_attempt(r.sampler, &d.job->constants, d.seed, d.offset, index, attempt, 0,
                              &value))
            continue;
        packet one = {{(uint32_t)value, (uint32_t)(value >> 32), 0, 0}};
        store_values(r, d, &one, 1, NULL, address_of(d.job->out, index, r.out_bytes),
                     (int)r.out_bytes);
        pending &= pending - 1;
        attempt = 0;
    }
}

/* A retry holds up a whole warp for the few threads that need it. So a thread first stores as many
 * items as 64 bits can keep track of, and then retries for them all. That needs an element for each
 * value, and no input, which the first store might overwrite. */
DEVICE_FN void draw_dense(recipe r, const dense_job *job, device_thread thread)
{
    dense_draw d = {job, 0, 0};
    if (!draw_source_read(&job->source, &d.seed, &d.offset))
        return;
    uint64_t item = job->begin + thread.index;
    if (!r.sampler.retries || r.in_bytes || r.values != r.elements) {
        DEVICE_ROLLED
        for (; item < job->end; item += thread.count)
            draw_item(r, d, item, true);
        return;
    }
    while (item < job->end) {
        uint64_t pending = 0, stop = item + 64 / r.values * thread.count;
        stop = stop < job->end ? stop : job->end;
        DEVICE_ROLLED
        do
            pending = pending << r.values | draw_item(r, d, item, false);
        while ((item += thread.count) < stop);
        redraw(r, d, item, thread.count, pending);
    }
}

#define DEFINE_DENSE(name, elements, in_bytes, out_bytes, sampler, converter_name) \
    DEVICE_KERNEL(dense_##name, dense_job)                                         \
    {                                                                              \
        unsigned parts = DENSE_PARTS((elements) * (out_bytes));                    \
        recipe r = {sw_sampler_of_##sampler(),                                     \
                    CONVERT_##converter_name,                                      \
                    parts,                                                         \
                    sw_sampler_block_values(sw_sampler_of_##sampler()) / parts,    \
                    (elements) / parts,                                            \
                    in_bytes,                                                      \
                    out_bytes};                                                    \
        draw_dense(r, job, thread);                                                \
    }
SW_NATIVE_SAMPLED_KERNELS(DEFINE_DENSE)

#define LIST(name, ...) &dense_##name,
const device_kernel *const dense_device_kernels[SW_NATIVE_KERNEL_COUNT] = {
    SW_NATIVE_SAMPLED_KERNELS(LIST)};
