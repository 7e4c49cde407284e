/* What the plugin's files share. Slurm gives its hooks no context, so this is global. */
#pragma once

#include "cosched/core/option.h"
#include "cosched/core/policy.h"
#include "cosched/core/signature.h"
#include "cosched/wire/messages.h"

#include <slurm/spank.h>

/*
 * Slurm passes variables that start with SLURM_ even under --export=NONE. Without the first, such a
 * batch script would lose the option. The last is the policy check's outcome on the submitting
 * host, which tells a node whether others share its refusal. A user who forges it changes only who
 * prints the line.
 */
#define CARRIED_OPTION "SLURM_COSCHED_BATCH_OPTION"
#define CARRIED_MP_PRIORITY "SLURM_COSCHED_MP_PRIORITY"
#define CARRIED_INPUT "SLURM_COSCHED_INPUT" /* the value of an input variable, if that counts */
/* The first words of the values that an option without a class has outranked, the last first. */
#define CARRIED_OUTRANKED "SLURM_COSCHED_OUTRANKED"
#define SUBMIT_OUTCOME "SLURM_COSCHED_OUTCOME"
#define OUTCOME_ALLOWED "allowed"
#define TRIAL_ORIGIN "SLURM_COSCHED_TRIAL_ORIGIN" /* of the blocks, in seconds */

struct plugin {
    const char *policy_path; /* from conf=, or NULL */
    const char *bad_argument;
    bool option_given;
    char option[OPTION_MAX_LENGTH + 2]; /* one over the limit, so that the parser sees excess */
    char noise[NOISE_OPTION_MAX_LENGTH + 2];
};

extern struct plugin plugin;

struct policy *plugin_load_policy(struct problem *problem);

struct outcome {
    char text[16];
};

/* A short digest of a refusal's text. */
struct outcome outcome_of(const char *refusal);

/* In srun, sbatch and salloc. */
void submit_offer_help(void); /* before sbatch waits for a script on its standard input */
int submit_take_option(const char *text);
int submit_check_noise(void);
void submit_prepare(void);
bool submit_may_get_class(void);
bool submit_may_get_trial(void);

/* In srun, around the step; see notices.h. */
void digest_add_component(void); /* after each submit_prepare() */
void digest_start(spank_t spank);
void digest_end(void);

/* A file that says that the job has had a trial on this node. It takes the job's id. */
#define JOB_TRIAL_MARK RUN_DIR "/trial.%u"

/* What Slurm vouches for, which it tells only the node's prolog. All "" where it was not needed. */
struct job_facts {
    char account[WIRE_TEXT_SIZE];
    char partition[WIRE_TEXT_SIZE];
    char default_class[CLASS_NAME_SIZE];
    char qos[WIRE_TEXT_SIZE];
    bool has_core_spec;
    bool default_only_watches;
};
void job_begin(spank_t spank);
struct job_facts job_read_facts(uint32_t job_id);

/* Before release 23.02 the prolog is not told that, so this asks slurmctld. It can block. */
bool job_ask_for_core_spec(uint32_t job_id);

/* In slurmstepd, in this order. None can fail, since that could drain the node. */
void remote_begin(spank_t spank);
void remote_task_forked(spank_t spank);
void remote_task_is_root(void); /* in the task, beside the last */
void remote_task_starts(spank_t spank);
void remote_task_exited(void);
void remote_end(void);

/* --cosched-noise, from the hooks above and in this order. `request` is NULL without a class. */
void noise_begin(spank_t spank, uint32_t node_index);
void noise_start(const char *node_name, const cpu_set_t *cpus, struct wire_join *request,
                 bool only_watched);
void noise_release(bool admitted);
void noise_end(const char *node_name);
