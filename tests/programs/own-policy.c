/*
 * own-policy SECONDS: reads its own policy without a pause, in each way. Prints how many readings
 * were real-time, and how many of those lacked SCHED_RESET_ON_FORK, as if it had chosen that
 * itself.
 */
#include "timed.h"

#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static long realtime, unmarked;

static void count(long policy)
{
    realtime += (policy & ~SCHED_RESET_ON_FORK) == SCHED_FIFO;
    unmarked += policy == SCHED_FIFO;
}

int main(int argc, char **argv)
{
    struct {
        uint32_t size, policy;
        uint64_t flags, rest[4];
    } attributes = {0};

    alarm(DEADLINE_S);
    for (double end_s = now_s() + strtod(argv[argc - 1], NULL); now_s() < end_s;) {
        count(sched_getscheduler(0));
        count(syscall(SYS_sched_getscheduler, 0));
        syscall(SYS_sched_getattr, 0, &attributes, sizeof(attributes), 0);
        count(attributes.policy | (attributes.flags & 1 ? SCHED_RESET_ON_FORK : 0));
    }
    printf("%ld %ld\n", realtime, unmarked);
    return 0;
}
