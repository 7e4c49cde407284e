#include "cosched/daemon/node.h"

#include "cosched/core/cpus.h"
#include "cosched/daemon/accounting.h"
#include "cosched/daemon/isolation/plan.h"
#include "cosched/daemon/log.h"
#include "cosched/daemon/notices.h"
#include "cosched/daemon/pin.h"
#include "cosched/wire/wire.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LONGEST_LEAD_NS (100 * NS_PER_US)
#define SCAN_BUDGET_NS (10 * NS_PER_MS)
#define CHORES_PER_SEARCH 3
#define CHORES_PER_ISOLATION 5
#define CHORES_PER_BLIND_SCAN 10 /* a process can take a name to protect without any fork */

static struct clerk_order standing_order(const struct node *node)
{
    struct clerk_order order = {.clock = node->grid.settings, .isolation = node->isolation};

    for (size_t i = 0; i < node->step_count; i++) {
        if (node->steps[i]->off.thrown)
            continue;
        memcpy(order.protect, node->policy.protect, sizeof(order.protect));
        CPU_OR(&order.cpus, &order.cpus, &node->steps[i]->admission.cpus);
    }
    return order;
}

static void order_clerk(struct node *node)
{
    struct clerk_order order = standing_order(node);
    clerk_order(&node->clerk, &order);
}

bool node_set_policy(struct node *node, const struct node_policy *policy, struct problem *problem)
{
    if (!grid_configure(&node->grid, policy, problem))
        return false;
    node->policy = *policy;
    order_clerk(node);
    return true;
}

struct load {
    int64_t runnable;
    pid_t last_id;
};

/* Zeros if it cannot be read. */
static struct load read_load(const struct node *node)
{
    char text[128] = ""; /* "0.20 0.18 0.12 1/80 11206" */
    char *slash = pread(node->loadavg_fd, text, sizeof(text) - 1, 0) > 0 ? strchr(text, '/') : NULL;
    const char *before = slash ? memrchr(text, ' ', slash - text) : NULL;
    const char *after = slash ? strchr(slash, ' ') : NULL;

    if (!before || !after)
        return (struct load){0};
    return (struct load){strtoll(before, NULL, 10), (pid_t)strtol(after, NULL, 10)};
}

/* While the kernel hands out no ids, no thread is born and no id is reused. */
static void note_births(struct node *node)
{
    pid_t id = read_load(node).last_id;

    if (id && id == node->last_id)
        return;
    for (size_t i = 0; i < node->step_count; i++)
        roster_note_births(&node->steps[i]->roster, node->last_id, id);
    node->last_id = id;
}

/* Each would cover the other's window. A class that never flips is like any plain job. */
static bool clash(const struct admission *a, const struct admission *b)
{
    return schedule_flips(&a->class.schedule) && schedule_flips(&b->class.schedule) &&
           !schedule_equal(&a->class.schedule, &b->class.schedule) &&
           cpus_overlap(&a->cpus, &b->cpus);
}

/* A batch script mostly waits for its steps, which must be free to choose another class. */
static bool gives_way(const struct admission *batch, const struct admission *other)
{
    return batch->step_id == WIRE_BATCH_STEP && batch->job_id == other->job_id;
}

static bool check_clashes(const struct node *node, const struct admission *later,
                          struct problem *problem)
{
    for (size_t i = 0; i < node->step_count; i++) {
        const struct admission *earlier = &node->steps[i]->admission;
        if (clash(earlier, later) && !gives_way(earlier, later) && !gives_way(later, earlier))
            return problem_set(
                problem,
                "class %s cannot share CPUs with step %s, whose class %s has another "
                "schedule",
                later->class.name, node->steps[i]->label, earlier->class.name);
    }
    return true;
}

static void review_displacement(struct node *node)
{
    for (size_t i = 0; i < node->step_count; i++) {
        struct step *step = node->steps[i];
        step->displaced = false;
        for (size_t j = 0; j < node->step_count; j++)
            step->displaced |= gives_way(&step->admission, &node->steps[j]->admission) &&
                               clash(&step->admission, &node->steps[j]->admission);
    }
}

static void advance(struct node *node, bool at_tick)
{
    bool clerk_has_work = false;

    for (size_t i = 0; i < node->step_count; i++)
        step_advance(node->steps[i], &node->grid);
    for (size_t i = 0; i < node->step_count; i++)
        clerk_has_work |= step_review_yield(node->steps[i], at_tick);
    if (clerk_has_work)
        order_clerk(node);
}

void node_add_step(struct node *node, const struct admission *admission, int fd)
{
    struct step *step = NULL;
    struct problem problem;

    note_births(node);
    if (check_clashes(node, admission, &problem) &&
        node_set_policy(node, &admission->policy, &problem))
        step = step_create(admission, fd, node->journal, node->previous, &problem);
    if (!step) {
        admission_refuse(fd, admission->job_id, WIRE_BLAME_NODE, problem.text);
        close(fd);
        return;
    }
    pin_tasks(step, node->steps, node->step_count);
    node->steps[node->step_count++] = step;
    accounting_count_detached(step, step->tallied_ns);
    plan_admit(node, step);
    review_displacement(node);
    advance(node, false);
    order_clerk(node);
    if (!notices_review(step, &node->grid))
        node_remove_step(node, step);
}

void node_remove_step(struct node *node, struct step *step)
{
    notices_end(step, &node->grid);
    accounting_book_waits(step, true);
    accounting_send(step);
    if (step->answered)
        log_line(LOG_INFO, "step %s leaves after %llu flips, favored for %.1f%% of %s", step->label,
                 (unsigned long long)step->flip_count, 100 * tally_favored_share(&step->tally),
                 duration_format(tally_total(&step->tally)).text);
    for (size_t i = 0; i < node->step_count; i++)
        if (node->steps[i] == step)
            node->steps[i] = node->steps[--node->step_count];
    step_destroy(step);
    plan_review(node);
    review_displacement(node);
    order_clerk(node);
}

static int64_t next_boundary(const struct node *node, bool with_lead)
{
    int64_t earliest_ns = INT64_MAX;

    for (size_t i = 0; i < node->step_count; i++) {
        const struct step *step = node->steps[i];
        /* Waking takes tens of microseconds, and differs between nodes; spinning does not. */
        int64_t lead_ns = with_lead ? step->admission.class.schedule.period_ns / 2000 : 0;
        int64_t at_ns =
            step->phase.next_ns - (lead_ns < LONGEST_LEAD_NS ? lead_ns : LONGEST_LEAD_NS);
        if (!step->pause && at_ns < earliest_ns)
            earliest_ns = at_ns;
    }
    return earliest_ns;
}

int64_t node_next_flip(const struct node *node)
{
    return next_boundary(node, true);
}

bool node_flip(struct node *node)
{
    bool wants_tick = false;
    int64_t boundary_ns = next_boundary(node, false);

    note_births(node);
    do
        grid_read(&node->grid);
    while (node->grid.now.monotonic_ns <= boundary_ns);
    advance(node, false);
    for (size_t i = 0; i < node->step_count; i++)
        wants_tick |= accounting_book_waits(node->steps[i], false);
    return wants_tick;
}

static void review_switches(struct node *node)
{
    struct off_switch of_node = node->step_count ? switch_read(0) : (struct off_switch){0};
    bool thrown = false;

    for (size_t i = 0; i < node->step_count; i++)
        thrown |= step_review_switch(node->steps[i], &of_node);
    if (thrown) {
        advance(node, false);
        plan_review(node);
        order_clerk(node);
    }
}

bool node_switch(struct node *node, uid_t uid, const struct wire_switch *request,
                 struct problem *problem)
{
    bool owner = false;

    for (size_t i = 0; i < node->step_count; i++)
        owner |= node->steps[i]->admission.uid == uid &&
                 node->steps[i]->admission.job_id == request->job_id;
    if (uid != 0) {
        struct off_switch now = switch_read(request->job_id);
        if (!owner)
            return problem_set(problem, "job %u has no co-scheduled step of yours on this node",
                               request->job_id);
        if (now.thrown && now.uid != uid)
            return request->off || problem_set(problem, "an administrator has switched job %u off",
                                               request->job_id);
        if (switch_set(request->job_id, request->off, uid, request->reason) < 0)
            return problem_set(problem, "cannot write to " WIRE_RUN_DIR ": %m");
    }
    note_births(node);
    review_switches(node);
    return true;
}

static int64_t scan_deadline(const struct node *node)
{
    int64_t deadline_ns = instant_now().monotonic_ns + SCAN_BUDGET_NS;
    int64_t flip_ns = node_next_flip(node);

    return flip_ns < deadline_ns ? flip_ns : deadline_ns;
}

static bool holds_a_cpu(const struct step *step, const struct thread *thread)
{
    return thread->role == ROLE_BUSY && thread->measured && !thread->bar &&
           thread->record->state == WIRE_ATTACHED &&
           level_is_realtime(step->admission.class.favored) &&
           (!step->pause || step->pause == PAUSE_CROWDED);
}

static void review_crowding(struct node *node, int64_t now_ns)
{
    static const cpu_set_t *masks[JOURNAL_THREADS];
    cpu_set_t crowded;
    size_t count = 0;

    for (size_t i = 0; i < node->step_count; i++) {
        const struct roster *roster = &node->steps[i]->roster;
        for (size_t j = 0; j < roster->count; j++)
            if (holds_a_cpu(node->steps[i], &roster->threads[j]))
                masks[count++] = &roster->threads[j].cpus;
    }
    role_find_crowding(masks, count, &crowded);
    for (size_t i = 0; CPU_COUNT(&crowded) && i < node->step_count; i++) {
        const struct roster *roster = &node->steps[i]->roster;
        for (size_t j = 0; j < roster->count; j++)
            if (holds_a_cpu(node->steps[i], &roster->threads[j]) &&
                cpus_overlap(&roster->threads[j].cpus, &crowded))
                step_found_crowded(node->steps[i], now_ns);
    }
}

void node_tick(struct node *node)
{
    int64_t now_ns = instant_now().monotonic_ns, deadline_ns = scan_deadline(node);

    note_births(node);
    for (size_t i = 0; i < node->step_count; i++)
        roster_tick(&node->steps[i]->roster, now_ns, deadline_ns);
    deadline_ns = scan_deadline(node);
    for (size_t i = 0; i < node->step_count; i++) {
        struct step *step = node->steps[i];
        accounting_count_detached(step, now_ns);
        accounting_book_waits(step, true);
        pin_review(step, node->steps, node->step_count, deadline_ns);
        balancing_tick(&step->balancing, &step->roster, &step->admission.topology);
    }
    review_crowding(node, now_ns);
    advance(node, true);
    for (size_t i = node->step_count; i-- > 0;)
        if (!notices_review(node->steps[i], &node->grid))
            node_remove_step(node, node->steps[i]);
}

/* Searching /proc is dear, and pointless if only the steps' busy threads and we are runnable. */
static bool others_are_runnable(const struct node *node)
{
    int64_t busy = 0;

    for (size_t i = 0; i < node->step_count; i++)
        busy += roster_census(&node->steps[i]->roster).busy;
    return busy && read_load(node).runnable > busy + 1;
}

void node_do_chores(struct node *node)
{
    review_switches(node); /* `cosched off` tells us at once, if it can get through */

    struct clerk_order order = standing_order(node);
    grid_poll(&node->grid);
    for (size_t i = 0; i < node->step_count; i++) {
        step_check_stepd(node->steps[i]);
        accounting_send(node->steps[i]);
    }
    node->chore_count++;
    order.scan = *order.protect && (node->last_id != node->id_at_chores ||
                                    node->chore_count % CHORES_PER_BLIND_SCAN == 0);
    order.starvation = node->chore_count % CHORES_PER_SEARCH == 0 && others_are_runnable(node)
                           ? STARVATION_SEARCH
                           : STARVATION_FOLLOW;
    order.isolate_again = node->chore_count % CHORES_PER_ISOLATION == 0;
    node->id_at_chores = node->last_id;
    clerk_order(&node->clerk, &order);
}

struct wire_process node_serve_process(struct node *node, pid_t pid, uid_t uid,
                                       enum wire_type request)
{
    struct wire_process reply = {wire_header(WIRE_PROCESS), .state = WIRE_OUTSIDE};
    int64_t grid_ns = grid_read(&node->grid);

    if (node->grid.now.monotonic_ns < node->rejoins_until_ns)
        reply.state = WIRE_UNKNOWN_YET;
    note_births(node);
    for (size_t i = 0; i < node->step_count; i++) {
        struct step *step = node->steps[i];
        if (uid != step->admission.uid && uid != 0)
            continue;
        /* Children born so far take the state that the process has had until now. */
        roster_scan(&step->roster, scan_deadline(node));
        enum wire_state state = roster_serve(&step->roster, pid, request);
        if (state != WIRE_OUTSIDE)
            reply.state = state;
        if (state == WIRE_OUTSIDE || state == WIRE_UNKNOWN_YET)
            continue;

        if (request != WIRE_QUERY)
            accounting_count_detached(step, node->grid.now.monotonic_ns);
        step->just_detached |= state != WIRE_ATTACHED;
        if (step->just_detached && step_review_yield(step, false))
            order_clerk(node);
        if (!schedule_flips(&step->admission.class.schedule))
            break;
        struct span window = schedule_span(&step->admission.class.schedule, grid_ns);
        if (window.favored)
            window = schedule_span(&step->admission.class.schedule, window.end_ns);
        reply.window_start_ns = window.start_ns + node->grid.reading.offset_ns;
        reply.window_end_ns = window.end_ns + node->grid.reading.offset_ns;
        break;
    }
    return reply;
}

bool node_take_efforts(struct node *node, pid_t pid, uid_t uid, int fd)
{
    note_births(node);
    for (size_t i = 0; i < node->step_count; i++) {
        struct step *step = node->steps[i];
        if (uid != step->admission.uid || !step->admission.class.balance)
            continue;
        roster_scan(&step->roster, scan_deadline(node));
        if (roster_find_process(&step->roster, pid))
            return balancing_add_rank(&step->balancing, pid, fd);
    }
    return false;
}
