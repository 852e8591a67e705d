#include "api/verify/outcome.h"

#include "api/wire/report_json.h"
#include "generator/base/fail.h"
#include "generator/base/json_out.h"
#include "generator/base/text.h"

#include <inttypes.h>
#include <time.h>

const char *const fact_names[] = {"sha256", "key", "ledger", "scope", "exported", "verifier"};

/* Appends the checks that have this verdict, if there are any. */
static void list_checks(outcome *o, verdict wanted, const char *words)
{
    size_t count = 0;
    for (check which = 0; which <= CHECK_RECEIPTS + 1; which++) {
        bool is_files = which > CHECK_RECEIPTS;
        if (is_files ? !o->files->count || o->files->verdict != wanted
                     : o->report->results[which].verdict != wanted)
            continue;
        if (!count++)
            buffer_format(&o->summary, "%s%s: ", o->summary.size ? "; " : "", words);
        buffer_format(&o->summary, "%s%s", count > 1 ? ", " : "",
                      is_files ? "files" : check_labels[which]);
    }
}

static void judge(outcome *o, const scan *s)
{
    uint64_t warnings = 0;
    o->verdict = o->report->results[CHECK_INTACT].verdict;
    if (o->files->count && o->files->verdict == VERDICT_FAIL)
        o->verdict = VERDICT_FAIL;
    for (check which = 0; which < CHECK_COUNT; which++) {
        warnings += o->report->results[which].counts[FINDING_WARNING];
        if (o->report->results[which].verdict == VERDICT_FAIL)
            o->verdict = VERDICT_FAIL;
    }
    if (o->verdict == VERDICT_NOT_CHECKED) {
        buffer_add_text(&o->summary,
                        s->audit.records
                            ? "no check fails, but the records are not shown to be intact"
                            : "the bundle holds no records, so it shows nothing");
    } else {
        list_checks(o, VERDICT_FAIL, "failed");
        list_checks(o, VERDICT_PASS, "passed");
        list_checks(o, VERDICT_NOT_CHECKED, "not checked");
    }
    if (warnings)
        buffer_format(&o->summary, "; warnings to read: %" PRIu64, warnings);
}

static void add_time(buffer *out, uint64_t time_us)
{
    time_t seconds = (time_t)(time_us / 1000000);
    struct tm parts;
    char text[32];
    buffer_add(out, text, strftime(text, sizeof text, "%FT%TZ", gmtime_r(&seconds, &parts)));
}

sw_status outcome_reach(outcome *o, const scan *s, const provenance *files, sw_error *error)
{
    *o = (outcome){.report = &s->audit.report, .files = files};
    judge(o, s);
    char digits[OUTPUT_DIGITS];
    text_from_bytes(digits, &s->sha256, sizeof s->sha256);
    buffer_add(&o->facts[FACT_SHA256], digits, sizeof digits);
    if (s->options->public_key)
        checkpoint_write_key(&s->key, &o->facts[FACT_KEY]);
    if (!report_has_fault(o->report, CHECK_INTACT)) {
        buffer_add_text(&o->facts[FACT_LEDGER], s->bundle.checkpoint.origin);
        scan_describe_scope(s, &o->facts[FACT_SCOPE]);
        add_time(&o->facts[FACT_EXPORTED], s->export.time);
    }
    buffer_add_text(&o->facts[FACT_VERIFIER], "seedwell " SW_VERSION);

    buffer_add(&o->summary, "", 1);
    bool failed = o->summary.failed;
    for (buffer *each = o->facts; each < o->facts + FACT_COUNT; each++) {
        if (each->size)
            buffer_add(each, "", 1);
        failed |= each->failed;
    }
    return failed ? sw_fail_no_memory(error) : SW_OK;
}

const char *outcome_fact(const outcome *o, fact which)
{
    return o->facts[which].size ? (const char *)o->facts[which].data
           : which == FACT_KEY  ? "none was given, so the signature was not checked"
                                : NULL;
}

static void write_text(const outcome *o, buffer *out)
{
    buffer_format(out, REPORT_COLUMNS "%s\n", "verdict", verdict_names[o->verdict],
                  (const char *)o->summary.data);
    for (fact which = 0; which < FACT_COUNT; which++) {
        if (!outcome_fact(o, which))
            continue;
        buffer_format(out, "%-8s  ", fact_names[which]);
        text_escape(out, outcome_fact(o, which));
        buffer_add_text(out, "\n");
    }
    buffer_add_text(out, "\n");
    report_write_text(o->report, out);
    provenance_write_text(o->files, out);
}

static void write_json(const outcome *o, buffer *out)
{
    json_out_open(out, NULL, '{');
    json_out_text(out, "verdict", verdict_names[o->verdict]);
    json_out_text(out, "summary", (const char *)o->summary.data);
    json_out_open(out, "bundle", '{');
    for (fact which = 0; which < FACT_COUNT; which++)
        wire_write_escaped(out, fact_names[which], (const char *)o->facts[which].data);
    json_out_close(out, '}');
    wire_write_report(out, o->report);
    provenance_write_json(o->files, out);
    json_out_close(out, '}');
}

sw_status outcome_publish(const outcome *o, sw_report *out, sw_error *error)
{
    buffer json = {0}, text = {0};
    write_json(o, &json);
    buffer_add(&json, "", 1);
    write_text(o, &text);
    buffer_add(&text, "", 1);
    if (json.failed || text.failed) {
        buffer_free(&json);
        buffer_free(&text);
        return sw_fail_no_memory(error);
    }
    *out = (sw_report){.json = (char *)json.data, .text = (char *)text.data};
    for (int which = 0; which < SW_CHECK_COUNT; which++)
        out->verdicts[which] = (sw_verdict)o->report->results[which].verdict;
    return SW_OK;
}

void outcome_release(outcome *o)
{
    buffer_free(&o->summary);
    for (fact which = 0; which < FACT_COUNT; which++)
        buffer_free(&o->facts[which]);
}
