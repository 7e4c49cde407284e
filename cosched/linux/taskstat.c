#include "cosched/linux/task.h"

#include <stdlib.h>
#include <string.h>

enum {
    STAT_STATE = 3,
    STAT_SESSION = 6,
    STAT_TERMINAL = 7,
    STAT_FLAGS = 9,
    STAT_START_TIME = 22,
};

/* Fills the fields as proc(5) numbers them, from the third on. */
static bool read_stat(pid_t tid, int64_t fields[STAT_START_TIME + 1])
{
    char text[1024];
    bool found = procfs_read(text, sizeof(text), "/proc/%d/task/%d/stat", tid, tid);
    const char *at = found ? strrchr(text, ')') : NULL; /* the end of the name */

    for (int field = STAT_STATE; field <= STAT_START_TIME && at && (at = strchr(at + 1, ' '));
         field++)
        fields[field] = strtoll(at, NULL, 10);
    return at;
}

bool taskstat_born_by(pid_t tid, int64_t ticks)
{
    int64_t fields[STAT_START_TIME + 1];
    return read_stat(tid, fields) && fields[STAT_START_TIME] <= ticks;
}

bool taskstat_has_flag(pid_t tid, enum task_flag flag)
{
    int64_t fields[STAT_START_TIME + 1];
    return read_stat(tid, fields) && (fields[STAT_FLAGS] & flag);
}

bool taskstat_has_terminal(pid_t tid)
{
    int64_t fields[STAT_START_TIME + 1];
    return read_stat(tid, fields) && fields[STAT_TERMINAL] && fields[STAT_SESSION] > 1;
}
