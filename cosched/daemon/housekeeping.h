/* What is done once a second, and in a window wherever the schedules have one. */
#pragma once

#include "cosched/daemon/node.h"

struct housekeeping {
    unsigned rounds;
    int64_t asked_ns; /* monotonic: the first round that the clerk has not answered, or 0 */
};

/* How far into each second of grid time. */
int64_t housekeeping_position(const struct node *node, int64_t grid_ns);

/* Returns false if the clerk is stuck. */
bool housekeeping_do(struct housekeeping *housekeeping, struct node *node);
void housekeeping_hear_clerk(struct housekeeping *housekeeping, struct node *node,
                             const struct starved *starved);
