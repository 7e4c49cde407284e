/*
 * Sending and receiving the daemon's messages. Safe inside an application: nothing here prints,
 * allocates or raises a signal. Those that return an int give 0, or -1 with errno set.
 */
#pragma once

#include "cosched/wire/messages.h"

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct wire_header wire_header(enum wire_type type);

/* 0 for a number that is no type. */
size_t wire_size(unsigned type);

/* $COSCHED_SOCKET, for containers that hide /run, or else WIRE_PUBLIC_SOCKET. */
const char *wire_public_path(void);

/*
 * Returns a close-on-exec descriptor, or -1 with errno. Connecting, and each later wait, ends in
 * ETIMEDOUT after a positive `timeout_ms`, or up to three times that if signals interrupt.
 */
int wire_connect(const char *path, int timeout_ms);

/* Never waits: a peer that does not read gives EAGAIN. */
int wire_send(int fd, const void *message);
int wire_send_word(int fd, enum wire_type type, enum wire_blame blame, const char *text);

/*
 * Receives one valid message, with every string terminated. Fails with ECONNRESET at the end,
 * EPROTONOSUPPORT if the peer is of another version, and EPROTO for anything malformed.
 */
int wire_receive(int fd, void *message, size_t room);

/* The same for a server, which tells a client of another version so. */
int wire_receive_request(int fd, void *request, size_t room);

/* A reply of another type is left in `reply`, and gives EPROTO. */
int wire_call(int fd, const void *request, enum wire_type reply_type, void *reply, size_t room);

/* The process at the other end, which the kernel knows even if it does not answer. */
pid_t wire_peer(int fd);

struct wire_step_name {
    char text[16];
};
struct wire_step_name wire_step_name(uint32_t step_id);

/* As records, JSON and metrics spell it. */
const char *wire_pause_name(enum wire_pause pause);

/* As class_only_watches(), which this library may not use. A class of all zeros passes too. */
static inline bool wire_class_only_watches(const struct wire_class *class)
{
    return class->favored[0] == 0;
}

const char *wire_noise_kind(int32_t kind);

/* Whether the sums say anything of a step of that length. */
static inline bool wire_noise_is_told(const struct noise_sums *sums, int64_t length_ns)
{
    return sums->ranks_ns > 0 && sums->seen_ns >= length_ns / 4;
}

/* A batch script that seems only to wait for its steps, whose nodes and time those count. */
static inline bool wire_only_waits(uint32_t step_id, const struct noise_sums *sums,
                                   int64_t length_ns)
{
    return step_id == WIRE_BATCH_STEP &&
           (!wire_noise_is_told(sums, length_ns) || sums->asleep_ns > sums->ranks_ns / 10 * 9);
}

/* The other pauses are no fault, and so are not what a record names as the cause. */
static inline bool wire_pause_is_loss(enum wire_pause pause)
{
    return pause != PAUSE_NONE && pause != PAUSE_TRIAL && pause != PAUSE_WARM_UP &&
           pause != PAUSE_SUSPENDED;
}
