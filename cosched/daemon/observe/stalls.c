#include "cosched/daemon/observe/stalls.h"

#include "cosched/daemon/observe/origins.h"
#include "cosched/linux/disclosure.h"
#include "cosched/linux/procfs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_STALLS 4096 /* in one pass, which so takes a millisecond or two */
#define DEVICES 1024
#define STEAL_NS (5 * NS_PER_S - NS_PER_S / 2) /* on a large node, /proc/stat is dear */
#define STAT_BYTES (128 * (CPU_SETSIZE + 1))
#define STEAL_COLUMN 8

_Static_assert(OBSERVER_LAST_SYSTEM_UID == LAST_SYSTEM_UID, "one rule for whose names are shown");

bool stalls_start(struct facts *facts)
{
    struct stalls *stalls = &facts->stalls;

    stalls->all = calloc(MAX_STALLS, sizeof(*stalls->all));
    stalls->devices = calloc(DEVICES, sizeof(*stalls->devices));
    return stalls->all && stalls->devices;
}

/* An adapter's queues, or a kernel's threads for each CPU, are one cause. */
static void copy_stem(char *stem, size_t size, const char *name, const char *ends)
{
    size_t length = strcspn(name, ends);

    while (length > 1 && strchr("0123456789.-_", name[length - 1]))
        length--;
    snprintf(stem, size, "%.*s", (int)length, name);
}

static const char *name_device(struct stalls *stalls, unsigned number)
{
    struct device *device = &stalls->devices[number % DEVICES];
    char actions[64] = "";

    if (device->number != number || !*device->name) {
        procfs_read(actions, sizeof(actions), "/sys/kernel/irq/%u/actions", number);
        copy_stem(device->name, sizeof(device->name), *actions > ' ' ? actions : "device", "@,\n");
        device->number = number;
    }
    return device->name;
}

static void blame_interrupt(struct stalls *stalls, unsigned taker, struct stall *stall)
{
    static const char *const softirqs[] = {"tasklet", "timer", "network", "network",
                                           "block",   "block", "tasklet"};
    size_t size = sizeof(stall->name);

    stall->kind = taker == TAKER_TICK ? NOISE_TICK : NOISE_INTERRUPT;
    if (taker >= TAKER_DEVICE)
        snprintf(stall->name, size, "%s interrupts", name_device(stalls, taker - TAKER_DEVICE));
    else if (taker >= TAKER_SOFTIRQ)
        snprintf(stall->name, size, "%s softirqs",
                 softirqs[(taker - TAKER_SOFTIRQ) % (sizeof(softirqs) / sizeof(*softirqs))]);
    else
        strncpy(stall->name, taker == TAKER_TICK ? "timer tick" : "interrupts between CPUs", size);
}

static void blame(struct stall *stall, enum noise_kind kind, const char *name)
{
    stall->kind = kind;
    snprintf(stall->name, sizeof(stall->name), "%s", name);
}

/* Until systemd's fork runs a program, it is named for a descriptor's number, or in brackets. */
static bool is_program(const char *name)
{
    return *name != '(' && name[strspn(name, "0123456789")];
}

/* This is where a name that another user has chosen is held back. */
static void blame_task(struct facts *facts, unsigned ref, struct stall *stall)
{
    const struct observed_task *task = observer_task(&facts->observer, ref);
    const struct step *owner = facts_find_tag(facts, task->advice.group);
    const struct admission *terms = &stall->step->terms;
    bool is_kernels = !owner && task->of_kernel && task->is_kthread;
    struct finding found = owner || is_kernels ? (struct finding){0} : origins_find(facts, ref);
    enum noise_kind kind = found.origin ? found.origin->kind : NOISE_UNKNOWN;
    char name[OBSERVER_NAME_SIZE] = "";

    memcpy(name, task->name, sizeof(name) - 1);
    if (is_kernels) {
        stall->kind = NOISE_KERNEL_THREAD;
        copy_stem(stall->name, sizeof(stall->name), name, "/:");
    } else if (terms->membership.injector && task->process == terms->membership.injector) {
        blame(stall, NOISE_PROCESS, "injected noise");
    } else if (owner ? owner->terms.job_id == terms->job_id
                     : found.is_sure && kind == NOISE_JOB && found.job_id == terms->job_id) {
        blame(stall, NOISE_HELPER, name);
    } else if (owner || kind == NOISE_JOB) {
        blame(stall, NOISE_JOB, "another job");
    } else if (found.origin ? kind == NOISE_USER || task->account != ACCOUNT_SYSTEMS
                            : task->process < 0) {
        blame(stall, NOISE_USER, "another user");
    } else if (found.origin) {
        blame(stall, kind,
              found.is_sure && kind != NOISE_KERNEL_THREAD && is_program(name) ? name : "");
        stall->origin = found.origin;
    }
}

static struct party find_party(const struct facts *facts, const struct step *step, unsigned ref)
{
    const struct observed_task *task = observer_task(&facts->observer, ref);
    struct member member = facts->owners[ref];

    if (member.step == step && member.thread->id == task->id)
        return (struct party){.thread = member.thread};
    return (struct party){.is_rank = task->advice.group == step->tag &&
                                     (task->advice.is_rank || observed_seems_busy(task))};
}

static void take(struct facts *facts, const struct observed_stall *entry)
{
    const struct step *step = facts_find_tag(facts, entry->group);
    const struct observed_task *task = observer_task(&facts->observer, entry->taker);

    if (!step || !observer_task(&facts->observer, entry->victim))
        return;
    struct stall *stall = &facts->stalls.all[facts->stalls.count++];
    *stall = (struct stall){step,
                            find_party(facts, step, entry->victim),
                            .from_ns = entry->from_ns,
                            entry->length_ns,
                            entry->briefs,
                            entry->is_realtime};
    if (!task) {
        blame_interrupt(&facts->stalls, entry->taker, stall);
    } else if (task->id == entry->taker_id) {
        stall->taker = find_party(facts, step, entry->taker);
        blame_task(facts, entry->taker, stall);
    }
}

void stalls_read(struct facts *facts)
{
    static struct observed_stall entries[OBSERVER_STALLS];
    struct stalls *stalls = &facts->stalls;
    struct observer *observer = &facts->observer;

    if (facts->agenda.reads_stalls)
        stalls->cpus_left = observer->cpu_count;
    for (size_t i = 0; facts->agenda.reads_stalls && i < facts->step_count; i++)
        facts->steps[i]->unenrolled_ns += __atomic_exchange_n(
            &observer->node->unenrolled_ns[facts->steps[i]->slot], 0, __ATOMIC_RELAXED);
    for (; stalls->cpus_left && stalls->count + OBSERVER_STALLS <= MAX_STALLS;
         stalls->cpus_left--) {
        stalls->cpu = (stalls->cpu + 1) % observer->cpu_count;
        size_t count = observer_take_stalls(observer, stalls->cpu, entries);
        for (size_t i = 0; i < count; i++)
            take(facts, &entries[i]);
    }
}

/* Of those CPUs, since the node started. The lines are "cpuN" and then times, in clock ticks. */
static int64_t add_up_steal(const char *text, const cpu_set_t *cpus)
{
    int64_t ticks = 0;

    for (char *at = (char *)text; (at = strstr(at, "\ncpu"));) {
        unsigned long cpu = strtoul(at + strlen("\ncpu"), &at, 10);
        int64_t value = 0;
        for (int column = 0; column < STEAL_COLUMN; column++)
            value = strtoll(at, &at, 10);
        ticks += !cpus || (cpu < CPU_SETSIZE && CPU_ISSET(cpu, cpus)) ? value : 0;
    }
    return ticks * (NS_PER_S / sysconf(_SC_CLK_TCK));
}

void stalls_read_steal(struct facts *facts)
{
    struct stalls *stalls = &facts->stalls;
    bool is_due = false;

    FOR_EACH_STEP (step, facts)
        is_due |= facts->agenda.audits ? facts->now_ns >= step->steal_read_ns + STEAL_NS
                                       : step->steal_read_ns > 0;
    char *text = is_due && !stalls->has_no_steal ? malloc(STAT_BYTES) : NULL;
    if (!text)
        return;
    stalls->has_no_steal =
        !procfs_read(text, STAT_BYTES, "/proc/stat") || !add_up_steal(text, NULL);
    for (size_t i = 0; !stalls->has_no_steal && i < facts->step_count; i++) {
        struct step *step = facts->steps[i];
        int64_t total_ns = add_up_steal(text, &step->terms.cpus);
        step->stolen_ns += step->steal_read_ns ? ns_most(total_ns - step->steal_total_ns, 0) : 0;
        step->steal_total_ns = total_ns;
        step->steal_read_ns = facts->now_ns;
    }
    free(text);
}
