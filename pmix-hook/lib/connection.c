#include "pmix-hook/lib/connection.h"

#include "cosched/wire/wire.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define PATIENCE_MS 1000 /* several times what the plugin needs to restart the daemon */
#define RETRY_MS 10

static struct {
    int fd;
    struct stat identity;
    bool in_step; /* by the daemon's last word */
    bool gave_up; /* and has heard nothing since */
} connection = {.fd = -1};

static int64_t monotonic_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000) + now.tv_nsec / 1000000;
}

/* The application may have closed our descriptor, and opened a file of its own in its place. */
static bool is_open(void)
{
    struct stat now;
    return connection.fd >= 0 && fstat(connection.fd, &now) == 0 &&
           now.st_dev == connection.identity.st_dev && now.st_ino == connection.identity.st_ino;
}

void connection_close(void)
{
    if (is_open())
        close(connection.fd);
    connection.fd = -1;
}

static int reopen(void)
{
    int fd = wire_connect(wire_public_path(), connection.gave_up ? RETRY_MS : PATIENCE_MS);

    /* In the place of a closed standard stream, the socket would get the application's output. */
    if (fd >= 0 && fd <= STDERR_FILENO) {
        int low = fd;
        fd = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        close(low);
    }
    connection.fd = fd;
    return fd < 0 ? -1 : fstat(fd, &connection.identity);
}

static int ask_once(enum wire_type type, struct wire_process *reply)
{
    struct wire_header request = wire_header(type);

    if ((!is_open() && reopen() < 0) ||
        wire_call(connection.fd, &request, sizeof(request), WIRE_PROCESS, reply, sizeof(*reply))) {
        int error = errno;
        connection_close(); /* or a late reply would pass for the next */
        return error;
    }
    return reply->state == WIRE_UNKNOWN_YET ? ETIMEDOUT : 0;
}

static bool is_silence(int error)
{
    return error == ECONNREFUSED || error == ECONNRESET || error == EPIPE || error == ETIMEDOUT;
}

static int ask_patiently(enum wire_type request, struct wire_process *reply)
{
    int64_t deadline_ms = monotonic_ms() + PATIENCE_MS;
    bool was_refused = false;

    for (;;) {
        int error = ask_once(request, reply);

        /* A new daemon removes the dead one's socket a moment before it makes its own. */
        was_refused |= error == ECONNREFUSED;
        if (!is_silence(error) && !(error == ENOENT && was_refused))
            return error;
        if (connection.gave_up || monotonic_ms() >= deadline_ms)
            return error;
        nanosleep(&(struct timespec){.tv_nsec = RETRY_MS * 1000000L}, NULL);
    }
}

int connection_ask(enum wire_type request, struct wire_process *reply)
{
    int error = ask_patiently(request, reply);

    if (connection.gave_up || error)
        connection_close(); /* the next one needs another timeout */
    connection.gave_up = is_silence(error);

    /* A daemon that is silent schedules nobody, so only those that it once claimed miss it. */
    if (error == ENOENT || error == ENOTDIR || (connection.gave_up && !connection.in_step))
        *reply = (struct wire_process){.state = WIRE_OUTSIDE};
    else if (error)
        return error;
    connection.in_step = reply->state != WIRE_OUTSIDE;
    return 0;
}
