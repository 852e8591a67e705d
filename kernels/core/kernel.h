/* A call in two halves: prepare checks it and works out its constants once, and the kernel that
 * results then runs any number of times, whole or a range at a time. */
#ifndef SW_KERNELS_CORE_KERNEL_H
#define SW_KERNELS_CORE_KERNEL_H

#include "generator/base/fail.h"

#include <seedwell/op.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Consecutive elements, contiguous in the output and in every input. */
typedef struct element_range {
    uint64_t seed, offset;
    uint64_t first; /* flat index in the whole tensor */
    size_t count;
    void *out;                       /* element `first` */
    const void *inputs[SW_MAX_ARGS]; /* likewise, by argument; NULL where that is no tensor */
} element_range;

enum {
    KERNEL_CONSTANT_WORDS = 49,
    KERNEL_GRAIN = 16 * 1024
};

/* Plain data: copy it freely, share it between threads, and free nothing. It holds no data pointer,
 * seed or offset, so those may change from run to run. */
typedef struct kernel kernel;
struct kernel {
    /* Computes a range on the CPU, inside a float_mode_enter. NULL if only `execute` will do. */
    void (*run)(const kernel *self, const element_range *range);

    /* Optional, for thin shards: as `run`, but the range is rows of `length` elements, and row r
     * starts at the flat index firsts[r]. */
    void (*run_rows)(const kernel *self, const element_range *range, const int64_t *firsts,
                     size_t length);

    /* Optional: refuses bad values in the tensors of a call whose output is not empty, on either
     * device. It neither reads nor writes the output. kernel_walk and draw_execute call it. */
    sw_status (*check_inputs)(const kernel *self, const sw_call *call, sw_error *error);

    /* What kernel_walk_check does with each range. */
    sw_status (*check)(const kernel *self, const element_range *range, sw_error *error);

    /* Runs the whole call on its device. It starts as kernel_walk for the CPU, and for CUDA as
     * NULL, which an op that can run there replaces. */
    sw_status (*execute)(const kernel *self, const sw_call *call, sw_error *error);

    bool runs_in_order; /* `run` needs its ranges in the order of their flat indices */
    uint64_t cost;      /* offsets; it starts as SW_DRAW_COST for a random op, and 0 for the rest */
    int64_t grain; /* elements that are worth another thread's while; it starts as KERNEL_GRAIN */
    int variant;   /* the op's own, such as an sw_native_kernel; it starts as -1 */
    uint64_t constants[KERNEL_CONSTANT_WORDS]; /* the op's own; copy in and out with memcpy */
};

/* How the framework layouts draw an op. ops/layouts/transform.c has a builder for each. */
typedef enum op_transform {
    TRANSFORM_NONE, /* the op has only the native layout */
    TRANSFORM_UNIFORM,
    TRANSFORM_NORMAL,
    TRANSFORM_RANDINT,
    TRANSFORM_BERNOULLI,
    TRANSFORM_EXPONENTIAL,
    TRANSFORM_DROPOUT,
    TRANSFORM_RANDPERM,
    TRANSFORM_COUNT
} op_transform;

/* What an op adds to the table's own checks. By the time either is called, each argument is of a
 * kind that its parameter takes, defaults are in place, and every tensor's shape is in range. */
typedef struct sw_op_methods {
    /* Optional. Sets the result's dtype if it is SW_NO_DTYPE, and its shape if `ndim` is -1. What
     * it leaves open becomes the default dtype, and the shape that the inputs broadcast to. */
    sw_status (*infer)(const sw_call *call, sw_tensor *result, sw_error *error);

    /* Checks the arguments' values and fills in the kernel. The output has one of the op's dtypes,
     * the shard fits, and the inputs of an SW_OP_ELEMENTWISE op broadcast to the output. */
    sw_status (*prepare)(const sw_call *call, kernel *out, sw_error *error);

    op_transform transform;
    const sw_op *forward, *mask; /* see sw_op_forward and sw_op_mask */
    const struct law_spec *law;  /* see ops/laws/law.h */
} op_methods;

/* The table is these arrays, one after another. */
typedef struct op_family {
    const sw_op *ops;
    size_t count;
} op_family;

extern const op_family native_ops, continuous_ops, count_ops, order_ops, tensor_ops;

/* Stands in for the op's own `prepare` when a random op's layout is not native. */
sw_status layouts_prepare(const sw_call *call, kernel *out, sw_error *error);

/* Checks all of `call` but its data, and writes the defaults into its absent arguments. */
sw_status kernel_prepare(sw_call *call, kernel *out, sw_error *error);

/* Refuses NULL data, and an output that overlaps itself or part of an input. */
sw_status kernel_check_memory(const sw_call *call, sw_error *error);

/* Calls `check_inputs` inside the floating-point mode, if there is one and anything to check. */
sw_status kernel_check_inputs(const kernel *self, const sw_call *call, sw_error *error);

/* Runs a prepared call, inside the floating-point mode. Observers do not see it. */
sw_status kernel_execute(const kernel *self, const sw_call *call, sw_error *error);

/* kernel_execute between the observers' callbacks. `piece` becomes the event's `index`: it counts
 * the pieces of a streamed call from 1, and is 0 for a whole call. */
sw_status kernel_launch(const kernel *self, const sw_call *call, uint32_t piece, sw_error *error);

/* sw_call_run, for a call whose defaults are in place. */
sw_status call_run(const sw_call *call, sw_error *error);

/* Cuts a CPU call into ranges for `run`. It sees to threads, shards, broadcasting and a
 * cursor, and passes strided tensors through small contiguous buffers. */
sw_status kernel_walk(const kernel *self, const sw_call *call, sw_error *error);

/* Passes the ranges of a CPU call's inputs to `check`, until it fails. If `runs_in_order` is set,
 * they come in row-major order. Those are the only members that it reads. */
sw_status kernel_walk_check(const kernel *self, const sw_call *call, sw_error *error);

/* The seed and offset of a CPU call that has passed all its checks. A cursor is moved past them. */
sw_status kernel_take_offset(const kernel *self, const sw_call *call, uint64_t *seed,
                             uint64_t *offset, sw_error *error);

/* How many of a tensor parameter's last axes belong to one row of the output. */
static inline int param_own_axes(const sw_param *param)
{
    return param->flags & SW_PARAM_MATRIX ? 2 : (param->flags & SW_PARAM_VECTOR) != 0;
}

/* For the `infer` of an op that fills rows: if the result's shape is open, it becomes the shape
 * that the parameters broadcast to, and then an axis of `length`. */
sw_status infer_rows(const sw_call *call, int64_t length, sw_tensor *result, sw_error *error);

/* Member by member, because a wide load of an offset that the caller has just stored would stall.
 */
static inline sw_draw draw_copy(const volatile sw_draw *draw)
{
    sw_draw copy = {draw->seed,   draw->offset,   draw->shard,  draw->cursor,
                    draw->layout, draw->grid_cap, draw->engine, draw->engine_draws_left};
    return copy;
}

/* The value of a number argument, rounded if it is a large integer. */
static inline double arg_real(sw_arg arg)
{
    if (arg.kind == SW_ARG_REAL)
        return arg.real;
    return arg.kind == SW_ARG_INT ? (double)arg.integer : (double)arg.natural;
}

#ifdef __cplusplus
}
#endif

#endif
