#include "kernels/program/compile/program.h"

#include "generator/base/fail.h"
#include "kernels/core/heap.h"
#include "kernels/core/tensor.h"

#include <seedwell/layouts.h>

#include <stdlib.h>
#include <string.h>

sw_status program_new(const char *name, const char *text, size_t size_bytes, sw_program **out,
                      sw_error *error)
{
    sw_program *program = calloc(1, sizeof *program);
    if (!program)
        return sw_fail_no_memory(error);
    static _Atomic uint64_t last_id;
    program->id = ++last_id;
    program->steps = 1;
    program->name = strdup(name);
    program->text = malloc(size_bytes + 1);
    if (!program->name || !program->text) {
        sw_program_free(program);
        return sw_fail_no_memory(error);
    }
    *(char *)mempcpy(program->text, text, size_bytes) = '\0';
    program->size_bytes = size_bytes;
    *out = program;
    return SW_OK;
}

void sw_program_free(sw_program *program)
{
    if (!program)
        return;
    for (uint32_t i = 0; i < program->count; i++) {
        instruction *each = &program->instructions[i];
        if (each->owns_data)
            free(each->result.data);
        free(each->shard);
        free(each->name);
    }
    free(program->instructions);
    free(program->stored.items);
    free(program->outputs.items);
    free(program->text);
    free(program->name);
    free(program);
}

static instruction instruction_of(opcode code, const sw_tensor *result)
{
    instruction made = {.opcode = code,
                        .replaces = NO_INDEX,
                        .count = (uint64_t)sw_tensor_count(result),
                        .element_bytes = dtype_size(result->dtype),
                        .result = *result};
    for (int a = 0; a < SW_MAX_ARGS; a++)
        made.operands[a] = NO_INDEX;
    return made;
}

sw_status program_fail_too_long(sw_error *error)
{
    return sw_fail(error, SW_TOO_LARGE, "a program has at most %d instructions; use steps",
                   SW_PROGRAM_MAX_INSTRUCTIONS);
}

static sw_status append(sw_program *program, label where, const instruction *made, index_list *list,
                        sw_error *error)
{
    if (program->count == SW_PROGRAM_MAX_INSTRUCTIONS)
        return program_fail_too_long(error);
    instruction *instructions = heap_grow(program->instructions, program->count, sizeof *made);
    if (!instructions)
        return sw_fail_no_memory(error);
    program->instructions = instructions;
    if (list) {
        uint32_t *items = heap_grow(list->items, list->count, sizeof *items);
        if (!items)
            return sw_fail_no_memory(error);
        list->items = items;
    }
    char *name = strndup(where.name, where.name_bytes);
    if (!name)
        return sw_fail_no_memory(error);

    if (list)
        list->items[list->count++] = program->count;
    instruction *added = &instructions[program->count++];
    *added = *made;
    added->site = where.site;
    added->name = name;
    return SW_OK;
}

sw_status program_add_stored(sw_program *program, label where, opcode code, const sw_tensor *tensor,
                             bool owned, sw_error *error)
{
    if (!dtype_is_valid(tensor->dtype) || sw_tensor_count(tensor) < 0 ||
        !sw_tensor_is_contiguous(tensor) || (!tensor->data && sw_tensor_count(tensor)))
        return sw_fail(error, SW_INVALID, "the input %.*s must be a contiguous tensor with data",
                       (int)where.name_bytes, where.name);
    sw_tensor plain = sw_tensor_of(tensor->data, tensor->dtype, tensor->ndim, tensor->shape);
    plain.device = tensor->device;
    instruction made = instruction_of(code, &plain);
    made.owns_data = owned;
    sw_status status = append(program, where, &made, &program->stored, error);
    if (status != SW_OK && owned)
        free(tensor->data);
    return status;
}

/* An update keeps its target's dtype and shape, and reads each element before writing it. */
static sw_status check_update(const sw_program *program, const instruction *made, sw_error *error)
{
    const instruction *target = &program->instructions[made->replaces];
    const sw_tensor *old = &target->result, *new = &made->result;
    if (target->opcode == OPCODE_CALL && target->replaces == NO_INDEX)
        return sw_fail(error, SW_INVALID,
                       "%s is computed afresh in each step; only an input or a const is updated",
                       target->name);
    if (new->dtype != old->dtype || new->ndim != old->ndim ||
        memcmp(new->shape, old->shape, old->ndim * sizeof *old->shape) != 0)
        return sw_fail(error, SW_INVALID, "%s is %s %s, and an update cannot make it %s %s",
                       target->name, sw_dtype_name(old->dtype),
                       shape_phrase(old->ndim, old->shape).text, sw_dtype_name(new->dtype),
                       shape_phrase(new->ndim, new->shape).text);
    for (int a = 0; a < SW_MAX_ARGS; a++)
        if (made->operands[a] == made->replaces &&
            !(made->op->flags & (SW_OP_ELEMENTWISE | SW_OP_REORDERS)))
            return sw_fail(error, SW_INVALID, "%s cannot write over its own input", made->op->name);
    return SW_OK;
}

/* For an input that broadcasts: whether it is the output's last axes, as a bias or a scalar is. */
static bool is_row(const sw_tensor *input, const sw_tensor *out)
{
    int64_t count = sw_tensor_count(input), matched = 1;
    for (int back = 1;
         back <= input->ndim && input->shape[input->ndim - back] == out->shape[out->ndim - back];
         back++)
        matched *= out->shape[out->ndim - back];
    return matched == count;
}

static void note_span(const sw_call *call, instruction *made)
{
    const sw_shard *shard = call->draw.shard;
    made->is_span = made->count && made->kernel.run && !made->kernel.check_inputs &&
                    made->layout == SW_NATIVE && (!shard || shard->ndim == 1);
    for (int a = 0; a < SW_MAX_ARGS && made->is_span; a++) {
        if (call->args[a].kind != SW_ARG_TENSOR)
            continue;
        const sw_tensor *input = call->args[a].tensor;
        bool is_shorter = (uint64_t)sw_tensor_count(input) != made->count;
        made->repeats |= is_shorter;
        made->is_span =
            call->op->flags & SW_OP_ELEMENTWISE && (!is_shorter || is_row(input, call->out));
    }
}

static sw_status fail_offsets(sw_error *error)
{
    return sw_fail(error, SW_TOO_LARGE, "the program needs more offsets than a seed has");
}

sw_status program_set_steps(sw_program *program, uint64_t steps, sw_error *error)
{
    if (steps < 1 || steps > SW_PROGRAM_MAX_STEPS)
        return sw_fail(error, SW_INVALID, "steps must be from 1 to 2^40");
    if (program->step_increment > UINT64_MAX / steps ||
        program->step_engine_draws > UINT64_MAX / steps)
        return fail_offsets(error);
    program->steps = steps;
    return SW_OK;
}

/* Offsets are handed out here, in program order, so no schedule can change them. */
static sw_status reserve_offsets(sw_program *program, const sw_call *call, uint64_t cost,
                                 sw_error *error)
{
    uint64_t draws = 0;
    if (call->draw.layout == SW_PADDLE_CPU) {
        RETURN_IF_ERROR(sw_call_engine_draws(call, &draws, error));
        draws += !draws; /* even an empty draw needs an engine */
    }
    if (__builtin_add_overflow(program->step_increment, cost, &program->step_increment) ||
        __builtin_add_overflow(program->step_engine_draws, draws, &program->step_engine_draws))
        return fail_offsets(error);
    return program_set_steps(program, program->steps, error);
}

sw_status program_add_call(sw_program *program, label where, const sw_call *call, wiring wires,
                           sw_error *error)
{
    sw_tensor inputs[SW_MAX_ARGS], result = *call->out;
    sw_call filled = {.op = call->op, .out = &result};
    filled.draw.shard = call->draw.shard;
    filled.draw.layout = call->draw.layout;
    filled.draw.grid_cap = call->draw.grid_cap;
    for (int a = 0; a < SW_MAX_ARGS; a++) {
        filled.args[a] = call->args[a];
        if (wires.operands[a] != NO_INDEX) {
            inputs[a] = program->instructions[wires.operands[a]].result;
            inputs[a].device = (sw_device){0};
            filled.args[a] = sw_arg_tensor(&inputs[a]);
        }
    }
    result.device = (sw_device){0};
    result.data = NULL;
    RETURN_IF_ERROR(sw_call_infer(&filled, &result, error));
    if (tensor_size_bytes(&result) > SW_PROGRAM_MAX_TENSOR_BYTES)
        return sw_fail(error, SW_TOO_LARGE,
                       "%s %s is past the limit of 2^40 bytes for one tensor; draw a shard of it",
                       sw_dtype_name(result.dtype), shape_phrase(result.ndim, result.shape).text);

    instruction made = instruction_of(OPCODE_CALL, &result);
    made.op = call->op;
    made.replaces = wires.replaces;
    made.offset = wires.redraws == NO_INDEX ? program->step_increment
                                            : program->instructions[wires.redraws].offset;
    made.layout = call->draw.layout;
    made.grid_cap = call->draw.grid_cap;
    memcpy(made.operands, wires.operands, sizeof made.operands);
    RETURN_IF_ERROR(kernel_prepare(&filled, &made.kernel, error));
    if (wires.replaces != NO_INDEX)
        RETURN_IF_ERROR(check_update(program, &made, error));
    if (wires.redraws == NO_INDEX)
        RETURN_IF_ERROR(reserve_offsets(program, &filled, made.kernel.cost, error));
    memcpy(made.args, filled.args, sizeof made.args);
    note_span(&filled, &made);
    program->needs_aligned_offset |= made.kernel.cost && made.layout != SW_PADDLE_GPU;
    if (call->draw.shard) {
        made.shard = malloc(sizeof *made.shard);
        if (!made.shard)
            return sw_fail_no_memory(error);
        *made.shard = *call->draw.shard;
        made.first = (uint64_t)made.shard->start[0];
    }

    sw_status status = append(program, where, &made, NULL, error);
    if (status != SW_OK)
        free(made.shard);
    else if (wires.replaces != NO_INDEX)
        program->instructions[wires.replaces].is_updated = true;
    return status;
}

sw_status program_add_output(sw_program *program, label where, uint32_t operand, sw_error *error)
{
    instruction made = instruction_of(OPCODE_OUTPUT, &program->instructions[operand].result);
    made.result.data = NULL;
    made.result.device = (sw_device){0};
    made.operands[0] = operand;
    return append(program, where, &made, &program->outputs, error);
}

const char *instruction_name(const instruction *self)
{
    static const char *const names[] = {
        [OPCODE_INPUT] = "input", [OPCODE_CONST] = "const", [OPCODE_OUTPUT] = "output"};
    return self->opcode == OPCODE_CALL ? self->op->name : names[self->opcode];
}

sw_program_info sw_program_info_of(const sw_program *program)
{
    return (sw_program_info){.name = program->name,
                             .text = program->text,
                             .size_bytes = program->size_bytes,
                             .steps = program->steps,
                             .increment = program->steps * program->step_increment,
                             .engine_draws = program->steps * program->step_engine_draws,
                             .instruction_count = program->count,
                             .output_count = program->outputs.count};
}

sw_binding sw_program_output(const sw_program *program, size_t index)
{
    const instruction *output = &program->instructions[program->outputs.items[index]];
    return (sw_binding){output->name, output->result};
}
