/*
 * The observer's real accounts, on simulated events. This stands in for scheduler.bpf.c, maps.c and
 * cosched-attach.
 */
#include "cosched/observer/observer.h"

#include "cosched/observer/rest.h"
#include "cosched/orders/orders.h"
#include "tests/sim/kernel.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#define LOADING_US 50000
#define RING_HEADER_BYTES 8
#define RING_ROOM (OBSERVER_RING_BYTES / (RING_HEADER_BYTES + sizeof(struct observer_event)))
#define NICE_0 120

/* NULL while there is no reader. They are unmapped then, so that a stale pointer crashes. */
static struct maps {
    struct observed_node node;
    struct observed_task tasks[OBSERVER_TASKS];
    struct observed_stalls stalls[OBSERVER_CPUS];
    struct observer_event ring[RING_ROOM];
    size_t produced, consumed;
    int events_fd;
    bool is_readable;
} * maps;

/* Where the event happens. */
static int present_cpu;
static const struct sim_thread *present_thread;

#define APART static

static struct observed_node *the_node(void)
{
    return &maps->node;
}

static struct observed_task *task_at(__u32 ref)
{
    return ref - 1 < OBSERVER_TASKS ? &maps->tasks[ref - 1] : NULL;
}

static __s64 now_ns(void)
{
    return sim.now_ns;
}

static __u32 this_cpu(void)
{
    return present_cpu;
}

static struct observed_stalls *stalls_here(void)
{
    return &maps->stalls[present_cpu];
}

static __u32 current_uid(void)
{
    return present_thread ? present_thread->uid : 0;
}

static bool current_is_kthread(void)
{
    return present_thread && present_thread->parent == 1 && *present_thread->name == 'k';
}

static __u64 current_ids(const struct observed_node *node)
{
    (void)node;
    return present_thread ? (__u64)present_thread->process << 32 | present_thread->tid : 0;
}

static void make_readable(void)
{
    if (!maps->is_readable)
        maps->is_readable = !eventfd_write(maps->events_fd, 1);
}

void trace_note_poll(void)
{
    if (maps && maps->produced != maps->consumed)
        make_readable();
}

/* What has filled a ring has woken its reader, so a lost event does that here. */
static bool ring_send(struct observer_event *event, bool wakes)
{
    bool fits = !sim.ring_is_full && maps->produced - maps->consumed < RING_ROOM;

    if (fits)
        maps->ring[maps->produced++ % RING_ROOM] = *event;
    if (wakes) {
        make_readable();
        kernel_note_news();
    }
    return fits;
}

#include "cosched/observer/accounts.h"

/* Whether the program runs for this event. */
static bool begin(int cpu, const struct sim_thread *running, enum sim_skip kind)
{
    present_cpu = cpu;
    present_thread = running;
    return maps && sim.is_observed && !(sim.skips & kind);
}

static bool begin_unless_resting(int cpu, const struct sim_thread *running, enum sim_skip kind)
{
    return begin(cpu, running, kind) &&
           (!maps->node.rests || (sim.rests_by_half && kind != SKIP_NOTHING));
}

static __s32 id_of(const struct sim_thread *thread)
{
    return !thread ? 0 : sim.in_first_namespace ? thread->tid : thread->outer_id;
}

static struct sighting sight(const struct sim_thread *thread)
{
    struct sighting seen = {id_of(thread), .priority = NICE_0};

    if (!thread)
        return seen;
    seen.priority = setting_is_realtime(thread->setting)
                        ? OBSERVER_FIRST_NORMAL - 1 - thread->setting.priority
                        : NICE_0 + thread->setting.nice;
    memcpy(seen.name, thread->name, sizeof(seen.name));
    return seen;
}

void trace_switch(int cpu, const struct sim_thread *last, const struct sim_thread *next)
{
    if (!begin_unless_resting(cpu, last, SKIP_SWITCHES))
        return;
    struct sighting leaver = sight(last), enterer = sight(next);
    on_switch(the_node(), &leaver, last ? last->state : OBSERVED_WAITING, &enterer);
}

void trace_waking(int cpu, enum observed_source source, const struct sim_thread *thread)
{
    if (!begin_unless_resting(cpu, NULL, SKIP_WAKEUPS))
        return;
    struct observed_cpu *here = cpu_at(the_node(), cpu);
    source = maps->node.rests ? WOKEN_BY_TASK : source;
    here->in_timer = source == WOKEN_BY_TIMER;
    here->in_interrupt = source == WOKEN_BY_DEVICE;
    here->in_softirq = source == WOKEN_BY_NETWORK;
    here->softirq_source = source;
    on_waking(the_node(), id_of(thread));
    here->in_timer = here->in_interrupt = here->in_softirq = false;
}

void trace_wakeup(const struct sim_thread *thread)
{
    struct sighting seen = sight(thread);

    if (begin_unless_resting(thread->cpu, NULL, SKIP_WAKEUPS))
        on_wakeup(the_node(), &seen, thread->cpu);
}

void trace_migration(const struct sim_thread *thread)
{
    if (begin_unless_resting(thread->cpu, NULL, SKIP_WAKEUPS))
        on_migration(the_node(), id_of(thread), thread->cpu);
}

void trace_tick(int cpu, const struct sim_thread *running)
{
    if (begin_unless_resting(cpu, running, SKIP_NOTHING))
        on_tick(the_node(), id_of(running));
}

void sim_take_interrupt(int cpu, unsigned taker, int64_t length_ns)
{
    if (!begin_unless_resting(cpu, NULL, SKIP_NOTHING))
        return;
    sim.now_ns -= length_ns;
    on_interrupt(cpu_at(the_node(), cpu), taker);
    sim.now_ns += length_ns;
    on_interrupt_end(the_node(), cpu_at(the_node(), cpu));
}

void trace_birth(const struct sim_thread *maker, const struct sim_thread *born)
{
    if (begin(maker->cpu, maker, SKIP_BIRTHS))
        on_birth(the_node(), id_of(maker), id_of(born), born->tid != born->process);
    if (begin(maker->cpu, maker, SKIP_NOTHING))
        on_fork(id_of(maker));
}

void trace_cgroup_move(const struct sim_thread *thread)
{
    if (begin(thread->cpu, NULL, SKIP_CGROUP_MOVES))
        on_cgroup_move(id_of(thread));
}

void trace_exec(const struct sim_thread *thread, const struct sim_thread *before)
{
    if (begin(thread->cpu, thread, SKIP_NOTHING))
        on_exec(the_node(), id_of(thread), id_of(before));
}

void trace_change(enum observer_event_kind kind, const struct sim_thread *thread)
{
    if (begin(thread->cpu, thread, SKIP_NOTHING))
        on_change(the_node(), kind, id_of(thread), thread->tid == thread->process);
}

void trace_wait(const struct sim_thread *waiter, const struct sim_thread *awaited)
{
    if (begin(waiter->cpu, waiter, SKIP_QUESTIONS))
        on_question(the_node(), id_of(awaited));
}

const struct observed_node *sim_observed(void)
{
    return maps ? &maps->node : NULL;
}

void trace_unmap(void)
{
    if (maps)
        munmap(maps, sizeof(*maps));
    maps = NULL;
}

bool SIMULATED(observer_open)(struct observer *observer, const int fds[OBSERVER_MAPS])
{
    trace_unmap();
    maps = mmap(NULL, sizeof(*maps), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    maps->events_fd = fds[NEWS_FD_EVENTS];
    maps->node.namespace_inode = !sim.in_first_namespace;
    maps->node.reader = sim_find(0)->tid;
    *observer = (struct observer){&maps->node,
                                  maps->tasks,
                                  maps->stalls,
                                  sim.cpu_count,
                                  4 * NS_PER_MS,
                                  .events_fd = maps->events_fd,
                                  open("/proc/loadavg", O_RDONLY)};
    for (int cpu = 0; sim.tickless && cpu < sim.cpu_count; cpu++)
        CPU_SET(cpu, &observer->tickless);
    close(fds[NEWS_FD_NODE]);
    close(fds[NEWS_FD_TASKS]);
    close(fds[NEWS_FD_STALLS]);
    return true;
}

void SIMULATED(observer_close)(struct observer *observer)
{
    trace_unmap();
    close(observer->events_fd);
    close(observer->loadavg_fd);
    *observer = (struct observer){0};
}

bool SIMULATED(observer_next)(struct observer *observer, struct observer_event *event)
{
    bool any = maps->consumed != maps->produced;

    if (any)
        *event = maps->ring[maps->consumed++ % RING_ROOM];
    if (maps->consumed == maps->produced && maps->is_readable)
        maps->is_readable = eventfd_read(observer->events_fd, &(eventfd_t){0});
    return any;
}

void trace_attach(int clerk_fd)
{
    struct news news = {.kind = NEWS_OBSERVER};
    int fds[NEWS_MAX_FDS];

    usleep(LOADING_US);
    if (sim.obstacle) {
        problem_set(&news.observer.failure, "%s", sim.obstacle);
        news_send(clerk_fd, &news, NULL, 0);
        return;
    }
    sim.is_observed = true;
    for (int i = 0; i < NEWS_MAX_FDS; i++)
        fds[i] = eventfd(0, EFD_NONBLOCK);
    news_send(clerk_fd, &news, fds, NEWS_MAX_FDS);
    for (int i = 0; i < NEWS_MAX_FDS; i++)
        close(fds[i]);
    for (bool rests; poll(&(struct pollfd){clerk_fd, POLLIN, 0}, 1, -1) > 0 &&
                     recv(clerk_fd, &rests, 1, MSG_DONTWAIT) == 1 && maps;
         maps->node.rests = rests)
        if (!rests)
            rest_forget_states(&maps->node, maps->tasks, sim.now_ns);
    pause();
}
