/* In the daemon: the one plan that serves all steps which isolate. The clerk carries it out. */
#pragma once

#include "cosched/daemon/node.h"

/* Decides whether a new step is isolated. None that is loses that to it. */
void plan_admit(struct node *node, struct step *newcomer);

/* After a step has ended, or was switched off or on. */
void plan_review(struct node *node);

void plan_note_result(struct node *node, const struct isolation_result *result);
