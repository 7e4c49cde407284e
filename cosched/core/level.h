/* A level is how strongly a thread claims its CPU. */
#pragma once

#include <stdbool.h>

#define LEVEL_MAX_PRIORITY 40
#define LEVEL_WEAKEST_NICE 19

/* The ladder of real-time priorities above every job, below the kernel's interrupt threads. */
enum {
    RUNG_HARD_NOISE = 44,
    RUNG_PROTECTED = 45,
    RUNG_CLERK = 47,
    RUNG_DAEMON = 48,
    RUNG_GUARD = 49
};

enum level_kind {
    LEVEL_OWN, /* what the thread would have without cosched */
    LEVEL_IDLE,
    LEVEL_NICE,
    LEVEL_RR,
    LEVEL_FIFO,
};

struct level {
    enum level_kind kind;
    int value;
};

struct level_text {
    char text[24];
};

bool level_parse(const char *text, struct level *level);
struct level_text level_format(struct level level);
bool level_is_realtime(struct level level);
bool level_equal(struct level a, struct level b);

/* Greater for the stronger claim. */
int level_rank(struct level level);
