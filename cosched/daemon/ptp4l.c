#include "cosched/daemon/ptp4l.h"

#include "cosched/core/quantity.h"
#include "cosched/daemon/log.h"
#include "cosched/daemon/privilege.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define LONGEST_PAUSE_NS (16 * NS_PER_S)

static void run(const struct clocksync_settings *settings, pid_t parent, int output_fd)
{
    sigset_t none;

    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    dup2(output_fd, STDERR_FILENO);
    if (privilege_assume(RANK_PTP4L) && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 &&
        getppid() == parent)
        clocksync_exec_ptp4l(settings);
    dprintf(STDERR_FILENO, "cannot be run (is linuxptp installed?): %m");
    _exit(1);
}

static void start(struct ptp4l *ptp4l, int64_t now_ns)
{
    pid_t parent = getpid();
    int output[2];

    ptp4l->started_ns = now_ns;
    *ptp4l->last_words.text = '\0';
    if (pipe2(output, O_CLOEXEC | O_NONBLOCK) < 0)
        return;
    pid_t pid = fork();
    if (pid == 0)
        run(&ptp4l->settings, parent, output[1]);
    close(output[1]);
    if (pid < 0) {
        close(output[0]);
        return;
    }
    ptp4l->pid = pid;
    ptp4l->output_fd = output[0];
}

static void stop(struct ptp4l *ptp4l)
{
    if (!ptp4l->pid)
        return;
    kill(ptp4l->pid, SIGKILL);
    waitpid(ptp4l->pid, NULL, 0);
    close(ptp4l->output_fd);
    ptp4l->pid = 0;
}

void ptp4l_tend(struct ptp4l *ptp4l, const struct clocksync_settings *settings)
{
    int64_t now_ns = instant_now().monotonic_ns;
    siginfo_t stopped = {0};

    if (memcmp(settings, &ptp4l->settings, sizeof(*settings)) != 0) {
        stop(ptp4l);
        *ptp4l = (struct ptp4l){.settings = *settings};
    }
    if (ptp4l->pid && waitid(P_PID, ptp4l->pid, &stopped, WSTOPPED | WNOHANG) == 0 &&
        stopped.si_pid)
        kill(ptp4l->pid, SIGKILL);
    if (!ptp4l->pid && *settings->ptp_interface && now_ns >= ptp4l->started_ns + ptp4l->pause_ns)
        start(ptp4l, now_ns);
}

bool ptp4l_hear(struct ptp4l *ptp4l, struct problem *cause)
{
    char text[256];
    ssize_t length = read(ptp4l->output_fd, text, sizeof(text) - 1);

    if (length > 0) {
        text[length] = '\0';
        /* The first line names the cause, and the rest its consequences. */
        if (!*ptp4l->last_words.text)
            problem_set(&ptp4l->last_words, ": %.*s", (int)strcspn(text, "\n"), text);
    }
    if (length != 0)
        return false;

    stop(ptp4l);
    problem_set(cause, "ptp4l on %s exited%s", ptp4l->settings.ptp_interface,
                ptp4l->last_words.text);
    if (instant_now().monotonic_ns - ptp4l->started_ns > 2 * LONGEST_PAUSE_NS)
        ptp4l->pause_ns = 0;
    if (ptp4l->pause_ns < LONGEST_PAUSE_NS) {
        log_line(LOG_WARNING, "%s", cause->text);
        ptp4l->pause_ns = ptp4l->pause_ns ? 2 * ptp4l->pause_ns : NS_PER_S;
    }
    return true;
}
