#include "spank/record.h"

#include "cosched/core/option.h"
#include "cosched/linux/clock.h"
#include "cosched/linux/log.h"
#include "cosched/linux/program.h"
#include "cosched/wire/record.h"
#include "cosched/wire/wire.h"
#include "paths.h"
#include "spank/naming.h"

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
    const char *folder;   /* as the user wrote it, or "" */
    char start[PATH_MAX]; /* the tasks' working folder */
    int (*counters)[2];   /* each task's, of switches and of migrations */
    size_t task_count;
    struct naming naming;
    int64_t started_ns; /* monotonic */
    int writer_fd;      /* so that it stays of our release whatever is installed later */
};

struct record *record_prepare(spank_t spank, const char *folder, uint32_t node_index,
                              uint32_t node_count)
{
    struct record *record = calloc(1, sizeof(*record));
    char count[16];

    if (!record)
        return NULL;
    record->folder = folder;
    naming_prepare(&record->naming, spank, !node_count);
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
    return *record->folder ? record->folder : NULL;
}

/* It covers all that the task starts, and can be read after they have ended. */
static int open_counter(pid_t task, int event)
{
    struct perf_event_attr wanted = {
        .type = PERF_TYPE_SOFTWARE, .size = sizeof(wanted), .config = event, .inherit = 1};

    return (int)syscall(SYS_perf_event_open, &wanted, task, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

/*
 * A counter makes each of a task's switches about a quarter slower. Only a user who has asked for
 * a record pays that, and no step that is watched, or whose trial compares it with a plain one.
 */
static bool may_count(const struct record *record, const struct wire_details *details)
{
    bool is_watched = details->header.magic && wire_class_only_watches(&details->class);

    return *record->folder && !is_watched && !details->trial.block_ns;
}

bool record_start(struct record *record, const struct wire_join *step, const pid_t *tasks,
                  size_t count)
{
    char link[32];

    if (!*record->folder && !*step->details.class.records)
        return false;
    snprintf(link, sizeof(link), "/proc/%d/cwd", *tasks);
    if (readlink(link, record->start, sizeof(record->start) - 1) < 0)
        *record->start = '\0';
    record->counters =
        may_count(record, &step->details) ? calloc(count, sizeof(*record->counters)) : NULL;
    record->task_count = record->counters ? count : 0;
    for (size_t i = 0; i < record->task_count; i++) {
        record->counters[i][0] = open_counter(tasks[i], PERF_COUNT_SW_CONTEXT_SWITCHES);
        record->counters[i][1] = open_counter(tasks[i], PERF_COUNT_SW_CPU_MIGRATIONS);
    }
    record->writer_fd = open(WRITER_PATH, O_PATH | O_CLOEXEC);
    record->started_ns = clock_now();
    naming_start(&record->naming, step->injector);
    return true;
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

static bool run_writer(struct record *record, struct problem *problem)
{
    struct program writer = {WRITER_PATH, .apart = true, .execute = become_writer, record};
    struct exchange exchange = {STDERR_FILENO, PATIENCE_MS, &record->out,
                                .input_size = sizeof(record->out)};

    return program_run(writer, exchange, problem) == 0;
}

/* This writer answers as soon as it has left the step, before it has touched the folder. */
static void write_for_site(struct record *record)
{
    struct wire_record *out = &record->out;
    struct problem problem;

    out->is_sites = true;
    snprintf(out->folder, sizeof(out->folder), "%s", out->step.details.class.records);
    if (!run_writer(record, &problem))
        log_line(LOG_WARNING, "Records=%s: step %u.%s may leave no record: %s", out->folder,
                 out->step.job_id, wire_step_name(out->step.step_id).text, problem.text);
}

static bool write_for_user(struct record *record, struct problem *problem)
{
    struct wire_record *out = &record->out;

    out->is_sites = false;
    if (!find_folder(record, out->step.job_id))
        return problem_set(problem, "the folder for the record is too long or unknown; give "
                                    "report= a short absolute path");
    return run_writer(record, problem) ||
           (errno == ETIMEDOUT &&
            problem_set(problem, "%s does not answer, and may get its record late", out->folder));
}

bool record_finish(struct record *record, const struct wire_join *step,
                   const struct wire_noise *noise, const char *node_name, const char *refusal,
                   int64_t ended_ns, struct problem *problem)
{
    struct wire_record *out = &record->out;
    int64_t length_ns = ended_ns - record->started_ns;
    bool mostly_works = naming_end(&record->naming, out->program);

    /* The daemon does not follow a step that is switched off, nor ranks that mostly sleep. */
    out->only_waited = !mostly_works && wire_only_waits(step->step_id, &noise->sums, length_ns);
    out->step = *step;
    out->noise = *noise;
    out->ended_ns = ended_ns;
    out->realtime_ns = clock_read(CLOCK_REALTIME) - (clock_now() - ended_ns);
    out->switches = add_up(record, 0);
    out->migrations = add_up(record, 1);
    snprintf(out->node_name, sizeof(out->node_name), "%s", node_name);
    snprintf(out->refusal, sizeof(out->refusal), "%s", refusal);
    if (*step->details.class.records && length_ns >= RECORD_SHORTEST_NS)
        write_for_site(record);
    return !*record->folder || write_for_user(record, problem);
}
