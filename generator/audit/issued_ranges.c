#include "generator/audit/issued_ranges.h"

#include "generator/audit/intervals.h"
#include "generator/model/key_run.h"
#include "generator/model/subject.h"

#include <inttypes.h>
#include <sys/param.h>

/* ---- Seeds ---- */

enum {
    PHILOX,
    ENGINE,
    SPACES
};

static const char *const units[SPACES] = {"offsets", "engine draws"};

typedef struct held_seed {
    uint32_t seed32;
    uint64_t since;      /* the first record to take any of it */
    uint64_t undeclared; /* the last grant that gave no reason; 0 for none */
    interval_list intervals[SPACES];
} held_seed;

static held_seed *hold_seed(issued_ranges *h, uint32_t seed32, const record *r, report *out)
{
    held_seed *held = table_get(&h->seeds, TABLE_KEY(seed32), sizeof *held);
    out->failed |= !held;
    if (held && !held->since) {
        held->seed32 = seed32;
        held->since = r->record;
    }
    return held;
}

static void add_grant(issued_ranges *h, const record *r, held_seed **hint, report *out)
{
    int space = r->kind == RECORD_GRANT ? PHILOX : ENGINE;
    uint64_t first = space == PHILOX ? r->offset : r->draws;
    uint64_t end = first + (space == PHILOX ? r->increment : r->count);
    size_t count = key_run_grants(r);
    h->grants += count;
    h->reused_grants += r->reuse ? count : 0;
    if (RECORD_HAS(r, engine)) {
        h->unplaced_grants++;
        if (!r->reuse)
            report_add(out, CHECK_DISJOINT, FINDING_FAULT, r->record,
                       "'%s/%s' draws from an engine of unknown position, with no reason", r->name,
                       r->device);
        return;
    }
    if (!*hint || (*hint)->seed32 != (uint32_t)r->seed)
        *hint = hold_seed(h, (uint32_t)r->seed, r, out);
    held_seed *held = *hint;
    if (!held)
        return;
    const interval *met = r->reuse ? NULL : interval_meeting(&held->intervals[space], first, end);
    if (met)
        report_add(out, CHECK_DISJOINT, FINDING_FAULT, r->record,
                   "'%s/%s' takes %s [%" PRIu64 ", %" PRIu64 ") of seed %" PRIu64
                   " with no reason, though some were granted at or after record %" PRIu64,
                   r->name, r->device, units[space], first, end, r->seed, met->record);
    if (!r->reuse)
        held->undeclared = r->record;
    if (first < end)
        out->failed |= !interval_add(&held->intervals[space], (interval){first, end, r->record});
}

/* ---- Records ---- */

static void list_declared(const record *r, report *out)
{
    const char *slash = r->device ? "/" : "", *device = r->device ? r->device : "";
    const char *who = r->caller ? r->caller : "?", *reason = r->reason ? r->reason : "";
    const char *risk = r->accept_risk ? " at a risk of repeats" : "";
    if (record_has_flag(r, FLAG_RECOVERED))
        report_add(out, CHECK_DISJOINT, FINDING_RESTORE, r->record,
                   "%s took a lost %s record of '%s' back, on the word of a plan file%s: %s", who,
                   record_kind_names[r->kind], r->name, risk, reason);
    else if (r->kind == RECORD_ORIGIN && r->flag)
        report_add(out, CHECK_DISJOINT, FINDING_RESTORE, r->record, "a %s began a new origin: %s",
                   r->flag, r->reason ? reason : "no reason was given");
    if (r->kind == RECORD_REROLL)
        report_add(out, CHECK_DISJOINT, FINDING_REROLL, r->record,
                   "%s rerolled item %" PRIu64 " of plan '%s': %s", who, r->item, r->name, reason);
    else if (r->kind == RECORD_REOPEN)
        report_add(out, CHECK_DISJOINT, FINDING_RESTORE, r->record, "%s reopened '%s%s%s'%s: %s",
                   who, r->name, slash, device, risk, reason);
    else if (r->replay_of && r->reuse)
        report_add(out, CHECK_DISJOINT, FINDING_REUSE, r->record,
                   "%s gave '%s%s%s' the numbers of '%s', as a replay: %s", who, r->name, slash,
                   device, r->replay_of, r->reuse);
    else if (r->kind == RECORD_NOTICE && r->reuse && !RECORD_HAS(r, seed))
        report_add(out, CHECK_DISJOINT, FINDING_REUSE, r->record,
                   "%s took the seeds of %" PRIu64 " item%s of plan '%s' again, for a replay: %s",
                   who, r->count, r->count == 1 ? "" : "s", r->name, r->reuse);
    else if (r->kind == RECORD_NOTICE && r->reuse)
        report_add(out, CHECK_DISJOINT, FINDING_REUSE, r->record,
                   "seed %" PRIu64 " of '%s%s%s' was taken again: %s", r->seed, r->name, slash,
                   device, r->reuse);
    else if (r->kind == RECORD_POOL && r->reuse)
        report_add(out, CHECK_DISJOINT, FINDING_REUSE, r->record, "%s made pool '%s': %s", who,
                   r->name, r->reuse);
    else if (r->subject == SUBJECT_PLAN && r->reuse)
        report_add(out, CHECK_DISJOINT, FINDING_REUSE, r->record,
                   "plan '%s' took seeds that a lost pool may have issued: %s", r->name, r->reuse);
    else if (r->reuse)
        report_add(out, CHECK_DISJOINT, FINDING_REUSE, r->record,
                   "%s set '%s%s%s' to seed %" PRIu64 ", offset %" PRIu64 ": %s", who, r->name,
                   slash, device, r->seed, r->offset, r->reuse);
}

void issued_ranges_add(issued_ranges *h, const record *r, held_seed **hint, report *out)
{
    if (record_is(r, TRAIT_GRANTS)) {
        add_grant(h, r, hint, out);
        return;
    }
    list_declared(r, out);
    if (record_is(r, TRAIT_PLAN_RUN))
        runs_add(r->replay_of ? &h->replays : &h->runs, r, out);
    if (record_has_flag(r, FLAG_RECOVERED))
        out->failed |= !table_get(&h->recovered, TABLE_KEY(r->record), 0);
    if (r->kind == RECORD_EXCLUDE) {
        buffer_add_varint(&h->exclusions, r->record);
        buffer_add_block(&h->exclusions, r->seeds);
        out->failed |= h->exclusions.failed;
    }
}

/* ---- Concluding ---- */

/* A recovered run took its seeds before the restore, and not when it was recorded. */
static bool took_after(const issued_ranges *h, uint64_t run, uint64_t number)
{
    return run > number && !table_find(h->recovered, TABLE_KEY(run));
}

static void report_late_run(report *out, uint64_t run, uint32_t seed32, uint64_t earlier)
{
    report_add(out, CHECK_DISJOINT, FINDING_FAULT, run,
               "a plan takes seed %" PRIu32 " (mod 2^32), which record %" PRIu64 " had", seed32,
               earlier);
}

static void report_late_grant(report *out, const held_seed *held, uint64_t earlier, const char *did)
{
    report_add(out, CHECK_DISJOINT, FINDING_FAULT, held->undeclared,
               "a grant with no reason is from seed %" PRIu32 " (mod 2^32), which record %" PRIu64
               " %s",
               held->seed32, earlier, did);
}

static void check_exclusion(const issued_ranges *h, uint64_t number, uint32_t seed32, report *out)
{
    uint64_t run = runs_holding(&h->runs, seed32);
    if (took_after(h, run, number))
        report_late_run(out, run, seed32, number);
    const held_seed *held = table_find(h->seeds, TABLE_KEY(seed32));
    if (held && held->undeclared > number)
        report_late_grant(out, held, number, "excluded");
}

void issued_ranges_conclude(const issued_ranges *h, report *out)
{
    for (held_seed *held = NULL; (held = table_next(h->seeds, held));) {
        uint64_t run = runs_holding(&h->runs, held->seed32);
        if (took_after(h, run, held->since))
            report_late_run(out, run, held->seed32, held->since);
        else if (run && held->undeclared)
            report_late_grant(out, held, run, "gave to a plan");
    }
    clashes twice = {0};
    runs_compare_pools(&h->runs, &twice);
    for (const clash *c = twice.listed; c < twice.listed + MIN(twice.count, LISTED_CLASHES); c++)
        report_late_run(out, MAX(c->records[0], c->records[1]), c->seed32,
                        MIN(c->records[0], c->records[1]));
    uint64_t number;
    for (span rest = buffer_span(&h->exclusions), seeds;
         span_take_varint(&rest, &number) && span_take_block(&rest, &seeds);)
        for (size_t i = 0; i < list_size(seeds); i++)
            check_exclusion(h, number, list_get(seeds, i), out);
    report_conclude(out, CHECK_DISJOINT, VERDICT_PASS,
                    "grants: %" PRIu64 ", of them under declared reuse: %" PRIu64
                    "; seeds of plans: %" PRIu64,
                    h->grants, h->reused_grants, h->runs.seeds);
}

/* ---- Comparing ---- */

/* An item holds all of its seed, and so whatever the other side's grants took of it. */
static void compare_with_plans(const held_seed *held, int side, const issued_ranges *other,
                               clashes *out)
{
    uint64_t run = runs_holding(&other->runs, held->seed32);
    run = run ? run : runs_holding(&other->replays, held->seed32);
    for (int space = 0; run && space < SPACES; space++) {
        const interval *s;
        for (size_t i = 0; (s = interval_at(&held->intervals[space], i)); i++) {
            clash found = {held->seed32, units[space], s->first, s->end, {run, run}};
            found.records[side] = s->record;
            clashes_add(out, found);
        }
    }
}

static void compare_grants(const held_seed *first, const held_seed *second, int space, clashes *out)
{
    const interval *ours, *met;
    for (size_t i = 0; (ours = interval_at(&first->intervals[space], i)); i++)
        for (uint64_t at = ours->first;
             (met = interval_meeting(&second->intervals[space], at, ours->end)); at = met->end)
            clashes_add(out, (clash){first->seed32,
                                     units[space],
                                     met->first > at ? met->first : at,
                                     met->end < ours->end ? met->end : ours->end,
                                     {ours->record, met->record}});
}

void issued_ranges_compare(const issued_ranges *first, const issued_ranges *second, clashes *out)
{
    for (held_seed *held = NULL; (held = table_next(first->seeds, held));) {
        const held_seed *twin = table_find(second->seeds, TABLE_KEY(held->seed32));
        for (int space = 0; twin && space < SPACES; space++)
            compare_grants(held, twin, space, out);
        compare_with_plans(held, 0, second, out);
    }
    for (held_seed *held = NULL; (held = table_next(second->seeds, held));)
        compare_with_plans(held, 1, first, out);
    const runs *ours[] = {&first->runs, &first->replays};
    for (size_t i = 0; i < 2; i++) {
        runs_compare(ours[i], &second->runs, out);
        runs_compare(ours[i], &second->replays, out);
    }
}

static void release_seed(void *value)
{
    for (int space = 0; space < SPACES; space++)
        interval_release(&((held_seed *)value)->intervals[space]);
}

void issued_ranges_release(issued_ranges *h)
{
    table_free(&h->seeds, release_seed);
    table_free(&h->recovered, NULL);
    runs_release(&h->runs);
    runs_release(&h->replays);
    buffer_free(&h->exclusions);
    *h = (issued_ranges){0};
}
