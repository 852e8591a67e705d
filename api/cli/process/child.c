#include "api/cli/process/child.h"

#include "api/cli/framework/cli.h"
#include "api/cli/process/signal_watch.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* Scripts and make's jobserver give meanings to low descriptors. */
static void pass_on(int fd)
{
    enum {
        FIRST_SPARE_FD = 100
    };
    fcntl(fd, F_DUPFD, FIRST_SPARE_FD);
}

static _Noreturn void become(char *const *command, pid_t parent, int gate, const sigset_t *mask)
{
    /* SIGKILL cannot be passed on, and an orphan would run beside the task's next attempt. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent || read(gate, &(char){0}, 1) != 1)
        _exit(KILLED_BY + SIGKILL);
    pass_on(gate); /* for has_orphans */
    sigprocmask(SIG_SETMASK, mask, NULL);
    execvp(command[0], command);
    int cause = errno;
    send(gate, &cause, sizeof cause, MSG_NOSIGNAL);
    cli_warn("cannot run %s: %s", command[0], strerror(cause));
    _exit(cause == ENOENT ? NO_SUCH_COMMAND : CANNOT_RUN);
}

static ending wait_for(pid_t child, signal_watch *beside, const sigset_t *watched)
{
    for (;;) {
        siginfo_t info;
        int status;
        int number = sigtimedwait(watched, &info, &(struct timespec){.tv_sec = 1});
        if (number == SIGCHLD && waitpid(child, &status, WNOHANG) == child)
            return WIFSIGNALED(status)
                       ? (ending){KILLED_BY + WTERMSIG(status), .signal = WTERMSIG(status)}
                       : (ending){.code = WEXITSTATUS(status)};
        if (number > 0 && number != SIGCHLD && !signal_watch_shared(beside, &info))
            kill(child, number);
        /* The shell that started us waits for us to stop, and not for the command. */
        if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU)
            raise(SIGSTOP);
        if (number < 0 && errno == EAGAIN)
            signal_watch_follow(beside);
    }
}

/* The gate hangs up once the command and all that it started have ended. Those that had the same
 * signal get a moment to die of it. */
static bool has_orphans(int gate)
{
    enum {
        GRACE_MS = 500
    };
    return poll(&(struct pollfd){.fd = gate}, 1, GRACE_MS) == 0;
}

static sw_status cannot_start(const char *program, sw_error *error)
{
    return sw_fail(error, SW_IO, "cannot start %s: %s", program, strerror(errno));
}

sw_status child_run(char *const *command, const int *fds, size_t fd_count, ending *out,
                    sw_error *error)
{
    sigset_t watched, before;
    sigfillset(&watched);
    sigprocmask(SIG_BLOCK, &watched, &before);
    /* If SIGCHLD came to us ignored, the kernel would throw the exit status away. */
    sighandler_t inherited = signal(SIGCHLD, SIG_DFL);
    /* The signal watch comes second, so that it has no signal that the command missed. The command
     * waits at the gate until then, and says there why it could not start. */
    int gate[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, gate))
        return cannot_start(command[0], error);
    pid_t parent = getpid(), child = fork();
    if (child == 0) {
        close(gate[1]);
        signal(SIGCHLD, inherited);
        for (size_t i = 0; i < fd_count; i++)
            pass_on(fds[i]);
        become(command, parent, gate[0], &before);
    }
    signal_watch beside;
    bool started = child > 0 && signal_watch_start(child, &beside);
    sw_status status =
        started && write(gate[1], "", 1) == 1 ? SW_OK : cannot_start(command[0], error);
    close(gate[0]);
    if (!status) {
        *out = wait_for(child, &beside, &watched);
        if (out->code == CANNOT_RUN || out->code == NO_SUCH_COMMAND)
            recv(gate[1], &out->start_errno, sizeof out->start_errno, MSG_DONTWAIT);
        signal_watch_stop(&beside);
        out->has_orphans = out->signal && has_orphans(gate[1]);
    }
    close(gate[1]);
    return status;
}

bool child_has_late_signal(void)
{
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM);
}

void child_imitate(ending how)
{
    if (!how.signal)
        return;
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, how.signal);
    prctl(PR_SET_DUMPABLE, 0); /* our core file would replace the command's */
    signal(how.signal, SIG_DFL);
    raise(how.signal);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
}
