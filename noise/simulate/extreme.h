/* The longest delay among many CPUs, drawn without visiting each. */
#pragma once

#include "noise/simulate/parts.h"

enum kinds {
    HARD = 1,
    SOFT = 2,
    BOTH = HARD | SOFT
};

/*
 * Each CPU of the nodes needs `work` of free time. Before that it has waited for `waited`, so noise
 * that began then may still be running. It starts at the grid time `from`.
 */
double extreme_delay(struct model *model, enum kinds kinds, struct nodes nodes, double from,
                     double work, double waited);
