/*
 * A spinning main thread that depends on another thread or process, as a rank does on its progress
 * thread. On one CPU, each scenario would stall if all had the same real-time priority.
 */
#include "follow.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define LONGEST_RUN_S 30

static sem_t bell;
static atomic_int answers;
static atomic_flag lock = ATOMIC_FLAG_INIT;

static double now_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void spin_ms(double duration)
{
    for (double end = now_ms() + duration; now_ms() < end;)
        continue;
}

static bool favored(void)
{
    return (sched_getscheduler(0) & ~SCHED_RESET_ON_FORK) == SCHED_FIFO;
}

static pthread_t start(void *(*body)(void *), void *argument)
{
    pthread_t thread;

    pthread_create(&thread, NULL, body, argument);
    return thread;
}

static void *answer(void *unused)
{
    while (sem_wait(&bell) == 0)
        answers++;
    return unused;
}

/* Prints how many of 100 wakings in the favored span put the helper ahead of its waker. */
static void wake(void)
{
    int rung = 0, ahead = 0;

    sem_init(&bell, 0, 0);
    start(answer, NULL);
    spin_ms(300);
    for (int counted = 0; counted < 100;) {
        spin_ms(5);
        bool was_favored = favored();
        sem_post(&bell);
        bool answered = answers == ++rung;
        if (was_favored && favored()) {
            counted++;
            ahead += answered;
        }
    }
    printf("%d\n", ahead);
}

static void *arrive(void *flag)
{
    *(atomic_bool *)flag = true;
    return NULL;
}

/* Prints the milliseconds that each of nine threads or processes waits for its first turn. */
static void create(bool process)
{
    atomic_bool *arrived =
        mmap(NULL, sizeof(*arrived), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    for (int i = 0; i < 9; i++) {
        spin_ms(7 * i);
        while (!favored())
            continue;
        *arrived = false;
        double born = now_ms();
        if (!process) {
            pthread_detach(start(arrive, arrived));
        } else if (fork() == 0) {
            arrive(arrived);
            _exit(0);
        }
        while (!*arrived)
            continue;
        printf("%.0f\n", now_ms() - born);
    }
}

static void take_lock(void)
{
    while (atomic_flag_test_and_set(&lock))
        continue;
}

static void *visit_lock(void *sleeps_inside)
{
    for (int i = 0; i < 100; i++) {
        usleep(5000);
        take_lock();
        if (*(bool *)sleeps_inside)
            usleep(1000);
        answers++;
        atomic_flag_clear(&lock);
    }
    return NULL;
}

/* Prints the milliseconds in which a helper gets 100 turns at a spin lock. */
static void share_lock(bool helper_holds)
{
    double begun = now_ms();
    pthread_t helper = start(visit_lock, &helper_holds);

    while (answers < 100) {
        take_lock();
        spin_ms(helper_holds ? 0 : 0.1);
        atomic_flag_clear(&lock);
        spin_ms(0.1);
    }
    pthread_join(helper, NULL);
    printf("%.0f\n", now_ms() - begun);
}

static void *spin_until_answered(void *unused)
{
    while (!answers)
        continue;
    return unused;
}

/* Has a second busy thread for a while, and prints how it runs meanwhile and afterwards. */
static void crowd(void)
{
    pthread_t rival = start(spin_until_answered, NULL);

    spin_ms(2000);
    puts(sched_getscheduler(0) == SCHED_OTHER ? "plain" : "scheduled");
    answers++;
    pthread_join(rival, NULL);
    while (!follows_schedule())
        continue;
    puts("follows");
}

int main(int argc, char **argv)
{
    const char *scenario = argc == 2 ? argv[1] : "";

    alarm(LONGEST_RUN_S);
    if (!strcmp(scenario, "wake"))
        wake();
    else if (!strcmp(scenario, "thread") || !strcmp(scenario, "process"))
        create(!strcmp(scenario, "process"));
    else if (!strcmp(scenario, "helper-holds") || !strcmp(scenario, "rank-holds"))
        share_lock(!strcmp(scenario, "helper-holds"));
    else if (!strcmp(scenario, "crowd"))
        crowd();
    else
        return 2;
    return 0;
}
