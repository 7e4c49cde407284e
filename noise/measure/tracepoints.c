#include "noise/measure/tracepoints.h"

#include "cosched/core/quantity.h"
#include "cosched/linux/procfs.h"
#include "cosched/linux/tracefs.h"

#include <glob.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define MAX_POINTS 32
#define BYTES_A_SECOND (1 << 20)
#define MOST_BYTES (64 << 20)
#define FIRST_NORMAL_PRIORITY 100
#define STATE_DEAD_OR_ZOMBIE 0x30

static struct point {
    int id;
    enum {
        POINT_SWITCH,
        POINT_DEVICE,
        POINT_SOFTIRQ,
        POINT_VECTOR,
        POINT_RETURN
    } kind;
    char name[32];
    int offset, priority_offset, state_offset; /* of the fields that we read */
} points[MAX_POINTS];
static int point_count;
static const char *folder;

struct tracer {
    const struct perf_event_mmap_page *page;
    uint64_t position;
};

/* What sample_type asks for, up to the tracepoint's own fields. */
struct sample {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t time;
    uint32_t size;
    char fields[];
};

static void add_points(const char *names, int kind, const char *field)
{
    char pattern[128];
    glob_t found = {0};

    snprintf(pattern, sizeof(pattern), "%s/%s/format", folder, names);
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc && point_count < MAX_POINTS; i++) {
        char text[4096];
        /* The kernel refuses to sample the end of irq_work, which sampling itself raises. */
        if (strstr(found.gl_pathv[i], "irq_work") ||
            !procfs_read(text, sizeof(text), "%s", found.gl_pathv[i]))
            continue;
        struct point *point = &points[point_count++];
        *point = (struct point){tracefs_id(text), kind, .offset = tracefs_offset(text, field),
                                .priority_offset = tracefs_offset(text, " prev_prio;"),
                                .state_offset = tracefs_offset(text, " prev_state;")};
        sscanf(text, "name: %31s", point->name);
        if (strstr(point->name, "_entry"))
            *strstr(point->name, "_entry") = '\0';
    }
    globfree(&found);
}

bool tracepoints_find(struct problem *problem)
{
    if (!(folder = tracefs_find(problem)))
        return false;
    add_points("sched/sched_switch", POINT_SWITCH, " prev_comm[");
    if (!point_count)
        return problem_set(problem, "cannot read the tracepoint sched_switch");
    add_points("irq/irq_handler_entry", POINT_DEVICE, " name;");
    add_points("irq/softirq_entry", POINT_SOFTIRQ, " vec;");
    add_points("irq/irq_handler_exit", POINT_RETURN, "");
    add_points("irq/softirq_exit", POINT_RETURN, "");
    add_points("irq_vectors/*_exit", POINT_RETURN, "");
    add_points("irq_vectors/*_entry", POINT_VECTOR, "");
    return true;
}

static int open_point(const struct point *point, int cpu)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_TRACEPOINT,
        .size = sizeof(attributes),
        .config = point->id,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_RAW | PERF_SAMPLE_REGS_USER,
        .sample_regs_user = 1, /* a kernel thread has none, which tells it from a process */
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC_RAW,
    };
    return (int)syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

struct tracer *tracer_start(int cpu, int64_t duration_ns, struct problem *problem)
{
    size_t size = BYTES_A_SECOND;
    int first_fd = open_point(&points[0], cpu);
    void *page = MAP_FAILED;

    while (size < MOST_BYTES && (int64_t)(size / BYTES_A_SECOND) <= duration_ns / NS_PER_S)
        size *= 2;
    /* Writable, so that the kernel stops when the buffer is full and does not wrap around. */
    if (first_fd >= 0)
        page = mmap(NULL, getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED, first_fd, 0);
    bool open = page != MAP_FAILED;
    for (int i = 1; open && i < point_count; i++) {
        int fd = open_point(&points[i], cpu);
        open = fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, first_fd) == 0;
    }
    struct tracer *tracer = open ? calloc(1, sizeof(*tracer)) : NULL;
    if (tracer)
        tracer->page = page;
    else
        problem_set(problem, "cannot trace CPU %d: %m", cpu);
    return tracer;
}

static uint32_t field(const struct sample *sample, int offset)
{
    uint32_t value;

    memcpy(&value, sample->fields + offset, sizeof(value));
    return value;
}

static void describe(const struct sample *sample, const struct point *point, struct event *event)
{
    static const char *const softirqs[] = {"HI",       "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
                                           "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU"};
    uint32_t value = field(sample, point->offset);

    *event = (struct event){point->kind == POINT_RETURN ? EVENT_RETURN : EVENT_INTERRUPT,
                            .raw_ns = (int64_t)sample->time};
    if (point->kind == POINT_SWITCH) {
        event->type = EVENT_SWITCH;
        event->pid = (int)sample->pid > 0 ? (int)sample->pid : 0;
        event->tid = (int)sample->tid > 0 ? (int)sample->tid : 0;
        /* A process that ends has lost its registers too, and is far more common. */
        event->in_kernel = !(field(sample, point->state_offset) & STATE_DEAD_OR_ZOMBIE) &&
                           !field(sample, (int)sample->size) &&
                           !field(sample, (int)sample->size + 4);
        event->realtime = (int)field(sample, point->priority_offset) < FIRST_NORMAL_PRIORITY;
        snprintf(event->name, sizeof(event->name), "%.16s", sample->fields + point->offset);
    } else if (point->kind == POINT_DEVICE) {
        snprintf(event->name, sizeof(event->name), "%s", sample->fields + (value & 0xffff));
    } else if (point->kind == POINT_SOFTIRQ) {
        snprintf(event->name, sizeof(event->name), "softirq %s",
                 value < sizeof(softirqs) / sizeof(*softirqs) ? softirqs[value] : "");
    } else {
        snprintf(event->name, sizeof(event->name), "%s", point->name);
    }
}

bool tracer_next(struct tracer *tracer, struct event *event)
{
    const struct perf_event_mmap_page *page = tracer->page;

    while (tracer->position < __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE)) {
        const struct sample *sample =
            (const void *)((const char *)page + page->data_offset + tracer->position);
        uint16_t id = 0;
        tracer->position += sample->header.size;
        if (sample->header.type == PERF_RECORD_SAMPLE)
            memcpy(&id, sample->fields, sizeof(id));
        for (int i = 0; i < point_count; i++) {
            if (points[i].id == id) {
                describe(sample, &points[i], event);
                return true;
            }
        }
    }
    return false;
}

bool tracer_overflowed(const struct tracer *tracer)
{
    return tracer->position + getpagesize() > tracer->page->data_size;
}
