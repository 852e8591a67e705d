#include "fixture.h"

#include <ftw.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

sw_error error;

void fixture_start(fixture *f)
{
    char url_file[64];
    snprintf(url_file, sizeof url_file, "%s/url", f->state);
    unlink(url_file);
    f->daemon = fork();
    assert_true(f->daemon >= 0);
    if (!f->daemon) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        execl(SEEDWELLD, "seedwelld", "--state", f->state, "--listen", "none", NULL);
        _exit(127);
    }
    while (access(url_file, F_OK) != 0) {
        assert_int_equal(waitpid(f->daemon, NULL, WNOHANG), 0);
        usleep(2000);
    }
}

void fixture_kill(fixture *f)
{
    if (f->daemon > 0 && kill(f->daemon, SIGKILL) == 0)
        waitpid(f->daemon, NULL, 0);
    f->daemon = 0;
}

sw_client *fixture_client(const fixture *f, uint32_t timeout_ms)
{
    sw_client *client = NULL;
    assert_ok(sw_client_new(&(sw_client_options){.state = f->state, .timeout_ms = timeout_ms},
                            &client, &error));
    return client;
}

int fixture_open(void **state)
{
    static fixture f;
    f = (fixture){.folder = "/tmp/seedwell-test-XXXXXX"};
    assert_non_null(mkdtemp(f.folder));
    snprintf(f.state, sizeof f.state, "%s/state", f.folder);
    setenv("XDG_CACHE_HOME", f.folder, 1);
    unsetenv("SEEDWELL_TOKEN");
    fixture_start(&f);
    f.client = fixture_client(&f, 60000);
    *state = &f;
    return 0;
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place)
{
    (void)about, (void)kind, (void)place;
    return remove(path);
}

int fixture_close(void **state)
{
    fixture *f = *state;
    sw_client_free(f->client);
    fixture_kill(f);
    return nftw(f->folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

void assert_in_fork(bool (*work)(void *), void *argument)
{
    pid_t child = fork();
    assert_true(child >= 0);
    if (!child) {
        alarm(60);
        _exit(!work(argument));
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}
