#include "generator/audit/report.h"

#include "generator/base/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

const char *const check_names[] = {"intact", "disjoint", "items", "receipts", "tables"};
const char *const check_labels[] = {"intact", "disjoint", "items", "draws", "tables"};
const char *const verdict_names[] = {"not checked", "pass", "fail"};
const char *const finding_names[] = {"fault",       "warning",    "reuse",  "reroll",
                                     "restore",     "replay",     "rerun",  "not checked",
                                     "not covered", "unfinished", "flagged"};

/* Declarations and warnings are there to be read one by one. Of the rest, a sample tells enough. */
static const uint64_t limits[FINDING_KIND_COUNT] = {
    [FINDING_FAULT] = 100,     [FINDING_WARNING] = 1000,  [FINDING_REUSE] = 10000,
    [FINDING_REROLL] = 10000,  [FINDING_RESTORE] = 10000, [FINDING_REPLAY] = 10000,
    [FINDING_RERUN] = 20,      [FINDING_UNCHECKED] = 10,  [FINDING_UNCOVERED] = 10,
    [FINDING_UNFINISHED] = 10, [FINDING_FLAGGED] = 100};

__attribute__((format(printf, 2, 0))) static char *make_text(report *r, const char *format,
                                                             va_list arguments)
{
    char *raw;
    if (vasprintf(&raw, format, arguments) < 0) {
        r->failed = true;
        return NULL;
    }
    buffer text = {0};
    text_escape(&text, raw);
    buffer_add(&text, "", 1);
    free(raw);
    r->failed |= text.failed;
    return (char *)text.data;
}

void report_add(report *r, check which, finding_kind kind, uint64_t number, const char *format, ...)
{
    result *to = &r->results[which];
    if (to->counts[kind]++ >= limits[kind]) {
        to->omitted++;
        return;
    }
    if (!buffer_room(&to->findings, sizeof(finding))) {
        r->failed = true;
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    finding found = {kind, number, make_text(r, format, arguments)};
    va_end(arguments);
    buffer_add(&to->findings, &found, sizeof found);
}

bool report_has_room(const report *r, check which, finding_kind kind)
{
    return r->results[which].counts[kind] < limits[kind];
}

const char *report_phrase(report *r, buffer *text)
{
    buffer_add(text, "", 1);
    r->failed |= text->failed;
    return text->failed ? "" : (const char *)text->data;
}

void report_conclude(report *r, check which, verdict unless_faulty, const char *format, ...)
{
    result *to = &r->results[which];
    to->verdict = report_has_fault(r, which) ? VERDICT_FAIL : unless_faulty;
    free(to->summary);
    va_list arguments;
    va_start(arguments, format);
    to->summary = make_text(r, format, arguments);
    va_end(arguments);
}

static void clear(result *r)
{
    for (size_t i = 0; result_finding(r, i); i++)
        free(result_finding(r, i)->text);
    buffer_free(&r->findings);
    free(r->summary);
    *r = (result){0};
}

void report_abandon(report *r, check last)
{
    report_conclude(r, CHECK_INTACT, VERDICT_FAIL, "the records cannot be trusted");
    for (check which = CHECK_INTACT + 1; which <= last; which++) {
        clear(&r->results[which]);
        report_conclude(r, which, VERDICT_NOT_CHECKED, "it needs intact records");
    }
}

static void write_finding(const finding *f, buffer *out)
{
    buffer_format(out, "    %s", finding_names[f->kind]);
    if (f->record != NO_RECORD)
        buffer_format(out, " at record %" PRIu64, f->record);
    buffer_format(out, ": %s\n", f->text);
}

void report_write_text(const report *r, buffer *out)
{
    for (check which = 0; which < CHECK_COUNT; which++) {
        const result *each = &r->results[which];
        if (!each->summary)
            continue;
        buffer_format(out, REPORT_COLUMNS "%s\n", check_labels[which], verdict_names[each->verdict],
                      each->summary);
        for (size_t i = 0; result_finding(each, i); i++)
            write_finding(result_finding(each, i), out);
        if (each->omitted)
            buffer_format(out, "    and %" PRIu64 " more\n", each->omitted);
    }
}

void report_release(report *r)
{
    for (check which = 0; which < CHECK_COUNT; which++)
        clear(&r->results[which]);
}
