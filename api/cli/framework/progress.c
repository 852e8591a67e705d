#include "api/cli/framework/progress.h"

#include "api/client/net/waiting.h"
#include "generator/base/buffer.h"
#include "generator/base/clock.h"
#include "generator/base/text.h"
#include "generator/base/thread.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

enum {
    INTERVAL_MS = 200,
    QUIET_MS = 1000 /* before a wait or a stopwatch shows */
};

static struct {
    pthread_mutex_t lock;
    pthread_cond_t stopped;
    bool is_shown;
    bool is_waiting;   /* a wait has the line, which it takes from the stopwatch */
    const char *label; /* of the stopwatch, while it runs */
    pthread_t thread;
} line = {.lock = PTHREAD_MUTEX_INITIALIZER, .stopped = PTHREAD_COND_INITIALIZER};

/* The lock is held. A line that wrapped could not be wiped, so it is cut to fit. */
__attribute__((format(printf, 1, 2))) static void draw(const char *format, ...)
{
    struct winsize size = {0};
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    size_t most = (size.ws_col ? size.ws_col : 80) - 1;
    buffer safe = {0};
    text_escape(&safe, text);
    if (safe.size)
        fprintf(stderr, "\r%.*s\033[K",
                (int)text_utf8_prefix((char *)safe.data, safe.size < most ? safe.size : most),
                (char *)safe.data);
    buffer_free(&safe);
    line.is_shown = true;
}

void progress_hold(void)
{
    pthread_mutex_lock(&line.lock);
    if (line.is_shown)
        fputs("\r\033[K", stderr);
    line.is_shown = false;
}

void progress_release(void)
{
    pthread_mutex_unlock(&line.lock);
}

static void wipe(void)
{
    progress_hold();
    progress_release();
}

/* ---- Meters ---- */

static sw_status show(void *user, uint64_t done, uint64_t total, sw_error *error)
{
    (void)error;
    terminal_meter *m = user;
    if (monotonic_ms() >= m->due_ms && total) {
        m->due_ms = monotonic_ms() + INTERVAL_MS;
        m->is_shown = true;
        pthread_mutex_lock(&line.lock);
        draw("%s %3.0f%%", m->label, 100.0 * (double)done / (double)total);
        pthread_mutex_unlock(&line.lock);
    }
    return SW_OK;
}

sw_meter meter_start(terminal_meter *m, const char *label)
{
    *m = (terminal_meter){label, monotonic_ms() + INTERVAL_MS, false};
    return (sw_meter){isatty(STDERR_FILENO) ? show : NULL, m};
}

void meter_stop(const terminal_meter *m)
{
    if (m->is_shown)
        wipe();
}

/* ---- The stopwatch ---- */

static void *tick(void *unused)
{
    struct timespec due;
    clock_gettime(CLOCK_MONOTONIC, &due);
    pthread_mutex_lock(&line.lock);
    for (unsigned seconds = 1; line.label; seconds++) {
        due.tv_sec++;
        while (line.label &&
               !pthread_cond_clockwait(&line.stopped, &line.lock, CLOCK_MONOTONIC, &due))
            ;
        if (line.label && !line.is_waiting)
            draw("%s, %u s", line.label, seconds);
    }
    pthread_mutex_unlock(&line.lock);
    return unused;
}

void stopwatch_start(const char *label)
{
    line.label = isatty(STDERR_FILENO) ? label : NULL;
    if (line.label && thread_start(&line.thread, tick, NULL))
        line.label = NULL;
}

void stopwatch_stop(void)
{
    if (!line.label)
        return;
    progress_hold();
    line.label = NULL;
    pthread_cond_signal(&line.stopped);
    progress_release();
    pthread_join(line.thread, NULL);
}

/* ---- Waiting for a daemon ---- */

static void show_wait(const char *cause, int64_t waited_ms, int64_t limit_ms)
{
    pthread_mutex_lock(&line.lock);
    bool was_waiting = line.is_waiting;
    line.is_waiting = cause && waited_ms >= QUIET_MS;
    if (cause && line.is_waiting)
        draw("waiting for the daemon, %" PRId64 " of %g s%s%s", waited_ms / 1000,
             (double)limit_ms / 1e3, *cause ? ": " : "", cause);
    pthread_mutex_unlock(&line.lock);
    if (was_waiting && !cause)
        wipe();
}

void progress_show_waits(void)
{
    if (isatty(STDERR_FILENO))
        waiting_listen = show_wait;
}
