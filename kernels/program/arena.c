/* An executor's memory: one block on the host and, for CUDA, one on the device. Both are allocated
 * before the first run and freed after the last, so a run itself allocates no tensor. */
#include "core/tensor.h"
#include "cuda/device.h"
#include "fail.h"
#include "program/executor.h"
#include "program/heap.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct block {
    char *base; /* NULL while it is being measured */
    uint64_t used_bytes, limit_bytes;
    uint32_t culprit; /* the value that first took it past its limit */
} block;

static char *take(block *from, uint64_t size_bytes, uint32_t value)
{
    char *taken = from->base ? from->base + from->used_bytes : NULL;
    from->used_bytes += (size_bytes + HEAP_ALIGNMENT - 1) / HEAP_ALIGNMENT * HEAP_ALIGNMENT;
    if (from->used_bytes > from->limit_bytes && from->culprit == NO_INDEX)
        from->culprit = value;
    return taken;
}

static bool same_device(sw_device a, sw_device b)
{
    return a.type == b.type && (a.type == SW_CPU || a.index == b.index);
}

static const sw_tensor *find_binding(const sw_executor_options *options, const char *name)
{
    for (size_t i = 0; i < options->output_count; i++)
        if (strcmp(options->outputs[i].name, name) == 0)
            return &options->outputs[i].tensor;
    return NULL;
}

/* Runs twice: to measure the blocks, and then to share them out. `working` is where kernels run. */
static void lay_out(sw_executor *e, block *host, block *working)
{
    const sw_program *program = e->program;
    graph *g = &e->graph;
    for (uint32_t b = 0; b < g->buffer_count; b++)
        g->buffers[b].address = take(working, g->buffers[b].size_bytes, g->buffers[b].largest);

    for (uint32_t i = 0; i < program->count; i++) {
        const instruction *each = &program->instructions[i];
        if (g->placements[i].buffer != NO_INDEX)
            e->addresses[i] = g->buffers[g->placements[i].buffer].address;
        else if (each->replaces != NO_INDEX)
            e->addresses[i] = e->addresses[each->replaces];
        else if (each->opcode == OPCODE_INPUT || each->opcode == OPCODE_CONST)
            e->addresses[i] =
                each->is_updated || !same_device(each->result.device, e->options.device)
                    ? take(working, tensor_size_bytes(&each->result), i)
                    : each->result.data;
    }

    for (size_t o = 0; o < program->outputs.count; o++) {
        const instruction *output = &program->instructions[program->outputs.items[o]];
        const sw_tensor *bound = find_binding(&e->options, output->name);
        uint32_t value = output->operands[0];
        uint64_t size_bytes = tensor_size_bytes(&output->result);
        sw_tensor *target = &e->outputs[o];
        *target = output->result;
        target->data = bound ? bound->data : take(host, size_bytes, value);
        target->device = bound ? bound->device : target->device;
        const instruction *giver = &program->instructions[value];
        if (giver->opcode == OPCODE_CALL && giver->replaces == NO_INDEX)
            e->addresses[value] = same_device(target->device, e->options.device)
                                      ? target->data
                                      : take(working, size_bytes, value);
    }
}

static bool is_reachable(const sw_executor *e, const sw_tensor *tensor)
{
    return tensor->device.type == SW_CPU || same_device(tensor->device, e->options.device);
}

static bool overlap(const sw_tensor *a, const sw_tensor *b)
{
    uintptr_t x = (uintptr_t)a->data, y = (uintptr_t)b->data;
    uint64_t x_bytes = tensor_size_bytes(a), y_bytes = tensor_size_bytes(b);
    return x_bytes && y_bytes && x < y + y_bytes && y < x + x_bytes;
}

static sw_status check_binding(const sw_executor *e, size_t index, sw_error *error)
{
    const sw_program *program = e->program;
    const sw_binding *bound = &e->options.outputs[index];
    const sw_tensor *given = &bound->tensor, *wanted = NULL;
    for (size_t o = 0; o < program->outputs.count && !wanted; o++) {
        const instruction *output = &program->instructions[program->outputs.items[o]];
        wanted = strcmp(output->name, bound->name) == 0 ? &output->result : NULL;
    }
    if (!wanted || find_binding(&e->options, bound->name) != given)
        return sw_fail(error, SW_INVALID, "%s is not an output, or is bound twice", bound->name);
    if (given->dtype != wanted->dtype || given->ndim != wanted->ndim ||
        memcmp(given->shape, wanted->shape, wanted->ndim * sizeof *wanted->shape) != 0 ||
        !sw_tensor_is_contiguous(given) || !is_reachable(e, given) ||
        (!given->data && sw_tensor_count(given)))
        return sw_fail(error, SW_INVALID,
                       "the output %s needs contiguous %s %s, on the CPU or the executor's device",
                       bound->name, sw_dtype_name(wanted->dtype),
                       shape_phrase(wanted->ndim, wanted->shape).text);

    bool clashes = false;
    for (size_t k = 0; k < index; k++)
        clashes |= overlap(given, &e->options.outputs[k].tensor);
    for (size_t k = 0; k < program->stored.count; k++)
        clashes |= overlap(given, &program->instructions[program->stored.items[k]].result);
    if (clashes)
        return sw_fail(error, SW_INVALID, "the output %s overlaps an input or another output",
                       bound->name);
    return SW_OK;
}

static sw_status check_tensors(const sw_executor *e, sw_error *error)
{
    const sw_program *program = e->program;
    for (size_t k = 0; k < program->stored.count; k++) {
        const instruction *stored = &program->instructions[program->stored.items[k]];
        if (!is_reachable(e, &stored->result))
            return program_blame(program, stored->site,
                                 sw_fail(error, SW_INVALID,
                                         "%s is on neither the CPU nor the executor's device",
                                         stored->name),
                                 error);
    }
    sw_status status = SW_OK;
    for (size_t i = 0; status == SW_OK && i < e->options.output_count; i++)
        status = check_binding(e, i, error);
    return status;
}

static sw_status check_size(const sw_program *program, const block *measured, sw_error *error)
{
    if (measured->culprit == NO_INDEX)
        return SW_OK;
    error_set(error, SW_TOO_LARGE,
              "the run needs %" PRIu64 " bytes of memory, and the limit is %" PRIu64
              "; use smaller tensors and more steps, or shards",
              measured->used_bytes, measured->limit_bytes);
    return program_blame(program, program->instructions[measured->culprit].site, SW_TOO_LARGE,
                         error);
}

sw_status arena_open(sw_executor *e, sw_error *error)
{
    uint64_t limit_bytes = e->options.memory_limit_bytes;
    block host = {.limit_bytes = heap_limit(limit_bytes), .culprit = NO_INDEX};
    block device = {.limit_bytes = limit_bytes ? limit_bytes : UINT64_MAX, .culprit = NO_INDEX};
    block *working = e->streams ? &device : &host;
    sw_status status = check_tensors(e, error);
    if (status != SW_OK)
        return status;
    lay_out(e, &host, working);
    if ((status = check_size(e->program, &host, error)) ||
        (status = check_size(e->program, &device, error)))
        return status;

    e->host_arena = heap_new(host.used_bytes);
    if (!e->host_arena)
        return sw_fail_no_memory(error);
    const device_api *api;
    int index = e->options.device.index;
    if (device.used_bytes &&
        ((status = device_open(index, &api, error)) ||
         (status = api->memory_new(index, device.used_bytes, &e->device_arena, error))))
        return status;
    host.base = e->host_arena;
    device.base = e->device_arena;
    host.used_bytes = device.used_bytes = 0;
    lay_out(e, &host, working);
    return SW_OK;
}

void arena_close(sw_executor *e)
{
    const device_api *api;
    if (e->device_arena && device_open(e->options.device.index, &api, NULL) == SW_OK)
        api->memory_free(e->options.device.index, e->device_arena);
    free(e->host_arena);
}

void arena_poison(const sw_executor *e, const actor *receiver)
{
    const graph *g = &e->graph;
    for (uint32_t m = 0; m < receiver->member_count; m++) {
        uint32_t held = g->placements[g->members[receiver->first_member + m]].buffer;
        if (held != NO_INDEX)
            memset(g->buffers[held].address, 0xFF, g->buffers[held].size_bytes);
    }
}
