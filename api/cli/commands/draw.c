/* seedwell draw: any op of the table, with an option for each of its parameters. */
#include "api/cli/commands/draw_source.h"

#include "api/auditor/stream_receipt.h"

#include <seedwell/layouts.h>
#include <seedwell/npy.h>
#include <seedwell/program.h>

#include <assert.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

/* The parameters of the ops follow these. */
static cli_option options[CLI_MAX_OPTIONS] = {
    {"shape", "N,N,...", "the result's shape; a length may be written 1e6 or 2^40", 0},
    {"dtype", "DTYPE", "f32, f64, f16, bf16, bool, u8, i32, i64, ... (default: the op's)", 0},
    DRAW_SOURCE_OPTIONS,
    {"slice", "START:STOP", "compute only these flat indices", 0},
    {"layout", "LAYOUT", "native (the default), paddle-cpu, paddle-gpu or torch-cuda", 0},
    {"grid-cap", "N", "for a GPU layout: the GPU's limit on blocks, or its name", 0},
    {"out", "FILE.npy", "write the result instead of describing it", CLI_WRITES},
};
static cli_option *parameter_options = options;

__attribute__((constructor)) static void add_parameter_options(void)
{
    while (parameter_options->name)
        parameter_options++;
    for (size_t i = 0; i < sw_op_count(); i++) {
        const sw_op *op = sw_op_at(i);
        for (const sw_param *param = op->params; param < op->params + op->param_count; param++) {
            cli_option *option = parameter_options;
            while (option->name && strcmp(option->name, param->name) != 0)
                option++;
            assert(option < options + CLI_MAX_OPTIONS - 1);
            if (!option->name)
                *option = (cli_option){param->name, "VALUE", "a parameter of some ops below", 0};
        }
    }
}

static void list_ops(void)
{
    puts("OP, and its parameters:");
    for (size_t i = 0; i < sw_op_count(); i++) {
        const sw_op *op = sw_op_at(i);
        printf("  %-22s %s\n", op->name, op->help);
        for (const sw_param *param = op->params; param < op->params + op->param_count; param++) {
            const sw_arg *fallback = &param->fallback;
            printf("      --%-16s %s%s", param->name, param->help,
                   param->flags & SW_PARAM_TENSOR ? " (.npy)" : "");
            if (fallback->kind != SW_ARG_ABSENT)
                printf(" (default: %g)",
                       fallback->kind == SW_ARG_REAL ? fallback->real : (double)fallback->integer);
            putchar('\n');
        }
    }
}

typedef struct draw_job {
    sw_call call;
    sw_tensor result, inputs[SW_MAX_ARGS];
    int64_t start, stop;
    draw_source source;
    destination to;
    stream_receipt receipt;
} draw_job;

/* ---- Reading the command line ---- */

/* Also takes a shape as Python prints it: (8, 1024) or [8, 1024]. */
static sw_status parse_shape(cli *c, const char *text, sw_tensor *out, sw_error *error)
{
    const char *at = text + strspn(text, "([ ");
    for (out->ndim = 0; at[strspn(at, ")] ")]; out->ndim++) {
        size_t size = strcspn(at, ",x)] ");
        if (out->ndim == SW_MAX_DIMS ||
            !draw_source_parse_length(at, size, &out->shape[out->ndim]) ||
            (at[size] == 'x' && *at == '0'))
            return cli_misuse(c, error,
                              "--shape must be up to %d whole numbers, such as 8,1024, not '%s'",
                              SW_MAX_DIMS, text);
        at += size + strspn(at + size, " ");
        at += *at == ',' || *at == 'x';
        at += strspn(at, " ");
    }
    return SW_OK;
}

static sw_status read_slice(cli *c, draw_job *job, sw_error *error)
{
    job->stop = sw_tensor_count(&job->result);
    RETURN_IF_ERROR(draw_source_slice(c, &job->start, &job->stop, error));
    if (job->start > job->stop || job->stop > sw_tensor_count(&job->result))
        return sw_fail(error, SW_INVALID, "--slice %s is not within the %" PRId64 " elements",
                       cli_text(c, "slice"), sw_tensor_count(&job->result));
    return SW_OK;
}

/* Where either will do, what is not a number is taken for a file if it looks like one. */
static sw_status read_parameter(cli *c, const char *text, int index, draw_job *job, sw_error *error)
{
    const sw_param *param = &job->call.op->params[index];
    sw_status status = sw_arg_parse(text, &job->call.args[index], error);
    bool is_file =
        !(param->flags & SW_PARAM_NUMBER) || (status != SW_OK && param->flags & SW_PARAM_TENSOR &&
                                              (strstr(text, ".npy") || access(text, F_OK) == 0));
    if (is_file) {
        job->call.args[index] = sw_arg_tensor(&job->inputs[index]);
        status = sw_npy_read(text, &job->inputs[index], error);
    } else {
        cli_parsed(c, status);
    }
    return status == SW_OK ? SW_OK
                           : sw_fail(error, status, "--%s: %s", param->name, error->message);
}

static sw_status read_parameters(cli *c, draw_job *job, sw_error *error)
{
    const sw_op *op = job->call.op;
    sw_status status = SW_OK;
    for (const cli_option *option = parameter_options; !status && option->name; option++) {
        const char *text = cli_text(c, option->name);
        int index = sw_op_param_index(op, option->name);
        if (text)
            status = index < 0 ? cli_misuse(c, error, "%s takes no --%s", op->name, option->name)
                               : read_parameter(c, text, index, job, error);
    }
    return status;
}

static sw_status check_op(cli *c, const sw_op *op, sw_error *error)
{
    static const char *const random_options[] = {"generator", "seed", "layout", "grid-cap"};
    if (!op)
        return cli_misuse(c, error, "there is no distribution or op called '%s'",
                          cli_arguments(c)[0]);
    for (size_t i = 0; i < sizeof random_options / sizeof *random_options; i++)
        if (!(op->flags & SW_OP_RANDOM) && cli_has(c, random_options[i]))
            return cli_misuse(c, error, "%s draws nothing, so it takes no --%s", op->name,
                              random_options[i]);
    if (sw_op_forward(op) && cli_has(c, "generator") && !cli_has(c, "key"))
        return cli_misuse(c, error, "%s needs the forward draw's --key, or its seed and offset",
                          op->name);
    return SW_OK;
}

static sw_status read_names(const cli *c, draw_job *job, sw_error *error)
{
    const char *dtype = cli_text(c, "dtype"), *layout = cli_text(c, "layout");
    const char *grid_cap = cli_text(c, "grid-cap");
    if (dtype)
        RETURN_IF_ERROR(sw_dtype_parse(dtype, &job->result.dtype, error));
    if (layout)
        RETURN_IF_ERROR(sw_layout_parse(layout, &job->call.draw.layout, error));
    return grid_cap ? sw_grid_cap_parse(grid_cap, &job->call.draw.grid_cap, error) : SW_OK;
}

static sw_status read_job(cli *c, draw_job *job, sw_error *error)
{
    const sw_op *op = sw_op_find(cli_arguments(c)[0]);
    const char *shape = cli_text(c, "shape");
    sw_call *call = &job->call;
    *call = (sw_call){.op = op, .out = &job->result};
    job->result.ndim = -1;
    RETURN_IF_ERROR(check_op(c, op, error));
    RETURN_IF_ERROR(draw_source_read(c, op->flags & SW_OP_RANDOM, &job->source, error));
    if (shape)
        RETURN_IF_ERROR(parse_shape(c, shape, &job->result, error));
    RETURN_IF_ERROR(cli_parsed(c, read_names(c, job, error)));
    RETURN_IF_ERROR(read_parameters(c, job, error));
    RETURN_IF_ERROR(sw_call_infer(call, &job->result, error));
    call->exec.threads = job->source.threads;
    call->draw.offset = job->source.offset;
    return read_slice(c, job, error);
}

/* ---- Drawing ---- */

/* Everything that can be refused is tried before the grant is taken. */
static sw_status prepare(cli *c, draw_job *job, sw_npy_writer **writer, json_t *report,
                         sw_error *error)
{
    sw_call *call = &job->call;
    const char *path = cli_text(c, "out");
    sw_tensor part = cli_has(c, "slice")
                         ? sw_vector_of(NULL, job->result.dtype, job->stop - job->start)
                         : job->result;
    uint64_t increment, engine_draws;
    RETURN_IF_ERROR(sw_call_cost(call, &increment, error));
    RETURN_IF_ERROR(sw_call_engine_draws(call, &engine_draws, error));
    job->result.device = job->source.device;
    RETURN_IF_ERROR(sw_call_stream(call, 0, 0, NULL, NULL, error));
    if (path)
        RETURN_IF_ERROR(sw_npy_open(path, part.dtype, part.ndim, part.shape, writer, error));
    if (!(call->op->flags & SW_OP_RANDOM))
        return SW_OK;

    draw_source *source = &job->source;
    if (cli_has(c, "key"))
        RETURN_IF_ERROR(work_of_call(call, &source->work, error));
    json_object_set_new(report, "layout", json_string(sw_layout_name(call->draw.layout)));
    sw_status status = draw_source_take(c, increment, call->draw.layout == SW_PADDLE_CPU,
                                        engine_draws, source, report, error);
    call->draw.seed = source->seed;
    call->draw.offset = source->offset;
    call->draw.engine = source->has_engine ? &source->engine : NULL;
    call->draw.engine_draws_left = source->has_engine ? &source->engine_draws_left : NULL;
    return status;
}

static sw_status deliver(void *user, const sw_tensor *piece, sw_error *error)
{
    draw_job *job = user;
    stream_receipt_add(&job->receipt, piece);
    return draw_source_deliver(&job->to, piece, error);
}

static sw_status draw_and_report(cli *c, draw_job *job, sw_error *error)
{
    const sw_call *call = &job->call;
    json_t *report =
        json_pack("{ssssso}", "op", call->op->name, "dtype", sw_dtype_name(job->result.dtype),
                  "shape", draw_source_json_shape(job->result.ndim, job->result.shape));
    if (cli_has(c, "slice"))
        json_object_set_new(report, "slice",
                            json_sprintf("%" PRId64 ":%" PRId64, job->start, job->stop));
    bool is_silent = draw_source_is_standard_output(cli_text(c, "out"));
    terminal_meter shown;
    destination *to = &job->to;
    *to = (destination){.described.threads = job->source.threads,
                        .meter = meter_start(&shown, "drawing"),
                        .total = (uint64_t)(job->stop - job->start)};
    sw_status status = prepare(c, job, &to->writer, report, error);
    if (status == SW_OK) {
        job->receipt = stream_receipt_begin(job->source.auditor, call, job->start, job->stop);
        status = sw_call_stream(call, job->start, job->stop, deliver, job, error);
        stream_receipt_end(&job->receipt, status);
    }
    meter_stop(&shown);
    if (status == SW_OK && to->writer) {
        status = sw_npy_commit(to->writer, error);
        json_object_set_new(report, "out", json_string(cli_text(c, "out")));
    } else if (status == SW_OK && !(status = summary_finish(&to->described, error))) {
        summary_report(c, &to->described, report);
    }
    sw_npy_close(to->writer);
    if (status == SW_OK && !is_silent && !(status = cli_show(c, json_incref(report), error)))
        summary_print_histogram(c, &to->described);
    json_decref(report);
    return status;
}

static sw_status draw(cli *c, sw_error *error)
{
    draw_job job = {0};
    sw_status status = read_job(c, &job, error);
    if (status == SW_OK)
        status = draw_and_report(c, &job, error);
    receipt_options_end(c, job.source.auditor);
    for (int a = 0; a < SW_MAX_ARGS; a++)
        sw_npy_free(&job.inputs[a]);
    return status;
}

static sw_status draw_traced(cli *c, sw_error *error)
{
    return draw_source_traced(c, draw, error);
}

static const cli_command commands[] = {
    {"draw", "OP", "draw one tensor, and describe it or write it as .npy", 1, 1, DRAW_SOURCE_SHARED,
     options, draw_traced, list_ops, "seedwell draw normal --shape 3,4 --seed 1 --out noise.npy"},
    {0},
};

CLI_GROUP("Drawing", 10, commands)
