/* A browser cannot open, and nobody can print, a row for each of a million items. So rows are
 * chosen first, the ones that an auditor would look for before the rest, and a second pass over the
 * bundle then keeps the receipts of those alone. */
#include "api/verify/item_table.h"

#include "generator/base/fail.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    ROWS_LIMIT = 10000,
    ROW_JOBS_LIMIT = 12,
    JOB_OUTPUTS_LIMIT = 40,
    RECEIPTS_LIMIT_BYTES = 12 << 20,
    PART_ROWS = 100 /* a browser lays out only the parts that are in view */
};

typedef struct row {
    const audited_subject *owner;
    uint64_t item;
    job_list jobs;
} row;

typedef struct item_table {
    scan *scan;
    table rows; /* by plan and item */
    size_t row_count;
    uint64_t item_count, plan_count;
    jobs jobs;
    bool failed;
} item_table;

/* ---- Choosing rows ---- */

/* False once there is no room. */
static bool choose(item_table *t, const audited_subject *plan, uint64_t item)
{
    uint64_t key[] = {plan->subject.id, item};
    if (t->row_count == ROWS_LIMIT)
        return false;
    row *r = table_get(&t->rows, TABLE_KEY(key), sizeof *r);
    t->failed |= !r;
    if (r && !r->owner) {
        *r = (row){.owner = plan, .item = item};
        t->row_count++;
    }
    return r;
}

static void choose_makers(item_table *t, const provenance *files)
{
    for (const traced_file *f = files->files; f < files->files + files->count; f++)
        for (const job *j = f->jobs->first; j; j = j->next)
            if (j->owner->plan && job_standing_of(j) != JOB_OUTSIDE)
                choose(t, j->owner, j->receipt.item);
}

static void choose_first(item_table *t, uint64_t most_of_each)
{
    for (audited_subject *s = NULL; (s = audit_next_plan(&t->scan->audit, s));)
        for (uint64_t i = 0; i < s->subject.plan.items && i < most_of_each; i++)
            if (!choose(t, s, s->plan->first + i))
                return;
}

static void choose_rows(item_table *t, const provenance *files)
{
    choose_makers(t, files);
    for (audited_subject *s = NULL; (s = audit_next_plan(&t->scan->audit, s));) {
        t->plan_count++;
        t->item_count += s->subject.plan.items;
        uint64_t item;
        for (items_walk walk = {0}; items_next_eventful(&s->items, &walk, &item);)
            choose(t, s, item);
    }
    if (t->plan_count)
        choose_first(t, (ROWS_LIMIT - t->row_count) / t->plan_count);
    choose_first(t, ROWS_LIMIT);
}

static sw_status keep_receipt(void *user, const record *r, sw_error *error)
{
    item_table *t = user;
    if (r->kind != RECORD_RECEIPT || r->subject != SUBJECT_PLAN || !RECORD_HAS(r, exit_status))
        return SW_OK;
    const audited_subject *plan = audit_find_plan(&t->scan->audit, r->name);
    uint64_t key[] = {plan ? plan->subject.id : NO_RECORD, r->item};
    row *to = table_find(t->rows, TABLE_KEY(key));
    if (!to)
        return SW_OK;
    judged_receipt judged = {.receipt = r, .owner = to->owner};
    record source = {0};
    if (kept_plan_gave(to->owner->plan, r, &source, &judged.seed_index))
        judged.source = &source;
    jobs_add(&t->jobs, &to->jobs, &judged,
             to->jobs.count < ROW_JOBS_LIMIT && t->jobs.size_bytes < RECEIPTS_LIMIT_BYTES);
    return t->jobs.failed ? sw_fail_no_memory(error) : SW_OK;
}

static bool is_claim(const row *r)
{
    return r->owner->plan->is_claim && r->owner->plan->items == 1;
}

static int compare_rows(const void *a, const void *b)
{
    const row *x = *(const row *const *)a, *y = *(const row *const *)b;
    uint64_t x_id = x->owner->subject.id, y_id = y->owner->subject.id;
    return is_claim(x) != is_claim(y) ? is_claim(x) - is_claim(y)
           : x_id != y_id             ? (x_id > y_id) - (x_id < y_id)
                                      : (x->item > y->item) - (x->item < y->item);
}

/* ---- Writing ---- */

static void add_job(html *h, const job *j)
{
    static const char *const classes[] = {
        [JOB_SUCCEEDED] = "pass",    [JOB_STALE] = "warning", [JOB_OUTDATED] = "warning",
        [JOB_WITHDRAWN] = "warning", [JOB_FAILED] = "fail",   [JOB_OUTSIDE] = "fail"};
    job_standing standing = job_standing_of(j);
    html_add_markup(h, "<p class=run>");
    job_add_records(j, &h->page);
    buffer_format(&h->page, ": <span class=%s>", classes[standing]);
    job_add_outcome(j, &h->phrase);
    html_add_phrase(h, "", "</span> on ");
    job_add_seeds(j, &h->phrase);
    html_add_phrase(h, "", "");
    job_add_place(j, &h->phrase);
    const span command = j->receipt.command;
    for (size_t i = 0; i < command.size && i < 6; i++)
        buffer_format(&h->phrase, "%s%02x", i ? "" : "; command ", command.data[i]);
    html_add_phrase(h, "<p class=quiet>", "");
    size_t count = 0;
    span rest = j->receipt.outputs;
    for (const char *output; (output = texts_next(&rest));)
        if (count++ < JOB_OUTPUTS_LIMIT)
            html_add_text(h, "<p><code>", output, "</code>");
    if (count > JOB_OUTPUTS_LIMIT)
        buffer_format(&h->page, "<p class=omitted>Outputs that are left out: %zu",
                      count - JOB_OUTPUTS_LIMIT);
}

static sw_status add_seeds(html *h, const sw_plan *plan, uint64_t item, sw_error *error)
{
    for (size_t i = 0; i < sw_plan_seed_count(plan); i++) {
        const char *name = sw_plan_seed_name(plan, i);
        sw_item it;
        RETURN_IF_ERROR(sw_plan_named_item(plan, item, name, &it, error));
        html_add_text(h, "<p>", name ? name : "", name ? " " : "");
        buffer_format(&h->page, "<code>%" PRIu64 "</code>", it.seed);
        if (it.seed != it.seed32)
            buffer_format(&h->page, " <small>seed32&nbsp;%" PRIu32 "</small>", it.seed32);
    }
    return SW_OK;
}

static const char *status_cell(const row *r)
{
    const audited_subject *s = r->owner;
    const attempt *attempts = items_attempts(&s->items, s->plan, r->item);
    for (size_t i = 0; attempts && i < s->plan->width; i++)
        if (attempts[i].has_conflict)
            return "<td class=fail>two commands";
    if (items_is_done(&s->items, r->item))
        return "<td class=pass>done";
    if (r->jobs.count || r->jobs.omitted_receipts)
        return "<td class=fail>not done";
    return is_claim(r) ? "<td class=quiet>not covered" : "<td class=fail>no run";
}

static sw_status add_row(html *h, const row *r, const sw_plan *plan, sw_error *error)
{
    const char *name = is_claim(r) ? sw_plan_name(plan) : sw_plan_item_name(plan, r->item);
    buffer_format(&h->page, "<tr><td>%" PRIu64, r->item);
    html_add_text(h, "<td>", name ? name : "", "<td>");
    RETURN_IF_ERROR(add_seeds(h, plan, r->item, error));
    html_add_markup(h, status_cell(r));
    html_add_markup(h, "<td>");
    for (const job *j = r->jobs.first; j; j = j->next)
        add_job(h, j);
    if (r->jobs.omitted_receipts)
        buffer_format(&h->page, "<p class=omitted>Receipts that are left out: %" PRIu64,
                      r->jobs.omitted_receipts);
    html_add_markup(h, "\n");
    return SW_OK;
}

/* Of a plan's rows, or of all the claims'. */
static void add_section_heading(html *h, const row *first, const sw_plan *plan, size_t count)
{
    if (is_claim(first)) {
        html_add_markup(h, "<h3>Claims</h3>\n");
        return;
    }
    html_add_text(h, "<h3>Plan ", sw_plan_name(plan), "</h3>\n");
    buffer_format(&h->page, "<p>Items: %" PRIu64 ". Done: %" PRIu64 ". Listed here: %zu.",
                  sw_plan_items(plan), first->owner->items.done, count);
    if (sw_plan_replay_of(plan))
        html_add_text(h, " As declared reuse, it has the seeds of plan ", sw_plan_replay_of(plan),
                      ".");
    html_add_markup(h, "</p>\n");
}

static sw_status add_section(html *h, const row *const *rows, size_t count, sw_error *error)
{
    sw_plan *plan = NULL;
    sw_status status = SW_OK;
    for (size_t i = 0; !status && i < count; i++) {
        if (!i || rows[i]->owner != rows[i - 1]->owner) {
            sw_plan_free(plan);
            plan = NULL;
            if ((status = scan_plan(rows[i]->owner, &plan, error)))
                break;
        }
        if (!i)
            add_section_heading(h, rows[0], plan, count);
        if (i % PART_ROWS == 0)
            buffer_format(&h->page,
                          "<div%s><table class=items><thead><tr><th style=\"width: 6%%\">Item"
                          "<th style=\"width: 15%%\">Name<th style=\"width: 17%%\">Seeds"
                          "<th style=\"width: 8%%\">Status<th>Runs and outputs</thead>\n",
                          count > PART_ROWS ? " class=part" : "");
        status = add_row(h, rows[i], plan, error);
        if ((i + 1) % PART_ROWS == 0 || i + 1 == count)
            html_add_markup(h, "</table></div>\n");
    }
    sw_plan_free(plan);
    return status;
}

static sw_status add_sections(html *h, const item_table *t, sw_error *error)
{
    const row **rows = calloc(t->row_count, sizeof(const row *));
    if (!rows)
        return sw_fail_no_memory(error);
    size_t count = 0;
    for (row *r = NULL; (r = table_next(t->rows, r));)
        rows[count++] = r;
    qsort(rows, count, sizeof(const row *), compare_rows);
    sw_status status = SW_OK;
    for (size_t first = 0, end = 0; !status && first < count; first = end) {
        while (end < count && (rows[end]->owner == rows[first]->owner || is_claim(rows[first])))
            end++;
        status = add_section(h, rows + first, end - first, error);
    }
    free(rows);
    return status;
}

sw_status item_table_add(html *h, scan *s, const provenance *files, sw_error *error)
{
    item_table t = {.scan = s};
    choose_rows(&t, files);
    sw_status status = t.failed ? sw_fail_no_memory(error) : SW_OK;
    if (!status && t.row_count && !(status = scan_again(s, keep_receipt, &t, error))) {
        html_add_markup(h, "<h2>Items</h2>\n<p>The seeds are those that each item had at the "
                           "export. An output is its SHA-256 and its path.</p>\n");
        if (t.row_count < t.item_count)
            buffer_format(
                &h->page,
                "<p id=omitted-items class=omitted>This table lists %zu of the bundle's %" PRIu64
                " items. It prefers those that made a file above, and then those that failed, ran "
                "again or were rerolled. The checks cover all of the items. <code>seedwell items"
                "</code> prints every seed of a bundle, and <code>seedwell log</code> every "
                "receipt.</p>\n",
                t.row_count, t.item_count);
        status = add_sections(h, &t, error);
    }
    table_free(&t.rows, NULL);
    jobs_release(&t.jobs);
    return status;
}
