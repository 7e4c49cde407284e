/* Starts our processes on the simulated node, and plays Slurm, its plugin and the library. */
#include "cosched/admit/admit.h"
#include "cosched/clerk/clerk.h"
#include "cosched/core/cpus.h"
#include "cosched/daemon/life.h"
#include "cosched/daemon/loop.h"
#include "cosched/guard/watch.h"
#include "cosched/linux/process.h"
#include "cosched/linux/program.h"
#include "tests/sim/kernel.h"

#include <assert.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define NOBODY 65534
#define PATIENCE_MS 30000

static struct node node;
static struct policy *policy;
static struct kernel_wiring wiring;
static struct ucred peer; /* of the next connection */
static struct sockaddr_un address;
static socklen_t address_size;
static int listen_fd, signal_fd;

/* A killed process frees nothing. */
__attribute__((visibility("default"))) int __lsan_is_turned_off(void)
{
    return 1;
}

static void run_guard(void)
{
    process_assume(PROCESS_GUARD);
    guard_watch(node.acts.journal, sim.ours[SIM_DAEMON]->tid, wiring.lease_fd, wiring.lifeline_fd);
}

static void run_daemon(void)
{
    process_assume(PROCESS_DAEMON);
    if (!node_start(&node, false))
        abort();
    life_finish(&node, loop_run(&node, server_create(&node.facts, listen_fd), signal_fd, false) !=
                           LOOP_CHILD_LOST);
}

static void run_clerk(void)
{
    process_assume(PROCESS_CLERK);
    clerk_work(node.acts.journal, "", wiring.clerk_fd, -1);
}

static void pair(int *one, int *other)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) < 0)
        abort();
    *one = ends[0];
    *other = ends[1];
}

void sim_start_daemon(void)
{
    struct journal *previous = node.acts.journal;

    journal_close((struct journal *)node.facts.previous);
    node = (struct node){.acts.journal = mmap(NULL, sizeof(struct journal), PROT_READ | PROT_WRITE,
                                              MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)};
    life_recover(&node, previous);
    wiring = (struct kernel_wiring){.lease_fd = eventfd(0, EFD_NONBLOCK)};
    pair(&wiring.lifeline_fd, &node.acts.helpers.lifeline_fd);
    pair(&wiring.signal_fd, &signal_fd);
    pair(&wiring.clerk_fd, &node.acts.helpers.clerk_fd);
    node.acts.helpers.spare_fd = dup(signal_fd);

    /* The kernel makes up an address, which is in no file system. */
    address = (struct sockaddr_un){.sun_family = AF_UNIX};
    address_size = sizeof(address);
    listen_fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0);
    if (bind(listen_fd, (struct sockaddr *)&address, sizeof(sa_family_t)) || listen(listen_fd, 8) ||
        getsockname(listen_fd, (struct sockaddr *)&address, &address_size))
        abort();

    kernel_start((void (*const[])(void)){run_guard, run_daemon, run_clerk}, wiring);
    node.acts.helpers.guard = sim.ours[SIM_GUARD]->tid;
    node.acts.helpers.clerk = sim.ours[SIM_CLERK]->tid;
    sim_run(NS_PER_MS);
}

void sim_boot(int cpu_count, const char *text)
{
    struct problem problem;

    if (geteuid() == 0 && setuid(NOBODY) < 0)
        abort();
    for (int fd = STDERR_FILENO + 1; fd < 1024; fd++)
        close(fd);
    files_reset();
    trace_unmap();
    journal_close(node.acts.journal);
    node.acts.journal = NULL;
    policy_free(policy);
    policy = policy_parse("policy", text, strlen(text), &problem);
    assert(policy);

    memset(&sim, 0, sizeof(sim));
    sim.now_ns = 1000 * NS_PER_S;
    sim.offset_ns = 1700000000 * NS_PER_S;
    sim.cpu_count = cpu_count;
    sim.id_count = SIM_MAX_THREADS;
    sim.last_id = SIM_FIRST_ID;
    for (int call = 0; call < CALL_KINDS; call++)
        sim.cost_ns[call] = call == CALL_SET_LEVEL || call == CALL_OPEN ? 2000 : 1000;
    threads_reset();
    scheduler_reset();
    sim_start_daemon();
}

struct sim_step *sim_launch(const char *class_name, int first_cpu, int tasks)
{
    struct sim_step *step = &sim.steps[sim.step_count];
    struct problem problem;

    *step = (struct sim_step){.join = {.job_id = ++sim.step_count, .uid = SIM_USER},
                              .class = policy_find(policy, class_name, &problem)->class,
                              sim_fork(NULL, "slurmstepd"),
                              .task_count = tasks,
                              .weight = 100};
    step->stepd->step = step;
    step->stepd->task = -1;
    for (int i = 0; i < tasks; i++) {
        struct sim_thread *task = step->tasks[i] = sim_fork(step->stepd, "rank");
        task->uid = SIM_USER;
        task->task = i;
        task->cpus = cpus_of_one(first_cpu + i);
        CPU_SET(first_cpu + i, &step->join.cpus);
        sim_sleep(task);
    }
    return step;
}

const char *sim_told(struct sim_step *step)
{
    static union {
        struct wire_noise noise;
        struct wire_word word;
        struct wire_joined joined;
        struct wire_tally tally;
        struct wire_details details;
    } message;

    while (wire_receive(step->daemon, &message, sizeof(message)) == 0) {
        size_t used = strlen(step->told);
        step->admitted |= message.word.header.type == WIRE_JOINED;
        step->refused |= message.word.header.type == WIRE_REFUSED;
        if (message.word.header.type == WIRE_TALLY)
            step->join.tally = message.tally;
        else if (message.word.header.type == WIRE_NOISE)
            step->noise = message.noise;
        else if (message.word.header.type == WIRE_DETAILS)
            step->join.details = message.details;
        else if (message.word.header.type != WIRE_JOINED)
            snprintf(step->told + used, sizeof(step->told) - used, "%s\n", message.word.text);
    }
    return step->told;
}

void sim_join(struct sim_step *step, uint32_t flags)
{
    static struct news news;
    struct wire_join *join = &step->join;
    struct problem problem;
    int fd;

    news = (struct news){NEWS_ADMITTED, .admission = {join->job_id, join->step_id, join->uid, flags,
                                                      .class = step->class, .policy = policy->node,
                                                      join->tally, join->details}};
    procfs_read(join->cgroups, sizeof(join->cgroups), "/proc/%d/cgroup", step->tasks[0]->tid);
    if (!describe_step(join, step->stepd->tid, &news.admission, &problem))
        abort();
    pair(&step->daemon, &fd);
    fcntl(step->daemon, F_SETFL, O_NONBLOCK);
    news_send(wiring.clerk_fd, &news, &fd, 1);
    close(fd);

    step->admitted = step->refused = false;
    for (int ms = 0; ms < PATIENCE_MS && !step->admitted && !step->refused; ms++) {
        sim_run(NS_PER_MS);
        sim_told(step);
    }
    if (step->noise.header.magic)
        wire_send(step->daemon, &step->noise);
    for (int i = 0; i < step->task_count && !(flags & WIRE_REJOIN); i++)
        sim_behave(step->tasks[i], 1);
}

void sim_leave(struct sim_step *step)
{
    shutdown(step->daemon, SHUT_WR);
}

/* Without a place for the reply, it hangs up at once. */
static void call(const struct sim_thread *thread, void *request, void *reply, size_t room)
{
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0);

    peer = (struct ucred){thread->process, .uid = thread->uid};
    bool sent = !connect(fd, (struct sockaddr *)&address, address_size) && !wire_send(fd, request);
    for (int i = 0; reply && sent && i < 1000 && wire_receive(fd, reply, room) < 0; i++)
        sim_run(NS_PER_MS);
    close(fd);
}

void sim_ask_and_give_up(const struct sim_thread *thread, enum wire_type request)
{
    struct wire_header header = wire_header(request);

    call(thread, &header, NULL, 0);
}

static struct wire_process ask(const struct sim_thread *thread, enum wire_type request)
{
    struct wire_process reply = {.state = WIRE_UNKNOWN_YET};
    struct wire_header header = wire_header(request);

    call(thread, &header, &reply, sizeof(reply));
    return reply;
}

enum wire_state sim_ask(const struct sim_thread *thread, enum wire_type request)
{
    return ask(thread, request).state;
}

struct wire_process sim_tell_progress(const struct sim_thread *thread,
                                      struct wire_progress progress)
{
    struct wire_process reply = {0};

    progress.header = wire_header(WIRE_PROGRESS);
    call(thread, &progress, &reply, sizeof(reply));
    return reply;
}

struct wire_process sim_tell_collections(const struct sim_thread *thread,
                                         struct wire_collections collections)
{
    struct wire_process reply = {0};

    call(thread, &(struct wire_collected){wire_header(WIRE_COLLECTED), collections}, &reply,
         sizeof(reply));
    return reply;
}

void sim_tell_pace(const struct sim_thread *thread, struct wire_pace pace)
{
    pace.header = wire_header(WIRE_PACE);
    call(thread, &pace, &(struct wire_process){0}, sizeof(struct wire_process));
}

void sim_ask_for_status(void)
{
    static struct wire_step reply;

    call(sim.ours[SIM_GUARD], &(struct wire_get_step){wire_header(WIRE_GET_STEP), 0}, &reply,
         sizeof(reply));
}

struct wire_process sim_query(const struct sim_thread *thread)
{
    return ask(thread, WIRE_QUERY);
}

int SIMULATED(getsockopt)(int fd, int level, int option, void *value)
{
    (void)fd, (void)level;
    if (option != SO_PEERCRED)
        return kernel_fail(ENOPROTOOPT);
    memcpy(value, &peer, sizeof(peer));
    return 0;
}

pid_t SIMULATED(helper_start)(enum process helper, int signal, char *const *words, const int *fds)
{
    (void)signal, (void)words;
    return helper == PROCESS_ATTACH ? kernel_start_attacher(fds[0]) : kernel_fail(ENOENT);
}

/* For cosched-topology: each CPU is a core, in NUMA nodes of 48. */
ssize_t SIMULATED(program_run)(struct program program, struct exchange exchange)
{
    struct topology *topology = exchange.output;

    (void)program;
    topology->count = sim.cpu_count;
    for (int cpu = 0; cpu < sim.cpu_count; cpu++) {
        topology->cpus[cpu].core = cpu;
        topology->cpus[cpu].node = cpu / 48;
    }
    return sizeof(*topology);
}
