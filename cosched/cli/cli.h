/* The subcommands of `cosched`, and what they share. */
#pragma once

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
    bool reports;      /* and so takes --json */
    bool runs_command; /* its options end at the first operand */
    int most_operands; /* otherwise */
};

extern const struct command check_command, detached_command, status_command;

/* Takes any bytes, where JSON takes only UTF-8. NULL and "" give null. */
json_t *json_text(const char *text);

/* Prints the object with its format version first, and frees it. */
void json_report(json_t *object);
