#include "spank/naming.h"

#include "cosched/core/command_line.h"
#include "cosched/linux/clock.h"
#include "spank/thread.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define FIRST_LOOK_NS (500 * NS_PER_MS)
#define BATCH_SCRIPT "slurm_script" /* slurmd's copy */

void naming_prepare(struct naming *naming, spank_t spank, bool is_batch)
{
    char line[4096] = "", *end = line, **words = NULL;
    bool lacks_script;
    int count = 0;

    pthread_mutex_init(&naming->lock, NULL);
    /* Unless the user has chosen another, a job has the name of its script. */
    if (!is_batch ||
        spank_getenv(spank, "SLURM_JOB_NAME", line, sizeof(line) - 1) != ESPANK_SUCCESS)
        spank_get_item(spank, S_JOB_ARGV, &count, &words);
    for (int i = 0; i < count && strlen(words[i]) + 2 <= sizeof(line) - (size_t)(end - line); i++)
        end = stpcpy(end, words[i]) + 1;
    snprintf(naming->launched, sizeof(naming->launched), "%s",
             command_line_program(line, &lacks_script));
}

static bool publish(struct naming *naming)
{
    pthread_mutex_lock(&naming->lock);
    snprintf(naming->seen, sizeof(naming->seen), "%s", workload_name(&naming->workload));
    naming->mostly_works = naming->workload.worked_ns > naming->workload.idle_ns;
    bool goes_on = !naming->has_ended;
    pthread_mutex_unlock(&naming->lock);
    return goes_on;
}

/* Were the intervals to double, the last look would outweigh all the others. A week has 35. */
static void *run(void *argument)
{
    struct naming *naming = argument;
    int64_t began_ns = naming->workload.looked_ns;

    for (int64_t age_ns = FIRST_LOOK_NS; publish(naming);
         age_ns = (clock_now() - began_ns) / 2 * 3) {
        struct timespec due = clock_timespec(began_ns + age_ns);
        while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL))
            continue; /* slurmstepd's changes of ids signal every thread */
        workload_look(&naming->workload);
    }
    return NULL;
}

void naming_start(struct naming *naming, pid_t injector)
{
    naming->workload = (struct workload){getpid(), injector, .looked_ns = clock_now()};
    thread_start(run, naming);
}

bool naming_end(struct naming *naming, char name[WORKLOAD_NAME_SIZE])
{
    pthread_mutex_lock(&naming->lock);
    bool is_seen = *naming->seen && strcmp(naming->seen, BATCH_SCRIPT) != 0;
    bool mostly_works = naming->mostly_works;
    memcpy(name, is_seen ? naming->seen : naming->launched, WORKLOAD_NAME_SIZE);
    naming->has_ended = true;
    pthread_mutex_unlock(&naming->lock);
    return mostly_works;
}
