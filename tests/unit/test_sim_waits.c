/*
 * Every kind of wait, under class90 and plain: how the job waits, for whom, who wakes that task,
 * and how often. SIM_CELLS='daemon/spin/' runs the cells whose names contain that shell pattern,
 * and prints them all.
 */
#include "tests/sim/script.h"
#include "tests/unit/clock_check.h"

#include <fnmatch.h>
#include <stdio.h>

#define POLICY "ClockSource=none\nClassName=class90\nClassName=fixed Window=fixed\n"
#define FEW_RANKS 3
#define MANY_RANKS 384
#define COUNT(array) ((int)(sizeof(array) / sizeof(*(array))))

#define SETTLING_S 3
#define MOST_RATIO 1.25
#define MOST_EXTRA_STALL_NS (25 * MSEC)

#define SERVICE_NS (30 * USEC) /* of CPU time, for an answer */
#define LATENCY_NS (30 * USEC) /* of a device or the network */
#define LOCKED_NS (2 * LATENCY_NS)
#define LOOK_EACH_NS MSEC

/* Polling by system calls that never sleep is spinning, to the simulated kernel. */
static const char *const manners[] = {[BY_SLEEPING] = "sleep-S",
                                      [BY_BLOCKING] = "sleep-D",
                                      [BY_SPINNING] = "spin",
                                      [BY_YIELDING] = "yield"};

enum whom {
    KERNEL_WORKER,
    DAEMON,
    CHAIN,         /* the first daemon asks a second, and answers */
    PIPELINE,      /* the first daemon passes the request on, and the second answers */
    REMOTE_DAEMON, /* seen from its node, while a rank on another asks */
    OWN_SERVER,    /* a thread that answers a rank */
    OWN_PEER,      /* a helper wakes another on its CPU, and waits for its answer */
    OWN_LOCK       /* a helper waits for a lock that the rank on its CPU holds */
};

static const char *const whoms[] = {"kworker", "daemon",     "chain",    "pipeline",
                                    "remote",  "own-server", "own-peer", "own-lock"};

/* Of the task that is waited for; with OWN_PEER and OWN_LOCK, of the helper that waits. */
static const char *const wakers[] = {[WOKEN_BY_TASK] = "job",
                                     [WOKEN_BY_TIMER] = "timer",
                                     [WOKEN_BY_DEVICE] = "device",
                                     [WOKEN_BY_NETWORK] = "network"};

/* Of jobs that wait for nothing of the system's. */
enum habit {
    SPINS,
    SLEEPS_IN_BARRIERS,
    TAKES_TURNS,
    NAPS
};

static const char *const habits[] = {"spins", "barriers", "turns", "naps"};

static const struct pace {
    const char *name;
    int64_t work_ns;
    int measured_s; /* fewer where a second has many events */
} paces[] = {{"100us", 100 * USEC, 6}, {"10ms", 10 * MSEC, 10}, {"1s", SEC, 20}};

struct cell {
    bool is_aloof; /* it has a habit, in place of the next three */
    enum habit habit;
    enum whom whom;
    enum sim_manner manner;
    enum observed_source waker;
    int ranks;
    const struct pace *pace;
    const char *class_name;
};

/* The first two are after the settling time. The others are of the whole run. */
struct figures {
    double round_ns;
    int64_t longest_stall_ns;
    long long rescues;
    double paused;
};

static struct run {
    const struct cell *cell;
    struct sim_flag request, interrupt, answer, onward, back;

    unsigned short seed[3];
    int64_t measured_from_ns, began_ns, work_ns; /* the last two are the present round's */
    int64_t rounds, stalls_ns, longest_stall_ns;
} run;

static struct {
    int cells, lost, failed;
} tally;

/* A round's stall is whatever it takes beyond its work. */
static void count_stall(void)
{
    int64_t stall_ns = sim.now_ns - ns_most(run.began_ns + run.work_ns, run.measured_from_ns);

    run.stalls_ns += ns_most(stall_ns, 0);
    run.longest_stall_ns = ns_most(run.longest_stall_ns, stall_ns);
}

/* The work varies, or rounds of a second would fall into step with the windows and never wait. */
static int64_t begin_round(void)
{
    count_stall();
    run.rounds += sim.now_ns > run.measured_from_ns;
    run.began_ns = sim.now_ns;
    run.work_ns = (int64_t)((double)run.cell->pace->work_ns * uniform(run.seed, 1, 1.2));
    return run.work_ns;
}

static bool sleeps(const struct cell *cell)
{
    return cell->manner == BY_SLEEPING || cell->manner == BY_BLOCKING;
}

/* A rank spins there: the one that waits or, if that sleeps, another, as in a collective. */
static int contested_cpu(const struct cell *cell)
{
    return sleeps(cell) ? 1 : 0;
}

/* The line by which a task learns of a request. A device or a peer may have to pass it on. */
static struct sim_line hear_request(const struct cell *cell)
{
    if (cell->waker == WOKEN_BY_TASK || cell->whom == REMOTE_DAEMON)
        return (struct sim_line)AWAIT(&run.request, BY_SLEEPING);
    if (cell->waker == WOKEN_BY_TIMER && cell->whom != OWN_LOCK)
        return (struct sim_line)AWAIT_NAPPING(&run.request, LOOK_EACH_NS);
    sim_play_outside(cell->waker, SCRIPT(AWAIT(&run.request, BY_SLEEPING), NAP(LATENCY_NS),
                                         POST(&run.interrupt)));
    return (struct sim_line)AWAIT(&run.interrupt, BY_SLEEPING);
}

static void serve(const struct cell *cell, struct sim_thread *server)
{
    sim_play(server, contested_cpu(cell),
             SCRIPT(hear_request(cell), COMPUTE(SERVICE_NS), POST(&run.answer)));
}

static void start_servers(const struct cell *cell)
{
    if (cell->whom == KERNEL_WORKER) {
        serve(cell, sim_fork(NULL, contested_cpu(cell) ? "kworker/1:2" : "kworker/0:2"));
    } else if (cell->whom == DAEMON || cell->whom == REMOTE_DAEMON) {
        serve(cell, sim_fork(NULL, "iodaemon"));
    } else if (cell->whom == CHAIN) {
        sim_play(sim_fork(NULL, "frontend"), contested_cpu(cell),
                 SCRIPT(hear_request(cell), COMPUTE(SERVICE_NS / 2), POST(&run.onward),
                        AWAIT(&run.back, BY_SLEEPING), POST(&run.answer)));
        sim_play(sim_fork(NULL, "backend"), 2,
                 SCRIPT(AWAIT(&run.onward, BY_SLEEPING), COMPUTE(SERVICE_NS), POST(&run.back)));
    } else if (cell->whom == PIPELINE) {
        sim_play(sim_fork(NULL, "frontend"), contested_cpu(cell),
                 SCRIPT(hear_request(cell), COMPUTE(SERVICE_NS / 2), POST(&run.onward)));
        sim_play(sim_fork(NULL, "backend"), contested_cpu(cell),
                 SCRIPT(AWAIT(&run.onward, BY_SLEEPING), COMPUTE(SERVICE_NS), POST(&run.answer)));
    }
}

/* The ranks that get no script spin. */
static void start_waiting_job(const struct cell *cell, struct sim_thread *const *ranks)
{
    if (cell->whom == REMOTE_DAEMON) {
        sim_play_outside(WOKEN_BY_NETWORK,
                         SCRIPT(COMPUTE_DRAWN(begin_round), POST(&run.onward),
                                AWAIT(&run.back, BY_SPINNING), NAP(LATENCY_NS), POST(&run.request),
                                AWAIT(&run.answer, BY_SPINNING), NAP(LATENCY_NS)));
        sim_play(ranks[0], 0,
                 SCRIPT(AWAIT(&run.onward, cell->manner), COMPUTE(5 * USEC), POST(&run.back)));
    } else if (cell->whom == OWN_PEER) {
        sim_play(sim_clone(ranks[0]), 0,
                 SCRIPT(AWAIT(&run.onward, BY_SLEEPING), COMPUTE(SERVICE_NS), POST(&run.back)));
        sim_play(sim_clone(ranks[0]), 0,
                 SCRIPT(hear_request(cell), POST(&run.onward), AWAIT(&run.back, cell->manner),
                        POST(&run.answer)));
        sim_play(ranks[0], 0,
                 SCRIPT(COMPUTE_DRAWN(begin_round), POST(&run.request),
                        AWAIT(&run.answer, BY_SPINNING)));
    } else if (cell->whom == OWN_LOCK) {
        /* The rank takes the lock with the request, and gives it up with the answer. */
        sim_play(sim_clone(ranks[0]), 0,
                 SCRIPT(hear_request(cell), AWAIT(&run.answer, cell->manner), COMPUTE(2 * USEC)));
        sim_play(ranks[0], 0,
                 SCRIPT(COMPUTE_DRAWN(begin_round), POST(&run.request), COMPUTE(LOCKED_NS),
                        POST(&run.answer)));
    } else {
        if (cell->whom == OWN_SERVER)
            serve(cell, sim_clone(ranks[contested_cpu(cell)]));
        sim_play(ranks[0], 0,
                 SCRIPT(COMPUTE_DRAWN(begin_round), POST(&run.request),
                        AWAIT(&run.answer, cell->manner)));
    }
}

static void start_noise(void)
{
    sim_play(sim_fork(NULL, "collectd"), 0, SCRIPT(NAP(97 * MSEC), COMPUTE(300 * USEC)));
    sim_play(sim_fork(NULL, "kworker/1:0"), 1, SCRIPT(NAP(230 * MSEC), COMPUTE(20 * USEC)));
    sim_play(sim_fork(NULL, "kworker/2:0"), 2, SCRIPT(NAP(410 * MSEC), COMPUTE(20 * USEC)));
    sim_play(sim_fork(NULL, "watchdog"), 2, SCRIPT(NAP(10 * MSEC), COMPUTE(50 * USEC)));
    sim_play(sim_fork(NULL, "exporter"), 2,
             SCRIPT(AWAIT(&run.request, BY_SLEEPING), COMPUTE(2 * MSEC)));
    sim_play_outside(WOKEN_BY_NETWORK, SCRIPT(NAP(2700 * MSEC), POST(&run.request)));
}

static void start_aloof_job(const struct cell *cell, struct sim_thread *const *ranks)
{
    int64_t work_ns = cell->pace->work_ns;
    enum sim_manner manner = cell->habit == SPINS ? BY_SPINNING : BY_SLEEPING;

    if (cell->habit == NAPS) {
        sim_play(ranks[0], 0, SCRIPT(COMPUTE_DRAWN(begin_round), NAP(work_ns / 4)));
        sim_play(ranks[1], 1, SCRIPT(COMPUTE(work_ns), NAP(work_ns)));
        return;
    }
    sim_play(ranks[0], 0,
             SCRIPT(COMPUTE_DRAWN(begin_round), POST(&run.onward), AWAIT(&run.back, manner)));
    if (cell->habit == TAKES_TURNS)
        sim_play(ranks[1], 1,
                 SCRIPT(AWAIT(&run.onward, manner), COMPUTE(work_ns), POST(&run.back)));
    else
        sim_play(ranks[1], 1,
                 SCRIPT(COMPUTE(work_ns * 11 / 10), POST(&run.back), AWAIT(&run.onward, manner)));
}

/* The totals come only now and then while a step runs, and the last when it leaves. */
static void take_totals(struct sim_step *step, int seconds, struct figures *figures)
{
    const struct wire_details *details = &step->join.details;

    assert_true(sim.ours[SIM_DAEMON]->alive);
    sim_leave(step);
    sim_run(100 * MSEC);
    sim_told(step);
    assert_true(details->rescues.seen);
    figures->rescues = details->rescues.count;
    for (int cause = 0; cause < WIRE_PAUSES; cause++)
        figures->paused += (double)details->paused_ns[cause] / (double)(seconds * SEC);
}

static void boot(int cpu_count)
{
    sim_boot(cpu_count, POLICY);
    sim.cost_ns[CALL_READ] = sim.cost_ns[CALL_OTHER] = 2 * USEC;
    sim.cost_ns[CALL_SET_LEVEL] = 4 * USEC;
    sim.cost_ns[CALL_OPEN] = sim.cost_ns[CALL_WRITE] = sim.cost_ns[CALL_SET_CPUS] = 5 * USEC;
    sim.cost_ns[CALL_LOG] = 20 * USEC;
}

static struct figures measure(const struct cell *cell, bool joins)
{
    boot(cell->ranks);
    run = (struct run){cell, .seed = {1, 2, 3}};
    if (cell->is_aloof)
        start_noise();
    else
        start_servers(cell);
    sim_run(MSEC);

    struct sim_step *step = sim_launch(cell->class_name, 0, cell->ranks);
    if (joins)
        sim_join(step, WIRE_REPORT);
    assert_int_equal(step->admitted, joins);
    for (int i = 0; i < cell->ranks; i++)
        sim_behave(step->tasks[i], 1);
    run.measured_from_ns = sim.now_ns + SETTLING_S * SEC;
    (cell->is_aloof ? start_aloof_job : start_waiting_job)(cell, step->tasks);

    int seconds = SETTLING_S + cell->pace->measured_s;
    for (int i = 0; i < seconds; i++) {
        sim_run(SEC);
        if (joins)
            sim_told(step); /* or its socket would fill */
    }
    count_stall(); /* of a round that may never end */

    double mean_stall_ns = (double)run.stalls_ns / (double)ns_most(run.rounds, 1);
    struct figures figures = {.round_ns = (double)cell->pace->work_ns + mean_stall_ns,
                              run.longest_stall_ns};
    if (joins)
        take_totals(step, seconds, &figures);
    return figures;
}

/* Only the network carries a request from another node. */
static bool makes_sense(const struct cell *cell)
{
    return cell->whom != REMOTE_DAEMON || cell->waker == WOKEN_BY_NETWORK;
}

/*
 * From inside the node these look just like noise. A rare packet for a rank that spins here makes
 * the very same events as one from a rank elsewhere.
 */
static bool is_known_loss(const struct cell *cell)
{
    if (cell->is_aloof || cell->whom >= OWN_SERVER)
        return false;
    if (cell->waker == WOKEN_BY_TIMER)
        return !sleeps(cell);
    return cell->waker == WOKEN_BY_NETWORK && cell->pace->work_ns >= SEC &&
           (cell->whom == REMOTE_DAEMON || !sleeps(cell));
}

static void name_cell(const struct cell *cell, char *name, size_t room)
{
    int used = cell->is_aloof ? snprintf(name, room, "aloof/%s", habits[cell->habit])
                              : snprintf(name, room, "%s/%s/%s", whoms[cell->whom],
                                         manners[cell->manner], wakers[cell->waker]);

    snprintf(name + used, room - used, "/%s/%s/%d", cell->pace->name, cell->class_name,
             cell->ranks);
}

static void check(struct cell cell)
{
    const char *chosen = getenv("SIM_CELLS");
    char name[64], pattern[256];

    name_cell(&cell, name, sizeof(name));
    snprintf(pattern, sizeof(pattern), "*%s*", chosen ? chosen : "");
    if (!makes_sense(&cell) || fnmatch(pattern, name, 0))
        return;

    struct figures plain = measure(&cell, false), ours = measure(&cell, true);
    double ratio = ours.round_ns / plain.round_ns;
    int64_t extra_ns = ours.longest_stall_ns - plain.longest_stall_ns;
    bool meets = cell.is_aloof ? !ours.rescues && ours.paused == 0
                               : ratio <= MOST_RATIO && extra_ns <= MOST_EXTRA_STALL_NS;
    const char *verdict = meets ? "ok" : is_known_loss(&cell) ? "lost" : "FAILS";

    tally.cells++;
    tally.lost += !meets && is_known_loss(&cell);
    tally.failed += !meets && !is_known_loss(&cell);
    if (chosen || !meets)
        printf("%-5s %-42s %8.2f x %10.0f us, stall %+8.1f ms, %5lld rescues, %3.0f%% paused\n",
               verdict, name, ratio, plain.round_ns / USEC, (double)extra_ns / MSEC, ours.rescues,
               100 * ours.paused);
}

static void conclude(void)
{
    int failed = tally.failed;

    printf("%d cells: %d fail, %d are known losses\n", tally.cells, failed, tally.lost);
    fflush(stdout);
    memset(&tally, 0, sizeof(tally));
    assert_int_equal(failed, 0);
}

static void check_every_wait(const char *class_name, const struct pace *pace)
{
    struct cell cell = {.ranks = FEW_RANKS, pace, class_name};

    for (cell.whom = 0; cell.whom < COUNT(whoms); cell.whom++)
        for (cell.manner = 0; cell.manner < COUNT(manners); cell.manner++)
            for (cell.waker = 0; cell.waker < COUNT(wakers); cell.waker++)
                check(cell);
}

TEST(no_wait_is_much_slower_than_plain)
{
    for (int pace = 0; pace < COUNT(paces); pace++)
        check_every_wait("class90", &paces[pace]);
    conclude();
}

TEST(no_wait_is_much_slower_with_a_fixed_window)
{
    check_every_wait("fixed", &paces[1]);
    conclude();
}

TEST(no_wait_is_much_slower_on_a_large_node)
{
    struct cell cells[] = {
        {.whom = KERNEL_WORKER, BY_SLEEPING, WOKEN_BY_DEVICE},
        {.whom = DAEMON, BY_SPINNING, WOKEN_BY_TASK},
        {.whom = CHAIN, BY_BLOCKING, WOKEN_BY_TASK},
        {.whom = REMOTE_DAEMON, BY_SPINNING, WOKEN_BY_NETWORK},
        {.whom = OWN_LOCK, BY_YIELDING, WOKEN_BY_TIMER},
    };

    for (int i = 0; i < COUNT(cells); i++) {
        cells[i].ranks = MANY_RANKS;
        cells[i].pace = &paces[1];
        cells[i].class_name = "class90";
        check(cells[i]);
    }
    conclude();
}

/* At this pace the rescues alone take too little time for a pause. */
TEST(the_wait_of_the_first_daemon_counts_when_the_last_one_answers)
{
    static const struct pace pace = {"20ms", 20 * MSEC, 10};
    struct cell cell = {.waker = WOKEN_BY_TIMER, FEW_RANKS, &pace, "class90"};

    for (cell.whom = DAEMON; cell.whom <= PIPELINE; cell.whom++)
        for (cell.manner = BY_SLEEPING; cell.manner <= BY_BLOCKING; cell.manner++)
            check(cell);
    conclude();
}

/* A pause would let the noise in just as a rescue does. */
TEST(a_job_that_waits_for_nothing_of_the_systems_is_neither_rescued_nor_paused)
{
    for (int habit = 0; habit < COUNT(habits); habit++)
        for (int pace = 0; pace < COUNT(paces); pace++)
            check((struct cell){true, habit, .ranks = FEW_RANKS, &paces[pace], "class90"});
    conclude();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_wait_is_much_slower_than_plain),
        cmocka_unit_test(no_wait_is_much_slower_with_a_fixed_window),
        cmocka_unit_test(no_wait_is_much_slower_on_a_large_node),
        cmocka_unit_test(the_wait_of_the_first_daemon_counts_when_the_last_one_answers),
        cmocka_unit_test(a_job_that_waits_for_nothing_of_the_systems_is_neither_rescued_nor_paused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
