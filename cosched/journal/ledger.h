/*
 * The journal of isolation: a text file in /run, with one line for each change, written before the
 * change. It is apart from the daemon's, as it has no bound and may outlast the daemon.
 */
#pragma once

#include "config.h"

#include <stdbool.h>
#include <stdio.h>

#define LEDGER_PATH RUN_DIR "/isolation"

enum change {
    CHANGE_FILE = 'f',       /* in /proc or /sys */
    CHANGE_UNIT = 'u',       /* its AllowedCPUs */
    CHANGE_CPUSET = 'c',     /* of a cgroup on version 2 */
    CHANGE_CONTROLLER = 'e', /* cpuset was enabled below this folder */
    CHANGE_GROUP = 'g',      /* we made it */
    CHANGE_THREAD = 't',     /* its affinity; the original is "TICKS LIST" */
};

struct ledger_entry {
    enum change change;
    char *object;
    char *original;
};

struct ledger {
    FILE *file;
    struct ledger_entry *entries; /* the oldest first */
    size_t count;
};

/* Waits for the lock, which lasts until ledger_close(). */
bool ledger_open(struct ledger *ledger);
void ledger_close(struct ledger *ledger, bool undone);

bool ledger_has(const struct ledger *ledger, enum change change, const char *object);

/* Keeps only an object's first original. Without success, the change must not be made. */
bool ledger_record(struct ledger *ledger, enum change change, const char *object,
                   const char *original);
