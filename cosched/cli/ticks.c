/* cosched ticks: the only code that changes the clock. docs/ticks.md says why that works. */
#include "cosched/cli/cli.h"
#include "cosched/cli/survey.h"
#include "cosched/linux/task.h"
#include "cosched/linux/tick.h"
#include "paths.h"

#include <string.h>
#include <sys/timex.h>
#include <unistd.h>

#define ALIGNED_NS (50 * NS_PER_US)

/* The kernel adds 500 us a second to the error that a steering daemon has last given it. */
#define MOST_KERNEL_ERROR_US 1000000

static bool runs_jobs(void)
{
    struct id_list found = {0};
    char title[32];
    bool any = false;

    /* On cgroup v2 one more slurmstepd, with no job in its title, stays for good. */
    task_find("slurmstepd", &found);
    for (size_t i = 0; i < found.count; i++)
        any |= procfs_read(title, sizeof(title), "/proc/%d/cmdline", found.ids[i]) &&
               strstr(title, ": [");
    free(found.ids);
    return any;
}

static bool check_node(struct problem *problem)
{
    if (geteuid() != 0)
        return problem_set(problem, "only root can align the ticks");
    if (tick_is_skewed())
        return problem_set(problem, "with skew_tick=1 each CPU has its tick at another moment; "
                                    "boot without it");
    return !runs_jobs() ||
           problem_set(problem,
                       "jobs run on this node, and would see the clock step; drain it first");
}

static bool check_steering(const struct wire_node *node, int64_t period_ns, struct problem *problem)
{
    struct timex state = {0};

    if (adjtimex(&state) < 0 || state.maxerror > MOST_KERNEL_ERROR_US)
        return problem_set(problem, "no daemon steers the system clock, so nothing would slew the "
                                    "step back; run chronyd or phc2sys, and let it settle");
    if (!*node->source || !strcmp(node->source, "none"))
        return problem_set(problem, "the clock's error is unknown; the policy needs a ClockSource "
                                    "other than none");
    if (!node->synchronized)
        return problem_set(problem, "%s", node->trouble);
    int64_t error_ns = llabs(node->offset_ns) + node->error_ns;
    return error_ns < period_ns / 4 ||
           problem_set(
               problem,
               "no daemon steers the system clock well enough: it may be %s from grid time, "
               "which is over a quarter of a tick",
               duration_format(error_ns).text);
}

/* The phase on the system clock is what lasts, since the time daemon moves tick and clock alike. */
static bool align(const struct wire_node *node, int64_t *step_ns, struct problem *problem)
{
    struct tick tick = tick_measure(0);

    if (!check_steering(node, tick.period_ns, problem) || !check_node(problem))
        return false;
    if (llabs(tick_distance(tick.phase_ns, tick.period_ns)) < ALIGNED_NS)
        return true;
    int64_t step_us = (tick.period_ns - tick.phase_ns) / NS_PER_US;
    *step_ns = step_us * NS_PER_US;
    return adjtimex(&(struct timex){.modes = ADJ_SETOFFSET, .time.tv_usec = step_us}) >= 0 ||
           problem_set(problem, "cannot step the clock: %m");
}

static void show(const struct invocation *invocation, const struct wire_node *node, int64_t step_ns)
{
    bool on_grid = *node->source && !step_ns;
    struct tick tick = tick_measure(on_grid ? node->offset_ns : 0);
    int64_t distance_ns = tick_distance(tick.phase_ns, tick.period_ns);

    if (invocation->json) {
        json_report(json_pack("{sI sI ss sb sI}", "period_ns", (json_int_t)tick.period_ns,
                              "phase_ns", (json_int_t)distance_ns, "clock",
                              on_grid ? node->source : "system", "skewed", tick_is_skewed(),
                              "stepped_ns", (json_int_t)step_ns));
        return;
    }
    if (step_ns)
        printf("Stepped the clock forward by %s, which the time daemon will slew back.\n",
               duration_format(step_ns).text);
    printf("The timer ticks every %s, %s %s the multiples of that on %s.\n",
           duration_format(tick.period_ns).text, duration_format(llabs(distance_ns)).text,
           distance_ns < 0 ? "before" : "after", on_grid ? "grid time" : "the system clock");
    if (tick_is_skewed())
        puts("With skew_tick=1 that holds for one CPU only.");
}

static int run(const struct invocation *invocation)
{
    struct problem problem;
    struct survey survey;
    int64_t step_ns = 0;

    if (invocation->align && !check_node(&problem))
        return complain(&problem);
    if (geteuid() == 0 &&
        !survey_wake_daemon(invocation->policy_path ? invocation->policy_path : POLICY_PATH) &&
        invocation->align) {
        problem_set(&problem, "coschedd does not measure the clock; run cosched doctor");
        return complain(&problem);
    }
    bool answered = survey_take_settled(&survey);
    if (!answered)
        survey_explain_silence(&problem);
    survey_end(&survey);
    if (!answered || (invocation->align && !align(&survey.node, &step_ns, &problem)))
        return complain(&problem);
    show(invocation, &survey.node, step_ns);
    return EXIT_SUCCESS;
}

const struct command ticks_command = {
    .name = "ticks",
    .synopsis = "[--align] [--json]",
    .summary = "Show where the timer tick falls on grid time",
    .details =
        "  --align  Move it onto the grid, by stepping the clock forward by less than a tick.\n"
        "           This needs root, a node with no job, and a daemon that steers the clock.\n",
    .run = run,
    .options = "json,align",
};
