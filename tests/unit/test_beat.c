/* Telling a job that polls for a task from one that only sends it messages. */
#include "cosched/core/beat.h"
#include "tests/unit/clock_check.h"

#include <stdlib.h>

struct client {
    bool polls;
    int64_t work_ns, jitter_ns;
    int burst;        /* of further requests after each */
    bool is_unserved; /* by a rescue, as the task has an idle CPU */
};

/* Counts each finding, for a client that asks after each stretch of work. */
static void run(struct client client, int requests, int findings[3])
{
    unsigned short chance[3] = {1, 2, 3};
    struct beat beat = {0};
    int64_t now_ns = 1000 * SEC, waited_ns = 0;

    for (int i = 0; i < requests; i++) {
        findings[beat_note_request(&beat, now_ns, waited_ns)]++;
        int64_t delay_ns = client.is_unserved ? 0 : beat.delay_ns;
        assert_in_range(delay_ns, 0, 16 * MSEC);
        waited_ns += delay_ns;
        for (int j = 1; j <= client.burst && !delay_ns; j++)
            findings[beat_note_request(&beat, now_ns + j * (300 * USEC), waited_ns)]++;
        now_ns += client.work_ns + nrand48(chance) % (client.jitter_ns + 1) +
                  (client.polls ? delay_ns : 0);
    }
}

TEST(a_client_that_goes_on_regardless_is_found_out_within_eight_requests)
{
    for (int64_t work_ns = 4 * MSEC; work_ns <= SEC; work_ns *= 5) {
        for (int burst = 0; burst <= 3; burst += 3) {
            int findings[3] = {0};
            run((struct client){false, work_ns, ns_least(work_ns / 50, MSEC), .burst = burst}, 8,
                findings);
            assert_int_equal(findings[BEAT_HOLDS], 1);
            assert_int_equal(findings[BEAT_SLIPS], 0);
        }
    }
}

TEST(a_client_that_polls_is_hardly_ever_taken_for_one_however_uneven_its_work)
{
    for (int64_t work_ns = MSEC; work_ns <= SEC; work_ns *= 10) {
        for (int64_t jitter_ns = 0; jitter_ns <= 2 * work_ns; jitter_ns += work_ns / 10) {
            int findings[3] = {0};
            run((struct client){true, work_ns, .jitter_ns = jitter_ns}, 20000, findings);
            assert_in_range(findings[BEAT_HOLDS], 0, findings[BEAT_SLIPS] / 100);
            assert_true(findings[BEAT_SLIPS] || work_ns == MSEC);
        }
    }
}

TEST(a_delay_that_has_not_happened_shows_nothing)
{
    int findings[3] = {0};

    run((struct client){true, 100 * MSEC, .is_unserved = true}, 100, findings);
    assert_int_equal(findings[BEAT_UNKNOWN], 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_client_that_goes_on_regardless_is_found_out_within_eight_requests),
        cmocka_unit_test(a_client_that_polls_is_hardly_ever_taken_for_one_however_uneven_its_work),
        cmocka_unit_test(a_delay_that_has_not_happened_shows_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
