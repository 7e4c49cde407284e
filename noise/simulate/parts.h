/* Cuts some of the machine's nodes into parts, in each of which all CPUs have the same sources. */
#pragma once

#include "noise/simulate/model.h"

struct part {
    int64_t node, cpu; /* of its first CPU */
    int64_t end_node, end_cpu;
};

struct nodes {
    int64_t first, end;
};

/* Start with a part of zeros. Returns false after the last. */
bool part_next(const struct model *model, struct nodes nodes, struct part *part);
double part_size(const struct part *part);
