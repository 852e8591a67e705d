/* The CPU's driver: from a call's tensors, whatever their strides, to contiguous ranges.
 * It works a strided block at a time, and a tensor that is not contiguous over one
 * goes through a buffer.
 */
#include "generator/base/fail.h"
#include "kernels/core/contiguous.h"
#include "kernels/core/cursor.h"
#include "kernels/cpu/parallel.h"
#include "kernels/cpu/strided_copy.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
    TENSORS = GEOMETRY_OUT + 1,
    BUFFER_BYTES = 8192,
    SHORT_ROW = 256, /* elements; rows up to this long go many to a strided block */
    BAND_ROWS = 32,  /* of a strided block in a transposed tensor, to use whole cache lines of it */
    BAND_COLUMNS = 16 /* such a strided block has a multiple of these, to use whole Philox blocks */
};

typedef struct walk {
    const kernel *kernel;
    uint64_t seed, offset;
    geometry geometry;
    int64_t length;        /* of a row */
    int64_t rows, columns; /* the most in a strided block; with one row, the walk counts elements */
    char *data[TENSORS];   /* NULL for a number */
    size_t size[TENSORS];  /* of an element */
    bool direct[GEOMETRY_ROWS]; /* contiguous over every strided block */
    bool checking;
    sw_status status;
    sw_error *error;
} walk;

static void run_row_by_row(const walk *w, element_range range, const int64_t *firsts,
                           strided_block p)
{
    range.count = p.columns;
    for (int64_t row = 0; row < p.rows; row++) {
        range.first = firsts[row];
        w->kernel->run(w->kernel, &range);
        range.out = (char *)range.out + p.columns * w->size[GEOMETRY_OUT];
        for (int i = 0; i < SW_MAX_ARGS; i++)
            if (range.inputs[i])
                range.inputs[i] = (const char *)range.inputs[i] + p.columns * w->size[i];
    }
}

static void visit(walk *w, strided_block p)
{
    _Alignas(64) char buffers[TENSORS][BUFFER_BYTES];
    int64_t starts[STRIDED_BLOCK_ROWS];
    const geometry *g = &w->geometry;
    strided_block first_row = {p.row, 1, p.column, p.columns};
    element_range range = {.seed = w->seed, .offset = w->offset, .count = p.rows * p.columns};
    for (int which = 0; which < TENSORS; which++) {
        if (!w->data[which])
            continue;
        char *at = buffers[which];
        if (w->direct[which]) {
            strided_block_find_rows(g, which, first_row, starts);
            at = w->data[which] + starts[0] * (int64_t)w->size[which];
        } else if (which != GEOMETRY_OUT) {
            strided_block_gather(g, which, p, w->data[which], w->size[which], at);
        }
        if (which == GEOMETRY_OUT)
            range.out = at;
        else
            range.inputs[which] = at;
    }
    strided_block_find_rows(g, GEOMETRY_INDEX, w->direct[GEOMETRY_INDEX] ? first_row : p, starts);
    range.first = starts[0];

    if (w->checking) {
        if (!w->status)
            w->status = w->kernel->check(w->kernel, &range, w->error);
        return;
    }
    if (w->direct[GEOMETRY_INDEX])
        w->kernel->run(w->kernel, &range);
    else if (w->kernel->run_rows)
        w->kernel->run_rows(w->kernel, &range, starts, p.columns);
    else
        run_row_by_row(w, range, starts, p);
    if (!w->direct[GEOMETRY_OUT])
        strided_block_scatter(g, GEOMETRY_OUT, p, w->data[GEOMETRY_OUT], w->size[GEOMETRY_OUT],
                              range.out);
}

static void walk_range(void *context, uint64_t begin, uint64_t end)
{
    walk *w = context;
    for (int64_t at = (int64_t)begin, left; (left = (int64_t)end - at) > 0;) {
        if (w->rows == 1) {
            strided_block p = {at / w->length, 1, at % w->length, 0};
            at += p.columns = MIN(MIN(left, w->columns), w->length - p.column);
            visit(w, p);
            continue;
        }
        int64_t rows = MIN(left, w->rows);
        for (int64_t column = 0; column < w->length; column += w->columns)
            visit(w, (strided_block){at, rows, column, MIN(w->columns, w->length - column)});
        at += rows;
    }
}

static bool steps_evenly(const geometry *g, int which, int first_axis)
{
    int64_t stride = 1;
    for (int axis = g->ndim - 1; axis >= first_axis; stride *= g->shape[axis--])
        if (g->strides[which][axis] != stride && g->shape[axis] != 1)
            return false;
    return true;
}

static void plan_strided_blocks(walk *w, bool needs_indices)
{
    const geometry *g = &w->geometry;
    size_t widest = 1;
    bool transposed = false;
    for (int which = 0; which < TENSORS; which++) {
        widest = w->size[which] > widest ? w->size[which] : widest;
        transposed |= strided_block_is_transposed(g, which);
    }
    int64_t room = BUFFER_BYTES / MIN((int64_t)widest, STRIDED_BLOCK_WIDEST);
    bool is_shard =
        needs_indices && !steps_evenly(g, GEOMETRY_INDEX, 0); /* its rows cost more to start */
    w->rows = 1;
    w->columns = room;
    int64_t band = transposed ? MIN(BAND_ROWS, g->shape[g->ndim - 2]) : 1;
    int64_t band_columns = room / band & -BAND_COLUMNS;
    if (transposed && !w->kernel->runs_in_order && widest <= STRIDED_BLOCK_WIDEST &&
        w->length > band_columns) {
        w->rows = band;
        w->columns = band_columns;
    } else if (g->ndim > 1 && (w->length <= SHORT_ROW || (is_shard && w->length <= room / 4))) {
        w->rows = MIN(room / w->length, STRIDED_BLOCK_ROWS);
        w->columns = w->length;
    }

    bool buffers = false;
    for (int which = 0; which < GEOMETRY_ROWS; which++) {
        w->direct[which] = w->rows == 1 ? steps_evenly(g, which, g->ndim - 1)
                                        : w->columns == w->length && steps_evenly(g, which, 0);
        buffers |= which < TENSORS && w->data[which] && !w->direct[which];
    }
    w->direct[GEOMETRY_INDEX] |= !needs_indices;
    if (w->rows == 1 && !buffers)
        w->columns = w->length;
}

static void plan(walk *w, const sw_call *call)
{
    geometry *g = &w->geometry;
    geometry_keep_rows_consecutive(g);
    w->length = g->shape[g->ndim - 1];
    w->data[GEOMETRY_OUT] = w->checking ? NULL : call->out->data;
    w->size[GEOMETRY_OUT] = dtype_size(call->out->dtype);
    for (int i = 0; i < SW_MAX_ARGS; i++) {
        const sw_tensor *input = call->args[i].kind == SW_ARG_TENSOR ? call->args[i].tensor : NULL;
        w->data[i] = input ? input->data : NULL;
        w->size[i] = input ? dtype_size(input->dtype) : 0;
        if (input && !(call->op->flags & SW_OP_ELEMENTWISE))
            w->size[i] *= sw_tensor_count(input) / g->count;
    }
    plan_strided_blocks(w, call->op->flags & SW_OP_RANDOM);
}

sw_status kernel_take_offset(const kernel *self, const sw_call *call, uint64_t *seed,
                             uint64_t *offset, sw_error *error)
{
    sw_device_cursor *cursor = call->op->flags & SW_OP_RANDOM ? call->draw.cursor : NULL;
    *seed = cursor ? cursor->seed : call->draw.seed;
    *offset = call->draw.offset;
    if (!cursor || cursor_take(cursor, self->cost, offset))
        return SW_OK;
    return sw_fail(error, SW_EXHAUSTED,
                   "the cursor has no room for a draw at offset %" PRIu64 ": take another grant",
                   *offset);
}

/* Rows are the unit of a walk that takes several at a time, and elements that of any other. */
static int64_t unit_of(const walk *w)
{
    return w->rows > 1 ? w->length : 1;
}

__attribute__((noinline)) static sw_status walk_all(const kernel *self, const sw_call *call,
                                                    sw_error *error)
{
    walk w = {.kernel = self};
    geometry_of(call, &w.geometry);
    RETURN_IF_ERROR(kernel_take_offset(self, call, &w.seed, &w.offset, error));
    if (w.geometry.count == 0)
        return SW_OK;
    plan(&w, call);
    int64_t grain = ((self->grain - 1) / (unit_of(&w) * w.rows) + 1) * w.rows;
    parallel_for(call->exec.threads, w.geometry.count / unit_of(&w), grain, walk_range, &w);
    return SW_OK;
}

sw_status kernel_walk(const kernel *self, const sw_call *call, sw_error *error)
{
    element_range range;
    if (self->check_inputs)
        RETURN_IF_ERROR(kernel_check_inputs(self, call, error));
    if (!range_of_call(self, call, &range))
        return walk_all(self, call, error);
    RETURN_IF_ERROR(kernel_take_offset(self, call, &range.seed, &range.offset, error));
    self->run(self, &range);
    return SW_OK;
}

sw_status kernel_walk_check(const kernel *self, const sw_call *call, sw_error *error)
{
    element_range range = {.count = shape_count(call->out->ndim, call->out->shape)};
    bool is_one_range = true;
    for (int i = 0; i < SW_MAX_ARGS; i++) {
        if (call->args[i].kind == SW_ARG_TENSOR) {
            range.inputs[i] = call->args[i].tensor->data;
            is_one_range &= (size_t)range_count(call->args[i].tensor) == range.count;
        }
    }
    if (is_one_range || !range.count)
        return range.count ? self->check(self, &range, error) : SW_OK;

    walk w = {.kernel = self, .checking = true, .error = error};
    geometry_of(call, &w.geometry);
    plan(&w, call);
    walk_range(&w, 0, w.geometry.count / unit_of(&w));
    return w.status;
}
