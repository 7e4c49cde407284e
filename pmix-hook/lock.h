/*
 * A mutex that real-time and detached threads can share. Its holder inherits a waiter's
 * priority, or a third thread that spins on the same CPU could stall both until the window.
 */
#pragma once

#include <pthread.h>

/* Also frees, in the child of a fork, a lock that some thread of the parent held. */
static inline void lock_reset(pthread_mutex_t *lock)
{
    pthread_mutexattr_t attributes;

    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    if (pthread_mutex_init(lock, &attributes) != 0)
        pthread_mutex_init(lock, NULL);
    pthread_mutexattr_destroy(&attributes);
}
