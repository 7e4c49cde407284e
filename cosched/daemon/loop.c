#include "cosched/daemon/loop.h"

#include "cosched/daemon/decide/decide.h"
#include "cosched/daemon/serve/serve.h"
#include "cosched/linux/clock.h"
#include "cosched/linux/log.h"
#include "cosched/linux/process.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#define CLEARANCE_NS (100 * NS_PER_US) /* a pass so close before a flip would make it late */
#define RESUME_NS (50 * NS_PER_MS)     /* for clients who have overspent */
#define IDLE_GRACE_NS (2 * NS_PER_S)   /* with nothing real-time, the guard need not be hasty */
#define LINGER_NS (10 * NS_PER_S)

/* A job can cause events at any rate, as by renaming a thread, so they get one part in so many. */
#define EVENTS_SHARE 4
#define EVENTS_BURST_NS (500 * NS_PER_MS)
#define WAKING_NS (20 * NS_PER_US) /* what a pass costs before it has begun */
#define SHORTEST_DEAFNESS_NS NS_PER_MS

enum {
    SOURCE_SIGNAL,
    SOURCE_OBSERVER,
    SOURCE_CLERK,
    SOURCE_CLOCK,
    SOURCE_SERVER,
    SOURCE_FIRST_STEP
};

struct loop {
    struct node *node;
    struct server *server;
    int signal_fd;
    bool on_demand;
    int64_t used_ns;   /* when there last was a step */
    int64_t looked_ns; /* for an upgrade */
    int64_t resume_ns; /* of the server */
    struct bucket events;
    int64_t deaf_until_ns; /* to the observer, whose events any pass still reads; or 0 */
    enum loop_end end;
};

static void lose_child(struct loop *loop, const char *what)
{
    log_line(LOG_ERR, "%s; the daemon restores every thread and exits", what);
    loop->end = LOOP_CHILD_LOST;
}

static void hear_signal(struct loop *loop)
{
    struct signalfd_siginfo info;

    if (read(loop->signal_fd, &info, sizeof(info)) != sizeof(info))
        return;
    if (info.ssi_signo != SIGCHLD)
        loop->end = LOOP_TOLD;
    else if (helpers_lost(&loop->node->acts.helpers))
        loop->end = LOOP_CHILD_LOST;
}

/* For cosched doctor, whose policy may be a draft, and so must not touch a clock that is in use. */
static void measure_clock(struct loop *loop, const struct node_policy *policy, int plugin)
{
    struct facts *facts = &loop->node->facts;
    struct problem problem = {""};
    bool is_idle = loop->on_demand && !facts->step_count && !facts->grid.settings.ptp_master;
    bool done = !is_idle || observe_policy(facts, policy, &problem);

    loop->used_ns = clock_now();
    wire_send_word(plugin, done ? WIRE_DONE : WIRE_REFUSED, WIRE_BLAME_NODE, problem.text);
    close(plugin);
}

static void hear_clerk(struct loop *loop)
{
    struct node *node = loop->node;
    struct news news;
    int fds[NEWS_MAX_FDS];

    if (!helpers_hear(&node->acts.helpers, &news, fds))
        return;
    if (news.kind != NEWS_ADMITTED) {
        observe_news(&node->facts, &news, fds);
        serve_news(&node->books, &news);
    } else if (news.admission.flags & WIRE_CLOCK_ONLY) {
        measure_clock(loop, &news.admission.policy, fds[0]);
    } else {
        node_add_step(node, &news.admission, fds[0]);
    }
}

/* Handles one source at most, so that the time is checked between any two. */
static void hear(struct loop *loop, const struct pollfd *sources, bool is_due)
{
    struct node *node = loop->node;
    struct request request;
    bool has_request = false;
    bool needs_pass = is_due || sources[SOURCE_OBSERVER].revents || sources[SOURCE_CLERK].revents ||
                      sources[SOURCE_CLOCK].revents;

    /* Ends come before admissions, lest a step clash with the one that it follows. */
    for (size_t i = 0; i < node->facts.step_count; i++) {
        if (!sources[SOURCE_FIRST_STEP + i].revents)
            continue;
        if (!serve_hear_plugin(&node->books, node->facts.steps[i]))
            node_remove_step(node, node->facts.steps[i]);
        return;
    }
    if (sources[SOURCE_SIGNAL].revents)
        hear_signal(loop);
    else if (sources[SOURCE_CLERK].revents & POLLHUP)
        lose_child(loop, "the clerk died");
    else if (sources[SOURCE_CLERK].revents)
        hear_clerk(loop);
    else if (sources[SOURCE_CLOCK].revents)
        grid_receive(&node->facts.grid);
    else if (sources[SOURCE_SERVER].revents)
        has_request = server_take(loop->server, &request);
    if (loop->end == LOOP_RUNS && (needs_pass || has_request))
        node_pass(node, loop->server, has_request ? &request : NULL);
}

static void pay_for_events(struct loop *loop, int64_t since_ns)
{
    int64_t now_ns = clock_now(), cost_ns = (WAKING_NS + now_ns - since_ns) * EVENTS_SHARE;
    bool is_over = bucket_spend(&loop->events, cost_ns, EVENTS_BURST_NS * EVENTS_SHARE, since_ns);

    loop->deaf_until_ns = is_over ? now_ns + ns_most(cost_ns, SHORTEST_DEAFNESS_NS) : 0;
    bucket_limit(&loop->events, EVENTS_BURST_NS * EVENTS_SHARE + cost_ns, since_ns);
}

static void wait_for_pass(struct loop *loop, int64_t now_ns, int64_t flip_ns)
{
    const struct facts *facts = &loop->node->facts;
    struct pollfd sources[SOURCE_FIRST_STEP + JOURNAL_STEPS];
    int64_t due_ns = loop->node->is_outdated_by_acts
                         ? now_ns
                         : ns_least(decide_next_pass(&loop->node->plan), loop->resume_ns);
    size_t count = now_ns < flip_ns - CLEARANCE_NS ? SOURCE_FIRST_STEP + facts->step_count : 0;

    if (loop->deaf_until_ns)
        due_ns = ns_least(due_ns, loop->deaf_until_ns);
    sources[SOURCE_SIGNAL].fd = loop->signal_fd;
    sources[SOURCE_OBSERVER].fd =
        facts->sees && !loop->deaf_until_ns ? facts->observer.events_fd : -1;
    sources[SOURCE_CLERK].fd = loop->node->acts.helpers.clerk_fd;
    sources[SOURCE_CLOCK].fd = facts->grid.source ? clocksync_fd(facts->grid.source) : -1;
    sources[SOURCE_SERVER].fd = server_fd(loop->server);
    for (size_t i = 0; i < facts->step_count; i++)
        sources[SOURCE_FIRST_STEP + i].fd = loop->node->books.steps[facts->steps[i]->slot]->plugin;
    for (size_t i = 0; i < count; i++)
        sources[i].events = POLLIN;

    int64_t wake_ns = count && due_ns < flip_ns - CLEARANCE_NS ? due_ns : flip_ns;
    struct timespec timeout = clock_timespec(ns_most(wake_ns - clock_now(), 0));
    if (ppoll(sources, count, &timeout, NULL) < 0 || !count ||
        (now_ns = clock_now()) >= flip_ns - CLEARANCE_NS)
        return;
    hear(loop, sources, now_ns >= due_ns);
    if (sources[SOURCE_OBSERVER].revents || loop->deaf_until_ns)
        pay_for_events(loop, now_ns);
}

/* Not in our first second, so that whoever has started us is served in any case. */
static bool finds_upgrade(struct loop *loop, int64_t now_ns)
{
    if (now_ns < loop->looked_ns + NS_PER_S)
        return false;
    loop->looked_ns = now_ns;
    return process_is_outdated();
}

enum loop_end loop_run(struct node *node, struct server *server, int signal_fd, bool on_demand)
{
    struct loop loop = {
        node, server, signal_fd, on_demand, .used_ns = clock_now(), .looked_ns = clock_now()};
    const struct timetable *timetable = &node->plan.timetable;

    while (loop.end == LOOP_RUNS) {
        int64_t now_ns = clock_now(), due_ns = ns_least(timetable->flip_ns, timetable->poll_ns);
        bool is_idle = !node->facts.step_count;

        helpers_promise(&node->acts.helpers,
                        ns_most(due_ns, now_ns) +
                            (facts_only_watch(&node->facts) ? IDLE_GRACE_NS : 0));
        loop.resume_ns = server_resume(server) ? now_ns + RESUME_NS : INT64_MAX;
        loop.used_ns = is_idle ? loop.used_ns : now_ns;
        if (node->acts.helpers.is_stuck)
            lose_child(&loop, "the clerk is stuck");
        else if (on_demand && is_idle && !node->facts.grid.settings.ptp_master &&
                 now_ns > loop.used_ns + LINGER_NS)
            loop.end = LOOP_IDLE;
        else if (is_idle && finds_upgrade(&loop, now_ns))
            loop.end = LOOP_OUTDATED;
        else if (now_ns >= timetable->flip_ns)
            node_flip(node);
        else
            wait_for_pass(&loop, now_ns, timetable->flip_ns);
    }
    return loop.end;
}
