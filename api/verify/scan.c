#include "api/verify/scan.h"

#include "api/client/plans.h"
#include "api/verify/meter.h"
#include "generator/base/fail.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct kept_checkpoint {
    checkpoint checkpoint;
    bool is_settled; /* proven, or disproven */
} kept_checkpoint;

typedef struct pass {
    scan *scan;
    report *report;
    merkle_edge edge;
    bundle_place proven; /* all before this is */
    kept_checkpoint *kept;
    size_t kept_count;
    uint64_t last_record;
} pass;

#define FAULT(p, number, ...) \
    report_add((p)->report, CHECK_INTACT, FINDING_FAULT, number, __VA_ARGS__)

static bool is_intact(const pass *p)
{
    return !report_has_fault(p->report, CHECK_INTACT) && !p->report->failed;
}

static bool read_behind(void *context, uint64_t number, record *out)
{
    return bundle_find(&((scan *)context)->bundle, number, out);
}

/* ---- Checkpoints ---- */

static void check_signature(pass *p, const public_key *key)
{
    sw_error why;
    bundle *b = &p->scan->bundle;
    if (checkpoint_verify(buffer_span(&b->note), key, &b->checkpoint, &why) == SW_OK)
        return;
    p->report->failed |= why.status == SW_NO_MEMORY;
    FAULT(p, NO_RECORD, "%s%s", why.message,
          strcmp(key->origin, b->checkpoint.origin) != 0 ? ". A restore changes the key" : "");
}

/* The proofs that the bundle brings must hold, whether or not anyone asks for them. */
static void check_earlier(pass *p)
{
    const checkpoint *now = &p->scan->bundle.checkpoint;
    for (span rest = buffer_span(&p->scan->bundle.earlier), note, hashes; rest.size;) {
        checkpoint then;
        merkle_proof proof;
        if (!span_take_block(&rest, &note) || checkpoint_parse(note, &then, NULL) ||
            !span_take_block(&rest, &hashes) || !bundle_read_proof(hashes, &proof)) {
            FAULT(p, NO_RECORD, "the proof for an earlier checkpoint is malformed");
            return;
        }
        if (!merkle_check_consistency(then.size, then.root, now->size, now->root, &proof)) {
            audit_report_fork(p->report, &then, now->origin);
            return;
        }
        for (kept_checkpoint *k = p->kept; k < p->kept + p->kept_count; k++) {
            if (k->checkpoint.size == then.size && !k->is_settled) {
                audit_compare_root(p->report, &k->checkpoint, now->origin, then.root);
                k->is_settled = true;
            }
        }
    }
    for (kept_checkpoint *k = p->kept; k < p->kept + p->kept_count; k++)
        if (k->checkpoint.size > now->size)
            audit_report_fork(p->report, &k->checkpoint, now->origin);
}

/* A checkpoint whose size falls between two items needs no proof: its root comes by on the way. */
static void meet_kept(pass *p)
{
    for (size_t i = 0; i < p->kept_count; i++) {
        kept_checkpoint *k = &p->kept[i];
        if (k->checkpoint.size == p->edge.size && !k->is_settled) {
            audit_compare_root(p->report, &k->checkpoint, p->scan->bundle.checkpoint.origin,
                               merkle_root(&p->edge));
            k->is_settled = true;
        }
    }
}

/* ---- The body ---- */

/* With no hashes, this compares the whole tree with the checkpoint. */
static void check_proof(pass *p, span hashes)
{
    const bundle *b = &p->scan->bundle;
    merkle_proof proof;
    if (!bundle_read_proof(hashes, &proof) ||
        !merkle_check_consistency(p->edge.size, merkle_root(&p->edge), b->checkpoint.size,
                                  b->checkpoint.root, &proof))
        FAULT(p, p->proven.leaf,
              "records %" PRIu64 " to %" PRIu64 " are not those that the checkpoint covers: a "
              "record, hash or proof in bytes %" PRIu64 " to %" PRIu64 " was changed",
              p->proven.leaf, p->edge.size - 1, p->proven.byte, b->ahead.at.byte - 1);
    p->proven = b->ahead.at;
}

static void add_item(pass *p, const bundle_item *item)
{
    scan *s = p->scan;
    hash256 hash;
    if (item->tag == BUNDLE_TAG_RECORD) {
        audit_prefetch(&s->audit, &item->record, false);
        hash = merkle_leaf(item->bytes);
        audit_prefetch(&s->audit, &item->record, true);
    } else {
        memcpy(&hash, item->bytes.data, sizeof hash);
    }
    merkle_append(&p->edge, item->height, hash, NULL, NULL);
    meet_kept(p);
    if (item->tag != BUNDLE_TAG_RECORD)
        return;
    if (bundle_has_more(&s->bundle)) {
        p->last_record = item->record.record;
        audit_add(&s->audit, &item->record);
    } else {
        s->export = item->record;
    }
}

static sw_status read_body(pass *p, sw_error *error)
{
    scan *s = p->scan;
    bundle *b = &s->bundle;
    bundle_item item;
    p->proven = b->ahead.at;
    while (bundle_has_more(b) && is_intact(p) && !s->failure.status) {
        sw_error why;
        sw_status status = bundle_next(b, &item, &why);
        if (status == SW_CORRUPT) {
            FAULT(p, p->edge.size, "%s", why.message);
        } else if (status) {
            s->failure = why;
        } else if (item.tag != BUNDLE_TAG_PROOF) {
            add_item(p, &item);
        } else {
            check_proof(p, item.bytes);
            if ((status = meter_show(&s->options->replay.meter, item.byte, b->size_bytes, &why)))
                error_set(&s->failure, status, "%s", why.message);
        }
    }
    if (s->failure.status)
        return sw_fail(error, s->failure.status, "%s", s->failure.message);
    if (is_intact(p))
        check_proof(p, (span){0});
    return SW_OK;
}

/* A record can be swapped for its hash with no change to the root. One in the midst of its subject
 * breaks the links; the count that the export put on record catches the rest. */
static void check_complete(pass *p)
{
    scan *s = p->scan;
    scope *covered = &s->scope;
    if (s->export.kind != RECORD_EXPORT || scope_read(&s->export, covered, NULL)) {
        FAULT(p, p->edge.size - 1, "the bundle does not end with the record of its export");
        return;
    }
    for (audited_subject *each = NULL; (each = table_next(s->audit.subjects, each));) {
        const subject *it = &each->subject;
        record named = {.subject = it->kind, .name = it->name};
        named.device = it->kind == SUBJECT_GENERATOR ? it->device : NULL;
        if (!scope_holds(covered, &named) || it->links[0] >= s->export.until)
            FAULT(p, it->links[0], "it is no part of this export");
    }
    if (is_intact(p) && s->audit.records != s->export.count)
        FAULT(p, s->export.record,
              "the export counted %" PRIu64 " records, and the bundle has %" PRIu64
              ", up to record %" PRIu64 ": a subject's last ones were left out",
              s->export.count, s->audit.records, p->last_record);
}

void scan_describe_scope(const scan *s, buffer *out)
{
    const scope *it = &s->scope;
    const char *kind = it->breadth == SCOPE_SUBJECT  ? subject_kind_names[it->kind]
                       : it->breadth == SCOPE_PREFIX ? "prefix"
                                                     : "ledger";
    buffer_format(out, "%s '%s%s%s'", kind,
                  it->breadth == SCOPE_ALL ? s->bundle.checkpoint.origin : it->name,
                  *it->device ? "/" : "", it->device);
}

static void conclude(pass *p, bool has_key)
{
    scan *s = p->scan;
    size_t proven = 0;
    for (size_t i = 0; i < p->kept_count; i++) {
        proven += p->kept[i].is_settled;
        if (!p->kept[i].is_settled)
            report_add(p->report, CHECK_INTACT, FINDING_UNCHECKED, NO_RECORD,
                       "the bundle has no proof that it extends %s: export it with that "
                       "--checkpoint",
                       s->options->checkpoints[i]);
    }
    if (!has_key)
        report_add(p->report, CHECK_INTACT, FINDING_UNCHECKED, NO_RECORD,
                   "no public key was given, so anyone could have written this bundle");
    if (!s->audit.records)
        report_add(p->report, CHECK_INTACT, FINDING_UNCHECKED, NO_RECORD,
                   "the bundle holds no records: check the name or prefix that was exported");
    buffer covered = {0};
    scan_describe_scope(s, &covered);
    report_conclude(
        p->report, CHECK_INTACT,
        has_key && proven == p->kept_count && s->audit.records ? VERDICT_PASS : VERDICT_NOT_CHECKED,
        "records of %s: %" PRIu64 ", complete up to record %" PRIu64
        "; earlier checkpoints extended: %zu",
        report_phrase(p->report, &covered), s->audit.records, s->export.until - 1, proven);
    buffer_free(&covered);
    audit_conclude(&s->audit, &s->export);
}

static sw_status check_bundle(pass *p, const char *path, const public_key *key, sw_error *error)
{
    sw_error why;
    sw_status status = bundle_open(path, &p->scan->bundle, &why);
    if (status && status != SW_CORRUPT)
        return sw_fail(error, status, "%s", why.message);
    if (p->scan->wants_sha256)
        RETURN_IF_ERROR(bundle_hash_start(&p->scan->hashing, p->scan->bundle.fd, error));
    if (status)
        FAULT(p, NO_RECORD, "in the header, %s", why.message);
    if (is_intact(p) && key)
        check_signature(p, key);
    if (is_intact(p))
        check_earlier(p);
    if (is_intact(p) && (status = read_body(p, error)))
        return status;
    if (is_intact(p))
        check_complete(p);
    if (is_intact(p))
        conclude(p, key);
    else
        report_abandon(p->report, CHECK_RECEIPTS);
    if (p->report->failed)
        return sw_fail_no_memory(error);
    RETURN_IF_ERROR(bundle_hash_wait(&p->scan->hashing, &p->scan->sha256, error));
    return bundle_check_unchanged(&p->scan->bundle, error);
}

sw_status scan_run(scan *s, const char *path, sw_error *error)
{
    const sw_verify_options *o = s->options;
    s->bundle.fd = -1;
    s->audit.context = s;
    s->audit.read = read_behind;
    pass p = {.scan = s, .report = &s->audit.report, .kept_count = o->checkpoint_count};
    p.kept = calloc(p.kept_count + 1, sizeof *p.kept);
    sw_status status = p.kept ? SW_OK : sw_fail_no_memory(error);
    if (!status && o->public_key)
        status = checkpoint_read_key((span){(const uint8_t *)o->public_key, strlen(o->public_key)},
                                     &s->key, error);
    for (size_t i = 0; !status && i < p.kept_count; i++) {
        buffer note = {0};
        status = bundle_load_checkpoint(o->checkpoints[i], &note, &p.kept[i].checkpoint, error);
        buffer_free(&note);
    }
    if (!status)
        status = check_bundle(&p, path, o->public_key ? &s->key : NULL, error);
    free(p.kept);
    return status;
}

void scan_release(scan *s)
{
    bundle_hash_cancel(&s->hashing);
    bundle_close(&s->bundle);
    audit_release(&s->audit);
}

sw_status scan_plan(const audited_subject *plan, sw_plan **out, sw_error *error)
{
    size_t count = plan->plan->runs.count;
    record *each = calloc(count, sizeof *each);
    if (!each)
        return sw_fail_no_memory(error);
    for (size_t i = 0; i < count; i++)
        kept_plan_run_at(plan->plan, i, &each[i]);
    sw_status status = plans_from_runs(each, count, "the bundle", out, error);
    free(each);
    return status;
}

sw_status scan_again(scan *s, bundle_visitor *visit, void *user, sw_error *error)
{
    bundle *b = &s->bundle;
    RETURN_IF_ERROR(bundle_check_unchanged(b, error));
    bundle_rewind(b);
    for (bundle_item item; bundle_has_more(b);) {
        RETURN_IF_ERROR(bundle_next(b, &item, error));
        if (item.tag == BUNDLE_TAG_PROOF)
            RETURN_IF_ERROR(meter_show(&s->options->replay.meter, item.byte, b->size_bytes, error));
        if (item.tag == BUNDLE_TAG_RECORD)
            RETURN_IF_ERROR(visit(user, &item.record, error));
    }
    return bundle_check_unchanged(b, error);
}

sw_status scan_refuse_faults(const scan *s, const char *path, check last, sw_error *error)
{
    for (check which = CHECK_INTACT; which <= last; which++) {
        const finding *found;
        for (size_t i = 0; (found = result_finding(&s->audit.report.results[which], i)); i++)
            if (found->kind == FINDING_FAULT)
                return sw_fail(error, SW_CORRUPT, "%s is not %s: %s. 'seedwell verify' says more",
                               path, check_names[which], found->text);
    }
    return SW_OK;
}

sw_status scan_open_intact(const char *path, const sw_meter *meter, bundle *out, sw_error *error)
{
    scan s = {.options = &(sw_verify_options){.replay.meter = meter ? *meter : (sw_meter){0}}};
    sw_status status = scan_run(&s, path, error);
    if (!status && !(status = scan_refuse_faults(&s, path, CHECK_INTACT, error)))
        bundle_rewind(&s.bundle);
    *out = s.bundle;
    audit_release(&s.audit);
    return status;
}
