/* The subcommands that are programs of their own, in noise/. */
#include "cosched/cli/cli.h"
#include "paths.h"

#include <string.h>
#include <unistd.h>

static int execute(const struct invocation *invocation, const char *name, bool in_python)
{
    char **words = calloc(invocation->operand_count + 5, sizeof(*words)), **next = words;
    struct problem problem;
    char path[sizeof(PROGRAMS_PATH) + 32];

    if (!words)
        return EXIT_FAILURE;
    snprintf(path, sizeof(path), PROGRAMS_PATH "/cosched-%s", in_python ? "analyze.py" : name);
    if (in_python) {
        *next++ = PYTHON_PATH;
        *next++ = "-B";
        *next++ = path;
    }
    *next++ = in_python ? (char *)name : "cosched";
    if (invocation->json)
        *next++ = "--json";
    memcpy(next, invocation->operands, invocation->operand_count * sizeof(*words));

    setenv("COSCHED_PROGRAM", COMMAND_PATH, 1);
    if (invocation->policy_path)
        setenv("COSCHED_CONF", invocation->policy_path, 1);
    if (access(path, F_OK) < 0) {
        problem_set(&problem, "%s is missing; install the package cosched%s", path,
                    in_python ? "-analysis" : "");
    } else {
        execv(in_python ? PYTHON_PATH : path, words);
        problem_set(&problem, "cannot run %s: %m", in_python ? PYTHON_PATH : path);
    }
    free(words);
    return complain(&problem);
}

static int run_noise(const struct invocation *invocation)
{
    static const char *const tools[] = {"measure", "inject", "report", "simulate"};
    struct invocation rest = *invocation;
    struct suggestion suggestion = {.word = rest.operand_count ? *rest.operands : ""};
    struct problem problem;

    rest.operands++;
    rest.operand_count--;
    for (size_t i = 0; i < sizeof(tools) / sizeof(*tools); i++) {
        if (!strcmp(suggestion.word, tools[i]))
            return execute(&rest, tools[i], i >= 2);
        suggestion_offer(&suggestion, tools[i]);
    }
    if (!strcmp(suggestion.word, "--help") || !strcmp(suggestion.word, "-h")) {
        print_usage(stdout, &noise_command);
        return EXIT_SUCCESS;
    }
    problem_set(&problem, "noise has no tool '%.64s'", suggestion.word);
    if (suggestion.best)
        problem_set(&problem, "%s; did you mean %s?", problem.text, suggestion.best);
    wrong_usage(&noise_command, invocation->operand_count ? problem.text : "no tool given");
}

static int run_analysis(const struct invocation *invocation)
{
    return execute(invocation, invocation->command->module, true);
}

const struct command report_command = {
    .name = "report",
    .summary = "Tell what noise cost, who caused it, and what a class gained",
    .run = run_analysis,
    .module = "verdict",
    .has_own_options = true,
};

const struct command noise_command = {
    .name = "noise",
    .synopsis = "measure|report|inject|simulate [--help]",
    .summary = "Measure, report, inject or simulate system noise",
    .details = "  measure   Record what interrupts a spinning thread on each CPU\n"
               "  report    Sum up such traces, or those of Netgauge and fwq\n"
               "  inject    Make noise of a given signature\n"
               "  simulate  Predict what noise costs a job at scale, and which class pays off\n",
    .run = run_noise,
    .has_own_options = true,
};

const struct command profile_command = {
    .name = "profile",
    .summary = "Find an MPI program's grain, and its time computing and waiting",
    .run = run_analysis,
    .module = "profile",
    .has_own_options = true,
};

const struct command compare_command = {
    .name = "compare",
    .summary = "Time a command plain and co-scheduled, in turns",
    .run = run_analysis,
    .module = "compare",
    .has_own_options = true,
};
