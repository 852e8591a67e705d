/* From a receipt to a .npy file. */
#include "api/client/overwrite.h"
#include "api/client/queries.h"
#include "api/verify/meter.h"
#include "api/verify/redraw.h"
#include "api/verify/scan.h"

#include "api/client/call.h"
#include "api/wire/record_json.h"
#include "generator/base/fail.h"
#include "generator/model/receipt.h"

#include <seedwell/npy.h>

#include <inttypes.h>

typedef struct replayer {
    const sw_replay_request *request;
    bundle bundle;
    json_t *keep; /* what fetched records borrow from */
    sw_npy_writer *file;
    uint64_t done, total; /* elements */
} replayer;

static sw_status fetch_record(replayer *r, uint64_t number, record *out, sw_error *error)
{
    json_t *answer = NULL;
    sw_status status = query(r->request->client, &answer, error, "/v1/records/%" PRIu64, number);
    if (!status && json_array_append_new(r->keep, answer))
        return sw_fail_no_memory(error);
    return status ? status : wire_read_record(answer, r->keep, out, error);
}

/* Reads on to a record, or looks back for one. A record of each sort may be in use at a time. */
static sw_status find_record(replayer *r, uint64_t number, record *out, sw_error *error)
{
    bundle *b = &r->bundle;
    if (!r->request->bundle)
        return fetch_record(r, number, out, error);
    if (bundle_find(b, number, out))
        return SW_OK;
    for (bundle_item item; bundle_has_more(b) && b->ahead.at.leaf <= number;) {
        RETURN_IF_ERROR(bundle_next(b, &item, error));
        if (item.tag == BUNDLE_TAG_RECORD && item.record.record == number) {
            *out = item.record;
            return SW_OK;
        }
    }
    return sw_fail(error, SW_NOT_FOUND, "%s does not hold it", r->request->bundle);
}

static sw_status find_receipt(replayer *r, record *receipt, record *source, sw_error *error)
{
    RETURN_IF_ERROR(find_record(r, r->request->record, receipt, error));
    if (receipt->kind != RECORD_RECEIPT || !receipt->address)
        return sw_fail(error, SW_INVALID,
                       "it is no receipt of a draw. 'seedwell log' shows which are, and 'seedwell "
                       "draw --seed --offset' regenerates any other");
    if (!RECORD_HAS(receipt, grant) || receipt->grant >= receipt->record ||
        find_record(r, receipt->grant, source, NULL) || !receipt_is_within(receipt, source))
        *source = (record){0};
    return SW_OK;
}

/* Turns the description into one for what was asked. */
static sw_status retarget(const sw_replay_request *request, draw_info *info, sw_error *error)
{
    if (request->offset) {
        info->offset = *request->offset;
        info->increment = UINT64_MAX;
    }
    if (!request->slice)
        return SW_OK;
    if (info->has_shard) {
        for (int a = 0; a < SW_MAX_ARGS; a++)
            if (info->args[a].kind == SW_ARG_TENSOR)
                return sw_fail(error, SW_INVALID, "a shard that has inputs cannot be sliced");
        info->out = sw_tensor_of(NULL, info->out.dtype, info->shard.ndim, info->shard.shape);
        info->has_shard = false;
    }
    info->start = request->slice[0];
    info->stop =
        request->slice[1] == SW_TO_THE_END ? sw_tensor_count(&info->out) : request->slice[1];
    info->increment = UINT64_MAX;
    if (info->start < 0 || info->start > info->stop || info->stop > sw_tensor_count(&info->out))
        return sw_fail(error, SW_INVALID,
                       "the slice %" PRId64 ":%" PRId64 " is not within its %" PRId64 " elements",
                       info->start, info->stop, sw_tensor_count(&info->out));
    return SW_OK;
}

static sw_status write_piece(void *user, const sw_tensor *piece, sw_error *error)
{
    replayer *r = user;
    r->done += (uint64_t)sw_tensor_count(piece);
    RETURN_IF_ERROR(sw_npy_append(r->file, piece, error));
    return meter_show(&r->request->replay.meter, r->done, r->total, error);
}

static sw_status write_draw(replayer *r, const draw_info *info, const record *source,
                            const char *path, sw_verdict *out, sw_error *error)
{
    const sw_replay_request *request = r->request;
    int64_t count = info->stop - info->start;
    bool is_flat = request->slice || count != sw_tensor_count(&info->out);
    bool is_checked = !request->slice && !request->offset && !draw_info_is_approximate(info);
    r->total = (uint64_t)count;
    redrawer maker;
    redraw_result redrawn = {0};
    sw_status status;
    if (!(status = redrawer_init(&maker, &request->replay, error)) &&
        !(status = sw_npy_open(path, info->out.dtype, is_flat ? 1 : info->out.ndim,
                               is_flat ? &count : info->out.shape, &r->file, error)) &&
        !(status =
              redraw(&maker, info, source, write_piece, r, is_checked ? &redrawn : NULL, error)) &&
        !(status = sw_npy_commit(r->file, error)) && out)
        *out = !is_checked ? SW_NOT_CHECKED : redrawn.matches ? SW_PASS : SW_FAIL;
    sw_npy_close(r->file);
    redrawer_release(&maker);
    return status;
}

sw_status sw_replay(const sw_replay_request *request, const char *path, sw_verdict *out,
                    sw_error *error)
{
    if (!request->bundle && !request->client)
        return sw_fail(error, SW_INVALID, "a replay needs a bundle or a client");
    RETURN_IF_ERROR(overwrite_check(path, FILE_OF_OTHER_KIND, error));
    replayer r = {request, .bundle.fd = -1, .keep = json_array()};
    record receipt, source;
    json_t *detail = NULL;
    draw_info info;
    sw_status status = request->bundle ? scan_open_intact(request->bundle, &request->replay.meter,
                                                          &r.bundle, error)
                                       : SW_OK;
    if (!status && !(status = find_receipt(&r, &receipt, &source, error)) &&
        !(status = draw_info_read(&receipt, &detail, &info, error)) &&
        !(status = retarget(request, &info, error)))
        status = write_draw(&r, &info, &source, path, out, error);
    if (status && error)
        error_set(error, status, "cannot replay record %" PRIu64 ": %s", request->record,
                  error->message);
    json_decref(detail);
    json_decref(r.keep);
    bundle_close(&r.bundle);
    return status;
}
