/* The input is a series of chronyd's replies, each after a byte that gives its length. */
#include <stdlib.h>
#include <string.h>

#include "clocksync/chrony.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct chrony_status status = {0};
    struct chrony_history history = {0};
    struct finding finding = {0};
    int64_t now_ns = 0;

    for (size_t at = 0; at < size && data[at] < size - at; at += 1 + data[at]) {
        /* A copy of the exact size lets the sanitizer see a read past the end. */
        uint8_t *reply = malloc(data[at]);

        memcpy(reply, data + at + 1, data[at]);
        now_ns += SEC;
        if (chrony_parse(reply, data[at], 1, &status) != CHRONY_GARBLED)
            chrony_judge(&history, &status, now_ns, &finding);
        free(reply);
        if (estimate_at(&finding.estimate, now_ns + SEC).error_ns < 0)
            abort();
    }
    return 0;
}
