/* The clerk's side of cosched-attach, with the real helper and with ones that misbehave. */
#include "config.h"
#include "cosched/clerk/clerk.h"
#include "cosched/linux/process.h"
#include "cosched/linux/program.h"
#include "tests/unit/clock_check.h"
#include "tests/unit/has_bpf.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <linux/bpf.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PATIENCE_MS 30000
#define NOBODY 65534

static enum {
    REAL,
    UNPRIVILEGED,
    MISSING,
    DIES,
    STOPS,
    HANGS
} behavior;
static struct attacher attacher;
static int daemon_fd, clerk_fd, maps[NEWS_MAX_FDS];
static struct news news;

static void execute(const void *context __attribute__((unused)))
{
    char self[PATH_MAX] = "", path[PATH_MAX];

    if (behavior == STOPS)
        raise(SIGSTOP);
    if (behavior == HANGS)
        sleep(PATIENCE_MS / 1000);
    if (behavior > UNPRIVILEGED || readlink("/proc/self/exe", self, sizeof(self) - 1) < 0)
        return;
    snprintf(path, sizeof(path), "%s/../../libexec/cosched-attach", dirname(self));
    int fd = open(path, O_PATH | O_CLOEXEC);
    if (behavior == REAL || geteuid() || setuid(NOBODY) == 0)
        fexecve(fd, (char *[]){path, COSCHED_VERSION, NULL}, environ);
}

/* In place of the one that runs the installed program. */
pid_t helper_start(enum process helper, int death_signal, char *const *words, const int *fds)
{
    assert_int_equal(helper, PROCESS_ATTACH);
    assert_null(*words);
    assert_int_equal(fds[1], -1); /* so it holds neither the lock nor the lifeline */
    errno = ENOENT;
    if (behavior == MISSING)
        return -1;
    return program_start(
        &(struct program){.death_signal = death_signal, (int[]){0, 1, 2, *fds}, 4, execute});
}

static void order(unsigned number)
{
    int ends[2];

    if (!daemon_fd && socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0) {
        daemon_fd = ends[0];
        clerk_fd = ends[1];
    }
    attacher_obey(&attacher, (struct observer_order){.number = number}, daemon_fd);
}

static void turn(void)
{
    if (poll(&(struct pollfd){attacher.pid ? attacher.fd : -1, POLLIN, 0}, 1, 1) > 0)
        attacher_hear(&attacher, daemon_fd);
    attacher_tend(&attacher, daemon_fd);
}

static void await_news(unsigned number)
{
    for (int ms = 0; !news_receive(clerk_fd, &news, maps); ms++) {
        assert_true(ms < PATIENCE_MS);
        turn();
    }
    assert_int_equal(news.kind, NEWS_OBSERVER);
    assert_int_equal(news.observer.number, number);
}

static void await_silent_end(void)
{
    assert_int_equal(attacher.pid, 0);
    for (int ms = 0; attacher.dying.count; ms++) {
        assert_true(ms < PATIENCE_MS);
        turn();
    }
    assert_int_equal(attacher_patience_ms(&attacher), -1);
    assert_false(news_receive(clerk_fd, &news, maps));
}

static void await_failure(unsigned number, const char *cause)
{
    await_news(number);
    if (!strstr(news.observer.failure.text, cause))
        fail_msg("'%s' lacks '%s'", news.observer.failure.text, cause);
    assert_int_equal(*maps, -1);
    order(number); /* the same order starts no other */
    await_silent_end();
}

static int64_t fact_of(pid_t pid, int fd, const char *field)
{
    char text[1024];

    return procfs_read(text, sizeof(text), "/proc/%d/fdinfo/%d", pid, fd)
               ? procfs_field(text, field)
               : -1;
}

/* Asks for the next id, so as to open nothing that is another's. */
static bool is_loaded(int64_t program)
{
    union bpf_attr query;

    memset(&query, 0, sizeof(query));
    query.start_id = (uint32_t)program - 1;
    return syscall(SYS_bpf, BPF_PROG_GET_NEXT_ID, &query, sizeof(query)) == 0 &&
           query.next_id == program;
}

static void attach(unsigned number)
{
    if (!may_load_bpf())
        skip();
    behavior = REAL;
    order(number);
    await_news(number);
    assert_string_equal(news.observer.failure.text, "");
}

static void close_maps(void)
{
    for (int i = 0; i < NEWS_MAX_FDS; i++)
        assert_int_equal(close(maps[i]), 0);
}

TEST(the_maps_can_be_mapped_and_nothing_outlasts_the_order)
{
    static char mounts[2][1 << 20];
    struct id_list programs = {0};
    char status[4096];

    procfs_read(mounts[0], sizeof(*mounts), "/proc/self/mountinfo");
    attach(1);
    for (int i = 0; i < NEWS_MAX_FDS; i++) {
        assert_int_equal(fact_of(getpid(), maps[i], "map_type:"),
                         i == NEWS_FD_EVENTS ? BPF_MAP_TYPE_RINGBUF : BPF_MAP_TYPE_ARRAY);
        void *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, maps[i], 0);
        assert_ptr_not_equal(page, MAP_FAILED); /* and it stays, as the daemon's might */
    }
    close_maps();
    assert_true(procfs_read(status, sizeof(status), "/proc/%d/status", attacher.pid));
    assert_non_null(strstr(status, "CapPrm:\t0000000000000000"));
    procfs_read(mounts[1], sizeof(*mounts), "/proc/%d/mountinfo", attacher.pid);
    assert_int_equal(!strstr(mounts[0], " - tracefs "), !strstr(mounts[1], " - tracefs "));
    for (int fd = 0; fd < 256; fd++)
        if (fact_of(attacher.pid, fd, "prog_id:") > 0)
            id_list_add(&programs, (pid_t)fact_of(attacher.pid, fd, "prog_id:"));
    assert_true(programs.count && is_loaded(*programs.ids));

    order(0);

    await_silent_end();
    for (size_t i = 0; i < programs.count; i++)
        for (int ms = 0; is_loaded(programs.ids[i]); ms++) {
            assert_true(ms < PATIENCE_MS);
            usleep(1000);
        }
    free(programs.ids);
}

TEST(a_helper_that_is_killed_later_is_reported)
{
    attach(2);
    close_maps();
    kill(attacher.pid, SIGKILL);
    await_failure(2, "cosched-attach has died");
}

TEST(a_helper_without_privilege_says_what_it_needs)
{
    if (!has_bpf())
        skip();
    behavior = UNPRIVILEGED;
    order(3);
    await_failure(3, "CAP_SYS_ADMIN");
}

TEST(a_helper_that_gives_no_answer_is_reported_once)
{
    behavior = MISSING;
    order(4);
    await_failure(4, "cannot be started: No such file");
    behavior = DIES;
    order(5);
    await_failure(5, "has died");
    behavior = STOPS;
    order(6);
    await_failure(6, "was stopped");
    behavior = HANGS;
    order(7);
    assert_in_range(attacher_patience_ms(&attacher), 0, ATTACHER_PATIENCE_S * 1000 + 1);
    attacher.deadline_ns -= ATTACHER_PATIENCE_S * NS_PER_S;
    await_failure(7, "within 5 s");
}

TEST(a_new_number_replaces_the_helper_in_silence)
{
    behavior = HANGS;
    order(8);
    pid_t first = attacher.pid;
    order(9);
    assert_true(attacher.pid > 0 && attacher.pid != first);
    order(0);
    await_silent_end();
}

TEST(maps_that_do_not_all_arrive_are_a_failure)
{
    order(0);
    news = (struct news){.kind = NEWS_OBSERVER, .observer = {10}};
    news_send(daemon_fd, &news, (int[]){daemon_fd, daemon_fd}, 2);
    await_news(10);
    assert_non_null(strstr(news.observer.failure.text, "no descriptors left"));
    assert_int_equal(*maps, -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_maps_can_be_mapped_and_nothing_outlasts_the_order),
        cmocka_unit_test(a_helper_that_is_killed_later_is_reported),
        cmocka_unit_test(a_helper_without_privilege_says_what_it_needs),
        cmocka_unit_test(a_helper_that_gives_no_answer_is_reported_once),
        cmocka_unit_test(a_new_number_replaces_the_helper_in_silence),
        cmocka_unit_test(maps_that_do_not_all_arrive_are_a_failure),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
