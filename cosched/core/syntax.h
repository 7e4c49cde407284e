/* slurm.conf's syntax: Key=Value, # comments, \ continuation, quotes and Include. */
#pragma once

#include "cosched/core/problem.h"

#define SYNTAX_MAX_BYTES (1 << 20) /* of a file and all that it includes */
#define SYNTAX_MAX_FILES 256
#define SYNTAX_MAX_DEPTH 8

struct syntax_entry {
    const char *file;
    int line;
    bool starts_line; /* the first on its line, continuations taken together */
    const char *key;
    const char *value; /* never empty; no quotes, control characters, or blanks around commas */
};

struct syntax_reader {
    /* If it fails, the reader puts the file and line before its problem. */
    bool (*take)(void *context, const struct syntax_entry *entry, struct problem *problem);
    void (*miss)(void *context, const struct syntax_entry *include); /* that matches no file */
    void *context;
    bool require_trust; /* refuse a file that others than root can change */

    size_t bytes;
    int files;
    int depth;
};

bool syntax_read_file(struct syntax_reader *reader, const char *path, struct problem *problem);

/* `path` is for messages, and the base of relative includes. */
bool syntax_read_text(struct syntax_reader *reader, const char *path, const char *text, size_t size,
                      struct problem *problem);
