#include "spank/record.h"

#include "cosched/core/option.h"
#include "cosched/linux/clock.h"
#include "cosched/linux/program.h"
#include "cosched/wire/record.h"
#include "paths.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define WRITER_PATH PROGRAMS_PATH "/cosched-record"
#define PATIENCE_MS 2000

struct record {
    struct wire_record out;
    const char *folder;   /* as the user wrote it */
    char start[PATH_MAX]; /* the tasks' working folder */
    int (*counters)[2];   /* each task's, of switches and of migrations */
    size_t task_count;
    int writer_fd; /* so that it stays of our release whatever is installed later */
};

/* The name of a script says more than that of its interpreter. */
static void name_program(spank_t spank, char *name, size_t size)
{
    char **words = NULL;
    int count = 0, index = 0;

    spank_get_item(spank, S_JOB_ARGV, &count, &words);
    if (count > 1 && !strncmp(basename(*words), "python", strlen("python")))
        for (index = 1; index < count - 1 && *words[index] == '-' && words[index][1] != 'c';)
            index++;
    if (count)
        snprintf(name, size, "%s", basename(*words[index] == '-' ? *words : words[index]));
}

struct record *record_prepare(spank_t spank, const char *folder, uint32_t node_index,
                              uint32_t node_count)
{
    struct record *record = calloc(1, sizeof(*record));
    char count[16];

    if (!record)
        return NULL;
    record->folder = folder;
    name_program(spank, record->out.program, sizeof(record->out.program));
    if (spank_getenv(spank, "SLURM_RESTART_COUNT", count, sizeof(count)) == ESPANK_SUCCESS)
        record->out.restart = strtoul(count, NULL, 10) % 100000;
    record->out.node_index = node_index;
    record->out.node_count = node_count ? node_count : 1;
    if (node_count && spank_getenv(spank, "SLURM_STEP_NODELIST", record->out.node_list,
                                   sizeof(record->out.node_list)) != ESPANK_SUCCESS)
        *record->out.node_list = '\0';
    return record;
}

const char *record_folder(const struct record *record)
{
    return record->folder;
}

/* It covers all that the task starts, and can be read after they have ended. */
static int open_counter(pid_t task, int event)
{
    struct perf_event_attr wanted = {
        .type = PERF_TYPE_SOFTWARE, .size = sizeof(wanted), .config = event, .inherit = 1};

    return (int)syscall(SYS_perf_event_open, &wanted, task, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

void record_start(struct record *record, const pid_t *tasks, size_t count, bool is_watched)
{
    char link[32];

    snprintf(link, sizeof(link), "/proc/%d/cwd", *tasks);
    if (readlink(link, record->start, sizeof(record->start) - 1) < 0)
        *record->start = '\0';
    /* A counter makes each of a task's switches about a quarter slower. */
    record->counters = is_watched ? NULL : calloc(count, sizeof(*record->counters));
    record->task_count = record->counters ? count : 0;
    for (size_t i = 0; i < record->task_count; i++) {
        record->counters[i][0] = open_counter(tasks[i], PERF_COUNT_SW_CONTEXT_SWITCHES);
        record->counters[i][1] = open_counter(tasks[i], PERF_COUNT_SW_CPU_MIGRATIONS);
    }
    record->writer_fd = open(WRITER_PATH, O_PATH | O_CLOEXEC);
}

static int64_t add_up(const struct record *record, int which)
{
    int64_t sum = record->task_count ? 0 : -1, count;

    for (size_t i = 0; i < record->task_count; i++) {
        if (read(record->counters[i][which], &count, sizeof(count)) != sizeof(count))
            return -1;
        sum += count;
    }
    return sum;
}

static bool find_folder(struct record *record, uint32_t job_id)
{
    char *folder = record->out.folder;
    size_t size = sizeof(record->out.folder);
    size_t used = strchr("/~", *record->folder) ? 0 : snprintf(folder, size, "%s/", record->start);

    return used < size && used != 1 &&
           option_expand_report(record->folder, job_id, folder + used, size - used);
}

static void become_writer(const void *record)
{
    fexecve(((const struct record *)record)->writer_fd, (char *[]){"cosched-record", NULL},
            (char *[]){NULL});
}

bool record_finish(struct record *record, const struct wire_join *step,
                   const struct wire_noise *noise, const char *node_name, const char *refusal,
                   int64_t ended_ns, struct problem *problem)
{
    struct wire_record *out = &record->out;

    out->step = *step;
    out->noise = *noise;
    out->ended_ns = ended_ns;
    out->realtime_ns = clock_read(CLOCK_REALTIME) - (clock_now() - ended_ns);
    out->switches = add_up(record, 0);
    out->migrations = add_up(record, 1);
    snprintf(out->node_name, sizeof(out->node_name), "%s", node_name);
    snprintf(out->refusal, sizeof(out->refusal), "%s", refusal);
    if (!find_folder(record, step->job_id))
        return problem_set(problem, "the folder for the record is too long or unknown; give "
                                    "report= a short absolute path");

    struct program writer = {WRITER_PATH, .apart = true, .execute = become_writer, record};
    if (program_run(writer,
                    (struct exchange){STDERR_FILENO, PATIENCE_MS, out, .input_size = sizeof(*out)},
                    problem) == 0)
        return true;
    return errno == ETIMEDOUT &&
           problem_set(problem, "%s does not answer, and may get its record late", out->folder);
}
