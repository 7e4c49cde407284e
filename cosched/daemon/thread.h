/* One thread of a step: what we know of it, and keeping it at its level. */
#pragma once

#include "cosched/daemon/journal.h"

/* Why a thread is left at its own level. */
enum bar {
    BAR_NONE,
    BAR_STRAYED,
    BAR_REALTIME_LIMIT
};

struct thread {
    pid_t tid;
    pid_t process;
    int times_fd;
    struct journal_thread *record;
    struct level level;
    bool unsettled; /* it may not really be at `level` */
    bool gone;
    bool measured; /* until then its role is a guess */
    enum role role;
    enum bar bar;
    int64_t sampled_ns;
    int64_t ran_ns;
    int64_t waited_ns;
    int64_t booked_ns; /* of its waiting */
    cpu_set_t cpus;

    /* For Pin and Balance. */
    pid_t rank;   /* the task that it descends from */
    mask_id home; /* the CPUs set aside for that task */
    bool seated;
    unsigned samples;
    unsigned eager_samples; /* in a row, in which it has wanted a CPU for most of the time */
    int handicap;
};

/* What the threads of one step share. */
struct crew {
    const struct job_class *class;
    cpu_set_t cpus;
    enum standing standing;
    int64_t standing_since_ns;
    bool denied; /* the kernel has refused a level */
};

/* Brings the thread to the level that it should have now. */
void thread_settle(struct thread *thread, struct crew *crew);

/* Gives it back its own level, for good. */
void thread_release(struct thread *thread, const struct crew *crew);

/* Takes what the job has done to the thread's policy or nice value for its own level. */
void thread_observe(struct thread *thread, const struct crew *crew);

/* The level that a new thread, found at `seen`, would have had without us. */
struct setting thread_infer_own(struct setting seen, struct setting of_kin,
                                const struct crew *crew);

/* Reads its affinity, and its process's limits if asked to. */
void thread_check_bars(struct thread *thread, const struct crew *crew, bool limits);

/* Measures it, and follows any change of role, bar or own level. */
void thread_sample(struct thread *thread, struct crew *crew, int64_t now_ns);
bool thread_alive(const struct thread *thread);
