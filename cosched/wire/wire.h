/*
 * Sending and receiving the daemon's messages. Safe inside an application: nothing here prints,
 * allocates or raises a signal. Those that return an int give 0, or -1 with errno set.
 */
#pragma once

#include "cosched/wire/messages.h"

#include <stddef.h>
#include <sys/types.h>

/* One end of a connection. */
struct wire_link {
    int fd;
    unsigned version; /* ours, or that of an older peer once it has spoken */
    const char *path; /* a client's, to connect again */
    int timeout_ms;
};

struct wire_header wire_header(enum wire_type type);

/* 0 for a type that the version does not have. */
size_t wire_size(unsigned type, unsigned version);

/* $COSCHED_SOCKET, for containers that hide /run, or else WIRE_PUBLIC_SOCKET. */
const char *wire_public_path(void);

/*
 * The descriptor is close-on-exec, or -1 with errno. Connecting, and each later wait, ends in
 * ETIMEDOUT after a positive `timeout_ms`, or up to three times that if signals interrupt.
 */
struct wire_link wire_connect(const char *path, int timeout_ms);

/* In the link's version, and never waiting: a peer that does not read gives EAGAIN. */
int wire_send(const struct wire_link *link, void *message);
int wire_send_word(const struct wire_link *link, enum wire_type type, enum wire_blame blame,
                   const char *text);

/*
 * Receives one valid message, with every string terminated. Fails with ECONNRESET at the end,
 * EPROTONOSUPPORT for a type of a later version, and EPROTO for anything malformed.
 */
int wire_receive(struct wire_link *link, void *message, size_t room);

/* The same for a server, which tells the client of a type that it does not know. */
int wire_receive_request(struct wire_link *link, void *request, size_t room);

/* Asks an older daemon again in its own version. A reply of another type gives EPROTO. */
int wire_call(struct wire_link *link, void *request, enum wire_type reply_type, void *reply,
              size_t room);

/* The process at the other end, which the kernel knows even if it does not answer. */
pid_t wire_peer(int fd);

struct wire_step_name {
    char text[16];
};
struct wire_step_name wire_step_name(uint32_t step_id);
