/* Every tensor op on the device, against the CPU. */
#include "harness.h"

#include <math.h>
#include <string.h>

typedef struct setting {
    int ndim;
    int64_t shape[3];
    placing how;
    bool broadcasts; /* the last argument has only the last axis */
} setting;

/* The first is for dense kernels and the second for the general one. Both see every pair. */
static const setting settings[] = {
    {1, {208}, DENSE, false},
    {2, {3, 29}, SPREAD, false},
    {0, {0}, DENSE, false},
    {2, {0, 4}, DENSE, false},
    {1, {64}, SHIFTED, false},
    {2, {3, 32}, PADDED, true},
    {3, {4, 2, 6}, TRANSPOSED, true},
    {1, {(1 << 14) + 7}, DENSE, false},
    {1, {(1 << 20) + 3}, DENSE, false}, /* not for --quick */
};

/* Values that often coincide, and the edges of every conversion. Noise supplies odd NaNs. */
static sw_tensor operand(sw_dtype dtype, const setting *s, bool last, bool noise)
{
    static const double edges[] = {0,     0,     -0.0,   1,       1,        -1,        0.5,
                                   255.5, 65520, 0x1p31, -0x1p31, 0x1p32,   0x1p63,    0x1p64,
                                   1e-7,  1e-40, 1e-310, 1e300,   INFINITY, -INFINITY, NAN};
    int skipped = last && s->broadcasts ? s->ndim - 1 : 0;
    sw_tensor tensor = harness_tensor(dtype, s->ndim - skipped, s->shape + skipped, s->how);
    if (!noise)
        harness_fill(&tensor, -3, 3, edges, sizeof edges / sizeof edges[0]);
    return tensor;
}

/* The last argument has the dtype `second`, or is a number if that is SW_NO_DTYPE. The output has
 * `out_dtype` or the op's default. Returns whether the op takes them. */
static bool compare(const sw_op *op, sw_dtype first, sw_dtype second, sw_dtype out_dtype,
                    const setting *s)
{
    static unsigned turn;
    turn = turn * 1664525 + 1013904223;
    harness_reset();
    sw_tensor inputs[SW_MAX_ARGS] = {0}, out = {.dtype = out_dtype, .ndim = -1};
    sw_call call = {.op = op, .out = &out, .exec = {.threads = 8}};
    for (int i = 0; i < op->param_count; i++) {
        bool last = i > 0 && i == op->param_count - 1,
             is_condition = op->param_count == 3 && i == 0;
        if (last && !second) {
            call.args[i] = turn >> 31 ? sw_arg_int(1) : sw_arg_real(0.3);
            continue;
        }
        sw_dtype dtype = last                                           ? second
                         : is_condition && (!second || second == first) ? SW_BOOL
                                                                        : first;
        inputs[i] = operand(dtype, s, last, (turn >> (20 + 2 * i) & 3) == 0);
        call.args[i] = sw_arg_tensor(&inputs[i]);
    }
    uint64_t cost;
    if (sw_call_infer(&call, &out, NULL) || sw_call_cost(&call, &cost, NULL))
        return false;
    bool in_place = out.dtype == inputs[0].dtype && turn >> 30 & 1;
    out = in_place ? inputs[0] : harness_tensor(out.dtype, s->ndim, s->shape, s->how);
    harness_compare(&call);
    return true;
}

static int compare_dtype(const sw_op *op, sw_dtype dtype, const setting *s, bool every_pair)
{
    int taken = compare(op, dtype, dtype, SW_NO_DTYPE, s);
    if (op->param_count > 1)
        taken += compare(op, dtype, SW_NO_DTYPE, SW_NO_DTYPE, s);
    for (sw_dtype other = SW_BOOL; every_pair && other < SW_DTYPE_COUNT; other++) {
        if (op->param_count > 1)
            taken += compare(op, dtype, other, SW_NO_DTYPE, s);
        if (op->param_count == 1 || !gpu.quick || other == SW_BF16)
            taken += compare(op, dtype, dtype, other, s);
    }
    return taken;
}

int main(int argc, char **argv)
{
    harness_begin(argc, argv);
    for (size_t index = 0; index < sw_op_count(); index++) {
        const sw_op *op = sw_op_at(index);
        if (op->flags & SW_OP_RANDOM)
            continue;
        int taken = 0;
        for (size_t s = 0; s < sizeof settings / sizeof settings[0] - gpu.quick; s++)
            for (sw_dtype dtype = SW_BOOL; dtype < SW_DTYPE_COUNT; dtype++)
                taken += compare_dtype(op, dtype, &settings[s], s < 2);
        harness_expect(taken > 500, "%s took only %d of the calls", op->name, taken);
    }
    return harness_end();
}
