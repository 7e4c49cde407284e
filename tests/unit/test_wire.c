#include "cosched/wire/wire.h"
#include "tests/unit/clock_check.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

#define TIMEOUT_MS 30
#define assert_fails(call, error) assert_int_equal((call) < 0 ? errno : 0, error)

static char folder[32];
static struct sockaddr_un address = {.sun_family = AF_UNIX};
static int listener;
static int client, server;

static union {
    struct wire_header header;
    struct wire_join join;
    struct wire_word word;
    struct wire_node node;
    struct wire_step step;
    char more[sizeof(struct wire_noise) + 100];
} out, in;

static int set_up(void **state)
{
    (void)state;
    snprintf(folder, sizeof(folder), "/tmp/cosched-wire-XXXXXX");
    assert_non_null(mkdtemp(folder));
    snprintf(address.sun_path, sizeof(address.sun_path), "%s/socket", folder);
    listener = socket(AF_UNIX, SOCK_SEQPACKET, 0);
    assert_int_equal(bind(listener, (struct sockaddr *)&address, sizeof(address)), 0);
    listen(listener, 0);
    client = wire_connect(address.sun_path, TIMEOUT_MS);
    server = client < 0 ? -1 : accept(listener, NULL, NULL);
    memset(&out, 0, sizeof(out));
    return server < 0;
}

static int tear_down(void **state)
{
    (void)state;
    close(client);
    close(server);
    close(listener);
    return unlink(address.sun_path) || rmdir(folder);
}

/* Sends `size` bytes of `out`, and receives at most `room` into `in`. */
static int pass(size_t size, size_t room)
{
    assert_int_equal(send(server, &out, size, 0), size);
    return wire_receive(client, &in, room);
}

TEST(a_word_arrives_cut_to_fit)
{
    char text[2 * WIRE_TEXT_SIZE] = "";

    memset(text, 'x', sizeof(text) - 1);
    assert_int_equal(wire_send_word(server, WIRE_REFUSED, WIRE_BLAME_POLICY, text), 0);
    assert_int_equal(wire_receive(client, &in, sizeof(in)), 0);
    assert_int_equal(in.header.type, WIRE_REFUSED);
    assert_int_equal(in.word.blame, WIRE_BLAME_POLICY);
    assert_int_equal(strlen(in.word.text), WIRE_TEXT_SIZE - 1);
}

TEST(the_frozen_messages_keep_the_number_version_and_size_of_their_release)
{
    static const unsigned released[][4] = {
        {WIRE_DONE, 2, 1, 524},     {WIRE_REFUSED, 3, 1, 524},   {WIRE_SWITCH, 16, 1, 144},
        {WIRE_QUERY, 6, 1, 8},      {WIRE_DETACH, 7, 1, 8},      {WIRE_ATTACH, 8, 1, 8},
        {WIRE_HOLD, 9, 1, 8},       {WIRE_PROCESS, 10, 1, 32},   {WIRE_EFFORT, 15, 1, 40},
        {WIRE_PROGRESS, 22, 2, 40}, {WIRE_COLLECTED, 23, 2, 64}, {WIRE_PACE, 24, 3, 136},
    };

    for (size_t i = 0; i < sizeof(released) / sizeof(*released); i++) {
        out.header = wire_header(released[i][0]);
        assert_int_equal(wire_send(client, &out), 0);
        assert_int_equal(recv(server, &in, sizeof(in), 0), released[i][3]);
        assert_int_equal(in.header.type, released[i][1]);
        assert_int_equal(in.header.version, released[i][2]);
    }
}

TEST(each_type_has_one_size_and_only_the_frozen_cross_versions)
{
    for (int type = WIRE_OTHER_VERSION + 1; type <= WIRE_TYPES; type++) {
        size_t size = wire_size(type);
        out.header = wire_header(type);
        assert_fails(pass(size ? size - 1 : 8, sizeof(in)), EPROTO);
        assert_fails(pass(size + 1, sizeof(in)), EPROTO);
        for (int version = 0; size && version <= WIRE_VERSION + 1; version++) {
            out.header.version = version;
            assert_fails(pass(size, sizeof(in)),
                         version == WIRE_VERSION || type < WIRE_JOIN ? 0 : EPROTONOSUPPORT);
        }
    }
}

static void pass_full(enum wire_type type, size_t size)
{
    memset(&out, 'x', sizeof(out));
    out.header = wire_header(type);
    if (type == WIRE_JOIN)
        out.join.group_count = WIRE_MAX_GROUPS;
    assert_int_equal(pass(size, size), 0);
}

#define assert_ends(text) assert_int_equal(strnlen(text, sizeof(text)), sizeof(text) - 1)

TEST(every_string_arrives_terminated)
{
    pass_full(WIRE_JOIN, sizeof(out.join));
    assert_ends(in.join.class_name);
    assert_ends(in.join.policy_path);
    assert_ends(in.join.cgroups);
    assert_ends(in.join.release);
    for (const int *type = (int[]){WIRE_DONE, WIRE_REFUSED, WIRE_NOTICE, WIRE_FAREWELL, 0}; *type;
         type++) {
        pass_full(*type, sizeof(out.word));
        assert_ends(in.word.text);
    }
    pass_full(WIRE_NODE, sizeof(out.node));
    assert_ends(in.node.source);
    assert_ends(in.node.why);
    assert_ends(in.node.reference);
    assert_ends(in.node.trouble);
    assert_ends(in.node.release);
    pass_full(WIRE_STEP, sizeof(out.step));
    assert_ends(in.step.class_name);
    assert_ends(in.step.state);
    assert_ends(in.step.reason);
}

TEST(more_groups_than_fit_are_refused)
{
    out.join = (struct wire_join){wire_header(WIRE_JOIN), .group_count = WIRE_MAX_GROUPS + 1};
    assert_fails(pass(sizeof(out.join), sizeof(in)), EPROTO);
}

TEST(garbage_is_refused_and_the_next_message_still_arrives)
{
    unsigned short seed[3] = {1};

    for (int i = 0; i < 1000; i++) {
        size_t size = 1 + nrand48(seed) % (i % 2 ? 16 : sizeof(out));
        for (size_t j = 0; j < size; j++)
            ((uint8_t *)&out)[j] = nrand48(seed);
        assert_fails(pass(size, sizeof(in.word)), EPROTO);
    }
    out.header = wire_header(WIRE_QUERY);
    assert_int_equal(pass(sizeof(out.header), sizeof(in)), 0);
}

TEST(a_packet_that_is_cut_to_a_valid_one_is_refused)
{
    out.header = wire_header(WIRE_QUERY);
    assert_fails(pass(sizeof(out.header) + 1, sizeof(in.header)), EPROTO);
}

TEST(a_request_of_another_version_is_answered_with_ours)
{
    for (int version = WIRE_VERSION - 1; version <= WIRE_VERSION + 1; version += 2) {
        out.header = (struct wire_header){WIRE_MAGIC, version, WIRE_GET_NODE};
        send(client, &out, sizeof(out), 0);
        assert_fails(wire_receive_request(server, &in, sizeof(in.word)), EPROTONOSUPPORT);
        assert_fails(wire_receive(client, &in, sizeof(in)), EPROTONOSUPPORT);
        assert_int_equal(in.header.type, WIRE_OTHER_VERSION);
        assert_int_equal(in.header.version, WIRE_VERSION);
    }
}

TEST(every_pause_has_a_name_of_its_own)
{
    for (int pause = 0; pause < PAUSE_KINDS; pause++)
        for (int other = 0; other < pause; other++)
            assert_string_not_equal(wire_pause_name(pause), wire_pause_name(other));
}

TEST(a_call_takes_only_the_reply_that_it_expects)
{
    struct wire_header request = wire_header(WIRE_QUERY);

    wire_send_word(server, WIRE_NOTICE, WIRE_BLAME_NODE, "");
    wire_send_word(server, WIRE_NOTICE, WIRE_BLAME_NODE, "");
    assert_int_equal(wire_call(client, &request, WIRE_NOTICE, &in, sizeof(in)), 0);
    assert_fails(wire_call(client, &request, WIRE_NODE, &in, sizeof(in)), EPROTO);
}

TEST(a_peer_that_has_gone_raises_no_signal)
{
    shutdown(server, SHUT_RDWR);
    assert_fails(wire_receive(client, &in, sizeof(in)), ECONNRESET);
    out.header = wire_header(WIRE_QUERY);
    assert_fails(wire_send(client, &out), EPIPE);
}

TEST(a_peer_that_never_reads_does_not_block_the_sender)
{
    out.header = wire_header(WIRE_STEP);
    while (wire_send(server, &out) == 0)
        continue;
    assert_int_equal(errno, EAGAIN);
}

static void ignore(int number)
{
    (void)number;
}

TEST(waits_end_also_under_a_profilers_signals)
{
    int queued = wire_connect(address.sun_path, TIMEOUT_MS); /* fills the backlog */

    sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore, .sa_flags = SA_RESTART}, NULL);
    for (long us = 1000; us >= 0; us -= 1000) {
        setitimer(ITIMER_REAL, &(struct itimerval){{0, us}, {0, us}}, NULL);
        assert_fails(wire_receive(client, &in, sizeof(in)), ETIMEDOUT);
        assert_fails(wire_connect(address.sun_path, TIMEOUT_MS), ETIMEDOUT);
    }
    close(queued);
}

TEST(connecting_says_why_it_failed_and_leaks_no_descriptor)
{
    char too_long[sizeof(address.sun_path) + 1] = "";

    assert_int_equal(fcntl(client, F_GETFD), FD_CLOEXEC);
    memset(too_long, 'x', sizeof(too_long) - 1);
    assert_fails(wire_connect(too_long, TIMEOUT_MS), ENAMETOOLONG);
    close(listener);
    assert_fails(wire_connect(address.sun_path, TIMEOUT_MS), ECONNREFUSED);
    assert_int_equal(dup(client), listener); /* the lowest that is free */
}

TEST(the_environment_can_move_the_public_socket)
{
    setenv("COSCHED_SOCKET", "/elsewhere", 1);
    assert_string_equal(wire_public_path(), "/elsewhere");
    setenv("COSCHED_SOCKET", "", 1);
    assert_string_equal(wire_public_path(), WIRE_PUBLIC_SOCKET);
}

#define CONNECTED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONNECTED(a_word_arrives_cut_to_fit),
        CONNECTED(the_frozen_messages_keep_the_number_version_and_size_of_their_release),
        CONNECTED(each_type_has_one_size_and_only_the_frozen_cross_versions),
        CONNECTED(every_string_arrives_terminated),
        CONNECTED(more_groups_than_fit_are_refused),
        CONNECTED(garbage_is_refused_and_the_next_message_still_arrives),
        CONNECTED(a_packet_that_is_cut_to_a_valid_one_is_refused),
        CONNECTED(a_request_of_another_version_is_answered_with_ours),
        CONNECTED(every_pause_has_a_name_of_its_own),
        CONNECTED(a_call_takes_only_the_reply_that_it_expects),
        CONNECTED(a_peer_that_has_gone_raises_no_signal),
        CONNECTED(a_peer_that_never_reads_does_not_block_the_sender),
        CONNECTED(waits_end_also_under_a_profilers_signals),
        CONNECTED(connecting_says_why_it_failed_and_leaks_no_descriptor),
        CONNECTED(the_environment_can_move_the_public_socket),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
