#include "child.h"

#include "cli.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CANNOT_RUN = 126,
    NO_SUCH_COMMAND = 127,
    KILLED_BY = 128
};

static _Noreturn void become(char **command, pid_t parent, const sigset_t *mask)
{
    /* SIGKILL cannot be passed on, and an orphan would run beside the task's next attempt. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(KILLED_BY + SIGKILL);
    sigprocmask(SIG_SETMASK, mask, NULL);
    execvp(command[0], command);
    int cause = errno;
    cli_warn("cannot run %s: %s", command[0], strerror(cause));
    _exit(cause == ENOENT ? NO_SUCH_COMMAND : CANNOT_RUN);
}

/* The terminal sends these to the whole process group, so the command has had its own. */
static bool came_from_terminal(const siginfo_t *info)
{
    return info->si_code == SI_KERNEL && info->si_signo != SIGHUP && info->si_signo != SIGALRM;
}

static ending wait_for(pid_t child, const sigset_t *watched)
{
    for (;;) {
        siginfo_t info;
        int status;
        int number = sigwaitinfo(watched, &info);
        if (number == SIGCHLD && waitpid(child, &status, WNOHANG) == child)
            return WIFSIGNALED(status) ? (ending){KILLED_BY + WTERMSIG(status), WTERMSIG(status)}
                                       : (ending){WEXITSTATUS(status), 0};
        if (number > 0 && number != SIGCHLD && !came_from_terminal(&info))
            kill(child, number);
        /* The shell that started us waits for us to stop, and not for the command. */
        if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU)
            raise(SIGSTOP);
    }
}

sw_status child_run(char **command, ending *out, sw_error *error)
{
    sigset_t watched, before;
    sigfillset(&watched);
    sigprocmask(SIG_BLOCK, &watched, &before);
    /* If SIGCHLD came to us ignored, the kernel would throw the exit status away. */
    sighandler_t inherited = signal(SIGCHLD, SIG_DFL);
    pid_t parent = getpid(), child = fork();
    if (child < 0)
        return sw_fail(error, SW_IO, "cannot start %s: %s", command[0], strerror(errno));
    if (child == 0) {
        signal(SIGCHLD, inherited);
        become(command, parent, &before);
    }
    *out = wait_for(child, &watched);
    return SW_OK;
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
