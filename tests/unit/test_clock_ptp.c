/*
 * ptp4l's replies, and what we make of them in simulated time. No reply here comes from real PTP
 * hardware: those tests change the stamping mode in a recorded reply, and simulate the clock.
 */
#include "clocksync/ptp.h"
#include "tests/unit/clock_check.h"
#include "tests/unit/clock_recorded.h"

#define TAI_NS (37 * SEC)
#define AT_DATA 54

struct node {
    struct ptp_round round;
    struct phc_reading phc;
    int64_t system_ahead_ns; /* of the hardware clock's UTC */
    struct ptp_history history;
    struct finding finding;
};

static int parse(struct reply reply, struct ptp_status *status)
{
    return ptp_parse(reply.bytes, reply.size, RECORDED_SEQUENCE, status);
}

static struct ptp_status recorded_status(bool hardware)
{
    struct ptp_status status = {0};

    for (int i = RECORDED_PTP_CURRENT; i <= RECORDED_PTP_TIME_STATUS; i++) {
        struct reply reply = recorded(i);

        if (hardware && i == RECORDED_PTP_PORT_PROPERTIES)
            reply.bytes[AT_DATA + 11] = 1; /* TS_HARDWARE */
        if (hardware && i == RECORDED_PTP_TIME_PROPERTIES)
            reply.bytes[AT_DATA + 2] = 0x0c; /* PTP_TIMESCALE, UTC_OFF_VALID */
        assert_true(parse(reply, &status) > 0);
    }
    return status;
}

static void start(struct node *node, bool hardware)
{
    *node = (struct node){.round.status = recorded_status(hardware)};
    node->round.now = (struct instant){node->round.status.ingress_ns, SEC};
    node->round.phc = hardware ? &node->phc : NULL;
}

enum news {
    NO_SYNC,
    SYNC_WITHOUT_OFFSET,
    SYNC
};

/* One round a second. */
static struct clocksync_reading run(struct node *node, int seconds, enum news news)
{
    struct ptp_status *status = &node->round.status;
    struct instant *now = &node->round.now;

    while (seconds-- > 0) {
        now->realtime_ns += SEC;
        now->monotonic_ns += SEC;
        node->phc = (struct phc_reading){now->realtime_ns - node->system_ahead_ns + TAI_NS,
                                         now->realtime_ns, USEC};
        if (news != NO_SYNC)
            status->ingress_ns =
                (status->hardware ? node->phc.hardware_ns : now->realtime_ns) - MSEC;
        if (news == SYNC)
            status->offset_ns ^= 1;
        ptp_judge(&node->history, &node->round, &node->finding);
    }
    return estimate_at(&node->finding.estimate, now->monotonic_ns);
}

static void assert_never_bounded(struct node *node, enum news news, const char *trouble)
{
    for (int i = 0; i < 30; i++)
        assert_int_equal(run(node, 1, news).error_ns, CLOCKSYNC_UNBOUNDED);
    assert_mentions(node->finding.trouble, trouble);
}

TEST(a_request_stays_on_this_node)
{
    uint8_t request[PTP_REQUEST_SIZE];
    const uint8_t no_hops_and_get[3] = {0};

    ptp_request(request, PTP_TIME_STATUS_NP, 0, 7, 1);
    assert_int_equal(request[4], 7);
    assert_memory_equal(request + 44, no_hops_and_get, 3);
}

TEST(recorded_replies)
{
    struct ptp_status status = recorded_status(false);

    assert_int_equal(status.role, PTP_FOLLOWING);
    assert_int_equal(status.offset_ns, -681);
    assert_int_equal(status.delay_ns, 1420);
    assert_int_equal(status.utc_offset_s, 37);
    assert_true(status.has_master && !status.hardware && !status.tai);
    assert_string_equal(status.interface, "eth0");
    assert_string_equal(status.grandmaster, "aa9350.fffe.a0c412");
}

TEST(short_and_stale_replies_are_refused)
{
    struct ptp_status status = {0};

    for (int i = RECORDED_PTP_CURRENT; i <= RECORDED_PTP_TIME_STATUS; i++) {
        struct reply reply = recorded(i);

        assert_int_equal(ptp_parse(reply.bytes, reply.size, RECORDED_SEQUENCE + 1, &status), -1);
        while (reply.size-- > 0)
            assert_int_equal(parse(reply, &status), -1);
    }
}

TEST(a_reply_without_an_offset_is_refused)
{
    struct ptp_status status = {0};
    struct reply reply = recorded(RECORDED_PTP_TIME_STATUS);

    reply.bytes[AT_DATA - 3] = 2; /* the length covers only the id */
    assert_int_equal(parse(reply, &status), -1);
}

TEST(the_following_port_speaks_for_a_boundary_clock)
{
    struct ptp_status status = recorded_status(false);
    struct reply serving = recorded(RECORDED_PTP_PORT_PROPERTIES);

    serving.bytes[AT_DATA + 10] = 6; /* PS_MASTER */
    assert_int_equal(parse(serving, &status), PTP_PORT_PROPERTIES_NP);
    assert_int_equal(status.role, PTP_FOLLOWING);
}

TEST(the_bound_covers_the_path_delay)
{
    struct node node;

    start(&node, false);
    node.round.status.offset_ns = 700 * MSEC;
    node.round.status.delay_ns = 80 * USEC;

    struct clocksync_reading reading = run(&node, 6, SYNC);
    assert_near(reading.offset_ns, 700 * MSEC, 2);
    assert_in_range(reading.error_ns, 80 * USEC, 81 * USEC);
    assert_null(node.finding.trouble);
}

TEST(an_offset_that_stays_on_show_counts_for_nothing)
{
    struct node node;

    start(&node, false);
    assert_never_bounded(&node, NO_SYNC, "fallen silent");
    assert_never_bounded(&node, SYNC_WITHOUT_OFFSET, "fallen silent");
}

TEST(an_offset_before_the_first_delay_counts_for_nothing)
{
    struct node node;

    start(&node, false);
    node.round.status.delay_ns = 0;
    assert_never_bounded(&node, SYNC, "no path delay");
}

TEST(a_lost_master_passes_a_millisecond_in_about_a_minute_and_may_return)
{
    struct node node;

    start(&node, false);
    run(&node, 20, SYNC);
    assert_in_range(run(&node, 60, NO_SYNC).error_ns, 900 * USEC, MSEC);
    assert_true(run(&node, 7, NO_SYNC).error_ns > MSEC);
    assert_in_range(run(&node, 1, SYNC).error_ns, 0, 2 * USEC);
}

TEST(another_grandmaster_starts_from_nothing)
{
    struct node node;

    start(&node, false);
    run(&node, 20, SYNC);
    node.round.status.grandmaster[0] = '0';
    node.round.status.offset_ns = 3 * SEC;
    assert_int_equal(run(&node, 1, SYNC).error_ns, CLOCKSYNC_UNBOUNDED);
    assert_near(run(&node, 5, SYNC).offset_ns, 3 * SEC, 2);
}

TEST(only_ptp_master_may_elect_itself)
{
    struct node node;

    start(&node, false);
    node.round.status.role = PTP_SERVING;
    node.round.status.has_master = false;
    assert_never_bounded(&node, NO_SYNC, "elected itself");

    node.round.may_serve = true;
    struct clocksync_reading reading = run(&node, 1, NO_SYNC);
    assert_int_equal(reading.offset_ns, 0);
    assert_int_equal(reading.error_ns, 0);
}

TEST(ptp_master_follows_a_better_clock_like_any_node)
{
    struct node node;

    start(&node, false);
    node.round.may_serve = true;
    node.round.status.offset_ns = 5 * MSEC;
    assert_near(run(&node, 6, SYNC).offset_ns, 5 * MSEC, 2);
}

TEST(a_master_that_serves_tai_as_utc)
{
    struct node node;

    start(&node, false);
    node.round.status.offset_ns = -TAI_NS;
    assert_never_bounded(&node, SYNC, "TAI");
}

TEST(hardware_offset_is_that_of_the_system_clock_in_utc)
{
    struct node node;

    start(&node, true);
    node.round.status.offset_ns = 40;
    node.system_ahead_ns = 5 * USEC;

    struct clocksync_reading reading = run(&node, 6, SYNC);
    assert_near(reading.offset_ns, 5 * USEC + 40, 2);
    assert_in_range(reading.error_ns, USEC, 10 * USEC);
    assert_null(node.finding.trouble);
}

TEST(hardware_with_a_dead_phc2sys)
{
    struct node node;

    start(&node, true);
    run(&node, 20, SYNC);
    for (int i = 0; i < 60; i++) {
        node.system_ahead_ns += 20 * USEC;
        assert_true(run(&node, 1, SYNC).error_ns >= node.system_ahead_ns);
    }
    assert_mentions(node.finding.trouble, "phc2sys");
}

TEST(our_own_ptp4l_needs_nothing_to_steer_the_hardware_clock)
{
    struct node node;

    start(&node, true);
    node.round.runs_free = true;
    node.system_ahead_ns = 86400 * SEC;
    node.round.status.offset_ns = -86400 * SEC + 300 * USEC;

    struct clocksync_reading reading = run(&node, 6, SYNC);
    assert_near(reading.offset_ns, 300 * USEC, USEC);
    assert_in_range(reading.error_ns, USEC, 150 * USEC);
    assert_null(node.finding.trouble);
}

TEST(a_virtual_clock_is_that_of_the_port_which_follows)
{
    struct ptp_status status = recorded_status(true);
    struct reply reply = recorded(RECORDED_PTP_PORT_PROPERTIES);

    memcpy(reply.bytes + AT_DATA - 2, (uint8_t[]){0xc0, 0x09}, 2);
    memcpy(reply.bytes + AT_DATA + 10, (uint8_t[]){0, 0, 0, 5, 1}, 5);
    assert_int_equal(parse(reply, &status), PTP_PORT_HWCLOCK_NP);
    reply.bytes[AT_DATA + 9]++;
    reply.bytes[AT_DATA + 13] = 6;
    assert_int_equal(parse(reply, &status), PTP_PORT_HWCLOCK_NP);
    assert_true(status.is_virtual);
    assert_int_equal(status.clock_index, 5);
}

TEST(hardware_with_the_system_clock_on_tai)
{
    struct node node;

    start(&node, true);
    node.system_ahead_ns = TAI_NS;
    assert_never_bounded(&node, SYNC, "TAI");
}

TEST(hardware_that_cannot_be_read)
{
    struct node node;
    struct phc phc = {0};

    start(&node, true);
    assert_false(phc_read(&phc, "lo", -1, &node.phc));
    node.round.phc = NULL;
    assert_never_bounded(&node, SYNC, "hardware clock");
}

TEST(the_tightest_hardware_sample_is_used)
{
    struct ptp_sys_offset samples = {.n_samples = 3};
    const uint32_t nanoseconds[] = {0, 1, 9000, 2, 9400, 3, 100}; /* the last pair spans a step */
    struct phc_reading reading;

    for (int i = 0; i < 7; i++)
        samples.ts[i] = (struct ptp_clock_time){.sec = i % 2 ? 47 : 10, .nsec = nanoseconds[i]};
    assert_true(phc_pick(&samples, &reading));
    assert_int_equal(reading.hardware_ns, 47 * SEC + 2);
    assert_int_equal(reading.realtime_ns, 10 * SEC + 9200);
    assert_int_equal(reading.error_ns, 200);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_request_stays_on_this_node),
        cmocka_unit_test(recorded_replies),
        cmocka_unit_test(short_and_stale_replies_are_refused),
        cmocka_unit_test(a_reply_without_an_offset_is_refused),
        cmocka_unit_test(the_following_port_speaks_for_a_boundary_clock),
        cmocka_unit_test(the_bound_covers_the_path_delay),
        cmocka_unit_test(an_offset_that_stays_on_show_counts_for_nothing),
        cmocka_unit_test(an_offset_before_the_first_delay_counts_for_nothing),
        cmocka_unit_test(a_lost_master_passes_a_millisecond_in_about_a_minute_and_may_return),
        cmocka_unit_test(another_grandmaster_starts_from_nothing),
        cmocka_unit_test(only_ptp_master_may_elect_itself),
        cmocka_unit_test(ptp_master_follows_a_better_clock_like_any_node),
        cmocka_unit_test(a_master_that_serves_tai_as_utc),
        cmocka_unit_test(hardware_offset_is_that_of_the_system_clock_in_utc),
        cmocka_unit_test(hardware_with_a_dead_phc2sys),
        cmocka_unit_test(our_own_ptp4l_needs_nothing_to_steer_the_hardware_clock),
        cmocka_unit_test(a_virtual_clock_is_that_of_the_port_which_follows),
        cmocka_unit_test(hardware_with_the_system_clock_on_tai),
        cmocka_unit_test(hardware_that_cannot_be_read),
        cmocka_unit_test(the_tightest_hardware_sample_is_used),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
