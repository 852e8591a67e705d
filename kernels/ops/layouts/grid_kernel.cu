/* The GPU layouts on cuRAND's device API. Our launch has its own shape: a thread starts cuRAND at
 * the subsequence and round of whichever of the framework's threads made the element. */
#if defined(DEVICE_STEPPED)
#include <cuda_runtime.h>
#define QUALIFIERS static inline
#endif
#include <curand_kernel.h>

#include "kernels/cuda/access.h"
#include "kernels/ops/layouts/grid_kernel.h"

typedef struct lane_variates {
    variate lanes[4];
} lane_variates;

DEVICE_FN lane_variates draw_integers(const transform *how, curandStatePhilox4_32_10_t *state)
{
    lane_variates v = {};
    uint4 w = curand4(state);
    uint32_t words[] = {w.x, w.y, w.z, w.w};
    DEVICE_UNROLL
    for (int lane = 0; lane < 4; lane++) {
        if (!how->wide)
            v.lanes[lane].integer = words[lane] % (uint32_t)how->range;
        else if (lane < 2)
            v.lanes[lane].integer =
                ((uint64_t)words[2 * lane] << 32 | words[2 * lane + 1]) % how->range;
    }
    return v;
}

DEVICE_FN lane_variates draw_reals(const transform *how, curandStatePhilox4_32_10_t *state)
{
    bool normal = how->variate == VARIATE_NORMAL;
    if (how->wide) {
        double2 d = normal ? curand_normal2_double(state) : curand_uniform2_double(state);
        return {{{d.x}, {d.y}}};
    }
    float4 f = normal ? curand_normal4(state) : curand_uniform4(state);
    return {{{f.x}, {f.y}, {f.z}, {f.w}}};
}

/* For floats, Paddle takes the hardware's quick logarithm. */
DEVICE_FN float paddle_log(bool wide, float uniform)
{
#if defined(__CUDACC__)
    return wide ? logf(uniform) : __logf(uniform);
#else
    (void)wide;
    return logf(uniform);
#endif
}

DEVICE_FN lane_variates draw_block(const transform *how, uint64_t seed, uint64_t thread,
                                   uint64_t offset)
{
    if (how->variate == VARIATE_NONE)
        return {};
    curandStatePhilox4_32_10_t state;
    curand_init(seed, thread, offset, &state);
    return how->variate == VARIATE_INTEGER ? draw_integers(how, &state) : draw_reals(how, &state);
}

DEVICE_FN void write_element(const transform *how, variate v, const char *from, char *to)
{
    if (how->variate == VARIATE_LOG)
        v.real = grid_nonzero_log(how->wide, v.real, paddle_log(how->wide, (float)v.real));
    uint64_t input = how->in_bytes ? load_bits(from, how->in_bytes) : 0;
    store_bits(to, how->out_bytes, transform_apply(how, how->step, how->dtype, v, input));
}

/* An item is a block, and makes all of its lanes that the job's elements include. */
DEVICE_FN void fill_blocks(const grid_job *job, device_thread thread, const transform *how,
                           const grid *shape, bool is_dense)
{
    uint64_t seed, offset;
    if (!draw_source_read(&job->source, &seed, &offset))
        return;
    const grid_launch *launch = &job->launch;
    int64_t in_stride = job->rows.strides[0][TRACK_IN];
    int64_t out_stride = is_dense ? how->out_bytes : job->rows.strides[0][TRACK_OUT];
    offset += launch->offset;
    DEVICE_ROLLED
    for (uint64_t block = job->blocks.begin + thread.index; block < job->blocks.end;
         block += thread.count) {
        uint64_t round = divide(block, &job->threads), maker = block - round * launch->threads;
        /* Unless the compiler can see a multiple of 4, cuRAND makes the next block as well. */
        uint64_t at = is_dense ? (offset / 4 + round) * 4 : offset + 4 * round;
        lane_variates v = draw_block(how, seed, maker, at);
        uint64_t first = grid_element_at(shape, launch, round, maker, 0) - job->first;
        uint64_t apart = shape->packed ? 1 : launch->threads;
        bool is_whole =
            is_dense && first < job->count && first + (shape->lanes - 1) * apart < job->count;
        if (is_whole) {
            char *to = job->out + (int64_t)first * out_stride;
            DEVICE_UNROLL
            for (unsigned lane = 0; lane < shape->lanes; lane++, to += apart * out_stride)
                write_element(how, v.lanes[lane], NULL, to);
            continue;
        }
        DEVICE_UNROLL
        for (unsigned lane = 0; lane < 4; lane++) {
            uint64_t column = first + lane * apart;
            if (lane < shape->lanes && column < job->count)
                write_element(how, v.lanes[lane],
                              how->in_bytes ? job->in + (int64_t)column * in_stride : NULL,
                              job->out + (int64_t)column * out_stride);
        }
    }
}

DEVICE_KERNEL(grid_blocks, grid_job)
{
    fill_blocks(job, thread, &job->plan.how, &job->plan.shape, false);
}

/* The same with the recipe as constants, which leaves no switch and no double in a float's way. */
DEVICE_FN void fill_dense(const grid_job *job, device_thread thread, variate_kind kind, bool wide,
                          transform_step step, sw_dtype dtype)
{
    transform how = job->plan.how;
    how.variate = kind;
    how.wide = wide;
    how.step = step;
    how.dtype = dtype;
    how.in_bytes = 0;
    how.out_bytes = dtype_bytes(dtype);
    if (!wide) { /* these are floats already, but the compiler cannot know */
        how.shift = (float)how.shift;
        how.limit = (float)how.limit;
    }
    grid shape = job->plan.shape;
    shape.lanes = wide ? 2 : 4;
    shape.packed = false;
    fill_blocks(job, thread, &how, &shape, true);
}

#define DEFINE_DENSE(name, ...)               \
    DEVICE_KERNEL(grid_##name, grid_job)      \
    {                                         \
        fill_dense(job, thread, __VA_ARGS__); \
    }
GRID_RECIPES(DEFINE_DENSE)

/* An item is an element, and makes a block for itself. */
DEVICE_KERNEL(grid_elements, grid_job)
{
    uint64_t seed, offset;
    if (!draw_source_read(&job->source, &seed, &offset))
        return;
    for (uint64_t item = thread.index; item < job->rows.items; item += thread.count) {
        row_place row = row_locate(&job->rows, item);
        uint64_t index = row_index(&job->rows, &row);
        grid_launch launch = grid_launch_of(&job->plan.shape, index);
        grid_place place = grid_place_of(&job->plan.shape, &launch, index);
        lane_variates v = draw_block(&job->plan.how, seed, place.block % launch.threads,
                                     offset + launch.offset + 4 * (place.block / launch.threads));
        variate own = v.lanes[0];
        DEVICE_UNROLL
        for (unsigned lane = 1; lane < 4; lane++)
            if (lane == place.lane)
                own = v.lanes[lane];
        write_element(&job->plan.how, own, row_address(&job->rows, &row, TRACK_IN, row.item),
                      row_address(&job->rows, &row, TRACK_OUT, row.item));
    }
}
