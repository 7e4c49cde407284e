/* The little that we read of Slurm's own files. Includes are followed, and errors are Slurm's. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

/* Gets a line's first word, and the rest without its comment. Both may be written to. */
typedef void slurm_line_reader(void *context, const char *file, char *first, char *rest);

/* $SLURM_CONF, or the first of the usual places that has one, or NULL. */
const char *slurm_conf_find(void);
void slurm_conf_read(const char *file, slurm_line_reader *take, void *context);

/* `name` may be relative to the folder of `file`. */
void slurm_conf_resolve(char path[PATH_MAX], const char *file, const char *name);

/* Of all lines that start with the key, separated by commas; to be freed. NULL if there is none. */
char *slurm_conf_values(const char *key);

/* With PrologFlags=RunInJob Slurm runs no plugin's prolog, which alone is told these. */
#define SLURM_CONF_NO_PROLOG                                                                       \
    "PrologFlags=RunInJob keeps a job's account, partition and QOS from plugins"
bool slurm_conf_skips_prolog(void);
