#include "cosched/linux/trace.h"

#include "cosched/core/cpus.h"
#include "cosched/linux/procfs.h"
#include "cosched/linux/trace_points.h"

#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#define LONGEST_RECORD 256
#define MOST_EVENTS 2048 /* at one reading, ticks aside */

/* A stream's buffers together, and the least and the most for one CPU. */
#define ALL_BYTES (2 << 20)
#define LEAST_BYTES (8 << 10)
#define MOST_BYTES (64 << 10)

struct cpu {
    int fds[TRACE_GROUPS];
    struct perf_event_mmap_page *buffers[TRACE_STREAMS];
};

struct trace {
    cpu_set_t covered[TRACE_STREAMS];
    cpu_set_t job_cpus[TRACE_STREAMS];
    cpu_set_t tickless;
    int epoll_fds[TRACE_STREAMS];
    int cpu_count; /* one over the last that is covered */
    struct cpu cpus[CPU_SETSIZE];
    struct trace_event events[MOST_EVENTS];
    size_t event_count;
};

static struct perf_event_mmap_page *map(int fd, int cpu_count, size_t factor)
{
    size_t size = MOST_BYTES * factor, page = getpagesize();

    while (size > LEAST_BYTES * factor && size > page && size * cpu_count > ALL_BYTES * factor)
        size /= 2;
    void *buffer = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return buffer == MAP_FAILED ? NULL : buffer;
}

static bool open_group(struct trace *trace, enum trace_group group, int number, int cpu_count)
{
    struct cpu *cpu = &trace->cpus[number];
    enum trace_stream stream = group == GROUP_LIVES ? TRACE_LIVES : TRACE_QUEUES;
    int fd = cpu->fds[group] = points_open_first(group, number);

    if (fd >= 0 && !cpu->buffers[stream])
        cpu->buffers[stream] = map(fd, cpu_count, stream == TRACE_LIVES ? 1 : 2);
    return fd >= 0 && cpu->buffers[stream] &&
           points_open_rest(group, number, fd,
                            cpu->fds[stream == TRACE_LIVES ? group : GROUP_ANY_CPU]);
}

struct trace *trace_open(struct problem *problem)
{
    struct trace *trace = calloc(1, sizeof(*trace));
    cpu_set_t online = procfs_online_cpus();
    struct cpus_text list;
    bool lives = trace, has_points = points_find(problem), queues = has_points;

    for (int cpu = 0; lives && cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, &online))
            continue;
        lives = open_group(trace, GROUP_LIVES, cpu, CPU_COUNT(&online));
        queues = queues && lives && open_group(trace, GROUP_ANY_CPU, cpu, CPU_COUNT(&online)) &&
                 open_group(trace, GROUP_JOB_CPU, cpu, CPU_COUNT(&online));
        trace->cpu_count = cpu + 1;
    }
    for (int stream = 0; lives && stream < TRACE_STREAMS; stream++)
        lives = (trace->epoll_fds[stream] = epoll_create1(EPOLL_CLOEXEC)) >= 0;
    if (!lives || queues != has_points)
        problem_set(problem, "perf_event_open: %m");
    else if (queues)
        *problem->text = '\0';
    if (!lives) {
        free(trace);
        return NULL;
    }
    if (procfs_read(list.text, sizeof(list.text), "/sys/devices/system/cpu/nohz_full"))
        cpus_add_list(&trace->tickless, list.text);
    trace->covered[TRACE_LIVES] = online;
    if (queues)
        trace->covered[TRACE_QUEUES] = online;
    return trace;
}

static void switch_group(const struct cpu *cpu, enum trace_group group, bool on)
{
    ioctl(cpu->fds[group], on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

static void listen_to(const struct trace *trace, enum trace_stream stream, int fd, bool on)
{
    epoll_ctl(trace->epoll_fds[stream], on ? EPOLL_CTL_ADD : EPOLL_CTL_DEL, fd,
              &(struct epoll_event){.events = EPOLLIN});
}

bool trace_covers(const struct trace *trace, enum trace_stream stream, const cpu_set_t *cpus)
{
    return trace && cpus_within(cpus, &trace->covered[stream]);
}

bool trace_has_ticks(const struct trace *trace, const cpu_set_t *cpus)
{
    return trace_covers(trace, TRACE_QUEUES, cpus) && !cpus_overlap(cpus, &trace->tickless);
}

void trace_follow(struct trace *trace, enum trace_stream stream, const cpu_set_t *job_cpus)
{
    cpu_set_t *before = &trace->job_cpus[stream];
    bool on = CPU_COUNT(job_cpus), was_on = CPU_COUNT(before);
    enum trace_group everywhere = stream == TRACE_LIVES ? GROUP_LIVES : GROUP_ANY_CPU;

    for (int i = 0; i < trace->cpu_count; i++) {
        const struct cpu *cpu = &trace->cpus[i];
        bool of_job = CPU_ISSET(i, job_cpus), changes = of_job != !!CPU_ISSET(i, before);
        if (!CPU_ISSET(i, &trace->covered[stream]))
            continue;
        if (on != was_on)
            switch_group(cpu, everywhere, on);
        if (stream == TRACE_QUEUES && changes)
            switch_group(cpu, GROUP_JOB_CPU, of_job);
        if (stream == TRACE_QUEUES ? on != was_on : changes)
            listen_to(trace, stream, cpu->fds[everywhere], stream == TRACE_QUEUES ? on : of_job);
    }
    *before = *job_cpus;
}

int trace_fd(const struct trace *trace, enum trace_stream stream)
{
    return trace->epoll_fds[stream];
}

/* A record may wrap around the buffer's end. */
static void copy_out(const struct perf_event_mmap_page *buffer, uint64_t position, char *to,
                     size_t size)
{
    const char *data = (const char *)buffer + buffer->data_offset;
    size_t start = position % buffer->data_size;
    size_t first = size < buffer->data_size - start ? size : buffer->data_size - start;

    memcpy(to, data + start, first);
    memcpy(to + first, data, size - first);
}

/* Returns false if anything is lost. */
static bool read_buffer(struct trace *trace, struct perf_event_mmap_page *buffer, int cpu,
                        void (*handle)(void *, const struct trace_event *), void *context)
{
    uint64_t head = __atomic_load_n(&buffer->data_head, __ATOMIC_ACQUIRE), tail = buffer->data_tail;
    union {
        struct perf_event_header header;
        int64_t words[LONGEST_RECORD / sizeof(int64_t)];
    } record;

    if (head == tail)
        return true;
    /* The kernel tells of a loss only once it has room again. */
    bool whole = head - tail + LONGEST_RECORD < buffer->data_size;
    for (; tail < head && trace->event_count < MOST_EVENTS; tail += record.header.size) {
        struct trace_event *event = &trace->events[trace->event_count];
        copy_out(buffer, tail, (char *)&record, sizeof(record.header));
        whole &= record.header.type != PERF_RECORD_LOST;
        if (record.header.size > sizeof(record))
            continue;
        copy_out(buffer, tail, (char *)&record, record.header.size);
        *event = (struct trace_event){.cpu = cpu};
        if (!points_decode(&record.header, event))
            continue;
        if (event->kind == TRACE_TICK)
            handle(context, event);
        else
            trace->event_count++;
    }
    __atomic_store_n(&buffer->data_tail, head, __ATOMIC_RELEASE);
    return whole && tail == head;
}

static int by_time(const void *a, const void *b)
{
    int64_t first = ((const struct trace_event *)a)->at_ns;
    int64_t second = ((const struct trace_event *)b)->at_ns;

    return (first > second) - (first < second);
}

cpu_set_t trace_read(struct trace *trace, enum trace_stream stream,
                     void (*handle)(void *context, const struct trace_event *), void *context)
{
    cpu_set_t lost = {0};

    trace->event_count = 0;
    /* The jobs' CPUs come first, in case there is more than we take. */
    for (int of_job = 1; of_job >= 0; of_job--)
        for (int cpu = 0; cpu < trace->cpu_count; cpu++)
            if (CPU_ISSET(cpu, &trace->covered[stream]) &&
                !!CPU_ISSET(cpu, &trace->job_cpus[stream]) == of_job &&
                !read_buffer(trace, trace->cpus[cpu].buffers[stream], cpu, handle, context))
                CPU_SET(cpu, &lost);
    qsort(trace->events, trace->event_count, sizeof(*trace->events), by_time);
    for (size_t i = 0; i < trace->event_count; i++)
        handle(context, &trace->events[i]);
    return lost;
}
