/* Our side of the benchmark: the public call, checks included, at a new offset each time. */
#include <seedwell/layouts.h>
#include <seedwell/op.h>

#include <stdio.h>
#include <string.h>

/* A tensor, or a number as text. */
typedef struct operand {
    const char *number;
    const char *dtype;
    void *data;
    int ndim;
    int64_t shape[SW_MAX_DIMS], strides[SW_MAX_DIMS];
} operand;

#pragma GCC visibility push(default)
const char *seedwell_isa(void);
bool seedwell_repeat(const char *op, const operand *operands, int count, int64_t whole_columns,
                     int threads, size_t repeats);
bool seedwell_engine_repeat(uint64_t *out, size_t count, int threads, size_t repeats);
#pragma GCC visibility pop

const char *seedwell_isa(void)
{
    return sw_isa_name();
}

static sw_status to_arg(const operand *from, sw_tensor *tensor, sw_arg *arg, sw_error *error)
{
    if (from->number)
        return sw_arg_parse(from->number, arg, error);
    *tensor = sw_tensor_of(from->data, SW_NO_DTYPE, from->ndim, from->shape);
    memcpy(tensor->strides, from->strides, sizeof tensor->strides);
    *arg = sw_arg_tensor(tensor);
    return sw_dtype_parse(from->dtype, &tensor->dtype, error);
}

/* The first operand is the output. If `whole_columns` is not 0, it is a shard of a matrix. */
bool seedwell_repeat(const char *op, const operand *operands, int count, int64_t whole_columns,
                     int threads, size_t repeats)
{
    sw_tensor out, inputs[SW_MAX_ARGS];
    sw_call call = {.op = sw_op_find(op), .out = &out, .draw.seed = 1, .exec.threads = threads};
    sw_error error;
    sw_status status = to_arg(operands, &out, &(sw_arg){0}, &error);
    sw_shard shard = {2, {operands->shape[0], whole_columns}, {0, 7}};
    call.draw.shard = whole_columns ? &shard : NULL;
    for (int i = 0; i + 1 < count && status == SW_OK; i++)
        status = to_arg(&operands[i + 1], &inputs[i], &call.args[i], &error);
    for (size_t i = 0; i < repeats && status == SW_OK; i++) {
        status = sw_call_run(&call, &error);
        call.draw.offset += SW_DRAW_COST;
    }
    if (status != SW_OK)
        fprintf(stderr, "%s: %s\n", op, error.message);
    return status == SW_OK;
}

bool seedwell_engine_repeat(uint64_t *out, size_t count, int threads, size_t repeats)
{
    static sw_engine engine;
    if (!sw_engine_is_valid(&engine))
        sw_engine_seed(&engine, 1);
    for (size_t i = 0; i < repeats; i++)
        sw_engine_fill_shared(&engine, out, count, threads);
    return true;
}
