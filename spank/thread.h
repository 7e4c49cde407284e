/* A thread of ours in a program of Slurm's, whose signals are for its own threads. */
#pragma once

#include <pthread.h>
#include <signal.h>

/* Returns 0 or an error number. */
static inline int thread_start(void *(*run)(void *), void *argument)
{
    sigset_t all, before;
    pthread_t thread;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!error) {
        pthread_setname_np(thread, "cosched");
        pthread_detach(thread);
    }
    return error;
}
