/*
 * cosched-record: writes one step's record, as its user or, for the site, as root. The plugin
 * starts it with a socket for standard error, on which it reads the wire_record and tells of a
 * failure. It first leaves the step, so that Slurm does not wait for it if the file system hangs.
 */
#include "cosched/core/tally.h"
#include "cosched/json/details.h"
#include "cosched/json/noise.h"
#include "cosched/linux/startup.h"
#include "cosched/record/dump.h"
#include "cosched/record/site.h"
#include "cosched/wire/record.h"
#include "cosched/wire/wire.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define FORMAT_VERSION 1
#define DEADLINE_S 120
#define NAME_SIZE 128

static json_t *count_or_null(int64_t count)
{
    return count < 0 ? json_null() : json_integer(count);
}

static json_t *describe_timeline(const struct tally *tally)
{
    static const char letters[USES] = {'s', 's', 'd', 'p', 'c'};
    char slots[TALLY_SLOTS + 1] = "";

    for (int i = 0; i < TALLY_SLOTS && i * tally->slot_ns < tally_total(tally); i++)
        slots[i] = letters[tally->timeline[i] % USES];
    return json_pack("{sI ss}", "slot_ns", (json_int_t)tally->slot_ns, "slots", slots);
}

/* A daemon that has seen the step leave has booked past its end. The rest was without one. */
static void book_the_rest(const struct wire_record *record, struct tally *tally,
                          struct wire_details *details)
{
    struct schedule schedule = {.period_ns = details->class.period_ns,
                                .favored_ns = details->class.favored_ns};

    tally_start(tally, &schedule, record->realtime_ns, record->ended_ns);
    if (!*record->refusal)
        details->paused_ns[PAUSE_NO_DAEMON] +=
            tally_unexplained(tally, details->paused_ns, PAUSE_KINDS);
}

static enum wire_pause find_longest_pause(const int64_t *paused_ns)
{
    enum wire_pause longest = PAUSE_NONE;

    for (int pause = 0; pause < PAUSE_KINDS; pause++)
        if (wire_pause_is_loss(pause) && paused_ns[pause] > paused_ns[longest])
            longest = pause;
    return longest;
}

static const char *explain(enum wire_pause longest, const struct tally *tally)
{
    if (longest == PAUSE_NONE)
        return tally->cause;
    if (longest == PAUSE_NO_DAEMON)
        return "coschedd died, or was told to exit";
    /* A pause may have become the longest only in the pass that ended it. */
    return longest == tally->longest_pause && *tally->longest_cause ? tally->longest_cause
                                                                    : wire_pause_name(longest);
}

static json_t *describe(const struct wire_record *record)
{
    const struct wire_join *step = &record->step;
    struct wire_step_name step_name = wire_step_name(step->step_id);
    struct wire_details details = step->details;
    struct tally tally;
    const int64_t *spent_ns = tally.spent_ns;

    memcpy(&tally, step->tally.totals, sizeof(tally));
    book_the_rest(record, &tally, &details);

    enum wire_pause longest = find_longest_pause(details.paused_ns);
    json_t *time = json_pack("{sI sI sI sI sI}", "favored_ns", (json_int_t)spent_ns[USE_FAVORED],
                             "unfavored_ns", (json_int_t)spent_ns[USE_WINDOW], "detached_ns",
                             (json_int_t)spent_ns[USE_DETACHED], "out_of_sync_ns",
                             (json_int_t)spent_ns[USE_OUT_OF_SYNC], "paused_ns",
                             (json_int_t)spent_ns[USE_PAUSED]);
    json_t *flips = json_pack("{sI sI sI}", "count", (json_int_t)tally.flips, "mean_lateness_ns",
                              (json_int_t)(tally.flips ? tally.total_lateness_ns / tally.flips : 0),
                              "max_lateness_ns", (json_int_t)tally.worst_lateness_ns);
    json_t *waited = json_pack("{sI sI}", "favored_ns", (json_int_t)tally.waited_ns[USE_FAVORED],
                               "window_ns", (json_int_t)tally.waited_ns[USE_WINDOW]);

    json_t *object = json_pack(
        "{si sI ss so si si so ss sI sI sI so so so so so so so so so}", "format", FORMAT_VERSION,
        "job", (json_int_t)step->job_id, "step", step_name.text, "node",
        json_text(record->node_name), "node_index", (int)record->node_index, "node_count",
        (int)record->node_count, "node_list", json_text(record->node_list), "class",
        step->class_name, "period_ns", (json_int_t)tally.period_ns, "span_ns",
        (json_int_t)tally.favored_ns, "start_ns", (json_int_t)tally.start_ns, "refusal",
        json_text(record->refusal), "pause_cause", json_text(explain(longest, &tally)), "time",
        time, "flips", flips, "max_clock_error_ns", count_or_null(tally.worst_error_ns),
        "context_switches", count_or_null(record->switches), "migrations",
        count_or_null(record->migrations), "waited", waited, "timeline", describe_timeline(&tally));
    json_object_set_new(object, "restart", json_integer(record->restart));
    json_object_set_new(object, "program", json_text(record->program));
    json_object_set_new(object, "only_waited", json_boolean(record->only_waited));
    json_object_set_new(object, "longest_pause",
                        json_text(longest ? wire_pause_name(longest) : NULL));
    json_object_set_new(object, "exemption", json_text(tally.exemption));
    json_add_details(object, &details);
    json_object_set_new(
        object, "watched",
        json_boolean(details.header.magic && wire_class_only_watches(&details.class)));
    json_object_set_new(object, "noise",
                        record->noise.header.magic
                            ? json_noise(&record->noise.sums, &record->noise.detail)
                            : json_null());
    return object;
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

/* No shell expands a tilde in the middle of a word, as in report=~/records or report=~bob/records.
 */
static bool leave_tilde(char *folder, size_t size)
{
    size_t length = strcspn(folder, "/");
    char *typed = *folder == '~' ? strdup(folder) : NULL;

    if (!typed)
        return true;
    folder[length] = '\0';
    const struct passwd *user = length == 1 ? getpwuid(getuid()) : getpwnam(folder + 1);
    snprintf(folder, size, "%s%s", user ? user->pw_dir : "", typed + (user ? length : 0));
    free(typed);
    errno = ENOENT;
    return user;
}

static void name_file(const struct wire_record *record, char name[NAME_SIZE])
{
    char run[16] = "";

    if (record->restart)
        snprintf(run, sizeof(run), ".run%u", record->restart + 1);
    snprintf(name, NAME_SIZE, "%u.%s.%s%s.json", record->step.job_id,
             wire_step_name(record->step.step_id).text, record->node_name, run);
}

static bool save_for_site(const struct wire_record *record, struct problem *problem)
{
    char name[NAME_SIZE], *bytes = NULL;
    struct record_file file = {name, .ended = record->realtime_ns / NS_PER_S};
    json_t *object = describe(record);
    FILE *memory = open_memstream(&bytes, &file.size);
    bool written = memory && dump_record(object, memory);

    written = memory && fclose(memory) == 0 && written;
    json_decref(object);
    name_file(record, name);
    file.bytes = bytes;
    bool kept = written ? site_keep(record->folder, file, problem)
                        : problem_set(problem, "cosched-record is out of memory");
    free(bytes);
    return kept;
}

static bool save(struct wire_record *record)
{
    char name[NAME_SIZE], draft[NAME_SIZE + 8];

    name_file(record, name);
    snprintf(draft, sizeof(draft), ".%s.new", name);
    if (!leave_tilde(record->folder, sizeof(record->folder)) || !make_folders(record->folder) ||
        chdir(record->folder) < 0)
        return false;

    json_t *object = describe(record);
    FILE *file = fopen(draft, "we");
    bool written = file && dump_record(object, file);
    bool saved = file && fclose(file) == 0 && written && rename(draft, name) == 0;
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
    ssize_t size = geteuid() == 0 ? recv(STDERR_FILENO, &record, sizeof(record), MSG_TRUNC) : -1;

    if (size <= 0)
        return problem_set(problem, "cosched-record is for the plugin alone");
    if (size != sizeof(record) || step->header.version != WIRE_VERSION)
        return problem_set(problem, "the step leaves no record, as its plugin is of another "
                                    "release than cosched " COSCHED_VERSION);
    if (record.is_sites)
        return save_for_site(&record, problem);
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
