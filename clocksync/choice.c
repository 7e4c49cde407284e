#include "clocksync/choice.h"

#include <stdio.h>
#include <string.h>

/* Releases after 4.4 keep the socket elsewhere, but leave a link here. */
#define PTP4L_SOCKET "/var/run/ptp4l"
#define CHRONYD_SOCKET "/var/run/chrony/chronyd.sock"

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

static struct choice choose_chrony(const struct clocksync_settings *settings, const char *why)
{
    struct choice choice = {.source = &chrony_source, .why = why};

    snprintf(choice.socket, sizeof(choice.socket), "%s",
             settings->chrony_socket[0] ? settings->chrony_socket : CHRONYD_SOCKET);
    return choice;
}

/* Only the kernel's flag is ever given up: two nodes on different sources would both look well. */
static struct choice choose_auto(const struct clocksync_settings *settings)
{
    if (settings->ptp_interface[0] || settings->ptp_socket[0] || settings->ptp_master ||
        settings->ptp_domain)
        return choose_ptp(settings, "a Ptp key is set");

    struct choice chrony = choose_chrony(settings, "no Ptp key is set, and chronyd runs");
    if (link_server_exists(chrony.socket))
        return chrony;
    return (struct choice){
        .source = &kernel_source,
        .why = "no Ptp key is set, and chronyd does not run",
        .provisional = true,
    };
}

struct choice choose_source(const struct clocksync_settings *settings)
{
    const char *why = "ClockSource names it";

    if (strcmp(settings->source, "none") == 0)
        return (struct choice){.why = why};
    if (strcmp(settings->source, "ptp") == 0)
        return choose_ptp(settings, why);
    if (strcmp(settings->source, "chrony") == 0)
        return choose_chrony(settings, why);
    if (strcmp(settings->source, "kernel") == 0)
        return (struct choice){.source = &kernel_source, .why = why};
    return choose_auto(settings);
}
