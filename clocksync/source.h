/* The one interface behind which each source of time sits. */
#pragma once

#include "clocksync/chrony.h"
#include "clocksync/finding.h"
#include "clocksync/link.h"
#include "clocksync/ptp.h"

/* What a source works on. A round is one ask() and the replies to it. */
struct inquiry {
    const struct clocksync_settings *settings;
    struct link link;
    struct phc phc;
    uint16_t sequence; /* of the round */
    uint8_t transport; /* PTP's transportSpecific, which is found by trying */
    int patience;      /* with that value, in rounds without an answer */
    struct finding finding;

    /* Zeroed at the start, and whenever the system clock steps. */
    union {
        struct {
            struct ptp_status status;
            struct ptp_history history;
        } ptp;
        struct {
            int64_t asked_ns; /* monotonic */
            struct chrony_status status;
            struct chrony_history history;
        } chrony;
    } memory;
};

struct source {
    const char *name;
    const char *daemon;  /* at the other end of the link, or NULL if it needs none */
    const char *silent;  /* the trouble when that daemon does not answer */
    int64_t patience_ns; /* how long a healthy source may take to give a bound */

    void (*ask)(struct inquiry *inquiry, struct instant now);

    /* Takes one reply from the daemon, and returns whether it ends the round. */
    bool (*hear)(struct inquiry *inquiry, const uint8_t *reply, size_t size, struct instant now);
};

extern const struct source chrony_source;
extern const struct source kernel_source;
extern const struct source ptp_source;
