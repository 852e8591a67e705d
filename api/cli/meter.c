#include "meter.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum {
    INTERVAL_MS = 200
};

static uint64_t now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

static sw_status show(void *user, uint64_t done, uint64_t total, sw_error *error)
{
    (void)error;
    terminal_meter *m = user;
    if (now_ms() >= m->due_ms && total) {
        m->due_ms = now_ms() + INTERVAL_MS;
        m->is_shown = true;
        fprintf(stderr, "\r%s %3.0f%%", m->label, 100.0 * (double)done / (double)total);
    }
    return SW_OK;
}

sw_meter meter_start(terminal_meter *m, const char *label)
{
    *m = (terminal_meter){label, now_ms() + INTERVAL_MS, false};
    return (sw_meter){isatty(STDERR_FILENO) ? show : NULL, m};
}

void meter_stop(const terminal_meter *m)
{
    if (m->is_shown)
        fputs("\r\033[K", stderr);
}
