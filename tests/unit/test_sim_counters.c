/* That the node's counters have each thing once, and never go back, on a simulated node. */
#include "cosched/core/cpus.h"
#include "cosched/core/tally.h"
#include "cosched/daemon/serve/parts.h"
#include "tests/sim/script.h"
#include "tests/unit/clock_check.h"

#include <signal.h>
#include <stdio.h>

#define POLICY "ClockSource=kernel\nClassName=watch Favored=none\nClassName=class90\n"
#define RANKS 384

/* All simulated daemons are in one process, and so share these as real ones share the file. */
static struct counters *counters, before;

static void boot(int cpus, const char *policy)
{
    counters = memset(counters_mapped(), 0, sizeof(*counters));
    memset(&before, 0, sizeof(before));
    sim_boot(cpus, policy);
}

static struct sim_step *join(const char *class_name, int ranks, uint32_t flags)
{
    struct sim_step *step = sim_launch(class_name, 0, ranks);

    sim_join(step, flags);
    assert_true(step->admitted);
    return step;
}

static int64_t count(const char *class_name, int which)
{
    for (int i = 0; i < COUNTED_CLASSES; i++)
        if (!strcmp(counters->classes[i].name, class_name))
            return (int64_t)counters->classes[i].counts[which];
    return -1;
}

static const struct cause_counter *cause_named(const char *name)
{
    static const struct cause_counter none;

    for (int i = 0; i < COUNTED_CAUSES; i++)
        if (!strcmp(counters->causes[i].name, name))
            return &counters->causes[i];
    return &none;
}

/* What must hold between any two scrapes. Returns the number of labels. */
static int scrape(void)
{
    int labelled = 0;

    for (int i = 0; i < COUNTED_CAUSES; i++) {
        const struct cause_counter *now = &counters->causes[i], *then = &before.causes[i];
        labelled += now->is_labelled != 0;
        assert_true(now->taken_ns >= then->taken_ns);
        assert_true(!then->taken_ns || !strcmp(now->name, then->name));
    }
    for (int i = 0; i < COUNTED_CLASSES; i++)
        for (int which = 0; which < COUNTS; which++)
            assert_true(counters->classes[i].counts[which] >= before.classes[i].counts[which]);
    assert_in_range(labelled, 0, LABELLED_CAUSES);
    memcpy(&before, counters, sizeof(before));
    return labelled;
}

static void run(struct sim_step *step, int seconds)
{
    for (int second = 0; second < seconds; second++) {
        sim_run(SEC);
        sim_told(step);
        scrape();
    }
}

static void leave(struct sim_step *step)
{
    sim_leave(step);
    sim_run(MSEC);
    sim_told(step);
    for (int i = 0; i < step->task_count; i++)
        sim_exit(step->tasks[i]);
}

/* Above the ranks, so that all of its work is taken from one. */
static struct sim_thread *plant(const char *name, int cpu, double share)
{
    struct sim_thread *daemon = sim_fork(NULL, name);

    daemon->setting = (struct setting){SCHED_FIFO, .priority = 45};
    daemon->cpus = cpus_of_one(cpu);
    sim_behave(daemon, share);
    return daemon;
}

static int64_t add_up_causes(void)
{
    double sum_ns = 0;

    for (int i = 0; i < COUNTED_CAUSES; i++)
        sum_ns += counters->causes[i].taken_ns;
    return (int64_t)sum_ns;
}

TEST(a_late_heavy_cause_wins_a_label_among_more_causes_than_labels)
{
    char name[16];

    boot(RANKS, POLICY);
    struct sim_step *step = join("watch", RANKS, WIRE_REPORT);
    for (int i = 0; i < 3 * LABELLED_CAUSES; i++) {
        snprintf(name, sizeof(name), "minor%c%c", 'a' + i / 26, 'a' + i % 26);
        plant(name, 1 + i, 0.01);
    }
    run(step, 5);
    assert_int_equal(scrape(), LABELLED_CAUSES);
    struct sim_thread *heavy = plant("collector", 0, 0.2);
    run(step, 8);
    leave(step);

    const struct noise_sums *sums = &step->noise.sums;
    assert_int_equal(scrape(), LABELLED_CAUSES);
    assert_true(cause_named("collector")->is_labelled);
    assert_in_range((int64_t)cause_named("collector")->taken_ns, heavy->ran_ns / 2, heavy->ran_ns);
    assert_true(counters->causes[0].taken_ns > (double)sums->taken_ns / 2);
    assert_int_equal(add_up_causes(), sums->taken_ns);
    assert_int_equal(count("watch", COUNT_TAKEN_NS), sums->taken_ns);
    assert_int_equal(count("watch", COUNT_RANKS_NS), sums->ranks_ns);
    assert_int_equal(count("watch", COUNT_OBSERVED_NS), sums->seen_ns);
    assert_int_equal(count("watch", COUNT_STALLED_NS), sums->stalled_ns);
    assert_near(sums->ranks_ns, RANKS * 13 * SEC, RANKS * 10 * MSEC);
}

static const struct cause_counter *take(int number, int64_t ns, int64_t now_ns)
{
    char name[32];

    snprintf(name, sizeof(name), "%d.service", number);
    struct cause_counter *counter = labels_choose(counters, NOISE_SERVICE, name, ns, now_ns);
    counter->taken_ns += (double)ns;
    scrape();
    return counter;
}

TEST(labels_follow_the_causes_of_late_and_a_cause_that_returns_goes_on)
{
    const int64_t day_ns = 86400 * SEC;

    boot(1, POLICY);
    for (int i = 0; i < LABELLED_CAUSES; i++)
        take(i, 1000 * SEC, 0);
    assert_ptr_equal(take(100, 1500 * SEC, 0), counters->causes);

    for (int i = 0; i < LABELLED_CAUSES; i++)
        assert_true(take(100 + i, SEC, day_ns)->taken_ns == SEC);
    assert_false(cause_named("0.service")->is_labelled);

    /* Causes that never win a label use up no place. */
    for (int i = 0; i < 2 * COUNTED_CAUSES; i++)
        assert_ptr_equal(take(1000 + i, MSEC, day_ns), counters->causes);
    assert_true(take(200, 3 * SEC, day_ns)->taken_ns == 3 * SEC);
    assert_true(take(0, 3 * SEC, day_ns)->taken_ns == 1003 * SEC);

    for (int i = 2; i < COUNTED_CAUSES; i++)
        take(2000 + i, SEC, i * day_ns);
    assert_ptr_equal(take(3000, 1000 * SEC, COUNTED_CAUSES * day_ns), counters->causes);
}

TEST(a_class_has_the_totals_of_all_its_steps)
{
    int64_t sums[COUNTS] = {0};

    boot(2, POLICY);
    struct sim_thread *daemon = sim_fork(NULL, "collector");
    sim_play(daemon, 1, SCRIPT(NAP(SEC), COMPUTE(150 * MSEC)));
    for (int round = 0; round < 3; round++) {
        struct sim_step *step = join("class90", 2, WIRE_REPORT);
        const struct wire_details *details = &step->join.details;
        struct tally tally;

        run(step, 6);
        sim.switched_off = true;
        run(step, 2);
        sim.switched_off = false;
        run(step, 2);
        sim_run(round * 300 * MSEC);
        leave(step);
        memcpy(&tally, step->join.tally.totals, sizeof(tally));
        sums[COUNT_ADMITTED]++;
        sums[COUNT_WINDOWS] += details->windows.count;
        sums[COUNT_OVERFLOWED] += details->windows.overflowed;
        sums[COUNT_WINDOW_NS] += details->windows.total_ns;
        sums[COUNT_SPENT_NS + USE_FAVORED] += tally.spent_ns[USE_FAVORED];
        sums[COUNT_SPENT_NS + USE_WINDOW] += tally.spent_ns[USE_WINDOW];
        sums[COUNT_PAUSED_NS + PAUSE_OFF] += details->paused_ns[PAUSE_OFF];
    }

    int checked = 0;
    for (int which = 0; which < COUNTS; which++) {
        checked += sums[which] > 0;
        assert_true(!sums[which] || count("class90", which) == sums[which]);
    }
    assert_int_equal(checked, 7);
}

TEST(a_step_that_waits_for_the_system_counts_its_rescues)
{
    boot(2, POLICY);
    struct sim_step *step = join("class90", 2, WIRE_REPORT);
    struct sim_thread *server = sim_fork(NULL, "server");

    run(step, 3);
    sim_run_to(300 * MSEC);
    sim_wake(step->tasks[0], server, 1);
    sim_block(step->tasks[0]);
    sim_run(30 * MSEC);
    sim_wake(server, step->tasks[0], 0);
    sim_sleep(server);
    run(step, 1);
    leave(step);

    const struct wire_rescues *rescues = &step->join.details.rescues;
    assert_true(rescues->count > 0 && rescues->held_up_ns > 0);
    assert_int_equal(count("class90", COUNT_RESCUES), rescues->count);
    assert_int_equal(count("class90", COUNT_HELD_UP_NS), rescues->held_up_ns);
}

/* With a record, the plugin hands back the totals. Without, it knows only when the step began. */
TEST(a_step_that_rejoins_is_not_counted_twice)
{
    for (uint32_t flags = 0; flags <= WIRE_REPORT; flags += WIRE_REPORT) {
        boot(RANKS, POLICY);
        struct sim_step *step = join("class90", RANKS, flags);
        struct tally start = {.since_ns = sim.now_ns};
        int64_t total_ns = 0;

        memcpy(step->join.tally.totals, &start, sizeof(start));
        plant("collector", 1, 0.05);
        run(step, 11);
        sim_signal(SIM_DAEMON, SIGKILL);
        sim_run(3 * SEC);
        sim_start_daemon();
        sim_join(step, flags | WIRE_REJOIN);
        run(step, 4);
        leave(step);

        for (int use = 0; use < USES; use++)
            total_ns += count("class90", COUNT_SPENT_NS + use);
        assert_int_equal(count("class90", COUNT_ADMITTED), 1);
        assert_int_equal(count("class90", COUNT_REJOINED), 1);
        assert_in_range(total_ns, 14 * SEC, 15 * SEC + 10 * MSEC);
        assert_in_range(count("class90", COUNT_WINDOWS), 14, 15);
        assert_in_range(count("class90", COUNT_RANKS_NS) / RANKS, 13 * SEC, 15 * SEC + 10 * MSEC);
        assert_in_range((int64_t)cause_named("collector")->taken_ns, 600 * MSEC, 755 * MSEC);
    }
}

TEST(no_name_is_counted_that_a_user_has_chosen)
{
    boot(4, POLICY);
    sim.steal_share = 0.01;
    struct sim_step *step = join("watch", 4, WIRE_REPORT);
    struct sim_thread *helper = sim_clone(step->tasks[0]);

    sim_rename(helper, "secret-helper");
    helper->setting = (struct setting){SCHED_FIFO, .priority = 45};
    sim_play(helper, 0, SCRIPT(NAP(99 * MSEC), COMPUTE(MSEC)));
    struct sim_thread *stranger = plant("secret-program", 1, 0.05);
    stranger->uid = SIM_USER + 1;
    sim_exec(stranger);
    run(step, 12);
    leave(step);

    assert_non_null(memmem(&step->noise.sums, sizeof(step->noise.sums), "secret-helper", 13));
    assert_null(memmem(counters, sizeof(*counters), "secret", 6));
    assert_true(cause_named("the job's own threads")->taken_ns > 0);
    assert_true(cause_named("another user")->taken_ns > 0);
    assert_true(cause_named("steal time")->taken_ns > 0);
    assert_int_equal(add_up_causes(), step->noise.sums.taken_ns);
}

TEST(a_step_that_the_daemon_refuses_is_counted_as_that_alone)
{
    boot(1, POLICY);
    sim.obstacle = "no tracefs";
    sim_join(sim_launch("class90", 0, 1), 0);

    assert_int_equal(counters->refused[WIRE_BLAME_NODE], 1);
    assert_false(counters->classes[1].is_named);
}

TEST(classes_beyond_the_limit_count_as_one)
{
    char policy[2048] = "ClockSource=kernel\n", name[16];

    for (int i = 0; i < COUNTED_CLASSES; i++)
        snprintf(strchr(policy, '\0'), 64, "ClassName=c%d Favored=none\n", i);
    boot(1, policy);
    for (int i = 0; i < COUNTED_CLASSES; i++) {
        snprintf(name, sizeof(name), "c%d", i);
        leave(join(name, 1, 0));
        assert_int_equal(count(i < COUNTED_CLASSES - 1 ? name : "", COUNT_ADMITTED), 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_late_heavy_cause_wins_a_label_among_more_causes_than_labels),
        cmocka_unit_test(labels_follow_the_causes_of_late_and_a_cause_that_returns_goes_on),
        cmocka_unit_test(a_class_has_the_totals_of_all_its_steps),
        cmocka_unit_test(a_step_that_waits_for_the_system_counts_its_rescues),
        cmocka_unit_test(a_step_that_rejoins_is_not_counted_twice),
        cmocka_unit_test(no_name_is_counted_that_a_user_has_chosen),
        cmocka_unit_test(a_step_that_the_daemon_refuses_is_counted_as_that_alone),
        cmocka_unit_test(classes_beyond_the_limit_count_as_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
