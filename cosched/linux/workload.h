/*
 * Which program does a step's work. Each look gives the time since the last to the program whose
 * process has used the most CPU time in it. Launchers and scripts mostly wait, and so get little.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define WORKLOAD_NAME_SIZE 64
#define WORKLOAD_PROCESSES 64
#define WORKLOAD_PROGRAMS 64

/* Starts as all zeros, but for the first three. */
struct workload {
    pid_t root;        /* whose descendants are looked at */
    pid_t left_out;    /* or 0 */
    int64_t looked_ns; /* monotonic */

    size_t process_count, program_count;
    struct workload_process {
        pid_t pid;
        int parent; /* an index, or -1 below the root */
        int64_t used_ns;
    } processes[WORKLOAD_PROCESSES];
    struct workload_program {
        char name[WORKLOAD_NAME_SIZE];
        pid_t pid; /* of the last process that ran it */
        int64_t worked_ns;
        bool has_launched; /* another program, which works in its place */
    } programs[WORKLOAD_PROGRAMS];
    int64_t worked_ns, idle_ns;
};

/*
 * Reads a bounded number of files, however many processes there are. It can wait for as long as a
 * process holds its memory's lock.
 */
void workload_look(struct workload *workload);

/* "" while hardly anything has been seen to work. The text is a user's. */
const char *workload_name(const struct workload *workload);
