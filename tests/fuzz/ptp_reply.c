/* The input is a series of ptp4l's replies, each after a byte that gives its length. */
#include <stdlib.h>
#include <string.h>

#include "clocksync/ptp.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct phc_reading phc = {1800000037 * SEC, 1800000000 * SEC, USEC};
    struct ptp_round round = {.may_serve = size % 2, .phc = &phc};
    struct ptp_history history = {0};
    struct finding finding = {0};

    for (size_t at = 0; at < size && data[at] < size - at; at += 1 + data[at]) {
        /* A copy of the exact size lets the sanitizer see a read past the end. */
        uint8_t *reply = malloc(data[at]);

        memcpy(reply, data + at + 1, data[at]);
        if (ptp_parse(reply, data[at], 1, &round.status) == PTP_TIME_STATUS_NP) {
            round.now = (struct instant){round.status.ingress_ns, round.now.monotonic_ns + SEC};
            ptp_judge(&history, &round, &finding);
        }
        free(reply);
        if (estimate_at(&finding.estimate, round.now.monotonic_ns + SEC).error_ns < 0)
            abort();
    }
    return 0;
}
