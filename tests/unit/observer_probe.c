/* The observer in the real kernel, on threads of this program. It needs root. */
#include "cosched/core/cpus.h"
#include "cosched/linux/clock.h"
#include "cosched/observer/loader.h"
#include "cosched/observer/observer.h"
#include "tests/unit/clock_check.h"

#include <errno.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define TAG OBSERVER_GROUPS

static struct attachment *attachment;
static struct observer observer;
static struct observed_task *self;
static int home;

static int attach(void **unused)
{
    struct problem problem;

    (void)unused;
    if (!(attachment = loader_attach(&scheduler_image, &problem)))
        return fprintf(stderr, "%s\n", problem.text);
    if (!observer_open(&observer, (int[]){dup(loader_map(attachment, "node")),
                                          dup(loader_map(attachment, "tasks")),
                                          dup(loader_map(attachment, "events")),
                                          dup(loader_map(attachment, "stalls"))}))
        return -1;
    cpu_set_t cpus = cpus_of_one(home = sched_getcpu());
    sched_setaffinity(0, sizeof(cpus), &cpus);
    observer.node->cpus[home].watched = true;
    observer.node->groups[0] = (struct observed_group){TAG, .is_followed = true};
    memcpy(observer.node->groups[0].cpus, &cpus, sizeof(cpus));
    self = observer_task(&observer, observer_meet(&observer, getpid()));
    return !self;
}

static int detach(void **unused)
{
    (void)unused;
    observer_close(&observer);
    loader_detach(attachment);
    return 0;
}

static int join(void **unused)
{
    (void)unused;
    self->advice = (struct task_advice){TAG, .is_rank = true};
    usleep(1000);
    while (observer_next(&observer, &(struct observer_event){0}))
        continue;
    return 0;
}

static bool is_told(enum observer_event_kind kind, struct observer_event *event)
{
    while (observer_next(&observer, event))
        if (event->kind == kind)
            return true;
    return false;
}

static void spin(int64_t cpu_time_ns)
{
    for (int64_t end_ns = clock_read(CLOCK_THREAD_CPUTIME_ID) + cpu_time_ns;
         clock_read(CLOCK_THREAD_CPUTIME_ID) < end_ns;)
        continue;
}

/* A process of no group, which works for `work_ns` at each byte and sends that back. */
static struct observed_task *start_server(int fd, int64_t work_ns, pid_t *pid)
{
    if (!(*pid = fork())) {
        alarm(30);
        for (char byte; read(fd, &byte, 1) == 1;) {
            spin(work_ns);
            if (write(fd, &byte, 1) != 1)
                break;
        }
        _exit(0);
    }
    struct observed_task *task = observer_task(&observer, observer_meet(&observer, *pid));
    task->advice = (struct task_advice){0};
    while (task->state != OBSERVED_ASLEEP)
        usleep(1000);
    return task;
}

static void end_process(pid_t pid)
{
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
}

TEST(the_sums_are_what_a_thread_has_run)
{
    int64_t before_ns = observed_times_at(self, clock_now()).ran_ns, start_ns = clock_now();

    spin(100 * MSEC);
    int64_t spun_ns = clock_now() - start_ns;
    usleep(200000);
    assert_in_range(observed_times_at(self, clock_now()).ran_ns - before_ns, 50 * MSEC,
                    spun_ns + 100 * MSEC);
    assert_int_equal(self->tid, getpid());
}

TEST(a_rank_learns_what_a_process_and_the_tick_have_taken)
{
    static struct observed_stall stalls[OBSERVER_STALLS];
    int64_t taken_ns = 0, ticks = 0, until_ns = clock_now() + 20 * SEC;
    struct observer_event event;
    int ends[2];
    pid_t pid;

    socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends);
    const struct observed_task *server = start_server(ends[1], 100 * MSEC, &pid);
    observer_take_stalls(&observer, home, stalls);
    assert_int_equal(write(ends[0], "", 1), 1);
    while (recv(ends[0], &(char){0}, 1, MSG_DONTWAIT) < 0 && clock_now() < until_ns) {
        spin(10 * MSEC);
        size_t count = observer_take_stalls(&observer, home, stalls);
        for (const struct observed_stall *s = stalls; s < stalls + count; s++) {
            taken_ns += s->taker_id == server->id ? s->length_ns : 0;
            ticks += s->taker == TAKER_TICK && observer_task(&observer, s->victim) == self;
        }
    }

    assert_in_range(taken_ns, 50 * MSEC, server->sums.ran_ns + 10 * MSEC);
    assert_true(ticks > 0 && server->account == ACCOUNT_SYSTEMS);
    assert_true(is_told(EVENT_UNNAMED, &event));
    end_process(pid);
}

static void *note_tid(void *tid)
{
    *(pid_t *)tid = (pid_t)syscall(SYS_gettid);
    pause();
    return NULL;
}

TEST(a_new_thread_joins_the_group_and_is_found_by_its_tid)
{
    struct observer_event event;
    volatile pid_t tid = 0;
    pthread_t thread;

    pthread_create(&thread, NULL, note_tid, (void *)&tid);
    assert_int_equal(poll(&(struct pollfd){observer.events_fd, POLLIN, 0}, 1, 5000), 1);
    assert_true(is_told(EVENT_CLONE, &event));
    pid_t found = observer_tid_of_newborn(&observer, event.id);
    while (!tid)
        usleep(1000);
    assert_int_equal(found, tid);
    assert_false(is_told(EVENT_DOUBT, &(struct observer_event){0}));
    assert_ptr_equal(observer_task(&observer, event.other), self);
    assert_int_equal(observer_task(&observer, event.ref)->advice.group, TAG);

    pthread_cancel(thread);
    pthread_join(thread, NULL);
    while (observer_task(&observer, event.ref)->state != OBSERVED_DEAD)
        usleep(1000);
    assert_int_equal(observer_meet(&observer, tid), 0);
    assert_int_equal(errno, ESRCH);
}

TEST(only_a_helper_is_reported_when_it_turns_busy)
{
    struct observer_event event;
    bool told = false;

    spin(200 * MSEC);
    assert_false(is_told(EVENT_BUSY, &event));
    self->advice.is_helper = true;
    for (int i = 0; i < 100 && !told; i++) {
        spin(20 * MSEC);
        told = is_told(EVENT_BUSY, &event);
    }
    assert_true(told);
}

TEST(a_member_outside_its_groups_cpus_is_reported)
{
    struct observer_event event;

    usleep(1000);
    assert_false(is_told(EVENT_STRAYED, &event));
    observer.node->groups[0].cpus[home / 64] ^= 1ULL << home % 64;
    usleep(1000);
    observer.node->groups[0].cpus[home / 64] ^= 1ULL << home % 64;
    assert_true(is_told(EVENT_STRAYED, &event));
}

static void connect_by_loopback(int ends[2])
{
    struct sockaddr_in addresses[2];

    for (int i = 0; i < 2; i++) {
        addresses[i] = (struct sockaddr_in){AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
        ends[i] = socket(AF_INET, SOCK_DGRAM, 0);
        assert_int_equal(bind(ends[i], (void *)&addresses[i], sizeof(*addresses)), 0);
        getsockname(ends[i], (void *)&addresses[i], &(socklen_t){sizeof(*addresses)});
    }
    for (int i = 0; i < 2; i++)
        assert_int_equal(connect(ends[i], (void *)&addresses[!i], sizeof(*addresses)), 0);
}

TEST(a_request_and_its_answer_prove_a_wait_also_by_packets)
{
    for (int by_packets = 0; by_packets < 2; by_packets++) {
        int ends[2];
        pid_t pid;
        char byte = 0;
        if (by_packets)
            connect_by_loopback(ends);
        else
            socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
        const struct observed_task *server = start_server(ends[1], 20 * MSEC, &pid);

        assert_int_equal(server->proven_ns, 0);
        assert_int_equal(write(ends[0], &byte, 1) + read(ends[0], &byte, 1), 2);
        assert_int_equal(server->woken_by, by_packets ? WOKEN_BY_NETWORK : WOKEN_BY_TASK);
        assert_int_equal(server->cause, CAUSE_JOB);
        assert_int_equal(server->serves, TAG);
        assert_int_equal(server->process, pid);
        usleep(1000);
        assert_int_equal(self->woken_by, WOKEN_BY_TIMER);
        end_process(pid);
    }
}

TEST(whoever_takes_a_ranks_cpu_is_charged_and_listed)
{
    int ends[2];
    pid_t pid;

    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    const struct observed_task *server = start_server(ends[1], 50 * MSEC, &pid);
    int64_t before_ns = server->taken_ns, start_ns = clock_now();
    assert_int_equal(write(ends[0], "", 1), 1);
    while (!poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, 0))
        continue;

    assert_in_range(server->taken_ns - before_ns, 25 * MSEC, clock_now() - start_ns);
    assert_ptr_equal(observer_task(&observer, observer.node->cpus[home].queue[server->place]),
                     server);
    end_process(pid);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(the_sums_are_what_a_thread_has_run, join),
        cmocka_unit_test_setup(a_rank_learns_what_a_process_and_the_tick_have_taken, join),
        cmocka_unit_test_setup(a_new_thread_joins_the_group_and_is_found_by_its_tid, join),
        cmocka_unit_test_setup(only_a_helper_is_reported_when_it_turns_busy, join),
        cmocka_unit_test_setup(a_member_outside_its_groups_cpus_is_reported, join),
        cmocka_unit_test_setup(a_request_and_its_answer_prove_a_wait_also_by_packets, join),
        cmocka_unit_test_setup(whoever_takes_a_ranks_cpu_is_charged_and_listed, join),
    };

    return cmocka_run_group_tests(tests, attach, detach);
}
