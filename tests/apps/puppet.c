/*
 * Acts out its arguments, each the name of an action below, and prints a line for each
 * observation and each failure. "fork ... end" runs the words between in a child, and waits.
 */
#include "level.h"

#include <cosched.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>

#define THREADS 4

static int own_pair[2];

static int checked(int result)
{
    if (result < 0)
        puts(errno == ETIMEDOUT         ? "ETIMEDOUT"
             : errno == ECONNREFUSED    ? "ECONNREFUSED"
             : errno == EPROTONOSUPPORT ? "EPROTONOSUPPORT"
                                        : strerror(errno));
    return result;
}

static void detach(void)
{
    errno = EDOM;
    if (checked(cosched_detach()) == 0 && errno != EDOM)
        puts("errno changed");
}

static void attach(void)
{
    checked(cosched_attach());
}

static void state(void)
{
    static const char *const names[] = {[COSCHED_OUTSIDE] = "outside",
                                        [COSCHED_ATTACHED] = "attached",
                                        [COSCHED_DETACHED] = "detached"};
    int found = checked(cosched_state());
    if (found >= 0)
        puts(names[found]);
}

static void window(void)
{
    int64_t start_ns, end_ns;
    struct timespec before;

    clock_gettime(CLOCK_REALTIME, &before);
    if (checked(cosched_next_window(&start_ns, &end_ns)) == 0)
        printf("%lld %lld %lld\n", before.tv_sec * 1000000000LL + before.tv_nsec,
               (long long)start_ns, (long long)end_ns);
}

static void now(void)
{
    puts(level_now());
}

static void watch(void)
{
    puts(level_over_time());
}

/* The highest nice value of this session's autogroup, over two periods. */
static void autogroup(void)
{
    long highest = -20;

    for (int i = 0; i < 100; i++) {
        char line[128] = "";
        int fd = checked(open("/proc/self/autogroup", O_RDONLY));
        const char *last_word = read(fd, line, sizeof(line) - 1) > 0 ? strrchr(line, ' ') : NULL;
        long value = last_word ? strtol(last_word, NULL, 10) : -20;
        highest = value > highest ? value : highest;
        close(fd);
        usleep(4000);
    }
    printf("%ld\n", highest);
}

static void *detach_often(void *unused)
{
    for (int i = 0; i < 300; i++) {
        detach();
        if (policy() != SCHED_OTHER || cosched_state() != COSCHED_DETACHED)
            puts("another thread has attached this one");
        attach();
    }
    return unused;
}

static void *watch_in_thread(void *unused)
{
    watch();
    return unused;
}

static void run_threads(void *(*body)(void *), int count)
{
    pthread_t ids[THREADS];

    for (int i = 0; i < count; i++)
        pthread_create(&ids[i], NULL, body, NULL);
    for (int i = 0; i < count; i++)
        pthread_join(ids[i], NULL);
}

static void race(void)
{
    run_threads(detach_often, THREADS);
}

static void watch_thread(void)
{
    run_threads(watch_in_thread, 1);
}

/* Closes every descriptor but the standard streams, and gives the lowest to sockets of its own. */
static void reuse(void)
{
    for (int fd = 3; fd < 1024; fd++)
        close(fd);
    checked(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, own_pair));
}

static void check_reused(void)
{
    char byte;

    for (int i = 0; i < 2; i++)
        puts(recv(own_pair[i], &byte, 1, 0) < 0 && errno == EAGAIN ? "untouched" : "disturbed");
}

static void close_input(void)
{
    close(STDIN_FILENO);
}

static void check_input(void)
{
    puts(fcntl(STDIN_FILENO, F_GETFD) < 0 ? "closed" : "open");
}

static void wait_for_line(void)
{
    puts("paused");
    getchar();
}

static void crash(void)
{
    raise(SIGKILL);
}

static void end(void)
{
    _exit(0);
}

static const struct {
    const char *name;
    void (*run)(void);
} actions[] = {
    {"detach", detach},
    {"attach", attach},
    {"state", state},
    {"window", window},
    {"now", now},
    {"watch", watch},
    {"autogroup", autogroup},
    {"race", race},
    {"watch-thread", watch_thread},
    {"reuse", reuse},
    {"check-reused", check_reused},
    {"close-input", close_input},
    {"check-input", check_input},
    {"pause", wait_for_line},
    {"crash", crash},
    {"end", end},
};

static void act(const char *word)
{
    for (size_t i = 0; i < sizeof(actions) / sizeof(*actions); i++) {
        if (strcmp(word, actions[i].name) == 0) {
            actions[i].run();
            return;
        }
    }
    printf("no action %s\n", word);
}

int main(int argc, char **argv)
{
    setlinebuf(stdout);
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "exec") == 0) {
            return execv("/proc/self/exe", argv + i);
        } else if (strcmp(argv[i], "fork") != 0) {
            act(argv[i]);
        } else if (checked(fork()) > 0) {
            wait(NULL);
            while (i < argc && strcmp(argv[i], "end") != 0)
                i++;
        }
    }
    return 0;
}
