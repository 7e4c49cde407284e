/* What the kernel does to a real-time job. */
#include "cosched/cli/doctor/doctor.h"
#include "cosched/core/slurm_conf.h"
#include "cosched/linux/cgroups.h"
#include "cosched/linux/process.h"
#include "cosched/linux/task.h"
#include "cosched/linux/throttle.h"

#include <glob.h>
#include <string.h>
#include <unistd.h>

#define FAIR_SERVERS THROTTLE_FAIR_SERVERS "/cpu*/runtime"

static int64_t read_number(const char *path, int64_t otherwise)
{
    char text[32];
    int64_t number = procfs_read(text, sizeof(text), "%s", path) ? procfs_field(text, "") : -1;

    return number < 0 ? otherwise : number;
}

static bool any_realtime(const struct policy *policy)
{
    for (size_t i = 0; i < policy->class_count; i++)
        if (level_is_realtime(policy->classes[i].class.favored))
            return true;
    return false;
}

/* Below slurmd's own, and with no budget. */
static bool slurm_makes_cpu_cgroups(void)
{
    char *gatherer = slurm_conf_values("JobAcctGatherType"), folder[CGROUP_PATH_SIZE],
         accounts[CGROUP_PATH_SIZE];
    bool makes = gatherer && strstr(gatherer, "cgroup") && cgroups_root("cpu", folder) &&
                 cgroups_root("cpuacct", accounts) && !strcmp(folder, accounts);

    free(gatherer);
    return makes;
}

/* On version 2 no cgroup has a budget, so any with the CPU controller lacks one. */
static bool lacks_budget(const char *membership)
{
    char folder[CGROUP_PATH_SIZE], value[256];

    if (cgroups_locate(membership, "cpu", folder))
        return cgroups_get(folder, "cpu.rt_runtime_us", value, sizeof(value)) &&
               (*value == '0' || slurm_makes_cpu_cgroups());
    return cgroups_root("", folder) && !strstr(membership, "0::/\n") &&
           cgroups_get(folder, "cgroup.subtree_control", value, sizeof(value)) &&
           strstr(value, "cpu ") && throttle_has_budgets();
}

static bool is_throttled(const struct policy *policy)
{
    return strcmp(policy->node.kernel_guard, "lift") != 0 &&
           read_number("/proc/sys/kernel/sched_rt_runtime_us", -1) >= 0;
}

/* In a job, its own cgroup; elsewhere that of slurmd, from which jobs descend. */
void check_realtime(struct exam *exam)
{
    pid_t pid = getenv("SLURMD_NODENAME") && getenv("SLURM_JOB_ID") ? getpid()
                                                                    : exam_find_process("slurmd");
    char membership[4096];

    if (pid && any_realtime(exam->policy) && is_throttled(exam->policy) &&
        procfs_read(membership, sizeof(membership), "/proc/%d/cgroup", pid) &&
        lacks_budget(membership))
        exam_find(exam, FAULT, "realtime",
                  "Write KernelGuard=lift, having read safety.md in the manual; or boot with "
                  "rt_group_sched=0, where the kernel has that.",
                  "the CPU cgroup of %s has no real-time budget",
                  pid == getpid() ? "this job" : "slurmd");
}

/* The guard has the highest. A daemon without them goes on, for the steps that are only watched. */
void check_rungs(struct exam *exam, pid_t guard)
{
    if (!exam->only_watches && task_is_roots(guard, "cosched-guard") &&
        !process_has_rung(PROCESS_GUARD, guard))
        exam_find(
            exam, FAULT, "realtime",
            "Give it CAP_SYS_NICE and a CPU cgroup with a real-time budget, and start it again.",
            "the kernel has refused real-time priority to coschedd, so only classes with "
            "Favored=none can run");
}

/* It is there from Linux 6.12, and only root can see whether it is switched off. */
static bool has_fair_server(void)
{
    bool any_on = false;
    glob_t found;

    bool seen = glob(FAIR_SERVERS, 0, NULL, &found) == 0;
    for (size_t i = 0; i < found.gl_pathc; i++)
        any_on |= read_number(found.gl_pathv[i], 1) != 0;
    globfree(&found);
    return procfs_kernel_is_at_least(6, 12, 0) && (any_on || !seen);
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

static void check_shrinking(struct exam *exam)
{
    struct problem problem;
    cpu_set_t fair_servers;
    bool sysctl;

    if (!strcmp(exam->policy->node.kernel_guard, "shrink") && geteuid() == 0 &&
        !throttle_find_knobs(&fair_servers, &sysctl, &problem))
        exam_find(exam, WARNING, "kernel-guard", "Mend that, or write KernelGuard=avoid.",
                  "KernelGuard=shrink cannot work: %s", problem.text);
}

void check_reserve(struct exam *exam)
{
    int64_t period_ns = read_number("/proc/sys/kernel/sched_rt_period_us", 1000000) * NS_PER_US;
    int64_t runtime_ns = read_number("/proc/sys/kernel/sched_rt_runtime_us", -1) * NS_PER_US;

    check_shrinking(exam);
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
        else if (most_in(class, NS_PER_S) > NS_PER_S - RESERVE_WINDOW_NS && has_fair_server())
            exam_find(exam, WARNING, "kernel-guard",
                      "Write KernelGuard=avoid, or write 0 to each " FAIR_SERVERS ".",
                      "the kernel's fair server, unless it is off, interrupts class %s",
                      class->name);
    }
}
