/* From a thread's item to its place in each tensor, with no division instruction.
 *
 * The last axis of a call's geometry makes a row, and each row is cut into the same number of
 * items. What an item is, an element or a run of them, is the kernel's own affair. */
#ifndef SW_KERNELS_CUDA_ROWS_H
#define SW_KERNELS_CUDA_ROWS_H

#include "kernels/core/geometry.h"
#include "kernels/cuda/kernel.h"

#ifdef __cplusplus
extern "C" {
#endif

/* For n below 2^63, n / value is the high word of 2n * magic, shifted right. */
typedef struct divisor {
    uint64_t value, magic;
    int shift;
} divisor;

divisor divisor_of(uint64_t value);

DEVICE_FN uint64_t multiply_high(uint64_t a, uint64_t b)
{
#if defined(__CUDACC__)
    return __umul64hi(a, b);
#else
    return (uint64_t)((unsigned __int128)a * b >> 64);
#endif
}

DEVICE_FN uint64_t divide(uint64_t n, const divisor *by)
{
    return multiply_high(2 * n, by->magic) >> by->shift;
}

enum {
    ROW_TRACKS = 4 /* things that move with the item: addresses in bytes, or a flat index */
};

/* The tracks of a random op. */
enum {
    TRACK_IN,
    TRACK_OUT,
    TRACK_INDEX
};

typedef struct row_place {
    uint64_t item;           /* within its row */
    uint64_t at[ROW_TRACKS]; /* where the row starts */
} row_place;

typedef struct row_map {
    uint64_t items; /* in all rows */
    uint64_t origin[ROW_TRACKS];
    int outer_axes;
    divisor lengths[SW_MAX_DIMS];             /* items in a row, then the axes, innermost first */
    int64_t strides[SW_MAX_DIMS][ROW_TRACKS]; /* of an element in a row, then likewise */
} row_map;

/* Starts a map with no tracks. */
void row_map_init(row_map *map, const geometry *shape, uint64_t items_per_row);

/* Makes `track` follow one row of the geometry's strides, from `origin` in steps of `scale`. */
void row_map_follow(row_map *map, int track, const geometry *shape, int which, uint64_t origin,
                    int64_t scale);

/* Sets TRACK_OUT and TRACK_INDEX. */
void row_map_follow_output(row_map *map, const sw_call *call, const geometry *shape);

/* A map whose items are the elements of one tensor, not empty, with their addresses as track 0. */
void row_map_of_tensor(row_map *map, const sw_tensor *tensor);

/* Whether every row starts at a multiple of `size`, a power of two. */
bool row_map_is_aligned(const row_map *map, int track, uint64_t size);

DEVICE_FN row_place row_locate(const row_map *map, uint64_t item)
{
    row_place place;
    place.item = item;
    DEVICE_UNROLL
    for (int track = 0; track < ROW_TRACKS; track++)
        place.at[track] = map->origin[track];
    if (!map->outer_axes)
        return place;

    uint64_t rest = divide(item, &map->lengths[0]);
    place.item -= rest * map->lengths[0].value;
    DEVICE_ROLLED
    for (int axis = 1; axis <= map->outer_axes; axis++) {
        uint64_t above = divide(rest, &map->lengths[axis]);
        uint64_t step = rest - above * map->lengths[axis].value;
        DEVICE_UNROLL
        for (int track = 0; track < ROW_TRACKS; track++)
            place.at[track] += step * (uint64_t)map->strides[axis][track];
        rest = above;
    }
    return place;
}

/* The address of element `column` in the place's row. */
DEVICE_FN char *row_address(const row_map *map, const row_place *place, int track, uint64_t column)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return (char *)(place->at[track] + column * (uint64_t)map->strides[0][track]);
}

/* TRACK_INDEX at the place, where items are what that track counts. */
DEVICE_FN uint64_t row_index(const row_map *map, const row_place *place)
{
    return place->at[TRACK_INDEX] + place->item * (uint64_t)map->strides[0][TRACK_INDEX];
}

#ifdef __cplusplus
}
#endif

#endif
