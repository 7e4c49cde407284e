/* A bulk-synchronous job with one rank on each CPU, and its noise. Times are nanoseconds. */
#pragma once

#include "cosched/core/elastic.h"

#include <stddef.h>

#define MAX_SOURCES 258   /* with the daemon's own two */
#define MAX_WINDOWS 65536 /* later ones are not counted */

/* Work that has waited takes so much longer in a window, where the job still has a small share. */
#define WINDOW_PACE 1.02

enum kinds {
    HARD = 1,    /* no priority defers it */
    STAYING = 2, /* a window leaves it on its CPU */
    MOVING = 4,
    SOFT = STAYING | MOVING,
    BOTH = HARD | SOFT
};

/* For how long an elastic window stays open while work is left that could wait for the next. */
enum long_work {
    LONG_WORK_HELD, /* as the daemon has it; the others are for comparison */
    LONG_WORK_WHOLE,
    LONG_WORK_FLOOR,
    LONG_WORK_UNTIL_DONE
};

/* On each CPU that it strikes, independently. */
struct source {
    double gap;
    double length;
    bool poisson;
    enum kinds kind;
    double beat; /* if not 0, it comes only at multiples of this on the grid, on all CPUs alike */

    /* It strikes so many CPUs, from the first, on each of these nodes. */
    int64_t first_node, end_node, cpus;
};

enum pattern {
    PATTERN_GLOBAL,     /* Allreduce or barrier: all wait for all */
    PATTERN_BROADCAST,  /* each waits for its parent in a binomial tree */
    PATTERN_NEIGHBOURS, /* each waits for six others, in three dimensions */
};

/* Each rank computes for the grain, and then communicates, which itself takes `cost`. */
struct superstep {
    enum pattern pattern;
    double grain;
    double cost;
};

struct model {
    int64_t nodes;
    int64_t cpus;
    bool scheduled;
    struct schedule schedule;
    bool elastic;
    int64_t floor_ns; /* of its windows */
    enum long_work long_work;
    double skew; /* between the first node and the last; the others lie evenly between */
    size_t source_count;
    struct source sources[MAX_SOURCES]; /* the longest first */

    uint64_t random;
    int64_t draws; /* of how many CPUs meet so much noise: what extreme_delay() has cost */
    const struct source *longest_hit; /* in the last extreme_delay(), or NULL */
    int64_t windows;
    bool overflowed[MAX_WINDOWS]; /* some CPU did not once catch up in that window */
};

/* A favored span or a window of one node, in the job's time. */
struct stretch {
    bool favored;
    double start;
    double end;
    double least_end; /* of a window in which no work waits */
    double held_end;
};

struct stretch model_stretch(const struct model *model, double offset, double time);

double model_next_opening(const struct model *model, double offset, double time);

/* What follows a stretch that has ended then, which for a window may be early or late. */
struct stretch model_next(const struct model *model, double offset, struct stretch last,
                          double time);

/* Whether a node starts out holding long work back. */
bool model_holds(const struct model *model);

/* The latest end of a window whose work is so late. INFINITY if that work must be done now. */
double model_latest_end(const struct model *model, double offset, struct stretch window,
                        double late, bool holds);

/* The time for work that waits on one CPU, if it can spread. `mean` is that of the node's CPUs. */
double model_spread(double work, double longest_piece, double mean);

bool source_strikes(const struct source *source, int64_t node, int64_t cpu);
double model_offset(const struct model *model, int64_t index, int64_t count);
void model_count_window(struct model *model, int64_t index, bool overflowed);

/* step() returns the time at which the last rank is done. create() gives NULL without memory. */
struct engine {
    void *(*create)(struct model *model);
    double (*step)(void *state, const struct superstep *superstep);
};

/* Follows every CPU, so it is exact, and its cost grows with their number. */
extern const struct engine each_rank_engine;

/* Draws only the slowest CPU's delay. For global patterns alone, at any scale for the same cost. */
extern const struct engine slowest_rank_engine;
