/* The public interface in simulated time, against a socket that replays chronyd's replies. */
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "clocksync/big_endian.h"
#include "tests/unit/clock_check.h"
#include "tests/unit/clock_recorded.h"

static char folder[32];
static struct clocksync_settings settings;
static struct clocksync *subject;
static struct instant now;
static int server;

static int set_up(void **state)
{
    (void)state;
    snprintf(folder, sizeof(folder), "/tmp/cosched-clock-XXXXXX");
    settings = (struct clocksync_settings){0};
    now = (struct instant){1800000000 * SEC, SEC};
    server = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0);
    if (!mkdtemp(folder) || chdir(folder))
        return -1;
    snprintf(settings.chrony_socket, sizeof(settings.chrony_socket), "%s/chronyd", folder);
    snprintf(settings.run_dir, sizeof(settings.run_dir), "%s", folder);
    return 0;
}

/* Fails if the clocksync has left a socket behind. */
static int tear_down(void **state)
{
    (void)state;
    clocksync_destroy(subject);
    subject = NULL;
    close(server);
    unlink(settings.chrony_socket);
    return rmdir(folder);
}

static void create(const char *source)
{
    snprintf(settings.source, sizeof(settings.source), "%s", source);
    subject = clocksync_create(&settings, now);
    assert_non_null(subject);
}

static void bind_to(int fd, const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
    assert_int_equal(bind(fd, (struct sockaddr *)&address, sizeof(address)), 0);
}

static void poll_after(int64_t ns)
{
    now.realtime_ns += ns;
    now.monotonic_ns += ns;
    clocksync_poll(subject, now);
}

static void answer(void)
{
    for (int i = RECORDED_CHRONY_TRACKING; i <= RECORDED_CHRONY_NTP_DATA; i++) {
        struct reply reply = recorded(i);
        struct sockaddr_un client;
        socklen_t size = sizeof(client);
        uint8_t request[12];

        if (recvfrom(server, request, sizeof(request), 0, (struct sockaddr *)&client, &size) < 0)
            return;
        put_be32(reply.bytes + 16, get_be32(request + 8));
        sendto(server, reply.bytes, reply.size, 0, (struct sockaddr *)&client, size);
        assert_int_equal(poll(&(struct pollfd){clocksync_fd(subject), POLLIN, 0}, 1, 0), 1);
        clocksync_receive(subject, now);
    }
}

static bool is_bounded(void)
{
    return clocksync_read(subject, now).error_ns != CLOCKSYNC_UNBOUNDED;
}

static void synchronize(void)
{
    bind_to(server, settings.chrony_socket);
    create("chrony");
    poll_after(0);
    answer();
    assert_true(is_bounded());
}

TEST(none_trusts_the_clock_through_a_step)
{
    create("none");
    now.realtime_ns += 3600 * SEC;
    assert_int_equal(clocksync_read(subject, now).error_ns, 0);
    assert_int_equal(clocksync_read(subject, now).offset_ns, 0);
    assert_string_equal(clocksync_describe(subject, now).source, "none");
}

TEST(auto_moves_from_the_kernel_to_chrony_and_never_back)
{
    create("auto");
    poll_after(0);
    assert_string_equal(clocksync_describe(subject, now).source, "kernel");
    assert_mentions(clocksync_describe(subject, now).why, "chronyd does not run");

    bind_to(server, settings.chrony_socket);
    poll_after(SEC);
    assert_string_equal(clocksync_describe(subject, now).source, "chrony");
    assert_true(clocksync_read(subject, now).settling);

    unlink(settings.chrony_socket);
    poll_after(SEC);
    assert_string_equal(clocksync_describe(subject, now).source, "chrony");
}

TEST(auto_never_falls_back_from_ptp)
{
    bind_to(server, settings.chrony_socket);
    snprintf(settings.ptp_socket, sizeof(settings.ptp_socket), "%s/absent", folder);
    create("auto");
    poll_after(0);
    assert_false(clocksync_read(subject, now).settling);
    poll_after(100 * SEC);
    assert_false(is_bounded());
    assert_string_equal(clocksync_describe(subject, now).source, "ptp");
    assert_mentions(clocksync_describe(subject, now).trouble, settings.ptp_socket);
}

TEST(our_own_ptp4l_gets_time_to_start_but_not_for_ever)
{
    snprintf(settings.ptp_interface, sizeof(settings.ptp_interface), "eth0");
    create("ptp");
    poll_after(14 * SEC);
    assert_true(clocksync_read(subject, now).settling);
    poll_after(SEC);
    assert_false(clocksync_read(subject, now).settling);
}

TEST(a_step_or_leap_second_voids_the_bound_at_once)
{
    const int64_t steps_ns[] = {-SEC, SEC, 200 * USEC, -200 * USEC, -86400 * SEC};

    synchronize();
    for (size_t i = 0; i < sizeof(steps_ns) / sizeof(*steps_ns); i++) {
        now.realtime_ns += steps_ns[i];
        assert_false(is_bounded());
        assert_true(clocksync_read(subject, now).settling);
        assert_mentions(clocksync_describe(subject, now).trouble, "stepped");
        poll_after(SEC);
        answer();
        assert_true(is_bounded());
    }
}

TEST(a_round_that_spans_a_step_is_dropped)
{
    synchronize();
    poll_after(SEC);
    now.realtime_ns += SEC;
    answer();
    assert_false(is_bounded());
}

TEST(a_daemon_that_never_reads_blocks_nothing)
{
    synchronize();
    for (int i = 0; i < 1000; i++)
        poll_after(SEC);
    assert_true(clocksync_read(subject, now).error_ns > 15 * MSEC);
    assert_mentions(clocksync_describe(subject, now).trouble, "does not answer");
}

TEST(only_the_daemon_can_write_to_our_socket)
{
    struct sockaddr_un ours = {AF_UNIX, "cosched-clock.0"};

    synchronize();

    int other = socket(AF_UNIX, SOCK_DGRAM, 0);
    assert_int_equal(sendto(other, "x", 1, 0, (struct sockaddr *)&ours, sizeof(ours)), -1);
    close(other);
}

TEST(a_dead_socket_is_reused_and_a_live_one_is_not)
{
    int crashed = socket(AF_UNIX, SOCK_DGRAM, 0);

    bind_to(crashed, "cosched-clock.0");
    close(crashed);
    synchronize();
    assert_int_equal(access("cosched-clock.1", F_OK), -1);

    struct clocksync *second = clocksync_create(&settings, now);
    clocksync_poll(second, now);
    assert_int_equal(access("cosched-clock.1", F_OK), 0);
    clocksync_destroy(second);
}

TEST(a_name_that_has_passed_to_another_is_left_alone)
{
    int other = socket(AF_UNIX, SOCK_DGRAM, 0);

    synchronize();
    unlink("cosched-clock.0");
    bind_to(other, "cosched-clock.0");
    poll_after(SEC);
    poll_after(SEC);
    assert_int_equal(access("cosched-clock.1", F_OK), 0);
    close(other);
    unlink("cosched-clock.0");
}

TEST(the_real_clocks_show_no_false_step)
{
    struct instant first = instant_now();

    for (int i = 0; i < 100000; i++) {
        struct instant next = instant_now();

        assert_near(next.realtime_ns - next.monotonic_ns, first.realtime_ns - first.monotonic_ns,
                    100 * USEC);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(none_trusts_the_clock_through_a_step, set_up, tear_down),
        cmocka_unit_test_setup_teardown(auto_moves_from_the_kernel_to_chrony_and_never_back, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(auto_never_falls_back_from_ptp, set_up, tear_down),
        cmocka_unit_test_setup_teardown(our_own_ptp4l_gets_time_to_start_but_not_for_ever, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_step_or_leap_second_voids_the_bound_at_once, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_round_that_spans_a_step_is_dropped, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_daemon_that_never_reads_blocks_nothing, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(only_the_daemon_can_write_to_our_socket, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_dead_socket_is_reused_and_a_live_one_is_not, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_name_that_has_passed_to_another_is_left_alone, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(the_real_clocks_show_no_false_step, set_up, tear_down),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
