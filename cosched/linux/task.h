/* One thread as the kernel sees it. Functions that return false set errno. */
#pragma once

#include "cosched/core/level.h"
#include "cosched/linux/procfs.h"

struct setting {
    int8_t policy; /* SCHED_... */
    int8_t priority;
    int8_t nice;
    bool resets_on_fork;
};

struct task_status {
    pid_t process;
    pid_t parent;
    uid_t uid;
    char state; /* as ps shows it */
};

bool task_get(pid_t tid, struct setting *setting);
bool task_restore(pid_t tid, struct setting setting);

/* What raises a thread is never passed on to its children. Only nice:N changes its nice value. */
bool task_set_level(pid_t tid, struct level level);
bool setting_is_realtime(struct setting setting);
struct level setting_level(struct setting setting);
bool setting_shows(struct setting setting, struct level level);

bool task_read_status(pid_t tid, struct task_status *status);
bool task_is_runnable(pid_t tid);
bool task_read_name(pid_t tid, char *name, size_t size);

/* Fills an empty list with the processes whose names the patterns match. */
void task_find(const char *patterns, struct id_list *processes);

/* Whether it lives, has that name, and is root's; any process can give itself any name. */
bool task_is_roots(pid_t tid, const char *name);

/* Whether it numbers processes as we do. */
bool task_shares_pid_namespace(pid_t pid);

/* True if the kernel would signal the process for staying real-time without sleeping. */
bool task_has_realtime_limit(pid_t pid);

/* A thread is known by its id and a time when it held that id: whoever has it next is born later.
 */
int64_t task_clock_ticks(void);

enum task_flag {
    TASK_ONLY_FORKED = 0x00000040, /* and has run no program since */
    TASK_OF_KERNEL = 0x00200000,
    TASK_FIXED_AFFINITY = 0x04000000
};

/* These can wait for the thread to finish an exec(), so the daemon's loop may not call them. */
bool taskstat_born_by(pid_t tid, int64_t ticks);
bool taskstat_has_flag(pid_t tid, enum task_flag flag);

/* A terminal of init's session, or of one from outside our PID namespace, counts as none. */
bool taskstat_has_terminal(pid_t tid);
