/* The parts of cosched doctor. */
#pragma once

#include "cosched/cli/cli.h"

enum severity {
    ADVICE,  /* leaves the exit status alone */
    WARNING, /* co-scheduling will do less than it could */
    FAULT,   /* it will not work; --quick looks for these alone */
};

struct exam {
    bool quick;
    char policy_path[4096]; /* "" until --conf or the plugin's line names one */
    struct policy *policy;  /* NULL if it is not valid */
    bool only_watches;      /* all of its classes do */
    json_t *findings;
    json_t *clock;           /* "source", "reference" and "error_ns", once it is measured */
    int64_t offset_ns;       /* of the system clock from grid time */
    struct problem untraced; /* the daemon's last failure to attach the observer, or "" */
};

void exam_find(struct exam *exam, enum severity severity, const char *check, const char *remedy,
               const char *format, ...) __attribute__((format(printf, 5, 6)));

/* Where a program is on $PATH or in the folders of system programs, to be freed; or NULL. */
char *exam_find_program(const char *name);

/* A process whose name one of the patterns matches, or 0. */
pid_t exam_find_process(const char *patterns);

void check_plugin(struct exam *exam);
void check_realtime(struct exam *exam);
void check_rungs(struct exam *exam, pid_t guard);
void check_reserve(struct exam *exam);
void check_tuning(struct exam *exam);
json_t *check_tick(struct exam *exam); /* returns "period_ns" and "phase_ns" */
void check_clock(struct exam *exam);
void check_observer(struct exam *exam); /* after check_clock(), which asks the daemon */
void check_selinux(struct exam *exam, pid_t daemon, bool clock_fails);

/* Where SELinux is enforcing, has the programs that we start from now on run in slurmd's domain. */
void selinux_start_as_slurmd(void);

void check_protect(struct exam *exam);
void check_rivals(struct exam *exam);
void check_records(struct exam *exam);

/*
 * Under srun: hands this node's report to the first, where it returns those of all. Elsewhere it
 * returns NULL. On one node, or without a shared folder, the list has this report alone.
 */
json_t *nodes_gather(struct exam *exam, json_t *report);

/* Adds what differs between the reports. */
void nodes_compare(struct exam *exam, json_t *reports);
