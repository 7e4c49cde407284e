/*
 * The clerk is a child that does for the daemon whatever can block or fork: it admits steps, lowers
 * their groups' weights, protects system threads, watches for starved ones, isolates, and keeps
 * ptp4l running.
 */
#pragma once

#include "clocksync/clocksync.h"
#include "cosched/daemon/admission.h"
#include "cosched/daemon/isolation/isolation.h"
#include "cosched/daemon/starvation.h"

struct clerk {
    pid_t pid;
    int fd;       /* readable when there is a report */
    int spare_fd; /* makes room for a connection that we can then at least refuse */
};

/* How things should be. Each order replaces the last, so a lost one does no lasting harm. */
struct clerk_order {
    bool scan;          /* look for threads to protect */
    bool isolate_again; /* for what has appeared or come back since */
    enum starvation_effort starvation;
    struct isolation_plan isolation;
    cpu_set_t cpus; /* of all steps */
    struct clocksync_settings clock;
    char protect[sizeof(((struct node_policy *)0)->protect)];
};

struct clerk_report {
    enum {
        CLERK_ADMITTED,
        CLERK_PTP4L_EXITED,
        CLERK_STARVATION,
        CLERK_ISOLATION,
    } kind;
    struct admission admission;
    struct problem cause;
    struct starvation starvation;
    struct isolation_result isolation;
};

/* Opens the control socket, which the clerk alone keeps. */
bool clerk_start(struct clerk *clerk, struct journal *journal, const char *policy_path,
                 struct problem *problem);

/* Neither waits. An admission comes with the plugin's connection in *fd. */
void clerk_order(const struct clerk *clerk, const struct clerk_order *order);
bool clerk_receive(struct clerk *clerk, struct clerk_report *report, int *fd);
