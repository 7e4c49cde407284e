/*
 * A thread that follows the step's windows, and tells the daemon of the collections. It runs no
 * Python code, which could start a collection and so run finalizers. It only asks the main thread
 * to make a call. The functions here are for a thread that holds the interpreter's lock.
 */
#pragma once

#include "cosched/wire/messages.h"

#include <stdbool.h>

struct alarm_call {
    int64_t period_ns;
    int64_t period, opened_ns;       /* the window that has opened, or zeros */
    int64_t probed_period, probe_ns; /* how long a call made between two windows took, or zeros */
};

/* `call` runs on the main thread, with a monotonic `opened_ns`. */
void alarm_prepare(void (*call)(const struct alarm_call *));

/* Whether the main thread is to get calls. The first wish starts the thread. */
void alarm_wish(bool wanted);

/* Whether the step has windows to follow, as far as is known. */
bool alarm_has_windows(void);

void alarm_count(enum wire_collection kind, int64_t pause_ns);

/* Ends the thread until the next wish, or for good. */
void alarm_stop(bool for_good);
