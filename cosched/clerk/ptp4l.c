/* Keeping our own ptp4l running. */
#include "cosched/clerk/clerk.h"
#include "cosched/linux/clock.h"
#include "cosched/linux/log.h"
#include "cosched/linux/process.h"
#include "cosched/linux/program.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define LONGEST_PAUSE_NS (16 * NS_PER_S)

static void execute(const void *settings)
{
    if (process_assume(PROCESS_PTP4L))
        clocksync_exec_ptp4l(settings);
    dprintf(STDERR_FILENO, "cannot be run (is linuxptp installed?): %m");
}

static void start(struct ptp4l *ptp4l, int64_t now_ns)
{
    int output[2];

    ptp4l->started_ns = now_ns;
    *ptp4l->last_words.text = '\0';
    if (pipe2(output, O_CLOEXEC | O_NONBLOCK) < 0)
        return;
    pid_t pid = program_start(&(struct program){
        .death_signal = SIGKILL, (int[]){0, 1, output[1]}, 3, execute, &ptp4l->settings});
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
    int64_t now_ns = clock_now();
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
    if (clock_now() - ptp4l->started_ns > 2 * LONGEST_PAUSE_NS)
        ptp4l->pause_ns = 0;
    if (ptp4l->pause_ns < LONGEST_PAUSE_NS) {
        log_line(LOG_WARNING, "%s", cause->text);
        ptp4l->pause_ns = ptp4l->pause_ns ? 2 * ptp4l->pause_ns : NS_PER_S;
    }
    return true;
}
