/* What a step's user is told, and when. Each cause is told once. */
#pragma once

#include "cosched/daemon/step.h"

/* Why the step is paused, or "". */
struct problem notices_pause_cause(const struct step *step, struct grid *grid);

/* Gives the verdict and any notices that are due. Returns false if the step has been refused. */
bool notices_review(struct step *step, struct grid *grid);

/* A step that ends without ever having joined is told why. */
void notices_end(struct step *step, struct grid *grid);
