#include "fixture.h"

#include <seedwell/receipts.h>
#include <seedwell/task.h>

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static sw_plan *plan;
static sw_item_seeds item;

static void open_item(const fixture *f)
{
    sw_plan_spec spec = {.items = 2,
                         .names = (const char *[]){"cold", "hot"},
                         .seed_names = (const char *[]){"gen", "sim", "digi"},
                         .seed_count = 3};
    assert_ok(sw_plan_make(f->client, "s", &spec, NULL, &plan, &error));
    assert_ok(sw_plan_item_seeds(plan, 1, &item, &error));
}

static sw_task *started(const fixture *f, const char *seeds)
{
    sw_task *task = NULL;
    assert_ok(
        sw_task_new(&item, &(sw_task_spec){.seeds = seeds, .folder = f->folder}, &task, &error));
    assert_ok(sw_task_start(task, &error));
    return task;
}

static void a_program_inherits_only_the_seeds_in_use(void **state)
{
    open_item(*state);
    sw_task *task = started(*state, "digi,gen");
    assert_ok(sw_task_export(task, &error));
    sw_item got;
    assert_int_equal(sw_item_inherit(&got, NULL), SW_CONFLICT);
    assert_int_equal(sw_item_inherit_named("sim", &got, NULL), SW_NOT_FOUND);
    assert_ok(sw_item_inherit_named("digi", &got, &error));
    assert_true(got.seed == item.each[2].seed && got.item == 1 && !strcmp(got.plan, "s"));
    sw_task_free(task);
    sw_plan_free(plan);
}

/* Counts the seeds of dead tasks and of live ones. */
static sw_status count(void *counts, const sw_running *task, sw_error *unused)
{
    (void)unused;
    assert_true(task->item == 1 && !strcmp(task->plan, "s") && *task->host && task->started_us);
    ((int *)counts)[task->is_alive]++;
    return SW_OK;
}

static void assert_marks(const fixture *f, int dead, int alive)
{
    int counts[2] = {0};
    assert_ok(sw_receipts_running(f->folder, count, counts, &error));
    assert_int_equal(counts[0], dead);
    assert_int_equal(counts[1], alive);
}

static void start_and_kill(const fixture *f, const char *seeds)
{
    pid_t child = fork();
    if (!child) {
        started(f, seeds);
        raise(SIGKILL);
    }
    assert_int_equal(waitpid(child, NULL, 0), child);
}

static void a_task_is_running_until_it_ends_or_is_killed(void **state)
{
    const fixture *f = *state;
    open_item(f);
    assert_marks(f, 0, 0);
    start_and_kill(f, "gen,sim");
    assert_marks(f, 2, 0);
    sw_task *again = started(f, "gen"), *twin = started(f, "gen,digi");
    assert_marks(f, 0, 3);
    assert_ok(sw_task_end(again, &(sw_task_ending){0}, NULL, &error));
    assert_int_equal(sw_task_end(again, &(sw_task_ending){0}, NULL, &error), SW_INVALID);
    assert_marks(f, 0, 2);
    sw_task_free(again);
    sw_task_free(twin);
    assert_marks(f, 0, 0);
    sw_plan_free(plan);
}

static void a_task_elsewhere_is_dead_once_its_mark_is_old(void **state)
{
    const fixture *f = *state;
    open_item(f);
    start_and_kill(f, "gen");
    char pattern[64], text[4096] = "";
    snprintf(pattern, sizeof pattern, "%s/.running/*", f->folder);
    glob_t found;
    assert_int_equal(glob(pattern, 0, NULL, &found), 0);
    int fd = open(found.gl_pathv[0], O_RDWR);
    globfree(&found);
    assert_true(read(fd, text, sizeof text - 1) > 0);
    const char *host = strstr(text, "\"host\":\"");
    assert_non_null(host);
    assert_int_equal(pwrite(fd, "!", 1, host - text + (off_t)strlen("\"host\":\"")), 1);
    assert_marks(f, 0, 1);
    struct timespec old = {.tv_sec = time(NULL) - 125};
    assert_int_equal(futimens(fd, (struct timespec[]){old, old}), 0);
    assert_marks(f, 1, 0);
    close(fd);
    sw_plan_free(plan);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        with_daemon(a_program_inherits_only_the_seeds_in_use),
        with_daemon(a_task_is_running_until_it_ends_or_is_killed),
        with_daemon(a_task_elsewhere_is_dead_once_its_mark_is_old),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
