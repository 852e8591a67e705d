#include "api/auditor/work.h"

#include "api/auditor/draw_info.h"
#include "api/auditor/source_digests.h"

#include "generator/base/fail.h"
#include "kernels/program/compile/program.h"

#include <inttypes.h>
#include <math.h>

enum {
    PART_CALLS,
    PART_SHAPES,
    PART_INPUTS
};

/* The text behind each hash. */
typedef struct description {
    buffer parts[WORK_PARTS];
    int known; /* how many of them count */
} description;

typedef struct number_text {
    char text[32];
} number_text;

/* One spelling for each value, so that 2 and 2.0 agree, in any locale. */
static number_text spell(sw_arg arg)
{
    number_text out = {""};
    uint64_t bits;
    memcpy(&bits, &arg.real, sizeof bits);
    if (arg.kind == SW_ARG_INT)
        snprintf(out.text, sizeof out.text, "%" PRId64, arg.integer);
    else if (arg.kind == SW_ARG_UINT)
        snprintf(out.text, sizeof out.text, "%" PRIu64, arg.natural);
    else if (arg.kind == SW_ARG_REAL && fabs(arg.real) < 0x1p63 && arg.real == trunc(arg.real))
        snprintf(out.text, sizeof out.text, "%" PRId64, (int64_t)arg.real);
    else if (arg.kind == SW_ARG_REAL)
        snprintf(out.text, sizeof out.text, "x%016" PRIx64, bits);
    return out;
}

static void describe_shape(description *d, const sw_call *call)
{
    const sw_shard *shard = call->draw.shard;
    int ndim = shard ? shard->ndim : call->out->ndim;
    const int64_t *shape = shard ? shard->shape : call->out->shape;
    uint64_t count = 1;
    for (int axis = 0; axis < ndim; axis++) {
        count *= (uint64_t)shape[axis];
        buffer_format(&d->parts[PART_SHAPES], "%" PRId64 ",", shape[axis]);
    }
    buffer_add_text(&d->parts[PART_SHAPES], "\n");
    buffer_format(&d->parts[PART_CALLS], " %" PRIu64 " %s %" PRIu32, count,
                  sw_layout_name(call->draw.layout), call->draw.grid_cap);
    int known = !shard ? WORK_PARTS : ndim == 1 ? PART_SHAPES : PART_INPUTS;
    d->known = known < d->known ? known : d->known;
}

/* `sources` has, for each tensor argument, the instruction that computed it, or NO_INDEX. */
static void describe_call(description *d, const sw_call *call, const uint32_t sources[SW_MAX_ARGS])
{
    const sw_op *op = call->op;
    buffer *out = &d->parts[PART_CALLS];
    /* A gradient may have another dtype than the input had, and the mask is the same. */
    bool is_forward_mask = sw_op_mask(op) && !sw_op_forward(op);
    buffer_format(out, "%s %s", op->name, is_forward_mask ? "" : sw_dtype_name(call->out->dtype));
    if (op->flags & SW_OP_RANDOM)
        describe_shape(d, call);
    /* Defaults are left out, so an op can gain a parameter. */
    for (int a = 0; a < op->param_count; a++) {
        number_text given = spell(call->args[a]);
        if (call->args[a].kind == SW_ARG_TENSOR)
            buffer_format(out, " %s=#%" PRIu32, op->params[a].name, sources[a]);
        else if (*given.text && strcmp(given.text, spell(op->params[a].fallback).text) != 0)
            buffer_format(out, " %s=%s", op->params[a].name, given.text);
    }
    buffer_add_text(out, "\n");
}

static void describe_input(description *d, const sw_tensor *input)
{
    if (d->known <= PART_INPUTS)
        return;
    digest sums;
    digest_of(input, &sums);
    /* The same values broadcast differently as a row and as a column. */
    for (int axis = 0; axis < input->ndim; axis++)
        buffer_format(&d->parts[PART_INPUTS], "%" PRId64 ",", input->shape[axis]);
    buffer_format(&d->parts[PART_INPUTS], " %s %" PRIu64 "\n", sw_dtype_name(input->dtype),
                  draw_info_fold(&sums));
}

/* Releases the description. */
static sw_status conclude(description *d, work_digest *out, sw_error *error)
{
    work_digest made = {.text = ""};
    bool failed = false;
    for (int part = 0; part < WORK_PARTS; part++) {
        if (part < d->known)
            snprintf(strchr(made.text, '\0'), WORK_PART_BYTES + !!part, "%s%.16s", part ? " " : "",
                     hex_digest_of(buffer_span(&d->parts[part])).text);
        failed |= d->parts[part].failed;
        buffer_free(&d->parts[part]);
    }
    if (failed)
        return sw_fail_no_memory(error);
    *out = made;
    return SW_OK;
}

sw_status work_of_call(const sw_call *call, work_digest *out, sw_error *error)
{
    description d = {.known = WORK_PARTS};
    sw_call forward = *call;
    if (sw_op_forward(call->op)) {
        forward.op = sw_op_forward(call->op);
        d.known = PART_INPUTS;
    }
    describe_call(&d, &forward, NO_WIRING.operands);
    for (int a = 0; a < SW_MAX_ARGS; a++)
        if (call->args[a].kind == SW_ARG_TENSOR)
            describe_input(&d, call->args[a].tensor);
    sw_status status = conclude(&d, out, error);
    out->is_backward = forward.op != call->op;
    return status;
}

sw_status work_of_program(const sw_program *program, work_digest *out, sw_error *error)
{
    description d = {.known = WORK_PARTS};
    const instruction *all = program->instructions;
    for (const instruction *each = all; each < all + program->count; each++) {
        if (each->opcode != OPCODE_CALL)
            continue;
        sw_call call = {
            .op = each->op,
            .out = &each->result,
            .draw = {.shard = each->shard, .layout = each->layout, .grid_cap = each->grid_cap}};
        memcpy(call.args, each->args, sizeof call.args);
        uint32_t sources[SW_MAX_ARGS];
        for (int a = 0; a < SW_MAX_ARGS; a++) {
            uint32_t operand = each->operands[a];
            sources[a] =
                operand != NO_INDEX && all[operand].opcode == OPCODE_CALL ? operand : NO_INDEX;
        }
        describe_call(&d, &call, sources);
    }
    for (size_t i = 0; i < program->stored.count; i++)
        describe_input(&d, &all[program->stored.items[i]].result);
    return conclude(&d, out, error);
}
