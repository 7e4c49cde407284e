/* Replies recorded from ptp4l 3.1.1 with software stamps, and from chronyd 4.3, over veth. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define RECORDED_SEQUENCE 1

/* Each daemon's are in the order of a round. */
enum recording {
    RECORDED_PTP_CURRENT,
    RECORDED_PTP_TIME_PROPERTIES,
    RECORDED_PTP_PORT,
    RECORDED_PTP_PORT_PROPERTIES,
    RECORDED_PTP_TIME_STATUS,
    RECORDED_CHRONY_TRACKING,
    RECORDED_CHRONY_SOURCE,
    RECORDED_CHRONY_NO_SOURCE,
    RECORDED_CHRONY_NTP_DATA,
};

struct reply {
    uint8_t bytes[256];
    size_t size;
};

struct reply recorded(enum recording which);
