/* The plugin in srun, sbatch and salloc. Nothing here decides: the nodes do. */
#include "cosched/core/access.h"
#include "cosched/core/list.h"
#include "paths.h"
#include "spank/notices.h"
#include "spank/plugin.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define COMMAND_LINE_SIZE 32768

struct policy *plugin_load_policy(struct problem *problem)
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
    struct policy *policy = plugin_load_policy(&problem);

    puts("Usage: --cosched=" OPTION_SYNTAX "\n"
         "Runs the job at its class's favored level for most of each period, and lets the system\n"
         "work in the rest, at the same moments on all nodes. A class that only watches\n"
         "changes nothing, and tells what noise has cost the job.\n\n"
         "  strict      fail, instead of running normally, if that cannot be done\n"
         "  detached    start outside the schedule, until the program calls cosched_attach()\n"
         "  io=auto     leave the schedule for MPI-IO, MPI_Init and MPI_Finalize\n"
         "  gc          make Python's full collections in the window, on all ranks at once\n"
         "  beside      the step is a tool, such as perf or a shell, beside a job of that class\n"
         "  preload=no  leave the MPI hook out, as for a container that lacks our libraries\n"
         "  trial       switch the class on and off in turns, and tell what it gains\n"
         "  trial=no    decline a trial that the site gives to a share of jobs\n"
         "  profile     measure each rank's grain and slack, for a figure of what noise costs\n"
         "  report=     leave each node's record in DIR, for cosched report; %j is the job's id\n\n"
         "Without a CLASS, the words apply to the class that the step would have had.\n"
         "SLURM_COSCHED, or else MP_PRIORITY, counts where the option is absent. --cosched=off\n"
         "overrides those, the option of the allocation, and a partition's default.\n");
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
        for (enum list list = ALLOW_ACCOUNTS; list < LISTS; list++)
            if (entry->lists[list] &&
                (list % 2 || list == DEFAULT_FOR || !list_has_all(entry->lists[list])))
                printf("  %-12s %s %s\n", "", list_phrases[list], entry->lists[list]);
    }
    policy_free(policy);
    exit(0);
}

/* Keeps the class of a value that does not count, for one that may have none of its own. */
static void outrank(const char *text)
{
    const char *earlier = getenv(CARRIED_OUTRANKED);
    struct option_value value;
    struct problem list;

    if (!option_parse(text, &value, &list) || (value.kind != OPTION_OFF && !*value.class_name))
        return;
    problem_set(&list, "%s", value.kind == OPTION_OFF ? "off" : value.class_name);
    if (earlier && value.class_may_be_word && list_has(earlier, value.class_name))
        return;
    if (earlier && value.class_may_be_word)
        problem_append(&list, ",", earlier);
    setenv(CARRIED_OUTRANKED, list.text, 1);
}

/* Each value outranks those before it: the allocation's, the script's, and the command line's. */
static int take(const char *text, const char *source)
{
    struct option_value value;
    struct problem problem;

    if (plugin.option_given)
        outrank(plugin.option);
    plugin.option_given = true;
    snprintf(plugin.option, sizeof(plugin.option), "%s", text);
    if (!option_parse(plugin.option, &value, &problem)) {
        slurm_spank_log("cosched: %s: %s", source, problem.text);
        return -1;
    }
    if (value.kind == OPTION_HELP)
        exit_with_help();
    return 0;
}

int submit_take_option(const char *text)
{
    return take(text, "--cosched");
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

static size_t read_command_line(char line[COMMAND_LINE_SIZE])
{
    FILE *file = fopen("/proc/self/cmdline", "re");
    size_t size = file ? fread(line, 1, COMMAND_LINE_SIZE, file) : 0;

    if (file)
        fclose(file);
    return size;
}

void submit_offer_help(void)
{
    static const char asking[] = "\0--cosched=help";
    char line[COMMAND_LINE_SIZE];
    size_t size = read_command_line(line), command = strnlen(line, size);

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

/* SPANK does not tell an option that was typed from one of the script or of the allocation. */
static bool option_was_typed(void)
{
    char line[COMMAND_LINE_SIZE];
    size_t size = read_command_line(line);

    return plugin.option_given && (memmem(line, size, "\0--cosched=", sizeof("--cosched=")) ||
                                   memmem(line, size, "\0--cosched", sizeof("\0--cosched")));
}

/* As with Slurm's own input variables, only the command line outranks it. */
static void take_input_variable(void)
{
    const char *name = !strcmp(program_invocation_short_name, "sbatch")   ? "SBATCH_COSCHED"
                       : !strcmp(program_invocation_short_name, "salloc") ? "SALLOC_COSCHED"
                                                                          : "SLURM_COSCHED";
    const char *text = getenv(name);

    if (!text || !*text)
        text = getenv(name = "SLURM_COSCHED");
    unsetenv(CARRIED_INPUT);
    if (!text || !*text)
        return;
    if (option_was_typed())
        outrank(text);
    else if (take(text, name) < 0)
        exit(1); /* an optional plugin's failure would be ignored */
    else
        setenv(CARRIED_INPUT, plugin.option, 1);
    setenv("SLURM_COSCHED", plugin.option, 1); /* for the steps inside */
}

/* A batch job may wait for days before a node refuses it. */
static void warn_of_unknown_class(const char *name)
{
    struct problem problem;
    struct policy *policy = plugin_load_policy(&problem);

    if (policy && !policy_find(policy, name, &problem))
        slurm_spank_log("cosched: warning: %s", problem.text);
    policy_free(policy);
}

void submit_prepare(void)
{
    take_input_variable();
    const char *variable = getenv("MP_PRIORITY");
    const char *text = plugin.option_given ? plugin.option : variable;
    struct option_value value;
    struct problem problem;

    unsetenv(CARRIED_MP_PRIORITY);
    unsetenv(CARRIED_OPTION);
    unsetenv(SUBMIT_OUTCOME);
    unsetenv(NOTICES_VARIABLE);
    unsetenv(TRIAL_ORIGIN);
    if (plugin.option_given && spank_context() == S_CTX_ALLOCATOR)
        setenv(CARRIED_OPTION, plugin.option, 1);
    if (variable)
        setenv(CARRIED_MP_PRIORITY, variable, 1);
    /* Where the class is inherited, or may be, only the nodes know it. */
    if (!text || !option_parse(text, &value, &problem) || !*value.class_name ||
        value.class_may_be_word)
        return;
    if (spank_context() != S_CTX_LOCAL) {
        warn_of_unknown_class(value.class_name);
        return;
    }

    struct policy *policy = plugin_load_policy(&problem);
    const struct policy_class *class = policy && policy_enabled(policy, &problem)
                                           ? policy_find(policy, value.class_name, &problem)
                                           : NULL;
    setenv(SUBMIT_OUTCOME,
           class && may_use(class, &problem) ? OUTCOME_ALLOWED : outcome_of(problem.text).text, 1);
    policy_free(policy);
}

bool submit_may_get_class(void)
{
    const char *text = plugin.option_given ? plugin.option : getenv("MP_PRIORITY");
    struct option_value value;
    struct problem problem;

    if (text && *text)
        return option_parse(text, &value, &problem) && value.kind == OPTION_CLASS;
    struct policy *policy = plugin_load_policy(&problem);
    bool has_default = false;
    for (size_t i = 0; policy && i < policy->class_count; i++)
        has_default |=
            policy->classes[i].lists[DEFAULT_FOR] && !class_only_watches(&policy->classes[i].class);
    policy_free(policy);
    return has_default;
}

bool submit_may_get_trial(void)
{
    const char *text = plugin.option_given ? plugin.option : getenv("MP_PRIORITY");
    struct option_value value = {.kind = OPTION_CLASS};
    struct problem problem;

    if (text && *text && (!option_parse(text, &value, &problem) || value.kind != OPTION_CLASS))
        return false;
    if (value.class_may_be_word && !value.no_trial)
        option_take_class_as_word(&value, &problem);
    if (value.trial || value.no_trial)
        return value.trial;
    struct policy *policy = plugin_load_policy(&problem);
    bool has_trials = false;
    for (size_t i = 0; policy && i < policy->class_count; i++)
        has_trials |= policy->classes[i].trial_share > 0;
    policy_free(policy);
    return has_trials;
}
