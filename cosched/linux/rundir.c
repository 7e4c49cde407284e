#include "cosched/linux/rundir.h"

#include "cosched/core/trust.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define LOCK_PATH RUN_DIR "/lock"
#define RETRY_MS 10

bool rundir_make(void)
{
    return mkdir(RUN_DIR, 0755) == 0 ? chmod(RUN_DIR, 0755) == 0 : errno == EEXIST;
}

int rundir_lock(int wait_ms, struct problem *problem)
{
    bool usable = (rundir_make() || problem_set(problem, "cannot create " RUN_DIR ": %m")) &&
                  trust_path(RUN_DIR, problem);
    /* Only root can open it, so no user can hold it. */
    int fd = usable ? open(LOCK_PATH, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600) : -1;

    if (usable && fd < 0)
        problem_set(problem, "cannot open " LOCK_PATH ": %m");
    for (; fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) < 0; wait_ms -= RETRY_MS) {
        if (wait_ms <= 0) {
            problem_set(problem, "another coschedd holds " LOCK_PATH);
            close(fd);
            return RUNDIR_BUSY;
        }
        usleep(RETRY_MS * 1000);
    }
    return fd;
}

int rundir_listen(const char *path, mode_t mode, struct problem *problem)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    /* Renamed into place, so that a client never finds the socket missing or half made. */
    snprintf(address.sun_path, sizeof(address.sun_path), "%s.new", path);
    unlink(address.sun_path);
    if (fd >= 0 && bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0 &&
        chmod(address.sun_path, mode) == 0 && listen(fd, SOMAXCONN) == 0 &&
        rename(address.sun_path, path) == 0)
        return fd;
    problem_set(problem, "cannot listen on %s: %m", path);
    if (fd >= 0)
        close(fd);
    return -1;
}

void rundir_clear(void)
{
    unlink(RUN_DIR "/control.sock");
    unlink(RUN_DIR "/public.sock");
    unlink(JOURNAL_PATH);
}
