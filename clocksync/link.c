/*
 * A daemon can answer only a socket that has a name. Ours lies beside the daemon's own, as those
 * of chronyc and pmc do, since a confined daemon may write nowhere else.
 */
#include "clocksync/link.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

/* A few fixed names, unlike a process id, let each start clear away what a crash left. */
#define NAMES 128

static int open_socket(void)
{
    return socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static int connect_to(int fd, const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
    return connect(fd, (const struct sockaddr *)&address, sizeof(address));
}

bool link_server_exists(const char *server_path)
{
    int fd = open_socket();

    if (fd < 0)
        return true;

    bool absent = connect_to(fd, server_path) && (errno == ENOENT || errno == ECONNREFUSED);
    close(fd);
    return !absent;
}

static int bind_beside(struct link *link, const char *server_path)
{
    const char *slash = strrchr(server_path, '/');
    int folder_length = slash ? (int)(slash + 1 - server_path) : 0;
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    for (int i = 0; i < NAMES; i++) {
        if (snprintf(address.sun_path, sizeof(address.sun_path), "%.*scosched-clock.%d",
                     folder_length, server_path, i) >= (int)sizeof(address.sun_path)) {
            errno = ENAMETOOLONG;
            return -1;
        }
        if (!link_server_exists(address.sun_path))
            unlink(address.sun_path);
        if (bind(link->fd, (const struct sockaddr *)&address, sizeof(address)) == 0) {
            link->local = address;
            return 0;
        }
        if (errno != EADDRINUSE)
            break;
    }
    return -1;
}

/* The daemon may have dropped root, and may own the folder: never follow a link that it made. */
static int let_server_write(const char *path)
{
    int fd = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    char pinned[32];
    int result = -1;

    if (fd < 0)
        return -1;
    snprintf(pinned, sizeof(pinned), "/proc/self/fd/%d", fd);
    errno = ENOTSOCK;
    if (fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode) && status.st_nlink == 1)
        result = chmod(pinned, 0666);
    close(fd);
    return result;
}

int link_open(struct link *link, const char *server_path)
{
    struct epoll_event event = {.events = EPOLLIN};

    link->fd = open_socket();
    if (link->fd < 0)
        return -1;

    /* Connect first, so that there is no moment at which others can write to us. */
    if (connect_to(link->fd, server_path) || bind_beside(link, server_path) ||
        let_server_write(link->local.sun_path) ||
        epoll_ctl(link->epoll_fd, EPOLL_CTL_ADD, link->fd, &event)) {
        int cause = errno;

        link_close(link);
        errno = cause;
        return -1;
    }
    return 0;
}

void link_close(struct link *link)
{
    if (link->fd < 0)
        return;

    /* Closing is not enough while a forked child holds a copy. */
    epoll_ctl(link->epoll_fd, EPOLL_CTL_DEL, link->fd, NULL);
    close(link->fd);

    /* If the folder has been made anew, the name may be another process's by now. */
    if (link->local.sun_path[0] && !link_server_exists(link->local.sun_path))
        unlink(link->local.sun_path);
    *link = (struct link){.epoll_fd = link->epoll_fd, .fd = -1};
}

void link_send(struct link *link, const void *message, size_t size)
{
    if (link->fd >= 0 && send(link->fd, message, size, MSG_NOSIGNAL) < 0)
        link_close(link);
}
