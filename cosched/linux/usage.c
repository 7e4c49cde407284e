#include "cosched/linux/usage.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

void die(int status, const struct problem *problem)
{
    fprintf(stderr, "cosched: %s\n", problem->text);
    exit(status);
}

static void store(const struct tool_option *option, const char *value)
{
    struct problem problem = {""};
    int64_t *ns = option->time_ns;

    if (option->flag)
        *option->flag = true;
    if (option->text)
        *option->text = value;
    if (ns && !(duration_parse(value, NS_PER_S, ns) && *ns >= option->least && *ns <= option->most))
        problem_set(&problem, "--%s needs a time from %s to %s, not '%.64s'", option->name,
                    duration_format(option->least).text, duration_format(option->most).text, value);
    if (option->number && !integer_parse(value, option->least, option->most, option->number))
        problem_set(&problem, "--%s needs a number from %" PRId64 " to %" PRId64 ", not '%.64s'",
                    option->name, option->least, option->most, value);
    if (*problem.text)
        die(2, &problem);
}

char **read_options(int argc, char **argv, const struct tool_option *table, const char *usage,
                    int operand_count)
{
    struct option known[16] = {{"help", .val = 'h'}};
    char letters[8] = "h";
    int found;

    for (int i = 0; table[i].name; i++) {
        known[i + 1] = (struct option){table[i].name, !table[i].flag,
                                       .val = table[i].letter ? table[i].letter : 256 + i};
        if (table[i].letter)
            snprintf(letters, sizeof(letters), "h%c:", table[i].letter);
    }
    while ((found = getopt_long(argc, argv, letters, known, NULL)) != -1 && found != '?') {
        if (found == 'h')
            exit(fputs(usage, stdout) < 0);
        for (int i = 0; table[i].name; i++)
            if (found == known[i + 1].val)
                store(&table[i], optarg);
    }
    if (found == '?' || argc - optind != operand_count) {
        fputs(usage, stderr);
        exit(2);
    }
    return argv + optind;
}
