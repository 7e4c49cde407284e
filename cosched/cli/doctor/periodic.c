/* The kernel's periodic work, which no priority defers. */
#include "cosched/cli/doctor/doctor.h"
#include "cosched/linux/procfs.h"
#include "cosched/linux/tick.h"

#include <string.h>

/* Those of etc/tuned.conf. A kernel that lacks one has no such work. */
static const struct {
    const char *path, *name;
    int64_t least, most;
} settings[] = {
    {"/proc/sys/vm/stat_interval", "vm.stat_interval=120", 10, INT64_MAX},
    {"/proc/sys/kernel/watchdog", "kernel.watchdog=0", 0, 0},
    {"/proc/sys/kernel/numa_balancing", "kernel.numa_balancing=0", 0, 0},
    {"/proc/sys/vm/compaction_proactiveness", "vm.compaction_proactiveness=0", 0, 0},
    {"/sys/kernel/mm/transparent_hugepage/khugepaged/scan_sleep_millisecs",
     "khugepaged's scan_sleep_millisecs=600000", 60000, INT64_MAX},
};

void check_tuning(struct exam *exam)
{
    struct problem missing = {""};
    char text[32];

    for (size_t i = 0; i < sizeof(settings) / sizeof(*settings); i++)
        if (procfs_read(text, sizeof(text), "%s", settings[i].path) &&
            (procfs_field(text, "") < settings[i].least ||
             procfs_field(text, "") > settings[i].most))
            problem_append(&missing, ", ", settings[i].name);
    if (*missing.text)
        exam_find(exam, ADVICE, "tuning",
                  "Apply cosched's tuned profile; see ticks.md in the manual.",
                  "the kernel's periodic work could be less, with %s", missing.text);
}

json_t *check_tick(struct exam *exam)
{
    struct tick tick = tick_measure(exam->offset_ns);
    char list[32] = "";

    if (tick_is_skewed())
        exam_find(exam, WARNING, "tick", "Boot without skew_tick=1; a tuned profile may add it.",
                  "each CPU takes its timer tick at another moment, which priority cannot mend");
    procfs_read(list, sizeof(list), "/sys/devices/system/cpu/nohz_full");
    if (!strspn(list, "0123456789"))
        exam_find(exam, ADVICE, "tick",
                  "For very fine-grained jobs, boot with nohz_full= and the jobs' CPUs.",
                  "the timer tick runs on every CPU, which priority cannot mend");
    return json_pack("{sI sI}", "period_ns", (json_int_t)tick.period_ns, "phase_ns",
                     (json_int_t)tick_distance(tick.phase_ns, tick.period_ns));
}
