#include "cosched/daemon/protect.h"

#include "cosched/core/list.h"
#include "cosched/daemon/log.h"
#include "cosched/daemon/membership.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define LAST_SYSTEM_UID 999

/* Round robin, lest one spinning daemon keep the others off the CPU. */
static const struct level raised_level = {LEVEL_RR, RUNG_PROTECTED};

static bool runs_roots_program(pid_t pid)
{
    struct stat info;
    char link[64];

    snprintf(link, sizeof(link), "/proc/%d/exe", pid);
    return stat(link, &info) == 0 && info.st_uid == 0 && !(info.st_mode & (S_IWGRP | S_IWOTH));
}

/* Any process can give itself any name. */
static bool deserves(pid_t pid)
{
    struct task_status status;

    return task_is_kernel_thread(pid) ||
           (task_read_status(pid, &status) && status.uid <= LAST_SYSTEM_UID &&
            runs_roots_program(pid) && !membership_of_any_job(pid));
}

static void list_wanted(const char *patterns, struct id_list *threads)
{
    struct id_list processes = {0};
    char name[64];

    procfs_list_ids(&processes, "/proc");
    for (size_t i = 0; i < processes.count; i++) {
        pid_t pid = processes.ids[i];
        if (task_read_name(pid, name, sizeof(name)) && list_matches_task(patterns, name) &&
            deserves(pid))
            procfs_list_ids(threads, "/proc/%d/task", pid);
    }
    free(processes.ids);
    id_list_sort(threads);
}

static bool still_raised(const struct journal_thread *record, struct setting *now)
{
    return task_born_by(record->tid, record->seen_ticks) && task_get(record->tid, now) &&
           setting_shows(*now, raised_level) && now->resets_on_fork;
}

/* A thread that a raised one makes starts plain, whatever its maker had. */
static void pass_on_own_level(const struct journal_thread *leader)
{
    struct id_list threads = {0};
    struct task_status status;
    struct setting now;

    if (task_read_status(leader->tid, &status) && status.process == leader->tid)
        procfs_list_ids(&threads, "/proc/%d/task", leader->tid);
    for (size_t i = 0; i < threads.count; i++) {
        pid_t tid = threads.ids[i];
        if (!task_born_by(tid, leader->seen_ticks) && task_get(tid, &now) &&
            now.policy == SCHED_OTHER && now.nice == 0)
            task_restore(tid, leader->own);
    }
    free(threads.ids);
}

/* What it has set for itself meanwhile, it keeps. */
static void lower(struct journal_thread *record)
{
    struct setting now, own = record->own;

    if (still_raised(record, &now)) {
        pass_on_own_level(record);
        own.nice = now.nice;
        task_restore(record->tid, own);
    }
    record->tid = 0;
}

void protect_undo(struct journal *journal)
{
    for (size_t i = 0; i < JOURNAL_PROTECTED; i++)
        if (journal->protected[i].tid)
            lower(&journal->protected[i]);
}

void protect_scan(struct journal *journal, const char *patterns)
{
    static size_t refused_before; /* each scan tries again, and only the first complains */
    struct id_list wanted = {0}, raised = {0};
    int64_t ticks = task_clock_ticks();
    size_t refused = 0;

    if (*patterns)
        list_wanted(patterns, &wanted);
    for (size_t i = 0; i < JOURNAL_PROTECTED; i++) {
        struct journal_thread *record = &journal->protected[i];
        struct setting now;
        if (record->tid && id_list_has(&wanted, record->tid) && still_raised(record, &now)) {
            id_list_add(&raised, record->tid);
            pass_on_own_level(record);
        } else if (record->tid) {
            lower(record);
        }
    }
    id_list_sort(&raised);

    for (size_t i = 0; i < wanted.count && !raised.incomplete; i++) {
        pid_t tid = wanted.ids[i];
        struct setting own;
        if (id_list_has(&raised, tid) || !task_get(tid, &own) || !task_born_by(tid, ticks) ||
            own.priority >= RUNG_PROTECTED || sched_getscheduler(tid) == SCHED_DEADLINE)
            continue;
        if (!journal_add(journal->protected, JOURNAL_PROTECTED, tid, 0, own, ticks))
            break;
        if (!task_set_level(tid, raised_level) && errno != ESRCH && refused++ == 0 &&
            !refused_before)
            log_line(LOG_WARNING,
                     "cannot protect thread %d (does its cgroup lack a real-time budget?): %m",
                     tid);
    }
    refused_before = refused;
    free(wanted.ids);
    free(raised.ids);
}
