/*
 * Prints the nanoseconds of a detach and attach pair, and of what it cannot do without:
 * two changes of policy, and one round trip to a real-time process. Needs root for the latter.
 */
#include "stopwatch.h"

#include <cosched.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define ROUNDS 100
#define TURN 50

static int ends[2];

static void set_priority(int priority)
{
    int policy = (priority ? SCHED_FIFO : SCHED_OTHER) | SCHED_RESET_ON_FORK;
    if (sched_setscheduler(0, policy, &(struct sched_param){priority}) < 0)
        exit(1);
}

static void pair(void)
{
    if (cosched_detach() < 0 || cosched_attach() < 0)
        exit(1);
}

static void bare(void)
{
    char packet[32] = "";

    set_priority(0);
    set_priority(10);
    if (send(ends[0], packet, sizeof(packet), 0) < 0 ||
        recv(ends[0], packet, sizeof(packet), 0) < 0)
        exit(1);
}

static void echo(void)
{
    char packet[32];

    close(ends[0]);
    set_priority(20);
    while (recv(ends[1], packet, sizeof(packet), 0) > 0)
        send(ends[1], packet, sizeof(packet), 0);
    _exit(0);
}

static int64_t mean_ns(void (*action)(void))
{
    int64_t total_ns = 0;

    for (int i = 0; i < TURN; i++)
        total_ns += time_ns(action);
    return total_ns / TURN;
}

int main(void)
{
    if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) < 0 || cosched_detach() < 0)
        return 1;
    if (fork() == 0)
        echo();
    if (cosched_attach() < 0 || cosched_state() != COSCHED_ATTACHED)
        return 1;

    /* In the favored span, and by turns, so that both meet the same state of the machine. */
    sleep_until(next_second_ns() + NS_PER_MS);
    for (int round = 0; round < ROUNDS; round++) {
        int64_t pair_ns = mean_ns(pair);
        cosched_detach(); /* now the policy is ours to set */
        int64_t bare_ns = mean_ns(bare);
        set_priority(0);
        cosched_attach();
        printf("%" PRId64 " %" PRId64 "\n", pair_ns, bare_ns);
    }
    return 0;
}
