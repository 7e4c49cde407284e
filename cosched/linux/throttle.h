/* The kernel's reserve, which it keeps from real-time tasks: the files that say how large it is. */
#pragma once

#include "cosched/core/problem.h"

#include <sched.h>
#include <stdint.h>

#define THROTTLE_FAIR_SERVERS "/sys/kernel/debug/sched/fair_server"

/* A knob is the fair server of the CPU with that number, or else kernel.sched_rt_runtime_us. */
#define THROTTLE_SYSCTL CPU_SETSIZE
#define THROTTLE_KNOBS (THROTTLE_SYSCTL + 1)

/* In the knob's own unit. The sysctl is -1 if there is no limit. */
bool throttle_read(int knob, int64_t *runtime, int64_t *period);
bool throttle_write(int knob, int64_t runtime);

/* Whether each CPU cgroup has a real-time budget of its own, by CONFIG_RT_GROUP_SCHED. */
bool throttle_has_budgets(void);

/* Whether the fair server counts time at a lower frequency as less, and so needs more of it. */
bool throttle_is_scaled(void);

/* Which knobs KernelGuard=shrink must turn here. Only root can see the fair servers. */
bool throttle_find_knobs(cpu_set_t *fair_servers, bool *sysctl, struct problem *problem);
