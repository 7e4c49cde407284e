/* Keeping our own ptp4l running. */
#pragma once

#include "clocksync/clocksync.h"
#include "cosched/core/problem.h"

#include <sys/types.h>

/* Starts as all zeros. */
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
