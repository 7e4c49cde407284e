/* The longest delay among many CPUs, drawn without visiting each. */
#pragma once

#include "noise/simulate/parts.h"

/*
 * Each CPU of the nodes needs `work` of free time. Before that it has waited for `waited`, so noise
 * that began then may still be running. It starts at the grid time `from`. Sets `longest_hit` of
 * the model.
 */
double extreme_delay(struct model *model, enum kinds kinds, struct nodes nodes, double from,
                     double work, double waited);
