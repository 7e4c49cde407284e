/* The kernel's own work, which is steered through files in /proc and /sys. */
#include "cosched/core/cpus.h"
#include "cosched/isolate/pass.h"

#include <errno.h>
#include <glob.h>
#include <string.h>

#define WORKQUEUES "/sys/devices/virtual/workqueue/cpumask"

enum outcome {
    ALREADY_AWAY,
    MOVED,
    MOVED_AGAIN,
    STUCK
};

static enum outcome move_mask(struct pass *pass, const char *path)
{
    bool known = ledger_has(&pass->ledger, CHANGE_FILE, path);
    struct cpus_text original;
    cpu_set_t now = {0}, wanted;

    if (!procfs_read(original.text, sizeof(original.text), "%s", path))
        return errno == ENOENT ? ALREADY_AWAY : STUCK;
    cpus_add_mask(&now, original.text);
    if (!cpus_overlap(&now, &pass->plan.jobs))
        return ALREADY_AWAY;

    /* The site may have kept it near its device. */
    CPU_AND(&wanted, &now, &pass->plan.system);
    if (!ledger_record(&pass->ledger, CHANGE_FILE, path, original.text) ||
        !procfs_write(cpus_format_mask(CPU_COUNT(&wanted) ? &wanted : &pass->plan.system).text,
                      "%s", path))
        return STUCK;
    return known ? MOVED_AGAIN : MOVED;
}

void kernel_move_interrupts(struct pass *pass)
{
    cpu_set_t stuck = {0}; /* for the spelling of a list; higher numbers are only counted */
    unsigned stuck_count = 0;
    glob_t found;

    glob("/proc/irq/*/smp_affinity", 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        enum outcome outcome = move_mask(pass, found.gl_pathv[i]);
        pass->result.interrupts_returned |= outcome == MOVED_AGAIN;
        if (outcome == STUCK && stuck_count++ < 16)
            cpus_add_list(&stuck, found.gl_pathv[i] + strlen("/proc/irq/"));
    }
    globfree(&found);
    move_mask(pass, "/proc/irq/default_smp_affinity");
    if (stuck_count)
        pass_leave(pass, "%u interrupts that the kernel or a driver places (%s%s)", stuck_count,
                   cpus_format(&stuck).text,
                   (unsigned)CPU_COUNT(&stuck) < stuck_count ? ",..." : "");
}

void kernel_move_workqueues(struct pass *pass)
{
    if (move_mask(pass, WORKQUEUES) == STUCK)
        pass_leave(pass, "unbound workqueues (%m)");
}

/* A request then completes where its interrupt arrives, and not on the CPU that made it. */
void kernel_move_completions(struct pass *pass)
{
    unsigned stuck = 0;
    char original[16];
    glob_t found;

    glob("/sys/block/*/queue/rq_affinity", 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        if (procfs_read(original, sizeof(original), "%s", path) && *original != '0')
            stuck += !ledger_record(&pass->ledger, CHANGE_FILE, path, original) ||
                     !procfs_write("0", "%s", path);
    }
    globfree(&found);
    if (stuck)
        pass_leave(pass, "the completions of %u block devices", stuck);
}
