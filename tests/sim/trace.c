/* The scheduler's events, in the place of cosched/linux/trace.c. */
#include "cosched/core/cpus.h"
#include "tests/sim/kernel.h"

#include <string.h>
#include <sys/eventfd.h>

#define ROOM 4096
#define KERNEL_ID_OFFSET 1000000 /* we are in a PID namespace */

static struct stream {
    int fd;
    cpu_set_t job_cpus;
    struct trace_event events[ROOM];
    size_t count;
    bool lost;
} streams[TRACE_STREAMS];

static int64_t tick_ns;

struct trace *trace_simulate(void)
{
    memset(streams, 0, sizeof(streams));
    for (int i = 0; i < TRACE_STREAMS; i++)
        streams[i].fd = eventfd(0, EFD_NONBLOCK);
    return (struct trace *)streams;
}

static struct trace_task describe(const struct sim_thread *thread)
{
    if (!thread)
        return (struct trace_task){0};
    struct trace_task task = {thread->tid + KERNEL_ID_OFFSET, thread->tid, thread->process,
                              .normal = !setting_is_realtime(thread->setting)};
    memcpy(task.name, thread->name, sizeof(task.name));
    return task;
}

void sim_trace(struct trace_event event, const struct sim_thread *running,
               const struct sim_thread *subject)
{
    struct stream *stream = &streams[event.kind < TRACE_TICK ? TRACE_LIVES : TRACE_QUEUES];

    event.at_ns = sim.now_ns;
    event.running = describe(running);
    event.subject = describe(subject);
    if (event.kind > TRACE_TICK)
        event.subject.tid = event.subject.process = 0;
    bool blocks = event.state == TRACE_BLOCKED && !event.running.normal;
    bool filtered = event.kind > TRACE_TICK && event.kind != TRACE_LOOPBACK &&
                    !event.subject.normal &&
                    !(event.kind == TRACE_SWITCH && (event.running.normal || blocks));
    if (!CPU_COUNT(&stream->job_cpus) || filtered)
        return;
    if (sim.loses_events || stream->count == ROOM)
        stream->lost = true;
    else
        stream->events[stream->count++] = event;
    if (event.urgent || (CPU_ISSET(event.cpu, &stream->job_cpus) &&
                         (event.kind == TRACE_BIRTH || event.kind == TRACE_WAKING || blocks)))
        eventfd_write(stream->fd, 1);
}

bool SIMULATED(trace_covers)(const struct trace *trace)
{
    return trace && !sim.untraced;
}

bool SIMULATED(trace_has_ticks)(const struct trace *trace)
{
    return trace && !sim.untraced;
}

void SIMULATED(trace_follow)(struct trace *trace, enum trace_stream stream, const cpu_set_t *cpus)
{
    (void)trace;
    streams[stream].job_cpus = sim.untraced ? (cpu_set_t){0} : *cpus;
    tick_ns = stream == TRACE_QUEUES ? sim.now_ns : tick_ns;
}

int SIMULATED(trace_fd)(const struct trace *trace, enum trace_stream stream)
{
    (void)trace;
    return streams[stream].fd;
}

/* Threads that share a CPU all run as much as the test says, so each is given one to be seen on. */
static void tick(void (*handle)(void *, const struct trace_event *), void *context)
{
    cpu_set_t taken = {0};
    int spare = sim.cpu_count;

    for (struct sim_thread *t = sim.threads; t < sim.threads + sim.thread_count; t++) {
        if (!t->alive || !t->step || t->blocked || (t->ticks_due += t->runs) < 1)
            continue;
        t->ticks_due--;
        int cpu = cpus_first(&t->cpus);
        cpu = CPU_ISSET(cpu, &taken) ? spare++ % CPU_SETSIZE : cpu;
        CPU_SET(cpu, &taken);
        handle(context, &(struct trace_event){tick_ns, TRACE_TICK, cpu,
                                              .running = {.tid = t->tid, t->process}});
    }
}

cpu_set_t SIMULATED(trace_read)(struct trace *trace, enum trace_stream which,
                                void (*handle)(void *, const struct trace_event *), void *context)
{
    struct stream *stream = &streams[which];
    cpu_set_t lost = {0};

    (void)trace;
    eventfd_read(stream->fd, &(eventfd_t){0});
    while (which == TRACE_QUEUES && tick_ns + TRACE_TICK_NS <= sim.now_ns) {
        tick_ns += TRACE_TICK_NS;
        if (!sim.has_no_ticks)
            tick(handle, context);
    }
    for (size_t i = 0; i < stream->count; i++)
        handle(context, &stream->events[i]);
    if (stream->lost)
        memset(&lost, 0xff, sizeof(lost));
    stream->count = stream->lost = 0;
    return lost;
}
