#include "noise/measure/causes.h"

#include "cosched/core/quantity.h"

#include <ctype.h>
#include <string.h>

#define MAX_SUSPECTS 32
#define MAX_NESTING 4
#define TASK_WEIGHT 4 /* so that a brief task is blamed, and not the interrupt that woke it */
#define ENTRY_COST_NS (50 * NS_PER_US) /* no tracepoint sees the way into the kernel and out */

struct review {
    struct causes *causes;
    struct recording *recording;
    size_t next; /* the detour whose suspects these are */
    int suspect_count;
    struct {
        int cause;
        int weight;
        int64_t took_ns;
    } suspects[MAX_SUSPECTS];
};

static int number_of(struct causes *causes, const struct event *event)
{
    bool is_task = event->type == EVENT_SWITCH;
    struct cause cause = {!is_task           ? "interrupt"
                          : event->in_kernel ? "kernel-thread"
                                             : "process",
                          is_task && !event->realtime, event->pid, "?"};

    for (size_t i = 0; event->name[i]; i++)
        cause.name[i] = isprint((unsigned char)event->name[i]) ? event->name[i] : '?';
    for (int i = 0; i < causes->count; i++) {
        const struct cause *known = &causes->list[i];
        if (known->deferrable == cause.deferrable && !strcmp(known->name, cause.name) &&
            !strcmp(known->kind, cause.kind))
            return i + 1;
    }
    if (causes->count == MAX_CAUSES)
        return 0;
    causes->list[causes->count] = cause;
    return ++causes->count;
}

/* A long detour with just a tick in it is not the tick's doing, but the hypervisor's, say. */
static void judge(struct review *review)
{
    struct detour *detour = &review->recording->detours[review->next++];
    int64_t explained_ns = 0, most_ns = 0;

    for (int i = 0; i < review->suspect_count; i++) {
        explained_ns += review->suspects[i].took_ns;
        if (review->suspects[i].took_ns * review->suspects[i].weight > most_ns) {
            most_ns = review->suspects[i].took_ns * review->suspects[i].weight;
            detour->cause = review->suspects[i].cause;
        }
    }
    if (detour->length > 2 * explained_ns + ENTRY_COST_NS)
        detour->cause = 0;
    review->suspect_count = 0;
}

/* The event's subject had the CPU until then. Such times come in the order of their ends. */
static void accuse(struct review *review, const struct event *event, int64_t from_ns, int64_t to_ns)
{
    const struct recording *recording = review->recording;
    const struct detour *detours = recording->detours;
    int64_t middle_ns = from_ns + (to_ns - from_ns) / 2 - recording->start_raw_ns;
    /* A quantum's row has its excess alone, which may lie anywhere in it. */
    int64_t extra_ns = recording->method->quantum_ns ? (int64_t)recording->resolution_ns : 0;

    while (review->next < recording->count &&
           detours[review->next].start + detours[review->next].length + extra_ns < middle_ns)
        judge(review);
    if (review->next == recording->count || middle_ns < detours[review->next].start)
        return;

    int cause = number_of(review->causes, event), i = 0;
    while (i < review->suspect_count && review->suspects[i].cause != cause)
        i++;
    if (i == MAX_SUSPECTS)
        return;
    if (i == review->suspect_count) {
        review->suspects[review->suspect_count++].cause = cause;
        review->suspects[i].weight = event->type == EVENT_SWITCH ? TASK_WEIGHT : 1;
        review->suspects[i].took_ns = 0;
    }
    review->suspects[i].took_ns += to_ns - from_ns;
}

void causes_assign(struct causes *causes, struct recording *recording, struct tracer *tracer)
{
    struct review review = {.causes = causes, .recording = recording};
    struct event event, entered[MAX_NESTING];
    int64_t switched_ns = 0;
    int depth = 0;

    while (review.next < recording->count && tracer_next(tracer, &event)) {
        if (event.type == EVENT_SWITCH) {
            if (event.tid != recording->tid && switched_ns)
                accuse(&review, &event, switched_ns, event.raw_ns);
            switched_ns = event.raw_ns;
            depth = 0;
        } else if (event.type == EVENT_INTERRUPT && depth < MAX_NESTING) {
            entered[depth++] = event;
        } else if (event.type == EVENT_RETURN && depth > 0) {
            depth--;
            accuse(&review, &entered[depth], entered[depth].raw_ns, event.raw_ns);
        }
    }
    if (review.next < recording->count)
        judge(&review);
}
