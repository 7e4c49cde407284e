/* One pass over the machine, and its parts. */
#pragma once

#include "cosched/journal/ledger.h"
#include "cosched/orders/orders.h"

struct pass {
    struct isolation_plan plan;
    struct ledger ledger;
    struct isolation_result result;
    struct id_list job_threads; /* listed when first needed */
    cpu_set_t *job_cpus;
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
void threads_save_jobs(struct pass *pass);
void threads_restore_jobs(const struct pass *pass);
