/* Asks chronyd for its tracking report, then for each source, then for the selected server. */
#include "clocksync/source.h"

#define MAX_SOURCES 64

static void send_request(struct inquiry *inquiry, enum chrony_command command)
{
    uint8_t request[CHRONY_REQUEST_SIZE];

    chrony_request(request, command, inquiry->sequence, &inquiry->memory.chrony.status);
    link_send(&inquiry->link, request, sizeof(request));
}

static void ask(struct inquiry *inquiry, struct instant now)
{
    inquiry->memory.chrony.status = (struct chrony_status){0};
    inquiry->memory.chrony.asked_ns = now.monotonic_ns;
    send_request(inquiry, CHRONY_TRACKING);
}

static bool hear(struct inquiry *inquiry, const uint8_t *reply, size_t size, struct instant now)
{
    struct chrony_status *status = &inquiry->memory.chrony.status;
    enum chrony_reply got = chrony_parse(reply, size, inquiry->sequence, status);

    (void)now;
    if (got == CHRONY_GARBLED)
        return false;
    if (got == CHRONY_REFUSED) {
        finding_fail(&inquiry->finding, "chronyd refuses a report; chrony 3.0 or later is needed");
        return true;
    }
    if (got == CHRONY_GOT_TRACKING || (got == CHRONY_GOT_SOURCE && status->sources < MAX_SOURCES)) {
        send_request(inquiry, CHRONY_SOURCE_DATA);
        return false;
    }
    if (got != CHRONY_GOT_NTP_DATA && status->has_selected && !status->selected.reference_clock) {
        send_request(inquiry, CHRONY_NTP_DATA);
        return false;
    }
    chrony_judge(&inquiry->memory.chrony.history, status, inquiry->memory.chrony.asked_ns,
                 &inquiry->finding);
    return true;
}

const struct source chrony_source = {
    .name = "chrony",
    .daemon = "chronyd",
    .silent = "chronyd does not answer; check that it runs and may write to sockets in its folder",
    .patience_ns = 3 * SEC,
    .ask = ask,
    .hear = hear,
};
