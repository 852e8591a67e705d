/* The ledger over a real database, at sizes that reach stored key runs and sweeps. */
#include "daemon/commands/copy.h"
#include "daemon/forks/place.h"
#include "daemon/ledger/apply_request.h"
#include "generator/model/key_run.h"
#include "generator/rules/rules.h"
#include "test.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    GENERATORS = 3000,
    GRANTS = 400000, /* a run of keys and a half */
    GROUP = 4000
};

typedef struct fixture {
    char folder[32], path[64];
    ledger *ledger;
    buffer result;
} fixture;

static void reopen(fixture *f)
{
    ledger_close(f->ledger);
    assert_int_equal(ledger_open(f->path, STORE_CREATE, NULL, &f->ledger, NULL), SW_OK);
    ledger_begin(f->ledger);
}

static void commit(fixture *f)
{
    sw_error error;
    if (ledger_commit(f->ledger, &error))
        fail_msg("%s", error.message);
    ledger_begin(f->ledger);
}

static int set_up(void **state)
{
    fixture *f = *state = calloc(1, sizeof *f);
    snprintf(f->folder, sizeof f->folder, "/tmp/seedwell-book-XXXXXX");
    snprintf(f->path, sizeof f->path, "%s/db", mkdtemp(f->folder));
    reopen(f);
    return 0;
}

static int tear_down(void **state)
{
    fixture *f = *state;
    ledger_close(f->ledger);
    copy_remove_database(f->path);
    int code = rmdir(f->folder);
    buffer_free(&f->result);
    free(f);
    return code;
}

/* The record is valid until the next call. */
static sw_status run(fixture *f, record request, uint64_t generator, outcome *how, record *out)
{
    static char name[24];
    snprintf(name, sizeof name, "g%llu", (unsigned long long)generator);
    operation op = {.request = request};
    op.request.subject = SUBJECT_GENERATOR;
    RECORD_SET(&op.request, name, name);
    RECORD_SET(&op.request, device, "cpu");
    f->result.size = 0;
    sw_status status =
        apply_request(f->ledger, &(caller){.rights = RIGHTS_ADMIN}, &op, how, &f->result, NULL);
    span bytes;
    if (!status && *how != OUTCOME_UNCHANGED)
        assert_true(span_take_block(&(span){f->result.data, f->result.size}, &bytes) &&
                    record_decode(bytes, out));
    return status;
}

static void create(fixture *f, uint64_t count)
{
    outcome how;
    record made;
    for (uint64_t i = 0; i < count; i++)
        assert_int_equal(run(f, (record){.kind = RECORD_CREATE}, i, &how, &made), SW_OK);
}

/* Grant `number` is its generator's (number / GENERATORS)th. */
static void expect_grant(fixture *f, uint64_t number, outcome expected)
{
    char key[24];
    snprintf(key, sizeof key, "k%llu", (unsigned long long)(number / GENERATORS));
    record request = {.kind = RECORD_GRANT}, granted = {0};
    RECORD_SET(&request, increment, 4);
    RECORD_SET(&request, key, key);
    outcome how;
    assert_int_equal(run(f, request, number % GENERATORS, &how, &granted), SW_OK);
    assert_int_equal(how, expected);
    assert_int_equal(granted.offset, number / GENERATORS * 4);
}

static void keys_and_offsets_survive_undoing_and_reopening_at_any_point(void **state)
{
    fixture *f = *state;
    uint64_t random = 4;
    create(f, GENERATORS);
    for (uint64_t first = 0; first < GRANTS; first += GROUP) {
        /* Once, this takes back the first records of a new run. */
        if (first % (8 * GROUP) == 0) {
            ledger_mark(f->ledger);
            for (uint64_t number = first; number < first + GROUP; number++)
                expect_grant(f, number, OUTCOME_WRITTEN);
            ledger_undo(f->ledger);
        }
        for (uint64_t number = first; number < first + GROUP; number++)
            expect_grant(f, number, OUTCOME_WRITTEN);
        for (int i = 0; i < 100; i++)
            expect_grant(f, test_random(&random) % (first + GROUP), OUTCOME_REPLAYED);
        commit(f);
        /* With rows behind, with a run half written, and with a run stored. */
        if (first == 10 * GROUP || first == 70 * GROUP || first == 95 * GROUP)
            reopen(f);
    }
    assert_int_equal(STORE_RUN(ledger_store(f->ledger), SQL_KEY_FILTER_GET, {0}).count, 1);
}

/* Takes the grants of keys `first` and on, in one list, from the first generator. */
static void take_list(fixture *f, const char *stem, uint64_t first, uint64_t count)
{
    buffer keys = {0};
    for (uint64_t number = first; number < first + count; number++)
        buffer_format(&keys, "%s%llu%c", stem, (unsigned long long)number, 0);
    operation op = {.request = {.kind = RECORD_GRANT, .subject = SUBJECT_GENERATOR}};
    RECORD_SET(&op.request, name, "g0");
    RECORD_SET(&op.request, device, "cpu");
    RECORD_SET(&op.request, increment, 4);
    RECORD_SET(&op.request, keys, buffer_span(&keys));
    outcome how;
    assert_int_equal(
        apply_request(f->ledger, &(caller){.rights = RIGHTS_ADMIN}, &op, &how, NULL, NULL), SW_OK);
    assert_int_equal(how, OUTCOME_WRITTEN);
    buffer_free(&keys);
}

static uint64_t checksum_of(ledger *l, statement get, uint64_t id)
{
    store_rows rows = STORE_RUN(ledger_store(l), get, {id});
    assert_int_equal(rows.count, 1);
    return rows.values[2].number;
}

static void listed_keys_are_found_and_their_stored_index_follows_from_the_records(void **state)
{
    fixture *f = *state;
    uint64_t random = 6, granted = 0;
    create(f, 1);
    for (int step = 1; granted < 5 << 17; step++) {
        /* Whichever list ends a segment is first taken back, with the start of the next. */
        uint64_t count = step % 5 ? 1 + test_random(&random) % KEYS_LIMIT : 1;
        if (step % 50 == 0 || (granted + 2 * KEYS_LIMIT) % (1 << 18) < 4 * KEYS_LIMIT) {
            for (uint64_t i = 0; i < 3; i++)
                take_list(f, "undone", i * KEYS_LIMIT, KEYS_LIMIT);
            ledger_undo(f->ledger);
        }
        take_list(f, "k", granted, count);
        ledger_keep(f->ledger);
        granted += count;
        for (int i = 0; i < 4; i++)
            expect_grant(f, test_random(&random) % granted * GENERATORS, OUTCOME_REPLAYED);
        if (step % 20 == 0)
            commit(f);
        if (step % 340 == 0)
            reopen(f);
    }
    commit(f);

    char path[80];
    ledger *copy;
    snprintf(path, sizeof path, "%s/copy", f->folder);
    assert_int_equal(ledger_commit(f->ledger, NULL), SW_OK);
    assert_int_equal(copy_ledger(f->path, path, STORE_CREATE, &(uint64_t){0}, &(sw_error){0}),
                     SW_OK);
    assert_int_equal(ledger_open(path, STORE_WRITE, NULL, &copy, NULL), SW_OK);
    for (uint64_t id = 0; id < 2 * 2048; id++)
        assert_int_equal(checksum_of(f->ledger, SQL_KEY_PAGE_GET, id),
                         checksum_of(copy, SQL_KEY_PAGE_GET, id));
    for (uint64_t id = 0; id < 2; id++)
        assert_int_equal(checksum_of(f->ledger, SQL_KEY_FILTER_GET, id),
                         checksum_of(copy, SQL_KEY_FILTER_GET, id));
    ledger_close(copy);
    copy_remove_database(path);
}

/* Stored segments are too large for a fixture, but follow from the secret and the keys alone. */
static void the_stored_key_index_keeps_its_bytes(void **state)
{
    fixture *f = *state;
    ledger_close(f->ledger);
    copy_remove_database(f->path);
    assert_int_equal(ledger_open(f->path, STORE_CREATE, &(ledger_secret){{1}}, &f->ledger, NULL),
                     SW_OK);
    ledger_begin(f->ledger);
    ledger_append_origin(f->ledger, NULL, NULL);
    for (uint64_t i = 0; i < GENERATORS; i++) {
        record request = {.kind = RECORD_CREATE}, made;
        RECORD_SET(&request, seed, i);
        assert_int_equal(run(f, request, i, &(outcome){0}, &made), SW_OK);
    }
    for (uint64_t number = 0; number < 1 << 18; number++)
        expect_grant(f, number, OUTCOME_WRITTEN);
    commit(f);
    store *s = ledger_store(f->ledger);
    assert_int_equal(STORE_RUN(s, SQL_KEY_PAGE_GET, {2047}).values[2].number, 0x82bb5bf35fa387b9);
    assert_int_equal(STORE_RUN(s, SQL_KEY_FILTER_GET, {0}).values[2].number, 0x20f49df5ef6c1097);

    /* A segment of lists has fewer records, and stores their number after its filter. */
    uint64_t lists = ((1 << 18) - GENERATORS) / KEYS_LIMIT + 1;
    for (uint64_t list = 0; list < lists; list++) {
        take_list(f, "listed", list * KEYS_LIMIT, KEYS_LIMIT);
        ledger_keep(f->ledger);
    }
    commit(f);
    span filter = STORE_RUN(s, SQL_KEY_FILTER_GET, {1}).values[1].bytes;
    assert_int_equal(filter.size, (512 << 10) + 8);
    assert_int_equal(list_get(filter, list_size(filter) - 2), 1 + GENERATORS + lists);
    assert_int_equal(checksum_of(f->ledger, SQL_KEY_PAGE_GET, 4095), 0xfe0154671da1e010);
    assert_int_equal(checksum_of(f->ledger, SQL_KEY_FILTER_GET, 1), 0x51eb72c3594178ef);
}

static record random_request(uint64_t *random)
{
    static const record_kind kinds[] = {
        RECORD_GRANT,        RECORD_GRANT, RECORD_GRANT,     RECORD_GRANT,    RECORD_ENGINE_GRANT,
        RECORD_ENGINE_GRANT, RECORD_SEED,  RECORD_SET_STATE, RECORD_REGISTER, RECORD_SWITCH};
    record r = {.kind = kinds[test_random(random) % 10]};
    if (r.kind == RECORD_GRANT)
        RECORD_SET(&r, increment, 1 + test_random(random) % 12);
    if (r.kind == RECORD_ENGINE_GRANT)
        RECORD_SET(&r, count, 1 + test_random(random) % 12);
    if (r.kind != RECORD_REGISTER)
        RECORD_SET(&r, state_index, test_random(random) % 3);
    if (!record_is(&r, TRAIT_SETS_STATE))
        return r;
    RECORD_SET(&r, seed, test_random(random) % 400 | test_random(random) % 2 << 32);
    if (r.kind != RECORD_SEED) {
        RECORD_SET(&r, offset, test_random(random) % 10 * 4);
        RECORD_SET(&r, draws, test_random(random) % 40);
    }
    if (test_random(random) % 2)
        RECORD_SET(&r, reuse, "declared");
    return r;
}

/* The oracle marks each number as it is handed out, and knows nothing of states or marks. */
static void no_number_comes_twice_without_a_reason(void **state)
{
    fixture *f = *state;
    static bool taken[400][2][4096];
    uint64_t random = 5, repeats = 0, refusals = 0;
    create(f, 4);
    for (int step = 0; step < 20000; step++) {
        record done = {0};
        outcome how;
        sw_status status = run(f, random_request(&random), test_random(&random) % 4, &how, &done);
        refusals += status == SW_REUSE;
        if (!status && record_is(&done, TRAIT_GRANTS) && (uint32_t)done.seed < 400) {
            uint64_t start = done.offset + done.draws, end = start + done.increment + done.count;
            assert_true(end <= 4096);
            for (uint64_t at = start; at < end; at++) {
                bool *mark = &taken[(uint32_t)done.seed][done.kind == RECORD_GRANT][at];
                assert_true(!*mark || done.reuse);
                repeats += *mark;
                *mark = true;
            }
        }
        if (step % 2000 == 0) {
            commit(f);
            reopen(f);
        }
    }
    assert_true(repeats > 1000 && refusals > 1000);
}

/* 0.1.0 wrote its restores with no flag, and its tokens went on working. */
static void only_an_origin_with_a_flag_turns_tokens_off(void **state)
{
    ledger *l = ((fixture *)*state)->ledger;
    ledger_append_origin(l, NULL, "restored by 0.1.0");
    assert_int_equal(rules_restores(ledger_access(l), SUBJECT_GENERATOR), 1);
    assert_int_equal(rules_restores(ledger_access(l), SUBJECT_TOKEN), 0);
    ledger_append_origin(l, FLAG_RESTORE, NULL);
    assert_int_equal(rules_restores(ledger_access(l), SUBJECT_TOKEN), 2);
}

/* 0.1.0 answered a rollback with a record that stopped all grants. */
static void a_halted_store_counts_as_a_fork(void **state)
{
    fixture *f = *state;
    folder home;
    assert_int_equal(folder_open(f->folder, &home, NULL), SW_OK);
    place p = PLACE_OF(&home);
    assert_null(place_check(&p, f->ledger));
    record halt = {.kind = RECORD_HALT, .subject = SUBJECT_LEDGER};
    RECORD_SET(&halt, name, LEDGER_NAME);
    ledger_append(f->ledger, &halt);
    assert_non_null(place_check(&p, f->ledger));
    ledger_append_origin(f->ledger, FLAG_FORK, NULL);
    assert_null(place_check(&p, f->ledger));
    folder_close(&home);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(keys_and_offsets_survive_undoing_and_reopening_at_any_point,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(
            listed_keys_are_found_and_their_stored_index_follows_from_the_records, set_up,
            tear_down),
        cmocka_unit_test_setup_teardown(the_stored_key_index_keeps_its_bytes, set_up, tear_down),
        cmocka_unit_test_setup_teardown(no_number_comes_twice_without_a_reason, set_up, tear_down),
        cmocka_unit_test_setup_teardown(only_an_origin_with_a_flag_turns_tokens_off, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_halted_store_counts_as_a_fork, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
