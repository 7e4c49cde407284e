/*
 * Who runs where. Each CPU runs the highest of its threads. Equals take turns at the ticks, unless
 * they are SCHED_FIFO, and weights and nice values count for nothing. A normal thread that wakes
 * pre-empts an equal.
 */
#include "cosched/core/cpus.h"
#include "tests/sim/kernel.h"

#include <string.h>

#define TICK_NS (4 * NS_PER_MS)
#define RR_SLICE_NS (100 * NS_PER_MS)
#define LEAST_WORK_NS (50 * NS_PER_US) /* for which a thread wakes */
#define YIELD_NS (2 * NS_PER_US)       /* between a spinner's calls of sched_yield() */
#define LEAST_TURN_NS (TICK_NS / 2)

static struct cpu {
    TAILQ_HEAD(, sim_thread) queue; /* all that are awake */
    int count;
    struct sim_thread *current;
    int64_t switched_ns;
} cpus[CPU_SETSIZE];

static LIST_HEAD(, sim_thread) part_timers;
static cpu_set_t idle;
static int64_t tick_ns, done_ns; /* no running thread is out of work before the latter */

void scheduler_reset(void)
{
    memset(cpus, 0, sizeof(cpus));
    LIST_INIT(&part_timers);
    CPU_ZERO(&idle);
    for (int i = 0; i < sim.cpu_count; i++) {
        TAILQ_INIT(&cpus[i].queue);
        CPU_SET(i, &idle);
    }
    tick_ns = done_ns = 0;
    scripts_reset();
}

static bool is_awake(const struct sim_thread *thread)
{
    return thread->state == OBSERVED_WAITING || thread->state == OBSERVED_RUNNING;
}

void scheduler_account(struct sim_thread *thread)
{
    int64_t elapsed_ns = sim.now_ns - thread->since_ns;

    thread->since_ns = sim.now_ns;
    if (thread->state == OBSERVED_WAITING)
        thread->waited_ns += elapsed_ns;
    if (thread->state == OBSERVED_RUNNING) {
        thread->ran_ns += elapsed_ns;
        thread->work_ns = ns_most(thread->work_ns - elapsed_ns, 0);
    }
}

static void set_state(struct sim_thread *thread, enum observed_state state)
{
    scheduler_account(thread);
    thread->state = state;
    if (state == OBSERVED_RUNNING && thread->share < 1)
        done_ns = ns_least(done_ns, sim.now_ns + thread->work_ns);
}

void scheduler_give_work(struct sim_thread *thread, int64_t work_ns)
{
    scheduler_account(thread);
    thread->work_ns = work_ns;
    set_state(thread, thread->state);
}

static void enqueue(struct sim_thread *thread, int number)
{
    thread->cpu = number;
    TAILQ_INSERT_TAIL(&cpus[number].queue, thread, in_queue);
    cpus[number].count++;
    CPU_CLR(number, &idle);
}

static void dequeue(struct sim_thread *thread)
{
    TAILQ_REMOVE(&cpus[thread->cpu].queue, thread, in_queue);
    if (!--cpus[thread->cpu].count)
        CPU_SET(thread->cpu, &idle);
}

static int height(const struct sim_thread *thread)
{
    return !thread                                ? -1
           : setting_is_realtime(thread->setting) ? 1 + thread->setting.priority
                                                  : thread->setting.policy != SCHED_IDLE;
}

/* Among equals, the one that is preferred or else the first. */
static struct sim_thread *highest(int number, struct sim_thread *preferred)
{
    for (struct sim_thread *t = TAILQ_FIRST(&cpus[number].queue); t; t = TAILQ_NEXT(t, in_queue))
        if (height(t) > height(preferred))
            preferred = t;
    return preferred;
}

/* A spinner's sched_yield() is played only when it would hand the CPU over. */
static void expect_yield(int number)
{
    struct sim_thread *current = cpus[number].current;

    if (cpus[number].count < 2 || !current || !scripts_yields(current))
        return;
    for (struct sim_thread *t = TAILQ_FIRST(&cpus[number].queue); t; t = TAILQ_NEXT(t, in_queue))
        if (t != current && height(t) == height(current))
            scheduler_give_work(current, YIELD_NS);
}

/* The thread that ran is left in that state. */
static void switch_to(int number, struct sim_thread *next, enum observed_state state)
{
    struct sim_thread *last = cpus[number].current;

    if (last == next) {
        expect_yield(number);
        return;
    }
    if (last)
        set_state(last, state);
    if (next)
        set_state(next, OBSERVED_RUNNING);
    cpus[number].current = next;
    cpus[number].switched_ns = sim.now_ns;
    trace_switch(number, last, next);
    expect_yield(number);
}

static void choose(int number, struct sim_thread *preferred)
{
    if (!CPU_ISSET(number, &sim.stolen))
        switch_to(number, highest(number, preferred), OBSERVED_WAITING);
}

/* -1 if it may use none. */
static int idle_cpu_for(const struct sim_thread *thread)
{
    cpu_set_t both;

    CPU_AND(&both, &thread->cpus, &idle);
    if (CPU_ISSET(thread->cpu, &both))
        return thread->cpu;
    return CPU_COUNT(&both) ? cpus_first(&both) : -1;
}

static int cpu_for(const struct sim_thread *thread)
{
    int number = idle_cpu_for(thread);

    if (number >= 0)
        return number;
    return CPU_ISSET(thread->cpu, &thread->cpus) ? thread->cpu : cpus_first(&thread->cpus);
}

static void move(struct sim_thread *thread, int number)
{
    dequeue(thread);
    if (thread->state == OBSERVED_RUNNING)
        switch_to(thread->cpu, highest(thread->cpu, NULL), OBSERVED_WAITING);
    enqueue(thread, number);
    trace_migration(thread);
    choose(number, cpus[number].current);
}

/* A CPU that has just been left idle takes a normal task that waits behind another. */
static void pull(int number)
{
    for (int i = 0; i < sim.cpu_count && !cpus[number].count; i++)
        for (struct sim_thread *t = TAILQ_FIRST(&cpus[i].queue); t; t = TAILQ_NEXT(t, in_queue))
            if (t->state == OBSERVED_WAITING && !t->step && CPU_ISSET(number, &t->cpus)) {
                move(t, number);
                return;
            }
}

void scheduler_review(struct sim_thread *thread)
{
    int before = thread->cpu;

    if (!is_awake(thread))
        return;
    if (CPU_ISSET(before, &thread->cpus)) {
        choose(before, cpus[before].current);
    } else {
        move(thread, cpu_for(thread));
        pull(before);
    }
}

static void make_awake(struct sim_thread *thread)
{
    enqueue(thread, cpu_for(thread));
    set_state(thread, OBSERVED_WAITING);
    trace_wakeup(thread);
}

/* Or a helper that wakes another would then wait for a tick behind a spinner, unlike in Linux. */
static void keep_turn(int number)
{
    struct sim_thread *current = cpus[number].current;

    if (current && scripts_include(current)) {
        TAILQ_REMOVE(&cpus[number].queue, current, in_queue);
        TAILQ_INSERT_HEAD(&cpus[number].queue, current, in_queue);
    }
}

void scheduler_wake(struct sim_thread *thread)
{
    make_awake(thread);
    keep_turn(thread->cpu);
    choose(thread->cpu, setting_is_realtime(thread->setting) ? cpus[thread->cpu].current : thread);
}

void scheduler_stop(struct sim_thread *thread, enum observed_state state)
{
    dequeue(thread);
    thread->sleeps++;
    switch_to(thread->cpu, highest(thread->cpu, NULL), state);
}

void scheduler_yield(struct sim_thread *running)
{
    dequeue(running);
    enqueue(running, running->cpu);
    choose(running->cpu, NULL);
}

enum observed_state scheduler_lend(struct sim_thread *thread)
{
    enum observed_state before = thread->state;

    if (!is_awake(thread)) {
        trace_waking(thread->cpu, WOKEN_BY_TIMER, thread);
        make_awake(thread);
    }
    switch_to(thread->cpu, thread, OBSERVED_WAITING);
    return before;
}

void scheduler_take_back(struct sim_thread *thread, enum observed_state before)
{
    if (before == OBSERVED_ASLEEP || before == OBSERVED_BLOCKED)
        scheduler_stop(thread, before);
    else
        choose(thread->cpu, before == OBSERVED_RUNNING ? thread : NULL);
}

static bool is_part_timer(const struct sim_thread *thread)
{
    return thread->share > 0 && thread->share < 1;
}

static void set_share(struct sim_thread *thread, double share)
{
    if (is_part_timer(thread))
        LIST_REMOVE(thread, in_part_timers);
    thread->share = share;
    if (is_part_timer(thread))
        LIST_INSERT_HEAD(&part_timers, thread, in_part_timers);
    set_state(thread, thread->state);
}

void sim_behave(struct sim_thread *thread, double share)
{
    set_share(thread, share);
    if (share >= 1 && !is_awake(thread)) {
        trace_waking(thread->cpu, WOKEN_BY_TIMER, thread);
        scheduler_wake(thread);
    }
}

static void wake_on(int number, struct sim_thread *thread, int from, enum observed_source source)
{
    thread->cpus = cpus_of_one(number);
    set_share(thread, 1);
    if (is_awake(thread)) {
        scheduler_review(thread);
        return;
    }
    trace_waking(from, source, thread);
    scheduler_wake(thread);
}

void sim_wake(struct sim_thread *waker, struct sim_thread *thread, int cpu)
{
    enum observed_state before = scheduler_lend(waker);

    wake_on(cpu, thread, waker->cpu, WOKEN_BY_TASK);
    if (before != OBSERVED_RUNNING) {
        scheduler_lend(waker);
        scheduler_take_back(waker, before);
    }
}

void sim_interrupt(enum observed_source source, struct sim_thread *thread, int cpu)
{
    wake_on(cpu, thread, cpu, source);
}

void sim_sleep(struct sim_thread *thread)
{
    set_share(thread, 0);
    scheduler_lend(thread);
    scheduler_stop(thread, OBSERVED_ASLEEP);
}

void sim_block(struct sim_thread *thread)
{
    set_share(thread, 0);
    scheduler_lend(thread);
    scheduler_stop(thread, OBSERVED_BLOCKED);
}

/* Also follows the changes that a test has made to a thread's CPUs. */
static void balance(int number)
{
    for (struct sim_thread *next, *t = TAILQ_FIRST(&cpus[number].queue); t; t = next) {
        next = TAILQ_NEXT(t, in_queue);
        if (!CPU_ISSET(number, &t->cpus) || (cpus[number].count > 1 && idle_cpu_for(t) >= 0))
            move(t, cpu_for(t));
    }
}

/* Linux lets a thread that has just woken finish a short piece of work, and scripts time that. */
static bool has_just_begun(int number)
{
    return sim.now_ns - cpus[number].switched_ns < LEAST_TURN_NS &&
           scripts_include(cpus[number].current);
}

static void take_turns(int number)
{
    struct sim_thread *current = cpus[number].current;

    if (current && cpus[number].count > 1 && current->setting.policy != SCHED_FIFO &&
        (current->setting.policy == SCHED_RR ? sim.now_ns % RR_SLICE_NS < TICK_NS
                                             : !has_just_begun(number))) {
        scheduler_yield(current);
    } else if (!current || cpus[number].count > 1) {
        choose(number, current);
    }
}

static void tick(void)
{
    tick_ns = sim.now_ns - sim.now_ns % TICK_NS + TICK_NS;
    for (int i = 0; i < sim.cpu_count; i++) {
        if (!cpus[i].count || CPU_ISSET(i, &sim.stolen))
            continue;
        if (!sim.tickless)
            trace_tick(i, cpus[i].current);
        balance(i);
        take_turns(i);
    }
    for (struct sim_thread *t = LIST_FIRST(&part_timers); t; t = LIST_NEXT(t, in_part_timers)) {
        if (is_awake(t) || (t->work_ns += (int64_t)(t->share * TICK_NS)) < LEAST_WORK_NS)
            continue;
        trace_waking(t->cpu, WOKEN_BY_TIMER, t);
        scheduler_wake(t);
    }
}

static void end_work(void)
{
    done_ns = INT64_MAX;
    for (int i = 0; i < sim.cpu_count; i++) {
        struct sim_thread *current = cpus[i].current;
        if (!current || current->share >= 1)
            continue;
        scheduler_account(current);
        if (current->work_ns)
            done_ns = ns_least(done_ns, sim.now_ns + current->work_ns);
        else if (scripts_include(current))
            scripts_continue(current);
        else
            scheduler_stop(current, OBSERVED_ASLEEP);
    }
}

void scheduler_advance(int64_t until_ns)
{
    int64_t next_ns = ns_least(scripts_due_ns(), ns_least(tick_ns, done_ns));

    sim.now_ns = ns_most(sim.now_ns, ns_least(until_ns, next_ns));
    if (scripts_due_ns() <= sim.now_ns)
        scripts_fire_timers();
    if (done_ns <= sim.now_ns)
        end_work();
    if (tick_ns <= sim.now_ns)
        tick();
}
