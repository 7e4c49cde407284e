/*
 * The plugin in the node's prolog. Only that gets a job's account and partition
 * from its signed credential, and it leaves them in /run for the steps.
 */
#include "cosched/core/policy.h"
#include "cosched/wire/switch.h"
#include "paths.h"
#include "spank/plugin.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATIENCE_MS 3000
#define MOST_KEPT 1024

struct path {
    char text[sizeof(WIRE_RUN_DIR) + 32];
};

static struct path path_of(uint32_t job_id)
{
    struct path path;

    snprintf(path.text, sizeof(path.text), WIRE_RUN_DIR "/job.%u", job_id);
    return path;
}

static bool asks_for_facts(const struct policy *policy)
{
    for (const struct policy_class *c = policy->classes; c < policy->classes + policy->class_count;
         c++)
        if (c->allow_accounts || c->allow_partitions || c->default_for)
            return true;
    return false;
}

/* Three lines: the account, the partition, and its default class. */
static void leave_facts(uint32_t job_id)
{
    const char *account = getenv("SLURM_JOB_ACCOUNT"), *partition = getenv("SLURM_JOB_PARTITION");
    struct problem problem;
    struct policy *policy =
        policy_load(plugin.policy_path ? plugin.policy_path : POLICY_PATH, true, &problem);

    if (!policy || !partition || !asks_for_facts(policy))
        return;
    const struct policy_class *class =
        policy->node.enabled ? policy_default(policy, partition) : NULL;
    /* Without accounting, a user names any account at all, even one with a line break. */
    problem_set(&problem, "%s", account ? account : "");
    switch_make_folder();
    int fd = open(path_of(job_id).text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0)
        dprintf(fd, "%s\n%s\n%s\n", problem.text, partition, class ? class->class.name : "");
}

/* An epilog would know when a job's files may go, but would hold up the next job of every node. */
static void drop_oldest(const char *pattern)
{
    const char *oldest = NULL;
    time_t oldest_time = 0;
    struct stat info;
    glob_t found;

    glob(pattern, GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; found.gl_pathc > MOST_KEPT && i < found.gl_pathc; i++) {
        if (stat(found.gl_pathv[i], &info) == 0 && (!oldest || info.st_mtime < oldest_time)) {
            oldest = found.gl_pathv[i];
            oldest_time = info.st_mtime;
        }
    }
    if (oldest)
        unlink(oldest);
    globfree(&found);
}

void job_begin(spank_t spank)
{
    uint32_t job_id;

    if (spank_get_item(spank, S_JOB_ID, &job_id) != ESPANK_SUCCESS)
        return;
    unlink(path_of(job_id).text); /* of an earlier run */

    /* A prolog that hangs with the policy's file system would drain the node. */
    pid_t pid = fork();
    if (pid == 0) {
        leave_facts(job_id);
        drop_oldest(WIRE_RUN_DIR "/job.*");
        drop_oldest(WIRE_RUN_DIR "/off.*");
        _exit(0);
    }
    for (int waited_ms = 0; pid > 0 && waitpid(pid, NULL, WNOHANG) == 0; waited_ms++) {
        if (waited_ms == PATIENCE_MS) {
            kill(pid, SIGKILL);
            return;
        }
        usleep(1000);
    }
}

struct job_facts job_read_facts(uint32_t job_id)
{
    struct job_facts facts = {0};
    char text[sizeof(facts) + 8] = "", *rest = text;
    int fd = open(path_of(job_id).text, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return facts;
    bool whole = read(fd, text, sizeof(text) - 1) > 0;
    const char *account = strsep(&rest, "\n"), *partition = strsep(&rest, "\n");
    const char *class_name = strsep(&rest, "\n");
    if (whole && rest) {
        snprintf(facts.account, sizeof(facts.account), "%s", account);
        snprintf(facts.partition, sizeof(facts.partition), "%s", partition);
        snprintf(facts.default_class, sizeof(facts.default_class), "%s", class_name);
    }
    futimens(fd, NULL); /* so that a job with steps is the last to be forgotten */
    close(fd);
    return facts;
}
