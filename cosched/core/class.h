/* A class, and the level that it gives to each thread. */
#pragma once

#include "cosched/core/level.h"
#include "cosched/core/problem.h"
#include "cosched/core/role.h"
#include "cosched/core/schedule.h"

#define CLASS_NAME_SIZE 32

/* Holds no pointers, so that a step keeps its own copy whatever becomes of the policy. */
struct job_class {
    char name[CLASS_NAME_SIZE];
    struct level favored;
    struct level unfavored;
    struct schedule schedule;
    bool allows_noise;
};

/* Where a thread stands: its step may be paused, and it may be detached or barred itself. */
enum standing {
    STANDING_OUT,
    STANDING_WINDOW,
    STANDING_FAVORED
};

bool class_name_check(const char *name, struct problem *problem);
struct level class_level(const struct job_class *class, enum standing standing, enum role role);
