/*
 * A task that a job waits for: it takes each request, works a little, and passes it on.
 * An address is @NAME for a local socket, or HOST:PORT for UDP. The last relay of a request may
 * answer to "memory" instead, which is a counter in the file ./answers.
 */
#pragma once

#include "timed.h"

#include <err.h>
#include <fcntl.h>
#include <netdb.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define BLOCK 4096
#define RELAY_WORK_S 20e-6
#define RELAY_TIMER_US 1000
#define RELAY_WIRE_US 50

struct endpoint {
    int fd;
    struct sockaddr_storage address;
    socklen_t size;
};

struct relay {
    bool on_timer, on_wire;
    int disk;
    struct endpoint from, to;
    atomic_long *answers;
};

static _Alignas(BLOCK) char block[BLOCK];

static inline long must(long result, const char *what)
{
    if (result < 0)
        err(1, "%s", what);
    return result;
}

static inline bool is(const char *word, const char *other)
{
    return !strcmp(word, other);
}

static inline void bind_to_cpu(const char *number)
{
    cpu_set_t one = {0};

    CPU_SET(strtol(number, NULL, 10), &one);
    must(sched_setaffinity(0, sizeof(one), &one), "sched_setaffinity");
}

/* A block of memory that is shared through a file, also between users. It starts as zeros. */
static inline void *share(const char *path)
{
    mode_t mask = umask(0);
    int fd = (int)must(open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666), path);

    umask(mask);
    must(ftruncate(fd, BLOCK), path);
    void *memory = mmap(NULL, BLOCK, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        err(1, "%s", path);
    close(fd);
    return memory;
}

static inline int open_direct(void)
{
    return (int)must(open(".", O_TMPFILE | O_WRONLY | O_DIRECT, 0600), "a file for direct writes");
}

static inline struct endpoint endpoint_to(const char *name)
{
    struct endpoint end = {.address.ss_family = AF_UNIX, .size = sizeof(struct sockaddr_un)};
    struct addrinfo *found, udp = {.ai_family = AF_INET, .ai_socktype = SOCK_DGRAM};
    const char *port = strchr(name, ':');
    char host[64];

    if (name[0] == '@') {
        snprintf(((struct sockaddr_un *)&end.address)->sun_path + 1, sizeof(host), "%s", name);
    } else {
        snprintf(host, sizeof(host), "%.*s", (int)strcspn(name, ":"), name);
        if (!port || getaddrinfo(host, port + 1, &udp, &found))
            errx(2, "%s is neither @NAME nor a known HOST:PORT", name);
        end.size = found->ai_addrlen;
        memcpy(&end.address, found->ai_addr, end.size);
        freeaddrinfo(found);
    }
    end.fd = (int)must(socket(end.address.ss_family, SOCK_DGRAM, 0), name);
    return end;
}

static inline struct endpoint endpoint_at(const char *name)
{
    struct endpoint end = endpoint_to(name);

    must(bind(end.fd, (struct sockaddr *)&end.address, end.size), name);
    return end;
}

static inline void endpoint_send(const struct endpoint *to)
{
    must(sendto(to->fd, "", 1, 0, (const struct sockaddr *)&to->address, to->size), "sendto");
}

static inline bool endpoint_receive(const struct endpoint *at, int flags)
{
    char message;

    return recv(at->fd, &message, 1, flags) == 1;
}

/*
 * WORDS are MANNER FROM TO. The manner says what the relay sleeps on before it passes a request on:
 * only the message; a timer, on which it looks for one; the disk, to which it writes a block; or a
 * wire, which is a short delay.
 */
static inline struct relay relay_open(char **words)
{
    struct relay relay = {.on_timer = is(words[0], "timer"),
                          .on_wire = is(words[0], "wire"),
                          .disk = is(words[0], "disk") ? open_direct() : -1,
                          .from = endpoint_at(words[1])};

    if (!relay.on_timer && !relay.on_wire && relay.disk < 0 && !is(words[0], "message"))
        errx(2, "%s is none of message, timer, disk and wire", words[0]);
    if (is(words[2], "memory"))
        relay.answers = share("answers");
    else
        relay.to = endpoint_to(words[2]);
    return relay;
}

_Noreturn static inline void relay_serve(const struct relay *relay)
{
    for (;;) {
        while (!endpoint_receive(&relay->from, relay->on_timer ? MSG_DONTWAIT : 0))
            usleep(RELAY_TIMER_US);
        if (relay->disk >= 0)
            must(pwrite(relay->disk, block, BLOCK, 0), "pwrite");
        if (relay->on_wire)
            usleep(RELAY_WIRE_US);
        else
            work(RELAY_WORK_S);
        if (relay->answers)
            ++*relay->answers;
        else
            endpoint_send(&relay->to);
    }
}
