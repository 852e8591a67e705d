#include "api/cli/commands/draw_source.h"

#include "api/auditor/work_key.h"
#include "generator/base/text.h"

#include <seedwell/program.h>
#include <seedwell/trace.h>

#include <sched.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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

bool draw_source_parse_length(const char *text, size_t size, int64_t *out)
{
    size_t digits = strspn(text, "0123456789");
    uint64_t value, power = 0, base = 10;
    digits = digits < size ? digits : size;
    if (!text_to_u64(text, digits, &value) || (digits > 1 && *text == '0'))
        return false;
    if (digits < size && (!strchr("e^", text[digits]) ||
                          !text_to_u64(text + digits + 1, size - digits - 1, &power) || power > 64))
        return false;
    if (digits < size && text[digits] == '^') {
        base = value;
        value = 1;
    }
    while (power--)
        if (__builtin_mul_overflow(value, base, &value))
            return false;
    *out = (int64_t)value;
    return value <= INT64_MAX;
}

sw_status draw_source_slice(cli *c, int64_t *start, int64_t *stop, sw_error *error)
{
    const char *text = cli_text(c, "slice"), *colon = text ? strchr(text, ':') : NULL;
    if (text && (!colon ||
                 (colon > text && !draw_source_parse_length(text, (size_t)(colon - text), start)) ||
                 (colon[1] && !draw_source_parse_length(colon + 1, strlen(colon + 1), stop))))
        return cli_misuse(c, error, "--slice must be START:STOP, such as 100:200, not '%s'", text);
    return SW_OK;
}

sw_status draw_source_threads(cli *c, int *out, sw_error *error)
{
    cpu_set_t cores;
    uint64_t threads = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
    sw_status status = cli_u64(c, "threads", SW_PROGRAM_MAX_THREADS, &threads, error);
    *out = (int)threads;
    return status || threads ? status : cli_misuse(c, error, "--threads must be at least 1");
}

bool draw_source_is_standard_output(const char *path)
{
    struct stat file, output;
    return path && stat(path, &file) == 0 && fstat(STDOUT_FILENO, &output) == 0 &&
           file.st_dev == output.st_dev && file.st_ino == output.st_ino;
}

sw_status draw_source_read(cli *c, bool is_random, draw_source *out, sw_error *error)
{
    *out = (draw_source){0};
    RETURN_IF_ERROR(check_source(c, is_random, error));
    RETURN_IF_ERROR(cli_u64(c, "seed", UINT64_MAX, &out->seed, error));
    RETURN_IF_ERROR(cli_u64(c, "offset", UINT64_MAX, &out->offset, error));
    RETURN_IF_ERROR(draw_source_threads(c, &out->threads, error));
    RETURN_IF_ERROR(receipt_options_begin(c, out->seed, &out->auditor, error));
    const char *device = cli_text(c, "device");
    return device ? cli_parsed(c, sw_device_parse(device, &out->device, error)) : SW_OK;
}

static sw_status take_keyed(cli *c, uint64_t size, const draw_source *d, taken_grant *out,
                            sw_error *error)
{
    const work_grant wanted = {cli_text(c, "generator"), d->has_engine, size, d->work};
    sw_client *client;
    bool is_checked;
    RETURN_IF_ERROR(cli_client(c, &client, error));
    RETURN_IF_ERROR(work_key_take(client, &wanted, cli_request(c), out, &is_checked, error));
    if (!is_checked)
        cli_warn(
            "the ledger does not say what key '%s' was first used to draw: if that was something "
            "else, the two correlate",
            cli_text(c, "key"));
    cli_warn_of_grant(c, d->has_engine ? out->engine.restore : out->offsets.restore,
                      d->has_engine ? out->engine.reuse : out->offsets.reuse);
    return SW_OK;
}

static sw_status take_grant(cli *c, uint64_t size, draw_source *d, uint64_t *record,
                            sw_error *error)
{
    const char *generator = cli_text(c, "generator");
    taken_grant grant;
    RETURN_IF_ERROR(cli_has(c, "key") ? take_keyed(c, size, d, &grant, error)
                    : d->has_engine   ? cli_engine_grant(c, generator, size, &grant.engine, error)
                                      : cli_grant(c, generator, size, &grant.offsets, error));
    if (d->has_engine) {
        if (d->auditor)
            RETURN_IF_ERROR(sw_auditor_hold_engine(d->auditor, generator, &grant.engine, error));
        d->seed = grant.engine.seed;
        d->offset = grant.engine.draws;
        d->engine = grant.engine.engine;
        *record = grant.engine.record;
    } else {
        d->seed = grant.offsets.seed;
        d->offset = grant.offsets.offset;
        *record = grant.offsets.record;
    }
    return SW_OK;
}

sw_status draw_source_take(cli *c, uint64_t increment, bool has_engine, uint64_t engine_draws,
                           draw_source *d, json_t *report, sw_error *error)
{
    uint64_t size = has_engine ? engine_draws : increment, record = 0;
    bool is_granted = cli_has(c, "generator");
    d->has_engine = has_engine;
    d->engine_draws_left = engine_draws;
    if (is_granted) {
        RETURN_IF_ERROR(take_grant(c, size ? size : 1, d, &record, error));
    } else if (has_engine) {
        sw_engine_seed(&d->engine, d->seed);
        sw_engine_skip(&d->engine, d->offset);
        RETURN_IF_ERROR(
            receipt_options_hold_item_engine(d->auditor, d->seed, d->offset, engine_draws, error));
    }
    json_object_set_new(report, "seed", cli_json_u64(d->seed));
    json_object_set_new(report, "offset", cli_json_u64(d->offset));
    json_object_set_new(report, "increment", cli_json_u64(size));
    if (is_granted)
        json_object_set_new(report, "record", cli_json_u64(record));
    return SW_OK;
}

sw_status draw_source_deliver(void *user, const sw_tensor *piece, sw_error *error)
{
    destination *to = user;
    sw_status status = to->writer ? sw_npy_append(to->writer, piece, error)
                                  : summary_add(&to->described, piece, error);
    to->done += (uint64_t)sw_tensor_count(piece);
    return status || !to->meter.show ? status
                                     : to->meter.show(to->meter.user, to->done, to->total, error);
}

sw_status draw_source_traced(cli *c, sw_status (*body)(cli *c, sw_error *error), sw_error *error)
{
    sw_trace *trace = NULL;
    const char *path = cli_text(c, "trace");
    sw_status status = path ? sw_trace_open(path, 1, &trace, error) : SW_OK;
    if (status == SW_OK)
        status = body(c, error);
    sw_status closed = sw_trace_close(trace, status == SW_OK ? error : NULL);
    return status == SW_OK ? closed : status;
}

json_t *draw_source_json_shape(int ndim, const int64_t *shape)
{
    json_t *lengths = json_array();
    for (int axis = 0; axis < ndim; axis++)
        json_array_append_new(lengths, json_integer(shape[axis]));
    return lengths;
}
