/* What a wake-up takes from the thread that it interrupts, beyond the waker's own CPU time. */
#pragma once

#include <stdint.h>

/*
 * That is the interrupt and the switch back: under a hypervisor, most of a short burst. Measures it
 * on the caller's one CPU, in 20 ms. Returns 0 if others keep that CPU busy.
 */
int64_t waking_hidden_ns(void);
