/*
 * beside TASK ROUNDS [FOLDER]: one thread does that task again and again, on the step's last CPU,
 * while another keeps the first busy.
 */
#include "timed.h"

#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static const char *folder;
static long rounds;
static atomic_bool done;
static sem_t ping, pong;
static cpu_set_t cpus;

static bool write_file(long round)
{
    static char data[1 << 16];
    char path[4096];

    snprintf(path, sizeof(path), "%s/file-%ld", folder, round % 20);
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
    return write(fd, data, sizeof(data)) == sizeof(data) && !close(fd) && !usleep(2000);
}

/* Before it moves pages, the kernel has a worker on each CPU hand back those that it has at hand.
 */
static bool drain_pages(long round)
{
    (void)round;
    return !syscall(SYS_move_pages, 0, 0, NULL, (int[]){0}, NULL, 0) && !usleep(10000);
}

static bool wake(long round)
{
    (void)round;
    return !usleep(10000);
}

static void *answer(void *unused)
{
    while (!sem_wait(&ping) && !done)
        sem_post(&pong);
    return unused;
}

static bool take_turns(long round)
{
    pthread_t partner;

    if (round == rounds && pthread_create(&partner, NULL, answer, NULL))
        return false;
    work(50e-6);
    return !sem_post(&ping) && !sem_wait(&pong) && (round % 2 || !usleep(200));
}

static void *nothing(void *unused)
{
    return unused;
}

static bool make_thread(long round)
{
    pthread_t thread;

    (void)round;
    return !pthread_create(&thread, NULL, nothing, NULL) && !pthread_join(thread, NULL) &&
           !usleep(10000);
}

static bool (*task)(long round);

static void bind_to_nth(int n)
{
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        cpu_set_t one = {0};
        CPU_SET(cpu, &one);
        if (CPU_ISSET(cpu, &cpus) && !n--)
            sched_setaffinity(0, sizeof(one), &one);
    }
}

static void *repeat(void *unused)
{
    bind_to_nth(CPU_COUNT(&cpus) - 1);
    usleep(200000); /* until the spinner is known as one */
    double start_s = now_s();
    for (long round = rounds; round > 0; round--) {
        double since_s = now_s();
        if (!task(round)) {
            perror("beside");
            exit(1);
        }
        note_stall(since_s);
    }
    report(start_s);
    done = true;
    return unused;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        bool (*task)(long round);
    } tasks[] = {{"write", write_file},
                 {"drain", drain_pages},
                 {"wake", wake},
                 {"locks", take_turns},
                 {"threads", make_thread}};
    pthread_t thread;

    alarm(DEADLINE_S);
    for (size_t i = 0; argc > 2 && i < sizeof(tasks) / sizeof(*tasks); i++)
        task = strcmp(argv[1], tasks[i].name) ? task : tasks[i].task;
    if (!task)
        return 2;
    rounds = strtol(argv[2], NULL, 10);
    folder = argv[3];
    sem_init(&ping, 0, 0);
    sem_init(&pong, 0, 0);
    sched_getaffinity(0, sizeof(cpus), &cpus);
    pthread_create(&thread, NULL, repeat, NULL);
    bind_to_nth(0);
    while (!done) {
        work(0.001);
        if (task == drain_pages) /* a new page gives this CPU's worker something to hand back */
            *(volatile char *)mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
    }
    return pthread_join(thread, NULL);
}
