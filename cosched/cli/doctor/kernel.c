/* What the kernel does to a real-time job. */
#include "cosched/cli/doctor/doctor.h"
#include "cosched/core/cpus.h"
#include "cosched/core/list.h"

#include <glob.h>
#include <limits.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#define FAIR_SERVERS "/sys/kernel/debug/sched/fair_server/cpu*/runtime"

static int64_t read_number(const char *path, int64_t otherwise)
{
    char *text = read_file(path, NULL);
    int64_t number = text && *text ? strtoll(text, NULL, 10) : otherwise;

    free(text);
    return number;
}

static bool file_has(const char *path, const char *words)
{
    char *text = read_file(path, NULL);
    bool has = text && strstr(text, words);

    free(text);
    return has;
}

static bool any_realtime(const struct policy *policy)
{
    for (size_t i = 0; i < policy->class_count; i++)
        if (level_is_realtime(policy->classes[i].class.favored))
            return true;
    return false;
}

/* On version 2 no cgroup has a budget, so any with the CPU controller lacks one. */
static bool lacks_budget(const char *controllers, const char *cgroup)
{
    char path[PATH_MAX];
    struct utsname system;

    if (list_has(controllers, "cpu")) {
        snprintf(path, sizeof(path), "/sys/fs/cgroup/%s%s/cpu.rt_runtime_us", controllers, cgroup);
        return read_number(path, -1) == 0;
    }
    if (*controllers || !strcmp(cgroup, "/") ||
        !file_has("/sys/fs/cgroup/cgroup.subtree_control", "cpu ") || uname(&system) < 0 ||
        file_has("/proc/cmdline", "rt_group_sched=0"))
        return false;
    snprintf(path, sizeof(path), "/boot/config-%s", system.release);
    return file_has(path, "\nCONFIG_RT_GROUP_SCHED=y") &&
           (!file_has(path, "\nCONFIG_RT_GROUP_SCHED_DEFAULT_DISABLED=y") ||
            file_has("/proc/cmdline", "rt_group_sched=1"));
}

/* In a job, its own cgroup; elsewhere that of slurmd, from which jobs descend. */
void check_realtime(struct exam *exam)
{
    pid_t pid = getenv("SLURMD_NODENAME") && getenv("SLURM_JOB_ID") ? getpid()
                                                                    : exam_find_process("slurmd");
    char path[32];

    snprintf(path, sizeof(path), "/proc/%d/cgroup", pid);
    char *text = pid && any_realtime(exam->policy) ? read_file(path, NULL) : NULL;
    for (char *lines = text, *line; (line = strsep(&lines, "\n"));) {
        strsep(&line, ":");
        const char *controllers = strsep(&line, ":");
        if (line && lacks_budget(controllers, line))
            exam_find(exam, FAULT, "realtime",
                      "Give it a cpu.rt_runtime_us, keep Slurm off the cpu controller, or boot "
                      "with rt_group_sched=0.",
                      "the CPU cgroup of %s has no real-time budget",
                      pid == getpid() ? "this job" : "slurmd");
    }
    free(text);
}

/* It is there from Linux 6.12, and only root can see whether it is switched off. */
static bool has_fair_server(void)
{
    char *release = read_file("/proc/sys/kernel/osrelease", NULL), *minor;
    long major = release ? strtol(release, &minor, 10) : 0;
    bool has = major > 6 || (major == 6 && strtol(minor + 1, NULL, 10) >= 12), any_on = false;
    glob_t found;

    free(release);
    bool seen = glob(FAIR_SERVERS, 0, NULL, &found) == 0;
    for (size_t i = 0; i < found.gl_pathc; i++)
        any_on |= read_number(found.gl_pathv[i], 1) != 0;
    globfree(&found);
    return has && (any_on || !seen);
}

/* The most real-time running that the class can put into a stretch of that length. */
static int64_t most_in(const struct job_class *class, int64_t length_ns)
{
    int64_t favored_ns = 0;

    if (level_is_realtime(class->unfavored))
        return length_ns;
    for (struct span span = {0}; span.end_ns < length_ns;) {
        span = schedule_span(&class->schedule, span.end_ns);
        if (span.favored)
            favored_ns += (span.end_ns < length_ns ? span.end_ns : length_ns) - span.start_ns;
    }
    return favored_ns;
}

void check_kernel_guard(struct exam *exam)
{
    int64_t period_ns = read_number("/proc/sys/kernel/sched_rt_period_us", 1000000) * NS_PER_US;
    int64_t runtime_ns = read_number("/proc/sys/kernel/sched_rt_runtime_us", -1) * NS_PER_US;

    for (size_t i = 0; i < exam->policy->class_count; i++) {
        const struct job_class *class = &exam->policy->classes[i].class;
        if (!level_is_realtime(class->favored))
            continue;
        if (runtime_ns >= 0 && most_in(class, period_ns) > runtime_ns)
            exam_find(exam, WARNING, "kernel-guard",
                      "Write KernelGuard=avoid or a lower Duty, or raise "
                      "kernel.sched_rt_runtime_us.",
                      "the kernel allows real-time tasks %s of every %s, and class %s takes more",
                      duration_format(runtime_ns).text, duration_format(period_ns).text,
                      class->name);
        else if (most_in(class, NS_PER_S) > NS_PER_S - GUARD_WINDOW_NS && has_fair_server())
            exam_find(exam, WARNING, "kernel-guard",
                      "Write KernelGuard=avoid, or write 0 to each " FAIR_SERVERS ".",
                      "the kernel's fair server, unless it is off, interrupts class %s",
                      class->name);
    }
}

void check_tick(struct exam *exam)
{
    char *list = read_file("/sys/devices/system/cpu/nohz_full", NULL);
    cpu_set_t tickless = {0};

    if (list)
        cpus_add_list(&tickless, list);
    free(list);
    if (file_has("/proc/cmdline", "skew_tick=1"))
        exam_find(exam, WARNING, "tick", "Boot without skew_tick=1; a tuned profile may add it.",
                  "each CPU takes its timer tick at another moment, which priority cannot mend");
    if (!CPU_COUNT(&tickless))
        exam_find(exam, ADVICE, "tick",
                  "For very fine-grained jobs, boot with nohz_full= and the jobs' CPUs.",
                  "the timer tick runs on every CPU, which priority cannot mend");
}
