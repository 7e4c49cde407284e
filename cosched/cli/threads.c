/* cosched status --job: each thread's favored level, its share of a CPU, and its level now. */
#include "cosched/cli/cli.h"
#include "cosched/cli/survey.h"
#include "cosched/core/cpus.h"
#include "cosched/linux/task.h"

static const struct {
    const char *word, *sentence;
} reasons[WIRE_WHYS] = {
    [WIRE_WHY_BUSY] = {"busy", "favored, as a busy thread"},
    [WIRE_WHY_WATCHED] = {"watched", "its class only watches"},
    [WIRE_WHY_HELPER] = {"helper", "favored, as a thread that mostly sleeps"},
    [WIRE_WHY_WINDOW] = {"window", "it is the window"},
    [WIRE_WHY_LIGHT] = {"light", "Balance gives way to a rank with more work"},
    [WIRE_WHY_DETACHED] = {"detached", "its process is detached"},
    [WIRE_WHY_PAUSED] = {"paused", "the step is paused"},
    [WIRE_WHY_STRAYED] = {"strayed", "it may use CPUs that the step did not start with"},
    [WIRE_WHY_LIMITED] = {"limited", "its process has a finite RLIMIT_RTTIME (see ulimit -R)"},
    [WIRE_WHY_RESCUE] = {"rescue", "it yields to system work that the job waits for"},
    [WIRE_WHY_DEFERRED] = {"deferred", "the class names it in Defer"},
};

static void show(const struct wire_thread *thread, const struct wire_favor *favor, json_t *array)
{
    struct level favored = {favor->level_kind % (LEVEL_FIFO + 1U), favor->level_value};
    struct level level = {thread->level_kind % (LEVEL_FIFO + 1U), thread->level_value};
    unsigned why = thread->why % WIRE_WHYS;
    struct problem name = {""};
    char comm[32];
    cpu_set_t cpus = {0};

    if (task_read_name(thread->tid, comm, sizeof(comm)))
        problem_set(&name, "%s", comm);
    sched_getaffinity(thread->tid, sizeof(cpus), &cpus);

    bool measured = thread->computing > 0;
    if (array) {
        json_array_append_new(
            array,
            json_pack("{si si so ss ss ss sf ss so so}", "tid", thread->tid, "pid", thread->process,
                      "name", json_text(name.text), "cpus", cpus_format(&cpus).text, "level",
                      level_format(level).text, "favored_level", level_format(favored).text,
                      "cpu_share", (double)favor->share, "reason", reasons[why].word, "computing",
                      measured ? json_real(thread->computing) : json_null(), "waiting",
                      measured ? json_real(thread->waiting) : json_null()));
        return;
    }
    printf("  %-8d %-8d %-15s %-8s %-9s %4.0f%%  %-9s %s", thread->tid, thread->process, name.text,
           cpus_format(&cpus).text, level_format(favored).text, 100 * favor->share,
           level_format(level).text, reasons[why].sentence);
    if (measured)
        printf("; computes %.0f%%, waits %.0f%%", 100 * thread->computing, 100 * thread->waiting);
    putchar('\n');
}

bool threads_show(struct survey *survey, const struct wire_step *step, json_t *array)
{
    struct wire_get_threads request = {wire_header(WIRE_GET_THREADS), step->cursor, 0};
    struct wire_threads page;

    if (!array)
        printf("  %-8s %-8s %-15s %-8s %-9s %5s  %-9s %s\n", "THREAD", "PROCESS", "NAME", "CPUS",
               "FAVORED", "SHARE", "NOW", "WHY");
    while (!wire_call(survey->fd, &request, WIRE_THREADS, &page, sizeof(page))) {
        if (!page.count || page.threads[page.count - 1].tid <= request.after)
            return true;
        for (size_t i = 0; i < page.count; i++)
            show(&page.threads[i], &page.favors[i], array);
        request.after = page.threads[page.count - 1].tid;
    }
    return false;
}
