#include "cosched/wire/wire.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#define TERMINATE(field) ((field)[sizeof(field) - 1] = '\0')

static const size_t sizes[WIRE_TYPES] = {
    [WIRE_OTHER_VERSION] = sizeof(struct wire_header),
    [WIRE_JOIN] = sizeof(struct wire_join),
    [WIRE_ADMITTED] = sizeof(struct wire_word),
    [WIRE_REFUSED] = sizeof(struct wire_word),
    [WIRE_NOTICE] = sizeof(struct wire_word),
    [WIRE_FAREWELL] = sizeof(struct wire_word),
    [WIRE_QUERY] = sizeof(struct wire_header),
    [WIRE_DETACH] = sizeof(struct wire_header),
    [WIRE_ATTACH] = sizeof(struct wire_header),
    [WIRE_HOLD] = sizeof(struct wire_header),
    [WIRE_PROCESS] = sizeof(struct wire_process),
    [WIRE_GET_NODE] = sizeof(struct wire_header),
    [WIRE_NODE] = sizeof(struct wire_node),
    [WIRE_GET_STEP] = sizeof(struct wire_get_step),
    [WIRE_STEP] = sizeof(struct wire_step),
    [WIRE_EFFORT] = sizeof(struct wire_effort),
    [WIRE_SWITCH] = sizeof(struct wire_switch),
    [WIRE_GET_THREADS] = sizeof(struct wire_get_threads),
    [WIRE_THREADS] = sizeof(struct wire_threads),
    [WIRE_TALLY] = sizeof(struct wire_tally),
};

static int fail(int error)
{
    errno = error;
    return -1;
}

static int64_t monotonic_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000) + now.tv_nsec / 1000000;
}

/*
 * A signal restarts a socket's timeout, so under a profiler's timer a wait would never end.
 * `since_ms` starts as 0 and keeps the time of the first interruption.
 */
static int resume_wait(int fd, int64_t *since_ms)
{
    struct timeval limit;
    socklen_t size = sizeof(limit);

    if (errno != EINTR || getsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, &size) < 0)
        return fail(errno == EAGAIN ? ETIMEDOUT : errno);
    if (!*since_ms)
        *since_ms = monotonic_ms();
    if (monotonic_ms() - *since_ms > limit.tv_sec * 1000 + limit.tv_usec / 1000)
        return fail(ETIMEDOUT);
    return 0;
}

struct wire_header wire_header(enum wire_type type)
{
    return (struct wire_header){WIRE_MAGIC, WIRE_VERSION, type};
}

const char *wire_public_path(void)
{
    const char *path = secure_getenv("COSCHED_SOCKET");
    return path && *path ? path : WIRE_PUBLIC_SOCKET;
}

int wire_connect(const char *path, int timeout_ms)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct timeval limit = {timeout_ms / 1000, timeout_ms % 1000 * 1000L};
    int64_t since_ms = 0;

    if (strlen(path) >= sizeof(address.sun_path))
        return fail(ENAMETOOLONG);
    memcpy(address.sun_path, path, strlen(path));

    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit));
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit));
    while (connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0) {
        if (resume_wait(fd, &since_ms) < 0) {
            int error = errno;
            close(fd);
            return fail(error);
        }
    }
    return fd;
}

int wire_send(int fd, const void *message, size_t size)
{
    return send(fd, message, size, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? -1 : 0;
}

int wire_send_word(int fd, enum wire_type type, enum wire_blame blame, const char *text)
{
    struct wire_word word = {wire_header(type), .blame = (int16_t)blame};
    snprintf(word.text, sizeof(word.text), "%s", text);
    return wire_send(fd, &word, sizeof(word));
}

int wire_validate(void *message, size_t size)
{
    const struct wire_header *header = message;

    if (size < sizeof(*header) || header->magic != WIRE_MAGIC)
        return fail(EPROTO);
    if (header->version != WIRE_VERSION)
        return fail(EPROTONOSUPPORT);
    if (header->type >= WIRE_TYPES || size != sizes[header->type])
        return fail(EPROTO);

    if (header->type == WIRE_JOIN) {
        struct wire_join *join = message;
        TERMINATE(join->class_name);
        TERMINATE(join->policy_path);
        TERMINATE(join->cgroups);
        TERMINATE(join->account);
        TERMINATE(join->partition);
        TERMINATE(join->tally.cause);
        if (join->group_count > WIRE_MAX_GROUPS)
            return fail(EPROTO);
    } else if (header->type >= WIRE_ADMITTED && header->type <= WIRE_FAREWELL) {
        TERMINATE(((struct wire_word *)message)->text);
    } else if (header->type == WIRE_NODE) {
        struct wire_node *node = message;
        TERMINATE(node->source);
        TERMINATE(node->why);
        TERMINATE(node->reference);
        TERMINATE(node->trouble);
        TERMINATE(node->unmoved);
    } else if (header->type == WIRE_STEP) {
        struct wire_step *step = message;
        TERMINATE(step->class_name);
        TERMINATE(step->state);
        TERMINATE(step->reason);
    } else if (header->type == WIRE_SWITCH) {
        TERMINATE(((struct wire_switch *)message)->reason);
    } else if (header->type == WIRE_TALLY) {
        TERMINATE(((struct wire_tally *)message)->cause);
    } else if (header->type == WIRE_THREADS &&
               ((struct wire_threads *)message)->count > WIRE_MAX_THREADS) {
        return fail(EPROTO);
    }
    return 0;
}

int wire_receive(int fd, void *message, size_t size)
{
    int64_t since_ms = 0;
    ssize_t got;

    while ((got = recv(fd, message, size, MSG_TRUNC)) < 0)
        if (resume_wait(fd, &since_ms) < 0)
            return -1;
    if (got == 0)
        return fail(ECONNRESET);
    /* Of a packet that was cut short only the header counts, which may name another version. */
    if ((size_t)got > size)
        return wire_validate(message, sizeof(struct wire_header)) < 0 ? -1 : fail(EPROTO);
    return wire_validate(message, got);
}

int wire_call(int fd, const void *request, size_t request_size, enum wire_type reply_type,
              void *reply, size_t reply_size)
{
    if (wire_send(fd, request, request_size) < 0 || wire_receive(fd, reply, reply_size) < 0)
        return -1;
    return ((struct wire_header *)reply)->type == reply_type ? 0 : fail(EPROTO);
}

pid_t wire_peer(int fd)
{
    struct ucred peer;
    socklen_t size = sizeof(peer);

    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0 ? -1 : peer.pid;
}
