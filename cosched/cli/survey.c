#include "cosched/cli/survey.h"

#include "cosched/wire/wire.h"
#include "paths.h"

#include <errno.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define TIMEOUT_MS 3000

bool survey_take(struct survey *survey, uint32_t job_id)
{
    struct wire_header get_node = wire_header(WIRE_GET_NODE);
    struct wire_get_step request = {wire_header(WIRE_GET_STEP), 0};
    struct wire_step step;

    *survey = (struct survey){switch_read(0), .fd = wire_connect(wire_public_path(), TIMEOUT_MS)};
    if (survey->fd < 0)
        return errno == ENOENT || errno == ECONNREFUSED;
    if (wire_call(survey->fd, &get_node, sizeof(get_node), WIRE_NODE, &survey->node,
                  sizeof(survey->node)) < 0)
        return false;
    while (wire_call(survey->fd, &request, sizeof(request), WIRE_STEP, &step, sizeof(step)) == 0) {
        if (step.cursor <= request.cursor)
            return true;
        request.cursor = step.cursor;
        if (job_id && step.job_id != job_id)
            continue;
        struct wire_step *steps = reallocarray(survey->steps, survey->step_count + 1, sizeof(step));
        if (!steps)
            return false;
        survey->steps = steps;
        steps[survey->step_count++] = step;
    }
    return false;
}

void survey_end(struct survey *survey)
{
    if (survey->fd >= 0)
        close(survey->fd);
    free(survey->steps);
}

void survey_explain_silence(struct problem *problem)
{
    problem_set(problem, "no answer from coschedd on %s: %s", wire_public_path(),
                errno == EPROTONOSUPPORT ? "it is of another version" : strerror(errno));
}

const char *step_name(const struct wire_step *step, char name[32])
{
    if (step->step_id == WIRE_BATCH_STEP)
        return "batch";
    snprintf(name, 32, "%u", step->step_id);
    return name;
}

bool daemon_start(void)
{
    int status;
    pid_t pid;

    return posix_spawn(&pid, DAEMON_PATH, NULL, NULL, (char *[]){"coschedd", "--on-demand", NULL},
                       (char *[]){NULL}) == 0 &&
           waitpid(pid, &status, 0) == pid && status == 0;
}
