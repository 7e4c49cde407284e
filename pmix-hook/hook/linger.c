#include "pmix-hook/hook/linger.h"

#include "pmix-hook/cosched.h"
#include "pmix-hook/lock.h"

#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <time.h>

/* As in lock.h. Without them there is no watcher. */
#pragma weak pthread_create
#pragma weak pthread_detach
#pragma weak pthread_setname_np
#pragma weak pthread_sigmask
#pragma weak sem_init
#pragma weak sem_post
#pragma weak sem_wait

/* The process attaches one or two of these after its last call, once our thread gets the CPU. */
#define PAUSE_NS 4000000

/* The fields of `activity`. In one word, "no call since I last looked" is one comparison. */
#define DETACHED UINT64_C(1)
#define RUNNING_CALL UINT64_C(2)
#define ENDED_CALL (UINT64_C(1) << 32)

static struct {
    _Atomic uint64_t activity;
    pthread_mutex_t lock; /* held from a change of DETACHED until the daemon knows of it */
    sem_t detached;
    atomic_bool has_watcher;
} linger;

/* Attaches, unless a call was running at the time of `seen` or has begun since. */
static void attach_if_quiet(uint64_t seen)
{
    if (seen % ENDED_CALL != DETACHED)
        return;
    pthread_mutex_lock(&linger.lock);
    if (atomic_compare_exchange_strong(&linger.activity, &seen, seen - DETACHED))
        cosched_attach();
    pthread_mutex_unlock(&linger.lock);
}

static void *watch(void *unused)
{
    pthread_setname_np(pthread_self(), "cosched-io");
    for (;;) {
        uint64_t seen = linger.activity;
        if (seen & DETACHED) {
            nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
            attach_if_quiet(seen);
        } else {
            sem_wait(&linger.detached);
        }
    }
    return unused;
}

static bool start_watcher(void)
{
    sigset_t all, saved;
    pthread_t thread;

    if (!sem_init)
        return false;
    /* The application's signals are not for our thread. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    bool started = pthread_create(&thread, NULL, watch, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    if (started)
        pthread_detach(thread);
    return started;
}

void linger_enter(void)
{
    if (atomic_fetch_add(&linger.activity, RUNNING_CALL) & DETACHED)
        return;

    pthread_mutex_lock(&linger.lock);
    if (!(linger.activity & DETACHED)) {
        cosched_detach();
        linger.activity |= DETACHED;
        if (linger.has_watcher)
            sem_post(&linger.detached);
        else
            linger.has_watcher = start_watcher();
    }
    pthread_mutex_unlock(&linger.lock);
}

void linger_leave(void)
{
    linger.activity += ENDED_CALL - RUNNING_CALL;
    if (!linger.has_watcher)
        attach_if_quiet(linger.activity);
}

/* A child has no watcher, and would stay detached for good. */
static void before_fork(void)
{
    attach_if_quiet(linger.activity);
}

static void reset(void)
{
    lock_reset(&linger.lock);
    if (sem_init)
        sem_init(&linger.detached, 0, 0);
    linger.has_watcher = false;
}

__attribute__((constructor)) static void initialize(void)
{
    reset();
    lock_on_fork(before_fork, reset);
}
