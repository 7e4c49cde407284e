/* The command lines of the programs here. */
#pragma once

#include "cosched/core/problem.h"
#include "cosched/core/quantity.h"

/* Prints the problem and exits: with 2 for wrong usage, else with 1. */
_Noreturn void die(int status, const struct problem *problem);

/* Exits unless the option's value is a time in that range. A bare number is seconds. */
int64_t time_option(const char *name, const char *value, int64_t least_ns, int64_t most_ns);
int64_t number_option(const char *name, const char *value, int64_t least, int64_t most);
