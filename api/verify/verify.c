/* A scan of a bundle that also replays its receipts and traces files. */
#include "api/client/overwrite.h"
#include "api/verify/meter.h"
#include "api/verify/redraw.h"
#include "api/verify/report_page.h"
#include "api/verify/uncovered.h"

#include "generator/base/fail.h"
#include "generator/base/files.h"

#include <inttypes.h>
#include <stdlib.h>

#define DEFAULT_REPLAY_LIMIT_BYTES (UINT64_C(1) << 36)

_Static_assert((int)SW_CHECK_RECEIPTS == CHECK_RECEIPTS && (int)SW_FAIL == VERDICT_FAIL,
               "the public names are the report's own");

typedef struct verifier {
    scan scan; /* first, since it is the audit's context */
    redrawer redrawer;
    table programs; /* the digests of those that the report names */
    uncovered_tally uncovered;
    provenance files;
    file_draft page;
} verifier;

/* SW_OK with `out` filled in, or the reason why it was not. */
static sw_status try_replay(verifier *v, const draw_info *info, const record *source,
                            redraw_result *out, sw_error *why)
{
    uint64_t limit_bytes = v->scan.options->replay_limit_bytes;
    limit_bytes = limit_bytes ? limit_bytes : DEFAULT_REPLAY_LIMIT_BYTES;
    if (draw_info_is_approximate(info))
        return sw_fail(why, SW_UNSUPPORTED, "a CPU can only approximate this draw");
    /* An engine's rejections must be drawn through, from the tensor's start. */
    if (info->digest.size_bytes > limit_bytes ||
        (info->layout == SW_PADDLE_CPU && info->increment > limit_bytes / 8))
        return sw_fail(why, SW_TOO_LARGE, "it is past the limit of %" PRIu64 " bytes", limit_bytes);
    return redraw(&v->redrawer, info, source, NULL, NULL, out, why);
}

/* Names each program once. Where its receipts have no digest, only the first has its text. */
static void report_program(verifier *v, const draw_info *info, uint64_t number)
{
    report *r = &v->scan.audit.report;
    const char *sha256 = info->program_sha256;
    if (sha256) {
        span key = {(const uint8_t *)sha256, strlen(sha256) + 1};
        if (table_find(v->programs, key))
            return;
        r->failed |= !table_get(&v->programs, key, 0);
    } else if (!info->program) {
        return;
    }
    const char *name = info->site.file ? info->site.file : sha256 ? sha256 : "";
    report_add(r, CHECK_RECEIPTS, FINDING_UNCOVERED, number,
               "of the program %s%.300s, only the draws have receipts, and not the tensor ops or "
               "the outputs",
               name == sha256 ? "sha256:" : "", name);
}

static verdict replay_receipt(void *context, const record *receipt, const record *source)
{
    verifier *v = context;
    scan *s = &v->scan;
    if (strcmp(receipt->address, DRAW_INFO_DEVICE_CURSOR) == 0) {
        report_add(&s->audit.report, CHECK_RECEIPTS, FINDING_UNCOVERED, receipt->record,
                   "a process that held numbers of '%s' drew from a device cursor, and such draws "
                   "have no receipts",
                   receipt->name);
        return VERDICT_NOT_CHECKED;
    }
    if (uncovered_add(&v->uncovered, receipt))
        return VERDICT_NOT_CHECKED;
    json_t *keep;
    draw_info info;
    redraw_result redrawn = {0};
    sw_error why;
    buffer text = {0};
    sw_status status = draw_info_read(receipt, &keep, &info, &why);
    bool is_read = !status;
    if (is_read)
        status = try_replay(v, &info, source, &redrawn, &why);
    if (is_read)
        report_program(v, &info, receipt->record);
    bool is_unchecked =
        status == SW_UNSUPPORTED || status == SW_NOT_FOUND || status == SW_TOO_LARGE;
    if (status || !redrawn.matches) {
        if (is_read)
            draw_info_add_name(&info, &text);
        else
            buffer_format(&text, "the receipt of '%s'", receipt->address);
        buffer_format(&text, ": %s", status ? why.message : "this CPU's replay first differs in ");
        if (!status)
            draw_info_add_chunk(&info, redrawn.bad_chunk, &text);
        report_add(&s->audit.report, CHECK_RECEIPTS,
                   is_unchecked ? FINDING_UNCHECKED : FINDING_FAULT, receipt->record, "%.*s",
                   (int)text.size, text.size ? (char *)text.data : "");
    }
    s->audit.report.failed |= text.failed || status == SW_NO_MEMORY;
    buffer_free(&text);
    json_decref(keep);
    sw_status stop =
        meter_show(&s->options->replay.meter, s->bundle.ahead.at.byte, s->bundle.size_bytes, &why);
    if (stop)
        error_set(&s->failure, stop, "%s", why.message);
    return is_unchecked                 ? VERDICT_NOT_CHECKED
           : !status && redrawn.matches ? VERDICT_PASS
                                        : VERDICT_FAIL;
}

static void trace_outputs(void *context, const judged_receipt *r)
{
    provenance_add(&((verifier *)context)->files, r);
}

static bool is_among(const char *path, const char *const *paths, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (file_is_same(path, paths[i]))
            return true;
    return false;
}

/* This comes before the long work, so that a bad path wastes none. */
static sw_status open_page(const sw_audit_request *r, file_draft *out, sw_error *error)
{
    if (file_is_regular(r->html) &&
        (is_among(r->html, &r->bundle, 1) || is_among(r->html, r->files, r->file_count) ||
         is_among(r->html, r->options.checkpoints, r->options.checkpoint_count)))
        return sw_fail(error, SW_INVALID,
                       "the report would replace %s, which is being verified: choose another file",
                       r->html);
    RETURN_IF_ERROR(overwrite_check(r->html, FILE_OF_OTHER_KIND, error));
    return file_draft_open(r->html, 0, out, error);
}

static void report_uncovered(verifier *v)
{
    report *r = &v->scan.audit.report;
    r->failed |= v->uncovered.failed;
    for (uncovered_draws *d = NULL; (d = table_next(v->uncovered.kinds, d));)
        report_add(r, CHECK_RECEIPTS, FINDING_UNCOVERED, d->first_record,
                   "%.200s; draws counted: %" PRIu64, d->what, d->count);
}

static sw_status conclude(verifier *v, const sw_audit_request *r, sw_report *out,
                          sw_verdict *overall, sw_error *error)
{
    RETURN_IF_ERROR(
        provenance_conclude(&v->files, v->scan.audit.report.results[CHECK_INTACT].verdict, error));
    report_uncovered(v);
    outcome o;
    sw_status status = outcome_reach(&o, &v->scan, &v->files, error);
    if (!status && r->html)
        status = report_page_write(&o, &v->scan, &v->page, error);
    if (!status && !(status = outcome_publish(&o, out, error)))
        *overall = (sw_verdict)o.verdict;
    outcome_release(&o);
    return status;
}

sw_status sw_audit(const sw_audit_request *request, sw_report *out, sw_verdict *overall,
                   sw_error *error)
{
    const sw_verify_options *options = &request->options;
    verifier v = {.scan = {.options = options,
                           .bundle.fd = -1,
                           .wants_sha256 = true,
                           .audit.replay = replay_receipt,
                           .audit.see_job = request->file_count ? trace_outputs : NULL}};
    sw_status status = redrawer_init(&v.redrawer, &options->replay, error);
    if (!status && request->html)
        status = open_page(request, &v.page, error);
    if (!status &&
        !(status = provenance_begin(&v.files, request->files, request->file_count,
                                    &options->replay.meter, error)) &&
        !(status = scan_run(&v.scan, request->bundle, error)))
        status = conclude(&v, request, out, overall, error);
    file_draft_close(&v.page);
    provenance_release(&v.files);
    scan_release(&v.scan);
    redrawer_release(&v.redrawer);
    table_free(&v.programs, NULL);
    table_free(&v.uncovered.kinds, NULL);
    return status;
}

sw_status sw_verify(const char *path, const sw_verify_options *options, sw_report *out,
                    sw_error *error)
{
    sw_audit_request request = {.bundle = path};
    sw_verdict overall;
    if (options)
        request.options = *options;
    return sw_audit(&request, out, &overall, error);
}

void sw_report_free(sw_report *r)
{
    if (!r)
        return;
    free(r->json);
    free(r->text);
    r->json = r->text = NULL;
}
