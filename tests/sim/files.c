/* /proc, /run/cosched, and the cgroups of version 2 as Slurm lays them out. */
#include "config.h"
#include "cosched/core/cpus.h"
#include "tests/sim/kernel.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FIRST_FD 100000 /* lower ones are real */
#define STEPS "/sys/fs/cgroup/slurm/step_"

/* A folder's text is its entries, one a line. */
static struct file {
    bool open;
    char *text;
    size_t size, offset;
    struct sim_thread *timed; /* schedstat is made anew for each read */
    int *setting;             /* that a write changes */
    struct dirent entry;
} files[SIM_MAX_THREADS];

static size_t first_vacant;

ssize_t REAL(read)(int fd, void *buffer, size_t size);
int REAL(close)(int fd);

/* Passes the words, if the path starts with them. */
static bool take(const char **path, const char *words)
{
    bool found = !strncmp(*path, words, strlen(words));

    *path += found ? strlen(words) : 0;
    return found;
}

static int take_number(const char **path)
{
    return (int)strtol(*path, (char **)path, 10);
}

#define FOR_EACH_LIVING(t)                                                                         \
    for (const struct sim_thread *(t) = sim.threads; (t) < sim.threads + sim.thread_count; (t)++)  \
        if ((t)->alive)

static void list_children(pid_t parent, FILE *out)
{
    FOR_EACH_LIVING (t)
        if (t->tid == t->process && (sim_find(t->parent) ? t->parent : 1) == parent)
            fprintf(out, "%d ", t->tid);
}

static bool of_thread(const char *path, struct file *file, FILE *out)
{
    struct sim_thread *thread = sim_find(take_number(&path));

    if (thread && take(&path, "/task/"))
        thread = sim_find(take_number(&path));
    if (!thread)
        return false;
    int state = thread->state == OBSERVED_BLOCKED  ? 'D'
                : thread->state == OBSERVED_ASLEEP ? 'S'
                                                   : 'R';

    if (!strcmp(path, "/schedstat")) {
        file->timed = thread;
    } else if (!strcmp(path, "/status")) {
        pid_t adopter = strcmp(thread->name, "kthreadd") ? 1 : 0;
        fprintf(out, "Name:\t%s\nState:\t%c\nTgid:\t%d\nPPid:\t%d\nUid:\t%u\n", thread->name, state,
                thread->process, sim_find(thread->parent) ? thread->parent : adopter, thread->uid);
        fprintf(out, "voluntary_ctxt_switches:\t%" PRId64 "\n", thread->sleeps);
    } else if (!strcmp(path, "/stat")) {
        fprintf(out, "%d (%s) %c", thread->tid, thread->name, state);
        for (int field = 4; field <= 39; field++)
            fprintf(out, " %" PRId64,
                    field == 22   ? thread->born_ns / (NS_PER_S / sysconf(_SC_CLK_TCK))
                    : field == 39 ? thread->cpu
                                  : field == 20);
    } else if (!strcmp(path, "/comm")) {
        fprintf(out, "%s\n", thread->name);
    } else if (!strcmp(path, "/cmdline") && thread->step) {
        fprintf(out, "slurmstepd: [%u.0]", thread->step->join.job_id);
    } else if (!strcmp(path, "/cgroup")) {
        if (thread->left)
            fputs("0::/user.slice\n", out);
        else if (thread->step && !sim.no_cgroups)
            fprintf(out, "0::/slurm/step_%td/user/task_%d\n", thread->step - sim.steps,
                    thread->task);
    } else if (!strcmp(path, "/autogroup") && thread->step) {
        fprintf(out, "/autogroup-%d nice %d\n", thread->step->stepd->tid, thread->step->group_nice);
        file->setting = &thread->step->group_nice;
    } else if (!strcmp(path, "/children")) {
        list_children(thread->tid, out);
    } else if (!strcmp(path, "/task")) {
        FOR_EACH_LIVING (t)
            if (t->process == thread->process)
                fprintf(out, "%d\n", t->tid);
    } else {
        return false;
    }
    return true;
}

static bool of_cgroup(const char *path, struct file *file, FILE *out)
{
    struct sim_step *step = &sim.steps[take_number(&path)];

    if (!strcmp(path, "/cpu.weight")) {
        fprintf(out, "%d\n", step->weight);
        file->setting = &step->weight;
        return true;
    }
    if (!strcmp(path, "/user/cgroup.events"))
        return fprintf(out, "frozen %d\n", step->is_frozen);
    if (!take(&path, "/user"))
        return !*path;
    for (int i = 0; !*path && i < step->task_count; i++)
        fprintf(out, "task_%d\n", i);
    if (take(&path, "/task_")) {
        int task = take_number(&path);
        FOR_EACH_LIVING (t)
            if (*path && t->step == step && t->task == task && !t->left)
                fprintf(out, "%d\n", t->tid);
    }
    return !*path || !strcmp(path, "/cgroup.threads");
}

static bool render(const char *path, struct file *file, FILE *out)
{
    int runnable = 1;

    if (!strcmp(path, "/proc/loadavg")) {
        FOR_EACH_LIVING (t)
            runnable += t->state == OBSERVED_WAITING || t->state == OBSERVED_RUNNING;
        return fprintf(out, "0.00 0.00 0.00 %d/%d %d\n", runnable, sim.thread_count, sim.last_id);
    }
    if (!strcmp(path, "/proc/stat")) {
        fputs("cpu  1 2 3 4 5 6 7 8 9 10\n", out);
        for (int cpu = 0; cpu < sim.cpu_count; cpu++)
            fprintf(out, "cpu%d 1 2 3 4 5 6 7 %d 9 10\n", cpu,
                    (int)(sim.steal_share * (double)sim.now_ns / NS_PER_S *
                          (double)sysconf(_SC_CLK_TCK)));
        return true;
    }
    if (!strcmp(path, "/proc")) {
        FOR_EACH_LIVING (t)
            if (t->tid == t->process)
                fprintf(out, "%d\n", t->tid);
        return true;
    }
    if (!strcmp(path, "/proc/1/task/1/children")) {
        list_children(1, out);
        return true;
    }
    if (!strcmp(path, RUN_DIR "/off"))
        return sim.switched_off;
    return take(&path, "/proc/") ? of_thread(path, file, out)
                                 : take(&path, STEPS) && of_cgroup(path, file, out);
}

static bool fill(struct file *file, const char *path)
{
    free(file->text);
    FILE *out = open_memstream(&file->text, &file->size);
    bool exists = render(path, file, out);

    fclose(out);
    return exists;
}

int SIMULATED(close)(int fd)
{
    if (fd < FIRST_FD)
        return REAL(close)(fd);
    size_t index = fd - FIRST_FD;
    free(files[index].text);
    files[index] = (struct file){0};
    first_vacant = index < first_vacant ? index : first_vacant;
    return 0;
}

void files_reset(void)
{
    for (int i = 0; i < SIM_MAX_THREADS; i++)
        if (files[i].open)
            SIMULATED(close)(FIRST_FD + i);
}

int SIMULATED(open)(const char *path)
{
    if (!kernel_enter(CALL_OPEN))
        return -1;
    while (first_vacant < SIM_MAX_THREADS && files[first_vacant].open)
        first_vacant++;
    if (first_vacant == SIM_MAX_THREADS)
        return kernel_fail(EMFILE);
    int fd = FIRST_FD + (int)first_vacant;
    files[first_vacant].open = true;
    if (fill(&files[first_vacant], path))
        return fd;
    SIMULATED(close)(fd);
    return kernel_fail(ENOENT);
}

int SIMULATED(__open_2)(const char *path)
{
    return SIMULATED(open)(path);
}

int SIMULATED(access)(const char *path)
{
    int fd = SIMULATED(open)(path);

    return fd < 0 ? -1 : SIMULATED(close)(fd);
}

ssize_t SIMULATED(read)(int fd, void *buffer, size_t size)
{
    if (fd < FIRST_FD)
        return REAL(read)(fd, buffer, size);
    struct file *file = &files[fd - FIRST_FD];
    if (!kernel_enter(CALL_READ))
        return -1;
    size = size < file->size - file->offset ? size : file->size - file->offset;
    memcpy(buffer, file->text + file->offset, size);
    file->offset += size;
    return (ssize_t)size;
}

ssize_t SIMULATED(__read_chk)(int fd, void *buffer, size_t size)
{
    return SIMULATED(read)(fd, buffer, size);
}

/* Only schedstat and loadavg are kept open. */
ssize_t SIMULATED(pread)(int fd, void *buffer, size_t size)
{
    struct file *file = &files[fd - FIRST_FD];

    if (!kernel_enter(CALL_READ))
        return -1;
    if (!file->timed) {
        fill(file, "/proc/loadavg");
        return snprintf(buffer, size, "%s", file->text);
    }
    if (!file->timed->alive)
        return kernel_fail(ESRCH);
    scheduler_account(file->timed);
    return snprintf(buffer, size, "%" PRId64 " %" PRId64 " 1\n", file->timed->ran_ns,
                    file->timed->waited_ns);
}

ssize_t SIMULATED(write)(int fd, const char *text, size_t size)
{
    if (!kernel_enter(CALL_WRITE))
        return -1;
    if (fd < FIRST_FD || !files[fd - FIRST_FD].setting)
        return kernel_fail(EINVAL);
    *files[fd - FIRST_FD].setting = take_number(&text);
    return (ssize_t)size;
}

bool SIMULATED(cgroups_set)(const char *folder, const char *file, const char *value)
{
    return procfs_write(value, "%s/%s", folder, file);
}

struct file *SIMULATED(fdopendir)(int fd)
{
    return fd < 0 ? NULL : &files[fd - FIRST_FD];
}

struct file *SIMULATED(opendir)(const char *path)
{
    return SIMULATED(fdopendir)(SIMULATED(open)(path));
}

struct dirent *SIMULATED(readdir)(struct file *folder)
{
    const char *name = folder->text + folder->offset;

    if (!*name)
        return NULL;
    folder->entry.d_type = DT_DIR;
    folder->offset += 1 + snprintf(folder->entry.d_name, sizeof(folder->entry.d_name), "%.*s",
                                   (int)strcspn(name, "\n"), name);
    return &folder->entry;
}

int SIMULATED(closedir)(struct file *folder)
{
    return SIMULATED(close)(FIRST_FD + (int)(folder - files));
}

FILE *SIMULATED(setmntent)(void)
{
    static char mounts[] = "cgroup2 /sys/fs/cgroup cgroup2 rw 0 0\n";

    return fmemopen(mounts, strlen(mounts), "r");
}

/* Every program is root's. */
int SIMULATED(stat)(const char *path, struct stat *info)
{
    (void)path;
    *info = (struct stat){0};
    return 0;
}

/* What glibc before 2.33 makes of that call. */
int SIMULATED(__xstat)(int version, const char *path, struct stat *info)
{
    (void)version;
    return SIMULATED(stat)(path, info);
}

int SIMULATED(unlink)(void)
{
    return 0;
}

ssize_t SIMULATED(sendto)(int fd, const char *line, size_t size)
{
    size_t used = strlen(sim.log);

    (void)fd;
    if (!kernel_enter(CALL_LOG))
        return -1;
    snprintf(sim.log + used, sizeof(sim.log) - used, "%s\n", line);
    return (ssize_t)size;
}
