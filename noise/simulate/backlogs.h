/* The deferred work on the worst of many nodes' CPUs: one backlog for each age. */
#pragma once

#include "noise/simulate/extreme.h"

#define MAX_BACKLOGS 32

struct backlogs {
    struct model *model, *pooled;
    struct nodes nodes;
    double load;   /* of the worst CPU */
    bool piles_up; /* on every node alike, so that the oldest stands for all */
    double closed; /* the last window, on most nodes */
    int count;
    struct backlog {
        double work, late;
    } all[MAX_BACKLOGS]; /* the oldest first */
};

/* The same machine with one CPU a node, which has the mean of the work that can spread. */
void backlogs_pool(struct model *pooled, const struct model *model);

void backlogs_start(struct backlogs *backlogs, struct model *model, struct model *pooled,
                    struct nodes nodes);
void backlogs_add(struct backlogs *backlogs, double work, double late);

/* Returns when the last node is done with the window, and whether its nominal length is too short.
 */
double backlogs_drain(struct backlogs *backlogs, double offset, struct stretch window,
                      bool *overflows);
