#include "pmix-hook/gc/alarm.h"

#include "cosched/linux/clock.h"
#include "cosched/wire/wire.h"
#include "pmix-hook/gc/pace.h"
#include "pmix-hook/gc/python.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#define SHORTEST_PERIOD_NS (100 * NS_PER_MS)
#define REFRESH_NS (8 * NS_PER_S) /* in which a clock drifts by under 1 ms */
#define RETRY_NS (2 * NS_PER_S)
#define NUDGE_NS (10 * NS_PER_MS)
#define PATIENCE_MS 250

static struct {
    void (*call)(const struct alarm_call *);
    pid_t process; /* to which the rest belongs */
    bool runs, ended, is_counted;
    pthread_t thread;
    sem_t stop;

    int64_t origin_ns, told_ns; /* CLOCK_REALTIME */
    _Atomic int64_t period_ns;  /* 0 without windows */
    _Atomic bool wanted, is_pending;
    _Atomic int64_t period, opened_ns, probed_period, probed_ns;
    _Atomic int64_t counts[WIRE_COLLECTION_KINDS], times_ns[WIRE_COLLECTION_KINDS]; /* untold */
} state;

static bool has_news(void)
{
    for (int kind = 0; kind < WIRE_COLLECTION_KINDS; kind++)
        if (state.counts[kind])
            return true;
    return false;
}

/* Ranks and their workers can be thousands, so none keeps a connection. */
static void tell_daemon(void)
{
    struct wire_collected news = {wire_header(WIRE_COLLECTED), {.processes = !state.is_counted}};
    struct wire_link link = wire_connect(wire_public_path(), PATIENCE_MS);
    struct wire_process reply = {0};

    for (int kind = 0; kind < WIRE_COLLECTION_KINDS; kind++) {
        news.collections.counts[kind] = state.counts[kind];
        news.collections.times_ns[kind] = state.times_ns[kind];
    }
    bool heard = link.fd >= 0 && !wire_call(&link, &news, WIRE_PROCESS, &reply, sizeof(reply)) &&
                 reply.state == WIRE_ATTACHED;
    if (link.fd >= 0)
        close(link.fd);
    for (int kind = 0; heard && kind < WIRE_COLLECTION_KINDS; kind++) {
        state.counts[kind] -= news.collections.counts[kind];
        state.times_ns[kind] -= news.collections.times_ns[kind];
    }
    int64_t period_ns = heard ? reply.window_end_ns - reply.window_start_ns : 0;
    while (period_ns && period_ns < SHORTEST_PERIOD_NS)
        period_ns *= 2;
    state.is_counted |= heard;
    state.origin_ns = reply.window_start_ns;
    state.period_ns = period_ns;
    state.told_ns = clock_read(CLOCK_REALTIME);
}

static int take_call(void *unused)
{
    (void)unused;
    state.is_pending = false;
    int64_t probed_ns = atomic_exchange(&state.probed_ns, 0);
    int64_t period = atomic_exchange(&state.period, 0);
    struct alarm_call call = {state.period_ns, period, state.opened_ns, state.probed_period,
                              probed_ns ? clock_now() - probed_ns : 0};

    if (call.period_ns && !state.ended)
        state.call(&call);
    return 0;
}

static void post_call(void)
{
    if (atomic_exchange(&state.is_pending, true))
        return;
    if (Py_AddPendingCall(take_call, NULL) < 0)
        state.is_pending = false;
    /*
     * Before 3.13, a main thread that computes notices the call only when it retakes the lock. It
     * gets time to do so unasked, as after a collective, which all ranks leave together.
     */
    nanosleep(&(struct timespec){.tv_nsec = NUDGE_NS}, NULL);
    if (state.is_pending)
        PyGILState_Release(PyGILState_Ensure());
}

/* If the main thread is away for several periods, the one that most ranks share counts. */
static void open_window(int64_t period)
{
    int64_t waiting = state.period;

    if (state.wanted && (!waiting || pace_rank(period) >= pace_rank(waiting))) {
        state.opened_ns = clock_now();
        state.period = period;
        post_call();
    }
    if (has_news() || clock_read(CLOCK_REALTIME) - state.told_ns > REFRESH_NS)
        tell_daemon();
}

static void probe(int64_t period)
{
    if (!state.wanted || state.is_pending)
        return;
    state.probed_period = period;
    state.probed_ns = clock_now();
    post_call();
}

/* Returns false if it is told to stop. */
static bool sleep_until(int64_t realtime_ns)
{
    struct timespec until = clock_timespec(realtime_ns);

    while (sem_timedwait(&state.stop, &until) < 0)
        if (errno != EINTR)
            return true;
    return false;
}

static void *follow_windows(void *unused)
{
    sigset_t all;

    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    pthread_setname_np(pthread_self(), "cosched-gc");
    if (!state.told_ns)
        tell_daemon();
    for (;;) {
        int64_t now_ns = clock_read(CLOCK_REALTIME), half_ns = state.period_ns / 2;
        /* With a margin, lest a new origin bring the same window again. */
        int64_t next = half_ns ? (now_ns + half_ns / 8 - state.origin_ns) / half_ns + 1 : 0;
        next += next % 2 && !state.wanted;
        if (!sleep_until(half_ns ? state.origin_ns + next * half_ns : now_ns + RETRY_NS))
            return unused;
        if (!half_ns)
            tell_daemon();
        else if (next % 2)
            probe(next / 2);
        else
            open_window(next / 2);
    }
}

/* A child has neither its parent's thread nor its collections. */
static void notice_fork(void)
{
    if (state.process == getpid())
        return;
    state.process = getpid();
    state.runs = state.is_counted = false;
    state.is_pending = false;
    state.period = 0;
    state.probed_ns = 0;
    for (int kind = 0; kind < WIRE_COLLECTION_KINDS; kind++) {
        state.counts[kind] = 0;
        state.times_ns[kind] = 0;
    }
}

void alarm_prepare(void (*call)(const struct alarm_call *))
{
    state.call = call;
}

void alarm_wish(bool wanted)
{
    notice_fork();
    state.wanted = wanted;
    if (!wanted || state.runs || state.ended)
        return;
    sem_init(&state.stop, 0, 0);
    state.runs = !pthread_create(&state.thread, NULL, follow_windows, NULL);
}

bool alarm_has_windows(void)
{
    return state.period_ns && !state.ended;
}

void alarm_count(enum wire_collection kind, int64_t pause_ns)
{
    notice_fork();
    state.times_ns[kind] += pause_ns;
    state.counts[kind]++;
}

void alarm_stop(bool for_good)
{
    static bool is_stopping; /* another thread may fork meanwhile */

    notice_fork();
    state.ended |= for_good;
    if (is_stopping)
        return;
    is_stopping = true;
    bool runs = state.runs, tells = for_good && has_news();
    void *thread = runs || tells ? PyEval_SaveThread() : NULL;
    if (runs) {
        sem_post(&state.stop);
        pthread_join(state.thread, NULL);
    }
    if (tells)
        tell_daemon();
    if (thread)
        PyEval_RestoreThread(thread);
    state.runs &= !runs;
    is_stopping = false;
}
