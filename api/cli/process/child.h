/* Running a command as if it stood in our place. */
#ifndef SW_API_CLI_PROCESS_CHILD_H
#define SW_API_CLI_PROCESS_CHILD_H

#include <seedwell/status.h>

#include <stdbool.h>
#include <stddef.h>

/* Exit codes, as in a shell. */
enum {
    CANNOT_RUN = 126,
    NO_SUCH_COMMAND = 127,
    KILLED_BY = 128
};

typedef struct ending {
    int code;   /* as a shell reports it: 126 or 127 if it could not start, 128 + N for signal N */
    int signal; /* that killed it, or 0 */
    int start_errno;  /* why it could not start, or 0 */
    bool has_orphans; /* it was killed, and something that it started is still running */
} ending;

/* Waits for the command, passing on the signals that we get and it does not. They stay blocked
 * afterwards, so that a late one cannot cost the receipt. The command inherits copies of `fds`. */
sw_status child_run(char *const *command, const int *fds, size_t fd_count, ending *out,
                    sw_error *error);

/* Whether a signal that asks us to end has come since child_run. */
bool child_has_late_signal(void);

/* Dies of the signal that the command died of, if any. */
void child_imitate(ending how);

#endif
