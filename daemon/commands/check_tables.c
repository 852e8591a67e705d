#include "daemon/commands/check_tables.h"

#include "daemon/ledger/rows.h"
#include "generator/base/hash_table.h"
#include "generator/rules/apply.h"

#include <inttypes.h>

typedef struct comparer {
    store *real, *expected;
    table lagging; /* of subjects by name, which start-up would fold further */
    table lagging_ids;
    uint64_t rows;
    report *out;
} comparer;

#define FAULT(c, ...) report_add((c)->out, CHECK_TABLES, FINDING_FAULT, NO_RECORD, __VA_ARGS__)

/* ---- Generators whose rows may be behind ---- */

static void fold_late(comparer *c, const record *r)
{
    subject named;
    subject_init(&named, r->subject, r->name, r->device);
    span key = {(const uint8_t *)&named, offsetof(subject, device) + sizeof named.device};
    subject *s = table_get(&c->lagging, key, sizeof *s);
    if (s && !*s->name) {
        *s = named;
        rows_load_subject(c->real, s);
        c->out->failed |= !table_get(&c->lagging_ids, TABLE_KEY(s->id), 0);
    }
    sw_error why;
    if (!s)
        c->out->failed = true;
    else if (r->sequence >= s->records && subject_apply(s, r, &why))
        FAULT(c, "in the tables, %s", why.message);
}

static bool is_same_generator(const subject *a, const subject *b)
{
    bool same = a->id == b->id && a->records == b->records && a->restore == b->restore &&
                a->retired == b->retired && a->state_count == b->state_count &&
                memcmp(a->links, b->links, sizeof a->links) == 0 &&
                memcmp(&a->generator, &b->generator, sizeof a->generator) == 0;
    for (uint64_t i = 0; same && i < a->state_count; i++)
        same = memcmp(&a->states[i], &b->states[i], offsetof(generator_state, reuse)) == 0 &&
               strcmp(a->states[i].reuse, b->states[i].reuse) == 0;
    return same;
}

static void compare_lagging(comparer *c, record_log *real, uint64_t size, uint64_t flushed_until)
{
    record r;
    for (uint64_t number = flushed_until; number < size && record_log_read(real, number, &r);
         number++)
        if (record_is(&r, TRAIT_GRANTS))
            fold_late(c, &r);
    for (subject *s = NULL; (s = table_next(c->lagging, s));) {
        subject right;
        subject_init(&right, s->kind, s->name, s->device);
        if (!rows_load_subject(c->expected, &right) || !is_same_generator(s, &right))
            FAULT(c, "the rows of generator '%s/%s' are not the fold of its records", s->name,
                  s->device);
        subject_release(&right);
    }
}

/* ---- Whole tables ---- */

static const struct paged {
    const char *name;
    statement page;
    bool may_lag; /* its first column is a generator's id */
} paged[] = {
    {"origins", SQL_ORIGIN_PAGE, false}, {"generators", SQL_GENERATOR_PAGE, true},
    {"states", SQL_STATE_PAGE, true},    {"pools", SQL_POOL_PAGE, false},
    {"plans", SQL_PLAN_PAGE, false},     {"tokens", SQL_TOKEN_PAGE, false},
    {"seeds", SQL_SEED_PAGE, false},     {"lookups", SQL_LOOKUP_PAGE, false},
    {"tree", SQL_TREE_PAGE, false},
};

enum {
    KEY_COLUMNS = 3 /* the most */
};

/* A row that is not there comes last. */
static int compare_keys(const store_value *a, const store_value *b, size_t columns)
{
    if (!a || !b)
        return !a - !b;
    for (size_t i = 0; i < columns; i++)
        if (a[i].number != b[i].number)
            return (int64_t)a[i].number < (int64_t)b[i].number ? -1 : 1;
    return 0;
}

static void report_row(comparer *c, const char *name, const store_value *row, size_t columns,
                       int order)
{
    buffer key = {0};
    for (size_t i = 0; i < columns; i++)
        buffer_format(&key, "%s%" PRId64, i ? ", " : "", (int64_t)row[i].number);
    FAULT(c, "row (%.*s) of table %s %s", (int)key.size, key.size ? (char *)key.data : "", name,
          order < 0   ? "follows from no record"
          : order > 0 ? "is missing"
                      : "is not the fold of the records");
    buffer_free(&key);
}

/* Stops at the first difference. The store has held each row against the checksum that ends it. */
static void compare_table(comparer *c, const struct paged *t)
{
    size_t columns = strlen(statements[t->page].parameters);
    store_value after[KEY_COLUMNS] = {{(uint64_t)INT64_MIN}};
    /* Nothing reads the look-ups of kind 0 that schema version 1 made. */
    if (t->page == SQL_LOOKUP_PAGE)
        memcpy(after, (store_value[]){{0}, {INT64_MAX}, {INT64_MAX}}, sizeof after);
    for (;;) {
        store_rows real = store_run(c->real, t->page, after);
        store_rows expected = store_run(c->expected, t->page, after);
        if (c->real->fault.status || (!real.count && !expected.count))
            return;
        for (size_t i = 0; i < real.count || i < expected.count; i++, c->rows++) {
            const store_value *is = store_row(real, i), *should = store_row(expected, i);
            int order = compare_keys(is, should, columns);
            if (order || (is[real.width - 1].number != should[real.width - 1].number &&
                          !(t->may_lag && table_find(c->lagging_ids, TABLE_KEY(is[0].number))))) {
                report_row(c, t->name, order > 0 ? should : is, columns, order);
                return;
            }
            memcpy(after, is, columns * sizeof *after);
        }
    }
}

/* ---- The key index ---- */

/* A filter that 0.1.0 stored may also have the bits of keys that a refused batch took back. */
static bool covers(span stored, span needed)
{
    enum {
        BLOCK_BYTES = 32
    };
    bool is_enough = stored.size == needed.size;
    for (size_t i = 0; is_enough && i < needed.size; i++)
        is_enough = needed.data[i] == (i < needed.size - needed.size % BLOCK_BYTES
                                           ? stored.data[i] & needed.data[i]
                                           : stored.data[i]);
    return is_enough;
}

/* Its rows follow from the records alone, but are written at leisure. Returns how many there are
 * before the first gap. */
static uint64_t compare_numbered(comparer *c, const char *name, statement get)
{
    const store_value *is;
    uint64_t id = 0;
    for (; (is = store_row(STORE_RUN(c->real, get, {id}), 0)); id++, c->rows++) {
        const store_value *should = store_row(STORE_RUN(c->expected, get, {id}), 0);
        if (!should || (is[2].number != should[2].number &&
                        !(get == SQL_KEY_FILTER_GET && covers(is[1].bytes, should[1].bytes))))
            report_row(c, name, is, 1, -!should);
    }
    return id;
}

static uint64_t count_numbered(store *s, statement get)
{
    uint64_t count = 0;
    while (STORE_RUN(s, get, {count}).count)
        count++;
    return count;
}

/* A segment's filter says that all its pages are there. */
static void compare_keys_index(comparer *c)
{
    uint64_t pages = compare_numbered(c, "key_pages", SQL_KEY_PAGE_GET);
    uint64_t filters = compare_numbered(c, "key_filters", SQL_KEY_FILTER_GET);
    uint64_t segments = count_numbered(c->expected, SQL_KEY_FILTER_GET);
    if (segments && pages < filters * (count_numbered(c->expected, SQL_KEY_PAGE_GET) / segments) &&
        !c->real->fault.status)
        report_row(c, "key_pages", &(store_value){pages}, 1, 1);
}

static void release_subject(void *s)
{
    subject_release(s);
}

void check_tables(record_log *real, uint64_t size, uint64_t flushed_until, store *expected,
                  report *out)
{
    comparer c = {real->store, expected, .out = out};
    compare_lagging(&c, real, size, flushed_until);
    for (size_t i = 0; i < sizeof paged / sizeof *paged; i++)
        compare_table(&c, &paged[i]);
    compare_keys_index(&c);
    if (c.real->fault.status)
        FAULT(&c, "%s", c.real->fault.message);
    report_conclude(out, CHECK_TABLES, VERDICT_PASS,
                    "rows held against the fold of the records: %" PRIu64, c.rows);
    table_free(&c.lagging, release_subject);
    table_free(&c.lagging_ids, NULL);
}
