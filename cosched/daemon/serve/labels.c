/*
 * Which causes have a label of their own in the node's metrics: those that have taken the most of
 * late. A cause that loses its label keeps its counter, and goes on from there if it wins one
 * again.
 */
#include "cosched/daemon/serve/parts.h"

#include <math.h>
#include <string.h>

#define HALF_LIFE_NS (600 * NS_PER_S)
#define MOST_HALVINGS 64
#define LEAD 2 /* so that two causes of like weight do not take turns */

static void fade(struct counters *counters, int64_t now_ns)
{
    int64_t halvings = now_ns / HALF_LIFE_NS - counters->faded_ns / HALF_LIFE_NS;

    counters->faded_ns = now_ns;
    for (int i = 1; halvings > 0 && i < COUNTED_CAUSES; i++)
        counters->causes[i].lately_ns *= ldexp(1, -(int)ns_least(halvings, MOST_HALVINGS));
}

/* A new cause takes the place of the least one that has never had a label. NULL if all have. */
static struct cause_counter *find(struct cause_counter *causes, int32_t kind, const char *name)
{
    struct cause_counter *least = NULL;

    for (struct cause_counter *cause = causes + 1; cause < causes + COUNTED_CAUSES; cause++) {
        if (cause->kind == kind && !strncmp(cause->name, name, sizeof(cause->name)))
            return cause;
        if (!cause->is_labelled && !cause->taken_ns &&
            (!least || cause->lately_ns < least->lately_ns))
            least = cause;
    }
    if (least) {
        least->kind = kind;
        least->lately_ns = 0;
        memcpy(least->name, name, sizeof(least->name));
    }
    return least;
}

static void contend(struct cause_counter *causes, struct cause_counter *contender)
{
    struct cause_counter *least = NULL;
    int labelled = 0;

    for (struct cause_counter *cause = causes + 1; cause < causes + COUNTED_CAUSES; cause++) {
        labelled += cause->is_labelled != 0;
        if (cause->is_labelled && (!least || cause->lately_ns < least->lately_ns))
            least = cause;
    }
    if (least && labelled >= LABELLED_CAUSES) {
        if (contender->lately_ns <= LEAD * least->lately_ns)
            return;
        least->is_labelled = false;
    }
    contender->is_labelled = true;
}

struct cause_counter *labels_choose(struct counters *counters, int32_t kind, const char *own_name,
                                    int64_t taken_ns, int64_t now_ns)
{
    char name[NOISE_NAME_SIZE] = "";

    fade(counters, now_ns);
    counters_name_cause(kind, own_name, name);
    struct cause_counter *cause =
        kind != NOISE_UNKNOWN && *name ? find(counters->causes, kind, name) : NULL;
    if (!cause)
        return counters->causes;
    cause->lately_ns += (double)taken_ns;
    if (!cause->is_labelled)
        contend(counters->causes, cause);
    return cause->is_labelled ? cause : counters->causes;
}
