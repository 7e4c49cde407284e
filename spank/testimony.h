/*
 * What each node says of a trial at the step's end, and the one line that follows from all of it.
 * srun works that out, or the first node if srun does not answer.
 */
#pragma once

#include "cosched/core/problem.h"
#include "cosched/core/trial.h"
#include "cosched/wire/messages.h"

struct testimony {
    struct trial_result result;
    struct wire_conduct conduct;
    int32_t counts;                  /* enum wire_counted */
    uint32_t is_wanted;              /* by the user, who is then also told why there is no result */
    uint32_t is_partial;             /* the job has ranks in another step, as under mpirun */
    uint32_t node_index, node_count; /* in its component */
    struct blocks blocks;
    char node_name[64], class_name[WIRE_NAME_SIZE], stayed_on[128];
};

/* Starts as all zeros. */
struct testimonies {
    uint32_t count, of_components, largest_component;
    bool overflowed, blocks_differ;
    struct testimony best, most_aside, most_lost, briefest;
};

/* Its strings need not be ended, nor printable. */
void testimonies_add(struct testimonies *all, const struct testimony *testimony);

/* Prints the line, if there is anything to tell. */
void testimonies_tell(const struct testimonies *all);
