/* Reads a network interface's PTP hardware clock against the system clock. */
#pragma once

#include <linux/ptp_clock.h>
#include <stdbool.h>
#include <stdint.h>

/* Starts as all zeros. */
struct phc {
    bool open;
    int fd, index;
    char interface[16];
};

struct phc_reading {
    int64_t hardware_ns;
    int64_t realtime_ns;
    int64_t error_ns; /* the two were read at most this far apart */
};

/* Of /dev/ptpINDEX or, for -1, of the interface's own. Keeps the clock open for the next call. */
bool phc_read(struct phc *phc, const char *interface, int index, struct phc_reading *reading);
void phc_close(struct phc *phc);

/* Picks the tightest of the kernel's samples. Fails if none is in order. */
bool phc_pick(const struct ptp_sys_offset *samples, struct phc_reading *reading);
