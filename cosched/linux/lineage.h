/* A task's process and its ancestors, by those files of /proc that never make the reader wait. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#define LAST_SYSTEM_UID 999
#define LINEAGE_DEPTH 64
#define NO_LOGIN ((uid_t)-1)

struct forebear {
    pid_t pid, parent;
    uid_t uid;
    bool is_users; /* by its real user or group, which a setuid program keeps unless it acts */
    char name[64]; /* of its own choice */
};

/* The eldest comes first, and the task's own process last. Init is nobody's ancestor here. */
struct lineage {
    struct forebear members[LINEAGE_DEPTH];
    int count;
    int first_users;        /* the index of the eldest that is a user's, or `count` */
    bool is_cut;            /* it has more ancestors than there is room for */
    struct forebear leader; /* of its session; all zeros if that has gone */
};

/* False if the task has gone, or an ancestor went meanwhile. */
bool lineage_read(pid_t tid, struct lineage *lineage);

bool lineage_is_kernels(const struct lineage *lineage);

/* Any process can give itself any name, so these two heed only root's, with no user's above them.
 */

/* The index of the eldest with one of those names, which end with NULL; or `count`. */
int lineage_find(const struct lineage *lineage, const char *const *names);

/* The slurmstepd that it is, descends from, or has its session from; or 0. */
pid_t lineage_stepd(const struct lineage *lineage);

/* The user who logged in, whatever the task has become since. A login that init shares is none. */
uid_t lineage_login(pid_t tid);

/* Whether its ids, those of its ancestors and session, or its login, show a user other than root.
 */
bool lineage_is_users(const struct lineage *lineage, uid_t login);

/* False if the process has gone. For a thread, `pid` is that of its process. */
bool forebear_read(pid_t tid, struct forebear *forebear);
bool forebear_is_roots(const struct forebear *forebear, const char *const *names);

/* The names of the programs that start others' work. */
extern const char *const lineage_slurm[], *const lineage_cron[], *const lineage_sshd[];
