#include "drawing.h"

#include <seedwell/program.h>
#include <seedwell/trace.h>

#include <sched.h>

static sw_status check_source(cli *c, bool is_random, sw_error *error)
{
    bool has_generator = cli_has(c, "generator"), has_seed = cli_has(c, "seed");
    if (has_generator && has_seed)
        return cli_misuse(c, error, "give --generator or --seed, not both");
    if (is_random && !has_generator && !has_seed)
        return cli_misuse(c, error,
                          "say where the numbers come from: --generator NAME or --seed S");
    if (cli_has(c, "offset") && !has_seed)
        return cli_misuse(c, error, "--offset goes with --seed; a generator chooses its own");
    if ((cli_has(c, "key") || cli_has(c, "state-index")) && !has_generator)
        return cli_misuse(c, error, "--key and --state-index go with --generator");
    return SW_OK;
}

sw_status drawing_read(cli *c, bool is_random, drawing *out, sw_error *error)
{
    cpu_set_t cores;
    uint64_t threads = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
    *out = (drawing){0};
    sw_status status;
    if ((status = check_source(c, is_random, error)) ||
        (status = cli_u64(c, "seed", UINT64_MAX, &out->seed, error)) ||
        (status = cli_u64(c, "offset", UINT64_MAX, &out->offset, error)) ||
        (status = cli_u64(c, "threads", SW_PROGRAM_MAX_THREADS, &threads, error)))
        return status;
    if (!threads)
        return cli_misuse(c, error, "--threads must be at least 1");
    out->threads = (int)threads;
    const char *device = cli_text(c, "device");
    return device ? sw_device_parse(device, &out->device, error) : SW_OK;
}

static sw_status take_grant(cli *c, uint64_t size, drawing *d, uint64_t *record, sw_error *error)
{
    const char *generator = cli_text(c, "generator");
    sw_status status;
    if (d->has_engine) {
        sw_engine_grant grant;
        if ((status = cli_engine_grant(c, generator, size, &grant, error)))
            return status;
        d->seed = grant.seed;
        d->offset = grant.draws;
        d->engine = grant.engine;
        *record = grant.record;
    } else {
        sw_grant grant;
        if ((status = cli_grant(c, generator, size, &grant, error)))
            return status;
        d->seed = grant.seed;
        d->offset = grant.offset;
        *record = grant.record;
    }
    return SW_OK;
}

sw_status drawing_take(cli *c, uint64_t increment, bool has_engine, uint64_t engine_draws,
                       drawing *d, json_t *report, sw_error *error)
{
    uint64_t size = has_engine ? engine_draws : increment, record = 0;
    bool is_granted = cli_has(c, "generator");
    d->has_engine = has_engine;
    d->engine_draws_left = engine_draws;
    if (is_granted) {
        sw_status status = take_grant(c, size ? size : 1, d, &record, error);
        if (status != SW_OK)
            return status;
    } else if (has_engine) {
        sw_engine_seed(&d->engine, d->seed);
        sw_engine_skip(&d->engine, d->offset);
    }
    json_object_set_new(report, "seed", cli_json_u64(d->seed));
    json_object_set_new(report, "offset", cli_json_u64(d->offset));
    json_object_set_new(report, "increment", cli_json_u64(size));
    if (is_granted)
        json_object_set_new(report, "record", cli_json_u64(record));
    return SW_OK;
}

sw_status drawing_traced(cli *c, sw_status (*body)(cli *c, sw_error *error), sw_error *error)
{
    sw_trace *trace = NULL;
    const char *path = cli_text(c, "trace");
    sw_status status = path ? sw_trace_open(path, 1, &trace, error) : SW_OK;
    if (status == SW_OK)
        status = body(c, error);
    sw_status closed = sw_trace_close(trace, status == SW_OK ? error : NULL);
    return status == SW_OK ? closed : status;
}

json_t *drawing_json_shape(int ndim, const int64_t *shape)
{
    json_t *lengths = json_array();
    for (int axis = 0; axis < ndim; axis++)
        json_array_append_new(lengths, json_integer(shape[axis]));
    return lengths;
}
