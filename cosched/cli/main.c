#include "config.h"
#include "cosched/cli/cli.h"
#include "cosched/core/list.h"
#include "cosched/core/printable.h"
#include "cosched/linux/usage.h"
#include "paths.h"

#include <getopt.h>
#include <string.h>

static const struct command *const commands[] = {
    &check_command,   &doctor_command,   &report_command, &status_command,
    &off_command,     &on_command,       &noise_command,  &profile_command,
    &compare_command, &detached_command, &ticks_command,  NULL,
};

void print_usage(FILE *to, const struct command *command)
{
    if (command) {
        fprintf(to, "Usage: cosched %s %s\n%s.\n\n%s", command->name, command->synopsis,
                command->summary, command->details);
        return;
    }
    fputs("Usage: cosched [--conf PATH] SUBCOMMAND [--help]\n\n"
          "To watch jobs, try a class and keep it:\n",
          to);
    for (size_t i = 0; commands[i]; i++) {
        if (commands[i] == &noise_command)
            fputs("\nOther tools:\n", to);
        fprintf(to, "  %-12s %s\n", commands[i]->name, commands[i]->summary);
    }
    fputs("\nOptions:\n"
          "  --conf PATH  The policy (" POLICY_PATH ")\n"
          "  --version    Print the version\n\n"
          "Jobs take their class from srun --cosched=CLASS.\n"
          "The manual is in " MANUAL_PATH ". Start with site.md.\n",
          to);
}

_Noreturn void wrong_usage(const struct command *command, const char *cause)
{
    fprintf(stderr, "cosched: %s\n", cause);
    print_usage(stderr, command);
    exit(EXIT_USAGE);
}

int complain(const struct problem *problem)
{
    fflush(stdout);
    fprintf(stderr, "cosched: %s\n", problem->text);
    return EXIT_FAILURE;
}

void print_line(const char *format, ...)
{
    va_list arguments;
    char *line;

    va_start(arguments, format);
    if (vasprintf(&line, format, arguments) >= 0) {
        make_printable(line);
        puts(line);
        free(line);
    }
    va_end(arguments);
}

static int finish(int status)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    perror("cosched: cannot write the output");
    return EXIT_FAILURE;
}

/* Reads the options before the subcommand, or those of one. */
static void parse_options(int argc, char **argv, const struct command *command,
                          struct invocation *invocation)
{
    static const struct option options[] = {
        {"conf", required_argument, NULL, 'c'},   {"json", no_argument, NULL, 'j'},
        {"prometheus", no_argument, NULL, 'p'},   {"quick", no_argument, NULL, 'q'},
        {"align", no_argument, NULL, 'a'},        {"job", required_argument, NULL, 'J'},
        {"reason", required_argument, NULL, 'r'}, {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'v'},      {0},
    };
    const char *letters = !command || command->runs_command ? "+:h" : ":h";

    optind = 0;
    for (int option, index; (option = getopt_long(argc, argv, letters, options, &index)) != -1;) {
        struct problem problem;
        int64_t number;

        if (strchr(command ? "jpqaJr" : "pqaJr", option) &&
            !list_has(command ? command->options : NULL, options[index].name)) {
            problem_set(&problem, "%s has no --%s", command ? "this subcommand" : "cosched itself",
                        options[index].name);
            wrong_usage(command, problem.text);
        }
        if (option == 'c') {
            invocation->policy_path = optarg;
        } else if (option == 'j') {
            invocation->json = true;
        } else if (option == 'p') {
            invocation->prometheus = true;
        } else if (option == 'q') {
            invocation->quick = true;
        } else if (option == 'a') {
            invocation->align = true;
        } else if (option == 'r') {
            invocation->reason = optarg;
        } else if (option == 'J') {
            if (!integer_parse(optarg, 1, UINT32_MAX, &number))
                wrong_usage(command, "--job takes a job's number, as in $SLURM_JOB_ID");
            invocation->job_id = number;
        } else if (option == 'h') {
            print_usage(stdout, command);
            exit(finish(EXIT_SUCCESS));
        } else if (option == 'v') {
            puts("cosched " COSCHED_VERSION);
            exit(finish(EXIT_SUCCESS));
        } else {
            wrong_usage(command, option_fault(option, argv).text);
        }
    }
    invocation->operand_count = argc - optind;
    invocation->operands = argv + optind;
}

static const struct command *find_command(const char *name)
{
    struct suggestion suggestion = {.word = name};
    struct problem problem;

    for (size_t i = 0; commands[i]; i++) {
        if (!strcmp(name, commands[i]->name))
            return commands[i];
        suggestion_offer(&suggestion, commands[i]->name);
    }
    problem_set(&problem, "unknown subcommand '%.64s'", name);
    if (suggestion.best)
        problem_set(&problem, "%s; did you mean %s?", problem.text, suggestion.best);
    wrong_usage(NULL, problem.text);
}

int main(int argc, char **argv)
{
    struct invocation invocation = {0};

    parse_options(argc, argv, NULL, &invocation);
    if (invocation.operand_count < 1)
        wrong_usage(NULL, "no subcommand given");
    const struct command *command = invocation.command = find_command(invocation.operands[0]);
    if (command->has_own_options) {
        invocation.operands++;
        invocation.operand_count--;
        return finish(command->run(&invocation));
    }
    parse_options(invocation.operand_count, invocation.operands, command, &invocation);
    if (invocation.json && !list_has(command->options, "json"))
        wrong_usage(command, "this subcommand has no --json");
    if (command->runs_command && !invocation.operand_count)
        wrong_usage(command, "no command given");
    if (!command->runs_command && invocation.operand_count > command->most_operands)
        wrong_usage(command, "too many arguments");
    return finish(command->run(&invocation));
}
