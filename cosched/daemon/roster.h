/* The threads of one step: finding them, and acting on all of them. Times are monotonic. */
#pragma once

#include "cosched/daemon/thread.h"

#define ROSTER_MAX_THREADS (JOURNAL_THREADS / 2)

struct roster {
    struct journal *journal;
    struct journal_step *record;
    const struct journal *previous; /* of a daemon that died, or NULL */
    struct crew crew;
    enum wire_state first_state; /* of a process with no parent in the step */

    struct thread *threads; /* sorted by id */
    size_t count;
    size_t capacity;
    size_t next_sample;
    bool started;    /* the first scan is over */
    int scans_due;   /* ticks for which to go on looking */
    bool behind;     /* the last scan ran out of time */
    bool overflowed; /* or of room */
    bool unbound;    /* its threads have their own CPUs, whatever Pin says */
};

/* The first thread of the process or, if that has ended, another. */
struct thread *roster_find_process(const struct roster *roster, pid_t process);

/* Looks for new threads, if there may be any, until the deadline. */
void roster_scan(struct roster *roster, int64_t deadline_ns);

/* The kernel has handed out the ids after `from` up to `to`, and may have wrapped around. */
void roster_note_births(struct roster *roster, pid_t from, pid_t to);

/* Scans, and samples a share of the threads: each at least every 16 calls. */
void roster_tick(struct roster *roster, int64_t now_ns, int64_t deadline_ns);

void roster_set_standing(struct roster *roster, enum standing standing, int64_t now_ns);

void roster_set_unbound(struct roster *roster, bool unbound);

/* How long all threads have waited for a CPU since the last call: as sampled, or read afresh. */
int64_t roster_take_waits(struct roster *roster, bool afresh);

/* Whether the kernel allows the favored level, in the cgroup that the step really has. */
bool roster_probe(struct roster *roster);

/* Acts on a WIRE_QUERY, DETACH, ATTACH or HOLD, and returns the process's state. */
enum wire_state roster_serve(struct roster *roster, pid_t process, enum wire_type request);

void roster_release(struct roster *roster);

struct census {
    uint32_t threads, busy, detached, strayed, limited, pinned;
};

struct census roster_census(const struct roster *roster);
