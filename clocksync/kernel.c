#include "clocksync/kernel.h"

#include <math.h>

#include "clocksync/source.h"

/* The kernel adds this to maxerror as time passes, until the daemon writes it again. */
#define KERNEL_DRIFT 500e-6

void kernel_judge(const struct timex *timex, int64_t monotonic_ns, struct finding *finding)
{
    if (timex->status & (STA_UNSYNC | STA_CLOCKERR)) {
        finding->estimate.bounded = false;
        finding_fail(finding, "the kernel says that its clock is not synchronized; run chronyd, "
                              "or set PtpInterface");
        return;
    }

    /* Some daemons write 0 to maxerror, so all that it tells is how old their word may be. */
    double age_ns = fabs((double)timex->maxerror) * USEC / KERNEL_DRIFT;
    double pending_ns = fabs((double)timex->offset) * (timex->status & STA_NANO ? 1.0 : USEC);
    double claimed_ns = fabs((double)timex->esterror) * USEC;

    *finding = (struct finding){0};
    finding->estimate = (struct estimate){
        .bounded = true,
        .monotonic_ns = monotonic_ns,
        .error_ns = whole_ns(claimed_ns + pending_ns + age_ns * HOLDOVER_DRIFT),
    };
}

static void ask(struct inquiry *inquiry, struct instant now)
{
    struct timex timex = {.modes = 0}; /* only reads */

    if (adjtimex(&timex) < 0)
        finding_fail(&inquiry->finding, "adjtimex is refused; check for a system call filter");
    else
        kernel_judge(&timex, now.monotonic_ns, &inquiry->finding);
}

const struct source kernel_source = {.name = "kernel", .patience_ns = 2 * SEC, .ask = ask};
