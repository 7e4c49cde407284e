/*
 * Drives clocksync as coschedd does, for the tests against real time daemons.
 *
 *     clock_probe watch|ptp4l KEY=VALUE...      the keys are the fields of clocksync_settings
 *
 * "watch" prints a line of tab-separated fields five times a second, until its input closes.
 */
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "clocksync/clocksync.h"

#define POLL_NS 200000000

static bool set(struct clocksync_settings *settings, const char *argument)
{
    char number[4];

    if (sscanf(argument, "ptp_domain=%3[0-9]", number) == 1) {
        settings->ptp_domain = (int32_t)strtol(number, NULL, 10);
        return true;
    }
    if (strcmp(argument, "ptp_master=1") == 0) {
        settings->ptp_master = 1;
        return true;
    }
    return sscanf(argument, "source=%7s", settings->source) == 1 ||
           sscanf(argument, "ptp_interface=%15s", settings->ptp_interface) == 1 ||
           sscanf(argument, "ptp_socket=%107s", settings->ptp_socket) == 1 ||
           sscanf(argument, "chrony_socket=%107s", settings->chrony_socket) == 1 ||
           sscanf(argument, "run_dir=%63s", settings->run_dir) == 1;
}

static void print(struct clocksync *clock, struct instant now)
{
    struct clocksync_reading reading = clocksync_read(clock, now);
    struct clocksync_description description = clocksync_describe(clock, now);

    printf("%" PRId64 "\t%" PRId64 "\t%" PRId64 "\t%d\t%s\t%s\t%s\t%s\n", now.monotonic_ns,
           reading.offset_ns, reading.error_ns, reading.settling, description.source,
           description.why, description.reference, description.trouble);
    fflush(stdout);
}

static int watch(const struct clocksync_settings *settings)
{
    struct clocksync *clock = clocksync_create(settings, instant_now());

    if (!clock)
        return 1;

    struct pollfd fds[] = {{.fd = 0, .events = POLLIN}, {clocksync_fd(clock), POLLIN, 0}};
    int64_t due_ns = 0;

    while (!fds[0].revents) {
        struct instant now = instant_now();

        clocksync_receive(clock, now);
        if (now.monotonic_ns >= due_ns) {
            print(clock, now);
            clocksync_poll(clock, now);
            due_ns = now.monotonic_ns + POLL_NS;
        }
        poll(fds, 2, (int)((due_ns - now.monotonic_ns) / 1000000) + 1);
    }
    clocksync_destroy(clock);
    return 0;
}

int main(int argc, char **argv)
{
    struct clocksync_settings settings = {.source = "auto"};

    for (int i = 2; i < argc; i++) {
        if (!set(&settings, argv[i])) {
            fprintf(stderr, "clock_probe: cannot use %s\n", argv[i]);
            return 2;
        }
    }
    if (argc > 1 && strcmp(argv[1], "watch") == 0)
        return watch(&settings);
    if (argc > 1 && strcmp(argv[1], "ptp4l") == 0) {
        clocksync_exec_ptp4l(&settings);
        perror("clock_probe: ptp4l");
        return 1;
    }
    fprintf(stderr, "usage: clock_probe watch|ptp4l KEY=VALUE...\n");
    return 2;
}
