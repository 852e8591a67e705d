/* The parts from which a family of random ops writes its rows and its plain functions. */
#ifndef SW_KERNELS_CORE_OP_ROW_H
#define SW_KERNELS_CORE_OP_ROW_H

#include "kernels/core/kernel.h"

enum {
    OP_SHAPED = SW_OP_RANDOM | SW_OP_TAKES_SHAPE,
    OP_FILL = OP_SHAPED | SW_OP_ELEMENTWISE,
    OP_ROWS = OP_SHAPED | SW_OP_FILLS_ROWS,
    OP_INDEX_DTYPES = SW_DTYPE_BIT(SW_I32) | SW_DTYPE_BIT(SW_I64)
};

// clang-format off
#define OP_PARAM(name, flags, help) {name, flags, {SW_ARG_ABSENT, {0}}, help} /* with no default */
#define OP_VECTOR(name, help) OP_PARAM(name, SW_PARAM_TENSOR | SW_PARAM_VECTOR, help)
#define OP_METHODS(...) &(const op_methods){.prepare = __VA_ARGS__}
// clang-format on

static inline sw_status op_run(const sw_op *op, const sw_tensor *out,
                               const sw_arg args[SW_MAX_ARGS], const sw_draw *draw,
                               const sw_exec *exec, sw_error *error)
{
    if (!draw)
        return sw_fail(error, SW_INVALID, "%s needs a seed and an offset", op->name);
    sw_call call = {op,
                    out,
                    {args[0], args[1], args[2], args[3]},
                    draw_copy(draw),
                    exec ? *exec : (sw_exec){0}};
    return call_run(&call, error);
}

/* The body of a plain function, whose parameters include `out`, `draw`, `exec` and `error`. The
 * family's rows are `ops`. */
#define OP_RUN(row, ...) \
    op_run(&ops[row], out, (sw_arg[SW_MAX_ARGS]){__VA_ARGS__}, draw, exec, error)

#endif
