/* Before and after the loop, where the daemon may block and fork. */
#pragma once

#include "cosched/daemon/node.h"

/* Undoes the journal, if there is one, of a daemon and a guard that died together. */
void life_recover(struct node *node, struct journal *previous);

/* Opens the control socket, which the clerk alone keeps. */
bool life_start_helpers(struct helpers *helpers, int lock_fd, const char *policy_path,
                        struct problem *problem);

/* Leaves the node as we found it. Unless it is for good, the steps start another daemon. */
void life_finish(struct node *node, bool for_good);
