/* The file of the node's counters, which outlives any daemon and may be anything. */
#include "cosched/orders/counters.h"
#include "tests/unit/clock_check.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define WORKERS 4
#define REFUSALS 100000

static char folder[] = "/tmp/cosched-counters-XXXXXX", path[64], other[64];
static struct counters copy;

static void fill(void)
{
    unlink(path);
    counters_open(path);
    struct counters *counters = counters_mapped();
    counters->classes[1] = (struct class_counters){true, "class90", .counts = {7}};
    counters->causes[1] = (struct cause_counter){true, NOISE_SERVICE, "a\\x2db.service", 5, 5};
    counters_add_refusal(WIRE_BLAME_NODE);
}

TEST(a_node_starts_at_zero_and_the_next_daemon_goes_on)
{
    unlink(path);
    copy.refused[WIRE_BLAME_NODE] = 1;
    assert_true(counters_read(path, &copy));
    assert_int_equal(copy.refused[WIRE_BLAME_NODE], 0);
    assert_false(counters_attach(path));

    fill();
    counters_open(path);
    counters_add_refusal(WIRE_BLAME_NODE);

    assert_true(counters_read(path, &copy));
    assert_int_equal(copy.refused[WIRE_BLAME_NODE], 2);
    assert_true(copy.classes[1].counts[COUNT_ADMITTED] == 7 && copy.causes[1].taken_ns == 5);
}

/* False once there is no further way. */
static bool damage(struct counters *counters, int way)
{
    switch (way) {
    case 0:
        return !truncate(path, sizeof(*counters) / 2);
    case 1:
        return !truncate(path, sizeof(*counters) + 1);
    case 2:
        return !chmod(path, 0666);
    case 3:
        return !rename(path, other) && !symlink(other, path);
    case 4:
        return !unlink(path) && !mkfifo(path, 0600);
    case 5:
        return ++counters->layout;
    case 6:
        return --counters->classes[3].counts[COUNTS - 1] < 0;
    case 7:
        return isnan(counters->causes[COUNTED_CAUSES - 1].taken_ns = NAN);
    case 8:
        return memset(counters->classes[1].name, 'x', sizeof(counters->classes[1].name));
    case 9:
        return (counters->causes[1].name[1] = '\n');
    case 10:
        return (counters->causes[1].kind = NOISE_KINDS);
    case 11:
        return memcpy(&counters->classes[2], &counters->classes[1], sizeof(*counters->classes));
    case 12:
        return memcpy(&counters->causes[9], &counters->causes[1], sizeof(*counters->causes));
    case 13:
        for (int i = 0; i < LABELLED_CAUSES; i++)
            counters->causes[2 + i] = (struct cause_counter){true, .name = {(char)('a' + i)}};
        return true;
    default:
        return false;
    }
}

TEST(a_damaged_or_foreign_file_is_not_read_and_starts_anew)
{
    int way = 0;

    for (; fill(), damage(counters_mapped(), way); way++) {
        assert_false(counters_read(path, &copy));
        assert_false(counters_attach(path));
        counters_open(path);
        counters_add_refusal(WIRE_BLAME_JOB);
        assert_true(counters_read(path, &copy));
        assert_int_equal(copy.refused[WIRE_BLAME_NODE], 0);
        assert_int_equal(copy.refused[WIRE_BLAME_JOB], 1);
    }
    assert_int_equal(way, 14);
}

TEST(no_refusal_is_lost_among_processes)
{
    int status;

    fill();
    for (int worker = 0; worker < WORKERS; worker++) {
        if (fork())
            continue;
        bool is_attached = counters_attach(path);
        for (int i = 0; i < REFUSALS; i++)
            counters_add_refusal(WIRE_BLAME_POLICY);
        _exit(!is_attached);
    }
    for (int worker = 0; worker < WORKERS; worker++)
        assert_true(wait(&status) > 0 && status == 0);
    assert_true(counters_read(path, &copy));
    assert_int_equal(copy.refused[WIRE_BLAME_POLICY], WORKERS * REFUSALS);
}

TEST(without_room_for_the_file_counting_is_safe_and_nothing_is_left)
{
    int status;

    unlink(path);
    if (!fork()) {
        signal(SIGXFSZ, SIG_IGN);
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, 4096});
        counters_open(path);
        counters_mapped()->causes[COUNTED_CAUSES - 1].taken_ns++;
        _exit(0);
    }
    assert_true(wait(&status) > 0 && status == 0);
    assert_int_equal(access(path, F_OK), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_room_for_the_file_counting_is_safe_and_nothing_is_left),
        cmocka_unit_test(a_node_starts_at_zero_and_the_next_daemon_goes_on),
        cmocka_unit_test(a_damaged_or_foreign_file_is_not_read_and_starts_anew),
        cmocka_unit_test(no_refusal_is_lost_among_processes),
    };

    if (!mkdtemp(folder))
        return 1;
    snprintf(path, sizeof(path), "%s/counters", folder);
    snprintf(other, sizeof(other), "%s/other", folder);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    unlink(path);
    unlink(other);
    rmdir(folder);
    return failures;
}
