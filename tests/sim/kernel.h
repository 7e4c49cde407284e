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
void kernel_start(void (*const mains[SIM_ATTACHER])(void), struct kernel_wiring wiring);

/* Starts cosched-attach, with a copy of that descriptor. */
pid_t kernel_start_attacher(int clerk_fd);

/* A descriptor has become readable while time was passing. */
void kernel_note_news(void);

void threads_reset(void);
void files_reset(void);

void scheduler_reset(void);
void scheduler_advance(int64_t until_ns); /* or only to the next thing that happens */
void scheduler_account(struct sim_thread *thread);
void scheduler_review(struct sim_thread *thread); /* whose level or CPUs have changed */
void scheduler_wake(struct sim_thread *thread);
void scheduler_stop(struct sim_thread *running, enum observed_state state);
void scheduler_yield(struct sim_thread *running);
void scheduler_give_work(struct sim_thread *thread, int64_t work_ns); /* in place of what is left */

/* Between these two the thread runs, whatever its level. The first returns the state it was in. */
enum observed_state scheduler_lend(struct sim_thread *thread);
void scheduler_take_back(struct sim_thread *thread, enum observed_state before);

void scripts_reset(void);
bool scripts_include(const struct sim_thread *thread);
bool scripts_yields(const struct sim_thread *thread); /* it is spinning with sched_yield() */
void scripts_continue(struct sim_thread *thread);     /* which runs, and is out of work */
int64_t scripts_due_ns(void);
void scripts_fire_timers(void);

/* The tracepoints. NULL is a CPU's idle task. */
void trace_switch(int cpu, const struct sim_thread *last, const struct sim_thread *next);
void trace_waking(int cpu, enum observed_source source, const struct sim_thread *thread);
void trace_wakeup(const struct sim_thread *thread);
void trace_migration(const struct sim_thread *thread);
void trace_tick(int cpu, const struct sim_thread *running);
void trace_birth(const struct sim_thread *maker, const struct sim_thread *born);
void trace_cgroup_move(const struct sim_thread *thread);
void trace_exec(const struct sim_thread *thread, const struct sim_thread *before);
void trace_change(enum observer_event_kind kind, const struct sim_thread *thread);
void trace_wait(const struct sim_thread *waiter, const struct sim_thread *awaited);

void trace_attach(int clerk_fd); /* all of cosched-attach */
void trace_unmap(void);

/* An event that has woken nobody is still seen by whoever polls the ring. */
void trace_note_poll(void);

static inline int kernel_fail(int error)
{
    errno = error;
    return -1;
}
