/* A step's windows as they really are. Times are monotonic, unless they are called grid time. */
#pragma once

#include "cosched/core/class.h"
#include "cosched/wire/messages.h"

struct windows {
    struct wire_windows totals;
    struct opening opening; /* the present one, in grid time */
    int64_t opened_ns;      /* 0 while no window is open */
    int64_t began_ns;       /* the later of that and the present opening */
    int64_t realtime_ns;    /* of it, that the kernel's reserve does not count as a window */
    int64_t look_ns;        /* when to see whether it can close */
    bool is_closed;         /* ahead of the schedule */
    int64_t next_ns;        /* when it then opens again, or the schedule takes over */
    int64_t limit_ns;       /* the latest time for that, whatever the clock does */
    int64_t rest_until_ns;  /* a jump of the clock must not join two favored stretches */
    int64_t ended_ns;       /* the opening of one that may have left work, until that is judged */
};

void windows_set_floor(struct windows *windows, const struct job_class *class, int64_t floor_ns);

/* After the phase has advanced. Fit for the flip path. Returns true if a window is to be open. */
bool windows_follow(struct windows *windows, const struct job_class *class,
                    const struct phase *phase, bool paused, int64_t grid_ns, int64_t now_ns);

/* When to call that again, if sooner than the phase says; or INT64_MAX. */
int64_t windows_next(const struct windows *windows);

/* Of an elastic window that is open, as are the next two. */
int64_t windows_floor_end(const struct windows *windows);

/* When it closes on work that can wait for the next one. */
int64_t windows_held_end(const struct windows *windows);

/* Its waiting work is over, for all we know, at `done_ns`. */
bool windows_try_closing(struct windows *windows, const struct phase *phase, int64_t done_ns,
                         int64_t grid_ns, int64_t now_ns);

/* Books whether the window of `ended_ns` has left work over. */
void windows_judge(struct windows *windows, bool overflowed);
