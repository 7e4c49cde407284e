#include "cosched/clerk/origin.h"

#include "cosched/clerk/script.h"
#include "cosched/clerk/unit.h"
#include "cosched/core/printable.h"
#include "cosched/linux/membership.h"
#include "cosched/linux/task.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_CHILDREN 16 /* of a head, that are looked at */

static void set(struct origin *origin, enum noise_kind kind, const char *name, pid_t head)
{
    origin->kind = kind;
    origin->head = head;
    snprintf(origin->name, sizeof(origin->name), "%s", name);
}

static const struct forebear *own_process(const struct lineage *lineage)
{
    return &lineage->members[lineage->count - 1];
}

static int index_of(const struct lineage *lineage, pid_t pid)
{
    int index = lineage->count - 1;

    while (index >= 0 && lineage->members[index].pid != pid)
        index--;
    return index;
}

/* The threads that do one job for each CPU or device are one cause. */
static void name_kernel_thread(const char *name, struct origin *origin)
{
    size_t length = strcspn(name, "/:");

    if (!name[length])
        while (length && strchr("0123456789-_.", name[length - 1]))
            length--;
    set(origin, NOISE_KERNEL_THREAD, name, 0);
    if (length)
        origin->name[length] = '\0';
}

static void name_job(const struct lineage *lineage, pid_t stepd, struct unit unit,
                     struct origin *origin)
{
    int index = index_of(lineage, stepd);
    const struct forebear *head = index < 0 ? own_process(lineage) : &lineage->members[index + 1];

    /* While a fork of slurmstepd is still root's, it may yet become coschedd. */
    bool is_settled = head->is_users || !taskstat_has_flag(head->pid, TASK_ONLY_FORKED);

    set(origin, NOISE_JOB, "another job", is_settled ? head->pid : 0);
    origin->job_id = unit.job_id || !stepd ? unit.job_id : membership_job(stepd);
}

static bool is_starter(const struct forebear *process)
{
    return forebear_is_roots(process, lineage_slurm) || forebear_is_roots(process, lineage_cron) ||
           forebear_is_roots(process, lineage_sshd);
}

/* The index of the eldest, or the lineage's count. */
static int find_starter(const struct lineage *lineage)
{
    int index = 0;

    while (index < lineage->count && !is_starter(&lineage->members[index]))
        index++;
    return index;
}

static bool is_in_a_login(const struct lineage *lineage, uid_t login, struct unit unit)
{
    bool is_started = find_starter(lineage) < lineage->count;

    /* What has left root's session may have had a terminal, unless it is still in cron's unit. */
    if (!is_started && (unit.kind == UNIT_ROOTS || (login != NO_LOGIN && unit.kind != UNIT_SYSTEM)))
        return true;
    for (int i = 0; i < lineage->count; i++)
        if (taskstat_has_terminal(lineage->members[i].pid))
            return true;
    return false;
}

/* The order spares us any file that a user's process could make us wait for. */
static bool is_hidden(pid_t tid, const struct lineage *lineage, struct unit unit)
{
    uid_t login = lineage_login(tid);

    return unit.kind == UNIT_USERS || unit.kind == UNIT_TRANSIENT ||
           lineage_is_users(lineage, login) || is_in_a_login(lineage, login, unit);
}

/* Its descendants share its origin, unless it also keeps a starter, as a container's script may. */
static pid_t as_head(pid_t pid)
{
    char text[MOST_CHILDREN * sizeof("4194304")] = "", *at = text;
    struct forebear child;

    procfs_read(text, sizeof(text), "/proc/%d/task/%d/children", pid, pid);
    for (int i = 0; i < MOST_CHILDREN && *at; i++, at += strspn(at, " "))
        if (forebear_read((pid_t)strtol(at, &at, 10), &child) && is_starter(&child))
            return 0;
    return pid;
}

/* False if nothing below the starter has begun any work of its own. */
static bool name_script(const struct lineage *lineage, int starter, struct origin *origin)
{
    char name[NOISE_NAME_SIZE];

    for (int i = starter + 1; i < lineage->count; i++) {
        const struct forebear *process = &lineage->members[i];
        if (is_starter(process) || taskstat_has_flag(process->pid, TASK_ONLY_FORKED))
            continue;
        enum script_role role = script_name(process, name);
        if (role == SCRIPT_WORKS)
            set(origin, NOISE_SCRIPT, name, as_head(process->pid));
        if (role != SCRIPT_WRAPS)
            return role == SCRIPT_WORKS;
    }
    return false;
}

/*
 * What systemd starts is first its executor, which is named after the number of a descriptor, and
 * then has its program's name in brackets.
 */
static bool is_being_started(const char *name)
{
    return *name == '(' || !name[strspn(name, "0123456789")] || !strcmp(name, "systemd-executo");
}

/* Whether it is init, or a child of init's that has yet to run its program. */
static bool is_inits(const struct forebear *process, struct unit unit, struct forebear *init)
{
    if ((process->parent != 1 && process->pid != 1) || !forebear_read(1, init))
        return false;
    return process->pid == 1 || unit.kind == UNIT_INIT || is_being_started(process->name) ||
           (!strcmp(process->name, init->name) &&
            (*unit.name || taskstat_has_flag(process->pid, TASK_ONLY_FORKED)));
}

/* The kernel's threads start programs too, such as modprobe. */
static const struct forebear *find_eldest(const struct lineage *lineage)
{
    const struct forebear *eldest = lineage->members;

    while (eldest < own_process(lineage) && taskstat_has_flag(eldest->pid, TASK_OF_KERNEL))
        eldest++;
    return eldest;
}

static void name_system_work(const struct lineage *lineage, struct unit unit, struct origin *origin)
{
    const struct forebear *eldest = find_eldest(lineage);
    int starter = find_starter(lineage);
    struct forebear init;
    char name[NOISE_NAME_SIZE];

    memcpy(origin->unit, unit.name, sizeof(origin->unit));
    if (name_script(lineage, starter, origin))
        return;
    bool of_init = is_inits(eldest, unit, &init), is_started = starter < lineage->count;

    if (*unit.name) {
        bool is_whole = !of_init && !is_started &&
                        (lineage->count == 1 || !strcmp(unit_of(eldest->pid).name, unit.name));
        set(origin, NOISE_SERVICE, unit.name, is_whole ? as_head(eldest->pid) : 0);
    } else if (of_init || is_started) {
        set(origin, NOISE_PROCESS, of_init ? init.name : lineage->members[starter].name, 0);
    } else {
        bool is_known = script_name(eldest, name) != SCRIPT_UNKNOWN;
        set(origin, NOISE_PROCESS, name, is_known ? as_head(eldest->pid) : 0);
    }
}

static void name_process(pid_t tid, const struct lineage *lineage, struct origin *origin)
{
    const struct forebear *own = own_process(lineage);
    pid_t stepd = lineage_stepd(lineage);

    if (stepd == own->pid) {
        set(origin, NOISE_PROCESS, own->name, 0);
        return;
    }
    struct unit unit = unit_of(tid);

    if (stepd || unit.kind == UNIT_STEP) {
        name_job(lineage, stepd, unit, origin);
    } else if (is_hidden(tid, lineage, unit)) {
        bool has_user = lineage->first_users < lineage->count;
        const struct forebear *head = has_user ? &lineage->members[lineage->first_users] : own;
        set(origin, NOISE_USER, "another user", is_starter(head) ? 0 : head->pid);
    } else {
        name_system_work(lineage, unit, origin);
    }
}

bool origin_find(pid_t tid, pid_t daemon, struct origin *origin)
{
    struct lineage lineage;
    struct task_status status;

    *origin = (struct origin){NOISE_UNKNOWN};
    if (!lineage_read(tid, &lineage))
        return false;
    if (lineage_is_kernels(&lineage))
        name_kernel_thread(own_process(&lineage)->name, origin);
    else if (index_of(&lineage, daemon) >= 0)
        set(origin, NOISE_COSCHED, "cosched", daemon);
    else
        name_process(tid, &lineage, origin);
    make_printable(origin->name);
    make_printable(origin->unit);

    /* A task that has ended meanwhile has lost the files that would have hidden its name. */
    return task_read_status(tid, &status) && status.state != 'Z' && status.state != 'X';
}
