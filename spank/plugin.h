/* What the plugin's files share. Slurm gives its hooks no context, so this is global. */
#pragma once

#include "cosched/core/option.h"

#include <slurm/spank.h>

/*
 * Slurm passes variables that start with SLURM_ even under --export=NONE. Without the first, such a
 * batch script would lose the option. The last is the policy check's outcome on the submitting
 * host, which tells a node whether others share its refusal. A user who forges it changes only who
 * prints the line.
 */
#define CARRIED_OPTION "SLURM_COSCHED_BATCH_OPTION"
#define CARRIED_MP_PRIORITY "SLURM_COSCHED_MP_PRIORITY"
#define SUBMIT_OUTCOME "SLURM_COSCHED_OUTCOME"
#define OUTCOME_ALLOWED "allowed"

struct plugin {
    const char *policy_path; /* from conf=, or NULL */
    const char *bad_argument;
    bool option_given;
    char option[OPTION_MAX_LENGTH + 2]; /* one over the limit, so that the parser sees excess */
};

extern struct plugin plugin;

struct outcome {
    char text[16];
};

/* A short digest of a refusal's text. */
struct outcome outcome_of(const char *refusal);

/* In srun, sbatch and salloc. */
void submit_offer_help(void); /* before sbatch waits for a script on its standard input */
int submit_check_option(void);
void submit_prepare(void);

/* In slurmstepd, in this order. None can fail, since that could drain the node. */
void remote_begin(spank_t spank);
void remote_task_forked(spank_t spank);
void remote_task_starts(spank_t spank);
void remote_task_exited(void);
void remote_end(void);
