/* Writes valid inputs for the fuzzers of binary formats, into their folders below this one. */
#include "cosched/wire/wire.h"
#include "tests/unit/clock_recorded.h"

#include <err.h>
#include <stdio.h>

#define ROUNDS 8 /* enough for a source to count as synchronized */

static FILE *create(const char *path)
{
    FILE *file = fopen(path, "w");

    if (!file)
        err(1, "%s", path);
    return file;
}

static void write_replies(const char *path, int first, int last)
{
    FILE *file = create(path);

    for (int round = 0; round < ROUNDS; round++) {
        for (int which = first; which <= last; which++) {
            struct reply reply = recorded(which);
            fputc((int)reply.size, file);
            fwrite(reply.bytes, 1, reply.size, file);
        }
    }
    fclose(file);
}

static void write_messages(void)
{
    static struct wire_header packet[sizeof(struct wire_noise) / sizeof(struct wire_header) + 1];
    char path[32];

    for (int type = 0; type < WIRE_TYPES; type++) {
        packet[0] = wire_header(type);
        snprintf(path, sizeof(path), "wire/type-%d", type);
        FILE *file = create(path);
        fwrite(packet, 1, wire_size(type), file);
        fclose(file);
    }
}

int main(void)
{
    write_replies("ptp_reply/recorded", RECORDED_PTP_CURRENT, RECORDED_PTP_TIME_STATUS);
    write_replies("chrony_reply/recorded", RECORDED_CHRONY_TRACKING, RECORDED_CHRONY_NTP_DATA);
    write_messages();
    return 0;
}
