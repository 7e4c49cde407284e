/* What the parts of the simulated node share. */
#pragma once

#include "tests/sim/sim.h"

#include <errno.h>

/* The Makefile has the linker redirect every function for which there is such a definition. */
#define SIMULATED(name) __wrap_##name
#define REAL(name) __real_##name

/* Counts a call of the running process, and lets its time pass. False, with errno, if it fails. */
bool kernel_enter(enum sim_call call);

/* The process that runs, or SIM_PROCESSES for the test. */
enum sim_process kernel_caller(void);

/* The descriptors by which our processes learn of each other's fate. */
struct kernel_wiring {
    int lease_fd, lifeline_fd, signal_fd, clerk_fd;
};
void kernel_start(void (*const mains[SIM_PROCESSES])(void), struct kernel_wiring wiring);

void threads_reset(void);
void threads_account(struct sim_thread *thread);
void files_reset(void);
struct trace *trace_simulate(void);

static inline int kernel_fail(int error)
{
    errno = error;
    return -1;
}
