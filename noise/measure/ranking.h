/* The tasks of a step find out, through their folder, whose noise was the worst. */
#pragma once

#include <limits.h>
#include <stdint.h>

struct ranking {
    long seen, worse;     /* than this task's */
    char worst[NAME_MAX]; /* the name of that trace */
    double worst_fraction;
};

void ranking_enter(const char *folder, const char *name, double lost_fraction);

/* Waits until all have entered, or `enough` are worse, or none has entered for that long. */
struct ranking ranking_await(const char *folder, long tasks, long enough, int64_t patience_ns);

/* Once no task reads it any more. */
void ranking_remove(const char *folder);
