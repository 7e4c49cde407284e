/* Datagrams to and from a time daemon's Unix socket. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/un.h>

struct link {
    int epoll_fd; /* watches fd, and stays the same while fd comes and goes */
    int fd;       /* or -1 */
    struct sockaddr_un local;
};

/* Whether a daemon holds the socket, even if we may not use it. */
bool link_server_exists(const char *server_path);

/* Returns 0, or -1 with errno set. Only the socket at server_path can write to an open link. */
int link_open(struct link *link, const char *server_path);

/* Does nothing to a closed link. */
void link_close(struct link *link);

/* Closes the link if the server is gone or does not read. */
void link_send(struct link *link, const void *message, size_t size);
