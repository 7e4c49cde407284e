#include "cosched/daemon/protect.h"

#include "cosched/daemon/log.h"
#include "cosched/daemon/undo.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LAST_SYSTEM_UID 999

static bool matches(const char *name, const char *patterns)
{
    enum {
        KEPT_OF_A_NAME = 15
    };
    char pattern[256];

    while (*patterns) {
        size_t length = strcspn(patterns, ",");
        snprintf(pattern, sizeof(pattern), "%.*s", (int)length, patterns);
        patterns += length + (patterns[length] == ',');
        if (fnmatch(pattern, name, 0) == 0 ||
            (strlen(name) == KEPT_OF_A_NAME && !strncmp(pattern, name, KEPT_OF_A_NAME)))
            return true;
    }
    return false;
}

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
        if (task_read_name(pid, name, sizeof(name)) && matches(name, patterns) && deserves(pid))
            procfs_list_ids(threads, "/proc/%d/task", pid);
    }
    free(processes.ids);
    id_list_sort(threads);
}

/* A thread or process that a raised one makes starts at nice 0, whatever its maker had. */
static struct setting inherited(const struct journal *journal, pid_t tid, struct setting seen)
{
    struct task_status status;

    if (seen.policy != SCHED_OTHER || seen.nice != 0 || !task_read_status(tid, &status))
        return seen;
    for (size_t i = 0; i < JOURNAL_PROTECTED; i++) {
        const struct journal_thread *leader = &journal->protected[i];
        if (leader->tid == status.process && !task_born_by(tid, leader->seen_ticks))
            return leader->own;
    }
    return seen;
}

void protect_scan(struct journal *journal, const char *patterns)
{
    struct id_list wanted = {0}, raised = {0};
    int64_t ticks = task_clock_ticks();

    if (*patterns)
        list_wanted(patterns, &wanted);
    for (size_t i = 0; i < JOURNAL_PROTECTED; i++) {
        struct journal_thread *record = &journal->protected[i];
        if (record->tid && id_list_has(&wanted, record->tid) &&
            task_born_by(record->tid, record->seen_ticks)) {
            id_list_add(&raised, record->tid);
        } else if (record->tid) {
            undo_records(record, 1);
            record->tid = 0;
        }
    }
    id_list_sort(&raised);

    for (size_t i = 0; i < wanted.count && !raised.incomplete; i++) {
        pid_t tid = wanted.ids[i];
        struct setting own;
        if (id_list_has(&raised, tid) || !task_get(tid, &own) || !task_born_by(tid, ticks) ||
            own.priority >= RUNG_PROTECTED || sched_getscheduler(tid) == SCHED_DEADLINE)
            continue;
        struct journal_thread *record = journal_add(journal->protected, JOURNAL_PROTECTED, tid, 0,
                                                    inherited(journal, tid, own), ticks);
        if (!record)
            break;
        record->changed = true;
        /* Round robin, lest one spinning daemon keep the others off the CPU. */
        if (!task_set_level(tid, (struct level){LEVEL_RR, RUNG_PROTECTED}) && errno != ESRCH)
            log_line(LOG_WARNING,
                     "cannot protect thread %d (does its cgroup lack a real-time budget?): %m",
                     tid);
    }
    free(wanted.ids);
    free(raised.ids);
}
