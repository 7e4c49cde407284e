/*
 * A mutex that real-time and detached threads can share. Its holder inherits a waiter's
 * priority, or a third thread that spins on the same CPU could stall both until the window.
 */
#pragma once

#include <pthread.h>

/* Before glibc 2.34, only a program that has libpthread, and so threads, has these. */
#pragma weak pthread_mutexattr_destroy
#pragma weak pthread_mutexattr_init
#pragma weak pthread_mutexattr_setprotocol

/* Also frees, in the child of a fork, a lock that some thread of the parent held. */
static inline void lock_reset(pthread_mutex_t *lock)
{
    pthread_mutexattr_t attributes;

    if (!pthread_mutexattr_init) {
        pthread_mutex_init(lock, NULL);
        return;
    }
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    if (pthread_mutex_init(lock, &attributes) != 0)
        pthread_mutex_init(lock, NULL);
    pthread_mutexattr_destroy(&attributes);
}

/* glibc links pthread_atfork() into each program, as a call of this, which musl lacks. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
__attribute__((weak)) int __register_atfork(void (*)(void), void (*)(void), void (*)(void), void *);
#pragma weak pthread_atfork

static inline void lock_on_fork(void (*before)(void), void (*in_child)(void))
{
    if (__register_atfork)
        __register_atfork(before, NULL, in_child, NULL);
    else
        pthread_atfork(before, NULL, in_child);
}
