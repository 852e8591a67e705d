#include "fixture.h"

#include <seedwell/generator.h>
#include <seedwell/observers.h>
#include <seedwell/plan.h>
#include <seedwell/receipts.h>

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void engine_grants_and_random64_follow_one_engine(void **state)
{
    sw_client *client = ((fixture *)*state)->client;
    uint64_t seed = UINT64_MAX, values[700];
    sw_engine local;
    sw_engine_seed(&local, seed);
    assert_ok(sw_generator_create(client, "g", &seed, NULL, NULL, &error));
    for (int round = 0; round < 2; round++) {
        sw_engine_grant grant;
        assert_ok(sw_engine_grant_take(client, "g/cpu", 500, NULL, &grant, &error));
        for (int i = 0; i < 500; i++)
            assert_int_equal(sw_engine_next(&grant.engine), sw_engine_next(&local));
        assert_ok(sw_random64(client, "g", 700, NULL, values, &error));
        for (int i = 0; i < 700; i++)
            assert_int_equal(values[i], sw_engine_next(&local));

        /* The second round runs on words whose position the daemon cannot know. */
        sw_state words = {.seed = 5, .has_engine = true}, got;
        sw_engine_seed_direct(&words.engine, 99 + round);
        local = words.engine;
        assert_int_equal(sw_state_set(client, "g", 0, &words, NULL, NULL), SW_REUSE);
        assert_ok(sw_state_set(client, "g", 0, &words, &(sw_request){.reuse = "import"}, &error));
        assert_ok(sw_state_get(client, "g", 0, NULL, &got, &error));
        assert_true(got.has_engine && !got.has_draws);
        assert_memory_equal(got.engine.words, local.words, sizeof local.words);
    }
}

enum {
    THREADS = 6,
    GRANTS_EACH = 60,
    FORKS = 20
};

typedef struct crowd {
    sw_client *client;
    atomic_int marks[THREADS * GRANTS_EACH + FORKS], failures;
} crowd;

static void *take_grants(void *argument)
{
    crowd *c = argument;
    for (int i = 0; i < GRANTS_EACH; i++) {
        sw_grant grant;
        if (sw_grant_take(c->client, "default", 4, NULL, &grant, NULL))
            c->failures++;
        else
            c->marks[grant.offset / 4]++;
    }
    return NULL;
}

static bool takes_a_grant_and_closes(void *client)
{
    bool taken = sw_grant_take(client, "default", 4, NULL, NULL, NULL) == SW_OK;
    sw_client_free(client);
    return taken;
}

static void threads_and_forks_share_a_client(void **state)
{
    static crowd c;
    c.client = ((fixture *)*state)->client;
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, take_grants, &c), 0);
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    const int forks_amid_threads = 0; /* the sanitizers' own allocators do not survive that */
#else
    const int forks_amid_threads = FORKS / 2;
#endif
    for (int i = 0; i < FORKS; i++) {
        for (int t = 0; i == forks_amid_threads && t < THREADS; t++)
            pthread_join(threads[t], NULL);
        assert_in_fork(takes_a_grant_and_closes, c.client);
    }
    assert_int_equal(c.failures, 0);
    for (size_t i = 0; i < sizeof c.marks / sizeof *c.marks; i++)
        assert_in_range(c.marks[i], 0, 1);
    sw_generator_info info;
    assert_ok(sw_generator_get(c.client, "default", NULL, &info, &error));
    assert_int_equal(info.offset, 4 * (THREADS * GRANTS_EACH + FORKS));
}

static sw_status note_end(void *user, const sw_event *event, void *context, sw_error *unused)
{
    (void)context, (void)unused;
    *(sw_event *)user = *event;
    return SW_OK;
}

static void observers_see_each_grant(void **state)
{
    sw_client *client = ((fixture *)*state)->client;
    sw_event seen = {0};
    sw_observer observer = {.scopes = SW_SCOPE_GRANT, .user = &seen, .end = note_end};
    sw_observer_handle handle;
    sw_grant grant;
    assert_ok(sw_observer_add(&observer, 1, &handle, &error));
    assert_ok(sw_grant_take(client, "default", 4, NULL, &grant, &error));
    assert_ok(sw_grant_take(client, "default", 7, NULL, &grant, &error));
    assert_true(seen.seed == grant.seed && seen.offset == 4 && seen.increment == 8);
    assert_int_equal(seen.record, grant.record);
    assert_string_equal(grant.generator, "default/cpu");
    assert_int_equal(sw_engine_grant_take(client, "absent", 9, NULL, NULL, NULL), SW_NOT_FOUND);
    assert_true(seen.status == SW_NOT_FOUND && seen.increment == 9);
    assert_ok(sw_observer_remove(handle, &error));
}

static void any_route_can_be_called(void **state)
{
    sw_client *client = ((fixture *)*state)->client;
    const char *path = "/v1/generators/default/cpu/grants";
    char *first = NULL, *again = NULL;
    size_t size = 0;
    assert_ok(sw_client_call(client, "POST", path, "{\"increment\": 4, \"key\": \"k\"}",
                             &(sw_request){.answer = &first}, &error));
    assert_ok(sw_client_call(client, "POST", path, "{\"increment\": 4}",
                             &(sw_request){.key = "k", .answer = &again}, &error));
    assert_string_equal(first, again);
    free(first);
    free(again);
    assert_ok(sw_client_call(client, "GET", "/metrics", NULL,
                             &(sw_request){.answer = &first, .answer_size = &size}, &error));
    assert_true(size == strlen(first) && *first == '#');
    free(first);
    assert_int_equal(sw_client_call(client, "GET", "v1/pools", NULL, NULL, NULL), SW_INVALID);
    assert_int_equal(sw_client_call(client, "GET", "/a b\r\n", NULL, NULL, NULL), SW_INVALID);
    assert_int_equal(sw_client_call(client, "POST", path, "[]", NULL, NULL), SW_INVALID);
    assert_int_equal(sw_client_call(client, "GET", "/v2", NULL, NULL, NULL), SW_NOT_FOUND);
}

static void assert_unreadable(const char *path, const uint8_t *bytes, size_t size)
{
    FILE *file = fopen(path, "wb");
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    fclose(file);
    sw_plan *plan = NULL;
    assert_int_equal(sw_plan_load(path, &plan, &error), SW_CORRUPT);
    assert_non_null(strstr(error.message, path));
}

static void a_plan_file_damaged_anywhere_is_refused(void **state)
{
    fixture *f = *state;
    char path[64];
    uint8_t bytes[1024];
    snprintf(path, sizeof path, "%s/p.plan", f->folder);
    sw_plan *plan = NULL;
    assert_ok(sw_plan_create(f->client, "p", 10, NULL, NULL, &plan, &error));
    assert_ok(sw_plan_reroll(f->client, plan, 9, "why not", NULL, &error));
    assert_ok(sw_plan_save(plan, path, &error));
    sw_plan_free(plan);
    FILE *file = fopen(path, "rb");
    size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    assert_in_range(size, 100, 512);
    for (size_t i = 0; i < size; i++) {
        assert_unreadable(path, bytes, i);
        bytes[i] ^= 1 << i % 8;
        assert_unreadable(path, bytes, size);
        bytes[i] ^= 1 << i % 8;
    }
}

static void a_change_may_be_given_the_plans_own_texts(void **state)
{
    sw_client *client = ((fixture *)*state)->client;
    sw_plan_spec spec = {.items = 2,
                         .names = (const char *[]){"cold", "warm"},
                         .seed_count = 2,
                         .seed_names = (const char *[]){"init", "bath"}};
    sw_plan *plan = NULL;
    assert_ok(sw_plan_make(client, "p", &spec, NULL, &plan, &error));
    const char *names[] = {sw_plan_item_name(plan, 0), sw_plan_item_name(plan, 1), "hot"};
    assert_ok(sw_plan_add_names(client, plan, names, 3, NULL, &error));
    assert_int_equal(sw_plan_items(plan), 3);
    assert_string_equal(sw_plan_item_name(plan, 2), "hot");
    assert_ok(sw_plan_reroll_seed(client, plan, 1, sw_plan_seed_name(plan, 1), "diverged",
                                  &(sw_request){.key = sw_plan_item_name(plan, 1)}, &error));
    assert_int_equal(sw_plan_revision(plan), 2);
    sw_plan_free(plan);
}

static void receipts_of_draws_sync_in_several_batches(void **state)
{
    enum {
        COUNT = 1500
    };
    fixture *f = *state;
    static sw_receipt receipts[COUNT];
    static char addresses[COUNT][16], detail[200 << 10];
    char folder[64];
    snprintf(folder, sizeof folder, "%s/receipts", f->folder);
    memset(detail, '1', sizeof detail - 1);
    sw_grant grant;
    assert_ok(sw_grant_take(f->client, "default", 4 * (COUNT - 2), NULL, &grant, &error));
    for (uint64_t i = 0; i < COUNT; i++) {
        snprintf(addresses[i], sizeof addresses[i], "draw %d", (int)i);
        receipts[i] = (sw_receipt){.generator = "default",
                                   .grant = grant.record,
                                   .seed = grant.seed,
                                   .address = addresses[i],
                                   .offset = 4 * i,
                                   .increment = 4,
                                   .digest = "abc",
                                   .detail = i < 7 ? detail : NULL};
    }
    assert_ok(sw_receipts_write(folder, receipts, COUNT, &error));
    sw_sync_counts counts;
    assert_ok(sw_receipts_sync(f->client, folder, false, &counts, &error));
    assert_true(counts.files == 1 && counts.receipts == COUNT && counts.flagged == 2);
    receipts->digest = NULL;
    assert_int_equal(sw_receipts_write(folder, receipts, 1, NULL), SW_INVALID);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        with_daemon(engine_grants_and_random64_follow_one_engine),
        with_daemon(threads_and_forks_share_a_client),
        with_daemon(observers_see_each_grant),
        with_daemon(any_route_can_be_called),
        with_daemon(a_plan_file_damaged_anywhere_is_refused),
        with_daemon(a_change_may_be_given_the_plans_own_texts),
        with_daemon(receipts_of_draws_sync_in_several_batches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
