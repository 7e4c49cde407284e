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

static const struct {
    size_t size;
    uint16_t frozen_at; /* or 0 for a type of WIRE_VERSION */
} types[WIRE_TYPES] = {
    [WIRE_OTHER_VERSION] = {sizeof(struct wire_header)},
    [WIRE_DONE] = {sizeof(struct wire_word), 1},
    [WIRE_REFUSED] = {sizeof(struct wire_word), 1},
    [WIRE_SWITCH] = {sizeof(struct wire_switch), 1},
    [WIRE_QUERY] = {sizeof(struct wire_header), 1},
    [WIRE_DETACH] = {sizeof(struct wire_header), 1},
    [WIRE_ATTACH] = {sizeof(struct wire_header), 1},
    [WIRE_HOLD] = {sizeof(struct wire_header), 1},
    [WIRE_PROCESS] = {sizeof(struct wire_process), 1},
    [WIRE_EFFORT] = {sizeof(struct wire_effort), 1},
    [WIRE_PROGRESS] = {sizeof(struct wire_progress), 2},
    [WIRE_COLLECTED] = {sizeof(struct wire_collected), 2},
    [WIRE_PACE] = {sizeof(struct wire_pace), 3},
    [WIRE_JOIN] = {sizeof(struct wire_join)},
    [WIRE_JOINED] = {sizeof(struct wire_joined)},
    [WIRE_NOTICE] = {sizeof(struct wire_word)},
    [WIRE_FAREWELL] = {sizeof(struct wire_word)},
    [WIRE_DETAILS] = {sizeof(struct wire_details)},
    [WIRE_TALLY] = {sizeof(struct wire_tally)},
    [WIRE_NOISE] = {sizeof(struct wire_noise)},
    [WIRE_GET_NODE] = {sizeof(struct wire_header)},
    [WIRE_NODE] = {sizeof(struct wire_node)},
    [WIRE_GET_STEP] = {sizeof(struct wire_get_step)},
    [WIRE_STEP] = {sizeof(struct wire_step)},
    [WIRE_GET_THREADS] = {sizeof(struct wire_get_threads)},
    [WIRE_THREADS] = {sizeof(struct wire_threads)},
};

size_t wire_size(unsigned type)
{
    return type < WIRE_TYPES ? types[type].size : 0;
}

static uint16_t frozen_at(unsigned type)
{
    return type < WIRE_TYPES ? types[type].frozen_at : 0;
}

static int fail(int error)
{
    errno = error;
    return -1;
}

/*
 * A signal restarts a socket's timeout, so under a profiler's timer a wait would never end.
 * `since_ms` starts as 0 and keeps the time of the first interruption.
 */
static int resume_wait(int fd, int64_t *since_ms)
{
    struct timeval limit;
    struct timespec now;
    socklen_t size = sizeof(limit);

    if (errno != EINTR || getsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, &size) < 0)
        return fail(errno == EAGAIN ? ETIMEDOUT : errno);
    clock_gettime(CLOCK_MONOTONIC, &now);
    int64_t now_ms = now.tv_sec * INT64_C(1000) + now.tv_nsec / 1000000;
    *since_ms = *since_ms ? *since_ms : now_ms;
    return now_ms - *since_ms > limit.tv_sec * 1000 + limit.tv_usec / 1000 ? fail(ETIMEDOUT) : 0;
}

struct wire_header wire_header(enum wire_type type)
{
    return (struct wire_header){WIRE_MAGIC, frozen_at(type) ? frozen_at(type) : WIRE_VERSION, type};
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

int wire_send(int fd, const void *message)
{
    const struct wire_header *header = message;

    return send(fd, message, wire_size(header->type), MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? -1 : 0;
}

int wire_send_word(int fd, enum wire_type type, enum wire_blame blame, const char *text)
{
    struct wire_word word = {wire_header(type), .blame = (int16_t)blame};
    snprintf(word.text, sizeof(word.text), "%s", text);
    return wire_send(fd, &word);
}

static void terminate_details(struct wire_details *details)
{
    TERMINATE(details->rescues.held_up_by);
    for (int i = 0; i < WIRE_RIVALS; i++)
        TERMINATE(details->rivals[i].name);
    TERMINATE(details->class.defer);
    TERMINATE(details->class.records);
    TERMINATE(details->clock.source);
    TERMINATE(details->clock.ptp_interface);
    TERMINATE(details->clock.ptp_master);
    TERMINATE(details->clock.ptp_socket);
    TERMINATE(details->clock.chrony_socket);
}

static void terminate_noise(struct noise_sums *sums)
{
    for (struct noise_cause *cause = sums->causes; cause < sums->causes + NOISE_CAUSES; cause++) {
        TERMINATE(cause->name);
        TERMINATE(cause->unit);
        for (int i = 0; i < NOISE_PROGRAMS; i++)
            TERMINATE(cause->programs[i].name);
    }
}

static int check_fields(void *message, unsigned type)
{
    if (type == WIRE_JOIN) {
        struct wire_join *join = message;
        TERMINATE(join->class_name);
        TERMINATE(join->policy_path);
        TERMINATE(join->cgroups);
        TERMINATE(join->account);
        TERMINATE(join->partition);
        TERMINATE(join->qos);
        TERMINATE(join->slurm_conf);
        TERMINATE(join->release);
        terminate_details(&join->details);
        return join->group_count > WIRE_MAX_GROUPS ? fail(EPROTO) : 0;
    }
    if (type == WIRE_DONE || type == WIRE_REFUSED || type == WIRE_NOTICE || type == WIRE_FAREWELL) {
        TERMINATE(((struct wire_word *)message)->text);
    } else if (type == WIRE_JOINED) {
        terminate_details(&((struct wire_joined *)message)->details);
    } else if (type == WIRE_NODE) {
        struct wire_node *node = message;
        TERMINATE(node->source);
        TERMINATE(node->why);
        TERMINATE(node->reference);
        TERMINATE(node->trouble);
        TERMINATE(node->unmoved);
        TERMINATE(node->release);
        TERMINATE(node->untraced);
        TERMINATE(node->unshrunk);
        TERMINATE(node->weakness);
    } else if (type == WIRE_STEP) {
        struct wire_step *step = message;
        TERMINATE(step->class_name);
        TERMINATE(step->state);
        TERMINATE(step->reason);
        terminate_details(&step->details);
        terminate_noise(&step->noise);
    } else if (type == WIRE_NOISE) {
        struct wire_noise *noise = message;
        terminate_noise(&noise->sums);
        if (noise->detail.stall_count > NOISE_STALLS || noise->detail.rank_count > NOISE_RANKS ||
            noise->detail.paced_by >= NOISE_RANKS)
            return fail(EPROTO);
    } else if (type == WIRE_DETAILS) {
        terminate_details(message);
    } else if (type == WIRE_SWITCH) {
        TERMINATE(((struct wire_switch *)message)->reason);
    } else if (type == WIRE_THREADS && ((struct wire_threads *)message)->count > WIRE_MAX_THREADS) {
        return fail(EPROTO);
    }
    return 0;
}

int wire_receive(int fd, void *message, size_t room)
{
    const struct wire_header *header = message;
    int64_t since_ms = 0;
    ssize_t got;

    while ((got = recv(fd, message, room, MSG_TRUNC)) < 0)
        if (resume_wait(fd, &since_ms) < 0)
            return -1;
    if ((size_t)got < sizeof(*header) || header->magic != WIRE_MAGIC)
        return fail(got ? EPROTO : ECONNRESET);
    if (header->type == WIRE_OTHER_VERSION ||
        (header->version != WIRE_VERSION && !frozen_at(header->type)))
        return fail(EPROTONOSUPPORT);
    if ((size_t)got != wire_size(header->type) || (size_t)got > room)
        return fail(EPROTO);
    return check_fields(message, header->type);
}

int wire_receive_request(int fd, void *request, size_t room)
{
    struct wire_header refusal = wire_header(WIRE_OTHER_VERSION);

    if (wire_receive(fd, request, room) == 0)
        return 0;
    if (errno == EPROTONOSUPPORT)
        wire_send(fd, &refusal);
    return -1;
}

int wire_call(int fd, const void *request, enum wire_type reply_type, void *reply, size_t room)
{
    const struct wire_header *answer = reply;

    if (wire_send(fd, request) < 0 || wire_receive(fd, reply, room) < 0)
        return -1;
    return answer->type == reply_type ? 0 : fail(EPROTO);
}

pid_t wire_peer(int fd)
{
    struct ucred peer;
    socklen_t size = sizeof(peer);

    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0 ? -1 : peer.pid;
}

struct wire_step_name wire_step_name(uint32_t step_id)
{
    struct wire_step_name name = {"batch"};

    if (step_id != WIRE_BATCH_STEP)
        snprintf(name.text, sizeof(name.text), "%u", step_id);
    return name;
}

const char *wire_pause_name(enum wire_pause pause)
{
    static const char *const names[PAUSE_KINDS] = {
        [PAUSE_NONE] = "none",
        [PAUSE_OFF] = "switched off",
        [PAUSE_DENIED] = "priority refused",
        [PAUSE_STEPD_STOPPED] = "slurmstepd stopped",
        [PAUSE_DISPLACED] = "displaced",
        [PAUSE_TOO_MANY] = "too many threads",
        [PAUSE_COSTLY] = "slow flips",
        [PAUSE_CLOCK] = "clock",
        [PAUSE_STARVATION] = "starvation",
        [PAUSE_HELD_UP] = "held up",
        [PAUSE_CHURN] = "many births",
        [PAUSE_CROWDED] = "crowding",
        [PAUSE_TRIAL] = "trial",
        [PAUSE_WARM_UP] = "warm-up",
        [PAUSE_BLIND] = "no observer",
        [PAUSE_NEIGHBOUR] = "another job",
        [PAUSE_SUSPENDED] = "suspended",
        [PAUSE_NO_DAEMON] = "no daemon",
    };

    return names[pause];
}

const char *wire_noise_kind(int32_t kind)
{
    static const char *const names[NOISE_KINDS] = {
        [NOISE_UNKNOWN] = "unknown",
        [NOISE_SERVICE] = "service",
        [NOISE_SCRIPT] = "script",
        [NOISE_PROCESS] = "process",
        [NOISE_KERNEL_THREAD] = "kernel-thread",
        [NOISE_INTERRUPT] = "interrupt",
        [NOISE_TICK] = "tick",
        [NOISE_STEAL] = "steal",
        [NOISE_HELPER] = "helper",
        [NOISE_COSCHED] = "cosched",
        [NOISE_JOB] = "job",
        [NOISE_USER] = "user",
    };

    return names[(uint32_t)kind % NOISE_KINDS];
}
