/* The part of a native kernel that is not maths: which block a thread takes, and its memory.
 * Once all is inlined, the numbers of elements and bytes are constants and the arrays registers. */
#ifndef SW_KERNELS_OPS_RANDOM_CUDA_THREAD_H
#define SW_KERNELS_OPS_RANDOM_CUDA_THREAD_H

#include "kernels/cuda/access.h"
#include "kernels/ops/random/cuda.h"

#include <seedwell/maths/kernels.h>

typedef struct draw_spot {
    row_place place;
    uint64_t block;
    int64_t column; /* of the block's first element; it may lie before the row */
} draw_spot;

DEVICE_FN draw_spot draw_locate(const native_job *job, uint64_t item, unsigned elements)
{
    draw_spot spot;
    spot.place = row_locate(&job->rows, item);
    uint64_t first = spot.place.at[TRACK_INDEX];
    spot.block = first / elements + spot.place.item;
    spot.column = (int64_t)(spot.place.item * elements - first % elements);
    return spot;
}

/* Loads or stores a block's elements: as packets if they are all there, contiguous and aligned,
 * and otherwise one at a time. An "element" wider than any float is eight of them. */
DEVICE_FN void draw_transfer(const native_job *job, const draw_spot *spot, int track, int elements,
                             int size, packet *data)
{
    char *at = row_address(&job->rows, &spot->place, track, spot->column);
    int64_t stride = job->rows.strides[0][track];
    int bytes = elements * size;
    if (stride == size && (uintptr_t)at % packet_width(bytes) == 0 && spot->column >= 0 &&
        spot->column + elements <= job->length) {
        if (track == TRACK_IN)
            packets_load(at, bytes, data);
        else
            packets_store(at, bytes, data);
        return;
    }

    int64_t left = job->length - spot->column;
    int begin = spot->column < 0 ? (int)-spot->column : 0,
        end = left < elements ? (int)left : elements;
    int parts = size > 8 ? 8 : 1, per_packet = PACKET_BYTES * parts / size;
    sw_dtype unit = dtype_of_size(size / parts);
    DEVICE_UNROLL
    for (int k = 0; k < elements * parts; k++) {
        char *one = at + k / parts * stride + k % parts * (size / parts);
        if (k / parts < begin || k / parts >= end)
            continue;
        if (track == TRACK_IN) {
            element x = packet_get(packet_load(one, size / parts), unit, 0);
            packet_put(&data[k / per_packet], unit, k % per_packet, x);
        } else {
            packet single = {{0}};
            packet_put(&single, unit, 0, packet_get(data[k / per_packet], unit, k % per_packet));
            packet_store(one, size, single);
        }
    }
}

/* Defines `kernel`, in which `function` is one of those of <seedwell/maths/kernels.h>. */
#define DRAW_KERNEL(kernel, function, elements, in_bytes, out_bytes)                         \
    DEVICE_KERNEL(kernel, native_job)                                                        \
    {                                                                                        \
        uint64_t seed, offset;                                                               \
        if (!draw_source_read(&job->source, &seed, &offset))                                 \
            return;                                                                          \
        DEVICE_ROLLED                                                                        \
        for (uint64_t item = thread.index; item < job->rows.items; item += thread.count) {   \
            draw_spot spot = draw_locate(job, item, elements);                               \
            packet in[DRAW_PACKETS] = {{{0}}}, out[DRAW_PACKETS] = {{{0}}};                  \
            if ((in_bytes) != 0)                                                             \
                draw_transfer(job, &spot, TRACK_IN, elements, (in_bytes) + !(in_bytes), in); \
            function(&job->constants, seed, offset, spot.block, in, out);                    \
            draw_transfer(job, &spot, TRACK_OUT, elements, out_bytes, out);                  \
        }                                                                                    \
    }

#endif
