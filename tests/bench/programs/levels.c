/*
 * levels idle|NICE none|GROUP_NICE BURST_US: a rank spins at that level, in an autogroup of that
 * nice value or in the daemon's own, as it would in the rest of a floor. A daemon wakes beside it,
 * again and again. Prints the nanoseconds that each burst takes from the rank within 20 ms.
 */
#include "stopwatch.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define BURSTS 30
#define DEADLINE_S 10

static pid_t start_on(int cpu)
{
    cpu_set_t one = {0};
    pid_t pid = fork();

    CPU_SET(cpu, &one);
    if (pid == 0) {
        alarm(DEADLINE_S);
        sched_setaffinity(0, sizeof(one), &one);
    }
    return pid;
}

static void be_rank(volatile int64_t *lost_ns, bool has_group)
{
    if (has_group)
        setsid();
    for (int64_t last_ns = now_ns(CLOCK_MONOTONIC), at_ns;; last_ns = at_ns)
        if ((at_ns = now_ns(CLOCK_MONOTONIC)) - last_ns > 20000)
            *lost_ns += at_ns - last_ns;
}

static void hold(pid_t rank, int policy, const char *group_nice, int length_us)
{
    char path[64];

    snprintf(path, sizeof(path), "/proc/%d/autogroup", rank);
    int fd = group_nice ? open(path, O_WRONLY) : -1;
    if (group_nice && (dprintf(fd, "%s", group_nice) < 0 || close(fd) < 0))
        exit(1);
    if (sched_setscheduler(rank, policy, &(struct sched_param){policy == SCHED_FIFO}) < 0)
        exit(1);
    usleep(length_us);
}

int main(int argc, char **argv)
{
    volatile int64_t *lost_ns =
        mmap(NULL, sizeof(*lost_ns), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int cpu = sched_getcpu(), due[2];
    char word;

    if (argc != 4 || pipe(due) < 0)
        return 2;
    bool has_group = strcmp(argv[2], "none") != 0;
    const char *yielding = has_group ? "19" : NULL, *tried = has_group ? argv[2] : NULL;
    pid_t rank = start_on(cpu);
    if (rank == 0)
        be_rank(lost_ns, has_group);
    pid_t daemon = start_on(cpu);
    while (daemon == 0 && read(due[0], &word, 1) == 1)
        spin(CLOCK_THREAD_CPUTIME_ID, strtol(argv[3], NULL, 10) * 1000);
    setpriority(PRIO_PROCESS, rank, (int)strtol(argv[1], NULL, 10));
    sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){2});
    for (int i = 0; i < BURSTS; i++) {
        hold(rank, SCHED_FIFO, NULL, 20000);
        hold(rank, SCHED_IDLE, yielding, 30000);
        hold(rank, strcmp(argv[1], "idle") != 0 ? SCHED_OTHER : SCHED_IDLE, tried, 2000 + 700 * i);
        int64_t before_ns = *lost_ns;
        if (write(due[1], "", 1) != 1)
            return 1;
        usleep(20000);
        printf("%lld\n", (long long)(*lost_ns - before_ns));
        hold(rank, SCHED_IDLE, yielding, 20000);
    }
    kill(rank, SIGKILL);
    kill(daemon, SIGKILL);
    return 0;
}
