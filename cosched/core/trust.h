#pragma once

#include "cosched/core/problem.h"

/* Whether no one but root can change the file, or what any part of its path leads to. */
bool trust_path(const char *path, struct problem *problem);
