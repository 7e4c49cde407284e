#include "noise/node.h"

#include "cosched/core/cpus.h"
#include "cosched/core/quantity.h"
#include "cosched/wire/wire.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DAEMON_TIMEOUT_MS 1000

int64_t now_ns(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * NS_PER_S + now.tv_nsec;
}

struct grid_clock node_grid_clock(void)
{
    struct grid_clock clock = {0, "system"};
    struct wire_header request = wire_header(WIRE_GET_NODE);
    struct wire_node reply;
    int fd = wire_connect(wire_public_path(), DAEMON_TIMEOUT_MS);

    if (fd < 0)
        return clock;
    if (wire_call(fd, &request, sizeof(request), WIRE_NODE, &reply, sizeof(reply)) == 0 &&
        reply.synchronized) {
        clock.offset_ns = reply.offset_ns;
        snprintf(clock.source, sizeof(clock.source), "%s", reply.source);
    }
    close(fd);
    return clock;
}

const char *node_name(void)
{
    static char name[HOST_NAME_MAX + 1];
    const char *slurms = getenv("SLURMD_NODENAME");

    if (slurms && *slurms)
        snprintf(name, sizeof(name), "%s", slurms);
    else
        gethostname(name, sizeof(name) - 1);
    for (char *c = name; *c; c++)
        if (!isalnum((unsigned char)*c) && (c == name || !strchr(".-", *c)))
            *c = '_';
    return name;
}

bool node_choose_cpus(const char *list, cpu_set_t *cpus, struct problem *problem)
{
    cpu_set_t allowed;

    if (sched_getaffinity(0, sizeof(allowed), &allowed) < 0)
        return problem_set(problem, "cannot read this process's CPUs (at most %d): %m",
                           CPU_SETSIZE);
    *cpus = allowed;
    if (!list)
        return true;
    CPU_ZERO(cpus);
    cpus_add_list(cpus, list);
    if (list[strspn(list, "0123456789,-")] || !CPU_COUNT(cpus) || !cpus_within(cpus, &allowed))
        return problem_set(problem,
                           "--cpus=%.64s is not a list, such as 0,4-7, of CPUs that this process "
                           "may use",
                           list);
    return true;
}

bool node_start_thread(pthread_t *thread, int cpu, void *(*run)(void *), void *argument,
                       struct problem *problem)
{
    pthread_attr_t attributes;
    cpu_set_t only;

    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    pthread_attr_init(&attributes);
    pthread_attr_setaffinity_np(&attributes, sizeof(only), &only);
    int error = pthread_create(thread, &attributes, run, argument);
    pthread_attr_destroy(&attributes);
    return !error ||
           problem_set(problem, "cannot start a thread on CPU %d: %s", cpu, strerror(error));
}
