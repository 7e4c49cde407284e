/* The plugin in srun, sbatch and salloc. Nothing here decides: the nodes do. */
#include "cosched/core/access.h"
#include "paths.h"
#include "spank/plugin.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct policy *load(struct problem *problem)
{
    return policy_load(plugin.policy_path ? plugin.policy_path : POLICY_PATH, true, problem);
}

static bool may_use(const struct policy_class *class, struct problem *problem)
{
    int count = getgroups(0, NULL);
    gid_t *groups = count < 0 ? NULL : calloc(count + 1, sizeof(*groups));

    if (!groups || (count = getgroups(count, groups)) < 0) {
        free(groups);
        return problem_set(problem, "cannot list your groups: %m");
    }
    groups[count] = getgid();
    bool allowed = access_allowed(class, &(struct identity){getuid(), groups, count + 1}, problem);
    free(groups);
    return allowed;
}

/* SPANK has no other way to end the command with success and without a job. */
static void exit_with_help(void)
{
    struct problem problem;
    struct policy *policy = load(&problem);

    puts("Usage: --cosched=" OPTION_SYNTAX "\n"
         "Runs the job at its class's favored level for most of each period, and lets the system\n"
         "work in the rest, at the same moments on all nodes.\n\n"
         "  strict    fail, instead of running normally, if that cannot be done\n"
         "  detached  start outside the schedule, until the program calls cosched_attach()\n"
         "  io=auto   leave the schedule for MPI-IO, MPI_Init and MPI_Finalize\n"
         "  report=   leave each node's record in DIR, for cosched report; %j is the job's id\n\n"
         "MP_PRIORITY=CLASS counts where the option is absent. --cosched=off overrides that, and\n"
         "the option of the allocation, and a partition's default.\n");
    if (!policy)
        printf("The classes are not known on this host: %s\n", problem.text);
    else if (!policy_enabled(policy, &problem))
        printf("At present %s. Classes:\n", problem.text);
    else
        puts(policy->class_count ? "Classes:" : "The policy has no classes.");
    for (size_t i = 0; policy && i < policy->class_count; i++) {
        const struct policy_class *entry = &policy->classes[i];
        struct class_text extras = class_format_extras(&entry->class);
        printf("  %-12s %s%s%s%s\n", entry->class.name, policy_class_format(entry).text,
               *extras.text ? "; " : "", extras.text,
               may_use(entry, &problem) ? "" : " (not open to you)");
        if (entry->allow_accounts)
            printf("  %-12s only for the accounts %s\n", "", entry->allow_accounts);
        if (entry->allow_partitions)
            printf("  %-12s only in the partitions %s\n", "", entry->allow_partitions);
        if (entry->default_for)
            printf("  %-12s the default in the partitions %s\n", "", entry->default_for);
    }
    policy_free(policy);
    exit(0);
}

int submit_check_option(void)
{
    struct option_value value;
    struct problem problem;

    if (!option_parse(plugin.option, &value, &problem)) {
        slurm_spank_log("cosched: --cosched: %s", problem.text);
        return -1;
    }
    if (value.kind == OPTION_HELP)
        exit_with_help();
    return 0;
}

int submit_check_noise(void)
{
    struct noise_option option;
    struct problem problem;

    if (noise_option_parse(plugin.noise, 0, &option, &problem))
        return 0;
    slurm_spank_log("cosched: --cosched-noise: %s", problem.text);
    return -1;
}

void submit_offer_help(void)
{
    static const char asking[] = "\0--cosched=help";
    char line[PATH_MAX];
    FILE *file = fopen("/proc/self/cmdline", "re");
    size_t size = file ? fread(line, 1, sizeof(line), file) : 0;
    size_t command = strnlen(line, size);

    if (file)
        fclose(file);
    if (size - command == sizeof(asking) && !memcmp(line + command, asking, sizeof(asking)))
        exit_with_help();
}

struct outcome outcome_of(const char *refusal)
{
    struct outcome outcome;
    uint32_t hash = 2166136261; /* FNV-1a */

    for (; *refusal; refusal++)
        hash = (hash ^ (unsigned char)*refusal) * 16777619;
    snprintf(outcome.text, sizeof(outcome.text), "%08x", hash);
    return outcome;
}

void submit_prepare(void)
{
    const char *variable = getenv("MP_PRIORITY");
    const char *text = plugin.option_given ? plugin.option : variable;
    struct option_value value;
    struct problem problem;

    unsetenv(CARRIED_MP_PRIORITY);
    unsetenv(CARRIED_OPTION);
    unsetenv(SUBMIT_OUTCOME);
    if (plugin.option_given && spank_context() == S_CTX_ALLOCATOR)
        setenv(CARRIED_OPTION, plugin.option, 1);
    if (variable)
        setenv(CARRIED_MP_PRIORITY, variable, 1);
    if (spank_context() != S_CTX_LOCAL || !text || !option_parse(text, &value, &problem) ||
        value.kind != OPTION_CLASS)
        return;

    struct policy *policy = load(&problem);
    const struct policy_class *class = policy && policy_enabled(policy, &problem)
                                           ? policy_find(policy, value.class_name, &problem)
                                           : NULL;
    setenv(SUBMIT_OUTCOME,
           class && may_use(class, &problem) ? OUTCOME_ALLOWED : outcome_of(problem.text).text, 1);
    policy_free(policy);
}
