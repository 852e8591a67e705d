/* seedwelld check: audits a whole store, which a daemon may be serving meanwhile.
 *
 * The records are audited as a bundle's are, and replayed into a scratch store, whose tables are
 * then what the real ones should be. A long read would keep a daemon's log from being emptied, so
 * only the newest records and the tables are read in a snapshot. */
#include "daemon/commands/commands.h"

#include "api/wire/report_json.h"
#include "daemon/commands/check_tables.h"
#include "daemon/commands/copy.h"
#include "daemon/ledger/ledger.h"
#include "daemon/ledger/tree.h"
#include "daemon/system/priority.h"
#include "generator/audit/audit.h"
#include "generator/base/fail.h"
#include "generator/base/json_out.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    QUIET_RECORDS = 16384, /* are checked with no progress shown */
    COMPARED_HEIGHT = 5    /* lower nodes are not stored */
};

typedef struct checker {
    const options *options;
    audit audit;
    record_log records, behind;
    uint64_t size, flushed_until;
    ledger_secret ledger_secret;
    ledger *scratch;
    merkle_edge edge;
    public_key given_key;
    checkpoint kept;
    public_key key; /* as the last origin record has it */
    uint64_t restore;
} checker;

#define FAULT(c, number, ...) \
    report_add(&(c)->audit.report, CHECK_INTACT, FINDING_FAULT, number, __VA_ARGS__)

static bool is_intact(const checker *c)
{
    return !report_has_fault(&c->audit.report, CHECK_INTACT) && !c->audit.report.failed &&
           !c->records.store->fault.status;
}

static sw_status read_trusted(checker *c, sw_error *error)
{
    const options *o = c->options;
    buffer key = {0}, note = {0};
    sw_status status = SW_OK;
    if (o->public_key && !(status = read_small_file(o->public_key, &key, error)))
        status = checkpoint_read_key(buffer_span(&key), &c->given_key, error);
    if (!status && o->checkpoint && !(status = read_small_file(o->checkpoint, &note, error))) {
        audit_tidy_note(&note);
        status = checkpoint_parse(buffer_span(&note), &c->kept, error);
    }
    buffer_free(&key);
    buffer_free(&note);
    return status;
}

/* ---- The records ---- */

static bool read_behind(void *context, uint64_t number, record *out)
{
    return record_log_read(&((checker *)context)->behind, number, out);
}

/* The tree's stored nodes were made when the records were, so they place a later edit. */
static void compare_node(void *context, merkle_node node, const hash256 *hash)
{
    checker *c = context;
    hash256 stored;
    if (node.height >= COMPARED_HEIGHT && is_intact(c) && tree_source(&c->behind, node, &stored) &&
        !hash_equal(stored, *hash))
        FAULT(c, node.first, "records %" PRIu64 " to %" PRIu64 " do not match their stored hash",
              node.first, node.first + (UINT64_C(1) << node.height) - 1);
}

static void add_record(checker *c, uint64_t number)
{
    span bytes;
    record r;
    if (!record_log_read(&c->records, number, &r) ||
        !record_log_bytes(&c->records, number, &bytes) || !audit_add(&c->audit, &r))
        return;
    if (r.kind == RECORD_ORIGIN && r.origin && r.public_key.size == sizeof c->key.bytes) {
        snprintf(c->key.origin, sizeof c->key.origin, "%s", r.origin);
        memcpy(c->key.bytes, r.public_key.data, sizeof c->key.bytes);
    }
    c->restore = r.restore;
    merkle_append(&c->edge, 0, merkle_leaf(bytes), compare_node, c);
    if (c->options->checkpoint && c->edge.size == c->kept.size)
        audit_compare_root(&c->audit.report, &c->kept, c->key.origin, merkle_root(&c->edge));
    ledger_replay(c->scratch, bytes);
}

static sw_status add_records(checker *c, sw_error *error)
{
    c->size = record_log_size(&c->records, &c->flushed_until);
    bool shows_progress = isatty(STDERR_FILENO) && c->size > c->edge.size + QUIET_RECORDS;
    sw_status status = SW_OK;
    for (uint64_t number = c->edge.size; !status && is_intact(c) && number < c->size;) {
        ledger_begin(c->scratch);
        do
            add_record(c, number++);
        while (is_intact(c) && number < c->size && !ledger_is_group_full(c->scratch));
        status = ledger_commit(c->scratch, error);
        if (shows_progress)
            fprintf(stderr, "\rchecking %3" PRIu64 "%%", 100 * number / c->size);
    }
    if (shows_progress)
        fputs("\r\033[K", stderr);
    while (!status && is_intact(c) && ledger_has_work(c->scratch)) {
        ledger_begin(c->scratch);
        status = ledger_commit(c->scratch, error);
    }
    return status;
}

static bool is_same_key(const public_key *a, const public_key *b)
{
    return strcmp(a->origin, b->origin) == 0 && memcmp(a->bytes, b->bytes, sizeof a->bytes) == 0;
}

static void check_trust(checker *c)
{
    public_key derived;
    if (!ledger_secret_public_key(&c->ledger_secret, c->key.origin, &derived))
        c->audit.report.failed = true;
    else if (!is_same_key(&derived, &c->key))
        FAULT(c, NO_RECORD, "the store's secret does not give the key that its ledger names");
    else if (c->options->public_key && !is_same_key(&c->given_key, &c->key))
        FAULT(c, NO_RECORD,
              "the store does not sign with the given key. A restore changes the key");
    if (c->options->checkpoint && c->kept.size > c->size)
        audit_report_fork(&c->audit.report, &c->kept, c->key.origin);
}

static void conclude(checker *c)
{
    report *out = &c->audit.report;
    if (!c->options->public_key)
        report_add(out, CHECK_INTACT, FINDING_UNCHECKED, NO_RECORD,
                   "the records agree with the store's own key and hashes, but no --public-key "
                   "was given");
    report_conclude(out, CHECK_INTACT, c->options->public_key ? VERDICT_PASS : VERDICT_NOT_CHECKED,
                    "records of ledger '%s': %" PRIu64 "; earlier checkpoints extended: %d",
                    c->key.origin, c->size, !!c->options->checkpoint);
    if (c->audit.replays[VERDICT_NOT_CHECKED])
        report_add(out, CHECK_RECEIPTS, FINDING_UNCHECKED, NO_RECORD,
                   "the daemon has no kernels: replay the draws with 'seedwell export --all' and "
                   "'seedwell verify'");
    audit_conclude(&c->audit, &(record){.restore = c->restore});
    check_tables(&c->records, c->size, c->flushed_until, ledger_store(c->scratch), out);
}

/* Damage is a verdict. Only what keeps us from reaching one is an error. */
static sw_status check_store(checker *c, const char *scratch_path, sw_error *error)
{
    store *s = c->records.store;
    if (!ledger_secret_load(s, &c->ledger_secret) || !record_log_size(&c->records, NULL))
        store_fail(s, SW_CORRUPT, "the store has lost its ledger or its secret");
    sw_status status = is_intact(c) ? ledger_open(scratch_path, STORE_CREATE, &c->ledger_secret,
                                                  &c->scratch, error)
                                    : SW_OK;
    /* It holds the secret, so it must go however this process ends. */
    copy_remove_database(scratch_path);
    if (!status && !(status = add_records(c, error))) {
        store_begin(s);
        status = add_records(c, error);
    }
    if (status)
        return status;
    if (is_intact(c))
        check_trust(c);
    bool is_trusted = is_intact(c);
    if (is_trusted)
        conclude(c);
    if (s->fault.status && s->fault.status != SW_CORRUPT)
        return store_status(s, error);
    if (!is_trusted && s->fault.status)
        FAULT(c, c->edge.size, "%s", s->fault.message);
    if (!is_trusted)
        report_abandon(&c->audit.report, CHECK_TABLES);
    if (c->audit.report.failed)
        return sw_fail_no_memory(error);
    return c->scratch ? store_status(ledger_store(c->scratch), error) : SW_OK;
}

static sw_status print_report(const report *r, bool as_json, sw_error *error)
{
    buffer text = {0};
    if (as_json) {
        json_out_open(&text, NULL, '{');
        wire_write_report(&text, r);
        buffer_add_text(&text, "}\n");
    } else {
        report_write_text(r, &text);
    }
    sw_status status = text.failed ? sw_fail_no_memory(error) : SW_OK;
    if (!status && (fwrite(text.data, 1, text.size, stdout) < text.size || fflush(stdout)))
        status = sw_fail(error, SW_IO, "cannot write the report: %m");
    buffer_free(&text);
    for (check which = 0; !status && which < CHECK_COUNT; which++)
        if (report_has_fault(r, which))
            status =
                sw_fail(error, SW_CORRUPT, "the store fails the check '%s'", check_labels[which]);
    return status;
}

sw_status command_check(const options *o, sw_error *error)
{
    checker c = {.options = o, .audit = {.context = &c, .read = read_behind, .is_store = true}};
    folder f = {.fd = -1, .lock_fd = -1};
    file_path room, scratch;
    const char *temporary = getenv("TMPDIR");
    snprintf(scratch.text, sizeof scratch.text, "%.4000s/seedwell-check-XXXXXX",
             temporary && *temporary ? temporary : "/var/tmp");
    sw_status status = read_trusted(&c, error);
    if (!status && !o->store && !o->from)
        status = folder_open(o->state, &f, error);
    priority_lower(NICER_COMMAND);
    if (!status)
        status = store_open(o->from ? o->from : options_location(o, &f, &room), STORE_READ,
                            &c.records.store, error);
    c.behind.store = c.records.store;
    int fd = status ? -1 : mkstemp(scratch.text);
    if (!status && fd < 0)
        status = sw_fail(error, SW_IO, "cannot make %s: %m; set TMPDIR", scratch.text);
    if (!status && !(status = check_store(&c, scratch.text, error)))
        status = print_report(&c.audit.report, o->json, error);

    ledger_close(c.scratch);
    if (fd >= 0)
        close(fd);
    record_log_release(&c.records);
    record_log_release(&c.behind);
    store_close(c.records.store);
    audit_release(&c.audit);
    folder_close(&f);
    return status;
}
