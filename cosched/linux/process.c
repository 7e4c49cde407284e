#include "cosched/linux/process.h"

#include "config.h"
#include "cosched/linux/procfs.h"
#include "cosched/linux/program.h"
#include "cosched/linux/task.h"
#include "paths.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define DAEMON_START_MS 5000
#define CAP(name) (UINT32_C(1) << CAP_##name)

/* Set other users' priorities, and see their threads where /proc is mounted with hidepid. */
#define SCHEDULING (CAP(SYS_NICE) | CAP(SYS_PTRACE) | CAP(DAC_OVERRIDE) | CAP(IPC_LOCK))
#define NETWORK (CAP(NET_ADMIN) | CAP(NET_RAW) | CAP(NET_BIND_SERVICE))

/*
 * CAP_SYS_ADMIN lifts the rate limit on autogroups, and allows BPF tracing and a mount of tracefs.
 * CAP_SYS_RESOURCE allows prlimit(), and lets the doctor's cosched-attach lock as much as the
 * daemon's.
 */
static const struct {
    const char *name;
    int rung;
    uint32_t capabilities;
} processes[] = {
    [PROCESS_GUARD] = {"cosched-guard", RUNG_GUARD, SCHEDULING | CAP(SYS_ADMIN)},
    [PROCESS_DAEMON] = {"coschedd", RUNG_DAEMON, SCHEDULING | CAP(SYS_RESOURCE)},
    [PROCESS_CLERK] = {"cosched-clerk", RUNG_CLERK, SCHEDULING | CAP(SYS_ADMIN) | NETWORK},
    [PROCESS_ADMIT] = {"cosched-admit", 0, CAP(DAC_OVERRIDE)},
    [PROCESS_ATTACH] = {"cosched-attach", 0, CAP(SYS_ADMIN) | CAP(SYS_RESOURCE)},
    [PROCESS_ISOLATE] = {"cosched-isolate", 0, SCHEDULING},
    [PROCESS_PTP4L] = {"ptp4l", RUNG_PROTECTED, NETWORK},
};

bool process_keep_capabilities(uint32_t mask)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct held[2];

    if (syscall(SYS_capget, &header, held) < 0)
        return false;
    uint32_t kept = held[0].permitted & mask;
    struct __user_cap_data_struct wanted[2] = {{.effective = kept, .permitted = kept}};
    /* Otherwise root would get every capability back with exec(). */
    return syscall(SYS_capset, &header, wanted) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
}

bool process_assume(enum process process)
{
    prctl(PR_SET_NAME, processes[process].name);
    if (processes[process].rung)
        task_set_level(0, (struct level){LEVEL_FIFO, processes[process].rung});
    /* A page fault could wait for a file system whose daemons the job keeps off the CPU. */
    if (process <= PROCESS_CLERK)
        mlockall(MCL_CURRENT | (process == PROCESS_CLERK ? MCL_ONFAULT : 0));
    return process_keep_capabilities(processes[process].capabilities);
}

bool process_has_rung(enum process process, pid_t pid)
{
    struct setting setting;

    return task_get(pid, &setting) &&
           setting_shows(setting, (struct level){LEVEL_FIFO, processes[process].rung});
}

/* The kernel knows this without asking the file system, as stat() would. */
bool process_is_outdated(void)
{
    static const char mark[] = " (deleted)";
    char path[PATH_MAX];
    ssize_t length = readlink("/proc/self/exe", path, sizeof(path)) - (ssize_t)strlen(mark);

    return length > 0 && !memcmp(path + length, mark, strlen(mark));
}

static char held_paths[PROCESS_PTP4L][32];

void helper_hold(enum process helper)
{
    int fd = procfs_open(O_PATH, PROGRAMS_PATH "/%s", processes[helper].name);
    int high_fd = fcntl(fd, F_DUPFD_CLOEXEC, PROGRAM_MAX_FDS);

    if (high_fd >= 0)
        snprintf(held_paths[helper], sizeof(*held_paths), "/proc/self/fd/%d", high_fd);
    close(fd);
}

pid_t helper_start(enum process helper, int death_signal, char *const *words, const int *fds)
{
    char path[sizeof(PROGRAMS_PATH) + 32];
    char *arguments[6] = {(char *)processes[helper].name, COSCHED_VERSION};
    int all[PROGRAM_MAX_FDS] = {0}; /* our standard input is /dev/null */
    size_t count = HELPER_FD_PEER;

    snprintf(path, sizeof(path), PROGRAMS_PATH "/%s", *arguments);
    for (size_t i = 0; words[i]; i++)
        arguments[2 + i] = words[i];
    while (*fds >= 0)
        all[count++] = *fds++;
    return program_start(&(struct program){*held_paths[helper] ? held_paths[helper] : path,
                                           arguments, .death_signal = death_signal, all, count});
}

void helper_begin(enum process helper, int argc, char **argv, int count)
{
    sigset_t signals;

    if (argc != 2 + count || strcmp(argv[1], COSCHED_VERSION) != 0) {
        fprintf(stderr, "%s: only coschedd " COSCHED_VERSION " runs this\n",
                processes[helper].name);
        _exit(2);
    }
    /* So a signal to all of us reaches the daemon alone, which ends us in order. */
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    /* A child that is stuck in a file system must not keep these from a new daemon. */
    for (int fd = HELPER_FD_PEER; fd <= HELPER_FD_LIFELINE; fd++)
        fcntl(fd, F_SETFD, FD_CLOEXEC);
    if (!process_assume(helper))
        _exit(1);
}

bool daemon_start(const char *policy_path, struct problem *problem)
{
    char *arguments[] = {"coschedd", "--on-demand", *policy_path ? "--conf" : NULL,
                         (char *)policy_path, NULL};

    /* With namespace/linux, Slurm's own process is the first of the job's namespace. */
    if (task_is_roots(1, "slurmstepd"))
        return problem_set(
            problem, "the job has a PID namespace of its own, in which coschedd must not start; "
                     "have the administrator enable coschedd.service");
    return program_run((struct program){DAEMON_PATH, arguments, .apart = true},
                       (struct exchange){STDERR_FILENO, .patience_ms = DAEMON_START_MS},
                       problem) == 0;
}
