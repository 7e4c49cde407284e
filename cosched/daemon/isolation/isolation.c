#include "cosched/daemon/isolation/isolation.h"

#include "cosched/core/class.h"
#include "cosched/daemon/isolation/pass.h"
#include "cosched/daemon/log.h"
#include "cosched/daemon/privilege.h"
#include "cosched/daemon/startup.h"

#include <stdarg.h>
#include <sys/wait.h>
#include <unistd.h>

bool isolation_plan_equal(const struct isolation_plan *a, const struct isolation_plan *b)
{
    return a->measures == b->measures && CPU_EQUAL(&a->jobs, &b->jobs) &&
           CPU_EQUAL(&a->system, &b->system);
}

void pass_leave(struct pass *pass, const char *format, ...)
{
    struct problem *list = &pass->result.unmoved;
    char item[sizeof(list->text)];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(item, sizeof(item), format, arguments);
    va_end(arguments);
    problem_set(list, "%s%s%s", list->text, *list->text ? "; " : "", item);
}

static void move(struct pass *pass)
{
    unsigned measures = pass->plan->measures;

    if (measures & 1U << MEASURE_INTERRUPTS)
        kernel_move_interrupts(pass);
    if (measures & 1U << MEASURE_WORKQUEUES)
        kernel_move_workqueues(pass);
    if (measures & 1U << MEASURE_BLOCK)
        kernel_move_completions(pass);
    if (measures & 1U << MEASURE_DAEMONS) {
        threads_record_bound(pass);
        cpusets_confine(pass);
        threads_move_the_rest(pass);
    }
}

static void undo(const struct ledger *ledger)
{
    for (size_t i = ledger->count; i-- > 0;) {
        const struct ledger_entry *entry = &ledger->entries[i];
        if (entry->change == CHANGE_FILE) {
            procfs_write(entry->original, "%s", entry->object); /* its device may have gone */
        } else if (entry->change != CHANGE_THREAD) {
            struct bindings jobs = threads_save_jobs();
            (entry->change == CHANGE_UNIT ? systemd_undo : cpusets_undo)(entry);
            threads_restore_jobs(&jobs);
        }
    }
    /* Last, as a thread can have no CPU that its cpuset lacks. */
    for (size_t i = 0; i < ledger->count; i++)
        if (ledger->entries[i].change == CHANGE_THREAD)
            threads_undo(&ledger->entries[i]);
    if (ledger->count)
        log_line(LOG_INFO, "isolation is undone");
}

struct isolation_result isolation_carry_out(const struct isolation_plan *plan)
{
    struct pass pass = {.plan = plan};
    bool journalled = ledger_open(&pass.ledger);

    if (!plan->measures)
        undo(&pass.ledger);
    else if (journalled)
        move(&pass);
    else
        pass_leave(&pass, "anything, as " LEDGER_PATH " cannot be written: %m");
    ledger_close(&pass.ledger, journalled && !plan->measures);
    return pass.result;
}

void isolation_undo_in_background(void)
{
    pid_t pid = access(LEDGER_PATH, F_OK) < 0 ? -1 : fork();

    if (pid > 0)
        waitpid(pid, NULL, 0);
    if (pid != 0)
        return;
    if (fork() > 0)
        _exit(0);
    startup_close_all_but(-1, -1);
    startup_close_stderr();
    privilege_assume(RANK_ISOLATOR);
    isolation_carry_out(&(struct isolation_plan){0});
    _exit(0);
}
