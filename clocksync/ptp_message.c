#include "clocksync/ptp_message.h"

#include <stdio.h>
#include <string.h>

#include "clocksync/big_endian.h"
#include "clocksync/estimate.h"

/* Where the fields of a management message start: IEEE 1588-2008, 13.3 and 15.4. */
enum {
    AT_TYPE = 0,
    AT_VERSION = 1,
    AT_LENGTH = 2,
    AT_DOMAIN = 4,
    AT_SEQUENCE = 30,
    AT_CONTROL = 32,
    AT_INTERVAL = 33,
    AT_TARGET = 34,
    AT_HOPS = 44,
    AT_ACTION = 46,
    AT_TLV_TYPE = 48,
    AT_TLV_LENGTH = 50,
    AT_ID = 52,
    AT_DATA = 54,
};

enum {
    VERSION = 2,
    TYPE_MANAGEMENT = 0xd,
    CONTROL_MANAGEMENT = 4,
    NO_INTERVAL = 0x7f,
    ACTION_RESPONSE = 2,
    TLV_MANAGEMENT = 1,
    FLAG_PTP_TIMESCALE = 1 << 3,
    FLAG_VIRTUAL_CLOCK = 1 << 0,
    STAMPS_SOFTWARE = 0,
    MECHANISM_E2E = 1,
};

enum {
    STATE_FAULTY = 2,
    STATE_DISABLED = 3,
    STATE_MASTER = 6,
    STATE_UNCALIBRATED = 8,
    STATE_SLAVE = 9,
};

void ptp_request(uint8_t request[PTP_REQUEST_SIZE], enum ptp_id id, uint8_t transport,
                 uint8_t domain, uint16_t sequence)
{
    /* Zero is also the action GET, and the number of boundary hops. */
    memset(request, 0, PTP_REQUEST_SIZE);
    request[AT_TYPE] = (uint8_t)(transport << 4 | TYPE_MANAGEMENT);
    request[AT_VERSION] = VERSION;
    put_be16(request + AT_LENGTH, PTP_REQUEST_SIZE);
    request[AT_DOMAIN] = domain;
    put_be16(request + AT_SEQUENCE, sequence);
    request[AT_CONTROL] = CONTROL_MANAGEMENT;
    request[AT_INTERVAL] = NO_INTERVAL;
    memset(request + AT_TARGET, 0xff, AT_HOPS - AT_TARGET);
    put_be16(request + AT_TLV_TYPE, TLV_MANAGEMENT);
    put_be16(request + AT_TLV_LENGTH, AT_DATA - AT_ID);
    put_be16(request + AT_ID, id);
}

static enum ptp_role role_of(uint8_t port_state)
{
    switch (port_state) {
    case STATE_FAULTY:
    case STATE_DISABLED:
        return PTP_FAULTY;
    case STATE_MASTER:
        return PTP_SERVING;
    case STATE_UNCALIBRATED: /* where a free-running port stays */
    case STATE_SLAVE:
        return PTP_FOLLOWING;
    default:
        return PTP_LISTENING;
    }
}

static int64_t get_interval_ns(const uint8_t *at)
{
    return (int64_t)get_be64(at) / 65536;
}

/* stepsRemoved(2) offsetFromMaster(8) meanPathDelay(8) */
static bool parse_current(const uint8_t *data, size_t size, struct ptp_status *status)
{
    if (size < 18)
        return false;
    status->delay_ns = get_interval_ns(data + 10);
    return true;
}

/* currentUtcOffset(2) flags(1) timeSource(1) */
static bool parse_time_properties(const uint8_t *data, size_t size, struct ptp_status *status)
{
    if (size < 4)
        return false;
    status->utc_offset_s = (int16_t)get_be16(data);
    status->tai = data[2] & FLAG_PTP_TIMESCALE;
    return true;
}

/* portIdentity(10) portState(1) interval(1) peerMeanPathDelay(8) intervals(3) delayMechanism(1) */
static bool parse_port(const uint8_t *data, size_t size, struct ptp_status *status)
{
    if (size < 24)
        return false;
    if (role_of(data[10]) == PTP_FOLLOWING && data[23] != MECHANISM_E2E && get_be64(data + 12))
        status->delay_ns = get_interval_ns(data + 12);
    return true;
}

/* portIdentity(10) portState(1) timestamping(1) length(1) interface(length) */
static bool parse_port_properties(const uint8_t *data, size_t size, struct ptp_status *status)
{
    if (size < 13 || size - 13 < data[12] || data[12] >= sizeof(status->interface))
        return false;
    if (role_of(data[10]) > status->role) {
        status->role = role_of(data[10]);
        status->port = get_be16(data + 8);
        status->hardware = data[11] != STAMPS_SOFTWARE;
        memcpy(status->interface, data + 13, data[12]);
        status->interface[data[12]] = '\0';
    }
    return true;
}

/* portIdentity(10) phc_index(4) flags(1) */
static bool parse_hardware_clock(const uint8_t *data, size_t size, struct ptp_status *status)
{
    if (size < 15)
        return false;
    if (get_be16(data + 8) == status->port) {
        status->clock_index = (int32_t)get_be32(data + 10);
        status->is_virtual = data[14] & FLAG_VIRTUAL_CLOCK;
    }
    return true;
}

/* master_offset(8) ingress_time(8) rate and phase changes(22) gmPresent(4) gmIdentity(8) */
static bool parse_time_status(const uint8_t *data, size_t size, struct ptp_status *status)
{
    if (size < 50)
        return false;

    int64_t offset_ns = (int64_t)get_be64(data);
    uint64_t ingress_ns = get_be64(data + 8);
    const uint8_t *id = data + 42;

    if (offset_ns <= -FARTHEST_NS || offset_ns >= FARTHEST_NS || ingress_ns >= 2 * FARTHEST_NS)
        return false;
    status->offset_ns = offset_ns;
    status->ingress_ns = (int64_t)ingress_ns;
    status->has_master = get_be32(data + 38) != 0;
    snprintf(status->grandmaster, sizeof(status->grandmaster), "%02x%02x%02x.%02x%02x.%02x%02x%02x",
             id[0], id[1], id[2], id[3], id[4], id[5], id[6], id[7]);
    return true;
}

static bool parse_data(int id, const uint8_t *data, size_t size, struct ptp_status *status)
{
    switch (id) {
    case PTP_CURRENT_DATA_SET:
        return parse_current(data, size, status);
    case PTP_TIME_PROPERTIES_DATA_SET:
        return parse_time_properties(data, size, status);
    case PTP_PORT_DATA_SET:
        return parse_port(data, size, status);
    case PTP_PORT_PROPERTIES_NP:
        return parse_port_properties(data, size, status);
    case PTP_PORT_HWCLOCK_NP:
        return parse_hardware_clock(data, size, status);
    case PTP_TIME_STATUS_NP:
        return parse_time_status(data, size, status);
    default:
        return false;
    }
}

int ptp_parse(const uint8_t *reply, size_t size, uint16_t sequence, struct ptp_status *status)
{
    if (size < AT_DATA || (reply[AT_TYPE] & 0xf) != TYPE_MANAGEMENT ||
        (reply[AT_VERSION] & 0xf) != VERSION || get_be16(reply + AT_SEQUENCE) != sequence ||
        (reply[AT_ACTION] & 0xf) != ACTION_RESPONSE ||
        get_be16(reply + AT_TLV_TYPE) != TLV_MANAGEMENT)
        return -1;

    size_t end = AT_ID + (size_t)get_be16(reply + AT_TLV_LENGTH);
    int id = get_be16(reply + AT_ID);

    if (end < AT_DATA || end > size)
        return -1;
    return parse_data(id, reply + AT_DATA, end - AT_DATA, status) ? id : -1;
}
