#include "api/verify/provenance.h"

#include "api/wire/report_json.h"
#include "generator/base/fail.h"
#include "generator/base/json_out.h"
#include "generator/base/text.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    LISTED_JOBS = 20
};

/* A piece of work. A replay of an item or a grant is the same work as the one that it replays. */
typedef struct work {
    const char *plan; /* "" for a grant, and NULL for no work */
    const char *name; /* of the item, or "" */
    uint64_t number;  /* of an item with no name, or of the grant's record */
    uint64_t offset;  /* of the grant, since the keys of a list share a record */
} work;

typedef struct content {
    job_list jobs;
    work maker;        /* the first that succeeded with these bytes as an output */
    bool is_ambiguous; /* another did too */
} content;

typedef struct namesake {
    const audited_subject *owner;
    uint64_t record, item;
} namesake;

static span digest_key(const char *digits)
{
    return (span){(const uint8_t *)digits, OUTPUT_DIGITS};
}

static span path_key(const char *path)
{
    while (path[0] == '.' && path[1] == '/')
        path += 2;
    return text_span(path);
}

sw_status provenance_begin(provenance *p, const char *const *paths, size_t count,
                           const sw_meter *meter, sw_error *error)
{
    if (count && !(p->files = calloc(count, sizeof *p->files)))
        return sw_fail_no_memory(error);
    for (; p->count < count; p->count++) {
        traced_file *f = &p->files[p->count];
        hashed_file read = {.show = meter->show, .user = meter->user};
        f->path = paths[p->count];
        RETURN_IF_ERROR(sha256_of_file(f->path, &read, error));
        text_from_bytes(f->sha256, &read.hash, sizeof read.hash);
        f->size_bytes = read.size_bytes;
        content *c = table_get(&p->contents, digest_key(f->sha256), sizeof *c);
        if (!c || !table_get(&p->namesakes, path_key(f->path), sizeof(namesake)))
            return sw_fail_no_memory(error);
        f->jobs = &c->jobs;
    }
    return SW_OK;
}

/* ---- Matching ---- */

static work work_of(const judged_receipt *r)
{
    const kept_plan *plan = r->owner->plan;
    /* A run's receipt does not say which key of a list it is for, so it is work of its own. */
    if (!plan && r->source->keys.size)
        return (work){"", "", r->receipt->record, 0};
    if (!plan)
        return (work){"", "", r->source->replay_of ? r->source->grant : r->source->record,
                      r->source->offset};
    const char *name = kept_plan_item_name(plan, r->receipt->item);
    return (work){plan->replay_of ? plan->replay_of : plan->name, name ? name : "",
                  name ? 0 : r->receipt->item, 0};
}

/* Until two pieces of work have made the bytes, any success may decide the verdict, so each is
 * kept. */
static void add_match(provenance *p, content *c, const judged_receipt *r)
{
    bool may_decide = !c->is_ambiguous && r->source && !r->receipt->exit_status;
    if (may_decide) {
        work w = work_of(r);
        if (!c->maker.plan)
            c->maker = w;
        c->is_ambiguous = w.number != c->maker.number || w.offset != c->maker.offset ||
                          strcmp(w.plan, c->maker.plan) != 0 || strcmp(w.name, c->maker.name) != 0;
    }
    jobs_add(&p->jobs, &c->jobs, r, may_decide || c->jobs.count < LISTED_JOBS);
}

void provenance_add(provenance *p, const judged_receipt *r)
{
    span rest = r->receipt->outputs;
    for (const char *output; (output = texts_next(&rest));) {
        const char *path = receipt_output_path(output);
        if (!path)
            continue;
        content *c = table_find(p->contents, digest_key(output));
        if (c)
            add_match(p, c, r);
        namesake *n = table_find(p->namesakes, path_key(path));
        if (n && r->owner->plan)
            *n = (namesake){r->owner, r->receipt->record, r->receipt->item};
    }
}

const char *provenance_recorded_path(const traced_file *f, const job *j)
{
    span rest = j->receipt.outputs;
    for (const char *output; (output = texts_next(&rest));)
        if (receipt_output_path(output) && memcmp(output, f->sha256, OUTPUT_DIGITS) == 0)
            return receipt_output_path(output);
    return "";
}

/* ---- Judging ---- */

static void explain_absence(const provenance *p, traced_file *f)
{
    buffer_add_text(&f->summary, "no run in this bundle recorded a file with these bytes");
    const namesake *n = table_find(p->namesakes, path_key(f->path));
    if (!n->owner)
        return;
    buffer_add_text(&f->summary, ", though ");
    kept_plan_describe(n->owner->plan, n->item, &f->summary);
    buffer_format(&f->summary,
                  " recorded other bytes under this path at record %" PRIu64
                  ": the file was changed, or a later run replaced it",
                  n->record);
}

/* Whether a job that still counts made the file, and no other work did. */
static bool trace_file(const provenance *p, traced_file *f)
{
    static const char *const beginnings[] = {
        [JOB_SUCCEEDED] = "made by ",
        [JOB_STALE] = "may have been made from the output of a withdrawn seed, by ",
        [JOB_OUTDATED] = "made before a reroll of an earlier stage of ",
        [JOB_WITHDRAWN] = "made on a seed that a reroll withdrew from ",
        [JOB_FAILED] = "made only by a failed run of ",
        [JOB_OUTSIDE] = "made on a seed that was never given to "};
    const content *c = table_find(p->contents, digest_key(f->sha256));
    const job *best = c->jobs.first;
    if (!f->size_bytes) {
        buffer_add_text(&f->summary, "it is empty, so its bytes cannot show which run made it");
    } else if (!best) {
        explain_absence(p, f);
    } else if (c->is_ambiguous) {
        buffer_add_text(&f->summary, "several items made these same bytes, so they cannot show "
                                     "which seed was used; the program may have ignored its seed");
    } else {
        for (const job *j = best->next; j; j = j->next)
            if (job_standing_of(j) < job_standing_of(best))
                best = j;
        buffer_add_text(&f->summary, beginnings[job_standing_of(best)]);
        job_add_owner(best, &f->summary);
        return job_standing_of(best) == JOB_SUCCEEDED;
    }
    return false;
}

sw_status provenance_conclude(provenance *p, verdict intact, sw_error *error)
{
    static const job_list none;
    p->verdict = intact == VERDICT_PASS ? VERDICT_PASS : VERDICT_NOT_CHECKED;
    bool failed = p->jobs.failed;
    for (traced_file *f = p->files; f < p->files + p->count; f++) {
        if (intact == VERDICT_FAIL) {
            f->jobs = &none;
            buffer_add_text(&f->summary, "it needs intact records");
        } else if (!trace_file(p, f)) {
            p->verdict = f->verdict = VERDICT_FAIL;
        } else if (intact == VERDICT_PASS) {
            f->verdict = VERDICT_PASS;
            p->traced++;
        } else {
            buffer_add_text(&f->summary, ", according to records that are not shown to be intact");
        }
        buffer_add(&f->summary, "", 1);
        failed |= f->summary.failed;
    }
    return failed ? sw_fail_no_memory(error) : SW_OK;
}

/* ---- Writing ---- */

/* Appends the line with escapes, and empties it. */
static void put_line(buffer *line, const char *indent, buffer *out)
{
    buffer_add(line, "", 1);
    out->failed |= line->failed;
    buffer_add_text(out, indent);
    if (!line->failed)
        text_escape(out, (const char *)line->data);
    buffer_add_text(out, "\n");
    line->size = 0;
}

static void write_job_text(const traced_file *f, const job *j, buffer *line, buffer *out)
{
    buffer_add_text(line, "run at ");
    job_add_records(j, line);
    buffer_add_text(line, ": ");
    job_add_owner(j, line);
    buffer_add_text(line, " ");
    job_add_outcome(j, line);
    buffer_format(line, ", and recorded it as %s", provenance_recorded_path(f, j));
    put_line(line, "        ", out);
    job_add_seeds(j, line);
    put_line(line, "            ", out);
    job_add_place(j, line);
    put_line(line, "            ", out);
}

void provenance_write_text(const provenance *p, buffer *out)
{
    if (!p->count)
        return;
    buffer line = {0};
    buffer_format(out, REPORT_COLUMNS "files traced to the run that made them: %zu of %zu\n",
                  "files", verdict_names[p->verdict], p->traced, p->count);
    for (const traced_file *f = p->files; f < p->files + p->count; f++) {
        buffer_format(&line, "%s for %s: %s", verdict_names[f->verdict], f->path,
                      (const char *)f->summary.data);
        put_line(&line, "    ", out);
        buffer_format(out, "        sha256 %s\n", f->sha256);
        for (const job *j = f->jobs->first; j; j = j->next)
            write_job_text(f, j, &line, out);
        if (f->jobs->omitted_receipts)
            buffer_format(out, "        and %" PRIu64 " more receipts\n",
                          f->jobs->omitted_receipts);
    }
    buffer_free(&line);
}

static void write_file_json(const traced_file *f, buffer *out)
{
    json_out_open(out, NULL, '{');
    wire_write_escaped(out, "path", f->path);
    json_out_text(out, "sha256", f->sha256);
    json_out_wide(out, "bytes", f->size_bytes);
    json_out_text(out, "verdict", verdict_names[f->verdict]);
    wire_write_escaped(out, "summary", (const char *)f->summary.data);
    json_out_open(out, "runs", '[');
    for (const job *j = f->jobs->first; j; j = j->next) {
        json_out_open(out, NULL, '{');
        job_write_json(j, out);
        wire_write_escaped(out, "path", provenance_recorded_path(f, j));
        json_out_close(out, '}');
    }
    json_out_close(out, ']');
    json_out_small(out, "omitted", f->jobs->omitted_receipts);
    json_out_close(out, '}');
}

void provenance_write_json(const provenance *p, buffer *out)
{
    if (!p->count)
        return;
    json_out_open(out, "files", '{');
    json_out_text(out, "verdict", verdict_names[p->verdict]);
    json_out_open(out, "each", '[');
    for (size_t i = 0; i < p->count; i++)
        write_file_json(&p->files[i], out);
    json_out_close(out, ']');
    json_out_close(out, '}');
}

void provenance_release(provenance *p)
{
    for (size_t i = 0; i < p->count; i++)
        buffer_free(&p->files[i].summary);
    free(p->files);
    table_free(&p->contents, NULL);
    table_free(&p->namesakes, NULL);
    jobs_release(&p->jobs);
}
