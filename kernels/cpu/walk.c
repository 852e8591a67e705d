/* The CPU's driver: from a call's tensors, whatever their strides, to contiguous spans.
 *
 * The last axis makes a row. A patch is part of one long row, or several short rows whole. A tensor
 * that is not contiguous over a patch goes through a buffer. */
#include "core/geometry.h"
#include "core/kernel.h"
#include "core/span.h"
#include "cpu/parallel.h"
#include "fail.h"

#include <seedwell/inline.h>

#include <inttypes.h>
#include <string.h>

enum {
    TENSORS = GEOMETRY_OUT + 1,
    PATCH = 512, /* elements in a buffer */
    WIDEST = 16  /* bytes in an element */
};

typedef struct walk {
    const kernel *kernel;
    uint64_t seed, offset;
    geometry geometry;
    int64_t length;             /* of a row */
    bool short_rows;            /* patches are whole rows, and the walk counts rows, not elements */
    char *data[TENSORS];        /* NULL for a number */
    size_t size[TENSORS];       /* of an element */
    bool direct[GEOMETRY_ROWS]; /* contiguous over every patch */
    bool checking;
    sw_status status;
    sw_error *error;
} walk;

typedef struct patch {
    int64_t row, rows, column, columns;
} patch;

static int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* Where the patch's first `rows` rows start, in elements of one tensor or of the whole. */
static void find_rows(const geometry *g, int which, patch p, int64_t rows, int64_t *starts)
{
    const int64_t *strides = g->strides[which];
    int inner = g->ndim - 2;
    for (int64_t done = 0; done < rows;) {
        int64_t at = p.column * strides[g->ndim - 1], rest = p.row + done, run = 1, step = 0;
        if (inner >= 0) {
            run = least(rows - done, g->shape[inner] - rest % g->shape[inner]);
            step = strides[inner];
        }
        for (int axis = inner; axis >= 0; rest /= g->shape[axis--])
            at += rest % g->shape[axis] * strides[axis];
        if (which == GEOMETRY_INDEX)
            at += (int64_t)g->first;
        for (int64_t k = 0; k < run; k++)
            starts[done++] = at + k * step;
    }
}

static inline __attribute__((always_inline)) void copy_sized(char *packed, char *data, size_t size,
                                                             int64_t stride, const int64_t *starts,
                                                             patch p, bool gather)
{
    for (int64_t row = 0; row < p.rows; row++) {
        char *spread = data + starts[row] * (int64_t)size;
        if (stride == 1 && p.columns >= 8) {
            memcpy(gather ? packed : spread, gather ? spread : packed, p.columns * size);
            packed += p.columns * size;
            continue;
        }
        for (int64_t k = 0; k < p.columns; k++, packed += size) {
            char *element = spread + k * stride * (int64_t)size;
            memcpy(gather ? packed : element, gather ? element : packed, size);
        }
    }
}

/* Gathers an input's patch into `packed`, or scatters the output's from it. */
static void copy_patch(const walk *w, int which, patch p, char *packed)
{
    int64_t starts[PATCH], stride = w->geometry.strides[which][w->geometry.ndim - 1];
    find_rows(&w->geometry, which, p, p.rows, starts);
    SW_UNROLL
    for (size_t size = 1; size <= WIDEST; size *= 2) {
        if (size == w->size[which] && which == GEOMETRY_OUT)
            copy_sized(packed, w->data[which], size, stride, starts, p, false);
        else if (size == w->size[which])
            copy_sized(packed, w->data[which], size, stride, starts, p, true);
    }
}

static void run_row_by_row(const walk *w, kernel_span span, const int64_t *firsts, patch p)
{
    span.count = p.columns;
    for (int64_t row = 0; row < p.rows; row++) {
        span.first = firsts[row];
        w->kernel->run(w->kernel, &span);
        span.out = (char *)span.out + p.columns * w->size[GEOMETRY_OUT];
        for (int i = 0; i < SW_MAX_ARGS; i++)
            if (span.inputs[i])
                span.inputs[i] = (const char *)span.inputs[i] + p.columns * w->size[i];
    }
}

static void visit(walk *w, patch p)
{
    _Alignas(64) char buffers[TENSORS][PATCH * WIDEST];
    int64_t starts[PATCH];
    kernel_span span = {.seed = w->seed, .offset = w->offset, .count = p.rows * p.columns};
    for (int which = 0; which < TENSORS; which++) {
        if (!w->data[which])
            continue;
        char *at = buffers[which];
        if (w->direct[which]) {
            find_rows(&w->geometry, which, p, 1, starts);
            at = w->data[which] + starts[0] * (int64_t)w->size[which];
        } else if (which != GEOMETRY_OUT) {
            copy_patch(w, which, p, at);
        }
        if (which == GEOMETRY_OUT)
            span.out = at;
        else
            span.inputs[which] = at;
    }
    find_rows(&w->geometry, GEOMETRY_INDEX, p, w->direct[GEOMETRY_INDEX] ? 1 : p.rows, starts);
    span.first = starts[0];

    if (w->checking) {
        if (!w->status)
            w->status = w->kernel->check(w->kernel, &span, w->error);
        return;
    }
    if (w->direct[GEOMETRY_INDEX])
        w->kernel->run(w->kernel, &span);
    else if (w->kernel->run_rows)
        w->kernel->run_rows(w->kernel, &span, starts, p.columns);
    else
        run_row_by_row(w, span, starts, p);
    if (!w->direct[GEOMETRY_OUT])
        copy_patch(w, GEOMETRY_OUT, p, buffers[GEOMETRY_OUT]);
}

static void walk_range(void *context, uint64_t begin, uint64_t end)
{
    walk *w = context;
    int64_t most = INT64_MAX;
    for (int which = 0; which < TENSORS; which++)
        if (w->data[which] && !w->direct[which])
            most = PATCH;

    for (int64_t at = (int64_t)begin, left; (left = (int64_t)end - at) > 0;) {
        patch p;
        if (w->short_rows) {
            p = (patch){at, least(left, PATCH / w->length), 0, w->length};
            at += p.rows;
        } else {
            p = (patch){at / w->length, 1, at % w->length, 0};
            p.columns = least(least(left, most), w->length - p.column);
            at += p.columns;
        }
        visit(w, p);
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

static void plan(walk *w, const sw_call *call)
{
    geometry *g = &w->geometry;
    if (g->strides[GEOMETRY_INDEX][g->ndim - 1] != 1) {
        /* A shard one element wide lost its last axis. Rows need it, to have consecutive indices.
         */
        for (int which = 0; which < GEOMETRY_ROWS; which++)
            g->strides[which][g->ndim] = 1;
        g->shape[g->ndim++] = 1;
    }
    w->length = g->shape[g->ndim - 1];
    w->short_rows = g->ndim > 1 && w->length <= PATCH / 2;
    for (int which = 0; which < GEOMETRY_ROWS; which++)
        w->direct[which] = steps_evenly(g, which, w->short_rows ? 0 : g->ndim - 1);

    w->data[GEOMETRY_OUT] = call->out->data;
    w->size[GEOMETRY_OUT] = dtype_size(call->out->dtype);
    for (int i = 0; i < SW_MAX_ARGS; i++) {
        const sw_tensor *input = call->args[i].kind == SW_ARG_TENSOR ? call->args[i].tensor : NULL;
        w->data[i] = input ? input->data : NULL;
        w->size[i] = input ? dtype_size(input->dtype) : 0;
        if (input && !(call->op->flags & SW_OP_ELEMENTWISE))
            w->size[i] *= sw_tensor_count(input) / g->count;
    }
}

__attribute__((noinline)) static sw_status walk_all(const kernel *self, const sw_call *call,
                                                    const kernel_span *span, sw_error *error)
{
    walk w = {.kernel = self, .seed = span->seed, .offset = span->offset, .error = error};
    geometry_of(call, &w.geometry);
    if (w.geometry.count == 0)
        return SW_OK;
    plan(&w, call);

    int64_t unit = w.short_rows ? w.length : 1;
    if (self->check) {
        w.checking = true;
        walk_range(&w, 0, w.geometry.count / unit);
        w.checking = false;
    }
    if (!w.status)
        parallel_for(call->exec.threads, w.geometry.count / unit, SPAN_GRAIN / unit, walk_range,
                     &w);
    return w.status;
}

static sw_device_cursor *cursor_of(const sw_call *call)
{
    return call->op->flags & SW_OP_RANDOM ? call->draw.cursor : NULL;
}

sw_status kernel_read_cursor(const kernel *self, const sw_call *call, uint64_t *seed,
                             uint64_t *offset, sw_error *error)
{
    sw_device_cursor *cursor = cursor_of(call);
    *seed = cursor ? cursor->seed : call->draw.seed;
    *offset = cursor ? cursor->offset : call->draw.offset;
    if (!cursor || (*offset % SW_DRAW_COST == 0 && *offset <= cursor->end &&
                    cursor->end - *offset >= self->cost))
        return SW_OK;
    cursor->refused++;
    return sw_fail(error, SW_EXHAUSTED,
                   "the cursor has no room for a draw at offset %" PRIu64 ": take another grant",
                   *offset);
}

sw_status kernel_walk(const kernel *self, const sw_call *call, sw_error *error)
{
    kernel_span span;
    sw_status status = kernel_read_cursor(self, call, &span.seed, &span.offset, error);
    if (status)
        return status;
    if (!span_of_call(call, &span))
        status = walk_all(self, call, &span, error);
    else if (!self->check || !(status = self->check(self, &span, error)))
        self->run(self, &span);
    if (!status && cursor_of(call))
        call->draw.cursor->offset += self->cost;
    return status;
}
