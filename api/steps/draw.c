/* Turns a place into the shards that the kernels take. */
#include "api/steps/places.h"

#include "generator/base/fail.h"

#include <sys/param.h>

/* A call with copies of its tensors, the output last. Those that are not cut are NULL. */
typedef struct cut_call {
    sw_call call;
    sw_tensor copies[SW_MAX_ARGS + 1], *cut[SW_MAX_ARGS + 1];
} cut_call;

static void cut_call_begin(cut_call *c, const sw_call *call)
{
    c->call = *call;
    for (int i = 0; i < SW_MAX_ARGS; i++) {
        const sw_arg *arg = &call->args[i];
        c->cut[i] = NULL;
        if (arg->kind == SW_ARG_TENSOR &&
            (call->op->flags & SW_OP_ELEMENTWISE || arg->tensor->ndim > 1)) {
            c->copies[i] = *arg->tensor;
            c->call.args[i].tensor = c->cut[i] = &c->copies[i];
        }
    }
    c->copies[SW_MAX_ARGS] = *call->out;
    c->call.out = c->cut[SW_MAX_ARGS] = &c->copies[SW_MAX_ARGS];
}

/* Gives each tensor one row for each lane, if their strides allow it. */
static bool fold_into_rows(cut_call *c, int64_t lanes)
{
    if (c->call.out->ndim == 2 && c->call.out->shape[0] == lanes)
        return true;
    for (int i = 0; i <= SW_MAX_ARGS; i++)
        if (c->cut[i] && !sw_tensor_is_contiguous(c->cut[i]))
            return false;
    if (!(c->call.op->flags & SW_OP_ELEMENTWISE))
        return false;
    int64_t length = sw_tensor_count(c->call.out) / lanes;
    for (int i = 0; i <= SW_MAX_ARGS; i++) {
        sw_tensor *t = c->cut[i];
        if (t)
            *t = (sw_tensor){t->data, t->device, t->dtype, 2, {lanes, length}, {length, 1}};
    }
    return true;
}

static sw_status draw_in_lanes(const draw_place *place, const sw_call *call, sw_error *error)
{
    int64_t lanes = (int64_t)place->lanes, first = (int64_t)place->first;
    cut_call c;
    cut_call_begin(&c, call);
    sw_shard shard = {2,
                      {SW_MAX_ELEMENTS / LANE_LENGTH, LANE_LENGTH},
                      {first / LANE_LENGTH, first % LANE_LENGTH}};
    c.call.draw.shard = &shard;
    if (fold_into_rows(&c, lanes))
        return sw_call_run(&c.call, error);

    int64_t rows = call->out->shape[0] / lanes;
    for (int64_t lane = 0; lane < lanes; lane++) {
        for (int i = 0; i <= SW_MAX_ARGS; i++) {
            sw_tensor *t = c.cut[i];
            if (t && lane)
                t->data = (char *)t->data + rows * t->strides[0] * (int64_t)sw_dtype_size(t->dtype);
            else if (t)
                t->shape[0] = rows;
        }
        shard = (sw_shard){1, {SW_MAX_ELEMENTS}, {first + lane * LANE_LENGTH}};
        RETURN_IF_ERROR(sw_call_run(&c.call, error));
    }
    return SW_OK;
}

/* Draws `rows` by `columns` elements of the box, from the one at `at`. In the draw they start at
 * `first`, and rows are `width` apart. */
static sw_status draw_matrix(const sw_call *call, const int64_t *at, int64_t rows, int64_t columns,
                             int64_t first, int64_t width, sw_error *error)
{
    cut_call c;
    cut_call_begin(&c, call);
    for (int i = 0; i <= SW_MAX_ARGS; i++) {
        sw_tensor *t = c.cut[i];
        if (!t)
            continue;
        char *data = t->data;
        for (int axis = 0; axis < t->ndim; axis++)
            data += at[axis] * t->strides[axis] * (int64_t)sw_dtype_size(t->dtype);
        int64_t row_stride = t->strides[MAX(t->ndim - 2, 0)], stride = t->strides[t->ndim - 1];
        *t = (sw_tensor){data, t->device, t->dtype, 2, {rows, columns}, {row_stride, stride}};
    }
    sw_shard shard = {2, {SW_MAX_ELEMENTS / width, width}, {first / width, first % width}};
    c.call.draw.shard = &shard;
    return sw_call_run(&c.call, error);
}

/* A box of a tensor that lies in lanes is no box of the draw. It is drawn a matrix at a time, or in
 * two where a lane's start makes its rows wrap. */
static sw_status draw_box(const draw_place *place, const sw_call *call, sw_error *error)
{
    const sw_shard *box = call->draw.shard;
    const int64_t *shape = call->out->shape, lanes = (int64_t)place->lanes;
    int last = box->ndim - 1, outer = MAX(last - 1, lanes > 1);
    int64_t rows = outer < last ? shape[last - 1] : 1, columns = outer <= last ? shape[last] : 1;
    int64_t at[SW_MAX_DIMS] = {0}, width = box->shape[last], lane_rows = box->shape[0] / lanes;
    for (int axis = 0; axis >= 0;) {
        int64_t index = (box->start[0] + at[0]) % lane_rows;
        for (int inner = 1; inner <= last; inner++)
            index = index * box->shape[inner] + box->start[inner] + at[inner];
        index += (int64_t)place->first + (box->start[0] + at[0]) / lane_rows * LANE_LENGTH;
        int64_t before_wrap = MIN(columns, width - index % width);
        RETURN_IF_ERROR(draw_matrix(call, at, rows, before_wrap, index, width, error));
        if (before_wrap < columns) {
            at[last] = before_wrap;
            RETURN_IF_ERROR(draw_matrix(call, at, rows, columns - before_wrap, index + before_wrap,
                                        width, error));
            at[last] = 0;
        }
        for (axis = outer - 1; axis >= 0 && ++at[axis] == shape[axis]; axis--)
            at[axis] = 0;
    }
    return SW_OK;
}

sw_status places_draw(const draw_place *place, const sw_call *call, sw_error *error)
{
    sw_call placed = *call;
    placed.draw.seed = place->seed;
    placed.draw.offset = place->offset;
    if (!place->lanes || sw_tensor_count(call->out) < 1)
        return sw_call_run(&placed, error);
    if (call->draw.shard)
        return draw_box(place, &placed, error);
    if (place->lanes > 1)
        return draw_in_lanes(place, &placed, error);
    placed.draw.shard = &(sw_shard){1, {SW_MAX_ELEMENTS}, {(int64_t)place->first}};
    return sw_call_run(&placed, error);
}
