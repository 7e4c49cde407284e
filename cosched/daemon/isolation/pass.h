/* One pass over the machine, and its parts. */
#pragma once

#include "cosched/daemon/isolation/isolation.h"
#include "cosched/daemon/isolation/ledger.h"
#include "cosched/daemon/procfs.h"

struct pass {
    const struct isolation_plan *plan;
    struct ledger ledger;
    struct isolation_result result;
};

/* Adds to the list of what could not be moved. */
void pass_leave(struct pass *pass, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* kernel.c */
void kernel_move_interrupts(struct pass *pass);
void kernel_move_workqueues(struct pass *pass);
void kernel_move_completions(struct pass *pass);

/* cpusets.c: daemons, by their cgroups. */
void cpusets_confine(struct pass *pass);
void cpusets_undo(const struct ledger_entry *entry);

/* systemd.c */
bool systemd_confine(struct pass *pass, const char *unit);
void systemd_undo(const struct ledger_entry *entry);

/* threads.c */
bool threads_are_slurms(pid_t process); /* a job's, or that of a daemon which starts jobs */
bool threads_exposed(const struct pass *pass, pid_t process); /* any may use the jobs' CPUs */
void threads_record_bound(struct pass *pass);
void threads_move_the_rest(struct pass *pass);
void threads_undo(const struct ledger_entry *entry);

/* Before Linux 6.2, enabling a cpuset above a thread takes its binding, and so does disabling. */
struct bindings {
    struct id_list threads;
    cpu_set_t *cpus;
};
struct bindings threads_save_jobs(void);
void threads_restore_jobs(struct bindings *bindings);
