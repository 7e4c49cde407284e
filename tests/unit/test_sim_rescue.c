/* Rescues on a simulated node of 384 CPUs. */
#include "cosched/core/cpus.h"
#include "tests/sim/script.h"
#include "tests/unit/clock_check.h"

#define RANKS 384
#define POLICY                                                                                     \
    "ClockSource=none\nClassName=class90 Window=fixed\nClassName=unrescued Rescue=no "             \
    "Window=fixed\n"

static struct sim_step *step;

static void start(const char *class_name)
{
    sim_boot(RANKS, POLICY);
    step = sim_launch(class_name, 0, RANKS);
    sim_join(step, WIRE_REPORT);
    sim_run(SEC);
    sim_run_to(110 * MSEC);
}

static bool holds(int cpu)
{
    return setting_is_realtime(step->tasks[cpu]->setting);
}

static int count_yielding(void)
{
    int count = 0;

    for (int cpu = 0; cpu < RANKS; cpu++)
        count += !holds(cpu);
    return count;
}

static void queue(struct sim_thread *task, int cpu)
{
    sim_interrupt(WOKEN_BY_TIMER, task, cpu);
}

static struct sim_thread *block_layers_worker(void)
{
    struct sim_thread *worker = sim_fork(NULL, "kworker/9:1H");

    worker->setting.nice = -20;
    return worker;
}

/* How long it has to wait for its CPU from now on. */
static int64_t serve(const struct sim_thread *task)
{
    int64_t start_ns = sim.now_ns;

    while (task->state != OBSERVED_RUNNING)
        sim_run(50 * USEC);
    return sim.now_ns - start_ns;
}

static struct wire_rescues totals(void)
{
    sim_run_to(990 * MSEC);
    sim_told(step);
    return step->join.details.rescues;
}

TEST(a_busy_service_that_a_device_has_once_woken_is_not_rescued_for_good)
{
    start("class90");
    struct sim_thread *service = sim_fork(NULL, "md5sum");

    sim_interrupt(WOKEN_BY_DEVICE, service, 3);
    sim_run(4 * SEC);
    sim_run_to(500 * MSEC);
    assert_int_equal(service->state, OBSERVED_WAITING);
    assert_int_equal(count_yielding(), 0);
}

TEST(a_busy_service_that_has_got_a_lock_from_the_job_is_not_rescued_for_good)
{
    start("class90");
    struct sim_thread *service = sim_fork(NULL, "md5sum");

    queue(service, 3);
    serve(service);
    sim_block(service);
    sim_run_to(110 * MSEC);
    sim_wake(step->tasks[3], service, 3);
    sim_run(3 * SEC);
    assert_int_equal(count_yielding(), 0);
}

TEST(only_the_cpu_of_the_awaited_task_yields_and_only_until_that_is_done)
{
    start("class90");
    struct sim_thread *daemon = sim_fork(NULL, "iodaemon");

    sim_wake(step->tasks[3], daemon, 200);
    assert_in_range(serve(daemon), 0, 500 * USEC);
    sim_run(5 * MSEC);
    assert_int_equal(count_yielding(), 1);
    sim_sleep(daemon);
    sim_run(3 * MSEC);
    assert_int_equal(count_yielding(), 0);

    assert_int_equal(daemon->changes, 0);
    assert_int_equal(totals().count, 1);
    assert_in_range(step->join.details.rescues.rescued_ns, 5 * MSEC, 8 * MSEC);
}

TEST(the_rescue_follows_the_work_to_another_task)
{
    start("class90");
    struct sim_thread *daemon = sim_fork(NULL, "fused"), *journal = sim_fork(NULL, "journal");

    sim_wake(step->tasks[0], daemon, 0);
    serve(daemon);
    sim_wake(daemon, journal, 17);
    assert_in_range(serve(journal), 0, 2 * MSEC);
}

TEST(what_a_device_wakes_runs_at_once_and_a_blocked_rank_frees_any_task_soon)
{
    start("class90");
    struct sim_thread *worker = block_layers_worker(), *holder = sim_fork(NULL, "ps");

    sim_interrupt(WOKEN_BY_DEVICE, worker, 9);
    assert_in_range(serve(worker), 0, 500 * USEC);
    sim_sleep(worker);

    queue(holder, 100);
    sim_run(100 * MSEC);
    assert_int_equal(count_yielding(), 0);
    sim_block(step->tasks[5]);
    assert_in_range(serve(holder), 2 * MSEC, 25 * MSEC);
}

TEST(the_last_rank_of_a_checkpoint_is_found_among_all_that_were_blocked)
{
    start("class90");
    struct sim_thread *worker = block_layers_worker();

    for (int i = 0; i < RANKS; i++) {
        sim_block(step->tasks[i]);
        if (i < RANKS - 1)
            sim_behave(step->tasks[i], 1);
    }
    sim_interrupt(WOKEN_BY_DEVICE, worker, 9);
    assert_in_range(serve(worker), 0, 15 * MSEC);
}

TEST(a_task_that_one_rescue_has_not_made_run_gets_another)
{
    start("class90");
    struct sim_thread *daemon = sim_fork(NULL, "iodaemon");

    sim_wake(step->tasks[3], daemon, 3);
    CPU_SET(3, &sim.stolen);
    while (holds(3))
        sim_run(50 * USEC);
    while (!holds(3))
        sim_run(50 * USEC);
    CPU_CLR(3, &sim.stolen);
    assert_in_range(serve(daemon), 0, 50 * MSEC);
}

TEST(a_switch_that_was_never_reported_does_not_hide_who_holds_the_cpu)
{
    start("class90");

    struct sim_thread *unseen = sim_fork(NULL, "unseen");
    unseen->setting = (struct setting){SCHED_FIFO, .priority = 50};
    queue(unseen, 3);
    sim.skips = SKIP_SWITCHES;
    sim_sleep(unseen);
    sim.skips = SKIP_NOTHING;
    sim_run(20 * MSEC);
    struct sim_thread *daemon = sim_fork(NULL, "iodaemon");
    sim_wake(step->tasks[0], daemon, 3);
    assert_in_range(serve(daemon), 0, MSEC);
}

TEST(a_rank_that_sleeps_against_its_habit_frees_any_task_soon)
{
    start("class90");
    struct sim_thread *holder = sim_fork(NULL, "lock-holder");

    sim_run(10 * SEC);
    queue(holder, 100);
    sim_sleep(step->tasks[5]);
    assert_in_range(serve(holder), 2 * MSEC, 25 * MSEC);
    sim_sleep(holder);

    /* A timer ends that sleep, so the next is taken to be the rank's own affair. */
    sim_behave(step->tasks[5], 1);
    sim_run(50 * MSEC);
    queue(holder, 100);
    sim_sleep(step->tasks[5]);
    assert_in_range(serve(holder), 500 * MSEC, SEC);
}

TEST(a_daemon_that_the_job_polls_for_frees_the_holder_of_its_lock)
{
    start("class90");
    struct sim_thread *daemon = sim_fork(NULL, "iodaemon"), *holder = sim_fork(NULL, "jbd2/sda1-8");

    queue(holder, 100);
    sim_wake(step->tasks[3], daemon, 3);
    serve(daemon);
    sim_block(daemon);
    assert_in_range(serve(holder), 2 * MSEC, 25 * MSEC);
}

static void device_wakes_unseen(struct sim_thread *task, int cpu)
{
    sim.skips = SKIP_WAKEUPS;
    sim_interrupt(WOKEN_BY_DEVICE, task, cpu);
    sim.skips = SKIP_NOTHING;
}

TEST(a_daemon_whose_wake_up_by_its_disk_was_skipped_is_rescued)
{
    start("class90");
    struct sim_thread *daemon = sim_fork(NULL, "iodaemon");

    sim_wake(step->tasks[3], daemon, 3);
    serve(daemon);
    sim_block(daemon);
    sim_run(3 * MSEC);
    device_wakes_unseen(daemon, 3);
    assert_in_range(serve(daemon), 0, 10 * MSEC);
}

TEST(a_worker_whose_wake_up_was_skipped_is_rescued_for_a_rank_that_is_blocked_elsewhere)
{
    start("class90");
    struct sim_thread *worker = block_layers_worker();

    sim_interrupt(WOKEN_BY_DEVICE, worker, 9);
    serve(worker);
    sim_block(step->tasks[3]);
    sim_sleep(worker);
    sim_run(3 * MSEC);
    device_wakes_unseen(worker, 9);
    assert_in_range(serve(worker), 0, 10 * MSEC);
}

TEST(a_service_that_reads_a_disk_for_itself_is_left_to_the_window)
{
    start("class90");
    struct sim_thread *service = sim_fork(NULL, "updatedb");

    queue(service, 3);
    serve(service);
    sim_block(service);
    sim_run_to(10 * MSEC);
    sim_interrupt(WOKEN_BY_DEVICE, service, 3);
    assert_int_equal(totals().count, 0);
}

/* After which the job is known to wait for it. */
static struct sim_thread *meet_a_daemon(void)
{
    struct sim_thread *daemon = sim_fork(NULL, "fused");

    for (int i = 0; i < 2; i++) {
        sim_wake(step->tasks[3], daemon, 3);
        serve(daemon);
        sim_run(100 * USEC);
        sim_sleep(daemon);
    }
    sim_run(20 * MSEC);
    return daemon;
}

/* On its own timer, it ends a wait of a rank, whose next sleep is long. It is still awake. */
static struct sim_thread *release_a_rank(void)
{
    struct sim_thread *service = sim_fork(NULL, "monitor");

    queue(service, 100);
    sim_sleep(step->tasks[5]);
    serve(service);
    sim_wake(service, step->tasks[5], 5);
    sim_run_to(110 * MSEC);
    sim_sleep(step->tasks[5]);
    return service;
}

TEST(what_a_service_starts_long_after_a_rank_has_gone_to_sleep_is_left_to_the_window)
{
    start("class90");
    struct sim_thread *service = release_a_rank();

    for (int second = 0; second < 4; second++) {
        sim_sleep(service);
        sim_run_to(110 * MSEC);
        queue(service, 100);
        if (second == 0)
            assert_in_range(serve(service), 0, MSEC);
        else
            assert_in_range(serve(service), 500 * MSEC, SEC);
    }
}

TEST(a_busy_service_that_has_once_released_a_rank_is_not_rescued_for_good)
{
    start("class90");
    struct sim_thread *service = release_a_rank();

    sim_run(5 * SEC);
    assert_false(holds(100));
    sim_run(6 * SEC);
    sim_run_to(500 * MSEC);
    assert_int_equal(service->state, OBSERVED_WAITING);
    assert_true(holds(100) && holds(101));
}

TEST(a_daemon_that_naps_in_the_long_work_that_a_rank_has_asked_for_is_rescued)
{
    start("class90");
    struct sim_thread *daemon = meet_a_daemon();

    sim_wake(step->tasks[3], daemon, 100);
    sim_block(step->tasks[3]);
    for (int i = 0; i < 40; i++) {
        assert_in_range(serve(daemon), 0, MSEC);
        sim_run(100 * USEC);
        sim_sleep(daemon);
        sim_run(100 * MSEC);
        queue(daemon, 100);
    }
}

/* As a monitor of memory does with a rank that maps its libraries. */
TEST(a_service_that_shares_a_lock_with_a_rank_is_rescued_for_that_and_not_for_its_later_work)
{
    start("class90");
    struct sim_thread *monitor = sim_fork(NULL, "kdamond.0"), *rank = step->tasks[5];

    queue(monitor, 100);
    for (int i = 0; i < 2; i++) {
        sim_block(monitor);
        sim_run(5 * MSEC);
        sim_wake(rank, monitor, 100);
        sim_block(rank);
        assert_in_range(serve(monitor), 0, 500 * USEC);
        sim_wake(monitor, rank, 5);
    }
    sim_sleep(rank);
    sim_play(monitor, 100, SCRIPT(COMPUTE(5 * MSEC), NAP(110 * MSEC)));
    sim_run(3 * SEC);
    assert_in_range(totals().count, 1, 2);
}

TEST(a_wait_for_slurmstepd_makes_a_block_of_the_next_sleep_unless_another_program_runs)
{
    for (int execs = 0; execs < 2; execs++) {
        start("class90");
        struct sim_thread *rank = step->tasks[5];
        sim_wake(rank, step->stepd, 5);
        sim_sleep(rank);
        sim_wake(step->stepd, rank, 5);
        sim_sleep(step->stepd);
        if (execs)
            sim_exec(rank);
        sim_run(5 * MSEC);
        sim_sleep(rank);
        struct sim_thread *cron = sim_fork(NULL, "cron");
        queue(cron, 100);
        if (execs)
            assert_in_range(serve(cron), 500 * MSEC, SEC);
        else
            assert_in_range(serve(cron), 2 * MSEC, 25 * MSEC);
    }
}

/* The observer takes the first line for pressing work, as it does not yet know whom that wakes. */
TEST(a_second_line_of_output_does_not_prove_that_the_job_waited_for_the_first)
{
    start("class90");
    sim_wake(step->tasks[5], step->stepd, 5);
    assert_in_range(serve(step->stepd), 500 * MSEC, SEC);
    sim_sleep(step->stepd);
    sim_run(100 * USEC);
    sim_wake(step->tasks[5], step->stepd, 5);
    serve(step->stepd);
    sim_sleep(step->stepd);
    sim_run(SEC);
    assert_int_equal(totals().held_up_ns, 0);
}

TEST(a_first_line_of_output_does_not_press_when_it_blocks_or_is_passed_on)
{
    for (int blocks = 0; blocks < 2; blocks++) {
        start("class90");
        struct sim_thread *other = sim_fork(NULL, "forwarder");
        sim_wake(step->tasks[5], step->stepd, 5);
        serve(step->stepd);
        if (blocks) {
            sim_block(step->stepd);
            sim_run_to(0);
            queue(other, 100);
        } else {
            sim_wake(step->stepd, other, 100);
            sim_sleep(step->stepd);
        }
        sim_run_to(500 * MSEC);
        assert_int_equal(other->state, OBSERVED_WAITING);
        assert_int_equal(count_yielding(), 0);
        assert_int_equal(totals().count, 0);
    }
}

TEST(a_job_that_polls_is_not_held_up_by_a_wait_that_came_before_its_request)
{
    start("class90");
    struct sim_thread *worker = sim_fork(NULL, "kworker/9:2"), *daemon = sim_fork(NULL, "backend");

    sim_wake(step->tasks[9], worker, 9);
    assert_in_range(serve(worker), 500 * MSEC, SEC);
    sim_block(worker);
    sim_run_to(110 * MSEC);
    sim_wake(step->tasks[9], worker, 9);
    serve(worker);
    sim_wake(worker, daemon, 9);
    sim_sleep(worker);
    serve(daemon);
    sim_sleep(daemon);
    sim_run(100 * USEC);
    sim_wake(step->tasks[9], daemon, 9);
    serve(daemon);
    sim_sleep(daemon);
    assert_in_range(totals().held_up_ns, 0, 5 * MSEC);
}

TEST(a_worker_in_demand_is_not_left_waiting_as_a_request_would_then_go_unseen)
{
    start("class90");
    struct sim_thread *worker = sim_fork(NULL, "kworker/9:2");

    for (int i = 0; i < 2; i++) {
        sim_interrupt(WOKEN_BY_DEVICE, worker, 9);
        serve(worker);
        sim_sleep(worker);
        sim_run(20 * MSEC);
    }
    queue(worker, 9);
    assert_in_range(serve(worker), 0, MSEC);
    sim_sleep(worker);

    sim_run(2 * SEC);
    queue(worker, 9);
    assert_in_range(serve(worker), 500 * MSEC, SEC);
}

TEST(one_request_does_not_put_a_task_in_demand_though_it_naps_or_is_handed_that_twice)
{
    for (int naps = 0; naps < 2; naps++) {
        start("class90");
        struct sim_thread *parent = sim_fork(NULL, "parent"), *sampler = sim_fork(NULL, "sampler");
        sim_interrupt(WOKEN_BY_DEVICE, parent, 8);
        serve(parent);
        for (int piece = 0; piece < 2; piece++) {
            if (piece && naps)
                queue(sampler, 9);
            else
                sim_wake(parent, sampler, 9);
            assert_in_range(serve(sampler), 0, MSEC);
            sim_sleep(sampler);
            sim_run(MSEC);
        }
        sim_sleep(parent);
        sim_run(20 * MSEC);
        queue(sampler, 9);
        assert_in_range(serve(sampler), 500 * MSEC, SEC);
    }
}

static void wake_unheard(struct sim_thread *daemon, int cpu)
{
    sim.ring_is_full = true;
    sim_wake(step->tasks[3], daemon, cpu);
    sim.ring_is_full = false;
}

TEST(a_request_whose_events_are_lost_is_rescued_in_the_span_and_after_a_window)
{
    const int64_t positions_ns[] = {500 * MSEC, 999 * MSEC};

    for (int i = 0; i < 2; i++) {
        start("class90");
        struct sim_thread *daemon = meet_a_daemon();
        sim_run_to(positions_ns[i]);
        wake_unheard(daemon, 200);
        while (!holds(200))
            sim_run(50 * USEC);
        assert_in_range(serve(daemon), 0, i ? 5 * MSEC : 10 * MSEC);
    }
}

TEST(lost_events_cause_no_rescue_while_the_awaited_task_sleeps)
{
    start("class90");
    meet_a_daemon();
    int64_t count = totals().count;

    sim_run_to(100 * MSEC);
    sim.ring_is_full = true;
    queue(sim_fork(NULL, "cron"), 200);
    sim_clone(step->tasks[3]);
    sim.ring_is_full = false;
    assert_int_equal(totals().count, count);
}

TEST(a_window_full_of_events_leaves_room_for_its_last_request)
{
    sim_boot(2, POLICY);
    step = sim_launch("class90", 0, 2);
    sim_join(step, 0);
    sim_run(SEC);
    struct sim_thread *daemon = sim_fork(NULL, "fused");

    sim_run_to(960 * MSEC);
    for (int i = 0; i < 20000; i++)
        sim_rename(daemon, "fused");
    sim_run_to(999500 * USEC);
    sim_wake(step->tasks[0], daemon, 1);
    sim_run(MSEC);
    assert_true(holds(0) && !holds(1));
}

TEST(a_request_that_comes_just_as_the_task_goes_to_sleep_counts)
{
    start("class90");
    struct sim_thread *daemon = sim_fork(NULL, "iodaemon");

    sim_wake(step->tasks[3], daemon, 4);
    serve(daemon);
    sim_run(5 * MSEC);
    sim_sleep(daemon);
    sim_wake(step->tasks[3], daemon, 5);
    assert_in_range(serve(daemon), 0, 5 * MSEC);
}

TEST(noise_that_the_job_does_not_wait_for_is_left_to_the_window)
{
    start("class90");
    struct sim_thread *stepd = step->stepd, *worker = sim_fork(NULL, "kworker/2:0");

    queue(sim_fork(NULL, "cron"), 1);
    sim_wake(step->tasks[0], stepd, 0);  /* its output */
    sim_wake(step->tasks[2], worker, 2); /* to free something */
    sim_interrupt(WOKEN_BY_NETWORK, sim_fork(NULL, "exporter"), 4);
    for (int i = 0; i < 1000; i++) { /* a quick device */
        sim_block(step->tasks[7]);
        sim_run(400 * USEC);
        sim_interrupt(WOKEN_BY_DEVICE, step->tasks[7], 7);
        sim_run(100 * USEC);
    }
    assert_int_equal(totals().count, 0);
    assert_int_equal(step->join.details.rescues.held_up_ns, 0);
}

/* Output from other nodes comes ten times a second, unless it is still waiting. */
static int64_t take_output(struct sim_thread *launcher, int64_t work_ns, int rounds)
{
    int64_t waited_ns = 0;

    for (int i = 0; i < rounds; i++) {
        sim_run(100 * MSEC - (sim.now_ns - 10 * MSEC) % (100 * MSEC));
        sim_interrupt(WOKEN_BY_NETWORK, launcher, 4);
        waited_ns = serve(launcher);
        sim_run(work_ns);
        sim_sleep(launcher);
    }
    return waited_ns;
}

TEST(messages_from_other_nodes_are_left_to_the_window_unless_they_take_much_work)
{
    start("class90");
    struct sim_thread *launcher = sim_fork(NULL, "launcher");

    take_output(launcher, 500 * USEC, 12);
    int64_t count = totals().count;
    assert_in_range(count, 1, 10);
    take_output(launcher, 500 * USEC, 2);
    assert_int_equal(totals().count, count);

    take_output(launcher, 12 * MSEC, 1);
    for (int i = 0; i < 20; i++)
        assert_in_range(take_output(launcher, 12 * MSEC, 1), 0, MSEC);
}

/* The rank computes, fills its pipe, and sleeps until the step's parent has emptied that. */
static void print(int64_t compute_ns, int64_t take_ns, int64_t for_ns)
{
    for (int64_t end_ns = sim.now_ns + for_ns; sim.now_ns < end_ns;) {
        sim_run(compute_ns);
        sim_wake(step->tasks[0], step->stepd, 0);
        sim_sleep(step->tasks[0]);
        serve(step->stepd);
        sim_run(take_ns);
        sim_wake(step->stepd, step->tasks[0], 0);
        sim_sleep(step->stepd);
    }
}

TEST(a_step_stands_aside_while_a_task_works_much_for_a_thread_that_sleeps)
{
    start("class90");

    print(9 * MSEC, 500 * USEC, 3 * SEC);
    sim_run_to(110 * MSEC);
    assert_true(holds(1));

    print(MSEC, MSEC, 2 * SEC);
    assert_int_equal(count_yielding(), RANKS);
    sim_run(2 * SEC);
    assert_int_equal(count_yielding(), 0);
}

TEST(a_slow_device_soon_stops_letting_noise_in)
{
    start("class90");
    struct sim_thread *cron = sim_fork(NULL, "cron");

    for (int i = 0; i < 10000; i++) {
        if (i % 50 == 0)
            sim_block(step->tasks[7]);
        if (i % 20 == 0)
            queue(cron, 1);
        sim_run(MSEC);
        if (cron->state == OBSERVED_RUNNING)
            sim_sleep(cron);
    }
    assert_in_range(totals().count, 1, 20); /* of 500 bursts */
    assert_string_equal(step->told, "");
}

TEST(a_rescue_that_lasts_leaves_the_job_as_it_would_be_plain_and_moves_no_window)
{
    start("class90");
    struct sim_thread *daemon = sim_fork(NULL, "backup");

    sim_wake(step->tasks[0], daemon, 0);
    serve(daemon);
    assert_int_equal(step->tasks[0]->setting.policy, SCHED_IDLE);
    sim_run(50 * MSEC);
    assert_int_equal(step->tasks[0]->setting.policy, SCHED_OTHER);
    assert_int_equal(step->weight, 100);

    assert_int_equal(count_yielding(), 1);
    sim_sleep(daemon);
    sim_run_to(999 * MSEC);
    assert_int_equal(count_yielding(), RANKS);
    sim_run(3 * MSEC);
    assert_int_equal(count_yielding(), 0);
    assert_int_equal(step->weight, 1);
}

/* A rank asks, and computes for that long after each answer. */
static void keep_asking(struct sim_thread *daemon, int64_t gap_ns, int64_t duration_ns)
{
    for (int64_t end_ns = sim.now_ns + duration_ns; sim.now_ns < end_ns; sim_run(gap_ns)) {
        sim_wake(step->tasks[3], daemon, 3);
        serve(daemon);
        sim_run(200 * USEC);
        sim_sleep(daemon);
    }
}

TEST(a_step_that_is_mostly_rescued_runs_plain_until_its_requests_grow_rare)
{
    start("class90");
    struct sim_thread *daemon = sim_fork(NULL, "iodaemon");

    keep_asking(daemon, 1500 * USEC, 2 * SEC);
    for (int i = 0; i < 10; i++) {
        keep_asking(daemon, 1500 * USEC, 300 * MSEC);
        assert_int_equal(step->tasks[200]->setting.policy, SCHED_OTHER);
        assert_int_equal(step->weight, 100);
    }
    assert_mentions(sim_told(step), "keeps waiting for iodaemon");

    keep_asking(daemon, 77 * MSEC, 2 * SEC);
    sim_run_to(500 * MSEC);
    assert_int_equal(count_yielding(), 0);
}

TEST(a_job_that_keeps_waiting_for_windows_is_told_once_and_left_alone_until_that_ends)
{
    start("unrescued");
    struct sim_thread *worker = block_layers_worker(), *rank = step->tasks[5];
    int64_t waited_ns = 0;

    for (int i = 0; i < 40; i++) {
        sim_block(rank);
        sim_interrupt(WOKEN_BY_DEVICE, worker, 9);
        waited_ns += serve(worker);
        sim_sleep(worker);
        sim_run(MSEC); /* the disk */
        sim_interrupt(WOKEN_BY_DEVICE, rank, 5);
        sim_run(200 * MSEC);
    }
    assert_in_range(waited_ns, 500 * MSEC, SEC);
    assert_string_equal(sim_told(step),
                        "the job keeps waiting for kworker/9:1H, which its own priority holds up "
                        "(use a class with Rescue=yes, or detach around that work); the step is "
                        "not favored while this lasts\n");
    assert_int_equal(totals().count, 0);
    assert_near(step->join.details.rescues.held_up_ns, waited_ns, 10 * MSEC);
    assert_string_equal(step->join.details.rescues.held_up_by, "kworker/9:1H");

    sim_run(3 * SEC);
    sim_run_to(500 * MSEC);
    assert_int_equal(count_yielding(), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_busy_service_that_a_device_has_once_woken_is_not_rescued_for_good),
        cmocka_unit_test(a_busy_service_that_has_got_a_lock_from_the_job_is_not_rescued_for_good),
        cmocka_unit_test(only_the_cpu_of_the_awaited_task_yields_and_only_until_that_is_done),
        cmocka_unit_test(the_rescue_follows_the_work_to_another_task),
        cmocka_unit_test(what_a_device_wakes_runs_at_once_and_a_blocked_rank_frees_any_task_soon),
        cmocka_unit_test(the_last_rank_of_a_checkpoint_is_found_among_all_that_were_blocked),
        cmocka_unit_test(a_task_that_one_rescue_has_not_made_run_gets_another),
        cmocka_unit_test(a_rank_that_sleeps_against_its_habit_frees_any_task_soon),
        cmocka_unit_test(a_daemon_whose_wake_up_by_its_disk_was_skipped_is_rescued),
        cmocka_unit_test(
            a_worker_whose_wake_up_was_skipped_is_rescued_for_a_rank_that_is_blocked_elsewhere),
        cmocka_unit_test(a_service_that_reads_a_disk_for_itself_is_left_to_the_window),
        cmocka_unit_test(a_request_whose_events_are_lost_is_rescued_in_the_span_and_after_a_window),
        cmocka_unit_test(lost_events_cause_no_rescue_while_the_awaited_task_sleeps),
        cmocka_unit_test(a_window_full_of_events_leaves_room_for_its_last_request),
        cmocka_unit_test(a_request_that_comes_just_as_the_task_goes_to_sleep_counts),
        cmocka_unit_test(a_switch_that_was_never_reported_does_not_hide_who_holds_the_cpu),
        cmocka_unit_test(noise_that_the_job_does_not_wait_for_is_left_to_the_window),
        cmocka_unit_test(
            messages_from_other_nodes_are_left_to_the_window_unless_they_take_much_work),
        cmocka_unit_test(a_step_that_is_mostly_rescued_runs_plain_until_its_requests_grow_rare),
        cmocka_unit_test(
            what_a_service_starts_long_after_a_rank_has_gone_to_sleep_is_left_to_the_window),
        cmocka_unit_test(a_busy_service_that_has_once_released_a_rank_is_not_rescued_for_good),
        cmocka_unit_test(a_daemon_that_naps_in_the_long_work_that_a_rank_has_asked_for_is_rescued),
        cmocka_unit_test(
            a_service_that_shares_a_lock_with_a_rank_is_rescued_for_that_and_not_for_its_later_work),
        cmocka_unit_test(
            a_wait_for_slurmstepd_makes_a_block_of_the_next_sleep_unless_another_program_runs),
        cmocka_unit_test(a_second_line_of_output_does_not_prove_that_the_job_waited_for_the_first),
        cmocka_unit_test(a_first_line_of_output_does_not_press_when_it_blocks_or_is_passed_on),
        cmocka_unit_test(a_job_that_polls_is_not_held_up_by_a_wait_that_came_before_its_request),
        cmocka_unit_test(a_worker_in_demand_is_not_left_waiting_as_a_request_would_then_go_unseen),
        cmocka_unit_test(
            one_request_does_not_put_a_task_in_demand_though_it_naps_or_is_handed_that_twice),
        cmocka_unit_test(a_daemon_that_the_job_polls_for_frees_the_holder_of_its_lock),
        cmocka_unit_test(a_step_stands_aside_while_a_task_works_much_for_a_thread_that_sleeps),
        cmocka_unit_test(a_slow_device_soon_stops_letting_noise_in),
        cmocka_unit_test(
            a_rescue_that_lasts_leaves_the_job_as_it_would_be_plain_and_moves_no_window),
        cmocka_unit_test(
            a_job_that_keeps_waiting_for_windows_is_told_once_and_left_alone_until_that_ends),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
