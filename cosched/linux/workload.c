#include "cosched/linux/workload.h"

#include "cosched/core/command_line.h"
#include "cosched/linux/clock.h"
#include "cosched/linux/procfs.h"
#include "cosched/linux/task.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_CHILDREN 8 /* of one process; its ranks are much alike */
#define MOST_THREADS 16 /* whose children count; a launcher has few */
#define LEAST_WORK_NS (20 * NS_PER_MS)
#define LEAST_WORK_PERCENT 1
#define LINE_SIZE 4096

/* -1 if it has gone. */
static int64_t read_used(pid_t pid)
{
    struct timespec used;
    clockid_t clock;

    if (clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &used) < 0)
        return -1;
    return used.tv_sec * NS_PER_S + used.tv_nsec;
}

static void add_children(struct workload *workload, int parent)
{
    pid_t pid = parent < 0 ? workload->root : workload->processes[parent].pid;
    struct id_list threads = {0}, children = {0};

    procfs_list_ids(&threads, "/proc/%d/task", pid);
    for (size_t i = 0; i < threads.count && i < MOST_THREADS; i++)
        procfs_read_ids(&children, "/proc/%d/task/%d/children", pid, threads.ids[i]);
    /* The first and the last are among them. */
    size_t count = children.count < MOST_CHILDREN ? children.count : MOST_CHILDREN;
    for (size_t i = 0; i < count && workload->process_count < WORKLOAD_PROCESSES; i++) {
        pid_t child = children.ids[i ? i * (children.count - 1) / (count - 1) : 0];
        if (child != workload->left_out)
            workload->processes[workload->process_count++] =
                (struct workload_process){child, parent, read_used(child)};
    }
    free(threads.ids);
    free(children.ids);
}

/* What srun does is another step's work. */
static bool is_srun(pid_t pid)
{
    char name[32];

    return task_read_name(pid, name, sizeof(name)) && !strcmp(name, "srun");
}

/* Lists the processes anew. Returns the one that has used the most since, if that is `least_ns`. */
static const struct workload_process *find_busiest(struct workload *workload, int64_t least_ns)
{
    struct workload_process before[WORKLOAD_PROCESSES];
    const struct workload_process *busiest = NULL;
    size_t count_before = workload->process_count;

    memcpy(before, workload->processes, sizeof(before));
    workload->process_count = 0;
    add_children(workload, -1);
    for (size_t i = 0; i < workload->process_count; i++) {
        const struct workload_process *process = &workload->processes[i];
        int64_t used_ns = process->used_ns;

        for (size_t j = 0; j < count_before; j++)
            used_ns -= before[j].pid == process->pid ? before[j].used_ns : 0;
        if (used_ns >= least_ns && !is_srun(process->pid)) {
            least_ns = used_ns;
            busiest = process;
        }
        if (workload->process_count < WORKLOAD_PROCESSES)
            add_children(workload, (int)i);
    }
    return busiest;
}

static const struct workload_process *parent_of(const struct workload *workload,
                                                const struct workload_process *process)
{
    return process->parent < 0 ? NULL : &workload->processes[process->parent];
}

static bool read_line(pid_t pid, char line[LINE_SIZE])
{
    memset(line, 0, LINE_SIZE);
    return procfs_read(line, LINE_SIZE - 1, "/proc/%d/cmdline", pid) && *line;
}

/* An interpreter without a script works for one of its kind above it, as in multiprocessing. */
static bool read_name(const struct workload *workload, const struct workload_process *process,
                      char name[WORKLOAD_NAME_SIZE])
{
    char line[LINE_SIZE], interpreter[sizeof("python")] = "";
    bool lacks_script = true;

    *name = '\0';
    for (; process && lacks_script && read_line(process->pid, line);
         process = parent_of(workload, process)) {
        if (strncmp(basename(line), interpreter, strlen(interpreter)) != 0)
            break;
        snprintf(name, WORKLOAD_NAME_SIZE, "%s", command_line_program(line, &lacks_script));
        snprintf(interpreter, sizeof(interpreter), "%s", basename(line));
    }
    return *name;
}

/* NULL if there is no room. */
static struct workload_program *find_program(struct workload *workload, const char *name)
{
    struct workload_program *program = workload->programs;

    for (; program < workload->programs + workload->program_count; program++)
        if (!strcmp(program->name, name))
            return program;
    if (workload->program_count == WORKLOAD_PROGRAMS)
        return NULL;
    workload->program_count++;
    snprintf(program->name, sizeof(program->name), "%s", name);
    return program;
}

/* A launcher can work for long before it launches, as one that imports PyTorch does. */
static void mark_launchers(struct workload *workload, const struct workload_process *process)
{
    while ((process = parent_of(workload, process)))
        for (size_t i = 0; i < workload->program_count; i++)
            workload->programs[i].has_launched |= workload->programs[i].pid == process->pid;
}

void workload_look(struct workload *workload)
{
    int64_t length_ns = clock_now() - workload->looked_ns;
    const struct workload_process *busiest =
        find_busiest(workload, ns_most(length_ns / 100 * LEAST_WORK_PERCENT, LEAST_WORK_NS));
    struct workload_program *program;
    char name[WORKLOAD_NAME_SIZE];

    workload->looked_ns += length_ns;
    *(busiest ? &workload->worked_ns : &workload->idle_ns) += length_ns;
    if (!busiest || !read_name(workload, busiest, name) ||
        !(program = find_program(workload, name)))
        return;
    mark_launchers(workload, busiest);
    program->pid = busiest->pid;
    program->worked_ns += length_ns;
    program->has_launched = false;
}

const char *workload_name(const struct workload *workload)
{
    const struct workload_program *best = NULL, *program = workload->programs;

    for (; program < workload->programs + workload->program_count; program++)
        if (!program->has_launched && (!best || program->worked_ns >= best->worked_ns))
            best = program;
    /* A script that only waits is not to be named after a command with which it began. */
    bool counts = best && best->worked_ns >= workload->idle_ns / 10;
    return counts ? best->name : "";
}
