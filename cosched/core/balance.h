/*
 * The heuristics of Balance=: from what ranks have measured to where they should run and how much
 * they should weigh. Pure functions; the hook measures, and the daemon acts.
 */
#pragma once

#include "cosched/core/class.h"
#include "cosched/core/placement.h"

#define BALANCE_MAX_RANKS 1024
#define BALANCE_MAX_HANDICAP 8

/* A rank's totals since MPI_Init. */
struct effort {
    int64_t elapsed_ns;
    int64_t computed_ns; /* CPU time outside MPI's waiting calls */
    int64_t waited_ns;   /* elapsed inside them */
    int64_t calls;
};

struct assignment {
    int cpu;
    int handicap; /* added to its nice value */
};

struct balance_rank {
    struct effort effort;
    struct assignment now;

    /* The heuristics' own. They start as zeros. */
    struct effort reviewed;
    struct assignment before;
    double load; /* the share of its time that it computes */
};

/* Starts as all zeros. */
struct balancer {
    int doubts;         /* reviews in a row that have found something better */
    int trial;          /* reviews left until a change is judged */
    int rest;           /* reviews left until another may be tried */
    double pace_before; /* MPI calls a second */
    double pace_since;
    unsigned failures; /* in a row */
    unsigned changes;
    unsigned retreats;
};

/*
 * Call at a steady rate. It waits until every rank's effort has advanced, and returns true if it
 * has changed an assignment. Ranks get only CPUs among `cpus` in the NUMA node where they are.
 */
bool balance_review(struct balancer *balancer, enum balance heuristic,
                    const struct topology *topology, const cpu_set_t *cpus,
                    struct balance_rank *ranks, size_t count);
