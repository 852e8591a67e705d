/* Progress on standard error, for work that lasts, and only if that is a terminal. All of it shares
 * one line. */
#ifndef SW_API_CLI_FRAMEWORK_PROGRESS_H
#define SW_API_CLI_FRAMEWORK_PROGRESS_H

#include <seedwell/audit.h>

typedef struct terminal_meter {
    const char *label;
    uint64_t due_ms;
    bool is_shown;
} terminal_meter;

sw_meter meter_start(terminal_meter *m, const char *label);

/* Wipes the line. */
void meter_stop(const terminal_meter *m);

/* For work of unknown size: shows the label and the seconds that have passed, after the first.
 * Until the stop, print only with cli_warn. */
void stopwatch_start(const char *label);
void stopwatch_stop(void);

/* From now on, a request that is not answered within a second says why. */
void progress_show_waits(void);

/* Wipes the line, and keeps it empty until the release. */
void progress_hold(void);
void progress_release(void);

#endif
