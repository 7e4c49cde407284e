/* The parts of cosched-admit. */
#pragma once

#include "cosched/orders/orders.h"

/* Exclusive=yes: whether the job holds the whole node. */
bool exclusive_check(const struct wire_join *join, enum wire_blame *blame, struct problem *problem);

/* Finds what the daemon needs to know of the step's place. The admission has its class by now. */
bool describe_step(const struct wire_join *join, pid_t stepd, struct admission *admission,
                   struct problem *problem);

/* Where slurmd runs, which tells the specialized cores. */
cpu_set_t describe_slurmd(const struct wire_join *join);
