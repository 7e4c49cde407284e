/* That a watched step is left alone, and learns who takes its ranks' time, on a simulated node. */
#include "cosched/core/cpus.h"
#include "tests/sim/script.h"
#include "tests/unit/clock_check.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#define POLICY "ClockSource=kernel\nClassName=watch Favored=none\nClassName=class90\n"
#define RANKS 384
#define CPU 1

static struct sim_step *step;
static const struct noise_sums *sums;
static const struct noise_detail *detail;

static void join(const char *class_name, int ranks)
{
    step = sim_launch(class_name, 0, ranks);
    sums = &step->noise.sums;
    detail = &step->noise.detail;
    sim_join(step, WIRE_REPORT);
    assert_true(step->admitted);
}

static void start(const char *class_name, int ranks)
{
    sim_boot(ranks, POLICY);
    join(class_name, ranks);
}

/* The plugin takes what the daemon sends. */
static void run(int seconds)
{
    for (int second = 0; second < seconds; second++) {
        sim_run(SEC);
        sim_told(step);
    }
}

static void leave(void)
{
    sim_leave(step);
    sim_run(MSEC);
    sim_told(step);
}

static const struct noise_cause *cause_named(const char *name)
{
    static const struct noise_cause none;

    for (const struct noise_cause *c = sums->causes; c < sums->causes + NOISE_CAUSES; c++)
        if (!strcmp(c->name, name))
            return c;
    return &none;
}

/* Above the ranks, so that each piece of its work is one stall. */
static struct sim_thread *plant(const char *name, int cpu, int64_t work_ns, int64_t period_ns)
{
    struct sim_thread *daemon = sim_fork(NULL, name);

    daemon->setting = (struct setting){SCHED_FIFO, .priority = 45};
    sim_play(daemon, cpu, SCRIPT(NAP(period_ns - work_ns), COMPUTE(work_ns)));
    return daemon;
}

static void work(struct sim_thread *task, int64_t ns)
{
    task->setting = (struct setting){SCHED_FIFO, .priority = 45};
    sim_interrupt(WOKEN_BY_TIMER, task, CPU);
    sim_run(ns);
}

static void run_program(struct sim_thread *script, const char *name, uid_t uid, int64_t ns)
{
    struct sim_thread *program = sim_fork(script, name);

    program->uid = uid;
    sim_exec(program);
    work(program, ns);
    sim_exit(program);
}

TEST(nothing_is_changed_and_nothing_pauses_it)
{
    sim_boot(4, POLICY);
    struct sim_thread *chronyd = sim_fork(NULL, "chronyd");
    sim.clock_lost = true;
    join("watch", 4);

    run(1);
    for (int i = 0; i < 9000; i++)
        sim_sleep(sim_clone(step->tasks[0]));
    run(35);
    sim_signal(SIM_DAEMON, SIGKILL);
    sim_run(MSEC);
    sim_start_daemon();
    sim_join(step, WIRE_REPORT | WIRE_REJOIN);
    assert_true(step->admitted);
    run(2);
    assert_int_equal(sim_ask(step->tasks[1], WIRE_DETACH), WIRE_DETACHED);
    leave();

    for (const struct sim_thread *t = sim.threads; t < sim.threads + sim.thread_count; t++)
        assert_true(!t->step || !t->changes);
    assert_int_equal(chronyd->changes, 0);
    assert_int_equal(step->weight, 100);
    assert_string_equal(step->told, "");
    for (int pause = 0; pause < PAUSE_KINDS; pause++)
        assert_true(!step->join.details.paused_ns[pause] || pause == PAUSE_NO_DAEMON);
    assert_near(sums->seen_ns, 33 * SEC, 2 * SEC);
    assert_int_equal(detail->unsynchronized_ns, sums->seen_ns);
}

TEST(births_and_known_noise_wake_nobody)
{
    start("watch", RANKS);
    for (int i = 0; i < 5000; i++)
        sim_fork(NULL, "idler");
    plant("collector", CPU, MSEC, 10 * MSEC);
    run(2);
    long before = sim.wakes[SIM_DAEMON];

    for (int i = 0; i < 5000; i++) {
        sim_exit(sim_clone(step->tasks[0]));
        sim_run(MSEC);
    }

    assert_in_range(sim.wakes[SIM_DAEMON] - before, 5, 15);
}

TEST(one_daemon_on_one_of_many_ranks_is_timed_exactly)
{
    start("watch", RANKS);
    struct sim_thread *daemon = plant("collector", CPU, 5 * MSEC, 100 * MSEC);
    run(10);
    sim_run(50 * MSEC);
    leave();

    const struct noise_cause *cause = cause_named("collector");
    assert_int_equal(cause->kind, NOISE_PROCESS);
    assert_near(cause->taken_ns, daemon->ran_ns, MSEC / 10);
    assert_near(cause->stalled_ns, daemon->ran_ns, MSEC / 10);
    assert_near(cause->realtime_ns, daemon->ran_ns, MSEC / 10);
    assert_near(cause->stalls, 100, 2);
    assert_int_equal(cause->spells, 1);
    assert_int_equal(sums->least_ns, 0);
    assert_near(sums->ranks_ns, RANKS * 10050 * MSEC, RANKS * 5 * MSEC);
    assert_near((int)detail->stall_count, 100, 12);
    assert_near(detail->longest[0].length_ns, 5 * MSEC, MSEC / 10);
}

TEST(stalls_that_come_together_count_once_and_bound_the_cost_from_below)
{
    start("watch", 4);
    for (int cpu = 0; cpu < 4; cpu++)
        plant("collector", cpu, 5 * MSEC, 100 * MSEC);
    run(10);
    leave();

    assert_near(sums->taken_ns, 2 * SEC, 30 * MSEC);
    assert_near(sums->stalled_ns, 500 * MSEC, 10 * MSEC);
    assert_near(sums->least_ns, 500 * MSEC, 10 * MSEC);
    assert_near(cause_named("collector")->least_ns, 500 * MSEC, 10 * MSEC);
}

TEST(short_programs_count_to_the_script_that_slurmd_has_started)
{
    start("watch", 2);
    struct sim_thread *slurmd = sim_fork(NULL, "slurmd");
    long wakes = sim.wakes[SIM_CLERK];

    for (int round = 0; round < 3; round++) {
        struct sim_thread *script = sim_fork(slurmd, "nodecheck");
        sim_exec(script);
        for (const char *name = "abcdefgh"; !round && *name; name++)
            run_program(script, name, 0, 2 * MSEC);
        for (int i = 0; i < 100; i++)
            run_program(script, i % 4 ? "ps" : "ls", 0, 600 * NS_PER_US);
        sim_exit(script);
        run(4);
    }
    leave();

    const struct noise_cause *cause = cause_named("nodecheck");
    assert_int_equal(cause->kind, NOISE_SCRIPT);
    assert_near(cause->taken_ns, 196 * MSEC, 3 * MSEC);
    assert_string_equal(cause->programs[0].name, "ps");
    assert_string_equal(cause->programs[1].name, "ls");
    assert_int_equal(cause->spells, 3);
    assert_near(cause->last_spell_ns - cause->first_spell_ns, 8 * SEC, SEC);
    assert_true(sim.wakes[SIM_CLERK] - wakes < 30);
}

TEST(a_wrapper_that_becomes_slurmd_does_not_name_its_scripts)
{
    start("watch", 2);
    struct sim_thread *wrapper = sim_fork(NULL, "wrapper");
    work(wrapper, 10 * MSEC);
    sim_sleep(wrapper);
    sim_rename(wrapper, "slurmd");
    sim_exec(wrapper);

    run_program(wrapper, "nodecheck", 0, 50 * MSEC);
    run(2);
    leave();

    assert_near(cause_named("nodecheck")->taken_ns, 50 * MSEC, MSEC);
}

TEST(no_name_is_kept_that_another_user_has_chosen)
{
    start("watch", 2);
    struct sim_thread *hub = sim_fork(NULL, "hub"), *login = sim_fork(NULL, "secret1");
    struct sim_step *watched = sim_launch("watch", CPU, 1), *plain = sim_launch("watch", CPU, 1);

    sim_join(watched, 0);
    sim_sleep(watched->tasks[0]);
    login->uid = SIM_USER + 1;
    run_program(hub, "logrotate", 0, 10 * MSEC);
    run_program(hub, "secret2", SIM_USER + 1, 10 * MSEC);
    run_program(hub, "secret/3", SIM_USER + 1, 10 * MSEC);
    struct sim_thread *session = sim_fork(hub, "secret7");
    session->uid = SIM_USER + 1;
    run_program(session, "secret8", 0, 10 * MSEC); /* as by sudo */
    run_program(login, "secret4", 0, 10 * MSEC);
    run_program(login, "rcu_secret", 0, 10 * MSEC);
    run_program(watched->tasks[0], "secret5", SIM_USER, 10 * MSEC);
    run_program(plain->tasks[0], "secret6", SIM_USER, 10 * MSEC);
    run(2);
    leave();

    assert_null(memmem(&step->noise, sizeof(step->noise), "secret", strlen("secret")));
    assert_near(cause_named("hub")->taken_ns, 10 * MSEC, MSEC);
    assert_near(cause_named("another user")->taken_ns, 50 * MSEC, MSEC);
    assert_near(cause_named("another job")->taken_ns, 20 * MSEC, MSEC);
}

TEST(a_helper_is_a_cause_and_a_second_busy_thread_is_none)
{
    start("watch", 2);
    struct sim_thread *sampler = sim_clone(step->tasks[0]), *worker = sim_clone(step->tasks[1]);

    sim_rename(sampler, "sampler");
    sim_play(sampler, 0, SCRIPT(NAP(98 * MSEC), COMPUTE(2 * MSEC)));
    sim_behave(worker, 1);
    run(10);
    leave();

    assert_int_equal(cause_named("sampler")->kind, NOISE_HELPER);
    assert_near(cause_named("sampler")->taken_ns, sampler->ran_ns, 10 * MSEC);
    assert_int_equal(sums->taken_ns, cause_named("sampler")->taken_ns);
    assert_near(sums->ranks_ns, 30 * SEC, 100 * MSEC);
}

TEST(the_wait_of_a_helper_counts_only_where_the_ranks_sleep)
{
    for (int sleeps = 0; sleeps <= 1; sleeps++) {
        sim_boot(2, POLICY);
        step = sim_launch("watch", 0, 1);
        sums = &step->noise.sums;
        CPU_SET(CPU, &step->join.cpus);
        sim_join(step, WIRE_REPORT);
        if (sleeps)
            sim_play(step->tasks[0], 0, SCRIPT(NAP(10 * MSEC), COMPUTE(20 * NS_PER_US)));
        sim_play(sim_clone(step->tasks[0]), CPU, SCRIPT(NAP(MSEC), COMPUTE(20 * NS_PER_US)));
        plant("collector", CPU, 10 * MSEC, 100 * MSEC);
        run(20);
        leave();

        assert_near(sums->taken_ns, sleeps ? 1750 * MSEC : 0, sleeps * 200 * MSEC);
        assert_near(sums->ranks_ns, 19 * SEC, 1100 * MSEC);
        assert_near(sums->asleep_ns, sleeps * 17 * SEC, SEC);
        assert_int_equal(sums->least_ns, 0);
    }
}

TEST(nothing_is_told_of_a_program_that_wakes_only_to_start_and_to_end)
{
    for (int64_t launch_ns = 0; launch_ns < SEC; launch_ns += 20 * MSEC) {
        sim_boot(2, POLICY);
        sim_run(2 * SEC + launch_ns);
        join("watch", 1);
        sim_play(step->tasks[0], 0,
                 SCRIPT(COMPUTE(MSEC), NAP(40 * MSEC), COMPUTE(MSEC), NAP(10 * SEC)));
        run(2);
        sim_exit(step->tasks[0]);
        leave();

        assert_int_equal(step->noise.header.type, WIRE_NOISE);
        assert_false(wire_noise_is_told(sums, 2 * SEC));
    }
}

TEST(a_flood_of_stalls_and_interrupts_is_added_up_whole)
{
    start("watch", 2);
    struct sim_thread *daemon = plant("poller", 0, 60 * NS_PER_US, 200 * NS_PER_US);

    for (int i = 0; i < 100000; i++) {
        sim_run(30 * NS_PER_US);
        sim_take_interrupt(CPU, i % 100 ? TAKER_DEVICE + 7 : TAKER_TICK, 2 * NS_PER_US);
    }
    leave();

    const struct noise_cause *cause = cause_named("poller");
    assert_near(cause->taken_ns, daemon->ran_ns, MSEC);
    assert_int_equal(cause->stalled_ns + cause->brief_ns, cause->taken_ns);
    assert_near(cause_named("device interrupts")->briefs, 99000, 200);
    assert_near(cause_named("timer tick")->brief_ns, 2 * MSEC, MSEC / 10);
}

TEST(the_ranks_get_their_share_of_steal_time)
{
    sim_boot(8, POLICY);
    sim.steal_share = 0.02;
    join("watch", 4);
    sim_sleep(step->tasks[3]);
    run(21);
    sim.switched_off = true;
    run(100);
    sim.switched_off = false;
    run(21);
    leave();

    assert_int_equal(cause_named("steal time")->kind, NOISE_STEAL);
    assert_near(cause_named("steal time")->brief_ns, 3 * 40 * SEC / 50, 400 * MSEC);
    assert_int_equal(sums->taken_ns, cause_named("steal time")->taken_ns);
}

TEST(the_time_of_short_lived_programs_is_the_ranks_time)
{
    start("watch", 4);
    struct sim_thread *programs[4];
    for (int i = 0; i < 4; i++) {
        sim_sleep(step->tasks[i]);
        plant("collector", i, MSEC, 10 * MSEC);
    }
    for (int round = 0; round < 500; round++) {
        for (int i = 0; i < 4; i++)
            sim_behave(programs[i] = sim_fork(step->tasks[i], "program"), 1);
        sim_run(round % 2 ? 10 * MSEC : 50 * MSEC);
        for (int i = 0; i < 4; i++)
            sim_exit(programs[i]);
        sim_told(step);
    }
    leave();

    assert_near(sums->ranks_ns, 60 * SEC, 2 * SEC);
    assert_near(sums->taken_ns, 6 * SEC, 300 * MSEC);
}

TEST(a_look_at_the_status_makes_no_rank_of_a_helper)
{
    start("watch", 2);
    struct sim_thread *sampler = sim_clone(step->tasks[0]);
    sim_rename(sampler, "sampler");
    sim_play(sampler, 0, SCRIPT(NAP(800 * MSEC), COMPUTE(100 * MSEC)));
    run(2);
    for (int i = 0; i < 1000; i++) {
        sim_ask_for_status();
        sim_run(9 * MSEC);
    }
    leave();

    assert_near(cause_named("sampler")->taken_ns, sampler->ran_ns, 100 * MSEC);
    assert_near(sums->ranks_ns, 2 * sums->seen_ns, 100 * MSEC);
}

TEST(every_cpu_of_a_large_and_noisy_node_is_read)
{
    int64_t ran_ns = 0;
    struct sim_thread *daemons[RANKS];

    start("watch", RANKS);
    for (int cpu = 0; cpu < RANKS; cpu++) {
        daemons[cpu] = sim_fork(NULL, cpu < RANKS - 1 ? "kworker/0:1" : "collector");
        daemons[cpu]->cpus = cpus_of_one(cpu);
        sim_behave(daemons[cpu], 0.025);
    }
    run(3);
    leave();

    for (int cpu = 0; cpu < RANKS; cpu++)
        ran_ns += daemons[cpu]->ran_ns;
    assert_near(sums->taken_ns, ran_ns, ran_ns / 100);
    assert_near(cause_named("collector")->taken_ns, daemons[RANKS - 1]->ran_ns, 2 * MSEC);
    assert_int_equal(cause_named("kworker")->kind, NOISE_KERNEL_THREAD);
}

TEST(watched_threads_leave_a_favored_step_its_records)
{
    sim_boot(2, POLICY);
    sim.ids_collide = true;
    join("watch", 1);
    for (int i = 0; i < 2 * OBSERVER_WAYS; i++)
        sim_sleep(sim_clone(step->tasks[0]));
    struct sim_step *favored = sim_launch("class90", 1, 1);

    sim_join(favored, 0);
    sim_run_to(500 * MSEC);

    assert_string_equal(sim_told(favored), "");
    assert_true(setting_is_realtime(favored->tasks[0]->setting));
}

static int count_seconds(const struct noise_detail *of, const struct noise_detail *also_in)
{
    int count = 0;

    for (int i = 0; i < NOISE_SECONDS; i++)
        count += of->seconds[i] &&
                 memmem(also_in->seconds, sizeof(of->seconds), &of->seconds[i], sizeof(int64_t));
    return count;
}

TEST(nodes_choose_the_same_seconds_of_a_long_run_and_keep_a_rare_stall)
{
    static struct noise_detail quiet;

    start("watch", 2);
    run(400);
    leave();
    quiet = *detail;
    start("watch", 2);
    plant("collector", 0, MSEC, 5 * MSEC);
    run(250);
    run_program(NULL, "backup", 0, 600 * MSEC);
    run(149);
    sim_run(400 * MSEC);
    leave();

    int kept = count_seconds(detail, detail);
    assert_int_equal(count_seconds(&quiet, &quiet), NOISE_SECONDS);
    assert_in_range(kept, NOISE_STALLS / 200 - 2, NOISE_STALLS / 200);
    assert_int_equal(count_seconds(detail, &quiet), kept);
    assert_near((int)detail->stall_count, 200 * kept, 200);
    assert_string_equal(sums->causes[detail->longest[0].cause].name, "backup");
    assert_string_equal(sums->causes[detail->slots[250300 * MSEC / detail->slot_ns].cause].name,
                        "backup");
    assert_string_equal(sums->causes[detail->slots[10].cause].name, "collector");
    double lost_s = 0;
    for (int i = 0; i < NOISE_SLOTS; i++)
        lost_s += detail->slots[i].lost_s;
    assert_near((int64_t)(lost_s * 1e9), sums->stalled_ns, sums->stalled_ns / 100);
}

TEST(a_late_heavy_cause_finds_room_among_many)
{
    int64_t sum_ns = 0;
    char name[16];

    start("watch", 2);
    for (int i = 0; i < 3 * NOISE_CAUSES; i++) {
        snprintf(name, sizeof(name), "minor%c%c", 'a' + i / 26, 'a' + i % 26);
        run_program(NULL, name, 0, 6 * MSEC);
        sim_run(94 * MSEC);
    }
    run(1);
    struct sim_thread *daemon = plant("collector", CPU, 100 * NS_PER_US, 5 * MSEC);
    run(5);
    leave();

    for (int i = 0; i < NOISE_CAUSES; i++)
        sum_ns += sums->causes[i].taken_ns;
    assert_int_equal(sum_ns, sums->taken_ns);
    assert_near(sum_ns, 3 * NOISE_CAUSES * 6 * MSEC + daemon->ran_ns, MSEC);
    assert_near(cause_named("collector")->taken_ns, daemon->ran_ns, MSEC);
}

TEST(it_does_so_on_any_cpu_while_they_all_stay_at_work)
{
    char name[16];

    for (int heavy_cpu = 0; heavy_cpu <= 64; heavy_cpu += 32) {
        start("watch", 65);
        for (int cpu = 0; cpu <= 64; cpu++) {
            snprintf(name, sizeof(name), "light%c%c", 'a' + cpu / 26, 'a' + cpu % 26);
            if (cpu != heavy_cpu)
                plant(name, cpu, 2 * MSEC, 250 * MSEC);
        }
        run(8);
        plant("heavy", heavy_cpu, 25 * MSEC, 250 * MSEC);
        run(10);
        leave();
        assert_in_range(cause_named("heavy")->taken_ns, 600 * MSEC, SEC);
    }
}

TEST(a_favored_step_learns_what_remains)
{
    start("class90", 2);
    struct sim_thread *daemon = sim_fork(NULL, "collector");
    sim_play(daemon, CPU, SCRIPT(NAP(100 * MSEC), COMPUTE(5 * MSEC)));
    run(10);
    leave();

    assert_true(daemon->ran_ns >= 45 * MSEC);
    assert_near(cause_named("collector")->taken_ns, daemon->ran_ns, MSEC);
    for (uint32_t i = 0; i < detail->stall_count; i++)
        assert_true(detail->stalls[i].at_us >= 900000);
}

TEST(hundreds_of_helpers_on_one_cpu_are_added_up_and_wake_nobody_in_the_favored_span)
{
    int64_t ran_ns = 0;
    struct sim_thread *helpers[600];

    start("class90", 1);
    for (int i = 0; i < 600; i++) {
        sim_sleep(helpers[i] = sim_clone(step->tasks[0]));
        sim_run(10 * MSEC);
    }
    run(2);
    sim_run_to(20 * MSEC);
    long before = sim.wakes[SIM_DAEMON];
    for (int i = 0; i < 3000; i++) {
        sim_interrupt(WOKEN_BY_TIMER, helpers[i % 600], 0);
        sim_run(20 * NS_PER_US);
        sim_sleep(helpers[i % 600]);
        sim_run(250 * NS_PER_US);
    }
    assert_int_equal(sim.wakes[SIM_DAEMON], before);
    run(1);
    leave();

    for (int i = 0; i < 600; i++)
        ran_ns += helpers[i]->ran_ns;
    assert_near(cause_named("rank")->taken_ns, ran_ns, ran_ns / 20);
}

TEST(a_watched_script_is_rescued_for_its_own_favored_step)
{
    static struct sim_flag asked, answered;

    sim_boot(2, POLICY);
    struct sim_step *script = sim_launch("watch", CPU, 1);
    sim_join(script, 0);
    sim_play(script->tasks[0], CPU,
             SCRIPT(AWAIT(&asked, BY_SLEEPING), COMPUTE(MSEC / 10), POST(&answered)));
    step = sim_launch("class90", 0, 2);
    step->join.job_id = script->join.job_id;
    sim_join(step, WIRE_REPORT);
    sim_play(step->tasks[0], 0,
             SCRIPT(COMPUTE(100 * MSEC), POST(&asked), AWAIT(&answered, BY_SLEEPING)));
    run(10);

    assert_true(answered.posts >= 90);
    assert_string_equal(step->told, "");
    assert_int_equal(script->tasks[0]->changes, 0);
}

TEST(another_job_that_is_watched_keeps_its_share_beside_a_favored_step)
{
    start("class90", 2);
    struct sim_step *other = sim_launch("watch", CPU, 1);

    sim_join(other, 0);
    run(3);
    int64_t before_ns = other->tasks[0]->ran_ns;
    run(4);

    assert_near(other->tasks[0]->ran_ns - before_ns, 2 * SEC, 100 * MSEC);
    assert_string_equal(sim_told(other), "");
}

TEST(a_late_daemon_is_spared_while_every_step_is_watched)
{
    start("watch", 2);
    sim_stall(SIM_DAEMON, 1500 * MSEC);
    run(4);
    assert_true(sim.ours[SIM_DAEMON]->alive);

    sim_join(sim_launch("class90", 0, 1), 0);
    sim_stall(SIM_DAEMON, 1500 * MSEC);
    run(4);
    assert_false(sim.ours[SIM_DAEMON]->alive);
}

TEST(the_sums_outlive_a_daemon)
{
    start("watch", 2);
    plant("collector", CPU, 5 * MSEC, 100 * MSEC);
    run(12);
    sim_signal(SIM_DAEMON, SIGKILL);
    sim_run(SEC);
    sim_start_daemon();
    sim_join(step, WIRE_REPORT | WIRE_REJOIN);
    run(5);
    leave();

    assert_near(sums->seen_ns, 15 * SEC, SEC);
    assert_near(cause_named("collector")->taken_ns, sums->seen_ns / 20, 20 * MSEC);
}

TEST(under_profile_each_stall_has_its_rank_and_wild_numbers_do_no_harm)
{
    start("watch", 2);
    for (int i = 0; i < 2; i++)
        sim_tell_pace(step->tasks[i], (struct wire_pace){.rank = 10 + i});
    plant("collector", CPU, 5 * MSEC, 100 * MSEC);
    run(10);
    sim_tell_pace(step->tasks[0],
                  (struct wire_pace){.rank = 10, 10 * SEC, 9 * SEC, 100, {{100, 9}, {NAN, -1}}});
    sim_tell_pace(step->tasks[1],
                  (struct wire_pace){.rank = 11, 10 * SEC, 4 * SEC, 200, {{100, 4}}});
    sim_tell_pace(step->tasks[1], (struct wire_pace){.rank = -5, INT64_MAX, INT64_MIN});
    leave();

    assert_int_equal(detail->rank_count, 2);
    assert_int_equal(detail->ranks[detail->stalls[0].rank].number, 11);
    assert_near((int64_t)(1000 * detail->ranks[1].computing), 400, 1);
    assert_near((int64_t)(1000 * detail->ranks[1].taken_s / detail->ranks[1].elapsed_s), 50, 2);
    assert_true(detail->ranks[0].taken_s == 0);
    assert_int_equal(detail->waits, 100);
    assert_true(detail->grains[0].seconds == 9 && detail->grains[1].count == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_is_changed_and_nothing_pauses_it),
        cmocka_unit_test(births_and_known_noise_wake_nobody),
        cmocka_unit_test(one_daemon_on_one_of_many_ranks_is_timed_exactly),
        cmocka_unit_test(stalls_that_come_together_count_once_and_bound_the_cost_from_below),
        cmocka_unit_test(short_programs_count_to_the_script_that_slurmd_has_started),
        cmocka_unit_test(a_wrapper_that_becomes_slurmd_does_not_name_its_scripts),
        cmocka_unit_test(no_name_is_kept_that_another_user_has_chosen),
        cmocka_unit_test(a_helper_is_a_cause_and_a_second_busy_thread_is_none),
        cmocka_unit_test(the_wait_of_a_helper_counts_only_where_the_ranks_sleep),
        cmocka_unit_test(nothing_is_told_of_a_program_that_wakes_only_to_start_and_to_end),
        cmocka_unit_test(a_flood_of_stalls_and_interrupts_is_added_up_whole),
        cmocka_unit_test(the_ranks_get_their_share_of_steal_time),
        cmocka_unit_test(the_time_of_short_lived_programs_is_the_ranks_time),
        cmocka_unit_test(a_look_at_the_status_makes_no_rank_of_a_helper),
        cmocka_unit_test(every_cpu_of_a_large_and_noisy_node_is_read),
        cmocka_unit_test(watched_threads_leave_a_favored_step_its_records),
        cmocka_unit_test(nodes_choose_the_same_seconds_of_a_long_run_and_keep_a_rare_stall),
        cmocka_unit_test(a_late_heavy_cause_finds_room_among_many),
        cmocka_unit_test(it_does_so_on_any_cpu_while_they_all_stay_at_work),
        cmocka_unit_test(a_favored_step_learns_what_remains),
        cmocka_unit_test(
            hundreds_of_helpers_on_one_cpu_are_added_up_and_wake_nobody_in_the_favored_span),
        cmocka_unit_test(a_watched_script_is_rescued_for_its_own_favored_step),
        cmocka_unit_test(another_job_that_is_watched_keeps_its_share_beside_a_favored_step),
        cmocka_unit_test(a_late_daemon_is_spared_while_every_step_is_watched),
        cmocka_unit_test(the_sums_outlive_a_daemon),
        cmocka_unit_test(under_profile_each_stall_has_its_rank_and_wild_numbers_do_no_harm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
