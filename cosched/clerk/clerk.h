/*
 * The clerk is a child of the daemon that does for it whatever can block or fork: it has steps
 * admitted and isolated, lowers their groups' weights, shrinks the kernel's reserve, protects
 * system threads, and keeps ptp4l running and the observer attached.
 */
#pragma once

#include "cosched/orders/orders.h"

/* Returns when the daemon has gone. */
void clerk_work(struct journal *journal, char *policy_path, int daemon_fd, int listen_fd);

/* The processes that a piece of work takes, however little time it has. */
#define CLERK_LEAST_WORK 16

/* Keeps the threads that Protect names raised, and no others. Starts as all zeros. */
struct protection {
    char patterns[sizeof(((struct order *)0)->protect)];
    pid_t owners[JOURNAL_PROTECTED];
    size_t turn;
    struct id_list due; /* processes to look at */
    struct process_walk walk;
};

void protect_follow_policy(struct protection *protection, struct journal *journal,
                           const char *patterns);

/* What does not fit before that monotonic time is left for the next call. */
void protect_follow_changes(struct protection *protection, struct journal *journal,
                            const struct changes *changes, int64_t until_ns);

/* Our own ptp4l. Starts as all zeros. */
struct ptp4l {
    struct clocksync_settings settings;
    pid_t pid;     /* 0 while none runs */
    int output_fd; /* valid while one runs; readable when ptp4l_hear() has work */
    int64_t started_ns;
    int64_t pause_ns; /* between starts; grows while it keeps failing */
    struct problem last_words;
};

/* Starts, restarts or stops it, as the settings require. Call at least once a second. */
void ptp4l_tend(struct ptp4l *ptp4l, const struct clocksync_settings *settings);

/* Returns true, with the cause, when it has exited. */
bool ptp4l_hear(struct ptp4l *ptp4l, struct problem *cause);

#define ATTACHER_PATIENCE_S 5

/* cosched-attach. Starts as all zeros. Each function may send the daemon NEWS_OBSERVER. */
struct attacher {
    unsigned number;     /* of the last order */
    pid_t pid;           /* 0 while none runs */
    int fd;              /* valid while one runs; readable when attacher_hear() has work */
    int64_t deadline_ns; /* 0 unless its answer is awaited */
    bool rests;          /* as it was last told */
    struct id_list dying;
};

void attacher_obey(struct attacher *attacher, struct observer_order order, int daemon_fd);
void attacher_hear(struct attacher *attacher, int daemon_fd);

/* Call when a child has ended or stopped, and when patience, given as for poll(), has run out. */
void attacher_tend(struct attacher *attacher, int daemon_fd);
int attacher_patience_ms(const struct attacher *attacher);
