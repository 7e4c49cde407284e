/* The subcommands of `cosched`, and what they share. */
#pragma once

#include "cosched/core/class.h"

#include <jansson.h>
#include <stdbool.h>

enum {
    EXIT_USAGE = 2
};

struct invocation {
    const char *policy_path; /* from --conf, or NULL */
    bool json;
    int operand_count;
    char **operands;
};

struct command {
    const char *name;
    const char *synopsis;
    const char *summary;
    const char *details;
    int (*run)(const struct invocation *invocation);
    bool reports;         /* and so takes --json */
    bool runs_command;    /* its options end at the first operand */
    int most_operands;    /* otherwise */
    bool has_own_options; /* and gets all its arguments as operands */
};

extern const struct command check_command, compare_command, detached_command, noise_command,
    profile_command, status_command;

/* For NULL, of `cosched` itself. `cause` is NULL if getopt has told it. */
void print_usage(FILE *to, const struct command *command);
_Noreturn void wrong_usage(const struct command *command, const char *cause);

/* Takes any bytes, where JSON takes only UTF-8. NULL and "" give null. */
json_t *json_text(const char *text);

/* Sets "pin", "isolate" and "balance". */
void json_add_extras(json_t *object, const struct job_class *class);

/* Prints the object with its format version first, and frees it. */
void json_report(json_t *object);
