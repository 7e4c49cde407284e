/* Which source the settings call for, and where its daemon listens. */
#pragma once

#include "clocksync/source.h"

/* Where our own ptp4l listens, under run_dir. */
#define OWN_PTP4L_SOCKET "ptp4l"

struct choice {
    const struct source *source; /* NULL for "none" */
    const char *why;
    char socket[108];
    bool own_daemon;  /* our caller starts it, so at first it may be missing */
    bool provisional; /* a better source may yet appear */
};

struct choice choose_source(const struct clocksync_settings *settings);
