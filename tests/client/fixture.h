/* A real daemon in a folder of its own, and a client of it, for cmocka's setup and teardown. */
#ifndef SW_TEST_FIXTURE_H
#define SW_TEST_FIXTURE_H

#include "test.h"

#include <seedwell/client.h>

#include <sys/types.h>

typedef struct fixture {
    char folder[32], state[48];
    pid_t daemon; /* 0 while it is stopped */
    sw_client *client;
} fixture;

int fixture_open(void **state);
int fixture_close(void **state);

void fixture_start(fixture *f);
void fixture_kill(fixture *f);

/* Another client, to free. */
sw_client *fixture_client(const fixture *f, uint32_t timeout_ms);

/* Runs `work` in a forked child, and fails the test unless it returns true. */
void assert_in_fork(_Bool (*work)(void *), void *argument);

/* Every call in these tests may report here. */
extern sw_error error;

#define assert_ok(call)                    \
    do {                                   \
        if ((call) != SW_OK)               \
            fail_msg("%s", error.message); \
    } while (0)

#define with_daemon(test) cmocka_unit_test_setup_teardown(test, fixture_open, fixture_close)

#endif
