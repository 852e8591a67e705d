#include "api/verify/report_page.h"

#include "api/verify/item_table.h"
#include "generator/base/fail.h"

#include <inttypes.h>

static const char head[] =
    "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n"
    "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src "
    "'unsafe-inline'\">\n"
    "<meta name=viewport content=\"width=device-width, initial-scale=1\">\n"
    "<style>\n"
    "body { font: 15px/1.45 system-ui, sans-serif; color: #1b1f24; background: #fff;\n"
    "  max-width: 76rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }\n"
    "h1 { font-size: 1.5rem; margin: 0 0 1rem }\n"
    "h2 { font-size: 1.2rem; margin: 2rem 0 .5rem; border-bottom: 1px solid #8c959f }\n"
    "h3 { font-size: 1rem; margin: 1.3rem 0 .3rem }\n"
    "h2, h3 { break-after: avoid }\n"
    "p, ul { margin: .4rem 0 }\n"
    "code { font: .88em ui-monospace, monospace }\n"
    "small, .quiet { color: #57606a }\n"
    "table { width: 100%; border-collapse: collapse; table-layout: fixed }\n"
    "th, td { text-align: left; vertical-align: top; padding: .3rem .8rem .3rem 0;\n"
    "  border-bottom: 1px solid #d8dee4 }\n"
    "tr { break-inside: avoid }\n"
    "td p { margin: 0 }\n"
    "td p + .run { margin-top: .4rem }\n"
    ".narrow { width: 7em }\n"
    ".items { font-size: .88em }\n"
    ".pass { color: #116329 }\n"
    ".fail, .fault { color: #b3151f }\n"
    ".not-checked, .warning { color: #7d4e00 }\n"
    "#verdict { border: 2px solid; border-radius: 6px; padding: .7rem 1rem; margin-bottom: 1rem }\n"
    "#verdict b { display: block; font-size: 1.4rem }\n"
    "#verdict span { color: #1b1f24 }\n"
    ".omitted { border-left: 4px solid #7d4e00; padding-left: .7rem }\n"
    "@media screen { .part { content-visibility: auto; contain-intrinsic-size: auto 6000px } }\n"
    "@media print { body { font-size: 9.5pt; margin: 0; max-width: none } }\n"
    "</style>\n";

static const char *const fact_titles[FACT_COUNT] = {
    "Bundle's SHA-256", "Public key", "Ledger", "Scope", "Exported", "Verified with"};

static const char *const questions[] = {
    [CHECK_INTACT] = "Are these the ledger's own records, signed by the key, with none left out?",
    [CHECK_DISJOINT] = "Was no random number handed out twice, apart from declared reuse?",
    [CHECK_ITEMS] = "Did every planned item succeed, with no seed serving two different commands?",
    [CHECK_RECEIPTS] = "Do the draws that jobs recorded give the same values when replayed here?"};

static const char limits[] =
    "<h2>What this audit cannot prove</h2>\n<ul id=limits>\n"
    "<li><b>That a job used its numbers.</b> A receipt is the job's own statement of its seed, "
    "command, host, times and outputs. No program was run again for this report.\n"
    "<li><b>That draws which were not sampled were right,</b> or that a job did not use one seed "
    "or offset for two purposes.\n"
    "<li><b>That nobody tried other seeds.</b> Rerolls and reuse inside the bundle are listed. "
    "Other plans, other ledgers, seeds typed by hand and runs whose receipts were never sent are "
    "not.\n"
    "<li><b>That other teams kept off these numbers.</b> The checks cover the bundle's scope.\n"
    "<li><b>That the bundle is the newest,</b> or that its history was not rewritten after the "
    "last checkpoint that the auditor kept. The export's time is the daemon's clock, and callers "
    "are tokens, not people.\n"
    "<li><b>What happened between a backup and its restore.</b>\n"
    "<li><b>That a draw's digest was not forged.</b> That digest detects accidents, not tampering. "
    "Files and records are protected by SHA-256.\n"
    "<li><b>That a report is genuine.</b> This page is not signed. To confirm it, run "
    "<code>seedwell "
    "verify</code> on the bundle with this SHA-256, and with a key that came from the ledger's "
    "owner by another route.\n"
    "</ul>\n";

static const char *const verdict_classes[] = {"not-checked", "pass", "fail"};

static void add_verdict_cell(html *h, verdict v)
{
    buffer_format(&h->page, "<td><b class=%s>%s</b>", verdict_classes[v], verdict_names[v]);
}

static void add_heading(html *h, const outcome *o)
{
    const char *covered = outcome_fact(o, FACT_SCOPE);
    html_add_markup(h, head);
    buffer_format(&h->phrase, "Seedwell audit of %s", covered ? covered : "a bundle");
    html_add_phrase(h, "<title>", "</title>\n");
    html_add_text(h, "<h1>Seedwell audit of ", covered ? covered : "a bundle", "</h1>\n");
    buffer_format(&h->page, "<div id=verdict class=%s><b>Verdict: %s</b>",
                  verdict_classes[o->verdict], verdict_names[o->verdict]);
    html_add_text(h, "<span>", (const char *)o->summary.data, "</span></div>\n");
    html_add_markup(h, "<table id=facts><col style=\"width: 12em\">\n");
    for (fact which = 0; which < FACT_COUNT; which++) {
        if (!outcome_fact(o, which))
            continue;
        bool is_code = which <= FACT_LEDGER && o->facts[which].size;
        html_add_text(h, "<tr><th>", fact_titles[which], "<td>");
        html_add_text(h, is_code ? "<code>" : "", outcome_fact(o, which),
                      is_code ? "</code>\n" : "\n");
    }
    html_add_markup(h, "</table>\n");
}

static void add_checks(html *h, const outcome *o)
{
    html_add_markup(h, "<h2>What was checked</h2>\n<table id=checks><thead><tr><th class=narrow>"
                       "Check<th class=narrow>Result<th>Question and answer</thead>\n");
    for (check which = 0; which <= CHECK_RECEIPTS; which++) {
        html_add_text(h, "<tr><td>", check_labels[which], "");
        add_verdict_cell(h, o->report->results[which].verdict);
        html_add_text(h, "<td><p>", questions[which], "");
        html_add_text(h, "<p class=quiet>", o->report->results[which].summary, "\n");
    }
    html_add_markup(h, "<tr><td>files");
    add_verdict_cell(h, o->files->count ? o->files->verdict : VERDICT_NOT_CHECKED);
    html_add_markup(h, "<td><p>Did a successful run of one item, on seeds that it still has, make "
                       "each file?<p class=quiet>");
    if (o->files->count)
        buffer_format(&h->page, "files traced to the run that made them: %zu of %zu\n",
                      o->files->traced, o->files->count);
    else
        html_add_markup(h, "no file was given\n");
    html_add_markup(h, "</table>\n");
}

static void add_finding(html *h, check which, const finding *f)
{
    const char *kind = finding_names[f->kind];
    bool stands_out = f->kind == FINDING_FAULT || f->kind == FINDING_WARNING;
    if (stands_out)
        buffer_format(&h->page, "<tr><td><b class=%s>%s</b>", kind, kind);
    else
        buffer_format(&h->page, "<tr><td>%s", kind);
    buffer_format(&h->page, "<td>%s<td>", check_labels[which]);
    if (f->record != NO_RECORD)
        buffer_format(&h->page, "%" PRIu64, f->record);
    html_add_text(h, "<td>", f->text, "\n");
}

/* Faults come first, and then warnings. */
static void add_findings(html *h, const report *r)
{
    uint64_t omitted = 0, listed = 0;
    html_add_markup(h, "<h2>Findings</h2>\n");
    for (finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++) {
        for (check which = 0; which <= CHECK_RECEIPTS; which++) {
            const finding *f;
            for (size_t i = 0; (f = result_finding(&r->results[which], i)); i++) {
                if (f->kind != kind)
                    continue;
                if (!listed++)
                    html_add_markup(h, "<table id=findings><thead><tr><th class=narrow>Kind<th "
                                       "class=narrow>Check<th class=narrow>Record<th>Finding"
                                       "</thead>\n");
                add_finding(h, which, f);
            }
        }
    }
    html_add_markup(h, listed ? "</table>\n" : "<p>There are none.</p>\n");
    for (check which = 0; which <= CHECK_RECEIPTS; which++)
        omitted += r->results[which].omitted;
    if (omitted)
        buffer_format(&h->page,
                      "<p class=omitted>Findings that are left out, because many of their kind "
                      "are listed: %" PRIu64 ". The verdict counts them all.</p>\n",
                      omitted);
}

static void add_file(html *h, const traced_file *f)
{
    html_add_text(h, "<tr><td><p>", f->path, "");
    buffer_format(&h->page, "<p class=quiet>%" PRIu64 " bytes", f->size_bytes);
    add_verdict_cell(h, f->verdict);
    html_add_text(h, "<td><p>", (const char *)f->summary.data, "");
    buffer_format(&h->page, "<p class=quiet><code>%s</code>", f->sha256);
    for (const job *j = f->jobs->first; j; j = j->next) {
        job_add_records(j, &h->phrase);
        buffer_add_text(&h->phrase, ": ");
        job_add_owner(j, &h->phrase);
        buffer_add_text(&h->phrase, " ");
        job_add_outcome(j, &h->phrase);
        buffer_add_text(&h->phrase, " on ");
        job_add_seeds(j, &h->phrase);
        buffer_format(&h->phrase, ", and recorded it as %s", provenance_recorded_path(f, j));
        html_add_phrase(h, "<p class=run>", "");
        job_add_place(j, &h->phrase);
        html_add_phrase(h, "<p class=quiet>", "");
    }
    if (f->jobs->omitted_receipts)
        buffer_format(&h->page, "<p class=omitted>Receipts that are left out: %" PRIu64,
                      f->jobs->omitted_receipts);
    html_add_markup(h, "\n");
}

static void add_files(html *h, const provenance *p)
{
    if (!p->count)
        return;
    html_add_markup(h,
                    "<h2>Files</h2>\n<table id=files><thead><tr><th style=\"width: 22%\">File<th "
                    "class=narrow>Result<th>Origin and SHA-256</thead>\n");
    for (size_t i = 0; i < p->count; i++)
        add_file(h, &p->files[i]);
    html_add_markup(h, "</table>\n");
}

sw_status report_page_write(const outcome *o, scan *s, file_draft *to, sw_error *error)
{
    html h = {0};
    add_heading(&h, o);
    add_checks(&h, o);
    add_files(&h, o->files);
    add_findings(&h, o->report);
    html_add_markup(&h, limits);
    sw_status status =
        report_has_fault(o->report, CHECK_INTACT) ? SW_OK : item_table_add(&h, s, o->files, error);
    html_add_markup(&h, "<p id=end class=quiet>End of the report.</p>\n</html>\n");
    if (!status && html_has_failed(&h))
        status = sw_fail_no_memory(error);
    if (!status && !(status = file_draft_add(to, buffer_span(&h.page), error)))
        status = file_draft_commit(to, error);
    html_release(&h);
    return status;
}
