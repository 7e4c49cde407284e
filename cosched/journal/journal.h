/*
 * What must be undone if we die: a file in /run, mapped by the daemon, the clerk and the guard.
 * Each change is recorded before it is made, and its record is cleared after it is undone. The
 * writer may be killed between any two stores, so one atomic field makes each record count.
 *
 * Every later release must undo it. So no field moves, a new one goes into spare bytes or at the
 * end of the file, and zero there means that there is nothing to undo.
 */
#pragma once

#include "cosched/core/problem.h"
#include "cosched/linux/membership.h"
#include "cosched/linux/task.h"
#include "cosched/linux/throttle.h"

#include <stdatomic.h>

#define JOURNAL_STEPS 256
#define JOURNAL_THREADS 16384
#define JOURNAL_PROTECTED 4096
#define JOURNAL_MASKS 512
#define JOURNAL_INJECTOR UINT8_MAX

/* Stands for a set of CPUs that the journal keeps, or is 0. */
typedef uint16_t mask_id;
#define MASK_CHANGING UINT16_MAX

struct journal_thread {
    _Atomic pid_t tid;    /* 0 if the record is vacant */
    _Atomic bool changed; /* the thread may be at a level of ours */
    uint8_t state;        /* whether it is detached, for the next daemon; or JOURNAL_INJECTOR */
    uint16_t step;
    _Atomic struct setting own;
    mask_id own_cpus;
    _Atomic mask_id given_cpus; /* see binding.h */
    int64_t seen_ticks;         /* see taskstat_born_by() */
};

struct journal_mask {
    _Atomic uint16_t owner; /* one over the step's number, or 0 if the record is vacant */
    cpu_set_t cpus;
};

/* A weight of the step's group that the clerk has lowered. */
struct journal_weight {
    _Atomic bool changed;
    int64_t group; /* the number of an autogroup */
    int64_t original;
};

enum journal_step_state {
    STEP_VACANT,
    STEP_LIVE,
    STEP_ENDED /* only its weights are left to undo */
};

/* The step's own cgroup in the CPU controller. */
struct cpu_cgroup {
    int32_t version; /* 0 if it has none */
    char name[CGROUP_PATH_SIZE];
};

struct journal_step {
    _Atomic enum journal_step_state state;
    char spare[36];
    struct level favored, unfavored; /* by which our changes are told from the job's own */
    char more_spare[24];
    bool allows_noise;
    char last_spare[15];
    struct membership membership;
    struct cpu_cgroup cpu_cgroup;
    struct setting base; /* of its first task */
    struct journal_weight autogroup;
    struct journal_weight cgroup;
};

/* A setting of the kernel's reserve, by its number in linux/throttle.h. */
struct journal_knob {
    _Atomic bool changed;
    int64_t original, ours;
};

/* The cgroup that holds all of Slurm's jobs, whose weight the clerk has lowered. */
struct journal_scope {
    _Atomic bool changed;
    int64_t original;
    char folder[2 * CGROUP_PATH_SIZE];
};

struct journal {
    uint32_t magic;
    uint32_t version;
    struct journal_step steps[JOURNAL_STEPS];
    struct journal_thread threads[JOURNAL_THREADS];
    struct journal_thread protected[JOURNAL_PROTECTED];
    struct journal_mask masks[JOURNAL_MASKS];
    struct journal_knob knobs[THROTTLE_KNOBS];
    struct journal_scope scope;
};

_Static_assert(offsetof(struct journal, threads) == 8 + JOURNAL_STEPS * 1192, "a field has moved");

/* Both need the daemon's lock. Where there is no valid journal, journal_open() gives NULL. */
struct journal *journal_open(void);
struct journal *journal_create(struct problem *problem);
void journal_close(struct journal *journal);
bool journal_has_steps(const struct journal *journal);
void journal_vacate_step(struct journal *journal, struct journal_step *step);

/* True of what the step's class gives, and of all that a user can make of it, such as less. */
bool journal_raised(const struct journal_step *step, struct setting setting);

/* The step's threads, starting from those on record. Can block. */
struct id_list journal_list_members(const struct journal *journal, const struct journal_step *step);

/* Among the step's records or, for NULL, among those of all steps' members. */
const struct journal_thread *journal_find(const struct journal *journal,
                                          const struct journal_step *step, pid_t tid);

/* Takes a vacant one of `count` records for the thread, or returns NULL. */
struct journal_thread *journal_add(struct journal_thread *records, size_t count, pid_t tid,
                                   uint16_t step, uint8_t state, struct setting own,
                                   int64_t seen_ticks);

/* Keeps the set until the step's record is vacated. Returns 0 if it is empty or finds no room. */
mask_id journal_keep_mask(struct journal *journal, uint16_t step, const cpu_set_t *cpus);

/* Empty for an id that stands for none. */
cpu_set_t journal_mask(const struct journal *journal, mask_id id);
