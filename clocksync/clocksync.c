/* Runs the source's rounds, keeps the link to its daemon, and watches the system clock for steps.
 */
#include "clocksync/clocksync.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "clocksync/choice.h"

/* Slews move both of the kernel's clocks, so more than this between them is a step. */
#define STEP_NS (100 * USEC)

/* A daemon that floods us must not hold up our caller. */
#define REPLIES_AT_ONCE 64

#define UNASKED "the time source has not answered yet"

struct clocksync {
    struct clocksync_settings settings;
    struct choice choice;
    struct inquiry inquiry;
    bool awaiting;       /* the round has not ended */
    int64_t boot_ns;     /* CLOCK_REALTIME minus CLOCK_MONOTONIC */
    int64_t starting_ns; /* monotonic time from which the source's patience counts */
    char link_trouble[256];
};

static void start_over(struct clocksync *clock, struct instant now, const char *trouble)
{
    struct inquiry *inquiry = &clock->inquiry;

    clock->boot_ns = now.realtime_ns - now.monotonic_ns;
    clock->starting_ns = now.monotonic_ns;
    clock->awaiting = false;
    memset(&inquiry->memory, 0, sizeof(inquiry->memory));
    inquiry->finding.estimate.bounded = false;
    inquiry->finding.trouble = trouble;
    inquiry->finding.final = false;
}

struct clocksync *clocksync_create(const struct clocksync_settings *settings, struct instant now)
{
    struct clocksync *clock = calloc(1, sizeof(*clock));

    if (!clock)
        return NULL;
    clock->settings = *settings;
    clock->choice = choose_source(settings);
    clock->inquiry = (struct inquiry){
        .settings = &clock->settings,
        .link = {.epoll_fd = epoll_create1(EPOLL_CLOEXEC), .fd = -1},
    };
    start_over(clock, now, UNASKED);
    if (clock->inquiry.link.epoll_fd < 0) {
        free(clock);
        return NULL;
    }
    return clock;
}

void clocksync_destroy(struct clocksync *clock)
{
    if (!clock)
        return;
    phc_close(&clock->inquiry.phc);
    link_close(&clock->inquiry.link);
    close(clock->inquiry.link.epoll_fd);
    free(clock);
}

int clocksync_fd(const struct clocksync *clock)
{
    return clock->inquiry.link.epoll_fd;
}

/* Whether the source stepped with us, as in a leap second, only new measurements can tell. */
static void notice_step(struct clocksync *clock, struct instant now)
{
    if (llabs(now.realtime_ns - now.monotonic_ns - clock->boot_ns) > STEP_NS)
        start_over(clock, now, "the system clock was stepped; measuring it anew");
}

static bool open_link(struct clocksync *clock)
{
    struct inquiry *inquiry = &clock->inquiry;

    if (link_open(&inquiry->link, clock->choice.socket) == 0)
        return true;
    snprintf(clock->link_trouble, sizeof(clock->link_trouble),
             "cannot reach %s at %s: %s; check that it runs", clock->choice.source->daemon,
             clock->choice.socket, strerror(errno));
    inquiry->finding.trouble = clock->link_trouble;
    inquiry->finding.final = !clock->choice.own_daemon;
    return false;
}

void clocksync_poll(struct clocksync *clock, struct instant now)
{
    struct inquiry *inquiry = &clock->inquiry;

    clocksync_receive(clock, now);
    if (clock->choice.provisional) {
        clock->choice = choose_source(&clock->settings);
        if (!clock->choice.provisional)
            start_over(clock, now, UNASKED);
    }

    const struct source *source = clock->choice.source;
    if (!source)
        return;

    /* A daemon that restarts may take its folder, and so our name, with it. */
    if (clock->awaiting) {
        inquiry->finding.trouble = source->silent;
        link_close(&inquiry->link);
        clock->awaiting = false;
    }
    if (source->daemon && inquiry->link.fd < 0 && !open_link(clock))
        return;
    inquiry->sequence++;
    clock->awaiting = source->daemon != NULL;
    source->ask(inquiry, now);
}

void clocksync_receive(struct clocksync *clock, struct instant now)
{
    struct inquiry *inquiry = &clock->inquiry;
    uint8_t reply[512];

    notice_step(clock, now);
    for (int i = 0; i < REPLIES_AT_ONCE && inquiry->link.fd >= 0; i++) {
        ssize_t size = recv(inquiry->link.fd, reply, sizeof(reply), 0);

        if (size < 0)
            break;
        if (clock->awaiting && clock->choice.source->hear(inquiry, reply, (size_t)size, now))
            clock->awaiting = false;
    }
}

struct clocksync_reading clocksync_read(struct clocksync *clock, struct instant now)
{
    const struct source *source = clock->choice.source;
    const struct finding *finding = &clock->inquiry.finding;

    if (!source)
        return (struct clocksync_reading){0};
    notice_step(clock, now);

    struct clocksync_reading reading = estimate_at(&finding->estimate, now.monotonic_ns);
    reading.settling = !finding->estimate.bounded && !finding->final &&
                       now.monotonic_ns - clock->starting_ns < source->patience_ns;
    return reading;
}

struct clocksync_description clocksync_describe(struct clocksync *clock, struct instant now)
{
    const struct source *source = clock->choice.source;
    const struct finding *finding = &clock->inquiry.finding;

    if (!source)
        return (struct clocksync_description){"none", clock->choice.why, "", "", 0, ""};
    notice_step(clock, now);
    return (struct clocksync_description){
        .source = source->name,
        .why = clock->choice.why,
        .reference = finding->reference,
        .weakness = finding->weakness ? finding->weakness : "",
        .peak_error_ns = finding->peak_error_ns,
        .trouble = finding->trouble ? finding->trouble : "",
    };
}
