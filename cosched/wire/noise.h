/*
 * What has kept one step's ranks from their CPUs, on one node. A stall is a time in which a rank
 * wanted a CPU and something else had it. A brief one is only added up, and the others are timed.
 * Instants are grid time.
 */
#pragma once

#include <stdint.h>

#define NOISE_NAME_SIZE 64
#define NOISE_CAUSES 32
#define NOISE_PROGRAMS 4
#define NOISE_SLOTS 128
#define NOISE_LONGEST 64
#define NOISE_SECONDS 64
#define NOISE_STALLS 4096
#define NOISE_RANKS 1024
#define NOISE_GRAINS 12 /* bin N has those below 4 to the N + 1 microseconds, and the last all */
#define NOISE_NO_RANK UINT16_MAX
#define NOISE_TOLD_NS 10000000000LL /* a watched step of this length ends with a line */

enum noise_kind {
    NOISE_UNKNOWN, /* tasks that ended before they were named, and causes that found no room */
    NOISE_SERVICE, /* a systemd unit */
    NOISE_SCRIPT,  /* what slurmd, cron or sshd has started */
    NOISE_PROCESS, /* a long-lived process outside any unit, with its descendants */
    NOISE_KERNEL_THREAD,
    NOISE_INTERRUPT,
    NOISE_TICK,
    NOISE_STEAL,
    NOISE_HELPER, /* a thread of the same job */
    NOISE_COSCHED,
    NOISE_JOB, /* another, as is the next */
    NOISE_USER,
    NOISE_KINDS
};

/* The tasks of one name. */
struct noise_program {
    char name[16];
    int64_t taken_ns;
};

struct noise_cause {
    char name[NOISE_NAME_SIZE];
    char unit[NOISE_NAME_SIZE]; /* or "" */
    int32_t kind;
    int64_t taken_ns;           /* from all ranks together */
    int64_t least_ns;           /* from the rank that lost the least, second by second */
    int64_t realtime_ns;        /* a part of taken_ns, which no class would defer */
    int64_t stalls, stalled_ns; /* the timed ones, with those that overlap as one */
    int64_t briefs, brief_ns;   /* of all ranks together; a part of taken_ns */

    /* A spell is a run of seconds in each of which it took a millisecond or more. */
    int64_t spells, spells_ns;
    int64_t first_spell_ns, last_spell_ns; /* their starts */
    int64_t active_until_ns;

    struct noise_program programs[NOISE_PROGRAMS]; /* that have taken the most, in that order */
};

struct noise_sums {
    int64_t seen_ns;   /* in which it had ranks that ran, and the observer was attached */
    int64_t ranks_ns;  /* that time, for each of those ranks */
    int64_t asleep_ns; /* a part of that */
    int64_t taken_ns, least_ns, stalled_ns;  /* as for a cause */
    struct noise_cause causes[NOISE_CAUSES]; /* in no order; a vacant one has no name */
};

struct noise_stall {
    uint32_t at_us; /* into its second, which it does not outlast */
    uint32_t length_us;
    uint16_t rank; /* an index into the profile's, or NOISE_NO_RANK */
    uint8_t cause;
    uint8_t second; /* an index into the sample's */
};

/* Of a rank that runs under the word "profile". */
struct noise_rank {
    int32_t number;
    float computing;          /* the share of its time outside MPI's waiting calls */
    float taken_s, elapsed_s; /* since MPI_Init */
};

struct noise_grain {
    float count, seconds; /* of the computing between two collectives */
};

struct noise_detail {
    int64_t unsynchronized_ns; /* a part of seen_ns */
    int64_t tick_period_ns, tick_phase_ns;

    /* From the step's start. Slots grow as the step goes on. */
    int64_t start_ns, slot_ns;
    struct noise_slot {
        float lost_s; /* the timed stalls as one, and a mean rank's brief ones */
        float lead_s; /* of its chief cause over the others */
        uint32_t cause;
    } slots[NOISE_SLOTS];

    struct noise_long_stall {
        int64_t at_ns, length_ns;
        uint16_t rank, cause;
    } longest[NOISE_LONGEST]; /* the longest first; vacant ones have no length */

    /* Every timed stall of the seconds with the lowest draws, as far as there is room. */
    int64_t seconds[NOISE_SECONDS]; /* 0 where vacant */
    uint32_t draw_limit;            /* 0, or the least draw of a second that has been left out */
    uint32_t stall_count;
    struct noise_stall stalls[NOISE_STALLS];

    /* The counts and grains are those of the rank that computes the most. */
    int64_t profile_start_ns, profile_ns, waits;
    struct noise_grain grains[NOISE_GRAINS];
    uint32_t rank_count, paced_by;
    struct noise_rank ranks[NOISE_RANKS];
};
