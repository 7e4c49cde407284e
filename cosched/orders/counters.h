/*
 * The node's counters, for its metrics. They lie in a file that each daemon maps, so they go on
 * across steps and daemons until the node reboots. No counter ever goes back.
 */
#pragma once

#include "cosched/wire/wire.h"

#define COUNTERS_PATH RUN_DIR "/counters"

/* The first class and the first cause have no name, and take whatever has no place of its own. */
#define COUNTED_CLASSES 16
#define COUNTED_CAUSES 256
#define LABELLED_CAUSES 24 /* at a time */
#define COUNTED_BLAMES (WIRE_BLAME_CORES + 1)

enum count {
    COUNT_ADMITTED,
    COUNT_REJOINED,
    COUNT_WINDOWS,
    COUNT_OVERFLOWED,
    COUNT_RESCUES,
    COUNT_WINDOW_NS, /* this and the rest are times */
    COUNT_HELD_UP_NS,
    COUNT_OBSERVED_NS,
    COUNT_STALLED_NS,
    COUNT_RANKS_NS,
    COUNT_TAKEN_NS,
    COUNT_SPENT_NS,                               /* by enum use */
    COUNT_PAUSED_NS = COUNT_SPENT_NS + WIRE_USES, /* by enum wire_pause */
    COUNTS = COUNT_PAUSED_NS + WIRE_PAUSES
};

/* Sums are doubles, since the nanoseconds of 384 ranks would overflow an integer within a year. */
struct class_counters {
    _Atomic uint32_t is_named; /* set last, for a reader and for a daemon that is killed */
    char name[WIRE_NAME_SIZE];
    double counts[COUNTS];
};

struct cause_counter {
    _Atomic uint32_t is_labelled;
    int32_t kind;
    char name[NOISE_NAME_SIZE];
    double taken_ns;  /* while it was labelled */
    double lately_ns; /* labelled or not, and fading */
};

struct counters {
    uint64_t layout;
    int64_t faded_ns; /* monotonic */
    _Atomic uint64_t refused[COUNTED_BLAMES];
    struct class_counters classes[COUNTED_CLASSES];
    struct cause_counter causes[COUNTED_CAUSES];
};

/* Those of the file that this process has mapped. Until it has, nobody else sees them. */
struct counters *counters_mapped(void);

/* For the daemon, before its loop. A damaged file is replaced. A failure is only logged. */
void counters_open(const char *path);

/* For a helper of the daemon. False if there is no sound file. */
bool counters_attach(const char *path);

/* The one count that any of those processes may add to. The others are the daemon's. */
void counters_add_refusal(enum wire_blame blame);

/* Gives zeros if there is no file yet. False if it is damaged, or not the caller's to read. */
bool counters_read(const char *path, struct counters *copy);

/* Metrics are read by others than a step's user, who has chosen the names of its threads. */
void counters_name_cause(int32_t kind, const char *own_name, char name[NOISE_NAME_SIZE]);
