/* Our own ptp4l, which measures and never steers. */
#include "clocksync/clocksync.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "clocksync/choice.h"

static const char *find_ptp4l(void)
{
    static const char *const paths[] = {"/usr/sbin/ptp4l", "/usr/local/sbin/ptp4l", "/sbin/ptp4l"};

    for (size_t i = 0; i < sizeof(paths) / sizeof(*paths); i++)
        if (access(paths[i], X_OK) == 0)
            return paths[i];
    return NULL;
}

/* The version would not tell, since distributions backport options. */
static bool knows_option(const char *program, const char *option)
{
    int fd = open(program, O_RDONLY | O_CLOEXEC);
    struct stat status;
    bool found = false;

    if (fd < 0)
        return false;
    if (fstat(fd, &status) == 0) {
        size_t size = (size_t)status.st_size;
        void *image = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);

        if (image != MAP_FAILED) {
            found = memmem(image, size, option, strlen(option) + 1);
            munmap(image, size);
        }
    }
    close(fd);
    return found;
}

void clocksync_exec_ptp4l(const struct clocksync_settings *settings)
{
    const char *program = find_ptp4l();
    char domain[32], address[128], read_only_address[128];

    if (!program)
        return;
    snprintf(domain, sizeof(domain), "--domainNumber=%d", settings->ptp_domain);
    snprintf(address, sizeof(address), "--uds_address=%s/" OWN_PTP4L_SOCKET, settings->run_dir);
    snprintf(read_only_address, sizeof(read_only_address),
             "--uds_ro_address=%s/" OWN_PTP4L_SOCKET "ro", settings->run_dir);

    const char *arguments[24] = {
        "ptp4l",
        "--free_running=1",
        clocksync_stamps_of(settings->ptp_interface) == CLOCKSYNC_HARDWARE_STAMPS
            ? "--time_stamping=hardware"
            : "--time_stamping=software",
        "--hybrid_e2e=1", /* or every node would hear every other's delay requests */
        "--tx_timestamp_timeout=100",
        "--fault_reset_interval=0", /* 1 s, not 16 */
        "--use_syslog=0",
        "--verbose=1",
        "--logging_level=3",
        domain,
        address,
        "-i",
        settings->ptp_interface,
    };
    const char **next = arguments;

    while (*next)
        next++;
    if (settings->ptp_master) {
        /*
         * Four a second let a cold node join soon. The master stays in the election: if a better
         * clock appears, the nodes will follow that, and so must this host. Its timeout outlasts
         * the usual 2 s between such a clock's Announces.
         */
        *next++ = "--logSyncInterval=-2";
        *next++ = "--logAnnounceInterval=-2";
        *next++ = "--announceReceiptTimeout=9";
    } else {
        *next++ = "-s"; /* client only; the long name differs between releases */
    }

    /* Left at its default, linuxptp 4 would replace the read-only socket of the site's ptp4l. */
    if (knows_option(program, "uds_ro_address"))
        *next = read_only_address;
    execv(program, (char *const *)arguments);
}
