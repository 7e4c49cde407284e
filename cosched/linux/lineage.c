#include "cosched/linux/lineage.h"

#include "cosched/linux/procfs.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define NO_GROUP 65534 /* which many system accounts have */
#define SOME_USER (NO_LOGIN - 1)

/* Debian's slurmd takes the name of its real file when it runs itself anew. */
const char *const lineage_slurm[] = {"slurmd", "slurmd-wlm", NULL};
const char *const lineage_cron[] = {"cron", "crond", "anacron", "atd", "run-parts", NULL};
const char *const lineage_sshd[] = {"sshd", "sshd-session", "sshd-auth", NULL};

bool forebear_read(pid_t tid, struct forebear *forebear)
{
    char text[512];

    if (!procfs_read(text, sizeof(text), "/proc/%d/task/%d/status", tid, tid))
        return false;
    /* The name comes first, and the kernel escapes a newline in it. */
    const char *name = text + strcspn(text, "\t");
    int64_t group = procfs_field(text, "\nGid:");

    *forebear = (struct forebear){.pid = (pid_t)procfs_field(text, "\nTgid:"),
                                  .parent = (pid_t)procfs_field(text, "\nPPid:"),
                                  .uid = (uid_t)procfs_field(text, "\nUid:")};
    forebear->is_users =
        forebear->uid > LAST_SYSTEM_UID || (group > LAST_SYSTEM_UID && group != NO_GROUP);
    name += *name != '\0';
    snprintf(forebear->name, sizeof(forebear->name), "%.*s", (int)strcspn(name, "\n"), name);
    return forebear->pid > 0;
}

bool forebear_is_roots(const struct forebear *forebear, const char *const *names)
{
    while (*names && strcmp(*names, forebear->name) != 0)
        names++;
    return *names && forebear->uid == 0 && !forebear->is_users;
}

static void read_leader(pid_t session, struct lineage *lineage)
{
    for (int i = 0; i < lineage->count; i++)
        if (lineage->members[i].pid == session)
            return; /* it tells nothing new */
    if (session > 1 && !forebear_read(session, &lineage->leader))
        lineage->leader = (struct forebear){0};
}

bool lineage_read(pid_t tid, struct lineage *lineage)
{
    struct forebear *end = lineage->members + LINEAGE_DEPTH, *eldest = end - 1, thread;

    *lineage = (struct lineage){0};
    if (!forebear_read(tid, &thread))
        return false;
    *eldest = thread;
    if (thread.pid != tid && !forebear_read(thread.pid, eldest))
        return false;
    eldest->is_users |= thread.is_users;
    for (; eldest->parent > 1 && eldest > lineage->members; eldest--)
        if (!forebear_read(eldest->parent, eldest - 1))
            return false;
    lineage->is_cut = eldest->parent > 1;
    lineage->count = (int)(end - eldest);
    memmove(lineage->members, eldest, lineage->count * sizeof(*eldest));
    while (lineage->first_users < lineage->count &&
           !lineage->members[lineage->first_users].is_users)
        lineage->first_users++;
    read_leader(getsid(tid), lineage);
    return true;
}

bool lineage_is_kernels(const struct lineage *lineage)
{
    return lineage->count <= 2 && lineage->members[0].parent == 0 &&
           forebear_is_roots(lineage->members, (const char *const[]){"kthreadd", NULL});
}

int lineage_find(const struct lineage *lineage, const char *const *names)
{
    for (int i = 0; i < lineage->first_users && !lineage->is_cut; i++)
        if (forebear_is_roots(&lineage->members[i], names))
            return i;
    return lineage->count;
}

pid_t lineage_stepd(const struct lineage *lineage)
{
    static const char *const stepd[] = {"slurmstepd", NULL};
    int found = lineage_find(lineage, stepd);

    if (found < lineage->count)
        return lineage->members[found].pid;
    return forebear_is_roots(&lineage->leader, stepd) ? lineage->leader.pid : 0;
}

/* A kernel without auditing has no such file. */
static uid_t read_login(pid_t tid)
{
    char text[16];

    if (procfs_read(text, sizeof(text), "/proc/%d/loginuid", tid))
        return (uid_t)procfs_field(text, "");
    return errno == ENOENT ? NO_LOGIN : SOME_USER;
}

uid_t lineage_login(pid_t tid)
{
    uid_t login = read_login(tid);

    return login != NO_LOGIN && login != SOME_USER && login == read_login(1) ? NO_LOGIN : login;
}

bool lineage_is_users(const struct lineage *lineage, uid_t login)
{
    return lineage->is_cut || lineage->first_users < lineage->count || lineage->leader.is_users ||
           (login != NO_LOGIN && login > LAST_SYSTEM_UID);
}
