/* seedwell run: a program, from its file to a folder of outputs. */
#include "api/cli/commands/draw_source.h"

#include "generator/base/files.h"

#include <seedwell/npy.h>
#include <seedwell/program.h>
#include <seedwell/trace.h>

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum {
    RECORDED_NOTES = 1 << 16
};

typedef struct run_job {
    sw_binding *inputs;
    size_t input_count;
    sw_program *program;
    sw_program_info info;
    draw_source source;
    sw_executor_options options;
    sw_executor *executor;
    destination *outputs;
} run_job;

static sw_status read_inputs(cli *c, run_job *job, sw_error *error)
{
    cli_values given = cli_texts(c, "input");
    job->inputs = calloc(given.count + 1, sizeof *job->inputs);
    sw_status status = job->inputs ? SW_OK : sw_fail_no_memory(error);
    while (status == SW_OK && job->input_count < given.count) {
        const char *text = given.each[job->input_count], *equals = strchr(text, '=');
        if (!equals)
            return cli_misuse(c, error, "--input must be NAME=FILE.npy, not '%s'", text);
        sw_binding *bound = &job->inputs[job->input_count++];
        if (!(status = sw_npy_read(equals + 1, &bound->tensor, error)) &&
            !(bound->name = strndup(text, (size_t)(equals - text))))
            status = sw_fail_no_memory(error);
    }
    return status;
}

static sw_status read_job(cli *c, run_job *job, sw_error *error)
{
    const char *kind = cli_text(c, "executor");
    bool interprets = kind && strcmp(kind, "interpreter") == 0;
    if (kind && !interprets && strcmp(kind, "graph") != 0)
        return cli_misuse(c, error, "--executor must be interpreter or graph, not '%s'", kind);
    sw_program *program;
    RETURN_IF_ERROR(read_inputs(c, job, error));
    RETURN_IF_ERROR(
        sw_program_load(cli_arguments(c)[0], job->inputs, job->input_count, &program, error));
    job->program = program;
    job->info = sw_program_info_of(job->program);
    bool is_random = (job->info.increment || job->info.engine_draws) && !cli_has(c, "graph");
    RETURN_IF_ERROR(draw_source_read(c, is_random, &job->source, error));
    job->options = (sw_executor_options){.kind = interprets ? SW_INTERPRETER : SW_GRAPH,
                                         .device = job->source.device,
                                         .threads = job->source.threads,
                                         .unfused = cli_has(c, "unfused"),
                                         .careful = cli_has(c, "careful")};
    return SW_OK;
}

/* ---- Outputs ---- */

/* The first axis counts the steps, if there are several. Returns the number of axes. */
static int stacked_shape(const run_job *job, const sw_tensor *each, int64_t shape[SW_MAX_DIMS + 1])
{
    bool is_stacked = job->info.steps > 1;
    shape[0] = (int64_t)job->info.steps;
    memcpy(shape + is_stacked, each->shape, each->ndim * sizeof *shape);
    return each->ndim + is_stacked;
}

static sw_status make_folder(const char *folder, sw_error *error)
{
    if (!*folder || strlen(folder) + SW_PROGRAM_MAX_NAME_BYTES + sizeof "/.npy" > PATH_MAX)
        return sw_fail(error, SW_INVALID, "the path after --out is empty or too long");
    return file_make_folders(folder, FILE_UNSYNCED, error);
}

static sw_status open_files(const char *folder, run_job *job, sw_error *error)
{
    struct rlimit files; /* every output stays open until the run has succeeded */
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});

    sw_status status = make_folder(folder, error);
    for (size_t i = 0; status == SW_OK && i < job->info.output_count; i++) {
        sw_binding output = sw_program_output(job->program, i);
        int64_t shape[SW_MAX_DIMS + 1];
        int ndim = stacked_shape(job, &output.tensor, shape);
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s.npy", folder, output.name);
        status =
            sw_npy_open(path, output.tensor.dtype, ndim, shape, &job->outputs[i].writer, error);
    }
    return status;
}

static sw_status deliver(void *user, uint64_t step, size_t index, const sw_tensor *tensor,
                         sw_error *error)
{
    (void)step;
    return draw_source_deliver((destination *)user + index, tensor, error);
}

static json_t *describe_output(const cli *c, const run_job *job, size_t index)
{
    sw_binding output = sw_program_output(job->program, index);
    int64_t shape[SW_MAX_DIMS + 1];
    int ndim = stacked_shape(job, &output.tensor, shape);
    json_t *fields =
        json_pack("{ssssso}", "output", output.name, "dtype", sw_dtype_name(output.tensor.dtype),
                  "shape", draw_source_json_shape(ndim, shape));
    if (job->outputs[index].writer)
        json_object_set_new(fields, "out",
                            json_sprintf("%s/%s.npy", cli_text(c, "out"), output.name));
    else
        summary_report(c, &job->outputs[index].described, fields);
    return fields;
}

static sw_status show_report(const cli *c, const run_job *job, json_t *report, sw_error *error)
{
    json_t *outputs = json_array();
    for (size_t i = 0; i < job->info.output_count; i++)
        json_array_append_new(outputs, describe_output(c, job, i));
    if (cli_wants_json(c))
        json_object_set(report, "outputs", outputs);
    sw_status status = cli_show(c, json_incref(report), error);
    for (size_t i = 0; status == SW_OK && !cli_wants_json(c) && i < job->info.output_count; i++) {
        putchar('\n');
        status = cli_show(c, json_incref(json_array_get(outputs, i)), error);
    }
    json_decref(outputs);
    return status;
}

/* ---- Running ---- */

static sw_status write_notes(sw_recorder *recorder, file_draft *file, sw_error *error)
{
    static sw_note notes[RECORDED_NOTES];
    size_t count = sw_recorder_read(recorder, notes, RECORDED_NOTES);
    buffer text = {0};
    buffer_add_text(&text, "step\tindex\tline\tname\tthread\taddress\tstatus\n");
    for (const sw_note *note = notes; note < notes + count; note++)
        buffer_format(&text,
                      "%" PRIu64 "\t%" PRIu32 "\t%" PRIu32 "\t%s\t%" PRIu64 "\t%#" PRIxPTR "\t%s\n",
                      note->step, note->index, note->line, note->name, note->thread_id,
                      note->address, sw_status_name(note->status));
    sw_status status =
        text.failed ? sw_fail_no_memory(error) : file_draft_add(file, buffer_span(&text), error);
    buffer_free(&text);
    return status ? status : file_draft_commit(file, error);
}

static sw_status take_and_run(cli *c, run_job *job, json_t *report, sw_error *error)
{
    draw_source *source = &job->source;
    const sw_program_info *info = &job->info;
    sw_status status =
        cli_has(c, "key") ? work_of_program(job->program, &source->work, error) : SW_OK;
    if (status == SW_OK && (info->increment || info->engine_draws))
        status = draw_source_take(c, info->increment, info->engine_draws, info->engine_draws,
                                  source, report, error);
    const sw_run run = {.seed = source->seed,
                        .offset = source->offset,
                        .engine = source->has_engine ? &source->engine : NULL,
                        .engine_draws_left = source->has_engine ? &source->engine_draws_left : NULL,
                        .deliver = deliver,
                        .user = job->outputs};
    terminal_meter shown;
    sw_tensor first = sw_program_output(job->program, 0).tensor;
    job->outputs[0].meter = meter_start(&shown, "running");
    job->outputs[0].total = info->steps * (uint64_t)sw_tensor_count(&first);
    if (status == SW_OK)
        status = sw_executor_run(job->executor, &run, NULL, error);
    meter_stop(&shown);
    return status;
}

/* The notes matter most when the run fails, so they are written either way. */
static sw_status run_recorded(cli *c, run_job *job, json_t *report, sw_error *error)
{
    const char *path = cli_text(c, "record");
    if (!path)
        return take_and_run(c, job, report, error);
    file_draft file;
    sw_recorder *recorder = NULL;
    sw_status status = file_draft_open(path, FILE_UNSYNCED, &file, error);
    if (status == SW_OK)
        status = sw_recorder_new(RECORDED_NOTES, &recorder, error);
    if (status == SW_OK) {
        status = take_and_run(c, job, report, error);
        sw_status written = write_notes(recorder, &file, status == SW_OK ? error : NULL);
        status = status == SW_OK ? written : status;
    }
    sw_recorder_free(recorder);
    file_draft_close(&file);
    return status;
}

/* Everything that can be refused is tried before the grant is taken. */
static sw_status run_and_report(cli *c, run_job *job, sw_error *error)
{
    const char *folder = cli_text(c, "out");
    if (!job->info.output_count)
        return sw_fail(error, SW_INVALID, "%s has no output: add a line such as 'output y'",
                       job->info.name);
    if (job->info.increment && job->info.engine_draws)
        return sw_fail(error, SW_UNSUPPORTED,
                       "%s draws from both an engine (paddle-cpu) and offsets, which no one grant "
                       "gives; split it in two",
                       job->info.name);
    job->outputs = calloc(job->info.output_count + 1, sizeof *job->outputs);
    if (!job->outputs)
        return sw_fail_no_memory(error);
    for (size_t i = 0; i < job->info.output_count; i++)
        job->outputs[i].described.threads = job->source.threads;
    json_t *report = json_pack("{so}", "steps", cli_json_u64(job->info.steps));
    sw_status status = sw_executor_new(job->program, &job->options, &job->executor, error);
    if (status == SW_OK && folder)
        status = open_files(folder, job, error);
    if (status == SW_OK)
        status = run_recorded(c, job, report, error);
    for (size_t i = 0; status == SW_OK && i < job->info.output_count; i++)
        status = folder ? sw_npy_commit(job->outputs[i].writer, error)
                        : summary_finish(&job->outputs[i].described, error);
    if (status == SW_OK)
        status = show_report(c, job, report, error);
    json_decref(report);
    return status;
}

static sw_status run_program(cli *c, sw_error *error)
{
    run_job job = {0};
    sw_status status = read_job(c, &job, error);
    if (status == SW_OK)
        status = cli_has(c, "graph")
                     ? sw_program_write_graph(job.program, &job.options, stdout, error)
                     : run_and_report(c, &job, error);
    for (size_t i = 0; job.outputs && i < job.info.output_count; i++)
        sw_npy_close(job.outputs[i].writer);
    free(job.outputs);
    receipt_options_end(c, job.source.auditor);
    sw_executor_free(job.executor);
    sw_program_free(job.program);
    for (size_t i = 0; i < job.input_count; i++) {
        free((char *)job.inputs[i].name);
        sw_npy_free(&job.inputs[i].tensor);
    }
    free(job.inputs);
    return status;
}

static sw_status run_traced(cli *c, sw_error *error)
{
    return draw_source_traced(c, run_program, error);
}

static const cli_command commands[] = {
    {"run", "PROGRAM.swl", "run a program of random and tensor ops", 1, 1, DRAW_SOURCE_SHARED,
     CLI_OPTIONS(
         {"out", "DIR", "write each output there as NAME.npy instead of describing it", 0},
         {"input", "NAME=FILE", "read this input from another .npy file", CLI_REPEATS},
         DRAW_SOURCE_OPTIONS,
         {"quote-source", NULL, "put the program's path and text in its receipts, for ever", 0},
         {"executor", "KIND", "graph (the default) or interpreter; the bits are the same", 0},
         {"unfused", NULL, "give each instruction an actor of its own", 0},
         {"careful", NULL, "poison reused buffers, and on CUDA wait after each line", 0},
         {"record", "FILE", "list the last instructions that ran, and their buffers", CLI_REPORTS},
         {"graph", NULL, "print the actor graph in DOT, and run nothing", 0}),
     run_traced, NULL, "seedwell run layer.swl --seed 1 --out results"},
    {0},
};

CLI_GROUP("Drawing", 11, commands)
