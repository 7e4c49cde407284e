#include "clocksync/choice.h"

#include <stdio.h>
#include <string.h>

/* Releases after 4.4 keep the socket elsewhere, but leave a link here. */
#define PTP4L_SOCKET "/var/run/ptp4l"

static struct choice choose_ptp(const struct clocksync_settings *settings, const char *why)
{
    struct choice choice = {&ptp_source, why, .own_daemon = settings->ptp_interface[0] != '\0'};

    if (choice.own_daemon)
        snprintf(choice.socket, sizeof(choice.socket), "%s/" OWN_PTP4L_SOCKET, settings->run_dir);
    else
        snprintf(choice.socket, sizeof(choice.socket), "%s",
                 settings->ptp_socket[0] ? settings->ptp_socket : PTP4L_SOCKET);
    return choice;
}

struct choice choose_source(const struct clocksync_settings *settings)
{
    if (strcmp(settings->source, "none") == 0)
        return (struct choice){.why = "ClockSource=none trusts the system clock unchecked"};
    return choose_ptp(settings, "ClockSource says so");
}
