/* A class, and the level that it gives to each thread. */
#pragma once

#include "cosched/core/elastic.h"
#include "cosched/core/level.h"
#include "cosched/core/problem.h"
#include "cosched/core/role.h"

#define CLASS_NAME_SIZE 32
#define CLASS_DEFER_SIZE 256
#define CLASS_RECORDS_SIZE 256

enum balance {
    BALANCE_NO,
    BALANCE_UNIFORM,
    BALANCE_ADAPTIVE,
    BALANCE_KINDS
};
extern const char *const balance_names[BALANCE_KINDS];

/* What Isolate= moves off the job's CPUs. */
enum measure {
    MEASURE_DAEMONS,
    MEASURE_INTERRUPTS,
    MEASURE_WORKQUEUES,
    MEASURE_BLOCK,
    MEASURE_KINDS
};
extern const char *const measure_names[MEASURE_KINDS];

#define ALL_MEASURES ((1U << MEASURE_KINDS) - 1)

/* Holds no pointers, so that a step keeps its own copy whatever becomes of the policy. */
struct job_class {
    char name[CLASS_NAME_SIZE];
    struct level favored;
    struct level unfavored;
    struct schedule schedule;
    bool elastic;
    bool reserves; /* its windows hold the kernel's reserve */
    bool shrinks;  /* that reserve */
    bool lifts;    /* the throttling of real-time tasks, too */
    bool rescue;
    bool allows_noise;
    bool pin;
    enum balance balance;
    unsigned measures;                /* a bit for each */
    char defer[CLASS_DEFER_SIZE];     /* patterns of threads' names */
    char records[CLASS_RECORDS_SIZE]; /* the site's folder, or "" */
};

/* Where a thread stands: its step may be paused, and it may be detached or exempt itself. */
enum standing {
    STANDING_OUT,
    STANDING_WINDOW,
    STANDING_FAVORED
};

/* Favored=none: both levels are LEVEL_OWN, it has no window, and it changes nothing. */
static inline bool class_only_watches(const struct job_class *class)
{
    return class->favored.kind == LEVEL_OWN;
}

bool class_name_check(const char *name, struct problem *problem);
struct level class_level(const struct job_class *class, enum standing standing, enum role role);

/* What its windows add up to in each second, at least. */
int64_t class_floor(const struct job_class *class, int64_t stock_floor_ns, bool guard_is_shrunk);

/* Balance starts from the places that Pin would give. */
bool class_places_threads(const struct job_class *class);

/* The keys beside its levels and schedule, as a policy would set them; "" for all defaults. */
struct class_text {
    char text[128 + CLASS_DEFER_SIZE];
};
struct class_text class_format_extras(const struct job_class *class);

/* What a trial does not switch. */
struct class_text class_format_constants(bool pin, unsigned measures, unsigned balance, bool gc);
