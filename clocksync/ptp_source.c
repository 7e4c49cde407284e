/* Asks ptp4l, and the hardware clock if ptp4l stamps with one. */
#include "clocksync/source.h"

#define ROUNDS_TO_TRY_ANOTHER 3

/*
 * ptp4l answers in order. The peer delay replaces the path delay, so it comes after it. The time
 * status comes last, so that any later Sync is known to be later than the delay.
 */
static const enum ptp_id questions[] = {
    PTP_CURRENT_DATA_SET,   PTP_TIME_PROPERTIES_DATA_SET, PTP_PORT_DATA_SET,
    PTP_PORT_PROPERTIES_NP, PTP_PORT_HWCLOCK_NP,          PTP_TIME_STATUS_NP,
};

static void ask(struct inquiry *inquiry, struct instant now)
{
    uint8_t request[PTP_REQUEST_SIZE];

    (void)now;
    /* ptp4l ignores a request with another value than its own: 0, or 1 as for 802.1AS. */
    if (inquiry->patience > 0)
        inquiry->patience--;
    else if (!*inquiry->settings->ptp_interface && inquiry->sequence > 1)
        inquiry->transport = !inquiry->transport;
    inquiry->memory.ptp.status = (struct ptp_status){0};
    for (size_t i = 0; i < sizeof(questions) / sizeof(*questions); i++) {
        ptp_request(request, questions[i], inquiry->transport,
                    (uint8_t)inquiry->settings->ptp_domain, inquiry->sequence);
        link_send(&inquiry->link, request, sizeof(request));
    }
}

static bool hear(struct inquiry *inquiry, const uint8_t *reply, size_t size, struct instant now)
{
    struct ptp_status *status = &inquiry->memory.ptp.status;
    struct phc_reading phc;

    if (ptp_parse(reply, size, inquiry->sequence, status) != PTP_TIME_STATUS_NP)
        return false;

    struct ptp_round round = {*status, now, inquiry->settings->ptp_master != 0, NULL,
                              *inquiry->settings->ptp_interface != 0};
    inquiry->patience = ROUNDS_TO_TRY_ANOTHER;
    if (status->hardware && phc_read(&inquiry->phc, status->interface,
                                     status->is_virtual ? status->clock_index : -1, &phc))
        round.phc = &phc;
    ptp_judge(&inquiry->memory.ptp.history, &round, &inquiry->finding);
    return true;
}

const struct source ptp_source = {
    .name = "ptp",
    .daemon = "ptp4l",
    .patience_ns = 15 * SEC, /* at the default profile's rates: 2 Announces, a delay, 6 Syncs */
    .silent = "ptp4l does not answer; check that it runs, in the domain of PtpDomain, and with a "
              "transportSpecific of 0 or 1",
    .ask = ask,
    .hear = hear,
};
