#include "clocksync/phc.h"

#include <fcntl.h>
#include <linux/ethtool.h>
#include <linux/net_tstamp.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "clocksync/clocksync.h"
#include "clocksync/estimate.h"

#define SAMPLES 5

/* With no stamps and no clock if the interface does not tell. */
static struct ethtool_ts_info ask_interface(const char *interface)
{
    struct ethtool_ts_info info = {.cmd = ETHTOOL_GET_TS_INFO, .phc_index = -1};
    struct ifreq request = {.ifr_data = (char *)&info};
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

    snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", interface);
    if (fd >= 0) {
        ioctl(fd, SIOCETHTOOL, &request);
        close(fd);
    }
    return info;
}

enum clocksync_stamps clocksync_stamps_of(const char *interface)
{
    const unsigned software =
        SOF_TIMESTAMPING_TX_SOFTWARE | SOF_TIMESTAMPING_RX_SOFTWARE | SOF_TIMESTAMPING_SOFTWARE;
    const unsigned hardware =
        SOF_TIMESTAMPING_TX_HARDWARE | SOF_TIMESTAMPING_RX_HARDWARE | SOF_TIMESTAMPING_RAW_HARDWARE;
    struct ethtool_ts_info info = ask_interface(interface);

    if ((info.so_timestamping & software) == software)
        return CLOCKSYNC_SOFTWARE_STAMPS;
    return (info.so_timestamping & hardware) == hardware && info.phc_index >= 0
               ? CLOCKSYNC_HARDWARE_STAMPS
               : CLOCKSYNC_NO_STAMPS;
}

static int open_clock(const char *interface, int index)
{
    char path[32];

    index = index < 0 ? ask_interface(interface).phc_index : index;
    snprintf(path, sizeof(path), "/dev/ptp%d", index);
    return index < 0 ? -1 : open(path, O_RDONLY | O_CLOEXEC);
}

static int64_t to_ns(struct ptp_clock_time time)
{
    return time.sec * SEC + time.nsec;
}

bool phc_pick(const struct ptp_sys_offset *samples, struct phc_reading *reading)
{
    reading->error_ns = INT64_MAX;

    /* The times alternate: system, hardware, system, and so on. */
    for (size_t i = 0; i < samples->n_samples; i++) {
        const struct ptp_clock_time *times = samples->ts + 2 * i;
        int64_t width_ns = to_ns(times[2]) - to_ns(times[0]);
        int64_t half_ns = width_ns / 2;

        if (width_ns >= 0 && half_ns < reading->error_ns)
            *reading = (struct phc_reading){to_ns(times[1]), to_ns(times[0]) + half_ns, half_ns};
    }
    return reading->error_ns != INT64_MAX;
}

bool phc_read(struct phc *phc, const char *interface, int index, struct phc_reading *reading)
{
    struct ptp_sys_offset samples = {.n_samples = SAMPLES};

    if (!phc->open || phc->index != index || strcmp(phc->interface, interface) != 0) {
        phc_close(phc);
        phc->fd = open_clock(interface, index);
        phc->index = index;
        phc->open = phc->fd >= 0;
        snprintf(phc->interface, sizeof(phc->interface), "%s", interface);
    }
    if (!phc->open || ioctl(phc->fd, PTP_SYS_OFFSET, &samples)) {
        phc_close(phc);
        return false;
    }
    return phc_pick(&samples, reading);
}

void phc_close(struct phc *phc)
{
    if (phc->open)
        close(phc->fd);
    phc->open = false;
}
