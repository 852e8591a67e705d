/* What `draw` and `run` share: where their numbers come from, and where they are computed. */
#ifndef SW_API_CLI_COMMANDS_DRAW_SOURCE_H
#define SW_API_CLI_COMMANDS_DRAW_SOURCE_H

#include "api/cli/commands/receipt_options.h"
#include "api/cli/framework/cli.h"
#include "api/cli/framework/progress.h"
#include "api/cli/statistics/summary.h"

#include "api/auditor/work.h"

#include <seedwell/npy.h>
#include <seedwell/op.h>

// clang-format off
#define DRAW_SOURCE_OPTIONS                                                                         \
    {"generator", "NAME[/DEVICE]", "take the numbers from this generator, by one grant", 0},    \
    {"seed", "S", "or draw from this seed, without a daemon", 0},                               \
    {"offset", "O", "with --seed: the first offset, or for paddle-cpu the draws to skip", 0},   \
    {"device", "DEVICE", "compute on cpu or cuda:N; a native draw has the same bits", 0},       \
    {"threads", "N", "use at most N threads (default: one for each core)", 0},                  \
    RECEIPT_OPTIONS_OPTIONS,                                                                         \
    {"trace", "FILE", "write a Chrome trace, which Perfetto opens", CLI_REPORTS}
// clang-format on

#define DRAW_SOURCE_SHARED (CLI_CONNECTS | CLI_KEY | CLI_STATE_INDEX)

typedef struct draw_source {
    sw_device device;
    int threads;
    uint64_t seed, offset;
    bool has_engine;
    sw_engine engine;
    uint64_t engine_draws_left;
    work_digest work;    /* the command sets it if there is a --key */
    sw_auditor *auditor; /* or NULL; the command ends with receipt_options_end */
} draw_source;

/* Where a result goes: to a file if there is a writer, and otherwise into a summary. */
typedef struct destination {
    sw_npy_writer *writer;
    summary described;
    sw_meter meter;
    uint64_t done, total; /* in elements, for the meter */
} destination;

/* An sw_piece_sink, whose `user` is a destination. */
sw_status draw_source_deliver(void *user, const sw_tensor *piece, sw_error *error);

/* Digits, 1e6 or 2^40. A leading zero is refused, since 1,000 would be the shape [1, 0]. */
bool draw_source_parse_length(const char *text, size_t size, int64_t *out);

/* Reads --slice, and leaves alone an end that it does not give. */
sw_status draw_source_slice(cli *c, int64_t *start, int64_t *stop, sw_error *error);
sw_status draw_source_threads(cli *c, int *out, sw_error *error);

bool draw_source_is_standard_output(const char *path);

/* Reads the options. `is_random` says whether a generator or a seed must be among them. */
sw_status draw_source_read(cli *c, bool is_random, draw_source *out, sw_error *error);

/* Takes `increment` offsets, or else `engine_draws` draws of an engine, and adds to `report` what
 * would draw them again. Call it once nothing else is left that could refuse the command. */
sw_status draw_source_take(cli *c, uint64_t increment, bool has_engine, uint64_t engine_draws,
                           draw_source *d, json_t *report, sw_error *error);

/* Runs `body` under --trace. */
sw_status draw_source_traced(cli *c, sw_status (*body)(cli *c, sw_error *error), sw_error *error);

json_t *draw_source_json_shape(int ndim, const int64_t *shape);

#endif
