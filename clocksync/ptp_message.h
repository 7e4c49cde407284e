/* The few management messages of IEEE 1588 and linuxptp that tell how a ptp4l is doing. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PTP_REQUEST_SIZE 54

enum ptp_id {
    PTP_CURRENT_DATA_SET = 0x2001,
    PTP_TIME_PROPERTIES_DATA_SET = 0x2003,
    PTP_PORT_DATA_SET = 0x2004,
    PTP_TIME_STATUS_NP = 0xc000,
    PTP_PORT_PROPERTIES_NP = 0xc004,
    PTP_PORT_HWCLOCK_NP = 0xc009, /* from linuxptp 4.0 */
};

/* In rising order of interest: of several ports, the highest speaks for the clock. */
enum ptp_role {
    PTP_NO_PORT,
    PTP_FAULTY,
    PTP_LISTENING,
    PTP_SERVING,
    PTP_FOLLOWING,
};

/* What one round of replies says. Starts as all zeros. */
struct ptp_status {
    enum ptp_role role;
    bool hardware; /* the time stamps and the offset are those of the interface's clock */
    char interface[16];
    uint16_t port;
    bool is_virtual;     /* its clock is one on top of the interface's, as under timemaster */
    int32_t clock_index; /* of that */
    int64_t delay_ns;    /* to the master or the peer; 0 until it has been measured */
    bool tai;            /* the grandmaster's time is ahead of UTC by utc_offset_s */
    int utc_offset_s;
    bool has_master;
    char grandmaster[20];
    int64_t offset_ns;
    int64_t ingress_ns; /* when the last Sync came, on the stamping clock, or 0 */
};

/* A GET that ptp4l answers itself and does not pass on to the network. */
void ptp_request(uint8_t request[PTP_REQUEST_SIZE], enum ptp_id id, uint8_t transport,
                 uint8_t domain, uint16_t sequence);

/* Adds a reply to the status and returns its id, or returns -1 and changes nothing. */
int ptp_parse(const uint8_t *reply, size_t size, uint16_t sequence, struct ptp_status *status);
