/* Threads that follow a script, and what happens outside the CPUs: devices, timers, other nodes. */
#pragma once

#include "tests/sim/sim.h"

/* Each post lets each line that awaits the flag pass once. */
struct sim_flag {
    long posts;
};

enum sim_manner {
    BY_SLEEPING, /* in the state S */
    BY_BLOCKING, /* in the state D */
    BY_SPINNING,
    BY_YIELDING, /* spinning with sched_yield() */
    BY_NAPPING   /* a timer wakes it to look, and a post does not */
};

struct sim_line {
    enum sim_verb {
        VERB_REPEAT,
        VERB_COMPUTE,
        VERB_NAP,
        VERB_POST,
        VERB_AWAIT
    } verb;
    int64_t ns;
    int64_t (*draw_ns)(void);
    struct sim_flag *flag;
    enum sim_manner manner;
};

#define SIM_MAX_LINES 12

/* After its last line it starts again. */
struct sim_script {
    struct sim_line lines[SIM_MAX_LINES];
};

#define SCRIPT(...) (&(struct sim_script){{__VA_ARGS__}})

/* clang-format off */
#define COMPUTE(cpu_ns) {VERB_COMPUTE, .ns = (cpu_ns)}
#define COMPUTE_DRAWN(function) {VERB_COMPUTE, .draw_ns = (function)} /* called at each start */
#define NAP(length_ns) {VERB_NAP, .ns = (length_ns)}
#define POST(to) {VERB_POST, .flag = (to)} /* wakes those that sleep or block for it */
#define AWAIT(what, how) {VERB_AWAIT, .flag = (what), .manner = (how)}
#define AWAIT_NAPPING(what, each_ns) {VERB_AWAIT, (each_ns), .flag = (what), BY_NAPPING}
/* clang-format on */

/* The thread is bound to that CPU, and follows a copy of the script until the next sim_boot(). */
void sim_play(struct sim_thread *thread, int cpu, const struct sim_script *script);

/* This needs no CPU, and its posts are interrupts from that source. */
void sim_play_outside(enum observed_source source, const struct sim_script *script);
