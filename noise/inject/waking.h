/* What a wake-up takes from the thread that it interrupts. No burst can be shorter. */
#pragma once

#include <stdint.h>

struct waking {
    int64_t cost_ns;
    int64_t
        hidden_ns; /* the part that is not the waker's CPU time: the interrupt, the switch back */
};

/* On the caller's one CPU, in 20 ms. Both are 0 if others keep that CPU busy. */
struct waking waking_measure(void);
