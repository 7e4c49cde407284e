/* Exclusive=yes: whether a job holds the whole node. */
#pragma once

#include "cosched/core/problem.h"
#include "cosched/wire/messages.h"

bool exclusive_check(const struct wire_join *join, struct problem *problem);
