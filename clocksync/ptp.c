#include "clocksync/ptp.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* More than two of the slowest Sync intervals that the default profile allows. */
#define SILENCE_NS (5 * SEC)

/* An offset this near to the difference between TAI and UTC is no accident. */
#define NEAR_TAI_NS (100 * MSEC)

/* A running phc2sys holds the system clock far closer than this. */
#define UNSTEERED_NS (100 * USEC)

/* A hardware clock that runs free may drift by one part in so many, from a Sync to our reading. */
#define FREE_DRIFT 10000

/* The system clock as the stamping clock sees it. With software stamps they are one. */
struct stamper {
    int64_t now_ns;
    int64_t behind_ns; /* behind the system clock, once both are in UTC */
    int64_t error_ns;
};

static struct stamper stamper_of(const struct ptp_round *round)
{
    const struct phc_reading *phc = round->phc;
    int64_t utc_offset_ns = round->status.tai ? round->status.utc_offset_s * SEC : 0;

    if (!round->status.hardware)
        return (struct stamper){.now_ns = round->now.realtime_ns};
    return (struct stamper){
        .now_ns = phc->hardware_ns,
        .behind_ns = whole_ns((double)(phc->realtime_ns - phc->hardware_ns + utc_offset_ns)),
        .error_ns = phc->error_ns,
    };
}

static bool is_tai_for_utc(int64_t offset_ns, int utc_offset_s)
{
    return utc_offset_s > 0 && llabs(llabs(offset_ns) - utc_offset_s * SEC) < NEAR_TAI_NS;
}

/* Whether the port has what it takes to measure an offset, or to define it. */
static bool check_port(const struct ptp_round *round, struct finding *finding)
{
    const struct ptp_status *status = &round->status;

    if (status->role == PTP_NO_PORT)
        finding_fail(finding, "ptp4l does not describe its ports; PtpSocket must name its "
                              "uds_address, not the read-only socket");
    else if (status->role == PTP_FAULTY)
        finding->trouble = "ptp4l's port is faulty; check that the interface is up and can stamp";
    else if (status->hardware && !round->phc)
        finding_fail(finding, "cannot read the hardware clock that ptp4l uses; check /dev/ptp*");
    else if (status->role == PTP_SERVING && !status->has_master && !round->may_serve)
        finding_fail(finding, "ptp4l hears no better clock and has elected itself; check the "
                              "grandmaster, or name this host as PtpMaster");
    else if (status->role != (status->has_master ? PTP_FOLLOWING : PTP_SERVING))
        finding->trouble = "ptp4l hears no master; check the grandmaster or PtpMaster, PtpDomain, "
                           "and that UDP ports 319 and 320 are open";
    else if (status->has_master && (status->ingress_ns == 0 || status->delay_ns == 0))
        finding->trouble = "ptp4l has no path delay yet; check that the master answers its delay "
                           "requests, which are unicast under PtpInterface";
    else
        return true;
    return false;
}

/*
 * ptp4l shows its last offset for ever, and stamps each Sync even when it derives no offset from
 * it. So only a change in both is news. Hardware can be steady enough to repeat an offset.
 */
static bool has_advanced(const struct ptp_status *last, const struct ptp_status *status)
{
    return last->ingress_ns != 0 && status->ingress_ns != last->ingress_ns &&
           (status->hardware || status->offset_ns != last->offset_ns);
}

static void follow(struct ptp_history *history, const struct ptp_round *round,
                   struct stamper stamper, struct finding *finding)
{
    const struct ptp_status *status = &round->status;
    int64_t now_ns = round->now.monotonic_ns;
    int64_t age_ns = stamper.now_ns - status->ingress_ns;
    bool advanced = has_advanced(&history->last, status) && llabs(age_ns) < SILENCE_NS;

    if (advanced || history->last.ingress_ns == 0)
        history->advanced_ns = now_ns;
    history->last = *status;

    if (advanced) {
        int64_t offset_ns = whole_ns((double)status->offset_ns + (double)stamper.behind_ns);
        struct sample sample = {status->hardware ? now_ns : now_ns - age_ns, offset_ns};
        int64_t drift_ns = status->hardware && round->runs_free ? llabs(age_ns) / FREE_DRIFT : 0;

        /* However unequal the two directions are, they shift the offset by under the mean delay. */
        fit_add(&history->fit, sample, llabs(status->delay_ns) + stamper.error_ns + drift_ns,
                &finding->estimate);
    }
    if (now_ns - history->advanced_ns > SILENCE_NS)
        finding->trouble = "the PTP master has fallen silent; check it and the network";
    else if (!finding->estimate.bounded)
        finding->trouble = "ptp4l has too few measurements yet";
}

void ptp_judge(struct ptp_history *history, const struct ptp_round *round, struct finding *finding)
{
    const struct ptp_status *status = &round->status;

    finding->trouble = NULL;
    finding->final = false;
    if (!check_port(round, finding)) {
        history->last.ingress_ns = 0;
        return;
    }

    /* Another grandmaster may keep another time. */
    if (strcmp(finding->reference, status->grandmaster) != 0) {
        snprintf(finding->reference, sizeof(finding->reference), "%s", status->grandmaster);
        finding->estimate.bounded = false;
        *history = (struct ptp_history){0};
    }

    struct stamper stamper = stamper_of(round);
    if (status->has_master)
        follow(history, round, stamper, finding);
    else
        finding->estimate = (struct estimate){
            .bounded = true,
            .monotonic_ns = round->now.monotonic_ns,
            .offset_ns = stamper.behind_ns,
            .error_ns = stamper.error_ns,
            .rate_error = status->hardware && round->runs_free ? 1.0 / FREE_DRIFT : 0,
        };

    /* With nothing to steer the system clock, the site's time service is broken: own up to it. */
    int64_t unsteered_ns = round->runs_free ? 0 : llabs(stamper.behind_ns);
    if (finding->estimate.error_ns < unsteered_ns)
        finding->estimate.error_ns = unsteered_ns;

    if (is_tai_for_utc(finding->estimate.offset_ns, status->utc_offset_s)) {
        finding->estimate.bounded = false;
        finding_fail(finding, "the system clock is off by the difference between TAI and UTC; "
                              "check the master's time scale, and run phc2sys with -w or -a");
    } else if (unsteered_ns > UNSTEERED_NS + stamper.error_ns) {
        finding_fail(finding, "the system clock does not follow the hardware clock; check phc2sys");
    }
}
