/* cosched noise measure. cosched-noise(1) has the format of its traces. */
#include "cosched/linux/usage.h"
#include "noise/measure/causes.h"
#include "noise/measure/ranking.h"
#include "noise/node.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static const char usage[] =
    "Usage: cosched noise measure [OPTION...]\n"
    "Record what keeps a spinning thread off each CPU. Under srun, use one task a node.\n\n"
    "  --seconds TIME    How long (10), at most an hour\n"
    "  --cpus LIST       Such as 0,4-7 (all that this process may use)\n"
    "  --threshold TIME  The shortest detour (1us)\n"
    "  --quantum TIME    Time fixed quanta of about this much work instead\n"
    "  --output FOLDER   For the traces, one from each task (noise-JOB.STEP or noise-TIME)\n"
    "  --keep-worst N    Full traces from the N worst tasks, and only totals from the others\n"
    "  --no-causes       Do not name the causes, as root otherwise does\n";

struct options {
    const char *cpus, *folder;
    int64_t keep;
    bool no_causes;
};

static struct method method = {.duration_ns = 10 * NS_PER_S, .threshold_ns = NS_PER_US};
static struct recording recordings[CPU_SETSIZE];
static struct causes causes;
static int count;

static void parse_options(int argc, char **argv, struct options *options)
{
    static char folder[NAME_MAX];
    const char *job = getenv("SLURM_JOB_ID"), *step = getenv("SLURM_STEP_ID");
    const struct tool_option table[] = {
        {"seconds", .time_ns = &method.duration_ns, NS_PER_MS, 3600 * NS_PER_S},
        {"cpus", .text = &options->cpus},
        {"threshold", .time_ns = &method.threshold_ns, 50, 100 * NS_PER_MS},
        {"quantum", .time_ns = &method.quantum_ns, 10 * NS_PER_US, 100 * NS_PER_MS},
        {"output", .text = &options->folder, .letter = 'o'},
        {"keep-worst", .number = &options->keep, .least = 1, INT_MAX},
        {"no-causes", .flag = &options->no_causes},
        {0},
    };

    if (job && step)
        snprintf(folder, sizeof(folder), "noise-%s.%s", job, step);
    else
        strftime(folder, sizeof(folder), "noise-%Y%m%d-%H%M%S", localtime(&(time_t){time(NULL)}));
    options->folder = folder;
    read_options(argc, argv, table, usage, 0);
}

/* Two loops on one CPU would measure each other. The claim ends with the process. */
static bool claim(int cpu)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

    snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "cosched-measure-%d", cpu);
    return bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0 || errno != EADDRINUSE;
}

static bool prepare(const cpu_set_t *cpus, struct problem *problem)
{
    struct rlimit files;

    if (getrlimit(RLIMIT_NOFILE, &files) == 0) /* each CPU's claim takes one */
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, cpus) && !claim(cpu))
            return problem_set(problem,
                               "%s: CPU %d is being measured already; under srun, use one task a "
                               "node, or bind the tasks",
                               node_name(), cpu);
        if (CPU_ISSET(cpu, cpus) && !recording_prepare(&recordings[count++], &method, cpu))
            return problem_set(problem, "no memory for the trace; measure for a shorter time");
    }
    return true;
}

static struct timeline *start_timeline(const cpu_set_t *cpus)
{
    struct problem problem;
    struct timeline *timeline = timeline_start(cpus, method.duration_ns, &problem);

    if (!timeline && geteuid() == 0)
        fprintf(stderr, "cosched: warning: no causes are named: %s\n", problem.text);
    return timeline;
}

static void stop_early(int number)
{
    (void)number;
    method.stop = true;
}

static bool measure(struct timeline *timeline, struct problem *problem)
{
    signal(SIGINT, stop_early);
    signal(SIGTERM, stop_early);
    method.unready = count;
    method.anchored = timeline;
    for (struct recording *r = recordings; r < recordings + count; r++)
        if (!node_start_thread(&r->thread, r->cpu, recording_run, r, problem))
            return false;
    for (int i = 0; i < count; i++)
        pthread_join(recordings[i].thread, NULL);
    if (timeline)
        timeline_stop(timeline);

    for (int i = 0; i < count; i++) {
        const struct recording *recording = &recordings[i];
        uint32_t dropped = timeline ? timeline_dropped(timeline, recording->cpu) : 0;
        if (timeline)
            causes_assign(&causes, &recordings[i], timeline);
        if (dropped)
            fprintf(stderr,
                    "cosched: warning: CPU %d of %s had %" PRIu32 " events too many, so its later "
                    "causes are unknown; measure for a shorter time\n",
                    recording->cpu, node_name(), dropped);
        if (recording->count == recording->capacity)
            fprintf(stderr, "cosched: warning: the trace of CPU %d of %s was full after %s\n",
                    recording->cpu, node_name(), duration_format(recording->span_ns).text);
    }
    return true;
}

static void write_trace(FILE *file, bool tracing, bool in_full)
{
    struct grid_clock clock = node_grid_clock();
    struct node_class class = node_class();
    struct timespec tick;

    fprintf(file, "# cosched-noise 1\n# node %s\n# clock %s\n# method %s\n# causes %s\n",
            node_name(), clock.source, method.quantum_ns ? "quanta" : "detours",
            tracing ? "yes" : "no");
    if (clock_getres(CLOCK_MONOTONIC_COARSE, &tick) == 0)
        fprintf(file, "# tick_ns %ld\n", tick.tv_nsec);
    if (schedule_flips(&class.schedule))
        fprintf(file,
                "# class %s period_ns=%" PRId64 " favored_ns=%" PRId64 " longest_ns=%" PRId64 "\n",
                class.name, class.schedule.period_ns, class.schedule.favored_ns,
                class.schedule.longest_ns);
    for (int i = 0; in_full && i < causes.count; i++)
        fprintf(file, "# cause %d %s %s %d %s\n", i + 1, causes.list[i].kind,
                causes.list[i].deferrable ? "deferrable" : "hard", causes.list[i].pid,
                causes.list[i].name);
    for (const struct recording *r = recordings; r < recordings + count; r++) {
        fprintf(file,
                "# cpu %d start_ns=%" PRId64 " span_ns=%" PRId64 " lost_ns=%" PRId64
                " longest_ns=%" PRId64 " resolution_ns=%.1f count=%zu rows=%zu\n",
                r->cpu, r->start_realtime_ns - clock.offset_ns, r->span_ns, r->lost_ns,
                r->longest_ns, r->resolution_ns, r->count, in_full ? r->count : 0);
        for (size_t i = 0; in_full && i < r->count; i++)
            fprintf(file, "%" PRId64 " %" PRId64 " %d\n", r->detours[i].start, r->detours[i].length,
                    r->detours[i].cause);
    }
}

static double lost_fraction(void)
{
    double lost_ns = 0, span_ns = 1;

    for (int i = 0; i < count; i++) {
        lost_ns += (double)recordings[i].lost_ns;
        span_ns += (double)recordings[i].span_ns;
    }
    return lost_ns / span_ns;
}

static long slurm_number(const char *variable, long otherwise)
{
    const char *text = getenv(variable);
    return text ? strtol(text, NULL, 10) : otherwise;
}

static void name_the_worst(const struct options *options, long tasks)
{
    struct ranking ranking = ranking_await(options->folder, tasks, LONG_MAX, 5 * NS_PER_S);
    struct problem line;

    for (int suffixes = 2; suffixes && strrchr(ranking.worst, '.'); suffixes--)
        *strrchr(ranking.worst, '.') = '\0';
    problem_set(
        &line,
        "%s lost %.3f%% of its time, the most of %s%ld tasks%s. For more: cosched noise report "
        "%s",
        ranking.worst, 100 * ranking.worst_fraction, ranking.seen < tasks ? "the " : "",
        ranking.seen, ranking.seen < tasks ? " that have written to this folder" : "",
        options->folder);
    puts(line.text);
    if (!options->keep)
        ranking_remove(options->folder);
}

int main(int argc, char **argv)
{
    static struct options options;
    struct problem problem;
    char name[NAME_MAX], path[PATH_MAX + NAME_MAX];
    cpu_set_t cpus;

    parse_options(argc, argv, &options);
    if (!node_choose_cpus(options.cpus, &cpus, &problem))
        die(2, &problem);
    if (!prepare(&cpus, &problem))
        die(1, &problem);

    snprintf(name, sizeof(name), "%s.%d.noise", node_name(), recordings[0].cpu);
    snprintf(path, sizeof(path), "%s/%s", options.folder, name);
    FILE *file = mkdir(options.folder, 0777) == 0 || errno == EEXIST ? fopen(path, "wxe") : NULL;
    if (!file) {
        problem_set(&problem, "cannot create %s: %m; choose another --output", path);
        die(1, &problem);
    }

    method_calibrate(&method);
    struct timeline *timeline = options.no_causes ? NULL : start_timeline(&cpus);
    bool tracing = timeline;
    if (!measure(timeline, &problem)) {
        unlink(path);
        die(1, &problem);
    }
    timeline_destroy(timeline);
    long tasks = slurm_number("SLURM_STEP_NUM_TASKS", 1);
    if (tasks > 1)
        ranking_enter(options.folder, name, lost_fraction());
    write_trace(file, tracing,
                !options.keep ||
                    ranking_await(options.folder, tasks, options.keep, 60 * NS_PER_S).worse <
                        options.keep);
    if (ferror(file) || fclose(file) != 0) {
        problem_set(&problem, "cannot write %s: %m", path);
        die(1, &problem);
    }
    if (tasks <= 1) {
        struct problem line;
        problem_set(&line, "%s lost %.3f%% of its time. For more: cosched noise report %s",
                    node_name(), 100 * lost_fraction(), options.folder);
        puts(line.text);
    } else if (slurm_number("SLURM_PROCID", 0) == 0) {
        name_the_worst(&options, tasks);
    }
    return 0;
}
