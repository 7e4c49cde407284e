#include "cosched/daemon/status.h"

#include "cosched/daemon/notices.h"
#include "cosched/wire/wire.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

bool status_send_node(struct node *node, int fd)
{
    struct wire_node status = {wire_header(WIRE_NODE), .daemon_pid = getpid(),
                               .guard_pid = node->guard.pid, .clerk_pid = node->clerk.pid};

    grid_describe(&node->grid, &status);
    status.isolated_cpus = node->isolation.jobs;
    status.system_cpus = node->isolation.system;
    snprintf(status.unmoved, sizeof(status.unmoved), "%s", node->unmoved.text);
    return wire_send(fd, &status, sizeof(status)) == 0;
}

/* A step keeps its place in the journal, so a reader misses none when others end. */
static int32_t cursor_of(const struct node *node, const struct step *step)
{
    return (int32_t)(step->roster.record - node->journal->steps) + 1;
}

static void describe(struct node *node, const struct step *step, struct wire_step *status)
{
    struct census census = roster_census(&step->roster);

    status->cursor = cursor_of(node, step);
    status->job_id = step->admission.job_id;
    status->step_id = step->admission.step_id;
    status->uid = step->admission.uid;
    status->threads = census.threads;
    status->busy_threads = census.busy;
    status->detached_threads = census.detached;
    status->barred_threads = census.strayed + census.limited;
    snprintf(status->class_name, sizeof(status->class_name), "%s", step->admission.class.name);
    snprintf(status->state, sizeof(status->state), "%s",
             step->pause           ? "paused"
             : step->phase.favored ? "favored"
                                   : "window");
    snprintf(status->reason, sizeof(status->reason), "%s",
             notices_pause_cause(step, &node->grid).text);
    status->pin = step->admission.class.pin;
    status->measures = step->admission.class.measures;
    status->balance = step->admission.class.balance;
    status->isolated = step->isolated && !step->roster.unbound;
    status->pinned_threads = census.pinned;
    status->balanced_ranks = step->balancing.count;
    status->balance_changes = step->balancing.balancer.changes;
    status->balance_retreats = step->balancing.balancer.retreats;
    memcpy(status->spent_ns, step->tally.spent_ns, sizeof(status->spent_ns));
    status->flip_count = step->flip_count;
    memcpy(status->flips, step->flips, sizeof(status->flips));
}

bool status_send_step(struct node *node, int fd, uid_t uid, int32_t cursor)
{
    struct wire_step status = {.header = wire_header(WIRE_STEP)};
    const struct step *next = NULL;

    for (size_t i = 0; i < node->step_count; i++) {
        const struct step *step = node->steps[i];
        if ((uid == 0 || uid == step->admission.uid) && cursor_of(node, step) > cursor &&
            (!next || cursor_of(node, step) < cursor_of(node, next)))
            next = step;
    }
    if (next)
        describe(node, next, &status);
    return wire_send(fd, &status, sizeof(status)) == 0;
}

static enum wire_why explain(const struct step *step, const struct thread *thread)
{
    if (step->pause)
        return WIRE_WHY_PAUSED;
    if (thread->record->state != WIRE_ATTACHED)
        return WIRE_WHY_DETACHED;
    if (thread->bar)
        return thread->bar == BAR_STRAYED ? WIRE_WHY_STRAYED : WIRE_WHY_LIMITED;
    if (!step->phase.favored)
        return WIRE_WHY_WINDOW;
    if (thread->handicap && thread->level.kind == LEVEL_NICE)
        return WIRE_WHY_LIGHT;
    return thread->role == ROLE_BUSY ? WIRE_WHY_BUSY : WIRE_WHY_HELPER;
}

bool status_send_threads(const struct node *node, int fd, uid_t uid,
                         const struct wire_get_threads *request)
{
    struct wire_threads page = {.header = wire_header(WIRE_THREADS)};

    for (size_t i = 0; i < node->step_count; i++) {
        const struct step *step = node->steps[i];
        if (cursor_of(node, step) != request->cursor || (uid != 0 && uid != step->admission.uid))
            continue;
        for (size_t j = 0; j < step->roster.count && page.count < WIRE_MAX_THREADS; j++) {
            const struct thread *thread = &step->roster.threads[j];
            struct level level = thread->level.kind == LEVEL_OWN
                                     ? setting_level(thread->record->own)
                                     : thread->level;
            if (thread->tid <= request->after || thread->gone)
                continue;
            struct effort effort = balancing_effort(&step->balancing, thread->tid);
            float elapsed_ns = effort.elapsed_ns ? (float)effort.elapsed_ns : 1;
            page.threads[page.count++] =
                (struct wire_thread){thread->tid,
                                     thread->process,
                                     level.kind,
                                     level.value,
                                     explain(step, thread),
                                     (float)effort.computed_ns / elapsed_ns,
                                     (float)effort.waited_ns / elapsed_ns};
        }
    }
    return wire_send(fd, &page, sizeof(page)) == 0;
}
