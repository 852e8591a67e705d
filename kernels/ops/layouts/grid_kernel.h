/* The GPU layouts' CUDA kernels. */
#ifndef SW_KERNELS_OPS_LAYOUTS_GRID_KERNEL_H
#define SW_KERNELS_OPS_LAYOUTS_GRID_KERNEL_H

#include "kernels/cuda/cursor.h"
#include "kernels/cuda/rows.h"
#include "kernels/ops/layouts/grid.h"

typedef struct grid_job {
    grid_plan plan;
    draw_source source;
    row_map rows;

    /* For a run of flat indices within one launch. grid_elements reads none of these. */
    grid_launch launch;
    uint64_t first, count;
    const char *in; /* where the run starts */
    char *out;
    grid_range blocks;
    divisor threads;
} grid_job;

DEVICE_EXTERN const device_kernel grid_blocks, grid_elements;

/* X(name, variate, wide, step, dtype): PyTorch's fills. Each has a kernel that does what
 * grid_blocks does, for a contiguous output, lanes that are not packed, and an offset that is a
 * multiple of 4, as a cursor's always is. */
#define GRID_RECIPES(X)                                                   \
    X(uniform_f16, VARIATE_UNIFORM, false, STEP_FUSED_WRAP_TOP, SW_F16)   \
    X(uniform_bf16, VARIATE_UNIFORM, false, STEP_FUSED_WRAP_TOP, SW_BF16) \
    X(uniform_f32, VARIATE_UNIFORM, false, STEP_FUSED_WRAP_TOP, SW_F32)   \
    X(uniform_f64, VARIATE_UNIFORM, true, STEP_FUSED_WRAP_TOP, SW_F64)    \
    X(normal_f16, VARIATE_NORMAL, false, STEP_FUSED, SW_F16)              \
    X(normal_bf16, VARIATE_NORMAL, false, STEP_FUSED, SW_BF16)            \
    X(normal_f32, VARIATE_NORMAL, false, STEP_FUSED, SW_F32)              \
    X(normal_f64, VARIATE_NORMAL, true, STEP_FUSED, SW_F64)               \
    X(bernoulli_bool, VARIATE_UNIFORM, false, STEP_BELOW_LIMIT, SW_BOOL)  \
    X(bernoulli_f32, VARIATE_UNIFORM, false, STEP_BELOW_LIMIT, SW_F32)    \
    X(randint_i32, VARIATE_INTEGER, false, STEP_ADD_LOW, SW_I32)          \
    X(randint_i64, VARIATE_INTEGER, false, STEP_ADD_LOW, SW_I64)          \
    X(randint_wide_i64, VARIATE_INTEGER, true, STEP_ADD_LOW, SW_I64)

#define GRID_DECLARE(name, ...) DEVICE_EXTERN const device_kernel grid_##name;
GRID_RECIPES(GRID_DECLARE)

#endif
