/*
 * Sending and receiving the daemon's messages. Safe inside an application: nothing here prints,
 * allocates or raises a signal. Functions return 0 or a descriptor, else -1 with errno set.
 */
#pragma once

#include "cosched/wire/messages.h"

#include <stddef.h>
#include <sys/types.h>

struct wire_header wire_header(enum wire_type type);

/* $COSCHED_SOCKET, for containers that hide /run, or else WIRE_PUBLIC_SOCKET. */
const char *wire_public_path(void);

/*
 * The descriptor is close-on-exec. Connecting, and each later wait on it, ends in ETIMEDOUT after
 * `timeout_ms`, which must be positive, or up to three times that if signals interrupt.
 */
int wire_connect(const char *path, int timeout_ms);

/* Never waits: a peer that does not read gives EAGAIN. */
int wire_send(int fd, const void *message, size_t size);
int wire_send_word(int fd, enum wire_type type, enum wire_blame blame, const char *text);

/*
 * Receives one valid message of at most `size` bytes, with every string terminated. Fails with
 * ECONNRESET at the end, EPROTONOSUPPORT for another version, and EPROTO for anything malformed.
 */
int wire_receive(int fd, void *message, size_t size);

/* The checks of wire_receive(), on a packet of `size` bytes. */
int wire_validate(void *message, size_t size);

/* Sends the request and receives a reply of the given type. */
int wire_call(int fd, const void *request, size_t request_size, enum wire_type reply_type,
              void *reply, size_t reply_size);

/* The process at the other end, which the kernel knows even if it does not answer. */
pid_t wire_peer(int fd);
