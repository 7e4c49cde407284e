/*
 * cosched-record: writes one step's record, as its user. The plugin starts it with a socket for
 * standard error, on which it reads the wire_record and tells of a failure. It first leaves the
 * step, so that Slurm does not wait for it if the file system hangs.
 */
#include "cosched/daemon/startup.h"
#include "cosched/daemon/tally.h"
#include "cosched/wire/record.h"

#include <errno.h>
#include <grp.h>
#include <jansson.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FORMAT_VERSION 1
#define DEADLINE_S 120

static json_t *text_or_null(const char *text)
{
    json_t *value = *text ? json_string(text) : NULL;

    return value ? value : json_null();
}

static json_t *count_or_null(int64_t count)
{
    return count < 0 ? json_null() : json_integer(count);
}

static json_t *describe_timeline(const struct wire_tally *tally)
{
    static const char letters[WIRE_USES] = {'s', 's', 'd', 'p', 'c'};
    char slots[WIRE_SLOTS + 1] = "";

    for (int i = 0; i < WIRE_SLOTS && i * tally->slot_ns < tally_total(tally); i++)
        slots[i] = letters[tally->timeline[i] % WIRE_USES];
    return json_pack("{sI ss}", "slot_ns", (json_int_t)tally->slot_ns, "slots", slots);
}

static json_t *describe(const struct wire_record *record, const char *step_name)
{
    struct wire_tally tally = record->step.tally;
    const int64_t *spent_ns = tally.spent_ns;

    /* No daemon has counted the time after a refusal, or after its own end. */
    if (!tally.start_ns)
        tally_start(&tally, &(struct schedule){0}, record->start_ns);
    tally_spend(&tally, WIRE_USE_PAUSED, 0, record->elapsed_ns - tally_total(&tally));

    json_t *time =
        json_pack("{sI sI sI sI sI}", "favored_ns", (json_int_t)spent_ns[WIRE_USE_FAVORED],
                  "unfavored_ns", (json_int_t)spent_ns[WIRE_USE_WINDOW], "detached_ns",
                  (json_int_t)spent_ns[WIRE_USE_DETACHED], "out_of_sync_ns",
                  (json_int_t)spent_ns[WIRE_USE_OUT_OF_SYNC], "paused_ns",
                  (json_int_t)spent_ns[WIRE_USE_PAUSED]);
    json_t *flips = json_pack("{sI sI sI}", "count", (json_int_t)tally.flips, "mean_lateness_ns",
                              (json_int_t)(tally.flips ? tally.total_lateness_ns / tally.flips : 0),
                              "max_lateness_ns", (json_int_t)tally.worst_lateness_ns);
    json_t *waited =
        json_pack("{sI sI}", "favored_ns", (json_int_t)tally.waited_ns[WIRE_USE_FAVORED],
                  "window_ns", (json_int_t)tally.waited_ns[WIRE_USE_WINDOW]);

    return json_pack(
        "{si sI ss so si si so ss sI sI sI so so so so so so so so so}", "format", FORMAT_VERSION,
        "job", (json_int_t)record->step.job_id, "step", step_name, "node",
        text_or_null(record->node_name), "node_index", (int)record->node_index, "node_count",
        (int)record->node_count, "node_list", text_or_null(record->node_list), "class",
        record->step.class_name, "period_ns", (json_int_t)tally.period_ns, "span_ns",
        (json_int_t)tally.favored_ns, "start_ns", (json_int_t)tally.start_ns, "refusal",
        text_or_null(record->refusal), "pause_cause", text_or_null(tally.cause), "time", time,
        "flips", flips, "max_clock_error_ns", count_or_null(tally.worst_error_ns),
        "context_switches", count_or_null(record->switches), "migrations",
        count_or_null(record->migrations), "waited", waited, "timeline", describe_timeline(&tally));
}

static bool make_folders(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
    return mkdir(path, 0777) == 0 || errno == EEXIST;
}

static bool save(struct wire_record *record)
{
    char step_name[16] = "batch", name[128], draft[sizeof(name) + 8];

    if (record->step.step_id != WIRE_BATCH_STEP)
        snprintf(step_name, sizeof(step_name), "%u", record->step.step_id);
    snprintf(name, sizeof(name), "%u.%s.%s.json", record->step.job_id, step_name,
             record->node_name);
    snprintf(draft, sizeof(draft), ".%s.new", name);
    if (!make_folders(record->folder) || chdir(record->folder) < 0)
        return false;

    json_t *object = describe(record, step_name);
    bool saved = json_dump_file(object, draft, JSON_INDENT(1)) == 0 && rename(draft, name) == 0;
    int error = errno;
    json_decref(object);
    unlink(draft);
    errno = error;
    return saved;
}

static bool write_record(struct problem *problem)
{
    static struct wire_record record;
    const struct wire_join *step = &record.step;

    if (geteuid() != 0 || read(STDERR_FILENO, &record, sizeof(record)) != sizeof(record))
        return problem_set(problem, "cosched-record is for the plugin of its own release alone");
    if (!startup_detach(problem))
        return false;
    alarm(DEADLINE_S);
    return (setgroups(step->group_count, step->groups) == 0 && setgid(step->groups[0]) == 0 &&
            setuid(step->uid) == 0 && save(&record)) ||
           problem_set(problem, "cannot write the record into %s: %m", record.folder);
}

int main(void)
{
    struct problem problem;

    startup_reset();
    if (write_record(&problem))
        return 0;
    fputs(problem.text, stderr);
    return 1;
}
