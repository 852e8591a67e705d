#include "api/verify/redraw.h"

#include "generator/base/fail.h"

#include <stdlib.h>

enum {
    PIECE_BYTES = 1 << 22
};

#define PIECE_LIMIT_BYTES (UINT64_C(1) << 32)

sw_status redrawer_init(redrawer *r, const sw_replay_options *options, sw_error *error)
{
    *r = (redrawer){options, calloc(options->input_count + 1, sizeof *r->input_digests)};
    if (!r->input_digests)
        return sw_fail_no_memory(error);
    for (size_t i = 0; i < options->input_count; i++) {
        const sw_tensor *input = &options->inputs[i];
        if (input->device.type != SW_CPU || sw_tensor_count(input) < 0 ||
            !sw_tensor_is_contiguous(input))
            return sw_fail(error, SW_INVALID, "inputs must be contiguous CPU tensors");
        digest d;
        digest_of(input, &d);
        r->input_digests[i] = draw_info_fold(&d);
    }
    return SW_OK;
}

void redrawer_release(redrawer *r)
{
    free(r->input_digests);
}

/* Any supplied tensor with the right bytes will do, whatever shape it was saved in. */
static sw_status find_input(const redrawer *r, const draw_info *info, int arg, sw_tensor *out,
                            sw_error *error)
{
    *out = info->inputs[arg];
    for (size_t i = 0; i < r->options->input_count; i++) {
        const sw_tensor *input = &r->options->inputs[i];
        if (r->input_digests[i] == info->input_digests[arg] &&
            digest_size_of(input) == digest_size_of(out)) {
            out->data = input->data;
            return SW_OK;
        }
    }
    return sw_fail(error, SW_NOT_FOUND, "its input '%s' was not supplied%s",
                   info->op->params[arg].name,
                   draw_info_is_of_program(info)
                       ? "; if the program computed it, run that again with it as an output"
                       : "");
}

typedef struct checker {
    const digest *expected; /* or NULL */
    digester got;
    size_t good_chunks;
    bool differs;
    sw_piece_sink *sink;
    void *user;
} checker;

static sw_status take_piece(void *user, const sw_tensor *piece, sw_error *error)
{
    checker *c = user;
    if (c->expected) {
        uint64_t size_bytes = c->expected->size_bytes;
        digester_add(&c->got, piece->data, digest_size_of(piece));
        size_t final = c->got.done_bytes == size_bytes
                           ? digest_chunks(size_bytes)
                           : c->got.done_bytes / digest_chunk_bytes(size_bytes);
        while (c->good_chunks < final &&
               c->got.digest.sums[c->good_chunks] == c->expected->sums[c->good_chunks])
            c->good_chunks++;
        c->differs = c->good_chunks < final;
    }
    if (c->sink)
        return c->sink(c->user, piece, error);
    return c->differs ? sw_fail(error, SW_CONFLICT, "the draw differs") : SW_OK;
}

/* A shard goes in slabs along its first axis, unless inputs, rows or an engine tie it together. */
static sw_status stream_shard(sw_call *call, bool is_tied, checker *c, sw_error *error)
{
    const sw_tensor *local = call->out;
    sw_shard shard = *call->draw.shard;
    sw_tensor slab = *local;
    is_tied |= !local->ndim || call->op->flags & SW_OP_FILLS_ROWS;
    if (shard.ndim == 1 && !is_tied)
        slab = sw_vector_of(NULL, local->dtype, sw_tensor_count(local));
    int64_t rows = is_tied ? 1 : slab.shape[0];
    uint64_t row_bytes = digest_size_of(local) / (uint64_t)rows;
    if (row_bytes > PIECE_LIMIT_BYTES)
        return sw_fail(error, SW_TOO_LARGE, "it is a shard that needs over 4 GiB at once");
    int64_t step = row_bytes < PIECE_BYTES ? PIECE_BYTES / (int64_t)row_bytes : 1;
    slab.data = malloc((size_t)(step < rows ? step : rows) * row_bytes);
    sw_status status = slab.data ? SW_OK : sw_fail_no_memory(error);
    call->out = &slab;
    call->draw.shard = &shard;
    for (int64_t row = 0; !status && row < rows; row += step, shard.start[0] += step) {
        if (!is_tied)
            slab.shape[0] = rows - row < step ? rows - row : step;
        if (!(status = sw_call_run(call, error)))
            status = take_piece(c, &slab, error);
    }
    free(slab.data);
    call->out = NULL;
    call->draw.shard = NULL;
    return status;
}

static sw_status aim_engine(const draw_info *info, const record *source, sw_engine *out,
                            sw_error *error)
{
    if (source->kind == RECORD_GRANT)
        return sw_fail(error, SW_INVALID, "a paddle-cpu draw cannot come from a grant of offsets");
    record at = {.seed = info->seed, .draws = info->offset};
    record_copy_fields(&at, source, FIELD_BIT(engine));
    record_engine(&at, out);
    return SW_OK;
}

sw_status redraw(const redrawer *r, const draw_info *info, const record *source,
                 sw_piece_sink *sink, void *user, redraw_result *out, sw_error *error)
{
    sw_tensor result = info->out, inputs[SW_MAX_ARGS];
    result.device = (sw_device){SW_CPU, 0};
    sw_call call = draw_info_call(info, &result);
    call.exec.threads = r->options->threads;
    sw_engine engine;
    uint64_t draws_left = info->increment, cost;
    sw_status status = SW_OK;
    bool is_tied = info->layout == SW_PADDLE_CPU;
    if (is_tied) {
        call.draw.offset = 0;
        call.draw.engine = &engine;
        call.draw.engine_draws_left = &draws_left;
        status = aim_engine(info, source, &engine, error);
    } else if (source->kind == RECORD_ENGINE_GRANT) {
        status = sw_fail(error, SW_INVALID, "only a paddle-cpu draw can come from an engine grant");
    }
    for (int a = 0; a < SW_MAX_ARGS && !status; a++) {
        if (info->args[a].kind == SW_ARG_TENSOR) {
            status = find_input(r, info, a, &inputs[a], error);
            call.args[a].tensor = &inputs[a];
            is_tied = true;
        }
    }
    if (status || (status = sw_call_cost(&call, &cost, error)))
        return status;
    if (cost > info->increment)
        return sw_fail(error, SW_INVALID, "the draw takes more offsets than the receipt admits");

    checker c = {out ? &info->digest : NULL, .got.digest.size_bytes = info->digest.size_bytes,
                 .sink = sink, .user = user};
    bool was_muted = sw_observers_mute(true);
    status = info->has_shard
                 ? stream_shard(&call, is_tied, &c, error)
                 : sw_call_stream(&call, info->start, info->stop, take_piece, &c, error);
    sw_observers_mute(was_muted);
    if (c.differs && !sink)
        status = SW_OK;
    if (!status && out)
        *out = (redraw_result){!c.differs, c.good_chunks};
    return status;
}
