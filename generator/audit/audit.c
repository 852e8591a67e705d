#include "generator/audit/audit.h"

#include "generator/audit/replays.h"
#include "generator/base/fail.h"
#include "generator/base/text.h"
#include "generator/model/indexes.h"
#include "generator/model/key_run.h"
#include "generator/model/receipt.h"
#include "generator/proofs/merkle.h"
#include "generator/rules/apply.h"

#include <ctype.h>
#include <inttypes.h>

enum {
    KEY_BYTES = 1 + NAME_BYTES + 1 + DEVICE_BYTES
};

/* Empty if the name is too long. */
static span subject_key(const record *r, uint8_t room[KEY_BYTES])
{
    size_t name_bytes = strlen(r->name), device_bytes = r->device ? strlen(r->device) : 0;
    if (name_bytes > NAME_BYTES || device_bytes > DEVICE_BYTES)
        return (span){room, 0};
    *room = (uint8_t)r->subject;
    uint8_t *end = mempcpy(room + 1, r->name, name_bytes + 1);
    if (r->device)
        end = mempcpy(end, r->device, device_bytes);
    return (span){room, (size_t)(end - room)};
}

void audit_prefetch(const audit *a, const record *r, bool is_next)
{
    uint8_t room[KEY_BYTES];
    table_prefetch(a->subjects, subject_key(r, room), is_next ? sizeof(audited_subject) : 0);
}

const audited_subject *audit_find(const audit *a, const record *r)
{
    uint8_t room[KEY_BYTES];
    return table_find(a->subjects, subject_key(r, room));
}

const audited_subject *audit_find_plan(const audit *a, const char *name)
{
    return audit_find(a, &(record){.subject = SUBJECT_PLAN, .name = name});
}

audited_subject *audit_next_plan(const audit *a, audited_subject *after)
{
    do
        after = table_next(a->subjects, after);
    while (after && !after->plan);
    return after;
}

static audited_subject *subject_of(audit *a, const record *r)
{
    uint8_t room[KEY_BYTES];
    span key = subject_key(r, room);
    if (!key.size) {
        report_add(&a->report, CHECK_INTACT, FINDING_FAULT, r->record, "its name is too long");
        return NULL;
    }
    audited_subject *s = table_get(&a->subjects, key, sizeof *s);
    a->report.failed |= !s;
    if (s && !s->subject.records)
        subject_init(&s->subject, r->subject, r->name, r->device);
    return s;
}

/* The first receipt of the same draw if its digest is another, and else 0. */
static uint64_t find_contradicted(audit *a, const subject *s, const record *r)
{
    uint64_t key[] = {s->id, indexes_draw_position(r)}, digest;
    memcpy(&digest, sha256_of(NULL, 0, r->digest, strlen(r->digest)).bytes, sizeof digest);
    struct {
        uint64_t record, digest;
    } *first = table_get(&a->draws, TABLE_KEY(key), sizeof *first);
    a->report.failed |= !first;
    if (first && !first->record) {
        first->record = r->record;
        first->digest = digest;
    }
    return first && first->digest != digest ? first->record : 0;
}

static void count_noted(audit *a, const subject *s, const record *r, const record *source)
{
    bool is_item = r->subject == SUBJECT_PLAN;
    uint64_t key[] = {s->id, is_item ? r->item : r->grant, 0};
    if (key_run_is(source)) {
        record part = *source;
        key_run_narrow_to_offset(&part, r->offset);
        key[2] = part.offset;
    }
    bool *is_counted = table_get(&a->noted, TABLE_KEY(key), sizeof *is_counted);
    a->report.failed |= !is_counted;
    if (is_counted && !*is_counted) {
        *is_counted = true;
        ++*(is_item ? &a->noted_items : &a->noted_grants);
    }
}

static void report_outside(audit *a, const record *r, finding_kind kind)
{
    if (r->subject == SUBJECT_PLAN && RECORD_HAS(r, exit_status)) {
        report_add(&a->report, CHECK_ITEMS, kind, r->record,
                   FLAG_OUTSIDE_GRANT ": item %" PRIu64 " of plan '%s' ran with seed %" PRIu64
                                      ", which it was not given",
                   r->item, r->name, r->seed);
        return;
    }
    a->flagged++;
    report_add(&a->report, CHECK_RECEIPTS, kind, r->record,
               FLAG_OUTSIDE_GRANT ": '%s' was not given what this receipt speaks of (seed %" PRIu64
                                  ", offset %" PRIu64 ")",
               r->name, r->seed, r->offset);
}

/* The daemon's flags are not taken on trust: the rules are applied again. */
static void add_receipt(audit *a, audited_subject *s, const record *r)
{
    finding_kind if_suspect = a->is_store && r->flag ? FINDING_FLAGGED : FINDING_FAULT;
    record grant;
    judged_receipt judged = {.receipt = r, .owner = s};
    if (s->plan)
        judged.source =
            kept_plan_gave(s->plan, r, &a->last_run, &judged.seed_index) ? &a->last_run : NULL;
    else if (RECORD_HAS(r, grant) && r->grant < r->record &&
             a->read(a->context, r->grant, &grant) && receipt_is_within(r, &grant))
        judged.source = &grant;
    if (a->see_job && RECORD_HAS(r, exit_status))
        a->see_job(a->context, &judged);
    if (!judged.source) {
        report_outside(a, r, if_suspect);
        return;
    }
    if (!r->address || !r->digest) {
        if (s->plan && RECORD_HAS(r, exit_status))
            items_add_receipt(&s->items, s->plan, r, judged.seed_index, &a->report);
        return;
    }
    uint64_t earlier = find_contradicted(a, &s->subject, r);
    if (earlier) {
        a->flagged++;
        report_add(&a->report, CHECK_RECEIPTS, if_suspect, r->record,
                   FLAG_CONTRADICTS " record %" PRIu64
                                    ": both are of the draw '%s' at seed %" PRIu64
                                    ", offset %" PRIu64,
                   earlier, r->address, r->seed, r->offset);
    }
    count_noted(a, &s->subject, r, judged.source);
    a->replays[a->replay ? a->replay(a->context, r, judged.source) : VERDICT_NOT_CHECKED]++;
}

static sw_status apply(audited_subject *s, const record *r, sw_error *error)
{
    RETURN_IF_ERROR(subject_apply(&s->subject, r, error));
    sw_status status = record_is(r, TRAIT_PLAN_RUN) ? kept_plan_add(&s->plan, r) : SW_OK;
    return status ? sw_fail(error, status, "it does not have the shape of its plan") : SW_OK;
}

bool audit_add(audit *a, const record *r)
{
    audited_subject *s = subject_of(a, r);
    if (!s)
        return false;
    __builtin_prefetch(s->last_seed);
    sw_error error;
    sw_status status = apply(s, r, &error);
    if (status) {
        a->report.failed |= status == SW_NO_MEMORY;
        report_add(&a->report, CHECK_INTACT, FINDING_FAULT, r->record, "%s", error.message);
        return false;
    }
    a->records++;
    if (r->kind == RECORD_GRANT || r->kind == RECORD_ENGINE_GRANT)
        a->local_grants += key_run_grants(r);
    issued_ranges_add(&a->issued_ranges, r, &s->last_seed, &a->report);
    if (r->replay_of && r->subject == SUBJECT_GENERATOR)
        replays_add_of_generator(a, r);
    if (r->kind == RECORD_REROLL)
        items_add_reroll(&s->items, s->plan, r, &a->report);
    if (r->kind == RECORD_RECEIPT)
        add_receipt(a, s, r);
    return !a->report.failed;
}

/* `seedwell claim` only prints a seed, so nothing need ever say what became of it. */
static bool is_uncovered_claim(const audited_subject *s)
{
    return s->plan->is_claim && s->plan->items == 1 && !s->items.has_run;
}

/* Returns how many items there are. */
static uint64_t conclude_items(audit *a)
{
    report *out = &a->report;
    uint64_t items = 0, done = 0, claims = 0;
    for (audited_subject *s = NULL; (s = audit_next_plan(a, s));) {
        if (is_uncovered_claim(s)) {
            claims++;
            report_add(out, CHECK_ITEMS, FINDING_UNCOVERED, s->subject.id,
                       "no run of claim '%s' was recorded", s->plan->name);
            continue;
        }
        finding_kind if_unsound = a->is_store ? FINDING_WARNING : FINDING_FAULT;
        items_report_conflicts(&s->items, s->plan, if_unsound, out);
        stage_order_report(&s->items.stages, s->plan, if_unsound, out);
        items_report_missing(&s->items, s->plan, s->subject.id,
                             a->is_store ? FINDING_UNFINISHED : FINDING_FAULT, out);
        if (s->plan->replay_of)
            replays_check(s, audit_find_plan(a, s->plan->replay_of), out);
        items += s->plan->items;
        done += s->items.done;
    }
    buffer text = {0};
    if (items)
        buffer_format(&text, "planned items that succeeded: %" PRIu64 " of %" PRIu64, done, items);
    if (claims)
        buffer_format(&text, "%sclaims with no recorded run: %" PRIu64, items ? "; " : "", claims);
    report_conclude(out, CHECK_ITEMS, items && done == items ? VERDICT_PASS : VERDICT_NOT_CHECKED,
                    "%s", text.size ? report_phrase(out, &text) : "there is no plan");
    buffer_free(&text);
    return items + claims;
}

/* A pass says nothing of work that left no receipt, so the report says how much of it there is. */
static void report_unnoted(audit *a, const char *what, uint64_t noted, uint64_t count)
{
    if (a->replay && noted < count)
        report_add(&a->report, CHECK_RECEIPTS, FINDING_UNCOVERED, NO_RECORD,
                   "%s with no receipt of a draw: %" PRIu64 " of %" PRIu64, what, count - noted,
                   count);
}

void audit_conclude(audit *a, const record *last)
{
    if (last->restore)
        report_add(&a->report, CHECK_DISJOINT, FINDING_RESTORE, NO_RECORD,
                   "restores and forks of this ledger: %" PRIu64
                   ". What its lost or other futures granted is in no record",
                   last->restore);
    uint64_t items = conclude_items(a);
    issued_ranges_conclude(&a->issued_ranges, &a->report);
    report_unnoted(a, "grants", a->noted_grants, a->local_grants);
    /* Most programs take only a seed, and draw with a generator of their own. */
    if (!a->noted && !a->flagged) {
        report_conclude(&a->report, CHECK_RECEIPTS, VERDICT_NOT_CHECKED,
                        "no job recorded a draw, so there is none to replay");
        return;
    }
    report_unnoted(a, "items", a->noted_items, items);
    report_conclude(&a->report, CHECK_RECEIPTS,
                    a->replays[VERDICT_PASS] ? VERDICT_PASS : VERDICT_NOT_CHECKED,
                    "draws that match: %" PRIu64 ", that differ: %" PRIu64 ", not checked: %" PRIu64
                    "; flagged receipts: %" PRIu64,
                    a->replays[VERDICT_PASS], a->replays[VERDICT_FAIL],
                    a->replays[VERDICT_NOT_CHECKED], a->flagged);
}

void audit_report_fork(report *out, const checkpoint *kept, const char *origin)
{
    report_add(out, CHECK_INTACT, FINDING_FAULT, NO_RECORD,
               "this history does not extend the checkpoint of %" PRIu64 " records: %s", kept->size,
               strcmp(kept->origin, origin) != 0
                   ? "that one is of another ledger, or of records that a restore lost"
                   : "it has forked or was rolled back, or the checkpoint is the newer");
}

void audit_compare_root(report *out, const checkpoint *kept, const char *origin, hash256 root)
{
    if (!hash_equal(kept->root, root))
        audit_report_fork(out, kept, origin);
}

void audit_tidy_note(buffer *note)
{
    size_t size = 0;
    for (size_t i = text_mark_size(note->data, note->size); i < note->size; i++) {
        uint8_t byte = note->data[i];
        if (byte == '\r' && i + 1 < note->size && note->data[i + 1] == '\n')
            continue;
        bool ends_line = byte == '\r' || byte == '\n';
        while (ends_line && size && isblank(note->data[size - 1]))
            size--;
        if (size || byte > ' ')
            note->data[size++] = ends_line ? '\n' : byte;
    }
    while (size && note->data[size - 1] <= ' ')
        size--;
    note->size = size;
    buffer_add_text(note, "\n");
}

static void release_subject(void *value)
{
    audited_subject *s = value;
    subject_release(&s->subject);
    kept_plan_free(s->plan);
    items_release(&s->items);
}

void audit_release(audit *a)
{
    report_release(&a->report);
    issued_ranges_release(&a->issued_ranges);
    table_free(&a->subjects, release_subject);
    table_free(&a->draws, NULL);
    table_free(&a->noted, NULL);
}
