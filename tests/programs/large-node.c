/*
 * The parts of a large node, on a machine with few CPUs. Each ends by itself after SECONDS.
 *
 *   large-node crowd SECONDS COUNT  that many processes sleep, and ten more a second come and go
 *   large-node rank SECONDS         has a helper that wakes at 10 Hz. Slurm's first task spins
 *   large-node where                prints the time of day, and how many CPUs it may use
 *   large-node births SECONDS       as a rank, but the first also makes threads, and prints how
 *                                   many nanoseconds each has taken to start in the favored span
 */
#include "timed.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define BIRTH_EVERY_S 0.02

static _Atomic double started_s;

static int crowd(long count, double end_s)
{
    for (; count > 0; count--) {
        if (fork() == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            sleep((unsigned)(end_s - now_s()) + 1);
            _exit(0);
        }
    }
    puts("ready");
    fflush(stdout);
    for (; now_s() < end_s; usleep(100000)) {
        pid_t pid = fork();
        if (pid == 0)
            _exit(0);
        waitpid(pid, NULL, 0);
    }
    return 0;
}

static void *help(void *unused)
{
    usleep(getpid() * 7919 % 100000);
    while (!usleep(100000))
        continue;
    return unused;
}

static void *note_start(void *unused)
{
    started_s = now_s();
    return unused;
}

static bool is_favored(void)
{
    return (sched_getscheduler(0) & ~SCHED_RESET_ON_FORK) == SCHED_FIFO;
}

static void make_threads(double end_s)
{
    pthread_t thread;

    while (now_s() < end_s) {
        bool favored = is_favored();
        double made_s = now_s();
        started_s = 0;
        pthread_create(&thread, NULL, note_start, NULL);
        while (now_s() < made_s + BIRTH_EVERY_S || !started_s)
            continue;
        pthread_join(thread, NULL);
        if (favored && is_favored())
            printf("%.0f\n", (started_s - made_s) * 1e9);
    }
}

int main(int argc, char **argv)
{
    const char *task = getenv("SLURM_PROCID");
    double seconds = argc > 2 ? strtod(argv[2], NULL) : 0, end_s = now_s() + seconds;
    pthread_t helper;
    cpu_set_t cpus;

    alarm((unsigned)seconds + 10);
    if (!strcmp(argv[1], "where") && sched_getaffinity(0, sizeof(cpus), &cpus) == 0)
        return printf("%.6f %d\n", read_s(CLOCK_REALTIME), CPU_COUNT(&cpus)) < 0;
    if (argc > 3)
        return crowd(strtol(argv[3], NULL, 10), end_s);
    pthread_create(&helper, NULL, help, NULL);
    if (task && strcmp(task, "0") != 0)
        return usleep((useconds_t)(seconds * 1e6));
    prctl(PR_SET_NAME, "spinner");
    if (!strcmp(argv[1], "births"))
        make_threads(end_s);
    while (now_s() < end_s)
        continue;
    return 0;
}
