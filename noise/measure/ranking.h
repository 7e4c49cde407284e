/* --keep-worst: the tasks of a step find out, through their folder, whose noise was the worst. */
#pragma once

#include <stdbool.h>

/* Waits up to a minute for the others, and then judges by those that it has seen. */
bool ranking_is_among_worst(const char *folder, const char *name, double lost_fraction, long tasks,
                            long keep);
