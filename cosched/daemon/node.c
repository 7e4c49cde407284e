#include "cosched/daemon/node.h"

#include "cosched/daemon/act/act.h"
#include "cosched/daemon/decide/decide.h"
#include "cosched/daemon/serve/serve.h"
#include "cosched/linux/clock.h"
#include "cosched/orders/kept.h"

#include <string.h>
#include <unistd.h>

#define PIECE_NS (10 * NS_PER_MS)
#define MOST_TO_WATCH                                                                              \
    (JOURNAL_STEPS - 32) /* a site's default must leave room for a class that acts */

bool node_start(struct node *node, bool expects_step)
{
    node->books = (struct books){&node->facts, &node->plan, .acts = &node->acts};
    return observe_start(&node->facts) && decide_start(&node->plan, expects_step, clock_now());
}

/* What our acts have come to is among the facts of the next pass. */
static void close_circle(struct node *node)
{
    struct facts *facts = &node->facts;

    node->is_outdated_by_acts = false;
    for (size_t i = 0; i < facts->step_count; i++) {
        const struct step_acts *acts = node->acts.steps[facts->steps[i]->slot];
        node->is_outdated_by_acts |=
            observe_outcome(facts->steps[i], acts->outcome, &acts->rebound);
    }
    if (!facts->agenda.flips && (!facts->sees || facts->attaching.number != node->plan.observer))
        observe_close_observer(facts);
}

static void pass(struct node *node, struct agenda agenda, struct caller *caller)
{
    observe(&node->facts, agenda, caller);
    decide(&node->plan, &node->facts);
    act(&node->acts, &node->plan, &node->facts);
    serve(&node->books);
    close_circle(node);
}

static struct agenda find_agenda(const struct node *node)
{
    int64_t now_ns = clock_now();
    struct agenda agenda = decide_agenda(&node->plan, now_ns);

    agenda.until_ns = ns_least(now_ns + PIECE_NS, node->plan.timetable.flip_ns);
    return agenda;
}

/* The plugin goes on when its connection closes, so that comes after the threads are restored. */
static void drop(struct node *node, const struct step *step)
{
    int plugin = node->books.steps[step->slot]->plugin;

    serve_remove_step(&node->books, step);
    act_remove_step(&node->acts, &node->facts, step);
    decide_remove_step(&node->plan, &node->facts, step);
    observe_remove_step(&node->facts, step);
    close(plugin);
    node->is_outdated_by_acts = true;
}

void node_pass(struct node *node, struct server *server, struct request *request)
{
    struct agenda agenda = find_agenda(node);

    if (request)
        request_prepare(request, &node->facts, &agenda);
    pass(node, agenda, request && request->is_about_caller ? &request->caller : NULL);
    if (request)
        server_answer(server, request, &node->books);
    for (size_t i = node->facts.step_count; i-- > 0;)
        if (node->books.steps[node->facts.steps[i]->slot]->is_refused)
            drop(node, node->facts.steps[i]);
}

void node_flip(struct node *node)
{
    while (clock_now() <= node->plan.timetable.boundary_ns)
        continue;
    pass(node, (struct agenda){.flips = true}, NULL);
}

/* A node has one clock, which its acting steps keep. Returns whether the policy names another. */
static bool keep_clock(const struct facts *facts, struct node_policy *policy)
{
    FOR_EACH_STEP (step, facts) {
        if (step_is_watched(step))
            continue;
        struct wire_clock wanted = kept_from_clock(policy);
        struct wire_clock kept = kept_from_clock(&step->terms.policy);
        kept_to_clock(&kept, policy);
        return memcmp(&wanted, &kept, sizeof(wanted)) != 0;
    }
    return false;
}

/* Each stage takes the step only if those before it have. */
static bool add_to_stages(struct node *node, const struct admission *admission, int plugin,
                          bool has_old_clock)
{
    int slot = act_find_slot(&node->acts);
    struct step *step = slot < 0 ? NULL : observe_add_step(&node->facts, admission, slot);
    bool is_planned = step && decide_add_step(&node->plan, &node->facts, step);
    bool is_journalled = is_planned && act_add_step(&node->acts, node->plan.steps[slot]);

    if (is_journalled && serve_add_step(&node->books, step, plugin, has_old_clock))
        return true;
    if (is_journalled)
        act_remove_step(&node->acts, &node->facts, step);
    if (is_planned)
        decide_remove_step(&node->plan, &node->facts, step);
    if (step)
        observe_remove_step(&node->facts, step);
    return false;
}

static bool may_have_class(const struct node *node, const struct job_class *class,
                           struct problem *problem)
{
    if (class_only_watches(class))
        return node->facts.step_count < MOST_TO_WATCH ||
               problem_set(problem, "coschedd watches no further step while it has %d",
                           MOST_TO_WATCH);
    return !*node->why_only_watches.text || problem_set(problem, "%s", node->why_only_watches.text);
}

void node_add_step(struct node *node, struct admission *admission, int plugin)
{
    bool has_old_clock = keep_clock(&node->facts, &admission->policy);
    struct problem problem;

    observe_suspensions(&node->facts);
    if (may_have_class(node, &admission->class, &problem) &&
        decide_admit(&node->plan, &node->facts, admission, &problem) &&
        observe_policy(&node->facts, &admission->policy, &problem) &&
        (add_to_stages(node, admission, plugin, has_old_clock) ||
         problem_set(&problem, "coschedd has no room for another step (at most %d)",
                     JOURNAL_STEPS)))
        return;
    admission_refuse(plugin, admission->job_id, WIRE_BLAME_NODE, problem.text);
    close(plugin);
}

void node_remove_step(struct node *node, const struct step *step)
{
    struct agenda agenda = find_agenda(node);

    agenda.looks = agenda.reviews = agenda.reads_stalls = agenda.reads_steal = true;
    do {
        pass(node, agenda, NULL);
        agenda.reads_stalls = agenda.reads_steal = false;
    } while (node->facts.sees && node->facts.stalls.cpus_left &&
             clock_now() < node->plan.timetable.flip_ns);
    drop(node, step);
}

/* No thread may be raised again, so this is no pass. */
void node_take_leave(struct node *node)
{
    if (!node->facts.step_count)
        return;
    observe(&node->facts, (struct agenda){.flips = true}, NULL);
    serve(&node->books);
    serve_farewell(&node->books);
}
