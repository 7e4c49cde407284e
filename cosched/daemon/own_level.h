/*
 * A thread's own scheduling calls. At a level of ours the kernel refuses some that a plain job may
 * make, and libcosched-sched then asks us. They change only the level that the thread has outside
 * the schedule.
 */
#pragma once

#include "cosched/daemon/thread.h"
#include "cosched/wire/messages.h"

/* Turns the request into its answer. */
void own_level_serve(struct thread *thread, struct thread_rules *rules,
                     struct wire_own_level *request);
