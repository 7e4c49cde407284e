/*
 * The rules that must always hold, under seeded random jobs and faults on the simulated node. A
 * failure names its seed, and $SIM_SEED runs that one alone.
 */
#include "cosched/core/cpus.h"
#include "tests/sim/sim.h"
#include "tests/unit/clock_check.h"

#include <signal.h>
#include <stdio.h>

#define SEEDS 100
#define CPUS 8 /* of which the steps have the first six */
#define MOST_LIVING 24
#define PAST_THE_SPAN_NS (500 * MSEC)
#define STRAYING_NS (102 * MSEC)

static unsigned short chance[3];
static long seed;
static char breach[256]; /* the first */
static bool clock_was_stepped;
static int64_t stray_since_ns[SIM_MAX_THREADS];
static long raises;

static int pick(int count)
{
    return (int)(nrand48(chance) % count);
}

static void require(bool holds, const struct sim_thread *thread, const char *rule)
{
    if (!holds && !*breach)
        snprintf(breach, sizeof(breach), "seed %ld, at %.6f s, %s %d: %s", seed,
                 (double)sim.now_ns / SEC, thread->name, thread->tid, rule);
}

static bool of_job(const struct sim_thread *thread)
{
    return thread->step && thread != thread->step->stepd;
}

static void check_lease(const struct sim_thread *thread)
{
    if (!of_job(thread) || !thread->realtime_since_ns)
        return;
    const struct schedule *schedule = &thread->step->class.schedule;
    int64_t end_ns =
        clock_was_stepped
            ? thread->realtime_since_ns + schedule->longest_ns
            : schedule_span(schedule, thread->realtime_since_ns + sim.offset_ns).end_ns -
                  sim.offset_ns;
    if (thread->step->class.elastic)
        end_ns = clock_was_stepped
                     ? thread->realtime_since_ns + ns_least(schedule->period_ns, SEC)
                     : elastic_next_opening(schedule, RESERVE_WINDOW_NS,
                                            thread->realtime_since_ns + sim.offset_ns) -
                           sim.offset_ns;
    require(sim.now_ns <= end_ns + PAST_THE_SPAN_NS, thread, "real-time 500 ms past its span");
}

static void check_change(const struct sim_thread *thread, struct setting wanted)
{
    bool is_protected = !strcmp(thread->name, "chronyd") && !thread->uid && !thread->step;

    check_lease(thread);
    require(of_job(thread) || is_protected || !strcmp(thread->name, "ours"), thread,
            "changed, though it is in no step");
    if (!setting_is_realtime(wanted))
        return;
    raises++;
    require(wanted.resets_on_fork, thread, "could pass on its priority");
    require(wanted.priority < 50, thread, "as high as the kernel's interrupt threads");
    if (of_job(thread)) {
        int favored = thread->step->class.favored.value;
        require(wanted.priority == favored || wanted.priority == favored + 1, thread,
                "off the rungs of its class");
    }
}

static struct sim_thread *any_of_a_job(void)
{
    struct sim_thread *thread;

    do
        thread = &sim.threads[pick(sim.thread_count)];
    while (!thread->alive || !of_job(thread));
    return thread;
}

static int count_living(void)
{
    int count = 0;

    for (int i = 0; i < sim.thread_count; i++)
        count += sim.threads[i].alive && of_job(&sim.threads[i]);
    return count;
}

/* What a job and the system do by themselves. Few threads spin, lest the steps be paused. */
static void live(void)
{
    static struct sim_thread *outsider;
    struct sim_thread *thread = any_of_a_job();
    bool is_rank = thread == thread->step->tasks[thread->task];
    int choice = pick(6);

    /* No call names a thread by more than its id, so one that is reused in mid-flip could be hit.
     */
    if (!sim_daemon_waits())
        return;
    if (choice == 0 && count_living() < MOST_LIVING)
        sim_behave(pick(2) ? sim_clone(thread) : sim_fork(thread, "child"), pick(2) * 0.02);
    if (choice == 1 && !is_rank && thread->tid != thread->process)
        sim_exit(thread);
    if (choice == 2 && is_rank)
        sim_behave(thread, pick(4) ? 1 : 0.1);
    if (choice >= 3) {
        if (outsider && outsider->alive && !outsider->step && outsider->uid)
            sim_exit(outsider);
        outsider = sim_fork(NULL, pick(2) ? "chronyd" : "rank");
        outsider->uid = SIM_USER;
    }
}

static void start_node(void)
{
    static const char *const periods[] = {"100ms", "200ms", "1s", "3s"};
    char policy[256];

    memcpy(chance, (unsigned short[]){0x330e, seed, seed >> 16}, sizeof(chance));
    snprintf(policy, sizeof(policy), "ClockSource=%s\nProtect=chronyd\n",
             pick(2) ? "none" : "kernel");
    for (int i = 0; i < 2; i++)
        snprintf(strchr(policy, '\0'), 100,
                 "ClassName=%c Favored=%s:%d Unfavored=%s Period=%s Duty=%d Window=%s\n", 'a' + i,
                 pick(2) ? "fifo" : "rr", 1 + pick(40), pick(2) ? "idle" : "nice:5",
                 periods[pick(4)], 50 + pick(45), pick(2) ? "fixed" : "elastic");
    sim_boot(CPUS, policy);
    sim.no_cgroups = !pick(4);
    sim.in_first_namespace = pick(2);
    sim.tickless = !pick(4);
    sim.id_count = 64;
    sim.on_level = check_change;
    clock_was_stepped = false;
    memset(stray_since_ns, 0, sizeof(stray_since_ns));
    sim_fork(NULL, "chronyd");
    sim_run(pick(1000) * MSEC + 1);
    sim_join(sim_launch("a", 0, 4), 0);
    sim_join(sim_launch("b", 4, 2), pick(2) ? WIRE_ONE_NODE : 0);
}

static void pass(int64_t duration_ns, void (*act)(void))
{
    for (int64_t end_ns = sim.now_ns + duration_ns; sim.now_ns < end_ns;) {
        sim_run((1 + pick(20000)) * USEC);
        for (int i = 0; i < sim.thread_count; i++)
            if (sim.threads[i].alive)
                check_lease(&sim.threads[i]);
        act();
    }
}

static void require_all_restored(void)
{
    for (const struct sim_thread *t = sim.threads; t < sim.threads + sim.thread_count; t++) {
        if (!t->alive || !strcmp(t->name, "ours"))
            continue;
        require(!memcmp(&t->setting, &(struct setting){0}, sizeof(t->setting)), t, "not restored");
        require(!t->step || (t->step->weight == 100 && !t->step->group_nice), t, "still yields");
    }
}

static void end_steps(void)
{
    for (int i = 0; i < sim.step_count; i++)
        sim_leave(&sim.steps[i]);
    sim_run(100 * MSEC);
}

static void for_each_seed(void (*scenario)(void))
{
    const char *only = getenv("SIM_SEED");
    long first = only ? strtol(only, NULL, 10) : 0;

    *breach = '\0';
    raises = 0;
    for (seed = first; seed < (only ? first + 1 : SEEDS) && !*breach; seed++) {
        start_node();
        scenario();
        require_all_restored();
    }
    assert_string_equal(breach, "");
    assert_true(raises > 10 * (seed - first));
}

static void strike(void)
{
    enum sim_process victim = pick(SIM_PROCESSES);
    int64_t stall_ns = pick(2000) * MSEC;

    pass(pick(2000) * MSEC, live);
    /* Half of the blows land in a flip. */
    if (pick(2)) {
        int64_t grid_ns = sim.now_ns + sim.offset_ns;
        sim_run(schedule_span(&sim.steps->class.schedule, grid_ns).end_ns - grid_ns + pick(20000));
    }
    if (pick(3))
        sim_signal(victim, pick(2) ? SIGKILL : SIGSTOP);
    else
        sim_stall(victim, stall_ns);
    pass(4 * SEC, live);
    end_steps();
}

TEST(rule_1_a_node_comes_back_whichever_process_is_killed_stopped_or_stuck)
{
    for_each_seed(strike);
}

static void shake_clock(void)
{
    if (!pick(30))
        sim.offset_ns += (pick(4000) - 2000) * (pick(2) ? MSEC : USEC);
    if (!pick(200))
        sim.clock_lost = !sim.clock_lost;
    live();
}

static void strike_under_a_wild_clock(void)
{
    clock_was_stepped = true;
    pass(4 * SEC, shake_clock);
    strike();
}

TEST(rule_1_whatever_the_clock_does)
{
    for_each_seed(strike_under_a_wild_clock);
}

static void reach_for_more(void)
{
    struct sim_thread *thread = any_of_a_job();

    for (int i = 0; i < sim.thread_count; i++) {
        const struct sim_thread *t = &sim.threads[i];
        if (!t->alive || !of_job(t) || !t->share || cpus_within(&t->cpus, &t->step->join.cpus))
            stray_since_ns[i] = 0;
        else if (!stray_since_ns[i])
            stray_since_ns[i] = sim.now_ns;
        require(!stray_since_ns[i] || sim.now_ns - stray_since_ns[i] <= STRAYING_NS ||
                    !setting_is_realtime(t->setting),
                t, "real-time on a CPU that its step did not start with");
    }
    if (!pick(20))
        thread->cpus = pick(2) ? cpus_of_one(pick(CPUS)) : thread->step->join.cpus;
    if (!pick(10))
        sim_ask(thread, pick(2) ? WIRE_DETACH : WIRE_ATTACH);
    /* The last to be born is most often the same user's process outside the steps. */
    thread = &sim.threads[sim.thread_count - 1];
    if (!pick(10) && !thread->step)
        require(sim_ask(thread, WIRE_ATTACH) == WIRE_OUTSIDE, thread, "taken into a step");
    live();
}

static void misbehave(void)
{
    pass(6 * SEC, reach_for_more);
    end_steps();
}

TEST(rule_5_no_user_gains_priority_outside_their_step_its_cpus_or_its_life)
{
    for_each_seed(misbehave);
}

static void rest(void)
{
}

static int rung(const struct sim_thread *thread)
{
    return setting_is_realtime(thread->setting) ? thread->setting.priority : 0;
}

static void climb(void)
{
    const struct sim_thread *chronyd = &sim.threads[SIM_ATTACHER];

    pass(2 * SEC, live);
    pass(2 * SEC, rest);
    require(rung(sim.ours[SIM_GUARD]) > rung(sim.ours[SIM_DAEMON]) &&
                rung(sim.ours[SIM_DAEMON]) > rung(sim.ours[SIM_CLERK]) &&
                rung(sim.ours[SIM_CLERK]) > rung(chronyd),
            chronyd, "our processes are out of order");
    for (const struct sim_thread *t = sim.threads; t < sim.threads + sim.thread_count; t++) {
        if (!t->alive || !of_job(t) || !rung(t))
            continue;
        require(rung(t) < rung(chronyd), t, "not below a protected thread");
        require(rung(t) == t->step->class.favored.value + (t->share < 1), t, "on the wrong rung");
    }
    end_steps();
}

TEST(rule_8_there_is_one_ladder)
{
    for_each_seed(climb);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rule_1_a_node_comes_back_whichever_process_is_killed_stopped_or_stuck),
        cmocka_unit_test(rule_1_whatever_the_clock_does),
        cmocka_unit_test(rule_5_no_user_gains_priority_outside_their_step_its_cpus_or_its_life),
        cmocka_unit_test(rule_8_there_is_one_ladder),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
