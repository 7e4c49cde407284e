/* Isolate=: keeping the system's work off the jobs' CPUs. All of it can block for seconds. */
#pragma once

#include "cosched/core/problem.h"

#include <sched.h>

struct isolation_plan {
    unsigned measures; /* 0 for no isolation */
    cpu_set_t jobs;
    cpu_set_t system;
};

struct isolation_result {
    struct problem unmoved;   /* a list, or "" */
    bool interrupts_returned; /* since an earlier pass moved them */
};

bool isolation_plan_equal(const struct isolation_plan *a, const struct isolation_plan *b);

/*
 * Moves whatever may still run on the jobs' CPUs or, for a plan with no measures, puts everything
 * back. Safe to interrupt and to repeat; callers wait for each other.
 */
struct isolation_result isolation_carry_out(const struct isolation_plan *plan);

/* For those who cannot wait. Does nothing if nothing is moved. */
void isolation_undo_in_background(void);
