#include "cosched/linux/trace_points.h"

#include "cosched/linux/clock.h"
#include "cosched/linux/procfs.h"
#include "cosched/linux/program.h"
#include "cosched/linux/tracefs.h"

#include <stddef.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FIRST_NORMAL_PRIORITY 100 /* nice -20 */
#define IN_SOFTIRQ 0x10
#define STATE_ANY 0xff
#define STATE_BLOCKED 2

enum point {
    POINT_NEWBORN,
    POINT_TIMER,
    POINT_WAKING,
    POINT_WAKEUP,
    POINT_MIGRATE,
    POINT_SWITCH,
    POINT_PACKET,
    POINTS
};

enum field {
    FIELD_ID,
    FIELD_CPU,
    FIELD_NAME,
    FIELD_PRIORITY,
    FIELD_OWN_NAME,
    FIELD_OWN_PRIORITY,
    FIELD_OWN_STATE,
    FIELDS
};

static const struct {
    const char *name, *fields[FIELDS];
} points[POINTS] = {
    [POINT_NEWBORN] = {.name = "sched/sched_wakeup_new"},
    [POINT_TIMER] = {.name = "timer/hrtimer_expire_entry"},
    [POINT_WAKING] = {"sched/sched_waking", {" pid;", NULL, " comm[", " prio;"}},
    [POINT_WAKEUP] = {"sched/sched_wakeup", {" pid;", " target_cpu;", " comm[", " prio;"}},
    [POINT_MIGRATE] = {"sched/sched_migrate_task", {" pid;", " dest_cpu;"}},
    [POINT_SWITCH] = {"sched/sched_switch",
                      {" next_pid;", NULL, " next_comm[", " next_prio;", " prev_comm[",
                       " prev_prio;", " prev_state;"}},
    [POINT_PACKET] = {.name = "net/netif_rx"},
};

static struct {
    int id, offsets[FIELDS];
} layouts[POINTS];

static bool have_points;

/* Before Linux 6.5, interrupts leave their network and timer work to a runnable ksoftirqd. */
static bool needs_ksoftirqd;

#define KSOFTIRQD "comm ~ \"ksoftirqd/*\""
#define JOB_BLOCKS "(prev_prio >= 58 && prev_prio < 100 && prev_state & 2)"
#define IN_A_TASK "!(common_flags & 0x18)"
#define PACKET_FOR_A_DAEMON "(!(common_flags & 8) && !(comm ~ \"*/*\") && !(comm ~ \"rcu*\"))"

/* The kernel applies the filters, so real-time threads that wake each other leave no record. */
static const struct request {
    enum trace_group group;
    enum point point;
    bool readable; /* each record makes the buffer so */
    const char *filter, *filter_with_ksoftirqd;
} requests[] = {
    {GROUP_LIVES, POINT_NEWBORN, .readable = true},
    {GROUP_ANY_CPU, POINT_WAKEUP, false, "prio > 100", "prio > 100 && !(" KSOFTIRQD ")"},
    {GROUP_ANY_CPU, POINT_WAKEUP, true, "prio == 100", "prio == 100 || " KSOFTIRQD},
    {GROUP_JOB_CPU, POINT_TIMER, .readable = false},
    {GROUP_JOB_CPU, POINT_MIGRATE, .filter = "prio >= 100"},
    {GROUP_JOB_CPU, POINT_PACKET, .filter = "name == \"lo\""},
    {GROUP_JOB_CPU, POINT_WAKING, true,
     .filter = "prio >= 100 && (" IN_A_TASK " || " PACKET_FOR_A_DAEMON ")"},
    {GROUP_JOB_CPU, POINT_SWITCH, true, .filter = JOB_BLOCKS},
    {GROUP_JOB_CPU, POINT_SWITCH,
     .filter = "!" JOB_BLOCKS
               " && ((prev_prio >= 100 && prev_pid != 0) || (next_prio >= 100 && next_pid != 0))"},
};

static void fail(const char *text)
{
    _exit(write(STDOUT_FILENO, text, strlen(text)) < 0 ? 2 : 1);
}

/* In a child, which may mount what it needs. */
static void print_layouts(const void *unused)
{
    struct problem problem;
    const char *folder = tracefs_find(&problem);
    char format[4096];

    (void)unused;
    if (!folder)
        fail(problem.text);
    for (int i = 0; i < POINTS; i++) {
        bool known = procfs_read(format, sizeof(format), "%s/%s/format", folder, points[i].name) &&
                     (layouts[i].id = tracefs_id(format));
        for (int j = 0; known && j < FIELDS; j++)
            if (points[i].fields[j])
                known = (layouts[i].offsets[j] = tracefs_offset(format, points[i].fields[j]));
        if (!known) {
            problem_set(&problem, "cannot read the tracepoint %s", points[i].name);
            fail(problem.text);
        }
    }
    _exit(write(STDOUT_FILENO, layouts, sizeof(layouts)) < 0);
}

bool points_find(struct problem *problem)
{
    union {
        char layouts[sizeof(layouts) + 1];
        struct problem problem;
    } answer;

    needs_ksoftirqd = !procfs_kernel_is_at_least(6, 5);
    have_points =
        program_run((struct program){"/proc/self/exe", .execute = print_layouts},
                    (struct exchange){STDOUT_FILENO, -1, .output = &answer, sizeof(answer)},
                    problem) == sizeof(layouts);
    memcpy(layouts, &answer, sizeof(layouts));
    return have_points;
}

static int open_event(struct perf_event_attr wanted, int cpu, int first_fd)
{
    wanted.size = sizeof(wanted);
    wanted.use_clockid = true;
    wanted.clockid = CLOCK_MONOTONIC;
    return (int)syscall(SYS_perf_event_open, &wanted, -1, cpu, first_fd, PERF_FLAG_FD_CLOEXEC);
}

int points_open_first(enum trace_group group, int cpu)
{
    bool lives = group == GROUP_LIVES;

    /* Without the tracepoint of births, any record must make their buffer readable. */
    return open_event((struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                               .config = PERF_COUNT_SW_DUMMY,
                                               .sample_type = PERF_SAMPLE_TIME,
                                               .sample_id_all = lives,
                                               .disabled = true,
                                               .task = lives,
                                               .comm = lives,
                                               .comm_exec = lives,
                                               .watermark = !have_points,
                                               .wakeup_watermark = !have_points},
                      cpu, -1);
}

static bool open_request(const struct request *request, int cpu, int first_fd, int buffer_fd)
{
    struct perf_event_attr wanted = {.type = PERF_TYPE_TRACEPOINT,
                                     .config = layouts[request->point].id,
                                     .sample_period = 1,
                                     .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
                                     .wakeup_events = request->readable};
    const char *filter = needs_ksoftirqd && request->filter_with_ksoftirqd
                             ? request->filter_with_ksoftirqd
                             : request->filter;
    struct timespec tick;

    /* Riding on the timers that there are adds no interrupt. */
    if (request->point == POINT_TIMER && clock_getres(CLOCK_MONOTONIC_COARSE, &tick) == 0)
        wanted.sample_period = (TRACE_TICK_NS + tick.tv_nsec / 2) / tick.tv_nsec;
    if (request->point == POINT_NEWBORN)
        wanted.sample_type = 0;
    else if (request->point != POINT_TIMER)
        wanted.sample_type |= PERF_SAMPLE_RAW;
    int fd = open_event(wanted, cpu, first_fd);
    return fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, buffer_fd) == 0 &&
           (!filter || ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter) == 0);
}

bool points_open_rest(enum trace_group group, int cpu, int first_fd, int buffer_fd)
{
    for (size_t i = 0; have_points && i < sizeof(requests) / sizeof(*requests); i++)
        if (requests[i].group == group && !open_request(&requests[i], cpu, first_fd, buffer_fd))
            return false;
    return true;
}

/* What sample_type asks for. Each tracepoint's fields start with these three. */
struct sample {
    struct perf_event_header header;
    pid_t process, tid;
    int64_t at_ns;
    uint32_t size;
    uint16_t point;
    uint8_t flags;
    pid_t id;
};

static const char *field(const struct sample *sample, enum point point, enum field name)
{
    return (const char *)sample + offsetof(struct sample, point) + layouts[point].offsets[name];
}

static int32_t number(const struct sample *sample, enum point point, enum field name)
{
    int32_t value;

    memcpy(&value, field(sample, point, name), sizeof(value));
    return value;
}

static void decode_switch(const struct sample *sample, struct trace_event *event)
{
    int64_t state;

    memcpy(&state, field(sample, POINT_SWITCH, FIELD_OWN_STATE), sizeof(state));
    memcpy(event->running.name, field(sample, POINT_SWITCH, FIELD_OWN_NAME), TRACE_NAME_SIZE - 1);
    event->running.normal =
        sample->id && number(sample, POINT_SWITCH, FIELD_OWN_PRIORITY) >= FIRST_NORMAL_PRIORITY;
    event->state = !(state & STATE_ANY)    ? TRACE_RUNNABLE
                   : state & STATE_BLOCKED ? TRACE_BLOCKED
                                           : TRACE_ASLEEP;
}

static bool decode_sample(const struct sample *sample, struct trace_event *event)
{
    static const enum trace_kind kinds[POINTS] = {[POINT_WAKING] = TRACE_WAKING,
                                                  [POINT_WAKEUP] = TRACE_QUEUED,
                                                  [POINT_MIGRATE] = TRACE_QUEUED,
                                                  [POINT_SWITCH] = TRACE_SWITCH,
                                                  [POINT_PACKET] = TRACE_LOOPBACK};
    struct trace_task *subject = &event->subject;
    enum point point = POINT_WAKING;

    if (sample->header.size < offsetof(struct sample, size))
        return false;
    event->at_ns = sample->at_ns;
    event->kind = TRACE_TICK;
    event->running.tid = sample->tid > 0 ? sample->tid : 0;
    event->running.process = sample->process > 0 ? sample->process : 0;
    if (sample->header.size == offsetof(struct sample, size))
        return true;

    while (point < POINT_PACKET && layouts[point].id != sample->point)
        point++;
    event->kind = kinds[point];
    event->running.id = sample->id;
    event->by_packet = sample->flags & IN_SOFTIRQ;
    if (points[point].fields[FIELD_ID])
        subject->id = number(sample, point, FIELD_ID);
    if (points[point].fields[FIELD_CPU])
        event->cpu = number(sample, point, FIELD_CPU);
    if (points[point].fields[FIELD_NAME]) {
        int priority = number(sample, point, FIELD_PRIORITY);
        memcpy(subject->name, field(sample, point, FIELD_NAME), TRACE_NAME_SIZE - 1);
        subject->normal = subject->id && priority >= FIRST_NORMAL_PRIORITY;
        event->urgent =
            (priority == FIRST_NORMAL_PRIORITY && !strncmp(subject->name, "kworker/", 8)) ||
            (needs_ksoftirqd && !strncmp(subject->name, "ksoftirqd/", 10));
    }
    if (point == POINT_SWITCH)
        decode_switch(sample, event);
    return event->cpu >= 0 && event->cpu < CPU_SETSIZE;
}

bool points_decode(const struct perf_event_header *record, struct trace_event *event)
{
    const pid_t *ids = (const pid_t *)(record + 1);

    if (record->type == PERF_RECORD_SAMPLE)
        return decode_sample((const struct sample *)record, event);
    memcpy(&event->at_ns, (const char *)record + record->size - sizeof(int64_t), sizeof(int64_t));
    if (record->type == PERF_RECORD_COMM) {
        event->kind = record->misc & PERF_RECORD_MISC_COMM_EXEC ? TRACE_EXEC : TRACE_RENAME;
        event->subject = (struct trace_task){.process = ids[0], .tid = ids[1]};
    } else if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT) {
        event->kind = record->type == PERF_RECORD_FORK ? TRACE_BIRTH : TRACE_EXIT;
        event->subject = (struct trace_task){.process = ids[0], .tid = ids[2]};
        event->running = (struct trace_task){.process = ids[1], .tid = ids[3]};
    }
    return event->subject.tid > 0;
}
