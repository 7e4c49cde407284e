#include "cosched/linux/startup.h"

#include "cosched/linux/cgroups.h"
#include "cosched/linux/task.h"

#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

void startup_close_descriptors(void)
{
    struct id_list open_fds = {0};

    procfs_list_ids(&open_fds, "/proc/self/fd");
    for (size_t i = 0; i < open_fds.count; i++)
        if (open_fds.ids[i] > STDERR_FILENO)
            close(open_fds.ids[i]);
    free(open_fds.ids);
}

static void set_limit(int resource, rlim_t wanted)
{
    struct rlimit limit = {wanted, wanted};

    if (setrlimit(resource, &limit) < 0 && getrlimit(resource, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(resource, &limit);
    }
}

void startup_reset(void)
{
    static const int unlimited[] = {RLIMIT_AS,      RLIMIT_CPU,   RLIMIT_DATA,  RLIMIT_FSIZE,
                                    RLIMIT_MEMLOCK, RLIMIT_NPROC, RLIMIT_RTTIME};
    sigset_t none;
    int null_fd;

    for (size_t i = 0; i < sizeof(unlimited) / sizeof(*unlimited); i++)
        set_limit(unlimited[i], RLIM_INFINITY);
    set_limit(RLIMIT_NOFILE, 32768); /* one for each thread, and clients */
    startup_close_descriptors();
    while ((null_fd = open("/dev/null", O_RDWR)) >= 0 && null_fd <= STDERR_FILENO)
        continue;
    dup2(null_fd, STDIN_FILENO);
    dup2(null_fd, STDOUT_FILENO);
    close(null_fd);

    for (int number = 1; number < NSIG; number++)
        signal(number, number == SIGPIPE ? SIG_IGN : SIG_DFL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);

    clearenv();
    setgroups(0, NULL);
    umask(022);
    task_restore(0, (struct setting){SCHED_OTHER, 0, 0, false});
    /* A job that runs out of memory must not take its guard with it. */
    procfs_write("-1000", "/proc/self/oom_score_adj");
}

static bool same_for_init(const char *path)
{
    struct stat ours, theirs;
    int fd = procfs_open(O_PATH, "/proc/1/root/%s", path);
    bool same = fd >= 0 && fstat(fd, &theirs) == 0 && stat(path, &ours) == 0 &&
                ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;

    if (fd >= 0)
        close(fd);
    return same;
}

void startup_leave_mounts(const char *policy_path)
{
    int fd = open("/proc/1/ns/mnt", O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return;
    if (same_for_init("/run") && same_for_init("/") &&
        (same_for_init(policy_path) || access(policy_path, F_OK) < 0))
        setns(fd, CLONE_NEWNS);
    close(fd);
}

bool startup_detach(struct problem *problem)
{
    pid_t child = fork();
    cpu_set_t cpus;

    if (child > 0)
        _exit(0);
    if (child < 0 || setsid() < 0 || chdir("/") < 0)
        return problem_set(problem, "cannot detach: %m");
    cgroups_leave();
    /* The CPUs on which the site runs its services. */
    if (sched_getaffinity(1, sizeof(cpus), &cpus) == 0)
        sched_setaffinity(0, sizeof(cpus), &cpus);
    return true;
}
