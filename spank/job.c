/*
 * The plugin in the node's prolog. Only that gets a job's account and partition
 * from its signed credential, and it leaves them in /run for the steps.
 */
#include "cosched/linux/procfs.h"
#include "cosched/linux/rundir.h"
#include "spank/plugin.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <slurm/slurm.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATIENCE_MS 3000
#define MOST_KEPT 1024

struct path {
    char text[sizeof(RUN_DIR) + 32];
};

static struct path path_of(uint32_t job_id)
{
    struct path path;

    snprintf(path.text, sizeof(path.text), RUN_DIR "/job.%u", job_id);
    return path;
}

static bool asks_for_facts(const struct policy *policy)
{
    for (const struct policy_class *c = policy->classes; c < policy->classes + policy->class_count;
         c++)
        if (policy_class_needs_facts(c) || c->lists[DEFAULT_FOR])
            return true;
    return false;
}

/* Slurm gives such a job the whole node. */
static bool has_core_spec(void)
{
    const char *count = getenv("SLURM_JOB_CORE_SPEC_COUNT");

    return count && strtol(count, NULL, 10) > 0;
}

/*
 * Six lines: the account, the partition, its default class, the QOS, 1 for --core-spec, and 1 if
 * that class only watches.
 */
static void leave_facts(uint32_t job_id, const struct policy *policy, const char *partition)
{
    const char *account = getenv("SLURM_JOB_ACCOUNT"), *qos = getenv("SLURM_JOB_QOS");
    const struct policy_class *class =
        policy->node.enabled ? policy_default(policy, partition) : NULL;
    struct problem problem, its_qos;

    /* Without accounting, a user names any account at all, even one with a line break. */
    problem_set(&problem, "%s", account ? account : "");
    problem_set(&its_qos, "%s", qos ? qos : "");
    int fd = open(path_of(job_id).text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0)
        dprintf(fd, "%s\n%s\n%s\n%s\n%d\n%d\n", problem.text, partition,
                class ? class->class.name : "", its_qos.text, has_core_spec(),
                class && class_only_watches(&class->class));
}

struct aged {
    const char *path;
    int64_t used_ns;
};

static int oldest_first(const void *a, const void *b)
{
    int64_t first = ((const struct aged *)a)->used_ns, second = ((const struct aged *)b)->used_ns;

    return (first > second) - (first < second);
}

/*
 * An epilog would know when a job's files may go, but would hold up the next job of every node. So
 * a quarter go at once, and few prologs have more to do than to count.
 */
static void make_room(const char *pattern)
{
    struct stat info;
    glob_t found;

    glob(pattern, GLOB_NOSORT, NULL, &found);
    size_t count = found.gl_pathc;
    struct aged *files = count >= MOST_KEPT ? calloc(count, sizeof(*files)) : NULL;
    for (size_t i = 0; files && i < count; i++) {
        files[i].path = found.gl_pathv[i];
        if (stat(files[i].path, &info) == 0)
            files[i].used_ns = info.st_mtim.tv_sec * NS_PER_S + info.st_mtim.tv_nsec;
    }
    if (files)
        qsort(files, count, sizeof(*files), oldest_first);
    for (size_t i = 0; files && i < count - MOST_KEPT * 3 / 4; i++)
        unlink(files[i].path);
    free(files);
    globfree(&found);
}

/* Prologs that run at once take turns, until they exit. Only root can open the file. */
static void tidy(void)
{
    int fd = open(RUN_DIR "/prolog.lock", O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);

    if (fd >= 0 && flock(fd, LOCK_EX) == 0) {
        make_room(RUN_DIR "/job.*");
        make_room(RUN_DIR "/off.*");
        make_room(RUN_DIR "/trial.*");
    }
}

void job_begin(spank_t spank)
{
    struct path mark;
    uint32_t job_id;

    if (spank_get_item(spank, S_JOB_ID, &job_id) != ESPANK_SUCCESS)
        return;
    /* Those of an earlier run. */
    unlink(path_of(job_id).text);
    snprintf(mark.text, sizeof(mark.text), JOB_TRIAL_MARK, job_id);
    unlink(mark.text);

    /* A prolog that hangs with the policy's file system would drain the node. */
    pid_t pid = fork();
    if (pid == 0) {
        const char *partition = getenv("SLURM_JOB_PARTITION");
        struct policy *policy = plugin_load_policy(&(struct problem){""});
        bool has_facts =
            policy && partition && (asks_for_facts(policy) || has_core_spec()) && rundir_make();
        tidy();
        if (has_facts)
            leave_facts(job_id, policy, partition);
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
    char text[sizeof(facts) + 8], *rest = text;

    if (!procfs_read(text, sizeof(text), "%s", path_of(job_id).text))
        return facts;
    const char *account = strsep(&rest, "\n"), *partition = strsep(&rest, "\n");
    const char *class_name = strsep(&rest, "\n");
    if (rest) {
        snprintf(facts.account, sizeof(facts.account), "%s", account);
        snprintf(facts.partition, sizeof(facts.partition), "%s", partition);
        snprintf(facts.default_class, sizeof(facts.default_class), "%s", class_name);
    }
    const char *qos = strsep(&rest, "\n");
    snprintf(facts.qos, sizeof(facts.qos), "%s", qos ? qos : "");
    const char *core_spec = strsep(&rest, "\n");
    facts.has_core_spec = core_spec && *core_spec == '1';
    facts.default_only_watches = rest && *rest == '1';
    /* So that a job with steps is the last to be forgotten. */
    utimensat(AT_FDCWD, path_of(job_id).text, NULL, 0);
    return facts;
}

bool job_ask_for_core_spec(uint32_t job_id)
{
    bool found = false;
#if SLURM_VERSION_NUMBER < SLURM_VERSION_NUM(23, 2, 0)
    job_info_msg_t *jobs = NULL;

    if (slurm_load_job(&jobs, job_id, SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS)
        return false;
    for (uint32_t i = 0; i < jobs->record_count; i++)
        found |= jobs->job_array[i].job_id == job_id && jobs->job_array[i].core_spec != NO_VAL16;
    slurm_free_job_info_msg(jobs);
#endif
    (void)job_id;
    return found;
}
