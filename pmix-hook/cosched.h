/*
 * libcosched lets a process of a co-scheduled step leave the schedule and come back.
 *
 * The functions are thread-safe, but not for signal handlers. They involve no other node, have
 * taken effect when they return, and give up on a silent daemon after about a second. Outside a
 * co-scheduled step they succeed and do nothing. Each fails with -1 and errno:
 *
 *     ETIMEDOUT, ECONNREFUSED   the step's daemon does not answer
 *     EPROTONOSUPPORT           the daemon is of another version than this library
 *     others                    as for socket(2) and connect(2)
 */
#ifndef COSCHED_H
#define COSCHED_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    COSCHED_OUTSIDE, /* not co-scheduled */
    COSCHED_ATTACHED,
    COSCHED_DETACHED
};

/*
 * Every thread of this process leaves the schedule, and runs as it would without cosched.
 * Calls nest. One that fails still counts, so pair it with cosched_attach() all the same.
 */
int cosched_detach(void);

/*
 * Undoes one cosched_detach(), or else a detached start; the last rejoins the schedule at its
 * current phase. With nothing to undo, or under `cosched detached`, it has no effect.
 */
int cosched_attach(void);

/* Returns COSCHED_OUTSIDE, COSCHED_ATTACHED or COSCHED_DETACHED. */
int cosched_state(void);

/*
 * Gives the present window, or else the next, in nanoseconds of this node's CLOCK_REALTIME. An
 * elastic one may close before that end. Both times are 0 if there is none, as outside a
 * co-scheduled step.
 */
int cosched_next_window(int64_t *start_ns, int64_t *end_ns);

/*
 * Counts one unit of the job's work, such as an iteration, for --cosched=CLASS,trial. It then
 * counts in place of MPI's collectives. It is cheap, and always returns 0.
 */
int cosched_progress(void);

#ifdef __cplusplus
}
#endif

#endif
