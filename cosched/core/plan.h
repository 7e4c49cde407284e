/* Isolate=: what is to be kept off which CPUs. One plan serves all steps of a node. */
#pragma once

#include <sched.h>
#include <stdbool.h>

struct isolation_plan {
    unsigned measures; /* 0 for no isolation */
    cpu_set_t jobs;
    cpu_set_t system;
};

/* Adds a step's wish to the plan, unless that would leave the system no CPU. */
bool plan_add(struct isolation_plan *plan, const struct isolation_plan *wish);
bool plan_equal(const struct isolation_plan *a, const struct isolation_plan *b);
