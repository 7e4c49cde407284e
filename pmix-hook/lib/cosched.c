/*
 * The public functions. The daemon knows only whether a process is detached, so the reasons for
 * it are counted here, and the daemon hears when the first comes and when the last goes.
 */
#pragma GCC visibility push(default)
#include "pmix-hook/cosched.h"
#include "pmix-hook/lib/phase.h"
#pragma GCC visibility pop

#include "cosched/linux/clock.h"
#include "cosched/wire/wire.h"
#include "pmix-hook/lib/connection.h"
#include "pmix-hook/lib/pattern.h"
#include "pmix-hook/lock.h"

#include <errno.h>
#include <stdatomic.h>

#define PROGRESS_RETRY_NS (10 * NS_PER_S)

enum operation {
    QUERY,
    DETACH,
    ATTACH,
    ENTER_IO,
    LEAVE_IO,
};

static struct {
    pthread_mutex_t lock;
    uint64_t depth; /* of cosched_detach() */
    bool io_phase;
    bool start_known; /* the daemon has said in which state the process began */
    bool agreed;      /* the daemon is known to share our view */
} process;

/* Times are CLOCK_REALTIME. */
static struct {
    _Atomic int64_t counts, count, last_ns;
    _Atomic int64_t tell_ns; /* INT64_MAX for never, and while a thread is telling */
} progress;

static bool wants_detached(void)
{
    return process.depth > 0 || process.io_phase;
}

static void count(enum operation operation)
{
    if (operation == DETACH)
        process.depth++;
    else if (operation == ATTACH && process.depth > 0)
        process.depth--;
    else if (operation != QUERY)
        process.io_phase = operation == ENTER_IO;
}

static int ask(enum wire_type type, struct wire_process *reply)
{
    struct wire_header request = wire_header(type);

    return connection_ask(&request, reply);
}

static int perform_locked(enum operation operation, struct wire_process *reply)
{
    int error = 0;

    if (!process.start_known) {
        error = ask(WIRE_QUERY, reply);
        process.start_known = !error && reply->state != WIRE_OUTSIDE;
        process.io_phase |= !error && reply->state == WIRE_DETACHED;
    }

    bool was_detached = wants_detached();
    count(operation);
    if (!process.start_known)
        return error;

    if (!process.agreed || wants_detached() != was_detached) {
        error = ask(wants_detached() ? WIRE_DETACH : WIRE_ATTACH, reply);
        process.agreed = !error && reply->state != WIRE_OUTSIDE;
    } else if (operation == QUERY) {
        error = ask(WIRE_QUERY, reply);
    }
    return error;
}

/* Only a QUERY is sure to fill `reply`. */
static int perform(enum operation operation, struct wire_process *reply)
{
    int saved_errno = errno;
    int cancel_state;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&process.lock);
    int error = perform_locked(operation, reply);
    pthread_mutex_unlock(&process.lock);
    pthread_setcancelstate(cancel_state, NULL);

    errno = error ? error : saved_errno;
    return error ? -1 : 0;
}

/* The child keeps the counts. The daemon would take the inherited connection for the parent. */
static void after_fork_in_child(void)
{
    lock_reset(&process.lock);
    connection_close();
    process.agreed = false;
    progress.tell_ns = 0;
}

__attribute__((constructor)) static void initialize(void)
{
    lock_reset(&process.lock);
    lock_on_fork(NULL, after_fork_in_child);
}

int cosched_detach(void)
{
    return perform(DETACH, &(struct wire_process){0});
}

int cosched_attach(void)
{
    return perform(ATTACH, &(struct wire_process){0});
}

int cosched_set_io_phase(bool io)
{
    return perform(io ? ENTER_IO : LEAVE_IO, &(struct wire_process){0});
}

int cosched_state(void)
{
    struct wire_process reply;

    if (perform(QUERY, &reply) < 0)
        return -1;
    if (reply.state == WIRE_OUTSIDE)
        return COSCHED_OUTSIDE;
    return reply.state == WIRE_ATTACHED ? COSCHED_ATTACHED : COSCHED_DETACHED;
}

int cosched_next_window(int64_t *start_ns, int64_t *end_ns)
{
    struct wire_process reply;

    if (perform(QUERY, &reply) < 0)
        return -1;
    *start_ns = reply.window_start_ns;
    *end_ns = reply.window_end_ns;
    return 0;
}

static void tell_progress(struct wire_progress *message)
{
    int saved_errno = errno, cancel_state;
    struct wire_process reply;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&process.lock);
    if (connection_ask(message, &reply))
        progress.tell_ns = message->at_ns + PROGRESS_RETRY_NS;
    else if (reply.window_start_ns)
        progress.tell_ns = reply.window_start_ns;
    pthread_mutex_unlock(&process.lock);
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
}

/* Whether no other kind outranks it. */
static bool is_wanted(enum wire_counted counts)
{
    if (wire_counted_rank(counts) > wire_counted_rank(progress.counts)) {
        progress.counts = counts;
        progress.tell_ns = 0;
    }
    return counts == progress.counts;
}

static void end_repetition(enum wire_counted counts, int64_t units, int64_t now_ns)
{
    int64_t count = atomic_fetch_add(&progress.count, units) + units, tell_ns = progress.tell_ns;
    int64_t before_ns = atomic_exchange(&progress.last_ns, now_ns);

    if (now_ns >= tell_ns && atomic_compare_exchange_strong(&progress.tell_ns, &tell_ns, INT64_MAX))
        tell_progress(&(struct wire_progress){wire_header(WIRE_PROGRESS),
                                              counts | (units - 1) << WIRE_FURTHER_UNITS_SHIFT,
                                              count, before_ns, now_ns});
}

static void count_unit(enum wire_counted counts)
{
    if (!is_wanted(counts))
        return;
    if (progress.tell_ns == INT64_MAX)
        progress.count++;
    else
        end_repetition(counts, 1, clock_read(CLOCK_REALTIME));
}

int cosched_progress(void)
{
    count_unit(WIRE_COUNTS_CALLS);
    return 0;
}

void cosched_count_collective(void)
{
    static struct pattern pattern; /* the hook follows one thread */

    if (!is_wanted(WIRE_COUNTS_COLLECTIVES) || progress.tell_ns == INT64_MAX)
        return;
    int64_t now_ns = clock_read(CLOCK_REALTIME), units = pattern_hear(&pattern, now_ns);
    /* The daemon starts over when a count goes back. */
    if (pattern.is_new) {
        progress.count = -units;
        progress.tell_ns = 0;
    }
    if (units)
        end_repetition(WIRE_COUNTS_COLLECTIVES, units, now_ns);
}

void cosched_count_step(void)
{
    count_unit(WIRE_COUNTS_STEPS);
}
