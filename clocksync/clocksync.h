/*
 * Grid time: how far this node's clock is from the time source that all nodes share, and how
 * sure that is. Grid time is CLOCK_REALTIME minus the offset.
 *
 * Nothing here blocks, forks or logs, and nothing sets or slews a clock. Times are nanoseconds.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CLOCKSYNC_UNBOUNDED INT64_MAX

/* All strings are terminated and padded with zeros, so two settings compare with memcmp(). */
struct clocksync_settings {
    char source[8];         /* "auto", "ptp", "chrony", "kernel" or "none" */
    char ptp_interface[16]; /* if set, the caller runs clocksync_exec_ptp4l() in a child */
    char ptp_socket[108];   /* if set, the site's ptp4l */
    char chrony_socket[108];
    char run_dir[64]; /* for our own sockets; exists, and belongs to root */
    int32_t ptp_domain;
    int32_t ptp_master; /* nonzero on the host that serves time */
};

/* One instant on both of the kernel's clocks. */
struct instant {
    int64_t realtime_ns;
    int64_t monotonic_ns;
};

struct clocksync_reading {
    int64_t offset_ns; /* the best estimate, or 0 if there has never been one */
    int64_t error_ns;  /* bound on the estimate's error, or CLOCKSYNC_UNBOUNDED */
    bool settling;     /* unbounded only because the source has not had time to answer yet */
};

/* Static or owned by the clocksync, and valid until the next call on it. */
struct clocksync_description {
    const char *source;    /* the one in use, never "auto" */
    const char *why;       /* why that one */
    const char *reference; /* the grandmaster or server, or "" */
    const char *weakness;  /* the greatest part of `peak_error_ns`, with the remedy, or "" */
    int64_t peak_error_ns; /* that the bound reaches while all is well, or 0 if that is not known */
    const char *trouble;   /* what is wrong, with the remedy, or "" */
};

struct clocksync;

struct instant instant_now(void);

/* Returns NULL only for lack of memory or descriptors; any other fault is a reading's trouble. */
struct clocksync *clocksync_create(const struct clocksync_settings *settings, struct instant now);
void clocksync_destroy(struct clocksync *clock);

/* Readable when clocksync_receive() has work. The same descriptor for the clocksync's life. */
int clocksync_fd(const struct clocksync *clock);

/* Asks the source. Call every 0.5 to 1.5 s, and every 0.2 s while the error is unbounded. */
void clocksync_poll(struct clocksync *clock, struct instant now);
void clocksync_receive(struct clocksync *clock, struct instant now);

/* Cheap arithmetic with no system call, fit for the flip path. Notices steps of the clock. */
struct clocksync_reading clocksync_read(struct clocksync *clock, struct instant now);
struct clocksync_description clocksync_describe(struct clocksync *clock, struct instant now);

/* Whether one user of the clock may rely on it. Starts as all zeros. */
struct clocksync_gate {
    bool open;
    int64_t closed_until_ns; /* monotonic */
};

/* Closes at once when the error passes the limit, and opens again without flapping. */
bool clocksync_gate_update(struct clocksync_gate *gate, int64_t error_ns, int64_t limit_ns,
                           int64_t monotonic_ns);

/* The time stamps that our ptp4l would take from the interface. Software's need no other clock. */
enum clocksync_stamps {
    CLOCKSYNC_NO_STAMPS,
    CLOCKSYNC_SOFTWARE_STAMPS,
    CLOCKSYNC_HARDWARE_STAMPS
};
enum clocksync_stamps clocksync_stamps_of(const char *interface);

/*
 * Replaces this process with a free-running ptp4l on settings->ptp_interface, which writes only
 * its errors to stderr. Returns only on failure, with errno set.
 */
void clocksync_exec_ptp4l(const struct clocksync_settings *settings);
